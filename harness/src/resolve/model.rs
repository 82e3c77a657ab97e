//! A [`Resolved`] scene: every output has an image, every input its feed, and every check its bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::layout::BufferLayout;
use super::members::{Part, Position};
use crate::emitter::Program;
use crate::emitter::reflection::{
    Binding, Block, Dialect, Location, Numeric, Reflection, Resource, Scalar, Set, Stage,
};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    self, Address, Aspect, Blend, BufferId, BufferMetric, BufferView, Comparison, Image, ImageId, Margin, Motion,
    ProgramId, RayTables, Rect, RowOrder, RowOrigin, SamplerState, Scene, Stream, Surface, Tolerance, TopLevelId,
};
use crate::texel::{Format, Number};

/// What an executor runs.
#[derive(Clone, Debug)]
pub struct Resolved<'a> {
    /// Its buffers, rules and number of frames are taken as they stand.
    pub scene: &'a Scene,
    /// What an [`ImageId`] stands for: the scene's images, then those made for outputs and copies.
    pub images: Vec<Spanned<Image>>,
    /// What each frame does, in order.
    pub ops: Vec<Op<'a>>,
}

impl<'a> Resolved<'a> {
    pub fn image(&self, id: ImageId) -> &Spanned<Image> {
        &self.images[id.0]
    }

    /// The ops of one frame, counted from 0.
    pub fn ops_in(&self, frame: u32) -> impl Iterator<Item = &Op<'a>> {
        self.ops.iter().filter(move |op| !matches!(&op.action, Action::Read(read) if read.frame != frame))
    }
}

/// One action, and the step that it belongs to.
#[derive(Clone, Debug)]
pub struct Op<'a> {
    pub span: Span,
    /// An index into the scene's steps.
    pub step: usize,
    pub action: Action<'a>,
}

#[derive(Clone, Debug)]
pub enum Action<'a> {
    /// Clears the aspects that the fill has a value for, all of which the image has.
    Fill(Surface, Fill),
    /// Copies all levels and layers between two images that are alike.
    CopyImage {
        from: ImageId,
        to: ImageId,
    },
    /// Copies between surfaces with as many layers. With no filter they have one size and format.
    Blit {
        from: Surface,
        to: Surface,
        filter: Option<vk::Filter>,
    },
    /// Its region lies within both ends.
    Transfer(scene::Transfer),
    /// Makes each level after the first from the one before, with a linear filter.
    GenerateMips(ImageId),
    Write {
        buffer: BufferId,
        offset: u64,
        bytes: &'a [u8],
    },
    /// Copies as many bytes as the smaller side holds. Images count their rows by the scene's [`RowOrigin`].
    Copy {
        from: Source,
        to: Source,
    },
    Draw(Box<Draw<'a>>),
    Dispatch(Box<Dispatch<'a>>),
    /// Brings bytes to the host, for checks.
    Read(Read),
}

/// Values to clear aspects to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fill {
    pub color: Option<[f64; 4]>,
    pub depth: Option<f32>,
    pub stencil: Option<u32>,
}

impl Fill {
    /// Its values, and those of an earlier fill where it has none.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            color: self.color.or(earlier.color),
            depth: self.depth.or(earlier.depth),
            stencil: self.stencil.or(earlier.stencil),
        }
    }
}

/// A whole buffer, or one aspect of all layers of one level of an image, tightly packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Buffer(BufferId),
    Level { image: ImageId, mip: u32, aspect: Aspect },
}

#[derive(Clone, Debug)]
pub struct Draw<'a> {
    /// Its state, counts and indices, as the scene has them. The fields below replace the rest.
    pub given: &'a scene::Draw,
    pub inputs: Inputs<'a>,
    pub attachments: Attachments,
    /// Each vector of the program's attributes, in declaration order.
    pub attributes: Vec<Attribute<'a>>,
}

#[derive(Clone, Debug)]
pub struct Dispatch<'a> {
    pub given: &'a scene::Dispatch,
    pub inputs: Inputs<'a>,
    /// `None` for a compute program.
    pub rays: Option<RayTables>,
}

/// What a draw renders into. All have one number of samples, and of layers.
#[derive(Clone, Debug)]
pub struct Attachments {
    /// The framebuffer's.
    pub span: Span,
    pub size: [u32; 2],
    pub layers: u32,
    pub samples: u32,
    /// In order of location.
    pub colors: Vec<ColorAttachment>,
    pub depth_stencil: Option<Surface>,
}

impl Attachments {
    /// The colours, then their resolve targets, then depth and stencil.
    pub fn surfaces(&self) -> impl Iterator<Item = Surface> {
        let resolves = self.colors.iter().filter_map(|color| color.resolve);
        self.colors.iter().map(|color| color.surface).chain(resolves).chain(self.depth_stencil)
    }
}

