//! A [`Plan`]: a scene as Vulkan objects and commands, with every byte packed.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vk_sync::AccessType;

use super::{DeviceRequest, RayPipeline, StructureIndex, StructurePlan, aspect_flags};
use crate::emitter::Program;
use crate::emitter::reflection::{Binding, Conventions, Location, Scalar, Set, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::resolve::{MovingCell, Read, advanced, level_bytes};
use crate::scene::{Aspect, Blend, Image, PipelineState, RowOrder, SamplerState, Surface};
use crate::texel::{Format, Number};

/// Everything that the executor needs, as plain data.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What to enable on the device.
    pub device: DeviceRequest,
    /// The buffers to make.
    pub buffers: Vec<BufferPlan>,
    /// The images to make.
    pub images: Vec<ImagePlan>,
    /// The acceleration structures to make.
    pub structures: Vec<StructurePlan>,
    /// The pipelines to make.
    pub pipelines: Vec<PipelinePlan>,
    /// The commands to run, in order.
    pub ops: Vec<Op>,
    /// The name of each timer.
    pub timers: Vec<String>,
    /// Validation message ids that do not fail the scene.
    pub allowed_messages: Vec<String>,
    /// What the device must be shown to handle before the plan's verdict can be trusted.
    pub unlisted: Vec<Spanned<Unlisted>>,
}

/// A use of a format that the device does not list, and that may work all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    /// Fetching from an image.
    Texture(Format),
    /// Fetching from a buffer.
    TexelBuffer(Format),
    /// A storage image with this many samples.
    Samples(Format, u32),
}

impl std::fmt::Display for Unlisted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Texture(format) => write!(f, "{format} textures"),
            Self::TexelBuffer(format) => write!(f, "{format} texel buffers"),
            Self::Samples(format, samples) => write!(f, "{format} storage images with {samples} samples"),
        }
    }
}

/// An index into [`Plan::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferIndex(pub usize);

/// An index into [`Plan::images`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageIndex(pub usize);

/// A buffer to make.
#[derive(Clone, Debug)]
pub struct BufferPlan {
    /// Its name in validation messages.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// Its first bytes; the rest start as zero.
    pub data: Arc<Vec<u8>>,
    /// What it is used for.
    pub usage: vk::BufferUsageFlags,
    /// The device addresses that it starts with, over its data.
    pub addresses: Vec<AddressPatch>,
}

/// Eight bytes that are known only once the buffers exist.
#[derive(Clone, Copy, Debug)]
pub struct AddressPatch {
    pub offset: u64,
    /// The buffer and the offset in it; `None` is null.
    pub to: Option<(BufferIndex, u64)>,
}

/// A number that changes from frame to frame.
#[derive(Clone, Debug)]
pub struct Advance {
    pub offset: u64,
    pub scalar: Scalar,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Each frame adds this.
    Step(Number),
    /// It changes by as much as this does.
    Cell(MovingCell),
}

impl Advance {
    /// Takes the number from the first frame to `frame`.
    pub fn apply(&self, bytes: &mut Vec<u8>, frame: u32) {
        if let Some(first) = Number::read(self.scalar, bytes, self.offset as usize) {
            let now = match &self.change {
                Change::Step(step) => advanced(first, *step, frame),
                Change::Cell(cell) => Number::Float(first.to_f64() - cell.at(0) + cell.at(frame)),
            };
            now.write(self.scalar, bytes, self.offset as usize);
        }
    }
}

impl BufferPlan {
    pub fn new(name: &str, size: u64, data: Arc<Vec<u8>>, usage: vk::BufferUsageFlags) -> Self {
        Self { name: name.into(), size, data, usage, addresses: Vec::new() }
    }

    /// Its data, unless an op so far may have written to it.
    pub fn fixed_data(&self) -> Option<&[u8]> {
        use vk::BufferUsageFlags as Usage;
        let is_written =
            self.usage.intersects(Usage::TRANSFER_DST | Usage::STORAGE_BUFFER | Usage::STORAGE_TEXEL_BUFFER);
        (!is_written).then_some(&self.data)
    }
}

