//! Measures a plan's timers with the device's timestamps.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::arena::Arena;
use super::device::Device;
use super::{GpuError, called};

/// The timestamps in each pool.
const POOL_SIZE: usize = 32;

/// The time that the device spent on a pass, or on a command that a script times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassTime {
    /// The pass's name.
    pub name: String,
    /// Its time in all frames and repeats together.
    pub seconds: f64,
}

impl PassTime {
    /// Its time in milliseconds, with the unit.
    pub fn duration(&self) -> String {
        format!("{:.3} ms", 1e3 * self.seconds)
    }
}

/// Adds up the timers of each name, in the order in which the names first come.
pub(super) fn pass_times(names: &[String], totals: &[Option<Duration>]) -> Vec<PassTime> {
    let mut times = Vec::new();
    let mut places = HashMap::new();
    for (name, total) in names.iter().zip(totals) {
        let Some(total) = total else { continue };
        let place = *places.entry(name).or_insert_with(|| {
            times.push(PassTime { name: name.clone(), seconds: 0.0 });
            times.len() - 1
        });
        times[place].seconds += total.as_secs_f64();
    }
    times
}

/// How a queue counts time.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub(super) nanoseconds_per_tick: f32,
    /// The bits of a timestamp that count; 0 if the queue has none.
    pub(super) bits: u32,
}

/// Pools of timestamps, which are kept from one submission to the next.
pub(super) struct Stopwatch {
    pools: Vec<vk::QueryPool>,
    /// The timer that each timestamp of this submission starts, if any. Each also stops the one before.
    started: Vec<Option<usize>>,
    arena: Arena,
}

impl Stopwatch {
    pub(super) fn new(device: &Arc<Device>) -> Self {
        Self { pools: Vec::new(), started: Vec::new(), arena: Arena::new(device) }
    }

    /// Whether it takes a timestamp to make this timer the one that runs.
    pub(super) fn would_switch(&self, timer: Option<usize>) -> bool {
        self.arena.device.clock.bits > 0 && self.started.last().copied().flatten() != timer
    }

    /// Stops the timer that runs, and starts another. Call it outside any render pass.
    pub(super) fn switch(&mut self, commands: vk::CommandBuffer, timer: Option<usize>) -> Result<(), GpuError> {
        if !self.would_switch(timer) {
            return Ok(());
        }
        if self.started.len() == self.pools.len() * POOL_SIZE {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            self.pools.push(self.arena.query_pool(&info.query_count(POOL_SIZE as u32))?);
        }
        let pool = self.pools[self.started.len() / POOL_SIZE];
        let query = (self.started.len() % POOL_SIZE) as u32;
        let device = &self.arena.device.raw;
        // SAFETY: the command buffer is recording, outside a render pass, and the pool has this query.
        unsafe {
            device.cmd_reset_query_pool(commands, pool, query, 1);
            device.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, query);
        }
        self.started.push(timer);
        Ok(())
    }

    /// Adds what the finished submission measured to each timer's total.
    pub(super) fn read(&mut self, totals: &mut [Option<Duration>]) -> Result<(), GpuError> {
        let device = &self.arena.device;
        let mut stamps = vec![0u64; self.started.len()];
        for (pool, stamps) in self.pools.iter().zip(stamps.chunks_mut(POOL_SIZE)) {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the submission wrote these queries, and has finished.
            let read = unsafe { device.raw.get_query_pool_results(*pool, 0, stamps, flags) };
            read.map_err(called("vkGetQueryPoolResults"))?;
        }
        for (timer, pair) in self.started.drain(..).zip(stamps.windows(2)) {
            let Some(timer) = timer else { continue };
            let ticks = pair[1].wrapping_sub(pair[0]) & (u64::MAX >> (u64::BITS - device.clock.bits));
            let nanoseconds = ticks as f64 * f64::from(device.clock.nanoseconds_per_tick);
            *totals[timer].get_or_insert_default() += Duration::from_nanos(nanoseconds as u64);
        }
        Ok(())
    }
}
