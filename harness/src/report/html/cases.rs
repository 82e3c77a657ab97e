//! Says what the page shows of each case of a run.

use std::path::Path;

use serde::Serialize;

use super::tables::{audit_table, program_sections};
use super::{Entry, Page, Section, pixels, sources};
use crate::audit::{Audit, Coverage, Finding};
use crate::check::golden::Mismatch;
use crate::emitter::Diagnostic;
use crate::runner::saved::{SavedFolder, linked_file};
use crate::runner::{CaseResult, ImageResult, ProgramResult, RunResult, Shard, Standing};
use crate::{files, parallel};

/// One output's pictures. Files are given from the output folder, with `/`.
#[derive(Serialize)]
pub(super) struct Pictures {
    name: String,
    summary: String,
    /// What the golden and the actual picture are called.
    sides: [&'static str; 2],
    golden_source: Option<String>,
    /// The pixel that is furthest off.
    worst: Option<[u32; 2]>,
    golden: Option<String>,
    actual: Option<String>,
    diff: Option<String>,
    /// The script that holds the values of the golden and the actual picture.
    pixels: Option<String>,
}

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
    let mut diagnostics = |title: &str, items: Vec<Diagnostic>| {
        sections.extend((!items.is_empty()).then(|| Section::Diagnostics { title: title.into(), items }));
    };
    diagnostics(if case.standing() == Standing::Skipped { "Skipped" } else { "Problems" }, case.problems.clone());
    diagnostics("Warnings", case.warnings.clone());
    diagnostics("Validation", case.messages.iter().map(|message| message.diagnostic(&message.id)).collect());
    if let Some(Audit { programs, findings, coverage, .. }) = case.audit.as_deref() {
        diagnostics("Warnings", findings.iter().filter(|finding| !finding.is_fault()).map(Finding::labelled).collect());
        sections.extend(coverage.map(|Coverage { inputs, proved, waived, changes, swaps, .. }| Section::Note {
            text: format!(
                "Binding coverage: of {inputs} inputs, {proved} proved and {waived} waived, over {} renders.",
                changes + swaps
            ),
        }));
        sections.extend(programs.iter().map(audit_table));
    }
    if !case.images.is_empty() {
        let mut saved = SavedFolder::open(out, case.saved_name());
        sections.extend(case.images.iter().map(|image| Section::Pictures(pictures(image, &mut saved).into())));
    }
    sections.extend(case.accept.clone().map(|text| Section::Command { title: "To accept".into(), text }));
    if !case.driver_output.is_empty() {
        let title = "The driver printed".into();
        let text = case.driver_output.clone();
        sections.push(Section::Code { title, text, is_glsl: false });
    }
    if !case.times.is_empty() {
        let rows = case.times.iter().map(|time| vec![time.name.clone(), time.duration()]).collect();
        sections.push(Section::Table { title: "Time on the device".into(), head: vec!["Pass", "Time"], rows });
    }
    sections.extend(case.programs.iter().map(|found| program(found, case.programs.len() == 1)));
    if !case.orphans.is_empty() {
        let rows = case.orphans.iter().map(|path| vec![files::shortened(path).display().to_string()]).collect();
        sections.push(Section::Table { title: "Orphaned goldens".into(), head: vec!["File"], rows });
    }
    let reason = match case.reason() {
        reason if reason.is_empty() && case.standing() == Standing::Passed => {
            format!("{} check{} in {:.2} s", case.checks, if case.checks == 1 { "" } else { "s" }, case.seconds)
        }
        reason => reason,
    };
    Entry { name: case.name.clone(), standing: case.standing(), label: case.label().into(), reason, sections }
}

fn pictures(image: &ImageResult, saved: &mut SavedFolder) -> Pictures {
    let [golden, actual, diff] = [&image.golden, &image.actual, &image.diff].map(linked_file);
    Pictures {
        name: image.name.clone(),
        summary: image.fault().unwrap_or_else(|| "the picture that an expectation failed on".into()),
        sides: image.sides(),
        golden_source: image.golden_source.as_ref().map(|path| path.display().to_string()),
        worst: match &image.mismatch {
            Some(Mismatch::Pixels(difference)) => Some(difference.worst),
            _ => None,
        },
        pixels: actual.and_then(|actual| pixels::save(saved, actual, golden)),
        golden: golden.map(|file| saved.link(file)),
        actual: actual.map(|file| saved.link(file)),
        diff: diff.map(|file| saved.link(file)),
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
