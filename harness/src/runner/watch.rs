//! Tells which cases a saved file affects. Watches folders, since editors save by replacing files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::attempt::load;
use super::{Case, CaseResult, Status};
use crate::emitter::Diagnostic;
use crate::files;
use crate::project::Flags;

/// A save is over when its files have been quiet this long.
const QUIET: Duration = Duration::from_millis(15);
/// The longest that a file which keeps changing can put off a run.
const PATIENCE: Duration = Duration::from_millis(500);
/// How often the caller is asked whether to stop.
const TICK: Duration = Duration::from_millis(50);

/// The whole paths of the files and folders that were written, made or removed.
#[derive(Default)]
pub(crate) struct Changes {
    pub paths: BTreeSet<PathBuf>,
    /// The system lost events, so anything may have changed.
    pub overflowed: bool,
}

/// What one case was made from.
#[derive(Default)]
struct Inputs {
    files: BTreeSet<PathBuf>,
    goldens: Option<PathBuf>,
    /// It failed before all of its files were read, so any file could be the one that mends it.
    incomplete: bool,
}

pub(crate) struct Watch {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    folders: HashSet<PathBuf>,
    cases: HashMap<String, Inputs>,
    pending: Changes,
    flags: Flags,
}

impl Watch {
    pub fn new(flags: Flags) -> Result<Self, Diagnostic> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, is_change) {
                let _ = sender.send(event);
            }
        });
        let watcher = watcher.map_err(|error| Diagnostic::new(format!("cannot watch files: {error}")))?;
        Ok(Self { watcher, events, folders: HashSet::new(), cases: HashMap::new(), pending: Changes::default(), flags })
    }

    /// Watches the files in a folder or, until it exists, the nearest folder above it.
    pub fn add_folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let Some(folder) = folder.ancestors().find(|above| self.folders.contains(*above) || above.is_dir()) else {
            return Ok(());
        };
        if self.folders.insert(folder.into()) {
            match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                Err(error) if folder.is_dir() => {
                    return Err(Diagnostic::in_file(folder, format!("cannot watch it: {error}")));
                }
                Err(_) => drop(self.folders.remove(folder)),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Watches what a case read in a run that began at `started`.
    pub fn follow(&mut self, case: &Case, result: &CaseResult, started: SystemTime) -> Result<(), Diagnostic> {
        let mut read = result.inputs.clone();
        if read.is_empty() {
            // Its worker died before it could tell.
            read.extend(load(case, &self.flags).scene.into_iter().flat_map(|scene| scene.files));
            read.push(case.path.clone());
        }
        let mut inputs = self.cases.remove(&case.name).unwrap_or_default();
        if result.checks > 0 {
            inputs.files.clear();
        }
        inputs.incomplete = result.checks == 0 && result.status == Status::Fail;
        inputs.goldens.clone_from(&case.goldens);
        // A link may be replaced, or the file behind it saved.
        inputs
            .files
            .extend(read.iter().flat_map(|path| [Some(files::absolute(path)), path.canonicalize().ok()]).flatten());
        for folder in inputs.files.iter().filter_map(|file| file.parent()).chain(case.goldens.as_deref()) {
            self.add_folder(folder)?;
        }
        // A save during the first run came before its folder was watched.
        let during_run = started..SystemTime::now();
        let is_newer = |file: &&PathBuf| {
            file.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| during_run.contains(&time))
        };
        self.pending.paths.extend(inputs.files.iter().chain(&case.goldens).filter(is_newer).cloned());
        self.cases.insert(case.name.clone(), inputs);
        Ok(())
    }

    /// Waits for a save to begin and end. `None` once `stop` says so.
    pub fn next(&mut self, stop: impl Fn() -> bool) -> Option<Changes> {
        let mut first = None;
        while !stop() {
            let has_news = self.pending.overflowed || !self.pending.paths.is_empty();
            if has_news && first.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return Some(std::mem::take(&mut self.pending));
            }
            match self.events.recv_timeout(if has_news { QUIET } else { TICK }) {
                Ok(Ok(event)) => self.note(event),
                Ok(Err(_)) => self.pending.overflowed = true,
                Err(RecvTimeoutError::Timeout) if has_news => return Some(std::mem::take(&mut self.pending)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        None
    }

    fn note(&mut self, event: Event) {
        self.pending.overflowed |= event.need_rescan();
        for path in event.paths {
            if self.folders.contains(&path) {
                // It was removed or replaced, and its watch went with it, as did those of the folders in it.
                self.folders.retain(|folder| !folder.starts_with(&path));
            }
            self.pending.paths.insert(path);
        }
    }

    /// Whether a case is new, or one of its files or goldens is among `changes`.
    pub fn is_affected(&self, case: &Case, changes: &Changes) -> bool {
        let Some(Inputs { files, goldens, .. }) = self.cases.get(&case.name) else { return true };
        let is_golden = |path: &PathBuf| path.parent() == goldens.as_deref() && crate::goldens::is_golden(path);
        changes.overflowed
            || changes.paths.iter().any(is_golden)
            || files.iter().chain(goldens).any(|file| file.ancestors().any(|above| changes.paths.contains(above)))
    }

    /// Whether a case stopped before it had read all of its files, so that it is worth a try after any save.
    pub fn is_incomplete(&self, case: &Case) -> bool {
        self.cases.get(&case.name).is_some_and(|inputs| inputs.incomplete)
    }
}

/// Whether a case has again stopped before its first check, for the same reason. That is no news.
pub(crate) fn is_same_refusal(before: &CaseResult, now: &CaseResult) -> bool {
    before.checks + now.checks == 0 && before.status == now.status && before.problems == now.problems
}

/// Reading a file is no change, and neither is a folder's new time.
fn is_change(event: &Event) -> bool {
    match event.kind {
        EventKind::Access(kind) => kind == AccessKind::Close(AccessMode::Write),
        EventKind::Modify(ModifyKind::Name(_)) => true,
        EventKind::Modify(_) => !event.paths.iter().all(|path| path.is_dir()),
        _ => true,
    }
}
