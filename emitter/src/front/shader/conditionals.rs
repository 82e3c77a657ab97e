//! Resolves the conditionals that the stage alone decides, so that pruning sees each stage's own text.

use std::ops::Range;

use super::text::{append_line, depth_change, directive, lines};
use crate::source::Diagnostic;
use crate::syntax::{Includes, Language, Store, Token, lex_text, preprocess, spell};

/// The macros of the vertex and the fragment stage.
pub(super) const STAGE_MACROS: [&str; 2] = ["VERTEX_STAGE", "FRAGMENT_STAGE"];

/// The `#` lines of one conditional.
pub(super) struct Conditional {
    open: Range<usize>,
    has_elif: bool,
    otherwise: Option<Range<usize>>,
    close: Range<usize>,
}

/// Every conditional, in the order in which they open.
pub(super) fn pair_up(tokens: &[Token]) -> Result<Vec<Conditional>, Diagnostic> {
    let mut all = Vec::<Conditional>::new();
    let mut open = Vec::new();
    for line in lines(tokens) {
        let error = |fault: &str| tokens[line.start + 1].error(format!("unbalanced conditionals: this one {fault}"));
        match directive(&tokens[line.clone()]) {
            Some("if" | "ifdef" | "ifndef") => {
                open.push(all.len());
                all.push(Conditional { open: line.clone(), has_elif: false, otherwise: None, close: line });
            }
            Some(name @ ("elif" | "else" | "endif")) => {
                let current = &mut all[*open.last().ok_or_else(|| error("has no `#if`"))?];
                match name {
                    "endif" => {
                        current.close = line;
                        open.pop();
                    }
                    _ if current.otherwise.is_some() => return Err(error("follows an `#else`")),
                    "else" => current.otherwise = Some(line),
                    _ => current.has_elif = true,
                }
            }
            _ => {}
        }
    }
    match open.pop() {
        Some(last) => Err(tokens[all[last].open.start + 1].error("unbalanced conditionals: this one has no `#endif`")),
        None => Ok(all),
    }
}

/// `tokens` without the directives and losing branches of the conditionals that `stage_macro` decides.
pub(super) fn resolve<'a>(
    store: &'a Store,
    tokens: &[Token<'a>],
    stage_macro: &str,
    includes: &mut Includes,
) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut dropped = Vec::new();
    for Conditional { open, otherwise, close, .. } in pair_up(tokens)?.into_iter().filter(|it| !it.has_elif) {
        match decide(store, &tokens[open.clone()], stage_macro, includes)? {
            Some(true) => dropped.extend([open, otherwise.map_or(close.start, |line| line.start)..close.end]),
            Some(false) => dropped.extend([open.start..otherwise.map_or(close.start, |line| line.end), close]),
            None => {}
        }
    }
    dropped.sort_by_key(|range| range.start);
    let mut kept = Vec::new();
    let mut at = 0;
    for range in dropped {
        append_line(&mut kept, &tokens[at..range.start.max(at)]);
        at = at.max(range.end);
    }
    append_line(&mut kept, &tokens[at..]);
    Ok(kept)
}

/// Whether the condition on an opening line holds, if the stage alone decides that.
fn decide<'a>(
    store: &'a Store,
    line: &[Token<'a>],
    stage_macro: &str,
    includes: &mut Includes,
) -> Result<Option<bool>, Diagnostic> {
    let (name, condition) = (line[1], &line[2..]);
    let mut holds = |term: &[Token]| {
        let mut macros = term.iter().filter(|token| token.is_word() && token.text != "defined").peekable();
        if macros.peek().is_none() || !macros.all(|word| STAGE_MACROS.contains(&word.text)) {
            return Ok(None);
        }
        let test = lex_text(store, &format!("#{} {}\nholds\n#endif", name.text, spell(term)), name.origin)?;
        let defines = [(stage_macro.to_owned(), "1".to_owned())];
        preprocess(store, &test, name.origin, Language::Shader, &defines, includes)
            .map(|unit| Some(!unit.tokens.is_empty()))
    };
    if let Some(whole) = holds(condition)? {
        return Ok(Some(whole));
    }
    let mut depth = 0;
    let mut is_chain = true;
    let is_and = |token: &Token| {
        depth += depth_change(token);
        is_chain &= depth > 0 || !matches!(token.text, "||" | "^^" | "?");
        depth == 0 && token.text == "&&"
    };
    let terms: Vec<_> = condition.split(is_and).collect();
    for term in terms.into_iter().filter(|_| is_chain) {
        if holds(term)? == Some(false) {
            return Ok(Some(false));
        }
    }
    Ok(None)
}
