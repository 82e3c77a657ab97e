//! Keeps what the steps so far have done with each buffer, and holds ranges to its size.

use std::collections::HashMap;
use std::rc::Rc;

use super::names::Names;
use super::pointers::Pointers;
use super::{BufferLayout, Feed, Inputs, Result};
use crate::emitter::source::Span;
use crate::scene::{Address, BufferId, Indirect, Scene, Strictness};

/// The block that a buffer was bound to.
#[derive(Clone)]
pub(super) struct BoundAs {
    pub names: Rc<Names>,
    /// An index into the reflection's resources.
    pub resource: usize,
    /// The bytes before the block.
    pub start: u64,
}

pub(super) struct Buffers<'a> {
    scene: &'a Scene,
    last_bound: HashMap<BufferId, BoundAs>,
    pub pointers: Pointers<'a>,
}

impl<'a> Buffers<'a> {
    pub fn new(scene: &'a Scene) -> Result<Self> {
        let buffers = Self { scene, last_bound: HashMap::new(), pointers: Pointers::new(scene) };
        for stored in &scene.addresses {
            buffers.require(&stored.span, stored.at, 8, "puts an address")?;
            stored.to.into_iter().try_for_each(|to| buffers.require(&stored.span, to, 1, "points"))?;
        }
        Ok(buffers)
    }

    pub fn bound_as(&self, buffer: BufferId) -> Option<&BoundAs> {
        self.last_bound.get(&buffer)
    }

    /// What a buffer's bytes stand for: the block that it was last bound to, or else pointed to as.
    pub fn layout(&self, buffer: BufferId) -> BufferLayout {
        let bound = self
            .bound_as(buffer)
            .and_then(|bound| Some((bound.names.reflection().resources[bound.resource].kind.block()?, bound.start)));
        let block = bound.or_else(|| self.pointers.layout_of(buffer)).map(|(block, start)| (block.clone(), start));
        let stored = self.scene.addresses.iter().filter(|stored| stored.at.buffer == buffer);
        BufferLayout {
            size: self.scene[buffer].size,
            block,
            addresses: stored.map(|stored| stored.at.offset).collect(),
        }
    }

    /// Refuses so many bytes at a place unless its buffer has them. `verb` is what the step does there.
    pub fn require(&self, span: &Span, at: Address, bytes: u64, verb: &str) -> Result<()> {
        let buffer = &self.scene[at.buffer];
        if at.offset.saturating_add(bytes) > buffer.size {
            return Err(span.error(format!("this {verb} past the {} bytes of `{}`", buffer.size, buffer.name)).into());
        }
        Ok(())
    }

    /// The same, for the numbers that an indirect command takes.
    pub fn require_counts(&self, span: &Span, at: Address, bytes: u64) -> Result<()> {
        if !at.offset.is_multiple_of(4) {
            return Err(span.error(format!("indirect counts start at a multiple of 4, not at {}", at.offset)).into());
        }
        self.require(span, at, bytes, "reads its counts")
    }

    /// Each command has `size` bytes.
    pub fn require_commands(&self, span: &Span, indirect: Indirect, size: u32) -> Result<()> {
        if indirect.stride < size || !indirect.stride.is_multiple_of(4) {
            let message = format!("the `stride` of these commands is a multiple of 4, from {size} up");
            return Err(span.error(message).into());
        }
        let before_last = u64::from(indirect.draws.saturating_sub(1)) * u64::from(indirect.stride);
        self.require_counts(span, indirect.commands, before_last + u64::from(size))?;
        indirect.count.into_iter().try_for_each(|count| self.require_counts(span, count, 4))
    }

    /// Takes note of a draw or dispatch, whose pointers must all lead somewhere.
    pub fn note_inputs(&mut self, span: &Span, names: &Rc<Names>, inputs: &Inputs) -> Result<()> {
        for binding in &inputs.bindings {
            for feed in binding.elements.values() {
                if let (Feed::Buffer(view), Some(&resource)) = (&feed.value, binding.resources.first()) {
                    self.last_bound
                        .insert(view.buffer, BoundAs { names: Rc::clone(names), resource, start: view.start() });
                }
            }
        }
        if self.scene.rules.strictness == Strictness::Strict {
            self.pointers.check(span, names, inputs)?;
        }
        Ok(())
    }
}
