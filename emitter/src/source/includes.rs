//! Finds the files that `#include` names, and remembers every path that it tried.
//!
//! All front ends resolve includes here, so that the cache knows each file that a result
//! depends on, and each absent file that would shadow one.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{Diagnostic, SourceFile, Span};
use crate::Options;

/// The deepest nesting of `#include`.
pub const MAX_INCLUDE_DEPTH: usize = 64;

/// The include search of one compilation. Each file is read once.
pub struct Includes<'a> {
    options: &'a Options,
    tried: BTreeMap<PathBuf, Option<Arc<SourceFile>>>,
}

impl<'a> Includes<'a> {
    /// Searches the virtual files and include folders of `options`.
    pub fn new(options: &'a Options) -> Self {
        Self { options, tried: BTreeMap::new() }
    }

    /// The text that `#include "name"`, or `<name>` if `angled`, stands for when written in `from`.
    ///
    /// Virtual files come first, then the including file's folder (for quotes only), then the
    /// include folders in order. An error for a missing file has no place yet.
    pub fn find(&mut self, name: &str, angled: bool, from: &Span) -> Result<Span, Diagnostic> {
        if let Some(text) = self.find_virtual(name, from) {
            return Ok(text);
        }
        let beside = (!angled).then(|| from.file().folder());
        let folders = || beside.into_iter().chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        for folder in folders() {
            let path: PathBuf = folder.join(name).components().collect();
            if !self.tried.contains_key(&path) {
                let file = path.is_file().then(|| SourceFile::read(&path)).transpose()?;
                self.tried.insert(path.clone(), file);
            }
            if let Some(file) = &self.tried[&path] {
                return Ok(file.whole());
            }
        }
        let searched: Vec<_> = folders().map(|folder| format!("`{}`", folder.join(name).display())).collect();
        let help = match searched.as_slice() {
            [] => "name its folder with -I".to_owned(),
            paths => format!("tried {}; add a folder with -I", paths.join(", ")),
        };
        Err(Diagnostic::new(format!("cannot find the include `{name}`")).help(help))
    }

    fn find_virtual(&self, name: &str, from: &Span) -> Option<Span> {
        let files = &self.options.virtual_files;
        let holds = |text: &Span| {
            Arc::ptr_eq(text.file(), from.file())
                && text.range().start <= from.range().start
                && from.range().end <= text.range().end
        };
        let includer = files.iter().find(|(_, text)| holds(text)).map(|(path, _)| Path::new(path));
        let beside = includer.and_then(Path::parent).map(|folder| folder.join(name));
        beside.into_iter().chain([name.into()]).find_map(|wanted| {
            let wanted = without_dots(&wanted);
            files.iter().find(|(path, _)| without_dots(Path::new(path)) == wanted).map(|(_, text)| text.clone())
        })
    }

    /// Every path tried on disk, with the file that was there.
    pub fn tried(&self) -> impl Iterator<Item = (&Path, Option<&Arc<SourceFile>>)> {
        self.tried.iter().map(|(path, file)| (path.as_path(), file.as_ref()))
    }

    /// The files that were read.
    pub fn found(&self) -> Vec<PathBuf> {
        self.tried().filter(|(_, file)| file.is_some()).map(|(path, _)| path.to_owned()).collect()
    }
}

/// Folds `.` and `..` away, which is sound only where there are no links.
fn without_dots(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if folded.pop() => {}
            other => folded.push(other),
        }
    }
    folded
}
