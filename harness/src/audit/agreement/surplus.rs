//! Holds what the reflection has beyond the SPIR-V against the places that the SPIR-V uses.
//!
//! A reflection may describe more than the modules at hand, but not a second thing in one place.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::varyings::words;
use crate::audit::sheet::{Item, Key, Sheet};
use crate::audit::subject::{Declaration, Entry, Port, Side, Spelling, Subject};
use crate::emitter::reflection::{ResourceKind, Stage};
use crate::emitter::spirv::StageReflection;

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    let paired: HashSet<_> = subject.declared.iter().filter_map(|declared| declared.claimed).collect();
    let mut owners: Vec<_> = subject.declared.iter().filter(|declared| declared.claimed.is_some()).collect();
    // Of aliases, one that is in use comes last, and so stays in the map.
    owners.sort_by_key(|owner| owner.entry.resource.used);
    let owners: HashMap<_, _> = owners.into_iter().map(|owner| ((owner.entry.at, owner.stage), owner)).collect();
    for (index, extra) in subject.claimed.iter().enumerate().filter(|(index, _)| !paired.contains(index)) {
        let mut there = subject.stages.iter().filter_map(|own| owners.get(&(extra.at, own.interface.stage)));
        if let Some(owner) = there.find(|owner| !may_share(subject, extra, owner)) {
            let items = [sheet.item(Key::Entry(index, None)), sheet.declared(owner, None)];
            report(sheet, &items, extra.resource.used, &extra.place(), owner.stage);
        }
    }
    subject.stages.iter().for_each(|own| constants(subject, own, sheet));
    for module in &subject.program.modules {
        [Side::In(module.stage), Side::Out(module.stage)].into_iter().for_each(|side| variables(subject, side, sheet));
    }
}

/// An optimiser removes a declaration that nothing uses, and such a one may alias another.
fn report(sheet: &mut Sheet, [extra, owner]: &[Item; 2], is_used: bool, place: &str, stage: Stage) {
    let message =
        format!("the reflection also has `{}` at {place}, where the {stage} SPIR-V has `{}`", extra.name, owner.name);
    sheet.fault_if(is_used, &[extra, owner], message);
}

fn may_share(subject: &Subject, extra: &Entry, owner: &Declaration) -> bool {
    let [one, other] = [&extra.resource, &owner.entry.resource];
    if extra.at.is_none() {
        let [a, b] = [extra, &owner.entry].map(span);
        let is_apart = !one.stages.contains(&owner.stage) || a.end <= b.start || b.end <= a.start;
        return is_apart || subject.spelling == Spelling::Foreign;
    }
    // An engine has one descriptor there, under whichever names.
    let is_one_descriptor = extra.serves(&owner.entry) || owner.entry.serves(extra);
    let is_elsewhere = !one.stages.iter().any(|stage| subject.has(*stage));
    let is_alias = matches!(one.kind, ResourceKind::StorageBuffer { .. }) || !one.array.is_empty();
    match subject.spelling {
        Spelling::Foreign => is_one_descriptor || !other.used,
        Spelling::Shared if is_elsewhere => is_one_descriptor || !other.used,
        Spelling::Shared => is_one_descriptor && is_alias,
    }
}

/// The bytes from a block's first member to its last.
fn span(entry: &Entry) -> Range<u64> {
    let extents = entry.leaves.iter().map(|leaf| leaf.extent());
    extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}

/// Constants may share an id, and an optimiser may have removed one, so this only warns.
fn constants(subject: &Subject, own: &StageReflection, sheet: &mut Sheet) {
    let stage = own.interface.stage;
    let claimed = &subject.claim().specialization_constants;
    let named = || own.specialization_constants.iter().filter(|actual| !actual.name.is_empty());
    let names: HashSet<_> = named().map(|actual| actual.name.as_str()).chain([""]).collect();
    let owners: HashMap<_, _> = named().map(|actual| (actual.id, &actual.name)).collect();
    let listed = || claimed.iter().enumerate().filter(|(_, constant)| constant.stages.contains(&stage));
    let rows: HashMap<_, _> = listed().map(|(index, constant)| (&constant.name, index)).collect();
    for (index, extra) in listed().filter(|(_, constant)| !names.contains(constant.name.as_str())) {
        if let Some(&owner) = owners.get(&extra.id).and_then(|name| rows.get(name)) {
            let items = [index, owner].map(|index| sheet.item(Key::Constant(index)));
            report(sheet, &items, false, &format!("constant {}", extra.id), stage);
        }
    }
}

fn variables(subject: &Subject, side: Side, sheet: &mut Sheet) {
    let paired: HashSet<_> = subject.ports(side).filter_map(|port| port.claimed).collect();
    let claimed = side.variables(subject.claim());
    // One language's matrix may be several vectors of another.
    if paired.len() == claimed.len() || subject.spelling == Spelling::Foreign {
        return;
    }
    let mut owners: HashMap<_, &Port> = HashMap::new();
    for port in subject.ports(side).filter(|port| port.variable.used) {
        owners.extend(words(&port.variable).map(|word| ((port.variable.index, word), port)));
    }
    for (index, extra) in claimed.iter().enumerate().filter(|(index, _)| !paired.contains(index)) {
        if let Some((word, owner)) = words(extra).find_map(|word| Some((word, owners.get(&(extra.index, word))?))) {
            let items = [sheet.item(Key::Port(side, index)), Sheet::port(owner)];
            report(sheet, &items, extra.used, &format!("location {}", word / 4), side.stage());
        }
    }
}
