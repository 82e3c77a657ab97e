//! What the header of a texture file says, and how its bytes become an image.

use std::sync::Arc;

use ash::vk;

use crate::assets::{check_unpacked, past_limit, unsupported};
use crate::emitter::Diagnostic;
use crate::picture::MAX_PICTURE_SIDE;
use crate::scene::{Image, RowOrder, Shape};
use crate::texel::{Aspect, Channel, Format};

/// How a file stores its texels.
#[derive(Clone, Copy)]
pub(super) enum Texels {
    /// As a device takes them.
    Native(Format),
    /// In so many bytes each, which few devices take. They become `format`, whose channels come from `sources`.
    /// Without one, a colour is 0 and alpha 1.
    Widened { size: usize, sources: [Option<Channel>; 4], format: Format },
    /// Three fractions of nine bits, and their exponent. They become half floats, which hold them exactly.
    SharedExponent,
}

impl Texels {
    /// Texels of a Vulkan format. Three separate channels gain a fourth.
    pub fn of(format: Format) -> Self {
        match *format.channels() {
            [first, _, _] if !format.is_packed() => {
                let sources = [0, 1, 2, 3].map(|at| format.channels().iter().find(|it| it.index() == at).copied());
                let wide = Format::array(first.encoding, first.bits, 4).unwrap_or(format);
                Self::Widened { size: format.size(), sources, format: wide }
            }
            _ if format.vk() == vk::Format::E5B9G9R9_UFLOAT_PACK32 => Self::SharedExponent,
            _ => Self::Native(format),
        }
    }

    fn format(self) -> Format {
        match self {
            Self::Native(format) | Self::Widened { format, .. } => format,
            Self::SharedExponent => Format::new(vk::Format::R16G16B16A16_SFLOAT),
        }
    }

    /// The bytes that the file needs for so many texels.
    pub fn bytes_in(self, extent: [u32; 3]) -> usize {
        let size = match self {
            Self::Native(format) => return format.bytes_in(extent) as usize,
            Self::Widened { size, .. } => size,
            Self::SharedExponent => 4,
        };
        extent.iter().fold(size, |bytes, &count| bytes * count as usize)
    }

    fn unpack(self, stored: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Native(_) => stored,
            Self::Widened { size, sources, format } => widen(&stored, size, sources, format),
            Self::SharedExponent => {
                let mut texels = Vec::new();
                for word in stored.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)) {
                    let scale = (f64::from(word >> 27) - 24.0).exp2();
                    let [red, green, blue] = [0, 9, 18].map(|shift| f64::from(word >> shift & 0x1ff) * scale);
                    self.format().encode([red, green, blue, 1.0], &mut texels);
                }
                texels
            }
        }
    }
}

fn widen(stored: &[u8], size: usize, sources: [Option<Channel>; 4], format: Format) -> Vec<u8> {
    let count = stored.len() / size;
    let mut texels = vec![0; count * format.size()];
    for &target in format.channels() {
        let outputs = texels.chunks_exact_mut(format.size());
        if let Some(source) = sources[target.index()] {
            let read = source.reader(count, |value| target.bits_of(value));
            outputs.zip(stored.chunks_exact(size)).for_each(|(output, texel)| target.store(read(texel), output));
        } else if target.letter == 'A' {
            let opaque = target.bits_of(1.0);
            outputs.for_each(|output| target.store(opaque, output));
        }
    }
    texels
}

/// The counts of a header. A height, depth or number of layers or levels of 0 says that there is no such axis.
pub(super) struct Header {
    pub texels: Texels,
    pub extent: [u32; 3],
    pub layers: u32,
    pub faces: u32,
    pub levels: u32,
}

/// An image whose size has been checked, and whose levels are being read.
pub(super) struct Layout {
    pub texels: Texels,
    pub image: Image,
}

impl Layout {
    pub fn new(Header { texels, extent, layers, faces, levels }: Header) -> Result<Self, Diagnostic> {
        let format = texels.format();
        let shape = match (extent, faces) {
            ([0, ..], _) => return Err(Diagnostic::new("its width is 0")),
            ([width, height, 0 | 1], 6) if width == height => Shape::Cube,
            (_, 0 | 2..) => {
                return Err(Diagnostic::new(format!("it has {faces} faces, and a cube has six square ones")));
            }
            ([_, _, (2..)], _) if layers > 1 => return Err(unsupported("Vulkan has no arrays of 3D textures")),
            ([_, _, (2..)], _) => Shape::D3,
            ([_, 0, _], _) => Shape::D1,
            _ => Shape::D2,
        };
        if format.aspects().contains(&Aspect::Stencil) {
            return Err(unsupported(format!("it holds {format}, and a texture has no stencil")));
        }
        let extent = extent.map(|side| side.max(1));
        let layers = layers.max(1).saturating_mul(faces);
        let longest = extent.into_iter().max().unwrap_or(1);
        if longest.max(layers) > MAX_PICTURE_SIDE {
            return Err(past_limit(format!("a side of it is past the limit of {MAX_PICTURE_SIDE} texels")));
        }
        check_unpacked(format.bytes_in(extent).saturating_mul(layers.into()))?;
        if levels > longest.ilog2() + 1 {
            return Err(Diagnostic::new(format!("it has {levels} levels, and its longest side only {longest} texels")));
        }
        let image = Image { shape, extent, layers, mips: levels.max(1), ..Image::new("", format, [1, 1]) };
        Ok(Self { texels, image })
    }

    /// The bytes that the file needs for one layer of a level.
    pub fn layer_bytes(&self, mip: u32) -> usize {
        self.texels.bytes_in(self.image.level_extent(mip))
    }

    /// Adds the next level, layer after layer and tightly packed.
    pub fn push(&mut self, stored: Vec<u8>) -> Result<(), Diagnostic> {
        let mip = self.image.levels.len() as u32;
        let needed = self.layer_bytes(mip) * self.image.layers as usize;
        if stored.len() != needed {
            return Err(Diagnostic::new(format!("level {mip} has {} bytes, and needs {needed}", stored.len())));
        }
        self.image.levels.push(Arc::new(self.texels.unpack(stored)));
        Ok(())
    }

    /// The image, of a file that has its rows in this order.
    pub fn finish(self, rows: RowOrder) -> Result<Image, Diagnostic> {
        if rows == RowOrder::TopDown || self.image.shape == Shape::Cube {
            return Ok(self.image);
        }
        self.image.upside_down().ok_or_else(|| {
            unsupported(format!("its rows run upwards, and {} cannot be turned over", self.image.format))
                .help("save it with its top row first")
        })
    }
}

pub(super) fn cut_short() -> Diagnostic {
    Diagnostic::new("the file is cut short")
}