#[derive(Clone, Debug)]
pub struct ColorAttachment {
    pub location: Location,
    /// The output that it was found for, such as `color[1]`. `None` if the scene gave the location.
    pub output: Option<String>,
    pub surface: Surface,
    /// What its texels are taken for, if not the image's format.
    pub format: Option<Format>,
    /// Where it is resolved after the draw.
    pub resolve: Option<Surface>,
    /// With the program's `render_mode` applied, and off for integers.
    pub blend: Blend,
    /// The channels that the program writes and the scene lets through.
    pub write_mask: vk::ColorComponentFlags,
}

/// One vector of an attribute: an element of an array, a column of a matrix, or all of it.
#[derive(Clone, Debug)]
pub struct Attribute<'a> {
    /// With the indices of an element.
    pub name: String,
    pub column: u32,
    pub location: Location,
    pub ty: Numeric,
    pub is_used: bool,
    /// `None` reads OpenGL's default.
    pub stream: Option<Spanned<&'a Stream>>,
}

/// A program, and what one draw or dispatch feeds to it.
#[derive(Clone, Debug)]
pub struct Inputs<'a> {
    pub id: ProgramId,
    /// Its reflection has the array sizes that `constants` give.
    pub program: Arc<Program>,
    /// Each binding that the program declares or the scene fills, in order.
    pub bindings: Vec<BindingFeed<'a>>,
    pub push_constants: Values<'a>,
    /// The bytes of specialization constants, by stage and id.
    pub constants: BTreeMap<(Stage, u32), Vec<u8>>,
}

/// What feeds the elements of one binding.
#[derive(Clone, Debug)]
pub struct BindingFeed<'a> {
    pub set: Set,
    pub binding: Binding,
    pub ty: vk::DescriptorType,
    /// The resources declared there, used ones first, as indices into the reflection's.
    pub resources: Vec<usize>,
    pub count: u32,
    pub elements: BTreeMap<u32, Spanned<Feed<'a>>>,
    /// What the other elements get.
    pub rest: Rest,
}

impl BindingFeed<'_> {
    pub fn declared<'r>(&self, reflection: &'r Reflection) -> impl Iterator<Item = &'r Resource> {
        self.resources.iter().map(|&index| &reflection.resources[index])
    }

    /// Whether the code of any stage refers to it.
    pub fn is_used(&self, reflection: &Reflection) -> bool {
        self.declared(reflection).any(|resource| resource.used)
    }

    /// An element's name in messages.
    pub fn label(&self, reflection: &Reflection, element: u32) -> String {
        match self.declared(reflection).next().filter(|resource| !resource.name.is_empty()) {
            Some(resource) => resource.element_name(element),
            None => format!("set {}, binding {}", self.set, self.binding),
        }
    }
}

/// What an element of a binding gets if nothing sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Anything: the code does not refer to the binding.
    Unread,
    /// Nothing: a script trusts its shaders not to reach it.
    Unwritten,
    /// A block's zeros and initialisers, or an opaque black texture.
    Default,
}

/// What one element of a binding holds.
#[derive(Clone, Debug)]
pub enum Feed<'a> {
    /// A block of its own. A storage block keeps its contents from frame to frame.
    Values(Values<'a>),
    Buffer(BufferView),
    TexelBuffer(BufferId, Format),
    Texture(Texture),
    Sampler(SamplerState),
    Structure(TopLevelId),
}

/// An image as one shader sees it.
#[derive(Clone, Debug)]
pub struct Texture {
    pub image: ImageId,
    pub ty: vk::ImageViewType,
    /// What its texels are taken for, if not the image's format.
    pub format: Option<Format>,
    pub aspect: Aspect,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
    pub swizzle: [vk::ComponentSwizzle; 4],
    /// Used where the shader has a combined sampler.
    pub sampler: SamplerState,
}

impl Texture {
    /// Whether it shows a texel of a surface. The view of a 3D image shows all its slices.
    pub fn sees(&self, surface: Surface) -> bool {
        let layers = if self.ty == vk::ImageViewType::TYPE_3D { 0..u32::MAX } else { self.layers.clone() };
        let seen = Surface { image: self.image, mip: surface.mip, layer: layers.start, layers: layers.len() as u32 };
        self.mips.contains(&surface.mip) && seen.overlaps(surface)
    }
}

/// The contents of a block: `bytes`, or else its zeros and initialisers, and then the assignments in order.
#[derive(Clone, Debug, Default)]
pub struct Values<'a> {
    pub bytes: Option<&'a [u8]>,
    pub assignments: Vec<Assignment>,
    /// Device addresses at offsets, over all else.
    pub addresses: Vec<(u32, Option<Address>)>,
}

/// A value for a member of a block, or for a part of one.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// An index into the reflection's resources, or into its push constants.
    pub holder: usize,
    pub position: Position,
    pub value: Assigned,
}

