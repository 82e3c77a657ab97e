//! Workflow commands that GitHub Actions shows as annotations.

use std::env;
use std::path::Path;

use crate::files;
use crate::runner::{CaseResult, RunResult, Standing};

/// GitHub shows no more errors than this for one step.
const MAX_ANNOTATIONS: usize = 10;

/// One line for each of the first failures, if this is a step of a workflow.
pub(super) fn annotations(run: &RunResult) -> String {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return String::new();
    }
    let failed = run.cases.iter().filter(|case| case.standing() == Standing::Failed);
    failed.take(MAX_ANNOTATIONS).map(|case| annotation(case, &run.out)).collect()
}

fn annotation(case: &CaseResult, out: &Path) -> String {
    let in_problem = case.problems.iter().find_map(|problem| problem.place.as_deref());
    let place = in_problem.or_else(|| case.validation_errors().find_map(|message| message.place.as_ref()));
    let file = files::absolute(
        place.map(|place| Path::new(&place.file)).or(case.file.as_deref()).unwrap_or(case.name.as_ref()),
    );
    let workspace = files::absolute(env::var_os("GITHUB_WORKSPACE").unwrap_or_default().as_ref());
    let file = file.strip_prefix(workspace).map_or_else(|_| file.display().to_string(), files::slashed);
    let line = place.and_then(|place| place.line).unwrap_or(1);
    let title = property(&format!("{} {}", case.label(), case.name));
    format!("::error file={},line={line},title={title}::{}\n", property(&file), data(&case.details(out)))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
