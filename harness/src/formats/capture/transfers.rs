//! The steps of a capture that move data and run no shader: writes, clears, copies and resolves.

use ash::vk;
use shaderproof_layer::format::{self, Part, Place, Step as Recorded, View, Vk};

use super::resources::{Builder, address, known};
use super::state;
use crate::emitter::source::Span;
use crate::scene::{Buffer, BufferId, Image, ImageId, Refusal, Shape, Step, Surface, Transfer};
use crate::texel::Format;

type Result<T> = std::result::Result<T, Refusal>;

pub(super) fn surface(view: &View) -> Surface {
    Surface {
        image: ImageId(view.image),
        mip: view.levels[0],
        layer: view.layers[0],
        layers: view.layers[1] - view.layers[0],
    }
}

fn layers(part: &Part) -> vk::ImageSubresourceLayers {
    let [first, end] = part.layers;
    vk::ImageSubresourceLayers {
        aspect_mask: part.aspects.0,
        mip_level: part.level,
        base_array_layer: first,
        layer_count: end - first,
    }
}

fn offset(corner: [u32; 3]) -> vk::Offset3D {
    let [x, y, z] = corner.map(u32::cast_signed);
    vk::Offset3D { x, y, z }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn image_copy(format::ImageCopy { from, to, extent: size }: &format::ImageCopy) -> vk::ImageCopy {
    vk::ImageCopy {
        src_subresource: layers(from),
        src_offset: offset(from.offset),
        dst_subresource: layers(to),
        dst_offset: offset(to.offset),
        extent: extent(*size),
    }
}

fn buffer_image_copy(copy: &format::BufferImageCopy) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: copy.buffer.offset,
        buffer_row_length: copy.row_length,
        buffer_image_height: copy.image_height,
        image_subresource: layers(&copy.image),
        image_offset: offset(copy.image.offset),
        image_extent: extent(copy.extent),
    }
}

