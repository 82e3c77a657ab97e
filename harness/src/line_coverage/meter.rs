//! Renders a scene with instrumented shaders, and reads which of their sites ran.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::LineCoverage;
use crate::emitter::coverage::{self, Site};
use crate::emitter::source::Spanned;
use crate::emitter::{Compiler, Diagnostic, Program, ProgramSource};
use crate::files;
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness, compile_programs};
use crate::instrumented::{Recording, Rerun, lack_to_record};
use crate::plan::DeviceCaps;
use crate::scene::{Scene, Shaders};

/// Measures line coverage. Keep one to measure many variations of a scene quickly.
#[derive(Default)]
pub struct LineMeter {
    known: Vec<Arc<Metered>>,
    pipelines: PipelineCache,
}

/// A program, ready to be measured.
struct Metered {
    original: Arc<Program>,
    recording: Recording,
    /// Each with the name of its file, and its bit.
    sites: Vec<(PathBuf, Site, Option<u32>)>,
    /// Its uncalled functions, and its gaps.
    rest: LineCoverage,
}

impl LineMeter {
    /// Renders a scene once, and judges none of its checks.
    pub fn measure(&mut self, harness: &mut Harness, scene: &Scene) -> Result<LineCoverage, Halt> {
        let rerun = Rerun::of(scene);
        let mut metered = Vec::new();
        for (program, shaders) in harness.compile(&rerun.scene)?.into_iter().zip(&rerun.scene.programs) {
            let prepared = program.map(|program| self.prepare(program, shaders, &rerun, Some(harness.caps())));
            metered.push(prepared.transpose().map_err(|error| Halt::Refused(error.into()))?);
        }
        let recordings: Vec<_> = metered.iter().map(|each| Some(&each.as_ref()?.recording)).collect();
        let bits = rerun.render(harness, &mut self.pipelines, &recordings)?;

        let mut found = LineCoverage::default();
        for (at, program) in metered.iter().enumerate().filter_map(|(at, each)| Some((at, each.as_ref()?))) {
            program.add_to(&mut found, |bit| bits.get(at, bit).map(u32::from));
        }
        Ok(found)
    }

    /// The lines of a scene that cannot be rendered, all as unmeasured.
    pub fn list(&mut self, compiler: &Compiler, scene: &Scene) -> LineCoverage {
        let rerun = Rerun::of(scene);
        let scene = &rerun.scene;
        let mut found = LineCoverage::default();
        for (program, shaders) in compile_programs(compiler, scene, None).into_iter().flatten().zip(&scene.programs) {
            if let Some(Ok(metered)) = program.map(|program| self.prepare(program, shaders, &rerun, None)) {
                metered.add_to(&mut found, |_| None);
            }
        }
        found
    }

    fn prepare(
        &mut self,
        program: Arc<Program>,
        shaders: &Spanned<Shaders>,
        rerun: &Rerun,
        caps: Option<&DeviceCaps>,
    ) -> Result<Arc<Metered>, Diagnostic> {
        let binding = rerun.free_binding(&program);
        let is_same = |known: &&Arc<Metered>| known.recording.binding == binding && known.original == program;
        if let Some(known) = self.known.iter().find(is_same) {
            return Ok(Arc::clone(known));
        }
        let lack = |stage| lack_to_record(stage, caps?);
        let instrumented = coverage::instrument(&program, binding, |stage| lack(stage).is_none());
        let instrumented = instrumented.map_err(|error| error.at(&shaders.span))?;

        let mut names = FileNames::default();
        let mut rest = LineCoverage::default();
        for stage in program.modules.iter().map(|module| module.stage) {
            rest.gaps.extend(lack(stage).map(|feature| format!("{stage} stages: the device lacks {feature}")));
        }
        if let ProgramSource::Stages { stages, .. } = &shaders.source {
            for source in stages.iter().filter(|source| instrumented.without_sites.contains(&source.stage)) {
                let gap = |file: PathBuf| {
                    format!("{}: its {} stage has no lines of a source file", file.display(), source.stage)
                };
                rest.gaps.extend(names.of(source.code.path()).map(gap));
            }
        }
        for function in coverage::functions(&shaders.source, &shaders.options, program.reflection.dialect) {
            if let Some(file) = names.of(&function.file) {
                rest.files.entry(file).or_default().uncalled.insert(function.lines);
            }
        }
        let sites = instrumented.sites.into_iter().filter_map(|(site, bit)| Some((names.of(&site.file)?, site, bit)));
        let metered = Arc::new(Metered {
            original: program,
            recording: Recording { program: Arc::new(instrumented.program), binding, words: instrumented.words },
            sites: sites.collect(),
            rest,
        });
        self.known.extend(caps.map(|_| Arc::clone(&metered)));
        Ok(metered)
    }
}

impl Metered {
    fn add_to(&self, found: &mut LineCoverage, hits: impl Fn(u32) -> super::Hits) {
        for (file, site, bit) in &self.sites {
            found.note(file.clone(), site, bit.and_then(&hits));
        }
        found.merge(self.rest.clone());
        found.files.values_mut().for_each(super::FileCoverage::forget_called);
    }
}

/// Gives a file one name, whichever way an include reached it. Text of shaderproof's own making has none.
#[derive(Default)]
struct FileNames(HashMap<PathBuf, Option<PathBuf>>);

impl FileNames {
    fn of(&mut self, path: &Path) -> Option<PathBuf> {
        let name = || path.canonicalize().ok().filter(|real| real.is_file()).map(|real| files::shortened(&real));
        self.0.entry(path.into()).or_insert_with(name).clone()
    }
}
