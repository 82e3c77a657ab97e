//! The part of the probe that reads attributes, passes varyings on and writes fragment outputs.

use rspirv::spirv::Op;

use super::assembler::{Assembler, Id};
use super::draft::{Channel, Draft, Reading};
use super::feed::Spot;
use super::stage::{ROWS, StageProbe};
use super::values::{Sent, slot_name, widened};
use crate::audit::sheet::{Item, Sheet};
use crate::audit::subject::{Port, Side};
use crate::emitter::reflection::{Location, Numeric, Scalar, Stage, Type, Variable};
use crate::resolve::{Slot, slots};
use crate::texel::Number;

/// A vector that a stage has for the next.
pub(super) struct Written<'a> {
    port: &'a Port,
    /// Which of the port's vectors it is.
    index: usize,
    slot: Slot<'a>,
    /// Empty if it has made room for the readings in this turn.
    numbers: Vec<Number>,
}

fn slots_of(variable: &Variable) -> impl Iterator<Item = Slot<'_>> {
    slots(std::slice::from_ref(variable))
}

fn covers(slot: &Slot, location: u32) -> bool {
    (slot.location.0..slot.location.0.saturating_add(slot.ty.locations_per_column())).contains(&location)
}

/// Whether an input gets an output. It may leave out the output's last components.
fn receives(input: &Slot, output: &Slot) -> bool {
    let place = |slot: &Slot| (slot.location, slot.variable.component, slot.variable.patch, slot.ty.scalar);
    place(input) == place(output) && input.ty.rows <= output.ty.rows
}

/// A variable of the probe's own.
fn added(location: u32, rows: u32) -> Variable {
    let ty = Type::Numeric(Numeric::vector(Scalar::U32, rows));
    Variable {
        name: "added".into(),
        ty,
        location: Location(location),
        component: 0,
        index: 0,
        patch: false,
        used: true,
    }
}

/// Reads a vector that must hold `numbers`, or the first of them.
fn read_varying(draft: &mut Draft, probe: &mut StageProbe, port: &Port, slot: &Slot, numbers: &[Number]) {
    let scalar = slot.ty.scalar;
    for (component, (value, number)) in (0..).zip(probe.input(slot).into_iter().zip(numbers)) {
        let name = slot_name(slot, component);
        let reading = Reading { item: Sheet::port(port), name, stage: port.side.stage(), scalar };
        draft.read(probe, reading, Sent::Number(*number), |code| code.word(value, scalar));
    }
}

pub(super) fn read_attributes(draft: &mut Draft, probe: &mut StageProbe) {
    let subject = draft.subject;
    let streams: Vec<_> = slots(subject.claim().attributes()).collect();
    for port in subject.ports(Side::In(Stage::Vertex)) {
        let Some(variable) = port.claimed else { continue };
        let item = Sheet::port(port);
        let claimed = slots_of(&subject.claim().attributes()[variable]);
        for (index, (slot, claimed)) in slots_of(&port.variable).zip(claimed).enumerate() {
            let scalar = slot.ty.scalar;
            let stream = streams.iter().find(|stream| stream.location == slot.location);
            if stream.is_none_or(|stream| stream.ty.scalar != scalar) {
                draft.not_run(&item, "the reflection feeds nothing that fits there");
                continue;
            }
            for (component, value) in (0..claimed.ty.rows).zip(probe.input(&slot)) {
                let name = slot_name(&slot, component);
                let reading = Reading { item: item.clone(), name, stage: Stage::Vertex, scalar };
                let spot = Spot::Attribute { variable, slot: index, component };
                draft.read_spot(probe, reading, spot, |code| code.word(value, scalar));
            }
        }
    }
}

/// Reads the inputs of `stage` from what the stage before has written.
pub(super) fn read_varyings(draft: &mut Draft, probe: &mut StageProbe, stage: Stage, written: &[Written]) {
    let subject = draft.subject;
    for port in subject.ports(Side::In(stage)) {
        let namesake = subject.namesake(port);
        for (index, slot) in slots_of(&port.variable).enumerate() {
            let source = written.iter().find(|own| receives(&slot, &own.slot));
            let meant = match namesake {
                Some(namesake) => written.iter().find(|own| std::ptr::eq(own.port, namesake) && own.index == index),
                None => source,
            };
            let reason = match (source, meant) {
                _ if subject.before(stage).is_none() => "the stage before it is not given",
                (None, _) => "the stage before it writes nothing that fits there",
                (_, None) => "its namesake in the stage before has another type",
                (Some(source), Some(meant)) => {
                    if !source.numbers.is_empty() {
                        read_varying(draft, probe, port, &slot, &meant.numbers);
                    }
                    continue;
                }
            };
            draft.not_run(&Sheet::port(port), reason);
        }
    }
}

/// In the place of a stage that is not given, reads the varyings as the reflection describes them.
pub(super) fn read_as_claimed(draft: &mut Draft, probe: &mut StageProbe, written: &[Written]) {
    let claim = draft.subject.claim();
    for own in written.iter().filter(|own| !own.numbers.is_empty()) {
        let claimed = own.port.claimed.map(|index| &own.port.side.variables(claim)[index]);
        let claimed = claimed.and_then(|variable| slots_of(variable).nth(own.index));
        if let Some(slot) = claimed.filter(|slot| receives(slot, &own.slot)) {
            read_varying(draft, probe, own.port, &slot, &own.numbers);
        }
    }
}

