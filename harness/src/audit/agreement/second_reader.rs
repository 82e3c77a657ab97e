//! Has `spirv-reflect` read the same SPIR-V, so that a fault in our own reader cannot hide.
//!
//! It aborts on what it does not know. So it gets only the declarations of valid SPIR-V 1.0
//! modules that stay within what it does.

use rspirv::spirv::{Decoration, Op, StorageClass};
use spirv_reflect::ShaderModule;
use spirv_reflect::types::{ReflectBlockVariable, ReflectDecorationFlags, ReflectDescriptorType as Ty};

use crate::audit::sheet::Sheet;
use crate::audit::subject::{Declaration, Entry, Side, Subject};
use crate::emitter::reflection::{Member, Type};
use crate::emitter::spirv::{self, Instruction, StageReflection};

/// Its time grows with the square of a module's declarations, and its array dimensions have fixed room.
const MAX_DECLARATIONS: usize = 8192;
const MAX_ARRAYS_AROUND: usize = 16;
const MAX_SETS: u32 = 64;
const KNOWN_EXTENSIONS: [&str; 2] = ["SPV_KHR_shader_draw_parameters", "SPV_KHR_16bit_storage"];
const HEADER_WORDS: usize = 5;

/// The validation layer must have accepted the program's modules.
pub(in crate::audit) fn check(subject: &Subject, sheet: &mut Sheet) {
    for (index, (module, own)) in subject.program.modules.iter().zip(&subject.stages).enumerate() {
        let declared: Vec<_> = subject.declared.iter().filter(|declared| declared.module == index).collect();
        let words = is_plain(own, &declared).then(|| declarations(&module.spirv)).flatten();
        let reader = words.and_then(|words| ShaderModule::load_u32_data(&words).ok());
        if reader.is_some_and(|reader| compare(subject, own, &declared, &reader, sheet).is_ok()) {
            sheet.second_reader.push(module.stage);
        }
    }
}

fn is_plain(own: &StageReflection, declared: &[&Declaration]) -> bool {
    let fits = |declared: &&Declaration| {
        let Entry { resource, leaves, .. } = &declared.entry;
        resource.count() > 0
            && resource.set.0 < MAX_SETS
            && resource.array.len() <= 1
            && leaves.iter().all(|leaf| leaf.arrays.len() <= MAX_ARRAYS_AROUND)
    };
    own.needs.version.minor == 0
        && own.needs.extensions.iter().all(|name| KNOWN_EXTENSIONS.contains(&name.as_str()))
        && declared.iter().all(fits)
}

/// The module without its names and code; `None` if it declares anything unusual.
fn declarations(words: &[u32]) -> Option<Vec<u32>> {
    let instructions = spirv::instructions(words).ok()?;
    let op = |instruction: &Instruction| Op::from_u32(instruction.opcode.into());
    let (head, code) = instructions.split_at(instructions.iter().position(|own| op(own) == Some(Op::Function))?);
    let count = |wanted: Op| head.iter().filter(|own| op(own) == Some(wanted)).count();
    let entry = head.iter().find(|own| op(own) == Some(Op::EntryPoint))?.operands.get(1)?;
    if count(Op::EntryPoint) > 1 || head.len() > MAX_DECLARATIONS {
        return None;
    }
    let mut kept: Vec<&Instruction> = Vec::new();
    for instruction in head {
        let decoration = |at: usize| instruction.operands.get(at).copied().and_then(Decoration::from_u32);
        let keep = match op(instruction)? {
            Op::Decorate => is_layout(decoration(1)?),
            Op::MemberDecorate => is_layout(decoration(2)?),
            Op::Capability | Op::MemoryModel | Op::EntryPoint | Op::Variable | Op::Constant | Op::SpecConstant => true,
            Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix => true,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeArray | Op::TypeRuntimeArray => true,
            Op::TypeStruct | Op::TypeFunction => true,
            Op::TypePointer if *instruction.operands.get(1)? <= StorageClass::Image as u32 => true,
            Op::TypePointer | Op::SpecConstantOp | Op::DecorationGroup | Op::TypeForwardPointer => return None,
            _ => false,
        };
        kept.extend(keep.then_some(instruction));
    }
    let main = code.iter().skip_while(|own| op(own) != Some(Op::Function) || own.operands.get(1) != Some(entry));
    kept.extend(main.filter(|own| matches!(op(own), Some(Op::Function | Op::Label))).take(2));
    let mut module = words[..HEADER_WORDS].to_vec();
    kept.iter().for_each(|own| module.extend(&words[own.offset..=own.offset + own.operands.len()]));
    module.extend([Op::Return, Op::FunctionEnd].map(|op| 1 << 16 | op as u32));
    Some(module)
}

