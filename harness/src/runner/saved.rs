//! What a failed case leaves in the output folder: its pictures, and a record of them.
//!
//! The record lists the files, so that the next run deletes those and no others. It also holds
//! what `bless` needs to tell whether the pictures are still those of the scene as it is now.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::result::ImageResult;
use super::{Case, default_out};
use crate::against::Pair;
use crate::check::golden::{Diff, Mismatch};
use crate::emitter::Diagnostic;
use crate::emitter::source::read_bytes;
use crate::files;
use crate::goldens::file_stem;
use crate::judge::Golden;
use crate::picture::{Effort, Picture, Provenance};
use crate::project::{Flags, Project};
use crate::scene::Tolerance;

const IMAGES_FOLDER: &str = "images";
const RECORD_FILE: &str = "saved.json";

/// The files in one case's folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    files: Vec<String>,
    /// `None` if no golden failed, or once they have been accepted.
    pub render: Option<Render>,
}

/// The pictures of a scene that did not match their goldens.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Render {
    /// The name of the device that drew them.
    pub device: String,
    /// The name and version of its driver.
    #[serde(default)]
    pub driver: String,
    /// Whether the validation layer was on.
    pub validated: bool,
    /// Why they must not become goldens.
    pub objection: Option<String>,
    /// Whether the user has looked at them and turned them down.
    #[serde(default)]
    pub rejected: bool,
    /// The files that they came from, from the project root where they lie below it, with their hashes.
    pub inputs: Vec<(PathBuf, Option<String>)>,
    /// The compiler flags that they were drawn with, as [`Flags::portable`] gives them.
    #[serde(default)]
    pub flags: Flags,
    /// Whether a program drew them, under `exec`.
    #[serde(default)]
    pub is_program: bool,
    pub pictures: Vec<Candidate>,
}

/// A picture that could become a golden.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Candidate {
    pub output: String,
    /// Its file in the case's folder.
    pub file: String,
    /// The hash of that file.
    pub digest: Option<String>,
    /// The hash of the golden that it was compared with.
    pub golden_digest: Option<String>,
}

/// One case's folder below the output folder. Nothing is made until something is put in it.
pub(crate) struct SavedFolder {
    out: PathBuf,
    /// The folder from `out`, with `/`.
    prefix: String,
    pub record: Record,
    /// What drew the pictures that are saved, so that their files can serve as goldens.
    pub provenance: Provenance,
}

impl SavedFolder {
    /// Reads the folder's record, if it has one.
    pub fn open(out: &Path, case: &str) -> Self {
        let parts: Vec<_> = case.split('/').map(files::safe_name).collect();
        let prefix = format!("{IMAGES_FOLDER}/{}", parts.join("/"));
        let path = out.join(&prefix).join(RECORD_FILE);
        let bytes = read_bytes(&path).ok().filter(|_| files::keep_inside(out, &path).is_ok());
        let record = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Self { out: out.into(), prefix, record, provenance: Provenance::default() }
    }

    /// Opens the folder and deletes what an earlier run left in it.
    pub fn fresh(out: &Path, case: &str) -> Self {
        let mut folder = Self::open(out, case);
        let files = std::mem::take(&mut folder.record).files;
        if !files.is_empty() {
            for file in files.iter().map(String::as_str).chain([RECORD_FILE]) {
                let _ = fs::remove_file(folder.path(file));
            }
            // Only empty folders go.
            let parents = Path::new(&folder.prefix).ancestors().take_while(|parent| *parent != Path::new(""));
            let _ = parents.into_iter().try_for_each(|parent| fs::remove_dir(out.join(parent)));
        }
        folder
    }

    /// The path of a file in the folder.
    pub fn path(&self, file: &str) -> PathBuf {
        self.out.join(&self.prefix).join(files::safe_name(file))
    }

    /// Saves a file, and gives its path from the output folder.
    pub fn put(&mut self, file: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
        self.write(file, bytes)?;
        self.record.files.push(file.into());
        Ok(self.link(file))
    }

    /// The path of a file from the output folder, with `/`.
    pub fn link(&self, file: &str) -> String {
        format!("{}/{}", self.prefix, files::safe_name(file))
    }

    /// Whether a file has been saved since the case last ran. A link never was.
    #[cfg(feature = "cli")]
    pub fn holds(&self, file: &str) -> bool {
        self.record.files.iter().any(|saved| saved == file)
            && self.path(file).symlink_metadata().is_ok_and(|it| it.is_file())
    }

    /// Saves a copy of `source` as `NAME.ROLE.EXTENSION`.
    pub fn put_copy(&mut self, name: &str, role: &str, source: &Path) -> Result<String, Diagnostic> {
        let bytes = fs::read(source).map_err(|error| files::cannot_read(source, &error))?;
        let extension = source.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        self.put(&format!("{}.{role}.{extension}", file_stem(name)), &bytes)
    }

    /// Saves what was rendered.
    pub fn put_actual(&mut self, image: &mut ImageResult, actual: &Picture) -> Result<(), Diagnostic> {
        image.actual = Some(
            self.put(&actual_file(&image.name, actual), &actual.encode_from(self.provenance.clone(), Effort::Fast)?)?,
        );
        Ok(())
    }

    /// Saves what was rendered, and its golden if that could be read.
    pub fn put_both(
        &mut self,
        image: &mut ImageResult,
        golden: &Golden,
        actual: &Picture,
        tolerance: Tolerance,
    ) -> Result<(), Diagnostic> {
        self.put_actual(image, actual)?;
        golden.picture().map_or(Ok(()), |golden| self.put_golden(image, golden, actual, tolerance))
    }

