//! Makes mip levels on the CPU, so that every driver gets the same.

use std::sync::LazyLock;

use super::{Channel, Encoding, Format, linear_to_srgb, srgb_to_linear};

/// A texel's channels in linear light, in the order of its format.
type Light = [f64; 4];

/// Shrinks each layer of a level with a box filter, in linear light.
pub(crate) fn next_mip(format: Format, texels: &[u8], from: [u32; 3], to: [u32; 3]) -> Vec<u8> {
    let [columns, rows, slices] = [0, 1, 2].map(|axis| shares(from[axis], to[axis]));
    let [width, height, depth] = from.map(|size| size as usize);
    let row_bytes = width * format.size();
    let decode = decoder(format, texels.len() / format.size());
    let mut line = vec![[0.0; 4]; width];
    let mut sums = vec![[0.0; 4]; columns.len()];
    let mut smaller = Vec::new();
    for layer in texels.chunks(row_bytes * height * depth) {
        for (slices, rows) in slices.iter().flat_map(|slices| rows.iter().map(move |rows| (slices, rows))) {
            sums.fill([0.0; 4]);
            for &(z, z_share) in slices {
                for &(y, y_share) in rows {
                    decode(&layer[(z * height + y) * row_bytes..][..row_bytes], &mut line);
                    for (sum, columns) in sums.iter_mut().zip(&columns) {
                        for &(x, x_share) in columns {
                            let share = x_share * y_share * z_share;
                            *sum = std::array::from_fn(|channel| sum[channel] + line[x][channel] * share);
                        }
                    }
                }
            }
            encode(format, &sums, &mut smaller);
        }
    }
    smaller
}

/// For each texel along an axis: the source texels under it, and the share of each. An odd size splits some.
fn shares(from: u32, to: u32) -> Vec<Vec<(usize, f64)>> {
    let width = f64::from(from) / f64::from(to);
    let under = |index: u32| {
        let start = f64::from(index) * width;
        let end = f64::from(index + 1) * width;
        let share = |source: usize| (source, (end.min(source as f64 + 1.0) - start.max(source as f64)) / width);
        (start as usize..(end.ceil() as usize).min(from as usize)).map(share).collect()
    };
    (0..to).map(under).collect()
}

fn is_srgb(channel: Channel) -> bool {
    channel.encoding == Encoding::Srgb && channel.letter != 'A'
}

/// Whether channel N is byte N of four, as in most textures.
fn is_four_bytes(format: Format) -> bool {
    format.channels().iter().map(|channel| (channel.shift, channel.bits)).eq([(0, 8), (8, 8), (16, 8), (24, 8)])
}

/// A reader of rows, for `count` texels in all.
fn decoder(format: Format, count: usize) -> impl Fn(&[u8], &mut [Light]) {
    let linear = |channel| move |value| if is_srgb(channel) { srgb_to_linear(value) } else { value };
    let readers: Vec<_> = format.channels().iter().map(|&channel| channel.reader(count, linear(channel))).collect();
    let tables: Option<[[f64; 256]; 4]> = (is_four_bytes(format) && count > 256)
        .then(|| std::array::from_fn(|channel| std::array::from_fn(|byte| readers[channel](&[byte as u8; 4]))));
    move |row, line| match &tables {
        Some(tables) => {
            for (light, texel) in line.iter_mut().zip(row.as_chunks::<4>().0) {
                *light = std::array::from_fn(|channel| tables[channel][usize::from(texel[channel])]);
            }
        }
        None => {
            for (light, texel) in line.iter_mut().zip(row.chunks_exact(format.size())) {
                light.iter_mut().zip(&readers).for_each(|(value, read)| *value = read(texel));
            }
        }
    }
}

fn encode(format: Format, row: &[Light], texels: &mut Vec<u8>) {
    let start = texels.len();
    texels.resize(start + row.len() * format.size(), 0);
    for (place, &channel) in format.channels().iter().enumerate() {
        let pairs = texels[start..].chunks_exact_mut(format.size()).zip(row.iter().map(|light| light[place]));
        let byte = channel.shift as usize / 8;
        match channel {
            _ if is_srgb(channel) => {
                let steps = &*SRGB_STEPS;
                pairs.for_each(|(texel, value)| texel[byte] = steps.byte_of(value));
            }
            _ if format.is_integer() => {
                pairs.for_each(|(texel, value)| channel.store(channel.bits_of(value.round()), texel))
            }
            _ => pairs.for_each(|(texel, value)| channel.store(channel.bits_of(value), texel)),
        }
    }
}

/// Encodes light as an sRGB byte with two look-ups, and no power.
struct SrgbSteps {
    /// The light at which each byte gives way to the next.
    ends: [f64; 256],
    /// The byte at the start of each of many equal parts of 0 to 1. No part holds two ends.
    starts: [u8; Self::PARTS + 1],
}

static SRGB_STEPS: LazyLock<SrgbSteps> = LazyLock::new(|| SrgbSteps {
    ends: std::array::from_fn(|byte| srgb_to_linear((byte as f64 + 0.5) / 255.0)),
    starts: std::array::from_fn(|part| (linear_to_srgb(part as f64 / SrgbSteps::PARTS as f64) * 255.0 + 0.5) as u8),
});

impl SrgbSteps {
    const PARTS: usize = 4096;

    fn byte_of(&self, light: f64) -> u8 {
        let byte = self.starts[((light * Self::PARTS as f64) as u32 as usize).min(Self::PARTS)];
        byte.saturating_add(u8::from(light >= self.ends[usize::from(byte)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::texel::Named;

    #[test]
    fn the_steps_encode_as_the_formula_does() {
        for light in (0..=100_003).map(|step| f64::from(step) / 100_003.0) {
            assert_eq!(SRGB_STEPS.byte_of(light), (linear_to_srgb(light) * 255.0 + 0.5) as u8, "{light}");
        }
    }

    #[test]
    fn black_and_white_average_in_linear_light_and_an_odd_size_splits_a_texel() {
        let srgb = Format::from_name("R8G8B8A8_SRGB").unwrap();
        let stripes = [[0; 4], [255; 4]].repeat(512).into_flattened();
        assert_eq!(next_mip(srgb, &stripes, [32, 32, 1], [16, 16, 1]), [188, 188, 188, 128].repeat(256));
        let integers = Format::from_name("R8_UINT").unwrap();
        assert_eq!(next_mip(integers, &[0, 0, 50, 0, 100], [5, 1, 1], [2, 1, 1]), [10, 50]);
    }
}
