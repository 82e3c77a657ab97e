//! Flattens a block into its scalars, vectors and matrices, keeping the arrays around each.

use crate::emitter::reflection::{Block, Member, Numeric, Scalar, Type};
use crate::resolve::{ArrayLevel, Part};

/// The elements that a run-time array is given.
pub(super) const RUN_TIME_ELEMENTS: u32 = 3;

/// The most elements of one member that are sampled, however many arrays lie around it.
const MAX_SAMPLES: usize = 81;

/// A scalar, vector or matrix of a block. An array of them is one leaf.
#[derive(Clone, Debug)]
pub(super) struct Leaf {
    /// Its path, with `[]` for each array; `#N` stands for a member with no name.
    path: String,
    /// Its name without the structs that a language or compiler wraps around data.
    pub plain_name: String,
    pub is_named: bool,
    /// The member index at each level of structs.
    pub route: Vec<u32>,
    /// Outermost first.
    pub arrays: Vec<ArrayLevel>,
    pub ty: Numeric,
    /// Its first element, with the offset from the start of the block.
    pub first: Member,
    /// The leaves of what it points to, if it is a buffer pointer.
    pub pointee: Vec<Leaf>,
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

/// Whether two scalars are the same bytes to an engine: a sign or a bool is the shader's own reading.
pub(super) fn same_kind(a: Scalar, b: Scalar) -> bool {
    a.is_float() == b.is_float() && a.size() == b.size()
}

/// The names along a route, without that of a struct's only member. HLSL keeps a block's members in
/// such a struct, and Slang its arrays and matrices.
fn plain_name(block: &Block, route: &[u32]) -> String {
    let mut members = &block.members[..];
    let mut names = Vec::new();
    for &index in route {
        let member = &members[index as usize];
        if members.len() > 1 {
            names.push(member.name.as_str());
        }
        match member.ty.innermost() {
            Type::Struct { members: inner, .. } => members = inner,
            _ if names.is_empty() => return member.name.clone(),
            _ => {}
        }
    }
    names.join(".")
}

impl Leaf {
    pub fn all_in(block: &Block) -> Vec<Self> {
        Part::all_leaves(block).into_iter().filter_map(|part| Self::new(block, part)).collect()
    }

    fn new(block: &Block, part: Part) -> Option<Self> {
        let Type::Numeric(ty) = *part.ty else { return None };
        let offset = u32::try_from(part.offset).unwrap_or(u32::MAX);
        let pointee = part.member.pointee.as_ref().and_then(|pointee| pointee.block.as_ref());
        Some(Self {
            path: part.path.replace("[0]", "[]"),
            plain_name: plain_name(block, &part.position.route),
            is_named: !part.path.contains('#'),
            route: part.position.route,
            arrays: part.arrays,
            ty,
            first: Member { ty: part.ty.clone(), offset, initializer: None, ..part.member.clone() },
            pointee: pointee.map(Self::all_in).unwrap_or_default(),
        })
    }

    pub fn is_pointer(&self) -> bool {
        self.first.pointee.is_some()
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
        let size =
            |array: &ArrayLevel| format!("[{}]", array.length.map(|length| length.to_string()).unwrap_or_default());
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

    /// Bytes from the start of the block to its first element.
    pub fn offset(&self) -> u64 {
        self.first.offset.into()
    }

    /// Whether one of its components, in any element, starts at this offset.
    pub fn has_number_at(&self, offset: u64) -> bool {
        let Some(mut rest) = offset.checked_sub(self.offset()) else { return false };
        for array in &self.arrays {
            let index = rest.checked_div(array.stride.into()).unwrap_or(0);
            if array.length.is_some_and(|length| index >= length.into()) {
                return false;
            }
            rest -= index * u64::from(array.stride);
        }
        self.offsets(&[]).contains(&(self.offset() + rest))
    }

    /// Whether `others` have a number of its kind wherever its sampled elements have one.
    pub fn lies_within(&self, others: &[Self]) -> bool {
        let is_held = |offset| {
            others.iter().any(|other| same_kind(other.ty.scalar, self.ty.scalar) && other.has_number_at(offset))
        };
        // How far a run-time array goes is for the buffer to say.
        let is_certain = |indices: &Vec<u32>| {
            self.arrays.iter().zip(indices).all(|(array, &index)| array.length.is_some() || index == 0)
        };
        self.samples().into_iter().filter(is_certain).flat_map(|indices| self.offsets(&indices)).all(is_held)
    }

    /// Whether each step through its arrays and columns is as long as the other's, where the two are
    /// built alike. An array of floats may be another view of an array of vectors.
    pub fn steps_like(&self, other: &Self) -> bool {
        let is_view = self.ty.components() != other.ty.components() && self.plain_name != other.plain_name;
        let own = self.strides();
        let others = other.strides();
        is_view || own.len() != others.len() || own == others
    }

    /// Those of its arrays, and then that of its columns.
    fn strides(&self) -> Vec<u32> {
        let matrix = self.first.matrix.filter(|_| self.ty.is_matrix());
        self.arrays.iter().map(|array| array.stride).chain(matrix.map(|matrix| matrix.stride)).collect()
    }

    /// Whether it reads the first bytes of `other`, or all, as what they are.
    pub fn starts_like(&self, other: &Self) -> bool {
        self.offset() == other.offset() && self.steps_like(other) && self.lies_within(std::slice::from_ref(other))
    }

    /// False if both are matrices, and only one is row-major.
    pub fn is_ordered_like(&self, other: &Self) -> bool {
        let row_major = |leaf: &Self| leaf.first.matrix.filter(|_| leaf.ty.is_matrix()).map(|matrix| matrix.row_major);
        row_major(self).zip(row_major(other)).is_none_or(|(own, other)| own == other)
    }

    /// The offset just past its last element, unless that is left to run time.
    pub fn end(&self) -> Option<u64> {
        self.arrays.iter().try_fold(self.extent().end, |end, array| {
            Some(end.saturating_add(u64::from(array.length?.saturating_sub(1)) * u64::from(array.stride)))
        })
    }

    /// The bytes of its first element.
    pub fn extent(&self) -> std::ops::Range<u64> {
        let last = self.offsets(&[]).into_iter().max().unwrap_or(0);
        self.first.offset.into()..last + u64::from(self.ty.scalar.size())
    }
}
