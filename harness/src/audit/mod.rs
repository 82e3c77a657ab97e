//! The binding audit: proves that every binding and output is wired right, or names the one that is not.
//!
//! Its four [`Part`]s fill in one table for each program. It reads goldens, and writes no file.
//! Start from [`Auditor`].

mod agreement;
mod coverage;
mod layer;
mod leaf;
mod result;
#[cfg(test)]
mod seeded_tests;
mod sentinel;
mod sheet;
mod subject;

use std::path::Path;
use std::sync::Arc;

pub use coverage::MAX_SWAPS;
pub use result::{Audit, Coverage, Finding, Part, ProgramAudit, Proof, Row};
pub use sentinel::{MAX_BOOLS, MAX_READINGS, MAX_SAMPLERS};

use crate::emitter::reflection::{ResourceKind, Stage};
use crate::emitter::{Diagnostic, Program};
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness, Message};
use crate::plan::{Command, Plan};
use crate::scene::{Refusal, Scene};
use coverage::{Goldens, Programs, Trials};
use sheet::Sheet;
use subject::Subject;

/// The validation layer is loaded, and misses errors.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct DeafLayer(String);

/// Audits scenes and programs on a harness.
///
/// ```no_run
/// use shaderproof::{Config, audit::Auditor, formats, harness::Harness};
///
/// let scene = formats::load("scenes/hello.toml".as_ref(), &Default::default())?;
/// let mut harness = Harness::new(&Config::default())?;
/// let audit = Auditor::new(&mut harness)?.scene(&scene, Some("golden-images/hello".as_ref()))?;
/// assert!(audit.passed(), "{:?}", audit.findings);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Auditor<'a> {
    harness: &'a mut Harness,
    /// Whether scenes are held to binding coverage. It starts as true.
    pub coverage: bool,
    /// Has `spirv-reflect` read each module too. It aborts unless it is built as the command is.
    #[cfg(feature = "cli")]
    pub(crate) has_second_reader: bool,
}

impl<'a> Auditor<'a> {
    /// Provokes known errors, to show that the validation layer, if it is on, is listening.
    pub fn new(harness: &'a mut Harness) -> Result<Self, DeafLayer> {
        if harness.device().layer.is_some() {
            layer::provoke(harness).map_err(DeafLayer)?;
        }
        Ok(Self::trusting(harness))
    }

    /// For a harness whose layer has been shown to listen.
    pub(crate) fn trusting(harness: &'a mut Harness) -> Self {
        Self {
            harness,
            coverage: true,
            #[cfg(feature = "cli")]
            has_second_reader: false,
        }
    }

    /// The harness in use.
    pub fn harness(&self) -> &Harness {
        self.harness
    }

    /// Audits programs on their own: agreement, validation and the sentinel run. Their code is never run.
    ///
    /// To check SPIR-V against the layout that an engine claims, put that in [`Program::reflection`].
    pub fn programs(&mut self, programs: impl IntoIterator<Item = Program>) -> Result<Audit, Halt> {
        let mut audit = Audit::empty();
        for program in programs {
            let (subject, mut sheet) = self.open(Arc::new(program))?;
            let mut is_valid = false;
            if !sheet.is_past_limits {
                match sentinel::plan_alone(&subject, self.harness.caps()) {
                    Ok(plan) => is_valid = self.inspect(&subject, &mut sheet, &plan),
                    Err(Refusal::Invalid(_)) if sheet.has_faults() => {}
                    Err(Refusal::Invalid(error) | Refusal::Unsupported(error)) => sheet.fault(&[], error.message),
                    Err(Refusal::Lacking(lack)) => audit.skipped = Some(Diagnostic::new(lack.message)),
                }
            }
            self.probe(&subject, &mut sheet, is_valid)?;
            audit.add(&subject, sheet);
        }
        if audit.programs.is_empty() {
            audit.skipped = Some(Diagnostic::new("there is no program to audit"));
        }
        Ok(audit)
    }

