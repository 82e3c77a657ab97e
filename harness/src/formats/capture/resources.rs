//! The buffers and images of a capture, and the copies of ranges that another device could not bind where they lie.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ash::vk;
use shaderproof_layer::format::{self, Block, Place, Pointer, Step as Recorded};

use super::Recording;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Access;
use crate::emitter::source::{ErrorKind, Span};
use crate::scene::{Address, Buffer, BufferId, Image, ImageId, Refusal, Scene, Shape, Step, StoredAddress, Transfer};
use crate::texel::Format;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A scene whose first buffers, images and programs are the capture's, by their numbers.
pub(super) struct Builder<'a> {
    pub recording: &'a Recording,
    pub scene: Scene,
    /// The buffers that a step may write.
    written: HashSet<usize>,
    /// Buffers that stand for a range of another: by that buffer, and the start and size of the range.
    slices: HashMap<(usize, u64, u64), BufferId>,
    /// The bytes that have been made beyond the capture's own.
    made: u64,
}

pub(super) fn address(place: Place) -> Address {
    Address { buffer: BufferId(place.buffer), offset: place.offset }
}

pub(super) fn known(span: &Span, format: format::Vk<vk::Format>) -> std::result::Result<Format, Refusal> {
    Format::from_vk(format.0)
        .ok_or_else(|| Refusal::Unsupported(span.error(format!("shaderproof does not know the format {format}"))))
}

/// The buffers that a step may write, or that an address leads to.
fn written_buffers(recording: &Recording) -> HashSet<usize> {
    let description = &recording.description;
    let mut written = HashSet::new();
    let mut pointers: Vec<&Pointer> = description
        .buffers
        .iter()
        .flat_map(|buffer| &buffer.contents)
        .flat_map(|contents| &contents.addresses)
        .collect();
    for step in &description.steps {
        match step {
            Recorded::Write { buffer, contents } => {
                written.insert(*buffer);
                pointers.extend(&contents.addresses);
            }
            Recorded::Fill { to, .. } | Recorded::CopyBuffer { to, .. } => _ = written.insert(to.buffer),
            Recorded::Download(copy) => _ = written.insert(copy.buffer.buffer),
            _ => {}
        }
        let Some(call) = step.call() else { continue };
        pointers.extend(&call.push_addresses);
        let stored = call.bindings.iter().filter(|binding| recording.stores(call, binding));
        for descriptor in stored.flat_map(|binding| &binding.descriptors) {
            if let format::Descriptor::Buffer { from, .. } | format::Descriptor::TexelBuffer { from, .. } = descriptor {
                written.insert(from.buffer);
            }
        }
    }
    written.extend(pointers.iter().map(|pointer| pointer.to.buffer));
    written
}

impl Recording {
    /// Whether the shaders of a call may write through one of its bindings.
    pub fn stores(&self, call: &format::Call, binding: &format::Binding) -> bool {
        let mut declared = self.reflection(call.program).resources.iter();
        binding.is_storage()
            && declared.any(|own| {
                (own.set.0, own.binding.0) == (binding.set, binding.binding) && own.kind.access() != Access::Read
            })
    }
}

impl<'a> Builder<'a> {
    pub fn new(recording: &'a Recording, scene: Scene) -> std::result::Result<Self, Refusal> {
        let mut builder =
            Self { recording, scene, written: written_buffers(recording), slices: HashMap::new(), made: 0 };
        for (index, buffer) in recording.description.buffers.iter().enumerate() {
            let span = recording.span_at(recording.offsets.buffers[index]);
            let data = if buffer.contents.is_some() { recording.buffer(index)? } else { Vec::new() };
            let id = builder.scene.add_buffer(span.with(Buffer {
                name: recording.buffer_name(index),
                size: buffer.size.max(1),
                data: Arc::new(data),
            }));
            builder.store_addresses(&span, id, 0, buffer.contents.iter().flat_map(|contents| &contents.addresses));
        }
        for index in 0..recording.description.images.len() {
            builder.add_image(index)?;
        }
        Ok(builder)
    }

