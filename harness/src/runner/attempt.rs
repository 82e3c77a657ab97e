//! Runs one case in this process: loads it, executes it, compares its goldens and saves what failed.
//!
//! Writes only below the output folder, and there only for a case that fails.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::Case;
use super::result::{CaseResult, ImageResult, ProgramResult, Status};
use super::saved::{Candidate, Render, SavedFolder, actual_file};
use crate::check::golden::{Mismatch, compare, golden_picture};
use crate::emitter::{Diagnostic, Program};
use crate::goldens::GoldenFolder;
use crate::harness::{Capture, Execution, Halt, Harness};
use crate::picture::{Picture, Stored};
use crate::project::{Flags, SETTINGS_FILE};
use crate::scene::{Refusal, Scene, Strictness, Tolerance};
use crate::{files, formats};

/// The most validation messages, and programs, that a result keeps.
const MAX_DETAILS: usize = 20;
/// The most GLSL that a result keeps for one stage.
const MAX_GLSL_BYTES: usize = 64 << 10;

/// A case that has been read, or refused.
pub(crate) struct Loaded {
    pub scene: Result<Scene, Refusal>,
    flags: Flags,
    started: Instant,
    /// A file changed after this may not be the one that was read.
    read_at: SystemTime,
}

/// One try at a case.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub result: CaseResult,
    pub ending: Ending,
}

/// How far an attempt got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    /// The device had no part in the result, so a retry would give the same.
    Refused,
    /// It ran to its end.
    Finished,
    /// The device was lost, perhaps through another case. The harness is of no more use.
    DeviceLost,
    /// It hung or crashed. The harness is of no more use.
    Aborted,
}

impl Ending {
    /// Whether the harness is of no more use.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::DeviceLost | Self::Aborted)
    }
}

pub(crate) fn load(case: &Case, flags: &Flags) -> Loaded {
    let loaded = Loaded::new(|| {
        let mut defaults = flags.over(case.goldens.as_ref().map(|_| &case.project))?;
        if case.goldens.is_none() {
            defaults.options.include_dirs.extend(case.readable.iter().cloned());
        }
        formats::load(&case.path, &defaults)
    });
    Loaded { flags: flags.clone(), ..loaded }
}

impl Loaded {
    pub fn new(read: impl FnOnce() -> Result<Scene, Refusal>) -> Self {
        Self { started: Instant::now(), read_at: SystemTime::now(), scene: read(), flags: Flags::default() }
    }

    /// Runs it. With an output folder, replaces what the case has saved there.
    pub fn run(&self, harness: &mut Harness, case: &Case, out: Option<&Path>) -> Attempt {
        let mut saved = out.map(|out| SavedFolder::fresh(out, &case.saved_name()));
        let scene = self.scene.as_ref().map_err(|refusal| Halt::Refused(refusal.clone()));
        let mut inputs = BTreeSet::from([case.path.clone()]);
        inputs.extend(case.goldens.as_ref().map(|_| case.project.root.join(SETTINGS_FILE)));
        inputs.extend(scene.iter().flat_map(|scene| &scene.files).cloned());

        let (mut result, ending) = match scene.and_then(|scene| harness.execute(scene)) {
            Ok(mut execution) => {
                inputs.extend(execution.programs.iter().flat_map(|program| &program.includes).cloned());
                if self.scene.as_ref().is_ok_and(|scene| scene.rules.strictness == Strictness::Strict) {
                    execution.require_a_check(&case.path);
                }
                let judge = Judge { case, harness, inputs: &inputs, flags: &self.flags, read_at: self.read_at };
                let kept = execution.probed.take().map(|probed| (execution.captures.clone(), probed));
                let mut result = judge.execution(execution, saved.as_mut());
                if let (Some((captures, probed)), Some(saved)) = (kept, &mut saved)
                    && let Err(error) = judge.keep_the_rest(&captures, &probed, saved, &mut result)
                {
                    result = CaseResult::because(&case.name, Status::Fail, error);
                }
                (result, Ending::Finished)
            }
            Err(halt) => {
                if let Halt::Refused(Refusal::Invalid(error)) = &halt {
                    let places = [error].into_iter().chain(&error.related).filter_map(|error| error.place.as_ref());
                    inputs.extend(places.map(|place| PathBuf::from(&place.file)));
                }
                halted(&case.name, halt)
            }
        };
        result.inputs = inputs.into_iter().filter(|path| path.to_str().is_some()).collect();
        result.seconds = self.started.elapsed().as_millis() as f64 / 1000.0;
        Attempt { result, ending }
    }
}

