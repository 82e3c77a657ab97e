//! Makes a case's result of its execution: has each picture judged, and saves what failed.
//!
//! Writes only below the output folder.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Case;
use super::orphans::Unused;
use super::result::{CaseResult, ImageResult, ProgramResult};
use super::saved::{Candidate, Render, SavedFolder, actual_file};
use crate::against::{Agreement, Pair};
use crate::check::golden::Mismatch;
use crate::check::vacuous;
use crate::emitter::{Diagnostic, Program};
use crate::files;
use crate::goldens::GoldenFolder;
use crate::gpu::{DeviceInfo, Message};
use crate::harness::{Against, Capture, Execution, Harness};
use crate::judge::{Evidence, Golden};
use crate::picture::{Origin, Picture, Provenance};
use crate::project::Flags;
use crate::scene::Scene;

/// The most validation messages, and programs, that a result keeps.
const MAX_DETAILS: usize = 20;
/// The most GLSL that a result keeps for one stage.
const MAX_GLSL_BYTES: usize = 64 << 10;

/// A case that has been executed.
pub(super) struct Assessor<'a> {
    pub case: &'a Case,
    /// `None` for a program.
    pub scene: Option<&'a Scene>,
    pub drawer: Drawer<'a>,
    /// The files that it was made from.
    pub inputs: &'a BTreeSet<PathBuf>,
    pub flags: &'a Flags,
    /// A file changed after this may not be the one that was read.
    pub read_at: SystemTime,
}

/// What drew a case.
#[derive(Clone, Copy)]
pub(super) struct Drawer<'a> {
    pub device: &'a DeviceInfo,
    /// Whether the pictures that pass are wanted too.
    pub keeps_pictures: bool,
    /// Whether its programs went through another target.
    pub is_translation: bool,
}

impl<'a> From<&'a Harness> for Drawer<'a> {
    fn from(harness: &'a Harness) -> Self {
        Self { device: harness.device(), keeps_pictures: harness.keeps_pictures, is_translation: harness.via.is_some() }
    }
}

/// What a case's outputs are held to.
pub(super) enum Standard {
    /// Its goldens, of which these have no output.
    Goldens(Unused),
    OpenGl(Agreement),
}

/// An output that is to be shown beside its golden.
struct Shown<'a> {
    capture: &'a Capture,
    image: ImageResult,
}

/// What a case's goldens made of its pictures.
#[derive(Default)]
struct Judged<'a> {
    evidence: Option<Evidence>,
    failing: Vec<Shown<'a>>,
    /// Empty unless the harness keeps pictures.
    passing: Vec<Shown<'a>>,
    /// In place of both, what OpenGL drew too.
    pairs: Vec<(ImageResult, Pair)>,
}

