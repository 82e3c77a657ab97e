//! The flags that say what is expected of cases.

use std::path::PathBuf;

use super::{Exit, Stop};
use crate::runner::expectations::Expectations;
use crate::runner::schedule::DEFAULT_RETRIES;

#[derive(clap::Args)]
pub(super) struct ExpectationFlags {
    /// Lines of `name,Fail|Crash|Timeout|Skip`; any other status then fails the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Regular expressions, one a line, for cases not to run; may be repeated
    #[arg(long, value_name = "FILE")]
    skips: Vec<PathBuf>,
    /// Regular expressions, one a line, for cases that may need a retry; may be repeated
    #[arg(long, value_name = "FILE")]
    flakes: Vec<PathBuf>,
    /// How often an unexpected failure runs again, to tell whether it is a flake [default: 1, or 0 when watching]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
}

impl ExpectationFlags {
    pub fn read(&self) -> Result<Expectations, Stop> {
        Expectations::read(self.baseline.as_deref(), &self.skips, &self.flakes).map_err(|error| Exit::Usage.with(error))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.baseline.iter().chain(&self.skips).chain(&self.flakes).cloned().collect()
    }

    pub fn retries(&self) -> u32 {
        self.retries.unwrap_or(DEFAULT_RETRIES)
    }
}
