//! Plans a draw's index buffer, and finds how many vertices the draw reads.

use ash::vk;
use vk_sync::AccessType;

use super::{Accesses, BufferIndex, BufferPlan, Feature, Object, Planner, Result};
use crate::emitter::source::Span;
use crate::scene::Draw;

/// The buffer, the type of its indices and the vertex offset.
type Indexing = (BufferIndex, vk::IndexType, i32);

/// The least and greatest of a draw's indices, which have `size` bytes. `None` if the device may
/// have written them, or there are none.
fn extremes(buffer: &BufferPlan, draw: &Draw, size: usize) -> Option<(u32, u32)> {
    let restart = draw.state.primitive_restart.then_some(u32::MAX >> (32 - 8 * size));
    let indices = buffer.fixed_data()?.chunks(size).skip(draw.first as usize).take(draw.count as usize);
    indices
        .map(|bytes| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte)))
        .filter(|index| Some(*index) != restart)
        .map(|index| (index, index))
        .reduce(|(least, most), (index, _)| (least.min(index), most.max(index)))
}

impl Planner<'_> {
    /// Also gives the number of values that each per-vertex stream is known to need.
    pub(super) fn indices(
        &mut self,
        span: &Span,
        draw: &Draw,
        accesses: &mut Accesses,
    ) -> Result<(Option<Indexing>, u64)> {
        let needed = u64::from(draw.first) + u64::from(draw.count);
        let Some(indices) = draw.indices else { return Ok((None, needed)) };
        let size = match indices.ty {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => self.require_feature(span, Feature::IndexTypeUint8).map(|()| 1)?,
        };
        let held = self.scene.buffers[indices.buffer.0].size / size as u64;
        if needed > held {
            return Err(span.error(format!("the draw needs {needed} indices, and there are {held}")).into());
        }
        let buffer = self.buffer(indices.buffer, vk::BufferUsageFlags::INDEX_BUFFER)?;
        accesses.push((Object::Buffer(buffer), AccessType::IndexBuffer));
        let mut vertices = 1;
        if let Some((least, most)) = extremes(&self.plan.buffers[buffer.0], draw, size) {
            if most >= 1 << 24 {
                self.require_feature(span, Feature::FullDrawIndexUint32)?;
            }
            // An index that the offset takes below 0 wraps round to the top.
            let [least, most] = [least, most].map(|index| index.wrapping_add_signed(indices.vertex_offset));
            vertices = u64::from(least.max(most)) + 1;
        }
        Ok((Some((buffer, indices.ty, indices.vertex_offset)), vertices))
    }
}
