//! Runs one case in this process: loads it, executes it and has it assessed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::Case;
use super::assess::{Assessor, Standard};
use super::fingerprint::{Fingerprint, Ingredients, Surroundings};
use super::orphans::Unused;
use super::result::{CaseResult, Status};
use super::saved::SavedFolder;
use crate::against::{self, Agreement};
use crate::emitter::source::Confinement;
use crate::emitter::{Diagnostic, Program};
use crate::formats;
use crate::harness::{Execution, Halt, Harness};
use crate::overruns::OverrunFinder;
use crate::project::{Flags, SETTINGS_FILE};
use crate::scene::{Refusal, Scene};

/// A case that has been read, or refused.
pub(crate) struct Loaded {
    pub scene: Result<Scene, Refusal>,
    flags: Flags,
    started: Instant,
    /// A file changed after this may not be the one that was read.
    read_at: SystemTime,
    /// With these, a pass gets a fingerprint.
    pub surroundings: Option<Surroundings>,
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
    load_within(case, flags, flags.confinement(&case.readable))
}

/// As [`load`], with flags that come from a file, and so open no folder.
pub(super) fn load_within(case: &Case, flags: &Flags, confinement: Confinement) -> Loaded {
    let loaded = Loaded::new(|| {
        let project = case.goldens.as_ref().map(|_| &case.project);
        formats::load_case(&case.path, &flags.over(project, confinement)?, &case.parameters)
    });
    Loaded { flags: flags.clone(), ..loaded }
}

impl Loaded {
    pub fn new(read: impl FnOnce() -> Result<Scene, Refusal>) -> Self {
        Self {
            started: Instant::now(),
            read_at: SystemTime::now(),
            scene: read(),
            flags: Flags::default(),
            surroundings: None,
        }
    }

    /// The files that it was made from, with those that `programs` include.
    fn inputs(&self, case: &Case, programs: &[Arc<Program>]) -> BTreeSet<PathBuf> {
        let mut inputs = BTreeSet::from([case.path.clone()]);
        inputs.extend(case.goldens.as_ref().map(|_| case.project.root.join(SETTINGS_FILE)));
        inputs.extend(self.scene.iter().flat_map(|scene| &scene.files).cloned());
        inputs.extend(programs.iter().flat_map(|program| &program.includes).cloned());
        inputs
    }

    fn fingerprint(&self, case: &Case, programs: &[Arc<Program>]) -> Option<Fingerprint> {
        let surroundings = self.surroundings?;
        let files = &self.inputs(case, programs);
        surroundings.fingerprint(case, &Ingredients { files, programs, read_at: self.read_at })
    }

    /// Its result without running it, if it still has the fingerprint of its last pass.
    #[cfg(feature = "cli")]
    pub fn pass_over(
        &self,
        harness: &Harness,
        case: &Case,
        last_pass: &Fingerprint,
        out: Option<&Path>,
    ) -> Option<Attempt> {
        let programs: Vec<_> = harness.compile(self.scene.as_ref().ok()?).ok()?.into_iter().flatten().collect();
        let fingerprint = self.fingerprint(case, &programs)?;
        let passed = CaseResult::passed(&case.name, crate::judge::Evidence::of_earlier_pass(last_pass, &fingerprint)?);
        let result = CaseResult { unchanged: true, fingerprint: Some(fingerprint), ..passed };
        // A failure with other flags may have left pictures, which `bless` must not take for this run's.
        if let Some(out) = out {
            SavedFolder::fresh(out, &case.saved_name());
        }
        Some(Attempt { result, ending: Ending::Refused })
    }

    /// Runs it. With an output folder, replaces what the case has saved there.
    pub fn run(&self, harness: &mut Harness, case: &Case, out: Option<&Path>) -> Attempt {
        let mut saved = out.map(|out| SavedFolder::fresh(out, &case.saved_name()));
        let scene = self.scene.as_ref().map_err(|refusal| Halt::Refused(refusal.clone()));
        let mut inputs = self.inputs(case, &[]);

        let (mut result, ending) = match scene.and_then(|scene| Ok((scene, execute(harness, scene)?))) {
            Ok((scene, (execution, agreement))) => {
                inputs = self.inputs(case, &execution.programs);
                let standard = match agreement {
                    Some(agreement) => Standard::OpenGl(agreement),
                    None => Standard::Goldens(Unused::find(harness, case, &self.flags, &execution)),
                };
                let mut second = harness.clone();
                let overruns = || match OverrunFinder::default().find(&mut second, scene) {
                    Ok(found) => found.into_iter().map(|overrun| overrun.error).collect(),
                    // The buffer that records them may take a scene past a limit.
                    Err(Halt::Refused(_)) => Vec::new(),
                    Err(halt) => halted(&case.name, halt).0.problems,
                };
                let assessor = Assessor {
                    case,
                    scene: Some(scene),
                    drawer: (&*harness).into(),
                    inputs: &inputs,
                    flags: &self.flags,
                    read_at: self.read_at,
                };
                let mut result = assessor.assess(&execution, standard, saved.as_mut(), overruns);
                if result.status == Status::Pass {
                    result.fingerprint = self.fingerprint(case, &execution.programs);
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

/// Runs a scene on Vulkan, and on OpenGL too if the harness has it.
fn execute(harness: &mut Harness, scene: &Scene) -> Result<(Execution, Option<Agreement>), Halt> {
    let Some(mut opengl) = harness.opengl.clone() else { return Ok((harness.execute(scene)?, None)) };
    let (execution, agreement) = against::execute(harness, &mut opengl, scene)?;
    Ok((execution, Some(agreement)))
}

/// The result of a case that did not run to its end.
pub(crate) fn halted(name: &str, halt: Halt) -> (CaseResult, Ending) {
    match halt {
        Halt::Refused(Refusal::Invalid(error)) => (CaseResult::failed(name, [error]), Ending::Refused),
        Halt::Refused(Refusal::Unsupported(lack) | Refusal::Lacking(lack)) => {
            (CaseResult::skipped(name, lack), Ending::Refused)
        }
        Halt::Lost(reason) => (CaseResult::crashed(name, Diagnostic::new(reason)), Ending::DeviceLost),
        Halt::TimedOut => (CaseResult::timed_out(name), Ending::Aborted),
    }
}
