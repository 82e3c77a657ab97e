//! Views an image as the shader declares it, and holds samplers to the code that reads through them.

use std::ops::Range;

use ash::vk::{self, DescriptorType as Ty, ImageViewType as ViewType};
use rspirv::spirv::Op;

use super::images::Found;
use super::timeline::Timeline;
use super::{Feed, Inputs, Result, Texture};
use crate::emitter::reflection::{Dimension, ImageType, Numeric, ResourceKind, Scalar};
use crate::emitter::source::Span;
use crate::emitter::{Program, spirv};
use crate::scene::{Aspect, Image, SamplerState, Shape, Strictness, TextureView};
use crate::texel::{Encoding, Format, Named};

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

/// Whether shaders see the texels of a format as a kind of scalar.
pub fn holds(format: Format, scalar: Scalar) -> bool {
    match format.encoding() {
        _ if format.channels().iter().any(|channel| channel.bits == 64) != (scalar.size() == 8) => false,
        Encoding::Uint => !scalar.is_float() && !scalar.is_signed(),
        Encoding::Sint => scalar.is_signed(),
        _ => scalar.is_float(),
    }
}

/// Four 32-bit channels of the kind of `scalar`.
pub fn wide_format(scalar: Scalar) -> Format {
    Format::new(match scalar {
        _ if scalar.is_float() => vk::Format::R32G32B32A32_SFLOAT,
        _ if scalar.is_signed() => vk::Format::R32G32B32A32_SINT,
        _ => vk::Format::R32G32B32A32_UINT,
    })
}

/// Whether a sampler needs a format that can be filtered. A comparison does not.
pub fn filters(state: &SamplerState) -> bool {
    let is_linear = [state.mag_filter, state.min_filter].contains(&vk::Filter::LINEAR)
        || state.mipmap_mode == vk::SamplerMipmapMode::LINEAR;
    is_linear && state.compare.is_none()
}

/// Such as "a cube array".
pub fn describe(dimension: Dimension, arrayed: bool, multisampled: bool) -> String {
    let shape = match dimension {
        Dimension::D1 => "1D",
        Dimension::D2 | Dimension::Subpass => "2D",
        Dimension::D3 => "3D",
        Dimension::Cube => "cube",
        Dimension::Buffer => "buffer",
    };
    format!("a {}{shape} {}", if multisampled { "multisampled " } else { "" }, if arrayed { "array" } else { "image" })
}

/// The same, of a whole image.
pub fn describe_shape(image: &Image) -> String {
    let (dimension, arrayed) = natural_view(image.shape, image.layers);
    describe(dimension, arrayed, image.samples > 1)
}

/// What so many layers of a shape are: their dimension, and whether they are an array.
fn natural_view(shape: Shape, layers: u32) -> (Dimension, bool) {
    match shape {
        Shape::D1 => (Dimension::D1, layers > 1),
        Shape::Cube if layers.is_multiple_of(6) => (Dimension::Cube, layers > 6),
        Shape::D2 | Shape::Cube => (Dimension::D2, layers > 1),
        Shape::D3 => (Dimension::D3, false),
    }
}

/// The type of view that shows so many layers of a shape as `dimension`.
pub(super) fn view_type(shape: Shape, layers: u32, dimension: Dimension, arrayed: bool) -> Option<ViewType> {
    Some(match (shape, dimension, arrayed) {
        (Shape::D1, Dimension::D1, false) if layers == 1 => ViewType::TYPE_1D,
        (Shape::D1, Dimension::D1, true) => ViewType::TYPE_1D_ARRAY,
        (Shape::D2 | Shape::Cube, Dimension::D2 | Dimension::Subpass, false) if layers == 1 => ViewType::TYPE_2D,
        (Shape::D2 | Shape::Cube, Dimension::D2, true) => ViewType::TYPE_2D_ARRAY,
        (Shape::D3, Dimension::D3, false) => ViewType::TYPE_3D,
        (Shape::Cube, Dimension::Cube, false) if layers == 6 => ViewType::CUBE,
        (Shape::Cube, Dimension::Cube, true) if layers.is_multiple_of(6) => ViewType::CUBE_ARRAY,
        _ => return None,
    })
}

/// The smallest image that suits a declaration, and the view of it.
pub fn default_image(declared: &ImageType) -> (Image, ViewType) {
    let format = match declared.format.as_deref().and_then(Format::from_name) {
        Some(format) => format,
        None if declared.shadow => Format::new(vk::Format::D16_UNORM),
        None if declared.sampled.is_float() => Format::RGBA8,
        None => wide_format(declared.sampled),
    };
    let (shape, layers) = match declared.dimension {
        Dimension::D1 => (Shape::D1, 1),
        Dimension::D2 | Dimension::Subpass | Dimension::Buffer => (Shape::D2, 1),
        Dimension::D3 => (Shape::D3, 1),
        Dimension::Cube => (Shape::Cube, 6),
    };
    let samples = if declared.multisampled { 4 } else { 1 };
    let ty = view_type(shape, layers, declared.dimension, declared.arrayed).unwrap_or(ViewType::TYPE_2D);
    (Image { shape, layers, samples, ..Image::new("unset texture", format, [1, 1]) }, ty)
}

/// Whether a shader reads one aspect of the texels of `name` as what they are. An error is the fault.
pub(super) fn check_texels(
    strictness: Strictness,
    declared: &ImageType,
    name: &str,
    format: Format,
    aspect: Aspect,
) -> Result<(), String> {
    let stored = match strictness {
        Strictness::Trusting => return Ok(()),
        Strictness::OpenGl => None,
        Strictness::Strict => declared.format.as_deref().and_then(Format::from_name),
    };
    if !format.plane(aspect).is_some_and(|plane| holds(plane, declared.sampled))
        || stored.is_some_and(|stored| stored != format)
    {
        let reads = stored.map_or(Numeric::vector(declared.sampled, 1).to_string(), |stored| stored.to_string());
        return Err(format!("reads {reads} texels, and `{name}` is {format}"));
    }
    if declared.shadow && aspect != Aspect::Depth {
        return Err(format!("is a shadow sampler, and `{name}` is {format}, not a depth format"));
    }
    Ok(())
}

