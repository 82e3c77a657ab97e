//! NVIDIA's FLIP metric, which models what a viewer sees when flipping between two pictures.

use nv_flip::{DEFAULT_PIXELS_PER_DEGREE, FlipImageRgb8};

use super::FlipError;
use crate::picture::Picture;
use crate::texel::{Encoding, linear_to_srgb};

/// FLIP needs some 150 bytes a pixel.
const MAX_PIXELS: u64 = 4096 * 4096;
/// The most exposures at which a float picture is seen.
const MAX_EXPOSURES: f32 = 32.0;
/// The side of the squares over which the error is also averaged. It forgives a lone pixel, and not a dozen.
const PATCH: usize = 12;

type Colors = Vec<[f32; 3]>;

pub(super) fn flip_error(golden: &Picture, actual: &Picture) -> Result<FlipError, &'static str> {
    if actual.format.is_integer() {
        return Err("FLIP compares colours, and this picture holds integers");
    }
    if u64::from(actual.width) * u64::from(actual.height) > MAX_PIXELS {
        return Err("the picture is past FLIP's limit of 4096x4096 pixels");
    }
    let mut errors = Errors::new(actual.width, actual.height);
    let both = [golden, actual].map(colors);
    match actual.format.encoding() {
        Encoding::Sfloat | Encoding::Ufloat => {
            let signs = if both.iter().flatten().flatten().any(|&value| value < 0.0) { 2 } else { 1 };
            for scale in exposures(&both).map(f32::exp2) {
                // Light is never negative, so values below zero are seen as a picture of their own.
                for sign in [1.0, -1.0].into_iter().take(signs) {
                    errors.look(&both, |value| linear_to_srgb(tone_mapped(value * scale * sign).into()) as f32);
                }
            }
        }
        Encoding::Snorm => errors.look(&both, |value| value / 2.0 + 0.5),
        _ => errors.look(&both, |value| value),
    }
    Ok(errors.pooled())
}

/// The margin judges NaN and infinities.
fn colors(picture: &Picture) -> Colors {
    let color = |texel| {
        let [red, green, blue, _] = picture.format.decode(texel);
        [red, green, blue].map(|value| Some(value as f32).filter(|value| value.is_finite()).unwrap_or(0.0))
    };
    picture.texels.chunks_exact(picture.format.size()).map(color).collect()
}

/// The ACES curve that HDR-FLIP uses.
fn tone_mapped(value: f32) -> f32 {
    let x = 0.6 * value.clamp(0.0, 1e6);
    (x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)).min(1.0)
}

/// HDR-FLIP's exposures, in stops: from the one that makes the golden's brightest pixel bright, to the one
/// that makes its median pixel so.
fn exposures(both: &[Colors; 2]) -> impl Iterator<Item = f32> {
    /// What is tone-mapped to 0.85.
    const BRIGHT: f32 = 2.118_874;
    let luminance = |[red, green, blue]: &[f32; 3]| 0.2126 * red.abs() + 0.7152 * green.abs() + 0.0722 * blue.abs();
    // A black golden has no exposure of its own.
    let lit = both.iter().find(|colors| colors.iter().any(|color| luminance(color) > 0.0));
    let mut luminances: Vec<f32> = lit.map_or(vec![1.0], |colors| colors.iter().map(luminance).collect());
    let brightest = luminances.iter().copied().fold(0.0, f32::max);
    if median(&mut luminances) == 0.0 {
        luminances.retain(|&luminance| luminance > 0.0);
    }
    let first = BRIGHT.log2() - brightest.log2();
    let last = BRIGHT.log2() - median(&mut luminances).log2();
    let count = if last > first { (last - first).ceil().clamp(2.0, MAX_EXPOSURES) } else { 1.0 };
    (0..count as u32).map(move |at| (first + (last - first) * at as f32 / (count - 1.0).max(1.0)).min(127.0))
}

fn median(values: &mut [f32]) -> f32 {
    *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// The greatest error that each pixel has shown so far.
struct Errors {
    width: u32,
    height: u32,
    worst: Vec<f32>,
}

impl Errors {
    fn new(width: u32, height: u32) -> Self {
        Self { width, height, worst: vec![0.0; width as usize * height as usize] }
    }

    /// Compares the two as a screen would show them. `shown` gives a channel's sRGB value, from 0 to 1.
    fn look(&mut self, both: &[Colors; 2], shown: impl Fn(f32) -> f32) {
        let [golden, actual] = both.each_ref().map(|colors| {
            let bytes: Vec<u8> = colors.iter().flatten().map(|&value| (shown(value) * 255.0).round() as u8).collect();
            FlipImageRgb8::with_data(self.width, self.height, &bytes)
        });
        let errors = nv_flip::flip(golden, actual, DEFAULT_PIXELS_PER_DEGREE).to_vec();
        self.worst.iter_mut().zip(errors).for_each(|(worst, error)| *worst = worst.max(error));
    }

    fn pooled(&self) -> FlipError {
        let width = self.width as usize;
        let patch_width = PATCH.min(width);
        let patch_height = PATCH.min(self.height as usize);
        let mean = self.worst.iter().map(|&error| f64::from(error)).sum::<f64>() / self.worst.len() as f64;
        let mut found = FlipError { mean, patch: 0.0, patch_at: [0; 2] };
        let rows: Vec<_> = self.worst.chunks_exact(width).collect();
        for (top, band) in rows.windows(patch_height).enumerate() {
            let columns: Vec<f32> = (0..width).map(|x| band.iter().map(|row| row[x]).sum()).collect();
            for (left, square) in columns.windows(patch_width).enumerate() {
                let patch = f64::from(square.iter().sum::<f32>()) / (patch_width * patch_height) as f64;
                if patch > found.patch {
                    found.patch = patch;
                    found.patch_at = [left + patch_width / 2, top + patch_height / 2].map(|at| at as u32);
                }
            }
        }
        found
    }
}
