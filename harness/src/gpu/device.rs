//! A logical device with one set of features, its queue and its allocator.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use ash::{ext, khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};

use super::exclusion::exclusive;
use super::features;
use super::instance::{Instance, Physical};
use super::stopwatch::Clock;
use super::{GpuError, called};
use crate::plan::{DeviceCaps, DeviceRequest, FEATURE_GROUPS, Feature, PORTABILITY_SUBSET, dependencies};

/// Enabled wherever they exist. None changes what a pipeline does unless the pipeline asks.
const EXECUTOR_FEATURES: [Feature; 3] =
    [Feature::IndependentBlend, Feature::DepthClipControl, Feature::ProvokingVertexLast];
/// Small blocks keep a worker small; a larger resource gets its own allocation.
const MEMORY_BLOCK: u64 = 32 << 20;

/// Spells out a request, so that requests for the same device compare equal. An extension
/// brings its features, and a feature its extension unless that is core.
pub(super) fn complete(request: &DeviceRequest, caps: &DeviceCaps) -> DeviceRequest {
    let version = caps.used_version();
    let DeviceRequest { mut features, mut extensions } = request.clone();
    features.extend(EXECUTOR_FEATURES);
    // A device that lists it must have it enabled.
    extensions.extend(caps.extensions.get(PORTABILITY_SUBSET).cloned());
    for group in FEATURE_GROUPS.iter().filter(|group| group.extensions.iter().any(|name| extensions.contains(*name))) {
        features.extend(group.features.iter().filter(|feature| feature.comes_with_extension()));
    }
    features.retain(|feature| caps.has_feature(*feature));
    features.extend(Vec::from_iter(features.iter().filter_map(|feature| feature.base())));
    for group in FEATURE_GROUPS {
        let is_used = group.features.iter().any(|feature| features.contains(feature));
        if group.is_core(version) && is_used {
            extensions.retain(|name| !group.extensions.contains(&name.as_str()));
        } else if is_used && !group.extensions.iter().any(|name| extensions.contains(*name)) {
            extensions.extend(group.extensions.iter().find_map(|name| caps.extensions.get(*name)).cloned());
        }
    }
    let mut pending = Vec::from_iter(extensions.iter().cloned());
    while let Some(extension) = pending.pop() {
        // Those that the device does not list are the instance's.
        for base in dependencies(&extension, version).filter(|base| caps.extensions.contains(*base)) {
            if extensions.insert(base.into()) {
                pending.push(base.into());
            }
        }
    }
    DeviceRequest { features, extensions }
}

/// How the handles of shader groups lie in a binding table.
#[derive(Clone, Copy)]
pub(super) struct HandleLayout {
    pub(super) size: u32,
    pub(super) alignment: u32,
    pub(super) table_alignment: u32,
}

pub(crate) struct Device {
    pub(crate) raw: ash::Device,
    queue: Mutex<vk::Queue>,
    pub(crate) queue_family: u32,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    debug_utils: Option<ext::debug_utils::Device>,
    /// Where buffer addresses are not in core.
    addresses: Option<khr::buffer_device_address::Device>,
    meshes: OnceLock<ext::mesh_shader::Device>,
    structures: OnceLock<khr::acceleration_structure::Device>,
    rays: OnceLock<khr::ray_tracing_pipeline::Device>,
    pub(super) handles: HandleLayout,
    /// What the address of a build's scratch memory is a multiple of.
    pub(super) scratch_alignment: u64,
    pub(super) clock: Clock,
    /// Whether a fragment may keep a depth outside 0 to 1.
    pub(super) has_unrestricted_depth: bool,
    /// Submitted work may still be running, so nothing may be freed.
    hung: AtomicBool,
    pub(super) instance: Arc<Instance>,
}

