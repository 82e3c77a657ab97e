//! The one description of a test: resources and ordered steps, with spans.
//!
//! Every file format parses to a [`Scene`]. It is plain data that borrows Vulkan's enums
//! and makes no Vulkan call. Names are resolved later, against the reflection.

mod bind;
mod calls;
mod check;
mod draw;
mod motion;
mod opengl;
mod rays;
mod resource;
mod rules;
mod siblings;
mod state;
mod transfer;
mod turn;
mod validate;

use std::ops::{Index, IndexMut, Range};
use std::path::PathBuf;
use std::sync::Arc;

use ash::vk;

use crate::emitter::reflection::{Reflection, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::emitter::{Diagnostic, Options, ProgramSource};

pub use bind::{Bind, BindTarget, BufferView, Descriptor, TextureView, UnitKind, Value};
pub use calls::{CallProbe, CallRow};
pub use check::{BufferMetric, Check, Comparison, Margin, PixelProbe, Tolerance, ValueProbe, ValuesAt};
pub use draw::{
    Attachment, Clear, ColorView, Colors, Dispatch, Draw, Framebuffer, Indices, Indirect, Input, OutputBlend, Rect,
    Stream, Target, Vertices,
};
pub use motion::Motion;
pub use opengl::{FixedFunction, UniformCheck, UniformFact};
pub use rays::{BottomLevel, Geometry, HitGroup, Instance, MAX_INSTANCE_NUMBER, Primitives, RayTables, TopLevel};
pub use resource::{Address, Buffer, Data, Image, ImageRef, Plane, SamplerState, Shape, StoredAddress, Surface};
pub use rules::{Naming, OnUnsupported, RowOrder, RowOrigin, Rules, Strictness, Style, Unproved, UnsetInputs};
pub(crate) use siblings::Siblings;
pub use state::{Blend, DepthBias, PipelineState, StencilFace};

pub(crate) use transfer::End;
pub use transfer::Transfer;

pub use crate::texel::Aspect;

/// The most steps in a scene, with repeats unrolled.
pub const MAX_STEPS: usize = 200_000;
/// The most frames in a scene.
pub const MAX_FRAMES: u32 = 1_000_000;
/// The largest buffer or image, in bytes.
pub const MAX_RESOURCE_BYTES: u64 = 1 << 30;

macro_rules! ids {
    ($($id:ident indexes $list:ident of $item:ty, added by $add:ident;)*) => {$(
        #[doc = concat!("One of [`Scene::", stringify!($list), "`]. Indexing another scene with it may panic; running one gives an error.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub(crate) usize);

        impl Index<$id> for Scene {
            type Output = Spanned<$item>;

            fn index(&self, id: $id) -> &Self::Output {
                &self.$list[id.0]
            }
        }

        impl IndexMut<$id> for Scene {
            fn index_mut(&mut self, id: $id) -> &mut Self::Output {
                &mut self.$list[id.0]
            }
        }

        impl Scene {
            #[doc = concat!("Appends to [`Scene::", stringify!($list), "`].")]
            pub fn $add(&mut self, item: Spanned<$item>) -> $id {
                self.$list.push(item);
                $id(self.$list.len() - 1)
            }
        }
    )*};
}

ids! {
    ProgramId indexes programs of Shaders, added by add_program;
    BufferId indexes buffers of Buffer, added by add_buffer;
    ImageId indexes images of Image, added by add_image;
    FramebufferId indexes framebuffers of Framebuffer, added by add_framebuffer;
    BottomLevelId indexes bottom_levels of BottomLevel, added by add_bottom_level;
    TopLevelId indexes top_levels of TopLevel, added by add_top_level;
}

/// One test.
#[derive(Clone, Debug)]
pub struct Scene {
    /// How it is to be understood.
    pub rules: Rules,
    /// What it needs of the device, beyond what its shaders and state imply.
    pub requirements: Vec<Spanned<Requirement>>,
    /// Its programs. Each is compiled, whether or not a step uses it.
    pub programs: Vec<Spanned<Shaders>>,
    /// Its buffers.
    pub buffers: Vec<Spanned<Buffer>>,
    /// The device addresses that its buffers start with.
    pub addresses: Vec<Spanned<StoredAddress>>,
    /// Its images.
    pub images: Vec<Spanned<Image>>,
    /// The images whose further levels are made again once a step has written the first, until one writes another.
    pub mipmapped: Vec<ImageId>,
    /// What its draws render into.
    pub framebuffers: Vec<Spanned<Framebuffer>>,
    /// The shapes that its rays can hit.
    pub bottom_levels: Vec<Spanned<BottomLevel>>,
    /// The acceleration structures that its shaders are given.
    pub top_levels: Vec<Spanned<TopLevel>>,
    /// What it does, in order.
    pub steps: Vec<Spanned<Step>>,
    /// The steps whose time on the device is measured, in order.
    pub timed: Vec<Timed>,
    /// How many times the steps run. Checks are of the last frame, unless they name one.
    pub frames: u32,
    /// Validation message ids that do not fail it.
    pub allowed_messages: Vec<Spanned<Waiver>>,
    /// Inputs that binding coverage need not prove.
    pub unproved_inputs: Vec<Spanned<Waiver>>,
    /// How its outputs are held to OpenGL's.
    pub against: GlComparison,
    /// Every file read to build it; the compiler reports includes apart.
    pub files: Vec<PathBuf>,
    /// The other cases of its `[matrix]`, one of which a bind may serve instead.
    pub(crate) siblings: Option<Siblings>,
}

impl Scene {
    /// A scene with nothing in it.
    pub fn new(style: Style) -> Self {
        Self {
            rules: style.into(),
            requirements: Vec::new(),
            programs: Vec::new(),
            buffers: Vec::new(),
            addresses: Vec::new(),
            images: Vec::new(),
            mipmapped: Vec::new(),
            framebuffers: Vec::new(),
            bottom_levels: Vec::new(),
            top_levels: Vec::new(),
            steps: Vec::new(),
            timed: Vec::new(),
            frames: 1,
            allowed_messages: Vec::new(),
            unproved_inputs: Vec::new(),
            against: GlComparison::default(),
            files: Vec::new(),
            siblings: None,
        }
    }

    /// Appends a step, unless there are [`MAX_STEPS`] already.
    pub fn push(&mut self, span: &Span, step: Step) -> Result<(), Diagnostic> {
        if self.steps.len() >= MAX_STEPS {
            return Err(span.error(format!("the scene has more than the limit of {MAX_STEPS} steps")));
        }
        self.steps.push(span.with(step));
        Ok(())
    }
}

/// Steps that are timed together, such as those of a pass. Times of one name add up.
#[derive(Clone, Debug)]
pub struct Timed {
    /// Its name in the results.
    pub name: String,
    /// Indices into [`Scene::steps`].
    pub steps: Range<usize>,
}

/// Why a scene does not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    /// It is wrong, so it fails.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    /// It needs what shaderproof lacks. Another tool's script is skipped for that; see [`OnUnsupported`].
    #[error(transparent)]
    Unsupported(Diagnostic),
    /// It needs what the device lacks, so it is skipped.
    #[error(transparent)]
    Lacking(Diagnostic),
}

