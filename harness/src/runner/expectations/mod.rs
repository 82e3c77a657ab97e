//! What a driver is expected to do: a baseline, skips and flakes.

#[cfg(feature = "cli")]
mod read;

use std::collections::BTreeMap;

#[cfg(feature = "cli")]
pub(crate) use read::csv_name;
use regex::Regex;

use super::{Status, Verdict};
use crate::emitter::source::{Span, Spanned};

/// A baseline, and lists of cases to skip and of known flakes. The default expects every case to pass or skip.
#[derive(Debug, Default)]
pub(crate) struct Expectations {
    baseline: Option<BTreeMap<String, Spanned<Listed>>>,
    skips: Vec<Spanned<Regex>>,
    flakes: Vec<Spanned<Regex>>,
}

/// The statuses that a line of a baseline expects. Reports name the first.
type Listed = &'static [Status];

impl Expectations {
    /// The status that the baseline gives a case.
    pub fn listed(&self, name: &str) -> Option<Status> {
        self.baseline.as_ref()?.get(name)?.first().copied()
    }

    pub fn verdict(&self, name: &str, status: Status) -> Verdict {
        let expected: Listed = match &self.baseline {
            None => &[Status::Pass, Status::Skip],
            Some(baseline) => baseline.get(name).map_or(&[Status::Pass], |line| line.value),
        };
        if expected.contains(&status) { Verdict::Expected } else { Verdict::Unexpected }
    }

    /// The line of a skips file that names a case.
    pub fn exclusion(&self, name: &str) -> Option<&Span> {
        self.skips.iter().find(|pattern| pattern.is_match(name)).map(|pattern| &pattern.span)
    }

    pub fn is_flaky(&self, name: &str) -> bool {
        self.flakes.iter().any(|pattern| pattern.is_match(name))
    }
}
