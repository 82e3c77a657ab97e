//! The programs of a capture: the recorded SPIR-V, or the project's files that stand in for it.

use std::sync::Arc;

use shaderproof_layer::format;

use super::Recording;
use super::recording::stage_of;
use crate::emitter::reflection::{Dialect, Reflection, Stage};
use crate::emitter::source::{Span, read_bytes};
use crate::emitter::{Code, Diagnostic, Options, ProgramSource, StageSource, spirv};
use crate::files;
use crate::scene::{Scene, Shaders, SubgroupControl, SubgroupSize};

/// Adds them in their own order, so that a program's number is its id.
pub(super) fn add_all(scene: &mut Scene, recording: &Recording, project: &Options) -> Result<(), Diagnostic> {
    let options =
        Options { confinement: Some(recording.confinement.clone()), dialect: Some(Dialect::Vulkan), ..project.clone() };
    for (index, program) in recording.description.programs.iter().enumerate() {
        let span = recording.span_at(recording.offsets.programs[index]);
        let mut stages = Vec::new();
        let mut subgroups = Vec::new();
        for given in &program.stages {
            let stage = stage_of(given.stage.0).ok_or_else(|| span.error("this has a stage that no capture has"))?;
            stages.push(source(scene, recording, given, stage, &options)?);
            let control = SubgroupControl {
                fully_populated: given.full_subgroups,
                varying_size: given.varying_subgroups,
                required_size: given.subgroup_size.map(SubgroupSize::Exactly),
            };
            subgroups.extend((control != SubgroupControl::default()).then_some((stage, control)));
        }
        let is_tied = program.stages.iter().any(|stage| recording.description.shaders[stage.shader].file.is_some());
        let recorded = is_tied.then(|| as_declared(recording, index, &span)).transpose()?;
        let source = ProgramSource::Stages { name: recording.program_name(index), stages };
        scene.add_program(span.with(Shaders { subgroups, recorded, ..Shaders::new(source, options.clone()) }));
    }
    Ok(())
}

/// The recorded reflection with no constants in place, as a compiler gives it.
fn as_declared(recording: &Recording, index: usize, span: &Span) -> Result<Arc<Reflection>, Diagnostic> {
    let given = recording.description.programs[index].stages.iter().zip(recording.stages(index));
    let read = |(given, known): (&format::Stage, &spirv::StageReflection)| {
        spirv::read(&recording.code[given.shader], known.interface.stage, &given.entry)
    };
    let stages: Vec<_> = given.map(read).collect::<Result<_, _>>().map_err(|error| error.at(span))?;
    Ok(Arc::new(spirv::merge(&recording.program_name(index), &stages)))
}

fn source(
    scene: &mut Scene,
    recording: &Recording,
    given: &format::Stage,
    stage: Stage,
    options: &Options,
) -> Result<StageSource, Diagnostic> {
    let shader = &recording.description.shaders[given.shader];
    let Some(file) = &shader.file else {
        let code =
            Code::Binary { words: recording.code[given.shader].clone(), path: shader.code.path(recording.folder()) };
        return Ok(StageSource { entry_point: given.entry.clone(), ..StageSource::new(stage, code) });
    };
    let span = recording.span_at(recording.offsets.shaders[given.shader]);
    let path = files::shortened(&recording.folder().join(file));
    recording.confinement.admit(&path).map_err(|error| error.at(&span))?;
    if !scene.files.contains(&path) {
        scene.files.push(path.clone());
    }
    let bytes = read_bytes(&path).map_err(|error| span.error(format!("cannot read the shader `{file}`: {error}")))?;
    if bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes()) {
        let words = format::module_words(&bytes).into();
        return Ok(StageSource {
            entry_point: given.entry.clone(),
            ..StageSource::new(stage, Code::Binary { words, path })
        });
    }
    let mut options = options.clone();
    options.reading.stages = vec![stage];
    let offered = match ProgramSource::from_files_with(&[&path], &options)? {
        ProgramSource::Stages { stages, .. } => stages,
        ProgramSource::Shader { .. } | ProgramSource::Semantic { .. } => Vec::new(),
    };
    let found = offered.into_iter().find(|offered| offered.stage == stage);
    found.ok_or_else(|| span.error(format!("`{file}` has no {stage} stage for Vulkan")))
}
