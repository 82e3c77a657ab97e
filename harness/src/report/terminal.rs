//! The text of a run: a line for each case, the details of each failure, and the summary.

use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};

use super::github;
use super::html::PAGE_FILE;
use super::lcov::LCOV_FILE;
use crate::files;
use crate::runner::result::printable;
use crate::runner::{CaseResult, RunResult, Standing, Verdict};

/// The most failed cases, and orphaned goldens, that the summary names.
const MAX_LISTED: usize = 20;

/// How much of each case is shown.
#[derive(Clone, Copy)]
pub(crate) struct Look {
    pub color: bool,
    /// Cases that went as expected get a line too.
    pub every_case: bool,
    /// Failures that were expected get their details too.
    pub verbose: bool,
}

impl Look {
    fn label(self, case: &CaseResult) -> String {
        let color = match case.standing() {
            Standing::Passed => AnsiColor::Green,
            Standing::Failed | Standing::NotRun => AnsiColor::Red,
            Standing::Skipped | Standing::FailedAsExpected => AnsiColor::Yellow,
        };
        let style = if self.color { color.on_default().bold() } else { Style::new() };
        format!("{style}{:7}{style:#}", case.label())
    }

    /// What to print when a case finishes.
    pub fn case(self, case: &CaseResult, out: &Path) -> String {
        let heading = || format!("{} {} ({:.2} s)", self.label(case), case.name, case.seconds);
        let is_detailed = match case.standing() {
            Standing::Failed => true,
            Standing::Passed => {
                !case.warnings.is_empty()
                    || case.messages.iter().any(|message| !message.allowed)
                    || case.verdict == Verdict::KnownFlake
            }
            Standing::Skipped | Standing::FailedAsExpected | Standing::NotRun => self.verbose,
        };
        if is_detailed {
            let details: String = case.details(out).lines().map(|line| format!("    {line}\n")).collect();
            return format!("{}\n{details}", heading());
        }
        match case.standing() {
            Standing::Passed if self.verbose && !case.times.is_empty() => {
                let times: Vec<_> =
                    case.times.iter().map(|time| format!("{} {}", time.name, time.duration())).collect();
                format!("{}\n    on the device: {}\n", heading(), times.join(", "))
            }
            Standing::Passed if self.every_case => heading() + "\n",
            Standing::Skipped if self.every_case || case.baseline.is_none() => {
                format!("{}: {}\n", heading(), case.reason())
            }
            _ if self.every_case => format!("{}: {}\n", heading(), case.reason()),
            _ => String::new(),
        }
    }

    /// What to print at the end. Its last line is the summary.
    pub fn ending(self, run: &RunResult, orphans: &[PathBuf]) -> String {
        let mut text = github::annotations(run);
        if run.count(Standing::Failed) > 0 && run.cases.len() > 1 {
            let failed = run.cases.iter().filter(|case| case.standing() == Standing::Failed);
            text += "\n";
            text +=
                &listed(failed.map(|case| format!("{} {}: {}", self.label(case), case.name, case.reason())).collect());
        }
        text += &orphan_lines(orphans);
        text += &coverage_lines(run);
        match run.count(Standing::FailedAsExpected) {
            0 => {}
            count => text += &format!("the baseline expects {count} failures, which are not counted below\n"),
        }
        match run.count(Standing::NotRun) {
            0 => {}
            count => text += &format!("{count} of {} cases did not run\n", run.cases.len()),
        }
        if run.count(Standing::Failed) > 0 {
            text += &format!("report: {}\n", run.out.join(PAGE_FILE).display());
        }
        text + &run.summary() + "\n"
    }
}

/// The lines that did not run, what was not measured, and the total.
fn coverage_lines(run: &RunResult) -> String {
    let Some(coverage) = &run.line_coverage else { return String::new() };
    let missed = coverage.files.iter().filter_map(|(path, file)| {
        let lines = Vec::from_iter(file.lines());
        let runs = lines.chunk_by(|(_, a), (_, b)| (a.hits == Some(0)) == (b.hits == Some(0)));
        let ranges = runs.filter(|run| run[0].1.hits == Some(0)).map(|run| match run {
            [(first, _), .., (last, _)] => format!("{first}-{last}"),
            _ => run[0].0.to_string(),
        });
        let mut ranges: Vec<_> = ranges.take(MAX_LISTED + 1).collect();
        ranges.iter_mut().skip(MAX_LISTED).for_each(|more| *more = "...".into());
        (!ranges.is_empty()).then(|| format!("{}: not run: {}", path.display(), ranges.join(", ")))
    });
    let mut text = listed(missed.collect());
    text += &listed(coverage.gaps.iter().map(|gap| format!("not measured: {gap}")).collect());
    text += &format!("line coverage: {}; see {}\n", coverage.totals(), run.out.join(LCOV_FILE).display());
    text.extend(run.coverage_shortfall().map(|shortfall| format!("error: {shortfall}\n")));
    printable(&text)
}

/// Names the goldens that nothing uses, and says how to remove them.
pub(crate) fn orphan_lines(orphans: &[PathBuf]) -> String {
    let lines =
        listed(orphans.iter().map(|path| format!("orphaned golden: {}", files::shortened(path).display())).collect());
    if orphans.is_empty() { lines } else { lines + "`shaderproof bless --prune` removes orphaned goldens\n" }
}

fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > MAX_LISTED {
        let more = lines.split_off(MAX_LISTED).len();
        lines.push(format!("and {more} more"));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
