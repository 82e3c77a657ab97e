//! Which lines and branches of the user's shaders a scene runs.
//!
//! It comes from a render of its own, with instrumented shaders, and so never bears on a verdict.

mod meter;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

pub use meter::LineMeter;
use serde::{Deserialize, Serialize};

use crate::emitter::coverage::{Branch, Site};

/// The cases in which something ran; `None` if it could be measured in none.
pub type Hits = Option<u32>;

/// The lines and branches of one case, or of many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineCoverage {
    /// By path, from the current folder where they are below it.
    pub files: BTreeMap<PathBuf, FileCoverage>,
    /// What could not be measured, and why.
    pub gaps: BTreeSet<String>,
}

/// The lines of one file that have code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    /// Those that were compiled, by number.
    pub compiled: BTreeMap<u32, Line>,
    /// The statements of each function that no program calls.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub uncalled: BTreeSet<BTreeSet<u32>>,
    /// The file's text, in the results of a run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// One line that has code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The cases that ran any of it.
    pub hits: Hits,
    /// The ways out of its decisions, in order, with the cases that took each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<(Branch, Hits)>,
}

/// A count of lines, or of branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// All of them.
    pub total: usize,
    /// Those that ran.
    pub ran: usize,
    /// Those that could not be measured. They do not count as run.
    pub unmeasured: usize,
}

/// The counts of a file, or of all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Totals {
    pub lines: Tally,
    pub branches: Tally,
}

impl LineCoverage {
    /// Adds the cases of another.
    pub fn merge(&mut self, other: Self) {
        for (path, file) in other.files {
            self.files.entry(path).or_default().merge(file);
        }
        self.gaps.extend(other.gaps);
    }

    /// The counts of all files.
    pub fn totals(&self) -> Totals {
        Totals::of(self.files.values())
    }

    /// Notes one sighting of a site in a single case, which may have several.
    fn note(&mut self, file: PathBuf, site: &Site, hits: Hits) {
        let line = self.files.entry(file).or_default().compiled.entry(site.line).or_default();
        let known = match site.branch {
            None => &mut line.hits,
            Some(branch) => line.branch(branch),
        };
        *known = hits.max(*known);
    }
}

impl FileCoverage {
    /// Every line with code, those of uncalled functions included.
    pub fn lines(&self) -> BTreeMap<u32, Line> {
        let uncalled =
            self.uncalled.iter().flatten().map(|&number| (number, Line { hits: Some(0), ..Line::default() }));
        uncalled.chain(self.compiled.clone()).collect()
    }

    /// Its counts.
    pub fn totals(&self) -> Totals {
        Totals::of([self])
    }

    fn merge(&mut self, other: Self) {
        for (number, theirs) in other.compiled {
            let ours = self.compiled.entry(number).or_default();
            add(&mut ours.hits, theirs.hits);
            theirs.branches.into_iter().for_each(|(branch, hits)| add(ours.branch(branch), hits));
        }
        self.uncalled.extend(other.uncalled);
        self.forget_called();
        if self.text.is_empty() {
            self.text = other.text;
        }
    }

    fn forget_called(&mut self) {
        self.uncalled.retain(|lines| {
            lines
                .first()
                .zip(lines.last())
                .is_some_and(|(first, last)| self.compiled.range(first..=last).next().is_none())
        });
    }
}

fn add(ours: &mut Hits, theirs: Hits) {
    *ours = [*ours, theirs].into_iter().flatten().reduce(u32::saturating_add);
}

impl Line {
    fn branch(&mut self, branch: Branch) -> &mut Hits {
        let at = self.branches.binary_search_by_key(&branch, |(known, _)| *known).unwrap_or_else(|at| {
            self.branches.insert(at, (branch, None));
            at
        });
        &mut self.branches[at].1
    }
}

impl Totals {
    fn of<'a>(files: impl IntoIterator<Item = &'a FileCoverage>) -> Self {
        let mut totals = Self::default();
        for line in files.into_iter().flat_map(|file| file.lines().into_values()) {
            totals.lines.count(line.hits);
            line.branches.iter().for_each(|(_, hits)| totals.branches.count(*hits));
        }
        totals
    }
}

impl Tally {
    fn count(&mut self, hits: Hits) {
        self.total += 1;
        self.ran += usize::from(hits > Some(0));
        self.unmeasured += usize::from(hits.is_none());
    }

    /// The share that ran, from 0 to 100; 0 if there are none.
    pub fn percent(self) -> f64 {
        100.0 * self.ran as f64 / self.total.max(1) as f64
    }
}

/// As `12 of 16 lines (75.0%), 3 of 4 branches`. A share is rounded down, so 100% means all.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lines, branches } = self;
        let percent = (lines.percent() * 10.0).floor() / 10.0;
        write!(
            f,
            "{} of {} lines ({percent:.1}%), {} of {} branches",
            lines.ran, lines.total, branches.ran, branches.total
        )?;
        if lines.unmeasured > 0 {
            write!(f, ", {} not measured", lines.unmeasured)?;
        }
        Ok(())
    }
}
