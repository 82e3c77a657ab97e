//! Holds text that our own parser does not read, such as HLSL, to its limits. glslang has none:
//! it would expand macros without end, or recurse off its stack.

use crate::source::Span;
use crate::syntax::{Includes, Kind, Language, MAX_CHAIN, MAX_NESTING, Origin, Store, lex, preprocess};
use crate::{Diagnostic, ErrorKind, Options};

/// Any other fault is left to glslang.
pub(super) fn check(text: &Span, options: &Options, includes: &mut Includes<'_>) -> Result<(), Diagnostic> {
    let store = Store::default();
    let written = lex(&store, text)?;
    let tokens = match preprocess(
        &store,
        &written,
        Origin::start_of(&store, text),
        Language::Glsl,
        &options.defines,
        includes,
    ) {
        Ok(unit) => unit.tokens,
        Err(error) if error.kind == ErrorKind::Limit => return Err(error),
        Err(_) => written,
    };
    // For each open bracket, the links so far in a chain of operators, calls or `else`s.
    let (mut chains, mut open_links) = (vec![0], 0);
    for (at, token) in tokens.iter().enumerate() {
        let continues = tokens.get(at + 1).is_some_and(|next| next.text == "else");
        if matches!(token.text, ")" | "]" | "}") && chains.len() > 1 {
            open_links -= chains.pop().unwrap_or(0);
        }
        let Some(chain) = chains.last_mut() else { break };
        match token.text {
            ";" | "," | "}" if !continues => open_links -= std::mem::take(chain),
            ")" | "]" | "}" | ";" => {}
            _ if token.kind == Kind::Punct => (*chain, open_links) = (*chain + 1, open_links + 1),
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
