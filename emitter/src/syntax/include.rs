//! Finds and reads included files, and remembers every path that the result depends on.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::Options;
use crate::source::{Diagnostic, ErrorKind, SourceFile, Span};

/// The paths that `#include` looked at.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependencies {
    /// The files read from disk, in the order first met.
    pub found: Vec<std::sync::Arc<SourceFile>>,
    /// Paths that were tried and did not exist: creating one changes the result.
    pub missing: BTreeSet<PathBuf>,
}

/// Resolves the includes of one program. Each file is read once.
pub(crate) struct Includes<'o> {
    options: &'o Options,
    read: HashMap<PathBuf, Span>,
    pub dependencies: Dependencies,
}

impl<'o> Includes<'o> {
    pub fn new(options: &'o Options) -> Self {
        Self { options, read: HashMap::new(), dependencies: Dependencies::default() }
    }

    /// Looks in the virtual files, then in `beside` (the includer's folder, for `"name"`), then in
    /// the include folders. A name that starts with `/` is looked for in the include folders first. The error for a missing file has no place yet.
    pub fn find(&mut self, name: &str, beside: Option<&Path>) -> Result<Span, Diagnostic> {
        if let Some(span) = self.options.virtual_files.get(name) {
            return Ok(span.clone());
        }
        let folders = self.options.include_dirs.iter().map(PathBuf::as_path);
        let paths: Vec<PathBuf> = match name.trim_start_matches('/') {
            below if below != name => folders.map(|folder| folder.join(below)).chain([name.into()]).collect(),
            _ => beside.into_iter().chain(folders).map(|folder| folder.join(name)).collect(),
        };
        for path in paths {
            if let Some(span) = self.read.get(&path) {
                return Ok(span.clone());
            }
            if path.exists() {
                self.options.confinement.iter().try_for_each(|confinement| confinement.admit(&path))?;
                let file = SourceFile::read(&path)?;
                self.read.insert(path, file.whole());
                self.dependencies.found.push(file.clone());
                return Ok(file.whole());
            }
            self.dependencies.missing.insert(path);
        }
        Err(Diagnostic::new(format!("cannot find the included file `{name}`"))
            .of_kind(ErrorKind::Unreadable)
            .help("a path is relative to the including file, or to a folder given with -I"))
    }
}
