//! JUnit XML. A test fails there exactly when it fails the run.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use crate::emitter::Diagnostic;
use crate::runner::{CaseResult, RunResult, Standing, Status, Verdict};

pub(super) fn render(run: &RunResult) -> Result<Vec<u8>, Diagnostic> {
    let mut suite = TestSuite::new("shaderproof");
    suite.set_time(duration(run.seconds));
    for device in &run.devices {
        suite.add_property(("device", xml_text(&device.to_string()).as_str()));
    }
    suite.add_test_cases(run.cases.iter().map(|case| test_case(case, run)));
    let mut report = Report::new("shaderproof");
    report.set_time(duration(run.seconds)).add_test_suite(suite);
    let mut bytes = Vec::new();
    report.serialize(&mut bytes).map_err(|error| Diagnostic::new(format!("cannot write JUnit XML: {error}")))?;
    Ok(bytes)
}

fn test_case(case: &CaseResult, run: &RunResult) -> TestCase {
    let kind = match case.status {
        Status::Crash | Status::Timeout | Status::Missing => NonSuccessKind::Error,
        Status::Pass | Status::Fail | Status::Skip => NonSuccessKind::Failure,
    };
    let (mut status, message) = match case.standing() {
        Standing::Passed if case.unchanged => (TestCaseStatus::skipped(), "unchanged since it passed".into()),
        Standing::Passed => (TestCaseStatus::success(), String::new()),
        Standing::Failed => (TestCaseStatus::non_success(kind), case.reason()),
        Standing::NotRun => (TestCaseStatus::non_success(kind), "the run ended before this case did".into()),
        Standing::Skipped => (TestCaseStatus::skipped(), case.reason()),
        Standing::FailedAsExpected => {
            (TestCaseStatus::skipped(), format!("expected {}: {}", case.status, case.reason()))
        }
    };
    status.set_message(xml_text(&message));
    if case.standing() == Standing::Failed {
        status.set_type(case.label()).set_description(xml_text(&case.details(&run.out)));
    }
    if case.verdict == Verdict::KnownFlake {
        let mut first = TestRerun::new(NonSuccessKind::Failure);
        first.set_message(xml_text(&case.reason()));
        status.add_rerun(first);
    }
    let name = xml_text(&case.name);
    let mut test = TestCase::new(name.as_str(), status);
    test.set_classname(name.rsplit_once('/').map_or("shaderproof", |(folder, _)| folder));
    test.set_time(duration(case.seconds)).set_assertions(case.checks);
    test
}

/// The writer escapes markup and drops control characters, but leaves these two, which XML forbids.
fn xml_text(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
