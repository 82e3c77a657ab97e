//! Programs that use rare forms of passes, draws, dispatches and submits.

use std::thread;
use std::time::Duration;

use ash::vk;

use crate::programs::engine::compile_shader;
use crate::programs::vulkan::{Gpu, Image};
use crate::support::Sandbox;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const SIDE: u32 = 2;
const TEXELS: usize = (SIDE * SIDE) as usize;

/// A strip of four vertices covers the picture. lavapipe 22 would draw a clipped triangle into the wrong layer.
pub const COVER: &str =
    "void main() { gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0.5, 1) * 2.0 - 1.0; }";

/// A sandbox with the SPIR-V of these shaders in `shaders/`.
pub fn compiled(shaders: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, body) in shaders {
        sandbox.write(&format!("shaders/{name}"), format!("#version 450\n{body}"));
        compile_shader(&sandbox, name);
    }
    sandbox
}

/// Texels that each have one value in all four channels.
pub fn greys(values: &[u8]) -> Vec<u8> {
    values.iter().flat_map(|&value| [value; 4]).collect()
}

/// Runs a fragment shader that takes no input on every texel.
pub fn cover(gpu: &Gpu, target: Image, view_mask: u32, fragment: &str) {
    let sandbox = compiled(&[("cover.vert", COVER), ("cover.frag", fragment)]);
    // SAFETY: the shaders take no input.
    unsafe {
        let layout = gpu.device.create_pipeline_layout(&Default::default(), None).unwrap();
        gpu.begin_views(&sandbox.path("shaders/cover"), target, view_mask, layout, &Default::default());
        gpu.device.cmd_draw(gpu.commands, 4, 1, 0, 0);
    }
    gpu.end_pass();
}

/// Draws into three layers, and holds each to its grey.
fn views(view_mask: u32, expected: [u8; 3]) {
    let fragment = "#extension GL_EXT_multiview : require
        layout(location = 0) out vec4 color;
        void main() { color = vec4(0.2 * (gl_ViewIndex + 1)); }";
    let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
    let gpu = Gpu::with(vk::API_VERSION_1_1, vk::DeviceCreateInfo::default().push_next(&mut multiview));
    let frame = gpu.image("frame", FORMAT, SIDE, 3);
    gpu.upload(frame, &greys(&[7; 3 * TEXELS]));
    cover(&gpu, frame, view_mask, fragment);
    assert_eq!(gpu.finish(frame), expected.map(|grey| greys(&[grey; TEXELS])).concat());
}

#[test]
fn every_view() {
    views(0b111, [51, 102, 153]);
}

#[test]
fn views_with_a_gap() {
    views(0b101, [51, 7, 153]);
}

#[test]
fn output_with_no_attachment() {
    let fragment = "layout(location = 0) out vec4 color; layout(location = 1) out vec4 spare;
        void main() { color = vec4(0.2); spare = vec4(1); }";
    let gpu = Gpu::new();
    let frame = gpu.image("frame", FORMAT, SIDE, 1);
    cover(&gpu, frame, 0, fragment);
    assert_eq!(gpu.finish(frame), greys(&[51; TEXELS]));
}

/// Draws an instance on each texel. So many in a row share a value.
fn instances(divisor: u32, expected: [u8; TEXELS]) {
    let vertex = "layout(location = 0) in vec4 given;
        layout(location = 0) flat out vec4 passed;
        ivec2 corner(int index) { return ivec2(index & 1, index >> 1); }
        void main() { passed = given; gl_Position = vec4(corner(gl_VertexIndex) + corner(gl_InstanceIndex) - 1, 0, 1); }";
    let fragment = "layout(location = 0) flat in vec4 passed;
        layout(location = 0) out vec4 color;
        void main() { color = passed; }";
    let sandbox = compiled(&[("tiles.vert", vertex), ("tiles.frag", fragment)]);
    let extensions = [ash::ext::vertex_attribute_divisor::NAME.as_ptr()];
    let mut features =
        vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT::default().vertex_attribute_instance_rate_divisor(true);
    let wanted = vk::DeviceCreateInfo::default().enabled_extension_names(&extensions).push_next(&mut features);
    let gpu = Gpu::with(vk::API_VERSION_1_1, wanted);

    let streams = [vk::VertexInputBindingDescription::default().stride(4).input_rate(vk::VertexInputRate::INSTANCE)];
    let attributes = [vk::VertexInputAttributeDescription::default().format(FORMAT)];
    let divisors = [vk::VertexInputBindingDivisorDescriptionEXT { binding: 0, divisor }];
    let mut steps = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default().vertex_binding_divisors(&divisors);
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&streams)
        .vertex_attribute_descriptions(&attributes)
        .push_next(&mut steps);
    let frame = gpu.image("frame", FORMAT, SIDE, 1);
    // SAFETY: the shaders take only that attribute, and its buffer has a value for each instance.
    unsafe {
        let layout = gpu.device.create_pipeline_layout(&Default::default(), None).unwrap();
        gpu.begin_pass(&sandbox.path("shaders/tiles"), frame, layout, &input);
        gpu.device.cmd_bind_vertex_buffers(gpu.commands, 0, &[gpu.buffer(&greys(&[50, 100, 150, 200])).raw], &[0]);
        gpu.device.cmd_draw(gpu.commands, 4, TEXELS as u32, 0, 0);
    }
    gpu.end_pass();
    assert_eq!(gpu.finish(frame), greys(&expected));
}

