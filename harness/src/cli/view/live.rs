//! Shows one scene, and draws it again at each save.
//!
//! A worker draws it, as in a run, so that a shader that hangs or crashes the driver leaves the window alive.
//! Its pictures go to a temporary folder, and the last run's stay as they are.

use std::path::Path;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use winit::event_loop::EventLoopProxy;

use super::{accept_shown, show};
use crate::cli::scratch::Scratch;
use crate::cli::session::{ExecutionFlags, interrupt};
use crate::cli::{Exit, Stop};
use crate::emitter::Diagnostic;
use crate::project::Flags;
use crate::report::terminal::Look;
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::watch::{Watch, is_same_refusal};
use crate::runner::{Case, CaseResult, Status, discover};
use crate::window::{Director, Display, Shot, Update, View};

const TICK: Duration = Duration::from_millis(20);
/// After a second, starting a new worker is likely to be quicker than waiting for this one.
const SLOW_TICKS: u32 = 50;

struct Live<'a> {
    flags: Flags,
    case: &'a Case,
    out: &'a Path,
}

impl Director for Live<'_> {
    fn press(&mut self, key: char, view: &mut View) -> bool {
        if key == 'a' {
            accept_shown(self.case, self.out, &self.flags, view);
        }
        true
    }
}

pub(super) fn run(display: Display, scene: &Path, execution: &ExecutionFlags) -> Result<Exit, Stop> {
    let cases = discover(&[scene.into()], &execution.shaders.flags()).map_err(|error| Exit::Usage.with(error))?;
    let [case] = &cases[..] else {
        let example = cases.first().map(|case| format!(", such as {}", case.argument().display())).unwrap_or_default();
        return Err(Exit::Usage.because(format!("{} has {} cases; name one{example}", scene.display(), cases.len())));
    };
    let scratch = Scratch::new()?;
    let out = scratch.path();
    let window = display.sender();
    let mut view = View::default();
    view.keys = "a accept";
    thread::scope(|scope| {
        let renderer = scope.spawn(move || {
            let last = render_each_save(case, out, execution, &window);
            let _ = window.send_event(Update::Close);
            last
        });
        let shown = show(display, &mut view, &mut Live { flags: execution.shaders.flags(), case, out }, execution);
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
    execution: &ExecutionFlags,
    window: &EventLoopProxy<Update>,
) -> Result<Status, Stop> {
    let mut pool = execution.pool(out);
    let mut watch = Watch::new(execution.shaders.flags())?;
    let batch = Batch { cases: slice::from_ref(case), expectations: &Expectations::default(), retries: 0, save: true };
    let look = Look { color: false, every_case: true, verbose: execution.verbose };
    let mut last: Option<CaseResult> = None;
    'renders: loop {
        let started = SystemTime::now();
        let mut text = String::new();
        let drawn = unless_saved_again(&mut watch, case, started, |abandon| {
            pool.run(batch, abandon, |event| match event {
                Event::Device(device) if last.is_none() => text += &format!("device: {device}\n"),
                Event::Device(_) | Event::Finished(_) => {}
            })
        })?;
        let result = match drawn.map(|(mut results, cut)| (results.pop(), cut)) {
            _ if is_interrupted() => break,
            None => continue,
            Some((_, Some(cut))) => return Err(cut.into()),
            Some((Some(result), None)) => result,
            Some((None, None)) => break,
        };
        watch.follow(case, &result, started)?;
        if !last.as_ref().is_some_and(|last| is_same_refusal(last, &result)) {
            // The saved files are temporary, so the text names none.
            let mut told = CaseResult { accept: None, ..result.clone() };
            told.images.retain(|image| image.mismatch.is_some());
            told.images.iter_mut().for_each(|image| (image.actual, image.diff) = (None, None));
            let update = Update::Shot(Shot::read(&result, out).into(), text + &look.case(&told, out));
            let _ = window.send_event(update);
        }
        last = Some(result);
        pool.warm_up();
        while let Some(changes) = watch.next(is_interrupted) {
            if watch.is_affected(case, &changes) || watch.is_incomplete(case) {
                continue 'renders;
            }
        }
        break;
    }
    pool.finish();
    Ok(last.map_or(Status::Missing, |last| last.status))
}

fn is_interrupted() -> bool {
    interrupt().load(Ordering::Relaxed)
}

/// Gives what `draw` gives, or `None` if it was slow and a save made it useless. Its flag tells it to give up.
fn unless_saved_again<T>(
    watch: &mut Watch,
    case: &Case,
    started: SystemTime,
    draw: impl FnOnce(&AtomicBool) -> T,
) -> Result<Option<T>, Diagnostic> {
    let abandon = &AtomicBool::new(false);
    let (drawing, ended) = mpsc::channel::<()>();
    let mut wait_for_save = move || {
        let is_over = |wait| is_interrupted() || ended.recv_timeout(wait) != Err(RecvTimeoutError::Timeout);
        if (0..SLOW_TICKS).any(|_| is_over(TICK)) {
            return Ok(false);
        }
        watch.follow(case, &CaseResult::missing(&case.name), started)?;
        let mut saves =
            std::iter::from_fn(|| watch.next(|| is_over(Duration::ZERO)).map(|new| watch.is_affected(case, &new)));
        Ok(saves.any(|is_affected| is_affected))
    };
    thread::scope(|scope| {
        let lookout = scope.spawn(move || {
            let is_saved = wait_for_save();
            abandon.store(true, Ordering::Relaxed);
            is_saved
        });
        let drawn = draw(abandon);
        drop(drawing);
        let is_saved = lookout.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        is_saved.map(|is_saved| (!is_saved).then_some(drawn))
    })
}