/// The part of `all` that starts `skipped` in and has `count` items, or all the rest. It is cut short at the end.
fn narrowed(all: Range<u32>, skipped: u32, count: Option<u32>) -> Range<u32> {
    let start = all.start.saturating_add(skipped);
    start..all.end.min(start.saturating_add(count.unwrap_or(u32::MAX)))
}

/// The view that a descriptor of type `ty` gives a shader. An error is the fault, to follow the input's name.
pub(super) fn view(
    timeline: &Timeline,
    found: Found,
    given: &TextureView,
    ty: Ty,
    declared: Option<&ImageType>,
) -> Result<Texture, String> {
    let strictness = timeline.scene.rules.strictness;
    let wants_samples = declared.is_some_and(|declared| declared.multisampled);
    let found = found.multisampled.filter(|_| wants_samples).map_or(found, Found::from);
    timeline.check_view_format(found.image, given.format)?;
    let image = timeline.image(found.image);
    let (mips, layers) = match found.part {
        Some(part) if image.shape == Shape::D3 && part != timeline.level(part.image, part.mip) => {
            return Err(format!("is given slices of `{}`, which can only be read whole", image.name));
        }
        Some(part) if image.shape == Shape::D3 => (part.mip..part.mip + 1, 0..1),
        Some(part) => (part.mip..part.mip + 1, part.layer..part.layer + part.layers),
        None => (0..image.mips, 0..image.layers),
    };
    let mut mips = narrowed(mips, given.base_mip, given.mips);
    let layers = narrowed(layers, given.base_layer, given.layers);
    let is_cut = |range: &Range<u32>, count: Option<u32>| {
        range.is_empty() || (timeline.is_strict() && count.is_some_and(|count| range.len() < count as usize))
    };
    if is_cut(&mips, given.mips) {
        return Err(format!("needs mip level {}, which `{}` lacks", given.base_mip.max(mips.end), image.name));
    }
    if is_cut(&layers, given.layers) {
        return Err(format!("needs layer {}, which `{}` lacks", given.base_layer.max(layers.end), image.name));
    }
    if matches!(ty, Ty::STORAGE_IMAGE | Ty::INPUT_ATTACHMENT) {
        mips.end = mips.start + 1;
    }

    let count = layers.len() as u32;
    let own = natural_view(image.shape, count);
    let (dimension, arrayed) = declared.map_or(own, |declared| (declared.dimension, declared.arrayed));
    let samples_suit = declared.is_none() || wants_samples == (image.samples > 1);
    let Some(view_type) = view_type(image.shape, count, dimension, arrayed).filter(|_| samples_suit) else {
        let wanted = describe(dimension, arrayed, wants_samples);
        return Err(format!("is {wanted}, and `{}` is {}", image.name, describe(own.0, own.1, image.samples > 1)));
    };
    // An unsigned sampler on a depth and stencil image reads the stencil.
    let aspect = match (image.format.aspects(), declared) {
        ([Aspect::Depth, Aspect::Stencil], Some(declared)) if !declared.sampled.is_float() => Aspect::Stencil,
        (aspects, _) => aspects[0],
    };
    let mut sampler = given.sampler;
    if let Some(declared) = declared {
        check_texels(strictness, declared, &image.name, image.format, aspect)?;
        if strictness != Strictness::Trusting {
            sampler = adapt(sampler, declared);
        }
    }
    let has_integers = image.format.plane(aspect).is_some_and(Format::is_integer);
    if ty == Ty::COMBINED_IMAGE_SAMPLER && has_integers && filters(&sampler) && strictness != Strictness::Trusting {
        return Err("holds integers, which cannot be filtered".into());
    }
    Ok(Texture {
        image: found.image,
        ty: view_type,
        format: given.format,
        aspect,
        mips,
        layers,
        swizzle: given.swizzle,
        sampler,
    })
}

/// Makes the parts of a sampler that must agree with the shader's type do so.
pub fn adapt(state: SamplerState, declared: &ImageType) -> SamplerState {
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

/// Only the code says which separate sampler reads which texture, so this finds what is wrong however they pair.
pub(super) fn check_separate_samplers(span: &Span, inputs: &Inputs) -> Result<()> {
    let reflection = &inputs.program.reflection;
    if !reflection.resources.iter().any(|resource| resource.used && resource.kind == ResourceKind::Sampler) {
        return Ok(());
    }
    let mut any_compares = false;
    let mut must_compare = false;
    for binding in inputs.bindings.iter().filter(|binding| binding.is_used(reflection)) {
        let mut comparing = 0;
        for feed in binding.elements.values() {
            match &feed.value {
                Feed::Sampler(state) if state.compare.is_some() => comparing += 1,
                Feed::Texture(texture)
                    if binding.ty == Ty::COMBINED_IMAGE_SAMPLER && texture.sampler.compare.is_some() =>
                {
                    return Ok(());
                }
                _ => {}
            }
        }
        any_compares |= comparing > 0;
        // The code need not read every element of an array.
        must_compare |= comparing == binding.count;
    }
    match compares(&inputs.program) {
        true if !any_compares => Err(span.error("the program samples a shadow, and no sampler has `compare`").into()),
        false if must_compare => Err(span.error("a sampler has `compare`, and the program samples no shadow").into()),
        _ => Ok(()),
    }
}