    /// `start` is the offset that the buffer's first byte has among `pointers`.
    fn store_addresses<'p>(
        &mut self,
        span: &Span,
        buffer: BufferId,
        start: u64,
        pointers: impl Iterator<Item = &'p Pointer>,
    ) {
        let stored = |pointer: &Pointer| StoredAddress {
            at: Address { buffer, offset: pointer.at - start },
            to: Some(address(pointer.to)),
        };
        self.scene.addresses.extend(pointers.map(|pointer| span.with(stored(pointer))));
    }

    fn add_image(&mut self, index: usize) -> std::result::Result<(), Refusal> {
        let recording = self.recording;
        let given = &recording.description.images[index];
        let span = recording.span_at(recording.offsets.images[index]);
        let [width, height, _] = given.extent;
        let mut image = Image {
            shape: match given.ty.0 {
                vk::ImageType::TYPE_1D => Shape::D1,
                vk::ImageType::TYPE_3D => Shape::D3,
                _ if given.cube => Shape::Cube,
                _ => Shape::D2,
            },
            extent: given.extent,
            // A scene has only whole cubes. The layers that fill the last are never used.
            layers: if given.cube { given.layers.next_multiple_of(6) } else { given.layers },
            mips: given.levels,
            samples: given.samples,
            ..Image::new(recording.image_name(index), known(&span, given.format)?, [width, height])
        };
        // A compressed image cannot be cleared, so each of its levels starts as data.
        let mut levels = vec![Vec::new(); if image.format.is_compressed() { given.levels as usize } else { 0 }];
        for texels in &given.contents {
            let extent = given.level_extent(texels.level);
            let size = Block::of(given.format.0, texels.aspect.0).map_or(0, |block| block.packed(extent));
            let bytes = recording.sized_blob(&texels.data, size)?;
            if texels.aspect.0 == vk::ImageAspectFlags::STENCIL && image.format.aspects().len() > 1 {
                self.upload_stencil(&span, ImageId(index), texels, extent, bytes)?;
                continue;
            }
            levels.resize(levels.len().max(texels.level as usize + 1), Vec::new());
            let level: &mut Vec<u8> = &mut levels[texels.level as usize];
            if image.layers == 1 {
                *level = bytes;
            } else {
                level.resize(bytes.len() * image.layers as usize, 0);
                level[bytes.len() * texels.layer as usize..][..bytes.len()].copy_from_slice(&bytes);
            }
        }
        image.levels = levels.into_iter().map(Arc::new).collect();
        self.scene.add_image(span.with(image));
        Ok(())
    }

    fn upload_stencil(
        &mut self,
        span: &Span,
        to: ImageId,
        texels: &format::Texels,
        [width, height, depth]: [u32; 3],
        bytes: Vec<u8>,
    ) -> Result<()> {
        let from = self.scene.add_buffer(span.with(Buffer::new("stencil", bytes)));
        let layers = vk::ImageSubresourceLayers {
            aspect_mask: texels.aspect.0,
            mip_level: texels.level,
            base_array_layer: texels.layer,
            layer_count: 1,
        };
        let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D {
            width,
            height,
            depth,
        });
        self.scene.push(span, Step::Transfer(Transfer::Upload { from, to, region }))
    }

    pub fn copy(&mut self, span: &Span, from: Address, to: Address, size: u64) -> Result<()> {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        self.scene.push(span, Step::Transfer(Transfer::Buffers { from: from.buffer, to: to.buffer, region }))
    }

    pub fn write(&mut self, span: &Span, buffer: usize, contents: &format::Contents) -> Result<()> {
        let data = self.recording.data(contents)?;
        let mut rest = &data[..];
        for &[start, end] in contents.ranges.iter().filter(|[start, end]| start < end) {
            let bytes = rest.split_off(..(end - start) as usize).unwrap_or_default().to_vec();
            let mut pointers =
                contents.addresses.iter().filter(|pointer| (start..end).contains(&pointer.at)).peekable();
            if pointers.peek().is_none() {
                self.scene.push(span, Step::Write { buffer: BufferId(buffer), offset: start, bytes })?;
                continue;
            }
            let staged = self.scene.add_buffer(span.with(Buffer::new(self.recording.buffer_name(buffer), bytes)));
            self.store_addresses(span, staged, start, pointers);
            self.copy(
                span,
                Address { buffer: staged, offset: 0 },
                address(Place { buffer, offset: start }),
                end - start,
            )?;
        }
        Ok(())
    }

    /// Counts bytes that the scene needs and the capture does not list.
    pub fn spend(&mut self, span: &Span, bytes: u64) -> Result<()> {
        self.made = self.made.saturating_add(bytes);
        if self.made > super::MAX_CAPTURE_BYTES {
            let message =
                format!("replaying the capture takes more than the limit of {} MiB", super::MAX_CAPTURE_BYTES >> 20);
            return Err(span.error(message).of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    /// A buffer that holds just this range, as it is by now.
    pub fn slice(&mut self, span: &Span, from: Place, size: u64) -> Result<BufferId> {
        let whole = &self.scene[BufferId(from.buffer)].value;
        let [start, end] = from.range(size);
        if size == 0 || end > whole.size {
            return Err(span.error(format!("this reads past the {} bytes of `{}`", whole.size, whole.name)));
        }
        let is_written = self.written.contains(&from.buffer);
        let key = (from.buffer, start, size);
        if !self.slices.contains_key(&key) {
            let data = whole.data.get(start as usize..end as usize).filter(|_| !is_written).unwrap_or_default();
            let slice = Buffer { name: whole.name.clone(), size, data: Arc::new(data.to_vec()) };
            self.spend(span, size)?;
            let id = self.scene.add_buffer(span.with(slice));
            let pointers = self.recording.description.buffers[from.buffer]
                .contents
                .iter()
                .flat_map(|contents| &contents.addresses);
            self.store_addresses(
                span,
                id,
                start,
                pointers.filter(|pointer| !is_written && pointer.at >= start && pointer.at + 8 <= end),
            );
            self.slices.insert(key, id);
        }
        let id = self.slices[&key];
        if is_written {
            self.copy(span, address(from), Address { buffer: id, offset: 0 }, size)?;
        }
        Ok(id)
    }
}
