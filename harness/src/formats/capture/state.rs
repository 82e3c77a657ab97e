//! Fixed-function state and samplers, from a capture's form to a scene's.

use ash::vk::{self, PrimitiveTopology as Topology};
use shaderproof_layer::format::{self, Pass, State};

use crate::scene::{Blend, DepthBias, Draw, PipelineState, Rect, SamplerState, StencilFace};

/// `makes_primitives` is whether a geometry or tessellation stage decides what is rasterized.
pub(super) fn apply(draw: &mut Draw, state: &State, pass: &Pass, makes_primitives: bool) {
    draw.state = pipeline_state(state, makes_primitives);
    draw.located_blends = state.blends.iter().map(|given| (blend(given), given.write_mask.0)).collect();
    let mut areas =
        state.viewports.iter().zip(&state.scissors).map(|(&[x, y, width, height, min_depth, max_depth], &scissor)| {
            (vk::Viewport { x, y, width, height, min_depth, max_depth }, intersection(scissor, pass.area))
        });
    (draw.viewport, draw.scissor) = areas.next().unzip();
    draw.further_viewports = areas.collect();
}

pub(super) fn intersection(a: [u32; 4], b: [u32; 4]) -> Rect {
    let [x, y] = [0, 1].map(|axis| a[axis].max(b[axis]));
    let [right, bottom] =
        [0, 1].map(|axis| a[axis].saturating_add(a[axis + 2]).min(b[axis].saturating_add(b[axis + 2])));
    Rect { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
}

fn pipeline_state(state: &State, makes_primitives: bool) -> PipelineState {
    let [constant, clamp, slope] = state.bias;
    let [factor, pattern] = state.stipple;
    let is_lines = matches!(
        state.topology.0,
        Topology::LINE_LIST
            | Topology::LINE_STRIP
            | Topology::LINE_LIST_WITH_ADJACENCY
            | Topology::LINE_STRIP_WITH_ADJACENCY
    );
    // The state of lines is left out where there are none, since another device may lack it.
    let has_lines = is_lines || makes_primitives || state.polygon_mode.0 == vk::PolygonMode::LINE;
    let usual = PipelineState::default();
    PipelineState {
        topology: state.topology.0,
        primitive_restart: state.primitive_restart,
        patch_control_points: state.patch_control_points.max(1),
        lower_left_domain: state.lower_left_domain,
        polygon_mode: state.polygon_mode.0,
        cull_mode: state.cull_mode.0,
        front_face: state.front_face.0,
        line_width: if has_lines && state.line_width > 0.0 { state.line_width } else { usual.line_width },
        line_mode: if has_lines { state.line_mode.0 } else { usual.line_mode },
        line_stipple: (has_lines && state.line_stipple).then_some((factor, pattern as u16)),
        rasterizer_discard: state.rasterizer_discard,
        last_provoking_vertex: state.last_provoking_vertex,
        depth_clamp: state.depth_clamp,
        depth_clip: state.depth_clip,
        depth_from_minus_one: state.depth_from_minus_one,
        depth_bias: state.depth_bias.then_some(DepthBias { constant, clamp, slope }),
        depth_test: state.depth_test,
        depth_write: state.depth_write,
        depth_compare: state.depth_compare.0,
        depth_bounds: state.depth_bounds_test.then_some(state.depth_bounds),
        stencil_test: state.stencil_test,
        front: stencil(state.stencil[0]),
        back: stencil(state.stencil[1]),
        blend_constants: state.blend_constants,
        logic_op: state.logic.then_some(state.logic_op.0),
        min_sample_shading: state.min_sample_shading,
        sample_mask: !state.masked_samples,
        alpha_to_coverage: state.alpha_to_coverage,
        alpha_to_one: state.alpha_to_one,
        ..usual
    }
}

fn stencil(face: format::StencilFace) -> StencilFace {
    StencilFace {
        fail: face.fail.0,
        pass: face.pass.0,
        depth_fail: face.depth_fail.0,
        compare: face.compare.0,
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    }
}

fn blend(&format::Blend { enable, color, alpha, .. }: &format::Blend) -> Blend {
    Blend {
        enable,
        src_color: color.source.0,
        dst_color: color.destination.0,
        color_op: color.op.0,
        src_alpha: alpha.source.0,
        dst_alpha: alpha.destination.0,
        alpha_op: alpha.op.0,
    }
}

pub(super) fn sampler(given: &format::Sampler) -> SamplerState {
    SamplerState {
        mag_filter: given.mag_filter.0,
        min_filter: given.min_filter.0,
        mipmap_mode: given.mipmap_mode.0,
        address: given.address.map(|mode| mode.0),
        border: given.border.0,
        custom_border: given.custom_border,
        lod_bias: given.lod_bias,
        min_lod: given.lod[0],
        max_lod: given.lod[1],
        anisotropy: given.anisotropy,
        compare: given.compare.map(|op| op.0),
        unnormalized: given.unnormalized,
        non_seamless: given.non_seamless,
        reduction: given.reduction.0,
    }
}
