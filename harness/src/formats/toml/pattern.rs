//! Patterns of paths: `*` and `?` stay within a name, and `**/` stands for any number of folders.

use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::files;

pub(super) struct Pattern {
    /// The folders before the first wildcard.
    fixed: PathBuf,
    depth: usize,
    regex: Regex,
}

impl Pattern {
    pub fn new(text: &str, at: &Span) -> Result<Self, Diagnostic> {
        let text = text.trim_start_matches("./");
        let before_wildcard = &text[..text.find(['*', '?']).unwrap_or(text.len())];
        let (fixed, rest) = text.split_at(before_wildcard.rfind('/').map_or(0, |slash| slash + 1));
        let mut expression = regex::escape(text);
        for (wildcard, meaning) in [(r"\*\*/", "(.*/)?"), (r"\*\*", ".*"), (r"\*", "[^/]*"), (r"\?", "[^/]")] {
            expression = expression.replace(wildcard, meaning);
        }
        Ok(Self {
            fixed: fixed.into(),
            depth: if rest.contains("**") { usize::MAX } else { rest.split('/').count() },
            regex: Regex::new(&format!("^{expression}$")).map_err(|_| at.error("this pattern is too long"))?,
        })
    }

    /// `path` starts at the folder that the pattern does.
    pub fn matches(&self, path: &Path) -> bool {
        self.regex.is_match(&files::slashed(path))
    }

    /// The files that match, as paths from `folder`. Hidden ones do not.
    pub fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let top = files::absolute(&folder.join(&self.fixed));
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(&top).follow_links(true).max_depth(self.depth).into_iter().filter_entry(is_visible);
        (entries.flatten().filter(|entry| entry.file_type().is_file()))
            .filter_map(|entry| Some(self.fixed.join(entry.path().strip_prefix(&top).ok()?)))
            .filter(|path| self.matches(path))
            .collect()
    }
}