impl Assessor<'_> {
    /// `objections` is asked only if a picture would be offered as a golden, and gives what speaks against that.
    pub fn assess(
        &self,
        execution: &Execution,
        standard: Standard,
        mut saved: Option<&mut SavedFolder>,
        objections: impl FnOnce() -> Vec<Diagnostic>,
    ) -> CaseResult {
        let problems = execution.failures.iter().map(|failure| failure.diagnostic.clone());
        let mut result = CaseResult {
            checks: execution.checks + execution.captures.len(),
            messages: weightiest(&execution.messages),
            times: execution.times.clone(),
            ..CaseResult::failed(&self.case.name, problems)
        };
        let mut judged = match standard {
            Standard::Goldens(unused) => {
                result.warnings.extend(unused.warnings);
                result.orphans = unused.orphans;
                self.judge_goldens(&execution.captures, saved.as_deref_mut(), &mut result)
            }
            Standard::OpenGl(agreement) => take_agreement(agreement, &mut result),
        };
        if saved.is_some() && !judged.failing.is_empty() && !result.has_faults() {
            result.problems.extend(objections());
        }
        result.warnings.extend(self.scene.into_iter().flat_map(vacuous::warnings));
        if let Some(saved) = saved
            && let Err(error) = self.save(saved, execution, &mut judged, &mut result)
        {
            result.problems.push(error);
        }
        let pairs_agree = judged.pairs.iter().all(|(image, _)| image.mismatch.is_none());
        let has_held = judged.failing.is_empty() && pairs_agree && result.orphans.is_empty() && !result.has_faults();
        result.images.splice(0..0, judged.pairs.into_iter().map(|(image, _)| image));
        result.images.splice(0..0, judged.failing.into_iter().chain(judged.passing).map(|output| output.image));

        if has_held {
            match judged.evidence.or_else(|| self.other_evidence(execution)) {
                Some(evidence) => {
                    let CaseResult { checks, warnings, images, messages, times, .. } = result;
                    let passed = CaseResult::passed(&self.case.name, evidence);
                    return CaseResult { checks, warnings, images, messages, times, ..passed };
                }
                None => result.problems.push(Diagnostic::in_file(&self.case.path, "it checks nothing")),
            }
        }
        result.programs = execution.programs.iter().take(MAX_DETAILS).map(|program| summarize(program)).collect();
        result
    }

    fn other_evidence(&self, execution: &Execution) -> Option<Evidence> {
        let script = self.scene.filter(|_| self.case.goldens.is_none());
        Evidence::of_probes(execution).or_else(|| Evidence::of_programs(script?, execution))
    }

    /// Saves each picture that is to be shown at once, so that only one golden is in memory.
    fn judge_goldens<'a>(
        &self,
        captures: &'a [Capture],
        mut saved: Option<&mut SavedFolder>,
        result: &mut CaseResult,
    ) -> Judged<'a> {
        let mut judged = Judged::default();
        let Some(folder) = self.case.goldens.as_deref().map(GoldenFolder::open) else {
            result.problems.extend(captures.first().map(|capture| capture.span.error("only a scene can have goldens")));
            return judged;
        };
        let confinement = self.flags.confinement(&self.case.readable);
        let device = self.drawer.device;
        let origin = Origin::new(&device.name, &device.driver);
        let provenance = Provenance { origin: Some(origin.clone()), is_of_test: self.case.is_built_in_code() };
        saved.iter_mut().for_each(|saved| saved.provenance = provenance.clone());
        let mut names = HashSet::new();
        let wants_only_verdict = saved.is_none();
        for capture @ Capture { name, picture, span, .. } in captures {
            // On Windows and macOS, names that differ only in case are one file.
            if !names.insert(name.to_lowercase()) {
                result.problems.push(span.error(format!("two pictures would share the golden `{name}`")));
                continue;
            }
            let path = files::shortened(&folder.find(name, &device.name, picture));
            if let Err(error) = confinement.admit(&path) {
                result.problems.push(error.at(span));
                continue;
            }
            let golden = Golden::read_for(&path, picture, Some(&origin));
            let (mismatch, shown) = match golden.judge_capture(capture) {
                Ok(evidence) => {
                    judged.evidence = Some(evidence);
                    if !self.drawer.keeps_pictures {
                        continue;
                    }
                    (None, &mut judged.passing)
                }
                Err(mismatch) => {
                    result.problems.extend(nan_in(capture));
                    (Some(mismatch), &mut judged.failing)
                }
            };
            let mut image = ImageResult::new(name, mismatch, Some(path));
            if let Some(folder) = &mut saved
                && let Err(error) = folder.put_both(&mut image, &golden, picture, capture.tolerance)
            {
                result.problems.push(error);
                saved = None;
            }
            shown.push(Shown { capture, image });
            if wants_only_verdict && !judged.failing.is_empty() {
                break;
            }
        }
        judged
    }

    fn save(
        &self,
        saved: &mut SavedFolder,
        execution: &Execution,
        judged: &mut Judged<'_>,
        result: &mut CaseResult,
    ) -> Result<(), Diagnostic> {
        for Shown { capture, image } in judged.failing.iter_mut().chain(&mut judged.passing) {
            image.marks.splice(0..0, execution.probe_marks(&capture.picture));
        }
        for (image, pair) in &mut judged.pairs {
            saved.put_pair(image, pair)?;
        }
        let is_saved = |picture: &Picture| {
            judged.pairs.iter().any(|(_, pair)| pair.vulkan == *picture)
                || judged.failing.iter().chain(&judged.passing).any(|output| output.capture.picture == *picture)
        };
        for (name, picture) in probed_pictures(execution, is_saved) {
            let mut image =
                ImageResult { marks: execution.probe_marks(picture), ..ImageResult::new(&name, None, None) };
            saved.put_actual(&mut image, picture)?;
            result.images.push(image);
        }
        // A golden never comes from a translation.
        if !judged.failing.is_empty() && !self.drawer.is_translation {
            saved.record.render = Some(self.render(saved, &judged.failing, result));
        }
        saved.commit()?;
        if saved.record.render.is_some() && !result.has_faults() {
            result.accept = Some(saved.accept_command(self.case));
        }
        Ok(())
    }

    /// What `bless` needs to know of the pictures that were saved.
    fn render(&self, saved: &SavedFolder, failing: &[Shown<'_>], result: &CaseResult) -> Render {
        let candidate = |Shown { capture, image, .. }: &Shown<'_>| {
            let file = actual_file(&capture.name, &capture.picture);
            Candidate {
                output: capture.name.clone(),
                digest: files::digest(&saved.path(&file)),
                golden_digest: image.golden_source.as_deref().and_then(files::digest),
                file,
            }
        };
        let device = self.drawer.device;
        Render {
            device: device.name.clone(),
            driver: device.driver.clone(),
            validated: device.layer.is_some(),
            objection: result.has_faults().then(|| result.reason()),
            rejected: false,
            is_program: self.case.is_program,
            inputs: self.inputs.iter().map(|path| self.fingerprint(path)).collect(),
            flags: self.flags.portable(&self.case.project),
            pictures: failing.iter().map(candidate).collect(),
        }
    }

    fn fingerprint(&self, path: &Path) -> (PathBuf, Option<String>) {
        let whole = files::absolute(path);
        let changed_since_read = files::is_changed_since(path, self.read_at);
        let digest = if changed_since_read { Some("changed while it ran".into()) } else { files::digest(path) };
        (whole.strip_prefix(&self.case.project.root).unwrap_or(&whole).into(), digest)
    }
}

