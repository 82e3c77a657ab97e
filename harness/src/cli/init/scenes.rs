//! Has workers search the drafts, and writes the scenes that they find.

use std::collections::BTreeMap;
use std::path::Path;

use super::SCHEMA_FILE;
use super::starters::Starter;
use crate::cli::session::{ExecutionFlags, Progress, interrupt};
use crate::cli::{Exit, Stop, complain};
use crate::draft::Outcome;
use crate::emitter::Diagnostic;
use crate::project::{Project, SCENES_FOLDER};
use crate::runner::drafts::Exchange;
use crate::runner::expectations::Expectations;
use crate::runner::pool::{Cut, Event};
use crate::runner::schedule::Batch;
use crate::runner::{Case, CaseResult, Status};
use crate::{files, readable};

const EXPECTATION: &str = "\n# A value that is worked out from the shader guards against blessing a wrong picture.\n\
    # [[expect]]\n# at = [8, 8]\n# value = [0.0, 0.0, 0.0, 1.0]\n";

/// How many scenes there are of each kind.
#[derive(Default)]
pub(super) struct Tally {
    /// Those that have no note.
    pub complete: usize,
    pub with_notes: usize,
    pub failed: usize,
}

pub(super) fn write(starters: Vec<Starter>, project: &Project, execution: &ExecutionFlags) -> Result<Tally, Stop> {
    let folder =
        tempfile::tempdir().map_err(|error| Exit::Setup.because(format!("cannot make a temporary folder: {error}")))?;
    // A scene's paths lead through its folder.
    let scenes = project.root.join(SCENES_FOLDER);
    std::fs::create_dir_all(&scenes).map_err(|error| files::cannot_write(&scenes, &error))?;
    let exchange = Exchange(folder.path());
    let mut cases = Vec::new();
    let mut waiting = BTreeMap::new();
    for starter in starters {
        let name = starter.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        exchange.put_draft(&name, &starter.draft)?;
        cases.push(Case {
            name: name.clone(),
            path: files::shortened(&starter.path),
            parameters: Default::default(),
            project: project.clone(),
            goldens: None,
            is_program: false,
            readable: readable::enclosing(&project.root),
        });
        waiting.insert(name, starter);
    }
    let mut writer =
        Writer { progress: Progress::new(cases.len(), folder.path(), execution.verbose), tally: Tally::default() };
    let mut pool = execution.pool(folder.path()).drafting();
    let batch = Batch { cases: &cases, expectations: &Expectations::default(), retries: 0, save: false };
    let (_, cut) = pool.run(batch, interrupt(), |event| {
        if let Event::Finished(result) = event
            && let Some(starter) = waiting.remove(&result.name)
        {
            let outcome = outcome(&starter, exchange.outcome(&result.name), result);
            writer.write(starter, outcome);
        }
    });
    pool.finish();
    match cut {
        None => {}
        Some(Cut::CannotStart(reason)) => {
            complain(
                Diagnostic::new(format!("the values are first guesses, as nothing can be drawn: {reason}")).warning(),
            );
            for starter in waiting.into_values() {
                let outcome = untried(&starter, "there was no device");
                writer.write(starter, Ok(outcome));
            }
        }
        Some(cut @ Cut::Interrupted) => return Err(cut.into()),
    }
    Ok(writer.tally)
}

fn untried(starter: &Starter, reason: &str) -> Outcome {
    Outcome { text: starter.draft.first_guess(), notes: vec![format!("not tried: {reason}")] }
}

/// The scene to write, from the last one that its search `kept`, and from how that ended.
fn outcome(starter: &Starter, kept: Option<Outcome>, result: &CaseResult) -> Result<Outcome, Diagnostic> {
    let reason = if result.status == Status::Timeout { "it ran past --timeout".into() } else { result.reason() };
    match (kept, result.status) {
        (Some(outcome), Status::Skip) => Ok(outcome),
        (Some(mut outcome), _) => {
            outcome.notes.push(format!("the search was cut short: {reason}"));
            Ok(outcome)
        }
        (None, Status::Skip) => Ok(untried(starter, &reason)),
        (None, _) => {
            let error = Diagnostic::in_file(&files::shortened(&starter.path), format!("it was not written: {reason}"));
            Err(Diagnostic { related: result.problems.clone(), ..error })
        }
    }
}

struct Writer {
    progress: Progress,
    tally: Tally,
}

impl Writer {
    fn write(&mut self, starter: Starter, outcome: Result<Outcome, Diagnostic>) {
        let notes = outcome.and_then(|Outcome { text, notes }| {
            let comments: String =
                notes.iter().map(|note| format!("# {}\n", note.replace(char::is_control, " "))).collect();
            let expectation = if text.contains("golden = true") { "" } else { EXPECTATION };
            create(&starter.path, &format!("#:schema ../{SCHEMA_FILE}\n{comments}{text}{expectation}")).map(|()| notes)
        });
        self.progress.step(notes.is_err());
        match notes {
            Ok(notes) => {
                let paths = starter.written.keep().into_iter().chain([starter.path]);
                let created = paths.map(|path| format!("created {}\n", files::shortened(&path).display()));
                self.progress.say(&created.chain(notes.iter().map(|note| format!("    {note}\n"))).collect::<String>());
                *(if notes.is_empty() { &mut self.tally.complete } else { &mut self.tally.with_notes }) += 1;
            }
            Err(error) => {
                complain(error);
                self.tally.failed += 1;
            }
        }
    }
}

/// A search takes long enough for the user to have made the file meanwhile.
fn create(path: &Path, text: &str) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_ok() {
        return Err(Diagnostic::in_file(path, "there is already a scene of this name"));
    }
    files::write(path, text.as_bytes())
}
