//! A Vulkan renderer test harness.

pub mod formats;
pub mod picture;
pub mod scene;
pub mod texel;

pub use shaderproof_emitter as emitter;
