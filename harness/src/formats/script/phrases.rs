//! Phrases and small conventions that several script formats have in common.

use ash::vk;

use super::{Element, Literals, Result, Words};
use crate::emitter::reflection::Scalar;
use crate::emitter::source::Span;
use crate::emitter::{Code, spirv};
use crate::scene::{Buffer, Check, Comparison, Margin, PixelProbe, Plane, Rect, Requirement, Scene, Stream};
use crate::texel::{Format, Named};

/// A vertex shader that copies location 0 to the position. As assembly it costs no GLSL compiler.
pub(crate) const PASSTHROUGH: &str = "\
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main \"main\" %position %out
OpName %position \"position\"
OpDecorate %position Location 0
OpDecorate %out BuiltIn Position
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%input = OpTypePointer Input %vec4
%output = OpTypePointer Output %vec4
%position = OpVariable %input Input
%out = OpVariable %output Output
%main = OpFunction %void None %signature
%start = OpLabel
%value = OpLoad %vec4 %position
OpStore %out %value
OpReturn
OpFunctionEnd
";

/// Reads SPIR-V written as hexadecimal numbers of `width` bytes each.
pub(crate) fn hex_module(text: &Span, width: usize) -> Result<Code> {
    let mut words = Words::new(text, Literals::C);
    let mut bytes = Vec::new();
    while words.next_statement() {
        let parse = |word: &str| u32::from_str_radix(word.trim_start_matches("0x"), 16).ok();
        let fits = |value: &u32| u64::from(*value) >> (8 * width) == 0;
        let value = words.parsed("SPIR-V in hexadecimal", |word| parse(word).filter(fits))?;
        bytes.extend_from_slice(&value.to_le_bytes()[..width]);
    }
    let module = spirv::words_from_bytes(&bytes).map_err(|error| error.at(text))?;
    Ok(Code::Binary { words: module.into(), path: text.file().path().into() })
}

/// Takes a topology, by Vulkan's name or OpenGL's.
pub(crate) fn topology(words: &mut Words) -> Result<vk::PrimitiveTopology> {
    const GL_NAMES: [&str; 11] = [
        "GL_POINTS",
        "GL_LINES",
        "GL_LINE_STRIP",
        "GL_TRIANGLES",
        "GL_TRIANGLE_STRIP",
        "GL_TRIANGLE_FAN",
        "GL_LINES_ADJACENCY",
        "GL_LINE_STRIP_ADJACENCY",
        "GL_TRIANGLES_ADJACENCY",
        "GL_TRIANGLE_STRIP_ADJACENCY",
        "GL_PATCHES",
    ];
    match vk::PrimitiveTopology::all().zip(GL_NAMES).find(|(_, name)| words.eat(name)) {
        Some((topology, _)) => Ok(topology),
        None => words.named("topology"),
    }
}

/// Takes the name of a feature, which Amber may prefix with its struct.
pub(crate) fn requirement(words: &mut Words) -> Result<Requirement> {
    const OPERATIONS: [&str; 8] =
        ["basic", "vote", "arithmetic", "ballot", "shuffle", "shuffleRelative", "clustered", "quad"];
    const STAGES: [&str; 6] =
        ["vertex", "tessellationControl", "tessellationEvaluation", "geometry", "fragment", "compute"];
    let word = words.word("a feature")?;
    // Both tables are in the order of Vulkan's bits.
    let bit = |name, names: &[&str]| {
        let index = names.iter().position(|&known| known == name);
        index.map(|index| 1 << index).ok_or_else(|| words.unknown("feature", names))
    };
    Ok(match word.split_once('.').unwrap_or(("", word)) {
        ("SubgroupSupportedOperations", name) => {
            Requirement::SubgroupOperations(vk::SubgroupFeatureFlags::from_raw(bit(name, &OPERATIONS)?))
        }
        ("SubgroupSupportedStages", name) => {
            Requirement::SubgroupStages(vk::ShaderStageFlags::from_raw(bit(name, &STAGES)?))
        }
        ("FloatControlsProperties", name) => Requirement::Property(name.into()),
        (_, name) => Requirement::Feature(name.into()),
    })
}

