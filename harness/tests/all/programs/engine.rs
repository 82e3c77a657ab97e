//! A small renderer with bugs that can be switched on. It draws a glow, and then two cards that show it.
//!
//! The other tests start this file's one test as their program.

use std::env;
use std::path::Path;
use std::process::Command;

use ash::vk;

use super::vulkan::{Gpu, Image};
use crate::support::{Sandbox, exited};

/// The folder with its SPIR-V.
pub const SHADERS_VARIABLE: &str = "ENGINE_SHADERS";
/// The name of a [`Bug`].
pub const BUG_VARIABLE: &str = "ENGINE_BUG";

const SIDE: u32 = 64;
/// No device aligns uniform buffers more widely.
const MATERIAL_STRIDE: usize = 256;
const MATERIAL_BYTES: u64 = 48;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
pub enum Bug {
    CrossedSamplers,
    /// The host's struct lacks the padding that std140 puts before a `vec3`.
    WrongPadding,
    CrossedAttributes,
    /// The second card's material keeps the tint of the first.
    StaleUniform,
    ForgottenDynamicOffset,
    TransposedMatrix,
    SkippedPass,
    ClampInPlaceOfRepeat,
    LinearInPlaceOfSrgb,
    ShortRange,
    ShortPush,
    FloatForIntegerAttribute,
    WrongViewType,
    IntegerAttachment,
    StorageForUniform,
    /// The tint follows the process's id, as it might the clock.
    Unsteady,
}

/// Writes the sources and their SPIR-V to `shaders/`.
pub fn compile_shaders(sandbox: &Sandbox) {
    for (name, source) in [
        ("glow.vert", include_str!("shaders/glow.vert")),
        ("glow.frag", include_str!("shaders/glow.frag")),
        ("card.vert", include_str!("shaders/card.vert")),
        ("card.frag", include_str!("shaders/card.frag")),
    ] {
        sandbox.write(&format!("shaders/{name}"), source);
        compile_shader(sandbox, name);
    }
}

pub fn compile_shader(sandbox: &Sandbox, name: &str) {
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["-V", name, "-o", &format!("{name}.spv")]).current_dir(sandbox.path("shaders"));
    exited(0, glslang.output().unwrap());
}

#[test]
fn draws_two_cards() {
    let bug = env::var(BUG_VARIABLE).ok().map(|name| serde_json::from_value(name.into()).unwrap());
    let sandbox = Sandbox::new();
    let shaders = env::var_os(SHADERS_VARIABLE).map(Into::into).unwrap_or_else(|| {
        compile_shaders(&sandbox);
        sandbox.path("shaders")
    });
    let pixels = Engine { gpu: Gpu::new(), bug }.draw(&shaders);
    let alpha = |x: u32, y: u32| pixels[(4 * (y * SIDE + x) + 3) as usize];
    assert!(bug.is_some() || [alpha(16, 24), alpha(48, 40), alpha(0, 63)] == [255, 255, 0]);
}

struct Engine {
    gpu: Gpu,
    bug: Option<Bug>,
}

fn bytes_of(floats: &[f32]) -> Vec<u8> {
    floats.iter().flat_map(|float| float.to_le_bytes()).collect()
}

impl Engine {
    /// `right`, unless this bug is on.
    fn unless<T>(&self, bug: Bug, wrong: T, right: T) -> T {
        if self.bug == Some(bug) { wrong } else { right }
    }

    fn draw(self, shaders: &Path) -> Vec<u8> {
        let format = self.unless(Bug::IntegerAttachment, vk::Format::R8G8B8A8_UINT, vk::Format::R8G8B8A8_UNORM);
        let glow = self.gpu.image("glow", format, 16, 1);
        if self.bug != Some(Bug::SkippedPass) {
            self.draw_glow(shaders, glow);
        }
        let frame = self.gpu.image("frame", vk::Format::R8G8B8A8_UNORM, SIDE, 1);
        self.draw_cards(shaders, glow, frame);
        self.gpu.finish(frame)
    }

    fn draw_glow(&self, shaders: &Path, glow: Image) {
        let Gpu { device, commands, .. } = &self.gpu;
        // SAFETY: its shaders take no input.
        unsafe {
            let layout = device.create_pipeline_layout(&Default::default(), None).unwrap();
            self.gpu.begin_pass(&shaders.join("glow"), glow, layout, &Default::default());
            device.cmd_draw(*commands, 3, 1, 0, 0);
        }
        self.gpu.end_pass();
    }

