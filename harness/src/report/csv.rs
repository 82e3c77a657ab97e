//! results.csv and failures.csv, in deqp-runner's format.

use crate::runner::expectations::csv_name;
use crate::runner::{RunResult, Status, Verdict};

/// `name,label,seconds` for every case.
pub(super) fn results(run: &RunResult) -> String {
    run.cases.iter().map(|case| format!("{},{},{}\n", csv_name(&case.name), case.label(), case.seconds)).collect()
}

/// The baseline that expects just what this run did, with the reasons as comments.
pub(super) fn failures(run: &RunResult) -> String {
    let listed = run.cases.iter().filter(|case| case.verdict != Verdict::Excluded);
    (listed.filter(|case| !matches!(case.status, Status::Pass | Status::Missing)))
        .map(|case| {
            // A spreadsheet takes a comment for data, and what follows a comma for a new cell.
            let reason = case.reason().replace(", ", "; ").replace(',', " ");
            format!("# {reason}\n{},{}\n", csv_name(&case.name), case.status)
        })
        .collect()
}
