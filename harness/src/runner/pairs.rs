//! Judges pictures that some other renderer made against goldens, file by file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use walkdir::WalkDir;

use super::saved::{SavedFolder, copy_command};
use super::{CaseResult, ImageResult, Status};
use crate::check::golden::golden_picture;
use crate::emitter::Diagnostic;
use crate::files;
use crate::judge::{Evidence, Golden};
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

/// Judges pair after pair on one thread.
pub(crate) struct Comparer<'a> {
    tolerance: Tolerance,
    out: &'a Path,
    /// Whether a second thread may decode one file of each pair.
    has_spare_core: bool,
    /// The memory of the last pair, for the next.
    spare: Vec<Vec<u8>>,
}

impl<'a> Comparer<'a> {
    pub fn new(tolerance: Tolerance, out: &'a Path, has_spare_core: bool) -> Self {
        Self { tolerance, out, has_spare_core, spare: Vec::new() }
    }

    /// Compares the two, and saves them in the output folder if they differ.
    pub fn judge(&mut self, pair: &Pair) -> CaseResult {
        let started = Instant::now();
        let mut saved = SavedFolder::fresh(self.out, &pair.name);
        let result = match self.mismatch(pair, &mut saved).and_then(|outcome| saved.commit().map(|()| outcome)) {
            Ok(Ok(evidence)) => CaseResult::passed(&pair.name, evidence),
            Ok(Err(image)) => {
                let accept = Some(copy_command(&pair.actual, &pair.golden));
                CaseResult { images: vec![image], accept, ..CaseResult::failed(&pair.name, []) }
            }
            Err(error) => CaseResult::failed(&pair.name, [error]),
        };
        let file = Some(pair.actual.clone()).filter(|path| path.to_str().is_some() && result.status != Status::Pass);
        CaseResult { checks: 1, seconds: started.elapsed().as_millis() as f64 / 1000.0, file, ..result }
    }

    fn mismatch(&mut self, pair: &Pair, saved: &mut SavedFolder) -> Result<Result<Evidence, ImageResult>, Diagnostic> {
        let (golden, actual) = match pair.golden.symlink_metadata() {
            Ok(_) => self
                .read(pair)
                .map(|(golden, actual)| (Golden::Read(golden.unwrap_or_else(|| actual.clone())), actual))?,
            Err(_) => (Golden::Missing, Picture::read(&pair.actual)?),
        };
        let outcome = match golden.judge(&actual, self.tolerance) {
            Ok(evidence) => Ok(evidence),
            Err(mismatch) => {
                let source = Some(pair.golden.clone()).filter(|path| path.to_str().is_some());
                let mut image = ImageResult::new(PICTURE, Some(mismatch), source);
                image.actual = Some(saved.put_copy(PICTURE, "actual", &pair.actual)?);
                if let Some(golden) = golden.picture() {
                    saved.put_golden(&mut image, golden, &actual, self.tolerance)?;
                }
                Err(image)
            }
        };
        self.spare.push(actual.texels);
        if let Golden::Read(golden) = golden {
            self.spare.push(golden.texels);
        }
        Ok(outcome)
    }

    /// The two in one format, where the files allow it. The golden is `None` if the files are the same.
    fn read(&mut self, pair: &Pair) -> Result<(Option<Picture>, Picture), Diagnostic> {
        let for_actual = self.spare.pop().unwrap_or_default();
        if are_identical(&pair.golden, &pair.actual) {
            // It must still be a picture, and one without NaN.
            return Ok((None, Stored::read_into(&pair.actual, for_actual)?.into_picture()));
        }
        let for_golden = self.spare.pop().unwrap_or_default();
        let read_golden = || Stored::read_into(&pair.golden, for_golden);
        let read_actual = || Stored::read_into(&pair.actual, for_actual);
        let (actual, golden) = if self.has_spare_core {
            thread::scope(|scope| {
                let golden = scope.spawn(read_golden);
                (read_actual(), golden.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        } else {
            (read_actual(), read_golden())
        };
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
