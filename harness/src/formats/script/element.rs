//! Where the numbers that a script lists lie in memory.

use std::rc::Rc;

use super::{Result, Words};
use crate::emitter::reflection::{Numeric, Packing, Placement, Scalar};
use crate::scene::{Comparison, Data, ValueProbe, ValuesAt};
use crate::texel::{Format, Number};

/// One element of a buffer: a scalar, vector, matrix, texel or struct.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Element {
    /// The type and offset of each number, in the order that a script lists them. Never empty.
    pub fields: Rc<[(Scalar, u64)]>,
    /// Numbers in a vector or matrix column.
    pub rows: usize,
    /// Its alignment and unpadded size.
    pub placement: Placement,
    /// Bytes from one element to the next.
    pub stride: u64,
}

impl Element {
    /// A GLSL type, padded only to its own alignment.
    pub fn numeric(ty: Numeric, packing: Packing, row_major: bool) -> Self {
        let (placement, matrix) = packing.numeric(ty, row_major);
        let along = ty.scalar.size();
        let across = matrix.map_or(0, |matrix| matrix.stride);
        let (row_step, column_step) = if row_major && ty.is_matrix() { (across, along) } else { (along, across) };
        let offset = |index| u64::from(index % ty.rows * row_step + index / ty.rows * column_step);
        let fields = (0..ty.components()).map(|index| (ty.scalar, offset(index))).collect();
        Self { fields, rows: ty.rows as usize, placement, stride: Packing::Std430.padded(placement).size.into() }
    }

    /// The same, as an element of an array.
    pub fn in_array(self, packing: Packing) -> Self {
        let placement = packing.padded(self.placement);
        Self { placement, stride: placement.size.into(), ..self }
    }

    /// A texel as raw numbers: one for each channel, or one in all if they are packed.
    pub fn texel(format: Format) -> Self {
        let format = format.plane(format.aspects()[0]).unwrap_or(format);
        let packed = match format.size() {
            1 => Scalar::U8,
            2 => Scalar::U16,
            _ => Scalar::U32,
        };
        let ty = match format.channels()[0].scalar() {
            Some(scalar) if !format.is_packed() => Numeric::vector(scalar, format.channels().len() as u32),
            _ => Numeric::vector(packed, 1),
        };
        Self::numeric(ty, Packing::Std430, false)
    }

    /// The type and offset of number `index` of a list of elements.
    pub fn field(&self, index: usize) -> (Scalar, u64) {
        let (scalar, offset) = self.fields[index % self.fields.len()];
        (scalar, offset + (index / self.fields.len()) as u64 * self.stride)
    }

    /// Reads number `index` of a list of elements into `bytes`, which grow to hold it.
    pub fn read_one(&self, words: &mut Words, index: usize, bytes: &mut Vec<u8>) -> Result<()> {
        words.data_bits(self.field(index).0).map(|bits| self.store(index, bits, bytes))
    }

    /// Stores number `index` of a list of elements in `bytes`, which grow to hold it.
    pub fn store(&self, index: usize, bits: u64, bytes: &mut Vec<u8>) {
        let (scalar, offset) = self.field(index);
        let offset = offset as usize;
        let size = scalar.size() as usize;
        bytes.resize(bytes.len().max(offset + size), 0);
        bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }

    /// Reads the whole elements that are left on the line. The last is not padded.
    pub fn read_line(&self, words: &mut Words) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut count = 0;
        while count == 0 || count % self.fields.len() != 0 || words.peek().is_some() {
            self.read_one(words, count, &mut bytes)?;
            count += 1;
        }
        Ok(bytes)
    }

    /// Reads the rest of the line as the numbers expected from `offset` on.
    pub fn read_probe(&self, words: &mut Words, data: Data, offset: u64, comparison: Comparison) -> Result<ValueProbe> {
        let mut places = Vec::new();
        let mut expected = Vec::new();
        while expected.is_empty() || words.peek().is_some() {
            let (scalar, within) = self.field(expected.len());
            expected.push(Number::from_bits(scalar, words.bits(scalar)?));
            places.push((scalar, offset + within));
        }
        Ok(ValueProbe { data, at: ValuesAt::Offsets(places), comparison, expected })
    }
}
