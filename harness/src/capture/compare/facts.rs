//! Lists all that one draw or dispatch depends on, under the shader's names and with no id or offset of its capture.

use ash::vk;
use serde::Serialize;
use shaderproof_layer::format::{Attribute, Binding, Blob, Block, Call, Counts, Descriptor, Draw, Pass, Place, View};

use super::memory::{Memory, hash_of};
use crate::capture::Recording;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{self, Reflection, Resource};
use crate::resolve::slots;

#[derive(PartialEq)]
pub(super) enum Value {
    /// It is short enough to show.
    Text(String),
    /// Only whether it changed can be told.
    Contents(Blob),
    /// Only the bytes of its members count. They are named after `prefix`.
    Block { prefix: String, layout: reflection::Block, bytes: Vec<u8> },
}

/// Each value, after what a message calls it.
#[derive(Default)]
pub(super) struct Facts(pub Vec<(String, Value)>);

impl Facts {
    pub fn text(&mut self, subject: impl Into<String>, value: impl Serialize) {
        let text = serde_json::to_string(&value).unwrap_or_default().replace('"', "");
        self.0.push((subject.into(), Value::Text(text)));
    }

    pub fn contents(&mut self, subject: impl Into<String>, hash: Blob) {
        self.0.push((subject.into(), Value::Contents(hash)));
    }

    /// One for each field of a record that is not at its default.
    fn fields(&mut self, owner: &str, record: impl Serialize) {
        if let Ok(serde_json::Value::Object(fields)) = serde_json::to_value(record) {
            fields.into_iter().for_each(|(field, value)| self.text(format!("`{field}` of {owner}"), value));
        }
    }
}

/// The vertices or instances that a draw reads, in order. `None` if they are not known.
type Drawn = Option<Vec<u64>>;

/// Gathers the facts of one call.
pub(super) struct Gatherer<'a, 'm> {
    pub recording: &'a Recording,
    pub reflection: &'a Reflection,
    pub memory: &'a mut Memory<'m>,
    pub facts: Facts,
}

impl Gatherer<'_, '_> {
    pub fn call(&mut self, call: &Call) -> Result<(), Diagnostic> {
        let description = &self.recording.description;
        for stage in &description.programs[call.program].stages {
            let shader = format!("the {} shader", stage.stage.to_string().to_lowercase().replace('_', " "));
            self.facts.contents(&shader, hash_of((&description.shaders[stage.shader].code, &stage.entry)));
            for (id, bytes) in &stage.constants {
                let declared = self.reflection.specialization_constants.iter().find(|constant| constant.id == *id);
                let name = declared.map_or_else(|| id.to_string(), |constant| constant.name.clone());
                self.facts.text(format!("the constant `{name}` of {shader}"), bytes);
            }
        }
        let pushed: Vec<_> = call.push.iter().flat_map(|word| word.unwrap_or(0).to_le_bytes()).collect();
        for push in &self.reflection.push_constants {
            let prefix = push.instance.clone().filter(|name| !name.is_empty());
            self.block("the push constant", prefix, &push.block, pushed.clone());
        }
        self.pointed_to("the push constants", call.push_addresses.iter().map(|pointer| pointer.to).collect())?;
        call.bindings.iter().try_for_each(|binding| self.binding(binding))
    }

    fn block(&mut self, subject: &str, name: Option<String>, layout: &reflection::Block, bytes: Vec<u8>) {
        let prefix = name.map(|name| name + ".").unwrap_or_default();
        self.facts.0.push((subject.into(), Value::Block { prefix, layout: layout.clone(), bytes }));
    }

    fn pointed_to(&mut self, owner: &str, targets: Vec<Place>) -> Result<(), Diagnostic> {
        if !targets.is_empty() {
            self.facts
                .contents(format!("the data behind the addresses in {owner}"), self.memory.hash_reachable(targets)?);
        }
        Ok(())
    }

    fn binding(&mut self, binding: &Binding) -> Result<(), Diagnostic> {
        let reflection = self.reflection;
        let is_here = |resource: &&Resource| (resource.set.0, resource.binding.0) == (binding.set, binding.binding);
        let Some(resource) = reflection.resources.iter().filter(is_here).max_by_key(|resource| resource.used) else {
            return Ok(());
        };
        for (element, descriptor) in (0..).zip(&binding.descriptors) {
            let name = match resource.name.is_empty() {
                true => format!("set {}, binding {}, element {element}", binding.set, binding.binding),
                false => resource.element_name(element),
            };
            self.descriptor(resource, name, descriptor)?;
        }
        Ok(())
    }

    fn descriptor(&mut self, resource: &Resource, name: String, descriptor: &Descriptor) -> Result<(), Diagnostic> {
        let samplers = &self.recording.description.samplers;
        let subject = format!("the {} `{name}`", resource.kind.noun());
        match descriptor {
            Descriptor::Unset | Descriptor::Null => self.facts.text(subject, descriptor),
            &Descriptor::Buffer { from, range } => {
                if let Some(layout) = resource.kind.block() {
                    let is_uniform = matches!(resource.kind, reflection::ResourceKind::UniformBuffer(_));
                    let size = if is_uniform { range.min(layout.size.into()) } else { range };
                    let bytes = self.memory.bytes(from, size)?.to_vec();
                    self.block(if is_uniform { "the uniform" } else { "the buffer member" }, Some(name), layout, bytes);
                }
                self.pointed_to(&subject, self.memory.targets(from, range))?;
            }
            &Descriptor::TexelBuffer { from, range, format } => {
                self.facts.contents(&subject, self.memory.hash(from, range)?);
                self.facts.text(format!("the format of {subject}"), format);
            }
            Descriptor::Image { view, sampler } => {
                self.view(&subject, view);
                if let Some(sampler) = sampler {
                    self.facts.fields(&format!("the sampler of `{name}`"), &samplers[*sampler]);
                }
            }
            Descriptor::Sampler(sampler) => self.facts.fields(&subject, &samplers[*sampler]),
        }
        Ok(())
    }

