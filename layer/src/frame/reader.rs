//! Copies the program's buffers and images to the host, on the program's own queue, and leaves them as they were.

use std::slice;

use ash::prelude::VkResult;
use ash::vk;

use super::Fault;
use crate::format::{self, Block, Subresource};
use crate::hooks::Device;
use crate::loader::adopt;
use crate::track::Image;

/// How long the device may take over one of the program's batches, in nanoseconds.
const PATIENCE: u64 = 120_000_000_000;
/// A multiple of every size of texel block.
const ALIGNMENT: u64 = 96;

pub struct Reader<'a> {
    pub device: &'a Device,
    pub queue: vk::Queue,
    pub family: u32,
    /// The binary semaphores that the program's next batch waits on. Each read waits on them, and signals them again.
    pub waits: Vec<vk::Semaphore>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Bytes(vk::Buffer, [u64; 2]),
    Texels(&'a Image, Subresource),
}

impl Source<'_> {
    fn size(self) -> u64 {
        match self {
            Self::Bytes(_, [start, end]) => end - start,
            Self::Texels(Image { description, .. }, Subresource { aspect, level, .. }) => {
                Block::of(description.format.0, aspect).map_or(0, |block| block.packed(description.level_extent(level)))
            }
        }
    }
}

/// The objects of one read.
struct Scratch<'a> {
    device: &'a ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    pool: vk::CommandPool,
    fence: vk::Fence,
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // SAFETY: each is null or ours alone, and a `Scratch` whose work has not finished is never dropped.
        unsafe {
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

impl Reader<'_> {
    /// The bytes of each source, once all that is on the queue has finished.
    pub fn read(&self, sources: &[Source<'_>]) -> Result<Vec<Vec<u8>>, Fault> {
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        self.run(sources).map_err(Fault::Device)
    }

    /// Waits until all that is on the queue has finished.
    pub fn finish(&self) -> Result<(), Fault> {
        self.run(&[]).map(drop).map_err(Fault::Device)
    }

    fn run(&self, sources: &[Source<'_>]) -> VkResult<Vec<Vec<u8>>> {
        let device = &self.device.raw;
        let mut size = 0;
        let mut offsets = Vec::new();
        for source in sources {
            offsets.push(size);
            size = (size + source.size()).next_multiple_of(ALIGNMENT);
        }
        let scratch = self.scratch(size.max(ALIGNMENT))?;
        let allocation = vk::CommandBufferAllocateInfo::default().command_pool(scratch.pool).command_buffer_count(1);
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; self.waits.len()];
        // SAFETY: the program is inside a call on this queue, so nothing else uses it, and the device's lock keeps
        // the sources from being destroyed. The mapping holds every source, and is read after the fence.
        unsafe {
            let commands = device.allocate_command_buffers(&allocation)?[0];
            adopt(device.handle(), commands);
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            self.barrier(commands, vk::PipelineStageFlags::ALL_COMMANDS, &[]);
            for (&source, &offset) in sources.iter().zip(&offsets) {
                self.copy(commands, source, scratch.buffer, offset);
            }
            self.barrier(commands, vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST, &[]);
            device.end_command_buffer(commands)?;
            let submit = vk::SubmitInfo::default()
                .wait_semaphores(&self.waits)
                .wait_dst_stage_mask(&stages)
                .command_buffers(slice::from_ref(&commands))
                .signal_semaphores(&self.waits);
            device.queue_submit(self.queue, &[submit], scratch.fence)?;
            if let Err(error) = device.wait_for_fences(&[scratch.fence], true, PATIENCE) {
                std::mem::forget(scratch);
                return Err(error);
            }
            let mapped =
                device.map_memory(scratch.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
            let bytes = |(source, &offset): (&Source<'_>, &u64)| {
                slice::from_raw_parts(mapped.add(offset as usize), source.size() as usize).to_vec()
            };
            Ok(sources.iter().zip(&offsets).map(bytes).collect())
        }
    }

    fn scratch(&self, size: u64) -> VkResult<Scratch<'_>> {
        use vk::MemoryPropertyFlags as Memory;
        let device = &self.device.raw;
        let mut scratch = Scratch {
            device,
            buffer: vk::Buffer::null(),
            memory: vk::DeviceMemory::null(),
            pool: vk::CommandPool::null(),
            fence: vk::Fence::null(),
        };
        // SAFETY: the create infos are complete, and the memory is chosen by the buffer's requirements.
        unsafe {
            scratch.buffer = device.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST),
                None,
            )?;
            let needs = device.get_buffer_memory_requirements(scratch.buffer);
            let types = (0..).zip(self.device.memory.memory_types_as_slice());
            let (index, _) = types
                .filter(|(index, ty)| {
                    needs.memory_type_bits >> index & 1 == 1
                        && ty.property_flags.contains(Memory::HOST_VISIBLE | Memory::HOST_COHERENT)
                })
                .min_by_key(|(_, ty)| !ty.property_flags.contains(Memory::HOST_CACHED))
                .ok_or(vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
            scratch.memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index),
                None,
            )?;
            device.bind_buffer_memory(scratch.buffer, scratch.memory, 0)?;
            scratch.pool = device
                .create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(self.family), None)?;
            scratch.fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
        }
        Ok(scratch)
    }

    /// Orders everything before it against `after`.
    ///
    /// # Safety
    /// `commands` is recording, and `images` are valid.
    unsafe fn barrier(
        &self,
        commands: vk::CommandBuffer,
        after: vk::PipelineStageFlags,
        images: &[vk::ImageMemoryBarrier<'_>],
    ) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the caller's promise.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(commands, before, after, Default::default(), &[memory], &[], images)
        };
    }

    /// # Safety
    /// `commands` is recording, `source` is live and readable, and `to` has room for it at `offset`.
    unsafe fn copy(&self, commands: vk::CommandBuffer, source: Source<'_>, to: vk::Buffer, offset: u64) {
        let device = &self.device.raw;
        let (image, subresource) = match source {
            Source::Texels(image, subresource) => (image, subresource),
            Source::Bytes(from, [start, end]) => {
                let region = vk::BufferCopy { src_offset: start, dst_offset: offset, size: end - start };
                // SAFETY: the caller's promise.
                return unsafe { device.cmd_copy_buffer(commands, from, to, &[region]) };
            }
        };
        let Subresource { aspect, level, layer } = subresource;
        let own = image.condition(subresource).layout;
        let [width, height, depth] = image.description.level_extent(level);
        let region = vk::BufferImageCopy::default()
            .buffer_offset(offset)
            .image_subresource(vk::ImageSubresourceLayers {
                aspect_mask: aspect,
                mip_level: level,
                base_array_layer: layer,
                layer_count: 1,
            })
            .image_extent(vk::Extent3D { width, height, depth });
        // Depth and stencil change layout together, unless the program itself has set them apart.
        let all = format::aspects(image.description.format.0);
        let sibling = Subresource { aspect: all & !aspect, ..subresource };
        let aspect_mask = if all != aspect && image.condition(sibling).layout == own { all } else { aspect };
        let range = vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level: level,
            level_count: 1,
            base_array_layer: layer,
            layer_count: 1,
        };
        let transition = |from, to| {
            vk::ImageMemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
                .old_layout(from)
                .new_layout(to)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(image.handle)
                .subresource_range(range)
        };
        // No image can return to its initial layout. A linear one lies the same in the general layout.
        let is_initial = matches!(own, vk::ImageLayout::PREINITIALIZED | vk::ImageLayout::UNDEFINED);
        let restored = if is_initial { vk::ImageLayout::GENERAL } else { own };
        let readable = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
        // SAFETY: the caller's promise, and the layout is the one that the submitted work has left.
        unsafe {
            self.barrier(commands, vk::PipelineStageFlags::ALL_COMMANDS, &[transition(own, readable)]);
            device.cmd_copy_image_to_buffer(commands, image.handle, readable, to, &[region]);
            self.barrier(commands, vk::PipelineStageFlags::ALL_COMMANDS, &[transition(readable, restored)]);
        }
    }
}