    fn draw_cards(&self, shaders: &Path, glow: Image, frame: Image) {
        let Gpu { device, commands, .. } = &self.gpu;
        let (set_layout, set) = self.descriptor_set(glow);
        let set_layouts = [set_layout];
        let pushed = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::VERTEX, offset: 0, size: 24 }];
        let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&pushed);
        let streams = [vk::VertexInputBindingDescription::default().stride(28)];
        let attributes = self.attributes();
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&streams)
            .vertex_attribute_descriptions(&attributes);
        let turn = self.unless(Bug::TransposedMatrix, [0.4, -0.1, 0.1, 0.4], [0.4, 0.1, -0.1, 0.4]);
        let second_offset = self.unless(Bug::ForgottenDynamicOffset, 0, MATERIAL_STRIDE as u32);
        // SAFETY: the layout, the set and the vertices are those of the shaders, but for a bug in a process of its own.
        unsafe {
            let layout = device.create_pipeline_layout(&layout, None).unwrap();
            self.gpu.begin_pass(&shaders.join("card"), frame, layout, &input);
            device.cmd_bind_vertex_buffers(*commands, 0, &[self.vertices()], &[0]);
            for (origin, offset) in [([-0.5, -0.25], 0), ([0.5, 0.25], second_offset)] {
                let placement = bytes_of(&[&turn[..], &origin].concat());
                let placement = &placement[..self.unless(Bug::ShortPush, 16, 24)];
                device.cmd_push_constants(*commands, layout, vk::ShaderStageFlags::VERTEX, 0, placement);
                device.cmd_bind_descriptor_sets(
                    *commands,
                    vk::PipelineBindPoint::GRAPHICS,
                    layout,
                    0,
                    &[set],
                    &[offset],
                );
                device.cmd_draw(*commands, 4, 1, 0, 0);
            }
        }
        self.gpu.end_pass();
    }

    fn vertices(&self) -> vk::Buffer {
        let corners = [
            [-1.0, -1.0, 0.0, 0.0, 1.0, 0.2],
            [1.0, -1.0, 1.0, 0.0, 0.8, 0.9],
            [-1.0, 1.0, 0.0, 1.0, 0.6, 0.4],
            [1.0, 1.0, 1.0, 1.0, 0.9, 0.7],
        ];
        self.gpu.buffer(&corners.map(|corner| [bytes_of(&corner), 1u32.to_le_bytes().into()].concat()).concat()).raw
    }

    fn attributes(&self) -> [vk::VertexInputAttributeDescription; 4] {
        let pair = vk::Format::R32G32_SFLOAT;
        let [uv, shade] = self.unless(Bug::CrossedAttributes, [16, 8], [8, 16]);
        let layer = self.unless(Bug::FloatForIntegerAttribute, vk::Format::R32_SFLOAT, vk::Format::R32_UINT);
        [(0, pair, 0), (1, pair, uv), (2, pair, shade), (3, layer, 24)].map(|(location, format, offset)| {
            vk::VertexInputAttributeDescription { location, binding: 0, format, offset }
        })
    }

    fn materials(&self) -> vk::Buffer {
        let first_tint = [self.unless(Bug::Unsteady, (std::process::id() % 97) as f32 / 8.0, 1.0), 0.8, 0.5];
        let second_tint = self.unless(Bug::StaleUniform, first_tint, [0.3, 0.7, 1.0]);
        let [before, after] = self.unless(Bug::WrongPadding, [0, 4], [3, 1]).map(|floats| vec![0.0; floats]);
        let mut bytes = Vec::new();
        for (gloss, tint) in [(0.9, first_tint), (0.4, second_tint)] {
            bytes.extend(bytes_of(&[&[gloss][..], &before, &tint, &after, &[0.9, 0.2, 0.6, 0.8]].concat()));
            bytes.resize(bytes.len().next_multiple_of(MATERIAL_STRIDE), 0);
        }
        self.gpu.buffer(&bytes).raw
    }

    /// Four by four texels to a layer, which `seed` makes unlike those of any other texture.
    fn texture(&self, name: &str, format: vk::Format, layers: u32, seed: u32) -> Image {
        let image = self.gpu.image(name, format, 4, layers);
        let texels: Vec<_> = (0..64 * layers).map(|index| (index * seed % 199 + 56) as u8).collect();
        self.gpu.upload(image, &texels);
        image
    }

    /// Those of `uAlbedo`, `uDetail`, `uGlow` and `uDecals`.
    fn textures(&self, glow: Image) -> [vk::DescriptorImageInfo; 4] {
        let unorm = vk::Format::R8G8B8A8_UNORM;
        let albedo =
            self.texture("albedo", self.unless(Bug::LinearInPlaceOfSrgb, unorm, vk::Format::R8G8B8A8_SRGB), 1, 37);
        let detail = self.texture("detail", unorm, 1, 83);
        let decals = self.texture("decals", unorm, 2, 59);
        let flat = vk::ImageViewType::TYPE_2D;
        let repeat = vk::SamplerAddressMode::REPEAT;
        let [first, second] = self.unless(Bug::CrossedSamplers, [detail, albedo], [albedo, detail]);
        [
            (first, flat, repeat),
            (second, flat, self.unless(Bug::ClampInPlaceOfRepeat, vk::SamplerAddressMode::CLAMP_TO_EDGE, repeat)),
            (glow, flat, repeat),
            (decals, self.unless(Bug::WrongViewType, flat, vk::ImageViewType::TYPE_2D_ARRAY), repeat),
        ]
        .map(|(image, ty, wrap)| vk::DescriptorImageInfo {
            sampler: self.gpu.sampler(wrap),
            image_view: self.gpu.view(image, ty),
            image_layout: vk::ImageLayout::GENERAL,
        })
    }

    fn descriptor_set(&self, glow: Image) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        use vk::DescriptorType as Type;
        let block = self.unless(Bug::StorageForUniform, Type::STORAGE_BUFFER_DYNAMIC, Type::UNIFORM_BUFFER_DYNAMIC);
        let texture = Type::COMBINED_IMAGE_SAMPLER;
        let bindings = [0, 1, 2, 3, 4].map(|binding| {
            let ty = if binding == 0 { block } else { texture };
            let each = vk::DescriptorSetLayoutBinding::default()
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::FRAGMENT);
            each.binding(binding).descriptor_type(ty)
        });
        let range = self.unless(Bug::ShortRange, 32, MATERIAL_BYTES);
        let material = [vk::DescriptorBufferInfo { buffer: self.materials(), offset: 0, range }];
        let textures = self.textures(glow);
        let (layout, set) = self.gpu.descriptor_set(&bindings);
        let write = vk::WriteDescriptorSet::default().dst_set(set);
        let writes = [
            write.descriptor_type(block).buffer_info(&material),
            write.dst_binding(1).descriptor_type(texture).image_info(&textures),
        ];
        // SAFETY: the second write runs on through four bindings of one kind.
        unsafe { self.gpu.device.update_descriptor_sets(&writes, &[]) };
        (layout, set)
    }
}
