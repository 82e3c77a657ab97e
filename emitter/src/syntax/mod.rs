//! GLSL as tokens and trees: lexer, preprocessor, parser and constant evaluation.
//!
//! These are our own, not `glsl-lang`'s, because the emitter needs what that crate does not give:
//! a word is a keyword only where no declaration has claimed it, the `.shader` language prunes
//! tokens before it preprocesses them and has its own `#if` rules, function bodies come out as
//! they were spelt, and every loop and recursion has a stated limit.

mod constant;
mod include;
mod lexer;
mod parser;
mod preprocess;
mod token;
mod tree;
mod types;
mod version;

pub(crate) use constant::Constant;
pub(crate) use include::{Dependencies, Includes};
pub use lexer::{MAX_TOKEN_BYTES, MAX_TOKENS};
pub(crate) use lexer::{lex, lex_text, would_join};
pub(crate) use parser::Parser;
pub use parser::{
    MAX_BRANCHES, MAX_CHAIN, MAX_CONSTANT_SCALARS, MAX_COPIED_SCALARS, MAX_FIELDS, MAX_NESTING, MAX_PROGRAM_FIELDS,
    MAX_VARIABLE_SCALARS,
};
pub(crate) use preprocess::{BATCH_SIZE, Language, Unit, preprocess};
pub use preprocess::{MAX_EXPANSION_TOKENS, MAX_INCLUDE_DEPTH, MAX_MACRO_NESTING};
pub(crate) use token::{Gap, Kind, Origin, Store, Token, line_end, spell};
pub(crate) use tree::{
    Declarator, Expr, ExprId, ExprKind, Item, OpaqueParameter, OuterStruct, ParsedUnit, RedeclaredBlock, Role, Step,
    Symbol, SymbolId, SymbolKind, Tree,
};
pub(crate) use types::{Field, Length, OUTPUT_DEFAULTS, Opaque, Qualifiers, Storage, Struct, Ty};
pub use version::has_gl_extension;
pub(crate) use version::{Profile, Version, is_absorbed_extension};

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

/// The array that stands for a compatibility member of `gl_in`: `gl_in_FrontColor`.
pub(crate) fn gl_in_member(member: &str) -> String {
    member.replacen("gl_", "gl_in_", 1)
}
