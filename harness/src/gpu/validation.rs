//! Chooses the checks of the validation layer, and collects what it says.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::emitter::source::{Diagnostic, Place, Span};

pub(super) const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Which checks of the validation layer run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Validation {
    /// The layer is not loaded.
    Off,
    /// Core and synchronization checks.
    #[default]
    On,
    /// Those, and more.
    Extended {
        /// Instrument shaders to check their accesses.
        gpu_assisted: bool,
        /// Warn of valid but unwise use.
        best_practices: bool,
    },
}

impl Validation {
    /// Whether each message comes on the thread whose call drew it. GPU-assisted checks report from the layer's own.
    pub(crate) fn tells_threads_apart(self) -> bool {
        matches!(self, Self::On | Self::Off)
    }

    pub(super) fn features(self) -> Vec<vk::ValidationFeatureEnableEXT> {
        let mut features = vec![vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        if let Self::Extended { gpu_assisted, best_practices } = self {
            if gpu_assisted {
                features.push(vk::ValidationFeatureEnableEXT::GPU_ASSISTED);
            }
            if best_practices {
                features.push(vk::ValidationFeatureEnableEXT::BEST_PRACTICES);
            }
        }
        features
    }

    pub(super) fn message_types(self) -> vk::DebugUtilsMessageTypeFlagsEXT {
        use vk::DebugUtilsMessageTypeFlagsEXT as Type;
        match self {
            Self::Extended { best_practices: true, .. } => Type::VALIDATION | Type::PERFORMANCE,
            _ => Type::VALIDATION,
        }
    }
}

/// Something that the validation layer said. Each id is reported once for a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Its id, such as `VUID-vkCmdDraw-None-02699`.
    pub id: String,
    /// Its text.
    pub text: String,
    /// Whether it is an error, not a warning.
    pub is_error: bool,
    /// Whether the scene allows its id.
    pub allowed: bool,
    /// The step that drew it.
    pub place: Option<Place>,
}

impl Message {
    /// Whether it fails the scene.
    pub fn fails(&self) -> bool {
        self.is_error && !self.allowed
    }

    /// Its text under a heading, at its step. That is an error only if it fails the scene.
    pub(crate) fn diagnostic(&self, heading: &str) -> Diagnostic {
        let allowed = if self.allowed { " (the scene allows it)" } else { "" };
        let mut diagnostic = Diagnostic::new(format!("{heading}{allowed}\n{}", self.text));
        diagnostic.place = self.place.clone().map(Box::new);
        if self.fails() { diagnostic } else { diagnostic.warning() }
    }

    /// Whether it is the layer's warning that it does not know an extension, which has no id of its own.
    pub(super) fn disowns(&self, extension: &str) -> bool {
        self.text.contains(&format!("{extension} is not supported by this layer"))
    }
}

/// Messages that have arrived and are not yet tied to a step.
#[derive(Default)]
pub(super) struct Inbox {
    /// Each with the thread whose call drew it. One from a thread of the layer's own goes to whoever asks next.
    messages: Mutex<Vec<(Option<ThreadId>, Message)>>,
    /// While set, the layer fails a call that draws an error, instead of passing it to the driver.
    pub refuses_errors: AtomicBool,
}

thread_local! {
    /// Whether this thread collects the messages that its calls draw.
    static COLLECTS: Cell<bool> = const { Cell::new(false) };
}

impl Inbox {
    /// Keeps this thread's messages for it from now on.
    pub(super) fn enlist() {
        COLLECTS.set(true);
    }

    /// Takes what has arrived for this thread.
    pub(super) fn take(&self) -> Vec<Message> {
        let mut arrived = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
        let own = arrived.extract_if(.., |(caller, _)| caller.is_none_or(|id| id == thread::current().id()));
        own.map(|(_, message)| message).collect()
    }

    /// A messenger that fills it. That must be destroyed before the inbox moves or is dropped.
    pub(super) fn messenger(
        &self,
        severities: vk::DebugUtilsMessageSeverityFlagsEXT,
        types: vk::DebugUtilsMessageTypeFlagsEXT,
    ) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(severities)
            .message_type(types)
            .pfn_user_callback(Some(receive))
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
    }

    /// Moves what has arrived for this thread to `messages`, as the doing of the step at `span`.
    pub(super) fn deliver(&self, span: Option<&Span>, allowed: &[String], messages: &mut Vec<Message>) {
        for message in self.take() {
            let message = Message { allowed: allowed.contains(&message.id), place: span.map(Span::place), ..message };
            if !messages.iter().any(|seen| seen.id == message.id && seen.place == message.place) {
                messages.push(message);
            }
        }
    }
}

/// The messenger's callback.
///
/// # Safety
/// `data` is valid for the call, and `inbox` points to a live [`Inbox`].
unsafe extern "system" fn receive(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    inbox: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the contract above.
    let inbox = unsafe { &*inbox.cast::<Inbox>() };
    // SAFETY: the contract above; Vulkan ends each string in `data` with a NUL.
    let texts = unsafe { [(*data).message_id_name_as_c_str(), (*data).message_as_c_str()] };
    let [id, text] = texts.map(|text| text.unwrap_or_default().to_string_lossy().into_owned());
    let is_error = severity.contains(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR);
    let message = Message { id, text, is_error, allowed: false, place: None };
    let caller = COLLECTS.get().then(|| thread::current().id());
    inbox.messages.lock().unwrap_or_else(PoisonError::into_inner).push((caller, message));
    (is_error && inbox.refuses_errors.load(Ordering::Relaxed)).into()
}
