//! Decides what runs next and when a result is final: retries, flakes and lost devices.
//!
//! Knows nothing of processes or clocks.

use std::collections::{HashMap, VecDeque};

use crate::check::golden::Mismatch;
use crate::runner::attempt::{Attempt, Ending};
use crate::runner::expectations::Expectations;
use crate::runner::{Case, CaseResult, Status, Verdict};

/// How often an unexpected failure runs again, unless the user says otherwise.
pub(crate) const DEFAULT_RETRIES: u32 = 1;
/// The fewest retries of a case that a flakes file names.
const KNOWN_FLAKE_RETRIES: u32 = 3;

/// What to run, and how to judge it.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub cases: &'a [Case],
    pub expectations: &'a Expectations,
    /// How often an unexpected failure runs again, to tell a flake.
    pub retries: u32,
    /// Whether each case replaces its saved pictures.
    pub save: bool,
}

/// One attempt to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Job {
    /// An index into the batch's cases.
    pub case: usize,
    /// The attempts that have counted so far.
    pub retry: u32,
    /// Nothing else may run meanwhile.
    pub alone: bool,
}

pub(super) struct Schedule<'a> {
    batch: Batch<'a>,
    shared: VecDeque<Job>,
    alone: VecDeque<Job>,
    /// The first result of each case that is being retried.
    first: HashMap<usize, CaseResult>,
    /// What each case that saw the device go, with others in flight, reported then.
    witnesses: HashMap<usize, CaseResult>,
    /// Witnesses that did as expected alone: what they reported then, and alone.
    cleared: Vec<(CaseResult, CaseResult)>,
    /// Whether some case has brought down its worker while it ran alone.
    blamed: bool,
    /// Final results.
    pub finished: Vec<CaseResult>,
}

impl<'a> Schedule<'a> {
    pub fn new(batch: Batch<'a>) -> Self {
        let mut shared = VecDeque::new();
        let mut finished = Vec::new();
        for (index, case) in batch.cases.iter().enumerate() {
            match batch.expectations.exclusion(&case.name) {
                None => shared.push_back(Job { case: index, retry: 0, alone: false }),
                Some(line) => {
                    let reason = line.error(format!("{line:?} lists it as a skip"));
                    let skip = CaseResult::skipped(&case.name, reason);
                    finished.push(CaseResult { verdict: Verdict::Excluded, ..skip });
                }
            }
        }
        Self {
            batch,
            shared,
            alone: VecDeque::new(),
            first: HashMap::new(),
            witnesses: HashMap::new(),
            cleared: Vec::new(),
            blamed: false,
            finished,
        }
    }

    /// The jobs that wait and may run beside others.
    #[cfg(feature = "cli")]
    pub fn waiting(&self) -> usize {
        self.shared.len()
    }

    pub fn next_shared(&mut self) -> Option<Job> {
        self.shared.pop_front()
    }

    pub fn next_alone(&mut self) -> Option<Job> {
        self.alone.pop_front()
    }

    /// Takes back a job that did not start.
    pub fn put_back(&mut self, job: Job) {
        if job.alone { &mut self.alone } else { &mut self.shared }.push_front(job);
    }

    /// Has a job run again, with nothing else in flight.
    pub fn isolate(&mut self, job: Job) {
        self.alone.push_back(Job { alone: true, ..job });
    }

