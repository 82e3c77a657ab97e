//! Runs edited plans, and has the scene's own checks judge them.

use std::collections::HashMap;
use std::path::Path;

use super::edit::Obstacle;
use super::pairs::Effect;
use crate::emitter::Diagnostic;
use crate::goldens::GoldenFolder;
use crate::gpu::PipelineCache;
use crate::harness::{Capture, Execution, Halt, Harness};
use crate::judge::Golden;
use crate::plan::Plan;

/// A scene's goldens, by name.
pub(in crate::audit) struct Goldens(HashMap<String, Golden>);

impl Goldens {
    /// Reads those that `execution` is to be compared with.
    pub fn read(folder: Option<&Path>, device: &str, execution: &Execution) -> Self {
        let folder = folder.map(GoldenFolder::open);
        Self::of_each(execution, |Capture { name, picture, .. }| match &folder {
            Some(folder) => Golden::read(&folder.find(name, device, picture), picture),
            None => Golden::Missing,
        })
    }

    /// The pictures of `execution` itself.
    pub fn drawn_in(execution: &Execution) -> Self {
        Self::of_each(execution, |capture| Golden::Read(capture.picture.clone()))
    }

    fn of_each(execution: &Execution, golden: impl Fn(&Capture) -> Golden) -> Self {
        Self(execution.captures.iter().map(|capture| (capture.name.clone(), golden(capture))).collect())
    }

    pub fn are_all_there(&self) -> bool {
        self.0.values().all(|golden| golden.picture().is_some())
    }

    /// Each check that fails, by a short name and with the reason.
    pub fn failures<'a>(&'a self, execution: &'a Execution) -> impl Iterator<Item = (String, Diagnostic)> {
        let probes = execution.failures.iter().map(|failure| {
            let line = failure.diagnostic.place.as_ref().and_then(|place| place.line);
            (format!("line {}", line.unwrap_or(0)), failure.diagnostic.clone())
        });
        let goldens = execution.captures.iter().filter_map(|capture| {
            let Capture { name, span, .. } = capture;
            let mismatch = self.0.get(name)?.judge_capture(capture).err()?;
            Some((format!("golden {name}"), span.error(format!("`{name}`: {mismatch}"))))
        });
        probes.chain(goldens)
    }

    /// How the pictures of `execution` differ from them.
    pub(super) fn distance_of(&self, execution: &Execution) -> Effect {
        let golden = |capture: &Capture| self.0.get(&capture.name)?.picture();
        Effect::between(execution.captures.iter().filter_map(|capture| Some((golden(capture)?, &capture.picture))))
    }
}

/// What the scene's checks made of an edit.
#[derive(Clone, Debug)]
pub(super) enum Outcome {
    /// This check failed.
    Noticed(String),
    Unnoticed,
    /// It did not run cleanly, for this reason.
    Void(String),
    /// The edit could not be made.
    NotMade(Obstacle),
}

/// A scene that has been run once.
pub(in crate::audit) struct Trials<'a> {
    pub harness: &'a mut Harness,
    pub pipelines: &'a mut PipelineCache,
    pub plan: &'a Plan,
    /// What the plan itself drew.
    pub baseline: &'a Execution,
    pub goldens: &'a Goldens,
    /// Called after each render.
    pub on_progress: &'a dyn Fn(),
}

impl Trials<'_> {
    /// Runs an edited plan. It also gives what that drew, if it ran.
    pub(super) fn judge(&mut self, edited: Result<Plan, Obstacle>) -> Result<(Outcome, Option<Execution>), Halt> {
        let plan = match edited {
            Ok(plan) => plan,
            Err(obstacle) => return Ok((Outcome::NotMade(obstacle), None)),
        };
        let execution = self.harness.run_plan(&plan, self.pipelines)?;
        (self.on_progress)();
        // A failure with no place is Vulkan's, not a check's.
        let broken = execution.failures.iter().find(|failure| failure.diagnostic.place.is_none());
        let outcome = match (execution.messages.iter().find(|message| message.fails()), broken) {
            (Some(message), _) => Outcome::Void(format!("it draws the validation error {}", message.id)),
            (_, Some(failure)) => Outcome::Void(failure.diagnostic.message.clone()),
            _ => self
                .goldens
                .failures(&execution)
                .next()
                .map_or(Outcome::Unnoticed, |(check, _)| Outcome::Noticed(check)),
        };
        Ok((outcome, Some(execution)))
    }

    /// What an edit has done to the pictures.
    pub(super) fn effect(&self, execution: &Execution) -> Effect {
        let both = self.baseline.captures.iter().zip(&execution.captures);
        Effect::between(both.map(|(old, new)| (&old.picture, &new.picture)))
    }
}
