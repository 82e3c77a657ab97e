//! Tokens, and the store that keeps their text alive.

use std::sync::Arc;

use typed_arena::Arena;

use crate::source::{Diagnostic, ErrorKind, SourceFile, Span};

/// Owns the files and made-up text that tokens borrow. One serves one translation.
#[derive(Default)]
pub(crate) struct Store {
    files: Arena<Arc<SourceFile>>,
    text: Arena<u8>,
}

impl Store {
    pub fn file(&self, file: &Arc<SourceFile>) -> &Arc<SourceFile> {
        self.files.alloc(Arc::clone(file))
    }

    pub fn text(&self, text: &str) -> &str {
        self.text.alloc_str(text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or keyword.
    Word,
    /// A preprocessing number, which need not be a valid literal.
    Number,
    /// Text in double quotes, with the quotes.
    Quoted,
    /// An operator or separator, `#` and `##` included.
    Punct,
    /// A character that GLSL does not have: an error only if it reaches the parser.
    Other,
}

/// The white space before a token. A comment counts as one blank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gap {
    /// Line ends, not counting those that are continued or inside a block comment.
    pub newlines: u8,
    /// Blanks since the last token or line end.
    pub blanks: u8,
    /// Whether the blanks were tabs.
    pub tabs: bool,
}

impl Gap {
    pub const NEWLINE: Self = Self { newlines: 1, blanks: 0, tabs: false };

    pub fn is_empty(self) -> bool {
        self.newlines == 0 && self.blanks == 0
    }
}

/// Where a token was written: a [`Span`] that is free to copy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin<'a> {
    pub file: &'a Arc<SourceFile>,
    pub start: u32,
    pub end: u32,
}

impl<'a> Origin<'a> {
    pub fn start_of(store: &'a Store, span: &Span) -> Self {
        let start = span.range().start as u32;
        Self { file: store.file(span.file()), start, end: start }
    }

    pub fn span(self) -> Span {
        self.file.span(self.start as usize..self.end as usize)
    }

    pub fn line(self) -> usize {
        self.file.line_of(self.start as usize)
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        self.span().error(message)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    /// Its spelling, with line continuations removed.
    pub text: &'a str,
    pub gap: Gap,
    /// For a token from a macro's body, where the macro was used.
    pub origin: Origin<'a>,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    /// Whether it is first on its logical line.
    pub fn starts_line(&self) -> bool {
        self.gap.newlines > 0
    }

    /// Whether it is the `#` that opens a directive.
    pub fn starts_directive(&self) -> bool {
        self.starts_line() && self.text == "#"
    }

    pub fn span(&self) -> Span {
        self.origin.span()
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.origin.error(message)
    }

    /// A link error about this declaration, which shows the one that it is at odds with.
    pub fn conflict(&self, other: &Token, message: impl Into<String>) -> Diagnostic {
        self.error(message).of_kind(ErrorKind::Unlinkable).note(&other.span(), "this is the other declaration")
    }
}

/// The index just past the logical line that holds `tokens[at]`.
pub(crate) fn line_end(tokens: &[Token], at: usize) -> usize {
    (at + 1..tokens.len()).find(|&next| tokens[next].starts_line()).unwrap_or(tokens.len())
}

/// The tokens as one line of text.
pub(crate) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if !text.is_empty() && !token.gap.is_empty() {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}
