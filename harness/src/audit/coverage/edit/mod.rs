//! Makes a copy of a plan in which one pass is fed another value, or has two things swapped.
//!
//! Whatever changes is a copy that this pass alone sees. Only formats and constants need a new pipeline.

mod blocks;
mod call;
mod descriptors;
mod pipelines;
mod values;

use std::collections::HashMap;

pub(super) use blocks::Contents;
pub(super) use call::Obstacle;
use call::{Call, Edited, Original};
pub(super) use values::{Attempt, Change};

use super::elements::Input;
use super::inputs::{Pass, Wire};
use crate::plan::Plan;

fn edit(plan: &Plan, pass: &Pass, mut edit: impl FnMut(&mut Call) -> Edited) -> Result<Plan, Obstacle> {
    let original = Original::of(plan);
    let mut edited = plan.clone();
    let mut substitutes = HashMap::new();
    let mut is_changed = false;
    let mut obstacle = Obstacle::NothingThere;
    for (index, op) in std::mem::take(&mut edited.ops).into_iter().enumerate() {
        let mut call =
            Call { plan: &mut edited, op, before: Vec::new(), original: &original, substitutes: &mut substitutes };
        if pass.ops.binary_search(&index).is_ok() {
            match edit(&mut call) {
                Ok(()) => is_changed = true,
                // Another call of the pass may have it.
                Err(Obstacle::NothingThere) => {}
                Err(other) => obstacle = other,
            }
        }
        let Call { op, before, .. } = call;
        edited.ops.extend(before.into_iter().chain([op]));
    }
    if is_changed && obstacle == Obstacle::NothingThere { Ok(edited) } else { Err(obstacle) }
}

pub(super) fn changed(plan: &Plan, pass: &Pass, input: &Input, change: Change) -> Result<Plan, Obstacle> {
    edit(plan, pass, |call| match input.wire {
        Wire::Member(entry, leaf) => blocks::change_member(call, entry, leaf, input, change),
        Wire::Resource(entry) => descriptors::change(call, entry, input.element.as_ref(), change),
        Wire::Attribute(variable, is_split) => pipelines::change_attribute(call, variable, is_split, change),
        Wire::Constant(constant) => pipelines::change_constant(call, constant, change),
        Wire::Output(_) => Err(Obstacle::NothingThere),
    })
}

/// Swaps two wires of one type. See [`Change::ceiling`].
pub(super) fn swapped(plan: &Plan, pass: &Pass, wires: [Wire; 2], ceiling: Option<i128>) -> Result<Plan, Obstacle> {
    edit(plan, pass, |call| match wires {
        [Wire::Member(a, in_a), Wire::Member(b, in_b)] => blocks::swap_members(call, [(a, in_a), (b, in_b)], ceiling),
        [Wire::Resource(a), Wire::Resource(b)] => descriptors::swap(call, [a, b]),
        [Wire::Attribute(a, _), Wire::Attribute(b, _)] => pipelines::swap_attributes(call, [a, b]),
        [Wire::Output(a), Wire::Output(b)] => pipelines::swap_outputs(call, [a, b]),
        [Wire::Constant(a), Wire::Constant(b)] => pipelines::swap_constants(call, [a, b]),
        _ => Err(Obstacle::NothingThere),
    })
}