impl Refusal {
    /// What it says, and where.
    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Invalid(reason) | Self::Unsupported(reason) | Self::Lacking(reason) => reason,
        }
    }
}

/// Something that the device must offer.
#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    /// A member of a Vulkan features struct, such as `shaderFloat16`.
    Feature(String),
    /// A true member of `VkPhysicalDeviceFloatControlsProperties`.
    Property(String),
    /// A device extension.
    DeviceExtension(String),
    /// An instance extension.
    InstanceExtension(String),
    /// A Vulkan version, as `vk::make_api_version` packs it.
    ApiVersion(u32),
    /// Subgroup operations.
    SubgroupOperations(vk::SubgroupFeatureFlags),
    /// Stages that have subgroup operations.
    SubgroupStages(vk::ShaderStageFlags),
}

/// The source of a program, and how to build it.
#[derive(Clone, Debug)]
pub struct Shaders {
    /// Its source.
    pub source: ProgramSource,
    /// Compiler options. The harness sets `clip_depth` where the device needs it, and `draws_points`.
    pub options: Options,
    /// Subgroup size control, by stage.
    pub subgroups: Vec<(Stage, SubgroupControl)>,
    /// The test is that it does not compile; no step may use it.
    pub must_not_compile: bool,
    /// The binding tables of a ray-tracing program. `None` is [`RayTables::in_order`].
    pub rays: Option<RayTables>,
    /// Lets a GL program leave its vertex, tessellation control and fragment stages to OpenGL's fixed ones.
    pub fixed_function: Option<FixedFunction>,
    /// What its reflection must say of its uniforms.
    pub uniform_checks: Vec<Spanned<UniformCheck>>,
    /// The layout that what it is fed was recorded for. Its own may not differ.
    pub recorded: Option<Arc<Reflection>>,
}

