//! Shows one scene, and draws it again at each save.
//!
//! A worker draws it, as in a run, so that a shader that hangs or crashes the driver leaves the window alive.
//! Its pictures go to a temporary folder, and the last run's stay as they are.

use std::path::Path;
use std::slice;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::SystemTime;

use winit::event_loop::EventLoopProxy;

use super::{accept_shown, show};
use crate::cli::session::{Execution, interrupt};
use crate::cli::{Exit, Stop};
use crate::files;
use crate::report::terminal::Look;
use crate::runner::expectations::Expectations;
use crate::runner::pool::{Batch, Cut, Event};
use crate::runner::watch::{Watch, is_same_refusal};
use crate::runner::{Case, CaseResult, Status, discover};
use crate::window::{Director, Display, News, Shot, View};

struct Live<'a> {
    case: &'a Case,
    out: &'a Path,
}

impl Director for Live<'_> {
    fn press(&mut self, key: char, view: &mut View) -> bool {
        if key == 'a' {
            accept_shown(self.case, self.out, view);
        }
        true
    }
}

pub(super) fn run(display: Display, scene: &Path, execution: &Execution) -> Result<Exit, Stop> {
    let cases = discover(&[scene.into()]).map_err(|error| Exit::Usage.with(error))?;
    let [case] = &cases[..] else {
        return Err(Exit::Usage.because(format!("{} has {} cases; name one", scene.display(), cases.len())));
    };
    let out = tempfile::tempdir().map_err(|error| files::cannot_write(&std::env::temp_dir(), &error))?;
    let (out, window, mut view) = (out.path(), display.sender(), View::default());
    view.keys = "a accept";
    thread::scope(|scope| {
        let renderer = scope.spawn(move || {
            let last = render_each_save(case, out, execution, &window);
            let _ = window.send_event(News::Close);
            last
        });
        let shown = show(display, &mut view, &mut Live { case, out }, execution);
        interrupt().store(true, Ordering::Relaxed);
        let last = renderer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        shown.map(|()| match last {
            Status::Pass => Exit::Passed,
            Status::Skip | Status::Missing => Exit::NothingChecked,
            Status::Fail | Status::Crash | Status::Timeout => Exit::Failed,
        })
    })
}

/// Goes on until it is interrupted, and gives the last status.
fn render_each_save(
    case: &Case,
    out: &Path,
    execution: &Execution,
    window: &EventLoopProxy<News>,
) -> Result<Status, Stop> {
    let (mut pool, mut watch) = (execution.pool(out), Watch::new(execution.shaders.flags())?);
    let (cases, expectations) = (slice::from_ref(case), &Expectations::default());
    let batch = Batch { cases, expectations, retries: 0, save: true };
    let look = Look { color: false, every_case: true, verbose: execution.verbose };
    let mut last: Option<CaseResult> = None;
    'renders: loop {
        let (started, mut text) = (SystemTime::now(), String::new());
        let (mut results, cut) = pool.run(batch, interrupt(), |event| match event {
            Event::Device(device) if last.is_none() => text += &format!("device: {device}\n"),
            Event::Device(_) | Event::Finished(_) => {}
        });
        let result = match (results.pop(), cut) {
            (_, Some(cut @ Cut::CannotStart(_))) => return Err(cut.into()),
            (Some(result), None) => result,
            _ => break,
        };
        watch.follow(case, &result, started)?;
        if !last.as_ref().is_some_and(|last| is_same_refusal(last, &result)) {
            // The saved files are temporary, so the text names none.
            let mut told = CaseResult { accept: None, ..result.clone() };
            told.images.retain(|image| image.mismatch.is_some());
            told.images.iter_mut().for_each(|image| (image.actual, image.diff) = (None, None));
            let news = News::Shot(Shot::read(&result, out).into(), text + &look.case(&told, out));
            let _ = window.send_event(news);
        }
        last = Some(result);
        pool.warm_up();
        while let Some(changes) = watch.next(|| interrupt().load(Ordering::Relaxed)) {
            if watch.is_affected(case, &changes) || watch.is_incomplete(case) {
                continue 'renders;
            }
        }
        break;
    }
    pool.finish();
    Ok(last.map_or(Status::Missing, |last| last.status))
}
