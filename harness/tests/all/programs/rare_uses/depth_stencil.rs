//! Programs that clear and resolve depth and stencil.

use ash::vk::{self, AttachmentLoadOp as Load, ImageAspectFlags as Aspect, ImageUsageFlags as Use};

use crate::programs::vulkan::{Gpu, Image, extent, image_info, layers, range};

const SIDE: u32 = 4;
const TEXELS: usize = (SIDE * SIDE) as usize;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const FIRST_SAMPLE: vk::ResolveModeFlags = vk::ResolveModeFlags::SAMPLE_ZERO;

fn gpu() -> Gpu {
    let mut features = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
    Gpu::with(vk::API_VERSION_1_3, vk::DeviceCreateInfo::default().push_next(&mut features))
}

/// An image of four samples, and one to resolve it to.
fn images(gpu: &Gpu, format: vk::Format) -> [Image; 2] {
    let info = image_info(format, SIDE, 1).usage(Use::DEPTH_STENCIL_ATTACHMENT | Use::TRANSFER_SRC | Use::TRANSFER_DST);
    let [samples] = gpu.images_of(["samples"], &info.samples(vk::SampleCountFlags::TYPE_4));
    let [resolved] = gpu.images_of(["resolved"], &info);
    [samples, resolved]
}

fn value(depth: f32, stencil: u32) -> vk::ClearValue {
    vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } }
}

/// The columns from `x` on.
fn columns_from(x: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D::default().x(x as i32), extent: extent(SIDE).width(SIDE - x) }
}

/// The bytes of an image whose rows all have these depths.
fn depths(row: [f32; SIDE as usize]) -> Vec<u8> {
    row.map(f32::to_le_bytes).concat().repeat(SIDE as usize)
}

/// An attachment that starts with a depth of 0.25.
fn cleared(gpu: &Gpu, image: Image) -> vk::RenderingAttachmentInfo<'static> {
    vk::RenderingAttachmentInfo::default()
        .image_view(gpu.view(image, vk::ImageViewType::TYPE_2D))
        .image_layout(GENERAL)
        .load_op(Load::CLEAR)
        .clear_value(value(0.25, 0))
}

/// Copies one aspect of an image to the host, which makes it a picture of the frame.
fn read_back(gpu: &Gpu, image: Image, aspect: Aspect) {
    let buffer = gpu.buffer(&[0; 4 * TEXELS]);
    let region = vk::BufferImageCopy::default()
        .image_subresource(layers(image).aspect_mask(aspect))
        .image_extent(extent(SIDE).into());
    // SAFETY: the buffer has room for any aspect, and the command buffer is recording outside a pass.
    unsafe { gpu.device.cmd_copy_image_to_buffer(gpu.commands, image.raw, GENERAL, buffer.raw, &[region]) };
    gpu.barrier(&[]);
}

#[test]
fn depth_in_dynamic_rendering() {
    let gpu = gpu();
    let [samples, resolved] = images(&gpu, vk::Format::D32_SFLOAT);
    let depth = cleared(&gpu, samples)
        .resolve_mode(FIRST_SAMPLE)
        .resolve_image_view(gpu.view(resolved, vk::ImageViewType::TYPE_2D))
        .resolve_image_layout(GENERAL);
    let pass = vk::RenderingInfo::default().render_area(columns_from(0)).layer_count(1).depth_attachment(&depth);
    // SAFETY: both images are in that layout, and the command buffer is recording outside a pass.
    unsafe {
        gpu.device.cmd_begin_rendering(gpu.commands, &pass);
        gpu.device.cmd_end_rendering(gpu.commands);
    }
    gpu.barrier(&[]);
    assert_eq!(gpu.finish(resolved), depths([0.25; 4]));
}

#[test]
fn stencil_cleared_in_part() {
    let gpu = gpu();
    let [_, image] = images(&gpu, vk::Format::D32_SFLOAT_S8_UINT);
    let attachment = cleared(&gpu, image);
    let pass = vk::RenderingInfo::default().render_area(columns_from(0)).layer_count(1);
    let stencil = vk::ClearAttachment::default().aspect_mask(Aspect::STENCIL).clear_value(value(1.0, 3));
    let rect = vk::ClearRect::default().rect(columns_from(3)).layer_count(1);
    // SAFETY: the image is in the attachment's layout, and the command buffer is recording outside a pass.
    unsafe {
        gpu.device
            .cmd_begin_rendering(gpu.commands, &pass.depth_attachment(&attachment).stencil_attachment(&attachment));
        gpu.device.cmd_clear_attachments(gpu.commands, &[stencil], &[rect]);
        gpu.device.cmd_end_rendering(gpu.commands);
    }
    gpu.barrier(&[]);
    read_back(&gpu, image, Aspect::STENCIL);
    assert_eq!(gpu.finish(image), depths([0.25; 4]));
}

/// The pass covers the right half, and its last column gets other values.
#[test]
fn part_of_depth_and_stencil_in_a_render_pass() {
    let gpu = gpu();
    let Gpu { device, commands, .. } = &gpu;
    let format = vk::Format::D32_SFLOAT_S8_UINT;
    let [samples, resolved] = images(&gpu, format);
    let kept = vk::AttachmentDescription2::default().format(format).initial_layout(GENERAL).final_layout(GENERAL);
    let attachments = [
        kept.samples(vk::SampleCountFlags::TYPE_4).load_op(Load::CLEAR).stencil_load_op(Load::CLEAR),
        kept.samples(vk::SampleCountFlags::TYPE_1),
    ];
    let [from, to] = [0, 1].map(|number| vk::AttachmentReference2::default().attachment(number).layout(GENERAL));
    let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
        .depth_resolve_mode(FIRST_SAMPLE)
        .stencil_resolve_mode(FIRST_SAMPLE)
        .depth_stencil_resolve_attachment(&to);
    let subpasses = [vk::SubpassDescription2::default().depth_stencil_attachment(&from).push_next(&mut resolve)];
    let views = [samples, resolved].map(|image| gpu.view(image, vk::ImageViewType::TYPE_2D));
    let last_column = vk::ClearAttachment::default().aspect_mask(range(samples).aspect_mask);
    // SAFETY: the framebuffer is made for the pass, and the images are in its layouts.
    unsafe {
        let before = value(0.5, 1).depth_stencil;
        device.cmd_clear_depth_stencil_image(*commands, resolved.raw, GENERAL, &before, &[range(resolved)]);
        gpu.barrier(&[]);
        let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
        let pass = device.create_render_pass2(&info, None).unwrap();
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
        let framebuffer = device.create_framebuffer(&info.width(SIDE).height(SIDE).layers(1), None).unwrap();
        let clears = [value(0.25, 2)];
        let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer).clear_values(&clears);
        device.cmd_begin_render_pass(*commands, &begin.render_area(columns_from(2)), Default::default());
        let rect = vk::ClearRect::default().rect(columns_from(3)).layer_count(1);
        device.cmd_clear_attachments(*commands, &[last_column.clear_value(value(0.75, 3))], &[rect]);
        device.cmd_end_render_pass(*commands);
    }
    gpu.barrier(&[]);
    read_back(&gpu, resolved, Aspect::STENCIL);
    assert_eq!(gpu.finish(resolved), depths([0.5, 0.5, 0.25, 0.75]));
}
