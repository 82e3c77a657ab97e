//! The rule for one pixel, and the walk that applies it to the pixels that differ.

use std::cell::OnceCell;

use super::content::Content;
use crate::picture::Picture;
use crate::scene::{Margin, Tolerance};
use crate::texel::{Channel, Encoding, Format};

/// Pixels that are passed over at once when their bytes are equal.
const RUN: usize = 64;

/// How a pixel differs.
#[derive(Clone, Copy)]
pub(super) struct Grade {
    /// How far off its worst channel is.
    pub distance: f64,
    /// Whether any channel is past the margin.
    pub is_beyond: bool,
    /// What the golden's content narrowed the margin to, if only that puts a channel past it.
    pub narrowed: Option<f64>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub differing: u64,
    pub beyond: u64,
    /// The index of the worst pixel.
    pub worst: usize,
    /// How far off that is.
    worst_distance: f64,
    /// How far off any pixel is, which under a relative margin may be further.
    pub distance: f64,
    /// [`Grade::narrowed`] of the worst pixel.
    pub narrowed: Option<f64>,
    /// Whether any pixel is past only a narrowed margin.
    pub is_any_narrowed: bool,
}

pub(super) struct Grader<'a> {
    golden: &'a Picture,
    format: Format,
    /// For the default margin. It is measured at the first difference that needs it.
    content: Option<OnceCell<Content<'a>>>,
    pub margin: Margin,
    /// FLIP judges the colour, which leaves alpha and NaN to the margin.
    skips_color: bool,
    /// Where each byte is an unsigned channel: the most steps that it may be off by, and a step's value.
    byte_steps: Option<(u8, f64)>,
    /// For a large picture of half floats: the value of each.
    halves: Option<Box<[f32; 1 << 16]>>,
}

impl<'a> Grader<'a> {
    pub fn new(golden: &'a Picture, tolerance: Tolerance) -> Self {
        let format = golden.format;
        let margin = tolerance.margin.unwrap_or(Margin::for_format(format));
        let content = tolerance.margin.is_none().then(OnceCell::new);
        let first = format.channels()[0];
        let skips_color = tolerance.flip_for(format).is_some();
        let is_bytes = format.channels().iter().all(|channel| channel.bits == 8)
            && matches!(first.encoding, Encoding::Unorm | Encoding::Srgb | Encoding::Uint);
        let byte_steps = (is_bytes && margin.relative == 0.0 && !skips_color).then(|| {
            let most = (0..=255).rfind(|&steps| margin.admits(0.0, first.value(steps))).unwrap_or(0);
            (most as u8, first.value(1))
        });
        let is_halves = first.encoding == Encoding::Sfloat && first.bits == 16 && golden.texels.len() >= 1 << 20;
        let halves = is_halves.then(|| Box::new(std::array::from_fn(|bits| first.value(bits as u64) as f32)));
        Self { golden, format, content, margin, skips_color, byte_steps, halves }
    }

    pub fn tally(&self, actual: &Picture) -> Tally {
        let mut tally = Tally::default();
        if let (Some((most, _)), 4) = (self.byte_steps, self.format.size()) {
            // Across drivers most pixels differ a little; counting them without a branch vectorises.
            let mut differing = 0;
            let mut beyond = false;
            for (golden, actual) in self.golden.texels.chunks(4 * RUN).zip(actual.texels.chunks(4 * RUN)) {
                if golden != actual {
                    beyond |= furthest(golden, actual) > most;
                    let pixels = golden.as_chunks::<4>().0.iter().zip(actual.as_chunks::<4>().0);
                    differing += pixels.map(|(a, b)| u32::from(a != b)).sum::<u32>() as u64;
                }
                if beyond {
                    break;
                }
            }
            if !beyond {
                return Tally { differing, ..tally };
            }
        }
        self.each_difference(actual, |at, Grade { distance, is_beyond, narrowed }| {
            tally.is_any_narrowed |= narrowed.is_some();
            tally.differing += 1;
            tally.beyond += u64::from(is_beyond);
            tally.distance = tally.distance.max(distance);
            if is_beyond && distance > tally.worst_distance {
                tally.worst = at;
                tally.worst_distance = distance;
                tally.narrowed = narrowed;
            }
        });
        tally
    }

