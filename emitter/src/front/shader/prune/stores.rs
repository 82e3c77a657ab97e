//! Recognises the assignments that can go with a varying which nothing reads.

use crate::front::shader::text::depth_change;
use crate::reflection::Numeric;
use crate::syntax::Token;

const PURE_FUNCTIONS: [&str; 30] = [
    "abs",
    "ceil",
    "clamp",
    "cos",
    "cross",
    "distance",
    "dot",
    "exp",
    "exp2",
    "floor",
    "fract",
    "inversesqrt",
    "length",
    "log",
    "log2",
    "max",
    "min",
    "mix",
    "mod",
    "normalize",
    "pow",
    "sign",
    "sin",
    "smoothstep",
    "sqrt",
    "step",
    "tan",
    "texelFetch",
    "texture",
    "textureLod",
];

/// The length of `name = pure;`, `name.xy = pure;` or `name[pure] = pure;`, if `tokens` starts with one.
pub(super) fn pure_store(tokens: &[Token]) -> Option<usize> {
    let end = tokens.iter().position(|token| matches!(token.text, ";" | "{" | "}" | "#"))?;
    let equals = tokens[..end].iter().position(|token| token.text == "=")?;
    let is_plain_target = match &tokens[1..equals] {
        [] | [Token { text: ".", .. }, _] => true,
        [Token { text: "[", .. }, index @ .., Token { text: "]", .. }] => is_pure(index),
        _ => false,
    };
    (tokens[end].text == ";" && is_plain_target && is_pure(&tokens[equals + 1..end])).then_some(end + 1)
}

fn is_pure(expression: &[Token]) -> bool {
    // For each open bracket, whether it holds the arguments of a call.
    let mut open = Vec::new();
    for (at, token) in expression.iter().enumerate() {
        let callee = expression[..at].last().filter(|last| token.text == "(" && (last.is_word() || last.text == "]"));
        let is_allowed = match (token.text, callee) {
            (_, Some(callee)) => PURE_FUNCTIONS.contains(&callee.text) || is_constructor(callee.text),
            (",", _) => open.last() == Some(&true),
            ("++" | "--", _) => false,
            ("==" | "!=" | "<=" | ">=", _) => true,
            (text, _) => !text.ends_with('='),
        };
        match depth_change(token) {
            _ if !is_allowed => return false,
            1 => open.push(callee.is_some()),
            -1 if open.pop().is_none() => return false,
            _ => {}
        }
    }
    open.is_empty()
}

fn is_constructor(name: &str) -> bool {
    Numeric::from_glsl(name).is_some() && !name.contains('x')
}
