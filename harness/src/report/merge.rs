//! Merges the results of shards into those of one run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::emitter::Diagnostic;
use crate::files;
use crate::runner::saved::{SavedFolder, linked_file};
use crate::runner::{CaseResult, RunResult};

/// The run that `shards` are the parts of, with its pictures copied to `out`. Each comes with the path that named it.
///
/// Fails unless they are every part of one suite, each once.
pub(crate) fn merge(shards: Vec<(PathBuf, RunResult)>, out: &Path) -> Result<RunResult, Diagnostic> {
    let Some((first_path, first)) = shards.first() else {
        return Err(Diagnostic::new("there are no results to merge"));
    };
    let (count, suite) = (first.shard.count(), first.suite.clone());
    let mut seen = BTreeMap::new();
    for (path, run) in &shards {
        if run.shard.count() != count || run.suite != suite {
            let error =
                Diagnostic::in_file(path, format!("it is not a shard of the same run as {}", first_path.display()));
            return Err(error.help("every shard needs the same cases, filters and N"));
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

    let (mut devices, mut seconds, mut cases) = (Vec::new(), 0.0f64, Vec::new());
    for (_, mut run) in shards {
        if files::absolute(&run.out) != files::absolute(out) {
            run.cases.iter_mut().try_for_each(|case| copy_pictures(case, &run.out, out))?;
        }
        run.devices.retain(|device| !devices.contains(device));
        devices.extend(run.devices);
        seconds = seconds.max(run.seconds);
        cases.extend(run.cases);
    }
    let merged = RunResult::new(out.into(), devices, seconds, cases);
    if merged.suite != suite {
        return Err(Diagnostic::new("the shards' cases do not add up to their suite: one is missing or repeated"));
    }
    Ok(merged)
}

/// Copies what a case saved, so that it can be seen and accepted from `out`. A picture that is gone is left out.
fn copy_pictures(case: &mut CaseResult, from: &Path, out: &Path) -> Result<(), Diagnostic> {
    let name = case.saved_name();
    let (mut source, mut target) = (SavedFolder::open(from, name), SavedFolder::fresh(out, name));
    for file in case.images.iter_mut().flat_map(|image| [&mut image.actual, &mut image.golden, &mut image.diff]) {
        let name = linked_file(&file.take()).filter(|name| source.holds(name)).map(str::to_owned);
        if let Some((name, bytes)) = name.and_then(|name| fs::read(source.path(&name)).ok().map(|bytes| (name, bytes)))
        {
            *file = Some(target.put(&name, &bytes)?);
        }
    }
    target.record.render = source.record.render.take();
    if let (Some(_), Some(_), Some(file)) = (&case.accept, &target.record.render, &case.file) {
        case.accept = Some(target.accept_command(file));
    }
    target.commit()
}