    /// Audits a scene and its programs, in all four parts. `goldens` is the folder of its goldens.
    pub fn scene(&mut self, scene: &Scene, goldens: Option<&Path>) -> Result<Audit, Halt> {
        let programs = self.harness.compile(scene)?;
        self.audit(scene, &programs, Plan::new(scene, &programs, self.harness.caps()).as_ref(), goldens)
    }

    fn open(&self, program: Arc<Program>) -> Result<(Subject, Sheet), Refusal> {
        let subject = Subject::new(program)?;
        let mut sheet = Sheet::new(&subject);
        agreement::check(&subject, self.harness.caps(), &mut sheet);
        Ok((subject, sheet))
    }

    /// Has the layer look at a program's own pipeline. Says whether it accepted it.
    fn inspect(&mut self, subject: &Subject, sheet: &mut Sheet, plan: &Plan) -> bool {
        let is_unbound = |own: &subject::Declared| {
            matches!(own.entry.resource.kind, ResourceKind::InputAttachment(_) | ResourceKind::AccelerationStructure)
        };
        let is_whole = (subject.has(Stage::Vertex) || subject.has(Stage::Compute))
            && subject.has(Stage::TessellationControl) == subject.has(Stage::TessellationEvaluation)
            && !subject.declared.iter().any(is_unbound);
        if !sheet.has_faults() && is_whole {
            plan.pipelines.iter().for_each(|pipeline| agreement::check_pipeline(subject, pipeline, sheet));
        }
        let messages = match self.harness.gpu.inspect(plan, is_whole) {
            Ok(messages) => messages,
            Err(error) => {
                sheet.report(Part::Validation, &[], Diagnostic::new(format!("its pipeline cannot be made: {error}")));
                return false;
            }
        };
        messages.iter().for_each(|message| layer::report(subject, sheet, &Message { place: None, ..message.clone() }));
        self.accepts(&messages)
    }

    fn accepts(&self, messages: &[Message]) -> bool {
        self.harness.device().layer.is_some() && !messages.iter().any(|message| message.is_error)
    }

    /// The parts that follow validation. `is_valid` says whether the layer has accepted the program.
    fn probe(&mut self, subject: &Subject, sheet: &mut Sheet, is_valid: bool) -> Result<(), Halt> {
        if is_valid {
            sheet.mark_rest(Part::Validation, &Proof::Proved(None));
        }
        #[cfg(feature = "cli")]
        if self.has_second_reader && is_valid {
            agreement::check_with_second_reader(subject, sheet);
        }
        if sheet.is_past_limits {
            sheet.mark_rest(Part::Sentinel, &Proof::NotRun("the program is past a limit".into()));
            return Ok(());
        }
        sentinel::run(self.harness, subject, sheet)
    }

    fn audit(
        &mut self,
        scene: &Scene,
        compiled: &[Option<Arc<Program>>],
        plan: Result<&Plan, &Refusal>,
        goldens: Option<&Path>,
    ) -> Result<Audit, Halt> {
        let mut audit = Audit::empty();
        let opened = compiled.iter().map(|program| program.clone().map(|program| self.open(program)).transpose());
        let mut programs: Vec<_> = opened.collect::<Result<_, _>>()?;
        for (subject, _) in programs.iter_mut().flatten() {
            subject.requirements.extend(scene.requirements.iter().map(|requirement| requirement.value.clone()));
        }
        let mut is_valid = false;
        match plan {
            Ok(plan) => is_valid = self.run(scene, plan, goldens, &mut programs, &mut audit)?,
            Err(Refusal::Invalid(error)) => audit.findings.push(Finding::new(Part::Agreement, error.clone())),
            Err(Refusal::Unsupported(lack) | Refusal::Lacking(lack)) => audit.skipped = Some(lack.clone()),
        }
        for ((subject, mut sheet), shaders) in
            programs.into_iter().zip(&scene.programs).filter_map(|(a, b)| Some((a?, b)))
        {
            let is_in_use = plan.is_ok_and(|plan| plan.pipelines.iter().any(|own| subject.runs_in(own)));
            self.probe(&subject, &mut sheet, is_valid && is_in_use)?;
            sheet
                .findings
                .iter_mut()
                .for_each(|finding| finding.diagnostic = finding.diagnostic.clone().at(&shaders.span));
            audit.add(&subject, sheet);
        }
        Ok(audit)
    }

