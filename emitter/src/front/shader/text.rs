//! Looks at tokens that have not been preprocessed: includes, `#` lines, brackets and mentions.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::source::{Diagnostic, ErrorKind, SourceFile, Span};
use crate::syntax::{Gap, Includes, Kind, MAX_TOKENS, Store, Token, lex, line_end, spell};

/// The deepest chain of `#include`s in a `.shader` file.
pub const MAX_SHADER_INCLUDE_DEPTH: usize = 8;

/// The tokens of a file, with each `#include` replaced whatever `#if` surrounds it.
pub(super) fn read<'a>(store: &'a Store, file: &Span, includes: &mut Includes) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut reader = Reader { store, includes, lexed: HashMap::new(), tokens: Vec::new(), spent: 0 };
    reader.append(&lex(store, file)?, 0)?;
    Ok(reader.tokens)
}

struct Reader<'a, 'i, 'o> {
    store: &'a Store,
    includes: &'i mut Includes<'o>,
    lexed: HashMap<(*const SourceFile, usize), Rc<Vec<Token<'a>>>>,
    tokens: Vec<Token<'a>>,
    spent: usize,
}

impl<'a> Reader<'a, '_, '_> {
    fn append(&mut self, tokens: &[Token<'a>], depth: usize) -> Result<(), Diagnostic> {
        for line in lines(tokens).map(|line| &tokens[line]) {
            let (name, beside) = match line {
                _ if directive(line) != Some("include") => {
                    self.tokens.extend_from_slice(line);
                    continue;
                }
                [_, _, path @ Token { kind: Kind::Quoted, .. }] => {
                    (path.text.trim_matches('"').to_owned(), Some(path.origin.file.folder()))
                }
                [_, _, Token { text: "<", .. }, name @ .., Token { text: ">", .. }] => (spell(name), None),
                _ => return Err(line[1].error("expected `#include \"FILE\"`")),
            };
            let at = line[2].span();
            if depth == MAX_SHADER_INCLUDE_DEPTH {
                return Err(at
                    .error(format!("includes nest deeper than the limit of {MAX_SHADER_INCLUDE_DEPTH}"))
                    .of_kind(ErrorKind::Limit));
            }
            let file = self.includes.find(&name, beside).map_err(|error| error.at(&at))?;
            let key = (Arc::as_ptr(file.file()), file.range().start);
            let included = match self.lexed.get(&key) {
                Some(included) => Rc::clone(included),
                None => Rc::new(lex(self.store, &file)?),
            };
            self.lexed.insert(key, Rc::clone(&included));
            // Even an empty file costs something to find.
            self.spent += included.len() + 16;
            if self.spent > MAX_TOKENS {
                return Err(at
                    .error(format!("the includes have more than the limit of {MAX_TOKENS} tokens"))
                    .of_kind(ErrorKind::Limit));
            }
            self.append(&included, depth + 1)?;
        }
        Ok(())
    }
}

/// Each logical line.
pub(super) fn lines<'t>(tokens: &'t [Token]) -> impl Iterator<Item = Range<usize>> + 't {
    let line = |start: usize| (start < tokens.len()).then(|| start..line_end(tokens, start));
    std::iter::successors(line(0), move |last| line(last.end))
}

/// The name of the directive that `tokens` starts with; empty for a lone `#`.
pub(super) fn directive<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let name = tokens.get(1).filter(|name| !name.starts_line());
    tokens.first()?.starts_directive().then(|| name.map_or("", |name| name.text))
}

/// How a directive changes the number of open conditionals.
pub(super) fn nesting_change(directive: &str) -> isize {
    isize::from(matches!(directive, "if" | "ifdef" | "ifndef")) - isize::from(directive == "endif")
}

/// The index of each token from `start` on that is not on a `#` line.
pub(super) fn code<'t>(tokens: &'t [Token], start: usize) -> impl Iterator<Item = usize> + 't {
    let skip_directives = |mut at: usize| {
        while tokens.get(at)?.starts_directive() {
            at = line_end(tokens, at);
        }
        Some(at)
    };
    std::iter::successors(skip_directives(start), move |at| skip_directives(at + 1))
}

/// How a token changes the number of open brackets of any kind.
pub(crate) fn depth_change(token: &Token) -> isize {
    isize::from(matches!(token.text, "(" | "[" | "{")) - isize::from(matches!(token.text, ")" | "]" | "}"))
}

/// The index of the `}` that closes the `{` at `open`.
pub(crate) fn closing_brace(tokens: &[Token], open: usize) -> Result<usize, Diagnostic> {
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += isize::from(tokens[at].text == "{") - isize::from(tokens[at].text == "}");
        depth == 0
    };
    code(tokens, open).find(closes).ok_or_else(|| tokens[open].error("unbalanced braces: this `{` is never closed"))
}

/// Whether the token is a word that does not follow a `.`.
pub(super) fn is_mention(tokens: &[Token], at: usize) -> bool {
    tokens[at].is_word() && (at == 0 || tokens[at - 1].text != ".")
}

/// The first mention of any of `names`.
pub(super) fn first_mention(tokens: &[Token], names: &[&str]) -> Option<usize> {
    (0..tokens.len()).find(|&at| names.contains(&tokens[at].text) && is_mention(tokens, at))
}

/// Appends `tokens` on a line of their own, so that they cannot continue a `#` line.
pub(super) fn append_line<'a>(to: &mut Vec<Token<'a>>, tokens: &[Token<'a>]) {
    if let Some((first, rest)) = tokens.split_first() {
        to.push(Token { gap: if first.starts_line() { first.gap } else { Gap::NEWLINE }, ..*first });
        to.extend_from_slice(rest);
    }
}

/// The names that a declaration gives to variables or members: `a` and `b` in `vec2 a[2] = …, b;`.
pub(super) fn declared_names<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();
    let mut last_word = None;
    let mut depth = 0;
    let mut in_initializer = false;
    for token in code(tokens, 0).map(|at| &tokens[at]) {
        match token.text {
            "," | ";" | "=" if depth == 0 => {
                names.extend(last_word.take());
                in_initializer = token.text == "=";
            }
            _ if depth == 0 && token.is_word() && !in_initializer => last_word = Some(token.text),
            "{" | "}" if depth <= 1 => last_word = None,
            _ => {}
        }
        depth += depth_change(token);
    }
    names
}
