//! The uncompressed formats of core Vulkan. A format's name spells out its layout, so the
//! table is read from the names.

use std::fmt;
use std::sync::OnceLock;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::{Channel, Encoding, Named};
use crate::emitter::reflection::Scalar;

const LAST: usize = vk::Format::D32_SFLOAT_S8_UINT.as_raw() as usize;
/// The value of each channel that a format lacks.
const ABSENT: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

/// A part of a texel that is copied on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Aspect {
    Color,
    Depth,
    Stencil,
}

struct Layout {
    channels: Vec<Channel>,
    size: usize,
    packed: bool,
}

impl Layout {
    fn from_name(name: &str) -> Self {
        let (mut channels, mut pending, mut total, mut packed) = (Vec::new(), Vec::new(), 0, false);
        for part in name.split('_') {
            if let Some(encoding) = Encoding::from_name(part) {
                channels.extend(pending.drain(..).map(|(letter, shift, bits)| Channel {
                    letter,
                    shift,
                    bits,
                    encoding,
                }));
            } else if part.starts_with("PACK") {
                packed = true;
            } else {
                let widths = part.split(char::is_alphabetic).filter_map(|digits| digits.parse::<u32>().ok());
                for (letter, bits) in part.chars().filter(|c| c.is_alphabetic()).zip(widths) {
                    pending.extend((letter != 'X').then_some((letter, total, bits)));
                    total += bits;
                }
            }
        }
        if packed {
            // A packed name runs from the most significant bits down.
            channels.iter_mut().for_each(|channel| channel.shift = total - channel.shift - channel.bits);
        }
        Self { channels, size: total as usize / 8, packed }
    }
}

/// An uncompressed format of core Vulkan. It displays, and is stored, as its Vulkan name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Format(vk::Format);

impl Format {
    /// Whether its values are fractions of a channel's range.
    pub(crate) fn is_normalized(self) -> bool {
        matches!(self.encoding(), Encoding::Unorm | Encoding::Snorm | Encoding::Srgb)
    }

    /// `R8G8B8A8_UNORM`.
    pub const RGBA8: Self = Self::new(vk::Format::R8G8B8A8_UNORM);

    /// Wraps a constant; names from users go through [`Named::from_name`].
    ///
    /// # Panics
    /// If the format is compressed, shares an exponent or comes from an extension.
    pub const fn new(format: vk::Format) -> Self {
        assert!(Self::is_known(format.as_raw()), "not an uncompressed core format");
        Self(format)
    }

    const fn is_known(raw: i32) -> bool {
        raw >= 1 && raw <= LAST as i32 && raw != vk::Format::E5B9G9R9_UFLOAT_PACK32.as_raw()
    }

    /// The format that holds `count` of `scalar` unconverted, for 1 to 4.
    pub fn of(scalar: Scalar, count: u32) -> Option<Self> {
        let encoding = match scalar {
            _ if scalar.is_float() => "SFLOAT",
            _ if scalar.is_signed() => "SINT",
            _ => "UINT",
        };
        let letters = "RGBA".get(..count as usize)?.chars();
        let channels: String = letters.map(|letter| format!("{letter}{}", scalar.size() * 8)).collect();
        Self::from_name(&format!("{channels}_{encoding}"))
    }

    /// The Vulkan value.
    pub fn vk(self) -> vk::Format {
        self.0
    }

    fn layout(self) -> &'static Layout {
        static LAYOUTS: [OnceLock<Layout>; LAST + 1] = [const { OnceLock::new() }; LAST + 1];
        LAYOUTS[self.0.as_raw() as usize].get_or_init(|| Layout::from_name(&self.to_string()))
    }

    /// Its channels, in the order of its name.
    pub fn channels(self) -> &'static [Channel] {
        &self.layout().channels
    }

    /// Bytes in a texel. Depth and stencil are copied apart: see [`Format::plane`].
    pub fn size(self) -> usize {
        self.layout().size
    }

    /// Whether its channels share one integer.
    pub fn is_packed(self) -> bool {
        self.layout().packed
    }

    /// The encoding of its first channel.
    pub fn encoding(self) -> Encoding {
        self.channels()[0].encoding
    }

    /// Whether shaders read and write it as integers.
    pub fn is_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Uint | Encoding::Sint)
    }

    /// Its aspects: colour, or else depth before stencil.
    pub fn aspects(self) -> &'static [Aspect] {
        match self.channels() {
            [Channel { letter: 'D', .. }] => &[Aspect::Depth],
            [Channel { letter: 'D', .. }, _] => &[Aspect::Depth, Aspect::Stencil],
            [Channel { letter: 'S', .. }] => &[Aspect::Stencil],
            _ => &[Aspect::Color],
        }
    }

    /// The format of one aspect once it is copied to a buffer, if it has that aspect.
    pub fn plane(self, aspect: Aspect) -> Option<Self> {
        self.aspects().contains(&aspect).then(|| match (aspect, self.channels()[0].bits) {
            (Aspect::Color, _) => self,
            (Aspect::Stencil, _) => Self(vk::Format::S8_UINT),
            (Aspect::Depth, 16) => Self(vk::Format::D16_UNORM),
            (Aspect::Depth, 24) => Self(vk::Format::X8_D24_UNORM_PACK32),
            (Aspect::Depth, _) => Self(vk::Format::D32_SFLOAT),
        })
    }

    /// Red, green, blue and alpha of one texel; a channel that it lacks is 0, or 1 for alpha.
    /// Normalised channels run to 1, and sRGB stays encoded.
    pub fn decode(self, texel: &[u8]) -> [f64; 4] {
        let mut pixel = ABSENT;
        for channel in self.channels().iter().rev() {
            pixel[channel.index()] = channel.value(channel.load(texel));
        }
        pixel
    }

    /// Appends the texel that [`decode`](Self::decode)s nearest to `pixel`.
    pub fn encode(self, pixel: [f64; 4], texels: &mut Vec<u8>) {
        let start = texels.len();
        texels.resize(start + self.size(), 0);
        for channel in self.channels() {
            channel.store(channel.bits_of(pixel[channel.index()]), &mut texels[start..]);
        }
    }

    /// The first of a pixel's values that would be clamped, or cut to an integer.
    pub(crate) fn misfit(self, pixel: [f64; 4]) -> Option<f64> {
        let channel = self.channels().iter().find(|channel| !channel.holds(pixel[channel.index()]))?;
        Some(pixel[channel.index()])
    }

    /// Appends `texels` to `converted` in the format `to`, with `map` applied to each decoded value.
    pub(crate) fn convert(self, texels: &[u8], to: Self, map: impl Fn(f64) -> f64, converted: &mut Vec<u8>) {
        let (start, count) = (converted.len(), texels.len() / self.size());
        converted.resize(start + count * to.size(), 0);
        for &target in to.channels() {
            let outputs = converted[start..].chunks_exact_mut(to.size());
            let bits_of = |value| target.bits_of(map(value));
            if let Some(source) = self.channels().iter().find(|source| source.index() == target.index()) {
                let read = source.reader(count, bits_of);
                outputs.zip(texels.chunks_exact(self.size())).for_each(|(out, texel)| target.store(read(texel), out));
            } else {
                let bits = bits_of(ABSENT[target.index()]);
                outputs.for_each(|out| target.store(bits, out));
            }
        }
    }
}

