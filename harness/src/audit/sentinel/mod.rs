//! The sentinel run: a probe with the SPIR-V's declarations reads what the reflection's layout is fed.
//!
//! Needs no scene and no golden. Values take the same path as a scene's, through the planner.

mod assembler;
mod feed;
mod probe;
mod resources;
mod stage;

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::PrimitiveTopology as Topology;

use super::result::{Part, Proof};
use super::sheet::{Item, Key, Sheet};
use super::subject::{Port, Side, Subject};
use crate::emitter::reflection::{Location, Numeric, Scalar, Stage};
use crate::emitter::spirv::ExecutionMode;
use crate::emitter::{Diagnostic, Module, Options, Program, ProgramSource, spirv};
use crate::gpu::PipelineCache;
use crate::harness::{Capture, Halt, Harness};
use crate::picture::Picture;
use crate::plan::{DeviceCaps, Plan};
use crate::resolve::{Slot, slots, wide_format};
use crate::scene::{
    BufferId, Check, Colors, Data, Dispatch, Draw, Framebuffer, Image, ImageRef, PipelineState, Refusal, Shaders, Step,
    Target, Tolerance,
};
use crate::texel::Format;
use feed::{Feed, Sent, component_name};
use probe::{Probe, Reading};
use stage::ROWS;

/// The most scalars that the sentinel run reads in one program. The rest show as not run.
pub const MAX_READINGS: usize = 4096;
/// The most bools that it sets, one at a time.
pub const MAX_BOOLS: usize = 256;
/// The most separate samplers that it tells apart.
pub const MAX_SAMPLERS: usize = 12;

/// The name of one component of an attribute, varying or output.
fn slot_name(slot: &Slot, component: u32) -> String {
    component_name(&slot.vector_name(), slot.ty.rows, 1, component)
}

/// A plan that makes the program's own pipeline from its reflection.
pub(super) fn plan_alone(subject: &Subject, caps: &DeviceCaps) -> Result<Plan, Refusal> {
    let geometry = subject.program.modules.iter().find(|module| module.stage == Stage::Geometry);
    let has_mode = |mode| geometry.is_some_and(|module| module.needs.has_mode(mode));
    let inputs = [
        (ExecutionMode::InputPoints, Topology::POINT_LIST),
        (ExecutionMode::InputLines, Topology::LINE_LIST),
        (ExecutionMode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY),
        (ExecutionMode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY),
    ];
    let topology = inputs.into_iter().find(|(mode, _)| has_mode(*mode)).map_or(Topology::TRIANGLE_LIST, |(_, own)| own);
    let mut feed = Feed::new(subject);
    feed.rounds.clear();
    plan(&mut feed, subject.program.modules.clone(), topology, 1, None, caps)
}

/// The first vector at each location that the reflection gives a target, by the target's name.
fn targets(feed: &Feed) -> Vec<Slot<'_>> {
    let mut targets: Vec<_> = slots(feed.reflection.outputs()).filter(|slot| slot.variable.index == 0).collect();
    targets.sort_by_key(|slot| slot.location);
    targets.dedup_by_key(|slot| slot.location);
    targets
}

/// Draws or dispatches once for each round, and captures what that gives.
fn plan(
    feed: &mut Feed,
    modules: Vec<Module>,
    topology: Topology,
    width: u32,
    results: Option<BufferId>,
    caps: &DeviceCaps,
) -> Result<Plan, Refusal> {
    let span = feed.span.clone();
    let source = ProgramSource::Stages { name: feed.reflection.program.clone(), stages: Vec::new() };
    let program = feed.scene.add_program(span.with(Shaders::new(source, Options::default())));
    let target = |slot: Slot| {
        let (format, golden) = (Some(wide_format(slot.ty.scalar)), Some(Tolerance::default()));
        (span.with(slot.name), Target { format, clear: Some([0.0; 4]), golden, ..Target::default() })
    };
    let named = targets(feed).into_iter().map(target).collect();
    let colors = Colors::PerOutput { samples: 1, named, others: Target::default() };
    let framebuffer = Framebuffer { name: "sentinels".into(), size: [width, ROWS], colors, depth_stencil: None };
    let framebuffer = feed.scene.add_framebuffer(span.with(framebuffer));
    let words = Image::new("sentinels", Format::new(ash::vk::Format::R32_UINT), [width, 1]);
    let words = ImageRef::Declared(feed.scene.add_image(span.with(words)));
    let is_tessellated = feed.reflection.stage(Stage::TessellationControl).is_some();
    let topology = if is_tessellated { Topology::PATCH_LIST } else { topology };
    let state = PipelineState { topology, patch_control_points: 1, ..PipelineState::default() };

    for round in [None].into_iter().chain(feed.rounds.clone().into_iter().map(|(_, bind)| Some(bind))) {
        let binds = feed.binds.iter().cloned().chain(round).collect();
        if feed.reflection.stage(Stage::Compute).is_none() {
            let (state, vertices) = (state.clone(), feed.vertices.clone());
            feed.step(Step::Draw(Box::new(Draw {
                state,
                binds,
                vertices,
                ..Draw::new(program, framebuffer, width * ROWS)
            })));
            feed.step(Step::Check(Box::new(Check::Outputs(framebuffer))));
            continue;
        }
        feed.step(Step::Dispatch(Dispatch { program, binds, groups: [1; 3], indirect: None }));
        if let Some(results) = results {
            feed.step(Step::Copy { from: Data::Buffer(results), to: Data::Image(words.clone().into()) });
            feed.step(Step::Check(Box::new(Check::Golden(String::new(), words.clone().into(), Tolerance::default()))));
        }
    }
    let program = Program { reflection: feed.reflection.clone(), modules, warnings: Vec::new(), includes: Vec::new() };
    Plan::new(&feed.scene, &[Some(Arc::new(program))], caps)
}

