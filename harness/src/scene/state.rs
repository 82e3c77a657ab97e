//! Fixed-function state of a draw. The fields are those of Vulkan's create-info structs.

#![allow(missing_docs)]

use ash::vk;

/// Fixed-function state. The default is a filled, unculled triangle list with no tests.
#[derive(Clone, Debug, PartialEq)]
pub struct PipelineState {
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    pub patch_control_points: u32,
    pub polygon_mode: vk::PolygonMode,
    pub cull_mode: vk::CullModeFlags,
    /// As seen in the upright picture, whichever dialect draws it.
    pub front_face: vk::FrontFace,
    pub line_width: f32,
    pub rasterizer_discard: bool,
    /// Take flat varyings from the first vertex, even in a GL program.
    pub first_provoking_vertex: bool,
    pub depth_clamp: bool,
    pub depth_bias: Option<DepthBias>,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: vk::CompareOp,
    pub depth_bounds: Option<[f32; 2]>,
    pub stencil_test: bool,
    pub front: StencilFace,
    pub back: StencilFace,
    /// `None` follows the program's `render_mode`, and is off without one.
    pub blend: Option<Blend>,
    pub blend_constants: [f32; 4],
    pub logic_op: Option<vk::LogicOp>,
    pub color_write_mask: vk::ColorComponentFlags,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub min_sample_shading: Option<f32>,
    pub sample_mask: u32,
    /// `None` clips unless depth is clamped.
    pub depth_clip: Option<bool>,
    pub line_mode: vk::LineRasterizationModeKHR,
    /// The factor and the pattern.
    pub line_stipple: Option<(u32, u16)>,
    /// Take flat varyings from the last vertex, even in a Vulkan program.
    pub last_provoking_vertex: bool,
    /// Clip z to -w..w, even in a Vulkan program.
    pub depth_from_minus_one: bool,
    /// Put the origin of the tessellation domain at the lower left, even in a Vulkan program.
    pub lower_left_domain: bool,
}

impl Default for PipelineState {
    fn default() -> Self {
        Self {
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            patch_control_points: 3,
            polygon_mode: vk::PolygonMode::FILL,
            cull_mode: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            line_width: 1.0,
            rasterizer_discard: false,
            first_provoking_vertex: false,
            depth_clamp: false,
            depth_bias: None,
            depth_test: false,
            depth_write: false,
            depth_compare: vk::CompareOp::LESS,
            depth_bounds: None,
            stencil_test: false,
            front: StencilFace::default(),
            back: StencilFace::default(),
            blend: None,
            blend_constants: [0.0; 4],
            logic_op: None,
            color_write_mask: vk::ColorComponentFlags::RGBA,
            alpha_to_coverage: false,
            alpha_to_one: false,
            min_sample_shading: None,
            sample_mask: !0,
            depth_clip: None,
            line_mode: vk::LineRasterizationModeKHR::DEFAULT,
            line_stipple: None,
            last_provoking_vertex: false,
            depth_from_minus_one: false,
            lower_left_domain: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

/// The stencil test of one face. The default always passes and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StencilFace {
    pub fail: vk::StencilOp,
    pub pass: vk::StencilOp,
    pub depth_fail: vk::StencilOp,
    pub compare: vk::CompareOp,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

impl Default for StencilFace {
    fn default() -> Self {
        let keep = vk::StencilOp::KEEP;
        Self {
            fail: keep,
            pass: keep,
            depth_fail: keep,
            compare: vk::CompareOp::ALWAYS,
            compare_mask: !0,
            write_mask: !0,
            reference: 0,
        }
    }
}

/// Blending, for every colour attachment that is not of integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    pub enable: bool,
    pub src_color: vk::BlendFactor,
    pub dst_color: vk::BlendFactor,
    pub color_op: vk::BlendOp,
    pub src_alpha: vk::BlendFactor,
    pub dst_alpha: vk::BlendFactor,
    pub alpha_op: vk::BlendOp,
}

impl Blend {
    /// No blending; enabled as it stands, it would replace the destination.
    pub const OFF: Self = Self {
        enable: false,
        src_color: vk::BlendFactor::ONE,
        dst_color: vk::BlendFactor::ZERO,
        color_op: vk::BlendOp::ADD,
        src_alpha: vk::BlendFactor::ONE,
        dst_alpha: vk::BlendFactor::ZERO,
        alpha_op: vk::BlendOp::ADD,
    };
}

impl From<crate::emitter::reflection::RenderMode> for Blend {
    fn from(mode: crate::emitter::reflection::RenderMode) -> Self {
        use crate::emitter::reflection::RenderMode as Mode;
        use vk::BlendFactor as F;
        let [src_color, dst_color, src_alpha, dst_alpha] = match mode {
            Mode::BlendAdd | Mode::BlendSub => [F::SRC_ALPHA, F::ONE, F::ZERO, F::ONE],
            Mode::BlendMul => [F::DST_COLOR, F::ZERO, F::DST_ALPHA, F::ZERO],
            Mode::BlendPremulAlpha => [F::ONE, F::ONE_MINUS_SRC_ALPHA, F::ONE, F::ONE_MINUS_SRC_ALPHA],
            Mode::BlendMix | Mode::Unshaded => [F::SRC_ALPHA, F::ONE_MINUS_SRC_ALPHA, F::ONE, F::ONE_MINUS_SRC_ALPHA],
        };
        let color_op = if mode == Mode::BlendSub { vk::BlendOp::REVERSE_SUBTRACT } else { vk::BlendOp::ADD };
        Self { enable: true, src_color, dst_color, color_op, src_alpha, dst_alpha, ..Self::OFF }
    }
}
