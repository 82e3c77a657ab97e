//! The rule for one pixel, and the walk that applies it to the pixels that differ.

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
}

pub(super) struct Grader {
    format: Format,
    pub margin: Margin,
    /// FLIP judges the colour, which leaves alpha and NaN to the margin.
    skips_color: bool,
    /// Where each byte is an unsigned channel: the most steps that it may be off by, and a step's value.
    byte_steps: Option<(u8, f64)>,
}

impl Grader {
    pub fn new(format: Format, tolerance: Tolerance) -> Self {
        let margin = tolerance.margin.unwrap_or(Margin::for_format(format));
        let (first, skips_color) = (format.channels()[0], tolerance.flip.is_some());
        let is_bytes = format.channels().iter().all(|channel| channel.bits == 8)
            && matches!(first.encoding, Encoding::Unorm | Encoding::Srgb | Encoding::Uint);
        let byte_steps = (is_bytes && margin.relative == 0.0 && !skips_color).then(|| {
            let most = (0..=255).rfind(|&steps| margin.admits(0.0, first.value(steps))).unwrap_or(0);
            (most as u8, first.value(1))
        });
        Self { format, margin, skips_color, byte_steps }
    }

    pub fn tally(&self, golden: &Picture, actual: &Picture) -> Tally {
        let mut tally = Tally::default();
        if let (Some((most, _)), 4) = (self.byte_steps, self.format.size()) {
            // Across drivers most pixels differ a little; counting them without a branch vectorises.
            let (mut differing, mut beyond) = (0, false);
            for (golden, actual) in golden.texels.chunks(4 * RUN).zip(actual.texels.chunks(4 * RUN)) {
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
        self.each_difference(golden, actual, |at, Grade { distance, is_beyond }| {
            tally.differing += 1;
            tally.beyond += u64::from(is_beyond);
            tally.distance = tally.distance.max(distance);
            if is_beyond && distance > tally.worst_distance {
                (tally.worst, tally.worst_distance) = (at, distance);
            }
        });
        tally
    }

    /// Calls `visit` with the index of each pixel that differs or holds a NaN, in order.
    pub fn each_difference(&self, golden: &Picture, actual: &Picture, mut visit: impl FnMut(usize, Grade)) {
        let size = self.format.size();
        let runs = golden.texels.chunks(RUN * size).zip(actual.texels.chunks(RUN * size)).enumerate();
        for (run, (golden, actual)) in
            runs.filter(|(_, (golden, actual))| golden != actual || self.may_hold_nan(actual))
        {
            for (at, (golden, actual)) in golden.chunks_exact(size).zip(actual.chunks_exact(size)).enumerate() {
                let grade = match self.byte_steps {
                    Some((most, step)) => match furthest(golden, actual) {
                        0 => None,
                        steps => Some(Grade { distance: f64::from(steps) * step, is_beyond: steps > most }),
                    },
                    None => self.grade(golden, actual),
                };
                if let Some(grade) = grade {
                    visit(run * RUN + at, grade);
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

    fn grade(&self, golden: &[u8], actual: &[u8]) -> Option<Grade> {
        let mut grade = None;
        for channel in self.format.channels() {
            let bits = [channel.load(golden), channel.load(actual)];
            let [mut expected, mut found] = bits.map(|bits| channel.value(bits));
            if self.format.is_integer() && expected == found {
                // An f64 cannot tell large 64-bit integers apart.
                (expected, found) = (0.0, bits[0].abs_diff(bits[1]) as f64);
            }
            if expected != found {
                let grade = grade.get_or_insert(Grade { distance: 0.0, is_beyond: false });
                let off = Some((expected - found).abs()).filter(|off| !off.is_nan()).unwrap_or(f64::INFINITY);
                if !self.skips_color || channel.letter == 'A' || off.is_infinite() {
                    grade.distance = grade.distance.max(off);
                    grade.is_beyond |= !self.margin.admits(expected, found);
                }
            }
        }
        grade
    }
}

/// The greatest difference between bytes at the same place.
fn furthest(golden: &[u8], actual: &[u8]) -> u8 {
    golden.iter().zip(actual).fold(0, |most, (a, b)| most.max(a.abs_diff(*b)))
}
