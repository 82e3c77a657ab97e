//! Holds what the reflection claims against the SPIR-V of each stage.

use std::collections::HashSet;

use super::{Difference, difference, same_shape};
use crate::audit::leaf::Leaf;
use crate::audit::result::{Part, Proof};
use crate::audit::sheet::{Item, Key, Sheet, place_of};
use crate::audit::subject::{Declared, Entry, Port, Subject};
use crate::emitter::reflection::{Access, Dialect, Numeric, Stage, Variable};
use crate::emitter::spirv::StageReflection;
use crate::resolve::describe_image;

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    for own in &subject.stages {
        let stage = own.interface.stage;
        match subject.claim().stage(stage) {
            None => sheet.fault(&[], format!("the reflection has no {stage} stage")),
            Some(claimed) if claimed.entry_point != own.interface.entry_point => {
                let names = ("entry point", claimed.entry_point.clone(), own.interface.entry_point.clone());
                compared(sheet, stage, &Item { key: None, name: format!("{stage} stage") }, Some(names));
            }
            Some(_) => {}
        }
        constants(subject, own, sheet);
    }
    for declared in &subject.declared {
        match declared.claimed {
            Some(index) => entry(subject, declared, &subject.claimed[index], sheet),
            None if declared.entry.resource.used => {
                let (item, entry) = (sheet.declared(declared, None), &declared.entry);
                unclaimed(sheet, declared.stage, &item, entry.noun(), &entry.place());
            }
            None => {}
        }
    }
    subject.ports.iter().for_each(|port| variable(subject, port, sheet));
}

fn compared(sheet: &mut Sheet, stage: Stage, item: &Item, difference: Option<Difference>) {
    match difference {
        Some((property, claimed, actual)) => sheet.fault(
            &[item],
            format!("`{}` has {property} {claimed} in the reflection, and {actual} in the {stage} SPIR-V", item.name),
        ),
        None => sheet.mark(item.key, Part::Agreement, Proof::Proved(None)),
    }
}

fn unclaimed(sheet: &mut Sheet, stage: Stage, item: &Item, noun: &str, place: &str) {
    let message = format!("the {stage} SPIR-V uses the {noun} `{}` ({place}), which the reflection lacks", item.name);
    sheet.fault(&[item], message);
}

