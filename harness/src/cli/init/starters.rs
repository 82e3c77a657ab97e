//! Turns the programs that `init` was given into drafts of scenes. Needs no device.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{cover, keys, partner};
use crate::cli::complain;
use crate::draft::{self, Draft, GENERATED_MARK, Guess};
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::emitter::source::SourceFile;
use crate::emitter::{Compiler, Diagnostic, EntryPoint, Options, ProgramSource, ShaderOutline};
use crate::project::programs::{FoundProgram, Search};
use crate::project::{Flags, Project, SCENES_FOLDER};
use crate::{files, parallel, readable};

/// One scene that is to be written.
pub(super) struct Starter {
    pub path: PathBuf,
    pub draft: Draft,
    /// The shaders that have been written for it.
    pub written: Written,
}

/// Files that are removed again when this is dropped, unless they are kept.
#[derive(Default)]
pub(super) struct Written(Vec<PathBuf>);

impl Written {
    fn add(&mut self, path: PathBuf, text: &str) -> Result<(), Diagnostic> {
        if path.symlink_metadata().is_ok() {
            // One that an earlier `init` wrote may have outlived its scene.
            let is_ours = SourceFile::read(&path).is_ok_and(|file| file.text() == text);
            return if is_ours { Ok(()) } else { Err(taken(&path, "shader")) };
        }
        files::write(&path, text.as_bytes())?;
        self.0.push(path);
        Ok(())
    }

    pub fn keep(mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.0)
    }
}

impl Drop for Written {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}

/// What became of the programs.
#[derive(Default)]
pub(super) struct Starters {
    pub new: Vec<Starter>,
    /// The scenes that are there already, of programs in a folder.
    pub kept: Vec<PathBuf>,
    pub errors: Vec<Diagnostic>,
}

fn taken(path: &Path, kind: &str) -> Diagnostic {
    Diagnostic::in_file(&files::shortened(path), format!("there is already a {kind} of this name"))
        .help("rename or delete it to write a new one")
}

/// One variant of one program, and the name of its scene.
struct Subject {
    name: String,
    found: FoundProgram,
    source: ProgramSource,
    options: Options,
}

pub(super) struct Maker<'a> {
    pub project: &'a Project,
    pub flags: &'a Flags,
    pub compiler: Compiler,
}

