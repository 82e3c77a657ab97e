//! `shaderproof report`.

use std::path::{Path, PathBuf};

use super::session::{Progress, lock};
use super::{Exit, Stop, line_coverage};
use crate::emitter::Diagnostic;
use crate::report::{Destination, Extras, RESULTS_FILE, json, merge};
use crate::runner::pool::Event;
use crate::runner::{RunResult, Standing, default_out};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Each shard's output folder or JSON file [default: the last run's]
    #[arg(value_name = "RESULTS")]
    results: Vec<PathBuf>,
    /// The folder for the merged results [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Fail if less than this share of the shaders' lines ran [default: that of the run]
    #[arg(long, value_name = "PERCENT", value_parser = line_coverage::percentage)]
    min_line_coverage: Option<f64>,
    #[command(flatten)]
    extras: Extras,
}

pub(super) fn run(Args { mut results, out, min_line_coverage, extras }: Args) -> Result<Exit, Stop> {
    let out = out.unwrap_or_else(|| default_out(Path::new("")));
    if results.is_empty() {
        results.push(out.clone());
    }
    let _lock = lock(&out);
    let inputs: Vec<_> = results.iter().flat_map(|path| [path.clone(), path.join(RESULTS_FILE)]).collect();
    let destination = Destination { out: &out, extras: &extras, inputs: &inputs };
    let shards = read_shards(&results).inspect_err(|_| destination.withdraw())?;
    // A whole run loses nothing when its reports are written again.
    let kept = if shards.len() > 1 { &inputs[..] } else { &[] };
    Destination { inputs: kept, ..destination }.check().map_err(|error| Exit::Usage.with(error))?;
    let mut run = merge::merge(shards, &out).inspect_err(|_| destination.withdraw())?;
    if min_line_coverage.is_some() && run.line_coverage.is_none() {
        destination.withdraw();
        return Err(Exit::Usage.because("these results have no lines: run with --line-coverage"));
    }
    run.min_line_coverage = min_line_coverage.or(run.min_line_coverage);

    let mut progress = Progress::new(run.cases.len(), &out, false);
    let failed = run.cases.iter().filter(|case| case.standing() == Standing::Failed);
    run.devices.iter().map(Event::Device).chain(failed.map(Event::Finished)).for_each(|event| progress.show(event));
    progress.conclude(run, &[], &extras)
}

fn read_shards(paths: &[PathBuf]) -> Result<Vec<(PathBuf, RunResult)>, Diagnostic> {
    let shards = paths.iter().map(|path| Ok((path.clone(), json::read(path)?))).collect::<Result<Vec<_>, _>>()?;
    merge::check(&shards)?;
    Ok(shards)
}
