//! Parses each kind of case file to a [`Scene`]. Reads files, and makes no Vulkan call.

mod amber;
mod budget;
pub(crate) mod capture;
mod script;
mod shader_test;
pub mod toml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use amber::MAX_STRUCT_NUMBERS;
pub use capture::{MAX_CAPTURE_BYTES, MAX_DESCRIPTION_BYTES};
pub use script::{MAX_CARRIED_VALUES, MAX_PUSH_BYTES, MAX_SCRIPT_BINDINGS, MAX_WORD_BYTES};
pub use shader_test::MAX_SECTIONS;
pub use toml::Parameters;

use crate::emitter::source::{Confinement, SourceFile};
use crate::emitter::{Diagnostic, Options};
use crate::readable;
use crate::scene::{Refusal, Scene};

/// The largest script file.
pub const MAX_SCRIPT_BYTES: usize = 16 << 20;

/// What `shaderproof.toml` and flags give to TOML scenes.
///
/// A script takes only the confinement from it. Without one, a case may read below its repository, its project,
/// its own folder and the include folders.
#[derive(Clone, Debug, Default)]
pub struct ProjectDefaults {
    /// The compiler options that a scene starts from.
    pub options: Options,
}

impl ProjectDefaults {
    fn confinement(&self, case: &Path) -> Confinement {
        let around = || Confinement::new(readable::opened_by(case).iter().chain(&self.options.include_dirs));
        self.options.confinement.clone().unwrap_or_else(around)
    }
}

#[derive(Clone, Copy)]
enum Syntax {
    Toml,
    /// Amber tells its two syntaxes apart by their text.
    Amber,
    ShaderTest,
    /// A folder, whose text is its description.
    Capture,
}

impl Syntax {
    fn check_length(self, path: &Path, bytes: u64) -> Result<(), Diagnostic> {
        let (noun, limit, help) = match self {
            Self::Toml => ("scene", toml::MAX_SCENE_BYTES, "move its data to image, model or buffer files"),
            Self::Capture => return Ok(()),
            Self::Amber | Self::ShaderTest => ("script", MAX_SCRIPT_BYTES, "split it, or move its data to files"),
        };
        if bytes > limit as u64 {
            let message = format!("the {noun} is larger than the limit of {} MiB", limit >> 20);
            return Err(Diagnostic::in_file(path, message).help(help));
        }
        Ok(())
    }
}

const EXTENSIONS: [(&str, Syntax); 5] = [
    (CAPTURE_EXTENSION, Syntax::Capture),
    ("toml", Syntax::Toml),
    ("amber", Syntax::Amber),
    ("vkscript", Syntax::Amber),
    ("shader_test", Syntax::ShaderTest),
];

fn syntax_of(path: &Path) -> Option<Syntax> {
    let extension = path.extension()?;
    EXTENSIONS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|&(_, syntax)| syntax)
}

/// Whether `path` is named like a case: by its extension, in either case. The project's own
/// `shaderproof.toml` is none.
pub fn is_case(path: &Path) -> bool {
    syntax_of(path).is_some()
        && !path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(readable::SETTINGS_FILE))
}

/// That of a capture's folder.
pub(crate) const CAPTURE_EXTENSION: &str = "capture";

/// Whether `path` is named like the folder of a capture.
pub(crate) fn is_capture(path: &Path) -> bool {
    crate::files::has_extension(path, &[CAPTURE_EXTENSION])
}

/// What a file is to a search for cases.
pub(crate) struct Outline {
    pub cases: Vec<Parameters>,
    /// The files that it extends.
    pub bases: Vec<PathBuf>,
}

impl Default for Outline {
    /// That of a file which is one case.
    fn default() -> Self {
        Self { cases: vec![Parameters::default()], bases: Vec::new() }
    }
}

pub(crate) fn outline(path: &Path, confinement: impl FnOnce() -> Confinement) -> Result<Outline, Diagnostic> {
    match syntax_of(path) {
        Some(Syntax::Toml) => {
            Syntax::Toml.check_length(path, path.metadata().map_or(0, |metadata| metadata.len()))?;
            toml::outline(path, confinement)
        }
        _ => Ok(Outline::default()),
    }
}

/// The parameters of each case that the file at `path` makes. Only a scene with a `[matrix]` makes several.
pub fn cases(path: &Path, project: &ProjectDefaults) -> Result<Vec<Parameters>, Diagnostic> {
    Ok(outline(path, || project.confinement(path))?.cases)
}

/// Reads the case at `path`, in the format that its extension names.
pub fn load(path: &Path, project: &ProjectDefaults) -> Result<Scene, Refusal> {
    load_case(path, project, &Parameters::default())
}

/// As [`load`], for one of the file's [`cases`].
pub fn load_case(path: &Path, project: &ProjectDefaults, parameters: &Parameters) -> Result<Scene, Refusal> {
    let syntax = syntax_of(path).ok_or_else(|| not_a_case(path))?;
    project.confinement(path).admit(path)?;
    syntax.check_length(path, path.metadata().map_or(0, |metadata| metadata.len()))?;
    match syntax {
        Syntax::Capture => load_capture(&capture::read_description(path, &project.confinement(path))?, project),
        _ => parse(&SourceFile::read(path)?, project, parameters),
    }
}

/// `file` stands in the capture's folder.
fn load_capture(file: &Arc<SourceFile>, project: &ProjectDefaults) -> Result<Scene, Refusal> {
    let recording = capture::Recording::parse(file, &project.confinement(file.folder()))?;
    capture::scene(&recording, &project.options)
}

fn not_a_case(path: &Path) -> Diagnostic {
    Diagnostic::in_file(path, "this is not a scene or script")
        .help("a case is a .toml, .amber, .vkscript or .shader_test file, or a .capture folder")
}

/// As [`load_case`], for text that has been read.
pub(crate) fn parse(
    file: &Arc<SourceFile>,
    project: &ProjectDefaults,
    parameters: &Parameters,
) -> Result<Scene, Refusal> {
    let syntax = syntax_of(file.path()).ok_or_else(|| not_a_case(file.path()))?;
    let confinement = project.confinement(file.path());
    let mut scene = match syntax {
        Syntax::Toml => {
            let options = Options { confinement: Some(confinement), ..project.options.clone() };
            return Ok(toml::parse_case(file, &options, parameters)?);
        }
        Syntax::Amber if shader_test::starts_with_section(file) => shader_test::parse_vkscript(file)?,
        Syntax::Amber => amber::parse(file, &confinement)?,
        Syntax::ShaderTest => shader_test::parse(file)?,
        Syntax::Capture => return load_capture(file, project),
    };
    scene.programs.iter_mut().for_each(|program| program.value.options.confinement = Some(confinement.clone()));
    if scene.programs.is_empty() && scene.steps.is_empty() {
        return Err(file.line(1).error("the script compiles nothing and runs nothing").into());
    }
    Ok(scene)
}
