//! Finds what the functions reachable from an entry point do with each global variable.
//!
//! It errs one way only: a pointer that goes where it cannot be followed, such as into a call,
//! counts as read and written in full.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rspirv::spirv::{Op, StorageClass};

use super::index::Index;
use super::types::MAX_TYPE_DEPTH;
use super::{Instruction, malformed};
use crate::Diagnostic;

/// The members of a block that code refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MembersUsed(BTreeMap<Vec<u32>, BTreeSet<Vec<u32>>>);

impl MembersUsed {
    /// Whether the code refers to a member, to a part of it or to a struct around it.
    ///
    /// `path` holds a member index for the block and for each nested struct; arrays add no step.
    pub fn contains(&self, path: &[u32]) -> bool {
        (0..path.len()).any(|length| self.0.contains_key(&path[..length]))
            || self.0.range(path.to_vec()..).next().is_some_and(|(used, _)| used.starts_with(path))
    }

    /// The array indices with which the code refers to a member or to a struct around it, outermost
    /// first. Each list ends before the first index that is not a constant.
    pub fn indices(&self, path: &[u32]) -> impl Iterator<Item = &[u32]> {
        (0..=path.len()).filter_map(|length| self.0.get(&path[..length])).flatten().map(Vec::as_slice)
    }

    /// For an array of blocks, what the code may refer to in one element.
    #[must_use]
    pub fn of_element(&self, element: u32) -> Self {
        let mut members = self.0.clone();
        members.retain(|_, picks| {
            picks.retain(|indices| indices.first().is_none_or(|&picked| picked == element));
            !picks.is_empty()
        });
        Self(members)
    }
}

/// What the code does with one variable.
#[derive(Default)]
pub(super) struct VariableUse {
    pub written: bool,
    pub members: MembersUsed,
}

/// A pointer into a global variable, or an image loaded from one.
#[derive(Clone)]
struct Reference {
    variable: u32,
    opaque: bool,
    /// The type that it points to, while that is known.
    ty: Option<u32>,
    members: Vec<u32>,
    /// Its array indices, with `None` for one that is not a constant.
    indices: Vec<Option<u32>>,
}

/// The variables that are statically used, by id.
pub(super) struct Usage(HashMap<u32, VariableUse>);

impl Usage {
    pub fn new(index: &Index<'_>, entry: u32) -> Result<Self, Diagnostic> {
        Self::of_code(index, reachable(index, entry)?)
    }

    pub fn of_code(index: &Index<'_>, code: Vec<&Instruction<'_>>) -> Result<Self, Diagnostic> {
        let mut references: HashMap<u32, Reference> = (index.globals.iter())
            .map(|global| {
                let opaque = global.class == StorageClass::UniformConstant;
                (
                    global.id,
                    Reference {
                        variable: global.id,
                        opaque,
                        ty: Some(global.ty),
                        members: Vec::new(),
                        indices: Vec::new(),
                    },
                )
            })
            .collect();
        let mut uses: HashMap<u32, VariableUse> = HashMap::new();
        let mut consumers = Vec::new();
        for instruction in code {
            let shape = instruction.shape();
            let base = shape.ids.first().and_then(|id| references.get(id));
            match (shape.result, base.and_then(|base| derive(index, instruction.op(), base, &shape.ids[1..]))) {
                (Some(result), Some(reference)) => {
                    uses.entry(reference.variable).or_default();
                    references.insert(result, reference);
                }
                _ => consumers.push((instruction, shape.ids)),
            }
        }
        // A second pass, since `OpPhi` may name a pointer that is made further down.
        for (instruction, ids) in consumers {
            let op = instruction.op();
            // It takes the whole block, and the number of the one member that it measures.
            let measured = (op == Op::ArrayLength).then(|| instruction.word(3)).transpose()?;
            for (position, reference) in ids.iter().enumerate().filter_map(|(at, id)| Some((at, references.get(id)?))) {
                let used = uses.entry(reference.variable).or_default();
                used.written |= !only_reads(op, position);
                let indices = reference.indices.iter().map_while(|index| *index).collect();
                used.members
                    .0
                    .entry(reference.members.iter().copied().chain(measured).collect())
                    .or_default()
                    .insert(indices);
            }
        }
        Ok(Self(uses))
    }

    pub fn of(&self, variable: u32) -> Option<&VariableUse> {
        self.0.get(&variable)
    }

    pub fn members(&self, variable: u32) -> MembersUsed {
        self.of(variable).map(|used| used.members.clone()).unwrap_or_default()
    }
}

pub(super) fn reachable<'a>(index: &'a Index<'a>, entry: u32) -> Result<Vec<&'a Instruction<'a>>, Diagnostic> {
    let mut pending = vec![entry];
    let mut seen = HashSet::from([entry]);
    let mut code = Vec::new();
    while let Some(function) = pending.pop() {
        let body = index.functions.get(&function).ok_or_else(|| malformed("a function is called but not defined"))?;
        for instruction in &index.instructions[body.clone()] {
            if instruction.op() == Op::FunctionCall && seen.insert(instruction.word(2)?) {
                pending.push(instruction.word(2)?);
            }
            code.push(instruction);
        }
    }
    Ok(code)
}

/// The reference that an instruction makes from `base`, if all that it does is to make one.
fn derive(index: &Index<'_>, op: Op, base: &Reference, steps: &[u32]) -> Option<Reference> {
    match op {
        Op::CopyObject => Some(base.clone()),
        Op::Load | Op::ImageTexelPointer if base.opaque => Some(Reference { opaque: false, ..base.clone() }),
        Op::AccessChain | Op::InBoundsAccessChain => {
            let mut reference = base.clone();
            for &step in steps {
                let Some(ty) = reference.ty.take().and_then(|ty| index.definition(ty).ok()) else { break };
                if ty.op() != Op::TypeStruct {
                    reference.ty = ty.operands.get(1).copied();
                    if matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray)
                        && reference.indices.len() < MAX_TYPE_DEPTH
                    {
                        let is_constant = index.definition(step).is_ok_and(|step| step.op() == Op::Constant);
                        reference.indices.push(index.integer(step).filter(|_| is_constant).map(|value| value as u32));
                    }
                } else if let Some(member) = index.integer(step).filter(|_| reference.members.len() < MAX_TYPE_DEPTH) {
                    reference.members.push(member as u32);
                    reference.ty = ty.rest(1).get(member as usize).copied();
                }
            }
            Some(reference)
        }
        _ => None,
    }
}

fn only_reads(op: Op, position: usize) -> bool {
    match op {
        Op::CopyMemory | Op::CopyMemorySized => position == 1,
        Op::Load | Op::AtomicLoad | Op::ArrayLength | Op::ImageRead | Op::ImageSparseRead => true,
        Op::ImageQuerySize | Op::ImageQuerySamples => true,
        _ => false,
    }
}
