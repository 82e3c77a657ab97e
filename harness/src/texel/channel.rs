//! One channel of a format: where its bits lie, and what they stand for.

use std::ops::Range;

use super::Number;
use crate::emitter::reflection::Scalar;

/// How the bits of a channel stand for its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Encoding {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
    Srgb,
}

impl Encoding {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Sfloat | Self::Ufloat)
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::Snorm | Self::Sscaled | Self::Sint)
    }
}

/// One channel of a format.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    /// `R`, `G`, `B`, `A`, `D` or `S`.
    pub letter: char,
    /// Bits before it, in the texel read as one little-endian number.
    pub shift: u32,
    /// Its width.
    pub bits: u32,
    /// What its bits stand for.
    pub encoding: Encoding,
}

impl Channel {
    /// Its place among a pixel's four values. Depth and stencil come first.
    pub fn index(self) -> usize {
        match self.letter {
            'G' => 1,
            'B' => 2,
            'A' => 3,
            _ => 0,
        }
    }

    /// The type of its stored number, if it fills whole bytes.
    pub fn scalar(self) -> Option<Scalar> {
        let [unsigned, signed, float] = match self.bits {
            _ if !self.shift.is_multiple_of(8) => return None,
            8 => [Scalar::U8, Scalar::I8, Scalar::U8],
            16 => [Scalar::U16, Scalar::I16, Scalar::F16],
            32 => [Scalar::U32, Scalar::I32, Scalar::F32],
            64 => [Scalar::U64, Scalar::I64, Scalar::F64],
            _ => return None,
        };
        Some(match self.encoding {
            Encoding::Sfloat => float,
            encoding if encoding.is_signed() => signed,
            _ => unsigned,
        })
    }

    /// Its bits in `texel`.
    #[inline]
    pub fn load(self, texel: &[u8]) -> u64 {
        let window = match texel[self.bytes()] {
            [byte] => byte.into(),
            [low, high] => u16::from_le_bytes([low, high]).into(),
            ref bytes => bytes.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        (window >> (self.shift % 8)) & self.mask()
    }

    /// Sets its bits in `texel` to the low ones of `bits`.
    #[inline]
    pub fn store(self, bits: u64, texel: &mut [u8]) {
        let mask = self.mask() << (self.shift % 8);
        let bits = (bits << (self.shift % 8)) & mask;
        let merge = |at: usize, byte: &mut u8| *byte = (*byte & !(mask >> (8 * at)) as u8) | (bits >> (8 * at)) as u8;
        match &mut texel[self.bytes()] {
            [byte] => merge(0, byte),
            [low, high] => {
                merge(0, low);
                merge(1, high);
            }
            bytes => bytes.iter_mut().enumerate().for_each(|(at, byte)| merge(at, byte)),
        }
    }

    /// A reader of `map` of its value, for `count` texels. If they outnumber its values, each of those is mapped once.
    pub(crate) fn reader<T: Copy>(self, count: usize, map: impl Fn(f64) -> T) -> impl Fn(&[u8]) -> T {
        let tabulated = if self.bits <= 16 && self.mask() < count as u64 { self.mask() + 1 } else { 0 };
        let table: Vec<T> = (0..tabulated).map(|bits| map(self.value(bits))).collect();
        move |texel| {
            let bits = self.load(texel);
            if table.is_empty() { map(self.value(bits)) } else { table[bits as usize] }
        }
    }

    /// The value that `bits` stand for. sRGB stays encoded.
    pub fn value(self, bits: u64) -> f64 {
        let signed = ((bits << (64 - self.bits)) as i64 >> (64 - self.bits)) as f64;
        match self.encoding {
            Encoding::Unorm | Encoding::Srgb => bits as f64 / self.mask() as f64,
            Encoding::Snorm => (signed / (self.mask() >> 1) as f64).max(-1.0),
            Encoding::Uint | Encoding::Uscaled => bits as f64,
            Encoding::Sint | Encoding::Sscaled => signed,
            // A small unsigned float is a half without its sign and low bits.
            Encoding::Ufloat => Number::from_bits(Scalar::F16, bits << (15 - self.bits)).to_f64(),
            Encoding::Sfloat => Number::from_bits(self.scalar().unwrap_or(Scalar::F32), bits).to_f64(),
        }
    }

    /// The bits that stand for `value`, or for the nearest value that it can hold.
    pub fn bits_of(self, value: f64) -> u64 {
        let most = self.mask() as f64;
        let signed_most = (self.mask() >> 1) as f64;
        let bits = match self.encoding {
            Encoding::Unorm | Encoding::Srgb => ((value.clamp(0.0, 1.0) * most + 0.5) as u32).into(),
            Encoding::Snorm => (value.clamp(-1.0, 1.0) * signed_most).round() as i64 as u64,
            Encoding::Uint | Encoding::Uscaled => value.clamp(0.0, most) as u64,
            Encoding::Sint | Encoding::Sscaled => value.clamp(-signed_most - 1.0, signed_most) as i64 as u64,
            Encoding::Ufloat => {
                let half = Number::Float(if value <= 0.0 { 0.0 } else { value }).to_bits(Scalar::F16);
                let dropped = 15 - self.bits;
                let infinity = 0x1f << (self.bits - 5);
                let nearest = (half + (1 << dropped >> 1)) >> dropped;
                if value.is_finite() { nearest.min(infinity - 1) } else { half >> dropped }
            }
            Encoding::Sfloat => Number::Float(value).to_bits(self.scalar().unwrap_or(Scalar::F32)),
        };
        bits & self.mask()
    }

    /// The number of fewest digits that it stores as it does `value`. A whole number stays as it is.
    pub(crate) fn shortest(self, value: f64) -> f64 {
        let rounded = (0..17).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
        let mut same = rounded.filter(|&rounded| value.fract() != 0.0 && self.bits_of(rounded) == self.bits_of(value));
        same.next().unwrap_or(value)
    }

    /// Whether it holds fractions more finely than a byte does.
    pub(crate) fn is_fine(self) -> bool {
        self.bits > 8 && (self.encoding.is_float() || matches!(self.encoding, Encoding::Unorm | Encoding::Snorm))
    }

    /// The distance from `value` to the next that it can hold, or up to twice that for a float.
    pub(crate) fn step(self, value: f64) -> f64 {
        let fraction_bits = match (self.encoding, self.bits) {
            (Encoding::Ufloat, bits) => bits - 5,
            (Encoding::Sfloat, 16) => 10,
            (Encoding::Sfloat, 32) => 23,
            (Encoding::Sfloat, _) => 52,
            _ => return self.value(1),
        };
        (value.abs() / (1u64 << fraction_bits) as f64).max(self.value(1))
    }

    /// Whether it can hold `value`. Only an integer must be held exactly.
    pub(super) fn holds(self, value: f64) -> bool {
        let held = self.value(self.bits_of(value));
        match self.encoding {
            Encoding::Unorm | Encoding::Srgb | Encoding::Snorm => (held - value).abs() <= self.value(1),
            Encoding::Ufloat if value < 0.0 => false,
            Encoding::Ufloat | Encoding::Sfloat => {
                !value.is_finite() || (held - value).abs() <= 1e-3 + value.abs() / 16.0
            }
            _ => held == value,
        }
    }

    fn bytes(self) -> Range<usize> {
        self.shift as usize / 8..(self.shift + self.bits).div_ceil(8) as usize
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }
}