impl Shaders {
    /// A program that must compile, with no subgroup control.
    pub fn new(source: ProgramSource, options: Options) -> Self {
        Self {
            source,
            options,
            subgroups: Vec::new(),
            must_not_compile: false,
            rays: None,
            fixed_function: None,
            uniform_checks: Vec::new(),
            recorded: None,
        }
    }
}

/// `VK_EXT_subgroup_size_control` settings of one stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SubgroupControl {
    /// Every invocation of each subgroup is active.
    pub fully_populated: bool,
    /// The size may vary.
    pub varying_size: bool,
    /// The size that it must have.
    pub required_size: Option<SubgroupSize>,
}

/// A required subgroup size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupSize {
    /// The device's least.
    Min,
    /// The device's greatest.
    Max,
    /// This many invocations.
    Exactly(u32),
}

/// How the outputs of a scene are held to OpenGL's.
#[derive(Clone, Debug, Default)]
pub struct GlComparison {
    /// That of the outputs with no golden. The others have their golden's.
    pub tolerance: Tolerance,
    /// The outputs that are left out.
    pub exempt: Vec<Spanned<Waiver>>,
}

/// An exception that a scene or a project grants itself.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Waiver {
    /// The message id, or the name of the input or output.
    pub name: String,
    /// Why it is acceptable.
    pub reason: String,
}

/// One thing that a scene does.
#[derive(Clone, Debug)]
pub enum Step {
    /// Fills attachments.
    Clear(Clear),
    /// Draws.
    Draw(Box<Draw>),
    /// Runs a compute or ray-tracing program.
    Dispatch(Dispatch),
    /// Overwrites part of a buffer.
    Write {
        /// The buffer.
        buffer: BufferId,
        /// Where in it.
        offset: u64,
        /// What to put there.
        bytes: Vec<u8>,
    },
    /// Copies bytes, as many as the smaller side holds. An image is copied whole, tightly packed.
    Copy {
        /// The source.
        from: Data,
        /// The destination.
        to: Data,
    },
    /// Copies texels between images, or parts of them, that have as many layers.
    Blit {
        /// The source. A multisampled output is resolved.
        from: Plane,
        /// The destination.
        to: Surface,
        /// Scales and converts with this filter. With none, the two have one size and format.
        filter: Option<vk::Filter>,
    },
    /// Copies a region.
    Transfer(Transfer),
    /// Clears those of a surface's aspects that have a value here.
    Fill {
        /// What is cleared.
        surface: Surface,
        /// The value for its colour.
        color: Option<[f64; 4]>,
        /// The value for its depth.
        depth: Option<f32>,
        /// The value for its stencil.
        stencil: Option<u32>,
    },
    /// Makes each level of an image after the first from the one before.
    GenerateMips(ImageId),
    /// Checks what the steps so far have produced.
    Check(Box<Check>),
}
