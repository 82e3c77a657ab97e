//! Draws, dispatches and what they render into.

use ash::vk;

use super::{
    Address, Bind, Blend, BufferId, FramebufferId, ImageId, ImageRef, PipelineState, ProgramId, Surface, Tolerance,
};
use crate::emitter::reflection::Location;
use crate::emitter::source::Spanned;
use crate::texel::Format;

/// A rectangle of pixels. The scene's [`RowOrigin`](super::RowOrigin) says where y starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// What draws render into. Its images keep their contents from draw to draw.
#[derive(Clone, Debug)]
pub struct Framebuffer {
    /// Its name in messages: a pass or pipeline name.
    pub name: String,
    /// Width and height.
    pub size: [u32; 2],
    /// Its colour attachments.
    pub colors: Colors,
    /// Its depth and stencil attachment.
    pub depth_stencil: Option<Surface>,
}

/// The colour attachments of a framebuffer.
#[derive(Clone, Debug)]
pub enum Colors {
    /// These, whatever the program's outputs are.
    Located(Vec<Attachment>),
    /// These, by location, whatever the program's outputs are.
    Views(Vec<Option<ColorView>>),
    /// One image for each fragment output of the first program that draws to it, found
    /// by name for later programs. Element N of an array output is called `name[N]`, and an
    /// output with no name `locationN`.
    PerOutput {
        /// Samples to a pixel. Above 1, each output is resolved after every draw.
        samples: u32,
        /// The targets of these outputs, which must exist.
        named: Vec<(Spanned<String>, Target)>,
        /// The target of every other output.
        others: Target,
    },
}

/// A colour attachment at a location.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// The output location that it receives.
    pub location: Location,
    /// The image.
    pub image: ImageId,
    /// The level drawn to.
    pub mip: u32,
    /// Where a multisampled image is resolved.
    pub resolve: Option<ImageId>,
}

/// A colour attachment that is any part of an image.
#[derive(Clone, Copy, Debug)]
pub struct ColorView {
    /// What is drawn to.
    pub surface: Surface,
    /// What its texels are taken for. `None` is the image's own format.
    pub format: Option<Format>,
}

/// What to make for a fragment output.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// `None` is `R8G8B8A8_UNORM` for a float output and four 32-bit channels for an integer one.
    pub format: Option<Format>,
    /// What it starts as. `None` is zero, with alpha 1 if the output has no fourth component.
    pub clear: Option<[f64; 4]>,
    /// Start as a copy of this image, of the same size and format, instead of cleared.
    pub over: Option<ImageRef>,
    /// Draw into this part of a declared image, instead of making one. It is cleared only if `clear` is given.
    pub into: Option<Surface>,
    /// How [`Check::Outputs`](super::Check::Outputs) compares it with its golden; `None` leaves it out.
    pub golden: Option<Tolerance>,
}

/// Fills the whole of a framebuffer's attachments.
#[derive(Clone, Copy, Debug)]
pub struct Clear {
    /// The framebuffer.
    pub framebuffer: FramebufferId,
    /// The value for each colour attachment that exists by now.
    pub color: Option<[f64; 4]>,
    /// The value for its depth, if it has any.
    pub depth: Option<f32>,
    /// The value for its stencil, if it has any.
    pub stencil: Option<u32>,
}

/// One draw, with all of its state.
#[derive(Clone, Debug)]
pub struct Draw {
    /// Its program.
    pub program: ProgramId,
    /// What it renders into.
    pub framebuffer: FramebufferId,
    /// Its fixed-function state.
    pub state: PipelineState,
    /// Where the blending of single outputs differs from `state`.
    pub blends: Vec<Spanned<OutputBlend>>,
    /// The same by location, with the write mask of each.
    pub located_blends: Vec<(Blend, vk::ColorComponentFlags)>,
    /// Draw once for each layer of the attachments, which shaders tell by `gl_ViewIndex`.
    pub multiview: bool,
    /// `None` is the whole framebuffer, with depth 0 to 1.
    pub viewport: Option<vk::Viewport>,
    /// `None` is the whole framebuffer.
    pub scissor: Option<Rect>,
    /// The viewports and scissors after the first, for a shader that picks one. The rest are like the first.
    pub further_viewports: Vec<(vk::Viewport, Rect)>,
    /// Its uniforms and descriptors.
    pub binds: Vec<Bind>,
    /// Its vertex data.
    pub vertices: Vertices,
    /// Makes it an indexed draw.
    pub indices: Option<Indices>,
    /// The first vertex, or the first index.
    pub first: u32,
    /// The number of vertices or indices.
    pub count: u32,
    /// The first instance.
    pub first_instance: u32,
    /// The number of instances.
    pub instances: u32,
    /// The work groups of a program with a mesh stage, which reads no vertices or indices.
    pub groups: Option<[u32; 3]>,
    /// Takes the place of the counts above.
    pub indirect: Option<Indirect>,
}

