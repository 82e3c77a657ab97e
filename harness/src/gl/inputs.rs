//! Feeds a program its uniforms, blocks and textures for one draw or dispatch.
//!
//! The reflection gives only names and types. Every location, offset and stride is the driver's.

use std::collections::HashMap;

use glow::{self as gl, HasContext};

use super::buffer::Buffer;
use super::context::{Api, Context};
use super::fault::{Fault, Result};
use super::fixed::Saved;
use super::interface::{BlockKind, Interface};
use super::objects::Objects;
use super::program::Program;
use super::textures::Units;
use super::uniforms::{self, Leaf};
use crate::emitter::DepthTextureMode;
use crate::emitter::reflection::{Block, Resource, ResourceKind};
use crate::resolve::{Feed, Inputs};

/// Storage blocks that a step fills by their members, which last from frame to frame: by step, and block's name.
pub(super) type KeptBlocks = HashMap<(usize, String), Buffer>;

/// Which use of a program this is.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub step: usize,
    pub frame: u32,
}

/// What is bound for one use of a program, until it is dropped.
pub(super) struct Bound<'a> {
    gl: &'a Context,
    units: Units<'a>,
    buffers: Vec<Buffer>,
    next_uniform_point: u32,
    next_storage_point: u32,
    _fixed: Option<Saved<'a>>,
}

/// Each element of each resource, with what feeds it.
pub(super) fn elements<'a>(inputs: &'a Inputs<'a>) -> impl Iterator<Item = (&'a Resource, u32, Option<&'a Feed<'a>>)> {
    inputs.bindings.iter().flat_map(|binding| {
        binding.declared(&inputs.program.reflection).flat_map(move |resource| {
            let feed = move |element| binding.elements.get(&element).map(|feed| &feed.value);
            (0..resource.count()).map(move |element| (resource, element, feed(element)))
        })
    })
}

/// The values of the loose uniforms.
fn loose_uniforms(inputs: &Inputs, frame: u32) -> Result<Vec<Leaf>> {
    let globals = elements(inputs).find(|(resource, ..)| resource.name == Resource::GLOBALS);
    match globals.and_then(|(resource, _, feed)| resource.kind.block().zip(feed)) {
        None => Ok(Vec::new()),
        Some((block, Feed::Values(values))) if values.bytes.is_none() => uniforms::leaves(values, block, frame),
        Some(_) => Err(Fault::Cannot("take loose uniforms from a buffer".into())),
    }
}

impl<'a> Bound<'a> {
    /// Makes `program` current, with its inputs.
    pub fn new(
        objects: &mut Objects<'a>,
        kept: &mut KeptBlocks,
        program: &mut Program,
        inputs: &'a Inputs<'a>,
        turn: Turn,
    ) -> Result<Self> {
        let gl = objects.gl;
        if !inputs.constants.is_empty() {
            return Err(Fault::Cannot("set specialization constants".into()));
        }
        let (built_in, own): (Vec<_>, Vec<_>) =
            loose_uniforms(inputs, turn.frame)?.into_iter().partition(|leaf| leaf.path.starts_with("gl_"));
        program.start(gl, own.iter().map(|leaf| leaf.path.clone()).collect());
        let interface = &program.interface;
        for leaf in &own {
            if let Some(location) = interface.location(gl, &leaf.path) {
                uniforms::set(gl, location, leaf)?;
            }
        }

        let is_desktop = gl.api == Api::Desktop;
        let fixed = is_desktop.then(|| Saved::new(gl));
        fixed.iter().try_for_each(|fixed| fixed.set(&built_in))?;
        let depth_mode = match program.has_fixed_state {
            true => objects.resolved.scene[inputs.id].options.gl_state.depth_texture_mode,
            false => DepthTextureMode::Red,
        };
        let mut bound = Self {
            gl,
            units: Units::new(gl, is_desktop.then_some(depth_mode)),
            buffers: Vec::new(),
            next_uniform_point: 0,
            next_storage_point: 0,
            _fixed: fixed,
        };
        for (resource, element, feed) in elements(inputs) {
            let name = resource.element_name(element);
            match resource.kind.block() {
                Some(_) if resource.name == Resource::GLOBALS => {}
                Some(block) => bound.block(objects, kept, interface, Slot { resource, block, name, turn }, feed)?,
                None => bound.units.bind(objects, interface, &name, &resource.kind, feed)?,
            }
        }
        Ok(bound)
    }

