//! Instances and devices: the chain of layers, and what the program is told that the device has.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use ash::vk;

use super::extensions::is_shown;
use super::{DEVICES, Device, Hook, device_function, hook};
use crate::ffi::{array, find, is_true, string};
use crate::loader::{Registry, erased, function, take_link};
use crate::process::{fault, tell};
use crate::protocol::Event;

/// The newest version of Vulkan whose core is followed.
const NEWEST_MINOR_VERSION: u32 = 3;

struct Instance {
    raw: ash::Instance,
    functions: vk::PFN_vkGetInstanceProcAddr,
    properties2: Option<vk::PFN_vkGetPhysicalDeviceProperties2>,
    engine: String,
}

static INSTANCES: Registry<Instance> = Registry::new();

pub const HOOKS: &[Hook] = &[Hook { names: &["vkDestroyDevice"], function: destroy_device as _ }];

pub unsafe extern "system" fn instance_function(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a string.
    let text = unsafe { CStr::from_ptr(name) };
    let own: Option<*const ()> = match text.to_bytes() {
        b"vkGetInstanceProcAddr" => return erased(instance_function as _),
        b"vkGetDeviceProcAddr" => return erased(device_function as _),
        b"vkCreateInstance" => return erased(create_instance as _),
        b"vkDestroyInstance" => Some(destroy_instance as _),
        b"vkCreateDevice" => Some(create_device as _),
        b"vkEnumerateDeviceExtensionProperties" => Some(enumerate_extensions as _),
        b"vkGetPhysicalDeviceProperties" => Some(get_properties as _),
        b"vkGetPhysicalDeviceProperties2" | b"vkGetPhysicalDeviceProperties2KHR" => Some(get_properties2 as _),
        _ => hook(text).map(|hook| hook.function),
    };
    // SAFETY: the loader passes a live instance or null.
    let next = unsafe { (INSTANCES.get(instance)?.functions)(instance, name) };
    next.and(own).map_or(next, erased)
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkCreateInstance`, and each function is called by its own type.
    let create = || unsafe {
        let functions = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO)?.instance_functions;
        let create: vk::PFN_vkCreateInstance = function(functions, vk::Instance::null(), c"vkCreateInstance")?;
        let result = create(info, allocator, instance);
        if result == vk::Result::SUCCESS {
            let handle = *instance;
            let raw = ash::Instance::load_with(|name| function(functions, handle, name).unwrap_or(ptr::null()), handle);
            let names = [c"vkGetPhysicalDeviceProperties2", c"vkGetPhysicalDeviceProperties2KHR"];
            let properties2 = names.into_iter().find_map(|name| function(functions, handle, name));
            let engine = (*info).p_application_info.as_ref().map(|info| string(info.p_engine_name)).unwrap_or_default();
            INSTANCES.insert(handle, Instance { raw, functions, properties2, engine });
            tell(&Event::Instance { validated: false });
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: the arguments are those of `vkDestroyInstance`.
    unsafe {
        if let Some(own) = INSTANCES.remove(instance) {
            own.raw.destroy_instance(allocator.as_ref());
        }
    }
}

fn cap_version(properties: &mut vk::PhysicalDeviceProperties) {
    if vk::api_version_minor(properties.api_version) > NEWEST_MINOR_VERSION {
        let patch = vk::api_version_patch(properties.api_version);
        properties.api_version = vk::make_api_version(0, 1, NEWEST_MINOR_VERSION, patch);
    }
}

unsafe extern "system" fn get_properties(physical: vk::PhysicalDevice, properties: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the arguments are those of `vkGetPhysicalDeviceProperties`.
    unsafe {
        if let Some(instance) = INSTANCES.get(physical) {
            properties.write(instance.raw.get_physical_device_properties(physical));
            cap_version(&mut *properties);
        }
    }
}

unsafe extern "system" fn get_properties2(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: the arguments are those of `vkGetPhysicalDeviceProperties2`.
    unsafe {
        if let Some(get) = INSTANCES.get(physical).and_then(|instance| instance.properties2) {
            get(physical, properties);
            cap_version(&mut (*properties).properties);
        }
    }
}

fn extension_name(extension: &vk::ExtensionProperties) -> String {
    extension.extension_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

unsafe extern "system" fn enumerate_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    properties: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkEnumerateDeviceExtensionProperties`, so `properties` has room for `count`.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else { return vk::Result::ERROR_UNKNOWN };
        if !string(layer).is_empty() {
            return (instance.raw.fp_v1_0().enumerate_device_extension_properties)(physical, layer, count, properties);
        }
        let (shown, hidden): (Vec<_>, Vec<_>) = match instance.raw.enumerate_device_extension_properties(physical) {
            Ok(offered) => offered.into_iter().partition(|it| is_shown(&extension_name(it), &instance.engine)),
            Err(error) => return error,
        };
        // A program that needs one never reaches `create_device`: it gives up, or the loader refuses it.
        tell(&Event::Hidden { extensions: hidden.iter().map(extension_name).collect() });
        if properties.is_null() {
            *count = shown.len() as u32;
            return vk::Result::SUCCESS;
        }
        *count = (*count).min(shown.len() as u32);
        properties.copy_from_nonoverlapping(shown.as_ptr(), *count as usize);
        if (*count as usize) < shown.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkCreateDevice`, and each function is called by its own type.
    let create = || unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
        let functions = link.device_functions?;
        let instance = INSTANCES.get(physical)?;
        let offered = instance.raw.enumerate_device_extension_properties(physical).ok()?;
        let hidden: Vec<_> =
            offered.iter().map(extension_name).filter(|name| !is_shown(name, &instance.engine)).collect();
        let mut enabled =
            array((*info).pp_enabled_extension_names, (*info).enabled_extension_count).iter().map(|&name| string(name));
        if let Some(name) = enabled.find(|name| hidden.contains(name)) {
            fault(format!("the program enables {name}, which cannot be recorded"));
            return Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT);
        }
        if find::<vk::DeviceGroupDeviceCreateInfo<'_>>((*info).p_next)
            .is_some_and(|group| group.physical_device_count > 1)
        {
            fault("the program uses a group of several devices, which cannot be recorded");
        }
        let create: vk::PFN_vkCreateDevice =
            function(link.instance_functions, instance.raw.handle(), c"vkCreateDevice")?;
        let result = create(physical, info, allocator, device);
        if result == vk::Result::SUCCESS {
            DEVICES.insert(*device, load_device(&instance, physical, *device, functions, &*info));
            let properties = instance.raw.get_physical_device_properties(physical);
            tell(&Event::Device { name: string(properties.device_name.as_ptr()) });
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

/// # Safety
/// `handle` was just made of `physical` and `info`, and `functions` are the next layer's.
unsafe fn load_device(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    handle: vk::Device,
    functions: vk::PFN_vkGetDeviceProcAddr,
    info: &vk::DeviceCreateInfo<'_>,
) -> Device {
    // SAFETY: the caller's promise.
    unsafe {
        let find = |name: &str| {
            let terminated = CString::new(name).ok()?;
            // Some loaders give the device functions of an instance extension only through the instance.
            let through_instance = || (instance.functions)(instance.raw.handle(), terminated.as_ptr());
            functions(handle, terminated.as_ptr()).or_else(|| name.contains("DebugUtils").then(through_instance)?)
        };
        let or_extension = |name: &CStr| {
            let name = name.to_string_lossy();
            find(&name).or_else(|| find(&format!("{name}KHR"))).map_or(ptr::null(), |function| function as *const _)
        };
        let hooks = super::HOOKS.into_iter().flatten();
        Device {
            raw: ash::Device::load_with(or_extension, handle),
            memory: instance.raw.get_physical_device_memory_properties(physical),
            features: features(info),
            functions,
            next: hooks
                .filter_map(|hook| Some((hook.names[0], hook.names.iter().find_map(|name| find(name))?)))
                .collect(),
            tracked: Default::default(),
        }
    }
}

/// The enabled features that decide what a shader may do or gets, and that nothing else in a capture shows.
///
/// # Safety
/// `info` is valid.
unsafe fn features(info: &vk::DeviceCreateInfo<'_>) -> Vec<String> {
    macro_rules! has {
        ($($ty:ident.$field:ident),*) => {
            // SAFETY: the caller's promise.
            $(unsafe { find::<vk::$ty<'_>>(info.p_next) }.is_some_and(|features| is_true(features.$field)))||*
        };
    }
    // SAFETY: the caller's promise.
    let core = unsafe {
        find::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next)
            .map(|all| &all.features)
            .or(info.p_enabled_features.as_ref())
    };
    let features = [
        ("robustBufferAccess", core.is_some_and(|core| is_true(core.robust_buffer_access))),
        (
            "robustImageAccess",
            has!(
                PhysicalDeviceVulkan13Features.robust_image_access,
                PhysicalDeviceImageRobustnessFeatures.robust_image_access,
                PhysicalDeviceRobustness2FeaturesEXT.robust_image_access2
            ),
        ),
        (
            "scalarBlockLayout",
            has!(
                PhysicalDeviceVulkan12Features.scalar_block_layout,
                PhysicalDeviceScalarBlockLayoutFeatures.scalar_block_layout
            ),
        ),
        (
            "uniformBufferStandardLayout",
            has!(
                PhysicalDeviceVulkan12Features.uniform_buffer_standard_layout,
                PhysicalDeviceUniformBufferStandardLayoutFeatures.uniform_buffer_standard_layout
            ),
        ),
        (
            "maintenance4",
            has!(PhysicalDeviceVulkan13Features.maintenance4, PhysicalDeviceMaintenance4Features.maintenance4),
        ),
    ];
    features.into_iter().filter(|(_, is_enabled)| *is_enabled).map(|(name, _)| name.into()).collect()
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: the arguments are those of `vkDestroyDevice`.
    unsafe {
        if let Some(own) = DEVICES.remove(device) {
            own.raw.destroy_device(allocator.as_ref());
        }
    }
}
