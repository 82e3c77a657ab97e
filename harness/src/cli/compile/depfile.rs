//! Dependency files, in the syntax that Make and Ninja share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::emitter::Diagnostic;

/// One rule for each pair of outputs and inputs. Each input also gets an empty rule, so that
/// deleting an include does not stop Make.
pub(super) fn render<'a>(rules: impl Iterator<Item = (&'a [PathBuf], &'a [PathBuf])>) -> Result<String, Diagnostic> {
    let mut text = String::new();
    let mut all_inputs = BTreeSet::new();
    for (outputs, inputs) in rules.filter(|(outputs, _)| !outputs.is_empty()) {
        let outputs: Vec<_> = outputs.iter().map(|path| escaped(path)).collect::<Result<_, _>>()?;
        let inputs: BTreeSet<_> = inputs.iter().map(|path| escaped(path)).collect::<Result<_, _>>()?;
        text += &format!("{}: {}\n", outputs.join(" "), Vec::from_iter(inputs.iter().map(String::as_str)).join(" "));
        all_inputs.extend(inputs);
    }
    text.extend(all_inputs.iter().map(|input| format!("{input}:\n")));
    Ok(text)
}

/// Whether [`render`] wrote this. Ninja takes no comment in a depfile, so the mark is the form itself:
/// rules, and then an empty one for exactly their inputs, in order.
pub(super) fn is_rendered(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\\ ", "\0");
    let lines: Vec<&str> = text.lines().collect();
    let rules: Vec<&str> = lines.iter().map_while(|line| Some(line.split_once(": ")?.1)).collect();
    let inputs: BTreeSet<String> =
        rules.iter().flat_map(|inputs| inputs.split(' ')).map(|input| input.replace('\0', "\\ ")).collect();
    let empty_rules = lines[rules.len()..].iter().map(|line| line.replace('\0', "\\ "));
    empty_rules.eq(inputs.iter().map(|input| format!("{input}:")))
}

fn escaped(path: &Path) -> Result<String, Diagnostic> {
    // Make reads what follows `;` as a command, and has no way to quote these.
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || ";=|".contains(c)));
    let text = text.ok_or_else(|| Diagnostic::in_file(path, "a depfile cannot hold this name"))?;
    let colon = if cfg!(windows) { ":" } else { "\\:" };
    Ok(text.replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ").replace(':', colon))
}
