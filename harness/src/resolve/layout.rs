//! What the bytes of a buffer stand for, so that its golden is judged number by number.

use super::members::Part;
use crate::emitter::reflection::{Block, Scalar, Type};

/// The members of a buffer, as the last program to use it declares them.
#[derive(Clone, Debug)]
pub struct BufferLayout {
    /// The bytes of the buffer.
    pub size: u64,
    /// Its block, and the bytes before that. `None` if no shader declares one.
    pub block: Option<(Block, u64)>,
    /// Where the scene itself puts device addresses.
    pub addresses: Vec<u64>,
}

/// One scalar, vector or matrix of a block, in all the elements of the arrays around it.
pub struct Leaf<'a> {
    part: Part<'a>,
    /// The offset of each element in the buffer.
    pub starts: Vec<u64>,
    /// The type of each component, and its offset in the element.
    pub components: Vec<(Scalar, u64)>,
    /// The bytes before the first element.
    first: u64,
}

impl BufferLayout {
    pub fn leaves(&self) -> impl Iterator<Item = Leaf<'_>> {
        self.block.iter().flat_map(move |(block, start)| {
            Part::all_leaves(block).into_iter().map(move |part| {
                let fields = part.fields(usize::MAX).into_iter();
                let offsets = part.element_offsets(self.size.saturating_sub(*start));
                Leaf {
                    starts: offsets.into_iter().map(|offset| start + offset).collect(),
                    components: fields.map(|(scalar, offset)| (scalar, offset - part.offset)).collect(),
                    first: start.saturating_add(part.offset),
                    part,
                }
            })
        })
    }

    /// The offset of each device address, which differs from run to run.
    pub fn pointers(&self) -> impl Iterator<Item = u64> {
        let declared = self.leaves().filter(|leaf| leaf.part.member.pointee.is_some()).flat_map(|leaf| leaf.starts);
        declared.chain(self.addresses.iter().copied())
    }
}

impl Leaf<'_> {
    /// Such as `particles[3].velocity.y`, for one component of the element at `start`.
    pub fn name(&self, start: u64, component: usize) -> String {
        let name = self.part.element_path(start - self.first);
        match self.part.ty {
            Type::Numeric(ty) if ty.is_matrix() => {
                format!("{name}[{}][{}]", component / ty.rows as usize, component % ty.rows as usize)
            }
            Type::Numeric(ty) if ty.rows > 1 => format!("{name}.{}", ["x", "y", "z", "w"][component % 4]),
            _ => name,
        }
    }
}
