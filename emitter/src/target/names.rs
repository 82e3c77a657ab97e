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
        self.claim_as_is(&identifier(name))
    }

    /// As [`Names::claim`], for what is an identifier already.
    pub fn claim_as_is(&mut self, base: &str) -> String {
        let mut name = base.to_owned();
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

/// Whether a word cannot name a type or a field in C, C++ or Rust, or is a macro on some system.
pub(super) fn is_host_word(word: &str) -> bool {
    const WORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
        char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
        decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
        inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
        register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct \
        switch template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void \
        volatile wchar_t while xor xor_eq \
        NULL errno far linux near small unix \
        Self abstract as async await become box crate dyn final fn gen impl in let loop macro match mod move mut override \
        priv pub ref self super trait type unsafe unsized use where yield f32 f64 i8 i16 i32 i64 u8 u16 u32 u64";
    WORDS.split(' ').any(|reserved| reserved == word)
}
