//! Flattens a block into its scalars, vectors and matrices, keeping the arrays around each.

use crate::emitter::reflection::{Block, Member, Numeric, Scalar, Type};
use crate::resolve::Part;

/// The elements that a run-time array is given.
pub(super) const RUN_TIME_ELEMENTS: u32 = 3;

/// The most elements of one member that are sampled, however many arrays lie around it.
const MAX_SAMPLES: usize = 81;

/// An array that a leaf lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Array {
    pub length: Option<u32>,
    pub stride: u32,
}

/// A scalar, vector or matrix of a block. An array of them is one leaf.
#[derive(Clone, Debug)]
pub(super) struct Leaf {
    /// Its path, with `[]` for each array; `#N` stands for a member with no name.
    path: String,
    pub is_named: bool,
    /// The member index at each level of structs.
    pub route: Vec<u32>,
    /// Outermost first.
    pub arrays: Vec<Array>,
    pub ty: Numeric,
    /// Its first element, with the offset from the start of the block.
    pub first: Member,
}

/// The first, second and last of `length` indices.
pub(super) fn sampled(length: u32) -> Vec<u32> {
    let mut indices: Vec<_> = [0, 1, length.saturating_sub(1).max(1)].into_iter().filter(|&at| at < length).collect();
    indices.dedup();
    indices
}

/// A scalar as SPIR-V has it in memory.
pub(super) fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::U32 } else { scalar }
}

impl Leaf {
    pub fn all_in(block: &Block) -> Vec<Self> {
        let mut leaves = Vec::new();
        let ty = Numeric::vector(Scalar::U32, 1);
        let first = Member::new("", Type::Numeric(ty));
        let root = Self { path: String::new(), is_named: true, route: Vec::new(), arrays: Vec::new(), ty, first };
        root.add_members(&block.members, &mut leaves);
        leaves
    }

    fn add_members(&self, members: &[Member], leaves: &mut Vec<Self>) {
        for (index, member) in (0..).zip(members) {
            let mut leaf = self.clone();
            leaf.path += if self.route.is_empty() { "" } else { "." };
            leaf.path += &if member.name.is_empty() { format!("#{index}") } else { member.name.clone() };
            leaf.is_named &= !member.name.is_empty();
            leaf.route.push(index);
            leaf.first.offset = self.first.offset.saturating_add(member.offset);
            leaf.first.matrix = member.matrix;
            leaf.add_type(&member.ty, leaves);
        }
    }

    fn add_type(mut self, ty: &Type, leaves: &mut Vec<Self>) {
        match ty {
            Type::Numeric(numeric) => {
                (self.ty, self.first.ty) = (*numeric, ty.clone());
                leaves.push(self);
            }
            Type::Array { element, length, stride } => {
                self.path += "[]";
                self.arrays.push(Array { length: *length, stride: *stride });
                self.add_type(element, leaves);
            }
            Type::Struct { members, .. } => self.add_members(members, leaves),
        }
    }

    /// `weights`, or `lights[].power`.
    pub fn name(&self) -> &str {
        self.path.trim_end_matches("[]")
    }

    /// `lights[1].power`.
    pub fn element_name(&self, indices: &[u32]) -> String {
        let brackets = indices.iter().map(|index| format!("[{index}]")).chain([String::new()]);
        self.path.split("[]").zip(brackets).flat_map(|(part, bracket)| [part.to_owned(), bracket]).collect()
    }

    /// Its type, with the sizes of all the arrays around it.
    pub fn type_name(&self) -> String {
        let size = |array: &Array| format!("[{}]", array.length.map(|length| length.to_string()).unwrap_or_default());
        self.ty.to_string() + &self.arrays.iter().map(size).collect::<String>()
    }

    /// What must agree between two declarations of it, by name.
    pub fn layout(&self) -> [(&'static str, String); 5] {
        let ty = Self { ty: Numeric { scalar: stored(self.ty.scalar), ..self.ty }, ..self.clone() };
        let strides: Vec<_> = self.arrays.iter().map(|array| array.stride.to_string()).collect();
        let matrix = self.first.matrix.filter(|_| self.ty.is_matrix());
        let order = if matrix.is_some_and(|matrix| matrix.row_major) { "row-major" } else { "column-major" };
        [
            ("type", ty.type_name()),
            ("offset", self.first.offset.to_string()),
            ("array stride", strides.join(", ")),
            ("matrix stride", matrix.map_or(0, |matrix| matrix.stride).to_string()),
            ("order", order.into()),
        ]
    }

    /// The indices of the first, second and last element of each of its arrays.
    pub fn samples(&self) -> Vec<Vec<u32>> {
        self.arrays.iter().fold(vec![Vec::new()], |outer, array| {
            let own = sampled(array.length.unwrap_or(RUN_TIME_ELEMENTS));
            let paths = outer.iter().flat_map(|outer| own.iter().map(move |&index| [outer, &[index][..]].concat()));
            paths.take(MAX_SAMPLES).collect()
        })
    }

    /// The offset of each component of one element, matrices by column.
    pub fn offsets(&self, indices: &[u32]) -> Vec<u64> {
        let steps = self.arrays.iter().zip(indices).map(|(array, &index)| u64::from(array.stride) * u64::from(index));
        let start = steps.fold(0, u64::saturating_add);
        let fields = Part::member(std::slice::from_ref(&self.first), 0).fields(usize::MAX);
        fields.into_iter().map(|(_, offset)| offset.saturating_add(start)).collect()
    }

    /// The offset of each component of every element that lies within `size` bytes.
    pub fn all_offsets(&self, size: u64) -> Vec<u64> {
        let last = size.saturating_sub(self.ty.scalar.size().into());
        let mut offsets = self.offsets(&[]);
        for array in self.arrays.iter().rev().filter(|array| array.stride > 0) {
            let starts = (0..array.length.unwrap_or(u32::MAX)).map(|index| u64::from(index) * u64::from(array.stride));
            let starts = starts.take_while(|start| *start < size);
            offsets = starts.flat_map(|start| offsets.iter().map(move |at| at + start)).take(size as usize).collect();
        }
        offsets.retain(|&offset| offset <= last && size > 0);
        offsets
    }

    /// The bytes of its first element.
    pub fn extent(&self) -> std::ops::Range<u64> {
        let last = self.offsets(&[]).into_iter().max().unwrap_or(0);
        self.first.offset.into()..last + u64::from(self.ty.scalar.size())
    }
}
