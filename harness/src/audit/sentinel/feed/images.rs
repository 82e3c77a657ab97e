//! Feeds textures, storage images, texel buffers and samplers.

use std::sync::Arc;

use super::{Feed, Spot, count_of};
use crate::audit::leaf::sampled;
use crate::audit::sentinel::values::{MAX_SAMPLERS, MAX_TEXEL_VALUE, Sent};
use crate::audit::subject::Entry;
use crate::emitter::reflection::{Dimension, ImageType, Location, Resource, ResourceKind, Scalar};
use crate::resolve::wide_format;
use crate::scene::{
    Attachment, Buffer, Clear, Colors, Descriptor, Framebuffer, Image, ImageRef, SamplerState, Shape, Step,
    TextureView, Value,
};
use crate::texel::{Encoding, Format, Named, Number};

/// The format that an image is given.
pub(in crate::audit::sentinel) fn format_of(image: &ImageType) -> Format {
    image.format.as_deref().and_then(Format::from_name).unwrap_or(wide_format(image.sampled))
}

/// What a texel is multiplied by to give its value.
pub(in crate::audit::sentinel) fn scale_of(format: Format) -> f64 {
    if matches!(format.encoding(), Encoding::Unorm | Encoding::Snorm) { MAX_TEXEL_VALUE.into() } else { 1.0 }
}

impl Feed {
    /// Binds the descriptors of `resource`, which is to stand for each of the `aliases` among the entries.
    pub(super) fn descriptors(&mut self, entries: &[Entry], aliases: &[usize], resource: &mut Resource) {
        if let ResourceKind::CombinedImageSampler(image) | ResourceKind::SampledImage(image) = &mut resource.kind {
            image.shadow = false;
        }
        let image = resource.kind.image();
        let mut read: Vec<_> = aliases.iter().flat_map(|&alias| sampled(count_of(&entries[alias].resource))).collect();
        read.sort();
        read.dedup();
        let mut descriptors = Vec::new();
        for element in read {
            let name = entries[aliases[0]].descriptor_name(element);
            let value = match image {
                None if resource.kind == ResourceKind::Sampler && self.sampler_values.len() == MAX_SAMPLERS => None,
                Some(image) if image.format.is_some() => self.values.next_texel(name.clone()),
                _ => self.values.next(Scalar::U32, name.clone()),
            };
            for &entry in aliases {
                self.sent.extend(value.map(|value| (Spot::Descriptor { entry, element }, Sent::Number(value))));
            }
            if descriptors.len() < element as usize {
                let unread = self.descriptor(format!("{} (the rest)", resource.name), &resource.kind, None);
                descriptors.resize(element as usize, unread);
            }
            descriptors.push(self.descriptor(name, &resource.kind, value));
        }
        self.bind(resource.name.clone(), Value::Descriptors(descriptors));
    }

    /// An image with one texel, a sampler or an acceleration structure that shows `value`.
    fn descriptor(&mut self, name: String, kind: &ResourceKind, value: Option<Number>) -> Descriptor {
        if *kind == ResourceKind::AccelerationStructure {
            return self.structure(name, value);
        }
        let Some(image) = kind.image() else {
            // A sampler shows by the mip level that it is held to.
            let level = value.map_or(MAX_SAMPLERS, |_| self.sampler_values.len()) as f32;
            self.sampler_values.extend(value);
            return Descriptor::Sampler(SamplerState { min_lod: level, max_lod: level, ..SamplerState::default() });
        };
        let format = format_of(image);
        let texel = [value.map_or(0.0, Number::to_f64) / scale_of(format); 4];
        let (shape, layers) = match image.dimension {
            Dimension::Buffer => {
                let mut bytes = Vec::new();
                format.encode(texel, &mut bytes);
                return Descriptor::TexelBuffer(
                    self.scene.add_buffer(self.span.with(Buffer::new(name, bytes))),
                    format,
                );
            }
            Dimension::D1 => (Shape::D1, 1),
            Dimension::D2 | Dimension::Subpass => (Shape::D2, 1),
            Dimension::D3 => (Shape::D3, 1),
            Dimension::Cube => (Shape::Cube, 6),
        };
        let samples = if image.multisampled { 4 } else { 1 };
        let image = Image { shape, layers, samples, ..Image::new(&name, format, [1, 1]) };
        let image = self.scene.add_image(self.span.with(image));
        // Only a clear can fill a multisampled image.
        let attachment = Attachment { location: Location(0), image, mip: 0, resolve: None };
        let framebuffer =
            Framebuffer { name, size: [1, 1], colors: Colors::Located(vec![attachment]), depth_stencil: None };
        let framebuffer = self.scene.add_framebuffer(self.span.with(framebuffer));
        if matches!(kind, ResourceKind::InputAttachment(_)) {
            self.attachments.push((image, framebuffer));
        }
        self.step(Step::Clear(Clear { framebuffer, color: Some(texel), depth: None, stencil: None }));
        Descriptor::Texture(TextureView::new(ImageRef::Declared(image), SamplerState::default()))
    }

    /// A texture whose level N holds the value of the sampler that is held to it, and whose last holds 0.
    pub fn sampler_ladder(&mut self) -> Descriptor {
        let format = wide_format(Scalar::F32);
        let mut image =
            Image { mips: MAX_SAMPLERS as u32 + 1, ..Image::new("samplers", format, [1 << MAX_SAMPLERS, 1]) };
        for (mip, value) in (0..).zip(&self.sampler_values) {
            let mut texel = Vec::new();
            format.encode([value.to_f64(); 4], &mut texel);
            image.levels.push(Arc::new(texel.repeat(image.level_texels(mip) as usize)));
        }
        let image = ImageRef::Declared(self.scene.add_image(self.span.with(image)));
        Descriptor::Texture(TextureView::new(image, SamplerState::default()))
    }
}
