//! Turns results into text and files. Every reporter reads the same results, and none changes a verdict.

pub(crate) mod audit;
mod csv;
mod github;
mod html;
pub(crate) mod json;
mod junit;
pub(crate) mod merge;
pub(crate) mod terminal;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::emitter::Diagnostic;
use crate::files;
use crate::runner::RunResult;

/// The result file in an output folder.
pub(crate) const RESULTS_FILE: &str = "results.json";

/// Files that the user asks for, beside those in the output folder.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Extras {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE", value_parser = report_file("xml", "<testsuite"))]
    junit: Option<PathBuf>,
    /// Also write the results as versioned JSON
    #[arg(long, value_name = "FILE", value_parser = report_file("json", "\"shaderproof\""))]
    json: Option<PathBuf>,
}

/// A path that is free, has the report's `extension`, or holds an earlier report, which soon has `mark`.
/// `run --json scenes/*.toml` would otherwise replace the first scene.
fn report_file(extension: &'static str, mark: &'static str) -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(move |path| {
        let mut head = Vec::new();
        // `/dev/stdout` may lead to a log.
        if path.is_file() && !path.starts_with("/dev") && !files::has_extension(&path, &[extension]) {
            File::open(&path)?.take(512).read_to_end(&mut head)?;
        }
        let head = String::from_utf8_lossy(&head);
        if head.trim().is_empty() || (head.starts_with(['<', '{']) && head.contains(mark)) {
            return Ok(path);
        }
        Err(std::io::Error::other("the report would replace this file, which is not an earlier report"))
    })
}

/// Removes the result files that a run is about to replace, so that a run that is killed leaves no old verdict.
pub(crate) fn withdraw(out: &Path, extras: &Extras) {
    withdraw_but(&[], out, extras);
}

/// As [`withdraw`], but keeps `inputs`, which are result files or their folders.
pub(crate) fn withdraw_but(inputs: &[PathBuf], out: &Path, extras: &Extras) {
    let inputs = inputs.iter().flat_map(|input| [input.clone(), input.join(RESULTS_FILE)]);
    let inputs: Vec<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    for path in [&out.join(RESULTS_FILE)].into_iter().chain(&extras.junit).chain(&extras.json) {
        let is_input = path.canonicalize().is_ok_and(|path| inputs.contains(&path));
        if !is_input && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            // If it cannot be removed it cannot be replaced either, which fails the run.
            let _ = fs::remove_file(path);
        }
    }
}

/// Writes every report of a run, even after one of them fails.
pub(crate) fn write(run: &RunResult, extras: &Extras) -> Result<(), Diagnostic> {
    let results = run.out.join(RESULTS_FILE);
    let written = [
        json::render(run, &results).and_then(|bytes| files::write(&results, &bytes)),
        files::write(&run.out.join("results.csv"), csv::results(run).as_bytes()),
        files::write(&run.out.join("failures.csv"), csv::failures(run).as_bytes()),
        html::write(run),
        extras.json.as_deref().map_or(Ok(()), |path| write_named(path, &json::render(run, path)?)),
        extras.junit.as_deref().map_or(Ok(()), |path| write_named(path, &junit::render(run)?)),
    ];
    written.into_iter().collect()
}

/// Writes in place, since the user may name a pipe or a device.
fn write_named(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes));
    written.map_err(|error| files::cannot_write(path, &error))
}
