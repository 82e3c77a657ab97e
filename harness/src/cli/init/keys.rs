//! The keys of a pass that say which program it is, and how to compile it.

use std::path::{Path, PathBuf};

use crate::draft::{key, quoted};
use crate::emitter::ProgramSource;
use crate::emitter::reflection::Dialect;
use crate::files;
use crate::project::programs::FoundProgram;
use crate::project::{Flags, ReadingFlags};

/// How many sprites a batched twin draws.
const SPRITES: u32 = 3;

type Keys = Vec<(String, String)>;

/// For a scene in `folder`. `partners` are those of the program's files that were found or written for it.
pub(super) fn of_program(
    folder: &Path,
    found: &FoundProgram,
    partners: &[PathBuf],
    source: &ProgramSource,
    dialect: Dialect,
    flags: &Flags,
) -> Keys {
    let listed =
        |paths: &[PathBuf]| format!("[{}]", Vec::from_iter(paths.iter().map(|it| relative(folder, it))).join(", "));
    let mut keys = Keys::new();
    let mut set = |key: &str, value: String| keys.push((key.into(), value));
    if found.listing.is_some() {
        set("program", quoted(&found.name));
    }
    let named = if found.listing.is_some() { partners } else { &found.files.files };
    if !named.is_empty() {
        set("shader", listed(named));
    }
    match source {
        ProgramSource::Shader { program, variant, .. } => {
            variant.iter().for_each(|variant| set("variant", quoted(variant)));
            program.iter().for_each(|_| set("batch", SPRITES.to_string()));
        }
        ProgramSource::Stages { stages, .. } => {
            set("dialect", quoted(if dialect == Dialect::Gl { "gl" } else { "vulkan" }));
            if !found.files.entry_points.is_empty() || !flags.reading.entry_points.is_empty() {
                stages.iter().for_each(|it| set(&format!("entry.{}", it.stage.extension()), quoted(&it.entry_point)));
            }
        }
        ProgramSource::Semantic { .. } => {}
    }
    flags.defines.iter().for_each(|(name, body)| set(&format!("defines.{}", key(name)), quoted(body)));
    if !flags.include_dirs.is_empty() {
        set("include", listed(&flags.include_dirs));
    }
    keys.extend(of_reading(folder, &flags.reading));
    keys
}

fn of_reading(folder: &Path, flags: &ReadingFlags) -> Keys {
    let mut keys = Keys::new();
    keys.extend(flags.language.map(|language| ("language".into(), quoted(language.extension()))));
    if !flags.stages.is_empty() {
        let stages = Vec::from_iter(flags.stages.iter().map(|stage| quoted(stage.extension())));
        keys.push(("stage".into(), format!("[{}]", stages.join(", "))));
    }
    for (stage, name) in &flags.stage_defines {
        keys.push((format!("stage_defines.{}", stage.extension()), quoted(name)));
    }
    for (key, path) in [("prelude", &flags.prelude), ("epilogue", &flags.epilogue)] {
        keys.extend(path.iter().map(|path| (key.into(), relative(folder, path))));
    }
    keys
}

/// The way from `folder` to `path`, with `/` and in quotes.
fn relative(folder: &Path, path: &Path) -> String {
    let path = files::absolute(path);
    let shared = folder.iter().zip(&path).take_while(|(a, b)| a == b).count();
    let way: PathBuf = folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect();
    quoted(&files::slashed(&way))
}
