//! The Vulkan layer with which shaderproof records a program's frames, and the format of a capture.
//!
//! It records, and judges nothing. It is a part of the `shaderproof` command, with no stable interface of its own.

pub mod format;
pub mod protocol;
