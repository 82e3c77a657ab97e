//! Writes programs out: as Vulkan GLSL, and for other targets.

pub(crate) mod dump;
pub(crate) mod glsl;
