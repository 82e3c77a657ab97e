//! Audits one case in this process: a scene, a script, or the files of a program. Writes nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Ending, Loaded, halted};
use super::{Case, CaseResult, Status};
use crate::audit::{Audit, Auditor, Finding, Part};
use crate::emitter::source::SourceFile;
use crate::emitter::{Diagnostic, Program, Reflection};
use crate::harness::Halt;
use crate::judge::Evidence;
use crate::project::Flags;
use crate::project::programs::FoundProgram;
use crate::scene::{Refusal, Strictness};

/// `spirv-reflect` aborts on any module if it has debug assertions. A debug build is known to have spared it
/// those only under the checkout's `.cargo/config.toml`.
const SPIRV_REFLECT_WORKS: bool = !cfg!(debug_assertions) || option_env!("SPIRV_REFLECT_HAS_NO_ASSERTIONS").is_some();

/// Which cases are held to binding coverage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub(crate) enum CoverageOf {
    /// TOML scenes, which can waive an input
    Scenes,
    /// Scripts too
    All,
    /// None
    Off,
}

/// What makes the cases of a pool audits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AuditSettings {
    /// The cases that are programs, by name.
    pub programs: BTreeMap<String, FoundProgram>,
    /// The reflection that the program is held to, instead of its own.
    pub reflection: Option<PathBuf>,
    pub coverage: CoverageOf,
    /// Each case is run first, and the audit adds to that result.
    pub follows_run: bool,
}

impl AuditSettings {
    /// Those of `run --audit`.
    pub const AFTER_RUN: Self =
        Self { programs: BTreeMap::new(), reflection: None, coverage: CoverageOf::Scenes, follows_run: true };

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
            _ => (result.status, result.problems) = (audited.status, audited.problems),
        }
        result.audit = audited.audit;
        result.seconds = ((result.seconds + audited.seconds) * 1000.0).round() / 1000.0;
        Attempt { ending, ..ran }
    }

    pub fn run(&self, auditor: &mut Auditor, case: &Case, flags: &Flags, load: impl FnOnce() -> Loaded) -> Attempt {
        let started = Instant::now();
        auditor.has_second_reader = SPIRV_REFLECT_WORKS;
        let audit = match self.programs.get(&case.name) {
            Some(found) => match self.compile(auditor, found, flags) {
                Ok(programs) => auditor.programs(programs),
                Err(error) => Err(Refusal::Invalid(error).into()),
            },
            None => load().scene.map_err(Halt::from).and_then(|scene| {
                auditor.coverage = self.coverage == CoverageOf::All
                    || (self.coverage, scene.rules.strictness) == (CoverageOf::Scenes, Strictness::Strict);
                auditor.scene(&scene, case.goldens.as_deref())
            }),
        };
        let (mut result, ending) = match audit {
            Ok(audit) => (result(case, audit), Ending::Finished),
            Err(halt) => halted(&case.name, halt),
        };
        result.seconds = started.elapsed().as_millis() as f64 / 1000.0;
        Attempt { result, ending }
    }

    /// Every variant of a program, or the one that the claimed reflection is of.
    fn compile(&self, auditor: &Auditor, found: &FoundProgram, flags: &Flags) -> Result<Vec<Program>, Diagnostic> {
        let files = &found.files.files;
        let options = found.options(flags)?;
        let variants = found.files.read(&options)?.every_variant(&options)?;
        let compiled = variants.iter().map(|source| auditor.harness().compiler().compile(source, &options));
        let mut programs: Vec<_> = compiled.collect::<Result<_, _>>()?;
        let Some(path) = &self.reflection else { return Ok(programs) };
        let claim = Reflection::from_json(&SourceFile::read(path)?)?;
        if programs.len() > 1 {
            programs
                .retain(|own| (&own.reflection.program, &own.reflection.variant) == (&claim.program, &claim.variant));
        }
        let program = programs.pop().ok_or_else(|| {
            Diagnostic::in_file(path, format!("{} has no program and variant of this reflection's", files[0].display()))
        })?;
        Ok(vec![Program { reflection: claim, ..program }])
    }
}

fn placed(finding: &Finding, case: &Case) -> Diagnostic {
    finding.labelled().about(&case.path)
}

fn result(case: &Case, audit: Audit) -> CaseResult {
    let problems: Vec<_> = audit.faults().map(|fault| placed(fault, case)).collect();
    let checks = audit.programs.iter().map(|program| program.rows.len()).sum();
    let result = match (&audit.skipped, Evidence::of_proofs(audit.programs.len())) {
        (Some(lack), _) if problems.is_empty() => CaseResult::skipped(&case.name, lack.clone()),
        (None, Some(evidence)) if problems.is_empty() => CaseResult::passed(&case.name, evidence),
        _ => CaseResult::failed(&case.name, problems),
    };
    CaseResult { checks, audit: Some(Box::new(audit)), ..result }
}
