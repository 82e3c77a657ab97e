//! Puts a mismatch into words.

use std::fmt;

use super::{Difference, Mismatch, flip_needed};
use crate::picture::Picture;
use crate::texel::{Channel, Encoding, Format, Number};

/// `(1.0, 0.502, 0.0, 1.0)`, with the channels that the format has.
pub(crate) fn spell_pixel(picture: &Picture, x: u32, y: u32) -> String {
    let pixel = picture.pixel(x, y);
    let mut channels = picture.format.channels().to_vec();
    channels.sort_by_key(|channel| channel.index());
    let values = channels.into_iter().map(|channel| spell(picture.format, channel, pixel[channel.index()]));
    format!("({})", values.collect::<Vec<_>>().join(", "))
}

fn spell(format: Format, channel: Channel, value: f64) -> String {
    match format.encoding() {
        Encoding::Sfloat | Encoding::Ufloat => Number::Float(channel.shortest(value)).to_string(),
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
pub(super) fn round_up(value: f64) -> f64 {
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
            Self::Values { differing, first } => {
                write!(f, "{differing} of the buffer's numbers differ")?;
                first.iter().try_for_each(|value| {
                    write!(f, "\n`{}`: golden {}, actual {}", value.name, value.golden, value.actual)
                })
            }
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
    pub(crate) fn describe(&self, f: &mut impl fmt::Write, sides: [&str; 2]) -> fmt::Result {
        let mut lines = Vec::from_iter(self.flip_fault());
        let mut offers = Vec::new();
        if self.beyond > self.tolerance.pixels {
            lines.extend(self.margin_fault(sides));
            offers.extend(self.wider_margins());
        } else {
            offers.extend(self.wider_flip());
        }
        // On the device that drew the golden, a difference is a change, and no tolerance should hide it.
        if let Some(device) = &self.golden_device {
            lines.push(format!("the golden was drawn by another device or driver: {device}"));
            if !offers.is_empty() {
                lines.push(format!("it would pass with {}", offers.join(", or with ")));
            }
        }
        f.write_str(&lines.join("\n"))
    }

    fn flip_fault(&self) -> Option<String> {
        let (mean, limit) = self.flip.zip(self.tolerance.flip)?;
        let count = format!("{} of {} pixels differ", self.differing, self.pixels);
        if mean > limit {
            return Some(format!("the mean FLIP error is {mean:.4}, past {limit}, and {count}"));
        }
        let (patch, [x, y]) = self.flip_patch.filter(|&(patch, _)| flip_needed(mean, patch) > limit)?;
        let most = limit.sqrt();
        Some(format!(
            "the FLIP error around ({x}, {y}) is {patch:.3}, past {most:.3}; its mean is {mean:.4}, and {count}"
        ))
    }

    fn margin_fault(&self, [first, second]: [&str; 2]) -> Vec<String> {
        let Self { pixels, differing, beyond, worst: [x, y], worst_values: [golden, actual], .. } = self;
        let mut count = format!("{differing} of {pixels} pixels differ, {beyond} by more than ");
        if self.narrowed {
            count += "the default for what the golden holds";
        } else {
            count += amount(self.margin.absolute).trim_matches('"');
            if self.margin.relative > 0.0 {
                count += &format!(" plus {} of the value", self.margin.relative);
            }
        }
        if self.tolerance.pixels > 0 {
            count += &format!(" ({} may)", self.tolerance.pixels);
        }
        let mut worst = format!("the worst pixel is ({x}, {y}): {first} {golden}, {second} {actual}");
        if let Some(margin) = self.narrowed_to {
            worst += &format!("; it may be off by {}", round_up(margin));
        }
        let mut lines = vec![count, worst];
        if self.needed.is_none() {
            lines.push("no margin admits a NaN or a changed infinity".into());
        }
        lines
    }

    /// A tolerance that would admit any picture is refused, so it is not offered.
    fn wider_margins(&self) -> impl Iterator<Item = String> {
        let margin = self.needed.filter(|&needed| !self.normalized || round_up(needed) < 1.0);
        let margin = margin.map(|needed| format!("tolerance = {}", amount(needed)));
        let count = (self.beyond < self.pixels).then(|| format!("pixels = {}", self.beyond));
        margin.into_iter().chain(count).filter(|_| self.flip_fault().is_none())
    }

    fn wider_flip(&self) -> Option<String> {
        let needed = round_up(flip_needed(self.flip?, self.flip_patch.map_or(0.0, |(patch, _)| patch)));
        (needed < 1.0).then(|| format!("flip = {needed}"))
    }
}
