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
