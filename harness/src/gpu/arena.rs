//! Owns Vulkan objects and frees them, newest first, so that `?` cleans up.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::device::Device;
use super::exclusion::shared;
use super::{GpuError, called};
use crate::plan::{BufferPlan, ImagePlan};
use crate::scene::Shape;

type Destructor = Box<dyn FnOnce(&Device) + Send>;

/// A buffer in host-coherent memory, which its arena keeps mapped.
#[derive(Clone, Copy)]
pub(crate) struct Mapped {
    pub(crate) raw: vk::Buffer,
    pub(crate) size: usize,
    pub(crate) memory: NonNull<u8>,
}

pub(crate) struct Arena {
    pub(crate) device: Arc<Device>,
    destructors: Vec<Destructor>,
}

macro_rules! constructors {
    ($($name:ident($info:ident) -> $handle:ident: $call:literal, $create:ident, $destroy:ident;)*) => {$(
        pub(crate) fn $name(&mut self, info: &vk::$info) -> Result<vk::$handle, GpuError> {
            // SAFETY: `info` borrows all that it points to, and its handles are this device's.
            let created = unsafe { self.device.raw.$create(info, None) };
            self.own($call, created, ash::Device::$destroy)
        }
    )*};
}

impl Arena {
    pub(crate) fn new(device: &Arc<Device>) -> Self {
        Self { device: Arc::clone(device), destructors: Vec::new() }
    }

