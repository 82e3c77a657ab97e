//! The engine's Vulkan boilerplate. Nothing is destroyed, since each use is a process or a test of its own.

use std::ffi::CString;
use std::fs::File;
use std::path::Path;

use ash::ext::debug_utils;
use ash::vk;
use shaderproof_layer::format::aspects;

const FOR_HOST: vk::MemoryPropertyFlags = vk::MemoryPropertyFlags::from_raw(
    vk::MemoryPropertyFlags::HOST_VISIBLE.as_raw() | vk::MemoryPropertyFlags::HOST_COHERENT.as_raw(),
);

/// A device, and the one command buffer that is being recorded for it.
pub struct Gpu {
    _entry: ash::Entry,
    pub device: ash::Device,
    debug: debug_utils::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    pub commands: vk::CommandBuffer,
}

pub struct Buffer {
    pub raw: vk::Buffer,
    pub memory: vk::DeviceMemory,
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub raw: vk::Image,
    pub ty: vk::ImageType,
    pub format: vk::Format,
    pub side: u32,
    pub layers: u32,
    pub memory: vk::DeviceMemory,
}

impl Gpu {
    pub fn new() -> Self {
        Self::with(vk::API_VERSION_1_1, Default::default())
    }

    /// `wanted` has the device's extensions and features.
    pub fn with(version: u32, wanted: vk::DeviceCreateInfo) -> Self {
        let application = vk::ApplicationInfo::default().api_version(version);
        let extensions = [debug_utils::NAME.as_ptr()];
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: each call takes what the one before made, and the loader stays loaded with the device.
        unsafe {
            let entry = ash::Entry::load().unwrap();
            let instance = entry.create_instance(&info, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let device = instance.create_device(physical, &wanted.queue_create_infos(&queues), None).unwrap();
            let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = device.create_command_pool(&info, None).unwrap();
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info).unwrap()[0];
            device.begin_command_buffer(commands, &Default::default()).unwrap();
            let memory = instance.get_physical_device_memory_properties(physical);
            Self { _entry: entry, debug: debug_utils::Device::new(&instance, &device), device, memory, commands }
        }
    }