impl Named for Format {
    fn all() -> impl Iterator<Item = Self> {
        (1..=LAST as i32).filter(|&raw| Self::is_known(raw)).map(|raw| Self(vk::Format::from_raw(raw)))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.to_string()
    }
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::from_name(&name).ok_or_else(|| format!("`{name}` is not an uncompressed Vulkan format"))
    }
}

/// Decodes one sRGB colour channel.
pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Encodes one linear colour channel.
pub fn linear_to_srgb(value: f64) -> f64 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(name: &str, pixel: [f64; 4]) -> Vec<u8> {
        let mut bytes = Vec::new();
        Format::from_name(name).unwrap().encode(pixel, &mut bytes);
        bytes
    }

    #[test]
    fn channels_lie_where_the_specification_puts_them() {
        assert_eq!(encoded("B8G8R8A8_UNORM", [1.0, 0.5, 0.0, 0.2]), [0, 128, 255, 51]);
        assert_eq!(encoded("A8B8G8R8_UINT_PACK32", [1.0, 2.0, 3.0, 4.0]), [1, 2, 3, 4]);
        assert_eq!(encoded("R5G6B5_UNORM_PACK16", [1.0, 0.0, 0.0, 0.0]), 0xf800u16.to_le_bytes());
        assert_eq!(encoded("A2B10G10R10_SINT_PACK32", [-1.0, 0.0, 1.0, 1.0]), 0x4010_03ffu32.to_le_bytes());
        assert_eq!(encoded("B10G11R11_UFLOAT_PACK32", [1.0, 0.0, 0.0, 0.0]), 0x3c0u32.to_le_bytes());
        assert_eq!(encoded("B10G11R11_UFLOAT_PACK32", [0.999, 0.0, 0.0, 0.0]), 0x3c0u32.to_le_bytes());
        assert_eq!(encoded("B10G11R11_UFLOAT_PACK32", [1e9, 0.0, 0.0, 0.0]), 0x7bfu32.to_le_bytes());
        assert_eq!(encoded("X8_D24_UNORM_PACK32", [1.0; 4]), [255, 255, 255, 0]);
        assert_eq!(encoded("R16G16_SNORM", [-1.0, 1.0, 0.0, 0.0]), [0x01, 0x80, 0xff, 0x7f]);
    }

    #[test]
    fn converting_many_texels_gives_what_converting_each_would() {
        let mut noise = vec![0; 300 * 32];
        blake3::Hasher::new().finalize_xof().fill(&mut noise);
        let others =
            ["B8G8R8A8_UNORM", "R5G6B5_UNORM_PACK16", "R16G16_SINT"].map(|name| Format::from_name(name).unwrap());
        let formats = Format::all().filter(|format| format.aspects().len() == 1);
        for (from, to) in formats.flat_map(|format| others.map(|other| [(format, other), (other, format)])).flatten() {
            let (texels, mut each, mut all) = (&noise[..300 * from.size()], vec![7], vec![7]);
            texels.chunks(from.size()).for_each(|texel| to.encode(from.decode(texel), &mut each));
            from.convert(texels, to, |value| value, &mut all);
            assert!(each == all, "{from} to {to}");
        }
    }

    #[test]
    fn every_format_gives_back_what_it_can_hold() {
        for format in Format::all().filter(|format| format.aspects().len() == 1) {
            let pixel = format.decode(&encoded(&format.name(), [1.0, 0.0, 1.0, 0.0]));
            for channel in format.channels() {
                assert_eq!(pixel[channel.index()], [1.0, 0.0, 1.0, 0.0][channel.index()], "{format}");
            }
        }
    }
}
