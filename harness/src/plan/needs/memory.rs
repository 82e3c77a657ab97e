//! Adds up the memory that a plan will take, so that too much is refused before any is allocated.

use crate::emitter::source::Span;
use crate::plan::{Command, Planner, Result};
use crate::scene::Image;

/// The most bytes that one scene may take at once: its buffers and images, the copies that fill
/// them, and what is read back.
pub(crate) const MAX_PLAN_BYTES: u64 = 2 << 30;

/// What a driver keeps for a buffer or image, however small.
const OBJECT_BYTES: u64 = 1024;

#[derive(Default)]
pub(in crate::plan) struct Tally {
    /// How many of the plan's buffers and images are counted.
    counted: [usize; 2],
    buffer_bytes: u64,
    image_bytes: u64,
    largest_read: u64,
    /// Pictures that await their goldens, and descriptors.
    pub(in crate::plan) host_bytes: u64,
}

/// The bytes of all levels and samples.
pub(in crate::plan) fn image_bytes(image: &Image) -> u64 {
    let texels = (0..image.mips.min(u32::BITS)).map(|mip| image.level_texels(mip)).fold(0, u64::saturating_add);
    texels.saturating_mul(image.format.size() as u64 * u64::from(image.samples))
}

impl Planner<'_> {
    /// Counts what has been planned since the last call.
    pub(in crate::plan) fn require_memory(&mut self, span: &Span) -> Result<()> {
        let Self { plan, tally, .. } = self;
        let [buffers, images] = std::mem::replace(&mut tally.counted, [plan.buffers.len(), plan.images.len()]);
        tally.buffer_bytes += plan.buffers[buffers..].iter().map(|new| new.size + OBJECT_BYTES).sum::<u64>();
        tally.image_bytes +=
            plan.images[images..].iter().map(|new| image_bytes(&new.image) + OBJECT_BYTES).sum::<u64>();
        if let Some(Command::Read { sources, .. }) = plan.ops.last().map(|op| &op.command) {
            tally.largest_read = tally.largest_read.max(sources.iter().map(|source| plan.size_of(*source)).sum());
        }
        let Tally { buffer_bytes, image_bytes, largest_read, host_bytes, .. } = *tally;
        if buffer_bytes + image_bytes + largest_read + host_bytes > MAX_PLAN_BYTES {
            let message = format!("the scene takes more memory than the limit of {} MiB", MAX_PLAN_BYTES >> 20);
            return Err(span.error(message).help("that counts its images, its buffers and the copies of both").into());
        }
        self.within(span, "MiB of images", image_bytes >> 20, self.caps.image_memory >> 20)
    }
}
