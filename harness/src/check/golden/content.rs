//! Narrows the default margin to what a golden holds, so that a faint or distant object cannot go unnoticed.
//!
//! The format's margin suits values that span 0 to 1. Depth crowds near 1, and velocities near 0. What drivers
//! differ by shrinks with the values, their range and their slope, and so does the margin here.

use crate::picture::Picture;
use crate::texel::Channel;

/// Steps of the format that rounding may take.
const STEPS: f64 = 2.0;
/// Of the step to a neighbouring pixel: for where vertices snap to, filter weights and a depth bias by slope.
const OF_CONTRAST: f64 = 1.0 / 4.0;
/// Of a colour's value, but no more than [`AT_MOST_OF_RANGE`]: for the precision of functions and of earlier passes.
const OF_VALUE: f64 = 1.0 / 32.0;
const AT_MOST_OF_RANGE: f64 = 1.0 / 8.0;
/// Of a channel's range: for values near zero, which large ones have cancelled to.
const OF_RANGE: f64 = 1.0 / 4096.0;
/// The same in a normalised target, where a driver may filter and blend at 8 bits.
const OF_NORMALIZED_RANGE: f64 = 1.0 / 256.0;
/// Of the greatest colour value: for noise in a channel that should be constant.
const OF_PEAK: f64 = 1.0 / 65536.0;
/// Of a depth: for the float arithmetic of projection and clipping.
const OF_DEPTH: f64 = 1.0 / 262_144.0;

/// What a golden holds, channel by channel.
pub(super) struct Content<'a> {
    golden: &'a Picture,
    /// From the least finite value to the greatest, by [`Channel::index`].
    ranges: [f64; 4],
    /// The greatest magnitude in any channel but alpha, up to 1.
    peak: f64,
}

impl<'a> Content<'a> {
    pub fn of(golden: &'a Picture) -> Self {
        let size = golden.format.size();
        let mut ranges = [0.0; 4];
        let mut peak = 0.0f64;
        for channel in golden.format.channels().iter().filter(|channel| channel.is_fine()) {
            let read = channel.reader(golden.texels.len() / size, |value| value);
            let values = golden.texels.chunks_exact(size).map(read).filter(|value| value.is_finite());
            let [least, most] =
                values.fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(value), most.max(value)]);
            if least <= most {
                ranges[channel.index()] = most - least;
                if channel.letter != 'A' {
                    peak = peak.max(most.max(-least));
                }
            }
        }
        Self { golden, ranges, peak: if peak > 0.0 { peak.min(1.0) } else { 1.0 } }
    }

    /// How far a channel may be off where the golden has `value`, whatever its neighbours hold.
    pub fn margin(&self, channel: Channel, value: f64) -> f64 {
        let range = self.ranges[channel.index()];
        let magnitude = value.abs();
        let rounding = STEPS * channel.step(value);
        if channel.letter == 'D' {
            return rounding + OF_DEPTH * magnitude + OF_RANGE * range;
        }
        let noise = rounding + OF_PEAK * self.peak;
        // All that a constant channel has to lose is its value.
        let at_stake = if range <= noise { magnitude } else { range };
        let of_range = if channel.encoding.is_float() { OF_RANGE } else { OF_NORMALIZED_RANGE };
        noise + (OF_VALUE * magnitude).min(AT_MOST_OF_RANGE * at_stake) + of_range * range.min(1.0)
    }

    /// How much further it may be off at the pixel of index `at`, for the golden's slope there.
    pub fn for_slope(&self, channel: Channel, at: usize, value: f64) -> f64 {
        let Picture { width, height, format, texels } = self.golden;
        let [width, height] = [*width as usize, *height as usize];
        let around = |middle: usize, count: usize| middle.saturating_sub(1)..count.min(middle + 2);
        let neighbours = around(at / width, height).flat_map(|y| around(at % width, width).map(move |x| y * width + x));
        let steps = neighbours.map(|at| (channel.value(channel.load(&texels[at * format.size()..])) - value).abs());
        OF_CONTRAST * steps.filter(|step| step.is_finite()).fold(0.0, f64::max)
    }
}
