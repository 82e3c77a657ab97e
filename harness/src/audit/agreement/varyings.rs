//! Holds the inputs of each stage against the outputs of the one before.

use std::collections::HashMap;

use super::same_shape;
use crate::audit::sheet::{Item, Sheet, place_of};
use crate::audit::subject::{Port, Side, Subject};
use crate::emitter::reflection::{Stage, Variable};
use crate::resolve::{Slot, slots};

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    for module in &subject.program.modules {
        for side in [Side::In(module.stage), Side::Out(module.stage)] {
            shared_locations(subject, side, sheet);
        }
        if let Some(before) = subject.before(module.stage) {
            subject.ports(Side::In(module.stage)).for_each(|input| varying(subject, before, input, sheet));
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
            let [a, b] = [*other, port].map(Sheet::port);
            let both = format!("the {} {}s `{}` and `{}`", side.stage(), side.noun(), a.name, b.name);
            sheet.fault(&[&a, &b], format!("{both} overlap at location {location}"));
        }
    }
}

/// Whether each vector of an input is an output's, or the first components of one, however the two
/// stages group their vectors into blocks and arrays.
fn is_fed(subject: &Subject, before: Stage, input: &Variable) -> bool {
    let outputs = subject.ports(Side::Out(before)).filter(|output| output.variable.used);
    let written: Vec<_> = outputs.flat_map(|output| slots(std::slice::from_ref(&output.variable))).collect();
    let place = |slot: &Slot| (slot.location, slot.variable.component, slot.variable.patch, slot.ty.scalar);
    slots(std::slice::from_ref(input))
        .all(|slot| written.iter().any(|output| place(output) == place(&slot) && output.ty.rows >= slot.ty.rows))
}

fn varying(subject: &Subject, before: Stage, input: &Port, sheet: &mut Sheet) {
    let stage = input.side.stage();
    let own = &input.variable;
    let item = Sheet::port(input);
    let place = place_of(own);
    let is_there = |output: &&Port| place_of(&output.variable) == place;
    let output = subject.namesake(input).or_else(|| subject.ports(Side::Out(before)).find(is_there));
    let source = output.map(Sheet::port);
    let items: Vec<&Item> = source.iter().chain([&item]).collect();
    let takes = format!("the {stage} stage {} `{}`", if own.used { "reads" } else { "declares" }, item.name);
    let Some(output) = output else {
        let message = format!("{takes} at {place}, where the {before} stage has no output");
        return sheet.fault_if(own.used && !is_fed(subject, before, own), &items, message);
    };
    let written = &output.variable;
    if !is_there(&output) {
        let message = format!(
            "`{}` is at {} in the {before} stage, and at {place} in the {stage} stage",
            item.name,
            place_of(written)
        );
        if own.used { sheet.clash(&items, message) } else { sheet.warn(&items, message) }
    } else if !same_shape(&written.ty, &own.ty) || written.patch != own.patch {
        let [from, to] = [written, own].map(|end| format!("{}{}", if end.patch { "patch " } else { "" }, end.ty));
        let message =
            format!("{takes} at {place} as {to}, and the {before} stage writes `{}` as {from}", written.label());
        // Vulkan 1.3 lets an input leave out the last components of an output.
        sheet.fault_if(own.used && !is_fed(subject, before, own), &items, message);
    } else if own.used && !written.used {
        sheet.fault(&items, format!("{takes}, and the {before} stage never writes `{}`", written.label()));
    }
}