#[test]
fn one_value_for_all_instances() {
    instances(4, [50; 4]);
}

#[test]
fn one_value_for_two_instances() {
    instances(2, [50, 50, 100, 100]);
}

/// Has two work groups, from `base` on, each whiten the texel of its number.
fn dispatch(base: u32, expected: [u8; TEXELS]) {
    let compute = "layout(local_size_x = 1) in;
        layout(set = 0, binding = 0) buffer Texels { uint texels[]; };
        void main() { texels[gl_WorkGroupID.x] = ~0u; }";
    let sandbox = compiled(&[("whiten.comp", compute)]);
    let gpu = Gpu::new();
    let Gpu { device, commands, .. } = &gpu;
    let texels = gpu.buffer(&greys(&[7; TEXELS]));
    let ty = vk::DescriptorType::STORAGE_BUFFER;
    let stage = vk::ShaderStageFlags::COMPUTE;
    let point = vk::PipelineBindPoint::COMPUTE;
    let bindings =
        [vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1).stage_flags(stage)];
    let whole = [vk::DescriptorBufferInfo { buffer: texels.raw, offset: 0, range: vk::WHOLE_SIZE }];
    let (set_layout, set) = gpu.descriptor_set(&bindings);
    // SAFETY: the layout and the set are those of the shader, whose work groups stay within the buffer.
    unsafe {
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(ty).buffer_info(&whole);
        device.update_descriptor_sets(&[write], &[]);
        let layout = device
            .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&[set_layout]), None)
            .unwrap();
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
            .stage(gpu.stage(stage, &sandbox.path("shaders/whiten.comp.spv")))
            .layout(layout);
        let pipeline = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
        device.cmd_bind_pipeline(*commands, point, pipeline);
        device.cmd_bind_descriptor_sets(*commands, point, layout, 0, &[set], &[]);
        device.cmd_dispatch_base(*commands, base, 0, 0, 2, 1, 1);
    }
    gpu.barrier(&[]);
    let frame = gpu.image("frame", FORMAT, SIDE, 1);
    gpu.copy(&texels, frame);
    assert_eq!(gpu.finish(frame), greys(&expected));
}

#[test]
fn dispatch_from_zero() {
    dispatch(0, [255, 255, 7, 7]);
}

#[test]
fn dispatch_from_a_base() {
    dispatch(1, [7, 255, 255, 7]);
}

/// The submit comes before the bytes that it reads.
#[test]
fn timeline_signalled_by_another_thread() {
    let mut features = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
    let gpu = Gpu::with(vk::API_VERSION_1_2, vk::DeviceCreateInfo::default().push_next(&mut features));
    let texels = gpu.buffer(&greys(&[7; TEXELS]));
    let frame = gpu.image("frame", FORMAT, SIDE, 1);
    gpu.copy(&texels, frame);
    let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
    // SAFETY: the device has the feature.
    let semaphore = unsafe { gpu.device.create_semaphore(&info, None).unwrap() };
    let late = greys(&[50, 100, 150, 200]);
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(200));
            gpu.write(texels.memory, &late);
            let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1);
            // SAFETY: nothing else signals it.
            unsafe { gpu.device.signal_semaphore(&signal).unwrap() };
        });
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[1]);
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS];
        let waits = [semaphore];
        gpu.submit_with(
            vk::SubmitInfo::default().wait_semaphores(&waits).wait_dst_stage_mask(&stages).push_next(&mut values),
        );
    });
    assert_eq!(gpu.finish(frame), late);
}
