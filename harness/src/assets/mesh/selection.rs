//! Which part of a model is wanted.

use std::collections::BTreeSet;

use crate::emitter::Diagnostic;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selection<'a> {
    /// A node with all below it, or a mesh; in an OBJ file, an object or a group.
    pub part: Option<&'a str>,
    pub material: Option<&'a str>,
    /// Leaves each mesh in its own space, wherever its node is.
    pub is_local: bool,
}

/// Refuses a name that is wanted and is none of `names`.
pub(super) fn check_name<'n>(
    wanted: Option<&str>,
    noun: &str,
    names: impl IntoIterator<Item = &'n str>,
) -> Result<(), Diagnostic> {
    let Some(wanted) = wanted else { return Ok(()) };
    let names: BTreeSet<_> = names.into_iter().filter(|name| !name.is_empty()).collect();
    if names.contains(wanted) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("it has no {noun} called `{wanted}`")).help(listed(names)))
}

/// Says what a file has. Exporters make up names, so a user needs to see them.
pub(super) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 20;
    let names: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() {
        0 => "it names none".into(),
        1..=SHOWN => format!("it has {}", names.join(", ")),
        count => format!("it has {} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}
