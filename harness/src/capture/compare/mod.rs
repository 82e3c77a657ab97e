//! Finds the first draw in which two captures differ, and what changed in it. It needs no device.

mod facts;
mod memory;

use std::collections::HashMap;

use ash::vk;
use shaderproof_layer::format::{Call, Descriptor, Pass, Step};

use super::Recording;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Block;
use crate::resolve::Part;
use crate::texel::Number;
use facts::{Facts, Gatherer, Value};
use memory::Memory;

/// The most changes that are named.
const MAX_CHANGES: usize = 6;

/// A step that depends on something.
struct Action {
    /// `draw`, `dispatch`, `clear` or `read-back`.
    kind: &'static str,
    /// An index into its capture's steps.
    step: usize,
    label: String,
    facts: Facts,
}

/// Goes through a capture, and stops at each action.
struct Walk<'a> {
    recording: &'a Recording,
    memory: Memory<'a>,
    pass: Option<&'a Pass>,
    next_step: usize,
    actions: usize,
}

/// The first difference from `old` to `new`, at its line in `new`, or `None` if both do the same.
pub(crate) fn first_difference(old: &Recording, new: &Recording) -> Result<Option<Diagnostic>, Diagnostic> {
    let mut walks = [old, new].map(Walk::new);
    let mut counts = HashMap::<_, usize>::new();
    loop {
        let before = walks[0].next()?;
        let after = walks[1].next()?;
        let Some(action) = after.as_ref().or(before.as_ref()) else { return Ok(None) };
        let changes = match (&before, &after) {
            (Some(before), Some(after)) if before.kind == after.kind => changes(&before.facts, &after.facts),
            (Some(before), Some(_)) => vec![format!("there was a {} in its place", before.kind)],
            (None, _) => vec!["it is new".into()],
            (_, None) => vec!["it is gone".into()],
        };
        let number = counts.entry(action.kind).or_default();
        *number += 1;
        if !changes.is_empty() {
            let label = if action.label.is_empty() { String::new() } else { format!(" in `{}`", action.label) };
            let more = if changes.len() > MAX_CHANGES { "; and more" } else { "" };
            let listed = changes[..changes.len().min(MAX_CHANGES)].join("; ");
            let message = format!("{} {number}{label} is the first that differs: {listed}{more}", action.kind);
            return Ok(Some(if after.is_some() { new } else { old }.step_span(action.step).error(message)));
        }
    }
}

impl<'a> Walk<'a> {
    fn new(recording: &'a Recording) -> Self {
        Self { recording, memory: Memory::new(recording), pass: None, next_step: 0, actions: 0 }
    }

    fn next(&mut self) -> Result<Option<Action>, Diagnostic> {
        while let Some(step) = self.recording.description.steps.get(self.next_step) {
            self.next_step += 1;
            self.memory.transfer(step)?;
            if let Some((kind, facts)) = self.take(step)? {
                self.actions += 1;
                let label = step.call().map(|call| &call.label).or(self.pass.map(|pass| &pass.label));
                return Ok(Some(Action {
                    kind,
                    step: self.next_step - 1,
                    label: label.cloned().unwrap_or_default(),
                    facts,
                }));
            }
        }
        Ok(None)
    }

    fn take(&mut self, step: &'a Step) -> Result<Option<(&'static str, Facts)>, Diagnostic> {
        let mut facts = Facts::default();
        let kind = match step {
            Step::BeginPass(pass) => {
                self.pass = Some(pass);
                return Ok(None);
            }
            Step::EndPass => {
                self.pass = None;
                return Ok(None);
            }
            Step::Draw(draw) => {
                let pass = self.pass;
                facts = self.call(&draw.call, |gatherer| gatherer.draw(draw, pass))?;
                let targets = pass.iter().flat_map(|pass| pass.colors.iter().chain([&pass.depth_stencil]));
                for (index, view) in targets.enumerate().filter_map(|(index, view)| Some((index, view.as_ref()?))) {
                    self.memory.overwrite(view.into(), (self.actions, index), false);
                }
                "draw"
            }
            Step::Dispatch(dispatch) => {
                facts = self.call(&dispatch.call, |gatherer| gatherer.call(&dispatch.call))?;
                match dispatch.indirect {
                    Some(counts) => facts.contents("the indirect counts", self.memory.hash(counts, 12)?),
                    None => facts.text("the number of work groups", dispatch.groups),
                }
                "dispatch"
            }
            Step::Clear(clear) => {
                facts.text("the colour", clear.color);
                facts.text("the depth", clear.depth);
                facts.text("the stencil value", clear.stencil);
                facts.text("the area", clear.rect);
                self.memory.overwrite((&clear.view).into(), self.actions, clear.rect.is_none());
                "clear"
            }
            Step::Download(copy) => {
                facts.contents("the content of its image", self.memory.texels((&copy.image).into()));
                facts.text("the area", [copy.image.offset, copy.extent]);
                "read-back"
            }
            Step::Picture(picture) => {
                facts.contents("the content of its image", self.memory.texels((&picture.from).into()));
                facts.text("the size", picture.size);
                "picture"
            }
            _ => return Ok(None),
        };
        Ok(Some((kind, facts)))
    }

