//! `shaderproof report`.

use std::path::{Path, PathBuf};

use super::session::Progress;
use super::{Exit, Stop};
use crate::report::{Extras, json, merge::merge, withdraw_but};
use crate::runner::pool::Event;
use crate::runner::{Standing, default_out};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Each shard's output folder or JSON file [default: the last run's]
    #[arg(value_name = "RESULTS")]
    results: Vec<PathBuf>,
    /// The folder for the merged results [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
}

pub(super) fn run(Args { mut results, out, extras }: Args) -> Result<Exit, Stop> {
    let out = out.unwrap_or_else(|| default_out(Path::new("")));
    if results.is_empty() {
        results.push(out.clone());
    }
    let shards = results.iter().map(|path| json::read(path).map(|run| (path.clone(), run)));
    let merged = shards.collect::<Result<_, _>>().and_then(|shards| merge(shards, &out));
    let run = merged.inspect_err(|_| withdraw_but(&results, &out, &extras))?;
    let mut progress = Progress::new(run.cases.len(), &out, false);
    let failed = run.cases.iter().filter(|case| case.standing() == Standing::Failed);
    run.devices.iter().map(Event::Device).chain(failed.map(Event::Finished)).for_each(|event| progress.show(event));
    progress.conclude(run, &[], &extras)
}
