//! Turns the messages of glslang and the assembler into diagnostics at the user's own lines.

use std::collections::HashMap;
use std::ops::Range;

use crate::Diagnostic;
use crate::source::{Severity, Span};

/// The most messages shown for one stage.
pub(super) const MAX_MESSAGES: usize = 20;

/// Where each line of the text given to glslang came from.
pub(crate) struct Origins<'a> {
    /// What glslang calls the text.
    pub name: String,
    whole: Span,
    lines: Box<dyn Fn(usize) -> Option<Span> + 'a>,
    /// The lines that the user wrote, where others are shaderproof's.
    pub written: Range<usize>,
}

impl<'a> Origins<'a> {
    /// `lines` maps a line, counted from 1; `whole` stands in where it has no answer.
    pub fn new(whole: &Span, lines: impl Fn(usize) -> Option<Span> + 'a) -> Self {
        Self { name: name_of(whole), whole: whole.clone(), lines: Box::new(lines), written: 1..usize::MAX }
    }

    /// For text that is handed over as the user wrote it.
    pub fn verbatim(text: &'a Span) -> Self {
        Self::new(text, |line| Some(line_in(text, line)))
    }

    pub fn line(&self, line: usize) -> Span {
        (self.lines)(line).unwrap_or_else(|| self.whole.clone())
    }

    pub fn written_line(&self, line: usize) -> Option<Span> {
        (self.lines)(line).filter(|_| self.written.contains(&line))
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.whole.error(message)
    }

    pub fn place(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.whole)
    }
}

/// A name for glslang that tells the texts inside one script apart, and is safe in a `#line`.
pub(super) fn name_of(text: &Span) -> String {
    let path = text.file().path().display().to_string().replace(|c: char| c.is_control() || c == '"', "_");
    match text.range().start {
        0 if !path.is_empty() => path.replace('\\', "/"),
        _ => format!("{}@{}", path.replace('\\', "/"), text.line()),
    }
}

/// A line of `text`, counted from 1 and kept inside it.
pub(super) fn line_in(text: &Span, line: usize) -> Span {
    let last = text.file().line_of(text.range().end.saturating_sub(1)).max(text.line());
    text.file().line(text.line().saturating_add(line.saturating_sub(1)).min(last))
}

/// Reads lines of the form `NAME[:LINE]: error|warning: MESSAGE`.
pub(super) fn parse(log: &str, origins: &Origins<'_>, files: &HashMap<String, Span>) -> Vec<Diagnostic> {
    let message = |line: &str| {
        let (severity, (place, text)) = [(": error: ", Severity::Error), (": warning: ", Severity::Warning)]
            .into_iter()
            .filter_map(|(mark, severity)| Some((severity, line.split_once(mark)?)))
            .min_by_key(|(_, (place, _))| place.len())?;
        let text = text.trim_start_matches("'' :").trim();
        let numbered = place.rsplit_once(':').and_then(|(name, line)| Some((name, line.parse().ok()?)));
        let span = match numbered {
            Some((name, line)) => files.get(name).map_or_else(|| origins.line(line), |file| line_in(file, line)),
            None => origins.whole.clone(),
        };
        let wanted = !text.is_empty() && !text.starts_with("compilation terminated");
        wanted.then(|| Diagnostic { severity, ..narrowed(&span, text).error(text) })
    };
    let mut messages: Vec<_> = log.lines().filter_map(message).take(MAX_MESSAGES).collect();
    messages.dedup();
    messages
}

/// The token that a message quotes first, if the line has it; or else the line without its indent.
fn narrowed(line: &Span, message: &str) -> Span {
    let quoted = message.strip_prefix('\'').and_then(|rest| rest.split_once('\'')).map(|(token, _)| token);
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let text = line.text();
    let found = quoted.filter(|token| !token.is_empty()).and_then(|token| {
        text.match_indices(token).find(|(at, _)| {
            !token.contains(in_word)
                || !(text[..*at].ends_with(in_word) || text[at + token.len()..].starts_with(in_word))
        })
    });
    let (at, token) = found.unwrap_or((text.len() - text.trim_start().len(), text.trim()));
    let start = line.range().start + at;
    line.file().span(start..start + token.len())
}

/// The first error of a log, with the other messages as related ones.
pub(super) fn failure(log: &str, origins: &Origins<'_>, files: &HashMap<String, Span>) -> Diagnostic {
    let mut messages = parse(log, origins, files);
    match messages.iter().position(|message| message.severity == Severity::Error) {
        Some(at) => {
            let first = messages.remove(at);
            Diagnostic { related: messages, ..first }
        }
        None => origins.error(format!("glslang failed: {}", log.trim())),
    }
}

/// glslang has no error codes, so this reads its log.
pub(super) fn asks_for_newer_spirv(log: &str) -> bool {
    const PHRASES: [&str; 3] = ["requires SPIR-V 1.", "requires at least SPIR-V 1.", "current targeted SPIR-V version"];
    PHRASES.iter().any(|phrase| log.contains(phrase))
}

/// Reads `LINE:COLUMN: MESSAGE`.
pub(super) fn assembly(log: &str, text: &Span) -> Diagnostic {
    let parsed =
        log.split_once(": ").and_then(|(place, message)| Some((place.split_once(':')?.0.parse().ok()?, message)));
    match parsed {
        Some((line, message)) => narrowed(&line_in(text, line), "").error(message.trim()),
        None => text.error(log.trim()),
    }
}