    /// Takes the outcome of a job. A `suspect` one was in flight with others when the device or its worker was lost.
    pub fn record(&mut self, job: Job, Attempt { mut result, ending }: Attempt, suspect: bool) {
        let expectations = self.batch.expectations;
        result.baseline = expectations.listed(&result.name);
        result.verdict = expectations.verdict(&result.name, result.status);
        if (result.status, result.verdict) != (Status::Pass, Verdict::Expected) {
            result.file = self.batch.cases[job.case].path.to_str().map(Into::into);
        }
        if suspect {
            if ending.is_fatal() {
                self.witnesses.insert(job.case, result);
            }
            return self.isolate(job);
        }
        self.blamed |= job.alone && ending.is_fatal();
        if result.verdict == Verdict::Unexpected && job.retry < self.retries(&result, ending) {
            self.first.entry(job.case).or_insert(result);
            self.put_back(Job { retry: job.retry + 1, ..job });
            return;
        }
        match (self.first.remove(&job.case), self.witnesses.remove(&job.case), result.verdict) {
            (Some(first), _, Verdict::Expected) => self.finish_as_flake(first, result.status),
            (Some(first), ..) => self.finished.push(first),
            (None, Some(witness), Verdict::Expected) if result.status == Status::Pass => {
                self.cleared.push((witness, result))
            }
            (None, ..) => self.finished.push(result),
        }
    }

    /// Settles what is still open. A lost device that no case repeats alone makes flakes of its witnesses.
    pub fn close(&mut self) {
        for (witness, alone) in std::mem::take(&mut self.cleared) {
            if self.blamed { self.finished.push(alone) } else { self.finish_as_flake(witness, alone.status) }
        }
        self.finished.extend(self.first.drain().map(|(_, first)| first));
    }

    fn finish_as_flake(&mut self, first: CaseResult, status: Status) {
        let verdict = if self.batch.expectations.is_flaky(&first.name) { Verdict::KnownFlake } else { Verdict::Flake };
        self.finished.push(CaseResult { status, verdict, accept: None, ..first });
    }

    fn retries(&self, result: &CaseResult, ending: Ending) -> u32 {
        let is_certain = |mismatch: &Mismatch| !matches!(mismatch, Mismatch::Pixels(_) | Mismatch::Values { .. });
        if ending == Ending::Refused
            || !result.orphans.is_empty()
            || result.images.iter().any(|image| image.mismatch.as_ref().is_some_and(is_certain))
        {
            0
        } else if self.batch.expectations.is_flaky(&result.name) {
            self.batch.retries.max(KNOWN_FLAKE_RETRIES)
        } else if matches!(result.status, Status::Fail | Status::Crash) {
            self.batch.retries
        } else {
            0
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::project::Project;

    pub fn attempt(name: &str, status: Status) -> Attempt {
        let ending = if status == Status::Crash { Ending::DeviceLost } else { Ending::Finished };
        Attempt { result: CaseResult { status, ..CaseResult::failed(name, []) }, ending }
    }

    pub fn case(name: &str) -> Case {
        let project = Project { root: "".into() };
        Case {
            name: name.into(),
            path: name.into(),
            parameters: Default::default(),
            project,
            goldens: None,
            readable: Vec::new(),
            is_program: false,
        }
    }

    /// Cases `a` and `b` both lose the device together, and then have these statuses alone.
    fn after_a_lost_device(alone: [Status; 2]) -> Vec<(String, &'static str)> {
        let cases = ["a", "b"].map(case);
        let expectations = Expectations::default();
        let mut schedule = Schedule::new(Batch { cases: &cases, expectations: &expectations, retries: 1, save: true });
        while let Some(job) = schedule.next_shared() {
            schedule.record(job, attempt(&cases[job.case].name, Status::Crash), true);
        }
        assert!(schedule.finished.is_empty(), "no case is blamed before it has run alone");
        while let Some(job) = schedule.next_alone() {
            schedule.record(job, attempt(&cases[job.case].name, alone[job.case]), false);
        }
        schedule.close();
        schedule.finished.iter().map(|result| (result.name.clone(), result.label())).collect()
    }

    #[test]
    fn only_the_case_that_loses_the_device_alone_is_blamed() {
        assert_eq!(after_a_lost_device([Status::Pass, Status::Crash]), [("b".into(), "Crash"), ("a".into(), "Pass")]);
    }

    #[test]
    fn a_lost_device_that_nobody_repeats_is_not_green() {
        assert_eq!(after_a_lost_device([Status::Pass; 2]), [("a".into(), "Flake"), ("b".into(), "Flake")]);
    }
}
