//! A Vulkan renderer test harness.

pub mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod files;
pub mod formats;
mod gpu;
pub mod harness;
pub mod picture;
pub mod plan;
pub mod project;
pub mod runner;
pub mod scene;
pub mod texel;

pub use shaderproof_emitter as emitter;