    fn view(&mut self, subject: &str, view: &View) {
        let image = &self.recording.description.images[view.image];
        self.facts.contents(format!("the content of {subject}"), self.memory.texels(view.into()));
        self.facts.text(format!("the format of {subject}"), view.format.unwrap_or(image.format));
        self.facts.text(format!("the size of {subject}"), image.level_extent(view.levels[0]));
        self.facts.text(format!("the view type of {subject}"), view.ty);
        self.facts.text(format!("the swizzle of {subject}"), view.swizzle);
    }

    pub fn draw(&mut self, draw: &Draw, pass: Option<&Pass>) -> Result<(), Diagnostic> {
        self.call(&draw.call)?;
        self.facts.fields("the state", &self.recording.description.states[draw.state]);
        let (vertices, instances) = self.counts(draw)?;
        for attribute in &draw.attributes {
            self.attribute(attribute, &vertices, &instances)?;
        }
        let Some(pass) = pass else { return Ok(()) };
        self.facts.text("the render area", pass.area);
        self.facts.text("the layers and view mask", [pass.layers, pass.view_mask]);
        for (location, view) in (0..).zip(&pass.colors).filter_map(|(location, view)| Some((location, view.as_ref()?)))
        {
            let name = name_at(self.reflection.outputs(), location);
            self.view(&format!("the target of `{name}`"), view);
        }
        pass.depth_stencil.iter().for_each(|view| self.view("the depth and stencil target", view));
        Ok(())
    }

    /// Gives the vertices and the instances that it draws. Of an indirect draw, that is all there may be.
    fn counts(&mut self, draw: &Draw) -> Result<(Drawn, Drawn), Diagnostic> {
        let (first, count, first_instance, instances) = match draw.counts {
            Counts::Direct { first, count, first_instance, instances } => (first, count, first_instance, instances),
            Counts::Indirect { commands, draws, stride, count } => {
                let size = u64::from(draws) * u64::from(stride.max(20));
                self.facts.contents("the indirect commands", self.memory.hash(commands, size)?);
                if let Some(count) = count {
                    self.facts.text("the indirect count", &*self.memory.bytes(count, 4)?);
                }
                if let Some(indices) = draw.indices {
                    self.facts.contents("the indices", self.memory.hash(indices.from, u64::MAX)?);
                }
                return Ok((None, None));
            }
        };
        self.facts.text("the number of vertices", count);
        self.facts.text("the number of instances", instances);
        let listed = |first: u32, count: u32| {
            (count <= MAX_LISTED).then(|| (0..count).map(|at| u64::from(first) + u64::from(at)).collect())
        };
        let Some(indices) = draw.indices else {
            // With no attribute to move with it, the first vertex shows in `gl_VertexIndex`.
            self.facts.text("the first vertex", draw.attributes.is_empty().then_some(first));
            return Ok((listed(first, count), listed(first_instance, instances)));
        };
        let size = indices.size();
        let offset = indices.from.offset.saturating_add(u64::from(first) * size);
        let bytes = self.memory.bytes(Place { offset, ..indices.from }, u64::from(count) * size)?;
        self.facts.contents("the indices", Blob::of(bytes));
        let values = bytes
            .chunks_exact(size as usize)
            .map(|index| index.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte)));
        let vertices = values.map(|index| index.wrapping_add_signed(indices.vertex_offset).into()).collect();
        Ok((Some(vertices), listed(first_instance, instances)))
    }

    fn attribute(&mut self, attribute: &Attribute, vertices: &Drawn, instances: &Drawn) -> Result<(), Diagnostic> {
        let subject = format!("the attribute `{}`", name_at(self.reflection.attributes(), attribute.location));
        self.facts.text(format!("the format of {subject}"), attribute.format);
        self.facts.text(format!("the divisor of {subject}"), attribute.divisor);
        let Some(read) = (if attribute.divisor.is_some() { instances } else { vertices }) else {
            self.facts.contents(format!("the data of {subject}"), self.memory.hash(attribute.from, u64::MAX)?);
            return Ok(());
        };
        let size = Block::of(attribute.format.0, vk::ImageAspectFlags::COLOR).map_or(0, |block| block.bytes as usize);
        let all = self.memory.bytes(attribute.from, u64::MAX)?;
        let mut values = Vec::new();
        for &index in read {
            let first = read[0];
            let index = attribute
                .divisor
                .map_or(index, |divisor| first + (index - first).checked_div(divisor.into()).unwrap_or(0));
            let start = index.saturating_mul(attribute.stride.into()) as usize;
            values.extend_from_slice(all.get(start..).and_then(|rest| rest.get(..size)).unwrap_or_default());
        }
        self.facts.contents(format!("the data of {subject}"), Blob::of(&values));
        Ok(())
    }
}

/// Past so many vertices or instances, a draw's attributes are compared by all the bytes that follow their first.
const MAX_LISTED: u32 = 1 << 24;

fn name_at(variables: &[reflection::Variable], location: u32) -> String {
    let slot = slots(variables).find(|slot| slot.location.0 == location && !slot.variable.name.is_empty());
    slot.map_or_else(|| format!("location {location}"), |slot| slot.vector_name())
}
