//! Runs many cases: finds them, hands them to workers, compares goldens and judges the results.
//!
//! Prints nothing. Reporters read its events and results.

pub(crate) mod attempt;
#[cfg(feature = "cli")]
pub(crate) mod audit;
#[cfg(feature = "cli")]
pub(crate) mod bless;
mod discover;
#[cfg(feature = "cli")]
pub(crate) mod expectations;
pub(crate) mod goldens;
#[cfg(feature = "cli")]
pub(crate) mod pairs;
#[cfg(feature = "cli")]
pub(crate) mod pool;
pub(crate) mod result;
pub(crate) mod saved;
mod shard;
#[cfg(feature = "cli")]
pub(crate) mod watch;

pub(crate) use discover::default_out;
#[cfg(feature = "cli")]
pub(crate) use discover::discover_with;
#[cfg(feature = "cli")]
pub(crate) use discover::searched_folders;
pub use discover::{Case, discover};
pub use result::{CaseResult, ImageResult, ProgramResult, RunResult, Standing, Status, Verdict};
pub use shard::Shard;
