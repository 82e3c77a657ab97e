//! Loads EGL, and chooses the device whose OpenGL draws. Needs no window system.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use khronos_egl as egl;

use super::context::{Api, Context};

pub(super) type Egl = egl::DynamicInstance<egl::EGL1_5>;

const PLATFORM_DEVICE: egl::Enum = 0x313F;
const PLATFORM_SURFACELESS: egl::Enum = 0x31DD;
const MOST_DEVICES: usize = 64;

type QueryDevices = unsafe extern "system" fn(egl::Int, *mut *mut c_void, *mut egl::Int) -> egl::Boolean;
type QueryDeviceString = unsafe extern "system" fn(*mut c_void, egl::Int) -> *const c_char;

/// An initialised EGL display. It is never terminated, since the rest of the process may share it.
#[derive(Clone)]
pub(super) struct Display {
    pub egl: Arc<Egl>,
    pub handle: egl::Display,
}

// SAFETY: a display is an opaque handle that belongs to the process, and EGL's calls are thread-safe.
unsafe impl Send for Display {}
// SAFETY: as for `Send`.
unsafe impl Sync for Display {}

/// Where a display may be had.
struct Platform {
    kind: egl::Enum,
    native: *mut c_void,
    is_software: bool,
}

impl Display {
    /// Opens the device that is most like the Vulkan one of this name, and says what drives it.
    pub fn open(vulkan_name: &str, is_cpu: bool) -> Result<(Self, String), String> {
        // SAFETY: libEGL's initialisers ask nothing of the process, and the crate checks that it has EGL 1.5.
        let egl = unsafe { Egl::load_required() }.map_err(|error| format!("libEGL cannot be opened: {error}"))?;
        let egl = Arc::new(egl);
        let mut platforms = devices(&egl);
        platforms.push(Platform { kind: PLATFORM_SURFACELESS, native: ptr::null_mut(), is_software: !is_cpu });
        platforms.sort_by_key(|platform| platform.is_software != is_cpu);

        let mut best: Option<(usize, Self, String)> = None;
        let mut first_fault = None;
        for platform in platforms {
            if best.is_some() && platform.is_software != is_cpu {
                break;
            }
            let opened = Self::on(&egl, &platform).and_then(|display| {
                let driver = Context::new(&display, Api::Desktop)?.driver();
                Ok((display, driver))
            });
            match opened {
                Ok((display, driver)) => {
                    let likeness = shared_words(vulkan_name, &driver);
                    if best.as_ref().is_none_or(|(most, ..)| likeness > *most) {
                        best = Some((likeness, display, driver));
                    }
                }
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        best.map(|(_, display, driver)| (display, driver)).ok_or_else(|| first_fault.unwrap_or_default())
    }

    fn on(egl: &Arc<Egl>, platform: &Platform) -> Result<Self, String> {
        // SAFETY: `native` is a device that EGL listed, or the null that the surfaceless platform takes.
        let handle = unsafe { egl.get_platform_display(platform.kind, platform.native, &[egl::ATTRIB_NONE]) };
        let handle = handle.map_err(|_| "EGL has no driver".to_owned())?;
        egl.initialize(handle).map_err(|_| "no EGL driver starts".to_owned())?;
        Ok(Self { egl: Arc::clone(egl), handle })
    }
}

/// The devices of `EGL_EXT_device_enumeration`.
fn devices(egl: &Egl) -> Vec<Platform> {
    let functions = ["eglQueryDevicesEXT", "eglQueryDeviceStringEXT"].map(|name| egl.get_proc_address(name));
    let [Some(query_devices), Some(query_string)] = functions else { return Vec::new() };
    let mut devices = [ptr::null_mut(); MOST_DEVICES];
    let mut count = 0;
    // SAFETY: the types are the extensions' signatures. EGL writes at most `MOST_DEVICES` handles, and the
    // string of a device that it listed is null or lasts as long as the device.
    unsafe {
        let query_devices = std::mem::transmute::<extern "system" fn(), QueryDevices>(query_devices);
        let query_string = std::mem::transmute::<extern "system" fn(), QueryDeviceString>(query_string);
        query_devices(MOST_DEVICES as egl::Int, devices.as_mut_ptr(), &mut count);
        let platform = |native| {
            let extensions = query_string(native, egl::EXTENSIONS);
            let is_software = !extensions.is_null()
                && CStr::from_ptr(extensions).to_string_lossy().contains("EGL_MESA_device_software");
            Platform { kind: PLATFORM_DEVICE, native, is_software }
        };
        devices.into_iter().take(count as usize).map(platform).collect()
    }
}

/// How many words of one name the other has. No handle ties a Vulkan device to EGL's on every driver.
fn shared_words(name: &str, other: &str) -> usize {
    let is_gap = |character: char| !character.is_alphanumeric();
    let words = name.split(is_gap).filter(|word| !word.is_empty());
    words.filter(|word| other.split(is_gap).any(|known| known.eq_ignore_ascii_case(word))).count()
}
