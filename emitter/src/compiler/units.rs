//! Joins the compilation units of one stage of Vulkan GLSL, since shaderc takes only one text.

use std::collections::HashSet;
use std::ops::Range;

use super::messages::line_in;
use crate::Diagnostic;
use crate::source::Span;
use crate::syntax::{Store, Token, lex, line_end};

pub(super) struct Joined<'a> {
    pub text: String,
    /// Each unit, and the line of `text` at which it starts.
    starts: Vec<(usize, &'a Span)>,
}

impl<'a> Joined<'a> {
    /// One unit stays as it is. Several get the highest `#version` among them, and lose the
    /// declarations that an earlier one has made in the same words.
    pub fn new(units: &'a [Span]) -> Result<Self, Diagnostic> {
        if let [unit] = units {
            return Ok(Self { text: unit.text().into(), starts: vec![(1, unit)] });
        }
        let store = Store::default();
        let mut body = String::new();
        let mut starts = Vec::new();
        let mut line = 2;
        let mut version = String::new();
        let mut declared = HashSet::new();
        for unit in units {
            let tokens = lex(&store, unit)?;
            let mut own = Vec::new();
            let mut at = unit.range().start;
            for range in statements(&tokens) {
                let words: Vec<&str> = tokens[range.clone()].iter().map(|token| token.text).collect();
                let is_version = words.starts_with(&["#", "version"]);
                if is_version {
                    version = version.max(format!("#{}", words[1..].join(" ")));
                }
                if is_version || words[0] != "#" && declared.contains(&words) {
                    let (start, end) =
                        (tokens[range.start].origin.start as usize, tokens[range.end - 1].origin.end as usize);
                    body += &unit.file().text()[at..start];
                    body.extend(unit.file().text()[start..end].matches('\n'));
                    at = end;
                }
                own.push(words);
            }
            declared.extend(own);
            body += &unit.file().text()[at..unit.range().end];
            body.push('\n');
            starts.push((line, unit));
            line += unit.text().matches('\n').count() + 1;
        }
        Ok(Self { text: format!("{version}\n{body}"), starts })
    }

    /// The user's line behind a line of `text`.
    pub fn origin(&self, line: usize) -> Option<Span> {
        let &(start, unit) = self.starts.iter().rfind(|(start, _)| *start <= line)?;
        Some(line_in(unit, line - start + 1))
    }
}

/// The directives, and the global declarations that end in `;` and lie outside every `#if`.
fn statements(tokens: &[Token<'_>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    let mut start = 0;
    let mut braces = 0usize;
    let mut conditionals = 0usize;
    let mut in_function = false;
    while let Some(token) = tokens.get(at) {
        at += 1;
        match token.text {
            "#" if token.starts_line() => {
                let directive = at - 1..line_end(tokens, at - 1);
                match tokens.get(at).map(|name| name.text) {
                    Some("if" | "ifdef" | "ifndef") => conditionals += 1,
                    Some("endif") => conditionals = conditionals.saturating_sub(1),
                    _ => {}
                }
                at = directive.end;
                if start == directive.start {
                    start = at;
                    found.push(directive);
                }
            }
            "{" => {
                in_function |= braces == 0 && at >= 2 && tokens[at - 2].text == ")";
                braces += 1;
            }
            "}" => {
                braces = braces.saturating_sub(1);
                if braces == 0 && std::mem::take(&mut in_function) {
                    start = at;
                }
            }
            ";" if braces == 0 => {
                found.extend((conditionals == 0).then_some(start..at));
                start = at;
            }
            _ => {}
        }
    }
    found
}
