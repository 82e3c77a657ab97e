//! Holds what the reflection has beyond the SPIR-V against the places that the SPIR-V uses.
//!
//! A reflection may describe more than the modules at hand, but not a second thing in one place.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::stages::words;
use crate::audit::sheet::{Item, Key, Sheet};
use crate::audit::subject::{Declared, Entry, Port, Side, Subject};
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
    if is_used { sheet.fault(&[extra, owner], message) } else { sheet.warn(&[extra, owner], message) }
}

fn may_share(subject: &Subject, extra: &Entry, owner: &Declared) -> bool {
    let (one, other) = (&extra.resource, &owner.entry.resource);
    if extra.at.is_none() {
        let (a, b) = (span(extra), span(&owner.entry));
        return !one.stages.contains(&owner.stage) || a.end <= b.start || b.end <= a.start;
    }
    match (&one.kind, &other.kind) {
        (ResourceKind::Sampler, ResourceKind::SampledImage(_))
        | (ResourceKind::SampledImage(_), ResourceKind::Sampler) => true,
        // It can only be how a stage that is not at hand declares the same resource.
        (kind, _) => {
            let name = owner.claimed.map(|index| &subject.claimed[index].resource.name);
            let is_same = kind.noun() == other.kind.noun() && (kind.block().is_some() || name == Some(&one.name));
            !one.stages.iter().any(|stage| subject.has(*stage)) && (is_same || !other.used)
        }
    }
}

/// The bytes from a block's first member to its last.
fn span(entry: &Entry) -> Range<u64> {
    let extents = entry.leaves.iter().map(|leaf| leaf.extent());
    extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}

/// Constants may share an id, and an optimiser may have removed one, so this only warns.
fn constants(subject: &Subject, own: &StageReflection, sheet: &mut Sheet) {
    let (stage, claimed) = (own.interface.stage, &subject.claim().specialization_constants);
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
    if paired.len() == claimed.len() {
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
