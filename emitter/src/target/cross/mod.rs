//! HLSL, MSL and ESSL text, through SPIRV-Cross. The only callers of that library.

pub(super) mod essl;
pub(super) mod hlsl;
pub(super) mod hlsl_text;
pub(super) mod msl;

use std::collections::HashSet;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use spirv_cross2::SpirvCrossError;
use spirv_cross2::spirv::ExecutionModel;

use super::editor::Editor;
use super::passes::{self, Clip};
use super::{ClipY, Descriptor, Slot, Slots, Target};
use crate::reflection::{Member, Packing, Reflection, Stage, Type};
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
    let is_expressed = |stage: Stage| if target == Target::Essl { stage.in_opengl() } else { plain(stage) };
    if let Some(module) = program.modules.iter().find(|module| !is_expressed(module.stage)) {
        return Err(target.cannot_express(format_args!("a {} stage", module.stage)));
    }
    for capability in program.modules.iter().flat_map(|module| &module.needs.capabilities) {
        use Capability::*;
        let is_narrow = matches!(
            capability,
            Int8 | Int16
                | Float16
                | StorageBuffer8BitAccess
                | UniformAndStorageBuffer8BitAccess
                | StoragePushConstant8
                | StorageBuffer16BitAccess
                | UniformAndStorageBuffer16BitAccess
                | StoragePushConstant16
                | StorageInputOutput16
                | Float8EXT
                | BFloat16TypeKHR
                | DotProductInput4x8Bit
                | DotProductInput4x8BitPacked
        );
        match (capability, target) {
            (Float64, Target::Hlsl) | (Int64, Target::Msl) => {}
            (Float64, _) => return Err(target.cannot_express("doubles")),
            (Int64, _) => return Err(target.cannot_express("64-bit integers")),
            (StorageImageMultisample, _) => return Err(target.cannot_express("a multisampled storage image")),
            _ if is_narrow && target != Target::Msl => return Err(target.cannot_express("8-bit and 16-bit types")),
            _ => {}
        }
    }
    let mut editors: Vec<_> = program.modules.iter().map(Editor::new).collect::<Result<_, _>>()?;
    for (editor, previous) in editors.iter_mut().skip(1).zip(&program.reflection.stages) {
        if let Some(input) = passes::remove_unwritten_inputs(editor, previous) {
            return Err(target
                .cannot_express(format_args!("the input {input}, which the {} stage does not write", previous.stage)));
        }
    }
    Ok((Slots::new(&program.reflection, target)?, editors))
}

/// Requires that the matrices of each block lie as `packing` says that the target lays them out.
/// SPIRV-Cross checks offsets and array strides, but not this.
fn check_matrix_strides(
    reflection: &Reflection,
    target: Target,
    packing: impl Fn(&Slot) -> Option<Packing>,
    slots: &Slots,
) -> Result<(), Diagnostic> {
    fn misfit(members: &[Member], packing: Packing) -> Option<&Member> {
        members.iter().find_map(|member| match (member.ty.innermost(), member.matrix) {
            (Type::Struct { members, .. }, _) => misfit(members, packing),
            (Type::Numeric(ty), Some(layout)) => {
                (packing.numeric(*ty, layout.row_major).1 != Some(layout)).then_some(member)
            }
            _ => None,
        })
    }
    let buffers = reflection
        .resources
        .iter()
        .filter_map(|resource| Some((Some(Descriptor::of(resource)), resource.kind.block()?)));
    let mut blocks = buffers.chain(reflection.push_constants.iter().map(|push| (None, &push.block)));
    match blocks.find_map(|(descriptor, block)| misfit(&block.members, packing(slots.of(descriptor)?)?)) {
        Some(member) => Err(target.cannot_express(format_args!("the stride of the matrix `{}`", member.name))),
        None => Ok(()),
    }
}

/// Whether a varying that is a struct or block says `flat` or the like as a whole.
pub(super) fn has_qualified_struct_varying(editor: &Editor) -> bool {
    let qualifiers = [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];
    editor.globals(&[StorageClass::Input, StorageClass::Output]).iter().any(|global| {
        editor.declaration(editor.element(global.ty)).op == Op::TypeStruct
            && qualifiers.iter().any(|&qualifier| editor.decoration(global.id, None, qualifier).is_some())
    })
}

pub(super) fn last_vertex_stage(editors: &mut [Editor]) -> Option<&mut Editor> {
    editors.iter_mut().rfind(|editor| editor.stage.feeds_rasterizer())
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
        // Its own words call every block a push constant.
        SpirvCrossError::UnsupportedSpirv(reason) if reason.contains("GL_ARB_enhanced_layouts") => {
            "a block's offsets are not those of std140, or in a storage buffer std430".into()
        }
        SpirvCrossError::UnsupportedSpirv(reason) if reason.contains("HLSL packing layout") => {
            let mut names = reason.split("(name: ").skip(1).filter_map(|rest| rest.split(')').next());
            let (block, member) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
            format!("no cbuffer has the layout of `{member}` in `{block}`; use std140, and `vec4` for its small parts")
        }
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
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::RayGeneration => ExecutionModel::RayGenerationKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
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
