//! OpenGL ES Shading Language, with the names and units that [`Slots`] publishes.

use std::collections::HashSet;

use rspirv::spirv::{Decoration, ImageOperands, Op, StorageClass};
use spirv_cross2::compile::glsl::{CompilerOptions, GlslVersion};
use spirv_cross2::{Compiler, Module, targets};

use super::{
    StageText, Translation, check_matrix_strides, check_names_survive, has_qualified_struct_varying, last_vertex_stage,
    pieces, prepare, refusal,
};
use crate::reflection::{Dialect, Dimension, Packing, ResourceKind, Stage};
use crate::spirv::{BuiltIn, Capability};
use crate::stack::with_room;
use crate::target::editor::Editor;
use crate::target::passes::{self, Clip};
use crate::target::{Slot, Slots, Target};
use crate::{Diagnostic, Program};

/// Translates to the first of ESSL 3.00, 3.10 and 3.20 that can hold the program. An error says
/// what ESSL cannot express.
pub fn essl(program: &Program) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Essl)?;
    passes::name_varyings_alike(&mut editors);
    editors.iter_mut().for_each(passes::name_instances);
    let stages = essl_texts(program, &mut editors, &slots, Target::Essl)?;
    Ok(Translation { slots, stages })
}

pub(in crate::target) fn essl_texts(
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
        passes::name_members_alike(editor, &program.reflection);
        let mut published = Vec::new();
        for global in editor.resources() {
            let numbered = global.class == StorageClass::PushConstant
                || editor.decoration(global.id, None, Decoration::Binding).is_some();
            let Some(slot) = slots.of(editor.descriptor(global)).filter(|_| numbered) else { continue };
            let (name, ty) = (slot.identifier.as_deref().unwrap_or_default(), editor.element(global.ty));
            editor.rename(if editor.declaration(ty).op == Op::TypeStruct { ty } else { global.id }, None, name);
            editor.bind(global.id, 0, slot.buffer.or(slot.texture).or(slot.storage).unwrap_or(0));
            published.push(name);
            // SPIRV-Cross would leave push constants with no stated layout.
            if global.class == StorageClass::PushConstant {
                passes::move_block(editor, global, StorageClass::Uniform)?;
            }
        }
        let mut options = CompilerOptions::default();
        options.version = version;
        // A GL program's `min` was OpenGL's own to begin with.
        options.common.relax_nan_checks = program.reflection.dialect == Dialect::Gl;
        options.es_default_float_precision_highp = true;
        options.es_default_int_precision_highp = true;
        options.support_nonzero_base_instance = false;
        options.enable_row_major_load_workaround = false;
        options.force_flattened_io_blocks = version != GlslVersion::Glsl320Es;
        options.common.flatten_multidimensional_arrays = version == GlslVersion::Glsl300Es;
        let translated = Compiler::<targets::Glsl>::new(Module::from_words(&editor.finish()))
            .and_then(|compiler| with_room(|| compiler.compile(&options)));
        let text = translated.map_err(|error| refusal(target, editor.stage, error))?.to_string();
        check_matrix_strides(&program.reflection, target, |slot| stated_packing(&text, slot), slots)?;
        check_names_survive(&text, published, target)?;
        // OpenGL's point coordinate runs against its rows; Vulkan's runs with them.
        let flipped =
            |piece| if piece == "gl_PointCoord" { "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)" } else { piece };
        Ok(StageText { stage: editor.stage, text: pieces(&text).map(flipped).collect() })
    };
    editors.iter_mut().map(stage).collect()
}

/// The layout that a block is declared with, if the text has the block.
fn stated_packing(text: &str, slot: &Slot) -> Option<Packing> {
    let name = format!(" {}", slot.identifier.as_ref()?);
    let line = text.lines().find(|line| line.starts_with("layout(") && line.ends_with(&name))?;
    Some(if line.contains("std430") { Packing::Std430 } else { Packing::Std140 })
}

fn essl_version(program: &Program, editors: &[Editor]) -> GlslVersion {
    const NEW_IN_320: [Capability; 8] = [
        Capability::Geometry,
        Capability::Tessellation,
        Capability::SampledCubeArray,
        Capability::ImageCubeArray,
        Capability::SampledBuffer,
        Capability::ImageBuffer,
        Capability::SampleRateShading,
        Capability::InterpolationFunction,
    ];
    let mut kinds = program.reflection.resources.iter().map(|resource| &resource.kind);
    let mut capabilities = program.modules.iter().flat_map(|module| &module.needs.capabilities);
    let layered_samples = |kind: &ResourceKind| {
        kind.image().is_some_and(|image| image.multisampled && image.arrayed || image.dimension == Dimension::Buffer)
    };
    // For earlier versions SPIRV-Cross drops `precise`, and the qualifiers of the structs that it flattens.
    let qualified =
        editors.iter().any(|editor| editor.uses(Decoration::NoContraction) || has_qualified_struct_varying(editor));
    let has_built_in =
        |name| program.modules.iter().flat_map(|module| &module.needs.built_ins).any(|used| *used == name);
    let new_feature = has_built_in(BuiltIn::SampleMask) || editors.iter().any(needs_shader_model_5);
    if qualified
        || new_feature
        || capabilities.any(|name| NEW_IN_320.contains(name))
        || kinds.clone().any(layered_samples)
    {
        return GlslVersion::Glsl320Es;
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
    if new_resource || new_instruction || compute || has_built_in(BuiltIn::HelperInvocation) {
        GlslVersion::Glsl310Es
    } else {
        GlslVersion::Glsl300Es
    }
}

/// Whether the code picks a sampler or a block at run time, or gathers with anything but one constant offset.
fn needs_shader_model_5(editor: &Editor) -> bool {
    let arrays = editor.resources().into_iter().filter(|global| editor.element(global.ty) != global.ty);
    let arrays: HashSet<u32> = arrays.map(|global| global.id).collect();
    editor.code.iter().any(|inst| match inst.op {
        Op::ImageGather | Op::ImageDrefGather => {
            inst.get(5) & (ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS).bits() != 0
        }
        _ if inst.is_access_chain() => {
            // An array of samplers may also be a function's parameter.
            let is_opaque = editor.declaration(inst.get(0)).get(1) == StorageClass::UniformConstant as u32;
            let indices = if is_opaque { usize::MAX } else { usize::from(arrays.contains(&inst.get(2))) };
            inst.words.iter().skip(3).take(indices).any(|&index| editor.constant(index).is_none())
        }
        _ => false,
    })
}
