//! Swaps a scene's programs for what their HLSL, ESSL or bgfx form compiles back to.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::emitter::reflection::{Dialect, ResourceKind};
use crate::emitter::spirv::BuiltIn;
use crate::emitter::target::{Exported, Target};
use crate::emitter::{Compiler, Diagnostic, ErrorKind, Program};
use crate::plan::{DeviceCaps, Plan};
use crate::scene::{Bind, BindTarget, Draw, Refusal, Scene, Step, Strictness, Value};

/// What the target cannot express is a skip. A translation that does not come back is a failure.
pub(crate) fn round_trip(
    target: Target,
    scene: &Scene,
    programs: Vec<Option<Arc<Program>>>,
    compiler: &Compiler,
    caps: &DeviceCaps,
) -> Result<Vec<Option<Arc<Program>>>, Refusal> {
    // A scene that is wrong as written fails as it would without a target.
    Plan::new(scene, &programs, caps)?;
    for step in &scene.steps {
        let (id, binds, draw) = match &step.value {
            Step::Draw(draw) => (draw.program, &draw.binds, Some(draw)),
            Step::Dispatch(dispatch) => (dispatch.program, &dispatch.binds, None),
            _ => continue,
        };
        let Some(program) = programs.get(id.0).and_then(Option::as_deref) else { continue };
        let has_own_offsets = || {
            scene.rules.strictness == Strictness::Trusting || binds.iter().any(|bind| gives_block_bytes(bind, program))
        };
        let unchecked = if target == Target::Bgfx && uniform_blocks(program).next().is_some() && has_own_offsets() {
            "a uniform block that is filled with bytes, not by name,"
        } else if draw.is_some_and(|draw| instance_index_would_differ(draw, program, target)) {
            "an instance index that does not start at 0"
        } else if draw.is_some_and(|draw| vertex_index_would_differ(draw, program, target)) {
            "a vertex index that does not start at 0"
        } else {
            continue;
        };
        return Err(Refusal::Lacking(step.span.error(format!("{unchecked} cannot be checked through {target}"))));
    }
    let swap = |program: Arc<Program>, span| {
        let exported = Exported::new(&program, target).map_err(|error| Refusal::Lacking(error.at(span)))?;
        let failed = |error: Diagnostic| match error.kind {
            ErrorKind::MissingTool => Diagnostic { place: None, ..error }.at(span),
            _ => Diagnostic { related: vec![error], ..span.error(format!("its {target} does not compile back")) },
        };
        Ok(Arc::new(exported.to_vulkan(&program, compiler).map_err(failed)?))
    };
    (programs.into_iter().zip(&scene.programs))
        .map(|(program, source)| program.map(|program| swap(program, &source.span)).transpose())
        .collect()
}

/// The name and instance name of each uniform block.
fn uniform_blocks(program: &Program) -> impl Iterator<Item = &str> {
    let blocks =
        program.reflection.resources.iter().filter(|resource| matches!(resource.kind, ResourceKind::UniformBuffer(_)));
    blocks.flat_map(|block| [Some(block.name.as_str()), block.instance.as_deref()]).flatten()
}

fn gives_block_bytes(bind: &Bind, program: &Program) -> bool {
    match (&bind.target, &bind.value) {
        (BindTarget::Name(name), Value::Descriptors(_)) => uniform_blocks(program).any(|block| block == name),
        (BindTarget::Name(_) | BindTarget::Slot { .. }, Value::Bytes(_)) | (BindTarget::Slot { .. }, _) => true,
        _ => false,
    }
}

fn reads(program: &Program, built_in: BuiltIn) -> bool {
    program.modules.iter().any(|module| module.needs.built_ins.contains(&built_in))
}

/// The other APIs count instances from 0, and Vulkan from the draw's first one. An indirect draw may have any.
fn instance_index_would_differ(draw: &Draw, program: &Program, target: Target) -> bool {
    let counts_alike = (target, program.reflection.dialect) == (Target::Essl, Dialect::Gl);
    (draw.first_instance != 0 || draw.indirect.is_some()) && reads(program, BuiltIn::InstanceIndex) && !counts_alike
}

/// Direct3D and bgfx leave the draw's first vertex out of the index.
fn vertex_index_would_differ(draw: &Draw, program: &Program, target: Target) -> bool {
    let has_base = draw.indices.as_ref().map_or(draw.first != 0, |indices| indices.vertex_offset != 0);
    (has_base || draw.indirect.is_some()) && reads(program, BuiltIn::VertexIndex) && target != Target::Essl
}
