//! Writes programs out: as Vulkan GLSL, and as the text of `--emit dump`.

pub(crate) mod dump;
pub(crate) mod glsl;
