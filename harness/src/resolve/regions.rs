//! Holds the region of a transfer to its buffers and images. A driver would copy past their ends.

use ash::vk;

use super::Result;
use super::buffers::Buffers;
use super::timeline::Timeline;
use crate::emitter::source::Span;
use crate::scene::{Address, Aspect, BufferId, Image, ImageId, Shape, Transfer};

struct Regions<'r, 'a> {
    timeline: &'r Timeline<'a>,
    buffers: &'r Buffers<'a>,
    span: &'r Span,
}

pub(super) fn check<'a>(
    timeline: &Timeline<'a>,
    buffers: &Buffers<'a>,
    span: &Span,
    transfer: &Transfer,
) -> Result<()> {
    let regions = Regions { timeline, buffers, span };
    match *transfer {
        Transfer::Buffers { from, to, region } => {
            regions.require(region.size > 0, "copies no bytes")?;
            let are_apart = from != to || region.src_offset.abs_diff(region.dst_offset) >= region.size;
            regions.require(are_apart, "copies bytes onto themselves")?;
            buffers.require(span, Address { buffer: from, offset: region.src_offset }, region.size, "reads")?;
            buffers.require(span, Address { buffer: to, offset: region.dst_offset }, region.size, "writes")
        }
        Transfer::Upload { from: buffer, to: image, region }
        | Transfer::Download { from: image, to: buffer, region } => regions.buffer_and_image(buffer, image, &region),
        Transfer::Images { from, to, region } => {
            let [source, target] = regions.two_images([from, to], &region)?;
            let is_color = |image: &Image| image.format.aspects() == [Aspect::Color];
            let are_alike = source.format == target.format
                || (is_color(source) && is_color(target) && source.format.size() == target.format.size());
            regions.require(are_alike && source.samples == target.samples, "copies between unlike formats or samples")
        }
        Transfer::Resolve { from, to, region } => {
            let [source, target] = regions.two_images([from, to], &region)?;
            let is_sound = source.samples > 1 && target.samples == 1 && source.format == target.format;
            regions.require(is_sound, "does not resolve from several samples to one, in one format")
        }
        Transfer::ResolveDepth { from, to, modes } => regions.depth_resolve(from, to, modes),
        Transfer::Blit { from, to, region, .. } => {
            for (image, layers, corners) in
                [(from, region.src_subresource, region.src_offsets), (to, region.dst_subresource, region.dst_offsets)]
            {
                let [first, second] = corners.map(coordinates);
                let image = regions.within(image, layers, first, [0; 3])?;
                let size = image.level_extent(layers.mip_level);
                let fits = (0..3).all(|axis| second[axis] <= size[axis] && second[axis] != first[axis]);
                regions.require(fits && image.samples == 1, "blits from or to texels that are not there")?;
            }
            let are_alike = region.src_subresource.layer_count == region.dst_subresource.layer_count
                && region.src_subresource.aspect_mask == region.dst_subresource.aspect_mask;
            regions.require(are_alike, "blits between unlike layers or aspects")
        }
    }
}

/// A negative one becomes too large for any image.
fn coordinates(offset: vk::Offset3D) -> [u32; 3] {
    [offset.x, offset.y, offset.z].map(i32::cast_unsigned)
}

fn flag(aspect: Aspect) -> vk::ImageAspectFlags {
    match aspect {
        Aspect::Color => vk::ImageAspectFlags::COLOR,
        Aspect::Depth => vk::ImageAspectFlags::DEPTH,
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
    }
}

/// Vulkan's flags for some aspects.
pub fn aspect_flags(aspects: &[Aspect]) -> vk::ImageAspectFlags {
    aspects.iter().fold(vk::ImageAspectFlags::empty(), |flags, &aspect| flags | flag(aspect))
}

