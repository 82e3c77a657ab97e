//! A temporary folder that the next command to make one removes, if this one is killed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use crate::emitter::Diagnostic;
use crate::files;

const PREFIX: &str = "shaderproof-scratch-";
/// Locked for as long as its folder's process lives.
const LOCK_FILE: &str = "shaderproof.lock";

pub(super) struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self, Diagnostic> {
        let temporary = std::env::temp_dir();
        Self::new_in(&temporary).map_err(|error| files::cannot_write(&temporary, &error))
    }

    /// Makes one in `parent`, and removes those there that nobody holds.
    fn new_in(parent: &Path) -> io::Result<Self> {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            let lock = entry.path().join(LOCK_FILE);
            if lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        // It takes its name only once it is locked, and so never where there are no locks.
        let unnamed = folder.path().join("lock");
        let lock = File::create_new(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path().join(LOCK_FILE))?;
        }
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Sandbox;

    #[test]
    fn only_the_folder_of_a_dead_process_is_removed() {
        let sandbox = Sandbox::new();
        let live = Scratch::new_in(&sandbox.path("")).unwrap();
        let dead = format!("{PREFIX}dead/{LOCK_FILE}");
        let users = format!("{PREFIX}notes/a.txt");
        [&dead, &users].into_iter().for_each(|name| sandbox.write(name, ""));
        drop(Scratch::new_in(&sandbox.path("")).unwrap());
        assert!(live.path().exists() && sandbox.path(users).exists());
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
    }
}
