//! Turns texels upside down.

/// Reverses the rows of each layer or slice.
pub(crate) fn flip_rows(texels: &[u8], texel_size: usize, [width, height, _]: [u32; 3]) -> Vec<u8> {
    let row = width as usize * texel_size;
    let mut flipped = Vec::with_capacity(texels.len());
    for layer in texels.chunks(row * height as usize) {
        layer.rchunks(row).for_each(|row| flipped.extend_from_slice(row));
    }
    flipped
}
