//! Sets a draw's fixed-function state.

use ash::vk;
use glow::{self as gl, HasContext};

use super::context::{Api, Context};
use super::fault::{Fault, Result};
use crate::scene::{Blend, PipelineState, Rect, StencilFace};

/// `GL_KHR_blend_equation_advanced`.
const ADVANCED_EQUATIONS: [(vk::BlendOp, u32); 15] = [
    (vk::BlendOp::MULTIPLY_EXT, 0x9294),
    (vk::BlendOp::SCREEN_EXT, 0x9295),
    (vk::BlendOp::OVERLAY_EXT, 0x9296),
    (vk::BlendOp::DARKEN_EXT, 0x9297),
    (vk::BlendOp::LIGHTEN_EXT, 0x9298),
    (vk::BlendOp::COLORDODGE_EXT, 0x9299),
    (vk::BlendOp::COLORBURN_EXT, 0x929A),
    (vk::BlendOp::HARDLIGHT_EXT, 0x929B),
    (vk::BlendOp::SOFTLIGHT_EXT, 0x929C),
    (vk::BlendOp::DIFFERENCE_EXT, 0x929E),
    (vk::BlendOp::EXCLUSION_EXT, 0x92A0),
    (vk::BlendOp::HSL_HUE_EXT, 0x92AD),
    (vk::BlendOp::HSL_SATURATION_EXT, 0x92AE),
    (vk::BlendOp::HSL_COLOR_EXT, 0x92AF),
    (vk::BlendOp::HSL_LUMINOSITY_EXT, 0x92B0),
];

/// OpenGL's value for a Vulkan one, from a table in Vulkan's order.
pub(super) fn in_order(table: &[u32], raw: i32, what: impl std::fmt::Debug) -> Result<u32> {
    let value = usize::try_from(raw).ok().and_then(|index| table.get(index));
    value.copied().ok_or_else(|| Fault::Cannot(format!("do {what:?}")))
}

pub(super) fn comparison(op: vk::CompareOp) -> Result<u32> {
    let table = [gl::NEVER, gl::LESS, gl::EQUAL, gl::LEQUAL, gl::GREATER, gl::NOTEQUAL, gl::GEQUAL, gl::ALWAYS];
    in_order(&table, op.as_raw(), op)
}

pub(super) fn primitive(topology: vk::PrimitiveTopology) -> Result<u32> {
    let table = [
        gl::POINTS,
        gl::LINES,
        gl::LINE_STRIP,
        gl::TRIANGLES,
        gl::TRIANGLE_STRIP,
        gl::TRIANGLE_FAN,
        gl::LINES_ADJACENCY,
        gl::LINE_STRIP_ADJACENCY,
        gl::TRIANGLES_ADJACENCY,
        gl::TRIANGLE_STRIP_ADJACENCY,
        gl::PATCHES,
    ];
    in_order(&table, topology.as_raw(), topology)
}

fn stencil_op(op: vk::StencilOp) -> Result<u32> {
    let table = [gl::KEEP, gl::ZERO, gl::REPLACE, gl::INCR, gl::DECR, gl::INVERT, gl::INCR_WRAP, gl::DECR_WRAP];
    in_order(&table, op.as_raw(), op)
}

fn factor(factor: vk::BlendFactor) -> Result<u32> {
    let table = [
        gl::ZERO,
        gl::ONE,
        gl::SRC_COLOR,
        gl::ONE_MINUS_SRC_COLOR,
        gl::DST_COLOR,
        gl::ONE_MINUS_DST_COLOR,
        gl::SRC_ALPHA,
        gl::ONE_MINUS_SRC_ALPHA,
        gl::DST_ALPHA,
        gl::ONE_MINUS_DST_ALPHA,
        gl::CONSTANT_COLOR,
        gl::ONE_MINUS_CONSTANT_COLOR,
        gl::CONSTANT_ALPHA,
        gl::ONE_MINUS_CONSTANT_ALPHA,
        gl::SRC_ALPHA_SATURATE,
        gl::SRC1_COLOR,
        gl::ONE_MINUS_SRC1_COLOR,
        gl::SRC1_ALPHA,
        gl::ONE_MINUS_SRC1_ALPHA,
    ];
    in_order(&table, factor.as_raw(), factor)
}