fn take_agreement<'a>(agreement: Agreement, result: &mut CaseResult) -> Judged<'a> {
    result.checks += agreement.checks;
    result.problems.splice(0..0, agreement.problems);
    result.warnings.extend(agreement.warnings);
    let with_image = |pair: Pair| {
        let image =
            ImageResult { against: Some(Against::Gl), ..ImageResult::new(&pair.name, pair.mismatch.clone(), None) };
        (image, pair)
    };
    let pairs = agreement.pairs.into_iter().map(with_image).collect();
    Judged { evidence: agreement.evidence, pairs, ..Judged::default() }
}

/// The messages that a result keeps. Those that decide the verdict are the last to be cut.
fn weightiest(messages: &[Message]) -> Vec<Message> {
    let mut sorted: Vec<_> = messages.iter().collect();
    sorted.sort_by_key(|message| (message.allowed, !message.is_error));
    sorted.into_iter().take(MAX_DETAILS).cloned().collect()
}

/// The pictures to show of probes, with their names: all that the harness kept, or else those that failed.
fn probed_pictures(execution: &Execution, is_saved: impl Fn(&Picture) -> bool) -> Vec<(String, &Picture)> {
    if let Some(kept) = &execution.probed {
        let unsaved = kept.iter().filter(|(_, picture)| !is_saved(picture));
        return unsaved.map(|(name, picture)| (format!("{name} (probed)"), picture)).collect();
    }
    let mut failed: Vec<_> = execution.failures.iter().filter_map(|failure| failure.picture.as_ref()).collect();
    failed.dedup();
    failed.retain(|picture| !is_saved(picture));
    (1..).zip(failed).map(|(number, picture)| (format!("probe-{number}"), picture)).collect()
}

/// A picture that does not match itself holds NaN, and can be no golden.
fn nan_in(capture @ Capture { name, picture, span, .. }: &Capture) -> Option<Diagnostic> {
    let error = match capture.compare(picture)? {
        Mismatch::Pixels(own) => {
            let [x, y] = own.worst;
            span.error(format!("`{name}` has NaN in {} pixels, the first at ({x}, {y})", own.beyond))
        }
        Mismatch::Values { differing, first } => {
            span.error(format!("`{name}` has NaN in {differing} numbers, the first `{}`", first.first()?.name))
        }
        Mismatch::Missing | Mismatch::Incomparable { .. } => return None,
    };
    Some(error.help("NaN matches no golden"))
}

fn summarize(program: &Program) -> ProgramResult {
    let shortened = |text: &str| match text.char_indices().nth(MAX_GLSL_BYTES) {
        Some((end, _)) => format!("{}\n// (cut short)\n", &text[..end]),
        None => text.into(),
    };
    let glsl = program.modules.iter().filter_map(|module| Some((module.stage, shortened(module.glsl.as_ref()?))));
    ProgramResult { reflection: program.reflection.clone(), glsl: glsl.collect() }
}
