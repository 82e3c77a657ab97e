//! Measures what a render shows: how good a golden it would make, and how it differs from another.

use crate::emitter::reflection::Scalar;
use crate::harness::Capture;
use crate::picture::Picture;
use crate::scene::Aspect;
use crate::texel::Format;

/// A channel this near to 0 or 1 shows little of what went into it.
const DEAD_ZONE: f32 = 0.02;
/// So many colours, of 32 levels in each channel, are variety enough.
const ENOUGH_COLORS: f32 = 64.0;

/// Of a larger picture, only a sample of about so many pixels is looked at.
const SAMPLE: usize = 8192;

/// The goldens of one render.
pub(super) struct Sight {
    images: Vec<Image>,
    /// Whether they are all as they were before it.
    is_idle: bool,
}

struct Image {
    pixels: Vec<[f32; 4]>,
    /// The channels that are not alpha.
    colors: usize,
    /// What a pixel is if nothing is drawn there.
    cleared: f32,
    /// Whether it holds colours, which an ordinary target clamps to 0..1.
    is_color: bool,
}

/// A buffer's word, as the float or the integer that it most likely is.
fn word_value(word: u32) -> f32 {
    let float = f32::from_bits(word);
    let is_float = float.is_normal() || float.is_infinite() || word << 1 == f32::NAN.to_bits() << 1;
    if is_float { float } else { word as i32 as f32 }
}

impl Image {
    fn new(Picture { format, texels, .. }: &Picture) -> Self {
        let is_depth = format.aspects().contains(&Aspect::Depth);
        let colors = format.channels().iter().filter(|channel| channel.letter != 'A').count().clamp(1, 3);
        // An odd step goes through every column.
        let step = (texels.len() / format.size() / SAMPLE) | 1;
        let pixels = if Some(*format) == Format::of(Scalar::U32, 1) {
            texels.as_chunks().0.iter().map(|word| [word_value(u32::from_le_bytes(*word)), 0.0, 0.0, 0.0]).collect()
        } else if Some(*format) == Format::of(Scalar::F16, 4) {
            // The search draws in this format, so it is worth a path of its own.
            let halves = texels.as_chunks::<2>().0.as_chunks::<4>().0;
            halves.iter().step_by(step).map(|texel| texel.map(|half| half::f16::from_le_bytes(half).to_f32())).collect()
        } else {
            texels
                .chunks_exact(format.size())
                .step_by(step)
                .map(|texel| format.decode(texel).map(|value| value as f32))
                .collect()
        };
        Self { pixels, colors, cleared: f32::from(is_depth), is_color: !is_depth && !format.is_integer() }
    }

    fn drawn(&self) -> impl Iterator<Item = &[f32; 4]> {
        let channels = if self.colors == 3 { 4 } else { self.colors };
        self.pixels.iter().filter(move |pixel| pixel[..channels].iter().any(|value| *value != self.cleared))
    }

    fn share_not_finite(&self) -> f32 {
        let count = self.pixels.iter().filter(|pixel| pixel.iter().any(|value| !value.is_finite())).count();
        count as f32 / self.pixels.len().max(1) as f32
    }

    /// Maps a value to what its golden can tell apart, from 0 to 1.
    fn scale(&self, is_wide: bool) -> impl Fn(f32) -> f32 + use<> {
        let mut range = [0.0f32, 1.0];
        if is_wide || !self.is_color {
            let values = self.pixels.iter().flat_map(|pixel| &pixel[..self.colors]).filter(|value| value.is_finite());
            let [least, most] =
                values.fold([f32::MAX, f32::MIN], |[least, most], value| [least.min(*value), most.max(*value)]);
            let margin = 0.05 * (most - least).max(1e-4);
            range = [least - margin, most + margin];
        }
        move |value| ((value - range[0]) / (range[1] - range[0])).clamp(0.0, 1.0)
    }

