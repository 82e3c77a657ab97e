//! Shows that the validation layer is listening, and ties what it says to names in the shaders.

use std::sync::{Arc, LazyLock};

use ash::vk;
use regex::Regex;

use super::result::{Finding, Part};
use super::sheet::{Item, Sheet};
use super::subject::{Side, Subject};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Binding, Set, Stage};
use crate::emitter::source::SourceFile;
use crate::gpu::{GpuError, PipelineCache};
use crate::harness::{Harness, Message};
use crate::plan::{BufferIndex, BufferPlan, Command, Op, Plan};
use crate::scene::Refusal;

/// Provokes one core and one synchronization error, and says which of them the layer missed.
pub(super) fn provoke(harness: &mut Harness) -> Result<(), String> {
    use vk::BufferUsageFlags as Usage;
    let buffer = |usage| BufferPlan::new("canary", 4, Arc::default(), usage);
    let copy = |to| Op {
        span: SourceFile::new("canary", "").whole(),
        accesses: Vec::new(),
        timer: None,
        command: Command::CopyBuffer { from: BufferIndex(0), to: BufferIndex(to), to_offset: 0, size: 4 },
    };
    // Two writes with no barrier between them, and a third to a buffer that was not made to be copied to.
    let plan = Plan {
        buffers: [Usage::TRANSFER_SRC, Usage::UNIFORM_BUFFER, Usage::TRANSFER_DST].map(buffer).into(),
        ops: [2, 2, 1].map(copy).into(),
        ..Plan::default()
    };
    let messages = harness.run_plan(&plan, &mut PipelineCache::default()).map_err(|halt| halt.to_string())?.messages;
    let is_heard = |prefix: &str| messages.iter().any(|message| message.is_error && message.id.starts_with(prefix));
    match [("VUID-vkCmdCopyBuffer", "core"), ("SYNC-HAZARD", "synchronization")].iter().find(|(id, _)| !is_heard(id)) {
        Some((_, kind)) => Err(format!("the validation layer is loaded, but did not report a deliberate {kind} error")),
        None => Ok(()),
    }
}

/// What the layer says of the modules of a plan and, if `is_whole`, of its pipelines.
pub(super) fn inspect(harness: &mut Harness, plan: &Plan, is_whole: bool) -> Result<Vec<Message>, Refusal> {
    harness.gpu.inspect(plan, is_whole).map_err(|error| match error {
        GpuError::LayerTooOld(_) | GpuError::Lacks(_) => Refusal::Lacking(Diagnostic::new(error.to_string())),
        _ => Refusal::Invalid(Diagnostic::new(format!("its pipeline cannot be made: {error}"))),
    })
}

/// The ways in which the layer's releases write a set and binding, and a location.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(?:(?:\bset\b\D{0,3}(\d+),? )?\bbinding\b[ #(=]{1,3}|\bslot (\d+)\.)(\d+)";
    Regex::new(pattern).expect("the pattern is valid")
});
static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(?:location|attachment)\b[ (]{1,2}(\d+)").expect("the pattern is valid"));

/// The variables of a program that a message speaks of.
fn mentioned(subject: &Subject, sheet: &Sheet, text: &str) -> Vec<Item> {
    let text = text.split("The Vulkan spec states").next().unwrap_or_default();
    let number = |found: Option<regex::Match>| found.and_then(|digits| digits.as_str().parse::<u32>().ok());
    let lower = text.to_lowercase();
    let mut items = Vec::new();
    for found in BINDING.captures_iter(text) {
        let set = number(found.get(1).or(found.get(2)));
        let binding = number(found.get(3));
        let is_there =
            |(own_set, own): (Set, Binding)| set.is_none_or(|set| set == own_set.0) && binding == Some(own.0);
        let there = subject.declared.iter().filter(|declared| declared.entry.at.is_some_and(is_there));
        items.extend(there.map(|declared| sheet.declared(declared, None)));
    }
    if lower.contains("push constant") || lower.contains("push-constant") {
        let pushed = subject.declared.iter().filter(|declared| declared.entry.at.is_none());
        items.extend(pushed.map(|declared| sheet.declared(declared, None)));
    }
    let is_meant = |side: Side| match side {
        _ if lower.contains("attribute") || lower.contains("vertex shader consumes") => side == Side::In(Stage::Vertex),
        _ if lower.contains("attachment") => side == Side::Out(Stage::Fragment),
        _ => side.noun() == "varying",
    };
    for location in LOCATION.captures_iter(text).filter_map(|found| number(found.get(1))) {
        let there = subject.ports.iter().filter(|port| is_meant(port.side) && port.variable.location.0 == location);
        items.extend(there.map(Sheet::port));
    }
    let mut distinct: Vec<Item> = Vec::new();
    for item in items {
        if distinct.iter().all(|known| known.name != item.name) {
            distinct.push(item);
        }
    }
    distinct
}

fn diagnostic(message: &Message, items: &[Item]) -> Diagnostic {
    let names: Vec<_> = items.iter().map(|item| format!("`{}`", item.name)).collect();
    let about = if names.is_empty() { String::new() } else { format!(", about {}", names.join(" and ")) };
    message.diagnostic(&format!("{}{about}", message.id))
}

/// Reports a message that one program drew.
pub(super) fn report(subject: &Subject, sheet: &mut Sheet, message: &Message) {
    let items = mentioned(subject, sheet, &message.text);
    let finding =
        Finding { id: Some(message.id.clone()), ..Finding::new(Part::Validation, diagnostic(message, &items)) };
    sheet.add(finding, &Vec::from_iter(&items));
}

/// A message that no program drew.
pub(super) fn finding(message: &Message) -> Finding {
    Finding { id: Some(message.id.clone()), ..Finding::new(Part::Validation, diagnostic(message, &[])) }
}
