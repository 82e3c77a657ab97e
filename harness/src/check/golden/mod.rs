//! Compares a picture with its golden. Works on pictures in memory, and opens no file.

#[cfg(feature = "flip")]
mod flip;
mod grade;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::emitter::Diagnostic;
use crate::picture::{Picture, Stored};
use crate::scene::{Margin, Tolerance};
use crate::texel::{Encoding, Format, Number};
use grade::Grader;

/// Why a picture does not match its golden.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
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
    let grader = Grader::new(actual.format, tolerance);
    let tally = grader.tally(golden, actual);
    if tally.differing == 0 {
        return None;
    }
    let flip = match tolerance.flip.map(|_| mean_flip_error(golden, actual)).transpose() {
        Ok(flip) => flip,
        Err(reason) => return incomparable(reason.into()),
    };
    if tally.beyond <= tolerance.pixels && flip <= tolerance.flip {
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
        flip,
        normalized: actual.format.is_normalized(),
    }))
}

#[cfg(feature = "flip")]
use flip::mean_flip_error;

#[cfg(not(feature = "flip"))]
fn mean_flip_error(_: &Picture, _: &Picture) -> Result<f64, &'static str> {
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

/// A PNG that dims `golden`, with pixels past the margin in red and other changed ones in blue.
pub(crate) fn diff_png(golden: &Picture, actual: &Picture, tolerance: Tolerance) -> Result<Vec<u8>, Diagnostic> {
    const GREYS: u8 = 64;
    let greys = (0..GREYS).map(|level| [16 + level; 3]);
    let palette: Vec<_> = greys.chain([[60, 130, 255], [255, 40, 40]]).collect();
    let grader = Grader::new(actual.format, tolerance);
    let (size, plain) = (actual.format.size(), matches!(actual.format.channels(), [first, _, _, _] if first.bits == 8));
    let grey = |texel: &[u8]| match texel {
        &[red, green, blue, _] if plain => ((u16::from(red) + 2 * u16::from(green) + u16::from(blue)) / 16) as u8,
        _ => {
            let [red, green, blue, _] = golden.format.decode(texel);
            ((red + 2.0 * green + blue).clamp(0.0, 4.0) / 4.0 * f64::from(GREYS - 1)) as u8
        }
    };
    let mut indices: Vec<u8> = golden.texels.chunks_exact(size).map(grey).collect();
    grader.each_difference(golden, actual, |at, grade| {
        indices[at] = if grade.is_beyond { GREYS + 1 } else { GREYS };
    });
    crate::picture::indexed_png(actual.width, actual.height, &palette, &indices)
}

/// `(1.0, 0.502, 0.0, 1.0)`, with the channels that the format has.
pub(crate) fn spell_pixel(picture: &Picture, x: u32, y: u32) -> String {
    let values = picture.pixel(x, y).into_iter().take(picture.format.channels().len());
    format!("({})", values.map(|value| spell(picture.format, value)).collect::<Vec<_>>().join(", "))
}

fn spell(format: Format, value: f64) -> String {
    match format.encoding() {
        Encoding::Sfloat | Encoding::Ufloat => Number::Float(value).to_string(),
        Encoding::Unorm | Encoding::Snorm | Encoding::Srgb => {
            // Enough decimals to tell neighbouring values apart.
            format!(
                "{value:.*}",
                format.channels().iter().map(|channel| channel.bits).max().unwrap_or(8) as usize / 3 + 1
            )
        }
        _ => value.to_string(),
    }
}

/// Rounds up to three significant digits, so that the number shown is itself enough.
fn round_up(value: f64) -> f64 {
    let nearest = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
    if nearest(value) >= value {
        nearest(value)
    } else {
        nearest(value + 10f64.powf(value.log10().floor() - 2.0) / 2.0)
    }
}

/// An amount as a scene would write it: `"3/255"` or `0.0012`.
fn amount(value: f64) -> String {
    let steps = (value * 255.0).round();
    let is_steps = (1.0..255.0).contains(&steps) && (value * 255.0 - steps).abs() < 1e-12;
    if is_steps { format!("\"{steps}/255\"") } else { round_up(value).to_string() }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("there is no golden"),
            Self::Incomparable { reason } => f.write_str(reason),
            Self::Pixels(difference) => difference.fmt(f),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe(f, GOLDEN_AND_ACTUAL)
    }
}

