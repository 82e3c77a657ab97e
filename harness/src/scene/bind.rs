//! What a draw or dispatch feeds to its program's uniforms and descriptors.

use ash::vk;

use super::{Address, BufferId, ImageRef, Motion, SamplerState, TopLevelId};
use crate::emitter::reflection::{Binding, Set, Stage};
use crate::emitter::source::Span;
use crate::texel::{Format, Number};

/// One assignment. Of two to the same place, the later wins.
#[derive(Clone, Debug)]
pub struct Bind {
    /// What is set.
    pub target: BindTarget,
    /// What it is set to.
    pub value: Value,
    /// It is no error if the program lacks the target.
    pub optional: bool,
    /// Where it was written.
    pub span: Span,
}

impl Bind {
    /// An assignment whose target must exist.
    pub fn new(span: &Span, target: BindTarget, value: Value) -> Self {
        Self { target, value, optional: false, span: span.clone() }
    }
}

/// What a [`Bind`] sets.
#[derive(Clone, Debug, PartialEq)]
pub enum BindTarget {
    /// A resource, specialization constant or block member, by the name in the shader:
    /// `uAlbedo`, `maps[1]`, `lights[1].power`. A member may follow its block's name or
    /// instance name: `Scene.level`, `Lamp[1].level`.
    Name(String),
    /// A descriptor binding, which no shader need declare.
    Slot {
        /// Its set.
        set: Set,
        /// Its binding.
        binding: Binding,
        /// The descriptor type, where the script states one; otherwise the shader's.
        ty: Option<vk::DescriptorType>,
    },
    /// An OpenGL unit or binding point, which feeds every resource that is set to it.
    Unit(UnitKind, u32),
    /// The push constants, from offset 0; takes [`Value::Bytes`].
    PushConstants,
    /// Eight bytes of the push constants, at this offset; takes one of [`Value::Addresses`].
    PushAddress(u32),
    /// A specialization constant of one stage, which need not declare it; takes [`Value::Bytes`].
    Constant(Stage, u32),
}

/// OpenGL's separate ranges of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnitKind {
    Texture,
    Image,
    UniformBuffer,
    StorageBuffer,
    AtomicCounter,
}

/// What a [`Bind`] sets its target to.
#[derive(Clone, Debug)]
pub enum Value {
    /// Every component of the target, in order, matrices by column, each converted to its type.
    Numbers(Vec<Number>),
    /// Numbers that change from frame to frame.
    Advancing {
        /// As [`Value::Numbers`], in the first frame.
        from: Vec<Number>,
        /// What each frame adds to each.
        step: Vec<Number>,
    },
    /// One device address for each element of the target; `None` is null.
    Addresses(Vec<Option<Address>>),
    /// A 4x4 matrix by column, in each dialect's clip space. A `mat3` takes its upper left.
    Matrix {
        /// For a GL program.
        gl: Box<[f64; 16]>,
        /// For a Vulkan program.
        vulkan: Box<[f64; 16]>,
    },
    /// As [`Value::Matrix`], for one that changes from frame to frame.
    Moving(Motion),
    /// Bytes that are laid out already.
    Bytes(Vec<u8>),
    /// One descriptor for each element of the target.
    Descriptors(Vec<Descriptor>),
}

/// What one descriptor refers to.
#[derive(Clone, Debug)]
pub enum Descriptor {
    /// A uniform or storage buffer.
    Buffer(BufferView),
    /// A uniform or storage texel buffer.
    TexelBuffer(BufferId, Format),
    /// A sampled or storage image, with its sampler where the shader combines them.
    Texture(TextureView),
    /// A separate sampler.
    Sampler(SamplerState),
    /// An acceleration structure.
    Structure(TopLevelId),
}

/// A range of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct BufferView {
    /// The buffer.
    pub buffer: BufferId,
    /// The descriptor's offset.
    pub offset: u64,
    /// The descriptor's range; `None` is all the rest.
    pub range: Option<u64>,
    /// Makes the descriptor dynamic, with this further offset.
    pub dynamic_offset: Option<u32>,
}

impl BufferView {
    /// The bytes before what a shader sees.
    pub fn start(&self) -> u64 {
        self.offset.saturating_add(self.dynamic_offset.unwrap_or(0).into())
    }
}

impl From<BufferId> for BufferView {
    fn from(buffer: BufferId) -> Self {
        Self { buffer, offset: 0, range: None, dynamic_offset: None }
    }
}

/// An image as a shader sees it.
#[derive(Clone, Debug)]
pub struct TextureView {
    /// The image.
    pub image: ImageRef,
    /// The first level seen.
    pub base_mip: u32,
    /// The levels seen; `None` is all the rest.
    pub mips: Option<u32>,
    /// The first layer seen.
    pub base_layer: u32,
    /// The layers seen; `None` is all the rest.
    pub layers: Option<u32>,
    /// What its texels are taken for. `None` is the image's own format.
    pub format: Option<Format>,
    /// Where each of the four channels comes from.
    pub swizzle: [vk::ComponentSwizzle; 4],
    /// Used where the shader has a combined sampler.
    pub sampler: SamplerState,
}

impl TextureView {
    /// The whole image.
    pub fn new(image: ImageRef, sampler: SamplerState) -> Self {
        let swizzle = [vk::ComponentSwizzle::IDENTITY; 4];
        Self { image, base_mip: 0, mips: None, base_layer: 0, layers: None, format: None, swizzle, sampler }
    }
}
