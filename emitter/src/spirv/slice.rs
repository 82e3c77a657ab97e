//! Finds the instructions that a stage's effects depend on, if some of its outputs go nowhere.
//!
//! It errs one way only: every branch and call counts as an effect, and a variable as one value.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Instruction;
use super::index::{Global, Index};
use crate::reflection::Location;

/// Whether a global is the stage's own affair.
fn is_local(index: &Index, global: &Global, lost: &[Location]) -> bool {
    let mut ty = index.definition(global.ty).ok();
    while let Some(array) = ty.filter(|ty| ty.op() == Op::TypeArray) {
        ty = array
            .word(1)
            .and_then(|element| index.definition(element))
            .ok()
            .filter(|inner| inner.offset < array.offset);
    }
    // The members of a block have locations of their own.
    let is_plain = ty.is_some_and(|ty| ty.op() != Op::TypeStruct);
    let is_lost =
        index.decoration(global.id, None, Decoration::Location).is_some_and(|at| lost.contains(&Location(at)));
    global.class == StorageClass::Private || (global.class == StorageClass::Output && is_plain && is_lost)
}

fn has_effect(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::FunctionCall)
}

/// Those of `code` that matter if nothing takes the outputs that start at the `lost` locations.
pub(super) fn needed<'a>(index: &Index, code: &[&'a Instruction<'a>], lost: &[Location]) -> Vec<&'a Instruction<'a>> {
    let shapes: Vec<_> = code.iter().map(|instruction| instruction.shape()).collect();
    let locals = index.globals.iter().filter(|global| is_local(index, global, lost));
    // The local variable that each pointer leads into.
    let mut variables: HashMap<u32, u32> = locals.map(|global| (global.id, global.id)).collect();
    // The instruction that makes each id, and for a local variable those that store to it.
    let mut sources: HashMap<u32, Vec<usize>> = HashMap::new();
    let mut pending = Vec::new();
    for (at, (instruction, shape)) in code.iter().zip(&shapes).enumerate() {
        let variable = shape.ids.first().and_then(|id| variables.get(id)).copied();
        match (instruction.op(), shape.result, variable) {
            (Op::Variable, Some(result), _) => _ = variables.insert(result, result),
            (Op::AccessChain | Op::InBoundsAccessChain, Some(result), Some(variable)) => {
                variables.insert(result, variable);
            }
            (Op::Store, _, Some(variable)) => sources.entry(variable).or_default().push(at),
            (Op::Load, ..) => {}
            (op, result, _) => {
                let may_write = shape.ids.iter().any(|id| variables.contains_key(id));
                pending.extend((result.is_none() || may_write || has_effect(op)).then_some(at));
            }
        }
        if let Some(result) = shape.result {
            sources.entry(result).or_default().push(at);
        }
    }
    let mut needed = HashSet::new();
    while let Some(at) = pending.pop() {
        if needed.insert(at) {
            pending.extend(shapes[at].ids.iter().filter_map(|id| sources.remove(id)).flatten());
        }
    }
    code.iter().enumerate().filter(|(at, _)| needed.contains(at)).map(|(_, instruction)| *instruction).collect()
}
