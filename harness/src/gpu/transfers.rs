//! Records the commands that move bytes: clears, copies and blits. All stand outside a render pass.

use ash::vk;
use vk_sync::AccessType;

use super::arena::Arena;
use super::{GpuError, barriers};
use crate::plan::{Advance, BufferIndex, ImageIndex, Level, Plan, Subresource, aspect_flags};
use crate::scene::{Aspect, Shape, Transfer};

/// A command buffer that is recording outside a render pass, and the objects of its plan.
pub(super) struct Transfers<'a> {
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    pub plan: &'a Plan,
    pub buffers: &'a [vk::Buffer],
    pub images: &'a [vk::Image],
    /// Owns what a command needs until it has run.
    pub batch: &'a mut Arena,
}

impl Transfers<'_> {
    pub fn clear_color(&self, image: ImageIndex, part: Option<Subresource>, value: [u32; 4]) {
        let range = self.range(image, part, &[Aspect::Color]);
        let (image, layout) = self.image(image, AccessType::TransferWrite);
        let value = vk::ClearColorValue { uint32: value };
        // SAFETY: the command buffer is recording outside a pass, and the image has the range.
        unsafe { self.device.cmd_clear_color_image(self.commands, image, layout, &value, &[range]) };
    }

    pub fn clear_depth_stencil(
        &self,
        image: ImageIndex,
        part: Option<Subresource>,
        depth: Option<f32>,
        stencil: Option<u32>,
    ) {
        let aspects: Vec<_> =
            [depth.map(|_| Aspect::Depth), stencil.map(|_| Aspect::Stencil)].into_iter().flatten().collect();
        let range = self.range(image, part, &aspects);
        let (image, layout) = self.image(image, AccessType::TransferWrite);
        let value = vk::ClearDepthStencilValue { depth: depth.unwrap_or(0.0), stencil: stencil.unwrap_or(0) };
        // SAFETY: the command buffer is recording outside a pass, and the image has the range.
        unsafe { self.device.cmd_clear_depth_stencil_image(self.commands, image, layout, &value, &[range]) };
    }

    pub fn copy_buffer(&self, from: BufferIndex, to: vk::Buffer, dst_offset: u64, size: u64) {
        if size > 0 {
            let region = vk::BufferCopy { src_offset: 0, dst_offset, size };
            // SAFETY: the command buffer is recording outside a pass, and both buffers hold the range.
            unsafe { self.device.cmd_copy_buffer(self.commands, self.buffers[from.0], to, &[region]) };
        }
    }

    /// Gives some numbers of a buffer their values for a frame.
    pub fn advance(&self, buffer: BufferIndex, advances: &[Advance], frame: u32) {
        let mut bytes = self.plan.buffers[buffer.0].data.to_vec();
        advances.iter().for_each(|advance| advance.apply(&mut bytes, frame));
        // Small numbers may share a word, which must be written once.
        let words =
            |advance: &Advance| advance.offset / 4..(advance.offset + u64::from(advance.scalar.size())).div_ceil(4);
        for word in advances.iter().flat_map(words).collect::<std::collections::BTreeSet<_>>() {
            let data = &bytes[4 * word as usize..][..4];
            // SAFETY: the command buffer is recording outside a pass, and the buffer holds this aligned word.
            unsafe { self.device.cmd_update_buffer(self.commands, self.buffers[buffer.0], 4 * word, data) };
        }
    }

    pub fn upload(&self, from: BufferIndex, to: Level) {
        let (image, layout) = self.image(to.image, AccessType::TransferWrite);
        // SAFETY: the command buffer is recording outside a pass, and the buffer holds the whole level.
        unsafe {
            self.device.cmd_copy_buffer_to_image(
                self.commands,
                self.buffers[from.0],
                image,
                layout,
                &[self.region(to)],
            );
        }
    }

    pub fn download(&self, from: Level, to: vk::Buffer) {
        let (image, layout) = self.image(from.image, AccessType::TransferRead);
        // SAFETY: the command buffer is recording outside a pass, and the buffer holds the whole level.
        unsafe { self.device.cmd_copy_image_to_buffer(self.commands, image, layout, to, &[self.region(from)]) };
    }

    pub fn copy_image(&self, from: ImageIndex, to: ImageIndex, flip: bool) {
        let image = &self.plan.images[from.0].image;
        let mut regions = Vec::new();
        for mip in 0..image.mips {
            let (layers, _, extent) = self.place(from, Subresource { mip, layer: 0, layers: image.level_layers(mip) });
            let copy = vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(extent);
            if flip {
                // Row by row, since not every format can be blitted, and a blit may change NaNs.
                let row = |y: u32| vk::Offset3D { x: 0, y: y as i32, z: 0 };
                let copy_row =
                    |y| copy.extent(extent.height(1)).src_offset(row(y)).dst_offset(row(extent.height - 1 - y));
                regions.extend((0..extent.height).map(copy_row));
            } else {
                regions.push(copy);
            }
        }
        self.copy_regions(from, to, &regions);
    }

    pub fn blit(&self, from: (ImageIndex, Subresource), to: (ImageIndex, Subresource), filter: Option<vk::Filter>) {
        let (src_subresource, src_offset, src_extent) = self.place(from.0, from.1);
        let (dst_subresource, dst_offset, dst_extent) = self.place(to.0, to.1);
        let Some(filter) = filter else {
            // Layers are copied to or from as many slices.
            let extent = src_extent.depth(src_extent.depth.max(dst_extent.depth));
            let region = vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
            return self.copy_regions(from.0, to.0, &[region]);
        };
        let corners = |start: vk::Offset3D, size: vk::Extent3D| {
            [start, vk::Offset3D { x: size.width as i32, y: size.height as i32, z: start.z + size.depth as i32 }]
        };
        let region = vk::ImageBlit {
            src_subresource,
            src_offsets: corners(src_offset, src_extent),
            dst_subresource,
            dst_offsets: corners(dst_offset, dst_extent),
        };
        let (from, from_layout) = self.image(from.0, AccessType::TransferRead);
        let (to, to_layout) = self.image(to.0, AccessType::TransferWrite);
        // SAFETY: the command buffer is recording outside a pass, the regions lie in their images and
        // apart, and the planner asked whether the device can blit their formats.
        unsafe { self.device.cmd_blit_image(self.commands, from, from_layout, to, to_layout, &[region], filter) };
    }

    pub fn region_of(&mut self, transfer: Transfer<BufferIndex, ImageIndex>) -> Result<(), GpuError> {
        let Self { device, commands, buffers, .. } = *self;
        let source = |image| self.image(image, AccessType::TransferRead);
        let target = |image| self.image(image, AccessType::TransferWrite);
        // SAFETY: the command buffer is recording outside a pass, and the region was held to both of its ends.
        unsafe {
            match transfer {
                Transfer::Buffers { from, to, region } => {
                    device.cmd_copy_buffer(commands, buffers[from.0], buffers[to.0], &[region])
                }
                Transfer::Upload { from, to, region } => {
                    let (to, layout) = target(to);
                    device.cmd_copy_buffer_to_image(commands, buffers[from.0], to, layout, &[region]);
                }
                Transfer::Download { from, to, region } => {
                    let (from, layout) = source(from);
                    device.cmd_copy_image_to_buffer(commands, from, layout, buffers[to.0], &[region]);
                }
                Transfer::Images { from, to, region } => self.copy_regions(from, to, &[region]),
                Transfer::Resolve { from, to, region } => {
                    let vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent } = region;
                    let region = vk::ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent };
                    let (from, from_layout) = source(from);
                    let (to, to_layout) = target(to);
                    device.cmd_resolve_image(commands, from, from_layout, to, to_layout, &[region]);
                }
                Transfer::ResolveDepth { from, to, modes } => self.resolve_depth([from, to], modes)?,
                Transfer::Blit { from, to, region, filter } => {
                    let (from, from_layout) = source(from);
                    let (to, to_layout) = target(to);
                    device.cmd_blit_image(commands, from, from_layout, to, to_layout, &[region], filter);
                }
            }
        }
        Ok(())
    }

    fn copy_regions(&self, from: ImageIndex, to: ImageIndex, regions: &[vk::ImageCopy]) {
        let (from, from_layout) = self.image(from, AccessType::TransferRead);
        let (to, to_layout) = self.image(to, AccessType::TransferWrite);
        // SAFETY: the command buffer is recording outside a pass, and the images have one format and hold the regions.
        unsafe { self.device.cmd_copy_image(self.commands, from, from_layout, to, to_layout, regions) };
    }

    fn image(&self, image: ImageIndex, access: AccessType) -> (vk::Image, vk::ImageLayout) {
        (self.images[image.0], barriers::layout(&self.plan.images[image.0], access))
    }

    /// Where a part of an image lies: Vulkan counts layers apart from slices.
    fn place(&self, image: ImageIndex, part: Subresource) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let image = &self.plan.images[image.0].image;
        let [width, height, _] = image.level_extent(part.mip);
        let level =
            vk::ImageSubresourceLayers::default().aspect_mask(aspect_flags(image.format.aspects())).mip_level(part.mip);
        let extent = vk::Extent3D { width, height, depth: 1 };
        match image.shape {
            Shape::D3 => {
                (level.layer_count(1), vk::Offset3D::default().z(part.layer as i32), extent.depth(part.layers))
            }
            _ => (level.base_array_layer(part.layer).layer_count(part.layers), vk::Offset3D::default(), extent),
        }
    }

    fn range(&self, image: ImageIndex, part: Option<Subresource>, aspects: &[Aspect]) -> vk::ImageSubresourceRange {
        let image = &self.plan.images[image.0].image;
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect_flags(aspects));
        match part {
            Some(part) => {
                range.base_mip_level(part.mip).level_count(1).base_array_layer(part.layer).layer_count(part.layers)
            }
            None => range.level_count(image.mips).layer_count(image.layers),
        }
    }

    fn region(&self, Level { image, mip, aspect }: Level) -> vk::BufferImageCopy {
        let layers = self.plan.images[image.0].image.level_layers(mip);
        let (layers, _, extent) = self.place(image, Subresource { mip, layer: 0, layers });
        vk::BufferImageCopy::default()
            .image_subresource(layers.aspect_mask(aspect_flags(&[aspect])))
            .image_extent(extent)
    }
}
