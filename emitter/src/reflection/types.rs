//! The types of shader data, and where their parts lie in memory.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Access, initializer};

/// The type of one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Scalar {
    /// Four bytes in memory; any value but zero is true.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Bytes in memory.
    pub fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// Each scalar's GLSL name, and the prefix of its vectors and matrices.
const GLSL_NAMES: [(Scalar, &str, &str); 12] = [
    (Scalar::F32, "float", ""),
    (Scalar::I32, "int", "i"),
    (Scalar::U32, "uint", "u"),
    (Scalar::Bool, "bool", "b"),
    (Scalar::F64, "double", "d"),
    (Scalar::F16, "float16_t", "f16"),
    (Scalar::I8, "int8_t", "i8"),
    (Scalar::U8, "uint8_t", "u8"),
    (Scalar::I16, "int16_t", "i16"),
    (Scalar::U16, "uint16_t", "u16"),
    (Scalar::I64, "int64_t", "i64"),
    (Scalar::U64, "uint64_t", "u64"),
];

/// A scalar, vector or matrix. It displays, and is stored, as its GLSL name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Numeric {
    /// The type of each component.
    pub scalar: Scalar,
    /// Components in a vector or matrix column; 1 for a scalar.
    pub rows: u32,
    /// Columns of a matrix; otherwise 1.
    pub columns: u32,
}

impl Numeric {
    /// A vector, or a scalar if `rows` is 1.
    pub const fn vector(scalar: Scalar, rows: u32) -> Self {
        Self { scalar, rows, columns: 1 }
    }

    /// Reads a GLSL type name such as `uvec3`, `mat2x4` or `int16_t`.
    pub fn from_glsl(name: &str) -> Option<Self> {
        let size = |digit: u8| (b'2'..=b'4').contains(&digit).then(|| u32::from(digit - b'0'));
        GLSL_NAMES.iter().find_map(|&(scalar, scalar_name, prefix)| {
            let (columns, rows) = match name.strip_prefix(prefix).unwrap_or_default().as_bytes() {
                _ if name == scalar_name => (1, 1),
                [b'v', b'e', b'c', rows] => (1, size(*rows)?),
                [b'm', b'a', b't', both] if scalar.is_float() => (size(*both)?, size(*both)?),
                [b'm', b'a', b't', columns, b'x', rows] if scalar.is_float() => (size(*columns)?, size(*rows)?),
                _ => return None,
            };
            Some(Self { scalar, rows, columns })
        })
    }

    /// The number of components.
    pub fn components(self) -> u32 {
        self.rows * self.columns
    }

    /// Whether it has several columns.
    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    /// Locations taken by each column: two for a wide 64-bit vector.
    pub fn locations_per_column(self) -> u32 {
        (self.rows * self.scalar.size()).div_ceil(16)
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, name, prefix) = GLSL_NAMES.iter().find(|entry| entry.0 == self.scalar).ok_or(fmt::Error)?;
        match (self.columns, self.rows) {
            (1, 1) => f.write_str(name),
            (1, rows) => write!(f, "{prefix}vec{rows}"),
            (columns, rows) if columns == rows => write!(f, "{prefix}mat{rows}"),
            (columns, rows) => write!(f, "{prefix}mat{columns}x{rows}"),
        }
    }
}

impl From<Numeric> for String {
    fn from(numeric: Numeric) -> Self {
        numeric.to_string()
    }
}

impl TryFrom<String> for Numeric {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::from_glsl(&name).ok_or_else(|| format!("`{name}` is not a GLSL scalar, vector or matrix type"))
    }
}

/// How a matrix is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixLayout {
    /// Bytes from one column to the next, or from row to row if `row_major`.
    pub stride: u32,
    /// Whether rows, not columns, are contiguous.
    pub row_major: bool,
}

/// The type of a member or variable. Outside blocks, offsets and strides are 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// A scalar, vector or matrix.
    Numeric(Numeric),
    /// An array.
    Array {
        /// The type of each element.
        element: Box<Type>,
        /// `None` for the run-time array that ends a storage buffer.
        length: Option<u32>,
        /// Bytes from one element to the next.
        stride: u32,
    },
    /// A struct.
    Struct {
        /// Its name in the source; empty if it has none.
        name: String,
        /// Its fields, with offsets from its start.
        members: Vec<Member>,
    },
}