    /// Runs a scene under the layer, and then its variations. Says whether the layer accepted it.
    fn run(
        &mut self,
        scene: &Scene,
        plan: &Plan,
        goldens: Option<&Path>,
        programs: &mut Programs,
        audit: &mut Audit,
    ) -> Result<bool, Halt> {
        for (subject, sheet) in programs.iter_mut().flatten() {
            let own = plan.pipelines.iter().filter(|pipeline| subject.runs_in(pipeline));
            for pipeline in own.take(if sheet.has_faults() { 0 } else { usize::MAX }) {
                agreement::check_pipeline(subject, pipeline, sheet);
            }
        }
        // What disagrees may do anything on the device, so it is not run.
        if programs.iter().flatten().any(|(_, sheet)| sheet.has_faults()) {
            report(&self.harness.gpu.inspect(plan, true).unwrap_or_default(), plan, programs, audit);
            return Ok(false);
        }
        let pipelines = &mut PipelineCache::default();
        let execution = self.harness.run_plan(plan, pipelines)?;
        report(&execution.messages, plan, programs, audit);
        let is_valid = self.accepts(&execution.messages);
        if execution.messages.iter().any(Message::fails) {
            return Ok(false);
        }

        let goldens = Goldens::read(goldens, &self.harness.device().name, &execution);
        let failures: Vec<_> = goldens.failures(&execution).map(|(_, failure)| failure).collect();
        let mut trials = Trials { harness: self.harness, pipelines, scene, plan, goldens };
        if !failures.is_empty() {
            trials.find_crossed(programs)?;
            audit.findings.extend(failures.into_iter().map(|failure| {
                let message = format!("the scene does not pass: {}", failure.message);
                let failure = Diagnostic { message, ..failure }.help("`shaderproof run` saves its pictures");
                Finding::new(Part::Coverage, failure)
            }));
        } else if self.coverage {
            let (totals, findings) = trials.measure(programs)?;
            audit.coverage = Some(totals);
            audit.findings.extend(findings);
        }
        Ok(is_valid)
    }
}

/// Gives each message to the program of the step that drew it.
fn report(messages: &[Message], plan: &Plan, programs: &mut Programs, audit: &mut Audit) {
    for message in messages {
        let mut ops = plan.ops.iter().filter(|op| message.place.as_ref() == Some(&op.span.place()));
        let pipeline = ops.find_map(|op| match &op.command {
            Command::Draw(draw) => Some(&plan.pipelines[draw.bindings.pipeline]),
            Command::Dispatch { bindings, .. } => Some(&plan.pipelines[bindings.pipeline]),
            _ => None,
        });
        match programs.iter_mut().flatten().find(|(subject, _)| pipeline.is_some_and(|own| subject.runs_in(own))) {
            Some((subject, sheet)) => layer::report(subject, sheet, message),
            None => audit.findings.push(layer::finding(message)),
        }
    }
}

impl Audit {
    fn empty() -> Self {
        Self { programs: Vec::new(), findings: Vec::new(), coverage: None, skipped: None }
    }

    fn add(&mut self, subject: &Subject, sheet: Sheet) {
        let (table, findings) = sheet.finish(subject);
        self.programs.push(table);
        // What names a variable comes before what follows from it.
        let first_general = self.findings.iter().position(|own| own.program.is_none()).unwrap_or(self.findings.len());
        self.findings.splice(first_general..first_general, findings);
    }
}
