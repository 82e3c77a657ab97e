//! The emitter's integration tests, as one binary.

mod cache;
mod foreign;
mod glsl;
mod kinds;
mod opengl;
mod semantic;
mod shader;
mod spirv;
mod support;
mod target;
