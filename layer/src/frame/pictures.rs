//! The program's own pixels: the images that it presents, or else those that it reads back.

use std::fs;
use std::path::Path;

use ash::vk;

use super::reader::Source;
use super::{Fault, Reader};
use crate::format::{Block, BufferImageCopy, ImageCopy, Part, Picture, Place, Step, Subresource, Vk};
use crate::protocol::Pixels;
use crate::track::Objects;

pub struct ReadBack {
    pub picture: Picture,
    /// Where a copy put its first row, and the bytes from row to row. Without one, the image itself is read.
    copy: Option<(Place, u64)>,
}

/// The name of the frame's picture with this index.
fn name(frame: u32, index: usize) -> String {
    if index == 0 { format!("frame-{frame}") } else { format!("frame-{frame}-{}", index + 1) }
}

impl ReadBack {
    pub fn presented(
        (swapchain, image): (vk::SwapchainKHR, u32),
        frame: u32,
        index: usize,
        objects: &Objects,
    ) -> Result<Self, Fault> {
        let find = || {
            let swapchain = objects.swapchains.get(&swapchain)?;
            let serial = *objects.image_serials.get(swapchain.images.get(image as usize)?)?;
            let [width, height, _] = swapchain.image.description.extent;
            let from = Part {
                image: serial,
                aspects: Vk(vk::ImageAspectFlags::COLOR),
                layers: [0, 1],
                level: 0,
                offset: [0; 3],
            };
            Some(Picture { name: name(frame, index), from, size: [width, height], opaque: swapchain.is_opaque })
        };
        let picture = find().ok_or(Fault::Unrecordable("a present of an image that the swapchain did not give"))?;
        Ok(Self { picture, copy: None })
    }

    /// The pictures that `step` reads back, after `earlier` others: one for each layer or slice that it copies to a
    /// buffer, or the linear image that it copies to.
    pub fn all_of(step: &Step, earlier: usize, objects: &Objects) -> Vec<Self> {
        let picture = |index, from, [width, height, _]: [u32; 3]| Picture {
            name: name(1, earlier + index),
            from,
            size: [width, height],
            opaque: false,
        };
        match *step {
            Step::Download(BufferImageCopy { buffer, image: part, extent, row_length, image_height }) => {
                let block = objects.described(part.image).and_then(|image| Block::of(image.format.0, part.aspects.0));
                let Some(block) = block.filter(|block| block.width == 1) else { return Vec::new() };
                let [row_pitch, slice_pitch] = block.pitches(extent, row_length, image_height);
                let [x, y, z] = part.offset;
                let layers = (part.layers[0]..part.layers[1])
                    .flat_map(|layer| (z..z + extent[2]).map(move |slice| (layer, slice)));
                (layers.enumerate())
                    .map(|(index, (layer, slice))| Self {
                        picture: picture(
                            index,
                            Part { layers: [layer, layer + 1], offset: [x, y, slice], ..part },
                            extent,
                        ),
                        copy: Some((Place { offset: buffer.offset + index as u64 * slice_pitch, ..buffer }, row_pitch)),
                    })
                    .collect()
            }
            Step::CopyImage(ImageCopy { to, .. }) | Step::Resolve(ImageCopy { to, .. }) | Step::Blit { to, .. } => {
                let linear = objects.images.get(&to.image).filter(|image| image.is_linear);
                let whole = linear
                    .map(|image| picture(0, Part { offset: [0; 3], ..to }, image.description.level_extent(to.level)));
                whole.map(|picture| Self { picture, copy: None }).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    /// Writes its pixels to a file in `folder`.
    pub fn save(&self, folder: &Path, objects: &Objects, reader: &Reader<'_>) -> Result<Pixels, Fault> {
        let Picture { name, from, size: [width, height], opaque } = self.picture.clone();
        let image = &objects.images[&from.image];
        let format = image.description.format;
        let block =
            Block::of(format.0, from.aspects.0).ok_or(Fault::Unrecordable("a picture in a YCbCr or vendor format"))?;
        let row = block.packed([width, 1, 1]);
        let (source, pitch) = match self.copy {
            Some((place, pitch)) => {
                let buffer = &objects.buffers[&place.buffer];
                (
                    Source::Bytes(
                        buffer.handle,
                        place.range(pitch * u64::from(height - 1) + row).map(|offset| offset.min(buffer.size)),
                    ),
                    pitch,
                )
            }
            None => (
                Source::Texels(image, Subresource { aspect: from.aspects.0, level: from.level, layer: from.layers[0] }),
                row,
            ),
        };
        let bytes = reader.read(&[source])?.concat();
        let rows: Vec<_> = bytes
            .chunks(pitch as usize)
            .take(height as usize)
            .map(|bytes| &bytes[..bytes.len().min(row as usize)])
            .collect();
        let file = folder.join(format!("{name}.pixels"));
        fs::write(&file, rows.concat())?;
        Ok(Pixels { name, format, aspect: from.aspects, width, height, opaque, file })
    }
}
