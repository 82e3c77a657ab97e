//! A [`Plan`]: a scene with every name resolved and every byte packed.

use std::sync::Arc;

use ash::vk;
use vk_sync::AccessType;

use super::{DeviceRequest, aspect_flags};
use crate::emitter::Program;
use crate::emitter::reflection::{Binding, Conventions, Location, Scalar, Set, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    Aspect, Blend, BufferMetric, Comparison, Image, Margin, PipelineState, Rect, SamplerState, Tolerance,
};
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
    /// The pipelines to make.
    pub pipelines: Vec<PipelinePlan>,
    /// The commands to run, in order.
    pub ops: Vec<Op>,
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
}

impl BufferPlan {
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
    /// What it is used for.
    pub usage: vk::ImageUsageFlags,
    /// Keep it in the general layout, as one op uses it in two ways.
    pub general: bool,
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
    /// `None` for compute.
    pub graphics: Option<Graphics>,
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
    /// How many viewports and scissors it has, all alike. A shader that picks one may pick any.
    pub viewports: u32,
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
    /// Samples to a pixel.
    pub samples: u32,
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
}

/// One aspect of all layers of one level of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Level {
    pub image: ImageIndex,
    pub mip: u32,
    pub aspect: Aspect,
}

/// Bytes to copy or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Source {
    Buffer(BufferIndex),
    Level(Level),
}

/// What an [`Op`] does.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Command {
    /// Fills one level, or all. The value is in bits, as `VkClearColorValue` holds them.
    ClearColor {
        image: ImageIndex,
        mip: Option<u32>,
        value: [u32; 4],
    },
    ClearDepthStencil {
        image: ImageIndex,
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
    Draw(Box<DrawCall>),
    Dispatch {
        bindings: Bindings,
        groups: [u32; 3],
    },
    /// Brings `sources` to the host, for `checks`.
    Read {
        sources: Vec<Source>,
        checks: Vec<PlannedCheck>,
    },
}

/// A pipeline and what is fed to it.
#[derive(Clone, Debug)]
pub struct Bindings {
    /// An index into [`Plan::pipelines`].
    pub pipeline: usize,
    /// The descriptors of each of the pipeline's [`PipelinePlan::bindings`]. `None` is left unwritten.
    pub descriptors: Vec<Vec<Option<DescriptorPlan>>>,
    /// The push constants, as many bytes as the pipeline's range.
    pub push_constants: Vec<u8>,
}

/// What one descriptor holds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum DescriptorPlan {
    Buffer { buffer: BufferIndex, offset: u64, range: u64, dynamic_offset: Option<u32> },
    TexelBuffer(BufferIndex, Format),
    Image(View, Option<SamplerState>),
    Sampler(SamplerState),
}

/// An image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct View {
    pub image: ImageIndex,
    pub ty: vk::ImageViewType,
    pub aspects: vk::ImageAspectFlags,
    pub base_mip: u32,
    pub mips: u32,
    pub layers: u32,
    pub swizzle: [vk::ComponentSwizzle; 4],
}

impl View {
    /// One level of the first layer of a 2D image.
    pub fn flat(image: ImageIndex, aspects: &[Aspect], base_mip: u32) -> Self {
        let (ty, swizzle) = (vk::ImageViewType::TYPE_2D, [vk::ComponentSwizzle::IDENTITY; 4]);
        Self { image, ty, aspects: aspect_flags(aspects), base_mip, mips: 1, layers: 1, swizzle }
    }
}

/// One draw. The counts are `vkCmdDraw`'s or `vkCmdDrawIndexed`'s.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct DrawCall {
    pub bindings: Bindings,
    /// Colours by location, then their resolve targets, then depth and stencil.
    pub attachments: Vec<View>,
    pub size: [u32; 2],
    pub viewport: vk::Viewport,
    pub scissor: vk::Rect2D,
    /// The buffer and offset of each of the pipeline's attributes.
    pub vertex_buffers: Vec<(BufferIndex, u64)>,
    /// The index buffer, its type and the vertex offset.
    pub indices: Option<(BufferIndex, vk::IndexType, i32)>,
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
}

/// Bytes that a [`Command::Read`] brought back, and how to see them as a picture.
#[derive(Clone, Debug)]
pub struct Readback {
    /// The name of the buffer or image.
    pub name: String,
    /// An index into the command's sources.
    pub source: usize,
    /// `None` for a buffer.
    pub raster: Option<Raster>,
}

/// The layout of an image's texels on the host. Further layers and slices add rows.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Raster {
    pub format: Format,
    pub width: u32,
    pub height: u32,
    /// Rows in each layer or slice.
    pub layer_height: u32,
    /// Whether each layer starts with the bottom row of its picture.
    pub bottom_up: bool,
}

impl Raster {
    /// The bytes of all its texels.
    pub fn bytes(self) -> u64 {
        u64::from(self.width) * u64::from(self.height) * self.format.size() as u64
    }
}

/// An expectation, ready to be judged on plain bytes.
#[derive(Clone, Debug)]
pub struct PlannedCheck {
    /// Where it was written.
    pub span: Span,
    /// What it looks at.
    pub subject: Readback,
    /// What it demands.
    pub test: Test,
}

/// What a [`PlannedCheck`] demands. See [`Check`](crate::scene::Check) for the meanings.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Test {
    Pixels { rect: Rect, from_top: bool, expected: [Option<f64>; 4], margins: [Margin; 4], linear: bool },
    Values { fields: Vec<(Scalar, u64)>, comparison: Comparison, expected: Vec<Number> },
    Alike(Readback, BufferMetric),
    Golden(String, Tolerance),
}
