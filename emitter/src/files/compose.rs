//! Puts the text of one stage together, as an engine does before it calls its compiler.
//!
//! The result is an ordinary span, whose messages point to where each piece was written.

use std::ops::Range;
use std::sync::Arc;

use super::outline::Outline;
use crate::reflection::Stage;
use crate::source::{SourceFile, Span, Spanned};

/// What goes around a file.
#[derive(Default)]
pub(super) struct Surroundings {
    /// The macro that says which stage is being compiled.
    pub define: Option<String>,
    pub prelude: Option<Span>,
    pub epilogue: Option<Span>,
}

/// The `#version` line, the macro, the prelude, the file and the epilogue, each without the sections
/// of other stages. The file's `#version` wins over the prelude's.
pub(super) fn stage_text(file: &Arc<SourceFile>, stage: Stage, around: &Surroundings) -> Span {
    let parts_of = |text: &Option<Span>| text.as_ref().map(|text| parts(text, stage)).unwrap_or_default();
    let (own_version, body) = take_version(parts(&file.whole(), stage));
    let (hosts_version, prelude) = take_version(parts_of(&around.prelude));
    let copied = |span: Span| span.with(span.text().to_owned());
    let define = around.define.iter().map(|name| file.span(0..0).with(format!("#define {name} 1")));
    let rest = [prelude, body, parts_of(&around.epilogue)].concat().into_iter().map(copied);
    let pieces: Vec<Spanned<String>> =
        own_version.or(hosts_version).map(copied).into_iter().chain(define).chain(rest).collect();
    SourceFile::joined(file, pieces).whole()
}

/// What comes before the first section, and the sections of `stage`.
fn parts(text: &Span, stage: Stage) -> Vec<Span> {
    let mut parts = Vec::new();
    let mut start = Some(text.range().start);
    for section in Outline::of(text).sections {
        parts.extend(start.map(|start| text.file().span(start..section.line.start)));
        start = (section.stage == stage).then_some(section.line.end);
    }
    parts.extend(start.map(|start| text.file().span(start..text.range().end)));
    parts
}

/// The first `#version` line, and the parts without it.
fn take_version(mut parts: Vec<Span>) -> (Option<Span>, Vec<Span>) {
    let found = parts.iter().enumerate().find_map(|(at, part)| Some((at, Outline::of(part).version?)));
    let Some((at, line)) = found else { return (None, parts) };
    let Range { start, end } = parts[at].range();
    let file = Arc::clone(parts[at].file());
    parts.splice(at..=at, [file.span(start..line.start), file.span(line.end..end)]);
    (Some(file.span(line)), parts)
}