impl Regions<'_, '_> {
    fn require(&self, holds: bool, fault: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.span.error(format!("this {fault}")).into()) }
    }

    /// The image, if it has these texels.
    fn within(
        &self,
        id: ImageId,
        layers: vk::ImageSubresourceLayers,
        corner: [u32; 3],
        size: [u32; 3],
    ) -> Result<&Image> {
        let image = &self.timeline.image(self.timeline.checked(id)?).value;
        let extent = image.level_extent(layers.mip_level);
        let has_them = layers.mip_level < image.mips
            && layers.layer_count > 0
            && layers.base_array_layer.saturating_add(layers.layer_count) <= image.layers
            && !layers.aspect_mask.is_empty()
            && aspect_flags(image.format.aspects()).contains(layers.aspect_mask)
            && (0..3).all(|axis| corner[axis].saturating_add(size[axis]) <= extent[axis]);
        self.require(has_them, &format!("copies texels that `{}` does not have", image.name))?;
        Ok(image)
    }

    fn buffer_and_image(&self, buffer: BufferId, image: ImageId, region: &vk::BufferImageCopy) -> Result<()> {
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let layers = region.image_subresource;
        let image = self.within(image, layers, coordinates(region.image_offset), [width, height, depth])?;
        let aspect = image.format.aspects().iter().find(|&&aspect| flag(aspect) == layers.aspect_mask);
        let format = aspect.and_then(|&aspect| image.format.plane(aspect));
        let Some(format) = format.filter(|_| image.samples == 1 && ![width, height, depth].contains(&0)) else {
            return self.require(false, "does not copy texels of one aspect and one sample");
        };
        let row = region.buffer_row_length.max(width);
        let slices = depth.saturating_mul(layers.layer_count);
        let before_last_slice = format.bytes_in([row, region.buffer_image_height.max(height), slices - 1]);
        let last_slice =
            format.bytes_in([row, height, 1]) - format.bytes_in([row, 1, 1]) + format.bytes_in([width, 1, 1]);
        let at = Address { buffer, offset: region.buffer_offset };
        self.buffers.require(self.span, at, before_last_slice.saturating_add(last_slice), "copies")
    }

    fn depth_resolve(&self, from: ImageId, to: ImageId, modes: [vk::ResolveModeFlags; 2]) -> Result<()> {
        let source = self.timeline.image(self.timeline.checked(from)?);
        let target = self.timeline.image(self.timeline.checked(to)?);
        let shape = |image: &Image| (image.shape, image.extent, image.layers);
        let is_sound = source.samples > 1 && target.samples == 1 && shape(source) == shape(target);
        self.require(is_sound, "does not resolve from several samples to one, in one size")?;
        let aspects = target.format.aspects();
        let is_shared = |&aspect| aspect != Aspect::Color && source.format.plane(aspect) == target.format.plane(aspect);
        self.require(aspects.iter().all(is_shared), "resolves to depth or stencil that its source does not have")?;
        let halves = [Aspect::Depth, Aspect::Stencil].into_iter().zip(modes);
        let resolved: Vec<_> = halves.filter(|(_, mode)| !mode.is_empty()).collect();
        let is_possible =
            |(aspect, mode): &(_, vk::ResolveModeFlags)| aspects.contains(aspect) && mode.as_raw().is_power_of_two();
        let has_modes = !resolved.is_empty() && resolved.iter().all(is_possible);
        self.require(has_modes, "does not give one mode to each aspect that it resolves")
    }

    fn two_images(&self, ids: [ImageId; 2], region: &vk::ImageCopy) -> Result<[&Image; 2]> {
        let vk::Extent3D { width, height, depth } = region.extent;
        let [from, to] = ids.map(|id| &self.timeline.image(id).value);
        // Slices are copied to or from as many layers.
        let depth_of = |image: &Image| if image.shape == Shape::D3 { depth } else { 1 };
        let source = self.within(
            ids[0],
            region.src_subresource,
            coordinates(region.src_offset),
            [width, height, depth_of(from)],
        )?;
        // A block is copied to or from one texel.
        let scaled = |size: u32, axis: usize| match [from.format.block()[axis], to.format.block()[axis]] {
            [from, to] if from == to => size,
            [from, to] => size.div_ceil(from).saturating_sub(1).saturating_mul(to).saturating_add(1),
        };
        let size = [scaled(width, 0), scaled(height, 1), depth_of(to)];
        let target = self.within(ids[1], region.dst_subresource, coordinates(region.dst_offset), size)?;
        let counts =
            [depth_of(from) * region.src_subresource.layer_count, depth_of(to) * region.dst_subresource.layer_count];
        let are_alike =
            counts[0] == counts[1] && region.src_subresource.aspect_mask == region.dst_subresource.aspect_mask;
        self.require(
            are_alike && ![width, height, depth].contains(&0),
            "copies no texels, or between unlike layers or aspects",
        )?;
        Ok([source, target])
    }
}