/// Writes the outputs of `stage`, if it is given. Gives them, and a variable to pass the readings on in.
///
/// Where they leave none of the device's `locations` free, the first and the last take turns to make room.
pub(super) fn write_varyings<'a>(
    draft: &mut Draft<'a>,
    probe: &mut StageProbe,
    stage: Option<Stage>,
    locations: u32,
) -> (Vec<Written<'a>>, Variable) {
    let subject = draft.subject;
    let mut written = Vec::new();
    for port in stage.into_iter().flat_map(|stage| subject.ports(Side::Out(stage))) {
        let unwritten = |(index, slot)| Written { port, index, slot, numbers: Vec::new() };
        written.extend(slots_of(&port.variable).enumerate().map(unwritten));
    }
    let free = (0..locations).find(|&location| !written.iter().any(|own| covers(&own.slot, location)));
    let location = free.unwrap_or(if draft.turn.is_multiple_of(2) { 0 } else { locations.saturating_sub(1) });
    if free.is_none() {
        draft.feed.turns = draft.feed.turns.max(2);
    }
    for Written { slot, numbers, .. } in written.iter_mut().filter(|own| !covers(&own.slot, location)) {
        let scalar = slot.ty.scalar;
        let fresh = (0..slot.ty.rows).map(|component| draft.feed.values.next(scalar, slot_name(slot, component)));
        let Some(fresh) = fresh.collect() else { continue };
        *numbers = fresh;
        let components: Vec<_> = numbers.iter().map(|number| probe.code.constant(scalar, *number)).collect();
        probe.output(slot, &components);
    }
    (written, added(location, 2))
}

/// A `uint` as a component of an output.
fn converted(code: &mut Assembler, value: Id, scalar: Scalar) -> Id {
    let wide = match widened(scalar) {
        Scalar::U32 => value,
        Scalar::F32 => code.compute(Op::ConvertUToF, Scalar::F32, &[value]),
        other => code.compute(Op::Bitcast, other, &[value]),
    };
    code.narrow(wide, scalar)
}

/// Has each fragment output show `word` in the first two rows of pixels, and its own number in the last.
pub(super) fn write_outputs(
    draft: &mut Draft,
    probe: &mut StageProbe,
    row: Id,
    word: Id,
    attachments: u32,
) -> Result<(), &'static str> {
    let code = &mut probe.code;
    let mask = code.uint(0xffff);
    let shift = code.uint(16);
    let low = code.compute(Op::BitwiseAnd, Scalar::U32, &[word, mask]);
    let high = code.compute(Op::ShiftRightLogical, Scalar::U32, &[word, shift]);
    let half = code.select(row, 0, low, high);
    let mut show = |channels: &mut Vec<Channel>, slot: &Slot, item: &Item, claimed: Option<&Slot>| {
        let mut components = Vec::new();
        for at in 0..slot.ty.rows {
            let claimed = claimed
                .filter(|own| at < own.ty.rows)
                .map(|own| (own.location, own.variable.component.saturating_add(at)));
            let shows_words = slot.ty.scalar.size() == 4;
            channels.push(Channel { item: item.clone(), name: slot_name(slot, at), claimed, shows_words });
            let number = probe.code.uint(channels.len() as u32);
            let shown = probe.code.select(row, ROWS - 1, number, half);
            components.push(converted(&mut probe.code, shown, slot.ty.scalar));
        }
        probe.output(slot, &components);
    };

    let subject = draft.subject;
    let claimed = if subject.has(Stage::Fragment) { subject.claim().outputs() } else { &[] };
    let targets: Vec<_> = slots(claimed).collect();
    let mut taken = targets.clone();
    let mut are_words_shown = false;
    for port in subject.ports(Side::Out(Stage::Fragment)) {
        let item = Sheet::port(port);
        let pairs: Vec<_> = port.claimed.into_iter().flat_map(|index| slots_of(&claimed[index])).collect();
        for (index, slot) in slots_of(&port.variable).enumerate() {
            let scalar = slot.ty.scalar;
            let target = targets.iter().find(|target| target.location == slot.location);
            if port.variable.index > 0 {
                draft.not_run(&item, "a second blend source has no target");
            } else if widened(scalar).size() != 4 {
                draft.not_run(&item, "no target holds 64-bit values");
            } else if target.is_some_and(|target| widened(target.ty.scalar) != widened(scalar)) {
                draft.not_run(&item, "the reflection has a target of another type there");
            } else {
                are_words_shown |= target.is_some() && scalar.size() == 4;
                show(&mut draft.channels, &slot, &item, pairs.get(index));
                taken.push(slot);
            }
        }
    }
    if !are_words_shown {
        let free = (0..attachments).find(|&location| !taken.iter().any(|slot| covers(slot, location)));
        let variable = added(free.ok_or("no output can show its readings")?, 1);
        let item = Item { key: None, name: "the probe's output".into() };
        for slot in slots_of(&variable) {
            show(&mut draft.channels, &slot, &item, Some(&slot));
        }
        if let Some(fragment) = draft.feed.reflection.stages.last_mut() {
            fragment.outputs.push(variable);
        }
    }
    Ok(())
}
