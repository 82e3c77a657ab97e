//! Adds up the memory that a plan will take, so that too much is refused before any is allocated.

use std::collections::HashMap;

use super::Needs;
use crate::emitter::source::Span;
use crate::plan::{BufferIndex, BufferPlan, Command, DescriptorPlan, ImagePlan, Op, Result};
use crate::resolve::{Raster, Test, image_bytes};

/// The most bytes that one scene may take at once: its buffers and images, the copies that fill
/// them, and what is read back.
pub(crate) const MAX_PLAN_BYTES: u64 = 2 << 30;

/// What a driver keeps for a buffer or image, however small.
const OBJECT_BYTES: u64 = 1024;

#[derive(Default)]
pub(in crate::plan) struct Tally {
    /// How many of the plan's buffers, images and ops are counted.
    counted: [usize; 3],
    buffer_bytes: u64,
    /// The slack that is counted in that. A later draw may widen it.
    slack: HashMap<BufferIndex, u64>,
    image_bytes: u64,
    largest_read: u64,
    /// Ops, their descriptors, and pictures that await their goldens.
    host_bytes: u64,
}

impl Tally {
    /// Counts what has been planned since the last call.
    pub(in crate::plan) fn count(&mut self, buffers: &[BufferPlan], images: &[ImagePlan], ops: &[Op]) {
        let [old_buffers, old_images, old_ops] =
            std::mem::replace(&mut self.counted, [buffers.len(), images.len(), ops.len()]);
        self.buffer_bytes += buffers[old_buffers..].iter().map(|new| new.size + OBJECT_BYTES).sum::<u64>();
        self.image_bytes += images[old_images..].iter().map(|new| image_bytes(&new.image) + OBJECT_BYTES).sum::<u64>();
        for op in &ops[old_ops..] {
            let descriptors =
                op.command.bindings().iter().flat_map(|bindings| &bindings.descriptors).map(Vec::len).sum::<usize>();
            self.host_bytes += OBJECT_BYTES + (descriptors * size_of::<DescriptorPlan>()) as u64;
            if let Command::Draw(draw) = &op.command {
                for &(buffer, _) in &draw.vertex_buffers {
                    let slack = buffers[buffer.0].slack;
                    self.buffer_bytes += slack - self.slack.insert(buffer, slack).unwrap_or(0);
                }
            }
            if let Command::Read { sources, read } = &op.command {
                self.largest_read =
                    self.largest_read.max(sources.iter().map(|source| source.size(buffers, images)).sum());
                let kept = read.checks.iter().filter(|check| matches!(check.test, Test::Golden { .. }));
                self.host_bytes += kept.filter_map(|check| check.subject.raster).map(Raster::bytes).sum::<u64>();
            }
        }
    }

    pub(in crate::plan) fn require_room(&self, needs: &Needs, span: &Span) -> Result<()> {
        if self.buffer_bytes + self.image_bytes + self.largest_read + self.host_bytes > MAX_PLAN_BYTES {
            let message = format!("the scene takes more memory than the limit of {} MiB", MAX_PLAN_BYTES >> 20);
            return Err(span.error(message).help("that counts its images, its buffers and the copies of both").into());
        }
        needs.within(span, "MiB of images", self.image_bytes >> 20, needs.caps.image_memory >> 20)
    }
}
