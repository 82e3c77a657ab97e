//! Runs many cases: finds them, hands them to workers, compares goldens and judges the results.
//!
//! Prints nothing. Reporters read its events and results.

mod assess;
pub(crate) mod attempt;
#[cfg(feature = "cli")]
pub(crate) mod audit;
#[cfg(feature = "cli")]
pub(crate) mod bless;
pub(crate) mod cases;
mod discover;
#[cfg(feature = "cli")]
pub(crate) mod drafts;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) mod exec;
pub(crate) mod expectations;
pub(crate) mod fingerprint;
#[cfg(feature = "cli")]
pub(crate) mod lines;
mod orphans;
#[cfg(feature = "cli")]
pub(crate) mod pairs;
#[cfg(feature = "cli")]
pub(crate) mod passes;
#[cfg(feature = "cli")]
pub(crate) mod pool;
#[cfg(feature = "cli")]
mod printed;
pub(crate) mod result;
pub(crate) mod saved;
pub(crate) mod schedule;
mod shard;
pub(crate) mod threads;
#[cfg(feature = "cli")]
pub(crate) mod watch;

pub(crate) use cases::Case;
pub(crate) use discover::{default_out, default_out_of, discover};
#[cfg(feature = "cli")]
pub(crate) use discover::{keep_named, searched_folders};
pub use result::{CaseResult, ImageResult, ProgramResult, RunResult, Standing, Status, Verdict};
pub use shard::Shard;
