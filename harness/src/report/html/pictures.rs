//! Says what the page shows of one output.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::pixels;
use crate::check::golden::{Mark, Mismatch};
use crate::files;
use crate::runner::ImageResult;
use crate::runner::saved::{SavedFolder, linked_file};

const ESCAPED_IN_ADDRESS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One output's pictures. Each file is given by its address from the page.
#[derive(Serialize)]
pub(super) struct Pictures {
    name: String,
    summary: String,
    /// What the golden and the actual picture are called.
    sides: [&'static str; 2],
    golden_source: Option<String>,
    /// The pixel that is furthest off.
    worst: Option<[u32; 2]>,
    marks: Vec<Mark>,
    golden: Option<String>,
    actual: Option<String>,
    diff: Option<String>,
    /// The script that holds the values of the golden and the actual picture.
    pixels: Option<String>,
}

impl Pictures {
    /// Saves the values of its pictures beside them.
    pub fn of(image: &ImageResult, saved: &mut SavedFolder) -> Self {
        let [golden, actual, diff] = [&image.golden, &image.actual, &image.diff].map(linked_file);
        let script = actual.and_then(|actual| pixels::save(saved, actual, golden));
        // A browser would show its copy of an earlier run's file of the same name.
        let address = |file: &str| {
            let hash = saved.holds(file).then(|| files::digest(&saved.path(file))).flatten().unwrap_or_default();
            format!("{}?{hash:.16}", utf8_percent_encode(&saved.link(file), ESCAPED_IN_ADDRESS))
        };
        Self {
            name: image.name.clone(),
            summary: image.fault().unwrap_or_else(|| "the picture that an expectation failed on".into()),
            sides: image.sides(),
            golden_source: image.golden_source.as_ref().map(|path| path.display().to_string()),
            worst: match &image.mismatch {
                Some(Mismatch::Pixels(difference)) if difference.beyond > 0 => Some(difference.worst),
                Some(Mismatch::Pixels(difference)) => difference.flip_patch.map(|(_, middle)| middle),
                _ => None,
            },
            marks: image.marks.clone(),
            golden: golden.map(address),
            actual: actual.map(address),
            diff: diff.map(address),
            pixels: script.as_deref().map(address),
        }
    }
}
