//! Renders a draft, and asks binding coverage and line coverage what it leaves out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Host;
use super::sight::Sight;
use crate::audit::{Auditor, Gaps};
use crate::draft::{Choice, Draft, Layout, Values};
use crate::emitter::Diagnostic;
use crate::emitter::coverage::Branch;
use crate::gpu::PipelineCache;
use crate::harness::{Execution, Halt, Harness};
use crate::line_coverage::LineMeter;
use crate::plan::Plan;
use crate::scene::{Refusal, Scene};

const TRIAL_SIDE: u32 = 64;
/// How far, in pixels, a draw is moved to see whether it is stable. Drivers place vertices about this exactly.
const JITTER: f64 = 1.0 / 512.0;
/// A few pixels may then cross an edge by chance. More lie on one, or are noise.
const CHANCE_PIXELS: usize = 6;
/// What the default tolerance allows in a channel.
const TOLERANCE: f32 = 2.0 / 255.0;

/// A line of a shader, or one way out of a decision on it.
pub(super) type Site = (PathBuf, u32, Option<Branch>);

pub(super) struct Judges<'a> {
    draft: &'a Draft,
    /// The same, but smaller if that shows the same picture. Single draws are tried on it.
    trial: Draft,
    harness: &'a mut Harness,
    host: Host<'a>,
    pipelines: PipelineCache,
    meter: LineMeter,
    /// Those that have been made so far, the audit's aside.
    pub renders: u32,
}

/// `None` for a scene that is refused, so that only a device's failure ends a search.
fn unless_refused<T>(result: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Halt::Refused(_)) => Ok(None),
        Err(halt) => Err(halt),
    }
}

fn require_clean(execution: &Execution) -> Result<(), Refusal> {
    let rejections = execution.messages.iter().filter(|message| message.fails());
    let rejections = rejections.map(|message| Diagnostic::new(format!("the validation layer says: {}", message.text)));
    let mut errors = rejections.chain(execution.failures.iter().map(|failure| failure.diagnostic.clone()));
    errors.next().map_or(Ok(()), |error| Err(Refusal::Invalid(error)))
}

/// One draw into targets of floats, which keep what is out of range or no number.
fn alone(values: &Values) -> Choice {
    Choice { draws: vec![values.clone()], is_wide: true }
}

impl<'a> Judges<'a> {
    pub fn new(draft: &'a Draft, harness: &'a mut Harness, host: Host<'a>) -> Self {
        let side = if draft.layout == Layout::Tiles { draft.side.min(TRIAL_SIDE) } else { draft.side };
        let trial = Draft { side, ..draft.clone() };
        Self {
            draft,
            trial,
            harness,
            host,
            pipelines: PipelineCache::default(),
            meter: LineMeter::default(),
            renders: 0,
        }
    }

    fn load(&self, text: &str) -> Result<Scene, Refusal> {
        (self.host.on_progress)();
        (self.host.load)(text)
    }

    fn render(&mut self, text: &str) -> Result<Sight, Halt> {
        self.renders += 1;
        let scene = self.load(text)?;
        let programs = self.harness.compile(&scene)?;
        let plan = Plan::new(&scene, &programs, self.harness.caps())?;
        let execution = self.harness.run_plan(&plan, &mut self.pipelines)?;
        require_clean(&execution)?;
        Ok(Sight::new(&execution.captures))
    }

    /// What one draw shows, or why it is refused.
    pub fn draw(&mut self, values: &Values) -> Result<Sight, Halt> {
        self.render(&self.trial.text(&alone(values)))
    }

    pub fn try_draw(&mut self, values: &Values) -> Result<Option<Sight>, Halt> {
        unless_refused(self.draw(values))
    }

    pub fn try_scene(&mut self, choice: &Choice) -> Result<Option<Sight>, Halt> {
        unless_refused(self.render(&self.trial.text(&Choice { is_wide: true, ..choice.clone() })))
    }

    /// Refuses what `run` would, a missing golden aside.
    pub fn accept(&mut self, choice: &Choice) -> Result<(), Halt> {
        let scene = self.load(&self.draft.text(choice))?;
        Ok(require_clean(&self.harness.execute(&scene)?)?)
    }

    pub fn try_accept(&mut self, choice: &Choice) -> Result<bool, Halt> {
        Ok(unless_refused(self.accept(choice))?.is_some())
    }

    /// Whether a draw, which shows `sight`, keeps to the tolerance when it moves by a hair.
    pub fn is_stable(&mut self, values: &Values, sight: &Sight, is_wide: bool) -> Result<bool, Halt> {
        let side = self.trial.side;
        for shift in [JITTER, -JITTER].into_iter().filter(|_| self.draft.layout != Layout::Single) {
            let text =
                self.trial.text(&alone(values)) + &format!("viewport = [{shift}, {}, {side}, {side}]\n", shift * 0.6);
            let moved = unless_refused(self.render(&text))?;
            if moved.is_some_and(|moved| sight.differing(&moved, TOLERANCE, is_wide) > CHANCE_PIXELS) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What binding coverage leaves unproved; `None` if it cannot judge the scene.
    pub fn gaps(&mut self, choice: &Choice) -> Result<Option<Gaps>, Halt> {
        let scene = self.load(&self.draft.text(choice)).map_err(Halt::from);
        unless_refused(
            scene.and_then(|scene| Auditor::trusting(self.harness).telling(self.host.on_progress).gaps(&scene)),
        )
    }

    /// What is compiled and can be measured, and does not run; `None` if the scene is refused.
    pub fn missed(&mut self, draws: &[Values]) -> Result<Option<BTreeSet<Site>>, Halt> {
        self.renders += 1;
        let draft = if draws.len() == 1 { &self.trial } else { self.draft };
        let scene = self.load(&draft.text(&Choice { draws: draws.to_vec(), is_wide: true })).map_err(Halt::from);
        let Some(coverage) = unless_refused(scene.and_then(|scene| self.meter.measure(self.harness, &scene)))? else {
            return Ok(None);
        };
        let mut missed = BTreeSet::new();
        for (path, file) in coverage.files {
            for (number, line) in file.compiled {
                let sites =
                    line.branches.iter().map(|(branch, hits)| (Some(*branch), *hits)).chain([(None, line.hits)]);
                missed.extend(
                    sites.filter(|(_, hits)| *hits == Some(0)).map(|(branch, _)| (path.clone(), number, branch)),
                );
            }
        }
        Ok(Some(missed))
    }
}
