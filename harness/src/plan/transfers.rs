//! Plans what moves bytes and runs no shader: fills, copies, blits and reads.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as BufferUsage, ImageUsageFlags as ImageUsage};
use vk_sync::AccessType;

use super::draft::Draft;
use super::images::{Images, Touch};
use super::{BufferIndex, Command, ImageIndex, Level, Object, Result, Source, Subresource};
use crate::emitter::source::Span;
use crate::resolve::{self, Fill, Read, level_bytes};
use crate::scene::{Aspect, BufferId, End, Image, ImageId, RowOrder, Shape, Surface, Transfer};

/// Plans the transfers of one op.
pub(super) struct Transfers<'a, 't> {
    pub draft: &'t mut Draft<'a>,
    pub images: &'t mut Images,
    pub span: &'t Span,
}

impl Transfers<'_, '_> {
    pub fn fill(&mut self, surface: Surface, fill: Fill) -> Result<()> {
        if self.images.defer(surface, fill) {
            return Ok(());
        }
        let image = &self.images.image(surface.image).value;
        let mut part = Subresource::from(surface);
        if image.shape == Shape::D3 {
            if surface.layers < image.level_layers(surface.mip) {
                // Vulkan clears all the slices of a level, or none.
                let [width, height, _] = image.level_extent(surface.mip);
                let slices =
                    Image { layers: surface.layers, ..Image::new("cleared slices", image.format, [width, height]) };
                let from = Surface { layers: surface.layers, ..self.images.own(self.span, slices, fill).into() };
                self.fill(from, fill)?;
                return self.blit(from, surface, None);
            }
            part.layers = 1;
        }
        let image =
            self.images.get(self.draft, self.span, surface.image, None, Touch::Write(ImageUsage::TRANSFER_DST))?;
        self.images.clear(self.draft, self.span, image, Some(part), fill);
        Ok(())
    }

    pub fn blit(&mut self, from: Surface, to: Surface, filter: Option<vk::Filter>) -> Result<()> {
        let source = &self.images.image(from.image).value;
        let target = &self.images.image(to.image).value;
        if let Some(filter) = filter {
            self.draft.needs.require_blit(self.span, source.format, target.format, filter)?;
            if (source.shape == Shape::D3) != (target.shape == Shape::D3) {
                let message = "a `blit` cannot go between slices and layers; a `copy` can";
                return Err(self.span.error(message).into());
            }
        }
        self.blit_any(from, to, filter)
    }

    /// The slices of two levels of a 3D image may differ in number.
    fn blit_any(&mut self, from: Surface, to: Surface, filter: Option<vk::Filter>) -> Result<()> {
        let can_follow = self.images.shared_order(to.image, from.image) == RowOrder::BottomUp;
        let order = Some(if can_follow { RowOrder::BottomUp } else { self.images.shared_order(from.image, to.image) });
        let source =
            self.images.get(self.draft, self.span, from.image, order, Touch::Read(ImageUsage::TRANSFER_SRC))?;
        let target = self.images.get(self.draft, self.span, to.image, order, Touch::Write(ImageUsage::TRANSFER_DST))?;
        let command = Command::Blit { from: (source, from.into()), to: (target, to.into()), filter };
        self.draft.transfer(self.span, Object::Image(source), Object::Image(target), command);
        Ok(())
    }

    pub fn region(&mut self, transfer: Transfer) -> Result<()> {
        const SOURCE: Touch = Touch::Read(ImageUsage::TRANSFER_SRC);
        const TARGET: Touch = Touch::Write(ImageUsage::TRANSFER_DST);
        let planned = match transfer {
            Transfer::Buffers { from, to, region } => Transfer::Buffers {
                from: self.draft.buffers.declared(from, BufferUsage::TRANSFER_SRC)?,
                to: self.draft.buffers.declared(to, BufferUsage::TRANSFER_DST)?,
                region,
            },
            Transfer::Upload { from, to, region } => {
                let from = self.draft.buffers.declared(from, BufferUsage::TRANSFER_SRC)?;
                Transfer::Upload { from, to: self.as_stored(to, TARGET)?, region }
            }
            Transfer::Download { from, to, region } => {
                let to = self.draft.buffers.declared(to, BufferUsage::TRANSFER_DST)?;
                Transfer::Download { from: self.as_stored(from, SOURCE)?, to, region }
            }
            Transfer::Images { from, to, region } => {
                Transfer::Images { from: self.as_stored(from, SOURCE)?, to: self.as_stored(to, TARGET)?, region }
            }
            Transfer::Resolve { from, to, region } => {
                // Only a format that can be drawn to can be resolved to.
                self.as_stored(to, Touch::Write(ImageUsage::COLOR_ATTACHMENT))?;
                Transfer::Resolve { from: self.as_stored(from, SOURCE)?, to: self.as_stored(to, TARGET)?, region }
            }
            Transfer::ResolveDepth { from, to, modes } => return self.resolve_depth(from, to, modes),
            Transfer::Blit { from, to, region, filter } => {
                let [source, target] = [from, to].map(|id| self.images.image(id).format);
                self.draft.needs.require_blit(self.span, source, target, filter)?;
                Transfer::Blit { from: self.as_stored(from, SOURCE)?, to: self.as_stored(to, TARGET)?, region, filter }
            }
        };
        let [from, to] = planned.ends().map(|end| match end {
            End::Buffer(buffer) => Object::Buffer(buffer),
            End::Image(image) => Object::Image(image),
        });
        self.draft.transfer(self.span, from, to, Command::Transfer(planned));
        Ok(())
    }

