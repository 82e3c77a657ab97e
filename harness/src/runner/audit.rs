//! Audits one case in this process: a scene, a script, or the files of a program. Writes nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Ending, Loaded, halted};
use super::{Case, CaseResult, Status};
use crate::audit::{Audit, Auditor, Claim, Finding, Part};
use crate::capture::{self, Recording};
use crate::emitter::source::SourceFile;
use crate::emitter::{Compiler, Diagnostic, Program};
use crate::formats::is_capture;
use crate::formats::toml::Settings;
use crate::harness::Halt;
use crate::judge::Evidence;
use crate::project::Flags;
use crate::project::programs::FoundProgram;
use crate::scene::{Refusal, Strictness, Unproved, Waiver};

/// `spirv-reflect` aborts on any module if it has debug assertions. A debug build is known to have spared it
/// those only under the checkout's `.cargo/config.toml`.
const SPIRV_REFLECT_WORKS: bool = !cfg!(debug_assertions) || option_env!("SPIRV_REFLECT_HAS_NO_ASSERTIONS").is_some();

/// Which cases are held to binding coverage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub(crate) enum CoverageOf {
    /// TOML scenes, which can waive an input, and captures
    Scenes,
    /// Scripts too
    All,
    /// None
    Off,
}

/// Where a [`Claim`] comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ClaimSource {
    Json(PathBuf),
    /// The first of these that makes the same kind of pipeline.
    Builds(Vec<FoundProgram>),
}

/// What makes the cases of a pool audits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AuditSettings {
    /// The cases that are programs, by name.
    pub programs: BTreeMap<String, FoundProgram>,
    /// What some of those are held to, instead of their own reflections.
    pub claims: BTreeMap<String, ClaimSource>,
    /// Those of the command line. A case also has those of its project.
    pub waivers: Vec<Waiver>,
    pub coverage: CoverageOf,
    /// Each case is run first, and the audit adds to that result.
    pub follows_run: bool,
}

impl AuditSettings {
    /// Those of `run --audit`.
    pub const AFTER_RUN: Self = Self {
        programs: BTreeMap::new(),
        claims: BTreeMap::new(),
        waivers: Vec::new(),
        coverage: CoverageOf::Scenes,
        follows_run: true,
    };

    /// Adds the audit of a case to the result of running it.
    pub fn add_to(&self, mut ran: Attempt, auditor: &mut Auditor, case: &Case, loaded: Loaded) -> Attempt {
        if ran.ending != Ending::Finished {
            return ran;
        }
        let Attempt { result: audited, ending } = self.run(auditor, case, &Flags::default(), || loaded);
        let result = &mut ran.result;
        match (result.status, &audited.audit) {
            // What the run has told already is not told again.
            (Status::Fail, Some(audit)) => {
                let is_news = |fault: &&Finding| fault.part != Part::Validation && !fault.variables.is_empty();
                result.problems.extend(audit.faults().filter(is_news).map(|fault| placed(fault, case)));
            }
            (Status::Fail, None) => result.problems.extend(audited.problems),
            // The run has checked what there is to check.
            (_, Some(audit)) if audit.programs.is_empty() && audited.status == Status::Skip => {}
            _ => {
                result.status = audited.status;
                result.problems = audited.problems;
            }
        }
        result.audit = audited.audit;
        result.seconds = ((result.seconds + audited.seconds) * 1000.0).round() / 1000.0;
        Attempt { ending, ..ran }
    }

    pub fn run(&self, auditor: &mut Auditor, case: &Case, flags: &Flags, load: impl FnOnce() -> Loaded) -> Attempt {
        let started = Instant::now();
        let audit = self.audit(auditor, case, flags, load);
        let (mut result, ending) = match audit {
            Ok(audit) => (result(case, audit), Ending::Finished),
            Err(halt) => halted(&case.name, halt),
        };
        result.seconds = started.elapsed().as_millis() as f64 / 1000.0;
        Attempt { result, ending }
    }

