//! The formats of core Vulkan, and their texels as numbers.

use std::fmt;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::table::{self, LAYOUTS, Layout};
use super::{Channel, Compression, Encoding, Named};
use crate::emitter::reflection::Scalar;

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

/// A format of Vulkan 1.0, or one of the four plain ones that came later. It displays, and is stored, as its Vulkan name.
///
/// A [compressed](Self::is_compressed) one is for textures only. [`Named`] lists and finds the others.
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
    /// If shaderproof does not know the format.
    pub const fn new(format: vk::Format) -> Self {
        Self::from_vk(format).expect("an unknown format")
    }

    /// Wraps a value, if shaderproof knows it.
    pub const fn from_vk(format: vk::Format) -> Option<Self> {
        if table::place(format) > 0 { Some(Self(format)) } else { None }
    }

    /// Every format, the compressed ones too, in Vulkan's order.
    pub fn every() -> impl Iterator<Item = Self> {
        table::formats().map(Self)
    }

    /// The format that holds `count` of `scalar` unconverted, for 1 to 4.
    pub fn of(scalar: Scalar, count: u32) -> Option<Self> {
        let encoding = match scalar {
            _ if scalar.is_float() => Encoding::Sfloat,
            _ if scalar.is_signed() => Encoding::Sint,
            _ => Encoding::Uint,
        };
        Self::array(encoding, scalar.size() * 8, count)
    }

    /// The format whose texel is the first `count` of red, green, blue and alpha, each of so many `bits`.
    pub fn array(encoding: Encoding, bits: u32, count: u32) -> Option<Self> {
        let letters = "RGBA".get(..count as usize)?;
        Self::all().find(|format| {
            format.encoding() == encoding
                && !format.is_packed()
                && format.channels().iter().map(|channel| channel.letter).eq(letters.chars())
                && format.channels()[0].bits == bits
        })
    }

    /// The Vulkan value.
    pub fn vk(self) -> vk::Format {
        self.0
    }

    fn layout(self) -> &'static Layout {
        &LAYOUTS[table::place(self.0)]
    }

    /// Its channels, in the order of its name. A compressed format has none that can be read.
    pub fn channels(self) -> &'static [Channel] {
        self.layout().channels()
    }

    /// Bytes in a [block](Self::block). Depth and stencil are copied apart: see [`Format::plane`].
    pub fn size(self) -> usize {
        self.layout().size
    }

    /// The width and height of the texels that are stored together: 1 by 1, unless it is compressed.
    pub fn block(self) -> [u32; 2] {
        self.layout().block
    }

    /// Bytes in a tightly packed image of this width, height and depth. It saturates.
    pub fn bytes_in(self, [width, height, depth]: [u32; 3]) -> u64 {
        let [block_width, block_height] = self.block();
        let blocks = [width.div_ceil(block_width), height.div_ceil(block_height), depth];
        blocks.iter().fold(self.size() as u64, |bytes, &count| bytes.saturating_mul(count.into()))
    }

    /// Whether only a device decodes it: it has blocks, or its channels share an exponent.
    pub fn is_compressed(self) -> bool {
        self.channels().is_empty()
    }

    /// The extension that brings it, unless Vulkan 1.0 has it.
    pub(crate) fn extension(self) -> Option<&'static str> {
        match self.0 {
            vk::Format::A4R4G4B4_UNORM_PACK16 | vk::Format::A4B4G4R4_UNORM_PACK16 => Some("VK_EXT_4444_formats"),
            vk::Format::A1B5G5R5_UNORM_PACK16_KHR | vk::Format::A8_UNORM_KHR => Some("VK_KHR_maintenance5"),
            _ => None,
        }
    }

    /// Its family, if it has blocks.
    pub fn compression(self) -> Option<Compression> {
        self.layout().compression
    }

    /// Whether its channels share one integer.
    pub fn is_packed(self) -> bool {
        self.layout().packed
    }

    /// The encoding of its first channel.
    pub fn encoding(self) -> Encoding {
        self.layout().encoding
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
        self.aspects().contains(&aspect).then(|| match (aspect, self.channels().first().map(|depth| depth.bits)) {
            (Aspect::Color, _) => self,
            (Aspect::Stencil, _) => Self(vk::Format::S8_UINT),
            (Aspect::Depth, Some(16)) => Self(vk::Format::D16_UNORM),
            (Aspect::Depth, Some(24)) => Self(vk::Format::X8_D24_UNORM_PACK32),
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
        let start = converted.len();
        let count = texels.len() / self.size();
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
        Self::every().filter(|format| !format.is_compressed())
    }

    fn name(self) -> String {
        self.layout().name.to_ascii_lowercase()
    }

    fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|format| format.layout().name.eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.layout().name)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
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
        let found = Self::every().find(|format| format.layout().name.eq_ignore_ascii_case(&name));
        found.ok_or_else(|| format!("`{name}` is not a format that shaderproof knows"))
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
    fn each_layout_is_the_one_that_its_name_spells() {
        for format in Format::every() {
            let name = format!("{:?}", format.vk());
            assert_eq!(format.to_string(), name);
            assert!(name.contains(&format!("_{:?}", format.encoding()).to_uppercase()), "{name}");
            let fields: Vec<_> = format.channels().iter().map(|it| format!("{}{}", it.letter, it.bits)).collect();
            let separator = if format.aspects().len() == 2 { format!("_{:?}_", format.encoding()) } else { "".into() };
            assert!(name.contains(&fields.join(&separator).to_uppercase()), "{name}");
            assert_eq!(format.is_packed() || format.is_compressed(), name.contains("PACK") || name.contains("BLOCK"));
        }
    }

    #[test]
    fn a_partial_block_takes_the_room_of_a_whole_one() {
        let bytes = |format, extent| Format::new(format).bytes_in(extent);
        assert_eq!(bytes(vk::Format::BC1_RGB_UNORM_BLOCK, [5, 1, 1]), 16);
        assert_eq!(bytes(vk::Format::BC7_SRGB_BLOCK, [8, 9, 2]), 192);
        assert_eq!(bytes(vk::Format::ASTC_10X5_UNORM_BLOCK, [20, 11, 1]), 96);
        assert_eq!(bytes(vk::Format::R8G8B8_UNORM, [5, 3, 1]), 45);
        assert_eq!(Format::from_name("bc7_srgb_block"), None);
    }

    #[test]
    fn converting_many_texels_gives_what_converting_each_would() {
        let mut noise = vec![0; 300 * 32];
        blake3::Hasher::new().finalize_xof().fill(&mut noise);
        let others =
            ["B8G8R8A8_UNORM", "R5G6B5_UNORM_PACK16", "R16G16_SINT"].map(|name| Format::from_name(name).unwrap());
        let formats = Format::all().filter(|format| format.aspects().len() == 1);
        for (from, to) in formats.flat_map(|format| others.map(|other| [(format, other), (other, format)])).flatten() {
            let texels = &noise[..300 * from.size()];
            let mut each = vec![7];
            let mut all = vec![7];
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
