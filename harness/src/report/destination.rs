//! The files that a run's reports go to. Replaces and removes only those that shaderproof wrote.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::html::{PAGE_FILE, UNFINISHED_PAGE};
use super::lcov::{LCOV_FILE, TEST_NAME};
use super::{Extras, FAILURES_FILE, RESULTS_FILE, TABLE_FILE};
use crate::emitter::Diagnostic;
use crate::files;
use crate::project::OUT_FOLDER;

/// How much of a file tells what it is.
const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Json,
    Junit,
    Page,
    Table,
    Failures,
    Lcov,
}

impl Report {
    /// Whether the file at `path` starts as such a report does, in any release.
    fn is_at(self, path: &Path) -> bool {
        let mut head = Vec::new();
        if !path.is_file() || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
            return false;
        }
        let head = String::from_utf8_lossy(&head);
        let mut lines = head.lines();
        let first = lines.next().unwrap_or_default();
        match self {
            Self::Json => Regex::new(r#"^\{"version":[0-9]+,"shaderproof":""#).is_ok_and(|start| start.is_match(first)),
            Self::Junit => head.starts_with("<?xml") && head.contains("<testsuites name=\"shaderproof\""),
            Self::Page => head.contains("default-src 'none'") && head.contains("<title>shaderproof</title>"),
            Self::Table => first.rsplit_once(',').is_some_and(|(_, seconds)| seconds.parse::<f64>().is_ok()),
            Self::Lcov => first == TEST_NAME,
            Self::Failures => head.is_empty() || first.starts_with("# "),
        }
    }
}

/// An output folder, and the reports that were asked for beside it.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub out: &'a Path,
    pub extras: &'a Extras,
    /// The files that the command reads.
    pub inputs: &'a [PathBuf],
}

impl Destination<'_> {
    /// Refuses if a report would replace an input, or a file that shaderproof did not write.
    pub fn check(self) -> Result<(), Diagnostic> {
        for (report, path) in self.reports() {
            if self.is_input(&path) {
                let error = Diagnostic::in_file(&path, "a report would replace this file, which the command reads");
                return Err(error.help("copy it elsewhere, or send the reports to another place"));
            }
            let has_contents = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
            if has_contents && !is_stream(&path) && !self.is_ours(report, &path) {
                return Err(not_ours(&path));
            }
        }
        Ok(())
    }

    /// Removes the earlier reports, so that a command that ends early leaves no older verdict.
    pub fn withdraw(self) {
        let is_earlier = |(report, path): &(Report, PathBuf)| {
            !is_stream(path) && !self.is_input(path) && self.is_ours(*report, path)
        };
        let lcov = (Report::Lcov, self.out.join(LCOV_FILE));
        let earlier: Vec<_> = self.reports().chain([lcov]).filter(is_earlier).collect();
        // A file that resists cannot be replaced either, which fails the run.
        for (report, path) in earlier {
            match report {
                // A browser may have it open, and it marks the folder as ours.
                Report::Page => drop(files::write(&path, UNFINISHED_PAGE.as_bytes())),
                _ => drop(fs::remove_file(path)),
            }
        }
    }

    fn reports(self) -> impl Iterator<Item = (Report, PathBuf)> {
        let in_folder = [
            (Report::Json, RESULTS_FILE),
            (Report::Table, TABLE_FILE),
            (Report::Failures, FAILURES_FILE),
            (Report::Page, PAGE_FILE),
        ];
        let in_folder = in_folder.map(|(report, name)| (report, self.out.join(name)));
        let json = self.extras.json.clone().map(|path| (Report::Json, path));
        let junit = self.extras.junit.clone().map(|path| (Report::Junit, path));
        in_folder.into_iter().chain(json).chain(junit)
    }

    fn is_input(self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        real.is_file() && self.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real))
    }

    fn is_ours(self, report: Report, path: &Path) -> bool {
        // deqp-runner's files, and users' baselines, look like our tables.
        let is_folder_ours = || {
            self.out.ends_with(OUT_FOLDER)
                || Report::Page.is_at(&self.out.join(PAGE_FILE))
                || Report::Json.is_at(&self.out.join(RESULTS_FILE))
        };
        match report {
            Report::Table | Report::Failures => report.is_at(path) && is_folder_ours(),
            Report::Json | Report::Junit | Report::Page | Report::Lcov => report.is_at(path),
        }
    }
}

/// Few runs write a tracefile, so another tool's is in the way of only those.
pub(super) fn check_lcov(path: &Path) -> Result<(), Diagnostic> {
    let has_contents = path.metadata().is_ok_and(|found| found.len() > 0);
    if has_contents && !Report::Lcov.is_at(path) { Err(not_ours(path)) } else { Ok(()) }
}

fn not_ours(path: &Path) -> Diagnostic {
    Diagnostic::in_file(path, "a report would replace this file, which is no earlier report")
        .help("move it away, or send the reports to another place")
}

/// Whether a path stands for a pipe or a device. `/dev/stdout` does, even where it leads to a log.
pub(super) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file()) || (path.starts_with("/dev") && path.is_symlink())
}
