//! `shaderproof run --watch`. The workers stay alive, and the reports always cover every case.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Instant, SystemTime};

use super::session::{ExecutionFlags, Progress, Selection, interrupt, lock};
use super::{Exit, Stop, complain, print};
use crate::report::Extras;
use crate::runner::pool::{Cut, Event, Pool};
use crate::runner::schedule::Batch;
use crate::runner::watch::{Changes, Watch, is_same_refusal};
use crate::runner::{Case, CaseResult, RunResult, searched_folders};

struct Session<'a> {
    selection: &'a Selection,
    extras: &'a Extras,
    batch: Batch<'a>,
    out: &'a Path,
    verbose: bool,
    pool: Pool,
    watch: Watch,
    /// The latest of each case, by name.
    results: BTreeMap<String, CaseResult>,
}

/// Runs the selection as `batch` says, and again in part at each save, until it is interrupted.
pub(super) fn watch(
    selection: &Selection,
    execution: &ExecutionFlags,
    extras: &Extras,
    batch: Batch<'_>,
    out: &Path,
) -> Result<Exit, Stop> {
    let mut session = Session {
        selection,
        extras,
        batch,
        out,
        verbose: execution.verbose,
        pool: execution.pool(out),
        watch: Watch::new(execution.shaders.flags())?,
        results: BTreeMap::new(),
    };
    let mut changes = Changes::default();
    let mut complaint = None;
    loop {
        searched_folders(&selection.paths).iter().try_for_each(|folder| session.watch.add_folder(folder))?;
        match selection.resolve(&execution.shaders.flags()) {
            Ok((cases, _)) => {
                session.round(&cases, &std::mem::take(&mut changes))?;
                complaint = None;
            }
            // Such as two scenes of one name. The changes wait until that is mended.
            Err(Stop { diagnostic, .. }) if complaint.as_ref() != Some(&diagnostic) => {
                complain(complaint.insert(diagnostic));
            }
            Err(_) => {}
        }
        session.pool.warm_up();
        let Some(next) = session.watch.next(|| interrupt().load(Ordering::Relaxed)) else {
            session.pool.finish();
            return Err(Cut::Interrupted.into());
        };
        changes.paths.extend(next.paths);
        changes.overflowed |= next.overflowed;
    }
}

impl Session<'_> {
    /// Runs what `changes` affect, and reports if there is anything new.
    fn round(&mut self, cases: &[Case], changes: &Changes) -> Result<(), Stop> {
        let _lock = lock(self.out);
        let clock = Instant::now();
        let started = SystemTime::now();
        let before = self.results.len();
        let names: HashSet<_> = cases.iter().map(|case| &case.name).collect();
        self.results.retain(|name, _| names.contains(name));
        let is_due = |case: &&Case| !self.results.contains_key(&case.name) || self.watch.is_affected(case, changes);
        let (due, mut doubtful): (Vec<_>, Vec<_>) = cases.iter().partition(is_due);
        doubtful.retain(|case| self.watch.is_incomplete(case));

        let mut has_news = !due.is_empty() || self.results.len() < before;
        let due_names: HashSet<_> = due.iter().map(|case| &case.name).collect();
        let tried: Vec<Case> = due.iter().chain(&doubtful).copied().cloned().collect();
        let mut progress = Progress::new(tried.len(), self.out, self.verbose);
        let is_first = self.pool.device().is_none();
        let (results, cut) = self.pool.run(Batch { cases: &tried, ..self.batch }, interrupt(), |event| match event {
            Event::Device(_) if !is_first => {}
            Event::Finished(result)
                if !due_names.contains(&result.name) && is_same_refusal(&self.results[&result.name], result) => {}
            _ => {
                has_news = true;
                progress.show(event);
            }
        });
        if let Some(cut) = cut {
            return Err(cut.into());
        }
        self.results.extend(results.into_iter().map(|result| (result.name.clone(), result)));
        tried.iter().try_for_each(|case| self.watch.follow(case, &self.results[&case.name], started))?;
        if has_news {
            let results: Vec<_> = self.results.values().cloned().collect();
            let orphans = self.selection.orphans(cases, &results);
            let devices = self.pool.device().cloned();
            let run = RunResult::new(self.out.into(), Vec::from_iter(devices), clock.elapsed().as_secs_f64(), results);
            // The verdict is in the summary; a watch goes on whatever it is.
            let _ = progress.conclude(run, &orphans, self.extras);
            print("watching for saves; Ctrl-C ends\n\n")?;
        }
        Ok(())
    }
}
