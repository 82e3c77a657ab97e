//! HLSL, MSL and ESSL text, through SPIRV-Cross. The only caller of that library.

use std::collections::HashSet;
use std::num::NonZeroU32;

use rspirv::spirv::{Decoration, Op, StorageClass};
use spirv_cross2::compile::{glsl, hlsl as cross_hlsl, msl as cross_msl};
use spirv_cross2::spirv::ExecutionModel;
use spirv_cross2::{Compiler, Module, SpirvCrossError, targets};

use super::editor::Editor;
use super::names::identifier;
use super::passes::{self, Clip};
use super::{ClipY, Slots, Target};
use crate::reflection::{Dimension, Reflection, ResourceKind, Stage};
use crate::{Diagnostic, Program};

/// Names the blocks that have no instance name, until their members are given back their own names.
const BLOCK_MARK: &str = "shaderproofBlock";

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

/// Translates to HLSL for shader model 5.0 and later. An error says what HLSL cannot express.
pub fn hlsl(program: &Program, clip_y: ClipY) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Hlsl)?;
    let mut variables = program.reflection.stages.iter().flat_map(|stage| stage.inputs.iter().chain(&stage.outputs));
    if let Some(packed) = variables.find(|variable| variable.component != 0) {
        return Err(Target::Hlsl.cannot_express(format_args!("`{}`, which shares a location", packed.label())));
    }
    to_direct3d_clip_space(&mut editors, &program.reflection, clip_y)?;
    let stage = |editor: &mut Editor| {
        passes::zero_base_instance(editor)?;
        for global in editor.resources() {
            if editor.name(global.id, None).is_empty() && editor.declaration(global.ty).op == Op::TypeStruct {
                let is_cbuffer = slots.of(editor.descriptor(global)).is_some_and(|slot| slot.buffer.is_some());
                let name = if is_cbuffer {
                    format!("{BLOCK_MARK}{}", global.id)
                } else {
                    identifier(editor.name(global.ty, None))
                };
                editor.rename(global.id, None, &name);
            }
        }
        let text = hlsl_text(editor, &slots).map_err(|error| refusal(Target::Hlsl, editor.stage, error))?;
        Ok(StageText { stage: editor.stage, text: without_block_marks(&text) })
    };
    let stages = editors.iter_mut().map(stage).collect::<Result<_, Diagnostic>>()?;
    Ok(Translation { slots, stages })
}

/// Translates to MSL 2.1. An error says what MSL cannot express.
pub fn msl(program: &Program, clip_y: ClipY) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Msl)?;
    to_direct3d_clip_space(&mut editors, &program.reflection, clip_y)?;
    let stage = |editor: &mut Editor| {
        for global in editor.resources() {
            if editor.name(global.id, None).is_empty() {
                let name =
                    format!("{}Data", identifier(editor.name(editor.element(global.ty), None)).trim_start_matches('_'));
                editor.rename(global.id, None, &name);
            }
        }
        Ok(StageText { stage: editor.stage, text: msl_text(editor, &slots, "main0", Target::Msl)? })
    };
    let stages = editors.iter_mut().map(stage).collect::<Result<_, Diagnostic>>()?;
    Ok(Translation { slots, stages })
}

/// Translates to the first of ESSL 3.00, 3.10 and 3.20 that can hold the program. An error says
/// what ESSL cannot express.
pub fn essl(program: &Program) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Essl)?;
    passes::name_varyings_alike(&mut editors);
    let stages = essl_texts(program, &mut editors, &slots, Target::Essl)?;
    Ok(Translation { slots, stages })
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

