//! Memory, buffers, images, views, samplers and swapchains. Each buffer and image is made readable by a copy.

use ash::vk;

use super::Allocator;
use crate::ffi::{array, chain, find, is_true};
use crate::format::{self, Block, Descriptor, Sampler, View, Vk};
use crate::track::{Binding, Buffer, Image, Objects, Swapchain, Unrecordable, extent, finite};

hooks! { |device, tracked|
    fn vkAllocateMemory(
        handle: vk::Device, info: *const vk::MemoryAllocateInfo<'_>, allocator: Allocator, memory: *mut vk::DeviceMemory
    ) -> vk::Result => {
        let ty = device.memory.memory_types.get((*info).memory_type_index as usize);
        let is_host_visible = ty.is_some_and(|ty| ty.property_flags.contains(vk::MemoryPropertyFlags::HOST_VISIBLE));
        tracked.objects.memories.insert(*memory, is_host_visible);
    }
    fn vkFreeMemory(handle: vk::Device, memory: vk::DeviceMemory, allocator: Allocator) => {
        tracked.objects.memories.remove(&memory);
    }

    fn vkCreateBuffer(
        handle: vk::Device, info: *const vk::BufferCreateInfo<'_>, allocator: Allocator, buffer: *mut vk::Buffer
    ) -> vk::Result, first {
        let mut usage2 = vk::BufferUsageFlags2CreateInfoKHR::default();
        let info = &readable_buffer(&*info, &mut usage2);
    } => {
        let unrecordable = match info.flags {
            flags if flags.contains(vk::BufferCreateFlags::SPARSE_BINDING) => Some("a sparse buffer"),
            flags if flags.contains(vk::BufferCreateFlags::PROTECTED) => Some("a protected buffer"),
            _ => None,
        };
        let objects = &mut tracked.objects;
        let serial = objects.new_serial();
        objects.buffer_serials.insert(*buffer, serial);
        let binding = Binding::default();
        let name = String::new();
        let described = Buffer { handle: *buffer, name, size: info.size, binding, address: None, unrecordable };
        objects.buffers.insert(serial, described);
    }
    fn vkDestroyBuffer(handle: vk::Device, buffer: vk::Buffer, allocator: Allocator) => {
        if let Some(serial) = tracked.objects.buffer_serials.remove(&buffer) {
            tracked.objects.buffers.remove(&serial);
        }
    }
    fn vkGetDeviceBufferMemoryRequirements | vkGetDeviceBufferMemoryRequirementsKHR(
        handle: vk::Device,
        info: *const vk::DeviceBufferMemoryRequirements<'_>,
        requirements: *mut vk::MemoryRequirements2<'_>
    ), first {
        let mut usage2 = vk::BufferUsageFlags2CreateInfoKHR::default();
        let readable = readable_buffer(&*(*info).p_create_info, &mut usage2);
        let info = &(*info).create_info(&readable);
    } => {}
    fn vkBindBufferMemory(
        handle: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64
    ) -> vk::Result => {
        bind_buffer(&mut tracked.objects, buffer, memory, offset);
    }
    fn vkBindBufferMemory2 | vkBindBufferMemory2KHR(
        handle: vk::Device, count: u32, infos: *const vk::BindBufferMemoryInfo<'_>
    ) -> vk::Result => {
        for info in array(infos, count) {
            bind_buffer(&mut tracked.objects, info.buffer, info.memory, info.memory_offset);
        }
    }
    fn vkCreateBufferView(
        handle: vk::Device, info: *const vk::BufferViewCreateInfo<'_>, allocator: Allocator, view: *mut vk::BufferView
    ) -> vk::Result => {
        let from = tracked.objects.place((*info).buffer, (*info).offset);
        let range = tracked.objects.size_from(from, (*info).range);
        tracked.objects.buffer_views.insert(*view, Descriptor::TexelBuffer { from, range, format: Vk((*info).format) });
    }
    fn vkDestroyBufferView(handle: vk::Device, view: vk::BufferView, allocator: Allocator) => {
        tracked.objects.buffer_views.remove(&view);
    }

    fn vkCreateImage(
        handle: vk::Device, info: *const vk::ImageCreateInfo<'_>, allocator: Allocator, image: *mut vk::Image
    ) -> vk::Result, first {
        let info = &readable_image(&*info);
    } => {
        tracked.objects.add_image(image_of(*image, info));
    }
    fn vkDestroyImage(handle: vk::Device, image: vk::Image, allocator: Allocator) => {
        tracked.objects.remove_image(image);
    }
    fn vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR(
        handle: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements<'_>,
        requirements: *mut vk::MemoryRequirements2<'_>
    ), first {
        let readable = readable_image(&*(*info).p_create_info);
        let info = &(*info).create_info(&readable);
    } => {}
    fn vkBindImageMemory(handle: vk::Device, image: vk::Image, memory: vk::DeviceMemory, offset: u64) -> vk::Result => {
        bind_image(&mut tracked.objects, image, memory, offset);
    }
    fn vkBindImageMemory2 | vkBindImageMemory2KHR(
        handle: vk::Device, count: u32, infos: *const vk::BindImageMemoryInfo<'_>
    ) -> vk::Result => {
        for info in array(infos, count) {
            bind_image(&mut tracked.objects, info.image, info.memory, info.memory_offset);
        }
    }
    fn vkCreateImageView(
        handle: vk::Device, info: *const vk::ImageViewCreateInfo<'_>, allocator: Allocator, view: *mut vk::ImageView
    ) -> vk::Result => {
        if let Some(described) = view_of(&tracked.objects, &*info) {
            tracked.objects.views.insert(*view, described);
        }
    }
    fn vkDestroyImageView(handle: vk::Device, view: vk::ImageView, allocator: Allocator) => {
        tracked.objects.views.remove(&view);
    }

    fn vkCreateSampler(
        handle: vk::Device, info: *const vk::SamplerCreateInfo<'_>, allocator: Allocator, sampler: *mut vk::Sampler
    ) -> vk::Result => {
        let described = sampler_of(&*info);
        let samplers = &mut tracked.objects.samplers;
        let number = samplers.iter().position(|known| *known == described).unwrap_or_else(|| {
            samplers.push(described);
            samplers.len() - 1
        });
        tracked.objects.sampler_numbers.insert(*sampler, number);
    }
    fn vkDestroySampler(handle: vk::Device, sampler: vk::Sampler, allocator: Allocator) => {
        tracked.objects.sampler_numbers.remove(&sampler);
    }

    fn vkCreateSwapchainKHR(
        handle: vk::Device,
        info: *const vk::SwapchainCreateInfoKHR<'_>,
        allocator: Allocator,
        swapchain: *mut vk::SwapchainKHR
    ) -> vk::Result, first {
        let info = &(*info).image_usage((*info).image_usage | vk::ImageUsageFlags::TRANSFER_SRC);
    } => {
        let image = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(info.image_format)
            .extent(info.image_extent.into())
            .mip_levels(1)
            .array_layers(info.image_array_layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(info.image_usage);
        let image = image_of(vk::Image::null(), &image);
        let opaque = vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT;
        let is_opaque = info.composite_alpha.intersects(opaque);
        tracked.objects.swapchains.insert(*swapchain, Swapchain { image, is_opaque, images: Vec::new() });
    }
    fn vkGetSwapchainImagesKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32, images: *mut vk::Image
    ) -> vk::Result => {
        let Some(swapchain) = tracked.objects.swapchains.get_mut(&swapchain) else { return };
        let new = array(images, *count).get(swapchain.images.len()..).unwrap_or_default();
        swapchain.images.extend(new);
        let mut image = swapchain.image.clone();
        image.description.name = "swapchain".into();
        for &handle in new {
            tracked.objects.add_image(Image { handle, ..image.clone() });
        }
    }
    fn vkDestroySwapchainKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: Allocator) => {
        for image in tracked.objects.swapchains.remove(&swapchain).into_iter().flat_map(|swapchain| swapchain.images) {
            tracked.objects.remove_image(image);
        }
    }
}

