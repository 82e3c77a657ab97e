//! A number from a scene, before it has a type.

use std::cmp::Ordering;
use std::fmt;

use half::f16;

use crate::emitter::reflection::Scalar;

/// An integer that any 64-bit type can hold exactly, or a float.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// Its value, or the nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Its value, rounded towards zero.
    pub fn to_int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    /// Whether storing it as `scalar` keeps its value, a float's rounding aside.
    pub fn fits(self, scalar: Scalar) -> bool {
        let stored = self.cast(scalar);
        if scalar.is_float() { stored.to_f64().is_finite() == self.to_f64().is_finite() } else { stored == self }
    }

    /// What it is once stored as `scalar`.
    pub fn cast(self, scalar: Scalar) -> Self {
        Self::from_bits(scalar, self.to_bits(scalar))
    }

    /// Its bits as `scalar`. Integers wrap, and any value but zero is true.
    pub fn to_bits(self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::Bool => u64::from(self.to_f64() != 0.0),
            Scalar::F16 => f16::from_f64(self.to_f64()).to_bits().into(),
            Scalar::F32 => (self.to_f64() as f32).to_bits().into(),
            Scalar::F64 => self.to_f64().to_bits(),
            _ => self.to_int() as u64 & (u64::MAX >> (64 - 8 * scalar.size())),
        }
    }

    /// The number that the low bits of `bits` stand for as `scalar`.
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        let unused = 64 - 8 * scalar.size();
        match scalar {
            Scalar::F16 => Self::Float(f16::from_bits(bits as u16).to_f64()),
            Scalar::F32 => Self::Float(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Self::Float(f64::from_bits(bits)),
            _ if scalar.is_signed() => Self::Int((((bits << unused) as i64) >> unused).into()),
            _ => Self::Int(((bits << unused) >> unused).into()),
        }
    }

    /// Stores it as `scalar` at `offset`, growing `bytes` with zeros if they end before that.
    pub fn write(self, scalar: Scalar, bytes: &mut Vec<u8>, offset: usize) {
        let size = scalar.size() as usize;
        bytes.resize(bytes.len().max(offset + size), 0);
        bytes[offset..offset + size].copy_from_slice(&self.to_bits(scalar).to_le_bytes()[..size]);
    }

    /// Loads a `scalar` from `offset`, if `bytes` reach that far.
    pub fn read(scalar: Scalar, bytes: &[u8], offset: usize) -> Option<Self> {
        let size = scalar.size() as usize;
        let mut bits = [0; 8];
        bits[..size].copy_from_slice(bytes.get(offset..offset.checked_add(size)?)?);
        Some(Self::from_bits(scalar, u64::from_le_bytes(bits)))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.partial_cmp(b),
            _ => self.to_f64().partial_cmp(&other.to_f64()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => value.fmt(f),
            // The shortest digits that give the same f32, where that is what it is.
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
