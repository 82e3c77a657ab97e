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
use super::structures::Structure;
use super::supplies::Supplies;
use super::transfers::Transfers;
use crate::plan::{AddressPatch, Command, DrawCall, Graphics, ImageIndex, Object, Op, Plan, Source, View};
use crate::resolve::{Contents, Read, Sink, image_bytes};
use crate::scene::{RowOrder, SamplerState};

/// A plan is one submission, since older validation layers see no hazard across two, unless
/// it reads back more bytes or has more ops than this.
const BATCH_BYTES: usize = 64 << 20;
const BATCH_OPS: usize = 4096;
/// An image this large is freed as soon as it has been read back, so that memory holds it or its picture and not both.
const LARGE_IMAGE_BYTES: u64 = 16 << 20;

pub(super) struct Recorder<'a> {
    pub(super) plan: &'a Plan,
    pub(super) pipelines: &'a [Pipeline],
    pub(super) device: &'a ash::Device,
    pub(super) commands: vk::CommandBuffer,
    /// Objects of the current submission. It is dropped before `arena`, which they refer to.
    pub(super) batch: Arena,
    pub(super) arena: Arena,
    /// Each large image, after the number of ops that have run once it is of no more use.
    large_images: Vec<(usize, Arena)>,
    recorded_ops: usize,
    pub(super) buffers: Vec<vk::Buffer>,
    pub(super) images: Vec<vk::Image>,
    pub(super) structures: Vec<Structure>,
    /// What each of the plan's timers has measured so far.
    pub(super) times: Vec<Option<Duration>>,
    pub(super) views: HashMap<View, vk::ImageView>,
    pub(super) samplers: Vec<(SamplerState, vk::Sampler)>,
    pub(super) supplies: &'a mut Supplies,
    barriers: Barriers,
    /// The draw that began the open render pass.
    open_pass: Option<&'a DrawCall>,
    reads: Vec<(&'a Read, Vec<(Mapped, RowOrder)>)>,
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
        let buffers: Vec<_> = plan.buffers.iter().map(|buffer| arena.buffer(buffer)).collect::<Result<_, _>>()?;
        let mut images = Vec::new();
        let mut large_images = Vec::new();
        for (index, planned) in plan.images.iter().enumerate() {
            if image_bytes(&planned.image) < LARGE_IMAGE_BYTES {
                images.push(arena.image(planned)?);
            } else {
                let mut own = Arena::new(device);
                images.push(own.image(planned)?);
                large_images.push((plan.ops_needing(ImageIndex(index)), own));
            }
        }
        let mut recorder = Self {
            plan,
            pipelines,
            device: &device.raw,
            commands: supplies.commands,
            batch: Arena::new(device),
            buffers: buffers.iter().map(|buffer| buffer.raw).collect(),
            images,
            large_images,
            recorded_ops: 0,
            structures: Vec::new(),
            times: vec![None; plan.timers.len()],
            views: HashMap::new(),
            samplers: Vec::new(),
            supplies,
            arena,
            barriers: Barriers::default(),
            open_pass: None,
            reads: Vec::new(),
            batch_bytes: 0,
            batch_ops: 0,
        };
        for (buffer, planned) in buffers.iter().zip(&plan.buffers) {
            // SAFETY: `arena` keeps the memory mapped, all of it is initialised, and no command uses it yet.
            let bytes = unsafe { std::slice::from_raw_parts_mut(buffer.memory.as_ptr(), buffer.size) };
            recorder.put_addresses(&planned.addresses, bytes);
        }
        for planned in &plan.structures {
            let structure = Structure::new(&mut recorder.arena, planned, &recorder.structures, &recorder.buffers)?;
            recorder.structures.push(structure);
        }
        Ok(recorder)
    }

    pub(super) fn put_addresses(&self, patches: &[AddressPatch], bytes: &mut [u8]) {
        for AddressPatch { offset, to } in patches {
            let address =
                to.map_or(0, |(buffer, offset)| self.arena.device.address_of(self.buffers[buffer.0]) + offset);
            bytes[*offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.batch_bytes >= BATCH_BYTES || self.batch_ops >= BATCH_OPS
    }

    /// Runs what is recorded, then hands `sink` each read.
    pub(super) fn flush(&mut self, timeout: Duration, sink: Sink) -> Result<(), GpuError> {
        if self.batch_ops == 0 {
            return Ok(());
        }
        self.end_pass();
        self.supplies.stopwatch.switch(self.commands, None)?;
        barriers::release_to_host(self.device, self.commands);
        self.arena.device.submit(self.commands, self.supplies.fence, timeout)?;
        self.supplies.stopwatch.read(&mut self.times)?;
        self.supplies.reset()?;
        self.large_images.retain(|(needed, _)| *needed > self.recorded_ops);
        for (read, buffers) in self.reads.drain(..) {
            // SAFETY: `batch` keeps the memory mapped. The finished submission wrote all of it,
            // and made that visible to the host.
            let bytes = |buffer: &Mapped| unsafe { std::slice::from_raw_parts(buffer.memory.as_ptr(), buffer.size) };
            let contents: Vec<_> =
                buffers.iter().map(|(buffer, order)| Contents { bytes: bytes(buffer), order: *order }).collect();
            sink(read, &contents);
        }
        self.batch = Arena::new(&self.arena.device);
        self.batch_bytes = 0;
        self.batch_ops = 0;
        Ok(())
    }

    pub(super) fn record(&mut self, op: &'a Op, frame: u32) -> Result<(), GpuError> {
        if self.batch_ops == 0 {
            self.arena.device.begin(self.commands)?;
        }
        self.batch_ops += 1;
        self.recorded_ops += 1;
        if self.supplies.stopwatch.would_switch(op.timer) {
            self.end_pass();
            self.supplies.stopwatch.switch(self.commands, op.timer)?;
        }
        self.synchronize(op);
        match &op.command {
            Command::Frames(_) => {}
            Command::Advance { buffer, advances } => self.transfers().advance(*buffer, advances, frame),
            &Command::ClearColor { image, part, value } => self.transfers().clear_color(image, part, value),
            &Command::ClearDepthStencil { image, part, depth, stencil } => {
                self.transfers().clear_depth_stencil(image, part, depth, stencil);
            }
            &Command::CopyBuffer { from, to, to_offset, size } => {
                let to = self.buffers[to.0];
                self.transfers().copy_buffer(from, to, to_offset, size);
            }
            &Command::Upload { from, to } => self.transfers().upload(from, to),
            &Command::Download { from, to } => {
                let to = self.buffers[to.0];
                self.transfers().download(from, to);
            }
            &Command::CopyImage { from, to, flip } => self.transfers().copy_image(from, to, flip),
            &Command::Blit { from, to, filter } => self.transfers().blit(from, to, filter),
            &Command::Transfer(transfer) => self.transfers().region_of(transfer)?,
            Command::Draw(draw) => self.draw(draw, frame)?,
            Command::Build(index) => self.structures[index.0].build(&self.arena.device, self.commands),
            Command::Dispatch { bindings, groups, indirect } => {
                self.bind(bindings, frame)?;
                self.dispatch(&self.pipelines[bindings.pipeline], *groups, *indirect);
            }
            Command::Read { sources, read } => {
                let buffers = sources.iter().map(|source| self.read(*source)).collect::<Result<_, _>>()?;
                self.reads.push((read, buffers));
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
        self.plan.pipelines[draw.bindings.pipeline].graphics()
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
        let begin = self.batch.pass_begin(pass, &views, draw.size, draw.layers)?;
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe { self.device.cmd_begin_render_pass(self.commands, &begin, vk::SubpassContents::INLINE) };
        self.open_pass = Some(draw);
        Ok(())
    }

    fn draw(&mut self, draw: &'a DrawCall, frame: u32) -> Result<(), GpuError> {
        if let (None, Some(graphics)) = (self.open_pass, self.graphics(draw)) {
            self.begin_pass(draw, graphics)?;
        }
        self.bind(&draw.bindings, frame)?;
        let (buffers, offsets): (Vec<_>, Vec<_>) =
            draw.vertex_buffers.iter().map(|(buffer, offset)| (self.buffers[buffer.0], *offset)).unzip();
        let Self { device, commands, .. } = *self;
        // SAFETY: the command buffer is recording, inside a pass that suits the bound pipeline.
        unsafe {
            for index in 0..self.graphics(draw).map_or(1, |graphics| graphics.viewports) {
                let own = index.checked_sub(1).and_then(|further| draw.further_viewports.get(further as usize));
                let (viewport, scissor) = own.copied().unwrap_or((draw.viewport, draw.scissor));
                device.cmd_set_viewport(commands, index, &[viewport]);
                device.cmd_set_scissor(commands, index, &[scissor]);
            }
            if !buffers.is_empty() {
                device.cmd_bind_vertex_buffers(commands, 0, &buffers, &offsets);
            }
            if let Some((buffer, ty, _)) = draw.indices {
                device.cmd_bind_index_buffer(commands, self.buffers[buffer.0], 0, ty);
            }
        }
        self.issue_draw(draw);
        Ok(())
    }

    fn read(&mut self, source: Source) -> Result<(Mapped, RowOrder), GpuError> {
        let buffer = self.batch.readback(source.size(&self.plan.buffers, &self.plan.images))?;
        self.batch_bytes += buffer.size;
        match source {
            Source::Buffer(from) => {
                self.transfers().copy_buffer(from, buffer.raw, 0, buffer.size as u64);
                Ok((buffer, RowOrder::TopDown))
            }
            Source::Level(from) => {
                self.transfers().download(from, buffer.raw);
                Ok((buffer, self.plan.images[from.image.0].order))
            }
        }
    }

    fn transfers(&mut self) -> Transfers<'_> {
        Transfers {
            device: self.device,
            commands: self.commands,
            plan: self.plan,
            buffers: &self.buffers,
            images: &self.images,
            batch: &mut self.batch,
        }
    }
}
