//! Makes identifiers for generated code out of users' names.

use std::collections::HashSet;

/// Hands out identifiers that differ from each other.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// Keeps a name from being handed out.
    #[cfg(feature = "cross")]
    pub fn reserve(&mut self, name: &str) {
        self.0.insert(name.into());
    }

    /// `name` as an identifier, with a number after it if that is taken.
    pub fn claim(&mut self, name: &str) -> String {
        let base = identifier(name);
        let mut name = base.clone();
        let mut number = self.0.len();
        while !self.0.insert(name.clone()) {
            name = format!("{base}_{number}");
            number += 1;
        }
        name
    }
}

/// ASCII letters, digits and single underscores, with no digit first and no `gl_`.
pub(super) fn identifier(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = words.join("_");
    match joined.chars().next() {
        None => "unnamed".into(),
        Some(first) if first.is_ascii_digit() || joined.starts_with("gl_") => format!("n{joined}"),
        Some(_) if name.starts_with('_') => format!("_{joined}"),
        Some(_) => joined,
    }
}

/// Whether a word is one of `scalars` or a vector or matrix of it, as `half3` and `float4x4` are.
/// `shortest` is the digit of the shortest vector.
pub(super) fn is_numeric_type(word: &str, scalars: &[&str], shortest: u8) -> bool {
    let is_length = |digit: &u8| (shortest..=b'4').contains(digit);
    scalars.iter().filter_map(|scalar| word.strip_prefix(scalar)).any(|shape| match shape.as_bytes() {
        [] => true,
        [length] => is_length(length),
        [columns, b'x', rows] => is_length(columns) && is_length(rows),
        _ => false,
    })
}

/// Whether a word is a keyword or a type of Metal's.
pub(super) fn is_metal_word(word: &str) -> bool {
    const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor catch char16_t char32_t class compl \
        const_cast constant constexpr decltype delete device dynamic_cast enum explicit export extern fragment friend \
        goto inline kernel mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
        register reinterpret_cast signed sizeof static static_assert static_cast template this thread thread_local \
        threadgroup throw try typedef typeid typename union unsigned using vertex virtual wchar_t xor xor_eq NULL";
    const SCALARS: [&str; 11] =
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float"];
    let unpacked = word.strip_prefix("packed_").filter(|rest| rest.ends_with(['2', '3', '4'])).unwrap_or(word);
    is_numeric_type(unpacked, &SCALARS, b'2') || KEYWORDS.split(' ').any(|keyword| keyword == word)
}
