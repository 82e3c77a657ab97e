//! Writes files whole or not at all, and turns names and paths into one another.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::emitter::Diagnostic;

/// Replaces `path` in one step, making its folders first. A failure leaves the old file as it was.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, |file| file.write_all(bytes))
}

/// As [`write`], for a file that cannot be made again: the bytes reach the disk before the old ones go.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, |file| file.write_all(bytes).and_then(|()| file.sync_data()))
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Diagnostic> {
    let attempt = || -> io::Result<()> {
        // A rename would put an ordinary file in the place of a device or pipe.
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder)?;
        // Made here, the file gets the usual permissions instead of a temporary file's.
        let mut file =
            tempfile::Builder::new().prefix(".shaderproof-").make_in(folder, |path| File::create_new(path))?;
        fill(file.as_file_mut())?;
        file.persist(path)?;
        Ok(())
    };
    attempt().map_err(|error| cannot_write(path, &error))
}

/// Keeps other runs out of an output folder until it is dropped.
#[must_use]
pub(crate) struct FolderLock {
    _folder: Option<File>,
}

impl FolderLock {
    /// Makes the folder and waits for it, calling `on_wait` first if another run has it.
    ///
    /// Not every file system has locks. There, the hashes in a saved render still keep `bless` from a mixed one.
    pub fn take(folder: &Path, on_wait: impl FnOnce()) -> Self {
        let opened = fs::create_dir_all(folder).and_then(|()| File::open(folder)).ok();
        if let Some(file) = &opened
            && let Err(TryLockError::WouldBlock) = file.try_lock()
        {
            on_wait();
            let _ = file.lock();
        }
        Self { _folder: opened }
    }
}

/// Refuses a path below `root` that a link leads out of it. Neither need exist yet.
pub(crate) fn keep_inside(root: &Path, path: &Path) -> Result<(), Diagnostic> {
    let nearest = path.ancestors().take_while(|above| *above != root).find_map(|above| above.canonicalize().ok());
    match nearest.zip(Path::new(".").join(root).canonicalize().ok()) {
        Some((real, top)) if !real.starts_with(&top) => {
            Err(Diagnostic::in_file(&shortened(path), format!("a link leads it out of {}", shortened(root).display())))
        }
        _ => Ok(()),
    }
}

/// The whole path, without `.` or `..`. Links stay as they are, except before a `..`.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let whole = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    let resolved = whole.ancestors().find(|above| above.ends_with("..")).and_then(|above| {
        let base = above.canonicalize().ok()?;
        let rest = whole.strip_prefix(above).ok()?;
        Some(base.iter().chain(rest).collect())
    });
    resolved.unwrap_or(whole)
}

/// The path from the current folder if it lies below that, and else the whole path.
pub(crate) fn shortened(path: &Path) -> PathBuf {
    let whole = absolute(path);
    match whole.strip_prefix(absolute(Path::new(""))) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        Ok(rest) => rest.into(),
        Err(_) => whole,
    }
}

/// The deepest folder that holds all of these files, whose paths are whole.
pub(crate) fn common_folder(files: &[PathBuf]) -> &Path {
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    files.first().and_then(|first| first.ancestors().skip(1).find(holds_all)).unwrap_or(Path::new(""))
}

/// A relative path as one line of text with `/`, the same on every system.
pub(crate) fn slashed(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| escaped(&part.to_string_lossy(), char::is_control)).collect();
    parts.join("/")
}

/// A user's text as the name of one file or folder, which is not hidden and can lead nowhere else.
pub(crate) fn safe_name(text: &str) -> String {
    let only_dots = text.chars().all(|c| c == '.' || c == ' ');
    let name = escaped(text, |c| only_dots || c.is_control() || r#"/\:*?"<>|"#.contains(c));
    let name = name.strip_prefix('.').map_or_else(|| name.clone(), |rest| format!("%2E{rest}"));
    match name {
        _ if name.is_empty() => "%".into(),
        _ if cfg!(windows) => for_windows(&name),
        _ => name,
    }
}

/// Windows takes `aux.png` and the like for devices, and drops a last dot or space.
fn for_windows(name: &str) -> String {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']
    );
    let (first, rest) = name.split_at(usize::from(is_device));
    let (middle, last) = rest.split_at(rest.trim_end_matches(['.', ' ']).len());
    [&escaped(first, |_| true), middle, &escaped(last, |_| true)].concat()
}

fn escaped(text: &str, needs_it: impl Fn(char) -> bool) -> String {
    text.chars().map(|c| if needs_it(c) { format!("%{:02X}", u32::from(c)) } else { c.into() }).collect()
}

/// A path as one word of a shell command, which no program takes for an option.
pub(crate) fn shell_word(path: &Path) -> String {
    // Windows takes either separator, and its shells would not undo the quoting of a backslash.
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    shlex::try_quote(&text).map_or_else(|_| String::new(), Into::into)
}

/// The hash of a file's bytes, or `None` if it cannot be read.
pub(crate) fn digest(path: &Path) -> Option<String> {
    let file = File::open(path.is_file().then_some(path)?).ok()?;
    Some(blake3::Hasher::new().update_reader(file).ok()?.finalize().to_string())
}

/// Whether a file has been written since `then`. A time in the future is a wrong clock's, and says nothing.
pub(crate) fn is_changed_since(path: &Path, then: SystemTime) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| then < time && time < SystemTime::now())
}

/// Whether `path` ends in one of `extensions`, in either case.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

pub(crate) fn cannot_read(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::in_file(path, format!("cannot read it: {error}"))
}

pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::in_file(path, format!("cannot write it: {error}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_gets_no_name_that_it_would_take_for_another() {
        let names = ["aux", "Com1.depth", "auxiliary", "pass. ", "é"].map(super::for_windows);
        assert_eq!(names, ["%61ux", "%43om1.depth", "auxiliary", "pass%2E%20", "é"]);
    }
}