/// The result of a case that did not run to its end.
pub(crate) fn halted(name: &str, halt: Halt) -> (CaseResult, Ending) {
    let (status, problem, ending) = match halt {
        Halt::Refused(Refusal::Invalid(error)) => (Status::Fail, error, Ending::Refused),
        Halt::Refused(Refusal::Unsupported(lack) | Refusal::Lacking(lack)) => (Status::Skip, lack, Ending::Refused),
        Halt::Lost(reason) => (Status::Crash, Diagnostic::new(reason), Ending::DeviceLost),
        Halt::TimedOut => (Status::Timeout, timed_out(), Ending::Aborted),
    };
    (CaseResult::because(name, status, problem), ending)
}

pub(crate) fn timed_out() -> Diagnostic {
    Diagnostic::new("it did not end in time").help("--timeout gives each case longer")
}

/// Compares `actual` with the golden file at `path`. On a mismatch, gives the golden too, if it could be read.
pub(crate) fn check_golden(path: &Path, actual: &Picture, tolerance: Tolerance) -> Option<(Mismatch, Option<Picture>)> {
    if path.symlink_metadata().is_err() {
        return Some((Mismatch::Missing, None));
    }
    match Stored::read(path) {
        Ok(file) => {
            let golden = golden_picture(file, actual);
            compare(&golden, actual, tolerance).map(|mismatch| (mismatch, Some(golden)))
        }
        Err(error) => {
            Some((Mismatch::Incomparable { reason: format!("the golden is unusable: {}", error.message) }, None))
        }
    }
}

/// An output that does not match its golden.
struct Failing<'a> {
    capture: &'a Capture,
    image: ImageResult,
    golden: Option<Picture>,
}

struct Judge<'a> {
    case: &'a Case,
    harness: &'a Harness,
    inputs: &'a BTreeSet<PathBuf>,
    flags: &'a Flags,
    read_at: SystemTime,
}