impl Type {
    /// Locations that an input or output of this type takes.
    pub fn locations(&self) -> u32 {
        match self {
            Self::Numeric(numeric) => numeric.columns * numeric.locations_per_column(),
            Self::Array { element, length, .. } => element.locations().saturating_mul(length.unwrap_or(1)),
            Self::Struct { members, .. } => {
                members.iter().fold(0, |sum, member| member.ty.locations().saturating_add(sum))
            }
        }
    }

    /// The type inside all array dimensions.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array { element, .. } => element.innermost(),
            other => other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.innermost() {
            Self::Struct { name, .. } => f.write_str(name)?,
            Self::Numeric(numeric) => numeric.fmt(f)?,
            Self::Array { .. } => {}
        }
        let mut level = self;
        while let Self::Array { element, length, .. } = level {
            write!(f, "[{}]", length.map(|length| length.to_string()).unwrap_or_default())?;
            level = element;
        }
        Ok(())
    }
}

/// A member of a block or a field of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its name in the user's source; empty in stripped SPIR-V.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Bytes from the start of the block or struct.
    pub offset: u32,
    /// Set for a matrix, or array of matrices, in a block.
    pub matrix: Option<MatrixLayout>,
    /// A loose uniform's initialiser: every component, in order, matrices by column.
    #[serde(default, with = "initializer")]
    pub initializer: Option<Vec<f64>>,
    /// A loose uniform's `layout(location = N)`.
    pub uniform_location: Option<u32>,
    /// Set for a buffer pointer, or an array of them. Its type is then `uint64_t`, a device address.
    pub pointee: Option<Box<Pointee>>,
    /// Those of its array lengths that specialization constants decide.
    #[serde(default)]
    pub specialized_lengths: Vec<SpecializedLength>,
}

/// What a buffer pointer points to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pointee {
    /// The name of its type; empty in stripped SPIR-V.
    pub name: String,
    /// What the declaration leaves a shader free to do with it.
    pub access: Access,
    /// Bytes from one to the next, where the pointer can be indexed.
    pub stride: Option<u32>,
    /// Its layout; a type that is no struct is one member with no name. `None` inside a layout
    /// of the same type, as in a linked list, and past [`Pointee::MAX_DEPTH`].
    pub block: Option<Block>,
}

impl Pointee {
    /// The longest chain of pointers whose layouts are given.
    pub const MAX_DEPTH: usize = 4;
}

/// An array length that specialization constants decide. The reflected length is the one for their defaults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpecializedLength {
    /// Which of the array's lengths it is, from 0 for the outermost.
    pub dimension: u32,
    /// How it is worked out, in C's notation: `(LIGHTS * 2)`. A constant with no name is `constant_ID`.
    pub expression: String,
    /// The `constant_id`s in it, in rising order.
    pub constant_ids: Vec<u32>,
}

impl Member {
    /// A member at offset 0 with no layout yet.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            offset: 0,
            matrix: None,
            initializer: None,
            uniform_location: None,
            pointee: None,
            specialized_lengths: Vec::new(),
        }
    }
}

/// The contents of a uniform, storage or push-constant block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Bytes that a buffer for it needs, without a run-time array.
    pub size: u32,
    /// Its members.
    pub members: Vec<Member>,
}

impl Block {
    /// The first member that does not lie in memory as its counterpart in `other` does.
    pub(crate) fn misfit(&self, other: &Self) -> Option<&Member> {
        fn misfit<'m>(ours: &'m [Member], theirs: &[Member]) -> Option<&'m Member> {
            let fits = |a: &Member, b: &Member| (a.offset, a.matrix) == (b.offset, b.matrix) && lie_alike(&a.ty, &b.ty);
            ours.iter().zip(theirs).find(|(a, b)| !fits(a, b)).map(|(member, _)| member)
        }
        fn lie_alike(a: &Type, b: &Type) -> bool {
            match (a, b) {
                (Type::Array { element: a, stride, .. }, Type::Array { element: b, stride: other, .. }) => {
                    stride == other && lie_alike(a, b)
                }
                (Type::Struct { members: a, .. }, Type::Struct { members: b, .. }) => misfit(a, b).is_none(),
                _ => true,
            }
        }
        misfit(&self.members, &other.members)
    }
}
