//! Finds the pictures to compare. Lists folders, and reads no more of a file than its first bytes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::emitter::Diagnostic;
use crate::files;
use crate::picture::looks_like_picture;

/// Two files that should show the same. Either may be absent.
pub(crate) struct Pair {
    pub(super) name: String,
    pub(super) golden: PathBuf,
    pub(super) actual: PathBuf,
}

pub(crate) struct Found {
    pub pairs: Vec<Pair>,
    /// Pictures that are not compared, as they are hidden or lie in a hidden folder.
    pub hidden: Vec<PathBuf>,
}

/// The pair that two files make, or one for each picture in either of two folders.
///
/// A picture of a kind that cannot be read makes a pair too, which then fails.
pub(crate) fn find(golden: &Path, actual: &Path, out: &Path) -> Result<Found, Diagnostic> {
    let is_folder =
        |path: &Path| path.metadata().map(|found| found.is_dir()).map_err(|error| files::cannot_read(path, &error));
    match (is_folder(golden)?, is_folder(actual)?) {
        (false, false) => {
            let name = files::slashed(actual.file_name().unwrap_or_default().as_ref());
            Ok(Found { pairs: vec![Pair { name, golden: golden.into(), actual: actual.into() }], hidden: Vec::new() })
        }
        (true, true) => {
            let mut names = BTreeSet::new();
            let mut hidden = Vec::new();
            for [folder, other] in [[golden, actual], [actual, golden]] {
                for name in pictures_in(folder, &[other, out])? {
                    if is_hidden(&name) {
                        hidden.push(folder.join(name));
                    } else {
                        names.insert(name);
                    }
                }
            }
            let pair = |name: PathBuf| Pair {
                name: files::slashed(&name),
                golden: golden.join(&name),
                actual: actual.join(&name),
            };
            Ok(Found { pairs: names.into_iter().map(pair).collect(), hidden })
        }
        _ => Err(Diagnostic::new("give two files or two folders, not one of each")),
    }
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The paths, from `folder`, of the pictures below it and not in one of the `others`.
fn pictures_in(folder: &Path, others: &[&Path]) -> Result<Vec<PathBuf>, Diagnostic> {
    let top = files::absolute(folder);
    let others: Vec<_> = others.iter().map(|other| files::absolute(other)).collect();
    let walk = WalkDir::new(&top).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git" && others.iter().all(|it| it != entry.path()));
    let name_of = |path: &Path| path.strip_prefix(&top).unwrap_or(path).to_owned();
    let mut names = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if !entry.file_type().is_dir() && looks_like_picture(entry.path()) => {
                names.push(name_of(entry.path()));
            }
            Ok(_) => {}
            Err(error) if error.path().is_some_and(|path| is_hidden(&name_of(path))) => {}
            Err(error) => return Err(Diagnostic::new(format!("cannot search for pictures: {error}"))),
        }
    }
    Ok(names)
}
