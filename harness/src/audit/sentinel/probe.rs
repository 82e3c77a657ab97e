//! Writes the probe program: the stages under audit, with their declarations and other code.
//!
//! A graphics probe draws one point to a pixel. Column N shows reading N: its low half in row 0 and
//! its high half in row 1. An added varying carries it from the stage that read it. In row 2 each
//! component of each output shows its own number.

use rspirv::spirv::{BuiltIn, Op, StorageClass as Class};

use super::assembler::{Assembler, Id, is_carried};
use super::feed::{Feed, Sent, Spot, word};
use super::resources::TOO_NARROW;
use super::stage::{ROWS, StageProbe};
use super::{MAX_READINGS, slot_name};
use crate::audit::agreement::locations;
use crate::audit::result::{Part, Proof};
use crate::audit::sheet::{Item, Sheet};
use crate::audit::subject::{Port, Side, Subject};
use crate::emitter::reflection::{self, Location, Numeric, Scalar, Stage, Type};
use crate::plan::DeviceCaps;
use crate::resolve::{Slot, slots};
use crate::scene::BufferId;
use crate::texel::Number;

/// One scalar that the probe reads.
pub(super) struct Reading {
    pub item: Item,
    /// The scalar's own name, such as `lights[1].tint.y`.
    pub name: String,
    pub stage: Stage,
    pub scalar: Scalar,
    pub expected: Sent,
}

/// One component of a fragment output that the probe writes.
pub(super) struct Channel {
    pub item: Item,
    pub name: String,
    /// The location and channel in which the reflection expects it.
    pub claimed: Option<(Location, u32)>,
}

pub(super) struct Probe<'a> {
    pub subject: &'a Subject,
    pub sheet: &'a mut Sheet,
    pub feed: Feed,
    pub readings: Vec<Reading>,
    /// Channel N shows the number N + 1.
    pub channels: Vec<Channel>,
    /// Where a compute probe puts its words.
    pub results: Option<BufferId>,
}

/// A vector that a stage has written for the next.
struct Written<'a> {
    port: &'a Port,
    slot: Slot<'a>,
    numbers: Vec<Number>,
}

fn slots_of(port: &Port) -> impl Iterator<Item = Slot<'_>> {
    slots(std::slice::from_ref(&port.variable))
}

/// A variable of the probe's own.
fn added(location: u32, rows: u32) -> reflection::Variable {
    let (name, ty, location) = ("added".into(), Type::Numeric(Numeric::vector(Scalar::U32, rows)), Location(location));
    reflection::Variable { name, ty, location, component: 0, index: 0, patch: false, used: true }
}

impl<'a> Probe<'a> {
    pub fn not_run(&mut self, item: &Item, reason: &str) {
        self.sheet.mark(item.key, Part::Sentinel, Proof::NotRun(reason.into()));
    }

    /// Reads what the feed has put at `spot`. `read` gives the word for it.
    pub fn read_spot(
        &mut self,
        stage: &mut StageProbe,
        what: (&Item, String),
        spot: &Spot,
        scalar: Scalar,
        read: impl FnOnce(&mut Assembler) -> Id,
    ) {
        match self.feed.sent.get(spot) {
            Some(sent) => self.read(stage, what, *sent, scalar, read),
            None => self.not_run(what.0, "it could not be given a value of its own"),
        }
    }

    fn read(
        &mut self,
        stage: &mut StageProbe,
        (item, name): (&Item, String),
        expected: Sent,
        scalar: Scalar,
        read: impl FnOnce(&mut Assembler) -> Id,
    ) {
        if self.readings.len() == MAX_READINGS {
            return self.not_run(item, &format!("the program has more than {MAX_READINGS} values"));
        }
        stage.words.push(read(&mut stage.code));
        self.readings.push(Reading { item: item.clone(), name, stage: stage.code.stage, scalar, expected });
    }

