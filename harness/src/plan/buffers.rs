//! Makes the scene's buffers as ops first use them, and those that the plan needs itself.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::BufferUsageFlags as Usage;

use super::{AddressPatch, BufferIndex, BufferPlan, Result};
use crate::scene::{Address, BufferId, MAX_RESOURCE_BYTES, Scene};

/// One element of one binding of one step, by their indices.
pub(super) type BlockKey = (usize, usize, u32);

pub(super) struct Buffers<'a> {
    scene: &'a Scene,
    pub plans: Vec<BufferPlan>,
    /// Those that a device address points into.
    pub addressed: Vec<BufferIndex>,
    declared: HashMap<BufferId, BufferIndex>,
    /// Buffers that nothing writes, by usage and contents.
    constants: HashMap<(Usage, Arc<Vec<u8>>), BufferIndex>,
    /// Buffers that copies of images pass through, by size.
    stagings: HashMap<u64, BufferIndex>,
    /// Blocks that may change, and so belong to one step in all its frames.
    blocks: HashMap<BlockKey, BufferIndex>,
}

impl<'a> Buffers<'a> {
    pub fn new(scene: &'a Scene) -> Result<Self> {
        let mut buffers = Self {
            scene,
            plans: Vec::new(),
            addressed: Vec::new(),
            declared: HashMap::new(),
            constants: HashMap::new(),
            stagings: HashMap::new(),
            blocks: HashMap::new(),
        };
        for stored in &scene.addresses {
            // With this usage, its data does not count as fixed.
            let holder = buffers.declared(stored.at.buffer, Usage::TRANSFER_DST)?;
            let patch = buffers.patch(stored.at.offset, stored.to)?;
            buffers.plans[holder.0].addresses.push(patch);
        }
        Ok(buffers)
    }

    /// One of the scene's buffers, with a further usage.
    pub fn declared(&mut self, id: BufferId, usage: Usage) -> Result<BufferIndex> {
        let declared = &self.scene[id];
        if declared.size > MAX_RESOURCE_BYTES {
            let message = format!("`{}` is larger than the limit of {} MiB", declared.name, MAX_RESOURCE_BYTES >> 20);
            return Err(declared.span.error(message).into());
        }
        let index = match self.declared.get(&id) {
            Some(known) => *known,
            None => self.add(BufferPlan::new(&declared.name, declared.size, Arc::clone(&declared.data), usage)),
        };
        self.declared.insert(id, index);
        self.plans[index.0].usage |= usage;
        Ok(index)
    }

    pub fn size_of(&self, id: BufferId) -> u64 {
        self.scene[id].size
    }

    /// What puts an address at `offset` of some bytes.
    pub fn patch(&mut self, offset: u64, address: Option<Address>) -> Result<AddressPatch> {
        let Some(address) = address else { return Ok(AddressPatch { offset, to: None }) };
        let buffer = self.declared(address.buffer, Usage::SHADER_DEVICE_ADDRESS | Usage::STORAGE_BUFFER)?;
        if !self.addressed.contains(&buffer) {
            self.addressed.push(buffer);
        }
        Ok(AddressPatch { offset, to: Some((buffer, address.offset)) })
    }

    pub fn add(&mut self, plan: BufferPlan) -> BufferIndex {
        self.plans.push(plan);
        BufferIndex(self.plans.len() - 1)
    }

    /// The buffer of a block, which is `plan` when its step first asks.
    pub fn block(&mut self, key: BlockKey, plan: BufferPlan) -> BufferIndex {
        let index = self.blocks.get(&key).copied().unwrap_or_else(|| self.add(plan));
        self.blocks.insert(key, index);
        index
    }

    /// A buffer to copy into and then out of, shared by all copies of one size.
    pub fn staging(&mut self, size: u64) -> BufferIndex {
        let plan = || BufferPlan::new("copy", size, Arc::default(), Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let index = self.stagings.get(&size).copied().unwrap_or_else(|| self.add(plan()));
        self.stagings.insert(size, index);
        index
    }

    /// A buffer that nothing writes, shared by all that need the same bytes.
    pub fn constant(&mut self, name: &str, data: Vec<u8>, usage: Usage) -> BufferIndex {
        let key = (usage, Arc::new(data));
        if let Some(known) = self.constants.get(&key) {
            return *known;
        }
        let index = self.add(BufferPlan::new(name, key.1.len() as u64, Arc::clone(&key.1), usage));
        self.constants.insert(key, index);
        index
    }
}
