//! Records a plan's ops, submits them and hands over what they read back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use vk_sync::AccessType;

use super::GpuError;
use super::arena::{Arena, Mapped};
use super::barriers::{self, Barriers};
use super::device::Device;
use super::graphics::create_render_pass;
use super::pipeline::Pipeline;
use super::supplies::Supplies;
use crate::plan::{
    Command, DrawCall, Graphics, ImageIndex, Level, Object, Op, Plan, PlannedCheck, Source, View, aspect_flags,
};
use crate::scene::{Aspect, SamplerState};

/// A plan is one submission, since older validation layers see no hazard across two, unless
/// it reads back more bytes or has more ops than this.
const BATCH_BYTES: usize = 64 << 20;
const BATCH_OPS: usize = 4096;

/// Takes the checks of one read, and the bytes of its sources.
pub(crate) type Judge<'a> = &'a mut dyn FnMut(&[PlannedCheck], &[&[u8]]);

pub(super) struct Recorder<'a> {
    pub(super) plan: &'a Plan,
    pub(super) pipelines: &'a [Pipeline],
    pub(super) device: &'a ash::Device,
    pub(super) commands: vk::CommandBuffer,
    /// Objects of the current submission. It is dropped before `arena`, which they refer to.
    pub(super) batch: Arena,
    pub(super) arena: Arena,
    pub(super) buffers: Vec<vk::Buffer>,
    pub(super) images: Vec<vk::Image>,
    pub(super) views: HashMap<View, vk::ImageView>,
    pub(super) samplers: Vec<(SamplerState, vk::Sampler)>,
    pub(super) supplies: &'a mut Supplies,
    barriers: Barriers,
    /// The draw that began the open render pass.
    open_pass: Option<&'a DrawCall>,
    reads: Vec<(&'a [PlannedCheck], Vec<Mapped>)>,
    batch_bytes: usize,
    batch_ops: usize,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        device: &'a Arc<Device>,
        plan: &'a Plan,
        pipelines: &'a [Pipeline],
        supplies: &'a mut Supplies,
    ) -> Result<Self, GpuError> {
        let mut arena = Arena::new(device);
        Ok(Self {
            plan,
            pipelines,
            device: &device.raw,
            commands: supplies.commands,
            batch: Arena::new(device),
            buffers: plan.buffers.iter().map(|buffer| arena.buffer(buffer)).collect::<Result<_, _>>()?,
            images: plan.images.iter().map(|image| arena.image(image)).collect::<Result<_, _>>()?,
            views: HashMap::new(),
            samplers: Vec::new(),
            supplies,
            arena,
            barriers: Barriers::default(),
            open_pass: None,
            reads: Vec::new(),
            batch_bytes: 0,
            batch_ops: 0,
        })
    }

    pub(super) fn is_full(&self) -> bool {
        self.batch_bytes >= BATCH_BYTES || self.batch_ops >= BATCH_OPS
    }

    /// Runs what is recorded, then calls `judge` for each read.
    pub(super) fn flush(&mut self, timeout: Duration, judge: Judge<'_>) -> Result<(), GpuError> {
        if self.batch_ops == 0 {
            return Ok(());
        }
        self.end_pass();
        barriers::release_to_host(self.device, self.commands);
        self.arena.device.submit(self.commands, self.supplies.fence, timeout)?;
        self.supplies.reset()?;
        for (checks, buffers) in self.reads.drain(..) {
            // SAFETY: `batch` keeps the memory mapped. The finished submission wrote all of it,
            // and made that visible to the host.
            let bytes = |buffer: &Mapped| unsafe { std::slice::from_raw_parts(buffer.memory.as_ptr(), buffer.size) };
            judge(checks, &buffers.iter().map(bytes).collect::<Vec<_>>());
        }
        (self.batch, self.batch_bytes, self.batch_ops) = (Arena::new(&self.arena.device), 0, 0);
        Ok(())
    }

    pub(super) fn record(&mut self, op: &'a Op) -> Result<(), GpuError> {
        if self.batch_ops == 0 {
            self.arena.device.begin(self.commands)?;
        }
        self.batch_ops += 1;
        self.synchronize(op);
        let (device, commands) = (self.device, self.commands);
        match &op.command {
            Command::ClearColor { image, mip, value } => {
                let range = self.whole(*image, &[Aspect::Color]);
                let range = mip.map_or(range, |mip| range.base_mip_level(mip).level_count(1));
                let ((image, layout), value) =
                    (self.image(*image, AccessType::TransferWrite), vk::ClearColorValue { uint32: *value });
                // SAFETY: the command buffer is recording, outside a render pass.
                unsafe { device.cmd_clear_color_image(commands, image, layout, &value, &[range]) };
            }
            Command::ClearDepthStencil { image, depth, stencil } => {
                let aspects: Vec<_> =
                    [depth.map(|_| Aspect::Depth), stencil.map(|_| Aspect::Stencil)].into_iter().flatten().collect();
                let value = vk::ClearDepthStencilValue { depth: depth.unwrap_or(0.0), stencil: stencil.unwrap_or(0) };
                let (range, (image, layout)) =
                    (self.whole(*image, &aspects), self.image(*image, AccessType::TransferWrite));
                // SAFETY: the command buffer is recording, outside a render pass.
                unsafe { device.cmd_clear_depth_stencil_image(commands, image, layout, &value, &[range]) };
            }
            Command::CopyBuffer { from, to, to_offset, size } => {
                self.copy_buffer(self.buffers[from.0], self.buffers[to.0], *to_offset, *size)
            }
            Command::Upload { from, to } => {
                let (image, layout) = self.image(to.image, AccessType::TransferWrite);
                // SAFETY: as above, and the planner checked that the buffer holds the whole level.
                unsafe {
                    device.cmd_copy_buffer_to_image(commands, self.buffers[from.0], image, layout, &[self.region(*to)])
                };
            }
            Command::Download { from, to } => self.download(*from, self.buffers[to.0]),
            Command::CopyImage { from, to, flip } => self.copy_image(*from, *to, *flip),
            Command::Draw(draw) => self.draw(draw)?,
            Command::Dispatch { bindings, groups: [x, y, z] } => {
                self.bind(bindings)?;
                // SAFETY: the command buffer is recording, with a compute pipeline bound.
                unsafe { device.cmd_dispatch(commands, *x, *y, *z) };
            }
            Command::Read { sources, checks } => {
                let buffers = sources.iter().map(|source| self.read(*source)).collect::<Result<_, _>>()?;
                self.reads.push((checks, buffers));
            }
        }
        Ok(())
    }

    /// Records the op's barriers. A draw that needs none, its attachments aside, joins the open pass.
    fn synchronize(&mut self, op: &Op) {
        let is_attachment = |access| {
            matches!(access, AccessType::ColorAttachmentReadWrite | AccessType::DepthStencilAttachmentReadWrite)
        };
        let others: Vec<(Object, AccessType)> =
            op.accesses.iter().copied().filter(|(_, access)| !is_attachment(*access)).collect();
        let joins = matches!((&op.command, self.open_pass), (Command::Draw(draw), Some(open)) if self.share_pass(draw, open))
            && !others.iter().any(|&(object, access)| self.barriers.needed(object, access));
        if !joins {
            self.end_pass();
        }
        self.barriers.record(
            self.device,
            self.commands,
            self.plan,
            &self.images,
            if joins { &others } else { &op.accesses },
        );
    }

    fn share_pass(&self, a: &DrawCall, b: &DrawCall) -> bool {
        // Not every device lets the provoking vertex change within a pass.
        let key =
            |draw| self.graphics(draw).map(|graphics| (&graphics.pass, graphics.conventions.last_provoking_vertex));
        a.attachments == b.attachments && a.size == b.size && key(a) == key(b)
    }

    fn graphics(&self, draw: &DrawCall) -> Option<&'a Graphics> {
        self.plan.pipelines[draw.bindings.pipeline].graphics.as_ref()
    }

    fn end_pass(&mut self) {
        if self.open_pass.take().is_some() {
            // SAFETY: the command buffer is recording, inside a render pass.
            unsafe { self.device.cmd_end_render_pass(self.commands) };
        }
    }

    fn begin_pass(&mut self, draw: &'a DrawCall, graphics: &Graphics) -> Result<(), GpuError> {
        let plan = self.plan;
        let pass = create_render_pass(&mut self.batch, &graphics.pass, |index| {
            let view = draw.attachments[index];
            let access = match view.aspects {
                vk::ImageAspectFlags::COLOR => AccessType::ColorAttachmentReadWrite,
                _ => AccessType::DepthStencilAttachmentReadWrite,
            };
            barriers::layout(&plan.images[view.image.0], access)
        })?;
        let views = draw.attachments.iter().map(|view| self.view(*view)).collect::<Result<Vec<_>, _>>()?;
        let [width, height] = draw.size;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        let area = vk::Extent2D { width, height }.into();
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(self.batch.framebuffer(&info)?)
            .render_area(area);
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe { self.device.cmd_begin_render_pass(self.commands, &begin, vk::SubpassContents::INLINE) };
        self.open_pass = Some(draw);
        Ok(())
    }

    fn draw(&mut self, draw: &'a DrawCall) -> Result<(), GpuError> {
        if let (None, Some(graphics)) = (self.open_pass, self.graphics(draw)) {
            self.begin_pass(draw, graphics)?;
        }
        self.bind(&draw.bindings)?;
        let (buffers, offsets): (Vec<_>, Vec<_>) =
            draw.vertex_buffers.iter().map(|(buffer, offset)| (self.buffers[buffer.0], *offset)).unzip();
        let (device, commands) = (self.device, self.commands);
        // SAFETY: the command buffer is recording, inside a pass that suits the bound pipeline.
        unsafe {
            for index in 0..self.graphics(draw).map_or(1, |graphics| graphics.viewports) {
                device.cmd_set_viewport(commands, index, &[draw.viewport]);
                device.cmd_set_scissor(commands, index, &[draw.scissor]);
            }
            if !buffers.is_empty() {
                device.cmd_bind_vertex_buffers(commands, 0, &buffers, &offsets);
            }
            match draw.indices {
                Some((buffer, ty, vertex_offset)) => {
                    device.cmd_bind_index_buffer(commands, self.buffers[buffer.0], 0, ty);
                    device.cmd_draw_indexed(
                        commands,
                        draw.count,
                        draw.instances,
                        draw.first,
                        vertex_offset,
                        draw.first_instance,
                    );
                }
                None => device.cmd_draw(commands, draw.count, draw.instances, draw.first, draw.first_instance),
            }
        }
        Ok(())
    }

    fn read(&mut self, source: Source) -> Result<Mapped, GpuError> {
        let buffer = self.batch.readback(self.plan.size_of(source))?;
        self.batch_bytes += buffer.size;
        match source {
            Source::Buffer(from) => self.copy_buffer(self.buffers[from.0], buffer.raw, 0, buffer.size as u64),
            Source::Level(from) => self.download(from, buffer.raw),
        }
        Ok(buffer)
    }

    fn copy_buffer(&self, from: vk::Buffer, to: vk::Buffer, dst_offset: u64, size: u64) {
        if size > 0 {
            // SAFETY: the command buffer is recording outside a pass, and both buffers hold the range.
            unsafe {
                self.device.cmd_copy_buffer(
                    self.commands,
                    from,
                    to,
                    &[vk::BufferCopy { src_offset: 0, dst_offset, size }],
                )
            };
        }
    }

    fn download(&self, from: Level, to: vk::Buffer) {
        let (image, layout) = self.image(from.image, AccessType::TransferRead);
        // SAFETY: the command buffer is recording outside a pass, and the buffer holds the whole level.
        unsafe { self.device.cmd_copy_image_to_buffer(self.commands, image, layout, to, &[self.region(from)]) };
    }

    fn copy_image(&self, from: ImageIndex, to: ImageIndex, flip: bool) {
        let image = &self.plan.images[from.0].image;
        let mut regions = Vec::new();
        for mip in 0..image.mips {
            let whole = self.region(Level { image: from, mip, aspect: Aspect::Color });
            let (layers, extent) =
                (whole.image_subresource.aspect_mask(aspect_flags(image.format.aspects())), whole.image_extent);
            let copy = vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(extent);
            let row = |y: u32| vk::Offset3D { x: 0, y: y as i32, z: 0 };
            // Row by row, since not every format can be blitted, and a blit may change NaNs.
            match flip {
                true => {
                    regions.extend((0..extent.height).map(|y| {
                        copy.extent(extent.height(1)).src_offset(row(y)).dst_offset(row(extent.height - 1 - y))
                    }))
                }
                false => regions.push(copy),
            }
        }
        let ((from, from_layout), (to, to_layout)) =
            (self.image(from, AccessType::TransferRead), self.image(to, AccessType::TransferWrite));
        // SAFETY: the command buffer is recording outside a pass, and the images have one size and format.
        unsafe { self.device.cmd_copy_image(self.commands, from, from_layout, to, to_layout, &regions) };
    }

    fn image(&self, image: ImageIndex, access: AccessType) -> (vk::Image, vk::ImageLayout) {
        (self.images[image.0], barriers::layout(&self.plan.images[image.0], access))
    }

    fn whole(&self, image: ImageIndex, aspects: &[Aspect]) -> vk::ImageSubresourceRange {
        let image = &self.plan.images[image.0].image;
        vk::ImageSubresourceRange::default()
            .aspect_mask(aspect_flags(aspects))
            .level_count(image.mips)
            .layer_count(image.layers)
    }

    fn region(&self, Level { image, mip, aspect }: Level) -> vk::BufferImageCopy {
        let image = &self.plan.images[image.0].image;
        let [width, height, depth] = image.level_extent(mip);
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect_flags(&[aspect]))
            .mip_level(mip)
            .layer_count(image.layers);
        vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D { width, height, depth })
    }
}
