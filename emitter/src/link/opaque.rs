//! The descriptors that samplers, textures and images stand for, wherever they are nested.

use super::layout;
use crate::reflection::{Access, Dimension, ImageType, ResourceKind};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Length, Opaque, Qualifiers, Token, Ty};

/// The most descriptors in one array of resources.
pub const MAX_DESCRIPTORS: u32 = 1 << 16;

/// Each image format's layout qualifier, and its `VkFormat`, where no rule gives it.
const PACKED_FORMATS: [(&str, &str); 3] = [
    ("r11f_g11f_b10f", "B10G11R11_UFLOAT_PACK32"),
    ("rgb10_a2", "A2B10G10R10_UNORM_PACK32"),
    ("rgb10_a2ui", "A2B10G10R10_UINT_PACK32"),
];

/// One opaque field of a type, over all the arrays that it is in. It becomes one binding.
#[derive(Default)]
pub(crate) struct Leaf<'a> {
    /// The fields that lead to it.
    pub fields: Vec<&'a str>,
    /// What follows the variable's name in the resource's: `[].image`.
    pub suffix: String,
    /// The dimensions of those arrays, outermost first.
    pub lengths: Vec<Length>,
    pub opaque: &'a str,
}

impl Leaf<'_> {
    /// Its number of descriptors, if it is in any array.
    pub fn count(&self) -> Option<u32> {
        self.lengths.iter().map(|length| length.count()).reduce(u32::saturating_mul)
    }
}

/// The samplers, textures and images of a type, in order.
pub(crate) fn leaves<'a>(ty: &Ty<'a>) -> Vec<Leaf<'a>> {
    let lengths = ty.lengths();
    match ty.innermost() {
        Ty::Opaque(opaque) if *opaque != "atomic_uint" => vec![Leaf { lengths, opaque, ..Leaf::default() }],
        Ty::Struct(definition) if ty.has_opaque() => {
            let of_fields = definition.fields.iter().flat_map(|field| {
                leaves(&field.ty).into_iter().map(|inner| Leaf {
                    fields: [&[field.name.text], &inner.fields[..]].concat(),
                    suffix: format!("{}.{}{}", "[]".repeat(lengths.len()), field.name.text, inner.suffix),
                    lengths: [&lengths[..], &inner.lengths].concat(),
                    opaque: inner.opaque,
                })
            });
            of_fields.collect()
        }
        _ => Vec::new(),
    }
}

/// The sizes of an array of resources.
pub(super) fn array(lengths: &[Length], name: &Token) -> Result<Vec<u32>, Diagnostic> {
    let sizes: Vec<u32> = lengths.iter().map(|&length| layout::count(length, name)).collect::<Result<_, _>>()?;
    if sizes.iter().fold(1, |count, size| size.saturating_mul(count)) > MAX_DESCRIPTORS {
        return Err(name
            .error(format!("`{}` has more than the limit of {MAX_DESCRIPTORS} elements", name.text))
            .of_kind(ErrorKind::Limit));
    }
    Ok(sizes)
}

pub(super) fn access(has: impl Fn(&str) -> bool) -> Access {
    match (has("readonly"), has("writeonly")) {
        (true, _) => Access::Read,
        (_, true) => Access::Write,
        _ => Access::ReadWrite,
    }
}

pub(super) fn kind(opaque: &str, qualifiers: &Qualifiers) -> Option<ResourceKind> {
    let is_buffer = |image: &ImageType| image.dimension == Dimension::Buffer;
    Some(match Opaque::parse(opaque)? {
        Opaque::Combined(image) | Opaque::Texture(image) if is_buffer(&image) => {
            ResourceKind::UniformTexelBuffer(image)
        }
        Opaque::Combined(image) => ResourceKind::CombinedImageSampler(image),
        Opaque::Texture(image) => ResourceKind::SampledImage(image),
        Opaque::Image(image) => {
            let format = qualifiers.layout.iter().rev().find_map(|entry| vulkan_format(entry.name));
            let (image, access) = (ImageType { format, ..image }, access(|word| qualifiers.has(word)));
            match is_buffer(&image) {
                true => ResourceKind::StorageTexelBuffer { image, access },
                false => ResourceKind::StorageImage { image, access },
            }
        }
        Opaque::Sampler => ResourceKind::Sampler,
        Opaque::Counter => return None,
    })
}

/// `rg16f` is `R16G16_SFLOAT`.
fn vulkan_format(qualifier: &str) -> Option<String> {
    if let Some((_, packed)) = PACKED_FORMATS.iter().find(|format| format.0 == qualifier) {
        return Some((*packed).to_owned());
    }
    let (channels, rest) = qualifier.split_at(qualifier.find(|c: char| c.is_ascii_digit())?);
    let (bits, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let encoding = match suffix {
        _ if !matches!(channels, "r" | "rg" | "rgba") => return None,
        "" => "UNORM",
        "_snorm" => "SNORM",
        "f" => "SFLOAT",
        "i" => "SINT",
        "ui" => "UINT",
        _ => return None,
    };
    let channels: String = channels.to_uppercase().chars().map(|channel| format!("{channel}{bits}")).collect();
    Some(format!("{channels}_{encoding}"))
}
