//! `shaderproof compare`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use super::session::{Progress, claim};
use super::{Exit, Stop, complain};
use crate::emitter::source::Confinement;
use crate::formats::toml::fraction;
use crate::readable::opened_by;
use crate::report::{Destination, Extras};
use crate::runner::pairs::{self, Comparer};
use crate::runner::pool::Event;
use crate::runner::result::printable;
use crate::runner::{RunResult, default_out};
use crate::scene::{Margin, Tolerance};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The expected picture, or a folder of them: PNG, OpenEXR, JPEG, TGA, BMP, WebP, PPM or Radiance
    golden: PathBuf,
    /// The picture to judge, or a folder with the same names in it
    actual: PathBuf,
    /// How far each channel may be off, such as 3/255 or 0.01 [default: 2/255; 0.001 for floats; less
    /// where a deep golden holds little; 0 for integers]
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    tolerance: Option<f64>,
    /// How much further, as a share of the golden's value [default: 0.001 for floats]
    #[arg(long, value_name = "AMOUNT", value_parser = amount, requires = "tolerance")]
    relative: Option<f64>,
    /// How many pixels may be past the tolerance
    #[arg(long, value_name = "N", default_value_t = 0)]
    pixels: u64,
    /// Judge colour by NVIDIA's FLIP instead: the greatest mean error, from 0 to 1. A small patch may have its
    /// square root
    #[arg(long, value_name = "MEAN", value_parser = amount)]
    flip: Option<f64>,
    /// Pairs to compare at once [default: one a core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The folder for results and pictures [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    extras: Extras,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().or_else(|| fraction(text));
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("an amount is a number or a fraction, such as 0.01 or 3/255, and not negative")
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let started = Instant::now();
    let out = args.out.unwrap_or_else(|| default_out(Path::new("")));
    let found = pairs::find(&args.golden, &args.actual, &out).map_err(|error| Exit::Usage.with(error))?;
    if let Some(first) = found.hidden.first() {
        let more = if found.hidden.len() > 1 { format!(", like {} more", found.hidden.len() - 1) } else { "".into() };
        complain(printable(&format!("warning: {} is hidden, and is not compared{more}", first.display())));
    }
    let pairs = found.pairs;
    let confinement = Confinement::new([&args.golden, &args.actual].into_iter().flat_map(|path| opened_by(path)));
    let margin = args.tolerance.map(|absolute| Margin { absolute, relative: args.relative.unwrap_or(0.0) });
    let tolerance = Tolerance { margin, pixels: args.pixels, flip: args.flip };
    let jobs = args.jobs.map_or_else(crate::parallel::cores, NonZeroUsize::get);

    let _lock = claim(Destination { out: &out, extras: &args.extras, inputs: &[] })?;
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