impl Judge<'_> {
    fn execution(&self, execution: Execution, saved: Option<&mut SavedFolder>) -> CaseResult {
        let Execution { programs, checks, failures, captures, mut messages, .. } = execution;
        let mut result = CaseResult::new(&self.case.name, Status::Fail);
        result.checks = checks + captures.len();
        // The messages that decide the verdict are the last to be cut.
        messages.sort_by_key(|message| (message.allowed, !message.is_error));
        messages.truncate(MAX_DETAILS);
        result.messages = messages;
        result.problems = failures.iter().map(|failure| failure.diagnostic.clone()).collect();
        let mut failing = self.goldens(&captures, &mut result);
        if failing.is_empty() && !result.has_faults() {
            let CaseResult { checks, messages, orphans, .. } = result;
            return CaseResult { checks, messages, orphans, ..CaseResult::new(&self.case.name, Status::Pass) };
        }

        result.programs = programs.iter().take(MAX_DETAILS).map(|program| summarize(program)).collect();
        if let Some(saved) = saved {
            let mut probed: Vec<_> = failures.iter().filter_map(|failure| failure.picture.as_ref()).collect();
            probed.dedup();
            probed.retain(|picture| failing.iter().all(|output| output.capture.picture != **picture));
            if let Err(error) = self.save(saved, &probed, &mut failing, &mut result) {
                result.problems.push(error);
            }
        }
        result.images.splice(0..0, failing.into_iter().map(|output| output.image));
        result
    }

    fn goldens<'a>(&self, captures: &'a [Capture], result: &mut CaseResult) -> Vec<Failing<'a>> {
        let Some(folder) = self.case.goldens.as_deref().map(GoldenFolder::open) else {
            result.problems.extend(captures.first().map(|capture| capture.span.error("only a scene can have goldens")));
            return Vec::new();
        };
        // After a failure of Vulkan itself, outputs may be missing from the captures.
        if result.problems.is_empty() {
            result.orphans = folder.orphans(captures.iter().map(|capture| capture.name.as_str()));
        }
        let (mut failing, mut names) = (Vec::new(), HashSet::new());
        for capture @ Capture { name, picture, tolerance, span } in captures {
            // On Windows and macOS, names that differ only in case are one file.
            if !names.insert(name.to_lowercase()) {
                result.problems.push(span.error(format!("two pictures would share the golden `{name}`")));
                continue;
            }
            let path = folder.find(name, &self.harness.device().name, picture);
            if let Some((mismatch, golden)) = check_golden(&path, picture, *tolerance) {
                if let Some(Mismatch::Pixels(own)) = compare(picture, picture, *tolerance) {
                    let ([x, y], count) = (own.worst, own.beyond);
                    let error = span.error(format!("`{name}` has NaN in {count} pixels, the first at ({x}, {y})"));
                    result.problems.push(error.help("NaN matches no golden"));
                }
                failing.push(Failing {
                    capture,
                    image: ImageResult::new(name, Some(mismatch), Some(files::shortened(&path))),
                    golden,
                });
            }
        }
        failing
    }

    fn save(
        &self,
        saved: &mut SavedFolder,
        probed: &[&Picture],
        failing: &mut [Failing<'_>],
        result: &mut CaseResult,
    ) -> Result<(), Diagnostic> {
        for (number, picture) in (1..).zip(probed) {
            let mut image = ImageResult::new(&format!("probe-{number}"), None, None);
            saved.put_actual(&mut image, picture)?;
            result.images.push(image);
        }
        let mut pictures = Vec::new();
        for Failing { capture, image, golden } in failing {
            saved.put_actual(image, &capture.picture)?;
            if let Some(golden) = golden {
                saved.put_golden(image, golden, &capture.picture, capture.tolerance)?;
            }
            let file = actual_file(&capture.name, &capture.picture);
            pictures.push(Candidate {
                output: capture.name.clone(),
                digest: files::digest(&saved.path(&file)),
                golden_digest: image.golden_source.as_deref().and_then(files::digest),
                file,
            });
        }
        let device = self.harness.device();
        // A golden never comes from a translation.
        saved.record.render = (!pictures.is_empty() && self.harness.via.is_none()).then(|| Render {
            device: device.name.clone(),
            validated: device.layer.is_some(),
            objection: result.has_faults().then(|| result.reason()),
            rejected: false,
            inputs: self.inputs.iter().map(|path| self.fingerprint(path)).collect(),
            flags: self.flags.portable(&self.case.project),
            pictures,
        });
        saved.commit()?;
        if saved.record.render.is_some() && !result.has_faults() {
            result.accept = Some(saved.accept_command(&self.case.path));
        }
        Ok(())
    }

    /// Saves the outputs that match their goldens, and any other images that the case probes.
    fn keep_the_rest(
        &self,
        captures: &[Capture],
        probed: &BTreeMap<String, Picture>,
        saved: &mut SavedFolder,
        result: &mut CaseResult,
    ) -> Result<(), Diagnostic> {
        // What a probe failed on is among these too, under a better name.
        result.images.retain(|image| image.mismatch.is_some());
        let goldens = self.case.goldens.as_deref().map(GoldenFolder::open);
        for Capture { name, picture, tolerance, .. } in captures {
            if let Some(goldens) = goldens.as_ref().filter(|_| result.images.iter().all(|image| image.name != *name)) {
                let path = goldens.find(name, &self.harness.device().name, picture);
                let golden = golden_picture(Stored::read(&path)?, picture);
                let mut image = ImageResult::new(name, None, Some(path));
                saved.put_actual(&mut image, picture)?;
                saved.put_golden(&mut image, &golden, picture, *tolerance)?;
                result.images.push(image);
            }
        }
        for (name, picture) in probed.iter().filter(|(_, picture)| captures.iter().all(|own| own.picture != **picture))
        {
            let mut image = ImageResult::new(&format!("{name} (probed)"), None, None);
            saved.put_actual(&mut image, picture)?;
            result.images.push(image);
        }
        saved.commit()
    }

    fn fingerprint(&self, path: &Path) -> (PathBuf, Option<String>) {
        let whole = files::absolute(path);
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        let changed_since_read = modified.is_ok_and(|time| self.read_at < time && time < SystemTime::now());
        let digest = if changed_since_read { Some("changed while it ran".into()) } else { files::digest(path) };
        (whole.strip_prefix(&self.case.project.root).unwrap_or(&whole).into(), digest)
    }
}

fn summarize(program: &Program) -> ProgramResult {
    let shortened = |text: &str| match text.char_indices().nth(MAX_GLSL_BYTES) {
        Some((end, _)) => format!("{}\n// (cut short)\n", &text[..end]),
        None => text.into(),
    };
    let glsl = program.modules.iter().filter_map(|module| Some((module.stage, shortened(module.glsl.as_ref()?))));
    ProgramResult { reflection: program.reflection.clone(), glsl: glsl.collect() }
}
