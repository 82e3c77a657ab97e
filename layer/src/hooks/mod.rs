//! The recorder's entry points. Each passes its call on unchanged, unless it says otherwise, and notes what it did.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use ash::vk;
use rustc_hash::FxHashMap as Map;

use crate::frame::Frame;
use crate::loader::{self, Registry, erased};
use crate::track::Objects;
use crate::track::commands::CommandBuffers;

/// Defines the device functions of a module, and lists them in `HOOKS`.
///
/// A body runs with the device's [`Tracked`] locked, and a panic in it goes no further. It runs after a call that
/// returns a result, unless that failed, and before any other: once a handle is destroyed, another thread may be
/// given the same one. The statements after `first` run before the call, and may shadow its arguments.
macro_rules! hooks {
    (|$device:ident, $tracked:ident| $(
        fn $name:ident $(| $alias:ident)* ($handle:ident: $handle_ty:ty $(, $arg:ident: $ty:ty)*) $(-> $result:ty)?
        $(, first { $($first:tt)* })? => $body:block
    )*) => {
        $(
            #[allow(non_snake_case, unused_variables, clippy::unused_unit)]
            unsafe extern "system" fn $name($handle: $handle_ty $(, $arg: $ty)*) $(-> $result)? {
                type Next = unsafe extern "system" fn($handle_ty $(, $ty)*) $(-> $result)?;
                // SAFETY: the program passes what Vulkan requires of this function, whose type `Next` is. A body
                // reads only the pointers that Vulkan says are read, and no further than their counts.
                unsafe {
                    let Some($device) = super::DEVICES.get($handle) else { return super::Outcome::MISSING };
                    let Some(next) = $device.next::<Next>(stringify!($name)) else { return super::Outcome::MISSING };
                    $($($first)*)?
                    super::Outcome::around(|| next($handle $(, $arg)*), || {
                        crate::process::guarded(stringify!($name), || {
                            let $tracked = &mut *crate::process::lock(&$device.tracked);
                            $body
                        });
                    })
                }
            }
        )*
        pub const HOOKS: &[super::Hook] =
            &[$(super::Hook { names: &[stringify!($name) $(, stringify!($alias))*], function: $name as _ }),*];
    };
}

/// As [`hooks`], for commands. A body has the command buffer's record and the device's objects.
macro_rules! commands {
    (|$buffer:ident, $objects:ident| $(fn $name:ident $(| $alias:ident)* ($($arg:ident: $ty:ty),*) $body:block)*) => {
        hooks! { |device, tracked| $(
            fn $name $(| $alias)* (handle: vk::CommandBuffer $(, $arg: $ty)*) => {
                let $objects = &tracked.objects;
                if let Some($buffer) = tracked.command_buffers.0.get_mut(&handle) $body
            }
        )* }
    };
}

mod descriptors;
mod draws;
mod dynamic;
mod extensions;
mod instance;
mod lifetimes;
mod passes;
mod pipelines;
mod queues;
mod rendering;
mod resources;
mod transfers;

const HOOKS: [&[Hook]; 11] = [
    descriptors::HOOKS,
    draws::HOOKS,
    dynamic::HOOKS,
    lifetimes::HOOKS,
    passes::HOOKS,
    pipelines::HOOKS,
    queues::HOOKS,
    rendering::HOOKS,
    resources::HOOKS,
    transfers::HOOKS,
    instance::HOOKS,
];

static DEVICES: Registry<Device> = Registry::new();

type Allocator = *const vk::AllocationCallbacks<'static>;

pub struct Hook {
    /// Its name, and then its aliases.
    names: &'static [&'static str],
    function: *const (),
}

fn hook(name: &CStr) -> Option<&'static Hook> {
    HOOKS.into_iter().flatten().find(|hook| hook.names.iter().any(|own| own.as_bytes() == name.to_bytes()))
}

/// What a hooked function returns.
trait Outcome {
    /// The answer if the device does not have the function.
    const MISSING: Self;

    fn around(call: impl FnOnce() -> Self, note: impl FnOnce()) -> Self;
}

impl Outcome for () {
    const MISSING: Self = ();

    fn around(call: impl FnOnce(), note: impl FnOnce()) {
        note();
        call();
    }
}

impl Outcome for vk::Result {
    const MISSING: Self = Self::ERROR_UNKNOWN;

    fn around(call: impl FnOnce() -> Self, note: impl FnOnce()) -> Self {
        let result = call();
        if result.as_raw() >= 0 {
            note();
        }
        result
    }
}

/// A device of the program's.
pub struct Device {
    /// The next layer's functions.
    pub raw: ash::Device,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// As [`Description::features`](crate::format::Description::features).
    pub features: Vec<String>,
    functions: vk::PFN_vkGetDeviceProcAddr,
    /// The next layer's version of each hook, by its first name.
    next: Map<&'static str, unsafe extern "system" fn()>,
    tracked: Mutex<Tracked>,
}

#[derive(Default)]
pub struct Tracked {
    objects: Objects,
    command_buffers: CommandBuffers,
    /// The chosen frame that is being recorded.
    frame: Option<Frame>,
}

impl Device {
    /// # Safety
    /// `F` is the type of the function called `name`.
    unsafe fn next<F>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise; all function pointers have one size.
        self.next.get(name).map(|function| unsafe { std::mem::transmute_copy(function) })
    }
}

/// The recorder's `vkNegotiateLoaderLayerInterfaceVersion`.
///
/// # Safety
/// Only the Vulkan loader may call it.
pub unsafe fn negotiate(interface: *mut c_void) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { loader::negotiate(interface, instance::instance_function, device_function) }.as_raw()
}

unsafe extern "system" fn device_function(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a string and a live device.
    let (text, next) = unsafe { (CStr::from_ptr(name), (DEVICES.get(device)?.functions)(device, name)) };
    if text == c"vkGetDeviceProcAddr" {
        return erased(device_function as _);
    }
    next.and(hook(text)).map_or(next, |hook| erased(hook.function))
}
