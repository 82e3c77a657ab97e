//! One draw or dispatch of a plan that is being edited, and the copies that it is given.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ash::vk::BufferUsageFlags as Usage;
use vk_sync::AccessType;

use crate::audit::subject::Entry;
use crate::plan::{Advance, Bindings, BufferIndex, BufferPlan, Command, DrawCall, Object, Op, Plan};

/// Why an edit cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::audit::coverage) enum Obstacle {
    /// The call has no such thing, or the two cannot stand in each other's place.
    NothingThere,
    /// A copy would lack the addresses that the device has written, and the shader would follow null.
    WrittenAddresses,
    /// The shader could reach past a buffer or an array of descriptors.
    OutOfBounds,
}

pub(super) type Edited<T = ()> = Result<T, Obstacle>;

/// For what a call may lack.
pub(super) fn there<T>(found: Option<T>) -> Edited<T> {
    found.ok_or(Obstacle::NothingThere)
}

/// What becomes of the buffers of the plan before any edit.
pub(super) struct Original<'a> {
    /// Those that a step writes.
    pub written: HashSet<BufferIndex>,
    /// The numbers of each that change from frame to frame.
    pub advances: HashMap<BufferIndex, &'a [Advance]>,
}

impl<'a> Original<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let mut original = Self { written: HashSet::new(), advances: HashMap::new() };
        for op in &plan.ops {
            if let Command::Advance { buffer, advances } = &op.command {
                original.advances.insert(*buffer, advances);
                continue;
            }
            for access in &op.accesses {
                if let (Object::Buffer(buffer), AccessType::TransferWrite | AccessType::AnyShaderWrite) = access {
                    original.written.insert(*buffer);
                }
            }
        }
        original
    }
}

pub(super) struct Call<'a> {
    pub plan: &'a mut Plan,
    pub op: Op,
    /// What must run before it.
    pub before: Vec<Op>,
    pub original: &'a Original<'a>,
    /// The index of what has been put in the place of each part of an object. The calls of a pass share it.
    pub substitutes: &'a mut HashMap<(Object, u64), usize>,
}

impl Call<'_> {
    pub fn bindings(&mut self) -> Edited<&mut Bindings> {
        there(self.op.command.bindings_mut())
    }

    pub fn draw(&mut self) -> Edited<&mut DrawCall> {
        there(if let Command::Draw(draw) = &mut self.op.command { Some(draw) } else { None })
    }

    /// An index into the pipeline's bindings.
    pub fn binding(&mut self, entry: &Entry) -> Edited<usize> {
        let pipeline = self.bindings()?.pipeline;
        there(self.plan.pipelines[pipeline].bindings.iter().position(|own| Some((own.set, own.binding)) == entry.at))
    }

    /// Adds a buffer like `old`, which this call uses in the same ways.
    pub fn add_buffer(&mut self, old: BufferIndex, data: Arc<Vec<u8>>) -> BufferIndex {
        self.plan.buffers.push(BufferPlan { data, ..self.plan.buffers[old.0].clone() });
        let new = BufferIndex(self.plan.buffers.len() - 1);
        self.use_alike(Object::Buffer(old), Object::Buffer(new));
        new
    }

    /// A buffer in the place of `old`, made once for the pass and each `part`. What the pass writes to it is lost.
    pub fn other_buffer(&mut self, old: BufferIndex, part: u64, change: impl FnOnce(&mut [u8])) -> BufferIndex {
        if let Some(&known) = self.substitutes.get(&(Object::Buffer(old), part)) {
            self.use_alike(Object::Buffer(old), Object::Buffer(BufferIndex(known)));
            return BufferIndex(known);
        }
        let BufferPlan { data, size, .. } = &self.plan.buffers[old.0];
        let mut data = data.to_vec();
        data.resize(*size as usize, 0);
        change(&mut data);
        let new = self.add_buffer(old, data.into());
        self.substitutes.insert((Object::Buffer(old), part), new.0);
        new
    }

    pub fn use_alike(&mut self, old: Object, new: Object) {
        let accesses = self.op.accesses.iter().filter(|(object, _)| *object == old);
        self.op.accesses.extend(accesses.map(|(_, access)| (new, *access)).collect::<Vec<_>>());
    }

    pub fn run_before(&mut self, accesses: Vec<(Object, AccessType)>, command: Command) {
        self.before.push(Op { span: self.op.span.clone(), accesses, command, timer: None });
    }

    /// Copies all of a buffer before the call.
    pub fn copy(&mut self, from: BufferIndex, to: BufferIndex, to_offset: u64) {
        self.plan.buffers[from.0].usage |= Usage::TRANSFER_SRC;
        self.plan.buffers[to.0].usage |= Usage::TRANSFER_DST;
        let accesses =
            vec![(Object::Buffer(from), AccessType::TransferRead), (Object::Buffer(to), AccessType::TransferWrite)];
        self.run_before(accesses, Command::CopyBuffer { from, to, to_offset, size: self.plan.buffers[from.0].size });
    }
}