impl Builder<'_> {
    /// Adds a step, if it is one that only moves data.
    pub fn transfer(&mut self, span: &Span, step: &Recorded) -> Result<()> {
        let transfer = match step {
            Recorded::BeginPass(_)
            | Recorded::EndPass
            | Recorded::Draw(_)
            | Recorded::Dispatch(_)
            | Recorded::Discard(_)
            | Recorded::Picture(_) => return Ok(()),
            Recorded::Clear(clear) => return self.clear(span, clear),
            Recorded::Write { buffer, contents } => return Ok(self.write(span, *buffer, contents)?),
            Recorded::CopyBuffer { from, to, size } => {
                return Ok(self.copy(span, address(*from), address(*to), *size)?);
            }
            Recorded::Fill { to, size, word } => {
                let bytes = word.to_le_bytes().repeat(*size as usize / 4);
                return Ok(self
                    .scene
                    .push(span, Step::Write { buffer: BufferId(to.buffer), offset: to.offset, bytes })?);
            }
            Recorded::Upload(copy) => Transfer::Upload {
                from: BufferId(copy.buffer.buffer),
                to: ImageId(copy.image.image),
                region: buffer_image_copy(copy),
            },
            Recorded::Download(copy) => Transfer::Download {
                from: ImageId(copy.image.image),
                to: BufferId(copy.buffer.buffer),
                region: buffer_image_copy(copy),
            },
            Recorded::CopyImage(copy) => return self.copy_texels(span, copy),
            Recorded::Resolve(copy) => Transfer::Resolve {
                from: ImageId(copy.from.image),
                to: ImageId(copy.to.image),
                region: image_copy(copy),
            },
            Recorded::ResolveDepth { copy, modes } => return self.resolve_depth(span, copy, modes.map(|mode| mode.0)),
            Recorded::Blit { from, from_end, to, to_end, filter } => {
                let region = vk::ImageBlit {
                    src_subresource: layers(from),
                    src_offsets: [from.offset, *from_end].map(offset),
                    dst_subresource: layers(to),
                    dst_offsets: [to.offset, *to_end].map(offset),
                };
                Transfer::Blit { from: ImageId(from.image), to: ImageId(to.image), region, filter: filter.0 }
            }
        };
        Ok(self.scene.push(span, Step::Transfer(transfer))?)
    }

    pub fn copy_texels(&mut self, span: &Span, copy: &format::ImageCopy) -> Result<()> {
        let transfer =
            Transfer::Images { from: ImageId(copy.from.image), to: ImageId(copy.to.image), region: image_copy(copy) };
        Ok(self.scene.push(span, Step::Transfer(transfer))?)
    }

    /// A new image like another, and all of it.
    pub fn scratch(
        &mut self,
        span: &Span,
        like: &Part,
        format: Format,
        size: [u32; 2],
        [layers, samples]: [u32; 2],
    ) -> Result<Part> {
        self.spend(span, format.bytes_in([size[0], size[1], layers]).saturating_mul(samples.into()))?;
        // Vulkan copies a 1D image only to another.
        let is_line = self.recording.description.images[like.image].ty.0 == vk::ImageType::TYPE_1D;
        let shape = if is_line { Shape::D1 } else { Shape::D2 };
        let image = Image { shape, layers, samples, ..Image::new(self.recording.image_name(like.image), format, size) };
        let ImageId(image) = self.scene.add_image(span.with(image));
        Ok(Part { image, aspects: like.aspects, layers: [0, layers], level: 0, offset: [0; 3] })
    }

    fn clear(&mut self, span: &Span, clear: &format::Clear) -> Result<()> {
        let view = &clear.view;
        let image = &self.recording.description.images[view.image];
        let has = |aspect| view.aspects.0.contains(aspect);
        let fill = |surface| Step::Fill {
            surface,
            color: has(vk::ImageAspectFlags::COLOR).then_some(clear.color),
            depth: has(vk::ImageAspectFlags::DEPTH).then_some(clear.depth),
            stencil: has(vk::ImageAspectFlags::STENCIL).then_some(clear.stencil),
        };
        for level in format::span(view.levels) {
            let [width, height, depth] = image.level_extent(level);
            let mut cleared = Surface { mip: level, ..surface(view) };
            if image.is_volume() && view.has_all_slices(image) {
                cleared.layers = depth;
            }
            if clear.rect.is_none() && view.format.is_none() {
                self.scene.push(span, fill(cleared))?;
                continue;
            }
            // Vulkan clears a rectangle only inside a pass, so it is copied from an image of its own.
            let whole = [0, 0, width, height];
            let rect = state::intersection(clear.rect.unwrap_or(whole), whole);
            if rect.width == 0 || rect.height == 0 {
                continue;
            }
            let mut to = Part { level, offset: [rect.x, rect.y, 0], ..view.part() };
            let format = known(span, view.format.unwrap_or(image.format))?;
            let mut from =
                self.scratch(span, &to, format, [rect.width, rect.height], [cleared.layers, image.samples])?;
            let mut extent = [rect.width, rect.height, 1];
            // lavapipe copies depth and stencil together, whichever is asked for, so the other goes there and back.
            if to.aspects.0 != format::aspects(image.format.0) {
                to.aspects = Vk(format::aspects(image.format.0));
                from.aspects = to.aspects;
                self.copy_texels(span, &format::ImageCopy { from: to, to: from, extent })?;
            }
            self.scene.push(span, fill(Surface { layers: cleared.layers, ..ImageId(from.image).into() }))?;
            if image.is_volume() {
                to = Part { layers: [0, 1], offset: [rect.x, rect.y, cleared.layer], ..to };
                extent[2] = cleared.layers;
            }
            self.copy_texels(span, &format::ImageCopy { from, to, extent })?;
        }
        Ok(())
    }

    fn resolve_depth(&mut self, span: &Span, copy: &format::ImageCopy, modes: [vk::ResolveModeFlags; 2]) -> Result<()> {
        let format = self.recording.description.images[copy.to.image].format;
        let from = self.resolved_depth(span, copy.from, copy.extent, known(span, format)?, modes)?;
        let back = format::ImageCopy { from, ..*copy };
        match copy.to.aspects.0 == format::aspects(format.0) {
            true => self.copy_texels(span, &back),
            false => self.copy_one_aspect(span, &back),
        }
    }

    /// A new image with an area of multisampled depth and stencil, resolved.
    pub fn resolved_depth(
        &mut self,
        span: &Span,
        part: Part,
        extent: [u32; 3],
        format: Format,
        modes: [vk::ResolveModeFlags; 2],
    ) -> Result<Part> {
        let source = &self.recording.description.images[part.image];
        let size = [extent[0], extent[1]];
        let layers = part.layers[1] - part.layers[0];
        let mut whole = part;
        // A scene resolves the depth of whole images only.
        if source.extent != extent || source.layers != layers {
            whole = self.scratch(span, &part, known(span, source.format)?, size, [layers, source.samples])?;
            self.copy_texels(span, &format::ImageCopy { from: part, to: whole, extent })?;
        }
        let resolved = self.scratch(span, &part, format, size, [layers, 1])?;
        let transfer = Transfer::ResolveDepth { from: ImageId(whole.image), to: ImageId(resolved.image), modes };
        self.scene.push(span, Step::Transfer(transfer))?;
        Ok(resolved)
    }

    /// Copies depth or stencil by way of a buffer. From image to image, lavapipe would copy both.
    fn copy_one_aspect(&mut self, span: &Span, copy: &format::ImageCopy) -> Result<()> {
        const MOST_BYTES_OF_A_TEXEL: u64 = 4;
        let [width, height, _] = copy.extent;
        let layers = copy.from.layers[1] - copy.from.layers[0];
        let size = [width, height, layers].into_iter().map(u64::from).fold(MOST_BYTES_OF_A_TEXEL, u64::saturating_mul);
        self.spend(span, size)?;
        let name = self.recording.image_name(copy.to.image);
        let BufferId(buffer) = self.scene.add_buffer(span.with(Buffer { name, size, data: Default::default() }));
        let buffer = Place { buffer, offset: 0 };
        let region =
            |image| format::BufferImageCopy { buffer, image, extent: copy.extent, row_length: 0, image_height: 0 };
        self.transfer(span, &Recorded::Download(region(copy.from)))?;
        self.transfer(span, &Recorded::Upload(region(copy.to)))
    }
}
