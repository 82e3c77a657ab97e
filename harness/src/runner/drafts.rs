//! Searches the draft of one scene in this process.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::attempt::{Attempt, Ending, halted};
use super::{Case, CaseResult};
use crate::draft::{self, Draft, Host, Outcome};
use crate::emitter::Diagnostic;
use crate::emitter::source::SourceFile;
use crate::harness::{Halt, Harness};
use crate::project::Flags;
use crate::scene::Refusal;
use crate::{files, formats};

/// The folder through which drafts go to workers and scenes come back. A scene there outlives a worker's crash.
#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a>(pub &'a Path);

impl Exchange<'_> {
    pub fn put_draft(self, case: &str, draft: &Draft) -> Result<(), Diagnostic> {
        write(&self.path(case, "draft"), draft)
    }

    /// The best scene that its search has found, if any.
    pub fn outcome(self, case: &str) -> Option<Outcome> {
        read(&self.path(case, "outcome")).ok()
    }

    fn path(self, case: &str, kind: &str) -> PathBuf {
        self.0.join(kind).join(case)
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), Diagnostic> {
    files::write(path, &serde_json::to_vec(value).map_err(|error| Diagnostic::in_file(path, error.to_string()))?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Diagnostic> {
    serde_json::from_str(SourceFile::read(path)?.text()).map_err(|error| Diagnostic::in_file(path, error.to_string()))
}

/// A search judges nothing, so one that ends well is a skip.
pub(super) fn attempt(
    exchange: Exchange,
    harness: &mut Harness,
    case: &Case,
    flags: &Flags,
    on_progress: &dyn Fn(),
) -> Attempt {
    let (result, ending) = match search(exchange, harness, case, flags, on_progress) {
        Ok(()) => (CaseResult::skipped(&case.name, Diagnostic::new("it has no goldens yet")), Ending::Finished),
        Err(halt) => halted(&case.name, halt),
    };
    Attempt { result, ending }
}

fn search(
    exchange: Exchange,
    harness: &mut Harness,
    case: &Case,
    flags: &Flags,
    on_progress: &dyn Fn(),
) -> Result<(), Halt> {
    let draft: Draft = read(&exchange.path(&case.name, "draft")).map_err(Refusal::Invalid)?;
    // The scene repeats the flags, so that it runs without them.
    let defaults =
        Flags::default().over(Some(&case.project), flags.confinement(&case.readable)).map_err(Refusal::Invalid)?;
    let load = |text: &str| formats::parse(&SourceFile::new(&case.path, text), &defaults, &case.parameters);
    let keep = |outcome| Ok(write(&exchange.path(&case.name, "outcome"), &outcome).map_err(Refusal::Invalid)?);
    draft::search(&draft, harness, Host { load: &load, keep: &keep, on_progress })
}
