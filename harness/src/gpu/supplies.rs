//! The pools and the fence that any submission needs. They are reset, not remade, between
//! cases: on a GPU each costs a call into the kernel, which threads make one at a time.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ash::vk;

use super::arena::Arena;
use super::device::Device;
use super::stopwatch::Stopwatch;
use super::{GpuError, called};
use crate::plan::LayoutBinding;

/// The kept pool holds this many sets, and as many descriptors of each type.
const DESCRIPTORS: u32 = 256;
/// The types of descriptor that it holds: those of Vulkan 1.0.
const POOLED_TYPES: RangeInclusive<i32> =
    vk::DescriptorType::SAMPLER.as_raw()..=vk::DescriptorType::INPUT_ATTACHMENT.as_raw();

pub(super) struct Supplies {
    pub(super) commands: vk::CommandBuffer,
    pub(super) fence: vk::Fence,
    pub(super) stopwatch: Stopwatch,
    command_pool: vk::CommandPool,
    descriptor_pool: vk::DescriptorPool,
    /// Sets and descriptors that the pool can still give, whatever their types.
    room: u32,
    arena: Arena,
}

impl Supplies {
    pub(super) fn new(device: &Arc<Device>) -> Result<Self, GpuError> {
        let mut arena = Arena::new(device);
        let (command_pool, commands) = arena.command_buffer()?;
        let sizes = POOLED_TYPES.map(|ty| (vk::DescriptorType::from_raw(ty), DESCRIPTORS));
        let descriptor_pool = create_pool(&mut arena, DESCRIPTORS, sizes)?;
        let fence = arena.fence(&vk::FenceCreateInfo::default())?;
        Ok(Self {
            commands,
            fence,
            stopwatch: Stopwatch::new(device),
            command_pool,
            descriptor_pool,
            room: DESCRIPTORS,
            arena,
        })
    }

    /// Forgets the last submission, which has finished.
    pub(super) fn reset(&mut self) -> Result<(), GpuError> {
        let device = &self.arena.device.raw;
        // SAFETY: nothing from these pools is in flight, and their one user is this thread.
        unsafe {
            device.reset_command_pool(self.command_pool, Default::default()).map_err(called("vkResetCommandPool"))?;
            if std::mem::replace(&mut self.room, DESCRIPTORS) < DESCRIPTORS {
                device
                    .reset_descriptor_pool(self.descriptor_pool, Default::default())
                    .map_err(called("vkResetDescriptorPool"))?;
            }
        }
        Ok(())
    }

    /// Sets that last until the next reset. If the kept pool cannot give them, `overflow` owns one of their own.
    pub(super) fn descriptor_sets(
        &mut self,
        bindings: &[LayoutBinding],
        layouts: &[vk::DescriptorSetLayout],
        overflow: &mut Arena,
    ) -> Result<Vec<vk::DescriptorSet>, GpuError> {
        if layouts.is_empty() {
            return Ok(Vec::new());
        }
        let needed = bindings.iter().fold(layouts.len() as u32, |sum, binding| sum.saturating_add(binding.count));
        let has_types = bindings.iter().all(|binding| POOLED_TYPES.contains(&binding.ty.as_raw()));
        let pool = match self.room.checked_sub(needed).filter(|_| has_types) {
            Some(room) => {
                self.room = room;
                self.descriptor_pool
            }
            None => {
                create_pool(overflow, layouts.len() as u32, bindings.iter().map(|binding| (binding.ty, binding.count)))?
            }
        };
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts);
        // SAFETY: the pool has room, and frees its sets when it is reset or destroyed.
        unsafe { self.arena.device.raw.allocate_descriptor_sets(&info) }.map_err(called("vkAllocateDescriptorSets"))
    }
}

fn create_pool(
    arena: &mut Arena,
    sets: u32,
    sizes: impl Iterator<Item = (vk::DescriptorType, u32)>,
) -> Result<vk::DescriptorPool, GpuError> {
    let sizes: Vec<_> = sizes.map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
    arena.descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(sets).pool_sizes(&sizes))
}
