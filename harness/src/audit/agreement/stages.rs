//! Holds the SPIR-V of a program's stages against each other.

use std::collections::{BTreeMap, HashMap};

use super::{difference, same_shape};
use crate::audit::sheet::{Item, Sheet, place_of};
use crate::audit::subject::{Declared, Port, Side, Subject};
use crate::emitter::reflection::{ResourceKind, Stage, Variable};
use crate::resolve::slots;

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    for module in &subject.program.modules {
        for side in [Side::In(module.stage), Side::Out(module.stage)] {
            shared_locations(subject, side, sheet);
        }
        if let Some(before) = subject.before(module.stage) {
            subject.ports(Side::In(module.stage)).for_each(|input| varying(subject, before, input, sheet));
        }
    }
    let mut sharers: BTreeMap<_, Vec<&Declared>> = BTreeMap::new();
    for declared in &subject.declared {
        overlapping_members(declared, sheet);
        if declared.entry.resource.used {
            sharers.entry(declared.entry.at).or_default().push(declared);
        }
    }
    for group in sharers.values() {
        // No program has a use for more than a few declarations of one binding.
        for (index, second) in group.iter().enumerate() {
            group[..index].iter().take(Stage::ALL.len()).for_each(|first| shared_binding(first, second, sheet));
        }
    }
}

/// The 32-bit components that a variable takes, counted from location 0.
pub(super) fn words(variable: &Variable) -> impl Iterator<Item = u64> {
    slots(std::slice::from_ref(variable)).flat_map(|slot| {
        let first = u64::from(slot.location.0) * 4 + u64::from(variable.component);
        first..first + u64::from(slot.ty.rows * slot.ty.scalar.size().div_ceil(4))
    })
}

fn shared_locations(subject: &Subject, side: Side, sheet: &mut Sheet) {
    let mut owners = HashMap::new();
    for port in subject.ports(side) {
        let variable = &port.variable;
        let clashes: Vec<_> =
            words(variable).filter_map(|word| Some((word / 4, owners.insert((variable.index, word), port)?))).collect();
        if let Some((location, other)) = clashes.first() {
            let (a, b) = (Sheet::port(other), Sheet::port(port));
            let (stage, noun) = (side.stage(), side.noun());
            sheet.fault(
                &[&a, &b],
                format!("the {stage} {noun}s `{}` and `{}` overlap at location {location}", a.name, b.name),
            );
        }
    }
}

fn varying(subject: &Subject, before: Stage, input: &Port, sheet: &mut Sheet) {
    let (stage, own, item) = (input.side.stage(), &input.variable, Sheet::port(input));
    let is_there = |output: &&Port| place_of(&output.variable) == place_of(own);
    let (name, place) = (&item.name, place_of(own));
    let output = subject.namesake(input).or_else(|| subject.ports(Side::Out(before)).find(is_there));
    let message = match output.map(|output| (output, &output.variable)) {
        None => format!("the {stage} stage reads `{name}` at {place}, where the {before} stage has no output"),
        Some((output, written)) if !is_there(&output) => {
            format!("`{name}` is at {} in the {before} stage, and at {place} in the {stage} stage", place_of(written))
        }
        Some((_, written)) if !same_shape(&written.ty, &own.ty) || written.patch != own.patch => {
            let [from, to] = [written, own].map(|end| format!("{}{}", if end.patch { "patch " } else { "" }, end.ty));
            let source = written.label();
            format!(
                "the {stage} stage reads `{name}` at {place} as {to}, and the {before} stage writes `{source}` as {from}"
            )
        }
        Some((_, written)) if !written.used && own.used => {
            format!("the {stage} stage reads `{name}`, and the {before} stage never writes `{}`", written.label())
        }
        Some(_) => return,
    };
    let source = output.map(Sheet::port);
    let items: Vec<&Item> = [&item].into_iter().chain(&source).collect();
    if own.used {
        sheet.fault(&items, message)
    } else {
        sheet.warn(&items, message.replacen(" reads ", " declares ", 1))
    }
}

