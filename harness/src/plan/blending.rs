//! Decides how a draw's outputs are combined with its targets, and refuses state that would do nothing
//! or read a value that the shader leaves undefined.

use ash::vk::{self, BlendFactor};

use super::targets::Attachments;
use super::{Planner, Result};
use crate::emitter::reflection::{Reflection, RenderMode};
use crate::emitter::source::Span;
use crate::scene::{Blend, PipelineState, Strictness};
use crate::texel::{Encoding, Format};

/// Of several render modes, the first of these decides the blending.
const PRECEDENCE: [RenderMode; 6] = [
    RenderMode::BlendAdd,
    RenderMode::BlendMul,
    RenderMode::BlendPremulAlpha,
    RenderMode::BlendSub,
    RenderMode::BlendMix,
    RenderMode::Unshaded,
];

impl Blend {
    /// Whether it takes a factor from the output with index 1.
    pub(super) fn reads_second_source(&self) -> bool {
        let factors = [self.src_color, self.dst_color, self.src_alpha, self.dst_alpha];
        factors.iter().any(|factor| *factor >= BlendFactor::SRC1_COLOR)
    }

    /// Whether the colour that it gives depends on the output's alpha.
    fn reads_alpha(&self) -> bool {
        let is_alpha = |factor| {
            matches!(
                factor,
                BlendFactor::SRC_ALPHA | BlendFactor::ONE_MINUS_SRC_ALPHA | BlendFactor::SRC_ALPHA_SATURATE
            )
        };
        match self.color_op {
            vk::BlendOp::MIN | vk::BlendOp::MAX => false,
            op => op > vk::BlendOp::MAX || is_alpha(self.src_color) || is_alpha(self.dst_color),
        }
    }
}

impl Planner<'_> {
    /// By location, the blending and the write mask.
    pub(super) fn blends(
        &self,
        span: &Span,
        state: &PipelineState,
        reflection: &Reflection,
        attachments: &Attachments,
    ) -> Result<Vec<(Blend, vk::ColorComponentFlags)>> {
        let mode = PRECEDENCE.into_iter().find(|mode| reflection.render_modes.contains(mode));
        let blend = state.blend.or(mode.map(Blend::from)).filter(|blend| blend.enable);
        if self.scene.rules.strictness == Strictness::Strict
            && let Some(fault) = fault(state, blend, reflection, attachments)
        {
            return Err(span.error(fault).into());
        }
        let each = |(color, written): (&Option<(Format, bool)>, &vk::ColorComponentFlags)| {
            let blend = match (color, blend) {
                (Some((format, _)), Some(blend)) if !format.is_integer() => {
                    self.require_blending(span, *format)?;
                    blend
                }
                _ => Blend::OFF,
            };
            Ok((blend, state.color_write_mask & *written))
        };
        attachments.pass.colors.iter().zip(&attachments.written).map(each).collect()
    }
}

/// What Vulkan would let pass in silence.
fn fault(
    state: &PipelineState,
    blend: Option<Blend>,
    reflection: &Reflection,
    Attachments { pass, written, .. }: &Attachments,
) -> Option<&'static str> {
    let targets = || pass.colors.iter().zip(written).filter_map(|(color, written)| Some(((*color)?.0, *written)));
    let every =
        |holds: &dyn Fn(Format) -> bool| targets().next().is_some() && targets().all(|(format, _)| holds(format));
    let lacks_alpha =
        |written: vk::ColorComponentFlags| !written.is_empty() && !written.contains(vk::ColorComponentFlags::A);
    let ignores_logic =
        |format: Format| matches!(format.encoding(), Encoding::Sfloat | Encoding::Ufloat | Encoding::Srgb);
    let blend = blend.filter(|_| state.logic_op.is_none());
    Some(match blend {
        _ if state.logic_op.is_some() && every(&ignores_logic) => {
            "`logic_op` would do nothing: it does not apply to float or sRGB targets"
        }
        _ if state.alpha_to_coverage && written.first().is_some_and(|written| lacks_alpha(*written)) => {
            "`alpha_to_coverage` reads the alpha of the first output, which has none"
        }
        Some(_) if state.blend.is_some() && every(&Format::is_integer) => {
            "`blend` would do nothing: it does not apply to integer targets"
        }
        Some(blend) if blend.reads_second_source() && reflection.outputs().iter().all(|output| output.index == 0) => {
            "the blending reads a second source, and no output has `index = 1`"
        }
        Some(blend)
            if blend.reads_alpha()
                && targets().any(|(format, written)| {
                    !format.is_integer() && lacks_alpha(written) && written.intersects(state.color_write_mask)
                }) =>
        {
            "the blending reads the alpha of an output that has none: make it a vec4, or give `src` and `dst` without alpha"
        }
        _ => return None,
    })
}
