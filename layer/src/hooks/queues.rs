//! Submits and presents. In a chosen frame each batch is submitted alone, between the reads that record it.

use std::slice;

use ash::vk;

use super::{DEVICES, Device, Hook, Tracked};
use crate::ffi::{array, find};
use crate::frame::{Fault, Frame, Reader, Submit};
use crate::process::{chosen_frame, end_frame, guarded, lock};

pub const HOOKS: &[Hook] = &[
    Hook { names: &["vkGetDeviceQueue"], function: get_queue as _ },
    Hook { names: &["vkGetDeviceQueue2"], function: get_queue2 as _ },
    Hook { names: &["vkGetBufferDeviceAddress", "vkGetBufferDeviceAddressKHR"], function: get_address as _ },
    Hook { names: &["vkQueueSubmit"], function: submit as _ },
    Hook { names: &["vkQueueSubmit2", "vkQueueSubmit2KHR"], function: submit2 as _ },
    Hook { names: &["vkQueuePresentKHR"], function: present as _ },
];

/// How long a batch may wait for a timeline semaphore that another thread has yet to signal, in nanoseconds.
const TIMELINE_PATIENCE: u64 = 20_000_000_000;

unsafe extern "system" fn get_queue(handle: vk::Device, family: u32, index: u32, queue: *mut vk::Queue) {
    // SAFETY: the arguments are those of `vkGetDeviceQueue`.
    unsafe {
        let Some(device) = DEVICES.get(handle) else { return };
        *queue = device.raw.get_device_queue(family, index);
        lock(&device.tracked).objects.queues.entry(*queue).or_default().family = family;
    }
}

unsafe extern "system" fn get_queue2(handle: vk::Device, info: &vk::DeviceQueueInfo2<'_>, queue: *mut vk::Queue) {
    // SAFETY: the arguments are those of `vkGetDeviceQueue2`.
    unsafe {
        let Some(device) = DEVICES.get(handle) else { return };
        *queue = device.raw.get_device_queue2(info);
        lock(&device.tracked).objects.queues.entry(*queue).or_default().family = info.queue_family_index;
    }
}

unsafe extern "system" fn get_address(handle: vk::Device, info: &vk::BufferDeviceAddressInfo<'_>) -> u64 {
    // SAFETY: the arguments are those of `vkGetBufferDeviceAddress`.
    let Some(device) = (unsafe { DEVICES.get(handle) }) else { return 0 };
    // SAFETY: likewise.
    let address = unsafe { device.raw.get_buffer_device_address(info) };
    if let Some(buffer) = lock(&device.tracked).objects.buffer_mut(info.buffer) {
        buffer.address = Some(address);
    }
    address
}

