//! Shows that the validation layer is listening, whatever may have muted it, by making mistakes that it must report.
//!
//! Each is harmless to a driver, and nothing is submitted.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::vk;
use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::arena::Arena;
use super::device::Device;
use super::exclusion::shared;
use super::validation::Inbox;
use super::{GpuError, SetupError};

/// One more than the reports after which a layer mutes an id by default.
const REPEATS: usize = 11;

/// Fails with the first mistake that the layer lets pass.
pub(super) fn check(device: &Arc<Device>, inbox: &Inbox) -> Result<(), SetupError> {
    type Mistake = fn(&mut Arena) -> Result<(), GpuError>;
    let mistakes: [(&str, usize, Mistake); 3] = [
        ("every invalid parameter", REPEATS, invalid_flag),
        ("an invalid shader", 1, invalid_shader),
        ("a missing barrier", 1, missing_barrier),
    ];
    let mut arena = Arena::new(device);
    let mut make = |(what, times, mistake): (&'static str, usize, Mistake)| {
        for _ in 0..times {
            let result = shared(|| mistake(&mut arena));
            if !inbox.take().iter().any(|message| message.is_error) {
                result?;
                return Err(SetupError::LayerDeaf(what));
            }
        }
        Ok(())
    };
    inbox.refuses_errors.store(true, Ordering::Relaxed);
    let result = mistakes.into_iter().try_for_each(&mut make);
    inbox.refuses_errors.store(false, Ordering::Relaxed);
    result
}

fn invalid_flag(arena: &mut Arena) -> Result<(), GpuError> {
    arena.fence(&vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::from_raw(1 << 30))).map(drop)
}

/// A module with no entry point.
fn invalid_shader(arena: &mut Arena) -> Result<(), GpuError> {
    let header = [MAGIC_NUMBER, 0x0001_0000, 0, 1, 0];
    let capability_shader = [2 << 16 | Op::Capability as u32, 1];
    let logical_glsl = [3 << 16 | Op::MemoryModel as u32, 0, 1];
    let words = [&header[..], &capability_shader, &logical_glsl].concat();
    arena.module(&vk::ShaderModuleCreateInfo::default().code(&words)).map(drop)
}

fn missing_barrier(arena: &mut Arena) -> Result<(), GpuError> {
    let buffer = arena.readback(4)?.raw;
    let (_, commands) = arena.command_buffer()?;
    arena.device.begin(commands)?;
    for value in [0, 1] {
        // SAFETY: both handles are the arena's, and the command buffer is recording.
        unsafe { arena.device.raw.cmd_fill_buffer(commands, buffer, 0, 4, value) };
    }
    Ok(())
}
