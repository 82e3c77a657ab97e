//! The programs that `compile` was given, and the names of their outputs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::cli::{Exit, Stop, complain};
use crate::emitter::reflection::{Dialect, PipelineKind, Stage};
use crate::emitter::{Diagnostic, ProgramSource, Reflection, StageSource};
use crate::project::Flags;
use crate::project::programs::{FoundProgram, Search};

/// One program, or one `.shader` file.
pub(super) struct Unit {
    pub found: FoundProgram,
    /// Whether another unit has the same name, as `blur.comp` has beside `blur.frag`.
    shares_name: bool,
    /// Whether another unit is made of files in the same folder.
    has_neighbour: bool,
}

/// What the outputs of one compiled program start with.
pub(super) struct Name {
    /// For each module, its stage and what goes before the extension of that.
    pub stems: Vec<(Stage, String)>,
    /// For an output that covers the whole program.
    pub program: String,
}

impl Unit {
    pub fn files(&self) -> &[PathBuf] {
        &self.found.files.files
    }

    pub fn name_for(&self, reflection: &Reflection, source: &ProgramSource) -> Name {
        let mut name = self.found.name.clone();
        if let ProgramSource::Shader { program, variant, .. } = source {
            // The `.shader` grammar makes both of them identifiers.
            name.extend(program.iter().chain(variant).map(|part| format!(".{part}")));
        }
        let mut stems: Vec<_> = match source {
            ProgramSource::Stages { stages, .. } => stages.iter().map(|it| (it.stage, self.stem(it, stages))).collect(),
            _ => reflection.stages.iter().map(|interface| (interface.stage, name.clone())).collect(),
        };
        stems.sort_by_key(|(stage, _)| *stage);
        let program = match reflection.pipeline() {
            PipelineKind::Compute if self.shares_name => format!("{name}.comp"),
            PipelineKind::RayTracing if self.shares_name => format!("{name}.rays"),
            _ => name,
        };
        Name { stems, program }
    }

    /// A stage is named after its own file, unless other programs may be made of that too.
    fn stem(&self, source: &StageSource, all: &[StageSource]) -> String {
        let FoundProgram { name, folder, files, listing, .. } = &self.found;
        let own_stem = ProgramSource::stem(source.code.path());
        let alike: Vec<_> = all.iter().filter(|other| other.stage == source.stage).collect();
        let mut stem = match (listing.is_some() || files.label.is_some(), alike.len()) {
            (false, _) => format!("{folder}{own_stem}"),
            (true, 1) => name.clone(),
            (true, _) => format!("{name}.{own_stem}"),
        };
        if alike.iter().filter(|other| other.code.path() == source.code.path()).count() > 1 {
            stem += &format!(".{}", source.entry_point.replace(|c: char| !c.is_alphanumeric(), "_"));
        }
        stem
    }

    /// A warning for a GL vertex stage whose numbers were assigned without the stage that it feeds.
    pub fn doubt(&self, reflection: &Reflection) -> Option<Diagnostic> {
        let [vertex] = &reflection.stages[..] else { return None };
        let feeds_nothing = vertex.stage == Stage::Vertex && !vertex.outputs.is_empty();
        let is_doubtful = feeds_nothing && reflection.dialect == Dialect::Gl && self.has_neighbour;
        (is_doubtful && self.found.listing.is_none()).then(|| {
            Diagnostic::in_file(
                &self.files()[0],
                "it was compiled alone, so its locations and offsets fit no fragment stage",
            )
            .help("list its programs in shaderproof.toml, or name the files of one program at a time")
            .warning()
        })
    }
}

/// A folder gives its sources, but not its `.spv` files, nor what is hidden or under `output`.
pub(super) fn find(paths: &[PathBuf], output: Option<&Path>, flags: &Flags) -> Result<Vec<Unit>, Stop> {
    let search = Search { output, sources_only: true, ..Search::default() };
    let findings = search.find(paths, flags).map_err(|error| Exit::Usage.with(error))?;
    findings.warning().iter().for_each(complain);
    let mut names: HashMap<String, usize> = HashMap::new();
    let mut folders: HashMap<String, usize> = HashMap::new();
    for found in &findings.programs {
        *names.entry(found.name.clone()).or_default() += 1;
        *folders.entry(found.folder.clone()).or_default() += 1;
    }
    let unit = |mut found: FoundProgram| {
        // A build may keep what its shaders include beside its own files.
        found.readable.push(".".into());
        Unit { shares_name: names[&found.name] > 1, has_neighbour: folders[&found.folder] > 1, found }
    };
    Ok(findings.programs.into_iter().map(unit).collect())
}