fn hlsl_text(editor: &Editor, slots: &Slots) -> Result<String, SpirvCrossError> {
    use cross_hlsl::{BindTarget, RegisterBinding, ResourceBinding};
    let mut compiler = Compiler::<targets::Hlsl>::new(Module::from_words(&editor.finish()))?;
    for slot in &slots.resources {
        let register = |number: Option<u32>| number.map(|register| RegisterBinding { register, space: 0 });
        let from = slot
            .descriptor
            .map_or(ResourceBinding::PushConstantBuffer, |at| ResourceBinding::from_qualified(at.set.0, at.binding.0));
        let to = BindTarget {
            cbv: register(slot.buffer),
            uav: register(slot.storage),
            srv: register(slot.texture),
            sampler: register(slot.sampler),
        };
        compiler.add_resource_binding(model(editor.stage), from, &to)?;
    }
    let mut options = cross_hlsl::CompilerOptions::default();
    options.shader_model = cross_hlsl::HlslShaderModel::ShaderModel5_0;
    options.force_storage_buffer_as_uav = true;
    options.flatten_matrix_vertex_input_semantics = true;
    // FXC refuses a struct that it cannot prove to be initialised (X4000).
    options.common.force_zero_initialized_variables = true;
    Ok(compiler.compile(&options)?.to_string())
}

/// Splits generated text into words and what lies between them.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let chunks = text.as_bytes().chunk_by(move |a, b| in_word(a) == in_word(b));
    chunks.scan(0, |start, chunk| Some(&text[std::mem::replace(start, *start + chunk.len())..*start]))
}

/// SPIRV-Cross puts a block's instance name before each member of a cbuffer. Where the source had
/// no instance name, the member gets its own name back, unless something else has taken it.
fn without_block_marks(text: &str) -> String {
    let words: HashSet<&str> = pieces(text).collect();
    let restore = |piece| match str::strip_prefix(piece, BLOCK_MARK).and_then(|rest| rest.split_once('_')) {
        Some((_, member)) if !words.contains(member) && member.starts_with(char::is_alphabetic) => member,
        _ => piece,
    };
    pieces(text).map(restore).collect()
}

pub(super) fn msl_text(
    editor: &Editor,
    slots: &Slots,
    entry_point: &str,
    target: Target,
) -> Result<String, Diagnostic> {
    use cross_msl::{BindTarget, ResourceBinding};
    let translate = || {
        let mut compiler = Compiler::<targets::Msl>::new(Module::from_words(&editor.finish()))?;
        compiler.rename_entry_point("main", entry_point, model(editor.stage))?;
        for slot in &slots.resources {
            let from = slot.descriptor.map_or(ResourceBinding::PushConstantBuffer, |at| {
                ResourceBinding::from_qualified(at.set.0, at.binding.0)
            });
            let [buffer, texture, sampler] = [slot.buffer, slot.texture, slot.sampler].map(Option::unwrap_or_default);
            compiler.add_resource_binding(
                model(editor.stage),
                from,
                &BindTarget { buffer, texture, sampler, count: None::<NonZeroU32> },
            )?;
        }
        let mut options = cross_msl::CompilerOptions::default();
        options.version = cross_msl::MslVersion::new(2, 1, 0);
        options.texture_buffer_native = true;
        Ok(compiler.compile(&options)?.to_string())
    };
    translate().map_err(|error| refusal(target, editor.stage, error))
}