fn equation(op: vk::BlendOp) -> Result<u32> {
    in_order(&[gl::FUNC_ADD, gl::FUNC_SUBTRACT, gl::FUNC_REVERSE_SUBTRACT, gl::MIN, gl::MAX], op.as_raw(), op)
}

/// Whether OpenGL ES has all of this state.
pub(super) fn is_in_es(state: &PipelineState) -> bool {
    state.polygon_mode == vk::PolygonMode::FILL
        && state.logic_op.is_none()
        && state.depth_bias.is_none_or(|bias| bias.clamp == 0.0)
        && !state.depth_clamp
        && !state.first_provoking_vertex
}

/// Sets all but the blending and the write masks, which belong to each attachment.
pub(super) fn set(gl: &Context, state: &PipelineState) -> Result<()> {
    if state.depth_bounds.is_some() {
        return Err(Fault::Cannot("test depth bounds".into()));
    }
    gl.switch(gl::PRIMITIVE_RESTART_FIXED_INDEX, state.primitive_restart);
    gl.switch(gl::RASTERIZER_DISCARD, state.rasterizer_discard);
    gl.switch(gl::CULL_FACE, state.cull_mode != vk::CullModeFlags::NONE);
    gl.switch(gl::DEPTH_TEST, state.depth_test);
    gl.switch(gl::STENCIL_TEST, state.stencil_test);
    gl.switch(gl::POLYGON_OFFSET_FILL, state.depth_bias.is_some());
    gl.switch(gl::SAMPLE_ALPHA_TO_COVERAGE, state.alpha_to_coverage);
    set_stencil(gl, gl::FRONT, &state.front)?;
    set_stencil(gl, gl::BACK, &state.back)?;
    let culled = match state.cull_mode {
        vk::CullModeFlags::FRONT => gl::FRONT,
        vk::CullModeFlags::FRONT_AND_BACK => gl::FRONT_AND_BACK,
        _ => gl::BACK,
    };
    let bias = state.depth_bias.unwrap_or_default();
    let [red, green, blue, alpha] = state.blend_constants;
    // SAFETY: the context is current, and no call takes a pointer.
    unsafe {
        gl.cull_face(culled);
        gl.front_face(if state.front_face == vk::FrontFace::CLOCKWISE { gl::CW } else { gl::CCW });
        gl.line_width(state.line_width);
        gl.polygon_offset(bias.slope, bias.constant);
        gl.depth_func(comparison(state.depth_compare)?);
        gl.depth_mask(state.depth_write);
        gl.blend_color(red, green, blue, alpha);
        if state.topology == vk::PrimitiveTopology::PATCH_LIST {
            gl.patch_parameter_i32(gl::PATCH_VERTICES, state.patch_control_points as i32);
        }
    }
    if gl.api == Api::Desktop { set_desktop(gl, state) } else { Ok(()) }
}

fn set_desktop(gl: &Context, state: &PipelineState) -> Result<()> {
    gl.switch(gl::DEPTH_CLAMP, state.depth_clamp);
    gl.switch(gl::COLOR_LOGIC_OP, state.logic_op.is_some());
    gl.switch(gl::POLYGON_OFFSET_LINE, state.depth_bias.is_some());
    gl.switch(gl::POLYGON_OFFSET_POINT, state.depth_bias.is_some());
    let mode = in_order(&[gl::FILL, gl::LINE, gl::POINT], state.polygon_mode.as_raw(), state.polygon_mode)?;
    let provoking = if state.first_provoking_vertex { gl::FIRST_VERTEX_CONVENTION } else { gl::LAST_VERTEX_CONVENTION };
    let clamped = state.depth_bias.filter(|bias| bias.clamp != 0.0);
    if clamped.is_some() {
        gl.require("GL_EXT_polygon_offset_clamp")?;
    }
    // SAFETY: the context is current and has these functions, none of which takes a pointer.
    unsafe {
        gl.polygon_mode(gl::FRONT_AND_BACK, mode);
        (gl.more.provoking_vertex)(provoking);
        if let Some(op) = state.logic_op {
            // Both APIs list the sixteen in one order.
            (gl.more.logic_op)(gl::CLEAR + op.as_raw() as u32);
        }
        if let Some(bias) = clamped {
            (gl.more.polygon_offset_clamp)(bias.slope, bias.constant, bias.clamp);
        }
    }
    Ok(())
}

