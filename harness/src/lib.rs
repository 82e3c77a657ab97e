//! A Vulkan renderer test harness.

pub mod audit;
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
#[cfg(feature = "cli")]
mod report;
pub mod runner;
pub mod scene;
mod testing;
pub mod texel;
#[cfg(feature = "cross")]
mod via;
#[cfg(feature = "window")]
mod window;

pub use harness::Config;
pub use picture::Picture;
pub use scene::{Scene, Tolerance};
pub use shaderproof_emitter as emitter;
pub use testing::{Error, Tester, assert_golden, assert_scenes, check_golden};
pub use texel::Format;
