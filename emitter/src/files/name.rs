//! What the name of a file says about it. Opens nothing.

use std::path::Path;

use crate::SourceLanguage;
use crate::reflection::Stage;

/// The extensions of shaders in languages that are not read.
const FOREIGN: [&str; 10] = ["cg", "fx", "gdshader", "metal", "msl", "osl", "sc", "usf", "wesl", "compute"];

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// Source text. A name such as `lit.frag` leaves its language open.
    Text(Option<SourceLanguage>),
    Assembly,
    Binary,
    Shader,
    Semantic,
}

pub(super) struct FileName {
    /// Without the extensions of its stage and language.
    pub stem: String,
    pub form: Form,
    /// The stage that an extension states.
    pub stage: Option<Stage>,
}

impl FileName {
    /// `None` if its extension is no shader's.
    pub fn of(path: &Path) -> Option<Self> {
        let whole = path.file_name()?.to_string_lossy();
        let is_saved_semantic = whole.to_ascii_lowercase().ends_with(".sem.json");
        let name = if is_saved_semantic { &whole[..whole.len() - ".json".len()] } else { &whole };
        let (rest, extension) = name.rsplit_once('.').filter(|(rest, _)| !rest.is_empty())?;
        let named = |stem: &str, form, stage| Some(Self { stem: stem.to_owned(), form, stage });
        let form = match extension.to_ascii_lowercase().as_str() {
            "shader" => return named(rest, Form::Shader, None),
            "sem" => Form::Semantic,
            "spvasm" => Form::Assembly,
            "spv" => Form::Binary,
            other => match other.parse() {
                Ok(language) => Form::Text(Some(language)),
                Err(_) => return named(rest, Form::Text(None), Some(stage_of_extension(other)?)),
            },
        };
        match rest.rsplit_once('.').and_then(|(stem, word)| Some((stem, stage_of_word(word)?))) {
            Some((stem, stage)) => named(stem, form, Some(stage)),
            None => named(rest, form, None),
        }
    }

    /// As [`FileName::of`], but any other file is text that its name says nothing about.
    pub fn of_any(path: &Path) -> Self {
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self::of(path).unwrap_or_else(|| Self { stem: stem(), form: Form::Text(None), stage: None })
    }

    /// Whether the name alone shows that it is a shader, and not a file to include.
    pub fn is_shader(&self) -> bool {
        self.stage.is_some() || matches!(self.form, Form::Binary | Form::Shader | Form::Semantic)
    }

    /// The stage that the stem suggests, as `blur_vs` and `vertex` do. Files to include have such names too.
    pub fn suggested_stage(&self) -> Option<Stage> {
        split_stage_word(&self.stem).1
    }

    /// What it has in common with the other stages of its program.
    pub fn family(&self) -> &str {
        if self.stage.is_some() { &self.stem } else { split_stage_word(&self.stem).0 }
    }
}

pub(super) fn is_foreign_shader(path: &Path) -> bool {
    path.extension().is_some_and(|extension| FOREIGN.iter().any(|foreign| extension.eq_ignore_ascii_case(foreign)))
}

/// Takes a last word that names one of OpenGL's stages off a stem. `mesh` and `miss` mean too much else.
fn split_stage_word(stem: &str) -> (&str, Option<Stage>) {
    let (family, word) = stem.rsplit_once(['_', '-']).unwrap_or(("", stem));
    match stage_of_word(word).filter(|stage| stage.in_opengl()) {
        Some(stage) => (family, Some(stage)),
        None => (stem, None),
    }
}

/// An extension of a stage, or its name.
pub(super) fn stage_of_word(word: &str) -> Option<Stage> {
    let word = word.to_ascii_lowercase();
    let is_plain_name = matches!(word.as_str(), "vertex" | "fragment" | "compute" | "geometry");
    if is_plain_name { word.parse().ok() } else { stage_of_extension(&word) }
}

fn stage_of_extension(lowercase: &str) -> Option<Stage> {
    match lowercase {
        "vs" | "vsh" | "glslv" => Some(Stage::Vertex),
        "tcs" => Some(Stage::TessellationControl),
        "tes" => Some(Stage::TessellationEvaluation),
        "gs" | "gsh" => Some(Stage::Geometry),
        "fs" | "fsh" | "ps" | "glslf" => Some(Stage::Fragment),
        "cs" | "csh" => Some(Stage::Compute),
        usual => Stage::ALL.into_iter().find(|stage| stage.extension() == usual),
    }
}
