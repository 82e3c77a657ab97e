//! Turns files, as projects keep them, into program sources.
//!
//! A file's name, its text and the user's [`Reading`](crate::Reading) say which language and stages
//! it has. Reads only the files that it is given, and never calls a compiler.

mod compose;
mod entries;
mod group;
mod name;
mod opened;
mod outline;
mod shadertoy;
mod sift;

use std::path::Path;

use self::entries::Offer;
pub use self::group::ProgramFiles;
use self::name::{FileName, Form};
use self::opened::{Opened, read_text};
pub use self::sift::Sifted;
use crate::reflection::{PipelineKind, Stage};
use crate::source::Span;
use crate::{Code, Diagnostic, ErrorKind, Options, ProgramSource, SourceLanguage, StageSource};

impl ProgramSource {
    /// Whether a path has the extension of a stage, such as `.vert`, or of a language, such as `.glsl`.
    pub fn is_shader_file(path: &Path) -> bool {
        FileName::of(path).is_some()
    }

    /// The name of a shader file without its stage and language: `lit` for `lit.frag.glsl`.
    pub fn stem(path: &Path) -> String {
        FileName::of_any(path).stem
    }

    /// Reads the files of one program, or the base variant of one `.shader` file.
    ///
    /// Several GLSL files of one stage are its compilation units. To find which files make a
    /// program, see [`ProgramFiles::group`].
    pub fn from_files(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        Self::from_files_with(paths, &Options::default())
    }

    /// As [`ProgramSource::from_files`], under [`Options::reading`] and [`Options::confinement`].
    pub fn from_files_with(paths: &[impl AsRef<Path>], options: &Options) -> Result<Self, Diagnostic> {
        ProgramFiles::new(paths.iter().map(|path| path.as_ref().to_owned()).collect()).read(options)
    }
}

/// The text of each stage of one GLSL file, from the last stage back. A library counts as a fragment stage.
pub(crate) fn glsl_texts(path: &Path, options: &Options) -> Result<Vec<Span>, Diagnostic> {
    let file = Opened::read(path, options)?;
    let entries = file.entries(&options.reading.stages).unwrap_or_else(|_| vec![(Stage::Fragment, String::new())]);
    let text = |(stage, _): &opened::Entry| match file.code(*stage) {
        Code::Glsl(mut units) if file.is_glsl() => Ok(units.remove(0)),
        _ => Err(Diagnostic::in_file(path, "this is not plain GLSL").of_kind(ErrorKind::Unsupported)),
    };
    entries.iter().rev().map(text).collect()
}

fn read(program: &ProgramFiles, options: &Options) -> Result<ProgramSource, Diagnostic> {
    let paths = &program.files;
    let first = paths.first().ok_or_else(|| Diagnostic::new("a program needs at least one file"))?;
    let with_form = |form| paths.iter().filter(move |path| FileName::of_any(path).form == form);
    if let Some(path) = with_form(Form::Shader).next() {
        if paths.len() > 1 {
            return Err(Diagnostic::in_file(path, "a `.shader` file is a whole program, and takes no other stage"));
        }
        return Ok(ProgramSource::Shader { file: read_text(path, options)?, program: None, variant: None });
    }
    if let Some(path) = with_form(Form::Semantic).next() {
        if with_form(Form::Semantic).count() < paths.len() {
            return Err(Diagnostic::in_file(path, "semantic functions go only with other semantic functions"));
        }
        let files = paths.iter().map(|path| read_text(path, options)).collect::<Result<_, _>>()?;
        return Ok(ProgramSource::Semantic { name: ProgramSource::stem(first), files });
    }
    let mut files: Vec<Opened> = paths.iter().map(|path| Opened::read(path, options)).collect::<Result<_, _>>()?;
    share_language(&mut files);
    let offers = chosen_offers(program, &files, options).map_err(|error| error.about(first))?;
    Ok(ProgramSource::Stages { name: program.name(), stages: stages(&files, offers) })
}

/// A stage of HLSL may have nothing that GLSL has not, while its partner shows what it is.
fn share_language(files: &mut [Opened]) {
    let hlsl = Form::Text(Some(SourceLanguage::Hlsl));
    if files.iter().any(|file| file.name.form == Form::Text(None) && file.form == hlsl) {
        for file in files.iter_mut().filter(|file| file.has_no_sign_of_language()) {
            file.form = hlsl;
        }
    }
}

fn all_offers(files: &[Opened], given: &[Stage]) -> Result<Vec<Offer>, Diagnostic> {
    // As many stages as there are files without one go to those in turn.
    let stageless = files.iter().filter(|file| file.name.stage.is_none()).count();
    let mut in_turn = given.chunks(1).filter(|_| stageless == given.len());
    let mut offers = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let own = if file.name.stage.is_none() { in_turn.next() } else { None };
        let offer = |(stage, name)| Offer { file: index, stage, name, is_unit: file.is_glsl() };
        offers.extend(file.entries(own.unwrap_or(given))?.into_iter().map(offer));
    }
    Ok(offers)
}

fn chosen_offers(program: &ProgramFiles, files: &[Opened], options: &Options) -> Result<Vec<Offer>, Diagnostic> {
    let mut offers = all_offers(files, &options.reading.stages)?;
    let choices = &options.reading.entry_points;
    entries::check_choices(&offers, choices)?;
    if !program.entry_points.is_empty() {
        offers.retain(|offer| program.entry_points.iter().any(|entry| offer.is(entry)));
        return Ok(offers);
    }
    entries::narrow(&mut offers, choices);
    if choices.is_empty() {
        entries::prefer_main(&mut offers);
    }
    // Files that do not fit each other are left to the compiler, which says so at a line.
    for (index, file) in files.iter().enumerate() {
        let own: Vec<Offer> = offers.iter().filter(|offer| offer.file == index).cloned().collect();
        let listed: Vec<_> = own.iter().map(|offer| format!("`{}` ({})", offer.name, offer.stage)).collect();
        if entries::programs(own).len() > 1 {
            let message = format!("it holds more than one program, with the entry points {}", listed.join(", "));
            return Err(Diagnostic::in_file(&file.path, message).help("choose with `entry` or `stage`"));
        }
    }
    Ok(offers)
}

fn stages(files: &[Opened], offers: Vec<Offer>) -> Vec<StageSource> {
    let mut stages: Vec<StageSource> = Vec::new();
    for Offer { file, stage, name, .. } in offers {
        let has_units = stage.pipeline() != PipelineKind::RayTracing;
        let earlier = stages.iter_mut().find(|earlier| has_units && earlier.stage == stage);
        match (earlier, files[file].code(stage)) {
            (Some(StageSource { code: Code::Glsl(units), .. }), Code::Glsl(more)) => units.extend(more),
            (_, code) => stages.push(StageSource { entry_point: name, ..StageSource::new(stage, code) }),
        }
    }
    if let ([file], [StageSource { stage: Stage::Fragment, .. }]) = (files, &stages[..])
        && file.is_shadertoy()
    {
        let text = shadertoy::vertex_stage(&file.path);
        stages.insert(0, StageSource::new(Stage::Vertex, Code::Glsl(vec![text])));
    }
    stages
}