/// An image to make. Ops fill it.
#[derive(Clone, Debug)]
pub struct ImagePlan {
    /// Its name, format and size.
    pub image: Image,
    /// Which way up it holds its picture.
    pub order: RowOrder,
    /// What it is used for.
    pub usage: vk::ImageUsageFlags,
    /// Keep it in the general layout, as one op uses it in two ways.
    pub general: bool,
    /// A view takes it for another format.
    pub mutable: bool,
    /// The device does not list it: see [`Plan::unlisted`].
    pub unlisted: bool,
}

/// A compiled program, equal to any other with the same modules.
#[derive(Clone, Debug)]
pub struct ProgramCode(pub Arc<Program>);

impl PartialEq for ProgramCode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.modules == other.0.modules
    }
}

/// A pipeline to make.
#[derive(Clone, Debug, PartialEq)]
pub struct PipelinePlan {
    /// Its shaders.
    pub code: ProgramCode,
    /// Its descriptor set layouts, by set and binding.
    pub bindings: Vec<LayoutBinding>,
    /// The stages and size of its one push-constant range.
    pub push_range: Option<(vk::ShaderStageFlags, u32)>,
    /// Specialization constants: stage, id and bytes.
    pub constants: Vec<(Stage, u32, Vec<u8>)>,
    /// Subgroup size control: stage, flags and required size.
    pub subgroups: Vec<(Stage, vk::PipelineShaderStageCreateFlags, Option<u32>)>,
    /// Its kind, with the state that belongs to that.
    pub setup: PipelineSetup,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PipelineSetup {
    Graphics(Box<Graphics>),
    Compute,
    RayTracing(RayPipeline),
}

impl PipelinePlan {
    pub fn graphics(&self) -> Option<&Graphics> {
        if let PipelineSetup::Graphics(graphics) = &self.setup { Some(graphics) } else { None }
    }

    pub fn graphics_mut(&mut self) -> Option<&mut Graphics> {
        if let PipelineSetup::Graphics(graphics) = &mut self.setup { Some(graphics) } else { None }
    }
}

/// One `VkDescriptorSetLayoutBinding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct LayoutBinding {
    pub set: Set,
    pub binding: Binding,
    pub ty: vk::DescriptorType,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
}

/// The state of a graphics pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Graphics {
    /// Fixed-function state, with the front face as Vulkan counts it.
    pub state: PipelineState,
    /// State that the program relies on.
    pub conventions: Conventions,
    /// Vertex attributes. Each has the vertex binding of its own index.
    pub attributes: Vec<Attribute>,
    /// The attachments' formats.
    pub pass: PassLayout,
    /// Blending and write mask, by location.
    pub blends: Vec<(Blend, vk::ColorComponentFlags)>,
    /// How many viewports and scissors it has. A shader that picks one may pick any.
    pub viewports: u32,
    /// Lines follow OpenGL's rule, and not the device's own.
    pub bresenham_lines: bool,
}

/// One vertex attribute and its binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Attribute {
    pub location: Location,
    pub format: Format,
    pub stride: u32,
    pub per_instance: bool,
}

/// What makes two render passes compatible.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PassLayout {
    /// By location: the format, and whether it is resolved.
    pub colors: Vec<Option<(Format, bool)>>,
    /// The depth and stencil format.
    pub depth_stencil: Option<Format>,
    /// By `input_attachment_index`: the format and the samples.
    pub inputs: Vec<Option<(Format, u32)>>,
    /// Samples to a pixel.
    pub samples: u32,
    /// The number of views, with multiview.
    pub views: Option<u32>,
}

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
    /// An index into [`Plan::pipelines`].
    pub pipeline: usize,
    /// The descriptors of each of the pipeline's [`PipelinePlan::bindings`]. `None` is left unwritten.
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
