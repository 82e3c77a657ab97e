//! Splits a script at its `[headers]`.

use std::sync::Arc;

use crate::emitter::reflection::Stage;
use crate::emitter::source::{SourceFile, Span};
use crate::formats::script::{Literals, Result, Words, invalid};
use crate::scene::MAX_STEPS;

/// The most `[sections]` in a script.
pub const MAX_SECTIONS: usize = 4096;

/// A header and the text up to the next one.
pub(super) struct Section {
    /// What stands between the brackets.
    pub name: Span,
    pub body: Span,
}

impl Section {
    /// For a shader section, its stage and the words after `shader`.
    pub fn shader(&self) -> Option<(Stage, &str)> {
        let (stage, form) = self.name.text().split_once(" shader")?;
        Some((Stage::OPENGL.into_iter().find(|known| known.to_string() == stage)?, form.trim()))
    }
}

pub(super) struct Sections {
    /// The text before the first header.
    pub preamble: Span,
    pub all: Vec<Section>,
}

impl Sections {
    pub fn split(file: &Arc<SourceFile>) -> Result<Self> {
        let mut headers = Vec::new();
        let mut at = 0;
        for line in file.text().split_inclusive('\n') {
            // `[[` opens an attribute in a shader.
            if line.starts_with('[') && !line.starts_with("[[") {
                let Some(close) = line.find(']') else {
                    return invalid(&file.span(at..at + 1), "this section header has no `]`");
                };
                if headers.len() == MAX_SECTIONS {
                    let message = format!("the script has more than the limit of {MAX_SECTIONS} sections");
                    return invalid(&file.span(at..at + close), message);
                }
                headers.push((at, file.span(at + 1..at + close), at + line.len()));
            }
            at += line.len();
        }
        if headers.is_empty() {
            return invalid(&file.line(1), "the script has no `[section]`");
        }
        let ends = headers.iter().skip(1).map(|header| header.0).chain([at]);
        let all = headers
            .iter()
            .zip(ends)
            .map(|((_, name, start), end)| Section { name: name.clone(), body: file.span(*start..end) });
        Ok(Self { preamble: file.span(0..headers[0].0), all: all.collect() })
    }

    /// The text of each section of this name.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Span> {
        self.all.iter().filter(move |section| section.name.text() == name).map(|section| &section.body)
    }

    pub fn is_piglit(&self) -> bool {
        let names_gl =
            |line: &str| matches!(line.trim_start().split([' ', '\t', '<', '>', '=']).next(), Some("GL" | "GLSL"));
        self.named("require").any(|body| body.text().lines().any(names_gl))
    }

    /// Calls `statement` at the start of each line of each section of this name.
    pub fn each_line(
        &self,
        name: &str,
        literals: Literals,
        mut statement: impl FnMut(&mut Words) -> Result<()>,
    ) -> Result<()> {
        let lines = self.named(name).flat_map(|body| body.text().lines().map(move |line| (body, line)));
        let mut statements = lines.filter(|(_, line)| line.trim_start().starts_with(|first| first != '#'));
        if let Some((body, _)) = statements.nth(MAX_STEPS) {
            return invalid(body, format!("`[{name}]` has more than the limit of {MAX_STEPS} lines"));
        }
        for body in self.named(name) {
            let mut words = Words::new(body, literals);
            while words.next_statement() {
                statement(&mut words)?;
                words.end_line()?;
            }
        }
        Ok(())
    }
}