impl Device {
    /// Makes a device for a request that is [`complete`].
    pub(super) fn new(
        instance: &Arc<Instance>,
        physical: &Physical,
        caps: &DeviceCaps,
        request: &DeviceRequest,
    ) -> Result<Self, GpuError> {
        let is_on = |feature: &Feature| request.features.contains(feature);
        // SAFETY: `instance` listed the device.
        let version = unsafe { instance.raw.get_physical_device_properties(physical.raw) }.api_version;
        let mut structs = features::structs_for(request, version);
        let names: Vec<_> = request.extensions.iter().flat_map(|name| CString::new(name.as_str())).collect();
        let extensions: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(physical.queue_family).queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        info.p_next = features::chain(&mut structs);
        // SAFETY: `instance` listed the device, which has these features, and `info`'s pointers outlive the call.
        let raw = exclusive(|| unsafe { instance.raw.create_device(physical.raw, &info, None) })
            .map_err(called("vkCreateDevice"))?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.clone(),
            physical_device: physical.raw,
            debug_settings: Default::default(),
            buffer_device_address: is_on(&Feature::BufferDeviceAddress),
            allocation_sizes: AllocationSizes::new(MEMORY_BLOCK, MEMORY_BLOCK),
        })
        .map_err(|error| {
            // SAFETY: nothing has been made from the device.
            exclusive(|| unsafe { raw.destroy_device(None) });
            GpuError::Allocation("the allocator".into(), error.to_string())
        })?;
        Ok(Self {
            has_unrestricted_depth: request.extensions.contains("VK_EXT_depth_range_unrestricted"),
            // SAFETY: the device was made with this one queue.
            queue: Mutex::new(unsafe { raw.get_device_queue(physical.queue_family, 0) }),
            queue_family: physical.queue_family,
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            debug_utils: instance.layer.is_some().then(|| ext::debug_utils::Device::new(&instance.raw, &raw)),
            addresses: (request.extensions.contains("VK_KHR_buffer_device_address"))
                .then(|| khr::buffer_device_address::Device::new(&instance.raw, &raw)),
            meshes: OnceLock::new(),
            structures: OnceLock::new(),
            rays: OnceLock::new(),
            handles: HandleLayout {
                size: caps.rays.shader_group_handle_size,
                alignment: caps.rays.shader_group_handle_alignment,
                table_alignment: caps.rays.shader_group_base_alignment,
            },
            scratch_alignment: caps.structures.min_acceleration_structure_scratch_offset_alignment.into(),
            clock: physical.clock,
            hung: AtomicBool::new(false),
            instance: Arc::clone(instance),
            raw,
        })
    }

    /// The functions of `VK_EXT_mesh_shader`, which the plan must have asked for.
    pub(super) fn meshes(&self) -> &ext::mesh_shader::Device {
        self.meshes.get_or_init(|| ext::mesh_shader::Device::new(&self.instance.raw, &self.raw))
    }

    /// Those of `VK_KHR_acceleration_structure`, likewise.
    pub(super) fn structures(&self) -> &khr::acceleration_structure::Device {
        self.structures.get_or_init(|| khr::acceleration_structure::Device::new(&self.instance.raw, &self.raw))
    }

    /// Those of `VK_KHR_ray_tracing_pipeline`, likewise.
    pub(super) fn rays(&self) -> &khr::ray_tracing_pipeline::Device {
        self.rays.get_or_init(|| khr::ray_tracing_pipeline::Device::new(&self.instance.raw, &self.raw))
    }

    pub(super) fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The queue, which one thread may use at a time.
    pub(super) fn queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_hung(&self) -> bool {
        self.hung.load(Ordering::Relaxed)
    }

    /// Gives one of this device's objects the name that validation messages call it by.
    pub(super) fn name(&self, handle: impl vk::Handle, name: &str) {
        if let (Some(debug_utils), Ok(name)) = (&self.debug_utils, CString::new(name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(&name);
            // SAFETY: the handle is this device's. A failure costs only the name.
            let _ = unsafe { debug_utils.set_debug_utils_object_name(&info) };
        }
    }

    /// The device address of one of this device's buffers, which was made to have one.
    pub(super) fn address_of(&self, buffer: vk::Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the buffer is bound to memory, and the device has `bufferDeviceAddress` in core or by the extension.
        unsafe {
            match &self.addresses {
                Some(extension) => extension.get_buffer_device_address(&info),
                None => self.raw.get_buffer_device_address(&info),
            }
        }
    }

    /// Starts recording a command buffer that is new or reset.
    pub(super) fn begin(&self, commands: vk::CommandBuffer) -> Result<(), GpuError> {
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the buffer is this device's, and in its initial state.
        unsafe { self.raw.begin_command_buffer(commands, &begin) }.map_err(called("vkBeginCommandBuffer"))
    }

    /// Ends a command buffer, runs it and waits for it. `fence` is unsignalled, before and after.
    pub(crate) fn submit(
        &self,
        commands: vk::CommandBuffer,
        fence: vk::Fence,
        timeout: Duration,
    ) -> Result<(), GpuError> {
        let commands = [commands];
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: both handles are this device's, and the queue is locked while it is used.
        // If the wait fails, `hung` keeps alive all that the commands use.
        unsafe {
            self.raw.end_command_buffer(commands[0]).map_err(called("vkEndCommandBuffer"))?;
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            if let Err(result) = self.raw.queue_submit(*self.queue(), &[submit], fence) {
                self.hung.fetch_or(result == vk::Result::ERROR_DEVICE_LOST, Ordering::Relaxed);
                return Err(GpuError::Call("vkQueueSubmit", result));
            }
            if let Err(result) = self.raw.wait_for_fences(&[fence], true, nanoseconds) {
                self.hung.store(true, Ordering::Relaxed);
                return Err(if result == vk::Result::TIMEOUT {
                    GpuError::TimedOut
                } else {
                    GpuError::Call("vkWaitForFences", result)
                });
            }
            self.raw.reset_fences(&[fence]).map_err(called("vkResetFences"))
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if self.is_hung() {
            std::mem::forget(Arc::clone(&self.instance));
            return;
        }
        // SAFETY: each arena holds the device, so all of its objects are gone, and every
        // submission was waited for. The allocator is not used again.
        exclusive(|| unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::instance::BASE_EXTENSIONS;

    #[test]
    fn each_extension_of_the_device_can_be_enabled() {
        let gpu = crate::gpu::Gpu::open(None, crate::gpu::Validation::On, Duration::MAX).unwrap();
        let mut refused = Vec::new();
        let is_at_hand = |name: &str| {
            gpu.caps().extensions.contains(name) || BASE_EXTENSIONS.iter().any(|base| base.to_str() == Ok(name))
        };
        for name in gpu.caps().extensions.iter().filter(|name| dependencies(name, 0).all(is_at_hand)) {
            let request = DeviceRequest { extensions: [name.clone()].into(), ..DeviceRequest::default() };
            Device::new(&gpu.instance, &gpu.physical, gpu.caps(), &complete(&request, gpu.caps())).unwrap();
            let errors = gpu.instance.inbox.take().into_iter().filter(|message| message.is_error);
            refused.extend(errors.map(|error| format!("{name}: {}", error.text)));
        }
        assert_eq!(refused, [""; 0]);
    }

    #[test]
    fn an_extension_brings_those_that_it_depends_on() {
        let offered = [
            "VK_KHR_acceleration_structure",
            "VK_KHR_deferred_host_operations",
            "VK_KHR_ray_query",
            "VK_KHR_shader_float_controls",
            "VK_KHR_spirv_1_4",
        ];
        let request = DeviceRequest { extensions: ["VK_KHR_ray_query".into()].into(), ..DeviceRequest::default() };
        let extensions = |api_version| {
            let caps =
                DeviceCaps { api_version, extensions: offered.map(String::from).into(), ..DeviceCaps::default() };
            Vec::from_iter(complete(&request, &caps).extensions)
        };
        assert_eq!(extensions(vk::API_VERSION_1_1), offered);
        assert_eq!(extensions(vk::API_VERSION_1_2), offered[..3]);
    }
}
