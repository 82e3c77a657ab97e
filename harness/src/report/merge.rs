//! Merges the results of shards into those of one run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::emitter::Diagnostic;
use crate::files;
use crate::line_coverage::LineCoverage;
use crate::runner::result::suite_hash;
use crate::runner::saved::{SavedFolder, linked_file};
use crate::runner::{CaseResult, RunResult};

/// Fails unless `shards` are every part of one run, each once. Each comes with the path that named it.
pub(crate) fn check(shards: &[(PathBuf, RunResult)]) -> Result<(), Diagnostic> {
    let Some((first_path, first)) = shards.first() else {
        return Err(Diagnostic::new("there are no results to merge"));
    };
    let count = first.shard.count();
    let mut seen = BTreeMap::new();
    for (path, run) in shards {
        if run.shard.count() != count || run.suite != first.suite {
            let error =
                Diagnostic::in_file(path, format!("it is not a shard of the same run as {}", first_path.display()));
            return Err(error.help("every shard needs the same cases, filters and N"));
        }
        if let Some(difference) = difference(run, first) {
            let error = Diagnostic::in_file(path, format!("it was run with {difference} for {}", first_path.display()));
            return Err(error.help("every shard needs the same settings"));
        }
        if let Some(other) = seen.insert(run.shard.number(), path) {
            return Err(Diagnostic::in_file(
                path,
                format!("shard {} is repeated: {} has it too", run.shard, other.display()),
            ));
        }
    }
    let missing: Vec<_> = (1..=count).filter(|number| !seen.contains_key(number)).take(20).collect();
    if !missing.is_empty() {
        let names: Vec<_> = missing.iter().map(|number| format!("{number}/{count}")).collect();
        return Err(Diagnostic::new(format!("a shard is missing: no results for {}", names.join(", "))));
    }
    let mut names: Vec<_> = shards.iter().flat_map(|(_, run)| &run.cases).map(|case| case.name.as_str()).collect();
    names.sort_unstable();
    if suite_hash(names.into_iter()) != first.suite {
        return Err(Diagnostic::new("the shards' cases do not add up to their suite: one is missing or repeated"));
    }
    Ok(())
}

/// The first setting in which two runs differ: as `run` has it, and as `other` has.
fn difference(run: &RunResult, other: &RunResult) -> Option<String> {
    if run.shaderproof != other.shaderproof {
        return Some(format!("shaderproof {}, against {}", run.shaderproof, other.shaderproof));
    }
    let mut names = run.settings.keys().chain(other.settings.keys());
    let name = names.find(|name| run.settings.get(*name) != other.settings.get(*name))?;
    let spelt = |run: &RunResult| match run.settings.get(name) {
        Some(value) => format!("{name} {value}").trim_end().to_owned(),
        None => format!("no {name}"),
    };
    Some(format!("{}, against {}", spelt(run), spelt(other)))
}

/// The run that shards which passed [`check`] are the parts of, with its pictures copied to `out`.
pub(crate) fn merge(shards: Vec<(PathBuf, RunResult)>, out: &Path) -> Result<RunResult, Diagnostic> {
    let mut devices = Vec::new();
    let mut seconds = 0.0f64;
    let mut cases = Vec::new();
    let mut settings = BTreeMap::new();
    let mut line_coverage: Option<LineCoverage> = None;
    let mut min_line_coverage = None;
    for (_, mut run) in shards {
        if files::absolute(&run.out) != files::absolute(out) {
            run.cases.iter_mut().try_for_each(|case| copy_pictures(case, &run.out, out))?;
        }
        run.devices.retain(|device| !devices.contains(device));
        devices.extend(run.devices);
        seconds = seconds.max(run.seconds);
        cases.extend(run.cases);
        settings = run.settings;
        min_line_coverage = run.min_line_coverage;
        if let Some(part) = run.line_coverage {
            line_coverage.get_or_insert_default().merge(part);
        }
    }
    Ok(RunResult { settings, line_coverage, min_line_coverage, ..RunResult::new(out.into(), devices, seconds, cases) })
}

/// Copies what a case saved, so that it can be seen and accepted from `out`. A picture that is gone is left out.
fn copy_pictures(case: &mut CaseResult, from: &Path, out: &Path) -> Result<(), Diagnostic> {
    let name = case.saved_name();
    let mut source = SavedFolder::open(from, name);
    let mut target = SavedFolder::fresh(out, name);
    for file in case.images.iter_mut().flat_map(|image| [&mut image.actual, &mut image.golden, &mut image.diff]) {
        let name = linked_file(&file.take()).filter(|name| source.holds(name)).map(str::to_owned);
        if let Some((name, bytes)) = name.and_then(|name| fs::read(source.path(&name)).ok().map(|bytes| (name, bytes)))
        {
            *file = Some(target.put(&name, &bytes)?);
        }
    }
    target.record.render = source.record.render.take();
    if let (Some(_), Some(_), Some(argument)) = (&case.accept, &target.record.render, case.argument()) {
        case.accept = Some(target.accept_command_at(&argument, case.program.as_ref().map(|_| &case.name)));
    }
    target.commit()
}
