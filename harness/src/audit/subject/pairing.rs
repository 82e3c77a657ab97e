//! Finds what the reflection claims for each thing that the SPIR-V declares.
//!
//! The two are paired by name where names allow it, since a wrong number is what the audit looks for.

use std::collections::{HashMap, HashSet, VecDeque};

use super::Spelling;
use super::entry::{Counterpart, Entry};
use crate::audit::leaf::Leaf;
use crate::emitter::reflection::{SpecializationConstant, Stage, Variable};

/// What one attempt at pairing goes by. Its flag says whether the item is a claimed one.
type PairKey<'a, T> = &'a dyn Fn(&T, bool) -> Option<String>;

/// For each of `actual`, the one of `claimed` that it is: by the first key that the two share.
fn pair<T>(actual: &[T], claimed: &[T], keys: &[PairKey<T>]) -> Vec<Option<usize>> {
    let mut pairs = vec![None; actual.len()];
    let mut taken = vec![false; claimed.len()];
    for key in keys {
        if !pairs.contains(&None) {
            break;
        }
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, item) in claimed.iter().enumerate().filter(|(index, _)| !taken[*index]) {
            if let Some(key) = key(item, true) {
                free.entry(key).or_default().push_back(index);
            }
        }
        for (item, pair) in actual.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            *pair = key(item, false).and_then(|key| free.get_mut(&key)?.pop_front());
            if let Some(index) = *pair {
                taken[index] = true;
            }
        }
    }
    pairs
}

fn named(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

pub(super) fn entries(stage: Stage, actual: &[Entry], claimed: &[Entry]) -> Vec<Option<usize>> {
    let name = |entry: &Entry| Some(format!("{} {}", entry.at.is_some(), named(&entry.resource.name)?));
    let in_stage = |entry: &Entry| entry.resource.stages.contains(&stage).then_some(());
    let keys: [PairKey<Entry>; 8] = [
        &|entry, _| in_stage(entry).and(Some(name(entry)? + &entry.place())),
        &|entry, _| in_stage(entry).and(name(entry)),
        &|entry, _| Some(name(entry)? + &entry.place()),
        &|entry, _| name(entry),
        &|entry, _| in_stage(entry).map(|()| entry.place() + entry.noun()),
        &|entry, _| Some(entry.place() + entry.noun()),
        &|entry, _| Some(entry.place()),
        // What is left of stripped SPIR-V can only be told by its kind.
        &|entry, is_claimed| {
            in_stage(entry).filter(|()| is_claimed || entry.resource.name.is_empty()).map(|()| entry.noun().into())
        },
    ];
    let mut pairs = pair(actual, claimed, &keys);
    // One descriptor may have several declarations: aliases, or the halves of a combined one.
    let first_at: HashMap<_, _> = claimed.iter().enumerate().rev().map(|(index, entry)| (entry.at, index)).collect();
    for (entry, pair) in actual.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
        *pair = first_at.get(&entry.at).copied().filter(|&index| claimed[index].serves(entry));
    }
    pairs
}

/// For each of `actual`, what `claimed` has for it. With `keeps_order`, leaves may be paired by their position.
pub(in crate::audit) fn leaves(
    actual: &[Leaf],
    claimed: &[Leaf],
    keeps_order: bool,
    spelling: Spelling,
) -> Vec<Option<Counterpart>> {
    let is_comparable = actual.len() == claimed.len() && spelling == Spelling::Shared;
    let route = |leaf: &Leaf| is_comparable.then(|| format!("{:?}", leaf.route));
    let keys: [PairKey<Leaf>; 3] = [
        &|leaf, _| leaf.is_named.then(|| leaf.name().into()),
        &|leaf, _| leaf.is_named.then(|| leaf.plain_name.clone()),
        &|leaf, is_claimed| route(leaf).filter(|_| is_claimed || !leaf.is_named || keeps_order),
    ];
    let counterpart = |(leaf, identity): (&Leaf, Option<usize>)| {
        let index = identity.or_else(|| claimed.iter().position(|own| own.has_number_at(leaf.offset())))?;
        let own = &claimed[index];
        if own.layout() == leaf.layout() {
            return Some(Counterpart::Alike(index));
        }
        let has_same_bytes = match identity {
            Some(_) => leaf.starts_like(own),
            None => leaf.lies_within(claimed) && leaf.steps_like(own),
        };
        let is_read_alike = spelling == Spelling::Foreign || leaf.is_ordered_like(own);
        Some(if has_same_bytes && is_read_alike { Counterpart::Respelt(index) } else { Counterpart::Unlike(index) })
    };
    actual.iter().zip(pair(actual, claimed, &keys)).map(counterpart).collect()
}

pub(super) fn variables(actual: &[Variable], claimed: &[Variable]) -> Vec<Option<usize>> {
    let keys: [PairKey<Variable>; 3] = [
        &|variable, _| named(&variable.name),
        &|variable, _| Some(format!("{} {} {}", variable.location, variable.component, variable.index)),
        &|variable, is_claimed| (is_claimed || variable.name.is_empty()).then(|| variable.ty.to_string()),
    ];
    pair(actual, claimed, &keys)
}

/// Constants may share an id, so several may have one claim.
pub(super) fn constants(
    stage: Stage,
    actual: &[SpecializationConstant],
    claimed: &[SpecializationConstant],
) -> Vec<Option<usize>> {
    let ids: HashSet<_> = actual.iter().map(|own| own.id).collect();
    let find = |own: &SpecializationConstant| {
        let has_name = |index: &usize| !own.name.is_empty() && claimed[*index].name == own.name;
        let has_id = |index: &usize| claimed[*index].id == own.id;
        let is_listed = |index: &usize| claimed[*index].stages.contains(&stage);
        let best = (0..claimed.len())
            .filter(|index| has_name(index) || has_id(index))
            .max_by_key(|index| (has_name(index), is_listed(index), has_id(index)));
        // What is left of stripped SPIR-V can only be told by its type.
        let is_left = |index: &usize| {
            let left = &claimed[*index];
            own.name.is_empty() && is_listed(index) && left.scalar == own.scalar && !ids.contains(&left.id)
        };
        best.or_else(|| (0..claimed.len()).find(is_left))
    };
    actual.iter().map(find).collect()
}