    /// The module of each stage, or why there can be none.
    pub fn write(&mut self, caps: &DeviceCaps) -> Result<Vec<(Stage, Vec<u32>)>, String> {
        let stages: Vec<_> = self.feed.reflection.stages.iter().map(|interface| interface.stage).collect();
        let (mut probes, mut written, mut carrier) = (Vec::new(), Vec::new(), None);
        for (index, &stage) in stages.iter().enumerate() {
            let mut probe = StageProbe::new(stage);
            let first = self.readings.len() as u32;
            self.inputs(&mut probe, &written);
            for declared in self.subject.declared.iter().filter(|declared| declared.stage == stage) {
                self.resource(&mut probe, declared);
            }
            if stage == Stage::Compute {
                self.results = Some(self.write_words(&mut probe));
                return Ok(vec![(stage, probe.code.finish())]);
            }
            let arrived: Vec<_> = match &carrier {
                Some(carrier) => slots(std::slice::from_ref(carrier)).flat_map(|slot| probe.input(&slot)).collect(),
                None => {
                    let uint = probe.code.scalar(Scalar::U32);
                    let index = probe.code.built_in(Class::Input, uint, BuiltIn::VertexIndex);
                    vec![probe.code.load(index, &[], uint), probe.code.uint(0)]
                }
            };
            let (point, [column, row]) = (arrived[0], probe.pixel(arrived[0]));
            let own = (first..).zip(&probe.words);
            let value = own.fold(arrived[1], |value, (index, word)| probe.code.select(column, index, *word, value));
            match stages.get(index + 1) {
                Some(&next) => {
                    written = self.varyings(&mut probe);
                    let sides = [Side::Out(stage), Side::In(next)];
                    let most = sides.map(|side| locations(side, &caps.limits)).into_iter().min().unwrap_or(0);
                    let taken: Vec<_> = written.iter().map(|own| (own.slot.location.0, own.slot.ty)).collect();
                    let variable = added(free_location(&taken, most).ok_or("no location is free for its readings")?, 2);
                    slots(std::slice::from_ref(&variable)).for_each(|slot| probe.output(&slot, &[point, value]));
                    carrier = Some(variable);
                }
                None => self.outputs(&mut probe, row, value, caps)?,
            }
            probes.push((probe, point));
        }
        if let [.., (last, point), _] = &mut probes[..] {
            last.place(*point, self.width());
        }
        if let [(vertex, point), _, _, ..] = &mut probes[..] {
            vertex.place(*point, self.width());
        }
        Ok(probes.into_iter().map(|(probe, _)| (probe.code.stage, probe.code.finish())).collect())
    }

    pub fn width(&self) -> u32 {
        self.readings.len().max(1) as u32
    }

    fn inputs(&mut self, probe: &mut StageProbe, written: &[Written]) {
        let (subject, stage) = (self.subject, probe.code.stage);
        let streams: Vec<_> = slots(subject.claim().attributes()).map(|slot| (slot.location, slot.ty.scalar)).collect();
        for port in subject.ports(Side::In(stage)) {
            let (item, namesake) = (Sheet::port(port), subject.namesake(port));
            for (index, slot) in slots_of(port).enumerate() {
                let is_there = |own: &&Written| {
                    let place = |slot: &Slot| (slot.location, slot.variable.component, slot.variable.patch, slot.ty);
                    place(&own.slot) == place(&slot)
                };
                let source = written.iter().find(is_there);
                let is_fed =
                    streams.iter().find(|stream| stream.0 == slot.location) == Some(&(slot.location, slot.ty.scalar));
                let reason = match stage {
                    _ if !is_carried(slot.ty.scalar) => TOO_NARROW,
                    Stage::Vertex if !is_fed => "the reflection feeds nothing that fits there",
                    Stage::Vertex => "",
                    _ if subject.before(stage).is_none() => "the stage before it is not given",
                    _ if source.is_none() => "the stage before it writes nothing that fits there",
                    _ => "",
                };
                if !reason.is_empty() {
                    self.not_run(&item, reason);
                    continue;
                }
                let meant = match namesake {
                    Some(namesake) => written.iter().filter(|own| std::ptr::eq(own.port, namesake)).nth(index),
                    None => source,
                };
                for (component, value) in (0..).zip(probe.input(&slot)) {
                    let (what, scalar) = ((&item, slot_name(&slot, component)), slot.ty.scalar);
                    let read = |code: &mut Assembler| StageProbe::word(code, value, scalar);
                    match (port.claimed, meant.and_then(|meant| meant.numbers.get(component as usize))) {
                        (_, Some(number)) => self.read(probe, what, Sent::Number(*number), scalar, read),
                        (Some(variable), _) if stage == Stage::Vertex => self.read_spot(
                            probe,
                            what,
                            &Spot::Attribute { variable, slot: index, component },
                            scalar,
                            read,
                        ),
                        _ => self.not_run(&item, "its namesake in the stage before has another type"),
                    }
                }
            }
        }
    }

