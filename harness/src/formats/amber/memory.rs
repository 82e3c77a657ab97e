//! Gives each of Amber's buffers a scene buffer, a scene image or both, as its uses need,
//! and copies between the two when the one about to be used is out of date.

use std::sync::Arc;

use super::buffer::Storage;
use crate::emitter::source::Span;
use crate::formats::script::{Result, invalid};
use crate::scene::{Buffer, BufferId, BufferMetric, Check, Data, Image, ImageId, ImageRef, Plane, Scene, Step};
use crate::texel::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
}

#[derive(Clone, Copy, Default)]
struct Sides {
    buffer: Option<BufferId>,
    image: Option<ImageId>,
    /// Set once the other side has been written, until this one is copied from it.
    buffer_is_stale: bool,
    image_is_stale: bool,
    /// The buffer whose initial data `COPY` last brought here.
    copied_from: Option<usize>,
    /// Whether the device may have changed that data, or else the buffer's own.
    may_have_changed: bool,
}

pub(super) struct Memory<'a> {
    pub scene: Scene,
    pub declared: &'a [Storage],
    sides: Vec<Sides>,
}

fn whole(image: ImageId) -> Data {
    Data::Image(ImageRef::Declared(image).into())
}

impl<'a> Memory<'a> {
    pub fn new(scene: Scene, declared: &'a [Storage]) -> Self {
        Self { scene, declared, sides: vec![Sides::default(); declared.len()] }
    }

    pub fn format(&self, index: usize, span: &Span) -> Result<Format> {
        let Storage { name, format, .. } = &self.declared[index];
        format.map_or_else(|| invalid(span, format!("`{name}` has a type that no texel can have")), Ok)
    }

    /// The buffer side, up to date.
    pub fn buffer(&mut self, index: usize, touch: Touch, span: &Span) -> Result<BufferId> {
        let declared = &self.declared[index];
        let sides = &mut self.sides[index];
        if declared.count == 0 {
            return invalid(
                span,
                format!("`{}` has no size: it has no data, and no pipeline draws to it", declared.name),
            );
        }
        let buffer = *sides.buffer.get_or_insert_with(|| {
            let buffer = Buffer { size: declared.size(), ..Buffer::new(&declared.name, declared.initial_bytes()) };
            self.scene.add_buffer(declared.span.with(buffer))
        });
        if let Some(image) = sides.image.filter(|_| sides.buffer_is_stale) {
            self.scene.push(span, Step::Copy { from: whole(image), to: Data::Buffer(buffer) })?;
        }
        sides.buffer_is_stale = false;
        sides.image_is_stale |= touch == Touch::Write;
        sides.may_have_changed |= touch == Touch::Write;
        Ok(buffer)
    }

    /// The image side, up to date.
    pub fn image(&mut self, index: usize, touch: Touch, span: &Span) -> Result<ImageId> {
        let format = self.format(index, span)?;
        let declared = &self.declared[index];
        let sides = &mut self.sides[index];
        let image =
            *sides.image.get_or_insert_with(|| self.scene.add_image(declared.span.with(image_of(declared, format))));
        if let Some(buffer) = sides.buffer.filter(|_| sides.image_is_stale) {
            self.scene.push(span, Step::Copy { from: Data::Buffer(buffer), to: whole(image) })?;
        }
        sides.image_is_stale = false;
        sides.buffer_is_stale |= touch == Touch::Write;
        sides.may_have_changed |= touch == Touch::Write;
        Ok(image)
    }

    /// Whichever side is up to date.
    pub fn newest(&mut self, index: usize, span: &Span) -> Result<Data> {
        match self.sides[index] {
            Sides { image: Some(image), buffer_is_stale: true, .. } => Ok(whole(image)),
            _ => self.buffer(index, Touch::Read, span).map(Data::Buffer),
        }
    }