    fn block(
        &mut self,
        objects: &mut Objects,
        kept: &mut KeptBlocks,
        interface: &Interface,
        slot: Slot,
        feed: Option<&Feed>,
    ) -> Result<()> {
        let Some(point) = self.binding_point(interface, &slot) else { return Ok(()) };
        let (buffer, start, length) = match feed {
            Some(Feed::Buffer(view)) => {
                let buffer = objects.buffer(view.buffer)?;
                let start = view.start();
                (buffer, start, view.range.unwrap_or((buffer.size as u64).saturating_sub(start)))
            }
            _ => {
                let buffer = self.own_buffer(kept, interface, &slot, &point, feed)?;
                (buffer, 0, buffer.size as u64)
            }
        };
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { self.gl.bind_buffer_range(point.target, point.index, Some(buffer.name), start as i32, length as i32) };
        Ok(())
    }

    /// Gives a block a binding point. `None` if it is not active.
    fn binding_point(&mut self, interface: &Interface, slot: &Slot) -> Option<BindingPoint> {
        let gl = self.gl;
        if let Some(index) = counter_binding(slot.resource) {
            let size = slot.block.size as usize;
            return Some(BindingPoint { target: gl::ATOMIC_COUNTER_BUFFER, index, kind: BlockKind::Uniform, size });
        }
        let is_uniform = matches!(slot.resource.kind, ResourceKind::UniformBuffer(_));
        let kind = if is_uniform { BlockKind::Uniform } else { BlockKind::Storage };
        let block = interface.block(kind, &slot.name)?;
        let next = if is_uniform { &mut self.next_uniform_point } else { &mut self.next_storage_point };
        let mut index = std::mem::replace(next, *next + 1);
        // SAFETY: the context is current, and the program is its own.
        unsafe {
            match (kind, gl.api) {
                (BlockKind::Uniform, _) => gl.uniform_block_binding(interface.program, block.index, index),
                (BlockKind::Storage, Api::Desktop) => {
                    gl.shader_storage_block_binding(interface.program, block.index, index)
                }
                // Only the shader can choose.
                (BlockKind::Storage, Api::Es) => index = block.binding,
            }
        }
        let target = if is_uniform { gl::UNIFORM_BUFFER } else { gl::SHADER_STORAGE_BUFFER };
        Some(BindingPoint { target, index, kind, size: block.size })
    }

    /// The buffer of a block that the scene fills by its members, or not at all.
    fn own_buffer(
        &mut self,
        kept: &mut KeptBlocks,
        interface: &Interface,
        slot: &Slot,
        point: &BindingPoint,
        feed: Option<&Feed>,
    ) -> Result<Buffer> {
        let key = (slot.turn.step, slot.name.clone());
        if let Some(buffer) = kept.get(&key) {
            return Ok(*buffer);
        }
        let mut bytes = Vec::new();
        if let Some(Feed::Values(values)) = feed {
            let prefix =
                slot.resource.instance.as_ref().map(|_| format!("{}.", slot.resource.name)).unwrap_or_default();
            let leaves = uniforms::leaves(values, slot.block, slot.turn.frame)?;
            bytes.extend_from_slice(values.bytes.unwrap_or_default());
            // A block that has lost no bytes has all its members, but Mesa 22.3 forgets to list some of a storage block.
            let is_whole = point.kind == BlockKind::Storage && point.size >= slot.block.size as usize;
            let place = |leaf: &uniforms::Leaf| {
                interface
                    .placement(point.kind, &format!("{prefix}{}", leaf.path))
                    .or(is_whole.then_some(leaf.reflected))
            };
            uniforms::pack(&leaves, place, &mut bytes);
        }
        // The driver counts one element of an array whose length is left to run time, and the scene may give none.
        let least = if point.kind == BlockKind::Storage { slot.block.size as usize } else { point.size };
        let buffer = Buffer::new(self.gl, bytes.len().max(least).max(1).next_multiple_of(4), &bytes)?;
        if point.target == gl::UNIFORM_BUFFER {
            self.buffers.push(buffer);
        } else {
            kept.insert(key, buffer);
        }
        Ok(buffer)
    }
}

impl Drop for Bound<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and made these buffers.
        self.buffers.iter().for_each(|buffer| unsafe { self.gl.delete_buffer(buffer.name) });
    }
}

/// One block, or one element of an array of them.
struct Slot<'a> {
    resource: &'a Resource,
    block: &'a Block,
    name: String,
    turn: Turn,
}

struct BindingPoint {
    target: u32,
    index: u32,
    /// The list in which the driver has its members.
    kind: BlockKind,
    /// The least size of its buffer.
    size: usize,
}

/// The binding point of the atomic counters that a resource stands for.
pub(super) fn counter_binding(resource: &Resource) -> Option<u32> {
    resource.unit.filter(|_| resource.holds_counters())
}
