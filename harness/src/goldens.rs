//! Finds a case's goldens in its folder. Reads the golden folders, and writes nothing.
//!
//! The golden of an output is `NAME.png` or `NAME.exr`. `NAME@DEVICE.png` takes its place on a
//! device whose name has those words.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::files;
use crate::picture::Picture;

/// The pictures in one case's golden folder.
pub(crate) struct GoldenFolder {
    folder: PathBuf,
    files: Vec<GoldenFile>,
}

struct GoldenFile {
    path: PathBuf,
    output: String,
    device: String,
}

/// Lower-case words joined by `-`, as a device appears in a golden's name.
pub(crate) fn device_words(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// Whether a golden marked with `words` is for the device of this name.
pub(crate) fn is_for_device(words: &str, device: &str) -> bool {
    format!("-{}-", device_words(device)).contains(&format!("-{}-", device_words(words)))
}

/// An output's name as it appears in the names of files.
pub(crate) fn file_stem(output: &str) -> String {
    files::safe_name(output).replace('@', "%40")
}

pub(crate) fn is_golden(path: &Path) -> bool {
    files::has_extension(path, &["png", "exr"])
}

/// The number in `frame-3`, `frame-1-2.png` and the like, which are the goldens of a program's frames.
#[cfg(feature = "cli")]
pub(crate) fn frame_of(golden: &Path) -> Option<u32> {
    golden.file_name()?.to_str()?.strip_prefix("frame-")?.split(['-', '.', '@']).next()?.parse().ok()
}

impl GoldenFolder {
    /// Lists `folder`. One that cannot be listed has no goldens, which fails its case.
    pub fn open(folder: &Path) -> Self {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> = (paths.filter(|path| is_golden(path) && !path.is_dir()))
            .filter_map(|path| {
                let stem = path.file_stem()?.to_str()?;
                let (output, device) = stem.split_once('@').unwrap_or((stem, ""));
                Some(GoldenFile { output: output.into(), device: device.into(), path })
            })
            .collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { folder: folder.into(), files }
    }

    /// The golden that `picture` is held to on `device`. It need not exist.
    pub fn find(&self, output: &str, device: &str, picture: &Picture) -> PathBuf {
        let stem = file_stem(output);
        let fitting =
            |file: &&GoldenFile| file.output == stem && (file.device.is_empty() || is_for_device(&file.device, device));
        let is_same_kind = |file: &GoldenFile| file.path.extension().is_some_and(|kind| kind == picture.extension());
        match self.files.iter().filter(fitting).max_by_key(|file| (file.device.len(), is_same_kind(file))) {
            Some(file) => file.path.clone(),
            None => self.folder.join(format!("{stem}.{}", picture.extension())),
        }
    }

    /// All of its goldens.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The goldens, for any device, of outputs other than these.
    pub fn orphans<'a>(&self, outputs: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
        let stems: HashSet<_> = outputs.map(file_stem).collect();
        self.files.iter().filter(|file| !stems.contains(&file.output)).map(|file| file.path.clone()).collect()
    }
}
