//! Command buffers, semaphores and debug names.

use ash::vk::{self, Handle};

use super::Allocator;
use crate::ffi::{array, find, string};
use crate::process::lock;
use crate::track::Objects;
use crate::track::commands::CommandBuffer;

hooks! { |device, tracked|
    fn vkAllocateCommandBuffers(
        handle: vk::Device, info: *const vk::CommandBufferAllocateInfo<'_>, buffers: *mut vk::CommandBuffer
    ) -> vk::Result => {
        for &buffer in array(buffers, (*info).command_buffer_count) {
            tracked
                .command_buffers
                .0
                .insert(buffer, CommandBuffer { pool: (*info).command_pool, ..Default::default() });
        }
    }
    fn vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result => {
        if let Some(buffer) = tracked.command_buffers.0.get_mut(&buffer) {
            buffer.reset();
        }
    }
    fn vkFreeCommandBuffers(
        handle: vk::Device, pool: vk::CommandPool, count: u32, buffers: *const vk::CommandBuffer
    ) => {
        for buffer in array(buffers, count) {
            tracked.command_buffers.0.remove(buffer);
        }
    }
    fn vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator) => {
        tracked.command_buffers.0.retain(|_, buffer| buffer.pool != pool);
    }

    fn vkCreateSemaphore(
        handle: vk::Device,
        info: *const vk::SemaphoreCreateInfo<'_>,
        allocator: Allocator,
        semaphore: *mut vk::Semaphore
    ) -> vk::Result => {
        let ty = find::<vk::SemaphoreTypeCreateInfo<'_>>((*info).p_next).map(|info| info.semaphore_type);
        if ty == Some(vk::SemaphoreType::TIMELINE) {
            tracked.objects.timelines.insert(*semaphore);
        }
    }
    fn vkDestroySemaphore(handle: vk::Device, semaphore: vk::Semaphore, allocator: Allocator) => {
        tracked.objects.timelines.remove(&semaphore);
    }

    fn vkSetDebugUtilsObjectNameEXT(
        handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT<'_>
    ) -> vk::Result => {
        set_name(
            &mut tracked.objects,
            (*info).object_type,
            (*info).object_handle,
            portable(string((*info).p_object_name)),
        );
    }
}

/// A name with no folder of this machine in it.
pub fn portable(name: String) -> String {
    match name.rsplit_once('/') {
        Some((_, file)) if name.starts_with('/') => file.into(),
        _ => name,
    }
}

fn set_name(objects: &mut Objects, ty: vk::ObjectType, raw: u64, name: String) -> Option<()> {
    match ty {
        vk::ObjectType::BUFFER => objects.buffer_mut(Handle::from_raw(raw))?.name = name,
        vk::ObjectType::IMAGE => objects.image_mut(Handle::from_raw(raw))?.description.name = name,
        vk::ObjectType::SHADER_MODULE => *lock(&objects.modules.get(&Handle::from_raw(raw))?.name) = name,
        vk::ObjectType::PIPELINE => *lock(&objects.pipelines.get(&Handle::from_raw(raw))?.name) = name,
        _ => {}
    }
    Some(())
}
