//! Fixed-function state, and how a pipeline's is laid together with what commands have set.

use ash::vk;

use super::commands::grown;
use crate::format::{Blend, State, StencilFace};

#[derive(Clone, Copy, Default)]
pub struct VertexBinding {
    pub stride: u32,
    /// As [`Attribute::divisor`](crate::format::Attribute::divisor).
    pub divisor: Option<u32>,
}

#[derive(Clone, Default)]
pub struct FixedFunctions {
    pub state: State,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    pub bindings: Vec<VertexBinding>,
    /// By location: whether `VK_EXT_color_write_enable` has turned it off.
    pub unwritten_colors: Vec<bool>,
}

impl FixedFunctions {
    /// These, with the `dynamic` parts taken from `set`. `None` if one of those cannot be recorded.
    pub fn with(&self, dynamic: &[vk::DynamicState], set: &Self) -> Option<Self> {
        let mut merged = self.clone();
        for &part in dynamic {
            merged.take(part, set)?;
        }
        Some(merged)
    }

    fn take(&mut self, part: vk::DynamicState, set: &Self) -> Option<()> {
        use vk::DynamicState as Part;
        let own = &mut self.state;
        let new = &set.state;
        let mut each_face = |take: fn(&mut StencilFace, &StencilFace)| {
            own.stencil.iter_mut().zip(&new.stencil).for_each(|(own, new)| take(own, new));
        };
        let mut each_blend = |take: fn(&mut Blend, &Blend)| {
            (0..).zip(&new.blends).for_each(|(location, new)| take(grown(&mut own.blends, location), new));
        };
        match part {
            Part::STENCIL_COMPARE_MASK => each_face(|own, new| own.compare_mask = new.compare_mask),
            Part::STENCIL_WRITE_MASK => each_face(|own, new| own.write_mask = new.write_mask),
            Part::STENCIL_REFERENCE => each_face(|own, new| own.reference = new.reference),
            Part::STENCIL_OP => each_face(|own, new| {
                let StencilFace { compare_mask, write_mask, reference, .. } = *own;
                *own = StencilFace { compare_mask, write_mask, reference, ..*new };
            }),
            Part::COLOR_BLEND_ENABLE_EXT => each_blend(|own, new| own.enable = new.enable),
            Part::COLOR_WRITE_MASK_EXT => each_blend(|own, new| own.write_mask = new.write_mask),
            Part::COLOR_BLEND_EQUATION_EXT => each_blend(|own, new| {
                own.color = new.color;
                own.alpha = new.alpha;
            }),
            Part::VIEWPORT => own.viewports.iter_mut().zip(&new.viewports).for_each(|(own, new)| *own = *new),
            Part::SCISSOR => own.scissors.iter_mut().zip(&new.scissors).for_each(|(own, new)| *own = *new),
            Part::VIEWPORT_WITH_COUNT => own.viewports.clone_from(&new.viewports),
            Part::SCISSOR_WITH_COUNT => own.scissors.clone_from(&new.scissors),
            Part::LINE_WIDTH => own.line_width = new.line_width,
            Part::DEPTH_BIAS => own.bias = new.bias,
            Part::BLEND_CONSTANTS => own.blend_constants = new.blend_constants,
            Part::DEPTH_BOUNDS => own.depth_bounds = new.depth_bounds,
            Part::CULL_MODE => own.cull_mode = new.cull_mode,
            Part::FRONT_FACE => own.front_face = new.front_face,
            Part::PRIMITIVE_TOPOLOGY => own.topology = new.topology,
            Part::DEPTH_TEST_ENABLE => own.depth_test = new.depth_test,
            Part::DEPTH_WRITE_ENABLE => own.depth_write = new.depth_write,
            Part::DEPTH_COMPARE_OP => own.depth_compare = new.depth_compare,
            Part::DEPTH_BOUNDS_TEST_ENABLE => own.depth_bounds_test = new.depth_bounds_test,
            Part::STENCIL_TEST_ENABLE => own.stencil_test = new.stencil_test,
            Part::RASTERIZER_DISCARD_ENABLE => own.rasterizer_discard = new.rasterizer_discard,
            Part::DEPTH_BIAS_ENABLE => own.depth_bias = new.depth_bias,
            Part::PRIMITIVE_RESTART_ENABLE => own.primitive_restart = new.primitive_restart,
            Part::PATCH_CONTROL_POINTS_EXT => own.patch_control_points = new.patch_control_points,
            Part::LOGIC_OP_EXT => own.logic_op = new.logic_op,
            Part::LINE_STIPPLE_KHR => own.stipple = new.stipple,
            Part::TESSELLATION_DOMAIN_ORIGIN_EXT => own.lower_left_domain = new.lower_left_domain,
            Part::DEPTH_CLAMP_ENABLE_EXT => own.depth_clamp = new.depth_clamp,
            Part::POLYGON_MODE_EXT => own.polygon_mode = new.polygon_mode,
            Part::RASTERIZATION_SAMPLES_EXT => own.samples = new.samples,
            Part::SAMPLE_MASK_EXT => own.masked_samples = new.masked_samples,
            Part::ALPHA_TO_COVERAGE_ENABLE_EXT => own.alpha_to_coverage = new.alpha_to_coverage,
            Part::ALPHA_TO_ONE_ENABLE_EXT => own.alpha_to_one = new.alpha_to_one,
            Part::LOGIC_OP_ENABLE_EXT => own.logic = new.logic,
            Part::DEPTH_CLIP_ENABLE_EXT => own.depth_clip = new.depth_clip,
            Part::PROVOKING_VERTEX_MODE_EXT => own.last_provoking_vertex = new.last_provoking_vertex,
            Part::LINE_RASTERIZATION_MODE_EXT => own.line_mode = new.line_mode,
            Part::LINE_STIPPLE_ENABLE_EXT => own.line_stipple = new.line_stipple,
            Part::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT => own.depth_from_minus_one = new.depth_from_minus_one,
            Part::COLOR_WRITE_ENABLE_EXT => self.unwritten_colors.clone_from(&set.unwritten_colors),
            Part::VERTEX_INPUT_BINDING_STRIDE => {
                self.bindings.iter_mut().zip(&set.bindings).for_each(|(own, new)| own.stride = new.stride);
            }
            Part::VERTEX_INPUT_EXT => {
                self.attributes.clone_from(&set.attributes);
                self.bindings.clone_from(&set.bindings);
            }
            _ => return None,
        }
        Some(())
    }