/// `info` with the usage that a copy needs. Newer flags in the chain take the place of its own, so they are shadowed.
///
/// # Safety
/// `info` is valid.
unsafe fn readable_buffer<'a>(
    info: &vk::BufferCreateInfo<'a>,
    usage2: &mut vk::BufferUsageFlags2CreateInfoKHR<'_>,
) -> vk::BufferCreateInfo<'a> {
    let mut readable = info.usage(info.usage | vk::BufferUsageFlags::TRANSFER_SRC);
    // SAFETY: the caller's promise.
    if let Some(own) = unsafe { find::<vk::BufferUsageFlags2CreateInfoKHR<'_>>(info.p_next) } {
        usage2.usage = own.usage | vk::BufferUsageFlags2KHR::TRANSFER_SRC;
        usage2.p_next = if std::ptr::from_ref(own).cast() == info.p_next { own.p_next } else { info.p_next };
        readable.p_next = std::ptr::from_ref(usage2).cast();
    }
    readable
}

/// A transient attachment may have no other usage, and a multisampled image cannot be copied to a buffer.
fn readable_image<'a>(info: &vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
    let is_transient = info.usage.contains(vk::ImageUsageFlags::TRANSIENT_ATTACHMENT);
    if is_transient || info.samples != vk::SampleCountFlags::TYPE_1 {
        return *info;
    }
    info.usage(info.usage | vk::ImageUsageFlags::TRANSFER_SRC)
}

fn binding(objects: &Objects, memory: vk::DeviceMemory, offset: u64) -> Binding {
    Binding { memory, offset, is_host_visible: objects.memories.get(&memory) == Some(&true) }
}

fn bind_buffer(objects: &mut Objects, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) {
    let binding = binding(objects, memory, offset);
    if let Some(buffer) = objects.buffer_mut(buffer) {
        buffer.binding = binding;
    }
}

