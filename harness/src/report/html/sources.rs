//! Says what the page shows of line coverage: each file's text, with what became of its lines.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::line_coverage::{Hits, Tally};
use crate::runner::RunResult;

#[derive(Serialize)]
pub(super) struct Sources {
    percent: f64,
    summary: String,
    shortfall: Option<String>,
    gaps: BTreeSet<String>,
    /// Those with the most lines that did not run come first.
    files: Vec<Source>,
}

#[derive(Serialize)]
struct Source {
    name: String,
    summary: String,
    missed: usize,
    text: String,
    /// By number: the line's hits, and those of each of its branches.
    lines: BTreeMap<u32, (Hits, Vec<Hits>)>,
}

pub(super) fn of(run: &RunResult) -> Option<Sources> {
    let coverage = run.line_coverage.as_ref()?;
    let mut files = Vec::new();
    for (path, file) in &coverage.files {
        let totals = file.totals();
        let Tally { total, ran, .. } = totals.lines;
        let lines = file
            .lines()
            .into_iter()
            .map(|(number, line)| (number, (line.hits, line.branches.iter().map(|(_, hits)| *hits).collect())));
        files.push(Source {
            name: path.display().to_string(),
            summary: totals.to_string(),
            missed: total - ran,
            text: file.text.clone(),
            lines: lines.collect(),
        });
    }
    files.sort_by_key(|file| std::cmp::Reverse(file.missed));
    let totals = coverage.totals();
    Some(Sources {
        percent: totals.lines.percent().floor(),
        summary: totals.to_string(),
        shortfall: run.coverage_shortfall(),
        gaps: coverage.gaps.clone(),
        files,
    })
}