    fn audit(
        &self,
        auditor: &mut Auditor,
        case: &Case,
        flags: &Flags,
        load: impl FnOnce() -> Loaded,
    ) -> Result<Audit, Halt> {
        auditor.has_second_reader = SPIRV_REFLECT_WORKS;
        let settings = Settings::of(&case.project.root, Some(&flags.confinement(&case.readable)));
        auditor.waivers = settings.and_then(|settings| settings.waivers()).map_err(Refusal::Invalid)?;
        auditor.waivers.extend(self.waivers.iter().cloned());
        let Some(found) = self.programs.get(&case.name) else {
            let bound = bound_findings(case, flags).map_err(Refusal::Invalid)?;
            // A replay would mend some of these faults, and stop at others.
            if bound.iter().any(Finding::is_fault) {
                return Ok(Audit { programs: Vec::new(), findings: bound, coverage: None, skipped: None });
            }
            let scene = load().scene?;
            let is_script = scene.rules.strictness != Strictness::Strict && scene.rules.unproved == Unproved::Fail;
            auditor.coverage = match self.coverage {
                CoverageOf::Scenes => !is_script,
                CoverageOf::All => true,
                CoverageOf::Off => false,
            };
            let mut audit = auditor.scene(&scene, case.goldens.as_deref())?;
            audit.findings.splice(0..0, bound);
            return Ok(audit);
        };
        let compiler = Arc::clone(auditor.harness().compiler());
        let programs = compile(&compiler, found, flags).map_err(Refusal::Invalid)?;
        match self.claims.get(&case.name) {
            None => auditor.programs(programs),
            Some(source) => auditor.claimed(source.pair(&compiler, programs, flags).map_err(Refusal::Invalid)?),
        }
    }
}

/// For a capture, where what the program bound disagrees with its shaders.
fn bound_findings(case: &Case, flags: &Flags) -> Result<Vec<Finding>, Diagnostic> {
    if !is_capture(&case.path) {
        return Ok(Vec::new());
    }
    let recording = Recording::open(&case.path, &flags.confinement(&case.readable))?;
    Ok(capture::audit(&recording).into_iter().map(|diagnostic| Finding::new(Part::Agreement, diagnostic)).collect())
}

/// Every variant of a program.
fn compile(compiler: &Compiler, found: &FoundProgram, flags: &Flags) -> Result<Vec<Program>, Diagnostic> {
    let options = found.options(flags)?;
    let variants = found.files.read(&options)?.every_variant(&options)?;
    variants.iter().map(|source| compiler.compile(source, &options)).collect()
}

impl ClaimSource {
    /// Each of a file's programs and variants that it has a claim about, with that claim.
    fn pair(
        &self,
        compiler: &Compiler,
        programs: Vec<Program>,
        flags: &Flags,
    ) -> Result<Vec<(Program, Claim)>, Diagnostic> {
        let claims = match self {
            Self::Json(path) => vec![Claim::from_json(&SourceFile::read(path)?)?],
            Self::Builds(builds) => {
                let kind = |programs: &[Program]| programs.first().map(|program| program.reflection.pipeline());
                let mut compiled = builds.iter().map(|build| compile(compiler, build, flags));
                let build = compiled.find(|build| !build.as_ref().is_ok_and(|build| kind(build) != kind(&programs)));
                build.transpose()?.into_iter().flatten().map(Claim::of_build).collect()
            }
        };
        let is_only = programs.len() == 1 && claims.len() == 1;
        let with_claim = |program: Program| {
            let claim = claims.iter().find(|claim| is_only || claim.is_about(&program))?;
            Some((program, claim.clone()))
        };
        let pairs: Vec<_> = programs.into_iter().filter_map(with_claim).collect();
        if pairs.is_empty() {
            return Err(Diagnostic::new("--reflection describes no program and variant of these shaders"));
        }
        Ok(pairs)
    }
}

fn placed(finding: &Finding, case: &Case) -> Diagnostic {
    finding.labelled().about(&case.path)
}

fn result(case: &Case, audit: Audit) -> CaseResult {
    let problems: Vec<_> = audit.faults().map(|fault| placed(fault, case)).collect();
    let checks = audit.proofs();
    let result = match (&audit.skipped, Evidence::of_proofs(checks)) {
        (Some(lack), _) if problems.is_empty() => CaseResult::skipped(&case.name, lack.clone()),
        (None, Some(evidence)) if problems.is_empty() => CaseResult::passed(&case.name, evidence),
        _ => CaseResult::failed(&case.name, problems),
    };
    CaseResult { checks, audit: Some(Box::new(audit)), ..result }
}
