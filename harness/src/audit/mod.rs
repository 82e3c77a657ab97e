//! The binding audit: proves that every binding and output is wired right, or names the one that is not.
//!
//! Its four [`Part`]s fill in one table for each program. It reads goldens, and writes no file.
//! Start from [`Auditor`].

mod agreement;
mod claim;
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

pub use claim::Claim;
pub use coverage::{MAX_ELEMENTS, MAX_FULL_GROUP, MAX_SWAPS};
pub use result::{Audit, Coverage, Finding, Gaps, Part, ProgramAudit, Proof, Row};
pub use sentinel::{MAX_BOOLS, MAX_READINGS, MAX_SAMPLERS};

use crate::emitter::reflection::PipelineKind;
use crate::emitter::{Diagnostic, Program};
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness, Message};
use crate::overruns::{Overrun, OverrunFinder};
use crate::plan::Plan;
use crate::resolve::{Resolved, resolve};
use crate::scene::{OnUnsupported, Refusal, Scene, Waiver};
use claim::Held;
use coverage::{Goldens, Programs, Trials};
use sheet::Sheet;
use subject::{Spelling, Subject};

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
    /// The faults that are only warnings: those about a variable, or with a validation message's id, of this
    /// name. A name may start with that of a program and a dot. Binding coverage takes a scene's waivers instead.
    pub waivers: Vec<Waiver>,
    on_progress: &'a dyn Fn(),
    /// Those that [`Auditor::gaps`] has made.
    pipelines: PipelineCache,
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
            waivers: Vec::new(),
            on_progress: &|| {},
            pipelines: PipelineCache::default(),
            #[cfg(feature = "cli")]
            has_second_reader: false,
        }
    }

    /// Has it call `on_progress` after each render of binding coverage.
    #[cfg(feature = "cli")]
    pub(crate) fn telling(self, on_progress: &'a dyn Fn()) -> Self {
        Self { on_progress, ..self }
    }

    /// The harness in use.
    pub fn harness(&self) -> &Harness {
        self.harness
    }

    /// Audits programs on their own: agreement, validation and the sentinel run. Their code is never run.
    ///
    /// Each is held to its [`Program::reflection`].
    pub fn programs(&mut self, programs: impl IntoIterator<Item = Program>) -> Result<Audit, Halt> {
        self.alone(programs.into_iter().map(Held::from))
    }

    /// The same, with each program held to what an engine gives it instead of its own reflection.
    pub fn claimed(&mut self, programs: impl IntoIterator<Item = (Program, Claim)>) -> Result<Audit, Halt> {
        self.alone(programs.into_iter().map(|(program, claim)| claim.apply(program)))
    }

    /// Audits a scene and its programs, in all four parts. `goldens` is the folder of its goldens.
    pub fn scene(&mut self, scene: &Scene, goldens: Option<&Path>) -> Result<Audit, Halt> {
        let programs = self.harness.compile(scene)?;
        self.audit(scene, &programs, |_| {}, goldens)
    }

    /// Binding coverage alone, with what the scene draws now in the place of its goldens.
    ///
    /// It takes a few renders for each input, and keeps its pipelines for the next call.
    pub fn gaps(&mut self, scene: &Scene) -> Result<Gaps, Halt> {
        let compiled = self.harness.compile(scene)?;
        let resolved = resolve(scene, &compiled)?;
        let plan = Plan::lower(&resolved, self.harness.caps())?;
        let baseline = self.harness.run_plan(&plan, &mut self.pipelines)?;
        let rejections = baseline
            .messages
            .iter()
            .filter(|message| message.fails())
            .map(|message| layer::finding(message).diagnostic);
        let failures = baseline.failures.iter().map(|failure| failure.diagnostic.clone());
        if let Some(error) = rejections.chain(failures).next() {
            return Err(Refusal::Invalid(error).into());
        }
        let open = |program: Arc<Program>| {
            let subject = Subject::new(program, Spelling::Shared)?;
            let sheet = Sheet::new(&subject, &[]);
            Ok((subject, sheet))
        };
        let programs: Result<Vec<_>, Refusal> =
            compiled.iter().map(|program| program.clone().map(open).transpose()).collect();
        let goldens = &Goldens::drawn_in(&baseline);
        let mut trials = Trials {
            harness: self.harness,
            pipelines: &mut self.pipelines,
            plan: &plan,
            baseline: &baseline,
            goldens,
            on_progress: self.on_progress,
        };
        Ok(trials.measure(&resolved, &mut programs?)?.0)
    }

    fn alone(&mut self, programs: impl Iterator<Item = Held>) -> Result<Audit, Halt> {
        let mut audit = Audit::empty();
        for Held { program, spelling, doubts } in programs {
            let (subject, mut sheet) = self.open(Arc::new(program), spelling)?;
            doubts.into_iter().for_each(|doubt| sheet.warn(&[], doubt));
            if !sheet.is_past_limits {
                match self.inspect(&subject, &mut sheet) {
                    Ok(()) => {}
                    Err(Refusal::Lacking(lack)) => audit.skipped = Some(Diagnostic::new(lack.message)),
                    // The fault that has been found is why.
                    Err(_) if sheet.is_unsound => {}
                    Err(refusal) => {
                        sheet.report(Part::Validation, &[], Diagnostic::new(refusal.into_diagnostic().message))
                    }
                }
            }
            self.probe(&subject, &mut sheet, OnUnsupported::Fail, &mut audit)?;
            audit.add(&subject, sheet);
        }
        Ok(audit.finished())
    }

    fn open(&self, program: Arc<Program>, spelling: Spelling) -> Result<(Subject, Sheet), Refusal> {
        let subject = Subject::new(program, spelling)?;
        let mut sheet = Sheet::new(&subject, &self.waivers);
        agreement::check(&subject, self.harness.caps(), &mut sheet);
        Ok((subject, sheet))
    }

    /// Has the layer look at a program's own pipeline, or at its modules if they make none.
    fn inspect(&mut self, subject: &Subject, sheet: &mut Sheet) -> Result<(), Refusal> {
        let plan = sentinel::plan_alone(subject, self.harness.caps())?;
        let is_whole = subject.is_whole() || subject.pipeline() == PipelineKind::RayTracing;
        if !sheet.is_unsound && is_whole {
            plan.pipelines.iter().for_each(|pipeline| agreement::check_pipeline(subject, pipeline, sheet));
        }
        // What follows from a waived fault is not reported again.
        let is_made = is_whole && (!sheet.is_unsound || sheet.has_faults());
        let messages = layer::inspect(self.harness, &plan, is_made)?;
        messages.iter().for_each(|message| layer::report(subject, sheet, &Message { place: None, ..message.clone() }));
        sheet.is_validated = self.accepts(&messages);
        Ok(())
    }

    fn accepts(&self, messages: &[Message]) -> bool {
        self.harness.device().layer.is_some() && !messages.iter().any(|message| message.is_error)
    }

    /// The parts that follow validation.
    fn probe(
        &mut self,
        subject: &Subject,
        sheet: &mut Sheet,
        unsupported: OnUnsupported,
        audit: &mut Audit,
    ) -> Result<(), Halt> {
        if sheet.is_validated {
            sheet.mark_rest(Part::Validation, &Proof::Proved(None));
        }
        #[cfg(feature = "cli")]
        if self.has_second_reader && sheet.is_validated {
            agreement::check_with_second_reader(subject, sheet);
        }
        let refusal = match sheet.is_past_limits {
            true => Refusal::Invalid(Diagnostic::new("the program is past a limit")),
            false => match sentinel::run(self.harness, subject, sheet) {
                Err(Halt::Refused(refusal)) => refusal,
                other => return other,
            },
        };
        let is_skip = matches!(unsupported.apply(refusal.clone()), Refusal::Lacking(_) | Refusal::Unsupported(_));
        let reason = refusal.into_diagnostic().message;
        sheet.mark_rest(Part::Sentinel, &Proof::NotRun(reason.clone()));
        let error = Diagnostic::new(format!("the sentinel run proves nothing: {reason}"));
        if is_skip {
            audit.skipped.get_or_insert(error);
        } else if !sheet.is_unsound && audit.skipped.is_none() {
            sheet.report(Part::Sentinel, &[], error);
        }
        Ok(())
    }

    /// `tamper` is given the plan before it runs.
    fn audit(
        &mut self,
        scene: &Scene,
        compiled: &[Option<Arc<Program>>],
        tamper: impl FnOnce(&mut Plan),
        goldens: Option<&Path>,
    ) -> Result<Audit, Halt> {
        let mut audit = Audit::empty();
        let open = |program: Arc<Program>| {
            let spelling = Spelling::beside(&program);
            let (mut subject, sheet) = self.open(program, spelling)?;
            subject.requirements.extend(scene.requirements.iter().map(|requirement| requirement.value.clone()));
            Ok((subject, sheet))
        };
        let programs: Result<Vec<_>, Refusal> =
            compiled.iter().map(|program| program.clone().map(open).transpose()).collect();
        let mut programs = programs?;
        let lowered =
            resolve(scene, compiled).and_then(|resolved| Ok((Plan::lower(&resolved, self.harness.caps())?, resolved)));
        match lowered {
            Ok((mut plan, resolved)) => {
                tamper(&mut plan);
                plan.allowed_messages.extend(
                    programs.iter().flatten().flat_map(|(_, sheet)| &sheet.waivers).map(|own| own.name.clone()),
                );
                self.run(&resolved, &plan, goldens, &mut programs, &mut audit)?;
            }
            Err(Refusal::Invalid(error)) => audit.findings.push(Finding::new(Part::Agreement, error)),
            Err(Refusal::Unsupported(lack) | Refusal::Lacking(lack)) => audit.skipped = Some(lack),
        }
        for (opened, shaders) in programs.into_iter().zip(&scene.programs) {
            let Some((subject, mut sheet)) = opened else { continue };
            self.probe(&subject, &mut sheet, scene.rules.unsupported, &mut audit)?;
            for finding in &mut sheet.findings {
                finding.diagnostic = finding.diagnostic.clone().at(&shaders.span);
            }
            audit.add(&subject, sheet);
        }
        Ok(audit.finished())
    }

    fn report_overruns(&mut self, scene: &Scene, programs: &mut Programs) -> Result<(), Halt> {
        let overruns = match OverrunFinder::default().find(self.harness, scene) {
            Err(Halt::Refused(_)) => Vec::new(),
            found => found?,
        };
        for Overrun { program, index, error } in overruns {
            if let Some((_, sheet)) = &mut programs[program] {
                sheet.add(Finding { variables: vec![index.array], ..Finding::new(Part::Validation, error) }, &[]);
            }
        }
        Ok(())
    }

    /// Runs a scene under the layer, and then its variations.
    fn run(
        &mut self,
        resolved: &Resolved,
        plan: &Plan,
        goldens: Option<&Path>,
        programs: &mut Programs,
        audit: &mut Audit,
    ) -> Result<(), Halt> {
        for (subject, sheet) in programs.iter_mut().flatten().filter(|(_, sheet)| !sheet.is_unsound) {
            for pipeline in plan.pipelines.iter().filter(|pipeline| subject.runs_in(pipeline)) {
                agreement::check_pipeline(subject, pipeline, sheet);
            }
        }
        // What disagrees may do anything on the device, so it is not run.
        if programs.iter().flatten().any(|(_, sheet)| sheet.has_faults()) {
            report(&layer::inspect(self.harness, plan, true).unwrap_or_default(), plan, programs, audit);
            return Ok(());
        }
        let pipelines = &mut PipelineCache::default();
        let baseline = self.harness.run_plan(plan, pipelines)?;
        report(&baseline.messages, plan, programs, audit);
        for (subject, sheet) in programs.iter_mut().flatten() {
            sheet.is_validated =
                self.accepts(&baseline.messages) && plan.pipelines.iter().any(|own| subject.runs_in(own));
        }
        if baseline.messages.iter().any(Message::fails) {
            return Ok(());
        }

        self.report_overruns(resolved.scene, programs)?;

        let goldens = &Goldens::read(goldens, &self.harness.device().name, &baseline);
        let failures: Vec<_> = goldens.failures(&baseline).map(|(_, failure)| failure).collect();
        let mut trials = Trials {
            harness: self.harness,
            pipelines,
            plan,
            baseline: &baseline,
            goldens,
            on_progress: self.on_progress,
        };
        if !failures.is_empty() {
            if goldens.are_all_there() {
                trials.find_crossed(resolved, programs)?;
            }
            audit.findings.extend(failures.into_iter().map(|failure| {
                let message = format!("the scene does not pass: {}", failure.message);
                let failure = Diagnostic { message, ..failure }.help("`shaderproof run` saves its pictures");
                Finding::new(Part::Coverage, failure)
            }));
        } else if let Some(error) = baseline.emptiness(resolved.scene) {
            audit.findings.push(Finding::new(Part::Coverage, error));
        } else if self.coverage {
            let (gaps, findings) = trials.measure(resolved, programs)?;
            audit.coverage = Some(gaps.totals);
            audit.findings.extend(findings);
        }
        Ok(())
    }
}

/// Gives each message to the program of the step that drew it. An allowed warning is left out.
fn report(messages: &[Message], plan: &Plan, programs: &mut Programs, audit: &mut Audit) {
    for message in messages.iter().filter(|message| message.is_error || !message.allowed) {
        let mut ops = plan.ops.iter().filter(|op| message.place.as_ref() == Some(&op.span.place()));
        let pipeline = ops.find_map(|op| op.command.bindings()).map(|bindings| &plan.pipelines[bindings.pipeline]);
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

    /// One that has proved nothing says so.
    fn finished(mut self) -> Self {
        if self.proofs() == 0 && self.faults().next().is_none() {
            let reason =
                if self.programs.is_empty() { "there is no program to audit" } else { "there is no binding to prove" };
            self.skipped.get_or_insert(Diagnostic::new(reason));
        }
        self
    }
}
