//! A plan as far as it has been made, its images and pipelines aside.

use vk_sync::AccessType;

use super::buffers::Buffers;
use super::needs::Needs;
use super::rays::Structures;
use super::{BufferIndex, Command, Level, Object, Op, Result, StructureIndex};
use crate::emitter::source::Span;
use crate::scene::TopLevelId;

/// The accesses of the op being planned.
pub(super) type Accesses = Vec<(Object, AccessType)>;

pub(super) struct Draft<'a> {
    pub needs: Needs<'a>,
    pub buffers: Buffers<'a>,
    pub structures: Structures<'a>,
    pub ops: Vec<Op>,
}

impl Draft<'_> {
    pub fn push(&mut self, span: &Span, accesses: Accesses, command: Command) {
        self.ops.push(Op { span: span.clone(), accesses, command, timer: None });
    }

    /// A top-level acceleration structure, built from what its buffers hold by now.
    pub fn structure(&mut self, span: &Span, id: TopLevelId) -> Result<StructureIndex> {
        let (index, builds) = self.structures.top_level(&mut self.needs, &mut self.buffers, id)?;
        builds.into_iter().for_each(|(accesses, command)| self.push(span, accesses, command));
        Ok(index)
    }

    /// Adds a command that copies from one object to another.
    pub fn transfer(&mut self, span: &Span, from: Object, to: Object, command: Command) {
        self.push(span, vec![(from, AccessType::TransferRead), (to, AccessType::TransferWrite)], command);
    }

    pub fn upload(&mut self, span: &Span, from: BufferIndex, to: Level) {
        self.transfer(span, Object::Buffer(from), Object::Image(to.image), Command::Upload { from, to });
    }
}
