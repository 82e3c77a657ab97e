//! GLSL as tokens and trees: lexer, preprocessor, parser and constant evaluation.
//!
//! These are our own, not `glsl-lang`'s, because the emitter needs what that crate does not give:
//! a word is a keyword only where no declaration has claimed it, the `.shader` language prunes
//! tokens before it preprocesses them and has its own `#if` rules, function bodies come out as
//! they were spelt, and every loop and recursion has a stated limit.

mod include;
mod lexer;
mod preprocess;
mod token;
mod version;

pub(crate) use include::{Dependencies, Includes};
pub use lexer::MAX_TOKENS;
pub(crate) use lexer::{lex, lex_text, would_join};
pub(crate) use preprocess::{BATCH_SIZE, Language, Unit, preprocess};
pub use preprocess::{MAX_EXPANSION_TOKENS, MAX_INCLUDE_DEPTH, MAX_MACRO_NESTING};
pub(crate) use token::{Gap, Kind, Origin, Store, Token, line_end, spell};
pub(crate) use version::{Version, is_absorbed_extension};

/// How tightly a binary operator binds, from 1.
fn binary_precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "^^" => 2,
        "&&" => 3,
        "|" => 4,
        "^" => 5,
        "&" => 6,
        "==" | "!=" => 7,
        "<" | ">" | "<=" | ">=" => 8,
        "<<" | ">>" => 9,
        "+" | "-" => 10,
        "*" | "/" | "%" => 11,
        _ => return None,
    })
}

/// The value of a decimal, octal or hexadecimal literal, with or without a suffix.
pub(crate) fn integer_value(literal: &str) -> Option<u64> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', ..] => u64::from_str_radix(digits, 8).ok(),
        _ => digits.parse().ok(),
    }
}
