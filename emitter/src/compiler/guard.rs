//! Holds text that our own parser does not read, such as HLSL, to its limits. The compilers have none:
//! they would expand macros without end, or recurse off their stacks.

use crate::source::Span;
use crate::syntax::{
    Includes, Kind, Language, MAX_CHAIN, MAX_NESTING, Origin, Store, Token, lex, line_end, preprocess,
};
use crate::{Diagnostic, ErrorKind, Options};

/// Any other fault is left to the compiler.
pub(super) fn check(text: &Span, options: &Options, includes: &mut Includes<'_>) -> Result<(), Diagnostic> {
    let store = Store::default();
    match preprocessed(&store, text, &options.defines, includes)? {
        Some(tokens) => check_depth(&tokens),
        None => check_depth(&lex(&store, text)?),
    }
}

/// `None` if our preprocessor refuses the text for anything but a limit.
pub(super) fn preprocessed<'a>(
    store: &'a Store,
    text: &Span,
    defines: &[(String, String)],
    includes: &mut Includes<'_>,
) -> Result<Option<Vec<Token<'a>>>, Diagnostic> {
    match preprocess(store, &lex(store, text)?, Origin::start_of(store, text), Language::Glsl, defines, includes) {
        Ok(unit) => Ok(Some(unit.tokens)),
        Err(error) if error.kind == ErrorKind::Limit => Err(error),
        Err(_) => Ok(None),
    }
}

pub(super) fn without_directives<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    let mut at = 0;
    while let Some(first) = tokens.get(at) {
        let end = line_end(tokens, at);
        if !first.starts_directive() {
            kept.extend_from_slice(&tokens[at..end]);
        }
        at = end;
    }
    kept
}

pub(super) fn check_depth(tokens: &[Token<'_>]) -> Result<(), Diagnostic> {
    // For each open bracket, the links so far in a chain of operators, calls or `else`s.
    let mut chains = vec![0];
    let mut open_links = 0;
    for (at, token) in tokens.iter().enumerate() {
        let continues = tokens.get(at + 1).is_some_and(|next| next.text == "else");
        if matches!(token.text, ")" | "]" | "}") && chains.len() > 1 {
            open_links -= chains.pop().unwrap_or(0);
        }
        let Some(chain) = chains.last_mut() else { break };
        match token.text {
            ";" | "," | "}" if !continues => open_links -= std::mem::take(chain),
            ")" | "]" | "}" | ";" => {}
            _ if token.kind == Kind::Punct => {
                *chain += 1;
                open_links += 1;
            }
            _ => {}
        }
        if matches!(token.text, "(" | "[" | "{") {
            chains.push(0);
        }
        if chains.len() > MAX_NESTING {
            return Err(token
                .error(format!("brackets nest deeper than the limit of {MAX_NESTING}"))
                .of_kind(ErrorKind::Limit));
        }
        if open_links > MAX_CHAIN {
            return Err(token
                .error(format!("this chain of operations is longer than the limit of {MAX_CHAIN}"))
                .of_kind(ErrorKind::Limit));
        }
    }
    Ok(())
}
