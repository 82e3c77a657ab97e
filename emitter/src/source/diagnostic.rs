//! Errors and warnings that say where, and what to do.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Span;

/// Characters of source shown on each side of a fault; minified shaders are one long line.
const CONTEXT: usize = 120;

/// The most names that are searched for a suggestion.
const MAX_CANDIDATES: usize = 4096;

/// Whether a diagnostic stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The work stopped.
    Error,
    /// The work went on.
    Warning,
    /// Detail that belongs to another diagnostic.
    Note,
}

/// Why something was refused. Code decides by this, and never by a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The input is wrong.
    #[default]
    Invalid,
    /// The sources of a program do not fit together: OpenGL's linker refuses them too.
    Unlinkable,
    /// The input may well be valid, and shaderproof cannot handle it.
    Unsupported,
    /// The input is past a stated limit.
    Limit,
    /// A program that the work needs is not installed.
    MissingTool,
    /// A file is missing, cannot be read, or lies outside the folders that may be read.
    Unreadable,
}

/// A position in a user's file, with the text there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// The line, from 1. `None` when the whole file is meant.
    pub line: Option<usize>,
    /// The text of the line; of a very long one, the part around the fault.
    pub source: String,
    /// Characters of `source` before the fault.
    pub column: usize,
    /// Characters in the fault.
    pub length: usize,
}

impl Place {
    pub(super) fn new(file: String, line: usize, text: &str, column: usize, length: usize) -> Self {
        let skipped = column.saturating_sub(CONTEXT);
        let source = text.chars().skip(skipped).take(2 * CONTEXT).collect();
        Self { file, line: Some(line), source, column: column - skipped, length: length.min(CONTEXT) }
    }
}

/// A message about a user's input. It displays as `FILE:LINE: error: MESSAGE`, then the source line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Whether the work stopped.
    pub severity: Severity,
    /// What sort of fault it is.
    #[serde(default)]
    pub kind: ErrorKind,
    /// What is wrong.
    pub message: String,
    /// Where it is.
    pub place: Option<Box<Place>>,
    /// What to do about it.
    pub help: Option<String>,
    /// Other places that matter, and further errors found with this one.
    pub related: Vec<Diagnostic>,
}

impl Diagnostic {
    /// An [`ErrorKind::Invalid`] error with no place yet. Prefer [`Span::error`].
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            kind: ErrorKind::Invalid,
            message: message.into(),
            place: None,
            help: None,
            related: Vec::new(),
        }
    }

    /// An error about a file as a whole.
    pub fn in_file(path: &Path, message: impl Into<String>) -> Self {
        Self::new(message).about(path)
    }

    /// Points at a file as a whole, unless it already points somewhere.
    #[must_use]
    pub fn about(mut self, path: &Path) -> Self {
        let place = Place { file: path.display().to_string(), line: None, source: String::new(), column: 0, length: 0 };
        self.place.get_or_insert(Box::new(place));
        self
    }

    /// Points at `span`, unless it already points somewhere.
    #[must_use]
    pub fn at(mut self, span: &Span) -> Self {
        self.place.get_or_insert_with(|| Box::new(span.place()));
        self
    }

    /// Says what sort of fault it is.
    #[must_use]
    pub fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Says what to do.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Shows a second place.
    #[must_use]
    pub fn note(mut self, span: &Span, message: impl Into<String>) -> Self {
        self.related.push(Self { severity: Severity::Note, ..span.error(message) });
        self
    }

    /// Suggests the candidate nearest to a name that was not found, or else lists a few.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        let candidates: Vec<S> = candidates.into_iter().collect();
        let names = || candidates.iter().map(AsRef::as_ref);
        match nearest_name(name, names()) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None if candidates.is_empty() => self,
            None => {
                let listed: Vec<_> = names().take(12).map(|name| format!("`{name}`")).collect();
                let more = if candidates.len() > listed.len() { ", ..." } else { "" };
                self.help(format!("the choices are {}{more}", listed.join(", ")))
            }
        }
    }

    /// Makes it a warning.
    #[must_use]
    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
fn nearest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(CONTEXT).collect();
    candidates
        .into_iter()
        .take(MAX_CANDIDATES)
        .filter_map(|candidate| {
            let lower: String = candidate.chars().take(CONTEXT).flat_map(char::to_lowercase).collect();
            let likeness = strsim::normalized_damerau_levenshtein(&name, &lower);
            (likeness >= 0.5 || (name.len() >= 3 && lower.contains(&name))).then_some((likeness, candidate))
        })
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        match self.place.as_deref() {
            None => write!(f, "{severity}: {}", self.message)?,
            Some(Place { file, line: None, .. }) => write!(f, "{file}: {severity}: {}", self.message)?,
            Some(Place { file, line: Some(line), source, column, length }) => {
                // Tabs stay tabs, so that the marks line up at any tab width.
                let indent: String = source.chars().take(*column).map(|c| if c == '\t' { c } else { ' ' }).collect();
                let source: String =
                    source.chars().map(|c| if c.is_control() && c != '\t' { ' ' } else { c }).collect();
                writeln!(f, "{file}:{line}: {severity}: {}", self.message)?;
                write!(f, "{line:>6} | {source}\n       | {indent}{}", "^".repeat((*length).max(1)))?;
            }
        }
        if let Some(help) = &self.help {
            write!(f, "\n  help: {help}")?;
        }
        self.related.iter().try_for_each(|related| write!(f, "\n{related}"))
    }
}

impl std::error::Error for Diagnostic {}
