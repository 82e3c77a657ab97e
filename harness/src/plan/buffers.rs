//! Makes the scene's buffers as steps first use them, and those that the planner needs itself.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;

use super::{BufferIndex, BufferPlan, Planner, Result};
use crate::emitter::source::Span;
use crate::scene::{BufferId, MAX_RESOURCE_BYTES, ProgramId};

#[derive(Default)]
pub(super) struct Buffers {
    made: HashMap<BufferId, BufferIndex>,
    /// Buffers that nothing writes, by usage and contents.
    constants: HashMap<(vk::BufferUsageFlags, Arc<Vec<u8>>), BufferIndex>,
    /// Buffers that copies of images pass through, by size.
    stagings: HashMap<u64, BufferIndex>,
    /// The program, resource and offset that each buffer was last bound as.
    pub(super) bound_as: HashMap<BufferId, (ProgramId, usize, u64)>,
}

impl Planner<'_> {
    pub(super) fn buffer(&mut self, id: BufferId, usage: vk::BufferUsageFlags) -> Result<BufferIndex> {
        let declared = &self.scene.buffers[id.0];
        if declared.size > MAX_RESOURCE_BYTES {
            let message = format!("`{}` is larger than the limit of {} MiB", declared.name, MAX_RESOURCE_BYTES >> 20);
            return Err(declared.span.error(message).into());
        }
        let index = *self.buffers.made.entry(id).or_insert_with(|| {
            let (name, data) = (declared.name.clone(), Arc::clone(&declared.data));
            self.plan.buffers.push(BufferPlan {
                name,
                size: declared.size,
                data,
                usage: vk::BufferUsageFlags::empty(),
            });
            BufferIndex(self.plan.buffers.len() - 1)
        });
        self.plan.buffers[index.0].usage |= usage;
        Ok(index)
    }

    /// A buffer that the scene does not declare.
    pub(super) fn scratch(
        &mut self,
        name: &str,
        size: u64,
        data: impl Into<Arc<Vec<u8>>>,
        usage: vk::BufferUsageFlags,
    ) -> BufferIndex {
        self.plan.buffers.push(BufferPlan { name: name.into(), size, data: data.into(), usage });
        BufferIndex(self.plan.buffers.len() - 1)
    }

    /// A buffer to copy into and then out of, shared by all copies of one size.
    pub(super) fn staging(&mut self, size: u64) -> BufferIndex {
        if let Some(known) = self.buffers.stagings.get(&size) {
            return *known;
        }
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let index = self.scratch("copy", size, Vec::new(), usage);
        self.buffers.stagings.insert(size, index);
        index
    }

    /// A buffer that nothing writes, shared by all that need the same bytes.
    pub(super) fn constant(&mut self, name: &str, data: Vec<u8>, usage: vk::BufferUsageFlags) -> BufferIndex {
        let key = (usage, Arc::new(data));
        if let Some(known) = self.buffers.constants.get(&key) {
            return *known;
        }
        let index = self.scratch(name, key.1.len() as u64, Arc::clone(&key.1), usage);
        self.buffers.constants.insert(key, index);
        index
    }

    pub(super) fn write(&mut self, span: &Span, id: BufferId, offset: u64, bytes: &[u8]) -> Result<()> {
        let (declared, size) = (&self.scene.buffers[id.0], bytes.len() as u64);
        if offset.saturating_add(size) > declared.size {
            return Err(span
                .error(format!("this writes past the {} bytes of `{}`", declared.size, declared.name))
                .into());
        }
        let index = self.buffer(id, vk::BufferUsageFlags::empty())?;
        let buffer = &mut self.plan.buffers[index.0];
        if buffer.usage.is_empty() {
            // Nothing has used it yet, so the bytes can be there from the start.
            let (data, range) = (Arc::make_mut(&mut buffer.data), offset as usize..(offset + size) as usize);
            data.resize(data.len().max(range.end), 0);
            data[range].copy_from_slice(bytes);
            return Ok(());
        }
        let staged = self.constant(&declared.name, bytes.to_vec(), vk::BufferUsageFlags::TRANSFER_SRC);
        self.copy_into(span, staged, id, offset, size)
    }
}
