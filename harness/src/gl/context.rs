//! An OpenGL or OpenGL ES context, current on the thread that made it.
//!
//! Each scene gets its own, so no state carries over, and destroying it frees every object.
//! A `&Context` cannot leave its thread, so holding one shows that OpenGL may be called.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use glow::HasContext;
use khronos_egl as egl;

use super::display::Display;
use super::fault::Fault;
use super::functions::Functions;

const POINT_SPRITE: u32 = 0x8861;
const CLAMP_FRAGMENT_COLOR: u32 = 0x891B;

/// The two kinds of context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    /// OpenGL 4.3 or later, in the compatibility profile. It takes ESSL too, without its extensions.
    Desktop,
    /// OpenGL ES 3.2.
    Es,
}

/// An EGL context that is current, until it is dropped.
struct Current {
    display: Display,
    handle: egl::Context,
}

impl Drop for Current {
    fn drop(&mut self) {
        let Display { egl, handle: display } = &self.display;
        // Nothing can be done about a failure here, and the thread makes no further call.
        let _ = egl.make_current(*display, None, None, None);
        let _ = egl.destroy_context(*display, self.handle);
    }
}

pub(super) struct Context {
    pub api: Api,
    /// What `glow` does not wrap.
    pub more: Functions,
    /// The driver's own words for the errors since the last [`Context::take_error`].
    errors: Arc<Mutex<Vec<String>>>,
    // It unregisters its callback when dropped, so it goes before `current`.
    glow: glow::Context,
    current: Current,
}

impl Deref for Context {
    type Target = glow::Context;

    fn deref(&self) -> &glow::Context {
        &self.glow
    }
}

