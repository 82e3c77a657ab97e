//! `run --line-coverage`: goes over the cases of a run once more, for their lines.

use std::collections::HashMap;
use std::path::Path;

use super::session::{ExecutionFlags, Progress, interrupt};
use crate::emitter::source::SourceFile;
use crate::line_coverage::LineCoverage;
use crate::runner::expectations::Expectations;
use crate::runner::lines::LineWork;
use crate::runner::pool::{Cut, Event};
use crate::runner::schedule::Batch;
use crate::runner::{Case, CaseResult, Status, Verdict};

/// Reads the value of `--min-line-coverage`.
pub(super) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("a percentage is a number from 0 to 100")
}

/// The lines of `cases`, whose run gave `results`.
pub(super) fn measure(
    execution: &ExecutionFlags,
    out: &Path,
    cases: &[Case],
    results: &[CaseResult],
) -> Result<LineCoverage, Cut> {
    let by_name: HashMap<&str, &Case> = cases.iter().map(|case| (case.name.as_str(), case)).collect();
    let cases_of = |results: &[&CaseResult]| -> Vec<Case> {
        results.iter().filter_map(|result| by_name.get(result.name.as_str())).map(|&case| case.clone()).collect()
    };
    let attempted = results.iter().filter(|result| result.verdict != Verdict::Excluded);
    let (finished, mut stopped): (Vec<_>, Vec<_>) =
        attempted.partition(|result| matches!(result.status, Status::Pass | Status::Fail));

    let mut total = LineCoverage::default();
    let unmeasured = gather(execution, out, LineWork::Measure, &cases_of(&finished), &mut total)?;
    stopped.extend(&unmeasured);
    gather(execution, out, LineWork::List, &cases_of(&stopped), &mut total)?;
    total.gaps.extend(stopped.iter().map(|result| format!("{}: {}", result.name, result.reason())));
    // Each was admitted when a worker compiled it.
    for (path, file) in &mut total.files {
        file.text = SourceFile::read(path).map(|file| file.text().to_owned()).unwrap_or_default();
    }
    Ok(total)
}

/// Adds what workers find to `total`, and gives the results of the cases for which they found nothing.
fn gather(
    execution: &ExecutionFlags,
    out: &Path,
    work: LineWork,
    cases: &[Case],
    total: &mut LineCoverage,
) -> Result<Vec<CaseResult>, Cut> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let mut pool = execution.pool(out).with_line_work(work);
    let mut progress = Progress::new(cases.len(), out, false);
    let batch = Batch { cases, expectations: &Expectations::default(), retries: 0, save: false };
    let (mut results, cut) = pool.run(batch, interrupt(), |event| {
        if let Event::Finished(_) = event {
            progress.step(false);
        }
    });
    pool.finish();
    results.retain_mut(|result| result.line_coverage.take().map(|found| total.merge(found)).is_none());
    cut.map_or(Ok(results), Err)
}
