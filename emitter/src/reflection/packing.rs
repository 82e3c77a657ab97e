//! The std140 and std430 rules (OpenGL 4.6, section 7.6.2.2), for the linker and for
//! scripts that lay out their own buffers.

use super::{MatrixLayout, Numeric};

/// A set of layout rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Packing {
    Std140,
    Std430,
}

/// The room that a value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Its base alignment in bytes.
    pub align: u32,
    /// Its size in bytes.
    pub size: u32,
}

impl Packing {
    /// Places a scalar, vector or matrix; a matrix also gets its layout.
    pub fn numeric(self, ty: Numeric, row_major: bool) -> (Placement, Option<MatrixLayout>) {
        let vector = |length: u32| Placement {
            align: length.next_power_of_two() * ty.scalar.size(),
            size: length * ty.scalar.size(),
        };
        if !ty.is_matrix() {
            return (vector(ty.rows), None);
        }
        let (length, count) = if row_major { (ty.columns, ty.rows) } else { (ty.rows, ty.columns) };
        let Placement { align, size: stride } = self.padded(vector(length));
        (Placement { align, size: stride * count }, Some(MatrixLayout { stride, row_major }))
    }

    /// Pads an array element, whose size is then the stride, or the members of a struct.
    pub fn padded(self, inner: Placement) -> Placement {
        let align = match self {
            Self::Std140 => inner.align.max(16),
            Self::Std430 => inner.align.max(1),
        };
        Placement { align, size: inner.size.checked_next_multiple_of(align).unwrap_or(u32::MAX) }
    }
}
