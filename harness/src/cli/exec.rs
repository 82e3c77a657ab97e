//! `shaderproof exec`.

use std::collections::BTreeSet;
use std::slice;
use std::time::Instant;

use super::expectation_flags::ExpectationFlags;
use super::program_flags::ProgramFlags;
use super::scratch::Scratch;
use super::session::{Progress, claim, interrupt};
use super::tolerance_flags::ToleranceFlags;
use super::{Exit, Stop};
use crate::audit::Part;
use crate::check::golden::Mismatch;
use crate::emitter::{Diagnostic, default_cache_folder};
use crate::files;
use crate::goldens::{GoldenFolder, frame_of};
use crate::gpu::DeviceInfo;
use crate::project::{Flags, SCENES_FOLDER};
use crate::report::Destination;
use crate::runner::audit::{AuditSettings, CoverageOf};
use crate::runner::exec::Exec;
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::{Case, CaseResult, RunResult, Standing};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The frames to check, which count from 1 and end at a present [default: those that have goldens, or else 1]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    frames: Vec<u32>,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    /// The Vulkan validation layer, whose errors fail the case
    #[arg(long, value_name = "MODE", default_value = "on")]
    validation: Validation,
    /// The id of a validation message that does not fail it; may be repeated
    #[arg(long, value_name = "ID")]
    allow: Vec<String>,
    #[command(flatten)]
    expectations: ExpectationFlags,
    #[command(flatten)]
    program: ProgramFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Validation {
    On,
    Off,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let started = Instant::now();
    let case = Case::of_program(&args.program.name);
    let namesake = case.project.root.join(SCENES_FOLDER).join(format!("{}.toml", case.name));
    if namesake.exists() {
        let error = Diagnostic::in_file(&files::shortened(&namesake), "this scene would share the program's goldens");
        return Err(Exit::Usage.with(error.help("give another --name")));
    }
    let expectations = args.expectations.read()?;
    let frames = args.frames(&case);
    let cache = default_cache_folder();
    let launch = args.program.launch(&frames, args.validation == Validation::On, cache.as_deref())?;
    let out = args.program.out();
    let _lock = claim(Destination { out: &out, extras: &args.program.extras, inputs: &args.expectations.files() })?;

    let scratch = Scratch::new()?;
    let tolerance = args.tolerance.tolerance();
    let exec = Exec { case: &case, launch, tolerance, allowed: &args.allow, out: &out, scratch: scratch.path() };
    let retries = args.expectations.retries();
    let (mut result, device) =
        exec.run(Batch { cases: slice::from_ref(&case), expectations: &expectations, retries, save: true })?;
    if let Some(device) = device.as_ref().filter(|_| result.standing() == Standing::Failed) {
        let swaps = crossed_bindings(&exec, &result, device, &args.program);
        result.problems.extend(swaps);
    }

    let mut progress = Progress::new(1, &out, args.program.verbose).with_every_case();
    device.iter().for_each(|device| progress.show(Event::Device(device)));
    progress.show(Event::Finished(&result));
    let run = RunResult::new(out.clone(), Vec::from_iter(device), started.elapsed().as_secs_f64(), vec![result]);
    progress.conclude(run, &[], &args.program.extras)
}

impl Args {
    fn frames(&self, case: &Case) -> Vec<u32> {
        let mut frames = BTreeSet::from_iter(self.frames.iter().copied());
        if let Some(folder) = case.goldens.as_deref().filter(|_| frames.is_empty()) {
            frames.extend(GoldenFolder::open(folder).paths().filter_map(frame_of));
        }
        if frames.is_empty() { vec![1] } else { frames.into_iter().collect() }
    }
}

/// Audits the capture of the first frame whose pixels changed, for a swap of two bindings that would make it pass.
fn crossed_bindings(
    exec: &Exec<'_>,
    result: &CaseResult,
    device: &DeviceInfo,
    flags: &ProgramFlags,
) -> Vec<Diagnostic> {
    let changed = result.images.iter().filter(|image| matches!(image.mismatch, Some(Mismatch::Pixels(_))));
    let mut captures = changed.filter_map(|image| frame_of(image.name.as_ref())).map(|frame| exec.kept_capture(frame));
    let Some(path) = captures.find(|path| path.is_dir()) else { return Vec::new() };
    let readable = [&exec.case.readable[..], slice::from_ref(&path)].concat();
    let case = Case { path, readable, is_program: false, ..exec.case.clone() };

    let settings = AuditSettings { coverage: CoverageOf::Off, follows_run: false, ..AuditSettings::AFTER_RUN };
    let mut pool = flags.replayer(device, Flags::default(), exec.out).auditing(settings);
    let batch = Batch { cases: &[case], expectations: &Expectations::default(), retries: 0, save: false };
    let (results, _) = pool.run(batch, interrupt(), |_| ());
    let faults = results.iter().filter_map(|result| result.audit.as_ref()).flat_map(|audit| audit.faults());
    faults
        .filter(|fault| fault.part == Part::Coverage && !fault.variables.is_empty())
        .map(|fault| fault.labelled())
        .collect()
}