    fn allocate(&self, needs: vk::MemoryRequirements, flags: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && self.memory.memory_types[index as usize].property_flags.contains(flags)
        };
        let index = (0..self.memory.memory_type_count).find(suits).unwrap();
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the device has that type.
        unsafe { self.device.allocate_memory(&info, None).unwrap() }
    }

    /// A buffer for any use, which the host can read.
    pub fn buffer(&self, bytes: &[u8]) -> Buffer {
        let buffer = self.buffer_in(bytes.len(), |needs| self.allocate(needs, FOR_HOST));
        self.write(buffer.memory, bytes);
        buffer
    }

    /// A second buffer on the same memory.
    pub fn alias(&self, buffer: &Buffer) -> Buffer {
        self.buffer_in(buffer.size, |_| buffer.memory)
    }

    fn buffer_in(&self, size: usize, memory: impl FnOnce(vk::MemoryRequirements) -> vk::DeviceMemory) -> Buffer {
        use vk::BufferUsageFlags as Use;
        let usage =
            Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::UNIFORM_BUFFER | Use::STORAGE_BUFFER | Use::VERTEX_BUFFER;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the buffer is new, and the memory was made for it or for one just like it.
        unsafe {
            let raw = self.device.create_buffer(&info, None).unwrap();
            let memory = memory(self.device.get_buffer_memory_requirements(raw));
            self.device.bind_buffer_memory(raw, memory, 0).unwrap();
            Buffer { raw, memory, size }
        }
    }

    /// Writes from the host.
    pub fn write(&self, memory: vk::DeviceMemory, bytes: &[u8]) {
        // SAFETY: the memory can be mapped and has room, and the device is idle between calls of `submit`.
        unsafe {
            let mapped = self.device.map_memory(memory, 0, bytes.len() as u64, Default::default()).unwrap();
            mapped.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.device.unmap_memory(memory);
        }
    }

    /// A square image for any use, in the general layout and with nothing written to it.
    pub fn image(&self, name: &str, format: vk::Format, side: u32, layers: u32) -> Image {
        let [image] = self.images([name], format, side, layers);
        image
    }

    /// The same, for each of these names. They are aliases on one memory.
    pub fn images<const N: usize>(&self, names: [&str; N], format: vk::Format, side: u32, layers: u32) -> [Image; N] {
        let flags = if N > 1 { vk::ImageCreateFlags::ALIAS } else { Default::default() };
        self.images_of(names, &image_info(format, side, layers).flags(flags))
    }

    /// The same, from an [`image_info`] that may have been changed. The host can write a linear image.
    pub fn images_of<const N: usize>(&self, names: [&str; N], info: &vk::ImageCreateInfo) -> [Image; N] {
        let flags = if info.tiling == vk::ImageTiling::LINEAR { FOR_HOST } else { Default::default() };
        let mut shared = None;
        // SAFETY: the images and their memory are new, and the command buffer is recording outside a pass.
        names.map(|name| unsafe {
            let name = CString::new(name).unwrap();
            let raw = self.device.create_image(info, None).unwrap();
            let needs = self.device.get_image_memory_requirements(raw);
            let memory = *shared.get_or_insert_with(|| self.allocate(needs, flags));
            self.device.bind_image_memory(raw, memory, 0).unwrap();
            let naming = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(raw).object_name(&name);
            self.debug.set_debug_utils_object_name(&naming).unwrap();
            let image = Image {
                raw,
                ty: info.image_type,
                format: info.format,
                side: info.extent.width,
                layers: info.array_layers,
                memory,
            };
            let to_general = vk::ImageMemoryBarrier::default()
                .image(raw)
                .new_layout(vk::ImageLayout::GENERAL)
                .subresource_range(range(image));
            self.barrier(&[to_general]);
            image
        })
    }

    /// Makes all that follows wait for all before.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier]) {
        let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let memory =
            [vk::MemoryBarrier::default().src_access_mask(any).dst_access_mask(any | vk::AccessFlags::HOST_READ)];
        let images: Vec<_> = images.iter().map(|image| image.dst_access_mask(any)).collect();
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let after = all | vk::PipelineStageFlags::HOST;
        // SAFETY: the command buffer is recording outside a pass.
        unsafe {
            self.device.cmd_pipeline_barrier(self.commands, all, after, Default::default(), &memory, &[], &images)
        }
    }

    pub fn upload(&self, image: Image, texels: &[u8]) {
        self.copy(&self.buffer(texels), image);
    }

    pub fn copy(&self, texels: &Buffer, image: Image) {
        // SAFETY: `texels` fills the image.
        unsafe {
            self.device.cmd_copy_buffer_to_image(
                self.commands,
                texels.raw,
                image.raw,
                vk::ImageLayout::GENERAL,
                &[whole(image)],
            );
        }
        self.barrier(&[]);
    }

    pub fn view(&self, image: Image, ty: vk::ImageViewType) -> vk::ImageView {
        let layers = if ty == vk::ImageViewType::TYPE_2D { 1 } else { image.layers };
        let info = vk::ImageViewCreateInfo::default()
            .image(image.raw)
            .view_type(ty)
            .format(image.format)
            .subresource_range(range(Image { layers, ..image }));
        // SAFETY: the image has these layers.
        unsafe { self.device.create_image_view(&info, None).unwrap() }
    }

    pub fn sampler(&self, wrap: vk::SamplerAddressMode) -> vk::Sampler {
        let info = vk::SamplerCreateInfo::default().address_mode_u(wrap).address_mode_v(wrap);
        // SAFETY: it needs no feature.
        unsafe { self.device.create_sampler(&info, None).unwrap() }
    }

    /// A set with nothing written to it, and its layout.
    pub fn descriptor_set(
        &self,
        bindings: &[vk::DescriptorSetLayoutBinding],
    ) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        let size = |binding: &vk::DescriptorSetLayoutBinding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type,
            descriptor_count: binding.descriptor_count,
        };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        // SAFETY: the pool has room for the set.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
            let layouts = [self.device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            (layouts[0], self.device.allocate_descriptor_sets(&info).unwrap()[0])
        }
    }

    /// Starts a labelled pass that clears `target`, and binds a pipeline of `NAME.vert.spv` and `NAME.frag.spv`.
    pub fn begin_pass(
        &self,
        shaders: &Path,
        target: Image,
        layout: vk::PipelineLayout,
        input: &vk::PipelineVertexInputStateCreateInfo,
    ) {
        self.begin_views(shaders, target, 0, layout, input);
    }

    /// The same, for the layers in `view_mask`. With none it is no multiview pass.
    pub fn begin_views(
        &self,
        shaders: &Path,
        target: Image,
        view_mask: u32,
        layout: vk::PipelineLayout,
        input: &vk::PipelineVertexInputStateCreateInfo,
    ) {
        let general = vk::ImageLayout::GENERAL;
        let attachments = [vk::AttachmentDescription::default()
            .format(target.format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .initial_layout(general)
            .final_layout(general)];
        let colors = [vk::AttachmentReference { attachment: 0, layout: general }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let view_masks = [view_mask];
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(&view_masks);
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .push_next(&mut multiview);
        let views = [match target.ty {
            vk::ImageType::TYPE_1D => self.view(target, vk::ImageViewType::TYPE_1D),
            _ => self.view(target, vk::ImageViewType::TYPE_2D_ARRAY),
        }];
        let label = CString::new(shaders.file_name().unwrap().as_encoded_bytes()).unwrap();
        let clears = [vk::ClearValue::default()];
        // SAFETY: the framebuffer and the pipeline are made for this pass, and the command buffer is outside any other.
        unsafe {
            let pass = self.device.create_render_pass(&info, None).unwrap();
            let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views).layers(1);
            let framebuffer =
                self.device.create_framebuffer(&info.width(target.side).height(target.side), None).unwrap();
            let begin =
                vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).clear_values(&clears);
            self.debug
                .cmd_begin_debug_utils_label(self.commands, &vk::DebugUtilsLabelEXT::default().label_name(&label));
            self.device.cmd_begin_render_pass(
                self.commands,
                &begin.render_area(extent(target.side).into()),
                Default::default(),
            );
            let base =
                vk::GraphicsPipelineCreateInfo::default().render_pass(pass).layout(layout).vertex_input_state(input);
            self.device.cmd_bind_pipeline(
                self.commands,
                vk::PipelineBindPoint::GRAPHICS,
                self.pipeline(base, shaders, target.side),
            );
        }
    }

    pub fn stage(&self, stage: vk::ShaderStageFlags, spirv: &Path) -> vk::PipelineShaderStageCreateInfo<'static> {
        let code = ash::util::read_spv(&mut File::open(spirv).unwrap()).unwrap();
        // SAFETY: glslang wrote it.
        let module =
            unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.unwrap()).name(c"main")
    }

    fn pipeline(&self, base: vk::GraphicsPipelineCreateInfo, shaders: &Path, side: u32) -> vk::Pipeline {
        let stages = [(vk::ShaderStageFlags::VERTEX, "vert.spv"), (vk::ShaderStageFlags::FRAGMENT, "frag.spv")]
            .map(|(stage, extension)| self.stage(stage, &shaders.with_extension(extension)));
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
        let viewports = [vk::Viewport::default().width(side as f32).height(side as f32).max_depth(1.0)];
        let scissors = [extent(side).into()];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let writes = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
        let info = base.stages(&stages).input_assembly_state(&assembly).viewport_state(&viewport);
        let info = info.rasterization_state(&raster).multisample_state(&samples).color_blend_state(&blend);
        // SAFETY: all that `info` points to is alive. A bug that is switched on may break Vulkan's rules, in its own process.
        unsafe { self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0] }
    }

    pub fn end_pass(&self) {
        // SAFETY: `begin_pass` started both.
        unsafe {
            self.device.cmd_end_render_pass(self.commands);
            self.debug.cmd_end_debug_utils_label(self.commands);
        }
        self.barrier(&[]);
    }

    /// Runs all that was recorded, waits for it, and starts to record again.
    pub fn submit(&self) {
        self.submit_with(Default::default());
    }

    /// The same, with the semaphores of `info`.
    pub fn submit_with(&self, info: vk::SubmitInfo) {
        let commands = [self.commands];
        // SAFETY: the command buffer is outside a pass, and begins again only once the device is idle.
        unsafe {
            self.device.end_command_buffer(self.commands).unwrap();
            let queue = self.device.get_device_queue(0, 0);
            self.device.queue_submit(queue, &[info.command_buffers(&commands)], vk::Fence::null()).unwrap();
            self.device.device_wait_idle().unwrap();
            self.device.begin_command_buffer(self.commands, &Default::default()).unwrap();
        }
    }

    /// Runs all that was recorded, and gives the pixels of an image with four bytes to each.
    pub fn finish(self, image: Image) -> Vec<u8> {
        let pixels = self.buffer(&vec![0; (4 * image.side * image.side * image.layers) as usize]);
        // SAFETY: the buffer holds the whole image, and is read only once the device is idle.
        unsafe {
            self.device.cmd_copy_image_to_buffer(
                self.commands,
                image.raw,
                vk::ImageLayout::GENERAL,
                pixels.raw,
                &[whole(image)],
            );
            self.barrier(&[]);
            self.submit();
            let mapped = self.device.map_memory(pixels.memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap();
            let bytes = std::slice::from_raw_parts(mapped.cast(), pixels.size).to_vec();
            // The driver's threads outlive this, so its library must.
            std::mem::forget(self);
            bytes
        }
    }
}

/// A square colour image for any use.
pub fn image_info(format: vk::Format, side: u32, layers: u32) -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as Use;
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(extent(side).into())
        .mip_levels(1)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::SAMPLED | Use::COLOR_ATTACHMENT)
}

pub fn extent(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

pub fn range(image: Image) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(aspects(image.format)).level_count(1).layer_count(image.layers)
}

/// Of depth and stencil, the depth.
pub fn layers(image: Image) -> vk::ImageSubresourceLayers {
    let aspect = aspects(image.format) & !vk::ImageAspectFlags::STENCIL;
    vk::ImageSubresourceLayers::default().aspect_mask(aspect).layer_count(image.layers)
}

fn whole(image: Image) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default().image_subresource(layers(image)).image_extent(extent(image.side).into())
}
