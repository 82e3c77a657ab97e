//! Renders a scene with instrumented shaders, and reads which of their sites ran.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::vk;

use super::LineCoverage;
use crate::emitter::coverage::{self, Site};
use crate::emitter::reflection::{Binding, Scalar, Set, Stage};
use crate::emitter::source::Spanned;
use crate::emitter::{Compiler, Diagnostic, Program, ProgramSource};
use crate::files;
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness, compile_programs};
use crate::plan::{DeviceCaps, Feature, Plan};
use crate::scene::{
    Bind, BindTarget, Buffer, BufferView, Check, Comparison, Data, Descriptor, ProgramId, Scene, Shaders, Step, Value,
    ValueProbe, ValuesAt,
};
use crate::texel::Number;

/// No device asks more of a storage buffer's offset.
const ALIGNMENT: u64 = 256;

/// Measures line coverage. Keep one to measure many variations of a scene quickly.
#[derive(Default)]
pub struct LineMeter {
    known: Vec<Arc<Metered>>,
    pipelines: PipelineCache,
}

/// A program, ready to be measured.
struct Metered {
    original: Arc<Program>,
    instrumented: Arc<Program>,
    binding: Binding,
    bytes: u64,
    /// Each with the name of its file, and its bit.
    sites: Vec<(PathBuf, Site, Option<u32>)>,
    /// Its uncalled functions, and its gaps.
    rest: LineCoverage,
}

impl LineMeter {
    /// Renders a scene once, and judges none of its checks.
    pub fn measure(&mut self, harness: &mut Harness, scene: &Scene) -> Result<LineCoverage, Halt> {
        let mut scene = with_user_lines(scene);
        let binding = free_binding(&mut scene);
        let mut metered = Vec::new();
        for (program, shaders) in harness.compile(&scene)?.into_iter().zip(&scene.programs) {
            let prepared = program.map(|program| self.prepare(program, shaders, binding, Some(harness.caps())));
            metered.push(prepared.transpose().map_err(|error| Halt::Refused(error.into()))?);
        }
        let offsets = add_buffer(&mut scene, &metered);
        let programs: Vec<_> = metered.iter().map(|each| Some(Arc::clone(&each.as_ref()?.instrumented))).collect();
        let plan = Plan::new(&scene, &programs, harness.caps())?;
        let bytes = harness.read_back(&plan, &mut self.pipelines)?;

        let mut found = LineCoverage::default();
        for (program, offset) in metered.iter().zip(offsets).filter_map(|(each, offset)| Some((each.as_ref()?, offset)))
        {
            let is_set = |bit: u32| bytes.get(offset as usize + bit as usize / 8).map(|byte| byte >> (bit % 8) & 1);
            program.add_to(&mut found, |bit| is_set(bit).map(u32::from));
        }
        Ok(found)
    }

    /// The lines of a scene that cannot be rendered, all as unmeasured.
    pub fn list(&mut self, compiler: &Compiler, scene: &Scene) -> LineCoverage {
        let scene = with_user_lines(scene);
        let mut found = LineCoverage::default();
        for (program, shaders) in compile_programs(compiler, &scene, None).into_iter().flatten().zip(&scene.programs) {
            if let Some(Ok(metered)) = program.map(|program| self.prepare(program, shaders, Binding(0), None)) {
                metered.add_to(&mut found, |_| None);
            }
        }
        found
    }

