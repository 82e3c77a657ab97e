//! What became of a case, and of a run. Plain data, whose JSON form is versioned.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Shard;
use super::fingerprint::Fingerprint;
use crate::audit::Audit;
use crate::check::golden::{GOLDEN_AND_ACTUAL, Mark, Mismatch};
use crate::emitter::reflection::Stage;
use crate::emitter::{Diagnostic, Reflection};
use crate::files;
use crate::gpu::{DeviceInfo, Message, PassTime};
use crate::harness::Against;
use crate::judge::Evidence;
use crate::line_coverage::LineCoverage;

/// What happened when a case ran. The names are deqp-runner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Every check held.
    Pass,
    /// A check did not hold, or the case is malformed.
    Fail,
    /// The driver crashed, or lost the device.
    Crash,
    /// It did not end in time.
    Timeout,
    /// It needs what the device or shaderproof lacks, or a skips file names it.
    Skip,
    /// The run ended before it did.
    Missing,
}

/// What a status means for the run, given the baseline and the lists of skips and flakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A pass, a skip where there is no baseline, or the status that the baseline gives.
    Expected,
    /// Any other status, which fails the run.
    Unexpected,
    /// A skips file names it, so it did not run.
    Excluded,
    /// It was unexpected at first, and as expected on a retry. That fails the run.
    Flake,
    /// The same, but a flakes file names it.
    KnownFlake,
}

/// Where a case counts in the summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Standing {
    Passed,
    Failed,
    Skipped,
    FailedAsExpected,
    NotRun,
}

/// What became of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// Its file, as the run named it, unless it passed as expected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// What happened. For a flake, what happened in the end; the other fields tell of the first attempt.
    pub status: Status,
    /// What that means for the run.
    pub verdict: Verdict,
    /// The status that the baseline gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Status>,
    /// The time that it took.
    pub seconds: f64,
    /// The time that the device spent on each pass, or on each command that a script times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<PassTime>,
    /// The probes, expectations and goldens that were checked.
    pub checks: usize,
    /// Why it failed or was skipped, apart from its images and validation messages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
    /// What deserves a look, and changes no verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// The pictures that did not match their goldens, and those that failed a probe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageResult>,
    /// What the validation layer said.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// Its programs, if it failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<ProgramResult>,
    /// The end of what the driver printed, after a crash or timeout.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub driver_output: String,
    /// The command that accepts its pictures, if only its goldens fail it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<String>,
    /// The files that it was made from, as far as they are known. Result files leave this out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<PathBuf>,
    /// Its goldens that no longer have an output, which fail it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub orphans: Vec<PathBuf>,
    /// Its tables and findings, if it was audited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Box<Audit>>,
    /// The name of the program that `exec` or `capture` ran. `driver_output` is then what that printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The folders in which its failing frames are kept as captures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub captures: Vec<PathBuf>,
    /// Whether `--changed` passed it over, since all that it depends on is as it was when it passed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchanged: bool,
    /// Its lines, on their way from a worker to [`RunResult::line_coverage`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) line_coverage: Option<LineCoverage>,
    /// That of a pass. Result files leave this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<Fingerprint>,
}

/// One picture of a failed case. Its three files are given from the output folder, with `/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImageResult {
    /// The name of the output, or of the probe.
    pub name: String,
    /// Why it does not match its golden. `None` for the picture that a probe failed on.
    pub mismatch: Option<Mismatch>,
    /// Where its golden is kept, or would be.
    pub golden_source: Option<PathBuf>,
    /// What was rendered.
    pub actual: Option<String>,
    /// A copy of the golden.
    pub golden: Option<String>,
    /// A PNG that marks the pixels that differ.
    pub diff: Option<String>,
    /// Where it is wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
    /// The API that drew `golden`, if it is no stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
}

impl ImageResult {
    /// What its `golden` and its `actual` picture are called.
    pub(crate) fn sides(&self) -> [&'static str; 2] {
        match self.against {
            None => GOLDEN_AND_ACTUAL,
            Some(Against::Gl) => ["OpenGL", "Vulkan"],
        }
    }

    /// Its mismatch, in words.
    pub(crate) fn fault(&self) -> Option<String> {
        let mut words = String::new();
        match self.mismatch.as_ref()? {
            Mismatch::Pixels(difference) => difference.describe(&mut words, self.sides()).ok()?,
            other => words = other.to_string(),
        }
        Some(words)
    }
}

/// One program of a failed case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramResult {
    /// Its bindings, attributes and outputs.
    pub reflection: Reflection,
    /// The Vulkan GLSL of each stage that has any, cut short if it is long.
    pub glsl: Vec<(Stage, String)>,
}

