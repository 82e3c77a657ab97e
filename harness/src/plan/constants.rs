//! Checks a pipeline's shaders as its specialization constants make them.

use super::{PipelinePlan, Planner, Result};
use crate::emitter::Module;
use crate::emitter::reflection::{PushConstants, Reflection, Resource, Stage};
use crate::emitter::source::Span;
use crate::emitter::spirv::{self, StageReflection};
use crate::scene::Strictness;

/// A module with the pipeline's constants in place. `None` if it gets none, or they make it
/// unreadable, which is the validation layer's to report.
fn specialized(module: &Module, constants: &[(Stage, u32, Vec<u8>)]) -> Option<StageReflection> {
    let own = || constants.iter().filter(|(stage, ..)| *stage == module.stage);
    own().next()?;
    let bits = |id| {
        let (.., bytes) = own().find(|(_, given, _)| *given == id)?;
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    spirv::read(&spirv::specialize(&module.spirv, bits).ok()?, module.stage, &module.entry_point).ok()
}

/// The name of an input that has outgrown what the reflection says of it.
fn outgrown(reflection: &Reflection, stage: &StageReflection) -> Option<String> {
    let sizes = |resource: &Resource| (resource.count(), resource.kind.block().map_or(0, |block| block.size));
    let fits = |found: &Resource| {
        let mut here = reflection.resources.iter().filter(|own| (own.set, own.binding) == (found.set, found.binding));
        here.any(|own| sizes(own).0 >= sizes(found).0 && sizes(own).1 >= sizes(found).1)
    };
    let is_pushed =
        |found: &PushConstants| reflection.push_constants.iter().any(|own| own.block.size >= found.block.size);
    let resource = stage.resources.iter().find(|found| found.used && !fits(found)).map(Resource::label);
    resource.or_else(|| stage.push_constants.iter().find(|found| !is_pushed(found)).map(|found| found.name.clone()))
}

impl Planner<'_> {
    pub(super) fn check_specialized(&self, span: &Span, pipeline: &PipelinePlan) -> Result<()> {
        let (program, is_scene) = (&pipeline.code.0, self.scene.rules.strictness == Strictness::Strict);
        for module in program.modules.iter().filter(|module| is_scene || module.stage == Stage::Compute) {
            let stage = specialized(module, &pipeline.constants);
            if module.stage == Stage::Compute {
                self.require_workgroup(span, stage.as_ref().map_or(&module.needs, |stage| &stage.needs))?;
            }
            // A script states the sizes of what it binds. A scene has them from the reflection.
            if let Some(name) = stage.filter(|_| is_scene).and_then(|stage| outgrown(&program.reflection, &stage)) {
                let error = span.error(format!("a specialization constant makes `{name}` larger than it is declared"));
                return Err(error.help("make the constant's default its greatest value").into());
            }
        }
        Ok(())
    }
}