/// What the two versions of a submit have in common.
struct Batch {
    /// With the value, which only a timeline semaphore heeds.
    waits: Vec<(vk::Semaphore, u64)>,
    buffers: Vec<vk::CommandBuffer>,
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkQueueSubmit`.
    unsafe {
        let Some(device) = DEVICES.get(queue) else { return vk::Result::ERROR_UNKNOWN };
        let batch = |info: &vk::SubmitInfo<'_>| {
            let timeline = find::<vk::TimelineSemaphoreSubmitInfo<'_>>(info.p_next);
            let values =
                timeline.map_or(&[][..], |info| array(info.p_wait_semaphore_values, info.wait_semaphore_value_count));
            let values = values.iter().copied().chain(std::iter::repeat(0));
            Batch {
                waits: array(info.p_wait_semaphores, info.wait_semaphore_count).iter().copied().zip(values).collect(),
                buffers: array(info.p_command_buffers, info.command_buffer_count).to_vec(),
            }
        };
        submit_all(&device, queue, array(infos, count), fence, batch, |infos, fence| {
            device.raw.queue_submit(queue, infos, fence)
        })
    }
}

unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are those of `vkQueueSubmit2`.
    unsafe {
        let Some(device) = DEVICES.get(queue) else { return vk::Result::ERROR_UNKNOWN };
        let batch = |info: &vk::SubmitInfo2<'_>| {
            let waits = array(info.p_wait_semaphore_infos, info.wait_semaphore_info_count);
            let buffers = array(info.p_command_buffer_infos, info.command_buffer_info_count);
            Batch {
                waits: waits.iter().map(|wait| (wait.semaphore, wait.value)).collect(),
                buffers: buffers.iter().map(|info| info.command_buffer).collect(),
            }
        };
        submit_all(&device, queue, array(infos, count), fence, batch, |infos, fence| {
            device.raw.queue_submit2(queue, infos, fence)
        })
    }
}

fn submit_all<Info>(
    device: &Device,
    queue: vk::Queue,
    infos: &[Info],
    fence: vk::Fence,
    batch: impl Fn(&Info) -> Batch,
    send: impl Fn(&[Info], vk::Fence) -> Result<(), vk::Result>,
) -> vk::Result {
    let result = if chosen_frame().is_none() || infos.is_empty() {
        guarded("vkQueueSubmit", || {
            let Tracked { objects, command_buffers, .. } = &mut *lock(&device.tracked);
            infos.iter().for_each(|info| objects.follow(queue, command_buffers, &batch(info).buffers));
        });
        send(infos, fence)
    } else {
        infos.iter().enumerate().try_for_each(|(index, info)| {
            let fence = if index + 1 == infos.len() { fence } else { vk::Fence::null() };
            record(device, queue, &batch(info), || send(slice::from_ref(info), fence))
        })
    };
    result.err().unwrap_or(vk::Result::SUCCESS)
}

/// The frame that is being recorded, if this one is chosen.
fn current(frame: &mut Option<Frame>) -> Option<&mut Frame> {
    let (request, number) = chosen_frame()?;
    frame.take_if(|frame| frame.number != number);
    Some(frame.get_or_insert_with(|| Frame::new(request, number)))
}

/// Waits on the host for the timeline semaphores among `waits`, and returns the others. Nothing is locked meanwhile.
fn await_timelines(device: &Device, waits: &[(vk::Semaphore, u64)]) -> Result<Vec<vk::Semaphore>, Fault> {
    let (timelines, binaries): (Vec<_>, Vec<_>) = {
        let tracked = lock(&device.tracked);
        waits.iter().partition(|(semaphore, _)| tracked.objects.timelines.contains(semaphore))
    };
    for &(semaphore, value) in timelines {
        let info =
            vk::SemaphoreWaitInfo::default().semaphores(slice::from_ref(&semaphore)).values(slice::from_ref(&value));
        // SAFETY: the program is about to wait on this semaphore, so it is live and the device has the function.
        let waited = unsafe { device.raw.wait_semaphores(&info, TIMELINE_PATIENCE) };
        waited
            .map_err(|_| Fault::Unrecordable("a submit that waits for a timeline value which a later one signals"))?;
    }
    Ok(binaries.into_iter().map(|&(semaphore, _)| semaphore).collect())
}

fn record(
    device: &Device,
    queue: vk::Queue,
    batch: &Batch,
    send: impl FnOnce() -> Result<(), vk::Result>,
) -> Result<(), vk::Result> {
    if batch.buffers.is_empty() {
        return send();
    }
    let waits = await_timelines(device, &batch.waits);
    let Tracked { objects, command_buffers, frame } = &mut *lock(&device.tracked);
    let family = objects.queues.entry(queue).or_default().family;
    let mut frame = current(frame);
    let started = guarded("vkQueueSubmit", || {
        let started = frame.as_mut().and_then(|frame| {
            frame.attempt(|frame| {
                let reader = Reader { device, queue, family, waits: waits? };
                let submit = Submit { objects, command_buffers, queue, buffers: &batch.buffers };
                frame.before_submit(&submit, &reader)
            })
        });
        objects.follow(queue, command_buffers, &batch.buffers);
        started
    });
    send()?;
    if let Some((frame, started)) = frame.zip(started.flatten()) {
        let reader = Reader { device, queue, family, waits: Vec::new() };
        guarded("vkQueueSubmit", || frame.attempt(|frame| frame.after_submit(started, objects, &reader)));
    }
    Ok(())
}

unsafe extern "system" fn present(queue: vk::Queue, info: &vk::PresentInfoKHR<'_>) -> vk::Result {
    // SAFETY: the arguments are those of `vkQueuePresentKHR`.
    unsafe {
        let Some(device) = DEVICES.get(queue) else { return vk::Result::ERROR_UNKNOWN };
        let Some(next) = device.next::<vk::PFN_vkQueuePresentKHR>("vkQueuePresentKHR") else {
            return vk::Result::ERROR_UNKNOWN;
        };
        guarded("vkQueuePresentKHR", || {
            let Tracked { objects, frame, .. } = &mut *lock(&device.tracked);
            if let Some(frame) = current(frame) {
                let family = objects.queues.entry(queue).or_default().family;
                let waits = array(info.p_wait_semaphores, info.wait_semaphore_count).to_vec();
                let swapchains = array(info.p_swapchains, info.swapchain_count).iter().copied();
                let shown: Vec<_> =
                    swapchains.zip(array(info.p_image_indices, info.swapchain_count).iter().copied()).collect();
                frame.present(&shown, objects, &Reader { device: &device, queue, family, waits });
            }
            *frame = None;
            end_frame();
        });
        next(queue, info)
    }
}
