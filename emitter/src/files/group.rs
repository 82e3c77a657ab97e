//! The one rule by which files form programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::entries::{self, Offer};
use super::name::{FileName, Form};
use super::opened::{MAIN, Opened};
use crate::reflection::{PipelineKind, Stage};
use crate::{Diagnostic, EntryPoint, Options, ProgramSource, SourceLanguage};

/// The files of one program, or one `.shader` file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramFiles {
    /// Its files.
    pub files: Vec<PathBuf>,
    /// The entry points that it takes, if its files hold other programs too.
    pub entry_points: Vec<EntryPoint>,
    /// What tells it from the other programs of its kind in those files.
    pub label: Option<String>,
}

/// Files that belong together by their names, and their entry points; none if those cannot be told.
#[derive(Default)]
struct Family {
    files: Vec<PathBuf>,
    offers: Vec<Offer>,
}

impl ProgramFiles {
    /// The program that has just these files.
    pub fn new(files: Vec<PathBuf>) -> Self {
        Self { files, entry_points: Vec::new(), label: None }
    }

    /// Sorts files into programs.
    ///
    /// The stages in one folder with one stem and language go together. Where the graphics stages
    /// of a folder, or of all the files, make just one pipeline they go together whatever their names, and so do
    /// ray stages with just one generation stage. Files with several entry points for a stage give
    /// a program for each. A file that cannot be read stands alone, and [`ProgramFiles::read`] says why.
    pub fn group(paths: impl IntoIterator<Item = PathBuf>, options: &Options) -> Vec<Self> {
        let mut folders: BTreeMap<PathBuf, [BTreeMap<_, Family>; 2]> = BTreeMap::new();
        for path in BTreeSet::from_iter(paths) {
            let name = FileName::of_any(&path);
            let offers = offers_of(&path, &name, options);
            let pipeline = match &offers[..] {
                [] => name.stage.map(Stage::pipeline),
                [first, rest @ ..] => rest.iter().all(|it| it.stage == first.stage).then(|| first.stage.pipeline()),
            };
            let key = match pipeline.filter(|pipeline| *pipeline != PipelineKind::Compute) {
                Some(pipeline) => (name.family().into(), Some((kin(name.form), pipeline))),
                None => (path.file_name().unwrap_or_default().to_owned(), None),
            };
            // Modules that were built beside their sources are the same pipeline again.
            let [sources, modules] = folders.entry(path.with_file_name("")).or_default();
            let families = if name.form == Form::Binary { modules } else { sources };
            families.entry(key).or_default().add(path, offers);
        }
        let of_folder =
            |parts: [BTreeMap<_, Family>; 2]| joined(parts.into_iter().flat_map(|it| joined(it.into_values())));
        let families = joined(folders.into_values().flat_map(of_folder));
        families.into_iter().flat_map(|family| family.programs(options)).collect()
    }

    /// The stem of its fragment or ray generation stage's file, or else of its first; then any label.
    pub fn name(&self) -> String {
        let names: Vec<FileName> = self.files.iter().map(|path| FileName::of_any(path)).collect();
        let is_namesake = |name: &&FileName| {
            matches!(name.stage.or(name.suggested_stage()), Some(Stage::Fragment | Stage::RayGeneration))
        };
        let namesake = names.iter().find(is_namesake).or(names.first());
        let is_shared =
            |family: &&str| names.len() > 1 && !family.is_empty() && names.iter().all(|it| it.family() == *family);
        let stem = namesake.map_or("", |name| Some(name.family()).filter(is_shared).unwrap_or(&name.stem));
        self.label.as_ref().map_or_else(|| stem.to_owned(), |label| format!("{stem}.{label}"))
    }

    /// Reads it, with the options that it was grouped by.
    pub fn read(&self, options: &Options) -> Result<ProgramSource, Diagnostic> {
        super::read(self, options)
    }
}

/// `lit.vert` goes with `lit.frag.glsl`, and not with `lit.frag.spv`.
fn kin(form: Form) -> Form {
    if form == Form::Text(Some(SourceLanguage::Glsl)) { Form::Text(None) } else { form }
}

fn offers_of(path: &Path, name: &FileName, options: &Options) -> Vec<Offer> {
    let (entries, is_unit) = match (kin(name.form), name.stage) {
        (Form::Shader | Form::Semantic, _) => return Vec::new(),
        // These need not be opened.
        (Form::Text(None), Some(stage)) => (vec![(stage, MAIN.to_owned())], true),
        _ => (Opened::read(path, options))
            .and_then(|file| Ok((file.entries(&options.reading.stages)?, file.is_glsl())))
            .unwrap_or_default(),
    };
    entries.into_iter().map(|(stage, name)| Offer { file: 0, stage, name, is_unit }).collect()
}