fn set_stencil(gl: &Context, side: u32, face: &StencilFace) -> Result<()> {
    // OpenGL clamps the reference to the buffer's 8 bits, where Vulkan takes its low bits.
    let reference = (face.reference & 0xff) as i32;
    // SAFETY: the context is current, and no call takes a pointer.
    unsafe {
        gl.stencil_func_separate(side, comparison(face.compare)?, reference, face.compare_mask);
        gl.stencil_op_separate(side, stencil_op(face.fail)?, stencil_op(face.depth_fail)?, stencil_op(face.pass)?);
        gl.stencil_mask_separate(side, face.write_mask);
    }
    Ok(())
}

/// Sets how one draw buffer takes its output.
pub(super) fn set_blend(gl: &Context, buffer: u32, blend: Blend, mask: vk::ColorComponentFlags) -> Result<()> {
    use vk::ColorComponentFlags as Mask;
    let [red, green, blue, alpha] = [Mask::R, Mask::G, Mask::B, Mask::A].map(|channel| mask.contains(channel));
    let advanced = ADVANCED_EQUATIONS.iter().find(|(op, _)| *op == blend.color_op);
    // SAFETY: the context is current, has the extension where it is used, and no call takes a pointer.
    unsafe {
        gl.color_mask_draw_buffer(buffer, red, green, blue, alpha);
        if !blend.enable {
            gl.disable_draw_buffer(gl::BLEND, buffer);
            return Ok(());
        }
        gl.enable_draw_buffer(gl::BLEND, buffer);
        if let Some(&(_, equation)) = advanced {
            gl.require("GL_KHR_blend_equation_advanced")?;
            gl.blend_equation_draw_buffer(buffer, equation);
            (gl.more.blend_barrier)();
            return Ok(());
        }
        gl.blend_equation_separate_draw_buffer(buffer, equation(blend.color_op)?, equation(blend.alpha_op)?);
        gl.blend_func_separate_draw_buffer(
            buffer,
            factor(blend.src_color)?,
            factor(blend.dst_color)?,
            factor(blend.src_alpha)?,
            factor(blend.dst_alpha)?,
        );
    }
    Ok(())
}

/// Whether OpenGL ES can have this viewport, which it takes in whole pixels.
pub(super) fn is_whole(viewport: &vk::Viewport) -> bool {
    [viewport.x, viewport.y, viewport.width, viewport.height].iter().all(|value| value.fract() == 0.0)
}

/// Sets every viewport and scissor. Both count rows from the bottom.
pub(super) fn set_area(gl: &Context, viewport: &vk::Viewport, scissor: Rect) {
    let vk::Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
    gl.switch(gl::SCISSOR_TEST, true);
    // SAFETY: the context is current, and the count is that of the slice.
    unsafe {
        if is_whole(viewport) {
            gl.viewport(x as i32, y as i32, width as i32, height as i32);
        } else {
            let all = vec![[x, y, width, height]; gl.limit(gl::MAX_VIEWPORTS) as usize];
            gl.viewport_f32_slice(0, all.len() as i32, &all);
        }
        gl.depth_range_f32(min_depth, max_depth);
        gl.scissor(scissor.x as i32, scissor.y as i32, scissor.width as i32, scissor.height as i32);
    }
}

/// Undoes whatever of a draw's state would hold back a clear or a blit.
pub(super) fn allow_all_writes(gl: &Context) {
    gl.switch(gl::SCISSOR_TEST, false);
    gl.switch(gl::RASTERIZER_DISCARD, false);
    // SAFETY: the context is current, and no call takes a pointer.
    unsafe {
        gl.color_mask(true, true, true, true);
        gl.depth_mask(true);
        gl.stencil_mask(!0);
    }
}
