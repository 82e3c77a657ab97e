//! Dependency files, in the syntax that Make and Ninja share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::emitter::Diagnostic;
use crate::files;

/// One rule for each pair of outputs and inputs. Each input also gets an empty rule, so that
/// deleting an include does not stop Make.
pub(super) fn render<'a>(
    depfile: &Path,
    rules: impl Iterator<Item = (&'a [PathBuf], &'a [PathBuf])>,
) -> Result<String, Diagnostic> {
    let mut text = String::new();
    let mut all_inputs = BTreeSet::new();
    for (outputs, inputs) in rules.filter(|(outputs, _)| !outputs.is_empty()) {
        let outputs: Vec<_> = outputs.iter().map(|path| output_word(path)).collect::<Result<_, _>>()?;
        let inputs: BTreeSet<_> = inputs.iter().map(|path| input_word(path, depfile)).collect::<Result<_, _>>()?;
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

pub(super) fn is_under_make() -> bool {
    std::env::var_os("MAKELEVEL").is_some()
}

/// Make matches an output by its spelling, and Ninja with `deps = gcc` does not read it.
fn output_word(path: &Path) -> Result<String, Diagnostic> {
    // Make has no way to quote these.
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || ";|".contains(c)));
    let word = escaped(text.ok_or_else(|| unspeakable(path))?);
    Ok(if is_under_make() { word.replace('%', "\\%").replace('=', "$(strip =)") } else { word })
}

/// An input may have any spelling that leads to it. One that either tool would misread is named through a link.
fn input_word(path: &Path, depfile: &Path) -> Result<String, Diagnostic> {
    if let Some(word) = plain_word(path).or_else(|| plain_word(&files::shortened(path))) {
        return Ok(word);
    }
    let target = std::path::absolute(path).map_err(|_| unspeakable(path))?;
    let name = blake3::hash(target.as_os_str().as_encoded_bytes()).to_hex();
    let link = files::shortened(&depfile.with_file_name(".shaderproof-inputs")).join(&name[..16]);
    let word = plain_word(&link).ok_or_else(|| unspeakable(path))?;
    make_link(&link, &target).map_err(|error| files::cannot_write(&link, &error))?;
    Ok(word)
}

#[cfg(unix)]
fn make_link(link: &Path, target: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(link.with_file_name(""))?;
    // Another job of the same build may make it first.
    let is_there = || link.read_link().is_ok_and(|old| old == target);
    std::os::unix::fs::symlink(target, link).or_else(|error| if is_there() { Ok(()) } else { Err(error) })
}

#[cfg(not(unix))]
fn make_link(_: &Path, target: &Path) -> std::io::Result<()> {
    Err(std::io::Error::other(format!("a depfile cannot hold the name {}", target.display())))
}

/// `None` if Make or Ninja would take a character of the path for syntax.
fn plain_word(path: &Path) -> Option<String> {
    let is_plain = |c: char| {
        !c.is_ascii() || c.is_ascii_alphanumeric() || " !#$()+,-.:@_{}~".contains(c) || std::path::is_separator(c)
    };
    let text = path.to_str().filter(|text| text.chars().all(is_plain))?;
    (!text.starts_with('~') && !text.ends_with([')', ' ', ':']) && !text.contains(": ")).then(|| escaped(text))
}

fn escaped(text: &str) -> String {
    let colon = if cfg!(windows) { ":" } else { "\\:" };
    text.replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ").replace(':', colon)
}

fn unspeakable(path: &Path) -> Diagnostic {
    Diagnostic::in_file(path, "a depfile cannot hold this name")
}