pub(super) fn essl_texts(
    program: &Program,
    editors: &mut [Editor],
    slots: &Slots,
    target: Target,
) -> Result<Vec<StageText>, Diagnostic> {
    if let Some(editor) =
        last_vertex_stage(editors).filter(|_| !program.reflection.conventions.negative_one_to_one_depth)
    {
        passes::convert_clip_space(editor, Clip::DepthFromMinusOne)?;
    }
    let version = essl_version(program, editors);
    let stage = |editor: &mut Editor| {
        passes::zero_base_instance(editor)?;
        let mut published = Vec::new();
        for global in editor.resources() {
            let numbered = global.class == StorageClass::PushConstant
                || editor.decoration(global.id, None, Decoration::Binding).is_some();
            let Some(slot) = slots.of(editor.descriptor(global)).filter(|_| numbered) else { continue };
            let (name, ty) = (slot.identifier.as_deref().unwrap_or_default(), editor.element(global.ty));
            editor.rename(if editor.declaration(ty).op == Op::TypeStruct { ty } else { global.id }, None, name);
            editor.bind(global.id, 0, slot.buffer.or(slot.texture).or(slot.storage).unwrap_or(0));
            published.push(name);
        }
        let mut options = glsl::CompilerOptions::default();
        options.version = version;
        options.es_default_float_precision_highp = true;
        options.es_default_int_precision_highp = true;
        options.emit_push_constant_as_uniform_buffer = true;
        options.support_nonzero_base_instance = false;
        options.enable_row_major_load_workaround = false;
        options.force_flattened_io_blocks = version != glsl::GlslVersion::Glsl320Es;
        options.common.flatten_multidimensional_arrays = version == glsl::GlslVersion::Glsl300Es;
        let translated = Compiler::<targets::Glsl>::new(Module::from_words(&editor.finish()))
            .and_then(|compiler| compiler.compile(&options));
        let text = translated.map_err(|error| refusal(target, editor.stage, error))?.to_string();
        check_names_survive(&text, published, target)?;
        // OpenGL's point coordinate runs against its rows; Vulkan's runs with them.
        let flipped =
            |piece| if piece == "gl_PointCoord" { "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)" } else { piece };
        Ok(StageText { stage: editor.stage, text: pieces(&text).map(flipped).collect() })
    };
    editors.iter_mut().map(stage).collect()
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

fn essl_version(program: &Program, editors: &[Editor]) -> glsl::GlslVersion {
    const NEW_IN_320: [&str; 8] = [
        "Geometry",
        "Tessellation",
        "SampledCubeArray",
        "ImageCubeArray",
        "SampledBuffer",
        "ImageBuffer",
        "SampleRateShading",
        "InterpolationFunction",
    ];
    let mut kinds = program.reflection.resources.iter().map(|resource| &resource.kind);
    let mut capabilities = program.modules.iter().flat_map(|module| &module.needs.capabilities);
    let layered_samples = |kind: &ResourceKind| {
        kind.image().is_some_and(|image| image.multisampled && image.arrayed || image.dimension == Dimension::Buffer)
    };
    if capabilities.any(|name| NEW_IN_320.contains(&name.as_str())) || kinds.clone().any(layered_samples) {
        return glsl::GlslVersion::Glsl320Es;
    }
    let new_resource = kinds.any(|kind| {
        matches!(kind, ResourceKind::StorageBuffer { .. } | ResourceKind::StorageImage { .. })
            || kind.image().is_some_and(|image| image.multisampled)
    });
    let new_instruction = editors.iter().flat_map(|editor| &editor.code).any(|inst| {
        use rspirv::spirv::GlslStd450Op as Gl;
        match inst.op {
            Op::ExtInst => matches!(
                Gl::from_u32(inst.get(3)),
                Some(Gl::Frexp | Gl::FrexpStruct | Gl::Ldexp | Gl::FindILsb | Gl::FindSMsb | Gl::FindUMsb)
                    | Some(Gl::PackSnorm4x8 | Gl::PackUnorm4x8 | Gl::UnpackSnorm4x8 | Gl::UnpackUnorm4x8)
            ),
            Op::ImageGather | Op::ImageDrefGather | Op::BitCount | Op::BitReverse | Op::BitFieldInsert => true,
            Op::BitFieldSExtract | Op::BitFieldUExtract | Op::IAddCarry | Op::ISubBorrow => true,
            op => matches!(op, Op::UMulExtended | Op::SMulExtended),
        }
    });
    let compute = program.reflection.stage(Stage::Compute).is_some();
    if new_resource || new_instruction || compute { glsl::GlslVersion::Glsl310Es } else { glsl::GlslVersion::Glsl300Es }
}
