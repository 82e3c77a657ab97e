//! Records the one command that starts a draw or dispatch, once all of its state is bound.

use ash::khr;

use super::pipeline::Pipeline;
use super::record::Recorder;
use crate::plan::{BufferIndex, DrawCall, IndirectDraws};

impl Recorder<'_> {
    pub(super) fn dispatch(&self, pipeline: &Pipeline, [x, y, z]: [u32; 3], indirect: Option<(BufferIndex, u64)>) {
        let commands = self.commands;
        let device = &self.arena.device;
        let indirect = indirect.map(|(buffer, offset)| (self.buffers[buffer.0], offset));
        // SAFETY: the command buffer is recording, with this pipeline bound, and a buffer holds its counts.
        unsafe {
            match (&pipeline.tables, indirect) {
                (None, None) => device.raw.cmd_dispatch(commands, x, y, z),
                (None, Some((buffer, offset))) => device.raw.cmd_dispatch_indirect(commands, buffer, offset),
                (Some([generation, miss, hit, callable]), None) => {
                    device.rays().cmd_trace_rays(commands, generation, miss, hit, callable, x, y, z);
                }
                (Some([generation, miss, hit, callable]), Some((buffer, offset))) => {
                    let size = device.address_of(buffer) + offset;
                    device.rays().cmd_trace_rays_indirect(commands, generation, miss, hit, callable, size);
                }
            }
        }
    }

    pub(super) fn issue_draw(&self, draw: &DrawCall) {
        if let Some(indirect) = draw.indirect {
            return self.issue_indirect_draws(draw, indirect);
        }
        let DrawCall { first, count, first_instance, instances, .. } = *draw;
        let commands = self.commands;
        let device = &self.arena.device;
        // SAFETY: the command buffer is recording a pass, with all of the draw's state bound.
        unsafe {
            match (draw.groups, draw.indices) {
                (Some([x, y, z]), _) => device.meshes().cmd_draw_mesh_tasks(commands, x, y, z),
                (None, Some((.., vertex_offset))) => {
                    device.raw.cmd_draw_indexed(commands, count, instances, first, vertex_offset, first_instance);
                }
                (None, None) => device.raw.cmd_draw(commands, count, instances, first, first_instance),
            }
        }
    }

    fn issue_indirect_draws(&self, draw: &DrawCall, indirect: IndirectDraws) {
        let IndirectDraws { commands: (buffer, offset), draws, stride, count } = indirect;
        let buffer = self.buffers[buffer.0];
        let commands = self.commands;
        let device = &self.arena.device;
        let counted = || khr::draw_indirect_count::Device::new(&device.instance.raw, &device.raw);
        // SAFETY: the command buffer is recording a pass, with all of the draw's state bound. The buffers
        // hold the commands and their count, and the planner asked for the extension if there is a count.
        unsafe {
            match (count.map(|(buffer, at)| (self.buffers[buffer.0], at)), draw.groups, draw.indices) {
                (None, Some(_), _) => {
                    device.meshes().cmd_draw_mesh_tasks_indirect(commands, buffer, offset, draws, stride)
                }
                (None, None, Some(_)) => device.raw.cmd_draw_indexed_indirect(commands, buffer, offset, draws, stride),
                (None, None, None) => device.raw.cmd_draw_indirect(commands, buffer, offset, draws, stride),
                (Some((count, at)), Some(_), _) => {
                    device
                        .meshes()
                        .cmd_draw_mesh_tasks_indirect_count(commands, buffer, offset, count, at, draws, stride);
                }
                (Some((count, at)), None, Some(_)) => {
                    counted().cmd_draw_indexed_indirect_count(commands, buffer, offset, count, at, draws, stride);
                }
                (Some((count, at)), None, None) => {
                    counted().cmd_draw_indirect_count(commands, buffer, offset, count, at, draws, stride);
                }
            }
        }
    }
}
