//! HLSL, with the registers and semantics that [`Slots`] publishes.

use rspirv::spirv::{ImageOperands, Op};
use spirv_cross2::compile::hlsl::{BindTarget, CompilerOptions, HlslShaderModel, RegisterBinding, ResourceBinding};
use spirv_cross2::{Compiler, Module, SpirvCrossError, targets};

use super::hlsl_text::{self, BLOCK_MARK, UNLESS_FXC};
use super::{StageText, Translation, check_matrix_strides, model, prepare, refusal, to_direct3d_clip_space};
use crate::reflection::{Dialect, Packing, Stage};
use crate::spirv::BuiltIn;
use crate::stack::with_room;
use crate::target::editor::{Editor, Global, Inst};
use crate::target::names::{identifier, is_numeric_type};
use crate::target::{ClipY, Slots, Target, passes};
use crate::{Diagnostic, Program};

/// What shader model 5 has nothing for.
const MISSING_BUILT_INS: [BuiltIn; 5] = [
    BuiltIn::PointSize,
    BuiltIn::PointCoord,
    BuiltIn::NumWorkgroups,
    BuiltIn::HelperInvocation,
    BuiltIn::SamplePosition,
];

/// HLSL's keywords, and the names that SPIRV-Cross calls or declares, which GLSL leaves to the user.
const RESERVED: &str = "asm asm_fragment auto case catch cbuffer char class column_major compile compile_fragment \
    const_cast decl delete dynamic_cast enum explicit export extern friend fxgroup goto groupshared inline interface line \
    lineadj linear long matrix mutable namespace new nointerpolation operator packoffset pass pixelfragment point private \
    protected public register reinterpret_cast row_major sample sampler sampler_state shared short signed sizeof snorm \
    stateblock stateblock_state static static_cast string tbuffer technique template texture this throw triangle \
    triangleadj try typedef typename union unorm unsigned using vector vertexfragment virtual \
    BlendState Buffer ByteAddressBuffer DepthStencilState RasterizerState SamplerState StructuredBuffer Texture1D \
    Texture2D Texture2DArray Texture3D TextureCube PixelShader VertexShader NULL \
    asdouble asfloat asint asuint atan2 clip countbits ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine f16tof32 f32tof16 \
    firstbithigh firstbitlow fmod frac lerp mad mul reversebits rsqrt saturate \
    comp_main frag_main vert_main stage_input stage_output";

/// Each also names vectors and matrices, such as `half3` and `float4x4`.
const SCALARS: [&str; 7] = ["bool", "int", "uint", "dword", "half", "float", "double"];

/// Translates to HLSL for shader model 5.0 and later (5.1 for arrays of blocks).
/// An error says what HLSL cannot express.
pub fn hlsl(program: &Program, clip_y: ClipY) -> Result<Translation, Diagnostic> {
    let (slots, mut editors) = prepare(program, Target::Hlsl)?;
    let mut variables = program.reflection.stages.iter().flat_map(|stage| stage.inputs.iter().chain(&stage.outputs));
    if let Some(packed) = variables.find(|variable| variable.component != 0) {
        return Err(Target::Hlsl.cannot_express(format_args!("`{}`, which shares a location", packed.label())));
    }
    let built_ins = program.modules.iter().flat_map(|module| &module.needs.built_ins);
    if let Some(name) = built_ins.into_iter().find(|name| MISSING_BUILT_INS.contains(name)) {
        return Err(Target::Hlsl.cannot_express(format_args!("the built-in {name:?}")));
    }
    check_matrix_strides(&program.reflection, Target::Hlsl, |slot| slot.buffer.and(Some(Packing::Std140)), &slots)?;
    to_direct3d_clip_space(&mut editors, &program.reflection, clip_y)?;
    let stage = |editor: &mut Editor| {
        check_shadow_levels(editor)?;
        passes::zero_base_instance(editor)?;
        passes::remove_unused_aliases(editor);
        // A user's own `lerp` would otherwise be called for `mix`.
        editor.names_mut().for_each(|(name, _)| avoid_reserved(name));
        passes::pad_structs(editor)?;
        passes::name_layouts_apart(editor);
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
        let mut text = mended_text(editor, &slots, program.reflection.dialect)?;
        if editor.stage == Stage::Fragment && passes::level_zero_in_divergent_loops(editor) {
            text = hlsl_text::with_fxc_variant(&text, &mended_text(editor, &slots, program.reflection.dialect)?);
        }
        Ok(StageText { stage: editor.stage, text })
    };
    let mut stages = editors.iter_mut().map(stage).collect::<Result<Vec<_>, Diagnostic>>()?;
    if let [vertex, fragment] = &mut stages[..] {
        fragment.text = hlsl_text::with_every_varying(&fragment.text, &vertex.text);
    }
    Ok(Translation { slots, stages })
}

