//! Reads each input language into stages of syntax trees.

pub(crate) mod glsl;
