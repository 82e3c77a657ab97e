//! A plan as far as it has been made, its images and pipelines aside.

use vk_sync::AccessType;

use super::buffers::Buffers;
use super::needs::Needs;
use super::{BufferIndex, Command, Level, Object, Op};
use crate::emitter::source::Span;

/// The accesses of the op being planned.
pub(super) type Accesses = Vec<(Object, AccessType)>;

pub(super) struct Draft<'a> {
    pub needs: Needs<'a>,
    pub buffers: Buffers<'a>,
    pub ops: Vec<Op>,
}

impl Draft<'_> {
    pub fn push(&mut self, span: &Span, accesses: Accesses, command: Command) {
        self.ops.push(Op { span: span.clone(), accesses, command });
    }

    /// Adds a command that copies from one object to another.
    pub fn transfer(&mut self, span: &Span, from: Object, to: Object, command: Command) {
        self.push(span, vec![(from, AccessType::TransferRead), (to, AccessType::TransferWrite)], command);
    }

    pub fn upload(&mut self, span: &Span, from: BufferIndex, to: Level) {
        self.transfer(span, Object::Buffer(from), Object::Image(to.image), Command::Upload { from, to });
    }
}
