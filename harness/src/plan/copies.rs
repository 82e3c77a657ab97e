//! Plans copies between buffers and images.

use ash::vk::{BufferUsageFlags as BufferUsage, ImageUsageFlags as ImageUsage};
use vk_sync::AccessType;

use super::images::Use;
use super::{Accesses, BufferIndex, Command, Level, Object, Planner, Result, Source};
use crate::emitter::source::Span;
use crate::scene::{BufferId, Data};

impl Planner<'_> {
    pub(super) fn copy(&mut self, span: &Span, from: &Data, to: &Data) -> Result<()> {
        let mut accesses = Accesses::new();
        let source = self.source(span, from, Some(false), &mut accesses)?;
        let size = self.plan.size_of(source);
        let staged = match source {
            Source::Buffer(buffer) => buffer,
            Source::Level(from) => {
                let to = self.staging(size);
                accesses.push((Object::Buffer(to), AccessType::TransferWrite));
                self.push(span, accesses, Command::Download { from, to });
                to
            }
        };
        match to {
            Data::Buffer(to) => self.copy_into(span, staged, *to, 0, size.min(self.scene.buffers[to.0].size)),
            Data::Image(plane) => {
                let (logical, aspect) = self.plane(span, plane)?;
                let image = self.instance(span, logical, Some(false), Use::Write(ImageUsage::TRANSFER_DST))?;
                let level = Level { image, mip: plane.mip, aspect };
                let needed = self.plan.size_of(Source::Level(level));
                if size < needed {
                    let message = format!("the image takes {needed} bytes, and what is copied to it has {size}");
                    return Err(span.error(message).into());
                }
                self.upload(span, staged, level);
                Ok(())
            }
        }
    }

    pub(super) fn copy_into(
        &mut self,
        span: &Span,
        from: BufferIndex,
        to: BufferId,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        let to = self.buffer(to, BufferUsage::TRANSFER_DST)?;
        if from != to {
            let accesses =
                vec![(Object::Buffer(from), AccessType::TransferRead), (Object::Buffer(to), AccessType::TransferWrite)];
            self.push(span, accesses, Command::CopyBuffer { from, to, to_offset, size });
        }
        Ok(())
    }

    /// Readies data to be copied from. `bottom_up` asks for an order of rows.
    pub(super) fn source(
        &mut self,
        span: &Span,
        data: &Data,
        bottom_up: Option<bool>,
        accesses: &mut Accesses,
    ) -> Result<Source> {
        let (source, object) = match data {
            Data::Buffer(buffer) => {
                let buffer = self.buffer(*buffer, BufferUsage::TRANSFER_SRC)?;
                (Source::Buffer(buffer), Object::Buffer(buffer))
            }
            Data::Image(plane) => {
                let (logical, aspect) = self.plane(span, plane)?;
                let image = self.instance(span, logical, bottom_up, Use::Read(ImageUsage::TRANSFER_SRC))?;
                (Source::Level(Level { image, mip: plane.mip, aspect }), Object::Image(image))
            }
        };
        accesses.push((object, AccessType::TransferRead));
        Ok(source)
    }
}
