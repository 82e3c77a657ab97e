//! Decides how a draw's outputs are combined with its targets, and refuses state that would do nothing
//! or read a value that the shader leaves undefined.

use ash::vk::{self, BlendFactor};

use super::images::Images;
use super::{ColorAttachment, Result};
use crate::emitter::reflection::{Reflection, RenderMode};
use crate::emitter::source::Span;
use crate::scene::{Blend, Draw};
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
    pub(crate) fn reads_second_source(&self) -> bool {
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

/// One colour attachment, as blending sees it.
struct Channels {
    format: Format,
    /// What the program writes, and what the scene lets through of that.
    written: vk::ColorComponentFlags,
    kept: vk::ColorComponentFlags,
    blend: Option<Blend>,
    /// Whether `blend` is this output's own.
    is_own: bool,
}

impl Channels {
    fn lacks_alpha(&self) -> bool {
        !self.written.is_empty() && !self.written.contains(vk::ColorComponentFlags::A)
    }
}

/// Gives each attachment its blending, and narrows its write mask from the channels that the program writes.
pub(super) fn resolve(
    images: &Images,
    span: &Span,
    draw: &Draw,
    reflection: &Reflection,
    colors: &mut [ColorAttachment],
) -> Result<()> {
    let timeline = &images.timeline;
    let mut own_blends = Vec::new();
    for own in &draw.blends {
        let output = images.output(span, draw.framebuffer, Some(&own.span.with(own.output.clone())))?;
        own_blends.push((output.drawn, own));
    }
    let mode = PRECEDENCE.into_iter().find(|mode| reflection.render_modes.contains(mode));
    let shared = draw.state.blend.or(mode.map(Blend::from));
    let mut all = Vec::new();
    for color in colors {
        let own = own_blends.iter().rfind(|(surface, _)| *surface == color.surface).map(|(_, own)| own);
        let located = draw.located_blends.get(color.location.0 as usize);
        let own_blend = own.and_then(|own| own.blend).or(located.map(|(blend, _)| *blend));
        let own_mask = own.and_then(|own| own.write_mask).or(located.map(|(_, mask)| *mask));
        let channels = Channels {
            format: color.format.unwrap_or(timeline.image(color.surface.image).format),
            written: color.write_mask,
            kept: color.write_mask & own_mask.unwrap_or(draw.state.color_write_mask),
            blend: own_blend.or(shared).filter(|blend| blend.enable),
            is_own: own_blend.is_some(),
        };
        color.blend = channels.blend.filter(|_| !channels.format.is_integer()).unwrap_or(Blend::OFF);
        color.write_mask = channels.kept;
        all.push(channels);
    }
    match fault(draw, reflection, &all).filter(|_| timeline.is_strict()) {
        Some(fault) => Err(span.error(fault).into()),
        None => Ok(()),
    }
}

/// What a device would let pass in silence.
fn fault(draw: &Draw, reflection: &Reflection, targets: &[Channels]) -> Option<&'static str> {
    let state = &draw.state;
    let every =
        |holds: &dyn Fn(Format) -> bool| !targets.is_empty() && targets.iter().all(|target| holds(target.format));
    let ignores_logic =
        |format: Format| matches!(format.encoding(), Encoding::Sfloat | Encoding::Ufloat | Encoding::Srgb);
    if state.logic_op.is_some() && every(&ignores_logic) {
        return Some("`logic_op` would do nothing: it does not apply to float or sRGB targets");
    }
    if state.alpha_to_coverage && targets.first().is_some_and(Channels::lacks_alpha) {
        return Some("`alpha_to_coverage` reads the alpha of the first output, which has none");
    }
    targets.iter().filter(|_| state.logic_op.is_none()).find_map(|target| {
        let blend = target.blend?;
        if target.format.is_integer() {
            let is_in_vain = target.is_own || (state.blend.is_some() && every(&Format::is_integer));
            is_in_vain.then_some("`blend` would do nothing: it does not apply to integer targets")
        } else if blend.reads_second_source() && reflection.outputs().iter().all(|output| output.index == 0) {
            Some("the blending reads a second source, and no output has `index = 1`")
        } else {
            (blend.reads_alpha() && target.lacks_alpha() && !target.kept.is_empty()).then_some(
                "the blending reads the alpha of an output that has none: make it a vec4, or give `src` and `dst` without alpha",
            )
        }
    })
}
