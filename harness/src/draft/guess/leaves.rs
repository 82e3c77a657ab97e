//! The parts of a block that each take one value.

use super::numbers::LISTED;
use crate::emitter::reflection::{Block, MatrixLayout, Member, Numeric, Scalar, Type};

/// An array of up to so many elements gets values for all.
const SHORT_ARRAY: u32 = 9;

/// A scalar, vector or matrix, in each element of the arrays around it.
#[derive(Clone)]
pub(super) struct Leaf<'b> {
    /// With `[]` for each array.
    path: String,
    /// Its index in the block, and in each struct on the way.
    pub route: Vec<u32>,
    /// The length and stride of each array, outermost first.
    pub arrays: Vec<(Option<u32>, u32)>,
    offset: u32,
    pub ty: Numeric,
    pub member: &'b Member,
    /// If it is a matrix that is stored as an array of vectors: their stride, and whether they are its rows.
    pub vectors: Option<MatrixLayout>,
}

impl Leaf<'_> {
    pub fn all_of(block: &Block) -> Vec<Leaf<'_>> {
        let mut leaves = Vec::new();
        add_members(&block.members, None, &mut leaves);
        leaves
    }

    pub fn path(&self, indices: &[u32]) -> String {
        let mut parts = self.path.split("[]");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.zip(indices).fold(first, |path, (part, index)| format!("{path}[{index}]{part}"))
    }

    pub fn offset(&self, indices: &[u32]) -> u64 {
        let steps = self.arrays.iter().zip(indices).map(|((_, stride), index)| u64::from(*stride) * u64::from(*index));
        steps.fold(self.offset.into(), u64::saturating_add)
    }

    /// The indices of the first few elements among those that start with `known`.
    pub fn elements(&self, known: &[u32], of_long_array: u32) -> Vec<Vec<u32>> {
        let mut elements = vec![known[..known.len().min(self.arrays.len())].to_vec()];
        for (length, _) in self.arrays.iter().skip(known.len()) {
            let count =
                length.map_or(of_long_array, |all| if all <= SHORT_ARRAY { all } else { all.min(of_long_array) });
            let outer = elements.iter().take((LISTED * LISTED) as usize);
            elements = outer.flat_map(|outer| (0..count).map(move |index| [outer, &[index][..]].concat())).collect();
        }
        elements
    }
}

fn add_members<'b>(members: &'b [Member], outer: Option<&Leaf<'b>>, leaves: &mut Vec<Leaf<'b>>) {
    for (index, member) in (0..).zip(members) {
        let mut leaf = Leaf {
            path: outer.map_or(member.name.clone(), |outer| format!("{}.{}", outer.path, member.name)),
            route: outer.iter().flat_map(|outer| outer.route.clone()).chain([index]).collect(),
            arrays: outer.map(|outer| outer.arrays.clone()).unwrap_or_default(),
            offset: member.offset.saturating_add(outer.map_or(0, |outer| outer.offset)),
            ty: Numeric::vector(Scalar::F32, 1),
            member,
            vectors: None,
        };
        let mut ty = &member.ty;
        while let Type::Array { element, length, stride } = ty {
            leaf.path += "[]";
            leaf.arrays.push((*length, *stride));
            ty = element;
        }
        match ty {
            Type::Numeric(ty) => leaves.push(Leaf { ty: *ty, ..leaf }),
            Type::Struct { name, members } => match wrapped_matrix(name, members) {
                Some((inner, ty, layout)) => {
                    leaf.route.push(0);
                    leaves.push(Leaf {
                        path: format!("{}.{}", leaf.path, inner.name),
                        ty,
                        vectors: Some(layout),
                        ..leaf
                    });
                }
                None => add_members(members, Some(&leaf), leaves),
            },
            Type::Array { .. } => {}
        }
    }
}

/// Slang keeps a matrix in a struct of its own, as one array of vectors.
fn wrapped_matrix<'b>(name: &str, members: &'b [Member]) -> Option<(&'b Member, Numeric, MatrixLayout)> {
    let [only] = members else { return None };
    let Type::Array { element, length: Some(columns @ 2..=4), stride } = &only.ty else { return None };
    let Type::Numeric(vector @ Numeric { rows: 2.., columns: 1, .. }) = **element else { return None };
    let layout = MatrixLayout { stride: *stride, row_major: !name.contains("ColMajor") };
    name.starts_with("_MatrixStorage").then_some((only, Numeric { columns: *columns, ..vector }, layout))
}