/// What the expected picture and the one that is judged are usually called.
pub(crate) const GOLDEN_AND_ACTUAL: [&str; 2] = ["golden", "actual"];

impl Difference {
    /// Says it in words, with these names for the two pictures.
    pub(crate) fn describe(&self, f: &mut impl fmt::Write, [first, second]: [&str; 2]) -> fmt::Result {
        let Self { pixels, differing, beyond, worst: [x, y], worst_values: [golden, actual], .. } = self;
        if let Some((mean, limit)) = self.flip.zip(self.tolerance.flip).filter(|(mean, limit)| mean > limit) {
            write!(f, "the mean FLIP error is {mean:.4}, past {limit}, and {differing} of {pixels} pixels differ")?;
            if round_up(mean) < 1.0 {
                write!(f, "\nit would pass with flip = {}", round_up(mean))?;
            }
            if *beyond <= self.tolerance.pixels {
                return Ok(());
            }
            writeln!(f)?;
        }
        let margin = amount(self.margin.absolute);
        write!(f, "{differing} of {pixels} pixels differ, {beyond} by more than {}", margin.trim_matches('"'))?;
        if self.margin.relative > 0.0 {
            write!(f, " plus {} of the value", self.margin.relative)?;
        }
        if self.tolerance.pixels > 0 {
            write!(f, " ({} may)", self.tolerance.pixels)?;
        }
        write!(f, "\nthe worst pixel is ({x}, {y}): {first} {golden}, {second} {actual}")?;
        if self.needed.is_none() {
            f.write_str("\nno margin admits a NaN or a changed infinity")?;
        }
        // A tolerance that would admit any picture is refused, so it is not offered.
        let margin = self.needed.filter(|&needed| !self.normalized || round_up(needed) < 1.0);
        let margin = margin.map(|needed| format!("tolerance = {}", amount(needed)));
        let count = (beyond < pixels).then(|| format!("pixels = {beyond}"));
        let offers: Vec<_> = margin.into_iter().chain(count).collect();
        if offers.is_empty() { Ok(()) } else { write!(f, "\nit would pass with {}", offers.join(", or with ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::texel::Named;

    /// 70 by 3 pixels of `fill`, but for `odd` at (66, 1).
    fn picture(format: &str, fill: [f64; 4], odd: [f64; 4]) -> Picture {
        let (format, mut texels) = (Format::from_name(format).unwrap(), Vec::new());
        (0..210).for_each(|at| format.encode(if at == 136 { odd } else { fill }, &mut texels));
        Picture { width: 70, height: 3, format, texels }
    }

    fn difference(format: &str, fill: [f64; 4], odd: [f64; 4], tolerance: Tolerance) -> Option<Difference> {
        compare(&picture(format, fill, fill), &picture(format, fill, odd), tolerance).map(|mismatch| match mismatch {
            Mismatch::Pixels(difference) => difference,
            other => panic!("{other}"),
        })
    }

    #[test]
    fn each_channel_may_be_off_by_two_and_no_more() {
        for format in ["R8G8B8A8_UNORM", "B8G8R8A8_SRGB", "R16G16B16A16_UNORM"] {
            for channel in 0..4 {
                let off_by = |steps: f64| {
                    let mut odd = [0.4; 4];
                    odd[channel] += steps / 255.0;
                    difference(format, [0.4; 4], odd, Tolerance::default())
                };
                assert_eq!([off_by(2.0), off_by(-2.0)], [None, None], "{format}");
                let found = off_by(-3.0).unwrap();
                assert_eq!((found.worst, found.differing, found.beyond), ([66, 1], 1, 1), "{format}");
            }
        }
    }

    #[test]
    fn no_tolerance_that_checks_nothing_is_suggested() {
        for (format, fill, odd, offer) in [
            ("R8_UNORM", 0.0, 0.2, Some("tolerance = \"51/255\", or with pixels = 1")),
            ("R8_UNORM", 0.0, 1.0, Some("pixels = 1")),
            ("R16_UNORM", 0.0, 0.9999, Some("pixels = 1")),
            ("R8_UNORM", 0.2, 0.2, Some("tolerance = \"51/255\"")),
            ("R8_UNORM", 1.0, 1.0, None),
            ("R8_UINT", 9.0, 9.0, Some("tolerance = 9")),
        ] {
            let (golden, actual) = (picture(format, [0.0; 4], [0.0; 4]), picture(format, [fill; 4], [odd; 4]));
            let text = compare(&golden, &actual, Tolerance::default()).unwrap().to_string();
            assert_eq!(text.split_once("it would pass with ").map(|(_, offer)| offer), offer, "{text}");
        }
    }

    #[test]
    fn the_suggested_tolerances_pass() {
        for (format, odd) in [("R8G8B8A8_UNORM", 0.77), ("R8_SNORM", -0.3), ("R32_SFLOAT", 1234.5), ("R16_UINT", 9.0)] {
            let check = |tolerance| difference(format, [0.0; 4], [odd; 4], tolerance);
            let needed = round_up(check(Tolerance::default()).unwrap().needed.unwrap());
            assert_eq!(check(Tolerance { margin: Some(Margin::absolute(needed)), ..Tolerance::default() }), None);
            assert!(
                check(Tolerance { margin: Some(Margin::absolute(needed * 0.98)), ..Tolerance::default() }).is_some()
            );
            assert_eq!(check(Tolerance { pixels: 1, ..Tolerance::default() }), None);
        }
    }

    #[test]
    fn the_suggested_margin_covers_what_the_relative_one_admitted() {
        let [golden, actual] =
            [(1000.0, 0.0), (1000.5, 0.25)].map(|(fill, odd)| picture("R32_SFLOAT", [fill; 4], [odd; 4]));
        let found = compare(&golden, &actual, Tolerance::default());
        assert!(matches!(
            found,
            Some(Mismatch::Pixels(Difference { beyond: 1, worst: [66, 1], needed: Some(0.5), .. }))
        ));
    }

    #[test]
    fn integers_are_exact() {
        for format in ["R8G8B8A8_UINT", "R32_SINT"] {
            assert!(difference(format, [7.0; 4], [8.0; 4], Tolerance::default()).is_some());
        }
        let wide = |bits: u64| Picture {
            width: 1,
            height: 1,
            format: Format::from_name("R64_UINT").unwrap(),
            texels: bits.to_le_bytes().into(),
        };
        assert!(compare(&wide(1 << 60), &wide((1 << 60) + 1), Tolerance::default()).is_some());
    }

    #[test]
    fn nan_differs_even_from_itself() {
        for format in ["R16G16B16A16_SFLOAT", "R32_SFLOAT", "B10G11R11_UFLOAT_PACK32"] {
            let nan = picture(format, [0.5; 4], [f64::NAN, 0.5, 0.5, 0.5]);
            let found = compare(&nan, &nan, Tolerance::default());
            assert!(matches!(found, Some(Mismatch::Pixels(Difference { beyond: 1, needed: None, .. }))), "{format}");
            let infinite = picture(format, [0.5; 4], [f64::INFINITY; 4]);
            assert_eq!(compare(&infinite, &infinite, Tolerance::default()), None);
        }
    }

    #[cfg(feature = "flip")]
    #[test]
    fn flip_forgives_a_speck_but_not_a_tint_or_alpha() {
        let (flip, grey) = (Tolerance { flip: Some(0.05), ..Tolerance::default() }, [0.5, 0.5, 0.5, 1.0]);
        assert_eq!(difference("R8G8B8A8_UNORM", grey, [0.6, 0.6, 0.6, 1.0], flip), None);
        assert!(difference("R8G8B8A8_UNORM", grey, [0.5, 0.5, 0.5, 0.9], flip).is_some());
        assert!(difference("R32G32B32A32_SFLOAT", grey, [f64::NAN, 0.5, 0.5, 1.0], flip).is_some());
        for (format, tint) in [("R8G8B8A8_UNORM", [0.7, 0.5, 0.5, 1.0]), ("R16G16B16A16_SFLOAT", [2.0, 0.5, 0.5, 1.0])]
        {
            assert!(compare(&picture(format, grey, grey), &picture(format, tint, tint), flip).is_some());
        }
    }
}
