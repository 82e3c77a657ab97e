//! Decides which stages a probe has, and whose declarations each of them reads.

use crate::audit::subject::Subject;
use crate::emitter::reflection::{PipelineKind, Stage};

/// One stage of a probe.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub stage: Stage,
    /// The module under audit that it stands for, by index and stage. `None` if it only completes a pipeline.
    pub module: Option<(usize, Stage)>,
}

/// The stage of a probe that reads a stage's declarations. Every device has these, and they
/// take descriptors and varyings as the stages that they stand in for do.
pub(super) fn stand_in(stage: Stage) -> Stage {
    match stage {
        Stage::Vertex | Stage::Mesh => Stage::Vertex,
        Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry | Stage::Fragment => stage,
        Stage::Compute
        | Stage::Task
        | Stage::RayGeneration
        | Stage::Intersection
        | Stage::AnyHit
        | Stage::ClosestHit
        | Stage::Miss
        | Stage::Callable => Stage::Compute,
    }
}

/// The stages of each probe of a program: one pipeline for those that pass varyings on, and one for each other.
pub(super) fn probes(subject: &Subject) -> Vec<Vec<Role>> {
    let modules = subject.program.modules.iter().map(|module| module.stage).enumerate();
    let (computed, drawn): (Vec<_>, Vec<_>) = modules
        .map(|(index, stage)| Role { stage: stand_in(stage), module: Some((index, stage)) })
        .partition(|role| role.stage == Stage::Compute);
    let mut probes: Vec<_> = computed.into_iter().map(|role| vec![role]).collect();
    if drawn.is_empty() {
        return probes;
    }
    let is_tessellated = subject.has(Stage::TessellationControl) || subject.has(Stage::TessellationEvaluation);
    let pipeline = [
        (Stage::Vertex, true),
        (Stage::TessellationControl, is_tessellated),
        (Stage::TessellationEvaluation, is_tessellated),
        (Stage::Geometry, false),
        (Stage::Fragment, true),
    ];
    let role = |(stage, is_needed): (Stage, bool)| {
        let own = drawn.iter().copied().find(|role| role.stage == stage);
        own.or(is_needed.then_some(Role { stage, module: None }))
    };
    probes.push(pipeline.into_iter().filter_map(role).collect());
    probes
}

/// The stages of the program's own pipeline. A plan describes the stages that are missing from it, and has no code for them.
pub(super) fn own(subject: &Subject) -> Vec<Role> {
    let modules = subject.program.modules.iter().map(|module| module.stage).enumerate();
    let given = modules.map(|(index, stage)| Role { stage, module: Some((index, stage)) });
    let needed = match subject.pipeline() {
        PipelineKind::Graphics if subject.has(Stage::Task) || subject.has(Stage::Mesh) => {
            vec![Stage::Mesh, Stage::Fragment]
        }
        PipelineKind::RayTracing => vec![Stage::RayGeneration],
        _ => {
            probes(subject).into_iter().flatten().filter(|role| role.module.is_none()).map(|role| role.stage).collect()
        }
    };
    let missing = needed.into_iter().filter(|stage| !subject.has(*stage)).map(|stage| Role { stage, module: None });
    let mut roles: Vec<_> = given.chain(missing).collect();
    roles.sort_by_key(|role| role.stage);
    roles
}