    /// Saves a copy of the golden, and the diff if their pixels were compared.
    pub fn put_golden(
        &mut self,
        image: &mut ImageResult,
        golden: &Picture,
        actual: &Picture,
        tolerance: Tolerance,
    ) -> Result<(), Diagnostic> {
        if let Some(source) = &image.golden_source {
            image.golden = Some(self.put_copy(&image.name, "golden", source)?);
        }
        self.put_diff(image, golden, actual, tolerance)
    }

    /// Saves what OpenGL and Vulkan drew, and their diff.
    pub fn put_pair(&mut self, image: &mut ImageResult, pair: &Pair) -> Result<(), Diagnostic> {
        let mut put = |api: &str, picture: &Picture| {
            let file = format!("{}.{api}.{}", file_stem(&pair.name), picture.extension());
            self.put(&file, &picture.encode(Effort::Fast)?)
        };
        image.golden = Some(put("opengl", &pair.opengl)?);
        image.actual = Some(put("vulkan", &pair.vulkan)?);
        self.put_diff(image, &pair.opengl, &pair.vulkan, pair.tolerance)
    }

    /// Saves their diff, if their pixels were compared.
    pub fn put_diff(
        &mut self,
        image: &mut ImageResult,
        golden: &Picture,
        actual: &Picture,
        tolerance: Tolerance,
    ) -> Result<(), Diagnostic> {
        if let None | Some(Mismatch::Pixels(_)) = image.mismatch {
            let file = format!("{}.diff.png", file_stem(&image.name));
            let Diff { png, marks } = Diff::of(golden, actual, tolerance)?;
            image.diff = Some(self.put(&file, &png)?);
            image.marks = marks;
        }
        Ok(())
    }

    /// The command that makes goldens of the pictures saved here.
    pub fn accept_command(&self, case: &Case) -> String {
        self.accept_command_at(&case.argument(), case.is_program.then_some(&case.name))
    }

    /// The same for the case at `scene`, which is that of the `program` of this name if one is given.
    pub fn accept_command_at(&self, scene: &Path, program: Option<&String>) -> String {
        let mut command = match program {
            Some(name) => format!("shaderproof bless --name {}", files::shell_word(name.as_ref())),
            None => format!("shaderproof bless {}", files::shell_word(scene)),
        };
        if let Some(render) = &self.record.render {
            command += &render.flags.words(&Project::find(scene).map(|project| project.root).unwrap_or_default());
        }
        if files::absolute(&self.out) != files::absolute(&default_out(scene)) {
            command += &format!(" --out {}", files::shell_word(&self.out));
        }
        command
    }

    /// Writes the record, if there is anything to record.
    pub fn commit(&self) -> Result<(), Diagnostic> {
        if self.record.files.is_empty() {
            return Ok(());
        }
        let path = self.path(RECORD_FILE);
        let bytes = serde_json::to_vec(&self.record).map_err(|error| Diagnostic::in_file(&path, error.to_string()))?;
        self.write(RECORD_FILE, &bytes)
    }

    fn write(&self, file: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
        files::keep_inside(&self.out, &self.out.join(&self.prefix))?;
        files::write(&self.path(file), bytes)
    }
}

/// The programs whose frames await a decision in an output folder.
#[cfg(feature = "cli")]
pub(crate) fn saved_programs(out: &Path) -> Vec<Case> {
    let entries = fs::read_dir(out.join(IMAGES_FOLDER)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| SavedFolder::open(out, name).record.render.is_some_and(|render| render.is_program));
    names.sort();
    names.iter().map(|name| Case::of_program(name)).collect()
}

/// The command that makes the file `actual` the golden.
pub(crate) fn copy_command(actual: &Path, golden: &Path) -> String {
    let copy = format!("cp {} {}", files::shell_word(actual), files::shell_word(golden));
    match golden.parent().filter(|folder| !Path::new(".").join(folder).is_dir()) {
        Some(folder) => format!("mkdir -p {} && {copy}", files::shell_word(folder)),
        None => copy,
    }
}

/// The name under which [`SavedFolder::put_actual`] saves a picture.
pub(crate) fn actual_file(name: &str, picture: &Picture) -> String {
    format!("{}.actual.{}", file_stem(name), picture.extension())
}

#[cfg(feature = "cli")]
impl super::CaseResult {
    /// What names it on a command line, if its file is known.
    pub(crate) fn argument(&self) -> Option<PathBuf> {
        let mut argument = self.file.clone()?;
        argument.as_mut_os_string().push(super::cases::split_parameters(&self.name).1);
        Some(argument)
    }

    /// The name that its folder was opened with.
    pub(crate) fn saved_name(&self) -> &str {
        let named = self.images.iter().find_map(|image| {
            let file = image.actual.as_ref()?.strip_prefix(IMAGES_FOLDER)?.strip_prefix('/')?;
            Some(file.rsplit_once('/')?.0)
        });
        named.unwrap_or(&self.name)
    }
}

/// The file's name in a path from [`SavedFolder::link`]. A result file may name any folder, so that is left out.
#[cfg(feature = "cli")]
pub(crate) fn linked_file(link: &Option<String>) -> Option<&str> {
    link.as_deref()?.rsplit('/').next()
}

impl ImageResult {
    /// A picture of which nothing is saved yet.
    pub(crate) fn new(name: &str, mismatch: Option<Mismatch>, golden_source: Option<PathBuf>) -> Self {
        Self {
            name: name.into(),
            mismatch,
            golden_source,
            actual: None,
            golden: None,
            diff: None,
            marks: Vec::new(),
            against: None,
        }
    }
}
