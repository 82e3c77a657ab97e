//! The text of an audit: a table for each program, and the totals.

use crate::audit::{Audit, Coverage, Part, ProgramAudit, Proof};
use crate::runner::CaseResult;
use crate::runner::result::printable;

/// A longer cell pushes the rest of its own line aside, and no other.
const MAX_COLUMN: usize = 60;

fn table(program: &ProgramAudit) -> String {
    let lines: Vec<_> = [ProgramAudit::HEADINGS.map(String::from)].into_iter().chain(program.table()).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| width(column).min(MAX_COLUMN));
    let padded = lines.iter().map(|[name, kind, place, stages, verdict]| {
        format!("{name:a$}  {kind:b$}  {place:c$}  {stages:d$}  {verdict}")
    });
    let body: String = padded.chain(program.unused()).map(|line| format!("      {line}\n")).collect();
    format!("    program {}\n{body}", program.title())
}

/// What follows the line of a case and its faults: its warnings, and its tables.
pub(crate) fn details(audit: &Audit, with_tables: bool) -> String {
    let warnings =
        audit.warnings().map(|finding| format!("    {}\n", finding.labelled().to_string().replace('\n', "\n    ")));
    let tables = audit.programs.iter().filter(|_| with_tables).map(table);
    printable(&warnings.chain(tables).collect::<String>())
}

/// The lines before the summary.
pub(crate) fn totals(cases: &[CaseResult]) -> String {
    let audits = || cases.iter().filter_map(|case| case.audit.as_deref());
    let programs = || audits().flat_map(|audit| &audit.programs);
    let count = |is: fn(&Proof) -> bool| {
        let rows = programs().flat_map(|program| &program.rows);
        rows.filter(|row| row.used && row.proof(Part::Sentinel).is_some_and(is)).count()
    };
    let mut text = format!(
        "sentinel run: {} proved, {} wrong and {} not run, in {} programs\n",
        count(|proof| matches!(proof, Proof::Proved(_))),
        count(|proof| *proof == Proof::Failed),
        count(|proof| matches!(proof, Proof::NotRun(_))),
        programs().count()
    );
    let covered: Vec<_> = audits().filter_map(|audit| audit.coverage).collect();
    let sum = |field: fn(&Coverage) -> usize| covered.iter().map(field).sum::<usize>();
    if !covered.is_empty() {
        let inputs = sum(|own| own.inputs);
        let proved = sum(|own| own.proved);
        let waived = sum(|own| own.waived);
        text += &format!(
            "binding coverage: {}% of {inputs} inputs, {proved} proved and {waived} waived; {} changes, and {} swaps in {:.2} s\n",
            ((proved + waived) * 100).checked_div(inputs).unwrap_or(100),
            sum(|own| own.changes),
            sum(|own| own.swaps),
            covered.iter().map(|own| own.swap_seconds).sum::<f64>()
        );
    }
    text
}
