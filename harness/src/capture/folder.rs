//! Copies and removes the files of a capture, and no others.

use std::fs;
use std::path::{Path, PathBuf};

use shaderproof_layer::format::DESCRIPTION_FILE;

use crate::emitter::Diagnostic;
use crate::files;

const DATA_FOLDER: &str = "data";

/// Whether a file is one of those that make the capture at `folder`.
pub(crate) fn holds(folder: &Path, file: &Path) -> bool {
    let is_data = file.parent() == Some(&folder.join(DATA_FOLDER)) && files::has_extension(file, &["gz"]);
    is_data || file == folder.join(DESCRIPTION_FILE)
}

/// The description comes last, since it is what makes a folder a capture.
fn files_of(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).max_depth(2).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).filter(|path| holds(folder, path)).collect();
    paths.sort_by_key(|path| path.ends_with(DESCRIPTION_FILE));
    paths
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<(), Diagnostic> {
    for file in files_of(from) {
        let bytes = fs::read(&file).map_err(|error| files::cannot_read(&file, &error))?;
        files::write(&to.join(file.strip_prefix(from).unwrap_or(&file)), &bytes)?;
    }
    Ok(())
}

/// The folder stays if it holds anything else.
pub(crate) fn remove(folder: &Path) {
    files_of(folder).iter().rev().for_each(|file| drop(fs::remove_file(file)));
    let _ = fs::remove_dir(folder.join(DATA_FOLDER));
    let _ = fs::remove_dir(folder);
}
