//! Reads files, and addresses their text by byte range.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Diagnostic, ErrorKind, Place};

/// The largest shader, script, scene or data file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Reads a regular file of at most [`MAX_FILE_BYTES`].
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        let message = format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Lines are counted ahead for each block of so many bytes. An entry for each line could outgrow the text.
const BLOCK_BYTES: usize = 256;

fn line_ends(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// The text of one file, with LF line ends and no byte-order mark.
pub struct SourceFile {
    path: PathBuf,
    text: String,
    lines_before: OnceLock<Vec<usize>>,
    /// For a text that was put together: where each piece starts in it, and where that was written.
    pieces: Vec<(usize, Span)>,
}

impl SourceFile {
    /// Wraps text that is already in memory. `path` names it in messages and anchors its includes.
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        Self::owning(path.into(), text.into())
    }

    fn owning(path: PathBuf, mut text: String) -> Arc<Self> {
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
            text = text.replace('\r', "\n");
        }
        Arc::new(Self { path, text, lines_before: OnceLock::new(), pieces: Vec::new() })
    }

    /// One text of several pieces, each of which starts a line. It takes the path of `main`, and its
    /// messages point to where each piece was written, or to the start of `main` if they are about the whole.
    pub(crate) fn joined(main: &Arc<Self>, pieces: impl IntoIterator<Item = Spanned<String>>) -> Arc<Self> {
        let mut text = String::new();
        let mut origins = vec![(0, main.span(0..0))];
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            origins.push((text.len(), piece.span));
            text += &piece.value;
        }
        Arc::new(Self { path: main.path.clone(), text, lines_before: OnceLock::new(), pieces: origins })
    }

    /// Reads a file as UTF-8. Other bytes become U+FFFD, which does no harm in a comment.
    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let bytes = read_bytes(path).map_err(|error| {
            let kind =
                if error.kind() == io::ErrorKind::FileTooLarge { ErrorKind::Limit } else { ErrorKind::Unreadable };
            Diagnostic::in_file(path, format!("cannot read it: {error}")).of_kind(kind)
        })?;
        Ok(Self::owning(path.into(), String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The path, as the user gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that paths written in this file are relative to.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of a byte range, shrunk to lie inside the text and on character boundaries.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let boundary =
            |at: usize| (0..=at.min(self.text.len())).rfind(|&at| self.text.is_char_boundary(at)).unwrap_or(0);
        let end = boundary(range.end);
        Span { file: Arc::clone(self), start: boundary(range.start).min(end), end }
    }

    /// The span of the whole text.
    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    /// The span of a line, counted from 1, without its line end.
    pub fn line(self: &Arc<Self>, number: usize) -> Span {
        let blocks = self.lines_before();
        let before = number.saturating_sub(1).min(blocks[blocks.len() - 1]);
        let block = blocks.partition_point(|&lines| lines < before).saturating_sub(1);
        let ends = (block * BLOCK_BYTES..self.text.len()).filter(|&at| self.text.as_bytes()[at] == b'\n');
        let start = ends.take(before - blocks[block]).last().map_or(0, |end| end + 1);
        let length = self.text[start..].find('\n').unwrap_or(self.text.len() - start);
        self.span(start..start + length)
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line_of(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        let block = offset / BLOCK_BYTES;
        1 + self.lines_before()[block] + line_ends(&self.text.as_bytes()[block * BLOCK_BYTES..offset])
    }

    /// The line ends before each block, and then in the whole text.
    fn lines_before(&self) -> &[usize] {
        self.lines_before.get_or_init(|| {
            let totals = self.text.as_bytes().chunks(BLOCK_BYTES).scan(0, |total, block| {
                *total += line_ends(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        })
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// A stretch of text in one file.
#[derive(Clone)]
pub struct Span {
    file: Arc<SourceFile>,
    start: usize,
    end: usize,
}

impl Span {
    /// The file that holds it.
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    /// Its bytes within the file.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.file.text[self.range()]
    }

    /// The line that it starts on, counted from 1.
    pub fn line(&self) -> usize {
        self.file.line_of(self.start)
    }

    /// An error that points here.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let error = Diagnostic::new(message).at(self);
        if self.text().starts_with(char::REPLACEMENT_CHARACTER) {
            return error.help("this is not UTF-8 text; save the file as UTF-8");
        }
        error
    }

    /// Pairs a value with this span.
    pub fn with<T>(&self, value: T) -> Spanned<T> {
        Spanned { value, span: self.clone() }
    }

    /// The same text in the file that it came from, if this file was put together from others.
    pub(crate) fn as_written(&self) -> Option<Self> {
        let pieces = &self.file.pieces;
        let is_about_whole = self.start == 0 && [0, self.file.text.len()].contains(&self.end);
        let (start, origin) =
            if is_about_whole { pieces.first()? } else { pieces.iter().rfind(|(start, _)| *start <= self.start)? };
        let moved = |at: usize| origin.end.min(origin.start + (at - start));
        Some(origin.file.span(moved(self.start)..moved(self.end)))
    }

    /// Where it starts, in a form that outlives the file.
    pub fn place(&self) -> Place {
        if let Some(written) = self.as_written() {
            return written.place();
        }
        let line = self.file.line(self.line());
        let characters = |range: Range<usize>| self.file.text[range].chars().count();
        Place::new(
            self.file.path.display().to_string(),
            self.line(),
            line.text(),
            characters(line.start..self.start),
            characters(self.start..self.end.min(line.end)),
        )
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.path.display(), self.line())
    }
}

/// A value and the text that it was read from.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    /// The value.
    pub value: T,
    /// Where it was written.
    pub span: Span,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_across_blocks() {
        let lines: Vec<_> = (0..600).map(|number| "é".repeat(number * number % 301 % 140)).collect();
        let file = SourceFile::new("a", &lines.join("\n"));
        for (number, line) in (1..).zip(&lines) {
            let span = file.line(number);
            assert_eq!((span.text(), span.line(), file.line_of(span.range().end)), (&**line, number, number));
        }
        assert_eq!([0, 601].map(|number| file.line(number).line()), [1, 600]);
        assert_eq!(SourceFile::new("a", "").line(2).line(), 1);
    }
}
