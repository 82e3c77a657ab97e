//! Reads the sizes of a work group and of its shared memory.

use std::collections::HashMap;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::{Instruction, Reader};
use crate::reflection::WorkGroup;

impl Reader<'_> {
    /// `modes` are the entry point's.
    pub(super) fn work_group(&self, modes: &[(ExecutionMode, &[u32])]) -> Option<WorkGroup> {
        if !self.stage.has_work_groups() {
            return None;
        }
        let index = self.index;
        let of_constants = |ids: &[u32]| {
            let ids: [u32; 3] = ids.try_into().ok()?;
            Some(WorkGroup {
                size: ids.map(|id| index.integer(id).unwrap_or(1) as u32),
                constant_ids: ids.map(|id| index.decoration(id, None, Decoration::SpecId)),
            })
        };
        let is_size = |composite: &&Instruction<'_>| {
            let built_in = composite.word(1).ok().and_then(|id| index.decoration(id, None, Decoration::BuiltIn));
            built_in == Some(BuiltIn::WorkgroupSize as u32)
        };
        // The built-in overrides the execution modes.
        if let Some(built_in) = index.all(&[Op::ConstantComposite, Op::SpecConstantComposite]).find(is_size) {
            return of_constants(built_in.rest(2));
        }
        modes.iter().find_map(|&(mode, operands)| match mode {
            ExecutionMode::LocalSize => Some(WorkGroup { size: operands.try_into().ok()?, constant_ids: [None; 3] }),
            ExecutionMode::LocalSizeId => of_constants(operands),
            _ => None,
        })
    }

    /// See [`ModuleNeeds::shared_bytes`](crate::ModuleNeeds::shared_bytes).
    pub(super) fn shared_bytes(&self) -> u64 {
        let mut sizes = None;
        let mut apart = 0u64;
        let mut aliased = 0;
        for global in self.index.globals.iter().filter(|global| global.class == StorageClass::Workgroup) {
            if self.usage.of(global.id).is_some() {
                let size = sizes.get_or_insert_with(|| self.packed_sizes()).get(&global.ty).copied().unwrap_or(0);
                match self.index.has(global.ty, None, Decoration::Block) {
                    true => aliased = size.max(aliased),
                    false => apart = size.saturating_add(apart),
                }
            }
        }
        apart.max(aliased)
    }

    /// The bytes of each type without padding. A type comes after its parts.
    fn packed_sizes(&self) -> HashMap<u32, u64> {
        let mut sizes = HashMap::new();
        for ty in &self.index.instructions {
            let of = |id: &u32| sizes.get(id).copied().unwrap_or(0u64);
            let size = match (ty.op(), ty.operands) {
                (Op::TypeBool, [_]) => 4,
                (Op::TypeInt | Op::TypeFloat, [_, bits, ..]) => u64::from(bits / 8),
                (Op::TypeVector | Op::TypeMatrix, [_, part, count]) => of(part).saturating_mul((*count).into()),
                (Op::TypeArray, [_, part, length]) => {
                    of(part).saturating_mul(self.index.integer(*length).unwrap_or(0).max(0) as u64)
                }
                (Op::TypeStruct, [_, parts @ ..]) => parts.iter().map(of).fold(0, u64::saturating_add),
                _ => continue,
            };
            sizes.insert(ty.operands[0], size);
        }
        sizes
    }
}
