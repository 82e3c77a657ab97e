//! `shaderproof run`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Instant;

use super::expectation_flags::ExpectationFlags;
use super::session::{ExecutionFlags, Progress, Selection, claim, filter, interrupt, spelt};
use super::watch::watch;
use super::{Exit, Stop, complain, line_coverage, print};
use crate::emitter::target::Target;
use crate::harness::Against;
use crate::project::Project;
use crate::report::{Destination, Extras};
use crate::runner::audit::AuditSettings;
use crate::runner::cases::split_parameters;
use crate::runner::expectations::Expectations;
use crate::runner::passes::PassRecord;
use crate::runner::result::{printable, suite_hash};
use crate::runner::schedule::{Batch, DEFAULT_RETRIES};
use crate::runner::{Case, RunResult, Shard};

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
    /// Pass over each case whose files, goldens, flags, driver, layer and shaderproof are as they were when it passed
    #[arg(long, conflicts_with_all = ["watch", "no_cache"])]
    changed: bool,
    #[command(flatten)]
    execution: ExecutionFlags,
    /// Translate each program to this target and back before drawing it
    #[arg(long, value_name = "TARGET")]
    via: Option<Via>,
    /// Draw each GL-dialect case with this API too, and compare every output with that instead of a golden
    #[arg(long, value_name = "API")]
    against: Option<Against>,
    /// Audit each case as well: its faults fail the case, and the report has its tables
    #[arg(long, conflicts_with_all = ["watch", "via"])]
    audit: bool,
    /// Draw each case once more, to find which lines of its shaders run; writes lcov.info
    #[arg(long, conflicts_with_all = ["watch", "via"])]
    line_coverage: bool,
    /// As --line-coverage, and fail if less than this share of the lines ran
    #[arg(long, value_name = "PERCENT", value_parser = line_coverage::percentage, conflicts_with_all = ["watch", "via"])]
    min_line_coverage: Option<f64>,
    #[command(flatten)]
    expectations: ExpectationFlags,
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
    args.execution.against = args.against;
    args.line_coverage |= args.min_line_coverage.is_some();
    let started = Instant::now();
    let expectations = args.expectations.read()?;
    let (mut cases, out) = args.selection.discover(&args.execution.shaders.flags())?;
    let inputs = args.expectations.files();
    let destination = Destination { out: &out, extras: &args.extras, inputs: &inputs };
    let lock = (!args.list).then(|| claim(destination)).transpose()?;

    name_stale_lines(&expectations, &cases, &args.selection.paths);
    let settings = cases.first().map(|case| args.settings(&case.project, &expectations)).unwrap_or_default();
    filter(&mut cases, &args.selection.filter)?;
    let suite = suite_hash(cases.iter().map(|case| case.name.as_str()));
    cases.retain(|case| args.shard.contains(&case.name));
    if args.list {
        print(cases.iter().map(|case| format!("{}\n", case.name)).collect::<String>())?;
        return if cases.is_empty() { Err(args.selection.nothing_matched()) } else { Ok(Exit::Passed) };
    }

    let batch = Batch { cases: &cases, expectations: &expectations, retries: args.retries(), save: true };
    if args.watch && !cases.is_empty() {
        drop(lock);
        return watch(&args.selection, &args.execution, &args.extras, batch, &out);
    }
    let mut pool = args.execution.pool(&out);
    if args.audit {
        pool = pool.auditing(AuditSettings::AFTER_RUN);
    }
    let config = args.execution.config();
    let record = (config.cache.as_deref().zip(cases.first())).map(|(cache, case)| {
        PassRecord::new(
            cache,
            &case.project.root,
            &(&config.device, args.settings(&case.project, &Expectations::default())),
        )
    });
    if let Some(record) = record.as_ref().filter(|_| args.changed) {
        pool = pool.passing_over(record.read());
    }
    let mut progress = Progress::new(cases.len(), &out, args.execution.verbose);
    let (results, mut cut) = pool.run(batch, interrupt(), |event| progress.show(event));
    // The workers shut down while the reports are written.
    pool.finish();
    if let Some(record) = record {
        record.update(&results);
    }
    let mut line_coverage = None;
    if args.line_coverage && cut.is_none() {
        progress.hide_bar();
        match line_coverage::measure(&args.execution, &out, &cases, &results) {
            Ok(measured) => line_coverage = Some(measured),
            Err(reason) => cut = Some(reason),
        }
    }

    let orphans = if args.against.is_some() { Vec::new() } else { args.selection.orphans(&cases, &results) };
    let run = RunResult::new(out, Vec::from_iter(pool.device().cloned()), started.elapsed().as_secs_f64(), results);
    let min_line_coverage = args.min_line_coverage;
    let run = RunResult { shard: args.shard, suite, settings, line_coverage, min_line_coverage, ..run };
    let exit = progress.conclude(run, &orphans, &args.extras);
    match cut {
        Some(cut) => Err(cut.into()),
        None if cases.is_empty() && args.shard == Shard::WHOLE => Err(args.selection.nothing_matched()),
        None if cases.is_empty() => Err(Exit::NothingChecked.because(format!("no case falls in shard {}", args.shard))),
        None => exit,
    }
}

impl Args {
    fn retries(&self) -> u32 {
        if self.watch { self.expectations.retries.unwrap_or(0) } else { self.expectations.retries() }
    }

    /// What the shards of one run must agree on.
    fn settings(&self, project: &Project, expectations: &Expectations) -> BTreeMap<String, String> {
        let own = [
            ("--via", self.via.map(spelt)),
            ("--against", self.against.map(spelt)),
            ("--audit", self.audit.then(String::new)),
            ("--line-coverage", self.line_coverage.then(String::new)),
            ("--min-line-coverage", self.min_line_coverage.map(|percent| percent.to_string())),
            ("--retries", (self.retries() != DEFAULT_RETRIES).then(|| self.retries().to_string())),
        ];
        let given = own.into_iter().filter_map(|(flag, value)| Some((flag, value?))).chain(expectations.digests());
        let mut settings = self.execution.settings(project);
        settings.extend(given.map(|(flag, value)| (flag.into(), value)));
        settings
    }
}

/// Warns of each line of the baseline whose case was not found, and is not merely outside the `paths` that are run.
fn name_stale_lines(expectations: &Expectations, cases: &[Case], paths: &[PathBuf]) {
    if expectations.lines().next().is_none() {
        return;
    }
    let names: HashSet<_> = cases.iter().map(|case| case.name.as_str()).collect();
    let roots: BTreeSet<_> = cases.iter().map(|case| &case.project.root).chain(paths).collect();
    let files: HashSet<_> = names.iter().map(|name| split_parameters(name).0).collect();
    let is_elsewhere = |file: &str| !files.contains(file) && roots.iter().any(|root| root.join(file).is_file());
    let is_whole = paths.iter().all(|path| path.exists());
    let is_stale = |name: &str| match split_parameters(name) {
        (_, settings) if !settings.is_empty() && !is_whole => false,
        (file, _) => !names.contains(name) && !is_elsewhere(file),
    };
    for (name, line) in expectations.lines().filter(|(name, _)| is_stale(name)) {
        complain(printable(&format!("{line:?}: warning: there is no case called `{name}`")));
    }
}
