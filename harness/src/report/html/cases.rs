//! Says what the page shows of each case of a run.

use std::path::Path;

use super::kinds::kinds_of;
use super::pictures::Pictures;
use super::tables::{audit_legend, audit_table, program_sections};
use super::{Entry, Page, Section, sources};
use crate::audit::{Audit, Coverage, Finding};
use crate::check::golden::Mismatch;
use crate::emitter::Diagnostic;
use crate::runner::saved::SavedFolder;
use crate::runner::{CaseResult, ProgramResult, RunResult, Shard, Standing};
use crate::{files, parallel};

/// The page of a run. Saves the pixel values of its failed pictures beside them.
pub(super) fn page_of(run: &RunResult) -> Result<Page, Diagnostic> {
    let entry = |case: &CaseResult| entry(case, &run.out);
    let entries = match run.cases.iter().filter(|case| !case.images.is_empty()).count() {
        0 | 1 => run.cases.iter().map(entry).collect(),
        pictured => parallel::map(&run.cases, parallel::cores().min(pictured), entry)?,
    };
    let kind = if run.cases.iter().any(|case| case.audit.is_some()) { "audit" } else { "report" };
    Ok(Page {
        title: if run.shard == Shard::WHOLE { kind.into() } else { format!("{kind}, shard {}", run.shard) },
        devices: run.devices.iter().map(ToString::to_string).collect(),
        seconds: run.seconds,
        entries,
        sources: sources::of(run),
    })
}

fn entry(case: &CaseResult, out: &Path) -> Entry {
    let mut sections = Vec::from_iter(case.surprise().map(|text| Section::Note { text }));
    let heading = if case.standing() == Standing::Skipped { "Skipped" } else { "Problems" };
    sections.extend(diagnostics(heading, case.problems.iter().cloned()));
    let messages = |fail: bool| {
        let chosen = case.messages.iter().filter(move |message| message.fails() == fail);
        chosen.map(|message| message.diagnostic(&message.id))
    };
    sections.extend(diagnostics("Validation", messages(true)));
    if !case.orphans.is_empty() {
        let rows = case.orphans.iter().map(|path| vec![files::shortened(path).display().to_string()]).collect();
        sections.push(Section::Table { title: "Orphaned goldens".into(), head: vec!["File"], rows });
    }
    if !case.images.is_empty() {
        let mut saved = SavedFolder::open(out, case.saved_name());
        sections.extend(case.images.iter().map(|image| Section::Pictures(Pictures::of(image, &mut saved).into())));
    }
    sections.extend(case.accept.clone().map(|text| Section::Command { title: "To accept".into(), text }));
    let findings = case.audit.iter().flat_map(|audit| &audit.findings).filter(|finding| !finding.is_fault());
    sections.extend(diagnostics("Warnings", case.warnings.iter().cloned().chain(findings.map(Finding::labelled))));
    sections.extend(diagnostics("Other validation messages", messages(false)));
    let kept = case.captures.iter().map(|folder| format!("Its frame is kept in {}", folder.display()));
    sections.extend(kept.map(|text| Section::Note { text }));
    if !case.driver_output.is_empty() {
        let title = format!("{} printed", case.program.as_deref().unwrap_or("The driver"));
        let text = case.driver_output.clone();
        sections.push(Section::Code { title, text, is_glsl: false });
    }
    if !case.times.is_empty() {
        let rows = case.times.iter().map(|time| vec![time.name.clone(), time.duration()]).collect();
        sections.push(Section::Table { title: "Time on the device".into(), head: vec!["Pass", "Time"], rows });
    }
    sections.extend(case.audit.as_deref().into_iter().flat_map(audit_sections));
    sections.extend(case.programs.iter().map(|found| program(found, case.programs.len() == 1)));
    Entry {
        name: case.name.clone(),
        standing: case.standing(),
        label: case.label().into(),
        reason: reason(case),
        kinds: kinds_of(case),
        sections,
    }
}

fn diagnostics(title: &str, items: impl Iterator<Item = Diagnostic>) -> Option<Section> {
    let items: Vec<_> = items.collect();
    (!items.is_empty()).then(|| Section::Diagnostics { title: title.into(), items })
}

fn audit_sections(Audit { programs, coverage, .. }: &Audit) -> Vec<Section> {
    let note = coverage.map(|Coverage { inputs, proved, waived, changes, swaps, .. }| {
        let renders = changes + swaps;
        let text = format!(
            "Binding coverage: of {inputs} inputs, {proved} proved and {waived} waived, over {renders} renders."
        );
        Section::Note { text }
    });
    note.into_iter().chain(programs.iter().map(audit_table)).chain((!programs.is_empty()).then(audit_legend)).collect()
}

/// The line under a case's name in the list.
fn reason(case: &CaseResult) -> String {
    let changed: Vec<_> = case.images.iter().filter(|image| image.mismatch.is_some()).collect();
    let missing = changed.iter().filter(|image| image.mismatch == Some(Mismatch::Missing)).count();
    match case.reason() {
        reason if reason.is_empty() && case.standing() == Standing::Passed => {
            let checks = format!("{} check{}", case.checks, if case.checks == 1 { "" } else { "s" });
            let warning = case.warnings.first().and_then(|warning| warning.message.lines().next());
            match warning {
                Some(warning) => format!("{checks}; warning: {warning}"),
                None if case.unchanged => "unchanged since it passed".into(),
                None => format!("{checks} in {:.2} s", case.seconds),
            }
        }
        reason if missing > 1 && missing == changed.len() => format!("{missing} outputs are new; {reason}"),
        reason if changed.len() > 1 => format!("{} outputs changed; {reason}", changed.len()),
        reason => reason,
    }
}

fn program(ProgramResult { reflection, glsl }: &ProgramResult, open: bool) -> Section {
    let mut sections = program_sections(reflection);
    sections.extend(glsl.iter().map(|(stage, text)| Section::Code {
        title: format!("Emitted GLSL: {stage}"),
        text: text.clone(),
        is_glsl: true,
    }));
    let variant = reflection.variant.as_ref().map(|variant| format!(" ({variant})")).unwrap_or_default();
    Section::Group { title: format!("Program {}{variant}", reflection.program), open, sections }
}
