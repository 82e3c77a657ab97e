//! Finds the goldens that nothing uses. Reads the golden folders, and writes only their lists of flags.

use std::path::{Path, PathBuf};

use super::Case;
use super::attempt::load_within;
use crate::emitter::Diagnostic;
use crate::emitter::source::read_bytes;
use crate::files;
use crate::goldens::GoldenFolder;
use crate::harness::{Execution, Harness};
use crate::project::Flags;

/// In a case's golden folder: each set of command-line flags that its goldens have been blessed with.
const FLAGS_FILE: &str = "flags.json";
/// The most sets of flags that are tried for one case.
const MAX_FLAG_SETS: usize = 64;

/// The goldens of a case that an execution had no output for.
#[derive(Default)]
pub(super) struct Unused {
    /// Those that have none under any other flags either.
    pub orphans: Vec<PathBuf>,
    /// Names the others, where the user may not expect them.
    pub warnings: Vec<Diagnostic>,
}

impl Unused {
    /// Where a golden has no output with `flags`, runs the case with no flags and with each set that was blessed.
    pub fn find(harness: &mut Harness, case: &Case, flags: &Flags, execution: &Execution) -> Self {
        // After a failure of Vulkan itself, outputs may be missing from the captures.
        let Some(folder) = case.goldens.as_deref().filter(|_| execution.failures.is_empty()) else {
            return Self::default();
        };
        let goldens = GoldenFolder::open(folder);
        let unused_by = |execution: &Execution| goldens.orphans(execution.captures.iter().map(|own| own.name.as_str()));
        let mut unused = Self { orphans: unused_by(execution), warnings: Vec::new() };
        if unused.orphans.is_empty() {
            return unused;
        }

        let current = flags.portable(&case.project);
        let others = [Flags::default()].into_iter().chain(blessed_flags(folder)).filter(|other| *other != current);
        for other in others.take(MAX_FLAG_SETS) {
            let loaded = load_within(case, &other.rooted(&case.project), flags.confinement(&case.readable));
            let execution = loaded.scene.ok().and_then(|scene| harness.execute(&scene).ok());
            let is_plain = other == Flags::default();
            let (still_unused, doubt) = match execution {
                Some(execution) => (unused_by(&execution), is_plain.then(|| "it is drawn only with no flags".into())),
                // The scene needs its flags.
                None if is_plain => continue,
                None => {
                    let words = other.words(&case.project.root);
                    (Vec::new(), Some(format!("it may be for{words}, with which the scene does not run")))
                }
            };
            for golden in unused.orphans.extract_if(.., |golden| !still_unused.contains(golden)) {
                let warn = |doubt| Diagnostic::in_file(&files::shortened(&golden), format!("not checked: {doubt}"));
                unused.warnings.extend(doubt.as_ref().map(|doubt: &String| warn(doubt).warning()));
            }
        }
        unused
    }
}

fn blessed_flags(folder: &Path) -> Vec<Flags> {
    let bytes = read_bytes(&folder.join(FLAGS_FILE)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Notes in a golden folder that goldens were drawn with these portable flags, unless there are none.
#[cfg(feature = "cli")]
pub(super) fn note_flags(folder: &Path, flags: &Flags) -> Result<(), Diagnostic> {
    let path = folder.join(FLAGS_FILE);
    let mut sets = blessed_flags(folder);
    if *flags == Flags::default() || sets.contains(flags) {
        return Ok(());
    }
    if sets.is_empty() && path.symlink_metadata().is_ok() {
        return Err(Diagnostic::in_file(&files::shortened(&path), "this is not shaderproof's list of flags"));
    }
    sets.push(flags.clone());
    let text = serde_json::to_string_pretty(&sets).map_err(|error| Diagnostic::in_file(&path, error.to_string()))?;
    files::write_durably(&path, (text + "\n").as_bytes())
}

/// Removes the list of flags from a golden folder that holds nothing else.
#[cfg(feature = "cli")]
pub(super) fn forget_flags(folder: &Path) {
    if folder.read_dir().is_ok_and(|entries| entries.count() == 1) && !blessed_flags(folder).is_empty() {
        let _ = std::fs::remove_file(folder.join(FLAGS_FILE));
    }
}
