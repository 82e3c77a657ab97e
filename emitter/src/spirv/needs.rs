//! Gathers what a module needs of a device, including what only its instructions give away.

use std::collections::HashMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ImageOperands, Op, StorageClass};

use super::index::Index;
use super::{Instruction, Reader, block_rules};
use crate::reflection::{Binding, Set};
use crate::{Atomic, AtomicMemory, AtomicOperation, Mode, ModuleNeeds};

impl Reader<'_> {
    /// `modes` and `built_ins` are the entry point's.
    pub(super) fn needs(
        &self,
        modes: &[(ExecutionMode, &[u32])],
        built_ins: impl IntoIterator<Item = u32>,
    ) -> ModuleNeeds {
        let index = self.index;
        let is_initialized_shared = |variable: &Instruction<'_>| matches!(*variable.operands, [_, _, class, _] if class == StorageClass::Workgroup as u32);
        ModuleNeeds {
            version: index.version,
            capabilities: index.capabilities().collect(),
            extensions: index.extensions(),
            modes: modes.iter().map(|&(kind, rest)| Mode { kind, operand: rest.first().map_or(0, |it| *it) }).collect(),
            built_ins: built_ins.into_iter().filter_map(BuiltIn::from_u32).collect(),
            workgroup_size: self.work_group(modes).map_or_else(Vec::new, |group| group.size.to_vec()),
            shared_bytes: self.shared_bytes(),
            initializes_shared_memory: index.all(&[Op::Variable]).any(is_initialized_shared),
            block_rules: block_rules::strictest(index),
            atomics: self.atomics(),
            texel_offsets: offset_range(index, false),
            gather_offsets: offset_range(index, true),
            sampled_pairs: sampled_pairs(index),
        }
    }

    fn atomics(&self) -> Vec<Atomic> {
        let index = self.index;
        let mut operations = index.instructions.iter().filter_map(atomic_operation).peekable();
        if operations.peek().is_none() {
            return Vec::new();
        }
        let typed = index.instructions.iter().map(Instruction::shape);
        let types: HashMap<u32, u32> = typed.filter_map(|shape| shape.result.zip(shape.ty)).collect();
        let describe = |(pointer, operation): (u32, AtomicOperation)| {
            let &[_, class, ty] = index.definition(*types.get(&pointer)?).ok()?.operands else { return None };
            let memory = match StorageClass::from_u32(class)? {
                StorageClass::Image => AtomicMemory::Image,
                StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => AtomicMemory::Shared,
                _ => AtomicMemory::Buffer,
            };
            Some(Atomic { scalar: self.types.scalar(ty).ok()?, memory, operation })
        };
        let mut atomics = Vec::new();
        for atomic in operations.filter_map(describe) {
            if !atomics.contains(&atomic) {
                atomics.push(atomic);
            }
        }
        atomics
    }
}

/// The pointer that an atomic instruction works through, and what it does.
fn atomic_operation(instruction: &Instruction<'_>) -> Option<(u32, AtomicOperation)> {
    let operation = match instruction.op() {
        Op::AtomicFAddEXT => AtomicOperation::FloatAdd,
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => AtomicOperation::FloatMinMax,
        op if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) => AtomicOperation::Basic,
        _ => return None,
    };
    Some((*instruction.shape().ids.first()?, operation))
}

/// The least and greatest component of the constant offsets of gathers, or else of other reads.
fn offset_range(index: &Index<'_>, of_gathers: bool) -> [i32; 2] {
    let parts = |id: u32| match index.definition(id) {
        Ok(composite) if composite.op() == Op::ConstantComposite => composite.rest(2).to_vec(),
        _ => vec![id],
    };
    let offsets = index.instructions.iter().filter_map(|instruction| constant_offset(instruction, of_gathers));
    // A gather may have an array of vectors.
    let components = offsets.flat_map(parts).flat_map(parts).filter_map(|id| index.integer(id));
    components.fold([0, 0], |[least, most], value| [least.min(value as i32), most.max(value as i32)])
}

fn constant_offset(instruction: &Instruction<'_>, of_gathers: bool) -> Option<u32> {
    use Op::*;
    let (is_gather, mask_at) = match instruction.op() {
        ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => (true, 5),
        ImageSampleImplicitLod
        | ImageSampleExplicitLod
        | ImageSampleProjImplicitLod
        | ImageSampleProjExplicitLod
        | ImageFetch
        | ImageSparseSampleImplicitLod
        | ImageSparseSampleExplicitLod
        | ImageSparseFetch => (false, 4),
        ImageSampleDrefImplicitLod
        | ImageSampleDrefExplicitLod
        | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod
        | ImageSparseSampleDrefImplicitLod
        | ImageSparseSampleDrefExplicitLod => (false, 5),
        _ => return None,
    };
    let mask = ImageOperands::from_bits_retain(instruction.word(mask_at).ok()?);
    if is_gather != of_gathers || !mask.intersects(ImageOperands::CONST_OFFSET | ImageOperands::CONST_OFFSETS) {
        return None;
    }
    // Operands follow in the order of their bits.
    let earlier = [(ImageOperands::BIAS, 1), (ImageOperands::LOD, 1), (ImageOperands::GRAD, 2)];
    let skipped: usize = earlier.iter().filter(|(bit, _)| mask.contains(*bit)).map(|(_, words)| words).sum();
    instruction.word(mask_at + 1 + skipped).ok()
}

fn sampled_pairs(index: &Index<'_>) -> Vec<[(Set, Binding); 2]> {
    if index.all(&[Op::SampledImage]).next().is_none() {
        return Vec::new();
    }
    let slot = |id| {
        let set = index.decoration(id, None, Decoration::DescriptorSet)?;
        Some((Set(set), Binding(index.decoration(id, None, Decoration::Binding)?)))
    };
    // The descriptor that each id was loaded from, and the two that each sampled image was made of.
    let mut origins: HashMap<_, _> = index.globals.iter().filter_map(|it| Some((it.id, slot(it.id)?))).collect();
    let mut combined = HashMap::new();
    let mut pairs = Vec::new();
    for instruction in &index.instructions {
        match (instruction.op(), instruction.operands) {
            (Op::Load | Op::AccessChain | Op::CopyObject, &[_, result, base, ..]) => {
                if let Some(&origin) = origins.get(&base) {
                    origins.insert(result, origin);
                }
            }
            (Op::SampledImage, &[_, result, image, sampler]) => {
                if let (Some(&image), Some(&sampler)) = (origins.get(&image), origins.get(&sampler)) {
                    combined.insert(result, [image, sampler]);
                }
            }
            (op, [_, _, sampled, ..])
                if (Op::ImageSampleImplicitLod..=Op::ImageSampleProjDrefExplicitLod).contains(&op) =>
            {
                pairs.extend(combined.get(sampled));
            }
            _ => {}
        }
    }
    pairs.sort();
    pairs.dedup();
    pairs
}
