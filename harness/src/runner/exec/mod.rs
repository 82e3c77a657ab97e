//! Tests the frames of the user's own program, as one case. Only the command line ever names that program.

mod draft;
mod launch;
mod process;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

pub(crate) use draft::Draft;
pub(crate) use launch::{Launch, Observed};
pub(crate) use process::Watch;

use super::assess::{Assessor, Drawer, Standard};
use super::attempt::{Attempt, Ending};
use super::orphans::Unused;
use super::pool::Cut;
use super::saved::SavedFolder;
use super::schedule::{Batch, Schedule};
use super::{Case, CaseResult, Status};
use crate::capture::{self, Recording};
use crate::check::golden::{Mismatch, compare};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Confinement, Severity, SourceFile};
use crate::files;
use crate::goldens::{GoldenFolder, frame_of};
use crate::gpu::DeviceInfo;
use crate::harness::{Capture, Execution, ProbeFailure};
use crate::picture::Picture;
use crate::project::Flags;
use crate::scene::Tolerance;

/// In the output folder: the captures of failing frames, in a folder for each name.
const CAPTURES_FOLDER: &str = "captures";

/// A program whose frames are held to goldens.
pub(crate) struct Exec<'a> {
    pub case: &'a Case,
    pub launch: Launch<'a>,
    pub tolerance: Tolerance,
    /// The ids of validation messages that do not fail it.
    pub allowed: &'a [String],
    pub out: &'a Path,
    /// An empty folder.
    pub scratch: &'a Path,
}