/// SPIRV-Cross would write `SampleCmpLevelZero` for any level or gradient.
fn check_shadow_levels(editor: &Editor) -> Result<(), Diagnostic> {
    let is_level_zero = |sample: &Inst| {
        ImageOperands::from_bits_retain(sample.get(5)).contains(ImageOperands::LOD)
            && editor.constant(sample.get(6)) == Some(0)
    };
    let compares =
        |inst: &&Inst| matches!(inst.op, Op::ImageSampleDrefExplicitLod | Op::ImageSampleProjDrefExplicitLod);
    if editor.code.iter().filter(compares).all(is_level_zero) {
        return Ok(());
    }
    let reason = "Shader Model 5 reads a shadow map at level 0, or at the level that `texture` picks";
    Err(refusal(Target::Hlsl, editor.stage, SpirvCrossError::UnsupportedSpirv(reason.into())))
}

fn avoid_reserved(name: &mut String) {
    // glslang puts the types of a function's parameters after its name.
    let word = name.split('(').next().unwrap_or_default();
    if is_numeric_type(word, &SCALARS, b'1') || RESERVED.split(' ').any(|reserved| reserved == word) {
        name.insert(word.len(), '_');
    }
}

/// A warning if FXC gets other code from this HLSL than DXC does.
pub fn fxc_warning(hlsl: &Translation, program: &str) -> Option<Diagnostic> {
    let message = format!(
        "`{program}` takes derivatives in a loop that pixels leave at different times, which GLSL leaves undefined; \
         under FXC that loop reads level 0"
    );
    let warning = Diagnostic::new(message).help("use `textureGrad` there, with gradients from before the loop");
    hlsl.stages.iter().any(|stage| stage.text.contains(UNLESS_FXC)).then(|| warning.warning())
}

fn mended_text(editor: &Editor, slots: &Slots, dialect: Dialect) -> Result<String, Diagnostic> {
    let text = cross_compile(editor, slots, dialect).map_err(|error| refusal(Target::Hlsl, editor.stage, error))?;
    hlsl_text::without_aliases(&hlsl_text::with_unclamped_lod(&hlsl_text::without_block_marks(&text)))
}

fn cross_compile(editor: &Editor, slots: &Slots, dialect: Dialect) -> Result<String, SpirvCrossError> {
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
    let mut options = CompilerOptions::default();
    let is_block_array = |global: &Global| {
        let element = editor.element(global.ty);
        element != global.ty && editor.declaration(element).op == Op::TypeStruct
    };
    let block_arrays = editor.resources().iter().any(is_block_array);
    options.shader_model = if block_arrays { HlslShaderModel::ShaderModel5_1 } else { HlslShaderModel::ShaderModel5_0 };
    // Direct3D's own `min` and `max` pass over a NaN.
    options.common.relax_nan_checks = dialect == Dialect::Gl;
    options.force_storage_buffer_as_uav = true;
    options.flatten_matrix_vertex_input_semantics = true;
    // FXC refuses a struct that it cannot prove to be initialised (X4000).
    options.common.force_zero_initialized_variables = true;
    Ok(with_room(|| compiler.compile(&options))?.to_string())
}