fn is_layout(decoration: Decoration) -> bool {
    use Decoration::*;
    [
        Block,
        BufferBlock,
        RowMajor,
        ColMajor,
        ArrayStride,
        MatrixStride,
        BuiltIn,
        Location,
        Binding,
        DescriptorSet,
        Offset,
    ]
    .contains(&decoration)
}

fn noun(ty: Ty) -> &'static str {
    match ty {
        Ty::Sampler => "sampler",
        Ty::CombinedImageSampler => "combined image sampler",
        Ty::SampledImage => "sampled image",
        Ty::StorageImage => "storage image",
        Ty::UniformTexelBuffer => "uniform texel buffer",
        Ty::StorageTexelBuffer => "storage texel buffer",
        Ty::UniformBuffer | Ty::UniformBufferDynamic => "uniform buffer",
        Ty::StorageBuffer | Ty::StorageBufferDynamic => "storage buffer",
        Ty::InputAttachment => "input attachment",
        Ty::AccelerationStructureNV | Ty::Undefined => "unknown resource",
    }
}

fn same_members(ours: &[Member], theirs: &[ReflectBlockVariable]) -> bool {
    let same = |(ours, theirs): (&Member, &ReflectBlockVariable)| {
        let is_row_major = theirs.decoration_flags.contains(ReflectDecorationFlags::ROW_MAJOR);
        let same_array = match &ours.ty {
            Type::Array { element, length: Some(length), stride } if !matches!(**element, Type::Array { .. }) => {
                theirs.array.dims == [*length] && theirs.array.stride == *stride
            }
            _ => true,
        };
        let same_inside = match (&ours.ty, ours.matrix) {
            (Type::Numeric(_), Some(own)) => {
                (own.stride, own.row_major) == (theirs.numeric.matrix.stride, is_row_major)
            }
            // It does not look into a run-time array.
            (Type::Array { length: None, .. }, _) => true,
            (ty, _) => match ty.innermost() {
                Type::Struct { members, .. } => same_members(members, &theirs.members),
                _ => true,
            },
        };
        ours.offset == theirs.offset && same_array && same_inside
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(same)
}

fn compare(
    subject: &Subject,
    own: &StageReflection,
    declared: &[&Declaration],
    reader: &ShaderModule,
    sheet: &mut Sheet,
) -> Result<(), &'static str> {
    let bindings = reader.enumerate_descriptor_bindings(None)?;
    let pushed = reader.enumerate_push_constant_blocks(None)?;
    let stage = own.interface.stage;
    let mut disputed = Vec::new();
    for declared in declared.iter().filter(|declared| declared.entry.resource.used) {
        let resource = &declared.entry.resource;
        let same_block = |theirs: &ReflectBlockVariable| {
            resource.kind.block().is_none_or(|block| same_members(&block.members, &theirs.members))
        };
        let agrees = match declared.entry.at {
            None => pushed.iter().any(same_block),
            Some((set, binding)) => bindings.iter().any(|theirs| {
                (theirs.set, theirs.binding, theirs.count) == (set.0, binding.0, resource.count())
                    && noun(theirs.descriptor_type) == resource.kind.noun()
                    && same_block(&theirs.block)
            }),
        };
        disputed.extend((!agrees).then(|| sheet.declared(declared, None)));
    }
    let variables = [reader.enumerate_input_variables(None)?, reader.enumerate_output_variables(None)?];
    for (side, theirs) in [Side::In(stage), Side::Out(stage)].into_iter().zip(variables) {
        let is_plain = |variable: &&spirv_reflect::types::ReflectInterfaceVariable| {
            !variable.decoration_flags.contains(ReflectDecorationFlags::BUILT_IN)
        };
        // It gives no location to each member of a block.
        if theirs.iter().filter(is_plain).all(|variable| variable.members.is_empty()) {
            let is_known = |location| theirs.iter().filter(is_plain).any(|variable| variable.location == location);
            disputed.extend(subject.ports(side).filter(|port| !is_known(port.variable.location.0)).map(Sheet::port));
        }
    }
    for item in disputed {
        sheet.fault(
            &[&item],
            format!("spirv-reflect reads `{}` in the {stage} SPIR-V otherwise than shaderproof", item.name),
        );
    }
    Ok(())
}
