//! A Vulkan renderer test harness: run scenes and scripts, compare goldens and audit bindings from a Rust test.
//!
//! | To | Use |
//! |---|---|
//! | Run scene and script files | [`assert_scenes`], or a [`Tester`] to choose the device and read [`results`] |
//! | Check a picture from your own renderer | [`assert_golden`], [`check_golden`] |
//! | Build a scene in code, or load one and change it | [`scene`], [`formats`], then [`Tester::run_scene`] |
//! | Get a scene's pictures | [`harness::Harness::execute`] |
//! | Prove that bindings are wired right | [`audit`] |
//! | See which lines of its shaders a scene runs | [`line_coverage`] |
//! | Compile shaders | [`emitter`] |

#![warn(unnameable_types)]

mod against;
mod assets;
pub mod audit;
#[cfg(feature = "cli")]
mod capture;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod draft;
mod executor;
mod files;
pub mod formats;
#[cfg(all(feature = "cli", any(fuzzing, test)))]
#[doc(hidden)]
pub mod fuzzing;
mod gl;
mod goldens;
mod gpu;
pub mod harness;
mod instrumented;
mod judge;
pub mod line_coverage;
mod overruns;
mod parallel;
mod picture;
mod plan;
mod project;
mod readable;
#[cfg(feature = "cli")]
mod report;
mod resolve;
mod runner;
pub mod scene;
#[cfg(test)]
#[path = "../tests/all/scratch.rs"]
mod scratch;
mod stand_ins;
mod testing;
pub mod texel;
mod trial;
#[cfg(feature = "cross")]
mod via;
#[cfg(feature = "window")]
mod window;

pub use harness::{Against, Config};
pub use picture::{MAX_PICTURE_SIDE, Picture};
pub use scene::{Scene, Tolerance};
pub use shaderproof_emitter as emitter;
pub use testing::{Error, Tester, assert_golden, assert_scenes, check_golden};
pub use texel::Format;

/// What became of a run and of its cases. `shaderproof run --json` writes the same data.
pub mod results {
    pub use crate::check::golden::{Difference, Mark, Mismatch, ValueDifference};
    pub use crate::gpu::PassTime;
    pub use crate::runner::{CaseResult, ImageResult, ProgramResult, RunResult, Shard, Standing, Status, Verdict};
}

/// The manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/audit.md")]
#[doc = include_str!("../../docs/compile.md")]
#[doc = include_str!("../../docs/line-coverage.md")]
#[cfg_attr(feature = "cross", doc = include_str!("../../docs/targets.md"))]
mod manual {}
