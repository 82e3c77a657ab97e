//! The sentinel run: a probe with the SPIR-V's declarations reads what the reflection's layout is fed.
//!
//! Needs no scene and no golden. Values take the same path as a scene's, through the planner.

mod arrivals;
mod assembler;
mod draft;
mod feed;
mod lineup;
mod members;
mod ports;
mod probe;
mod resources;
mod stage;
mod staging;
mod values;

use ash::vk::PrimitiveTopology as Topology;
pub use values::{MAX_BOOLS, MAX_READINGS, MAX_SAMPLERS};

use super::result::{Part, Proof, Row};
use super::sheet::{Key, Sheet};
use super::subject::{Declaration, Port, Side, Subject};
use crate::emitter::reflection::{PipelineKind, ResourceKind, Stage};
use crate::emitter::spirv::ExecutionMode;
use crate::emitter::{Diagnostic, Module, spirv};
use crate::gpu::PipelineCache;
use crate::harness::{Halt, Harness};
use crate::plan::{DeviceCaps, Feature, Plan};
use crate::resolve::uses_addresses;
use crate::scene::Refusal;
use draft::Draft;
use feed::Feed;
use lineup::Role;
use stage::StageProbe;
use staging::Staging;

/// The most probes of one set of stages, each with another kind of descriptor on an aliased binding.
const MAX_TURNS: usize = 32;

/// A plan that makes the program's own pipeline from its reflection.
pub(super) fn plan_alone(subject: &Subject, caps: &DeviceCaps) -> Result<Plan, Refusal> {
    let mut modules = subject.program.modules.clone();
    if subject.pipeline() == PipelineKind::RayTracing && !subject.is_whole() {
        modules.insert(0, module(StageProbe::new(Stage::RayGeneration))?);
    }
    let geometry = modules.iter().find(|module| module.stage == Stage::Geometry);
    let inputs = [
        (ExecutionMode::InputPoints, Topology::POINT_LIST),
        (ExecutionMode::InputLines, Topology::LINE_LIST),
        (ExecutionMode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY),
        (ExecutionMode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY),
    ];
    let input = inputs.into_iter().find(|(mode, _)| geometry.is_some_and(|module| module.needs.has_mode(*mode)));
    let topology = input.map_or(Topology::TRIANGLE_LIST, |(_, topology)| topology);
    let mut feed = Feed::new(subject, &lineup::own(subject), 0);
    feed.rounds.clear();
    if let Some(first) = modules.first().filter(|_| uses_addresses(&subject.program) && feed.pointed.is_empty()) {
        feed.add_address(subject, first.stage);
    }
    Staging { modules, topology, width: 1, results: None }.plan(&mut feed, caps)
}

/// Runs the probes of a program, and marks its rows. [`Halt::Refused`] says why one could not run.
pub(super) fn run(harness: &mut Harness, subject: &Subject, sheet: &mut Sheet) -> Result<(), Halt> {
    for roles in lineup::probes(subject) {
        for turn in 0..MAX_TURNS {
            let feed = Feed::new(subject, &roles, turn).for_probe();
            let has_ray_queries = harness.caps().has_feature(Feature::RayQuery);
            let mut draft =
                Draft { subject, sheet, feed, turn, has_ray_queries, readings: Vec::new(), channels: Vec::new() };
            run_probe(harness, &mut draft, &roles)?;
            if turn + 1 >= draft.feed.turns {
                break;
            }
        }
    }
    mark_unread_rows(subject, sheet);
    // A varying whose other stage is not given is no part of what the program is fed.
    let is_fed = |(key, row): &(Key, &Row)| row.used && !matches!(key, Key::Port(side, _) if side.has_varyings());
    let proofs = || sheet.rows().filter_map(|(_, row)| row.proof(Part::Sentinel));
    let first_fed = sheet.rows().find(is_fed).and_then(|(_, row)| row.proof(Part::Sentinel));
    match first_fed {
        Some(Proof::NotRun(reason)) if proofs().all(|proof| matches!(proof, Proof::NotRun(_))) => {
            let is_traced =
                |declared: &Declaration| declared.entry.resource.kind == ResourceKind::AccelerationStructure;
            let is_lack = !harness.caps().has_feature(Feature::RayQuery) && subject.declared.iter().any(is_traced);
            let reason = Diagnostic::new(reason.clone());
            Err(if is_lack { Refusal::Lacking(reason) } else { Refusal::Unsupported(reason) }.into())
        }
        _ => Ok(()),
    }
}

