//! Programs that use memory and devices in rare ways.

use ash::vk;

use crate::programs::vulkan::{Buffer, Gpu, Image, image_info, layers};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const SIDE: u32 = 2;

/// Texels for a whole image, none of them alike.
fn texels(first: u8) -> Vec<u8> {
    (first..).step_by(7).take((4 * SIDE * SIDE) as usize).collect()
}

fn frame(gpu: &Gpu) -> Image {
    gpu.image("frame", FORMAT, SIDE, 1)
}

fn write_on_device(gpu: &Gpu, buffer: &Buffer, bytes: &[u8]) {
    // SAFETY: the buffer has room, and the command buffer is recording outside a pass.
    unsafe { gpu.device.cmd_update_buffer(gpu.commands, buffer.raw, 0, bytes) };
    gpu.barrier(&[]);
}

fn shown(gpu: Gpu, buffer: &Buffer) -> Vec<u8> {
    let frame = frame(&gpu);
    gpu.copy(buffer, frame);
    gpu.finish(frame)
}

fn buffer_aliases(between: fn(&Gpu)) {
    let gpu = Gpu::new();
    let written = gpu.buffer(&texels(0));
    let read = gpu.alias(&written);
    write_on_device(&gpu, &written, &texels(100));
    between(&gpu);
    assert_eq!(shown(gpu, &read), texels(100));
}

#[test]
fn buffer_aliases_in_one_submit() {
    buffer_aliases(|_| ());
}

#[test]
fn buffer_aliases_in_two_submits() {
    buffer_aliases(Gpu::submit);
}

#[test]
fn image_aliases() {
    let gpu = Gpu::new();
    let [written, read] = gpu.images(["written", "read"], FORMAT, SIDE, 1);
    gpu.upload(written, &texels(100));
    assert_eq!(gpu.finish(read), texels(100));
}

#[test]
fn host_writes_over_the_device() {
    let gpu = Gpu::new();
    let buffer = gpu.buffer(&texels(0));
    write_on_device(&gpu, &buffer, &texels(100));
    gpu.submit();
    gpu.write(buffer.memory, &texels(0)[..8]);
    assert_eq!(shown(gpu, &buffer), [&texels(0)[..8], &texels(100)[8..]].concat());
}

#[test]
fn host_writes_a_linear_image_twice() {
    let gpu = Gpu::new();
    let info = image_info(FORMAT, 1, 1).tiling(vk::ImageTiling::LINEAR).usage(vk::ImageUsageFlags::TRANSFER_SRC);
    let [texel] = gpu.images_of(["texel"], &info);
    let frame = frame(&gpu);
    gpu.upload(frame, &texels(0));
    gpu.submit();
    let written = texels(100);
    for (x, bytes) in (0..).zip(written[..8].chunks(4)) {
        gpu.write(texel.memory, bytes);
        let copy = vk::ImageCopy::default()
            .src_subresource(layers(texel))
            .dst_subresource(layers(frame))
            .dst_offset(vk::Offset3D::default().x(x))
            .extent(info.extent);
        let general = vk::ImageLayout::GENERAL;
        // SAFETY: both images have that texel, and the command buffer is recording outside a pass.
        unsafe { gpu.device.cmd_copy_image(gpu.commands, texel.raw, general, frame.raw, general, &[copy]) };
        gpu.barrier(&[]);
        gpu.submit();
    }
    assert_eq!(gpu.finish(frame), [&written[..8], &texels(0)[8..]].concat());
}

fn query_results(between: fn(&Gpu)) {
    let gpu = Gpu::new();
    let buffer = gpu.buffer(&texels(100));
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    let Gpu { device, commands, .. } = &gpu;
    // SAFETY: the query is reset and ended before its result is copied, and the buffer has room for that.
    unsafe {
        let pool = device.create_query_pool(&info, None).unwrap();
        device.cmd_reset_query_pool(*commands, pool, 0, 1);
        device.cmd_begin_query(*commands, pool, 0, Default::default());
        device.cmd_end_query(*commands, pool, 0);
        device.cmd_copy_query_pool_results(*commands, pool, 0, 1, buffer.raw, 0, 4, vk::QueryResultFlags::WAIT);
    }
    gpu.barrier(&[]);
    between(&gpu);
    // Nothing was drawn, so no sample passed.
    assert_eq!(shown(gpu, &buffer), [&[0; 4], &texels(100)[4..]].concat());
}

#[test]
fn query_results_in_one_submit() {
    query_results(|_| ());
}

#[test]
fn query_results_in_two_submits() {
    query_results(Gpu::submit);
}

fn plain(gpu: Gpu) {
    let buffer = gpu.buffer(&texels(100));
    assert_eq!(shown(gpu, &buffer), texels(100));
}

#[test]
fn two_devices() {
    plain(Gpu::new());
    plain(Gpu::new());
}

#[test]
fn hidden_extension() {
    let extensions = [ash::ext::transform_feedback::NAME.as_ptr()];
    plain(Gpu::with(vk::API_VERSION_1_1, vk::DeviceCreateInfo::default().enabled_extension_names(&extensions)));
}
