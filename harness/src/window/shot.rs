//! One render of a case, read back from the folder where it was saved.

use std::path::Path;

use crate::check::golden::golden_picture;
use crate::emitter::Diagnostic;
use crate::picture::{Picture, Stored};
use crate::runner::saved::{Render, SavedFolder, linked_file};
use crate::runner::{CaseResult, ImageResult, Status};

pub(crate) struct Shot {
    pub name: String,
    pub status: Status,
    /// What went wrong, apart from its goldens.
    pub faults: String,
    /// Empty if it did not get as far as a picture.
    pub outputs: Vec<Output>,
    /// The record of the pictures that could become goldens, as it was when they were read.
    pub render: Option<Render>,
}

pub(crate) struct Output {
    pub name: String,
    /// How it compares with its golden, in a line.
    pub verdict: String,
    /// Whether it fails its golden and has not been on the screen yet.
    pub awaits_a_look: bool,
    /// What its golden and its actual picture are called.
    pub sides: [&'static str; 2],
    pub actual: Picture,
    pub golden: Option<Picture>,
    pub diff: Option<Picture>,
}

impl Shot {
    /// Reads the pictures that `result` saved in `out`.
    pub fn read(result: &CaseResult, out: &Path) -> Self {
        // The record comes first, so that pictures which are replaced meanwhile do not pass for its own.
        let saved = SavedFolder::open(out, result.saved_name());
        let mut faults = CaseResult { images: Vec::new(), accept: None, ..result.clone() };
        let mut outputs = Vec::new();
        for image in &result.images {
            match Output::read(image, &saved) {
                Ok(output) => outputs.push(output),
                Err(error) => faults.problems.push(error),
            }
        }
        let render = saved.record.render.filter(|render| {
            render.pictures.iter().all(|picture| outputs.iter().any(|output| output.name == picture.output))
        });
        Self { name: result.name.clone(), status: result.status, faults: faults.details(out), outputs, render }
    }
}

impl Output {
    fn read(image: &ImageResult, saved: &SavedFolder) -> Result<Self, Diagnostic> {
        let path = |link: &Option<String>| linked_file(link).map(|file| saved.path(file));
        let gone = || Diagnostic::new(format!("the picture `{}` was not saved", image.name));
        let actual = Picture::read(&path(&image.actual).ok_or_else(gone)?)?;
        let golden = path(&image.golden).map(|path| Stored::read(&path)).transpose()?;
        let verdict = match (image.fault(), &golden) {
            (Some(fault), _) => fault.lines().next().unwrap_or_default().into(),
            (None, Some(_)) if image.against.is_some() => "both draw the same".into(),
            (None, Some(_)) => "it matches its golden".into(),
            (None, None) => "it has no golden".into(),
        };
        Ok(Self {
            name: image.name.clone(),
            verdict,
            sides: image.sides(),
            awaits_a_look: image.mismatch.is_some(),
            golden: golden.map(|file| golden_picture(file, &actual)),
            diff: path(&image.diff).map(|path| Picture::read(&path)).transpose()?,
            actual,
        })
    }
}
