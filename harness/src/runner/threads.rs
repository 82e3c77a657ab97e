//! Follows a schedule on threads of this process, as the pool does on workers.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::attempt::Attempt;
use super::schedule::{Batch, Job, Schedule};
use super::{Case, CaseResult};
use crate::emitter::Diagnostic;
use crate::parallel;

/// Runs a batch on so many threads, and gives its results in no order.
///
/// `attempt` is told whether to save the case's pictures. `reset` drops every device, since one has been lost.
pub(crate) fn run<E: Send + From<Diagnostic>>(
    batch: Batch<'_>,
    threads: usize,
    attempt: impl Fn(&Case, bool) -> Result<Attempt, E> + Sync,
    reset: impl Fn() + Sync,
) -> Result<Vec<CaseResult>, E> {
    let schedule = Mutex::new(Schedule::new(batch));
    let work = |job: Job| -> Result<(), E> {
        let attempt = attempt(&batch.cases[job.case], batch.save && job.retry == 0)?;
        let is_fatal = attempt.ending.is_fatal();
        if is_fatal {
            reset();
        }
        locked(&schedule).record(job, attempt, is_fatal && threads > 1 && !job.alone);
        Ok(())
    };
    let drain = |_: &()| std::iter::from_fn(|| locked(&schedule).next_shared()).try_for_each(work);
    parallel::map(&vec![(); threads], threads, drain)?.into_iter().collect::<Result<(), E>>()?;
    std::iter::from_fn(|| locked(&schedule).next_alone()).inspect(|_| reset()).try_for_each(work)?;

    let mut schedule = schedule.into_inner().unwrap_or_else(PoisonError::into_inner);
    schedule.close();
    Ok(schedule.finished)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::runner::Status;
    use crate::runner::expectations::Expectations;
    use crate::runner::schedule::tests::{attempt, case};

    #[test]
    fn a_case_that_only_shared_a_lost_device_passes() {
        let cases = ["bystander", "culprit"].map(case);
        let batch = Batch { cases: &cases, expectations: &Expectations::default(), retries: 0, save: false };
        let bystander_runs = AtomicUsize::new(0);
        let outcome = |case: &Case, _| {
            let is_spared = case.name == "bystander" && bystander_runs.fetch_add(1, Ordering::Relaxed) > 0;
            Ok::<_, Diagnostic>(attempt(&case.name, if is_spared { Status::Pass } else { Status::Crash }))
        };
        let results = run(batch, 2, outcome, || ()).unwrap();
        let labels: Vec<_> = results.iter().map(|result| (result.name.as_str(), result.label())).collect();
        assert_eq!(labels, [("culprit", "Crash"), ("bystander", "Pass")]);
    }
}
