//! OpenGL's reasons to refuse a program whose stages each compile. Assigns nothing.
//!
//! A program that could mean two things is always refused. One that has a single meaning, and that
//! OpenGL refuses all the same, is refused only under a [`GlLinker`].

mod geometry;
mod per_vertex;
mod uniforms;
mod varyings;

pub(super) use self::varyings::check_varying;
use super::Rules;
use crate::GlLinker;
use crate::front::glsl::ParsedStage;
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Language, Qualifiers};

type Checked = Result<(), Diagnostic>;

/// Checks stages that are in pipeline order, as the parser left them.
pub(crate) fn check(stages: &[ParsedStage], rules: &Rules) -> Checked {
    check_all(stages, rules).map_err(|error| error.of_kind(ErrorKind::Unlinkable))
}

fn check_all(stages: &[ParsedStage], rules: &Rules) -> Checked {
    for stage in stages {
        stage.main()?;
        work_group(stage, rules.options.gl_linker.is_some())?;
        geometry::check(stage)?;
    }
    if rules.language == Language::Shader {
        return Ok(());
    }
    uniforms::check_names(stages)?;
    let linker = rules.options.gl_linker;
    if let [.., last, fragment] = stages {
        varyings::check_colors(last, fragment, linker.is_some())?;
    }
    let Some(linker) = linker else { return Ok(()) };
    if linker == GlLinker::Whole {
        vertex_stage(stages)?;
    }
    uniforms::check_strictly(stages)?;
    varyings::check_invariant_builtins(stages)?;
    per_vertex::check(stages, linker)
}

/// OpenGL has no default size, and glslang would mix the sizes of several units.
fn work_group(stage: &ParsedStage, is_required: bool) -> Checked {
    let sizes =
        |qualifiers: &Qualifiers| ["local_size_x", "local_size_y", "local_size_z"].map(|name| qualifiers.value(name));
    let declared = stage.tree.stage_layouts.iter().map(|(at, qualifiers)| (at, sizes(qualifiers)));
    let mut declared =
        declared.filter(|(_, sizes)| *sizes != [None; 3]).map(|(at, sizes)| (at, sizes.map(|size| size.unwrap_or(1))));
    match declared.next() {
        None if is_required && stage.stage == Stage::Compute => Err(stage
            .origin
            .error("the compute shader has no work group size")
            .help("declare one, such as `layout(local_size_x = 64) in;`")),
        Some((first, size)) => declared
            .find(|other| other.1 != size)
            .map_or(Ok(()), |(at, _)| Err(at.conflict(first, "this work group size differs from an earlier one"))),
        None => Ok(()),
    }
}

/// The fixed-function vertex stage feeds only a fragment shader, and before GLSL 1.40 a position is a must.
fn vertex_stage(stages: &[ParsedStage]) -> Checked {
    let Some(first) = stages.first() else { return Ok(()) };
    let is_positioned = first.tree.builtins().any(|(_, token)| token.text == "gl_Position");
    match first.stage {
        Stage::Fragment | Stage::Compute => Ok(()),
        Stage::Vertex if is_positioned || first.version.at_least(140, 100) => Ok(()),
        Stage::Vertex => Err(first.origin.error("before GLSL 1.40, a vertex shader must write `gl_Position`")),
        stage => Err(first.origin.error(format!("a {stage} shader must be linked with a vertex shader"))),
    }
}
