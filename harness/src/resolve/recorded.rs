//! Holds an edited shader to the layout that its recorded data was laid out for.

use super::members::{ArrayLevel, Part, slots};
use crate::emitter::reflection::{Block, Reflection, Resource, Variable};

/// The first input of `now` that is not where, or what, it was in `recorded`.
pub(super) fn first_change(recorded: &Reflection, now: &Reflection) -> Option<String> {
    let of_resources =
        now.resources.iter().filter(|resource| resource.used).find_map(|resource| resource_change(recorded, resource));
    let of_pushes = || {
        now.push_constants.iter().find_map(|push| {
            let before = recorded
                .push_constants
                .iter()
                .find(|before| push.stages.iter().any(|stage| before.stages.contains(stage)));
            match before.or(recorded.push_constants.first()) {
                Some(before) => block_change(&push.name, &before.block, &push.block),
                None => Some(format!("the push constants `{}` are new", push.name)),
            }
        })
    };
    of_resources
        .or_else(of_pushes)
        .or_else(|| variable_change("attribute", recorded.attributes(), now.attributes()))
        .or_else(|| variable_change("output", recorded.outputs(), now.outputs()))
}

fn resource_change(recorded: &Reflection, now: &Resource) -> Option<String> {
    let name = now.label();
    let is_here = |other: &&Resource| (other.set, other.binding) == (now.set, now.binding);
    let mut namesakes = recorded.resources.iter().filter(|other| !now.name.is_empty() && other.name == now.name);
    if let Some(before) = namesakes.clone().next().filter(|_| !namesakes.any(|other| is_here(&other))) {
        let places = [before, now].map(|resource| format!("set {}, binding {}", resource.set, resource.binding));
        return Some(format!("`{name}` has moved from {} to {}", places[0], places[1]));
    }
    let is_counterpart = |other: &&Resource| other.used && other.kind.noun() == now.kind.noun();
    let Some(before) =
        recorded.resources.iter().filter(is_here).filter(is_counterpart).max_by_key(|other| other.name == now.name)
    else {
        return Some(format!("the {} `{name}` is newly in use", now.kind.noun()));
    };
    if now.count() > before.count() && before.count() > 0 {
        return Some(format!("`{name}` has grown from {} elements to {}", before.count(), now.count()));
    }
    block_change(&name, before.kind.block()?, now.kind.block()?)
}

fn block_change(block: &str, recorded: &Block, now: &Block) -> Option<String> {
    let old = Part::all_leaves(recorded);
    let new = Part::all_leaves(now);
    let is_named = |leaves: &[Part], path: &str| leaves.iter().any(|leaf| leaf.path == path);
    new.iter().find_map(|leaf| {
        let name = format!("{block}.{}", leaf.path);
        // A member that has only been renamed keeps its bytes.
        let renamed = || old.iter().find(|before| before.offset == leaf.offset && !is_named(&new, &before.path));
        let Some(before) = old.iter().find(|before| before.path == leaf.path).or_else(renamed) else {
            return Some(format!("`{name}` is new"));
        };
        let fits = |(now, before): (&ArrayLevel, &ArrayLevel)| {
            now.stride == before.stride && (before.length.is_none() || now.length <= before.length)
        };
        if before.offset != leaf.offset {
            Some(format!("`{name}` has moved from byte {} to byte {}", before.offset, leaf.offset))
        } else if before.ty != leaf.ty {
            Some(format!("`{name}` has changed from {} to {}", before.ty, leaf.ty))
        } else if before.member.matrix != leaf.member.matrix {
            Some(format!("the rows and columns of `{name}` lie otherwise"))
        } else if before.arrays.len() != leaf.arrays.len() || !leaf.arrays.iter().zip(&before.arrays).all(fits) {
            Some(format!("the array that holds `{name}` has grown, or has another stride"))
        } else {
            None
        }
    })
}

fn variable_change(noun: &str, recorded: &[Variable], now: &[Variable]) -> Option<String> {
    slots(now)
        .filter(|slot| slot.variable.used)
        .find_map(|slot| {
            let name = slot.vector_name();
            let namesakes = slots(recorded).filter(|before| !slot.name.is_empty() && before.vector_name() == name);
            let namesake = namesakes.min_by_key(|before| before.location != slot.location);
            let before = namesake.or_else(|| slots(recorded).find(|before| before.location == slot.location))?;
            if before.location != slot.location {
                Some(format!("the {noun} `{name}` has moved from location {} to {}", before.location, slot.location))
            } else {
                (before.ty.scalar.is_float() != slot.ty.scalar.is_float())
                    .then(|| format!("the {noun} `{name}` has changed from {} to {}", before.ty, slot.ty))
            }
        })
        .or_else(|| {
            let mut new = slots(now)
                .filter(|slot| slot.variable.used && slots(recorded).all(|before| before.location != slot.location));
            new.next().map(|slot| format!("the {noun} `{}` is new", slot.vector_name()))
        })
}
