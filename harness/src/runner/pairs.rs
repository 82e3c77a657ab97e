//! Judges pictures that some other renderer made against goldens, file by file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use walkdir::WalkDir;

use super::saved::{SavedFolder, copy_command};
use super::{CaseResult, ImageResult, Status};
use crate::check::golden::{Mismatch, compare, golden_picture};
use crate::emitter::Diagnostic;
use crate::files;
use crate::picture::{Picture, Stored};
use crate::scene::Tolerance;

/// The name of the one picture in a pair's result.
const PICTURE: &str = "image";

/// Two files that should show the same. Either may be absent.
pub(crate) struct Pair {
    name: String,
    golden: PathBuf,
    actual: PathBuf,
}

/// The pair that two files make, or one for each picture in either of two folders.
pub(crate) fn pairs(golden: &Path, actual: &Path, out: &Path) -> Result<Vec<Pair>, Diagnostic> {
    let is_folder =
        |path: &Path| path.metadata().map(|found| found.is_dir()).map_err(|error| files::cannot_read(path, &error));
    match (is_folder(golden)?, is_folder(actual)?) {
        (false, false) => {
            let name = files::slashed(actual.file_name().unwrap_or_default().as_ref());
            Ok(vec![Pair { name, golden: golden.into(), actual: actual.into() }])
        }
        (true, true) => {
            let mut names = pictures_in(golden, &[actual, out])?;
            names.extend(pictures_in(actual, &[golden, out])?);
            let pair = |name: PathBuf| Pair {
                name: files::slashed(&name),
                golden: golden.join(&name),
                actual: actual.join(&name),
            };
            Ok(names.into_iter().map(pair).collect())
        }
        _ => Err(Diagnostic::new("give two files or two folders, not one of each")),
    }
}

/// The paths, from `folder`, of the pictures below it and not in one of the `others`.
fn pictures_in(folder: &Path, others: &[&Path]) -> Result<BTreeSet<PathBuf>, Diagnostic> {
    let (top, others): (_, Vec<_>) =
        (files::absolute(folder), others.iter().map(|other| files::absolute(other)).collect());
    let entries = WalkDir::new(&top).follow_links(true).min_depth(1).into_iter().filter_entry(|entry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && others.iter().all(|other| other != entry.path())
    });
    let mut names = BTreeSet::new();
    for entry in entries {
        let entry = entry.map_err(|error| Diagnostic::new(format!("cannot search for pictures: {error}")))?;
        if !entry.file_type().is_dir() && files::has_extension(entry.path(), &["png", "exr", "jpg", "jpeg"]) {
            names.extend(entry.path().strip_prefix(&top).map(Path::to_owned));
        }
    }
    Ok(names)
}

impl Pair {
    /// Compares the two, and saves them in `out` if they differ. A `spare_core` decodes one of them.
    pub fn judge(&self, tolerance: Tolerance, out: &Path, spare_core: bool) -> CaseResult {
        let started = Instant::now();
        let mut saved = SavedFolder::fresh(out, &self.name);
        let mut result = CaseResult::new(&self.name, Status::Fail);
        match self.mismatch(tolerance, spare_core, &mut saved, &mut result).and(saved.commit()) {
            Ok(()) if result.images.is_empty() => result = CaseResult::new(&self.name, Status::Pass),
            Ok(()) => result.accept = Some(copy_command(&self.actual, &self.golden)),
            Err(error) => result.problems.push(error),
        }
        let file = Some(self.actual.clone()).filter(|path| path.to_str().is_some() && result.status != Status::Pass);
        CaseResult { checks: 1, seconds: started.elapsed().as_millis() as f64 / 1000.0, file, ..result }
    }

    fn mismatch(
        &self,
        tolerance: Tolerance,
        spare_core: bool,
        saved: &mut SavedFolder,
        result: &mut CaseResult,
    ) -> Result<(), Diagnostic> {
        let pictures = if self.golden.symlink_metadata().is_ok() { Some(self.read(spare_core)?) } else { None };
        let mismatch = match &pictures {
            Some((golden, actual)) => compare(golden.as_ref().unwrap_or(actual), actual, tolerance),
            None => Some(Mismatch::Missing),
        };
        if mismatch.is_some() {
            let source = Some(self.golden.clone()).filter(|path| path.to_str().is_some());
            result.images = vec![ImageResult::new(PICTURE, mismatch, source)];
            let image = &mut result.images[0];
            image.actual = Some(saved.put_copy(PICTURE, "actual", &self.actual)?);
            if let Some((golden, actual)) = &pictures {
                saved.put_golden(image, golden.as_ref().unwrap_or(actual), actual, tolerance)?;
            }
        }
        Ok(())
    }

    /// The two in one format, where the files allow it. The golden is `None` if the files are the same.
    fn read(&self, spare_core: bool) -> Result<(Option<Picture>, Picture), Diagnostic> {
        if are_identical(&self.golden, &self.actual) {
            // It must still be a picture, and one without NaN.
            return Ok((None, Picture::read(&self.actual)?));
        }
        let (golden, actual) = thread::scope(|scope| {
            let golden = spare_core.then(|| scope.spawn(|| Stored::read(&self.golden)));
            let actual = Stored::read(&self.actual);
            (golden.and_then(|thread| thread.join().ok()).unwrap_or_else(|| Stored::read(&self.golden)), actual)
        });
        let (golden, actual) = (golden?, actual?);
        // The file that knows more lends its format to the other.
        let knowledge = |file: &Stored| (file.format().is_some(), file.is_shallow_png());
        Ok(if knowledge(&golden) > knowledge(&actual) {
            let golden = golden.into_picture();
            let actual = golden_picture(actual, &golden);
            (Some(golden), actual)
        } else {
            let actual = actual.into_picture();
            (Some(golden_picture(golden, &actual)), actual)
        })
    }
}

/// Whether two regular files can be read and hold the same bytes.
fn are_identical(a: &Path, b: &Path) -> bool {
    let length = |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
    length(a).is_some() && length(a) == length(b) && files::digest(a).is_some_and(|hash| Some(hash) == files::digest(b))
}
