//! Turns paths into program sources: the name of a file says its language and stage.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::reflection::{PipelineKind, Stage};
use crate::source::{SourceFile, read_bytes};
use crate::{Code, Diagnostic, ErrorKind, ProgramSource, StageSource, spirv};

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Glsl,
    Hlsl,
    Assembly,
    Binary,
    Shader,
    Semantic,
}

/// What the name of a file says about it.
struct FileName {
    stem: String,
    language: Language,
    stage: Option<Stage>,
}

impl FileName {
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let saved = name.len().checked_sub(".sem.json".len()).and_then(|at| name.get(at..));
        let name = if saved.is_some_and(|end| end.eq_ignore_ascii_case(".sem.json")) {
            &name[..name.len() - ".json".len()]
        } else {
            &name
        };
        let (rest, extension) = name.rsplit_once('.').filter(|(rest, _)| !rest.is_empty())?;
        let named = |stem: &str, language, stage| Some(Self { stem: stem.to_owned(), language, stage });
        let language = match extension.to_ascii_lowercase().as_str() {
            "shader" => return named(rest, Language::Shader, None),
            "sem" => Language::Semantic,
            "glsl" => Language::Glsl,
            "hlsl" => Language::Hlsl,
            "spvasm" => Language::Assembly,
            "spv" => Language::Binary,
            _ => return named(rest, Language::Glsl, Some(stage_named(extension)?)),
        };
        match rest.rsplit_once('.').and_then(|(stem, stage)| Some((stem, stage_named(stage)?))) {
            Some((stem, stage)) => named(stem, language, Some(stage)),
            None if matches!(language, Language::Binary | Language::Semantic) => named(rest, language, None),
            None => None,
        }
    }
}

fn stage_named(extension: &str) -> Option<Stage> {
    match extension.to_ascii_lowercase().as_str() {
        "vs" => Some(Stage::Vertex),
        "tcs" => Some(Stage::TessellationControl),
        "tes" => Some(Stage::TessellationEvaluation),
        "gs" => Some(Stage::Geometry),
        "fs" | "ps" => Some(Stage::Fragment),
        "cs" => Some(Stage::Compute),
        usual => Stage::ALL.into_iter().find(|stage| stage.extension() == usual),
    }
}

impl ProgramSource {
    /// Whether a path is named as a shader: `.shader`, `.sem`, `.spv`, a stage such as `.vert`, or a stage
    /// followed by `.glsl`, `.hlsl` or `.spvasm`. Any other file can only be included.
    pub fn is_shader_file(path: &Path) -> bool {
        FileName::of(path).is_some()
    }

    /// The name of a shader file without its stage and language: `lit` for `lit.frag.glsl`.
    pub fn stem(path: &Path) -> Option<String> {
        FileName::of(path).map(|name| name.stem)
    }

    /// Sorts files into programs: the graphics stages in one folder with one stem and language go
    /// together, and any other file stands alone.
    pub fn group_files(paths: impl IntoIterator<Item = PathBuf>) -> Vec<Vec<PathBuf>> {
        let mut groups: BTreeMap<_, BTreeSet<PathBuf>> = BTreeMap::new();
        for path in paths {
            let key = match FileName::of(&path) {
                Some(FileName { stem, language, stage: Some(stage) }) if stage != Stage::Compute => {
                    (path.with_file_name(stem), Some((language as u8, stage.pipeline())))
                }
                _ => (path.clone(), None),
            };
            groups.entry(key).or_default().insert(path);
        }
        groups.into_values().map(Vec::from_iter).collect()
    }

    /// Reads the stage files of one program, or the base variant of one `.shader` file.
    ///
    /// Several GLSL files of one stage are its compilation units. A `.spv` file whose name has no
    /// stage gives every entry point that it holds.
    pub fn from_files(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        let semantic = |path: &_| FileName::of(AsRef::as_ref(path)).filter(|file| file.language == Language::Semantic);
        if let Some([first, ..]) = paths.iter().map(semantic).collect::<Option<Vec<_>>>().as_deref() {
            let files = paths.iter().map(|path| SourceFile::read(path.as_ref())).collect::<Result<_, _>>()?;
            return Ok(Self::Semantic { name: first.stem.clone(), files });
        }
        let (mut name, mut stages) = (None, Vec::<StageSource>::new());
        for path in paths.iter().map(AsRef::as_ref) {
            let file = FileName::of(path).ok_or_else(|| {
                Diagnostic::in_file(path, "its name does not say what kind of shader it is").help(
                    "end it in .shader, .sem, .spv, .vert, .tesc, .tese, .geom, .frag or .comp; \
                     a stage may be followed by .glsl, .hlsl or .spvasm",
                )
            })?;
            name.get_or_insert(file.stem);
            let text = || SourceFile::read(path).map(|file| file.whole());
            match (file.language, file.stage) {
                (Language::Binary, stage) => stages.extend(binary_stages(path, stage).map_err(|e| e.about(path))?),
                (Language::Hlsl, Some(stage)) => stages.push(StageSource::new(stage, Code::Hlsl(text()?))),
                (Language::Assembly, Some(stage)) => stages.push(StageSource::new(stage, Code::Assembly(text()?))),
                (Language::Glsl, Some(stage)) => match stages.iter_mut().find(|earlier| earlier.stage == stage) {
                    Some(StageSource { code: Code::Glsl(units), .. })
                        if stage.pipeline() != PipelineKind::RayTracing =>
                    {
                        units.push(text()?)
                    }
                    _ => stages.push(StageSource::new(stage, Code::Glsl(vec![text()?]))),
                },
                (Language::Semantic, _) => {
                    return Err(Diagnostic::in_file(path, "semantic functions go only with other semantic functions"));
                }
                _ if paths.len() == 1 => {
                    return Ok(Self::Shader { file: SourceFile::read(path)?, program: None, variant: None });
                }
                _ => {
                    return Err(Diagnostic::in_file(
                        path,
                        "a `.shader` file is a whole program, and takes no other stage",
                    ));
                }
            }
        }
        Ok(Self::Stages { name: name.ok_or_else(|| Diagnostic::new("a program needs at least one file"))?, stages })
    }
}

fn binary_stages(path: &Path, stage: Option<Stage>) -> Result<Vec<StageSource>, Diagnostic> {
    let bytes = read_bytes(path)
        .map_err(|error| Diagnostic::new(format!("cannot read it: {error}")).of_kind(ErrorKind::Unreadable))?;
    let words: Arc<[u32]> = spirv::words_from_bytes(&bytes)?.into();
    let mut entry_points = spirv::entry_points(&words)?;
    entry_points.retain(|(found, _)| stage.is_none_or(|stage| stage == *found));
    entry_points.sort_by_key(|(stage, name)| (*stage, name != "main"));
    entry_points.dedup_by_key(|(stage, _)| *stage);
    if entry_points.is_empty() {
        let wanted = stage.map_or("graphics or compute".to_owned(), |stage| stage.to_string());
        return Err(Diagnostic::new(format!("the SPIR-V has no {wanted} entry point")));
    }
    let code = Code::Binary { words, path: path.to_owned() };
    Ok(entry_points
        .into_iter()
        .map(|(stage, entry_point)| StageSource { entry_point, ..StageSource::new(stage, code.clone()) })
        .collect())
}
