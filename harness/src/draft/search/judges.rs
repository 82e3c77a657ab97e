//! Renders a draft, and asks binding coverage and line coverage what it leaves out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ash::vk;

use super::Host;
use super::sight::Sight;
use crate::audit::{Auditor, Gaps};
use crate::draft::{Choice, Draft, FINE_TEXTURE, Layout, Values};
use crate::emitter::Diagnostic;
use crate::emitter::coverage::Branch;
use crate::gpu::PipelineCache;
use crate::harness::{Execution, Halt, Harness};
use crate::line_coverage::LineMeter;
use crate::overruns::{Overrun, OverrunFinder};
use crate::plan::Plan;
use crate::scene::{Refusal, Scene, Step};

const TRIAL_SIDE: u32 = 64;
/// How far, in pixels, a draw is moved to see whether it is stable. Drivers place vertices about this exactly.
pub(super) const JITTER: f64 = 1.0 / 512.0;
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
    finder: OverrunFinder,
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

fn require_none(overruns: Vec<Overrun>) -> Result<(), Refusal> {
    overruns.into_iter().next().map_or(Ok(()), |overrun| Err(Refusal::Invalid(overrun.error)))
}

/// One draw into targets of floats, which keep what is out of range or no number.
fn alone(values: &Values) -> Choice {
    Choice { draws: vec![values.clone()], is_wide: true, ..Choice::default() }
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
            finder: OverrunFinder::default(),
            renders: 0,
        }
    }

    /// Refuses a scene that picks a descriptor which is not there, as the driver may crash on it.
    fn load(&mut self, text: &str) -> Result<Scene, Halt> {
        (self.host.on_progress)();
        let scene = (self.host.load)(text)?;
        require_none(self.finder.find_of_descriptors(self.harness, &scene)?)?;
        Ok(scene)
    }

    /// With smaller textures, which take less time to make, unless the program may fetch a texel for each pixel.
    fn load_trial(&mut self, text: &str) -> Result<Scene, Halt> {
        match self.draft.layout {
            Layout::Tiles => self.load(&text.replace(&format!(", {FINE_TEXTURE}"), "")),
            Layout::Dispatch | Layout::Single | Layout::Scissors => self.load(text),
        }
    }

    fn render(&mut self, text: &str) -> Result<Sight, Halt> {
        self.renders += 1;
        let scene = self.load_trial(text)?;
        let programs = self.harness.compile(&scene)?;
        let plan = Plan::new(&scene, &programs, self.harness.caps())?;
        let execution = self.harness.run_plan(&plan, &mut self.pipelines)?;
        require_clean(&execution)?;
        Ok(Sight::new(&execution.captures, execution.emptiness(&scene).is_some()))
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

    /// The indices that leave their arrays.
    pub fn overruns(&mut self, choice: &Choice) -> Result<Vec<Overrun>, Halt> {
        (self.host.on_progress)();
        let scene = (self.host.load)(&self.draft.text(choice)).map_err(Halt::from);
        Ok(unless_refused(scene.and_then(|scene| self.finder.find(self.harness, &scene)))?.unwrap_or_default())
    }

    pub fn is_in_range(&mut self, values: &Values) -> Result<bool, Halt> {
        Ok(self.overruns(&alone(values))?.is_empty())
    }

    /// Refuses what `run` would, a missing golden aside.
    pub fn accept(&mut self, choice: &Choice) -> Result<(), Halt> {
        let scene = self.load(&self.draft.text(choice))?;
        require_clean(&self.harness.execute(&scene)?)?;
        Ok(require_none(self.overruns(choice)?)?)
    }

    pub fn try_accept(&mut self, choice: &Choice) -> Result<bool, Halt> {
        Ok(unless_refused(self.accept(choice))?.is_some())
    }

    /// Whether a draw, which shows `sight`, keeps to the tolerance when it moves by a hair.
    pub fn is_stable(&mut self, values: &Values, sight: &Sight, is_wide: bool) -> Result<bool, Halt> {
        let side = self.trial.side;
        for shift in [JITTER, -JITTER].into_iter().filter(|_| self.draft.layout != Layout::Dispatch) {
            let text =
                self.trial.text(&alone(values)) + &format!("viewport = [{shift}, {}, {side}, {side}]\n", shift * 0.6);
            let moved = unless_refused(self.render(&text))?;
            if moved.is_some_and(|moved| sight.differing(&moved, TOLERANCE, is_wide) > CHANCE_PIXELS) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The least inset at which not one pixel of a draw leaves the tolerance when it moves by `jitter`.
    ///
    /// Whether a pixel lies on an edge, or on a sliver whose varyings drivers round differently, is a matter of luck.
    pub fn steady_inset(&mut self, values: &Values, like: &Choice, jitter: f64) -> Result<Option<u32>, Halt> {
        let choice = Choice { draws: vec![values.clone()], insets: Vec::new(), ..*like };
        let Some(mut scene) = unless_refused(self.load(&self.draft.text(&choice)))? else { return Ok(None) };
        let Ok(programs) = self.harness.compile(&scene) else { return Ok(None) };
        let side = self.draft.side;
        let mut draw_at = |[x, y]: [f64; 2], inset: u32| {
            (self.host.on_progress)();
            let mut steps = scene.steps.iter_mut().rev();
            let last = steps.find_map(|step| if let Step::Draw(draw) = &mut step.value { Some(draw) } else { None });
            if let Some(draw) = last {
                let [x, y, side] = [x as f32, y as f32, (side - inset) as f32];
                draw.viewport = Some(vk::Viewport { x, y, width: side, height: side, min_depth: 0.0, max_depth: 1.0 });
            }
            let plan = Plan::new(&scene, &programs, self.harness.caps()).map_err(Halt::from);
            let execution = unless_refused(plan.and_then(|plan| self.harness.run_plan(&plan, &mut self.pipelines)))?;
            Ok::<_, Halt>(execution.map(|execution| execution.captures))
        };
        let insets = (0..=side / 2).step_by((side / 128).max(1) as usize).take(self.draft.renders as usize / 6);
        'insets: for inset in insets {
            let Some(still) = draw_at([0.0; 2], inset)? else { return Ok(None) };
            for corner in [[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]] {
                let moved = draw_at(corner.map(|sign| sign * jitter), inset)?.unwrap_or_default();
                if moved.iter().zip(&still).any(|(moved, still)| moved.compare(&still.picture).is_some()) {
                    continue 'insets;
                }
            }
            return Ok(Some(inset));
        }
        Ok(None)
    }

    /// What binding coverage leaves unproved; `None` if it cannot judge the scene.
    pub fn gaps(&mut self, choice: &Choice) -> Result<Option<Gaps>, Halt> {
        let scene = self.load(&self.draft.text(choice));
        unless_refused(
            scene.and_then(|scene| Auditor::trusting(self.harness).telling(self.host.on_progress).gaps(&scene)),
        )
    }

    /// What is compiled and can be measured, and does not run; `None` if the scene is refused.
    pub fn missed(&mut self, draws: &[Values]) -> Result<Option<BTreeSet<Site>>, Halt> {
        self.renders += 1;
        let choice = Choice { draws: draws.to_vec(), is_wide: true, ..Choice::default() };
        let scene = match draws {
            [_] => self.load_trial(&self.trial.text(&choice)),
            _ => self.load(&self.draft.text(&choice)),
        };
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