/// Runs the probe of a program, and marks its rows.
pub(super) fn run(harness: &mut Harness, subject: &Subject, sheet: &mut Sheet) -> Result<(), Halt> {
    let (readings, channels) = Default::default();
    let mut probe = Probe { subject, sheet, feed: Feed::new(subject), readings, channels, results: None };
    let outcome = match plan_probe(&mut probe, harness.caps()) {
        Ok(plan) => {
            let execution = harness.run_plan(&plan, &mut PipelineCache::default())?;
            match (execution.messages.iter().find(|message| message.is_error), execution.failures.first()) {
                (Some(message), _) => Err(format!("its probe draws the validation error {}", message.id)),
                (_, Some(failure)) => Err(failure.diagnostic.message.clone()),
                (None, None) => judge(&mut probe, &execution.captures),
            }
        }
        Err(reason) => Err(reason),
    };
    if let Err(reason) = outcome {
        if !sheet.has_faults() {
            sheet.report(Part::Sentinel, &[], Diagnostic::new(format!("it did not run: {reason}")).warning());
        }
        sheet.mark_rest(Part::Sentinel, &Proof::NotRun(reason));
        return Ok(());
    }
    // A block is as good as its members, and a varying's output as its input.
    let members = sheet.rows().filter_map(|(key, row)| match (key, row.proof(Part::Sentinel)?) {
        (Key::Entry(entry, Some(_)), proof) if row.used || !matches!(proof, Proof::NotRun(_)) => {
            Some((Some(Key::Entry(entry, None)), proof.clone()))
        }
        (Key::Port(side @ Side::In(stage), index), proof) => {
            let input = subject.ports(side).find(|port| port.claimed == Some(index))?;
            let mut outputs = subject.ports(Side::Out(subject.before(stage)?));
            let place = |port: &Port| (port.variable.location, port.variable.component);
            Some((Sheet::port(outputs.find(|output| place(output) == place(input))?).key, proof.clone()))
        }
        _ => None,
    });
    members.collect::<Vec<_>>().into_iter().for_each(|(key, proof)| sheet.mark(key, Part::Sentinel, proof));
    let reasons =
        sheet.rows().filter(|(_, row)| row.used && row.proof(Part::Sentinel).is_none()).map(|(key, _)| match key {
            Key::Constant(_) => (key, "specialization constants are not carried"),
            Key::Port(Side::Out(stage), _) if stage != Stage::Fragment => (key, "no later stage takes it"),
            _ => (key, "the probe could not read it"),
        });
    for (key, reason) in reasons.collect::<Vec<_>>() {
        sheet.mark(key, Part::Sentinel, Proof::NotRun(reason.into()));
    }
    Ok(())
}

fn plan_probe(probe: &mut Probe, caps: &DeviceCaps) -> Result<Plan, String> {
    let module = |(stage, spirv): (Stage, Vec<u32>)| {
        let needs = spirv::read(&spirv, stage, "main").map_err(|error| error.message)?.needs;
        Ok(Module { stage, entry_point: "main".into(), spirv, glsl: None, needs })
    };
    let modules = probe.write(caps)?.into_iter().map(module).collect::<Result<_, String>>()?;
    let outputs = probe.feed.reflection.stages.iter_mut().flat_map(|stage| &mut stage.outputs);
    outputs.for_each(|output| output.used = true);
    let width = probe.width();
    plan(&mut probe.feed, modules, Topology::POINT_LIST, width, probe.results, caps)
        .map_err(|refusal| refusal.into_diagnostic().message)
}

