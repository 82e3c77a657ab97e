//! Sorts cases by what went wrong, for the counts and filters of the list.

use serde::Serialize;

use crate::check::golden::Mismatch;
use crate::runner::{CaseResult, Status};

/// A case may be of several kinds. The page's scripts have a label for each.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Changed,
    NoGolden,
    Expectation,
    /// It was refused before it checked anything.
    Error,
    Validation,
    Audit,
    Crash,
    Timeout,
    Orphan,
    /// It departs from the baseline, or from its first attempt.
    Surprise,
    Warning,
}

pub(super) fn kinds_of(case: &CaseResult) -> Vec<Kind> {
    let mismatches = || case.images.iter().filter_map(|image| image.mismatch.as_ref());
    let findings = || case.audit.iter().flat_map(|audit| &audit.findings);
    let audit_faults = findings().filter(|finding| finding.is_fault()).count();
    let has_problems = case.status == Status::Fail && case.problems.len() > audit_faults;
    let has_warnings = !case.warnings.is_empty()
        || findings().any(|finding| !finding.is_fault())
        || case.messages.iter().any(|message| !message.allowed && !message.fails());
    let kinds = [
        (Kind::Changed, mismatches().any(|mismatch| *mismatch != Mismatch::Missing)),
        (Kind::NoGolden, mismatches().any(|mismatch| *mismatch == Mismatch::Missing)),
        (Kind::Expectation, has_problems && case.checks > 0),
        (Kind::Error, has_problems && case.checks == 0),
        (Kind::Validation, case.validation_errors().next().is_some()),
        (Kind::Audit, audit_faults > 0),
        (Kind::Crash, case.status == Status::Crash),
        (Kind::Timeout, case.status == Status::Timeout),
        (Kind::Orphan, !case.orphans.is_empty()),
        (Kind::Surprise, case.surprise().is_some()),
        (Kind::Warning, has_warnings),
    ];
    kinds.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect()
}