    /// `least` is the lowest binding that the scene leaves free.
    fn prepare(
        &mut self,
        program: Arc<Program>,
        shaders: &Spanned<Shaders>,
        least: Binding,
        caps: Option<&DeviceCaps>,
    ) -> Result<Arc<Metered>, Diagnostic> {
        let declared = program.reflection.resources.iter().filter(|resource| resource.set == Set(0));
        let binding = declared.map(|resource| Binding(resource.binding.0.saturating_add(1))).fold(least, Ord::max);
        if let Some(known) = self.known.iter().find(|known| known.binding == binding && known.original == program) {
            return Ok(Arc::clone(known));
        }
        let lack = |stage| feature_for(stage).filter(|&feature| caps.is_some_and(|caps| !caps.has_feature(feature)));
        let instrumented = coverage::instrument(&program, binding, |stage| lack(stage).is_none());
        let instrumented = instrumented.map_err(|error| error.at(&shaders.span))?;

        let mut names = FileNames::default();
        let mut rest = LineCoverage::default();
        for stage in program.modules.iter().map(|module| module.stage) {
            rest.gaps.extend(lack(stage).map(|feature| format!("{stage} stages: the device lacks {feature}")));
        }
        if let ProgramSource::Stages { stages, .. } = &shaders.source {
            for source in stages.iter().filter(|source| instrumented.without_lines.contains(&source.stage)) {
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
            instrumented: Arc::new(instrumented.program),
            binding,
            bytes: 4 * u64::from(instrumented.words),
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

/// What a device needs for a stage to write a buffer.
fn feature_for(stage: Stage) -> Option<Feature> {
    match stage {
        Stage::Fragment => Some(Feature::FragmentStoresAndAtomics),
        Stage::Vertex | Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry => {
            Some(Feature::VertexPipelineStoresAndAtomics)
        }
        _ => None,
    }
}

fn with_user_lines(scene: &Scene) -> Scene {
    let mut scene = scene.clone();
    scene.steps.retain(|step| !matches!(step.value, Step::Check(_)));
    for shaders in &mut scene.programs {
        shaders.value.options.user_lines = true;
        shaders.value.uniform_checks.clear();
    }
    scene
}

/// The program and the binds of each step that has them.
fn inputs(scene: &mut Scene) -> impl Iterator<Item = (ProgramId, &mut Vec<Bind>)> {
    scene.steps.iter_mut().filter_map(|step| match &mut step.value {
        Step::Draw(draw) => Some((draw.program, &mut draw.binds)),
        Step::Dispatch(dispatch) => Some((dispatch.program, &mut dispatch.binds)),
        _ => None,
    })
}

/// A script may fill bindings that no shader declares.
fn free_binding(scene: &mut Scene) -> Binding {
    let binds = inputs(scene).flat_map(|(_, binds)| binds);
    let ends = binds.filter_map(|bind| match bind.target {
        BindTarget::Slot { set: Set(0), binding, .. } => Some(binding.0.saturating_add(1)),
        _ => None,
    });
    Binding(ends.max().unwrap_or(0))
}

/// Gives every program a part of one new buffer, which the scene then reads back. Returns where each part starts.
fn add_buffer(scene: &mut Scene, programs: &[Option<Arc<Metered>>]) -> Vec<u64> {
    let mut offsets = Vec::new();
    let mut size = 0;
    for program in programs {
        offsets.push(size);
        size += program.as_ref().map_or(0, |program| program.bytes.next_multiple_of(ALIGNMENT));
    }
    let Some(span) = scene.programs.first().filter(|_| size > 0).map(|first| first.span.clone()) else {
        return offsets;
    };
    let buffer = scene.add_buffer(span.with(Buffer::new("line coverage", vec![0; size as usize])));
    for (id, binds) in inputs(scene) {
        if let Some(program) = programs[id.0].as_ref().filter(|program| program.bytes > 0) {
            let ty = Some(vk::DescriptorType::STORAGE_BUFFER);
            let view = BufferView { offset: offsets[id.0], range: Some(program.bytes), ..buffer.into() };
            let target = BindTarget::Slot { set: Set(0), binding: program.binding, ty };
            binds.push(Bind::new(&span, target, Value::Descriptors(vec![Descriptor::Buffer(view)])));
        }
    }
    // Only a check brings bytes back, and nothing judges this one.
    let probe = ValueProbe {
        data: Data::Buffer(buffer),
        at: ValuesAt::Offsets(vec![(Scalar::U32, 0)]),
        comparison: Comparison::Equal,
        expected: vec![Number::Int(0)],
    };
    scene.steps.push(span.with(Step::Check(Box::new(Check::Values(probe)))));
    offsets
}