    fn varyings(&mut self, probe: &mut StageProbe) -> Vec<Written<'a>> {
        let mut written = Vec::new();
        for port in self.subject.ports(Side::Out(probe.code.stage)) {
            for slot in slots_of(port).filter(|slot| is_carried(slot.ty.scalar)) {
                let scalar = slot.ty.scalar;
                let numbers: Vec<_> =
                    (0..slot.ty.rows).map(|at| self.feed.values.next(scalar, slot_name(&slot, at))).collect();
                let components: Vec<_> = numbers.iter().map(|number| probe.code.constant(scalar, *number)).collect();
                probe.output(&slot, &components);
                written.push(Written { port, slot, numbers });
            }
        }
        written
    }

    fn outputs(&mut self, probe: &mut StageProbe, row: Id, value: Id, caps: &DeviceCaps) -> Result<(), String> {
        let code = &mut probe.code;
        let (mask, shift) = (code.uint(0xffff), code.uint(16));
        let low = code.compute(Op::BitwiseAnd, Scalar::U32, &[value, mask]);
        let high = code.compute(Op::ShiftRightLogical, Scalar::U32, &[value, shift]);
        let half = code.select(row, 0, low, high);
        let mut show = |channels: &mut Vec<Channel>, slot: &Slot, item: &Item, claimed: Option<&Slot>| {
            let mut components = Vec::new();
            for at in 0..slot.ty.rows {
                let claimed = claimed.map(|own| (own.location, own.variable.component.saturating_add(at)));
                channels.push(Channel { item: item.clone(), name: slot_name(slot, at), claimed });
                let number = probe.code.uint(channels.len() as u32);
                let shown = probe.code.select(row, ROWS - 1, number, half);
                components.push(match slot.ty.scalar {
                    Scalar::U32 => shown,
                    Scalar::F32 => probe.code.compute(Op::ConvertUToF, Scalar::F32, &[shown]),
                    other => probe.code.compute(Op::Bitcast, other, &[shown]),
                });
            }
            probe.output(slot, &components);
        };

        let claimed = if self.subject.has(Stage::Fragment) { self.subject.claim().outputs() } else { &[] };
        let mut taken: Vec<_> = slots(claimed).map(|slot| (slot.location.0, slot.ty)).collect();
        let (targets, mut is_seen) = (taken.clone(), false);
        for port in self.subject.ports(Side::Out(Stage::Fragment)) {
            let item = Sheet::port(port);
            let pairs: Vec<_> = slots(port.claimed.map_or(&[], |index| &claimed[index..=index])).collect();
            for (index, slot) in slots_of(port).enumerate() {
                let target = targets.iter().find(|(location, _)| *location == slot.location.0);
                match slot.ty.scalar {
                    _ if port.variable.index > 0 => self.not_run(&item, "a second blend source has no target"),
                    scalar if scalar.size() != 4 => self.not_run(&item, TOO_NARROW),
                    scalar if target.is_some_and(|(_, ty)| ty.scalar != scalar) => {
                        self.not_run(&item, "the reflection has a target of another type there")
                    }
                    _ => {
                        is_seen |= target.is_some();
                        taken.push((slot.location.0, slot.ty));
                        show(&mut self.channels, &slot, &item, pairs.get(index));
                    }
                }
            }
        }
        if !is_seen {
            let location = free_location(&taken, caps.limits.max_color_attachments);
            let variable = added(location.ok_or("no output can show its readings")?, 1);
            let item = Item { key: None, name: "the probe's output".into() };
            slots(std::slice::from_ref(&variable)).for_each(|slot| show(&mut self.channels, &slot, &item, Some(&slot)));
            self.feed.reflection.stages.last_mut().into_iter().for_each(|last| last.outputs.push(variable.clone()));
        }
        Ok(())
    }
}

fn free_location(taken: &[(u32, Numeric)], locations: u32) -> Option<u32> {
    let covers = |(first, ty): &(u32, Numeric), location| {
        (*first..first.saturating_add(ty.locations_per_column())).contains(&location)
    };
    (0..locations).find(|location| !taken.iter().any(|own| covers(own, *location)))
}

impl Reading {
    /// The word that it must give in a round.
    pub fn expected_word(&self, round: usize) -> u32 {
        match self.expected {
            Sent::Number(number) => word(number, self.scalar),
            Sent::TrueIn(own) => word(Number::Int((own == round).into()), self.scalar),
        }
    }
}
