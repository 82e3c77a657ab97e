//! Finds the members that code refers to behind buffer pointers, by the type that they point to.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{Op, StorageClass};

use super::index::Index;

/// The names of types behind pointers, each with a member that code refers to. `None` is all of them.
#[derive(Default)]
pub struct PointeesUsed(HashSet<(String, Option<u32>)>);

impl PointeesUsed {
    /// Those of all the functions of these modules.
    pub fn of<'a>(modules: impl IntoIterator<Item = &'a [u32]>) -> Self {
        let mut used = Self::default();
        modules.into_iter().flat_map(Index::new).for_each(|index| used.add(&index));
        used
    }

    /// Whether code may refer to this member of the type with this name. Types with no name cannot be told apart.
    pub fn contains(&self, name: &str, member: u32) -> bool {
        name.is_empty() || [None, Some(member)].into_iter().any(|member| self.0.contains(&(name.into(), member)))
    }

    fn add(&mut self, index: &Index) {
        let mut pointees = HashMap::new();
        for instruction in &index.instructions {
            let pointer = instruction.operands.first().and_then(|&ty| index.definition(ty).ok());
            if let (Some(result), Some(pointer)) = (instruction.shape().result, pointer)
                && let (Op::TypePointer, &[_, class, pointee]) = (pointer.op(), pointer.operands)
                && class == StorageClass::PhysicalStorageBuffer as u32
            {
                pointees.insert(result, pointee);
            }
        }
        for instruction in &index.instructions {
            let (base, member) = match (instruction.op(), instruction.operands) {
                (Op::AccessChain | Op::InBoundsAccessChain, &[_, _, base, member, ..])
                | (Op::PtrAccessChain, &[_, _, base, _, member, ..]) => (base, index.integer(member)),
                (Op::Load, &[_, _, base, ..]) | (Op::Store, &[base, ..]) => (base, None),
                _ => continue,
            };
            if let Some(&pointee) = pointees.get(&base) {
                self.0.insert((index.name(pointee, None), member.map(|member| member as u32)));
            }
        }
    }
}
