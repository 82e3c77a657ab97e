//! Copies a compilation unit's own text, with the includes that the preprocessor followed spliced in.
//!
//! Conditionals and macros stay for the driver to resolve.

use std::iter::Peekable;
use std::slice::Iter;
use std::sync::Arc;

use super::Precision;
use super::text::Text;
use crate::source::{Diagnostic, Span};
use crate::syntax::{Origin, Store, Token, Unit, lex, line_end};

/// The types to which ESSL gives less than `highp` by default.
const HIGH_DEFAULTS: &str = "precision highp int; precision highp sampler2D; precision highp samplerCube; ";
/// Built-in inputs that are `mediump` and cannot be declared otherwise. Each use goes through [`RAISER`].
const LOW_BUILT_INS: [&str; 2] = ["gl_FragCoord", "gl_PointCoord"];
const RAISER: &str = "highp vec2 shaderproofHigh(highp vec2 _v) { return _v; } \
    highp vec4 shaderproofHigh(highp vec4 _v) { return _v; } ";

/// Whether an extension only announces `#include`, which the driver never sees.
pub(super) fn is_ours(extension: &str) -> bool {
    matches!(
        extension,
        "GL_ARB_shading_language_include" | "GL_GOOGLE_include_directive" | "GL_GOOGLE_cpp_style_line_directive"
    )
}

/// The text of `span`, which `unit` was preprocessed from.
pub(super) fn unit(
    store: &Store,
    span: &Span,
    unit: &Unit,
    defines: &[(String, String)],
    precision: Precision,
) -> Result<Text, Diagnostic> {
    let mut files = [span].into_iter().chain(unit.inclusions.iter().map(|(_, file)| file));
    let raises_precision = precision == Precision::High && unit.version.is_es();
    let mut splicer = Splicer {
        store,
        unit,
        inclusions: unit.inclusions.iter().peekable(),
        defines: Some(defines),
        first_code: unit.tokens.first().map(|token| token.origin).filter(|_| raises_precision),
        raises_precision,
        numbers_lines: files.any(|file| file.text().contains("__LINE__")),
        text: Text::default(),
    };
    splicer.file(span)?;
    Ok(splicer.text)
}

struct Splicer<'s, 'a> {
    store: &'s Store,
    unit: &'s Unit<'a>,
    /// The includes that are still to come.
    inclusions: Peekable<Iter<'s, (Origin<'a>, Span)>>,
    /// `None` once they are written.
    defines: Option<&'s [(String, String)]>,
    /// Where [`HIGH_DEFAULTS`] go, until they are written.
    first_code: Option<Origin<'a>>,
    raises_precision: bool,
    /// Whether the code can tell its line numbers, so that they must outlast what is spliced in.
    numbers_lines: bool,
    text: Text,
}

fn is_same_place(a: Origin, b: Origin) -> bool {
    Arc::ptr_eq(a.file, b.file) && a.start == b.start
}

fn is_low_precision(word: &str) -> bool {
    matches!(word, "lowp" | "mediump")
}

impl Splicer<'_, '_> {
    fn file(&mut self, span: &Span) -> Result<(), Diagnostic> {
        let tokens = lex(self.store, span)?;
        let mut copied = span.range().start;
        if self.defines.is_none() {
            self.resume(span, copied);
        }
        let mut at = 0;
        while at < tokens.len() {
            let line = &tokens[at..line_end(&tokens, at)];
            at += line.len();
            copied = self.line(span, line, copied)?;
        }
        self.text.copy(span, copied..span.range().end);
        Ok(())
    }

    /// Writes what changes in one logical line. Takes and gives the offset up to which the file is copied.
    fn line(&mut self, span: &Span, line: &[Token], mut copied: usize) -> Result<usize, Diagnostic> {
        let start = line[0].origin.start as usize;
        let end = line[line.len() - 1].origin.end as usize;
        let words: Vec<_> = line.iter().take(3).map(|token| token.text).collect();
        match words[..] {
            ["#", "version", ..] if self.defines.is_some() => {
                self.text.copy(span, copied..end);
                self.write_defines(&line[0].span());
                self.resume(span, end);
                return Ok(end);
            }
            ["#", "include", ..] => {
                self.text.copy(span, copied..start);
                if let Some((_, file)) = self.inclusions.next_if(|(at, _)| is_same_place(*at, line[1].origin)) {
                    self.file(file)?;
                    self.resume(span, end);
                }
                return Ok(end);
            }
            ["#", "pragma", "once"] => {
                self.text.copy(span, copied..start);
                return Ok(end);
            }
            ["#", "extension", name] if is_ours(name) => {
                self.text.copy(span, copied..start);
                return Ok(end);
            }
            _ => {}
        }
        if self.defines.is_some() {
            self.text.copy(span, copied..start);
            copied = start;
            self.write_version(&line[0].span());
            self.write_defines(&line[0].span());
            self.resume(span, start);
        }
        let declares_invariance = words[0] == "invariant";
        for token in line {
            let start = token.origin.start as usize;
            if self.first_code.take_if(|first| is_same_place(*first, token.origin)).is_some() {
                self.text.copy(span, copied..start);
                self.text.add(HIGH_DEFAULTS, &token.span());
                if self.unit.tokens.iter().any(|token| LOW_BUILT_INS.contains(&token.text)) {
                    self.text.add(RAISER, &token.span());
                }
                copied = start;
            }
            let raised = match token.text {
                _ if !self.raises_precision => continue,
                word if is_low_precision(word) => "highp".to_owned(),
                name if LOW_BUILT_INS.contains(&name) && !declares_invariance => format!("shaderproofHigh({name})"),
                _ => continue,
            };
            self.text.copy(span, copied..start);
            self.text.add(&raised, &token.span());
            copied = token.origin.end as usize;
        }
        Ok(copied)
    }

    /// States the version of a source that does not start with one.
    fn write_version(&mut self, position: &Span) {
        let number = self.unit.version.number;
        let profile = if self.unit.version.is_es() && number >= 300 { " es" } else { "" };
        self.text.start_line();
        self.text.add(&format!("#version {number}{profile}\n"), position);
    }

    fn write_defines(&mut self, position: &Span) {
        for (name, value) in self.defines.take().unwrap_or_default() {
            let is_raised = self.raises_precision && is_low_precision(value.trim());
            let value = if is_raised { "highp" } else { value };
            self.text.start_line();
            self.text.add(&format!("#define {name} {}\n", value.replace('\n', " ")), position);
        }
    }

    /// Starts a line on which `span` goes on from `offset`.
    fn resume(&mut self, span: &Span, offset: usize) {
        self.text.start_line();
        if self.numbers_lines {
            let position = span.file().span(offset..offset);
            let number = position.line() - span.line() + 1;
            // Before GLSL 3.30 the number is that of the directive's own line.
            let number = if self.unit.version.at_least(330, 100) { number } else { number - 1 };
            self.text.add(&format!("#line {number}\n"), &position);
        }
    }
}