/// Takes one to four tolerances, each a distance or a percentage.
pub(crate) fn margins(words: &mut Words) -> Result<Vec<Margin>> {
    let amount = |word: &str| word.trim_end_matches('%').parse::<f64>().ok().filter(|amount| *amount >= 0.0);
    let mut margins = Vec::new();
    while margins.is_empty() || (margins.len() < 4 && words.peek().and_then(amount).is_some()) {
        let amount = words.parsed("a tolerance", amount)?;
        let percent = words.here().text().ends_with('%') || words.eat("%");
        margins.push(if percent {
            Margin { absolute: 0.0, relative: amount / 100.0 }
        } else {
            Margin::absolute(amount)
        });
        words.eat(",");
    }
    Ok(margins)
}

/// The comparison of numbers within `margins`: one for all, or one for each row.
/// Where there is none, and for equality, Amber allows a double a millionth of a percent.
pub(crate) fn value_margins(margins: &[Margin], element: &Element) -> Comparison {
    let default =
        |(scalar, _): (Scalar, u64)| Margin { absolute: 0.0, relative: if scalar == Scalar::F64 { 1e-8 } else { 0.0 } };
    let of = |index: usize| match margins {
        [all] => *all,
        _ => margins.get(index % element.rows).copied().unwrap_or(default(element.fields[index])),
    };
    let each: Vec<_> = (0..element.fields.len()).map(of).collect();
    if each.iter().all(|&margin| margin == Margin::EXACT) { Comparison::Equal } else { Comparison::Near(each) }
}

/// A check that pixels have the first three or four channels of a colour.
pub(crate) fn colour_probe(plane: Plane, rect: Rect, colour: &[f64], margins: &[Margin]) -> PixelProbe {
    let margins = Some(std::array::from_fn(|channel| *margins.get(channel).unwrap_or(&margins[0])));
    PixelProbe {
        plane,
        rect,
        expected: std::array::from_fn(|channel| colour.get(channel).copied()),
        margins,
        linear: true,
    }
}

impl PixelProbe {
    /// Amber passes over the channels that a format lacks.
    pub(crate) fn of_channels_in(mut self, format: Format) -> Check {
        for (index, expected) in self.expected.iter_mut().enumerate() {
            *expected = expected.filter(|_| format.channels().iter().any(|channel| channel.index() == index));
        }
        Check::Pixels(self)
    }
}

/// A rectangle in clip space, as x, y, width and height.
#[derive(Clone, Copy)]
pub(crate) struct Corners(pub [f32; 4]);

impl Corners {
    /// The rectangle that covers these pixels of a framebuffer.
    pub fn from_pixels([x, y, width, height]: [f32; 4], size: [u32; 2]) -> Self {
        let [across, down] = size.map(|size| size as f32);
        Self([x / across * 2.0 - 1.0, y / down * 2.0 - 1.0, width / across * 2.0, height / down * 2.0])
    }

    /// As a strip that starts along x, as in VkRunner and piglit.
    pub fn strip(self) -> [[f32; 2]; 4] {
        let [x, y, width, height] = self.0;
        [[x, y], [x + width, y], [x, y + height], [x + width, y + height]]
    }

    /// As a strip that starts along y, as in Amber.
    pub fn amber_strip(self) -> [[f32; 2]; 4] {
        let [a, b, c, d] = self.strip();
        [c, a, d, b]
    }
}

/// Adds a buffer of points of `N` floats to the scene.
pub(crate) fn position_stream<const N: usize>(scene: &mut Scene, span: &Span, points: &[[f32; N]]) -> Stream {
    let bytes = points.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    let buffer = scene.add_buffer(span.with(Buffer::new("vertices", bytes)));
    let format =
        Format::new([vk::Format::R32G32_SFLOAT, vk::Format::R32G32B32_SFLOAT, vk::Format::R32G32B32A32_SFLOAT][N - 2]);
    Stream { name: "position".into(), buffer, format, offset: 0, stride: 4 * N as u32, divisor: None }
}