    /// Vulkan resolves depth only at the end of a pass, so both images are attachments.
    fn resolve_depth(&mut self, from: ImageId, to: ImageId, modes: [vk::ResolveModeFlags; 2]) -> Result<()> {
        let modes = self.draft.needs.require_depth_resolve(self.span, self.images.image(to).format, modes)?;
        let from = self.as_stored(from, Touch::Read(ImageUsage::DEPTH_STENCIL_ATTACHMENT))?;
        let to = self.as_stored(to, Touch::Write(ImageUsage::DEPTH_STENCIL_ATTACHMENT))?;
        let accesses = [from, to].map(|image| (Object::Image(image), AccessType::DepthStencilAttachmentReadWrite));
        self.draft.push(self.span, accesses.into(), Command::Transfer(Transfer::ResolveDepth { from, to, modes }));
        Ok(())
    }

    fn as_stored(&mut self, id: ImageId, touch: Touch) -> Result<ImageIndex> {
        self.images.get(self.draft, self.span, id, Some(RowOrder::TopDown), touch)
    }

    pub fn generate_mips(&mut self, id: ImageId) -> Result<()> {
        let image = self.images.image(id).value.clone();
        let can_filter = image.format.aspects() == [Aspect::Color] && !image.format.is_integer();
        let filter = if can_filter { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let level = |mip| Surface { image: id, mip, layer: 0, layers: image.level_layers(mip) };
        for mip in 1..image.mips {
            self.draft.needs.require_blit(self.span, image.format, image.format, filter)?;
            self.blit_any(level(mip - 1), level(mip), Some(filter))?;
        }
        Ok(())
    }

    pub fn write(&mut self, id: BufferId, offset: u64, bytes: &[u8]) -> Result<()> {
        let index = self.draft.buffers.declared(id, BufferUsage::empty())?;
        let buffer = &mut self.draft.buffers.plans[index.0];
        if buffer.usage.is_empty() {
            // Nothing has used it yet, so the bytes can be there from the start.
            let data = Arc::make_mut(&mut buffer.data);
            let range = offset as usize..offset as usize + bytes.len();
            data.resize(data.len().max(range.end), 0);
            data[range].copy_from_slice(bytes);
            return Ok(());
        }
        let name = buffer.name.clone();
        let staged = self.draft.buffers.constant(&name, bytes.to_vec(), BufferUsage::TRANSFER_SRC);
        self.copy_into(staged, id, offset)
    }

    pub fn copy(&mut self, from: resolve::Source, to: resolve::Source) -> Result<()> {
        let staged = match self.source(from, Some(RowOrder::TopDown))? {
            Source::Buffer(buffer) => buffer,
            Source::Level(from) => {
                let size = level_bytes(&self.images.plans[from.image.0].image, from.mip, from.aspect);
                let to = self.draft.buffers.staging(size);
                self.draft.transfer(
                    self.span,
                    Object::Image(from.image),
                    Object::Buffer(to),
                    Command::Download { from, to },
                );
                to
            }
        };
        match to {
            resolve::Source::Buffer(to) => self.copy_into(staged, to, 0),
            resolve::Source::Level { image, mip, aspect } => {
                let touch = Touch::Write(ImageUsage::TRANSFER_DST);
                let image = self.images.get(self.draft, self.span, image, Some(RowOrder::TopDown), touch)?;
                self.draft.upload(self.span, staged, Level { image, mip, aspect });
                Ok(())
            }
        }
    }

    pub fn read(&mut self, read: &Read) -> Result<()> {
        let sources: Vec<_> = read.sources.iter().map(|source| self.source(*source, None)).collect::<Result<_>>()?;
        let mut accesses = Vec::new();
        for source in &sources {
            let access = (source.object(), AccessType::TransferRead);
            if !accesses.contains(&access) {
                accesses.push(access);
            }
        }
        self.draft.push(self.span, accesses, Command::Read { sources, read: Arc::new(read.clone()) });
        Ok(())
    }

    /// Copies as much of a buffer as fits.
    fn copy_into(&mut self, from: BufferIndex, to: BufferId, to_offset: u64) -> Result<()> {
        let to = self.draft.buffers.declared(to, BufferUsage::TRANSFER_DST)?;
        let plans = &self.draft.buffers.plans;
        let size = plans[from.0].size.min(plans[to.0].size - to_offset);
        if from != to {
            let command = Command::CopyBuffer { from, to, to_offset, size };
            self.draft.transfer(self.span, Object::Buffer(from), Object::Buffer(to), command);
        }
        Ok(())
    }

    /// Readies bytes to be copied from.
    fn source(&mut self, source: resolve::Source, order: Option<RowOrder>) -> Result<Source> {
        Ok(match source {
            resolve::Source::Buffer(id) => Source::Buffer(self.draft.buffers.declared(id, BufferUsage::TRANSFER_SRC)?),
            resolve::Source::Level { image, mip, aspect } => {
                let image =
                    self.images.get(self.draft, self.span, image, order, Touch::Read(ImageUsage::TRANSFER_SRC))?;
                Source::Level(Level { image, mip, aspect })
            }
        })
    }
}
