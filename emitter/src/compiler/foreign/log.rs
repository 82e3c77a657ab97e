//! Moves the messages of DXC and slangc to the user's lines.

use super::workspace::Workspace;
use crate::Diagnostic;
use crate::compiler::messages::{MAX_MESSAGES, line_in};
use crate::source::{Severity, Span};

/// A message as a compiler gave it.
pub(super) struct Message {
    pub severity: Severity,
    pub text: String,
    pub position: Option<Position>,
    pub help: Option<&'static str>,
}

pub(super) struct Position {
    pub file: String,
    pub line: usize,
    /// From 1.
    pub column: usize,
}

impl Position {
    /// Reads `FILE:LINE:COLUMN`.
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file: file.into(), line: line.parse().ok()?, column: column.parse().ok()? })
    }
}

pub(super) fn severity(word: &str) -> Option<Severity> {
    match word {
        "error" | "fatal error" | "internal error" => Some(Severity::Error),
        "warning" => Some(Severity::Warning),
        "note" => Some(Severity::Note),
        _ => None,
    }
}

/// The warnings; or the first error, with what follows it as related. `whole` is the stage's text.
pub(super) fn conclude(
    messages: &[Message],
    workspace: &Workspace,
    whole: &Span,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let is_error = |message: &Message| message.severity == Severity::Error;
    let first_error = messages.iter().position(is_error);
    let shown = messages[first_error.unwrap_or(0)..]
        .iter()
        .filter(|message| (message.severity == Severity::Warning) == first_error.is_none());
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    for diagnostic in shown.filter_map(|message| placed(message, workspace, whole)) {
        if diagnostics.len() < MAX_MESSAGES && !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    if first_error.is_none() {
        return Ok(diagnostics);
    }
    let first = diagnostics.remove(0);
    Err(Diagnostic { related: diagnostics, ..first })
}

/// Gives something for every error.
fn placed(message: &Message, workspace: &Workspace, whole: &Span) -> Option<Diagnostic> {
    if let Some(refusal) = workspace.refusal_in(&message.text) {
        return Some(refusal.clone());
    }
    let span = match &message.position {
        None => whole.clone(),
        Some(position) => match workspace.original_of(&position.file) {
            Some(original) => word_at(&line_in(original, position.line), position.column),
            None if message.severity != Severity::Error => return None,
            None if workspace.has(&position.file) || is_slangs_own(&position.file) => whole.clone(),
            // It was not admitted, so nothing of it may be quoted.
            None => return Some(whole.error("the compiler failed in a file that no `#include` or `import` names")),
        },
    };
    let help = message.help.map(str::to_owned);
    Some(Diagnostic { severity: message.severity, help, ..span.error(workspace.in_users_words(&message.text)) })
}

/// The modules that are built into slangc.
fn is_slangs_own(file: &str) -> bool {
    !file.contains(['/', '\\']) && (file.ends_with(".meta.slang") || !file.contains('.'))
}

fn word_at(line: &Span, column: usize) -> Span {
    let start = column.saturating_sub(1).min(line.text().len());
    let length = line.text().as_bytes()[start..]
        .iter()
        .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        .count();
    let start = line.range().start + start;
    line.file().span(start..start + length)
}
