//! Compiles the Vulkan GLSL that a GL-style program was translated to.
//!
//! The reflection keeps the linker's numbers. The SPIR-V adds what the code uses, its work group size
//! and its specialization constants.

use std::collections::HashMap;

use super::gl_errors;
use super::glslang::{Glslang, Job};
use super::messages::Origins;
use super::vulkan::Built;
use crate::reflection::{Access, Reflection, Variable};
use crate::spirv::{self, StageReflection};
use crate::syntax::Includes;
use crate::translate::Translated;
use crate::{Diagnostic, ErrorKind, Options, Program, StageSource};

/// `sources` may give a stage its own SPIR-V version.
pub(super) fn compile(
    glslang: &Glslang,
    translated: Translated,
    sources: &[StageSource],
    options: &Options,
    includes: &mut Includes<'_>,
) -> Result<Program, Diagnostic> {
    let Translated { mut reflection, stages, mut warnings, .. } = translated;
    let mut modules = Vec::new();
    let mut reflected = Vec::new();
    for emitted in &stages {
        let own_version = sources.iter().find(|source| source.stage == emitted.stage).and_then(|s| s.spirv_version);
        let job = Job {
            defines: &[],
            // GLSL does not promise it, but OpenGL's drivers do it, and shaders count on that.
            ignore_nan: true,
            version: own_version.or(options.spirv_version),
            ..Job::new(emitted.stage, &emitted.text, options)
        };
        let first =
            emitted.lines.first().ok_or_else(|| Diagnostic::new(format!("the {} stage is empty", job.stage)))?;
        let mut origins = Origins::new(first, |line| emitted.lines.get(line.checked_sub(1)?).cloned());
        origins.written = emitted.written.clone();
        let built = Built::from_text(glslang, job, &origins, includes).map_err(gl_errors::classify)?;
        check_layouts(&reflection, &built.reflection).map_err(|error| origins.place(error))?;
        modules.push(built.module);
        reflected.push(built.reflection);
        warnings.extend(built.warnings);
    }
    mark_used(&mut reflection, &reflected);
    reflection.specialization_constants = spirv::merge(&reflection.program, &reflected).specialization_constants;
    Ok(Program { reflection, modules, warnings, includes: Vec::new() })
}

/// The linker and glslang each lay the blocks out. A qualifier that only glslang knows, such as
/// `scalar`, would leave the reflection wrong.
fn check_layouts(reflection: &Reflection, stage: &StageReflection) -> Result<(), Diagnostic> {
    for compiled in &stage.resources {
        if let Some(linked) = reflection.resources.get(compiled.binding.0 as usize)
            && let Some(member) = linked.kind.block().zip(compiled.kind.block()).and_then(|(a, b)| a.misfit(b))
        {
            let message = format!("`{}` in `{}` is not where std140 or std430 puts it", member.name, linked.name);
            return Err(Diagnostic::new(message)
                .of_kind(ErrorKind::Unsupported)
                .help("the blocks of a GL-style program can have no other layout"));
        }
    }
    Ok(())
}

/// Matches by number, since translation may rename.
fn mark_used(reflection: &mut Reflection, stages: &[StageReflection]) {
    let mut uses: HashMap<_, (bool, bool)> = HashMap::new();
    for resource in stages.iter().flat_map(|stage| &stage.resources) {
        let (used, written) = uses.entry((resource.set, resource.binding)).or_default();
        *used |= resource.used;
        *written |= resource.kind.access() != Access::Read;
    }
    for resource in &mut reflection.resources {
        let (used, written) = uses.get(&(resource.set, resource.binding)).copied().unwrap_or_default();
        resource.used = used;
        if !written {
            resource.kind.set_access(Access::Read);
        }
    }
    for interface in &mut reflection.stages {
        if let Some(found) = stages.iter().find(|found| found.interface.stage == interface.stage) {
            interface.work_group = found.interface.work_group;
            mark_variables(&mut interface.inputs, &found.interface.inputs);
            mark_variables(&mut interface.outputs, &found.interface.outputs);
        }
    }
}

fn mark_variables(variables: &mut [Variable], found: &[Variable]) {
    let slots = |variable: &Variable| variable.location.0..variable.location.0.saturating_add(variable.ty.locations());
    for variable in variables {
        let own = slots(variable);
        variable.used = found.iter().filter(|other| other.used).any(|other| {
            (other.component, other.index) == (variable.component, variable.index)
                && slots(other).start < own.end
                && own.start < slots(other).end
        });
    }
}