impl Family {
    fn add(&mut self, path: PathBuf, offers: impl IntoIterator<Item = Offer>) {
        let file = self.files.len();
        self.offers.extend(offers.into_iter().map(|offer| Offer { file, ..offer }));
        self.files.push(path);
    }

    fn is_of(&self, pipeline: PipelineKind) -> bool {
        self.offers.iter().any(|offer| offer.stage.pipeline() == pipeline)
    }

    fn programs(mut self, options: &Options) -> Vec<ProgramFiles> {
        entries::narrow(&mut self.offers, &options.reading.entry_points);
        let programs = entries::programs(self.offers);
        if programs.len() < 2 {
            return vec![ProgramFiles::new(self.files)];
        }
        let pipeline_of = |offers: &[Offer]| offers[0].stage.pipeline();
        let program = |offers: &Vec<Offer>| {
            let has_rival = programs.iter().filter(|other| pipeline_of(other) == pipeline_of(offers)).nth(1).is_some();
            let files: BTreeSet<usize> = offers.iter().map(|offer| offer.file).collect();
            ProgramFiles {
                files: files.into_iter().map(|file| self.files[file].clone()).collect(),
                entry_points: offers
                    .iter()
                    .map(|it| EntryPoint { stage: Some(it.stage), name: it.name.clone() })
                    .collect(),
                label: label(offers).filter(|_| has_rival),
            }
        };
        programs.iter().map(program).collect()
    }
}

/// The entry point of the first stage; but a program that starts at `main` keeps the plain name, unless it is a mesh stage's.
fn label(offers: &[Offer]) -> Option<String> {
    let first = offers.iter().min_by_key(|offer| offer.stage)?;
    if first.name != MAIN {
        // It becomes part of a file's name.
        return Some(first.name.replace(|c: char| !c.is_alphanumeric(), "_"));
    }
    matches!(first.stage, Stage::Task | Stage::Mesh).then(|| Stage::Mesh.to_string())
}

fn joined(families: impl Iterator<Item = Family>) -> Vec<Family> {
    let mut families = families.collect();
    join_one_pipeline(&mut families, PipelineKind::Graphics);
    join_one_pipeline(&mut families, PipelineKind::RayTracing);
    families
}

/// Makes one family of all those of a kind of pipeline, if together they are just one such pipeline.
fn join_one_pipeline(families: &mut Vec<Family>, pipeline: PipelineKind) {
    let mut counts: BTreeMap<Stage, usize> = BTreeMap::new();
    for family in families.iter().filter(|family| family.is_of(pipeline)) {
        for stage in BTreeSet::from_iter(family.offers.iter().map(|offer| offer.stage)) {
            *counts.entry(stage).or_default() += 1;
        }
    }
    let count = |stage| counts.get(&stage).copied().unwrap_or(0);
    let is_one = match pipeline {
        PipelineKind::Graphics => count(Stage::Vertex) + count(Stage::Mesh) == 1 && counts.values().all(|&it| it == 1),
        PipelineKind::RayTracing => count(Stage::RayGeneration) == 1,
        PipelineKind::Compute => false,
    };
    if !is_one || counts.keys().any(|stage| stage.pipeline() != pipeline) {
        return;
    }
    let mut joined = Family::default();
    for Family { files, offers } in families.extract_if(.., |family| family.is_of(pipeline)) {
        for (index, path) in files.into_iter().enumerate() {
            joined.add(path, offers.iter().filter(|offer| offer.file == index).cloned());
        }
    }
    families.push(joined);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_beside_their_sources_are_a_pipeline_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let mut paths = Vec::new();
        for (name, stage) in [("mesh.vert", Stage::Vertex), ("lit.frag", Stage::Fragment)] {
            let source = folder.path().join(name);
            std::fs::write(&source, "#version 450\nvoid main() {}").unwrap();
            let options = Options::default();
            let program = ProgramFiles::new(vec![source.clone()]).read(&options).unwrap();
            let program = crate::Compiler::new().compile(&program, &options).unwrap();
            let words = &program.modules.iter().find(|module| module.stage == stage).unwrap().spirv;
            let module = folder.path().join(format!("{name}.spv"));
            std::fs::write(&module, Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()))).unwrap();
            paths.extend([source, module]);
        }
        let programs = ProgramFiles::group(paths, &Options::default());
        let names = |program: &ProgramFiles| {
            Vec::from_iter(program.files.iter().map(|path| path.file_name().unwrap().display().to_string())).join("+")
        };
        assert_eq!(Vec::from_iter(programs.iter().map(names)), ["lit.frag+mesh.vert", "lit.frag.spv+mesh.vert.spv"]);
    }
}