fn overlapping_members(declared: &Declared, sheet: &mut Sheet) {
    let mut extents: Vec<_> = declared.entry.leaves.iter().map(|leaf| leaf.extent()).enumerate().collect();
    extents.sort_by_key(|(_, extent)| extent.start);
    for pair in extents.windows(2).filter(|pair| pair[1].1.start < pair[0].1.end) {
        let [a, b] = [0, 1].map(|at| sheet.declared(declared, Some(pair[at].0)));
        let (stage, offset) = (declared.stage, pair[1].1.start);
        sheet.fault(
            &[&a, &b],
            format!("`{}` and `{}` overlap at offset {offset} in the {stage} SPIR-V", a.name, b.name),
        );
    }
}

/// Two declarations in use on one binding must be of one resource.
fn shared_binding(first: &Declared, second: &Declared, sheet: &mut Sheet) {
    let (a, b) = (sheet.declared(first, None), sheet.declared(second, None));
    let (one, other) = (&first.entry.resource, &second.entry.resource);
    let describe = |declared: &Declared, item: &Item| {
        format!("the {} `{}` of the {} stage", declared.entry.noun(), item.name, declared.stage)
    };
    let both = format!("{} and {} are both at {}", describe(first, &a), describe(second, &b), first.entry.place());
    let is_same_kind = one.kind.noun() == other.kind.noun() && one.kind.image() == other.kind.image();
    let is_renamed = !one.name.is_empty() && !other.name.is_empty() && a.name != b.name;
    match (&one.kind, &other.kind) {
        (ResourceKind::Sampler, ResourceKind::SampledImage(_))
        | (ResourceKind::SampledImage(_), ResourceKind::Sampler) => {
            sheet.warn(&[&a, &b], both + ", so that must be a combined image sampler")
        }
        (kind, _) if is_same_kind && kind.block().is_some() => {
            // Stages commonly declare their own parts of the push constants, under any name.
            let is_stranger = first.entry.at.is_some() && is_renamed;
            shared_block(first, second, is_stranger.then_some(([&a, &b], both)), sheet)
        }
        _ if !is_same_kind || is_renamed || first.stage == second.stage => sheet.fault(&[&a, &b], both),
        _ => {}
    }
}

/// `strangers` is the fault to report if the blocks, which differ in name, differ in anything else.
fn shared_block(first: &Declared, second: &Declared, strangers: Option<([&Item; 2], String)>, sheet: &mut Sheet) {
    let leaves = &first.entry.leaves;
    let by_name: HashMap<_, _> = (leaves.iter().enumerate())
        .filter(|(_, leaf)| leaf.is_named)
        .map(|(index, leaf)| (leaf.name(), index))
        .collect();
    let by_start: BTreeMap<_, _> =
        leaves.iter().enumerate().map(|(index, leaf)| (leaf.extent().start, index)).collect();
    for (index, leaf) in second.entry.leaves.iter().enumerate() {
        let extent = leaf.extent();
        let overlapped =
            by_start.range(..extent.end).next_back().filter(|(_, at)| leaves[**at].extent().end > extent.start);
        let Some(&other) = by_name.get(leaf.name()).or(overlapped.map(|(_, at)| at)) else { continue };
        let (a, b) = (sheet.declared(first, Some(other)), sheet.declared(second, Some(index)));
        let is_renamed = leaf.is_named && leaves[other].is_named && leaf.name() != leaves[other].name() && a != b;
        let found = difference(leaves[other].layout(), leaf.layout());
        let (block, stages) = (sheet.declared(first, None).name, (first.stage, second.stage));
        let message = match (&strangers, found) {
            (_, None) if !is_renamed => continue,
            (Some((blocks, both)), _) => return sheet.fault(blocks, both.clone()),
            // Padding goes by any name and type.
            _ if (is_renamed || !leaf.is_named) && !(first.reads(&leaves[other]) && second.reads(leaf)) => continue,
            (_, Some((property, one, other))) if !is_renamed => format!(
                "`{block}` has two layouts: `{}` has {property} {one} in the {} stage, and {other} in the {} stage",
                b.name, stages.0, stages.1
            ),
            _ => format!(
                "`{block}` has two layouts: at offset {} the {} stage reads `{}`, and the {} stage `{}`",
                extent.start, stages.0, a.name, stages.1, b.name
            ),
        };
        sheet.fault(&[&a, &b], message);
    }
}
