//! The commands that a plan runs, and what each is fed.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vk_sync::AccessType;

use super::{AddressPatch, Advance, BufferIndex, BufferPlan, ImageIndex, ImagePlan};
use crate::emitter::source::Span;
use crate::plan::{StructureIndex, aspect_flags};
use crate::resolve::{Read, level_bytes};
use crate::scene::{Aspect, SamplerState, Surface};
use crate::texel::Format;

/// A buffer or image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Object {
    Buffer(BufferIndex),
    Image(ImageIndex),
}

/// One command, and the accesses from which its barriers are made.
#[derive(Clone, Debug)]
pub struct Op {
    /// The step that it belongs to.
    pub span: Span,
    /// Every way in which it touches memory.
    pub accesses: Vec<(Object, AccessType)>,
    /// What it does.
    pub command: Command,
    /// The index of the timer that its time counts towards.
    pub timer: Option<usize>,
}

/// One aspect of all layers of one level of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Level {
    pub image: ImageIndex,
    pub mip: u32,
    pub aspect: Aspect,
}

/// Some layers or slices of one level of an image.
#[derive(Clone, Copy, Debug)]
pub struct Subresource {
    pub mip: u32,
    pub layer: u32,
    pub layers: u32,
}

impl From<Surface> for Subresource {
    fn from(Surface { mip, layer, layers, .. }: Surface) -> Self {
        Self { mip, layer, layers }
    }
}

/// Bytes to copy or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Source {
    Buffer(BufferIndex),
    Level(Level),
}

impl Source {
    pub fn object(self) -> Object {
        match self {
            Self::Buffer(buffer) => Object::Buffer(buffer),
            Self::Level(level) => Object::Image(level.image),
        }
    }

    /// The bytes that it takes on the host.
    pub fn size(self, buffers: &[BufferPlan], images: &[ImagePlan]) -> u64 {
        match self {
            Self::Buffer(buffer) => buffers[buffer.0].size,
            Self::Level(Level { image, mip, aspect }) => level_bytes(&images[image.0].image, mip, aspect),
        }
    }
}

/// What an [`Op`] does.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Command {
    /// The ops up to the next such marker run once for each of these frames.
    Frames(Range<u32>),
    /// Gives numbers of a buffer their values for this frame.
    Advance {
        buffer: BufferIndex,
        advances: Vec<Advance>,
    },
    /// Fills a part of an image, or all. The value is in bits, as `VkClearColorValue` holds them.
    ClearColor {
        image: ImageIndex,
        part: Option<Subresource>,
        value: [u32; 4],
    },
    ClearDepthStencil {
        image: ImageIndex,
        part: Option<Subresource>,
        depth: Option<f32>,
        stencil: Option<u32>,
    },
    CopyBuffer {
        from: BufferIndex,
        to: BufferIndex,
        to_offset: u64,
        size: u64,
    },
    Upload {
        from: BufferIndex,
        to: Level,
    },
    Download {
        from: Level,
        to: BufferIndex,
    },
    /// Copies between images of one size and format, reversing the rows if `flip`.
    CopyImage {
        from: ImageIndex,
        to: ImageIndex,
        flip: bool,
    },
    /// Scales and converts with a filter, or else copies.
    Blit {
        from: (ImageIndex, Subresource),
        to: (ImageIndex, Subresource),
        filter: Option<vk::Filter>,
    },
    /// Builds an acceleration structure from what its buffers now hold.
    Build(StructureIndex),
    Transfer(crate::scene::Transfer<BufferIndex, ImageIndex>),
    Draw(Box<DrawCall>),
    /// Runs a compute pipeline, or traces so many rays.
    Dispatch {
        bindings: Bindings,
        groups: [u32; 3],
        /// The buffer and offset of the counts that take the place of `groups`.
        indirect: Option<(BufferIndex, u64)>,
    },
    /// Brings `sources` to the host, one for each of those of `read`.
    Read {
        sources: Vec<Source>,
        read: Arc<Read>,
    },
}

