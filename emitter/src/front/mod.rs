//! Reads each input language into stages of syntax trees.

pub(crate) mod glsl;
pub(crate) mod semantic;
pub(crate) mod shader;