    /// Calls `visit` with the index of each pixel that differs or holds a NaN, in order.
    pub fn each_difference(&self, actual: &Picture, mut visit: impl FnMut(usize, Grade)) {
        let size = self.format.size();
        let runs = self.golden.texels.chunks(RUN * size).zip(actual.texels.chunks(RUN * size)).enumerate();
        for (run, (golden, actual)) in
            runs.filter(|(_, (golden, actual))| golden != actual || self.may_hold_nan(actual))
        {
            for (at, (golden, actual)) in golden.chunks_exact(size).zip(actual.chunks_exact(size)).enumerate() {
                let at = run * RUN + at;
                let grade = match self.byte_steps {
                    Some((most, step)) => match furthest(golden, actual) {
                        0 => None,
                        steps => {
                            Some(Grade { distance: f64::from(steps) * step, is_beyond: steps > most, narrowed: None })
                        }
                    },
                    None => self.plainly_beyond(golden, actual).or_else(|| self.grade(at, golden, actual)),
                };
                if let Some(grade) = grade {
                    visit(at, grade);
                }
            }
        }
    }

    /// Whether any float in `texels` might have all of its exponent bits set.
    fn may_hold_nan(&self, texels: &[u8]) -> bool {
        let any = |size: usize, mask: u8| texels.chunks_exact(size).any(|float| float[size - 1] & mask == mask);
        match self.format.channels()[0] {
            Channel { encoding: Encoding::Sfloat, bits: 16, .. } => any(2, 0x7c),
            Channel { encoding: Encoding::Sfloat, bits, .. } => any(bits as usize / 8, 0x7f),
            Channel { encoding, .. } => encoding == Encoding::Ufloat,
        }
    }

    /// The quick way to the grade of four finite half floats, of which any is past the margin.
    #[inline]
    fn plainly_beyond(&self, golden: &[u8], actual: &[u8]) -> Option<Grade> {
        let halves = self.halves.as_deref().filter(|_| !self.skips_color)?;
        let values = |texel: &[u8]| {
            let texel: &[[u8; 2]; 4] = texel.as_chunks().0.try_into().ok()?;
            Some(texel.map(|half| f64::from(halves[usize::from(u16::from_le_bytes(half))])))
        };
        let mut distance = 0.0;
        let mut sum = 0.0;
        let mut is_beyond = false;
        for (expected, found) in values(golden)?.into_iter().zip(values(actual)?) {
            let off = (expected - found).abs();
            distance = if off > distance { off } else { distance };
            sum += off;
            is_beyond = is_beyond || !self.margin.admits(expected, found);
        }
        (is_beyond && sum.is_finite()).then_some(Grade { distance, is_beyond, narrowed: None })
    }

    fn grade(&self, at: usize, golden: &[u8], actual: &[u8]) -> Option<Grade> {
        let mut grade = None;
        for channel in self.format.channels() {
            let [expected, found] = self.values(*channel, [golden, actual]);
            if expected != found {
                let grade = grade.get_or_insert(Grade { distance: 0.0, is_beyond: false, narrowed: None });
                let off = Some((expected - found).abs()).filter(|off| !off.is_nan()).unwrap_or(f64::INFINITY);
                if !self.skips_color || channel.letter == 'A' || off.is_infinite() {
                    grade.distance = grade.distance.max(off);
                    if !self.margin.admits(expected, found) {
                        grade.is_beyond = true;
                        grade.narrowed = None;
                    } else if !grade.is_beyond {
                        grade.narrowed = self.narrowed_below(off, *channel, at, expected);
                        grade.is_beyond = grade.narrowed.is_some();
                    }
                }
            }
        }
        grade
    }

    /// A channel's values in two texels, or two that are as far apart.
    #[inline]
    fn values(&self, channel: Channel, texels: [&[u8]; 2]) -> [f64; 2] {
        if let Some(halves) = &self.halves {
            let first = channel.shift as usize / 8;
            return texels
                .map(|texel| halves[usize::from(u16::from_le_bytes([texel[first], texel[first + 1]]))].into());
        }
        let bits = texels.map(|texel| channel.load(texel));
        let [expected, found] = bits.map(|bits| channel.value(bits));
        // An f64 cannot tell large 64-bit integers apart.
        if expected == found && self.format.is_integer() {
            [0.0, bits[0].abs_diff(bits[1]) as f64]
        } else {
            [expected, found]
        }
    }

    /// The margin that the golden's content leaves a channel of one pixel, if that is less than `off`.
    fn narrowed_below(&self, off: f64, channel: Channel, at: usize, expected: f64) -> Option<f64> {
        let content = self.content.as_ref().filter(|_| channel.is_fine())?.get_or_init(|| Content::of(self.golden));
        let least = Some(content.margin(channel, expected)).filter(|&least| least < off)?;
        Some(least + content.for_slope(channel, at, expected)).filter(|&margin| margin < off)
    }
}

/// The greatest difference between bytes at the same place.
fn furthest(golden: &[u8], actual: &[u8]) -> u8 {
    golden.iter().zip(actual).fold(0, |most, (a, b)| most.max(a.abs_diff(*b)))
}