impl Command {
    /// What a draw or dispatch is fed.
    pub fn bindings(&self) -> Option<&Bindings> {
        match self {
            Self::Draw(draw) => Some(&draw.bindings),
            Self::Dispatch { bindings, .. } => Some(bindings),
            _ => None,
        }
    }

    pub fn bindings_mut(&mut self) -> Option<&mut Bindings> {
        match self {
            Self::Draw(draw) => Some(&mut draw.bindings),
            Self::Dispatch { bindings, .. } => Some(bindings),
            _ => None,
        }
    }
}

/// A pipeline and what is fed to it.
#[derive(Clone, Debug)]
pub struct Bindings {
    /// An index into the scene's steps.
    pub step: usize,
    /// An index into [`Plan::pipelines`](super::Plan::pipelines).
    pub pipeline: usize,
    /// The descriptors of each of the pipeline's [`PipelinePlan::bindings`](super::PipelinePlan::bindings). `None` is left unwritten.
    pub descriptors: Vec<Vec<Option<DescriptorPlan>>>,
    /// The push constants, as many bytes as the pipeline's range.
    pub push_constants: Vec<u8>,
    /// Those of them that change from frame to frame.
    pub advances: Vec<Advance>,
    /// Those that are device addresses.
    pub addresses: Vec<AddressPatch>,
}

/// What one descriptor holds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum DescriptorPlan {
    Buffer { buffer: BufferIndex, offset: u64, range: u64, dynamic_offset: Option<u32> },
    TexelBuffer(BufferIndex, Format),
    Image(View, Option<SamplerState>),
    Sampler(SamplerState),
    Structure(StructureIndex),
}

/// An image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct View {
    pub image: ImageIndex,
    pub ty: vk::ImageViewType,
    /// `None` is the image's.
    pub format: Option<Format>,
    pub aspects: vk::ImageAspectFlags,
    pub base_mip: u32,
    pub mips: u32,
    pub base_layer: u32,
    pub layers: u32,
    pub swizzle: [vk::ComponentSwizzle; 4],
}

impl View {
    /// The first level of the first layer of a 2D image.
    pub fn flat(image: ImageIndex, aspects: &[Aspect]) -> Self {
        Self {
            image,
            ty: vk::ImageViewType::TYPE_2D,
            format: None,
            aspects: aspect_flags(aspects),
            base_mip: 0,
            mips: 1,
            base_layer: 0,
            layers: 1,
            swizzle: [vk::ComponentSwizzle::IDENTITY; 4],
        }
    }
}

/// One draw. The counts are `vkCmdDraw`'s or `vkCmdDrawIndexed`'s.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct DrawCall {
    pub bindings: Bindings,
    /// Colours by location, then their resolve targets, then depth and stencil, then input attachments.
    pub attachments: Vec<View>,
    pub size: [u32; 2],
    /// The framebuffer's layers: 1 with multiview.
    pub layers: u32,
    pub viewport: vk::Viewport,
    pub scissor: vk::Rect2D,
    /// The viewports and scissors after the first. The rest are like the first.
    pub further_viewports: Vec<(vk::Viewport, vk::Rect2D)>,
    /// The buffer and offset of each of the pipeline's attributes.
    pub vertex_buffers: Vec<(BufferIndex, u64)>,
    /// The index buffer, its type and the vertex offset.
    pub indices: Option<(BufferIndex, vk::IndexType, i32)>,
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
    /// The work groups of a mesh pipeline.
    pub groups: Option<[u32; 3]>,
    /// Takes the place of the counts above.
    pub indirect: Option<IndirectDraws>,
}

/// Draws whose counts lie in buffers, each given with its offset.
#[derive(Clone, Copy, Debug)]
pub struct IndirectDraws {
    pub commands: (BufferIndex, u64),
    /// The number of commands; with `count`, the greatest.
    pub draws: u32,
    pub stride: u32,
    pub count: Option<(BufferIndex, u64)>,
}
