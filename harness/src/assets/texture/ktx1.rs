//! KTX 1 files, which name their formats as OpenGL does.

use ash::vk::Format as Vk;

use super::layout::{Header, Layout, Texels, cut_short};
use crate::assets::unsupported;
use crate::emitter::Diagnostic;
use crate::scene::{Image, RowOrder};
use crate::texel::{Encoding, Format};

pub(super) const MAGIC: [u8; 12] = *b"\xabKTX 11\xbb\r\n\x1a\n";

/// What is left of a file.
struct Input<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
}

impl<'a> Input<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8], Diagnostic> {
        self.rest.split_off(..count).ok_or_else(cut_short)
    }

    fn word(&mut self) -> Result<u32, Diagnostic> {
        let word = u32::from_le_bytes(*self.bytes(4)?.first_chunk().ok_or_else(cut_short)?);
        Ok(if self.is_big_endian { word.swap_bytes() } else { word })
    }

    /// Steps over the padding that follows so many bytes.
    fn align(&mut self, count: usize) {
        self.rest = self.rest.get(count.next_multiple_of(4) - count..).unwrap_or_default();
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<Image, Diagnostic> {
    let mut input = Input { rest: &bytes[MAGIC.len()..], is_big_endian: false };
    input.is_big_endian = input.word()? != 0x0403_0201;
    let mut header = [0; 12];
    for word in &mut header {
        *word = input.word()?;
    }
    let [ty, type_size, format, internal, _, width, height, depth, layers, faces, levels, metadata_bytes] = header;
    let texels = if ty == 0 { compressed(internal).map(Texels::Native) } else { plain(ty, format, internal) };
    let texels = texels.ok_or_else(|| {
        unsupported(format!(
            "Vulkan has no format for its internal format {internal:#x}, format {format:#x} and type {ty:#x}"
        ))
    })?;
    let mut layout = Layout::new(Header { texels, extent: [width, height, depth], layers, faces, levels })?;
    let rows = row_order(Input { rest: input.bytes(metadata_bytes as usize)?, ..input });

    for mip in 0..layout.image.mips {
        // That of a cube which is no array is the size of one face.
        let size = input.word()? as usize * if faces == 6 && layers == 0 { 6 } else { 1 };
        let stored = input.bytes(size)?;
        input.align(size);
        let row = texels.bytes_in([layout.image.level_extent(mip)[0], 1, 1]);
        // Rows should be padded to four bytes, and some writers leave that out.
        let is_tight = size == layout.layer_bytes(mip) * layout.image.layers as usize;
        let mut level = Vec::with_capacity(size);
        for padded in stored.chunks(if is_tight { row } else { row.next_multiple_of(4) }) {
            level.extend(&padded[..row.min(padded.len())]);
        }
        if input.is_big_endian && matches!(type_size, 2 | 4) {
            level.chunks_exact_mut(type_size as usize).for_each(<[u8]>::reverse);
        }
        layout.push(level)?;
    }
    layout.finish(rows)
}

/// Tools write the top row first, unless they say otherwise.
fn row_order(mut metadata: Input) -> RowOrder {
    while let Ok(entry) = metadata.word().and_then(|length| metadata.bytes(length as usize)) {
        metadata.align(entry.len());
        let entry = entry.to_ascii_lowercase();
        if entry.starts_with(b"ktxorientation\0") && entry.windows(3).any(|axis| axis == b"t=u") {
            return RowOrder::BottomUp;
        }
    }
    RowOrder::TopDown
}

/// OpenGL's name for a format of blocks.
pub(crate) fn gl_internal_format(format: Format) -> Option<u32> {
    (0x83f0..=0x93dd).rfind(|&internal| compressed(internal) == Some(format))
}

fn compressed(internal: u32) -> Option<Format> {
    // Vulkan has each size of ASTC block in OpenGL's order, first linear and then sRGB.
    let astc = |first: Vk, size: u32| Vk::from_raw(first.as_raw() + 2 * size as i32);
    Format::from_vk(match internal {
        0x83f0 => Vk::BC1_RGB_UNORM_BLOCK,
        0x83f1 => Vk::BC1_RGBA_UNORM_BLOCK,
        0x83f2 => Vk::BC2_UNORM_BLOCK,
        0x83f3 => Vk::BC3_UNORM_BLOCK,
        0x8c4c => Vk::BC1_RGB_SRGB_BLOCK,
        0x8c4d => Vk::BC1_RGBA_SRGB_BLOCK,
        0x8c4e => Vk::BC2_SRGB_BLOCK,
        0x8c4f => Vk::BC3_SRGB_BLOCK,
        0x8dbb => Vk::BC4_UNORM_BLOCK,
        0x8dbc => Vk::BC4_SNORM_BLOCK,
        0x8dbd => Vk::BC5_UNORM_BLOCK,
        0x8dbe => Vk::BC5_SNORM_BLOCK,
        0x8e8c => Vk::BC7_UNORM_BLOCK,
        0x8e8d => Vk::BC7_SRGB_BLOCK,
        0x8e8e => Vk::BC6H_SFLOAT_BLOCK,
        0x8e8f => Vk::BC6H_UFLOAT_BLOCK,
        0x9270 => Vk::EAC_R11_UNORM_BLOCK,
        0x9271 => Vk::EAC_R11_SNORM_BLOCK,
        0x9272 => Vk::EAC_R11G11_UNORM_BLOCK,
        0x9273 => Vk::EAC_R11G11_SNORM_BLOCK,
        0x8d64 | 0x9274 => Vk::ETC2_R8G8B8_UNORM_BLOCK,
        0x9275 => Vk::ETC2_R8G8B8_SRGB_BLOCK,
        0x9276 => Vk::ETC2_R8G8B8A1_UNORM_BLOCK,
        0x9277 => Vk::ETC2_R8G8B8A1_SRGB_BLOCK,
        0x9278 => Vk::ETC2_R8G8B8A8_UNORM_BLOCK,
        0x9279 => Vk::ETC2_R8G8B8A8_SRGB_BLOCK,
        0x93b0..=0x93bd => astc(Vk::ASTC_4X4_UNORM_BLOCK, internal - 0x93b0),
        0x93d0..=0x93dd => astc(Vk::ASTC_4X4_SRGB_BLOCK, internal - 0x93d0),
        _ => return None,
    })
}

/// The texels that `glTexImage2D` would read, given this type and these formats.
fn plain(ty: u32, format: u32, internal: u32) -> Option<Texels> {
    const RGB: u32 = 0x1907;
    const RGBA: u32 = 0x1908;
    const RGBA_INTEGER: u32 = 0x8d99;
    let is_integer = matches!(format, 0x8d94 | 0x8228 | 0x8d98 | RGBA_INTEGER);
    let is_srgb = matches!(internal, 0x8c40..=0x8c47 | 0x8fbd | 0x8fbe);
    let unsigned = if is_integer { Encoding::Uint } else { Encoding::Unorm };
    let signed = if is_integer { Encoding::Sint } else { Encoding::Snorm };
    let packed = |format| Format::from_vk(format).map(Texels::of);
    let (encoding, bits) = match (ty, format) {
        (0x1400, _) => (signed, 8),
        // The second is a packed type whose bytes lie in the same order.
        (0x1401 | 0x8367, _) => (if is_srgb { Encoding::Srgb } else { unsigned }, 8),
        (0x1402, _) => (signed, 16),
        (0x1403, _) => (unsigned, 16),
        (0x1404, _) => (signed, 32),
        (0x1405, _) => (unsigned, 32),
        (0x1406, _) => (Encoding::Sfloat, 32),
        (0x140b | 0x8d61, _) => (Encoding::Sfloat, 16),
        (0x8033, RGBA) => return packed(Vk::R4G4B4A4_UNORM_PACK16),
        (0x8034, RGBA) => return packed(Vk::R5G5B5A1_UNORM_PACK16),
        (0x8363, RGB) => return packed(Vk::R5G6B5_UNORM_PACK16),
        (0x8368, RGBA) => return packed(Vk::A2B10G10R10_UNORM_PACK32),
        (0x8368, RGBA_INTEGER) => return packed(Vk::A2B10G10R10_UINT_PACK32),
        (0x8c3b, RGB) => return packed(Vk::B10G11R11_UFLOAT_PACK32),
        (0x8c3e, RGB) => return packed(Vk::E5B9G9R9_UFLOAT_PACK32),
        _ => return None,
    };
    let array = |count| Format::array(encoding, bits, count);
    // So many numbers to a texel, and which of them is red, green, blue and alpha.
    let arranged = |count, places: [Option<usize>; 4]| {
        let stored = array(count)?;
        let sources = places.map(|place| Some(stored.channels()[place?]));
        Some(Texels::Widened { size: stored.size(), sources, format: array(4)? })
    };
    match format {
        0x1903 | 0x8d94 => array(1).map(Texels::of),
        0x8227 | 0x8228 => array(2).map(Texels::of),
        RGB | 0x8d98 => array(3).map(Texels::of),
        RGBA | RGBA_INTEGER => array(4).map(Texels::of),
        // BGR, BGRA, ALPHA, LUMINANCE and LUMINANCE_ALPHA.
        0x80e0 => arranged(3, [Some(2), Some(1), Some(0), None]),
        0x80e1 => arranged(4, [2, 1, 0, 3].map(Some)),
        0x1906 => arranged(1, [None, None, None, Some(0)]),
        0x1909 => arranged(1, [Some(0), Some(0), Some(0), None]),
        0x190a => arranged(2, [0, 0, 0, 1].map(Some)),
        _ => None,
    }
}