    /// The state of a draw with so many colour attachments. What has no effect is left out, so that it neither
    /// shows as a difference nor asks anything of another device.
    pub fn effective(&self, colors: usize) -> State {
        use vk::PrimitiveTopology as Topology;
        let mut state = self.state.clone();
        let off = State::default();
        state.blends.resize(colors, Blend::default());
        for (location, blend) in state.blends.iter_mut().enumerate() {
            if self.unwritten_colors.get(location) == Some(&true) {
                *blend = Blend::default();
            } else if !blend.enable {
                *blend = Blend { write_mask: blend.write_mask, ..Blend::default() };
            }
        }
        if !state.blends.iter().any(|blend| blend.enable) {
            state.blend_constants = off.blend_constants;
        }
        if !state.logic {
            state.logic_op = off.logic_op;
        }
        if !state.depth_test {
            state.depth_write = false;
            state.depth_compare = off.depth_compare;
        }
        if !state.depth_bias {
            state.bias = off.bias;
        }
        if !state.depth_bounds_test {
            state.depth_bounds = off.depth_bounds;
        }
        if !state.stencil_test {
            state.stencil = off.stencil;
        }
        if !state.line_stipple {
            state.stipple = off.stipple;
        }
        if state.topology.0 != Topology::PATCH_LIST {
            state.patch_control_points = 0;
        }
        if state.depth_clip == Some(!state.depth_clamp) {
            state.depth_clip = None;
        }
        state.masked_samples &= u32::MAX.checked_shr(32_u32.saturating_sub(state.samples)).unwrap_or(0);
        state
    }
}