impl CaseResult {
    /// A result with no details, judged as if there were no baseline.
    fn new(name: &str, status: Status, problems: Vec<Diagnostic>) -> Self {
        Self {
            name: name.into(),
            file: None,
            status,
            verdict: if matches!(status, Status::Pass | Status::Skip) {
                Verdict::Expected
            } else {
                Verdict::Unexpected
            },
            baseline: None,
            seconds: 0.0,
            checks: 0,
            problems,
            warnings: Vec::new(),
            images: Vec::new(),
            messages: Vec::new(),
            times: Vec::new(),
            programs: Vec::new(),
            driver_output: String::new(),
            accept: None,
            inputs: Vec::new(),
            orphans: Vec::new(),
            audit: None,
            program: None,
            captures: Vec::new(),
            unchanged: false,
            line_coverage: None,
            fingerprint: None,
        }
    }

    /// The only way to a pass.
    pub(crate) fn passed(name: &str, _: Evidence) -> Self {
        Self::new(name, Status::Pass, Vec::new())
    }

    /// A failure, which may have its reasons in other fields than `problems`.
    pub(crate) fn failed(name: &str, problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self::new(name, Status::Fail, problems.into_iter().collect())
    }

    pub(crate) fn skipped(name: &str, reason: Diagnostic) -> Self {
        Self::new(name, Status::Skip, vec![reason])
    }

    pub(crate) fn crashed(name: &str, reason: Diagnostic) -> Self {
        Self::new(name, Status::Crash, vec![reason])
    }

    pub(crate) fn timed_out(name: &str) -> Self {
        let reason = Diagnostic::new("it did not end in time").help("--timeout gives each case longer");
        Self::new(name, Status::Timeout, vec![reason])
    }

    #[cfg(feature = "cli")]
    pub(crate) fn missing(name: &str) -> Self {
        Self::new(name, Status::Missing, Vec::new())
    }

    /// Where it counts in the summary.
    pub fn standing(&self) -> Standing {
        match (self.verdict, self.status) {
            (_, Status::Missing) => Standing::NotRun,
            (Verdict::Unexpected | Verdict::Flake, _) => Standing::Failed,
            (_, Status::Pass) => Standing::Passed,
            (_, Status::Skip) => Standing::Skipped,
            (_, Status::Fail | Status::Crash | Status::Timeout) => Standing::FailedAsExpected,
        }
    }

    /// Its status and verdict in one word, as results.csv has it.
    pub fn label(&self) -> &'static str {
        match (self.verdict, self.status) {
            (Verdict::Flake, _) => "Flake",
            (Verdict::KnownFlake, _) => "KnownFlake",
            (Verdict::Expected, Status::Fail | Status::Crash | Status::Timeout) => "ExpectedFail",
            (Verdict::Unexpected, Status::Pass) => "UnexpectedPass",
            (_, Status::Pass) if self.unchanged => "Unchanged",
            (_, status) => status.name(),
        }
    }

    /// The validation errors that it does not allow.
    pub fn validation_errors(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(|message| message.fails())
    }

    /// Whether something other than a golden went wrong.
    pub fn has_faults(&self) -> bool {
        !self.problems.is_empty() || self.validation_errors().next().is_some()
    }

    /// How it departs from the baseline or from its first attempt, if it does.
    pub fn surprise(&self) -> Option<String> {
        match (self.verdict, self.baseline) {
            (Verdict::Flake, _) => Some("it gave another result on a retry, and no --flakes file lists it".into()),
            (Verdict::Unexpected, Some(expected)) => Some(format!("the baseline expects {expected}")),
            (Verdict::Unexpected, None) if self.status == Status::Skip => {
                Some("the baseline does not list this skip".into())
            }
            _ => None,
        }
    }

    /// One line on why it did not simply pass, or an empty one.
    pub fn reason(&self) -> String {
        let mismatch = |image: &ImageResult| Some(format!("{}: {}", image.name, image.fault()?));
        let reason = (self.problems.first().map(|problem| problem.message.clone()))
            .or_else(|| self.validation_errors().next().map(|message| format!("validation error {}", message.id)))
            .or_else(|| self.images.iter().find_map(mismatch))
            .or_else(|| self.orphans.first().map(|golden| orphaned(golden)))
            .or_else(|| self.surprise());
        printable(reason.unwrap_or_default().lines().next().unwrap_or_default())
    }

    /// All that is known of why it did not simply pass. `out` is the run's output folder.
    pub fn details(&self, out: &Path) -> String {
        let mut lines: Vec<String> = self.surprise().into_iter().collect();
        lines.extend(self.problems.iter().chain(&self.warnings).map(ToString::to_string));
        let messages = self.messages.iter().filter(|message| !message.allowed);
        lines.extend(messages.map(|message| message.diagnostic(&format!("validation: {}", message.id)).to_string()));
        for image in &self.images {
            let title = image.fault().map(|fault| format!("{}: {fault}", image.name));
            lines.extend(title.map(|title| title.replace('\n', "\n  ")));
            let saved = |file: &Option<String>| file.as_ref().map(|file| out.join(file));
            let golden = image.golden_source.clone().or_else(|| saved(&image.golden));
            let [expected, actual] = image.sides();
            let paths = [(expected, golden), (actual, saved(&image.actual)), ("diff", saved(&image.diff))];
            lines.extend(paths.into_iter().filter_map(|(what, path)| Some(format!("  {what:6} {}", path?.display()))));
        }
        lines.extend(self.orphans.iter().map(|golden| orphaned(golden)));
        if !self.driver_output.is_empty() {
            lines.push(format!("{} printed:", self.program.as_deref().unwrap_or("the driver")));
            lines.extend(self.driver_output.lines().map(|line| format!("| {line}")));
        }
        lines.extend(self.captures.iter().map(|folder| format!("its frame is kept in {}", folder.display())));
        lines.extend(self.accept.as_ref().map(|command| format!("to accept: {command}")));
        printable(&lines.join("\n"))
    }
}

