//! NVIDIA's FLIP metric, which models what a viewer sees when flipping between two pictures.

use nv_flip::{DEFAULT_PIXELS_PER_DEGREE, FlipImageRgb8};

use crate::picture::Picture;
use crate::texel::{Encoding, linear_to_srgb};

/// FLIP needs some 150 bytes a pixel.
const MAX_PIXELS: u64 = 4096 * 4096;

/// The mean error, from 0 to 1.
pub(super) fn mean_flip_error(golden: &Picture, actual: &Picture) -> Result<f64, &'static str> {
    if actual.format.is_integer() {
        return Err("FLIP compares colours, and this picture holds integers");
    }
    if u64::from(actual.width) * u64::from(actual.height) > MAX_PIXELS {
        return Err("the picture is past FLIP's limit of 4096x4096 pixels");
    }
    let errors = nv_flip::flip(displayed(golden), displayed(actual), DEFAULT_PIXELS_PER_DEGREE).to_vec();
    Ok(errors.iter().map(|&error| f64::from(error)).sum::<f64>() / errors.len() as f64)
}

/// The picture as a screen would show it. Floats are tone-mapped, so that values past 1 still count.
fn displayed(picture: &Picture) -> FlipImageRgb8 {
    let shown = |value: f64| match picture.format.encoding() {
        Encoding::Sfloat | Encoding::Ufloat => linear_to_srgb(1.0 - 1.0 / (1.0 + value.max(0.0))),
        Encoding::Snorm => value / 2.0 + 0.5,
        _ => value,
    };
    let pixels = picture.texels.chunks_exact(picture.format.size()).map(|texel| picture.format.decode(texel));
    let colors = pixels.flat_map(|[red, green, blue, _]| [red, green, blue]);
    let bytes: Vec<u8> = colors.map(|value| (shown(value) * 255.0).round() as u8).collect();
    FlipImageRgb8::with_data(picture.width, picture.height, &bytes)
}