    /// Has the facts of a call gathered, and then notes what it may have stored in images.
    fn call(
        &mut self,
        call: &Call,
        gather: impl FnOnce(&mut Gatherer<'_, '_>) -> Result<(), Diagnostic>,
    ) -> Result<Facts, Diagnostic> {
        let reflection = self.recording.reflection(call.program);
        let mut gatherer =
            Gatherer { recording: self.recording, reflection, memory: &mut self.memory, facts: Facts::default() };
        gather(&mut gatherer)?;
        let facts = gatherer.facts;
        for binding in call.bindings.iter().filter(|binding| binding.ty.0 == vk::DescriptorType::STORAGE_IMAGE) {
            for (element, descriptor) in binding.descriptors.iter().enumerate() {
                if let Descriptor::Image { view, .. } = descriptor {
                    self.memory.overwrite(view.into(), (self.actions, binding.set, binding.binding, element), false);
                }
            }
        }
        Ok(facts)
    }
}

/// What differs between the facts of two actions.
fn changes(old: &Facts, new: &Facts) -> Vec<String> {
    fn key((subject, value): &(String, Value)) -> (&str, &str) {
        (subject, if let Value::Block { prefix, .. } = value { prefix } else { "" })
    }
    let mut earlier: HashMap<_, _> = old.0.iter().map(|fact| (key(fact), &fact.1)).collect();
    let mut changes = Vec::new();
    for fact @ (subject, value) in &new.0 {
        match (earlier.remove(&key(fact)), value) {
            (Some(old), new) if old == new => {}
            (Some(Value::Text(old)), Value::Text(new)) => changes.push(format!("{subject} was {old}, and is {new}")),
            (Some(Value::Block { bytes: old, .. }), Value::Block { prefix, layout, bytes }) => {
                changes
                    .extend(changed_members(layout, old, bytes).map(|change| format!("{subject} `{prefix}{change}")));
            }
            (Some(_), _) => changes.push(format!("{subject} changed")),
            (None, Value::Text(new)) => changes.push(format!("{subject} was not set, and is {new}")),
            (None, _) => changes.extend(presence(fact, "is new")),
        }
    }
    for fact @ (subject, value) in old.0.iter().filter(|fact| earlier.contains_key(&key(fact))) {
        match value {
            Value::Text(old) => changes.push(format!("{subject} was {old}, and is not set")),
            _ => changes.extend(presence(fact, "is gone")),
        }
    }
    changes
}

fn presence((subject, value): &(String, Value), fate: &str) -> Option<String> {
    match value {
        Value::Block { prefix, .. } => Some(format!("the block `{}` {fate}", prefix.trim_end_matches('.'))),
        _ => Some(format!("{subject} {fate}")),
    }
}

/// The first element of each member that differs, as ``path` was A, and is B``.
fn changed_members<'a>(layout: &'a Block, old: &'a [u8], new: &'a [u8]) -> impl Iterator<Item = String> + 'a {
    Part::all_leaves(layout).into_iter().filter_map(move |leaf| {
        let fields = leaf.fields(16);
        let numbers = |bytes: &[u8], shift: u64| -> Vec<_> {
            let read = |&(scalar, offset): &(_, u64)| Number::read(scalar, bytes, (offset + shift) as usize);
            fields
                .iter()
                .map(|field| read(field).map_or_else(|| "0".into(), |number| number.cast(field.0).to_string()))
                .collect()
        };
        let is_same = |shift: u64| {
            fields.iter().all(|&(scalar, offset)| {
                let mut places = (offset + shift) as usize..(offset + shift) as usize + scalar.size() as usize;
                places.all(|at| old.get(at).unwrap_or(&0) == new.get(at).unwrap_or(&0))
            })
        };
        let shifts = leaf.element_offsets(old.len().max(new.len()) as u64).into_iter().map(|start| start - leaf.offset);
        let shift = shifts.into_iter().find(|&shift| !is_same(shift))?;
        let show = |bytes| match &numbers(bytes, shift)[..] {
            [only] => only.clone(),
            several => format!("[{}]", several.join(", ")),
        };
        Some(format!("{}` was {}, and is {}", leaf.element_path(shift), show(old), show(new)))
    })
}
