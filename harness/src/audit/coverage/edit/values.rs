//! The other values that an input is tried with.

use crate::audit::leaf::Leaf;
use crate::emitter::reflection::Scalar;
use crate::texel::{Format, Number};

/// One of the ways to change a value. They are tried in turn, until a check notices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::audit::coverage) enum Attempt {
    Half,
    Double,
    Small,
    Opposite,
    /// Every vertex gets one value. A skybox draws the same picture from any box around the camera.
    Flat,
}

impl Attempt {
    pub const ALL: [Self; 5] = [Self::Half, Self::Double, Self::Small, Self::Opposite, Self::Flat];

    /// One of four things, for a value that has no size to scale.
    pub fn pick<T: Copy>(self, choices: [T; 4]) -> T {
        choices[self as usize % 4]
    }
}

/// How the numbers of one trial are changed.
#[derive(Clone, Copy)]
pub(in crate::audit::coverage) struct Change {
    pub attempt: Attempt,
    /// No integer is raised past this, where one may pick a descriptor or an address.
    pub ceiling: Option<i128>,
}

impl Change {
    /// Another value of about the same size, which a loop or an index can bear; only the last attempt changes
    /// a sign. `position` keeps the components of a vector or matrix from all changing alike.
    pub fn number(self, number: Number, scalar: Scalar, position: usize) -> Number {
        let value = number.to_f64();
        if scalar == Scalar::Bool {
            return Number::Int((value == 0.0).into());
        }
        if !scalar.is_float() {
            let whole = number.to_int();
            let step = whole.signum();
            let other =
                self.attempt.pick(if whole == 0 { [1, 2, 3, 4] } else { [whole - step, whole / 2, 0, whole + step] });
            return Number::Int(self.ceiling.map_or(other, |ceiling| other.min(ceiling.max(whole))));
        }
        let shift = [0.2, 0.37, 0.11, 0.29, 0.45f64][position % 5].copysign(value);
        Number::Float(match self.attempt {
            _ if !value.is_finite() => shift,
            Attempt::Half => value * 0.5 + shift,
            Attempt::Double => value * 2.0 + shift * 3.0,
            Attempt::Small => value / 16.0,
            Attempt::Opposite => -value - shift,
            Attempt::Flat => shift.abs(),
        })
    }

    /// Changes the scalars at these offsets.
    pub fn fields(self, scalar: Scalar, offsets: &[u64], bytes: &mut [u8]) {
        let size = scalar.size() as usize;
        for (position, &offset) in offsets.iter().enumerate() {
            if let Some(number) = Number::read(scalar, bytes, offset as usize) {
                let bits = self.number(number, scalar, position).to_bits(scalar).to_le_bytes();
                bytes[offset as usize..][..size].copy_from_slice(&bits[..size]);
            }
        }
    }

    /// Changes every element of these leaves, pointers aside.
    pub fn leaves(self, leaves: &[Leaf], bytes: &mut [u8]) {
        for leaf in leaves.iter().filter(|leaf| !leaf.is_pointer()) {
            self.fields(leaf.ty.scalar, &leaf.all_offsets(bytes.len() as u64), bytes);
        }
    }

    /// Changes some channels of the texel or vertex that `bytes` start with.
    pub fn texel(self, format: Format, channels: std::ops::Range<usize>, bytes: &mut [u8]) {
        let Some(bytes) = bytes.get_mut(..format.size()) else { return };
        let scalar = if format.is_integer() { Scalar::I64 } else { Scalar::F64 };
        let mut values = format.decode(bytes);
        for (at, value) in values.iter_mut().enumerate().filter(|(at, _)| channels.contains(at)) {
            *value = self.number(Number::Float(*value), scalar, at).to_f64();
        }
        let mut changed = Vec::new();
        format.encode(values, &mut changed);
        bytes.copy_from_slice(&changed);
    }

    /// What fills an image.
    pub fn color(self, format: Format) -> [f64; 4] {
        match format.is_integer() {
            true => [self.attempt.pick([1.0, 0.0, 2.0, 3.0]); 4],
            false => self.attempt.pick([[0.8, 0.3, 0.6, 0.7], [0.1, 0.9, 0.2, 1.0], [0.0; 4], [1.0; 4]]),
        }
    }
}