    /// The matching parts of two buffers: each aspect of images, or else their bytes.
    fn pairs(&mut self, a: usize, b: usize, b_touch: Touch, span: &Span) -> Result<Vec<(Data, Data)>> {
        let first = &self.declared[a];
        let second = &self.declared[b];
        if (first.count, first.extent) != (second.count, second.extent) {
            return invalid(span, format!("`{}` and `{}` have different sizes", first.name, second.name));
        }
        let drawn = self.sides[a].buffer_is_stale || self.sides[b].buffer_is_stale;
        if let Some(format) = first.format.filter(|_| drawn && first.format == second.format) {
            let a = self.image(a, Touch::Read, span)?;
            let b = self.image(b, b_touch, span)?;
            let part =
                |image, aspect| Data::Image(Plane { image: ImageRef::Declared(image), mip: 0, aspect: Some(aspect) });
            return Ok(format.aspects().iter().map(|&aspect| (part(a, aspect), part(b, aspect))).collect());
        }
        Ok(vec![(Data::Buffer(self.buffer(a, Touch::Read, span)?), Data::Buffer(self.buffer(b, b_touch, span)?))])
    }

    pub fn copy(&mut self, from: usize, to: usize, span: &Span) -> Result<()> {
        for (from, to) in self.pairs(from, to, Touch::Write, span)? {
            self.scene.push(span, Step::Copy { from, to })?;
        }
        let Sides { copied_from, may_have_changed, .. } = self.sides[from];
        self.sides[to] = Sides { copied_from: copied_from.or(Some(from)), may_have_changed, ..self.sides[to] };
        Ok(())
    }

    /// A buffer's bytes as push constants. They are fixed before anything runs, so where the device
    /// may have written the buffer, a check sees that it has not.
    pub fn pushed(&mut self, index: usize, span: &Span) -> Result<Vec<u8>> {
        let Sides { copied_from, may_have_changed, .. } = self.sides[index];
        let mut bytes = self.declared[copied_from.unwrap_or(index)].initial_bytes();
        bytes.resize(self.declared[index].size() as usize, 0);
        if may_have_changed {
            let name = "the push constants, which cannot take what the device wrote";
            let fixed = Data::Buffer(self.scene.add_buffer(span.with(Buffer::new(name, bytes.clone()))));
            let now = Data::Buffer(self.buffer(index, Touch::Read, span)?);
            self.scene.push(span, Step::Check(Box::new(Check::Alike(now, fixed, BufferMetric::Equal))))?;
        }
        Ok(bytes)
    }

    pub fn compare(&mut self, a: usize, b: usize, metric: &BufferMetric, span: &Span) -> Result<()> {
        for (part, (a, b)) in self.pairs(a, b, Touch::Read, span)?.into_iter().enumerate() {
            // The metric describes depth; the stencil that follows it must be equal.
            let metric = if part == 0 { metric.clone() } else { BufferMetric::Equal };
            self.scene.push(span, Step::Check(Box::new(Check::Alike(a, b, metric))))?;
        }
        Ok(())
    }
}

fn image_of(declared: &Storage, format: Format) -> Image {
    let &Storage { shape, mips, samples, .. } = declared;
    let extent = declared.extent.unwrap_or([1; 3]);
    let mut image = Image { shape, extent, mips, samples, ..Image::new(&declared.name, format, [1, 1]) };
    let bytes = declared.initial_bytes();
    let stride = declared.element.stride as usize;
    let size = format.plane(format.aspects()[0]).unwrap_or(format).size();
    if samples == 1 && !bytes.is_empty() {
        // An element of three channels is padded, and a texel is not.
        let texels = match stride == size {
            true => bytes,
            false => bytes.chunks(stride).flat_map(|element| &element[..size.min(element.len())]).copied().collect(),
        };
        // Amber starts every level with the first texels of the data.
        let level = |mip| {
            let length = image.level_texels(mip) as usize * size;
            let mut level = texels[..length.min(texels.len())].to_vec();
            level.resize(length, 0);
            Arc::new(level)
        };
        image.levels = (0..mips).map(level).collect();
    }
    image
}
