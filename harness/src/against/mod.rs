//! Runs a scene on Vulkan and on OpenGL, and holds each output of one to the other's.
//!
//! Both take the same resolved scene. Probes are judged on Vulkan, as in any run, and no golden is read.

mod agreement;
mod outputs;
mod record;

use std::sync::Arc;

pub(crate) use self::agreement::{Agreement, Pair};
use self::outputs::Outputs;
use self::record::Recorder;
use crate::emitter::reflection::{Dialect, ResourceKind, Stage};
use crate::emitter::{Diagnostic, Module, Program};
use crate::executor::{self, Execution, Executor, Fault, Halt};
use crate::gl::OpenGl;
use crate::harness::Harness;
use crate::plan::Feature;
use crate::resolve::{Contents, Read, resolve};
use crate::scene::{Refusal, Scene};

/// What Vulkan showed, with no captures, and how OpenGL compares with it.
pub(crate) fn execute(
    harness: &mut Harness,
    opengl: &mut OpenGl,
    scene: &Scene,
) -> Result<(Execution, Agreement), Halt> {
    let mut programs = harness.compile(scene)?;
    require_gl_dialect(scene, &programs)?;
    if harness.caps().has_feature(Feature::ProvokingVertexLast) {
        programs.iter_mut().flatten().for_each(order_vertices_as_opengl);
    }
    let mut resolved = resolve(scene, &programs)?;
    let outputs = Outputs::find(&mut resolved).map_err(Refusal::Invalid)?;

    let keeps_pictures = harness.keeps_pictures;
    let mut recorder = Recorder::new(harness);
    let mut execution = executor::execute(&mut recorder, &resolved, keeps_pictures)?;
    execution.take_programs(scene, &programs);
    execution.captures.clear();

    let mut agreement = Agreement::new(keeps_pictures);
    // A run that stopped has a failure of its own.
    let Some(record) = recorder.finish()? else { return Ok((execution, agreement)) };
    let mut vulkan = record.into_iter();
    let mut compare = |read: &Read, contents: &[Contents]| {
        for ((&source, opengl), vulkan) in read.sources.iter().zip(contents).zip(vulkan.by_ref()) {
            agreement.compare(&outputs.describe(&resolved, read, source), *opengl, vulkan.contents());
        }
    };
    let outcome = opengl.run(&resolved, &mut compare, &mut execution.messages);
    let has_faults = !execution.failures.is_empty() || execution.messages.iter().any(|message| message.fails());
    match outcome {
        Ok(_) => {}
        Err(Fault::Failed(error) | Fault::Halt(Halt::Refused(Refusal::Invalid(error)))) => {
            agreement.problems.insert(0, error);
        }
        // A skip would hide what went wrong on Vulkan, or before OpenGL stopped.
        Err(Fault::Halt(Halt::Refused(lack))) if has_faults || !agreement.holds() => {
            agreement.warnings.push(lack.into_diagnostic().warning());
        }
        Err(Fault::Halt(halt)) => return Err(halt),
    }
    Ok((execution, agreement))
}

/// A rasteriser rounds varyings by which vertex provokes, and a `step` or a hash makes that visible. So Vulkan takes
/// OpenGL's choice, unless the program might tell them apart: whether it needs that choice is then under test.
fn order_vertices_as_opengl(program: &mut Arc<Program>) {
    let might_tell = |module: &Module| {
        let mentions = |word| module.glsl.as_ref().is_none_or(|text| text.contains(word));
        module.stage == Stage::Geometry || ["flat ", "gl_Layer", "gl_ViewportIndex"].into_iter().any(mentions)
    };
    if program.reflection.stage(Stage::Vertex).is_some() && !program.modules.iter().any(might_tell) {
        Arc::make_mut(program).reflection.conventions.last_provoking_vertex = true;
    }
}

/// Skips a scene that OpenGL has nothing to say about.
fn require_gl_dialect(scene: &Scene, programs: &[Option<Arc<Program>>]) -> Result<(), Refusal> {
    if programs.is_empty() {
        return Err(Refusal::Lacking(Diagnostic::new("it has no program for OpenGL to run")));
    }
    for (shaders, program) in scene.programs.iter().zip(programs) {
        let dialect = program.as_ref().map_or(shaders.options.dialect, |program| Some(program.reflection.dialect));
        if dialect != Some(Dialect::Gl) {
            return Err(Refusal::Lacking(shaders.span.error("OpenGL does not run the Vulkan dialect")));
        }
        let mut resources = program.iter().flat_map(|program| &program.reflection.resources);
        if resources.any(|resource| matches!(resource.kind, ResourceKind::SampledImage(_) | ResourceKind::Sampler)) {
            return Err(Refusal::Lacking(shaders.span.error("OpenGL has no separate textures and samplers")));
        }
    }
    Ok(())
}
