//! Loads Vulkan, makes an instance and chooses a device.

use std::ffi::CStr;
use std::fmt;

use ash::vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
use ash::{ext, khr, vk};
use serde::{Deserialize, Serialize};

use super::exclusion::exclusive;
use super::layer_settings::{LOADER_FILTER, own_settings};
use super::stopwatch::Clock;
use super::validation::{Inbox, LAYER, Validation};
use super::{GpuError, called};
use crate::plan::{NEWEST_VULKAN, version_text};

const LOADER_ADVICE: &str = if cfg!(windows) {
    "Install your GPU's driver, which brings vulkan-1.dll"
} else if cfg!(target_os = "macos") {
    "Install the Vulkan SDK, and put the folder of libvulkan.dylib in DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "On Debian or Ubuntu: apt install libvulkan1 mesa-vulkan-drivers"
};

/// Instance extensions that device extensions depend on. They do nothing until they are called.
pub(super) const BASE_EXTENSIONS: [&CStr; 4] = [
    khr::surface::NAME,
    khr::get_surface_capabilities2::NAME,
    ext::surface_maintenance1::NAME,
    ext::debug_report::NAME,
];

/// Why this machine cannot run scenes.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SetupError {
    /// There is no Vulkan loader.
    #[error("the Vulkan loader cannot be opened ({0}). {LOADER_ADVICE}")]
    NoLoader(String),
    /// There is no device that can be used.
    #[error(
        "no usable Vulkan device was found. Install your GPU's driver, or lavapipe, which needs no GPU. \
         On Debian or Ubuntu: apt install mesa-vulkan-drivers"
    )]
    NoDevice,
    /// `--device` matches nothing.
    #[error("no usable Vulkan device matches `{wanted}`. The devices are:\n{}", list(devices))]
    NoSuchDevice {
        /// What was asked for.
        wanted: String,
        /// What there is.
        devices: Vec<DeviceInfo>,
    },
    /// The validation layer is wanted and missing.
    #[error(
        "the Vulkan validation layer is not installed. On Debian or Ubuntu: \
         apt install vulkan-validationlayers. Elsewhere install the Vulkan SDK, or pass --validation off"
    )]
    NoLayer,
    /// The loader has the validation layer, and does not load it for this reason.
    #[error("the Vulkan validation layer cannot be loaded: {0}")]
    LayerNotLoaded(String),
    /// These variables, or lines of a settings file, would make the validation layer hide errors.
    #[error("the validation layer is muted by {}. Remove that, or turn validation off", .0.join(", and "))]
    LayerMuted(Vec<String>),
    /// The validation layer was shown this mistake, and let it pass.
    #[error(
        "the validation layer is loaded, but does not report {0}. Something has muted or replaced it: \
         close vkconfig and remove its overrides, or turn validation off"
    )]
    LayerDeaf(&'static str),
    /// OpenGL is wanted, and does not start for this reason.
    #[error("there is no OpenGL to compare with: {0}. On Debian or Ubuntu: apt install libegl1 libgl1-mesa-dri")]
    NoOpenGl(String),
    /// Vulkan failed to start.
    #[error("Vulkan did not start: {0}")]
    Failed(#[from] GpuError),
}

fn list(devices: &[DeviceInfo]) -> String {
    devices.iter().map(|device| format!("  {}: {device}", device.index)).collect::<Vec<_>>().join("\n")
}

/// A device, and the software that drives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its number for `--device`.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `cpu` or `other`.
    pub kind: String,
    /// Its Vulkan version.
    pub api_version: String,
    /// The driver's name and version.
    pub driver: String,
    /// The version of the validation layer, if it is in use.
    pub layer: Option<String>,
    /// Why it cannot be used, if it cannot.
    pub unusable: Option<String>,
    /// The OpenGL driver that it is compared with, if it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opengl: Option<String>,
}

/// Device types in the order of preference.
const KINDS: [(vk::PhysicalDeviceType, &str); 4] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, "discrete"),
    (vk::PhysicalDeviceType::INTEGRATED_GPU, "integrated"),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, "virtual"),
    (vk::PhysicalDeviceType::CPU, "cpu"),
];

impl DeviceInfo {
    /// Whether it renders in software.
    pub fn is_cpu(&self) -> bool {
        self.kind == "cpu"
    }

