//! Decides which files a case may read. Messages quote what is read, and cases come from strangers.

use std::path::{Path, PathBuf};

use super::{Diagnostic, ErrorKind};

/// The files that may be read: those below some folders, with links resolved, less the hidden ones.
#[derive(Clone, Debug)]
pub struct Confinement {
    /// With their own links resolved.
    folders: Vec<PathBuf>,
}

impl Confinement {
    /// Opens these folders, which may themselves be hidden or links. A file among them opens only itself.
    pub fn new(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let real = folders.into_iter().filter_map(|folder| Path::new(".").join(folder).canonicalize().ok());
        Self { folders: real.collect() }
    }

    /// Refuses a file that may not be read. One that does not exist is left to its reader. The error has no place.
    pub fn admit(&self, path: &Path) -> Result<(), Diagnostic> {
        let Ok(real) = path.canonicalize() else { return Ok(()) };
        let mut fault = "lies outside the folders that may be read";
        for inner in self.folders.iter().filter_map(|folder| real.strip_prefix(folder).ok()) {
            if !inner.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
                return Ok(());
            }
            fault = "is hidden, or lies in a hidden folder";
        }
        let subject = if path.is_symlink() { "leads to a file that " } else { "" };
        Err(Diagnostic::new(format!("{} {subject}{fault}", path.display())).of_kind(ErrorKind::Unreadable).help(
            "files are read below the repository, the project and the folder that is run, but for hidden ones; \
             `-I DIR` adds a folder",
        ))
    }
}
