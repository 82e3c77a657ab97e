//! Rewrites what DXC takes and slangc does not into slangc's own words. Every line keeps its number.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::source::SourceFile;
use crate::syntax::{Store, lex};

/// Ends the name of the buffer that holds another's counter.
pub(super) const COUNTER: &str = "_shaderproofCounter";

/// The words to replace, and the text for them.
type Edit = (Range<usize>, String);

/// `counted` are the buffers whose counters become buffers of their own.
pub(super) fn for_slangc(text: &str, counted: &BTreeSet<String>) -> String {
    let store = Store::default();
    let tokens = lex(&store, &SourceFile::new("", text).whole()).unwrap_or_default();
    let words: Vec<&str> = tokens.iter().map(|token| token.text).collect();
    let mut edits: Vec<Edit> = (0..words.len()).flat_map(|at| edits_at(&words, at, counted)).collect();
    edits.sort_by_key(|(range, _)| range.start);
    let mut rewritten = String::new();
    let mut copied = 0;
    for (range, replacement) in edits {
        let replaced = tokens[range.start].origin.start as usize..tokens[range.end - 1].origin.end as usize;
        if let Some(kept) = text.get(copied..replaced.start) {
            rewritten += kept;
            rewritten += &replacement;
            copied = replaced.end;
            rewritten.extend(text[replaced].matches('\n'));
        }
    }
    rewritten + &text[copied..]
}

fn edits_at(words: &[&str], at: usize, counted: &BTreeSet<String>) -> Vec<Edit> {
    match words[at..] {
        [buffer, ".", method @ ("IncrementCounter" | "DecrementCounter"), "(", ..] if counted.contains(buffer) => {
            vec![(at..at + 4, format!("shaderproof{method}({buffer}{COUNTER}"))]
        }
        ["vk", ":", ":", "shader_record_ext" | "shader_record_nv", ..] => {
            vec![(at + 3..at + 4, "shader_record".into())]
        }
        ["[", "[", "vk", ":", ":", "builtin", "(", "\"PointSize\"", ")", "]", "]", _, _, ":", _, ..] => {
            vec![(at..at + 11, String::new()), (at + 14..at + 15, "SV_PointSize".into())]
        }
        ["patchconstantfunc", "(", name, ..] => Vec::from_iter(unread_primitive_id(words, name.trim_matches('"'))),
        _ => Vec::new(),
    }
}

/// slangc gives a patch constant function no `SV_PrimitiveID`, which is often declared and seldom read.
fn unread_primitive_id(words: &[&str], function: &str) -> Option<Edit> {
    let start = words.windows(2).position(|pair| pair == [function, "("])?;
    let open = start + words[start..].iter().position(|&word| word == "{")?;
    let is_parameter = |parameter: &[&str]| matches!(parameter, [",", _, _, ":", "SV_PrimitiveID"]);
    let at = start + words[start..open].windows(5).position(is_parameter)?;
    let mut depth = 0;
    let mut body = words[open..].iter().take_while(|&&word| {
        depth += i32::from(word == "{") - i32::from(word == "}");
        depth > 0
    });
    body.all(|&word| word != words[at + 2]).then(|| (at..at + 5, String::new()))
}
