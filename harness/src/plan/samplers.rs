//! Holds samplers against the shaders that read through them.

use ash::vk::{self, DescriptorType as Ty};
use rspirv::spirv::Op;

use super::{DescriptorPlan, ImageIndex, LayoutBinding, Planner, Result};
use crate::emitter::reflection::{ImageType, ResourceKind};
use crate::emitter::source::Span;
use crate::emitter::{Program, spirv};
use crate::scene::{Image, SamplerState, Strictness};

const COMPARISONS: [Op; 8] = [
    Op::ImageSampleDrefImplicitLod,
    Op::ImageSampleDrefExplicitLod,
    Op::ImageSampleProjDrefImplicitLod,
    Op::ImageSampleProjDrefExplicitLod,
    Op::ImageDrefGather,
    Op::ImageSparseSampleDrefImplicitLod,
    Op::ImageSparseSampleDrefExplicitLod,
    Op::ImageSparseDrefGather,
];

/// Whether a sampler needs a format that can be filtered. A comparison does not.
pub(super) fn filters(state: &SamplerState) -> bool {
    let is_linear = [state.mag_filter, state.min_filter].contains(&vk::Filter::LINEAR)
        || state.mipmap_mode == vk::SamplerMipmapMode::LINEAR;
    is_linear && state.compare.is_none()
}

/// Makes the parts of a sampler that must agree with the shader's type do so.
pub(super) fn adapt(state: SamplerState, declared: &ImageType) -> SamplerState {
    // Each integer border colour follows its float one.
    let border = vk::BorderColor::from_raw(state.border.as_raw() & !1 | i32::from(!declared.sampled.is_float()));
    let compare = declared.shadow.then(|| state.compare.unwrap_or(vk::CompareOp::LESS_OR_EQUAL));
    SamplerState { border, compare, ..state }
}

/// Whether any code compares depths as it samples.
fn compares(program: &Program) -> bool {
    let mut code = program.modules.iter().flat_map(|module| spirv::instructions(&module.spirv)).flatten();
    code.any(|instruction| COMPARISONS.iter().any(|op| *op as u32 == u32::from(instruction.opcode)))
}

/// The separate textures that the code is seen to sample through a sampler that filters.
fn filtered_textures(
    program: &Program,
    layouts: &[LayoutBinding],
    contents: &[Vec<Option<DescriptorPlan>>],
) -> Vec<ImageIndex> {
    let held = |slot| {
        let at = layouts.iter().position(|layout| (layout.set, layout.binding) == slot);
        at.into_iter().flat_map(|at| contents[at].iter().flatten())
    };
    let is_filter =
        |descriptor: &DescriptorPlan| matches!(descriptor, DescriptorPlan::Sampler(state) if filters(state));
    let pairs = program.modules.iter().flat_map(|module| &module.needs.sampled_pairs);
    let filtered = pairs.filter(|[_, sampler]| held(*sampler).all(is_filter)).flat_map(|[texture, _]| held(*texture));
    let image = |descriptor: &DescriptorPlan| match descriptor {
        DescriptorPlan::Image(view, None) => Some(view.image),
        _ => None,
    };
    filtered.filter_map(image).collect()
}

impl Planner<'_> {
    /// Only the code says which separate sampler reads which texture, so this finds what is wrong however they pair.
    pub(super) fn check_separate_samplers(
        &self,
        span: &Span,
        program: &Program,
        layouts: &[LayoutBinding],
        contents: &[Vec<Option<DescriptorPlan>>],
    ) -> Result<()> {
        let resources = &program.reflection.resources;
        if !resources.iter().any(|resource| resource.used && resource.kind == ResourceKind::Sampler) {
            return Ok(());
        }
        let is_read =
            |at: &LayoutBinding| resources.iter().any(|own| own.used && (own.set, own.binding) == (at.set, at.binding));
        let (mut samplers, mut textures, mut has_shadow_texture) = (Vec::new(), Vec::new(), false);
        let mut must_compare = false;
        for (layout, held) in layouts.iter().zip(contents).filter(|(layout, _)| is_read(layout)) {
            // The code need not read every element of an array.
            must_compare |=
                held.iter().all(|it| matches!(it, Some(DescriptorPlan::Sampler(it)) if it.compare.is_some()));
            for descriptor in held.iter().flatten() {
                match descriptor {
                    DescriptorPlan::Sampler(state) => samplers.push(state),
                    DescriptorPlan::Image(_, Some(state)) => has_shadow_texture |= state.compare.is_some(),
                    DescriptorPlan::Image(view, None) if layout.ty == Ty::SAMPLED_IMAGE => textures.push(view.image),
                    _ => {}
                }
            }
        }
        if self.scene.rules.strictness == Strictness::Strict && !has_shadow_texture {
            match (compares(program), samplers.iter().any(|state| state.compare.is_some())) {
                (true, false) => {
                    return Err(span.error("the program samples a shadow, and no sampler has `compare`").into());
                }
                (false, true) if must_compare => {
                    return Err(span.error("a sampler has `compare`, and the program samples no shadow").into());
                }
                _ => {}
            }
        }
        if samplers.is_empty() || !samplers.into_iter().all(filters) {
            textures = filtered_textures(program, layouts, contents);
        }
        for Image { format, samples, .. } in textures.iter().map(|image| &self.plan.images[image.0].image) {
            if *samples == 1 && !format.is_integer() {
                self.require_filtering(span, *format)?;
            }
        }
        Ok(())
    }
}
