//! The loader's interface to layers, from `vk_layer.h`.

use std::ffi::{CStr, c_void};
use std::mem;
use std::sync::{Arc, PoisonError, RwLock};

use ash::vk::{self, Handle};

use crate::ffi::chain;

const INTERFACE_VERSION: u32 = 2;
const LAYER_LINK_INFO: u32 = 0;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    s_type: u32,
    next: *mut c_void,
    version: u32,
    instance_functions: Option<vk::PFN_vkGetInstanceProcAddr>,
    device_functions: Option<vk::PFN_vkGetDeviceProcAddr>,
    physical_device_functions: Option<vk::PFN_vkGetInstanceProcAddr>,
}

/// The start of `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct CreateInfo {
    s_type: vk::StructureType,
    next: *const c_void,
    function: u32,
    link: *const Link,
}

/// `VkLayerDeviceLink`, and the start of `VkLayerInstanceLink`: the way to the next layer.
#[repr(C)]
pub struct Link {
    next: *const Link,
    pub instance_functions: vk::PFN_vkGetInstanceProcAddr,
    /// Only in a device's link.
    pub device_functions: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Answers `vkNegotiateLoaderLayerInterfaceVersion`.
///
/// # Safety
/// `interface` is the loader's argument.
pub unsafe fn negotiate(
    interface: *mut c_void,
    instance_functions: vk::PFN_vkGetInstanceProcAddr,
    device_functions: vk::PFN_vkGetDeviceProcAddr,
) -> vk::Result {
    // SAFETY: the caller's promise.
    let interface = unsafe { &mut *interface.cast::<Negotiation>() };
    if interface.version < INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    interface.version = INTERFACE_VERSION;
    interface.instance_functions = Some(instance_functions);
    interface.device_functions = Some(device_functions);
    interface.physical_device_functions = None;
    vk::Result::SUCCESS
}

/// Takes this layer's link from the chain of a create info, and leaves the next layer's.
///
/// # Safety
/// `next` is the `pNext` that the loader passed to `vkCreateInstance` or `vkCreateDevice`.
pub unsafe fn take_link<'a>(next: *const c_void, s_type: vk::StructureType) -> Option<&'a Link> {
    // SAFETY: the loader's structs are writable, and outlive the call.
    unsafe {
        let infos = chain(next).filter(|&link| (*link).s_type == s_type);
        let info =
            infos.map(|link| link.cast::<CreateInfo>().cast_mut()).find(|&info| (*info).function == LAYER_LINK_INFO)?;
        let link = (*info).link.as_ref()?;
        (*info).link = link.next;
        Some(link)
    }
}

/// An instance-level function of the next layer.
///
/// # Safety
/// `F` is the type of the function called `name`, and `instance` is valid or null.
pub unsafe fn function<F>(functions: vk::PFN_vkGetInstanceProcAddr, instance: vk::Instance, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise; all function pointers have one size.
    unsafe { functions(instance, name.as_ptr()).map(|found| mem::transmute_copy(&found)) }
}

/// One of our functions, as the loader takes it.
pub fn erased(function: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: whoever asked for it by name calls it with the type that it had.
    unsafe { mem::transmute(function) }
}

/// What a layer keeps for each instance or device, found by any dispatchable handle that belongs to it.
pub struct Registry<T>(RwLock<Vec<(usize, Arc<T>)>>);

/// # Safety
/// `handle` is a live dispatchable handle.
unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: the loader keeps its dispatch table in the first word of every dispatchable object.
    unsafe { *(handle.as_raw() as usize as *const usize) }
}

/// Every method requires that `handle` is a live dispatchable handle, or null.
impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    pub unsafe fn insert(&self, handle: impl Handle, item: T) {
        // SAFETY: the caller's promise.
        let key = unsafe { dispatch_key(handle) };
        self.0.write().unwrap_or_else(PoisonError::into_inner).push((key, Arc::new(item)));
    }

    pub unsafe fn get(&self, handle: impl Handle + Copy) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        let key = (!handle.is_null()).then(|| unsafe { dispatch_key(handle) })?;
        let items = self.0.read().unwrap_or_else(PoisonError::into_inner);
        items.iter().find(|(own, _)| *own == key).map(|(_, item)| item.clone())
    }

    pub unsafe fn remove(&self, handle: impl Handle + Copy) -> Option<Arc<T>> {
        // SAFETY: the caller's promise.
        let key = (!handle.is_null()).then(|| unsafe { dispatch_key(handle) })?;
        let mut items = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let index = items.iter().position(|(own, _)| *own == key)?;
        Some(items.remove(index).1)
    }
}

/// Does for a command buffer of the layer's own what the loader does for the program's.
///
/// # Safety
/// `commands` was allocated from `device`.
pub unsafe fn adopt(device: vk::Device, commands: vk::CommandBuffer) {
    // SAFETY: the first word of a dispatchable object is set aside for this.
    unsafe { *(commands.as_raw() as usize as *mut usize) = dispatch_key(device) };
}
