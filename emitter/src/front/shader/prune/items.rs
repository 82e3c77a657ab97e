//! Splits a stage that has not been preprocessed into its top-level items, and says what each declares.

use std::ops::Range;

use crate::front::shader::text::{code, declared_names, depth_change, directive, lines, nesting_change};
use crate::syntax::{Token, line_end};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A definition or a prototype.
    Function,
    /// An `in` that is no array and has no `layout` or `invariant`.
    Input,
    /// The same for `out`.
    Output,
    /// A struct or a `#define`.
    Private,
    /// A one-line uniform, or a uniform block.
    Uniform,
}

pub(super) struct Item<'a> {
    pub kind: Kind,
    pub range: Range<usize>,
    pub names: Vec<&'a str>,
    /// Whether it is inside an `#if`.
    pub is_conditional: bool,
}

/// The items that pruning may delete.
pub(super) fn split<'a>(tokens: &[Token<'a>]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    let mut at = 0;
    let mut conditionals = 0;
    while at < tokens.len() {
        let rest = &tokens[at..];
        let (length, found) = if rest[0].starts_directive() { definition(rest) } else { declaration(rest) };
        let range = at..at + length;
        items.extend(found.map(|(kind, names)| Item { kind, range, names, is_conditional: conditionals > 0 }));
        conditionals +=
            lines(&rest[..length]).filter_map(|line| directive(&rest[line])).map(nesting_change).sum::<isize>();
        at += length;
    }
    items
}

type Found<'a> = (usize, Option<(Kind, Vec<&'a str>)>);

/// A `#` line, or the three lines of a `#define` that gives way to an earlier one.
fn definition<'a>(tokens: &[Token<'a>]) -> Found<'a> {
    let next: Vec<_> = lines(tokens).take(3).collect();
    let named =
        |line: &Range<usize>| directive(&tokens[line.clone()]).zip(tokens[line.clone()].get(2).map(|name| name.text));
    let follows = |line: &Range<usize>| tokens[line.start].gap.newlines == 1;
    match (named(&next[0]), &next[1..]) {
        (Some(("define", name)), _) => (next[0].end, Some((Kind::Private, vec![name]))),
        (Some(("ifndef", name)), [define, end])
            if named(define) == Some(("define", name))
                && directive(&tokens[end.clone()]) == Some("endif")
                && follows(define)
                && follows(end) =>
        {
            (end.end, Some((Kind::Private, vec![name])))
        }
        _ => (line_end(tokens, 0), None),
    }
}

fn declaration<'a>(tokens: &[Token<'a>]) -> Found<'a> {
    // The tokens outside all brackets, and the brackets themselves.
    let mut outer: Vec<usize> = Vec::new();
    let mut depth = 0;
    let mut end = tokens.len();
    let mut has_body = false;
    let mut has_value = false;
    for at in code(tokens, 0) {
        let token = &tokens[at];
        let recent = |back: usize| outer.len().checked_sub(back).map_or("", |index| tokens[outer[index]].text);
        if depth == 0 && !has_value && recent(1) == ")" {
            has_body = token.text == "{";
            // A macro call that declares something needs no semicolon.
            if token.is_word() && token.starts_line() && recent(3) != "layout" {
                return (outer[outer.len() - 1] + 1, None);
            }
        }
        let before = depth;
        depth += depth_change(token);
        if before.min(depth) <= 0 {
            outer.push(at);
            has_value |= token.text == "=";
        }
        if depth <= 0 && (token.text == ";" || (has_body && token.text == "}")) {
            end = at + 1;
            break;
        }
    }

    let (item, words): (_, Vec<_>) = (&tokens[..end], outer.iter().map(|&at| tokens[at].text).collect());
    let has = |word: &str| words.contains(&word);
    let open = words.iter().position(|word| *word == "{");
    let found = match (&words[..], open) {
        ([.., _, name, "(", ")", "{", "}"] | [.., _, name, "(", ")", ";"], _) if !has_value && *name != "layout" => {
            Some((Kind::Function, vec![*name]))
        }
        (["struct", name, "{", ..], _) => Some((Kind::Private, [vec![*name], declared_names(item)].concat())),
        (_, Some(open)) if has("uniform") && !has("struct") && !has_value && open > 0 && open + 1 < words.len() => {
            let members = declared_names(&tokens[outer[open] + 1..outer[open + 1]]);
            Some((Kind::Uniform, [vec![words[open - 1]], members, declared_names(item)].concat()))
        }
        _ if has("uniform") => {
            (line_end(item, 0) == end && !has("struct")).then(|| (Kind::Uniform, declared_names(item)))
        }
        _ if ["[", "{", "layout", "invariant"].into_iter().any(has) => None,
        _ if has("in") => Some((Kind::Input, declared_names(item))),
        _ if has("out") => Some((Kind::Output, declared_names(item))),
        _ => None,
    };
    (end, found.filter(|(_, names)| !names.is_empty()))
}
