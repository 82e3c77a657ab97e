//! HLSL, MSL and ESSL text, through SPIRV-Cross. The only callers of that library.

pub(super) mod essl;
pub(super) mod hlsl;
pub(super) mod msl;

use std::collections::HashSet;

use spirv_cross2::SpirvCrossError;
use spirv_cross2::spirv::ExecutionModel;

use super::editor::Editor;
use super::passes::{self, Clip};
use super::{ClipY, Slots, Target};
use crate::reflection::{Reflection, Stage};
use crate::{Diagnostic, Program};

/// One stage in another language.
#[derive(Clone, Debug, PartialEq)]
pub struct StageText {
    /// The stage.
    pub stage: Stage,
    /// Its source. It starts at `main`, or in MSL at `main0`.
    pub text: String,
}

/// A program in another language.
#[derive(Clone, Debug, PartialEq)]
pub struct Translation {
    /// Where its resources are: the same numbers as in the reflection's JSON.
    pub slots: Slots,
    /// Its stages, in pipeline order.
    pub stages: Vec<StageText>,
}

/// Numbers a program for a target and parses its modules.
pub(super) fn prepare(program: &Program, target: Target) -> Result<(Slots, Vec<Editor>), Diagnostic> {
    let plain = |stage| matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
    if let Some(module) = program.modules.iter().find(|module| target != Target::Essl && !plain(module.stage)) {
        return Err(target.cannot_express(format_args!("a {} stage", module.stage)));
    }
    let doubles = program.modules.iter().any(|module| module.needs.capabilities.iter().any(|name| name == "Float64"));
    if doubles && target != Target::Hlsl {
        return Err(target.cannot_express("doubles"));
    }
    Ok((Slots::new(&program.reflection, target)?, program.modules.iter().map(Editor::new).collect::<Result<_, _>>()?))
}

pub(super) fn last_vertex_stage(editors: &mut [Editor]) -> Option<&mut Editor> {
    editors.iter_mut().rfind(|editor| editor.stage < Stage::Fragment)
}

/// Direct3D, Metal and bgfx's Vulkan renderer have clip z from 0 to w, and y = +1 at row 0.
pub(super) fn to_direct3d_clip_space(
    editors: &mut [Editor],
    reflection: &Reflection,
    clip_y: ClipY,
) -> Result<(), Diagnostic> {
    let Some(editor) = last_vertex_stage(editors) else { return Ok(()) };
    if reflection.conventions.negative_one_to_one_depth {
        passes::convert_clip_space(editor, Clip::DepthFromZero)?;
    }
    match clip_y {
        ClipY::SameRows => passes::convert_clip_space(editor, Clip::NegateY),
        ClipY::Keep => Ok(()),
    }
}

fn refusal(target: Target, stage: Stage, error: SpirvCrossError) -> Diagnostic {
    let reason = match error {
        SpirvCrossError::UnsupportedSpirv(reason) | SpirvCrossError::InvalidSpirv(reason) => reason,
        other => other.to_string(),
    };
    target.cannot_express(format_args!("the {stage} stage: {}", reason.trim_end_matches('.')))
}

fn model(stage: Stage) -> ExecutionModel {
    match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::TessellationControl => ExecutionModel::TessellationControl,
        Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
    }
}

/// Splits generated text into words and what lies between them.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let chunks = text.as_bytes().chunk_by(move |a, b| in_word(a) == in_word(b));
    chunks.scan(0, |start, chunk| Some(&text[std::mem::replace(start, *start + chunk.len())..*start]))
}

/// SPIRV-Cross renames what the language reserves, and a binding by name would then miss it.
pub(super) fn check_names_survive<'a>(
    text: &str,
    names: impl IntoIterator<Item = &'a str>,
    target: Target,
) -> Result<(), Diagnostic> {
    let words: HashSet<&str> = pieces(text).collect();
    match names.into_iter().find(|name| !words.contains(name)) {
        Some(name) => Err(target.cannot_express(format_args!("the name `{name}`, which it reserves"))),
        None => Ok(()),
    }
}
