//! The text of an audit: a table for each program, and the totals.

use crate::audit::{Audit, Coverage, Part, ProgramAudit, Proof, Row};
use crate::runner::CaseResult;
use crate::runner::result::printable;

fn table(program: &ProgramAudit) -> String {
    let stages = |stages: &[crate::emitter::reflection::Stage]| {
        stages.iter().map(|stage| stage.extension()).collect::<Vec<_>>().join(" ")
    };
    let is_shown = |row: &&Row| row.used || row.proofs.iter().any(|(_, proof)| *proof == Proof::Failed);
    let cells = |row: &Row| [row.name.clone(), row.kind.clone(), row.place.clone(), stages(&row.stages), row.verdict()];
    let header = ["name", "kind", "where", "stages", "proved by"].map(String::from);
    let lines: Vec<_> = [header].into_iter().chain(program.rows.iter().filter(is_shown).map(cells)).collect();
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).min(60));

    let mut text = format!("    program {}", program.name);
    if !program.second_reader.is_empty() {
        text += &format!(" (spirv-reflect also read: {})", stages(&program.second_reader));
    }
    for [name, kind, place, stages, verdict] in &lines {
        text += &format!("\n      {name:a$}  {kind:b$}  {place:c$}  {stages:d$}  {verdict}");
    }
    let unused: Vec<_> = program.rows.iter().filter(|row| !row.used).map(|row| row.name.as_str()).collect();
    if !unused.is_empty() {
        text += &format!("\n      never read: {}", unused.join(", "));
    }
    text + "\n"
}

/// What follows the line of a case and its faults: its warnings, and its tables.
pub(crate) fn details(audit: &Audit, with_tables: bool) -> String {
    let warnings = audit.findings.iter().filter(|finding| !finding.is_fault());
    let warnings = warnings.map(|finding| format!("    {}\n", finding.labelled().to_string().replace('\n', "\n    ")));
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
        let (inputs, proved, waived) = (sum(|own| own.inputs), sum(|own| own.proved), sum(|own| own.waived));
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