    /// Whether `wanted` is its index, or part of its name or its driver's, in any case.
    pub fn matches(&self, wanted: &str) -> bool {
        // Mesa's lavapipe calls itself llvmpipe, after the rasteriser under it.
        let text = wanted.to_lowercase().replace("lavapipe", "llvmpipe");
        match wanted.parse::<usize>() {
            Ok(index) => index == self.index,
            Err(_) => [&self.name, &self.driver].iter().any(|name| name.to_lowercase().contains(&text)),
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, Vulkan {}, {}", self.name, self.kind, self.api_version, self.driver)?;
        match (&self.unusable, &self.layer) {
            (Some(reason), _) => write!(f, "; unusable: {reason})"),
            (None, Some(layer)) => write!(f, ", validation layer {layer})"),
            (None, None) => f.write_str(")"),
        }?;
        self.opengl.as_ref().map_or(Ok(()), |driver| write!(f, " against {driver}"))
    }
}

/// What this machine offers.
#[derive(Clone, Debug)]
#[cfg(feature = "cli")]
pub struct Survey {
    /// Its devices.
    pub devices: Vec<DeviceInfo>,
    /// The index of the one used by default.
    pub default: Option<usize>,
    /// The version of the validation layer, if it loads.
    pub layer: Option<String>,
}

/// Lists the devices and the validation layer.
#[cfg(feature = "cli")]
pub fn list_devices() -> Result<Survey, SetupError> {
    super::exclusion::shared(|| {
        let instance = match Instance::new(Validation::On, &[]) {
            Err(SetupError::NoLayer | SetupError::LayerNotLoaded(_)) => Instance::new(Validation::Off, &[])?,
            other => other?,
        };
        let devices: Vec<_> = instance.devices()?.into_iter().map(|physical| physical.info).collect();
        Ok(Survey { default: choose(&devices, None).ok(), devices, layer: instance.layer.clone() })
    })
}

/// The index of the best usable device that matches `wanted`.
pub(super) fn choose(devices: &[DeviceInfo], wanted: Option<&str>) -> Result<usize, SetupError> {
    let usable = devices.iter().filter(|device| device.unusable.is_none());
    let best = usable
        .filter(|device| wanted.is_none_or(|wanted| device.matches(wanted)))
        .min_by_key(|device| KINDS.iter().position(|(_, kind)| *kind == device.kind).unwrap_or(KINDS.len()));
    match (best, wanted) {
        (Some(device), _) => Ok(device.index),
        (None, Some(wanted)) if !devices.is_empty() => {
            Err(SetupError::NoSuchDevice { wanted: wanted.into(), devices: devices.to_vec() })
        }
        (None, _) => Err(SetupError::NoDevice),
    }
}

/// A physical device.
#[derive(Clone)]
pub(crate) struct Physical {
    pub(crate) raw: vk::PhysicalDevice,
    /// A family with graphics and compute.
    pub(crate) queue_family: u32,
    pub(super) clock: Clock,
    pub(crate) info: DeviceInfo,
}

/// A Vulkan instance with its messenger.
pub(crate) struct Instance {
    pub(crate) entry: ash::Entry,
    pub(crate) raw: ash::Instance,
    pub(super) extensions: Vec<String>,
    /// The version of the validation layer, if it is loaded.
    pub(super) layer: Option<String>,
    pub(super) inbox: Box<Inbox>,
    messenger: vk::DebugUtilsMessengerEXT,
}

impl Instance {
    /// Makes an instance with `extra` extensions.
    pub(super) fn new(validation: Validation, extra: &[&CStr]) -> Result<Self, SetupError> {
        // SAFETY: the system's loader is trusted, and `Self` keeps it loaded for as long as it is used.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| SetupError::NoLoader(error.to_string()))?;
        // SAFETY: the call takes no handle.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) };
        let offered = offered.map_err(called("vkEnumerateInstanceExtensionProperties"))?;
        let is_offered = |name: &&CStr| offered.iter().any(|offered| offered.extension_name_as_c_str() == Ok(name));
        let layer = (validation != Validation::Off).then(|| layer_version(&entry)).transpose()?;

        let mut extensions = extra.to_vec();
        extensions.extend(BASE_EXTENSIONS.into_iter().filter(is_offered).filter(|name| !extra.contains(name)));
        let application = vk::ApplicationInfo::default().application_name(c"shaderproof").api_version(NEWEST_VULKAN);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if is_offered(&khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME);
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let layers = [LAYER.as_ptr()];
        let enables = validation.features();
        // That cache is a file shared by all processes, and would carry verdicts between cases.
        let disables = [vk::ValidationFeatureDisableEXT::SHADER_VALIDATION_CACHE];
        let mut features = vk::ValidationFeaturesEXT::default()
            .enabled_validation_features(&enables)
            .disabled_validation_features(&disables);
        let settings = layer.map(own_settings).unwrap_or_default();
        let mut settings_info = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
        let inbox = Box::<Inbox>::default();
        let mut loaders_errors = inbox.messenger(Severity::ERROR, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL);
        if layer.is_some() {
            extensions.extend([ext::debug_utils::NAME, ext::validation_features::NAME]);
            info = info.enabled_layer_names(&layers).push_next(&mut features).push_next(&mut loaders_errors);
        }
        if !settings.is_empty() {
            info = info.push_next(&mut settings_info);
        }

        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: everything that `info` points to outlives the call, and the boxed inbox outlives the instance.
        let created = exclusive(|| unsafe { entry.create_instance(&info, None) });
        let reasons: Vec<_> = inbox.take().into_iter().map(|message| message.text).collect();
        let raw = created.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => SetupError::NoDevice,
            vk::Result::ERROR_LAYER_NOT_PRESENT => SetupError::LayerNotLoaded(reasons.join("\n")),
            _ => GpuError::Call("vkCreateInstance", result).into(),
        })?;
        let mut instance = Self {
            entry,
            raw,
            extensions: extension_names(&offered),
            layer: layer.map(version_text),
            inbox,
            messenger: vk::DebugUtilsMessengerEXT::null(),
        };
        if instance.layer.is_some() {
            instance.listen(validation)?;
        }
        Ok(instance)
    }

    fn listen(&mut self, validation: Validation) -> Result<(), GpuError> {
        let info = self.inbox.messenger(Severity::ERROR | Severity::WARNING, validation.message_types());
        // SAFETY: the extension is enabled. The inbox is boxed, and freed after `drop` destroys the messenger.
        self.messenger = unsafe { self.debug_utils().create_debug_utils_messenger(&info, None) }
            .map_err(called("vkCreateDebugUtilsMessengerEXT"))?;
        Ok(())
    }

    fn debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }

    pub(super) fn devices(&self) -> Result<Vec<Physical>, SetupError> {
        // SAFETY: the instance is alive.
        match unsafe { self.raw.enumerate_physical_devices() } {
            Ok(devices) => Ok(devices.into_iter().enumerate().map(|(index, raw)| self.describe(index, raw)).collect()),
            // The loader's answer when every driver finds no hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(SetupError::NoDevice),
            Err(result) => Err(GpuError::Call("vkEnumeratePhysicalDevices", result).into()),
        }
    }

    fn describe(&self, index: usize, raw: vk::PhysicalDevice) -> Physical {
        // SAFETY: this instance listed `raw`.
        let properties = unsafe { self.raw.get_physical_device_properties(raw) };
        // SAFETY: as above.
        let families = unsafe { self.raw.get_physical_device_queue_family_properties(raw) };
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let driver = if properties.api_version >= vk::API_VERSION_1_2 {
            let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: as above, and Vulkan 1.2 has this struct.
            unsafe { self.raw.get_physical_device_properties2(raw, &mut chain) };
            format!("{} {}", text(driver.driver_name_as_c_str()), text(driver.driver_info_as_c_str()))
        } else {
            format!("driver {:#x}", properties.driver_version)
        };
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE));
        let unusable = match family {
            _ if properties.api_version < vk::API_VERSION_1_1 => Some("shaderproof needs Vulkan 1.1".into()),
            None => Some("it has no queue for both graphics and compute".into()),
            Some(_) => None,
        };
        let info = DeviceInfo {
            opengl: None,
            index,
            name: text(properties.device_name_as_c_str()),
            kind: KINDS.iter().find(|(ty, _)| *ty == properties.device_type).map_or("other", |(_, kind)| kind).into(),
            api_version: version_text(properties.api_version),
            driver,
            layer: self.layer.clone(),
            unusable,
        };
        let bits = family.map_or(0, |family| families[family].timestamp_valid_bits);
        let clock = Clock { nanoseconds_per_tick: properties.limits.timestamp_period, bits };
        Physical { raw, queue_family: family.unwrap_or(0) as u32, clock, info }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each device holds the instance, so all are destroyed by now.
        exclusive(|| unsafe {
            if self.messenger != vk::DebugUtilsMessengerEXT::null() {
                self.debug_utils().destroy_debug_utils_messenger(self.messenger, None);
            }
            self.raw.destroy_instance(None);
        });
    }
}

/// The version of Vulkan that the validation layer was made for.
fn layer_version(entry: &ash::Entry) -> Result<u32, SetupError> {
    // SAFETY: the call takes no handle.
    let layers = unsafe { entry.enumerate_instance_layer_properties() };
    let found = layers.iter().flatten().find(|layer| layer.layer_name_as_c_str() == Ok(LAYER));
    found.map(|layer| layer.spec_version).ok_or_else(|| match std::env::var(LOADER_FILTER) {
        Ok(filter) => SetupError::LayerNotLoaded(format!("it is not installed, or {LOADER_FILTER}={filter} hides it")),
        Err(_) => SetupError::NoLayer,
    })
}

pub(super) fn extension_names(extensions: &[vk::ExtensionProperties]) -> Vec<String> {
    extensions.iter().map(|extension| text(extension.extension_name_as_c_str())).collect()
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