impl Assignment {
    /// What it sets in its holder's block. [`Part::path`] gives `lights[1].power`.
    pub fn part<'b>(&self, block: &'b Block) -> Part<'b> {
        Part::at(block, &self.position)
    }
}

#[derive(Clone, Debug)]
pub enum Assigned {
    /// Its first components, matrices by column.
    Numbers(Vec<Number>),
    /// The same in the first frame, and what each frame adds.
    Advancing { from: Vec<Number>, step: Vec<Number> },
    /// Each cell of a matrix that moves, by column.
    Moving(Vec<MovingCell>),
    /// Its first addresses; `None` is null.
    Addresses(Vec<Option<Address>>),
}

impl Assigned {
    /// Its numbers in a frame, counted from 0. Addresses have none.
    pub fn numbers(&self, frame: u32) -> Vec<Number> {
        match self {
            Self::Numbers(numbers) => numbers.clone(),
            Self::Advancing { from, step } => {
                from.iter().zip(step).map(|(from, step)| advanced(*from, *step, frame)).collect()
            }
            Self::Moving(cells) => cells.iter().map(|cell| Number::Float(cell.at(frame))).collect(),
            Self::Addresses(_) => Vec::new(),
        }
    }
}

/// One number of a matrix that moves.
#[derive(Clone, Debug)]
pub struct MovingCell {
    pub motion: Motion,
    pub dialect: Dialect,
    /// Among the 16, by column.
    pub index: usize,
}

impl MovingCell {
    pub fn at(&self, frame: u32) -> f64 {
        self.motion.at(self.dialect, frame)[self.index]
    }
}

/// A number after so many steps. Whole numbers stay exact.
pub fn advanced(from: Number, step: Number, steps: u32) -> Number {
    match (from, step) {
        (Number::Int(from), Number::Int(step)) => Number::Int(from + step * i128::from(steps)),
        _ => Number::Float(from.to_f64() + step.to_f64() * f64::from(steps)),
    }
}

/// Neighbouring checks, which share the bytes that they look at.
#[derive(Clone, Debug)]
pub struct Read {
    /// The one frame in which it happens, from 0.
    pub frame: u32,
    pub origin: RowOrigin,
    pub sources: Vec<Source>,
    pub checks: Vec<ResolvedCheck>,
}

/// The bytes of one of a [`Read`]'s sources.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'b> {
    pub bytes: &'b [u8],
    /// Under [`RowOrigin::Picture`], which way up the executor holds the image. A cube is always top-down.
    pub order: RowOrder,
}

/// Takes what an executor has read back: the contents of each source in turn.
pub type Sink<'s> = &'s mut dyn FnMut(&Read, &[Contents]);

/// An expectation, ready to be judged on plain bytes.
#[derive(Clone, Debug)]
pub struct ResolvedCheck {
    pub span: Span,
    pub subject: Readback,
    pub test: Test,
}

/// The part of a source that a check looks at.
#[derive(Clone, Debug)]
pub struct Readback {
    /// The name of the buffer or image.
    pub name: String,
    /// An index into the read's sources.
    pub source: usize,
    /// The bytes before it.
    pub start: u64,
    /// `None` for a buffer.
    pub raster: Option<Raster>,
}

/// The layout of an image's texels on the host. Further layers and slices add rows.
#[derive(Clone, Copy, Debug)]
pub struct Raster {
    pub format: Format,
    pub width: u32,
    pub height: u32,
    /// Rows in each layer or slice.
    pub layer_height: u32,
    /// The order of each layer's rows. Judging sets it from the [`Contents`].
    pub order: RowOrder,
}

impl Raster {
    /// The bytes of all its texels.
    pub fn bytes(self) -> u64 {
        u64::from(self.width) * u64::from(self.height) * self.format.size() as u64
    }
}

/// What a [`ResolvedCheck`] demands. See [`Check`](crate::scene::Check) for the meanings.
#[derive(Clone, Debug)]
pub enum Test {
    Pixels {
        rect: Rect,
        expected: [Option<f64>; 4],
        margins: [Margin; 4],
        linear: bool,
    },
    Values {
        fields: Vec<(Scalar, u64)>,
        comparison: Comparison,
        expected: Vec<Number>,
    },
    Calls(Arc<scene::CallProbe>),
    Alike(Readback, BufferMetric),
    /// `blank` is what the image would hold if every draw had missed it.
    Golden {
        name: String,
        tolerance: Tolerance,
        blank: Option<[f64; 4]>,
        is_opaque: bool,
    },
    /// `initial` is what the buffer started with, before its zeros.
    BufferGolden {
        name: String,
        tolerance: Tolerance,
        layout: Arc<BufferLayout>,
        initial: Arc<Vec<u8>>,
    },
}