    fn quality(&self, is_wide: bool) -> f32 {
        let scale = self.scale(is_wide);
        let total = self.pixels.len().max(1) as f32;
        let color = |pixel: &[f32; 4]| {
            pixel[..self.colors].iter().fold(0, |key, value| key << 5 | (scale(*value) * 31.0) as u16)
        };
        let mut colors: Vec<u16> = self.pixels.iter().map(color).collect();
        colors.sort_unstable();
        let counts: Vec<usize> = colors.chunk_by(u16::eq).map(<[u16]>::len).collect();
        let enough = if self.colors == 1 { 16.0 } else { ENOUGH_COLORS };
        let richness = ((counts.len() as f32).log2() / enough.log2()).min(1.0);
        let uncommon = 1.0 - counts.into_iter().max().unwrap_or(0) as f32 / total;
        let variety = 0.02 + (0.3 + 0.7 * richness) * (uncommon / 0.25).min(1.0).sqrt();

        let drawn = self.drawn().count() as f32;
        let is_live = |value: &&f32| (DEAD_ZONE..1.0 - DEAD_ZONE).contains(&scale(**value));
        let live = self.drawn().flat_map(|pixel| &pixel[..self.colors]).filter(is_live).count() as f32;
        let liveness = live / (drawn * self.colors as f32).max(1.0);
        let fill = (drawn / total / 0.7).min(1.0).sqrt();
        let soundness = match self.share_not_finite() {
            0.0 => 1.0,
            share => 0.3 * (1.0 - share),
        };
        variety * fill * (0.3 + 0.7 * liveness) * soundness
    }
}

impl Sight {
    pub fn new(captures: &[Capture], is_idle: bool) -> Self {
        Self { images: captures.iter().map(|capture| Image::new(&capture.picture)).collect(), is_idle }
    }

    /// From 0, if nothing is drawn, to about 1 for varied pictures that fill the frame, and clip nowhere.
    pub fn quality(&self, is_wide: bool) -> f32 {
        if self.is_idle {
            return 0.0;
        }
        self.images.iter().map(|image| image.quality(is_wide)).sum::<f32>() / self.images.len().max(1) as f32
    }

    pub fn pictures(&self) -> usize {
        self.images.iter().filter(|image| image.is_color).count()
    }

    pub fn is_finite(&self) -> bool {
        self.images.iter().all(|image| image.share_not_finite() == 0.0)
    }

    /// Whether each picture has just one colour.
    pub fn is_flat(&self) -> bool {
        self.images.iter().all(|image| image.is_color && image.pixels.windows(2).all(|pair| pair[0] == pair[1]))
    }

    /// The greatest share of drawn pixels, in any picture, that a target from 0 to 1 would clip.
    pub fn share_clipped(&self) -> f32 {
        let share = |image: &Image| {
            let is_clipped = |pixel: &&[f32; 4]| pixel.iter().any(|value| !(-0.01..=1.01).contains(value));
            image.drawn().filter(is_clipped).count() as f32 / image.drawn().count().max(1) as f32
        };
        self.images.iter().filter(|image| image.is_color).map(share).fold(0.0, f32::max)
    }

    /// The pixels in which `other` is off by more than `margin`.
    pub fn differing(&self, other: &Self, margin: f32, is_wide: bool) -> usize {
        let count = |(ours, theirs): (&Image, &Image)| {
            let differs = |(a, b): (&f32, &f32)| match ours.is_color {
                true if !is_wide => (a.clamp(0.0, 1.0) - b.clamp(0.0, 1.0)).abs() > margin,
                true => (a - b).abs() > margin * a.abs().max(0.25),
                false => (a - b).abs() > margin * a.abs().max(0.25) / 4.0,
            };
            ours.pixels.iter().zip(&theirs.pixels).filter(|(a, b)| a != b && a.iter().zip(*b).any(differs)).count()
        };
        self.images.iter().zip(&other.images).map(count).sum()
    }
}
