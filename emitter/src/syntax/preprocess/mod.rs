//! The C preprocessor, with GLSL's `#version` and `#extension`.
//!
//! Tokens in, tokens out. Reads files only through [`Includes`].

mod condition;
mod macros;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use self::macros::Macros;
pub use self::macros::{MAX_EXPANSION_TOKENS, MAX_MACRO_NESTING};
use super::{Includes, Kind, MAX_TOKENS, Origin, Store, Token, Version, lex, lex_text, line_end, spell};
use crate::source::{Diagnostic, ErrorKind, SourceFile, Span};

/// The deepest chain of `#include`s.
pub const MAX_INCLUDE_DEPTH: usize = 64;

/// The macro that a `.shader` file leaves for the linker to give a value.
pub(crate) const BATCH_SIZE: &str = "BATCH_SIZE";

/// Whose rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    /// GLSL and ESSL, with their version's macros.
    Glsl,
    /// `.shader` files: nothing predefined but [`BATCH_SIZE`], which stays a word; an empty macro
    /// is 1 in `#if`; `#version`, `#extension`, `#pragma` and `#line` are dropped.
    Shader,
}

/// One preprocessed compilation unit.
pub(crate) struct Unit<'a> {
    pub tokens: Vec<Token<'a>>,
    pub version: Version,
    /// The names in its `#extension` lines, other than `disable` ones, and whether each is required.
    pub extensions: Vec<(Token<'a>, bool)>,
    /// Whether it has `#pragma STDGL invariant(all)`.
    pub all_invariant: bool,
    /// Each `#include` that was followed, in order, and its file.
    pub inclusions: Vec<(Origin<'a>, Span)>,
}

/// Preprocesses one unit, whose tokens may come from any number of files. `start` is where it begins.
pub(crate) fn preprocess<'a>(
    store: &'a Store,
    tokens: &[Token<'a>],
    start: Origin<'a>,
    language: Language,
    defines: &[(String, String)],
    includes: &mut Includes,
) -> Result<Unit<'a>, Diagnostic> {
    let mut macros = Macros::new(store, language);
    macros.line_shift = 1 - start.line() as i64;
    for (name, value) in defines {
        let file = SourceFile::new("<command line>", &format!("{name} {value}"));
        let tokens = lex(store, &file.whole())?;
        macros.define(tokens.first().ok_or_else(|| Diagnostic::new("a macro definition has no name"))?, &tokens)?;
    }
    let unit = Unit {
        tokens: Vec::new(),
        version: macros.version,
        extensions: Vec::new(),
        all_invariant: false,
        inclusions: Vec::new(),
    };
    let mut preprocessor = Preprocessor { store, includes, macros, unit, lexed: HashMap::new(), once: HashSet::new() };
    preprocessor.file(tokens, 0)?;
    Ok(preprocessor.unit)
}

/// An open `#if`.
struct Conditional<'a> {
    opened: Token<'a>,
    /// Whether the current branch is kept.
    active: bool,
    /// Whether no later branch can be kept.
    settled: bool,
    after_else: bool,
}

struct Preprocessor<'a, 'i, 'o> {
    store: &'a Store,
    includes: &'i mut Includes<'o>,
    macros: Macros<'a>,
    unit: Unit<'a>,
    lexed: HashMap<(*const SourceFile, usize), Rc<Vec<Token<'a>>>>,
    /// Files that said `#pragma once`.
    once: HashSet<PathBuf>,
}

