//! Programs with images of rare shapes, formats and contents.

use ash::vk;

use super::commands::{COVER, compiled, cover, greys};
use crate::programs::vulkan::{Gpu, Image, image_info, range};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Gives the one texel that `color` makes of `source`, which is `texels` to the shader.
fn sampled(gpu: Gpu, declaration: &str, color: &str, source: vk::DescriptorImageInfo) -> Vec<u8> {
    let fragment = format!(
        "layout(binding = 0) uniform {declaration} texels;
        layout(location = 0) out vec4 color;
        void main() {{ color = {color}; }}"
    );
    let sandbox = compiled(&[("sample.vert", COVER), ("sample.frag", &fragment)]);
    let ty = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
    let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(ty).descriptor_count(1);
    let (set_layout, set) = gpu.descriptor_set(&[binding.stage_flags(vk::ShaderStageFlags::FRAGMENT)]);
    let frame = gpu.image("frame", FORMAT, 1, 1);
    // SAFETY: the layout and the set are those of the shaders, which take no vertex input.
    unsafe {
        let sources = [source.image_layout(GENERAL)];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(ty).image_info(&sources);
        gpu.device.update_descriptor_sets(&[write], &[]);
        let set_layouts = [set_layout];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        let layout = gpu.device.create_pipeline_layout(&info, None).unwrap();
        gpu.begin_pass(&sandbox.path("shaders/sample"), frame, layout, &Default::default());
        gpu.device.cmd_bind_descriptor_sets(gpu.commands, vk::PipelineBindPoint::GRAPHICS, layout, 0, &[set], &[]);
        gpu.device.cmd_draw(gpu.commands, 4, 1, 0, 0);
    }
    gpu.end_pass();
    gpu.finish(frame)
}

#[test]
fn cleared_to_nan_in_a_missing_channel() {
    let gpu = Gpu::new();
    let frame = gpu.image("frame", vk::Format::R32_SFLOAT, 1, 1);
    let value = vk::ClearColorValue { float32: [0.5, f32::NAN, 0.0, 0.0] };
    // SAFETY: the image is in that layout, and the command buffer is recording outside a pass.
    unsafe { gpu.device.cmd_clear_color_image(gpu.commands, frame.raw, GENERAL, &value, &[range(frame)]) };
    gpu.barrier(&[]);
    assert_eq!(gpu.finish(frame), 0.5f32.to_le_bytes());
}

#[test]
fn drawn_as_a_line() {
    let gpu = Gpu::new();
    let [line] = gpu.images_of(["line"], &image_info(FORMAT, 1, 1).image_type(vk::ImageType::TYPE_1D));
    cover(&gpu, line, 0, "layout(location = 0) out vec4 color; void main() { color = vec4(0.2); }");
    assert_eq!(gpu.finish(line), greys(&[51]));
}

/// A sample at the edge of the first face has nothing of its neighbour.
#[test]
fn cube_of_seven_layers_with_seams() {
    let extensions = [ash::ext::non_seamless_cube_map::NAME.as_ptr()];
    let mut features = vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT::default().non_seamless_cube_map(true);
    let wanted = vk::DeviceCreateInfo::default().enabled_extension_names(&extensions).push_next(&mut features);
    let gpu = Gpu::with(vk::API_VERSION_1_1, wanted);
    let [cube] = gpu.images_of(["cube"], &image_info(FORMAT, 2, 7).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE));
    gpu.upload(cube, &[greys(&[51; 4]), greys(&[255; 6 * 4])].concat());
    let info = vk::SamplerCreateInfo::default()
        .flags(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT)
        .mag_filter(vk::Filter::LINEAR)
        .min_filter(vk::Filter::LINEAR);
    // SAFETY: the device has the feature.
    let sampler = unsafe { gpu.device.create_sampler(&info, None).unwrap() };
    let view = gpu.view(Image { layers: 6, ..cube }, vk::ImageViewType::CUBE);
    let source = vk::DescriptorImageInfo::default().sampler(sampler).image_view(view);
    assert_eq!(sampled(gpu, "samplerCube", "texture(texels, vec3(1, 0.99, 0))", source), greys(&[51]));
}

#[test]
fn format_of_an_extension() {
    let gpu = Gpu::with(vk::API_VERSION_1_3, Default::default());
    let info = image_info(vk::Format::A4B4G4R4_UNORM_PACK16, 1, 1);
    let [texels] = gpu.images_of(["texels"], &info.usage(info.usage & !vk::ImageUsageFlags::COLOR_ATTACHMENT));
    gpu.upload(texels, &0x4321u16.to_le_bytes());
    let source = vk::DescriptorImageInfo::default()
        .sampler(gpu.sampler(vk::SamplerAddressMode::REPEAT))
        .image_view(gpu.view(texels, vk::ImageViewType::TYPE_2D));
    assert_eq!(sampled(gpu, "sampler2D", "texture(texels, vec2(0.5))", source), [0x11, 0x22, 0x33, 0x44]);
}
