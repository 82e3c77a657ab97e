//! Turns compressed texels upside down, or else decodes them so that they can be.

use ash::vk::Format as Vk;

use super::{Encoding, Format};

/// Texels along a side of a BC block.
const SIDE: usize = 4;

/// The bits of a half block that give each of its four rows, at the end of its 64.
fn row_bits(format: Format) -> Option<&'static [usize]> {
    Some(match format.vk() {
        Vk::BC1_RGB_UNORM_BLOCK | Vk::BC1_RGB_SRGB_BLOCK | Vk::BC1_RGBA_UNORM_BLOCK | Vk::BC1_RGBA_SRGB_BLOCK => &[8],
        Vk::BC2_UNORM_BLOCK | Vk::BC2_SRGB_BLOCK => &[16, 8],
        Vk::BC3_UNORM_BLOCK | Vk::BC3_SRGB_BLOCK => &[12, 8],
        Vk::BC4_UNORM_BLOCK | Vk::BC4_SNORM_BLOCK => &[12],
        Vk::BC5_UNORM_BLOCK | Vk::BC5_SNORM_BLOCK => &[12, 12],
        _ => return None,
    })
}

/// Reverses the rows of each layer or slice and keeps the format. Blocks allow that in BC1 to BC5, if no row leaves its own.
pub(crate) fn flip_blocks(format: Format, texels: &[u8], [width, height, _]: [u32; 3]) -> Option<Vec<u8>> {
    let rows = SIDE.min(height as usize);
    let row_bits = row_bits(format).filter(|_| (height as usize).is_multiple_of(rows))?;
    let in_blocks = [width, height, 1].map(|texels| texels.div_ceil(SIDE as u32));
    let mut flipped = super::flip_rows(texels, format.size(), in_blocks);
    for (half, &bits) in flipped.as_chunks_mut().0.iter_mut().zip(row_bits.iter().cycle()) {
        let old = u64::from_le_bytes(*half);
        let mask = (1 << bits) - 1;
        let shift = |row: usize| 64 - (SIDE - row) * bits;
        let moved = |new: u64, row| new & !(mask << shift(row)) | (old >> shift(rows - 1 - row) & mask) << shift(row);
        *half = (0..rows).fold(old, moved).to_le_bytes();
    }
    Some(flipped)
}

/// The format that [`decode_blocks`] gives for a BC format.
pub(crate) fn decoded_format(format: Format) -> Option<Format> {
    match format.vk() {
        Vk::BC4_UNORM_BLOCK | Vk::BC4_SNORM_BLOCK => Format::array(format.encoding(), 8, 1),
        Vk::BC5_UNORM_BLOCK | Vk::BC5_SNORM_BLOCK => Format::array(format.encoding(), 8, 2),
        Vk::BC6H_UFLOAT_BLOCK | Vk::BC6H_SFLOAT_BLOCK => Format::array(Encoding::Sfloat, 16, 4),
        _ if format.compression() == Some(super::Compression::Bc) => Format::array(format.encoding(), 8, 4),
        _ => None,
    }
}

/// The texels of each layer or slice of a BC format. Those of BC6H and BC7 are just what a device reads.
pub(crate) fn decode_blocks(format: Format, blocks: &[u8], [width, height, _]: [u32; 3]) -> Option<Vec<u8>> {
    let size = decoded_format(format)?.size();
    let row = width as usize * size;
    let mut texels = Vec::new();
    let mut decoded = vec![0; SIDE * SIDE * size];
    for layer in blocks.chunks(format.bytes_in([width, height, 1]) as usize) {
        let start = texels.len();
        texels.resize(start + row * height as usize, 0);
        let bands = texels[start..].chunks_mut(SIDE * row);
        for (band, blocks) in bands.zip(layer.chunks(format.bytes_in([width, 1, 1]) as usize)) {
            for (left, block) in (0..row).step_by(SIDE * size).zip(blocks.chunks_exact(format.size())) {
                decode_block(format, block, &mut decoded);
                let length = (SIDE * size).min(row - left);
                for (line, part) in band.chunks_mut(row).zip(decoded.chunks(SIDE * size)) {
                    line[left..][..length].copy_from_slice(&part[..length]);
                }
            }
        }
    }
    Some(texels)
}

fn decode_block(format: Format, block: &[u8], texels: &mut [u8]) {
    let pitch = texels.len() / SIDE;
    let is_signed = matches!(format.encoding(), Encoding::Snorm | Encoding::Sfloat);
    match format.vk() {
        Vk::BC1_RGB_UNORM_BLOCK | Vk::BC1_RGB_SRGB_BLOCK => {
            bcdec_rs::bc1(block, texels, pitch);
            texels.chunks_exact_mut(4).for_each(|texel| texel[3] = u8::MAX);
        }
        Vk::BC1_RGBA_UNORM_BLOCK | Vk::BC1_RGBA_SRGB_BLOCK => bcdec_rs::bc1(block, texels, pitch),
        Vk::BC2_UNORM_BLOCK | Vk::BC2_SRGB_BLOCK => bcdec_rs::bc2(block, texels, pitch),
        Vk::BC3_UNORM_BLOCK | Vk::BC3_SRGB_BLOCK => bcdec_rs::bc3(block, texels, pitch),
        Vk::BC4_UNORM_BLOCK | Vk::BC4_SNORM_BLOCK => bcdec_rs::bc4(block, texels, pitch, is_signed),
        Vk::BC5_UNORM_BLOCK | Vk::BC5_SNORM_BLOCK => bcdec_rs::bc5(block, texels, pitch, is_signed),
        Vk::BC6H_UFLOAT_BLOCK | Vk::BC6H_SFLOAT_BLOCK => {
            let mut colors = [[0; 3]; SIDE * SIDE];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 3 * SIDE, is_signed);
            for (texel, [red, green, blue]) in texels.chunks_exact_mut(8).zip(colors) {
                let halves = [red, green, blue, half::f16::ONE.to_bits()];
                texel.copy_from_slice(halves.map(u16::to_le_bytes).as_flattened());
            }
        }
        _ => bcdec_rs::bc7(block, texels, pitch),
    }
}
