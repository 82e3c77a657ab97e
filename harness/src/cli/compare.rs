//! `shaderproof compare`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use shaderproof_layer::format::DESCRIPTION_FILE;

use super::session::{Progress, claim};
use super::tolerance_flags::ToleranceFlags;
use super::{Exit, Stop, complain};
use crate::emitter::source::Confinement;
use crate::readable::opened_by;
use crate::report::{Destination, Extras};
use crate::runner::pairs::{self, Comparer};
use crate::runner::pool::Event;
use crate::runner::result::printable;
use crate::runner::{RunResult, default_out};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The expected picture, a folder of them, or a capture. A picture is PNG, OpenEXR, JPEG, TGA, BMP, WebP, PPM or Radiance
    golden: PathBuf,
    /// The picture to judge, a folder with the same names in it, or a capture
    actual: PathBuf,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    /// Pairs to compare at once [default: one a core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The folder for results and pictures [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let started = Instant::now();
    let out = args.out.unwrap_or_else(|| default_out(Path::new("")));
    let confinement = Confinement::new([&args.golden, &args.actual].into_iter().flat_map(|path| opened_by(path)));
    let destination = Destination { out: &out, extras: &args.extras, inputs: &[] };
    // The folder of a capture's goldens is named like the capture.
    match [&args.golden, &args.actual].map(|path| path.join(DESCRIPTION_FILE).is_file()) {
        [false, false] => {}
        [true, true] => {
            let _lock = claim(destination)?;
            let result = pairs::compare_captures(&args.golden, &args.actual, &confinement);
            let mut progress = Progress::new(1, &out, false);
            progress.show(Event::Finished(&result));
            let run = RunResult::new(out, Vec::new(), started.elapsed().as_secs_f64(), vec![result]);
            return progress.conclude(run, &[], &args.extras);
        }
        _ => return Err(Exit::Usage.because("a capture can be compared only with a capture")),
    }
    let found = pairs::find(&args.golden, &args.actual, &out).map_err(|error| Exit::Usage.with(error))?;
    if let Some(first) = found.hidden.first() {
        let more = if found.hidden.len() > 1 { format!(", like {} more", found.hidden.len() - 1) } else { "".into() };
        complain(printable(&format!("warning: {} is hidden, and is not compared{more}", first.display())));
    }
    let pairs = found.pairs;
    let tolerance = args.tolerance.tolerance();
    let jobs = args.jobs.map_or_else(crate::parallel::cores, NonZeroUsize::get);

    let _lock = claim(destination)?;
    let mut progress = Progress::new(pairs.len(), &out, false);
    let next = AtomicUsize::new(0);
    let (sender, finished) = mpsc::channel();
    let results = thread::scope(|scope| {
        for sender in vec![sender; jobs.min(pairs.len())] {
            let mut comparer = Comparer::new(tolerance, &out, &confinement, pairs.len() < jobs);
            let next_pair = || pairs.get(next.fetch_add(1, Ordering::Relaxed));
            scope.spawn(move || {
                while let Some(pair) = next_pair() {
                    let _ = sender.send(comparer.judge(pair));
                }
            });
        }
        finished.iter().inspect(|result| progress.show(Event::Finished(result))).collect()
    });
    progress.conclude(RunResult::new(out, Vec::new(), started.elapsed().as_secs_f64(), results), &[], &args.extras)
}