fn properties(entry: &Entry) -> [(&'static str, String); 7] {
    let (resource, image) = (&entry.resource, entry.resource.kind.image());
    let shape = image.map(|image| describe_image(image.dimension, image.arrayed, image.multisampled));
    [
        ("set", resource.set.to_string()),
        ("binding", resource.binding.to_string()),
        ("type", entry.noun().into()),
        ("the shape of", shape.unwrap_or_default()),
        ("texels of", image.map(|image| Numeric::vector(image.sampled, 1).to_string()).unwrap_or_default()),
        ("format", image.and_then(|image| image.format.clone()).unwrap_or("none".into())),
        ("count", resource.count().to_string()),
    ]
}

fn entry(subject: &Subject, declared: &Declared, claimed: &Entry, sheet: &mut Sheet) {
    let (stage, actual, item) = (declared.stage, &declared.entry, sheet.declared(declared, None));
    let (own, stated) = (&actual.resource, &claimed.resource);
    let mut claims = properties(claimed);
    // The size of an array that the SPIR-V leaves to run time is the reflection's to choose.
    if own.count() == 0 {
        claims[6].1 = "0".into();
    }
    let sizes = stated.kind.block().zip(own.kind.block()).map(|(stated, own)| (stated.size, own.size));
    let found = difference(claims, properties(actual));
    let is_right_kind = claimed.noun() == actual.noun();
    compared(sheet, stage, &item, found);

    let is_shadow = |entry: &Entry| entry.resource.kind.image().is_some_and(|image| image.shadow);
    let name = &item.name;
    let fault = match () {
        () if !own.used => None,
        () if !stated.stages.contains(&stage) => Some("does not list that stage for it"),
        () if !stated.used => Some("calls it unused"),
        () if own.kind.access() != Access::Read && stated.kind.access() == Access::Read => {
            Some("calls it read-only, although it is written")
        }
        () if is_shadow(actual) && !is_shadow(claimed) => Some("does not call it a shadow sampler"),
        () => None,
    };
    if let Some(fault) = fault {
        sheet.fault(&[&item], format!("the {stage} SPIR-V uses `{name}`, and the reflection {fault}"));
    }
    // SPIR-V need not say that an image is one of depths.
    if own.used && is_shadow(claimed) && !is_shadow(actual) {
        sheet
            .warn(&[&item], format!("the reflection calls `{name}` a shadow sampler, and the {stage} SPIR-V does not"));
    }
    if subject.claim().dialect == Dialect::Vulkan && ![&stated.name, ""].contains(&own.name.as_str()) {
        sheet.warn(&[&item], format!("`{name}` is called `{}` in the {stage} SPIR-V", own.name));
    }

    let known = sheet.findings.len();
    for (index, (leaf, pair)) in actual.leaves.iter().zip(&declared.claimed_leaves).enumerate() {
        let item = sheet.declared(declared, Some(index));
        match pair {
            Some(pair) => compared(sheet, stage, &item, difference(claimed.leaves[*pair].layout(), leaf.layout())),
            None if declared.reads(leaf) && is_right_kind => {
                unclaimed(sheet, stage, &item, "member", &format!("offset {} of `{name}`", leaf.first.offset))
            }
            None => {}
        }
    }
    if let Some((stated, own)) = sizes.filter(|(stated, own)| stated < own && known == sheet.findings.len()) {
        let read = actual.leaves.iter().filter(|leaf| declared.reads(leaf));
        if read.filter_map(end).any(|end| end > stated.into()) {
            compared(sheet, stage, &item, Some(("size", stated.to_string(), own.to_string())));
        }
    }
}

/// The offset just past a member's last element, unless that is left to run time.
fn end(leaf: &Leaf) -> Option<u64> {
    leaf.arrays.iter().try_fold(leaf.extent().end, |end, array| {
        Some(end.saturating_add(u64::from(array.length?.saturating_sub(1)) * u64::from(array.stride)))
    })
}

fn variable(subject: &Subject, port: &Port, sheet: &mut Sheet) {
    let (stage, actual, item) = (port.side.stage(), &port.variable, Sheet::port(port));
    let Some(claimed) = port.claimed.map(|index| &port.side.variables(subject.claim())[index]) else {
        if actual.used {
            unclaimed(sheet, stage, &item, port.side.noun(), &place_of(actual));
        }
        return;
    };
    let numbers = |variable: &Variable| {
        [
            ("location", variable.location.to_string()),
            ("component", variable.component.to_string()),
            ("index", variable.index.to_string()),
            ("`patch`", variable.patch.to_string()),
            ("`used`", (variable.used || !actual.used).to_string()),
        ]
    };
    let types = (!same_shape(&claimed.ty, &actual.ty)).then(|| ("type", claimed.ty.to_string(), actual.ty.to_string()));
    compared(sheet, stage, &item, difference(numbers(claimed), numbers(actual)).or(types));
}

fn constants(subject: &Subject, own: &StageReflection, sheet: &mut Sheet) {
    let (stage, claimed) = (own.interface.stage, &subject.claim().specialization_constants);
    let ids: HashSet<_> = own.specialization_constants.iter().map(|actual| actual.id).collect();
    for actual in &own.specialization_constants {
        let has_name = |index: &usize| !actual.name.is_empty() && claimed[*index].name == actual.name;
        let has_id = |index: &usize| claimed[*index].id == actual.id;
        let is_listed = |index: &usize| claimed[*index].stages.contains(&stage);
        let best = (0..claimed.len())
            .filter(|index| has_name(index) || has_id(index))
            .max_by_key(|index| (has_name(index), is_listed(index), has_id(index)));
        // What is left of stripped SPIR-V can only be told by its type.
        let is_left = |index: &usize| {
            let left = &claimed[*index];
            actual.name.is_empty() && is_listed(index) && left.scalar == actual.scalar && !ids.contains(&left.id)
        };
        let Some(index) = best.or_else(|| (0..claimed.len()).find(is_left)) else {
            let name = if actual.name.is_empty() { format!("constant {}", actual.id) } else { actual.name.clone() };
            let message = format!("the reflection lacks `{name}` of the {stage} SPIR-V, so that keeps its default");
            sheet.warn(&[&Item { key: None, name }], message);
            continue;
        };
        let numbers = |id: u32, scalar| [("id", id.to_string()), ("type", Numeric::vector(scalar, 1).to_string())];
        let found = difference(numbers(claimed[index].id, claimed[index].scalar), numbers(actual.id, actual.scalar));
        sheet.set_used(Some(Key::Constant(index)));
        let item = sheet.item(Key::Constant(index));
        compared(sheet, stage, &item, found);
        if has_name(&index) && !is_listed(&index) {
            let name = &item.name;
            let message =
                format!("the {stage} SPIR-V has `{name}`, and the reflection does not list that stage for it");
            sheet.fault(&[&item], message);
        }
    }
}