impl Maker<'_> {
    pub fn starters(&self, paths: &[PathBuf], programs: Vec<FoundProgram>) -> Result<Starters, Diagnostic> {
        let mut starters = Starters::default();
        let mut subjects = Vec::new();
        let mut names = HashSet::new();
        for found in programs {
            let is_named = found
                .files
                .files
                .iter()
                .any(|file| paths.iter().any(|it| files::absolute(it) == files::absolute(file)));
            let variants = self.subjects(found).unwrap_or_else(|error| {
                starters.errors.push(error);
                Vec::new()
            });
            for mut subject in variants {
                let stem = subject.name.clone();
                for number in 2.. {
                    if names.insert(subject.name.to_lowercase()) {
                        break;
                    }
                    subject.name = format!("{stem}-{number}");
                }
                match self.scene_path(&subject) {
                    path if path.symlink_metadata().is_err() => subjects.push((subject, is_named)),
                    path if is_named => starters.errors.push(taken(&path, "scene")),
                    path => starters.kept.push(path),
                }
            }
        }
        let made = parallel::map(&subjects, parallel::cores(), |(subject, _)| self.starter(subject))?;
        let partners: BTreeSet<_> = made.iter().flatten().flat_map(|(_, partners)| partners.clone()).collect();
        for ((subject, is_named), made) in subjects.iter().zip(made) {
            let is_vertex = matches!(&subject.source, ProgramSource::Stages { stages, .. } if stages.iter().all(|it| it.stage == Stage::Vertex));
            match made {
                // Another scene tests it.
                _ if is_vertex && !is_named && partners.contains(&subject.found.files.files[0]) => {}
                Ok((starter, _)) => starters.new.push(starter),
                Err(error) => starters.errors.push(error.about(&subject.found.files.files[0])),
            }
        }
        Ok(starters)
    }

    fn folder(&self) -> PathBuf {
        self.project.root.join(SCENES_FOLDER)
    }

    fn scene_path(&self, subject: &Subject) -> PathBuf {
        self.folder().join(format!("{}.toml", subject.name))
    }

    fn subjects(&self, mut found: FoundProgram) -> Result<Vec<Subject>, Diagnostic> {
        // The scene will be compiled under the settings of the project that it is in.
        found.listing = found.listing.filter(|_| found.project.as_ref() == Some(self.project));
        found.project = Some(self.project.clone());
        found.readable.extend(readable::opened_by(Path::new("")));
        let options = found.options(self.flags)?;
        let subject = |source: ProgramSource| {
            let mut name = found.name.replace('/', "-");
            if let ProgramSource::Shader { program, variant, .. } = &source {
                name.extend(program.iter().chain(variant).map(|part| format!("-{part}")));
            }
            Subject { name: files::safe_name(&name), found: found.clone(), source, options: options.clone() }
        };
        Ok(found.files.read(&options)?.every_variant(&options)?.into_iter().map(subject).collect())
    }

    /// Its draft, and the files that were added to its program.
    fn starter(&self, subject: &Subject) -> Result<(Starter, Vec<PathBuf>), Diagnostic> {
        let options = &subject.options;
        let mut found = subject.found.clone();
        let mut source = subject.source.clone();
        let mut program = self.compiler.compile(&source, options)?;
        let mut written = Written::default();
        let mut partners = Vec::new();
        for stage in [Stage::Vertex, Stage::Fragment] {
            let reflection = &program.reflection;
            let has = |stage| reflection.stage(stage).is_some();
            let is_lacking = match stage {
                Stage::Vertex => !has(Stage::Vertex) && !has(Stage::Mesh),
                _ => !has(Stage::Fragment) && reflection.stages.last().is_some_and(|last| !last.outputs.is_empty()),
            };
            if !is_lacking
                || reflection.pipeline() != PipelineKind::Graphics
                || !matches!(source, ProgramSource::Stages { .. })
            {
                continue;
            }
            let path = match partner::find(stage, &found.files, &program, &self.compiler, options) {
                Some(path) => path,
                None if stage == Stage::Fragment => continue,
                None => {
                    let text = cover::vertex_stage(&source, reflection).ok_or_else(|| {
                        Diagnostic::new("it has no vertex stage, and none in its folder fits")
                            .help("name both files: `shaderproof init a.vert b.frag`")
                    })?;
                    let language = if options.reading.language.is_some() { ".glsl" } else { "" };
                    let path = self.folder().join(format!("{}.vert{language}", subject.name));
                    written.add(path.clone(), &text)?;
                    path
                }
            };
            let at = if stage == Stage::Vertex { 0 } else { found.files.files.len() };
            found.files.files.insert(at, path.clone());
            if !found.files.entry_points.is_empty() {
                found.files.entry_points.push(EntryPoint { stage: Some(stage), name: "main".into() });
            }
            partners.push(path);
            source = found.files.read(options)?;
            program = self.compiler.compile(&source, options)?;
        }
        let is_canvas = match &source {
            ProgramSource::Shader { file, .. } => ShaderOutline::read(file, options)?.is_canvas,
            _ => false,
        };
        let keys = keys::of_program(&self.folder(), &found, &partners, &source, program.reflection.dialect, self.flags);
        let Guess { draft, files } = draft::guess(&subject.name, &program, keys, is_canvas)?;
        for (name, text) in files {
            written.add(self.folder().join(name), &text)?;
        }
        Ok((Starter { path: self.scene_path(subject), draft, written }, partners))
    }
}

/// The programs of these files and folders. A lone stage finds the others of its stem.
pub(super) fn programs(paths: &[PathBuf], flags: &Flags) -> Result<Vec<FoundProgram>, Diagnostic> {
    let search = Search { sources_only: true, ..Search::default() };
    let mut findings = search.find(paths, flags)?;
    if findings.programs.is_empty() {
        findings = Search::default().find(paths, flags)?;
    }
    findings.warning().iter().for_each(complain);
    let is_generated = |path: &PathBuf| SourceFile::read(path).is_ok_and(|file| file.text().contains(GENERATED_MARK));
    let mut programs: Vec<FoundProgram> = Vec::new();
    for mut found in findings.programs.into_iter().filter(|found| !found.files.files.iter().all(is_generated)) {
        if let ([lone], None, []) = (&found.files.files[..], found.listing, &found.files.entry_points[..]) {
            let mut namesakes = partner::neighbours(lone);
            namesakes.retain(|path| ProgramSource::stem(path) == ProgramSource::stem(lone));
            let whole = search.find(&namesakes, flags)?.programs.into_iter().find(|it| it.files.files.contains(lone));
            found.files = whole.map_or(found.files.clone(), |whole| whole.files);
        }
        if found.listing.is_some() || programs.iter().all(|earlier| earlier.files != found.files) {
            programs.push(found);
        }
    }
    if programs.is_empty() {
        return Err(Diagnostic::new("there is no shader in the folders given"));
    }
    Ok(programs)
}