fn bind_image(objects: &mut Objects, image: vk::Image, memory: vk::DeviceMemory, offset: u64) {
    let binding = binding(objects, memory, offset);
    if let Some(image) = objects.image_mut(image) {
        image.binding = binding;
        image.has_unseen_writes |= image.is_linear && binding.is_host_visible;
    }
}

/// # Safety
/// `info` is valid.
unsafe fn image_of(handle: vk::Image, info: &vk::ImageCreateInfo<'_>) -> Image {
    use vk::ImageCreateFlags as Flags;
    let unrecordable = match info.flags {
        flags if flags.contains(Flags::SPARSE_BINDING) => Some("a sparse image"),
        flags if flags.contains(Flags::PROTECTED) => Some("a protected image"),
        flags if flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE) => {
            Some("a compressed image with uncompressed views")
        }
        _ if Block::of(info.format, vk::ImageAspectFlags::COLOR).is_none() => {
            Some("an image in a YCbCr or vendor format")
        }
        _ => None,
    };
    // SAFETY: the caller's promise.
    let is_external = unsafe { find::<vk::ExternalMemoryImageCreateInfo<'_>>(info.p_next) }
        .is_some_and(|info| !info.handle_types.is_empty());
    Image {
        handle,
        description: format::Image {
            ty: Vk(info.image_type),
            format: Vk(info.format),
            extent: extent(info.extent),
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples.as_raw(),
            name: String::new(),
            cube: info.flags.contains(Flags::CUBE_COMPATIBLE),
            contents: Vec::new(),
        },
        binding: Binding::default(),
        is_linear: info.tiling == vk::ImageTiling::LINEAR,
        is_readable: info.usage.contains(vk::ImageUsageFlags::TRANSFER_SRC)
            && info.samples == vk::SampleCountFlags::TYPE_1,
        is_alias: info.flags.contains(Flags::ALIAS),
        has_unseen_writes: is_external || info.flags.contains(Flags::ALIAS),
        initial_layout: info.initial_layout,
        conditions: Default::default(),
        unrecordable,
    }
}

fn view_of(objects: &Objects, info: &vk::ImageViewCreateInfo<'_>) -> Option<View> {
    use vk::ComponentSwizzle as Swizzle;
    let mut view = objects.range(info.image, &info.subresource_range)?;
    let image = objects.described(view.image)?;
    let sees_slices = image.is_volume() && info.view_type != vk::ImageViewType::TYPE_3D;
    if sees_slices && info.subresource_range.layer_count == vk::REMAINING_ARRAY_LAYERS {
        view.layers[1] = image.level_extent(view.levels[0])[2];
    }
    let vk::ComponentMapping { r, g, b, a } = info.components;
    let channels = [(r, Swizzle::R), (g, Swizzle::G), (b, Swizzle::B), (a, Swizzle::A)];
    Some(View {
        ty: Vk(info.view_type),
        format: Some(Vk(info.format)).filter(|&format| format != image.format),
        swizzle: channels.map(|(source, own)| Vk(if source == own { Swizzle::IDENTITY } else { source })),
        ..view
    })
}

/// # Safety
/// `info` is valid.
unsafe fn sampler_of(info: &vk::SamplerCreateInfo<'_>) -> Result<Sampler, Unrecordable> {
    let address = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
    let has_border = address.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
    // SAFETY: the caller's promise. A clear colour is plain numbers.
    unsafe {
        if chain(info.p_next).any(|link| (*link).s_type == vk::StructureType::SAMPLER_YCBCR_CONVERSION_INFO) {
            return Err("a sampler with a YCbCr conversion");
        }
        let custom = find::<vk::SamplerCustomBorderColorCreateInfoEXT<'_>>(info.p_next);
        let (border, custom_border) = match info.border_color {
            _ if !has_border => (vk::BorderColor::default(), None),
            vk::BorderColor::INT_CUSTOM_EXT => return Err("a sampler with a custom border of integers"),
            vk::BorderColor::FLOAT_CUSTOM_EXT => {
                (vk::BorderColor::default(), custom.map(|custom| custom.custom_border_color.float32.map(finite)))
            }
            border => (border, None),
        };
        Ok(Sampler {
            mag_filter: Vk(info.mag_filter),
            min_filter: Vk(info.min_filter),
            mipmap_mode: Vk(info.mipmap_mode),
            address: address.map(Vk),
            lod: [info.min_lod, info.max_lod].map(finite),
            lod_bias: finite(info.mip_lod_bias),
            border: Vk(border),
            custom_border,
            anisotropy: is_true(info.anisotropy_enable).then(|| finite(info.max_anisotropy)),
            compare: is_true(info.compare_enable).then_some(Vk(info.compare_op)),
            unnormalized: is_true(info.unnormalized_coordinates),
            non_seamless: info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
            reduction: Vk(find::<vk::SamplerReductionModeCreateInfo<'_>>(info.p_next)
                .map(|info| info.reduction_mode)
                .unwrap_or_default()),
        })
    }
}
