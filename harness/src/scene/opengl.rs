//! What only a program of OpenGL has: its fixed stages, and the answers to queries of its uniforms.

use std::fmt;

use crate::emitter::reflection::Numeric;

/// The state of the stages that OpenGL runs where a program has no shader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FixedFunction {
    /// `GL_PATCH_VERTICES`.
    pub patch_vertices: u32,
    /// `GL_PATCH_DEFAULT_OUTER_LEVEL`.
    pub outer_levels: [f32; 4],
    /// `GL_PATCH_DEFAULT_INNER_LEVEL`.
    pub inner_levels: [f32; 2],
}

impl Default for FixedFunction {
    fn default() -> Self {
        Self { patch_vertices: 3, outer_levels: [1.0; 4], inner_levels: [1.0; 2] }
    }
}

/// What `glGetActiveUniformsiv` says of a uniform, and so what the reflection must.
#[derive(Clone, Debug)]
pub struct UniformCheck {
    /// Its name in OpenGL: `Block.lights[1].power`, `weights[0]`.
    pub name: String,
    /// What must hold.
    pub fact: UniformFact,
}

/// One property of a uniform. Outside a block, offsets and strides are -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum UniformFact {
    Type(Numeric),
    /// The elements of an array; otherwise 1.
    Size(i64),
    Offset(i64),
    ArrayStride(i64),
    MatrixStride(i64),
    RowMajor(bool),
}

impl fmt::Display for UniformFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(ty) => write!(f, "the type {ty}"),
            Self::Size(size) => write!(f, "the size {size}"),
            Self::Offset(offset) => write!(f, "the offset {offset}"),
            Self::ArrayStride(stride) => write!(f, "the array stride {stride}"),
            Self::MatrixStride(stride) => write!(f, "the matrix stride {stride}"),
            Self::RowMajor(true) => f.write_str("row-major order"),
            Self::RowMajor(false) => f.write_str("column-major order"),
        }
    }
}
