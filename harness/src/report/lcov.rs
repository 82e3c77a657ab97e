//! Line coverage as an LCOV tracefile, which genhtml and the coverage services read.

use std::collections::BTreeSet;
use std::path::Path;

use crate::line_coverage::{FileCoverage, LineCoverage};

/// The tracefile in an output folder.
pub(super) const LCOV_FILE: &str = "lcov.info";

/// The first line of each of its records.
pub(super) const TEST_NAME: &str = "TN:shaderproof";

pub(super) fn render(coverage: &LineCoverage) -> String {
    let records: String = coverage.files.iter().map(|(path, file)| record(path, file)).collect();
    if records.is_empty() { format!("{TEST_NAME}\n") } else { records }
}

/// The format has no word for a line that was not measured, so that counts as not run.
fn record(path: &Path, file: &FileCoverage) -> String {
    let lines = file.lines();
    let totals = file.totals();
    let mut text = format!("{TEST_NAME}\nSF:{}\n", path.to_string_lossy().replace(char::is_control, "?"));
    for (number, line) in &lines {
        let decisions: BTreeSet<u32> = line.branches.iter().map(|(branch, _)| branch.decision).collect();
        for (branch, hits) in &line.branches {
            let block = decisions.range(..branch.decision).count();
            let mut ways = line.branches.iter().filter(|(other, _)| other.decision == branch.decision);
            let was_reached = ways.any(|(_, hits)| *hits > Some(0));
            let taken = hits.filter(|_| was_reached).map_or("-".into(), |hits| hits.to_string());
            text += &format!("BRDA:{number},{block},{},{taken}\n", branch.arm);
        }
    }
    text += &format!("BRF:{}\nBRH:{}\n", totals.branches.total, totals.branches.ran);
    text.extend(lines.iter().map(|(number, line)| format!("DA:{number},{}\n", line.hits.unwrap_or(0))));
    text + &format!("LF:{}\nLH:{}\nend_of_record\n", totals.lines.total, totals.lines.ran)
}