    /// Takes the result of a `vkCreate` call on this arena's device.
    pub(crate) fn own<H: Copy + Send + 'static>(
        &mut self,
        call: &'static str,
        created: VkResult<H>,
        destroy: unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks>),
    ) -> Result<H, GpuError> {
        let handle = created.map_err(called(call))?;
        // SAFETY: `drop` runs this once, on the device that made the handle, when no work is in flight.
        self.defer(move |device| unsafe { destroy(&device.raw, handle, None) });
        Ok(handle)
    }

    /// Runs `destroy` before all that the arena owns so far is freed.
    pub(super) fn defer(&mut self, destroy: impl FnOnce(&Device) + Send + 'static) {
        self.destructors.push(Box::new(destroy));
    }

    /// Takes the result of a call that makes one pipeline.
    pub(super) fn own_pipeline(
        &mut self,
        call: &'static str,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<vk::Pipeline, GpuError> {
        let only = created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        self.own(call, only, ash::Device::destroy_pipeline)
    }

    constructors! {
        bare_buffer(BufferCreateInfo) -> Buffer: "vkCreateBuffer", create_buffer, destroy_buffer;
        bare_image(ImageCreateInfo) -> Image: "vkCreateImage", create_image, destroy_image;
        buffer_view(BufferViewCreateInfo) -> BufferView: "vkCreateBufferView", create_buffer_view, destroy_buffer_view;
        image_view(ImageViewCreateInfo) -> ImageView: "vkCreateImageView", create_image_view, destroy_image_view;
        sampler(SamplerCreateInfo) -> Sampler: "vkCreateSampler", create_sampler, destroy_sampler;
        module(ShaderModuleCreateInfo) -> ShaderModule: "vkCreateShaderModule", create_shader_module, destroy_shader_module;
        set_layout(DescriptorSetLayoutCreateInfo) -> DescriptorSetLayout:
            "vkCreateDescriptorSetLayout", create_descriptor_set_layout, destroy_descriptor_set_layout;
        pipeline_layout(PipelineLayoutCreateInfo) -> PipelineLayout:
            "vkCreatePipelineLayout", create_pipeline_layout, destroy_pipeline_layout;
        descriptor_pool(DescriptorPoolCreateInfo) -> DescriptorPool:
            "vkCreateDescriptorPool", create_descriptor_pool, destroy_descriptor_pool;
        render_pass(RenderPassCreateInfo) -> RenderPass: "vkCreateRenderPass", create_render_pass, destroy_render_pass;
        framebuffer(FramebufferCreateInfo) -> Framebuffer: "vkCreateFramebuffer", create_framebuffer, destroy_framebuffer;
        command_pool(CommandPoolCreateInfo) -> CommandPool: "vkCreateCommandPool", create_command_pool, destroy_command_pool;
        query_pool(QueryPoolCreateInfo) -> QueryPool: "vkCreateQueryPool", create_query_pool, destroy_query_pool;
        fence(FenceCreateInfo) -> Fence: "vkCreateFence", create_fence, destroy_fence;
    }

    /// What begins `pass` over the whole of a new framebuffer.
    pub(super) fn pass_begin(
        &mut self,
        pass: vk::RenderPass,
        views: &[vk::ImageView],
        [width, height]: [u32; 2],
        layers: u32,
    ) -> Result<vk::RenderPassBeginInfo<'static>, GpuError> {
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(views);
        let framebuffer = self.framebuffer(&info.width(width).height(height).layers(layers))?;
        let area = vk::Extent2D { width, height }.into();
        Ok(vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).render_area(area))
    }

    /// A command pool and its one buffer.
    pub(super) fn command_buffer(&mut self) -> Result<(vk::CommandPool, vk::CommandBuffer), GpuError> {
        let pool =
            self.command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(self.device.queue_family))?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: the pool is new, and frees its buffer when it is destroyed.
        let buffers = unsafe { self.device.raw.allocate_command_buffers(&info) };
        Ok((pool, buffers.map_err(called("vkAllocateCommandBuffers"))?[0]))
    }

    /// A buffer that holds the plan's data. All of it is written, as memory is reused between cases.
    pub(crate) fn buffer(&mut self, plan: &BufferPlan) -> Result<Mapped, GpuError> {
        // Vulkan wants some usage, even of a buffer that no op touches.
        let usage = plan.usage | vk::BufferUsageFlags::TRANSFER_SRC;
        let buffer = self.mapped(&plan.name, plan.size, plan.slack, usage, MemoryLocation::CpuToGpu)?;
        let data = &plan.data[..plan.data.len().min(buffer.size)];
        // SAFETY: the mapping has `size` bytes, which nothing else uses yet.
        unsafe {
            buffer.memory.as_ptr().copy_from_nonoverlapping(data.as_ptr(), data.len());
            buffer.memory.add(data.len()).write_bytes(0, buffer.size - data.len());
        }
        Ok(buffer)
    }

    /// The address, which is a multiple of `alignment`, of a copy of `data`.
    pub(super) fn aligned_data(
        &mut self,
        name: &str,
        data: &[u8],
        usage: vk::BufferUsageFlags,
        alignment: u64,
    ) -> Result<vk::DeviceAddress, GpuError> {
        let usage = usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let alignment = alignment.max(1);
        let buffer = self.mapped(name, data.len() as u64 + alignment, 0, usage, MemoryLocation::CpuToGpu)?;
        let start = self.device.address_of(buffer.raw);
        let address = start.next_multiple_of(alignment);
        // SAFETY: the mapping has room for the data after any padding, and nothing else uses it yet.
        unsafe {
            buffer.memory.add((address - start) as usize).as_ptr().copy_from_nonoverlapping(data.as_ptr(), data.len())
        };
        Ok(address)
    }

    /// A buffer with an address, which only the device writes and reads.
    pub(super) fn device_buffer(
        &mut self,
        name: &str,
        size: u64,
        usage: vk::BufferUsageFlags,
    ) -> Result<vk::Buffer, GpuError> {
        Ok(self
            .bound_buffer(name, size, 0, usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS, MemoryLocation::GpuOnly)?
            .0)
    }

    /// A buffer for the device to copy into and the host to read.
    pub(super) fn readback(&mut self, size: u64) -> Result<Mapped, GpuError> {
        self.mapped("readback", size, 0, vk::BufferUsageFlags::TRANSFER_DST, MemoryLocation::GpuToCpu)
    }

    fn mapped(
        &mut self,
        name: &str,
        size: u64,
        slack: u64,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<Mapped, GpuError> {
        let (raw, mapping) = self.bound_buffer(name, size, slack, usage, location)?;
        let memory = mapping.ok_or_else(|| GpuError::Allocation(name.into(), "it cannot be mapped".into()))?;
        Ok(Mapped { raw, size: size as usize, memory })
    }

    /// Its memory goes on for `slack` bytes after it.
    fn bound_buffer(
        &mut self,
        name: &str,
        size: u64,
        slack: u64,
        usage: vk::BufferUsageFlags,
        location: MemoryLocation,
    ) -> Result<(vk::Buffer, Option<NonNull<u8>>), GpuError> {
        let raw = self.bare_buffer(&vk::BufferCreateInfo::default().size(size.max(1)).usage(usage))?;
        self.device.name(raw, name);
        // SAFETY: the buffer is new.
        let mut requirements = unsafe { self.device.raw.get_buffer_memory_requirements(raw) };
        requirements.size += slack;
        let (memory, offset, mapping) = self.allocate(name, requirements, location, true)?;
        // SAFETY: the memory was allocated for these requirements.
        unsafe { self.device.raw.bind_buffer_memory(raw, memory, offset) }.map_err(called("vkBindBufferMemory"))?;
        Ok((raw, mapping))
    }

    pub(super) fn image(&mut self, plan @ ImagePlan { image, .. }: &ImagePlan) -> Result<vk::Image, GpuError> {
        let raw = self.bare_image(&image_info(plan))?;
        self.device.name(raw, &image.name);
        // SAFETY: the image is new.
        let requirements = unsafe { self.device.raw.get_image_memory_requirements(raw) };
        let (memory, offset, _) = self.allocate(&image.name, requirements, MemoryLocation::GpuOnly, false)?;
        // SAFETY: the memory was allocated for these requirements.
        unsafe { self.device.raw.bind_image_memory(raw, memory, offset) }.map_err(called("vkBindImageMemory"))?;
        Ok(raw)
    }

    /// Memory for the newest object, which is `linear` if it is a buffer. gpu-allocator maps only host-coherent memory.
    fn allocate(
        &mut self,
        name: &str,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<(vk::DeviceMemory, u64, Option<NonNull<u8>>), GpuError> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name, requirements, location, linear, allocation_scheme };
        let allocation: Allocation = self
            .device
            .allocator()
            .allocate(&request)
            .map_err(|error| GpuError::Allocation(name.into(), error.to_string()))?;
        // SAFETY: the handle is only bound at this allocation's offset, and never freed or mapped.
        let place = (unsafe { allocation.memory() }, allocation.offset(), allocation.mapped_ptr().map(NonNull::cast));
        // Below its object, so that it is freed after it.
        let index = self.destructors.len().saturating_sub(1);
        self.destructors.insert(index, Box::new(move |device| drop(device.allocator().free(allocation))));
        Ok(place)
    }
}

pub(super) fn image_info(ImagePlan { image, usage, mutable, .. }: &ImagePlan) -> vk::ImageCreateInfo<'static> {
    let [width, height, depth] = image.extent;
    let (ty, flags) = match image.shape {
        Shape::D1 => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
        Shape::D2 => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        // Its slices are drawn to as layers.
        Shape::D3 if usage.contains(vk::ImageUsageFlags::COLOR_ATTACHMENT) => {
            (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE)
        }
        Shape::D3 => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
        Shape::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
    };
    vk::ImageCreateInfo::default()
        .flags(if *mutable { flags | vk::ImageCreateFlags::MUTABLE_FORMAT } else { flags })
        .image_type(ty)
        .format(image.format.vk())
        .extent(vk::Extent3D { width, height, depth })
        .mip_levels(image.mips)
        .array_layers(image.layers)
        .samples(vk::SampleCountFlags::from_raw(image.samples))
        .usage(*usage)
}

impl Drop for Arena {
    fn drop(&mut self) {
        // Leak what a hung device may still be using.
        if !self.device.is_hung() {
            shared(|| self.destructors.drain(..).rev().for_each(|destroy| destroy(&self.device)));
        }
    }
}