impl Exec<'_> {
    /// Runs it as the one case of `batch`. Gives its final result, and the device if it made one.
    pub fn run(&self, batch: Batch<'_>) -> Result<(CaseResult, Option<DeviceInfo>), Cut> {
        let mut schedule = Schedule::new(batch);
        let mut device = None;
        while let Some(job) = schedule.next_shared() {
            let started = Instant::now();
            let folder = self.scratch.join(job.retry.to_string());
            let observed = self.launch.run(folder.join("first"))?;
            let mut result = self.judge(&observed, &folder, job.retry == 0)?;
            result.seconds = started.elapsed().as_millis() as f64 / 1000.0;
            result.program = Some(self.launch.program());
            device = device.or(observed.device);
            schedule.record(job, Attempt { result, ending: Ending::Finished }, false);
        }
        schedule.close();
        Ok((schedule.finished.pop().unwrap_or_else(|| CaseResult::missing(&self.case.name)), device))
    }

    /// Where the capture of a frame is kept, if that fails.
    pub fn kept_capture(&self, frame: u32) -> PathBuf {
        self.captures_folder().join(format!("frame-{frame}.capture"))
    }

    fn captures_folder(&self) -> PathBuf {
        self.out.join(CAPTURES_FOLDER).join(&self.case.name)
    }

    fn judge(&self, observed: &Observed, scratch: &Path, save: bool) -> Result<CaseResult, Cut> {
        let mut saved = save.then(|| {
            self.remove_kept_captures();
            SavedFolder::fresh(self.out, &self.case.saved_name())
        });
        let shortfall = observed.shortfall(&self.case.name);
        let Some(device) = &observed.device else {
            let no_device = || CaseResult::failed(&self.case.name, [Diagnostic::new("the program made no device")]);
            return Ok(shortfall.unwrap_or_else(no_device));
        };

        let (captures, mut problems) = self.pictures(observed);
        problems.splice(0..0, shortfall.as_ref().map_or(&observed.faults, |result| &result.problems).iter().cloned());
        let (faults, mut warnings): (Vec<_>, Vec<_>) =
            self.audit(observed).into_iter().partition(|finding| finding.severity == Severity::Error);
        problems.extend(faults);
        let goldens = self.case.goldens.as_deref().map(GoldenFolder::open);
        let is_first = |capture: &Capture| {
            goldens.iter().any(|folder| !folder.find(&capture.name, &device.name, &capture.picture).exists())
        };
        warnings.extend(captures.iter().filter(|it| is_first(it)).filter_map(|it| blankness(&it.name, &it.picture)));
        if problems.is_empty() && captures.iter().any(is_first) {
            problems.extend(self.unsteadiness(observed, &captures, &self.launch.run(scratch.join("second"))?));
        }

        let mut execution = Execution::new(false);
        execution.failures =
            problems.into_iter().map(|diagnostic| ProbeFailure { diagnostic, picture: None }).collect();
        execution.messages = observed.messages.clone();
        execution.messages.iter_mut().for_each(|message| message.allowed = self.allowed.contains(&message.id));
        let outputs = captures.iter().map(|capture| capture.name.as_str());
        let mut orphans = goldens.map(|folder| folder.orphans(outputs)).unwrap_or_default();
        orphans.retain(|golden| frame_of(golden).is_some_and(|frame| observed.frames.contains_key(&frame)));
        execution.captures = captures;

        let assessor = Assessor {
            case: self.case,
            scene: None,
            drawer: Drawer { device, keeps_pictures: false, is_translation: false },
            inputs: &BTreeSet::from_iter(self.own_program()),
            flags: &Flags::default(),
            read_at: SystemTime::now(),
        };
        let standard = Standard::Goldens(Unused { orphans, warnings });
        let mut result = assessor.assess(&execution, standard, saved.as_mut(), Vec::new);
        if let Some(CaseResult { status, driver_output, .. }) = shortfall {
            result = CaseResult { status, driver_output, ..result };
        }
        if save && result.status != Status::Pass {
            self.keep_captures(observed, &mut result);
        }
        Ok(result)
    }

    /// The program's file, if the project holds it. A picture of an earlier build of it cannot be blessed.
    fn own_program(&self) -> Option<PathBuf> {
        let file = files::absolute(Path::new(&self.launch.command[0]));
        (self.launch.command[0].as_encoded_bytes().contains(&b'/') && file.starts_with(&self.case.project.root))
            .then_some(file)
    }

    /// The pictures of its frames, and why some could not be read.
    fn pictures(&self, observed: &Observed) -> (Vec<Capture>, Vec<Diagnostic>) {
        let span = SourceFile::new(&self.case.name, "").whole();
        let mut captures = Vec::new();
        let mut problems = Vec::new();
        for pixels in observed.frames.values().flatten() {
            match capture::picture(pixels) {
                Ok(picture) => {
                    let name = pixels.name.clone();
                    captures.push(Capture {
                        name,
                        picture,
                        tolerance: self.tolerance,
                        span: span.clone(),
                        layout: None,
                    });
                }
                Err(error) => problems.push(error),
            }
        }
        (captures, problems)
    }

    /// What is wrong with the bindings of its frames. What an earlier frame has shown is not told again.
    fn audit(&self, observed: &Observed) -> Vec<Diagnostic> {
        let mut findings: Vec<Diagnostic> = Vec::new();
        for (frame, folder) in observed.frames.keys().filter_map(|&frame| Some((frame, observed.recording(frame)?))) {
            let found = open(&folder).map_or_else(|error| vec![error], |recording| capture::audit(&recording));
            let earlier = findings.len();
            for finding in found {
                let is_told =
                    |told: &Diagnostic| told.message.split_once(": ").is_some_and(|(_, rest)| rest == finding.message);
                if !findings[..earlier].iter().any(is_told) {
                    // Its place is in a file that will be gone.
                    findings.push(Diagnostic {
                        message: format!("frame {frame}: {}", finding.message),
                        place: None,
                        ..finding
                    });
                }
            }
        }
        findings
    }

    /// Names each picture that a second run does not draw alike, and what made it differ.
    fn unsteadiness(&self, first: &Observed, captures: &[Capture], second: &Observed) -> Vec<Diagnostic> {
        if let Some(result) = second.shortfall(&self.case.name) {
            return vec![Diagnostic::new(format!("in a second run, {}", result.reason()))];
        }
        let (others, mut problems) = self.pictures(second);
        for capture in captures {
            let other = others.iter().find(|other| other.name == capture.name);
            let mismatch = other
                .map_or(Some(Mismatch::Missing), |other| compare(&capture.picture, &other.picture, self.tolerance));
            if mismatch.is_none() {
                continue;
            }
            let mut message = format!("`{}` differs between two runs, and so cannot be a golden", capture.name);
            if let Some(cause) = frame_of(capture.name.as_ref()).and_then(|frame| moving_input(first, second, frame)) {
                message += &format!(": {cause}");
            }
            problems.push(
                Diagnostic::new(message).help("give the program a fixed time step and seed, or run it under faketime"),
            );
        }
        problems
    }

    fn keep_captures(&self, observed: &Observed, result: &mut CaseResult) {
        let is_failing = |frame: u32| {
            let mut changed = result.images.iter().filter(|image| image.mismatch != Some(Mismatch::Missing));
            result.has_faults() || changed.any(|image| frame_of(image.name.as_ref()) == Some(frame))
        };
        let failing: Vec<_> = observed.frames.keys().copied().filter(|&frame| is_failing(frame)).collect();
        for (frame, recording) in failing.into_iter().filter_map(|frame| Some((frame, observed.recording(frame)?))) {
            let kept = self.kept_capture(frame);
            match files::keep_inside(self.out, &kept).and_then(|()| capture::folder::copy(&recording, &kept)) {
                Ok(()) => result.captures.push(kept),
                Err(error) => result.warnings.push(error.warning()),
            }
        }
    }

    fn remove_kept_captures(&self) {
        let folder = self.captures_folder();
        if files::keep_inside(self.out, &folder).is_ok() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                capture::folder::remove(&entry.path());
            }
            let _ = fs::remove_dir(folder);
        }
    }
}

/// A warning for a picture that would make a golden which proves next to nothing.
fn blankness(name: &str, picture: &Picture) -> Option<Diagnostic> {
    let mut texels = picture.texels.chunks_exact(picture.format.size());
    let first = texels.next()?;
    let warning =
        || Diagnostic::new(format!("`{name}` is all of one colour")).help("a later frame may show more").warning();
    texels.all(|texel| texel == first).then(warning)
}

/// Opens a capture that the layer has just written.
fn open(folder: &Path) -> Result<Recording, Diagnostic> {
    Recording::open(folder, &Confinement::new([folder]))
}

fn moving_input(first: &Observed, second: &Observed, frame: u32) -> Option<String> {
    let first = open(&first.recording(frame)?).ok()?;
    let second = open(&second.recording(frame)?).ok()?;
    Some(capture::first_difference(&first, &second).ok()??.message)
}
