//! The words that stand for formats, types and pipeline state.

use std::borrow::Cow;

use ash::vk;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer};

use super::values::inline_schema;
use crate::emitter::reflection::{Dialect, Numeric, RenderMode, Scalar};
use crate::emitter::{ClipDepth, OutputOrder};
use crate::scene::{Aspect, Blend};
use crate::texel::{Format, Named};

/// A type whose values are written as words.
pub(super) trait Vocabulary: Copy {
    fn words() -> Vec<(String, Self)>;
}

/// One word of a vocabulary, in either case.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Word<T>(pub T);

impl<'de, T: Vocabulary> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let words = T::words();
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(&written));
        found.map(|(_, value)| Self(*value)).ok_or_else(|| {
            // In serde's wording, which `table::diagnose` turns into a suggestion.
            let choices: Vec<_> = words.iter().map(|(word, _)| format!("`{word}`")).collect();
            de::Error::custom(format!("unknown variant `{written}`, expected one of {}", choices.join(", ")))
        })
    }
}

impl<T: Vocabulary> JsonSchema for Word<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "enum": T::words().into_iter().map(|(word, _)| word).collect::<Vec<_>>() })
    }
}

fn vulkan_words<T: Named>() -> impl Iterator<Item = (String, T)> {
    T::all().map(|value| (value.name(), value))
}

macro_rules! vocabularies {
    ($($ty:ty: [$($word:literal = $value:expr),*] $(and $more:expr)?;)*) => {$(
        impl Vocabulary for $ty {
            fn words() -> Vec<(String, Self)> {
                [$((String::from($word), $value)),*].into_iter()$(.chain($more))?.collect()
            }
        }
    )*};
}

vocabularies! {
    Aspect: ["depth" = Self::Depth, "stencil" = Self::Stencil];
    Blend: [
        "off" = Self::OFF,
        "mix" = RenderMode::BlendMix.into(),
        "add" = RenderMode::BlendAdd.into(),
        "sub" = RenderMode::BlendSub.into(),
        "mul" = RenderMode::BlendMul.into(),
        "premul_alpha" = RenderMode::BlendPremulAlpha.into()
    ];
    ClipDepth: ["pipeline" = Self::Pipeline, "remap" = Self::Remap];
    Dialect: ["gl" = Self::Gl, "vulkan" = Self::Vulkan];
    Format: ["srgb" = Self::new(vk::Format::R8G8B8A8_SRGB)] and short_formats().chain(vulkan_words());
    OutputOrder: ["explicit" = Self::Explicit, "by-order" = Self::ByOrder];
    Scalar: [] and {
        use Scalar::*;
        [F32, I32, U32, Bool, F64, F16, I8, U8, I16, U16, I64, U64].map(|it| (Numeric::vector(it, 1).to_string(), it))
    };
    vk::BlendFactor: [] and vulkan_words();
    vk::BlendOp: [] and vulkan_words().filter(|(_, op)| *op <= Self::MAX);
    vk::BorderColor: [
        "transparent" = Self::FLOAT_TRANSPARENT_BLACK,
        "black" = Self::FLOAT_OPAQUE_BLACK,
        "white" = Self::FLOAT_OPAQUE_WHITE
    ] and vulkan_words();
    vk::CompareOp: [] and vulkan_words();
    vk::CullModeFlags: ["none" = Self::NONE, "back" = Self::BACK, "front" = Self::FRONT, "both" = Self::FRONT_AND_BACK];
    vk::Filter: [] and vulkan_words();
    vk::FrontFace: ["ccw" = Self::COUNTER_CLOCKWISE, "cw" = Self::CLOCKWISE] and vulkan_words();
    vk::LogicOp: [] and vulkan_words();
    vk::PolygonMode: [] and vulkan_words();
    vk::PrimitiveTopology: [
        "triangles" = Self::TRIANGLE_LIST,
        "lines" = Self::LINE_LIST,
        "points" = Self::POINT_LIST,
        "patches" = Self::PATCH_LIST
    ] and vulkan_words();
    vk::SamplerAddressMode: [
        "clamp" = Self::CLAMP_TO_EDGE,
        "mirror" = Self::MIRRORED_REPEAT,
        "border" = Self::CLAMP_TO_BORDER
    ] and vulkan_words();
    vk::SamplerReductionMode: ["average" = Self::WEIGHTED_AVERAGE, "min" = Self::MIN, "max" = Self::MAX];
    vk::StencilOp: [] and vulkan_words();
}

/// OpenGL's short names, such as `rgba16f` and `r32ui`.
fn short_formats() -> impl Iterator<Item = (String, Format)> {
    let kinds = [("", "UNORM"), ("f", "SFLOAT"), ("ui", "UINT"), ("i", "SINT")];
    Format::all().filter_map(move |format| {
        let name = format.to_string();
        let (suffix, _) = kinds.iter().find(|(_, encoding)| name.ends_with(encoding))?;
        let letters: String = format.channels().iter().map(|channel| channel.letter.to_ascii_lowercase()).collect();
        "rgba".starts_with(&letters).then(|| (format!("{letters}{}{suffix}", format.channels()[0].bits), format))
    })
}

/// Some of the letters `rgba`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct WriteMask(pub vk::ColorComponentFlags);

impl TryFrom<String> for WriteMask {
    type Error = &'static str;

    fn try_from(letters: String) -> Result<Self, Self::Error> {
        let bits = letters.chars().try_fold(0, |bits, letter| Some(bits | 1 << "rgba".find(letter)?));
        bits.map(|bits| Self(vk::ColorComponentFlags::from_raw(bits))).ok_or("expected some of the letters \"rgba\"")
    }
}

inline_schema!([] WriteMask, |_| json_schema!({ "type": "string", "pattern": "^[rgba]*$" }));

/// Four of `r`, `g`, `b`, `a`, `0` and `1`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Swizzle(pub [vk::ComponentSwizzle; 4]);

impl TryFrom<String> for Swizzle {
    type Error = &'static str;

    fn try_from(letters: String) -> Result<Self, Self::Error> {
        // Vulkan numbers them in this order, after the identity.
        let source = |letter| Some(vk::ComponentSwizzle::from_raw("01rgba".find(letter)? as i32 + 1));
        let sources: Option<Vec<_>> = letters.chars().map(source).collect();
        sources.and_then(|sources| sources.try_into().ok()).map(Self).ok_or("expected four of r, g, b, a, 0 and 1")
    }
}

inline_schema!([] Swizzle, |_| json_schema!({ "type": "string", "pattern": "^[01rgba]{4}$" }));
