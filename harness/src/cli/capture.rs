//! `shaderproof capture`.

use std::path::{Path, PathBuf};
use std::slice;
use std::time::Instant;

use super::program_flags::ProgramFlags;
use super::scratch::Scratch;
use super::session::{Progress, claim, interrupt};
use super::{Exit, Stop};
use crate::check::golden::Mismatch;
use crate::emitter::{Diagnostic, default_cache_folder};
use crate::files;
use crate::gpu::DeviceInfo;
use crate::project::Flags;
use crate::report::Destination;
use crate::runner::bless::{Scope, accept};
use crate::runner::exec::{Draft, Observed};
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::{Case, CaseResult, RunResult, Status};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The frame to save; they count from 1, and end at a present
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    frame: u32,
    /// Tie each module to the file of the same content in this folder, so that `run` draws with its edits; may be repeated
    #[arg(long, value_name = "DIR")]
    shaders: Vec<PathBuf>,
    /// Give each pass's attachments goldens too, so that a failure names the first pass that changed
    #[arg(long)]
    passes: bool,
    /// Replace an earlier capture of this name, and its goldens
    #[arg(long, visible_alias = "force")]
    replace: bool,
    #[command(flatten)]
    program: ProgramFlags,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let started = Instant::now();
    let case = Case::of_capture(&args.program.name);
    Draft::check_room(&case, args.replace).map_err(|error| Exit::Usage.with(error))?;
    if let Some(folder) = args.shaders.iter().find(|folder| !folder.is_dir()) {
        return Err(Exit::Usage.with(Diagnostic::in_file(folder, "there is no such folder")));
    }
    let cache = default_cache_folder();
    // The replay is validated in its place.
    let launch = args.program.launch(slice::from_ref(&args.frame), false, cache.as_deref())?;
    let out = args.program.out();
    let _lock = claim(Destination { out: &out, extras: &args.program.extras, inputs: &[] })?;

    let scratch = Scratch::new()?;
    let observed = launch.run(scratch.path().join("layer"))?;
    let mut result = match (observed.shortfall(&case.name), &observed.device, observed.recording(args.frame)) {
        (Some(result), ..) => CaseResult { program: Some(launch.program()), ..result },
        (None, Some(device), Some(recording)) => args.save(&case, &observed, &recording, device, &out)?,
        (None, ..) => CaseResult::failed(&case.name, observed.faults.iter().cloned()),
    };
    result.seconds = started.elapsed().as_millis() as f64 / 1000.0;

    let mut progress = Progress::new(1, &out, args.program.verbose).with_every_case();
    observed.device.iter().for_each(|device| progress.show(Event::Device(device)));
    progress.show(Event::Finished(&result));
    for folder in case.goldens.iter().chain([&case.path]).filter(|_| result.status == Status::Pass) {
        progress.say(&format!("wrote {}\n", files::shortened(folder).display()));
    }
    let run = RunResult::new(out.clone(), Vec::from_iter(observed.device), result.seconds, vec![result]);
    progress.conclude(run, &[], &args.program.extras)
}

impl Args {
    /// Makes the case of a recording, if that replays to the program's own pixels. Gives the replay's result.
    fn save(
        &self,
        case: &Case,
        observed: &Observed,
        recording: &Path,
        device: &DeviceInfo,
        out: &Path,
    ) -> Result<CaseResult, Stop> {
        let draft = Draft::new(case, recording, &observed.frames[&self.frame], device)?;
        let warnings = [draft.faults()?, draft.tie_shaders(&self.shaders)?].concat();
        let mut pool = self.program.replayer(device, Flags::default(), out);
        let mut replay = || {
            let cases = slice::from_ref(draft.case());
            let batch = Batch { cases, expectations: &Expectations::default(), retries: 0, save: true };
            let (mut results, cut) = pool.run(batch, interrupt(), |_| ());
            cut.map_or_else(|| Ok(results.remove(0)), |cut| Err(Stop::from(cut)))
        };

        let mut result = replay()?;
        if result.status == Status::Pass && self.passes {
            // Only the replay has these pictures. It has just been shown to be faithful.
            draft.add_pass_goldens()?;
            result = replay()?;
            if !result.has_faults() && result.images.iter().all(|image| image.mismatch == Some(Mismatch::Missing)) {
                accept(draft.case(), out, &Scope::AsBefore, &Flags::default())?;
                result = replay()?;
            }
        }
        if result.status == Status::Pass {
            draft.publish(case)?;
            result.warnings.extend(warnings);
            return Ok(result);
        }
        let refusal = Diagnostic::new("the frame does not replay to the program's own pixels, so nothing was saved");
        let problems = [vec![refusal], result.problems].concat();
        let CaseResult { images, messages, driver_output, .. } = result;
        Ok(CaseResult { images, messages, driver_output, ..CaseResult::failed(&case.name, problems) })
    }
}
