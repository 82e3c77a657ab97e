//! The values that the sentinel run sends, and the words by which its probe reports them.

use std::collections::HashMap;

use crate::emitter::reflection::Scalar;
use crate::resolve::Slot;
use crate::texel::Number;

/// The most scalars that one probe reads. The rest show as not run.
pub const MAX_READINGS: usize = 4096;
/// The most bools that the sentinel run sets, one at a time.
pub const MAX_BOOLS: usize = 256;
/// The most separate samplers that it tells apart.
pub const MAX_SAMPLERS: usize = 12;

/// Every format of a storage image holds the whole numbers up to this, or that many parts of 1.
pub(super) const MAX_TEXEL_VALUE: u32 = 127;

/// Sets the halves of a 64-bit value apart, so that one that is read 4 bytes off shows.
pub(super) const HIGH_WORD_FACTOR: u32 = 3;

/// The bits of the positive, normal 16-bit floats. They hold few whole numbers, so they are counted by bits.
const NORMAL_HALVES: std::ops::Range<u32> = 0x0400..0x7c00;

/// A value that was put somewhere.
#[derive(Clone, Copy, Debug)]
pub(super) enum Sent {
    Number(Number),
    /// A bool, which is true in this round alone.
    TrueIn(usize),
}

impl Sent {
    /// The word that it gives in a round.
    pub fn word(self, scalar: Scalar, round: usize) -> u32 {
        match self {
            Self::Number(number) => word(number, scalar),
            Self::TrueIn(own) => word(Number::Int((own == round).into()), scalar),
        }
    }
}

/// The type of 32 bits or more that holds every value of a scalar.
pub(super) fn widened(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        Scalar::F16 => Scalar::F32,
        Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 | Scalar::I64 | Scalar::U64 | Scalar::F64 => scalar,
    }
}

/// The 32 bits by which the probe reports a scalar.
fn word(number: Number, scalar: Scalar) -> u32 {
    let bits = number.cast(scalar).to_bits(widened(scalar));
    (bits as u32).wrapping_add(((bits >> 32) as u32).wrapping_mul(HIGH_WORD_FACTOR))
}

/// Whether every device gives these bits back as they are: it may flush a small half, and change a NaN.
pub(super) fn survives(scalar: Scalar, bits: u64) -> bool {
    match scalar {
        Scalar::F16 => bits == 0 || NORMAL_HALVES.contains(&(bits as u32 & 0x7fff)),
        _ => !Number::from_bits(scalar, bits).to_f64().is_nan(),
    }
}

/// Hands out distinct values, and remembers whose each is. 0 and 1 are left to bools and defaults.
pub(super) struct Values {
    texels: std::ops::RangeInclusive<u32>,
    /// Taken from the top, so as to differ from the texels for as long as they can.
    bytes: std::ops::RangeInclusive<u32>,
    last: u32,
    owners: HashMap<u32, String>,
}

impl Values {
    pub fn new() -> Self {
        Self { texels: 2..=MAX_TEXEL_VALUE, bytes: 2..=0xff, last: 0xff, owners: HashMap::new() }
    }

    /// `None` once the type has no further value.
    pub fn next(&mut self, scalar: Scalar, owner: String) -> Option<Number> {
        self.last += 1;
        let number = match scalar {
            Scalar::I8 | Scalar::U8 => Number::from_bits(scalar, self.bytes.next_back()?.into()),
            Scalar::I16 | Scalar::U16 => Number::Int(i16::try_from(self.last).ok()?.into()),
            Scalar::F16 => Number::from_bits(scalar, NORMAL_HALVES.clone().nth(self.last as usize)?.into()),
            _ => Number::Int(self.last.into()),
        };
        self.owners.insert(word(number, scalar), owner);
        Some(number)
    }

    /// A value that a storage image of any format holds.
    pub fn next_texel(&mut self, owner: String) -> Option<Number> {
        let value = self.texels.next()?;
        self.owners.insert(value, owner);
        Some(Number::Int(value.into()))
    }

    pub fn owner(&self, word: u32) -> Option<&str> {
        self.owners.get(&word).map(String::as_str)
    }
}

/// `name.y`, or `name[1][2]` in a matrix.
pub(super) fn component_name(name: &str, rows: u32, columns: u32, component: u32) -> String {
    match (rows, columns) {
        (1, 1) => name.into(),
        (_, 1) => format!("{name}.{}", ['x', 'y', 'z', 'w'][component as usize % 4]),
        _ => format!("{name}[{}][{}]", component / rows, component % rows),
    }
}

/// The name of one component of an attribute, varying or output.
pub(super) fn slot_name(slot: &Slot, component: u32) -> String {
    component_name(&slot.vector_name(), slot.ty.rows, 1, component)
}
