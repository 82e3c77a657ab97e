//! Remembers the fingerprint with which each case last passed, in the cache folder.
//!
//! Nothing here reports an error: a record that cannot be read or written only makes cases run again.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::fingerprint::Fingerprint;
use super::{CaseResult, Status, Verdict};
use crate::emitter::source::read_bytes;
use crate::files::{self, FolderLock};

const FOLDER: &str = "passes";
const EXTENSION: &str = "passes";
/// A record that has not changed for so long is deleted.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// The fingerprint of each case's last try, by its name, if that was a pass.
pub(crate) type Passes = BTreeMap<String, Fingerprint>;

/// The file that holds the passes of one way of running one project.
pub(crate) struct PassRecord {
    folder: PathBuf,
    path: PathBuf,
}

impl PassRecord {
    /// `manner` only keeps runs with other flags from displacing these passes; the fingerprints decide.
    pub fn new(cache: &Path, project: &Path, manner: &impl std::fmt::Debug) -> Self {
        let key = blake3::hash(format!("{project:?} {manner:?}").as_bytes());
        let folder = cache.join(FOLDER);
        Self { path: folder.join(&key.to_hex()[..32]).with_extension(EXTENSION), folder }
    }

    pub fn read(&self) -> Passes {
        serde_json::from_slice(&read_bytes(&self.path).unwrap_or_default()).unwrap_or_default()
    }

    /// Notes the cases that passed at their first try, and forgets each other one that ran.
    pub fn update(&self, results: &[CaseResult]) {
        // Shards may share the file.
        let _lock = FolderLock::take(&self.folder, || ());
        let mut passes = self.read();
        let mut is_changed = false;
        for result in results.iter().filter(|result| result.status != Status::Missing) {
            let is_clean =
                result.status == Status::Pass && !matches!(result.verdict, Verdict::Flake | Verdict::KnownFlake);
            let now = result.fingerprint.as_ref().filter(|_| is_clean);
            let before = match now {
                Some(fingerprint) => passes.insert(result.name.clone(), fingerprint.clone()),
                None => passes.remove(&result.name),
            };
            is_changed |= before.as_ref() != now;
        }
        if is_changed {
            self.remove_old_records();
            if files::write(&self.path, &serde_json::to_vec(&passes).unwrap_or_default()).is_err() {
                let _ = fs::remove_file(&self.path);
            }
        }
    }

    fn remove_old_records(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > LIFETIME) && files::has_extension(&entry.path(), &[EXTENSION]) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
