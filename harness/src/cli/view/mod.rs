//! `shaderproof view`.

mod live;
mod review;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use super::session::{ExecutionFlags, interrupt};
use super::{Exit, Stop, complain, print};
use crate::emitter::Diagnostic;
use crate::files;
use crate::harness::Against;
use crate::project::Flags;
use crate::runner::bless::{Scope, accept};
use crate::runner::saved::{Render, SavedFolder};
use crate::runner::{Case, default_out};
use crate::window::{Director, Display, Update, View};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A scene to draw again whenever one of its files is saved [default: step through the last run's failures]
    scene: Option<PathBuf>,
    /// The output folder of the run whose failures to step through [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR", conflicts_with = "scene")]
    out: Option<PathBuf>,
    /// Show the scene beside what this API draws, instead of beside its goldens
    #[arg(long, value_name = "API", requires = "scene")]
    against: Option<Against>,
    #[command(flatten)]
    execution: ExecutionFlags,
}

pub(super) fn run(Args { scene, out, against, mut execution }: Args) -> Result<Exit, Stop> {
    execution.against = against;
    execution.keeps_pictures = true;
    let display = Display::connect().map_err(|reason| Exit::Setup.because(reason))?;
    let sender = display.sender();
    let interrupted = interrupt();
    thread::spawn(move || {
        while !interrupted.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(100));
        }
        let _ = sender.send_event(Update::Close);
    });
    match scene {
        Some(scene) => live::run(display, &scene, &execution),
        None => review::run(display, &out.unwrap_or_else(|| default_out(Path::new(""))), &execution),
    }
}

/// Runs the window until it closes. An error of validation in it fails the command.
fn show(
    display: Display,
    view: &mut View,
    director: &mut dyn Director,
    execution: &ExecutionFlags,
) -> Result<(), Stop> {
    let messages = display.run(view, director, execution.config().validation, &|text| drop(print(text)));
    let messages = messages.map_err(|reason| Exit::Setup.because(reason))?;
    messages.iter().for_each(|message| complain(format!("window: validation: {}\n{}", message.id, message.text)));
    match messages.iter().any(|message| message.fails()) {
        true => Err(Exit::Failed.because("the validation layer found a fault in the window")),
        false => Ok(()),
    }
}

/// Records whether the user rejects the render that was shown. Fails if that is no longer the saved one.
fn decide(name: &str, out: &Path, shown: &Render, rejected: bool) -> Result<(), Diagnostic> {
    let mut saved = SavedFolder::open(out, name);
    match &mut saved.record.render {
        Some(render) if render.pictures == shown.pictures => {
            if std::mem::replace(&mut render.rejected, rejected) == rejected { Ok(()) } else { saved.commit() }
        }
        _ => Err(Diagnostic::new("it has been run or accepted since this picture was drawn")),
    }
}

/// Makes goldens of the pictures on show, and says whether it did. The view is told why not.
fn accept_shown(case: &Case, out: &Path, flags: &Flags, view: &mut View) -> bool {
    let Some(shown) = view.seen_render() else { return false };
    let accepted =
        decide(&case.saved_name(), out, shown, false).and_then(|()| accept(case, out, &Scope::AsBefore, flags));
    match &accepted {
        Ok(goldens) => {
            let lines = goldens.iter().map(|path| format!("wrote {}\n", files::shortened(path).display()));
            let _ = print(lines.collect::<String>());
            view.notice = "accepted".into();
        }
        Err(error) => {
            complain(format!("refused {}: {error}", case.name));
            view.notice = format!("refused: {}", error.message);
        }
    }
    accepted.is_ok()
}
