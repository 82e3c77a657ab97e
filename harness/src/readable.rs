//! Finds the folders that cases and shaders may read. Opens no file.

use std::path::{Path, PathBuf};

use crate::files;

/// The name of a project's settings file.
pub const SETTINGS_FILE: &str = "shaderproof.toml";
/// The folder of a project's goldens.
pub const GOLDENS_FOLDER: &str = "golden-images";
/// The folder whose cases run when none are named.
pub const SCENES_FOLDER: &str = "scenes";

/// The nearest folder, at or above a file or folder, that holds `shaderproof.toml` or `golden-images/`.
pub(crate) fn project_root(path: &Path) -> Option<PathBuf> {
    nearest(path, |folder| folder.join(SETTINGS_FILE).is_file() || folder.join(GOLDENS_FOLDER).is_dir())
}

/// Where a first golden would start a project: beside the nearest `scenes/`.
pub(crate) fn future_project_root(path: &Path) -> Option<PathBuf> {
    Some(nearest(path, |folder| folder.ends_with(SCENES_FOLDER))?.parent()?.into())
}

/// The repository and the project that enclose a folder.
pub(crate) fn enclosing(folder: &Path) -> Vec<PathBuf> {
    let repository = nearest(folder, |folder| folder.join(".git").exists());
    let holds_scenes = || Some(files::absolute(folder)).filter(|folder| folder.join(SCENES_FOLDER).is_dir());
    let project = project_root(folder).or_else(|| future_project_root(folder)).or_else(holds_scenes);
    repository.into_iter().chain(project).collect()
}

/// What is opened by naming a file or folder: the folder, and what encloses it.
pub(crate) fn opened_by(path: &Path) -> Vec<PathBuf> {
    let whole = files::absolute(path);
    let folder = if whole.is_dir() { &whole } else { whole.parent().unwrap_or(&whole) };
    let mut opened = enclosing(folder);
    opened.push(folder.into());
    // A file that is named may be hidden. A link may have come from a shell's `*`, and opens nothing.
    if whole.is_file() && !whole.is_symlink() {
        opened.push(whole);
    }
    opened
}

fn nearest(path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    files::absolute(path).ancestors().find(|folder| is_wanted(folder)).map(Into::into)
}
