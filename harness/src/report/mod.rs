//! Turns results into text and files. Every reporter reads the same results, and none changes a verdict.

pub(crate) mod audit;
mod csv;
mod destination;
mod github;
mod html;
pub(crate) mod json;
mod junit;
mod lcov;
pub(crate) mod merge;
pub(crate) mod terminal;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use destination::Destination;

use crate::emitter::Diagnostic;
use crate::files;
use crate::line_coverage::LineCoverage;
use crate::runner::RunResult;

/// The result file in an output folder.
pub(crate) const RESULTS_FILE: &str = "results.json";
const TABLE_FILE: &str = "results.csv";
const FAILURES_FILE: &str = "failures.csv";

/// Files that the user asks for, beside those in the output folder.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Extras {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the results as versioned JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

/// Writes every report of a run, even after one of them fails.
pub(crate) fn write(run: &RunResult, extras: &Extras) -> Result<(), Diagnostic> {
    let results = run.out.join(RESULTS_FILE);
    let written = [
        json::render(run, &results).and_then(|bytes| files::write(&results, &bytes)),
        files::write(&run.out.join(TABLE_FILE), csv::results(run).as_bytes()),
        files::write(&run.out.join(FAILURES_FILE), csv::failures(run).as_bytes()),
        html::write(run),
        run.line_coverage.as_ref().map_or(Ok(()), |coverage| write_lcov(&run.out, coverage)),
        extras.json.as_deref().map_or(Ok(()), |path| write_named(path, &json::render(run, path)?)),
        extras.junit.as_deref().map_or(Ok(()), |path| write_named(path, &junit::render(run)?)),
    ];
    written.into_iter().collect()
}

fn write_lcov(out: &Path, coverage: &LineCoverage) -> Result<(), Diagnostic> {
    let path = out.join(lcov::LCOV_FILE);
    destination::check_lcov(&path)?;
    files::write(&path, lcov::render(coverage).as_bytes())
}

/// The user may name a pipe, a device or a link.
fn write_named(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    if destination::is_stream(path) {
        return fs::write(path, bytes).map_err(|error| files::cannot_write(path, &error));
    }
    files::write(path.canonicalize().as_deref().unwrap_or(path), bytes)
}
