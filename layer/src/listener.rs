//! The layer above the validation layer. It passes every call on, and tells the command what validation reports.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Mutex;

use ash::vk;

use crate::ffi::{array, string};
use crate::format::module_words;
use crate::loader::{self, Registry, erased, function, take_link};
use crate::process::{guarded, lock, tell};
use crate::protocol::Event;

/// The most messages of one id that are passed on. A fault in a draw repeats in every frame.
const MAX_REPEATS: u32 = 4;

struct Instance {
    handle: vk::Instance,
    functions: vk::PFN_vkGetInstanceProcAddr,
    messenger: vk::DebugUtilsMessengerEXT,
}

static INSTANCES: Registry<Instance> = Registry::new();
static DEVICES: Registry<vk::PFN_vkGetDeviceProcAddr> = Registry::new();
static REPEATS: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// While this thread makes a mistake on purpose: whether it has been reported.
    static HEARD: Cell<Option<bool>> = const { Cell::new(None) };
}

/// The listener's `vkNegotiateLoaderLayerInterfaceVersion`.
///
/// # Safety
/// Only the Vulkan loader may call it.
pub unsafe fn negotiate(interface: *mut c_void) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { loader::negotiate(interface, instance_function, device_function) }.as_raw()
}

unsafe extern "system" fn instance_function(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a string, and a live instance or null.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetInstanceProcAddr" => erased(instance_function as _),
            b"vkGetDeviceProcAddr" => erased(device_function as _),
            b"vkCreateInstance" => erased(create_instance as _),
            b"vkDestroyInstance" => erased(destroy_instance as _),
            b"vkCreateDevice" => erased(create_device as _),
            _ => (INSTANCES.get(instance)?.functions)(instance, name),
        }
    }
}

unsafe extern "system" fn device_function(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a string and a live device.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => erased(device_function as _),
            b"vkDestroyDevice" => erased(destroy_device as _),
            b"vkCreateShaderModule" => erased(create_module as _),
            _ => DEVICES.get(device)?(device, name),
        }
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkCreateInstance`, and each function is called by its own type.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let Some(functions) = link.map(|link| link.instance_functions) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let Some(create) = function::<vk::PFN_vkCreateInstance>(functions, vk::Instance::null(), c"vkCreateInstance")
        else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let mut extensions = array((*info).pp_enabled_extension_names, (*info).enabled_extension_count).to_vec();
        if !extensions.iter().any(|&name| CStr::from_ptr(name) == vk::EXT_DEBUG_UTILS_NAME) {
            extensions.push(vk::EXT_DEBUG_UTILS_NAME.as_ptr());
        }
        let result = create(&(*info).enabled_extension_names(&extensions), allocator, instance);
        if result == vk::Result::SUCCESS {
            let messenger = listen(functions, *instance).unwrap_or_default();
            INSTANCES.insert(*instance, Instance { handle: *instance, functions, messenger });
        }
        result
    }
}

/// Makes the messenger, and shows that validation answers through it.
///
/// # Safety
/// `instance` is live, and `functions` are the next layer's.
unsafe fn listen(
    functions: vk::PFN_vkGetInstanceProcAddr,
    instance: vk::Instance,
) -> Option<vk::DebugUtilsMessengerEXT> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::WARNING)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(report));
    let mut messenger = vk::DebugUtilsMessengerEXT::null();
    // SAFETY: the caller's promise. Reserved flags are an error to validation, and nothing to the loader or a driver.
    unsafe {
        let create: vk::PFN_vkCreateDebugUtilsMessengerEXT =
            function(functions, instance, c"vkCreateDebugUtilsMessengerEXT")?;
        let destroy: vk::PFN_vkDestroyDebugUtilsMessengerEXT =
            function(functions, instance, c"vkDestroyDebugUtilsMessengerEXT")?;
        create(instance, &info, ptr::null(), &mut messenger).result().ok()?;

        let mistaken = info.flags(vk::DebugUtilsMessengerCreateFlagsEXT::from_raw(1));
        let mut second = vk::DebugUtilsMessengerEXT::null();
        HEARD.set(Some(false));
        if create(instance, &mistaken, ptr::null(), &mut second) == vk::Result::SUCCESS {
            destroy(instance, second, ptr::null());
        }
    }
    if HEARD.take() == Some(true) {
        tell(&Event::Instance { validated: true });
    }
    Some(messenger)
}

unsafe extern "system" fn report(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    if HEARD.get().is_some() {
        HEARD.set(Some(true));
        // The mistaken call then goes no further.
        return vk::TRUE;
    }
    guarded("a validation message", || {
        // SAFETY: the callback's data and its strings live until it returns.
        let [id, text] = unsafe { [string((*data).p_message_id_name), string((*data).p_message)] };
        let mut repeats = lock(&REPEATS);
        let count = repeats.entry(id.clone()).or_default();
        if *count < MAX_REPEATS {
            *count += 1;
            tell(&Event::Message { id, is_error: severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR, text });
        }
    });
    vk::FALSE
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: the arguments are those of `vkDestroyInstance`, and each function is called by its own type.
    unsafe {
        let Some(own) = INSTANCES.remove(instance) else { return };
        let name = c"vkDestroyDebugUtilsMessengerEXT";
        if let Some(destroy) = function::<vk::PFN_vkDestroyDebugUtilsMessengerEXT>(own.functions, instance, name) {
            destroy(instance, own.messenger, ptr::null());
        }
        if let Some(destroy) = function::<vk::PFN_vkDestroyInstance>(own.functions, instance, c"vkDestroyInstance") {
            destroy(instance, allocator);
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkCreateDevice`, and the function is called by its own type.
    let create = || unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
        let functions = link.device_functions?;
        let instance = INSTANCES.get(physical)?.handle;
        let create: vk::PFN_vkCreateDevice = function(link.instance_functions, instance, c"vkCreateDevice")?;
        let result = create(physical, info, allocator, device);
        if result == vk::Result::SUCCESS {
            DEVICES.insert(*device, functions);
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

/// Keeps a validation layer that is older than the program's compiler from refusing its modules.
unsafe extern "system" fn create_module(
    device: vk::Device,
    info: &vk::ShaderModuleCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkCreateShaderModule`, and the function is called by its own type.
    unsafe {
        let Some(create) =
            DEVICES.get(device).and_then(|functions| functions(device, c"vkCreateShaderModule".as_ptr()))
        else {
            return vk::Result::ERROR_UNKNOWN;
        };
        let create = std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateShaderModule>(create);
        let words = module_words(array(info.p_code.cast(), info.code_size as u32));
        let is_whole = info.code_size == size_of_val(&words[..]);
        create(device, &if is_whole { info.code(&words) } else { *info }, allocator, module)
    }
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: the arguments are those of `vkDestroyDevice`, and the function is called by its own type.
    unsafe {
        if let Some(destroy) =
            DEVICES.remove(device).and_then(|functions| functions(device, c"vkDestroyDevice".as_ptr()))
        {
            std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkDestroyDevice>(destroy)(device, allocator);
        }
    }
}
