//! Finds which of Vulkan's rules ("Offset and Stride Assignment") the blocks of a module follow.

use std::collections::HashMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::index::Index;
use super::types::MAX_TYPE_DEPTH;
use crate::BlockRules;

/// A vector may not cross a multiple of this, and std140 aligns arrays, matrices and structs to it.
const ROW: u64 = 16;

pub(super) fn strictest(index: &Index<'_>) -> BlockRules {
    let std140 = Layouts::new(index, ROW);
    let std430 = Layouts::new(index, 1);
    let of_global = index.globals.iter().map(|global| (global.class, global.ty));
    // No variable holds what an address points to.
    let behind_address = index.all(&[Op::TypePointer]).filter_map(|pointer| match *pointer.operands {
        [_, class, ty] if class == StorageClass::PhysicalStorageBuffer as u32 => {
            Some((StorageClass::PhysicalStorageBuffer, ty))
        }
        _ => None,
    });
    let rules = |(class, ty): (StorageClass, u32)| {
        let block = without_arrays(index, ty);
        let is_uniform = class == StorageClass::Uniform && index.has(block, None, Decoration::Block);
        if !is_laid_out(class) || (is_uniform && std140.admits(block)) {
            BlockRules::Standard
        } else if !std430.admits(block) {
            BlockRules::Scalar
        } else if is_uniform {
            BlockRules::Std430Uniforms
        } else {
            BlockRules::Standard
        }
    };
    of_global.chain(behind_address).map(rules).max().unwrap_or(BlockRules::Standard)
}

fn is_laid_out(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | ShaderRecordBufferKHR)
}

fn without_arrays(index: &Index<'_>, ty: u32) -> u32 {
    let element = |ty: &u32| {
        let array = index.definition(*ty).ok().filter(|ty| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray))?;
        array.word(1).ok()
    };
    std::iter::successors(Some(ty), element).take(MAX_TYPE_DEPTH).last().unwrap_or(ty)
}

/// Where a type may be placed.
#[derive(Clone, Copy)]
struct Layout {
    /// What a struct or array around it is aligned to.
    alignment: u64,
    size: u64,
    /// Bit N is set if it may start N bytes into a row. None is, if its own parts break a rule.
    starts: u16,
    /// It is an array, matrix or struct: it starts at a multiple of its alignment, and its padding stays empty.
    is_aggregate: bool,
}

impl Layout {
    fn vector(scalar_size: u64, count: u64) -> Self {
        let size = scalar_size * count;
        let may_start = |at: &u64| at.is_multiple_of(scalar_size) && (*at == 0 || at + size <= ROW);
        let starts = (0..ROW).filter(may_start).fold(0, |starts, at| starts | 1 << at);
        Self { alignment: size.next_power_of_two(), size, starts, is_aggregate: false }
    }

    /// Where something may start that holds this at `offset`.
    fn starts_around(self, offset: u64) -> u16 {
        if self.is_aggregate && !offset.is_multiple_of(self.alignment) {
            return 0;
        }
        self.starts.rotate_right((offset % ROW) as u32)
    }
}

/// The layout of each struct of a module under one set of rules.
struct Layouts<'a> {
    index: &'a Index<'a>,
    /// The least alignment of an aggregate.
    least_alignment: u64,
    structs: HashMap<u32, Layout>,
}

impl<'a> Layouts<'a> {
    fn new(index: &'a Index<'a>, least_alignment: u64) -> Self {
        let mut layouts = Self { index, least_alignment, structs: HashMap::new() };
        // A struct comes after its parts.
        for definition in index.all(&[Op::TypeStruct]) {
            if let [id, members @ ..] = definition.operands
                && let Some(layout) = layouts.of_struct(*id, members)
            {
                layouts.structs.insert(*id, layout);
            }
        }
        layouts
    }

    /// A block that has no layout at all is for the validator to refuse.
    fn admits(&self, block: u32) -> bool {
        self.structs.get(&block).is_none_or(|layout| layout.starts & 1 != 0)
    }

    fn of_struct(&self, id: u32, members: &[u32]) -> Option<Layout> {
        let place = |(member, &ty): (u32, &u32)| {
            let offset = self.index.decoration(id, Some(member), Decoration::Offset)?;
            Some((u64::from(offset), self.of_part(ty, (id, member), 0)?))
        };
        let mut placed: Vec<_> = (0..).zip(members).map(place).collect::<Option<_>>()?;
        placed.sort_by_key(|(offset, _)| *offset);
        let mut whole = Layout { alignment: self.least_alignment, size: 0, starts: !0, is_aggregate: true };
        let mut free_from = 0;
        for (offset, member) in placed {
            whole.starts &= if offset < free_from { 0 } else { member.starts_around(offset) };
            whole.alignment = whole.alignment.max(member.alignment);
            whole.size = offset + member.size;
            free_from = if member.is_aggregate { whole.size.next_multiple_of(member.alignment) } else { whole.size };
        }
        Some(whole)
    }

    /// `ty` is the type of a struct's member, or that of its elements `depth` arrays down.
    fn of_part(&self, ty: u32, (owner, member): (u32, u32), depth: usize) -> Option<Layout> {
        let index = self.index;
        let definition = index.definition(ty).ok().filter(|_| depth < MAX_TYPE_DEPTH)?;
        let part = |ty| self.of_part(ty, (owner, member), depth + 1);
        let array_stride = || index.decoration(ty, None, Decoration::ArrayStride);
        Some(match (definition.op(), definition.rest(1)) {
            (Op::TypeInt | Op::TypeFloat, &[bits @ (8 | 16 | 32 | 64), ..]) => Layout::vector((bits / 8).into(), 1),
            (Op::TypePointer, _) => Layout::vector(8, 1),
            (Op::TypeVector, &[scalar, count @ 2..=4]) => {
                Layout::vector(part(scalar).filter(|scalar| !scalar.is_aggregate)?.size.min(8), count.into())
            }
            (Op::TypeMatrix, &[column, columns @ 2..=4]) => {
                let &[scalar, rows @ 2..=4] = index.definition(column).ok()?.rest(1) else { return None };
                let is_row_major = index.has(owner, Some(member), Decoration::RowMajor);
                let (length, count) = if is_row_major { (columns, rows) } else { (rows, columns) };
                let vector = Layout::vector(part(scalar)?.size.clamp(1, 8), length.into());
                self.repeated(vector, count, index.decoration(owner, Some(member), Decoration::MatrixStride)?)
            }
            (Op::TypeArray, &[element, length]) => {
                self.repeated(part(element)?, index.integer(length).unwrap_or(1) as u32, array_stride()?)
            }
            (Op::TypeRuntimeArray, &[element]) => self.repeated(part(element)?, ROW as u32, array_stride()?),
            _ => *self.structs.get(&ty)?,
        })
    }

    fn repeated(&self, element: Layout, count: u32, stride: u32) -> Layout {
        let count = u64::from(count.max(1));
        let stride = u64::from(stride);
        let alignment = element.alignment.max(self.least_alignment);
        let starts = (0..count.min(ROW)).fold(!0, |starts, at| starts & element.starts_around(at * stride));
        Layout {
            alignment,
            size: ((count - 1) * stride).saturating_add(element.size).min(u32::MAX.into()),
            starts: if stride.is_multiple_of(alignment) { starts } else { 0 },
            is_aggregate: true,
        }
    }
}