impl<'a> Preprocessor<'a, '_, '_> {
    fn file(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<(), Diagnostic> {
        let mut open: Vec<Conditional> = Vec::new();
        // Text is expanded only when a directive could change its meaning, so that a macro's
        // arguments may hold conditionals.
        let mut pending = Vec::new();
        let mut at = 0;
        while at < tokens.len() {
            let line = &tokens[at..line_end(tokens, at)];
            at += line.len();
            let active = open.last().is_none_or(|conditional| conditional.active);
            match line {
                [first, ..] if !first.starts_directive() && active => pending.extend_from_slice(line),
                [first, name, rest @ ..] if first.starts_directive() => {
                    let is_conditional = self.conditional(name, rest, active, &mut open)?;
                    if active && !is_conditional {
                        self.flush(&mut pending)?;
                        self.directive(name, rest, depth)?;
                    }
                }
                _ => {}
            }
        }
        match open.pop() {
            Some(Conditional { opened, .. }) => Err(opened.error(format!("this `#{}` has no `#endif`", opened.text))),
            None => self.flush(&mut pending),
        }
    }

    fn flush(&mut self, pending: &mut Vec<Token<'a>>) -> Result<(), Diagnostic> {
        self.macros.expand_into(pending, &mut self.unit.tokens)?;
        pending.clear();
        Ok(())
    }

    /// Follows a conditional directive, or returns false if it is another kind.
    fn conditional(
        &mut self,
        name: &Token<'a>,
        rest: &[Token<'a>],
        active: bool,
        open: &mut Vec<Conditional<'a>>,
    ) -> Result<bool, Diagnostic> {
        let unmatched = || name.error(format!("this `#{}` has no `#if`", name.text));
        match name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = active
                    && match name.text {
                        "if" => self.macros.evaluate(name, rest)? != 0,
                        test => self.macros.is_defined(macro_name(name, rest)?.text) == (test == "ifdef"),
                    };
                open.push(Conditional { opened: *name, active: holds, settled: holds || !active, after_else: false });
            }
            "elif" | "else" => {
                let conditional = open.last_mut().ok_or_else(unmatched)?;
                if conditional.after_else {
                    return Err(name.error(format!("this `#{}` follows an `#else`", name.text)));
                }
                conditional.after_else = name.text == "else";
                conditional.active =
                    !conditional.settled && (conditional.after_else || self.macros.evaluate(name, rest)? != 0);
                conditional.settled |= conditional.active;
            }
            "endif" => {
                open.pop().ok_or_else(unmatched)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn directive(&mut self, name: &Token<'a>, rest: &[Token<'a>], depth: usize) -> Result<(), Diagnostic> {
        match name.text {
            "define" => self.macros.define(name, rest)?,
            "undef" => self.macros.undefine(macro_name(name, rest)?.text),
            "include" => self.include(name, rest, depth)?,
            "error" => return Err(name.error(format!("#error {}", spell(rest)))),
            "version" | "extension" | "pragma" | "line" if self.macros.language == Language::Shader => {}
            "version" if !self.unit.tokens.is_empty() => {
                return Err(name.error("`#version` must come before the code"));
            }
            "version" => {
                self.unit.version = Version::parse(name, rest)?;
                self.macros.version = self.unit.version;
            }
            "extension" => self.extension(name, rest)?,
            "pragma" => match spell(rest).replace(' ', "").as_str() {
                "once" => drop(self.once.insert(identity(name.origin.file))),
                "STDGLinvariant(all)" => self.unit.all_invariant = true,
                _ => {}
            },
            "line" => self.macros.renumber(name, rest)?,
            other => return Err(name.error(format!("`#{other}` is not a preprocessor directive"))),
        }
        Ok(())
    }

    fn extension(&mut self, directive: &Token<'a>, rest: &[Token<'a>]) -> Result<(), Diagnostic> {
        match rest {
            [name, Token { text: ":", .. }, Token { text: behaviour @ ("require" | "enable" | "warn"), .. }] => {
                if name.text != "all" {
                    self.unit.extensions.push((*name, *behaviour == "require"));
                }
                Ok(())
            }
            [_, Token { text: ":", .. }, Token { text: "disable", .. }] => Ok(()),
            _ => Err(directive.error("expected `#extension NAME : require`, `enable`, `warn` or `disable`")),
        }
    }

    fn include(&mut self, directive: &Token<'a>, rest: &[Token<'a>], depth: usize) -> Result<(), Diagnostic> {
        let span = self.included_file(directive, rest)?;
        if !self.once.is_empty() && self.once.contains(&identity(span.file())) {
            return Ok(());
        }
        if depth == MAX_INCLUDE_DEPTH {
            return Err(directive
                .error(format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"))
                .of_kind(ErrorKind::Limit)
                .help("a file that includes itself, directly or not, needs an include guard or `#pragma once`"));
        }
        let key = (Arc::as_ptr(span.file()), span.range().start);
        let tokens = match self.lexed.get(&key) {
            Some(tokens) => Rc::clone(tokens),
            None => Rc::new(lex(self.store, &span)?),
        };
        self.lexed.insert(key, Rc::clone(&tokens));
        // Finding even an empty file costs about as much as this many tokens.
        self.macros.spend(directive, tokens.len() + 64)?;
        self.unit.inclusions.push((directive.origin, span.clone()));
        let outer = std::mem::replace(&mut self.macros.line_shift, 1 - span.line() as i64);
        self.file(&tokens, depth + 1)?;
        self.macros.line_shift = outer;
        Ok(())
    }

    fn included_file(&mut self, directive: &Token<'a>, rest: &[Token<'a>]) -> Result<Span, Diagnostic> {
        let mut expanded = Vec::new();
        if rest.first().is_some_and(Token::is_word) {
            self.macros.expand_into(rest, &mut expanded)?;
        }
        let (name, beside) = match if expanded.is_empty() { rest } else { &expanded } {
            [Token { kind: Kind::Quoted, text, .. }] => {
                (text.trim_matches('"').to_owned(), Some(directive.origin.file.folder()))
            }
            [Token { text: "<", .. }, name @ .., Token { text: ">", .. }] => (spell(name), None),
            _ => return Err(directive.error("expected `#include \"FILE\"` or `#include <FILE>`")),
        };
        self.includes.find(&name, beside).map_err(|error| match error.place {
            Some(_) => error.note(&rest[0].span(), "included here"),
            None => error.at(&rest[0].span()),
        })
    }
}

/// The same for every path to one file.
fn identity(file: &SourceFile) -> PathBuf {
    file.path().canonicalize().unwrap_or_else(|_| file.path().to_owned())
}

fn macro_name<'t, 'a>(directive: &Token, rest: &'t [Token<'a>]) -> Result<&'t Token<'a>, Diagnostic> {
    rest.first().filter(|name| name.is_word()).ok_or_else(|| directive.error("expected the name of a macro"))
}