impl Context {
    /// Makes a context current on this thread, in place of any other.
    pub fn new(display: &Display, api: Api) -> Result<Self, String> {
        let current = Current::new(display, api)?;
        let address = |name: &str| display.egl.get_proc_address(name).map_or(ptr::null(), |at| at as *const c_void);
        let errors = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&errors);
        // SAFETY: the context is current, and EGL 1.5 gives the address of every function, core ones included.
        // The rest take no pointers.
        unsafe {
            let more = Functions::load(address)?;
            let mut glow = glow::Context::from_loader_function(address);
            glow.debug_message_callback(move |_, kind, _, _, message| {
                if kind == glow::DEBUG_TYPE_ERROR {
                    sink.lock().unwrap_or_else(PoisonError::into_inner).push(message.to_owned());
                }
            });
            glow.enable(glow::DEBUG_OUTPUT);
            glow.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
            glow.disable(glow::DITHER);
            glow.pixel_store_i32(glow::PACK_ALIGNMENT, 1);
            glow.pixel_store_i32(glow::UNPACK_ALIGNMENT, 1);
            if api == Api::Desktop {
                // OpenGL ES and Vulkan always do these.
                for switch in [glow::FRAMEBUFFER_SRGB, glow::TEXTURE_CUBE_MAP_SEAMLESS, POINT_SPRITE] {
                    glow.enable(switch);
                }
                // Only the compatibility profile would clamp a signed normalised output at zero.
                (more.clamp_color)(CLAMP_FRAGMENT_COLOR, glow::FALSE.into());
            }
            Ok(Self { api, more, errors, glow, current })
        }
    }

    /// The renderer, and the version of OpenGL and of its driver.
    pub fn driver(&self) -> String {
        // SAFETY: the context is current, and both names are strings in every version.
        unsafe {
            format!(
                "{}, OpenGL {}",
                self.get_parameter_string(glow::RENDERER),
                self.get_parameter_string(glow::VERSION)
            )
        }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.supported_extensions().contains(name)
    }

    pub fn require(&self, extension: &str) -> Result<(), Fault> {
        if self.has_extension(extension) { Ok(()) } else { Err(Fault::Lacks(extension.into())) }
    }

    /// The address of a function that the context has.
    pub fn address(&self, name: &str) -> Option<extern "system" fn()> {
        self.current.display.egl.get_proc_address(name)
    }

    /// One of the driver's limits.
    pub fn limit(&self, name: u32) -> u32 {
        // SAFETY: the context is current, and callers name limits of one number.
        unsafe { self.get_parameter_i32(name) }.max(0) as u32
    }

    /// Turns a capability on or off.
    pub fn switch(&self, capability: u32, is_on: bool) {
        // SAFETY: the context is current, and neither call takes a pointer.
        unsafe { if is_on { self.enable(capability) } else { self.disable(capability) } }
    }

    /// Binds a texture to the last unit, which no draw uses, and makes that unit the active one.
    pub fn bind_to_spare_unit(&self, target: u32, texture: glow::Texture) {
        let unit = self.limit(glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS) - 1;
        // SAFETY: the context is current, and neither call takes a pointer.
        unsafe {
            self.active_texture(glow::TEXTURE0 + unit);
            self.bind_texture(target, Some(texture));
        }
    }

    /// Replaces the framebuffer for reading, or that for drawing, with an empty one.
    pub fn bind_new_framebuffer(&self, binding: u32) -> Result<(), Fault> {
        let query = match binding {
            glow::READ_FRAMEBUFFER => glow::READ_FRAMEBUFFER_BINDING,
            _ => glow::DRAW_FRAMEBUFFER_BINDING,
        };
        // SAFETY: the context is current, and nothing else holds the old framebuffer.
        unsafe {
            let old = self.get_parameter_framebuffer(query);
            self.bind_framebuffer(binding, Some(self.create_framebuffer()?));
            old.into_iter().for_each(|old| self.delete_framebuffer(old));
        }
        Ok(())
    }

    /// Refuses a bound framebuffer that the driver cannot use, which holds `what`.
    pub fn require_complete(&self, binding: u32, what: impl std::fmt::Display) -> Result<(), Fault> {
        // SAFETY: the context is current.
        let status = unsafe { self.check_framebuffer_status(binding) };
        match self.take_error() {
            Some(words) => Err(Fault::Refused(words)),
            None if status == glow::FRAMEBUFFER_COMPLETE => Ok(()),
            None => Err(Fault::Lacks(format!("framebuffers of {what}"))),
        }
    }

    /// The first error of the calls since this was last asked.
    pub fn take_error(&self) -> Option<String> {
        // SAFETY: the context is current.
        let code = unsafe { self.get_error() };
        let messages = std::mem::take(&mut *self.errors.lock().unwrap_or_else(PoisonError::into_inner));
        (code != glow::NO_ERROR).then(|| messages.into_iter().next().unwrap_or_else(|| format!("error {code:#06x}")))
    }
}

impl Current {
    fn new(display: &Display, api: Api) -> Result<Self, String> {
        let Display { egl, handle } = display;
        let (name, client, renderable, [major, minor]) = match api {
            Api::Desktop => ("OpenGL 4.3 with the compatibility profile", egl::OPENGL_API, egl::OPENGL_BIT, [4, 3]),
            Api::Es => ("OpenGL ES 3.2", egl::OPENGL_ES_API, egl::OPENGL_ES3_BIT, [3, 2]),
        };
        let mut attributes = vec![egl::CONTEXT_MAJOR_VERSION, major, egl::CONTEXT_MINOR_VERSION, minor];
        if api == Api::Desktop {
            attributes.extend([egl::CONTEXT_OPENGL_PROFILE_MASK, egl::CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT]);
        }
        attributes.push(egl::NONE);

        let lack = || format!("the driver lacks {name}");
        egl.bind_api(client).map_err(|_| lack())?;
        let wanted = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, renderable, egl::NONE];
        let config = egl.choose_first_config(*handle, &wanted).ok().flatten().ok_or_else(lack)?;
        let context = egl.create_context(*handle, config, None, &attributes).map_err(|_| lack())?;
        let current = Self { display: display.clone(), handle: context };
        egl.make_current(*handle, None, None, Some(context))
            .map_err(|error| format!("{name} does not start: {error}"))?;
        Ok(current)
    }
}
