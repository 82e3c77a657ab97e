//! `shaderproof run`.

use std::path::PathBuf;
use std::time::Instant;

use super::session::{Execution, Progress, Selection, interrupt};
use super::watch::watch;
use super::{Exit, Stop, print};
use crate::emitter::target::Target;
use crate::report::{self, Extras};
use crate::runner::audit::AuditSettings;
use crate::runner::expectations::Expectations;
use crate::runner::pool::Batch;
use crate::runner::result::suite_hash;
use crate::runner::{RunResult, Shard};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Run part K of N, chosen by a hash of each name; K counts from 1
    #[arg(long, value_name = "K/N", default_value_t = Shard::WHOLE, hide_default_value = true)]
    shard: Shard,
    /// Print the names of the cases, and run nothing
    #[arg(long)]
    list: bool,
    /// Keep running, and at each save run the cases that the file affects
    #[arg(long, conflicts_with_all = ["list", "shard"])]
    watch: bool,
    #[command(flatten)]
    execution: Execution,
    /// Translate each program to this target and back before drawing it
    #[arg(long, value_name = "TARGET")]
    via: Option<Via>,
    /// Audit each case as well: its faults fail the case, and the report has its tables
    #[arg(long, conflicts_with_all = ["watch", "via"])]
    audit: bool,
    /// Lines of `name,Fail|Crash|Timeout|Skip`; any other status then fails the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Regular expressions, one a line, for cases not to run; may be repeated
    #[arg(long, value_name = "FILE")]
    skips: Vec<PathBuf>,
    /// Regular expressions, one a line, for cases that may need a retry; may be repeated
    #[arg(long, value_name = "FILE")]
    flakes: Vec<PathBuf>,
    /// How often an unexpected failure runs again, to tell whether it is a flake; with --watch, the default is 0
    #[arg(long, value_name = "N", default_value_t = 1, default_value_if("watch", "true", "0"))]
    retries: u32,
    #[command(flatten)]
    extras: Extras,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Via {
    Hlsl,
    Essl,
    Bgfx,
}

pub(super) fn run(mut args: Args) -> Result<Exit, Stop> {
    args.execution.via = args.via.map(|via| match via {
        Via::Hlsl => Target::Hlsl,
        Via::Essl => Target::Essl,
        Via::Bgfx => Target::Bgfx,
    });
    let started = Instant::now();
    let expectations = Expectations::read(args.baseline.as_deref(), &args.skips, &args.flakes)
        .map_err(|error| Exit::Usage.with(error))?;
    let (mut cases, out) = args.selection.resolve()?;
    let suite = suite_hash(cases.iter().map(|case| case.name.as_str()));
    cases.retain(|case| args.shard.contains(&case.name));
    if args.list {
        print(cases.iter().map(|case| format!("{}\n", case.name)).collect::<String>())?;
        return if cases.is_empty() { Err(args.selection.nothing_matched()) } else { Ok(Exit::Passed) };
    }

    report::withdraw(&out, &args.extras);
    let batch = Batch { cases: &cases, expectations: &expectations, retries: args.retries, save: true };
    if args.watch && !cases.is_empty() {
        return watch(&args.selection, &args.execution, &args.extras, batch, &out);
    }
    let mut pool = args.execution.pool(&out);
    if args.audit {
        pool = pool.auditing(AuditSettings::AFTER_RUN);
    }
    let mut progress = Progress::new(cases.len(), &out, args.execution.verbose);
    let (results, cut) = pool.run(batch, interrupt(), |event| progress.show(event));
    // The workers shut down while the reports are written.
    pool.finish();

    let orphans = args.selection.orphans(&cases, &results);
    let run = RunResult::new(out, Vec::from_iter(pool.device().cloned()), started.elapsed().as_secs_f64(), results);
    let exit = progress.conclude(RunResult { shard: args.shard, suite, ..run }, &orphans, &args.extras);
    match cut {
        Some(cut) => Err(cut.into()),
        None if cases.is_empty() && args.shard == Shard::WHOLE => Err(args.selection.nothing_matched()),
        None if cases.is_empty() => Err(Exit::NothingChecked.because(format!("no case falls in shard {}", args.shard))),
        None => exit,
    }
}
