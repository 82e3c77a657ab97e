//! Works out the lowest SPIR-V version in which a module is valid.
//!
//! Assembly names no version, and a version that is too high needs a newer Vulkan than it must.

use std::collections::{HashMap, HashSet};

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, ImageOperands, LoopControl, MemoryAccess, Op, StorageClass};

use super::Instruction;
use super::index::Index;
use crate::{Diagnostic, SpirvVersion};

/// The second word of a module of this version.
pub(crate) fn version_word(version: SpirvVersion) -> u32 {
    u32::from_le_bytes([0, version.minor, 1, 0])
}

pub(crate) fn lowest_version(words: &[u32]) -> Result<SpirvVersion, Diagnostic> {
    let index = Index::new(words)?;
    let module = Facts {
        extensions: index.extensions().into_iter().collect(),
        types: index.instructions.iter().map(Instruction::shape).filter_map(|s| Some((s.result?, s.ty?))).collect(),
        index: &index,
    };
    let lists_resource = {
        let listed: HashSet<_> = index.entry_points.iter().flat_map(|entry| entry.interface).collect();
        let mut listed = index.globals.iter().filter(|global| listed.contains(&global.id));
        listed.any(|global| !matches!(global.class, StorageClass::Input | StorageClass::Output))
    };
    let minor = (index.instructions.iter().map(|instruction| module.instruction(instruction)))
        .chain(index.capabilities().map(|capability| module.capability(capability)))
        .chain(module.extensions.iter().map(|name| extension(name)))
        .fold(since(4, lists_resource), u8::max);
    Ok(SpirvVersion { minor })
}

fn since(minor: u8, applies: bool) -> u8 {
    if applies { minor } else { 0 }
}

fn extension(name: &str) -> u8 {
    match name {
        "SPV_KHR_subgroup_uniform_control_flow" | "SPV_KHR_vulkan_memory_model" => 3,
        "SPV_KHR_workgroup_memory_explicit_layout"
        | "SPV_KHR_ray_query"
        | "SPV_KHR_ray_tracing"
        | "SPV_EXT_mesh_shader" => 4,
        _ => 0,
    }
}

struct Facts<'a> {
    index: &'a Index<'a>,
    extensions: HashSet<String>,
    /// The type of each value.
    types: HashMap<u32, u32>,
}

impl Facts<'_> {
    /// An operand that became core in 1.`minor` needs less if one of its extensions is declared.
    fn core_since(&self, minor: u8, operand: Operand) -> u8 {
        since(minor, !operand.required_extensions().iter().any(|&name| self.extensions.contains(name)))
    }

    fn unless(&self, minor: u8, extensions: &[&str]) -> u8 {
        since(minor, !extensions.iter().any(|&name| self.extensions.contains(name)))
    }

    /// Ranges are of capability numbers, as the specification lists them.
    fn capability(&self, capability: Capability) -> u8 {
        let minor = match capability as u32 {
            // GroupNonUniform*, DrawParameters, 16-bit storage, DeviceGroup, MultiView, VariablePointers*.
            61..=68 | 4427 | 4433..=4437 | 4439 | 4441 | 4442 => 3,
            // Float controls.
            4464..=4468 => 4,
            // ShaderLayer, ShaderViewportIndex, 8-bit storage, descriptor indexing, memory model, addresses.
            69 | 70 | 4448..=4450 | 5301..=5312 | 5345..=5347 => 5,
            // UniformDecoration, DemoteToHelperInvocation, DotProduct*.
            71 | 5379 | 6016..=6019 => 6,
            _ => 0,
        };
        self.core_since(minor, Operand::Capability(capability))
    }

    fn instruction(&self, instruction: &Instruction<'_>) -> u8 {
        let definition = |id: &u32| self.index.definition(*id).ok();
        let kind = |id: &u32| definition(id).map(|definition| definition.op());
        match (instruction.op(), instruction.operands) {
            (Op::ModuleProcessed, _) => 1,
            (Op::ExecutionModeId, _) => 2,
            (Op::CopyLogical | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => 4,
            (Op::TerminateInvocation, _) => self.unless(6, &["SPV_KHR_terminate_invocation"]),
            (Op::ExtInstImport, _) if instruction.string(1).0.starts_with("NonSemantic.") => {
                self.unless(6, &["SPV_KHR_non_semantic_info"])
            }
            (Op::DecorateString | Op::MemberDecorateString, _) => {
                self.unless(4, &["SPV_GOOGLE_decorate_string", "SPV_GOOGLE_hlsl_functionality1"])
            }
            (Op::Decorate | Op::DecorateId, &[target, decoration, ..]) => match Decoration::from_u32(decoration) {
                Some(
                    new @ (Decoration::UniformId
                    | Decoration::NoSignedWrap
                    | Decoration::NoUnsignedWrap
                    | Decoration::CounterBuffer),
                ) => self.core_since(4, Operand::Decoration(new)),
                Some(Decoration::NonWritable) => {
                    let pointer = self.types.get(&target).and_then(definition);
                    let class = pointer.and_then(|pointer| StorageClass::from_u32(*pointer.operands.get(1)?));
                    since(4, matches!(class, Some(StorageClass::Function | StorageClass::Private)))
                }
                _ => since(2, instruction.op() == Op::DecorateId),
            },
            (Op::TypePointer, &[_, class, _]) if class == StorageClass::StorageBuffer as u32 => {
                self.core_since(3, Operand::StorageClass(StorageClass::StorageBuffer))
            }
            (Op::SpecConstantOp, &[_, _, op, ..]) if op == Op::UConvert as u32 => {
                self.unless(4, &["SPV_AMD_gpu_shader_int16"])
            }
            (Op::Select, [ty, _, condition, ..]) => since(
                4,
                match kind(ty) {
                    Some(Op::TypeVector) => self.types.get(condition).and_then(kind) == Some(Op::TypeBool),
                    other => matches!(other, Some(Op::TypeStruct | Op::TypeArray | Op::TypeMatrix)),
                },
            ),
            (Op::LoopMerge, &[_, _, control, ..]) => {
                let control = LoopControl::from_bits_truncate(control);
                let counts = LoopControl::MIN_ITERATIONS
                    | LoopControl::MAX_ITERATIONS
                    | LoopControl::ITERATION_MULTIPLE
                    | LoopControl::PEEL_COUNT
                    | LoopControl::PARTIAL_COUNT;
                let dependencies = LoopControl::DEPENDENCY_INFINITE | LoopControl::DEPENDENCY_LENGTH;
                since(4, control.intersects(counts)).max(since(1, control.intersects(dependencies)))
            }
            (Op::CopyMemory, [_, _, access, rest @ ..]) => {
                let with_operand =
                    MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
                since(4, rest.len() > (access & with_operand.bits()).count_ones() as usize)
            }
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, [_, _, _, _, lane]) => {
                since(5, self.index.integer(*lane).is_none())
            }
            (Op::ImageWrite, &[_, _, _, mask, ..])
            | (
                Op::ImageRead | Op::ImageFetch | Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod,
                &[_, _, _, _, mask, ..],
            )
            | (Op::ImageGather, &[_, _, _, _, _, mask, ..]) => {
                let mask = ImageOperands::from_bits_truncate(mask);
                let extends = mask.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND);
                since(4, extends).max(since(6, mask.contains(ImageOperands::NONTEMPORAL)))
            }
            _ => 0,
        }
    }
}