impl Draw {
    /// One instance of `count` vertices, with default state and nothing bound.
    pub fn new(program: ProgramId, framebuffer: FramebufferId, count: u32) -> Self {
        Self {
            program,
            framebuffer,
            state: PipelineState::default(),
            blends: Vec::new(),
            located_blends: Vec::new(),
            multiview: false,
            viewport: None,
            scissor: None,
            further_viewports: Vec::new(),
            binds: Vec::new(),
            vertices: Vertices::default(),
            indices: None,
            first: 0,
            count,
            first_instance: 0,
            instances: 1,
            groups: None,
            indirect: None,
        }
    }

    /// The bytes of one of its indirect commands.
    pub fn command_size(&self) -> u32 {
        let size = match (self.groups, self.indices) {
            (Some(_), _) => size_of::<vk::DrawMeshTasksIndirectCommandEXT>(),
            (None, Some(_)) => size_of::<vk::DrawIndexedIndirectCommand>(),
            (None, None) => size_of::<vk::DrawIndirectCommand>(),
        };
        size as u32
    }
}

/// The blending of one fragment output.
#[derive(Clone, Debug)]
pub struct OutputBlend {
    /// The name of its target.
    pub output: String,
    /// `None` is the draw's.
    pub blend: Option<Blend>,
    /// `None` is the draw's.
    pub write_mask: Option<vk::ColorComponentFlags>,
}

/// Draws whose counts lie in a buffer, as Vulkan's indirect commands of that kind of draw.
#[derive(Clone, Copy, Debug)]
pub struct Indirect {
    /// The first command.
    pub commands: Address,
    /// The number of commands; with `count`, the greatest.
    pub draws: u32,
    /// Bytes from one command to the next.
    pub stride: u32,
    /// A `uint` that says how many are drawn.
    pub count: Option<Address>,
}

/// The index buffer of a draw.
#[derive(Clone, Copy, Debug)]
pub struct Indices {
    /// The buffer.
    pub buffer: BufferId,
    /// The type of each index.
    pub ty: vk::IndexType,
    /// Added to each index.
    pub vertex_offset: i32,
}

/// How vertex data reaches a program's attributes.
#[derive(Clone, Debug, Default)]
pub struct Vertices {
    /// Streams and the attributes that they feed. Of two for one attribute, the later wins.
    pub mapped: Vec<(Spanned<Input>, Stream)>,
    /// Streams for the remaining attributes, in declaration order. A stream whose components
    /// do not fit its attribute is an error.
    pub in_order: Vec<Stream>,
    /// For a GL program, whose v = 0 is a picture's bottom row, these take the place of the streams of their names.
    pub bottom_up: Vec<Stream>,
}

/// An attribute of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// By name, which must exist unless `optional`.
    Name {
        /// The attribute, or `name[N]` for an element of an array.
        name: String,
        /// The column of a matrix.
        column: u32,
        /// It is no error if the program lacks it.
        optional: bool,
    },
    /// By location, which the program need not use.
    Location(Location),
}

/// Per-vertex or per-instance values in a buffer.
#[derive(Clone, Debug)]
pub struct Stream {
    /// Its name in messages, such as "uv".
    pub name: String,
    /// The buffer.
    pub buffer: BufferId,
    /// The format of one value.
    pub format: Format,
    /// Bytes before the first value.
    pub offset: u32,
    /// Bytes from one value to the next; 0 makes it a constant.
    pub stride: u32,
    /// How many instances in a row share a value, where 0 is all. `None` steps with the vertex.
    pub divisor: Option<u32>,
}

impl Stream {
    /// Whether it steps with the instance, not the vertex.
    pub fn is_per_instance(&self) -> bool {
        self.divisor.is_some()
    }

    /// The number of values that a buffer of so many bytes holds for it.
    pub fn values_in(&self, bytes: u64) -> u64 {
        let after_first = bytes.checked_sub(u64::from(self.offset) + self.format.size() as u64);
        after_first.map_or(0, |rest| rest.checked_div(self.stride.into()).unwrap_or(0) + 1)
    }
}

/// One run of a compute or ray-tracing program.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its program.
    pub program: ProgramId,
    /// Its uniforms and descriptors.
    pub binds: Vec<Bind>,
    /// Workgroups, or rays, in x, y and z.
    pub groups: [u32; 3],
    /// Three `uint`s that take the place of `groups`.
    pub indirect: Option<Address>,
}
