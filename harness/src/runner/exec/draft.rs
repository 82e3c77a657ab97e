//! A capture and its goldens in hidden folders beside their places, until they have been shown to be right.

use std::fs;
use std::path::{Path, PathBuf};

use shaderproof_layer::format::DESCRIPTION_FILE;
use shaderproof_layer::protocol::Pixels;
use tempfile::TempDir;

use crate::capture;
use crate::emitter::Diagnostic;
use crate::files;
use crate::goldens::{file_stem, is_golden};
use crate::gpu::DeviceInfo;
use crate::picture::Origin;
use crate::runner::Case;

/// Dropping it removes all that it made.
pub(crate) struct Draft {
    case: Case,
    capture: Staged,
    goldens: Staged,
    /// About the pictures that are of one colour.
    blank: Vec<Diagnostic>,
}

/// A hidden folder that can take the place of another in one step.
struct Staged {
    folder: Option<TempDir>,
    path: PathBuf,
    /// Its parent, if that was made for it.
    new_parent: Option<PathBuf>,
}

impl Draft {
    /// Refuses a case whose folders are taken, unless by an earlier capture that may be replaced.
    pub fn check_room(case: &Case, may_replace: bool) -> Result<(), Diagnostic> {
        for folder in [&case.path].into_iter().chain(&case.goldens).filter(|path| path.symlink_metadata().is_ok()) {
            if !may_replace {
                let error = Diagnostic::in_file(&files::shortened(folder), "this exists already");
                return Err(error.help("--replace replaces the capture and its goldens"));
            }
            let is_ours =
                |file: &Path| if *folder == case.path { capture::folder::holds(folder, file) } else { is_golden(file) };
            let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
            if let Some(foreign) =
                entries.filter(|entry| !entry.file_type().is_dir()).find(|entry| !is_ours(entry.path()))
            {
                let error = "shaderproof did not write this file, and will not replace its folder";
                return Err(Diagnostic::in_file(&files::shortened(foreign.path()), error).help("move it"));
            }
        }
        Ok(())
    }

    /// Copies a recording, and makes goldens of the pixels that the program itself drew on `device`.
    pub fn new(case: &Case, recording: &Path, pictures: &[Pixels], device: &DeviceInfo) -> Result<Self, Diagnostic> {
        let capture = Staged::beside(&case.path)?;
        let goldens = Staged::beside(case.goldens.as_deref().unwrap_or(&case.path))?;
        capture::folder::copy(recording, &capture.path)?;
        let mut blank = Vec::new();
        for pixels in pictures {
            let picture = capture::picture(pixels)?;
            blank.extend(super::blankness(&pixels.name, &picture));
            let path = goldens.path.join(format!("{}.{}", file_stem(&pixels.name), picture.extension()));
            picture.write_golden(&path, Origin::new(&device.name, &device.driver))?;
        }
        let readable = [&case.readable[..], &[capture.path.clone(), goldens.path.clone()]].concat();
        let case = Case { path: capture.path.clone(), goldens: Some(goldens.path.clone()), readable, ..case.clone() };
        Ok(Self { case, capture, goldens, blank })
    }

    /// The case that replays it where it is.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// What is wrong with the frame, as warnings: a faulty frame is worth keeping too.
    pub fn faults(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let findings = capture::audit(&super::open(&self.capture.path)?).into_iter();
        Ok(findings.map(|finding| Diagnostic { place: None, ..finding }.warning()).chain(self.blank.clone()).collect())
    }

    /// Gives a warning for each module that none of `folders` holds.
    pub fn tie_shaders(&self, folders: &[PathBuf]) -> Result<Vec<Diagnostic>, Diagnostic> {
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        capture::tie_shaders(&self.capture.path, folders)
    }

    pub fn add_pass_goldens(&self) -> Result<(), Diagnostic> {
        let mut description = super::open(&self.capture.path)?.description;
        description.pass_goldens = true;
        files::write(&self.capture.path.join(DESCRIPTION_FILE), description.to_json().as_bytes())
    }

    /// Puts both folders in the places of those of `case`, or else neither.
    pub fn publish(self, case: &Case) -> Result<(), Diagnostic> {
        let goldens = case.goldens.as_deref().unwrap_or(&case.path);
        self.goldens.exchange(goldens)?;
        self.capture.exchange(&case.path).inspect_err(|_| drop(self.goldens.exchange(goldens)))
    }
}

impl Staged {
    fn beside(place: &Path) -> Result<Self, Diagnostic> {
        let parent = place.parent().unwrap_or(Path::new(""));
        let new_parent = (!parent.exists()).then(|| parent.to_owned());
        let made = fs::create_dir_all(parent)
            .and_then(|()| tempfile::Builder::new().prefix(".shaderproof-").suffix(".capture").tempdir_in(parent));
        let folder = made.map_err(|error| files::cannot_write(parent, &error))?;
        Ok(Self { path: folder.path().into(), folder: Some(folder), new_parent })
    }

    /// Trades places with what is at `place`, or with nothing. Doing it again undoes it.
    fn exchange(&self, place: &Path) -> Result<(), Diagnostic> {
        let aside = self.path.with_extension("earlier");
        let moves = [(place, aside.as_path()), (&self.path, place), (&aside, &self.path)];
        let mut done = Vec::new();
        for (from, to) in moves {
            match from.exists().then(|| fs::rename(from, to)) {
                None => {}
                Some(Ok(())) => done.push((from, to)),
                Some(Err(error)) => {
                    done.iter().rev().for_each(|(from, to)| drop(fs::rename(to, from)));
                    return Err(files::cannot_write(place, &error));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        drop(self.folder.take());
        // Only an empty folder goes.
        self.new_parent.iter().for_each(|parent| drop(fs::remove_dir(parent)));
    }
}