fn run_probe(harness: &mut Harness, draft: &mut Draft, roles: &[Role]) -> Result<(), Halt> {
    let cannot = |reason: &str| Refusal::Unsupported(Diagnostic::new(reason));
    let probe = probe::write(draft, roles, harness.caps()).map_err(cannot)?;
    if draft.readings.is_empty() && draft.channels.iter().all(|channel| channel.item.key.is_none()) {
        return Ok(());
    }
    let modules: Vec<_> = probe.stages.into_iter().map(module).collect::<Result<_, _>>()?;
    if !modules.iter().any(|module| module.needs.capabilities.contains(&spirv::Capability::RayQueryKHR)) {
        draft.feed.remove_structures();
    }
    let staging = Staging { modules, topology: Topology::POINT_LIST, width: draft.width(), results: probe.results };
    let plan = staging.plan(&mut draft.feed, harness.caps())?;
    let execution = harness.run_plan(&plan, &mut PipelineCache::default())?;
    if let Some(message) = execution.messages.iter().find(|message| message.is_error) {
        return Err(Refusal::Unsupported(message.diagnostic(&format!("its probe draws {}", message.id))).into());
    }
    if let Some(failure) = execution.failures.first() {
        return Err(cannot(&failure.diagnostic.message).into());
    }
    Ok(arrivals::judge(draft, &execution.captures).map_err(cannot)?)
}

fn module(probe: StageProbe) -> Result<Module, Refusal> {
    let stage = probe.code.stage();
    let spirv = probe.code.finish();
    let needs = spirv::read(&spirv, stage, "main")?.needs;
    Ok(Module { stage, entry_point: "main".into(), spirv, glsl: None, needs })
}

/// The row that shares the result of this one: a member's block, or the output that feeds a varying.
fn follower(subject: &Subject, key: Key, row: &Row) -> Option<Key> {
    match (key, row.proof(Part::Sentinel)?) {
        (Key::Entry(entry, Some(_)), proof) if row.used || !matches!(proof, Proof::NotRun(_)) => {
            Some(Key::Entry(entry, None))
        }
        (Key::Port(side @ Side::In(stage), index), _) => {
            let input = subject.ports(side).find(|port| port.claimed == Some(index))?;
            let place = |port: &Port| (port.variable.location, port.variable.component);
            let output =
                subject.ports(Side::Out(subject.before(stage)?)).find(|output| place(output) == place(input))?;
            Sheet::port(output).key
        }
        _ => None,
    }
}

fn mark_unread_rows(subject: &Subject, sheet: &mut Sheet) {
    let shared = |(key, row): (Key, &Row)| Some((follower(subject, key, row)?, row.proof(Part::Sentinel)?.clone()));
    for (key, proof) in sheet.rows().filter_map(shared).collect::<Vec<_>>() {
        sheet.mark(key, Part::Sentinel, proof);
    }
    let is_open = |(_, row): &(Key, &Row)| row.used && row.proof(Part::Sentinel).is_none();
    for key in sheet.rows().filter(is_open).map(|(key, _)| key).collect::<Vec<_>>() {
        let reason = match key {
            Key::Port(side @ Side::Out(_), _) if side.has_varyings() => "no later stage takes it",
            _ => "the probe could not read it",
        };
        sheet.mark(key, Part::Sentinel, Proof::NotRun(reason.into()));
    }
}