fn judge(probe: &mut Probe, captures: &[Capture]) -> Result<(), String> {
    let per_round = captures.len() / (probe.feed.rounds.len() + 1);
    let mut wrong: Vec<Option<(usize, u32)>> = vec![None; probe.readings.len()];
    let locations: HashMap<_, _> = targets(&probe.feed).into_iter().map(|slot| (slot.name, slot.location)).collect();
    for (round, captures) in captures.chunks(per_round.max(1)).enumerate() {
        let words = match probe.results {
            Some(_) => (0..probe.width()).map(|x| captures[0].picture.pixel(x, 0)[0] as u32).collect(),
            None => {
                let pictures =
                    captures.iter().filter_map(|capture| Some((*locations.get(&capture.name)?, &capture.picture)));
                shown_words(probe, &pictures.collect())?
            }
        };
        for ((reading, word), wrong) in probe.readings.iter().zip(words).zip(&mut wrong) {
            // Another bool's 1 says more than a missing 1.
            if word != reading.expected_word(round) && wrong.is_none_or(|(_, known)| known == 0 && word != 0) {
                *wrong = Some((round, word));
            }
        }
    }
    let mut reported: Vec<&Item> = Vec::new();
    for (reading, wrong) in probe.readings.iter().zip(wrong) {
        match wrong {
            None => probe.sheet.mark(reading.item.key, Part::Sentinel, Proof::Proved(None)),
            Some(_) if reported.contains(&&reading.item) => {}
            Some((round, word)) => {
                reported.push(&reading.item);
                let message = mismatch(&probe.feed, reading, round, word);
                probe.sheet.report(Part::Sentinel, &[&reading.item], Diagnostic::new(message));
            }
        }
    }
    Ok(())
}

fn mismatch(feed: &Feed, reading: &Reading, round: usize, word: u32) -> String {
    let Reading { name, stage, scalar, expected, .. } = reading;
    let bool_of_round = round.checked_sub(1).filter(|_| word == 1).map(|at| feed.rounds[at].0.as_str());
    let arrived = match (feed.values.owner(word).or(bool_of_round), expected) {
        (Some(owner), _) if owner == name => {
            let ty = Numeric::vector(*scalar, 1);
            return format!("the {stage} stage reads `{name}` as {ty}, and its value arrived as another type");
        }
        (Some(owner), _) => format!("the value of `{owner}`"),
        (None, Sent::TrueIn(_)) if word == 0 => "false, although it was true,".into(),
        (None, _) if word == 0 || (*scalar == Scalar::F32 && word == 1f32.to_bits()) => "nothing".into(),
        (None, _) => format!("the unknown value {word:#010x}"),
    };
    format!("{arrived} arrived in the place of `{name}`, in the {stage} stage")
}

/// Judges the fragment outputs, and gives the words that they show.
fn shown_words(probe: &mut Probe, pictures: &HashMap<Location, &Picture>) -> Result<Vec<u32>, String> {
    let width = probe.width();
    let row = |picture: &Picture, channel: u32, row: u32| -> Vec<u32> {
        // Row 0 is the picture's last.
        (0..width)
            .map(|x| picture.pixel(x, ROWS - 1 - row).get(channel as usize).map_or(0, |value| *value as u32))
            .collect()
    };
    // The number of the output that a channel shows, and its words.
    let shown = |(location, channel): (Location, u32)| {
        let [low, high, numbers] = [0, 1, 2].map(|at| pictures.get(&location).map(|picture| row(picture, channel, at)));
        let number = numbers.filter(|all| all.iter().all(|number| *number == all[0]))?[0] as usize;
        let words: Vec<_> = low?.into_iter().zip(high?).map(|(low, high)| high << 16 | low).collect();
        Some((number.checked_sub(1).filter(|index| *index < probe.channels.len())?, words))
    };
    let mut locations: Vec<_> = pictures.keys().copied().collect();
    locations.sort();
    let anywhere = locations.into_iter().flat_map(|location| (0..4).map(move |channel| (location, channel)));
    let known = probe.channels.iter().filter_map(|channel| channel.claimed).chain(anywhere).find_map(shown);
    let mut reported: Vec<&Item> = Vec::new();
    for (index, channel) in probe.channels.iter().enumerate().filter(|(_, channel)| channel.claimed.is_some()) {
        let arrived = match channel.claimed.and_then(shown) {
            Some((number, words)) if number == index && known.as_ref().is_some_and(|known| known.1 == words) => {
                probe.sheet.mark(channel.item.key, Part::Sentinel, Proof::Proved(None));
                continue;
            }
            Some((number, _)) if number == index => "other values than in the other outputs".into(),
            Some((number, _)) => format!("the value of `{}`", probe.channels[number].name),
            None => "nothing".into(),
        };
        if !reported.contains(&&channel.item) {
            reported.push(&channel.item);
            let message = format!("{arrived} arrived in the target of `{}`", channel.name);
            probe.sheet.report(Part::Sentinel, &[&channel.item], Diagnostic::new(message));
        }
    }
    known.map(|(_, words)| words).ok_or_else(|| "no output shows its readings".into())
}
