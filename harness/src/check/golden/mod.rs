//! Compares a picture with its golden. Works on pictures in memory, and opens no file.

mod content;
mod diff;
#[cfg(feature = "flip")]
mod flip;
mod grade;
#[cfg(test)]
mod tests;
mod text;

use serde::{Deserialize, Serialize};

use crate::picture::{Picture, Stored};
use crate::scene::{Margin, Tolerance};
pub(crate) use diff::Diff;
pub use diff::Mark;
use grade::Grader;
pub(crate) use text::{GOLDEN_AND_ACTUAL, spell_pixel};

/// Why a picture does not match its golden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[allow(clippy::large_enum_variant, reason = "users match on it, and there is one for each failed picture")]
pub enum Mismatch {
    /// There is no golden.
    Missing,
    /// The two cannot be compared: a file is unreadable, or their sizes or formats differ.
    Incomparable {
        /// What stands in the way.
        reason: String,
    },
    /// Their pixels differ by more than the tolerance.
    Pixels(Difference),
    /// They are buffers, whose numbers differ by more than the tolerance.
    Values {
        /// How many do.
        differing: u64,
        /// The first few.
        first: Vec<ValueDifference>,
    },
}

/// A number of a buffer that is not its golden's. The values are text, since JSON has no NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueDifference {
    /// Its member, such as `particles[3].velocity.y`, or else its byte.
    pub name: String,
    /// Its value in the golden.
    pub golden: String,
    /// Its value now.
    pub actual: String,
}

/// How two pictures of one size and format differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// Pixels in each picture.
    pub pixels: u64,
    /// Pixels that differ at all.
    pub differing: u64,
    /// Pixels that differ by more than the margin.
    pub beyond: u64,
    /// The margin that they were held to.
    pub margin: Margin,
    /// The tolerance as it was given.
    pub tolerance: Tolerance,
    /// The first of the pixels that are furthest off, from the top left.
    pub worst: [u32; 2],
    /// Its channels in the golden and in the actual picture, as text, since JSON has no NaN.
    pub worst_values: [String; 2],
    /// The absolute margin that would admit every pixel. `None` if a NaN or an infinity differs.
    pub needed: Option<f64>,
    /// The mean FLIP error, if the tolerance asks for that.
    pub flip: Option<f64>,
    /// Whether the channels count from 0 to 1, so that a margin of 1 would admit any picture.
    #[serde(default)]
    pub normalized: bool,
    /// Whether some pixels are past the default margin only as the golden's content narrows it.
    #[serde(default)]
    pub narrowed: bool,
    /// What it was narrowed to at the worst pixel, if that is one of them.
    #[serde(default)]
    pub narrowed_to: Option<f64>,
    /// The greatest mean FLIP error in a square of 12 pixels a side, and the middle of that square.
    #[serde(default)]
    pub flip_patch: Option<(f64, [u32; 2])>,
    /// The device and driver that drew the golden, if they are known not to be those that drew the picture.
    #[serde(default)]
    pub golden_device: Option<String>,
}

/// FLIP errors, from 0 to 1.
#[derive(Clone, Copy)]
struct FlipError {
    mean: f64,
    /// The greatest mean in a small square, and the middle of that.
    patch: f64,
    patch_at: [u32; 2],
}

/// The least `flip` that admits these errors. A patch may be off by the square root of what the whole may.
fn flip_needed(mean: f64, patch: f64) -> f64 {
    mean.max(patch * patch)
}

/// Why `actual` does not match `golden`, or `None` if it does.
///
/// A NaN matches nothing, not even a NaN in the golden.
#[must_use]
pub fn compare(golden: &Picture, actual: &Picture, tolerance: Tolerance) -> Option<Mismatch> {
    let incomparable = |reason: String| Some(Mismatch::Incomparable { reason });
    if let Err(error) = golden.check_length().and(actual.check_length()) {
        return incomparable(error.message);
    }
    if (golden.width, golden.height) != (actual.width, actual.height) {
        let [from, to] = [golden, actual].map(|picture| format!("{}x{}", picture.width, picture.height));
        return incomparable(format!("the size changed from {from} to {to}"));
    }
    if golden.format != actual.format {
        return incomparable(format!("the format changed from {} to {}", golden.format, actual.format));
    }
    let grader = Grader::new(golden, tolerance);
    let tally = grader.tally(actual);
    if tally.differing == 0 {
        return None;
    }
    let flip = match tolerance.flip_for(actual.format).map(|_| flip_error(golden, actual)).transpose() {
        Ok(flip) => flip,
        Err(reason) => return incomparable(reason.into()),
    };
    if tally.beyond <= tolerance.pixels && flip.map(|flip| flip_needed(flip.mean, flip.patch)) <= tolerance.flip {
        return None;
    }
    let [x, y] = [tally.worst % actual.width as usize, tally.worst / actual.width as usize].map(|at| at as u32);
    Some(Mismatch::Pixels(Difference {
        pixels: u64::from(actual.width) * u64::from(actual.height),
        differing: tally.differing,
        beyond: tally.beyond,
        margin: grader.margin,
        tolerance,
        worst: [x, y],
        worst_values: [golden, actual].map(|picture| spell_pixel(picture, x, y)),
        needed: Some(tally.distance).filter(|distance| distance.is_finite()),
        flip: flip.map(|flip| flip.mean),
        normalized: actual.format.is_normalized(),
        narrowed: tally.is_any_narrowed,
        narrowed_to: tally.narrowed,
        flip_patch: flip.map(|flip| (flip.patch, flip.patch_at)),
        golden_device: None,
    }))
}

#[cfg(feature = "flip")]
use flip::flip_error;

#[cfg(not(feature = "flip"))]
fn flip_error(_: &Picture, _: &Picture) -> Result<FlipError, &'static str> {
    Err("this build has no FLIP: turn on shaderproof's `flip` feature")
}

/// The picture that a golden file holds, taken as the format of `actual` if the file has lost its
/// tag and its samples allow that.
pub(crate) fn golden_picture(file: Stored, actual: &Picture) -> Picture {
    // An optimiser drops a PNG to 8 bits only if that loses nothing.
    let fits_depth = |file: &Stored| !file.is_shallow_png() || actual.fits_shallow_png();
    if file.format().is_some() || !fits_depth(&file) {
        return file.into_picture();
    }
    file.take_as(actual.format).unwrap_or_else(|file| file.into_picture())
}
