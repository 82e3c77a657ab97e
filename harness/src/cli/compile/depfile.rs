//! Dependency files, in the syntax that Make and Ninja share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::emitter::Diagnostic;

/// One rule for each pair of outputs and inputs. Each input also gets an empty rule, so that
/// deleting an include does not stop Make.
pub(super) fn render<'a>(rules: impl Iterator<Item = (&'a [PathBuf], &'a [PathBuf])>) -> Result<String, Diagnostic> {
    let (mut text, mut all_inputs) = (String::new(), BTreeSet::new());
    for (outputs, inputs) in rules.filter(|(outputs, _)| !outputs.is_empty()) {
        let outputs: Vec<_> = outputs.iter().map(|path| escaped(path)).collect::<Result<_, _>>()?;
        let inputs: BTreeSet<_> = inputs.iter().map(|path| escaped(path)).collect::<Result<_, _>>()?;
        text += &format!("{}: {}\n", outputs.join(" "), Vec::from_iter(inputs.iter().map(String::as_str)).join(" "));
        all_inputs.extend(inputs);
    }
    text.extend(all_inputs.iter().map(|input| format!("{input}:\n")));
    Ok(text)
}

fn escaped(path: &Path) -> Result<String, Diagnostic> {
    // Make reads what follows `;` as a command, and has no way to quote these.
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || ";=|".contains(c)));
    let text = text.ok_or_else(|| Diagnostic::in_file(path, "a depfile cannot hold this name"))?;
    let colon = if cfg!(windows) { ":" } else { "\\:" };
    Ok(text.replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ").replace(':', colon))
}
