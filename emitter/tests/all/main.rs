//! The emitter's integration tests, as one binary.

mod glsl;
mod shader;
mod support;