fn orphaned(golden: &Path) -> String {
    format!("the golden {} has no output", files::shortened(golden).display())
}

/// Drops the control characters with which a file's text could steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().filter(|&c| !c.is_control() || c == '\n' || c == '\t').collect()
}

impl Status {
    /// Its name in baselines.
    pub fn name(self) -> &'static str {
        ["Pass", "Fail", "Crash", "Timeout", "Skip", "Missing"][self as usize]
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What became of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct RunResult {
    /// [`RunResult::VERSION`].
    pub version: u32,
    /// The release of shaderproof that made it.
    pub shaderproof: String,
    /// The devices that ran it: one, unless shards ran on several or no case reached one.
    pub devices: Vec<DeviceInfo>,
    /// The part of the suite that it covers.
    pub shard: Shard,
    /// A hash of the names in the whole suite, which is the same for each of its shards.
    pub suite: String,
    /// The flags that bear on its verdicts and are not at their defaults. Each of a suite's shards has the same.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    /// The output folder. In a result file, it is given from that file's folder.
    pub out: PathBuf,
    /// The time that it took.
    pub seconds: f64,
    /// Its cases, in order of name.
    pub cases: Vec<CaseResult>,
    /// The lines of its shaders, if they were measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_coverage: Option<LineCoverage>,
    /// The percentage of lines that the whole suite must run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_line_coverage: Option<f64>,
}

impl RunResult {
    /// The version of the JSON form. It changes when a field changes or goes, not when one is added.
    pub const VERSION: u32 = 1;

    /// A run of the whole of a suite.
    pub(crate) fn new(out: PathBuf, devices: Vec<DeviceInfo>, seconds: f64, mut cases: Vec<CaseResult>) -> Self {
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        let suite = suite_hash(cases.iter().map(|case| case.name.as_str()));
        let shaderproof = env!("CARGO_PKG_VERSION").into();
        Self {
            version: Self::VERSION,
            shaderproof,
            devices,
            shard: Shard::WHOLE,
            suite,
            settings: BTreeMap::new(),
            out,
            seconds,
            cases,
            line_coverage: None,
            min_line_coverage: None,
        }
    }

    /// The number of its cases with this standing.
    pub fn count(&self, standing: Standing) -> usize {
        self.cases.iter().filter(|case| case.standing() == standing).count()
    }

    /// Whether something was checked, and all of it held.
    pub fn passed(&self) -> bool {
        self.count(Standing::Failed) + self.count(Standing::NotRun) == 0
            && self.count(Standing::Skipped) < self.cases.len()
            && self.coverage_shortfall().is_none()
    }

    /// Says so if too few lines ran. A shard is not held to the minimum.
    pub fn coverage_shortfall(&self) -> Option<String> {
        let minimum = self.min_line_coverage.filter(|_| self.shard == Shard::WHOLE)?;
        let percent = self.line_coverage.as_ref().map_or(0.0, |coverage| coverage.totals().lines.percent());
        (percent < minimum).then(|| format!("line coverage is below the minimum of {minimum}%"))
    }

    /// `N passed, N failed, N skipped`, and then `, N unchanged` if any were passed over.
    pub fn summary(&self) -> String {
        let [passed, failed, skipped] =
            [Standing::Passed, Standing::Failed, Standing::Skipped].map(|of| self.count(of));
        let unchanged = self.cases.iter().filter(|case| case.unchanged && case.standing() == Standing::Passed).count();
        let ran = format!("{} passed, {failed} failed, {skipped} skipped", passed - unchanged);
        if unchanged == 0 { ran } else { format!("{ran}, {unchanged} unchanged") }
    }
}

/// Identifies a suite by its names, which come in order.
pub(crate) fn suite_hash<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut hasher = blake3::Hasher::new();
    for name in names {
        hasher.update(name.as_bytes()).update(b"\n");
    }
    hasher.finalize().to_hex()[..16].into()
}
