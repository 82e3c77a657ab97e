//! What a program expects of the code that feeds it.
//!
//! Plain data, the same for every input language. Its JSON form is versioned, and is
//! enough to build set layouts, vertex input and attachments.

mod initializer;
mod json;
mod packing;
mod resource;
mod stage;
mod types;

use std::fmt;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use json::read_json;
pub(crate) use json::read_versioned;
pub use packing::{Packing, Placement};
pub use resource::{Access, Dimension, ImageType, Resource, ResourceKind};
pub use stage::{PipelineKind, Stage};
pub use types::{Block, MatrixLayout, Member, Numeric, Pointee, Scalar, SpecializedLength, Type};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

numbers! {
    /// The number of a descriptor set.
    Set,
    /// The number of a binding within its set.
    Binding,
    /// The location of an attribute, varying or fragment output.
    Location
}

/// Whose numbering and coordinate conventions a program follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// OpenGL's: the emitter assigns every number.
    Gl,
    /// Vulkan's: the program keeps its own numbers.
    Vulkan,
}

/// A `.shader` file's `render_mode`, in the order of the dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum RenderMode {
    BlendMix,
    BlendAdd,
    BlendSub,
    BlendMul,
    BlendPremulAlpha,
    Unshaded,
}

/// Pipeline state that the engine must set for the program to draw its intended picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conventions {
    /// Row 0 of a target is the bottom of the picture: draw with a positive viewport,
    /// flip once for display, and invert the front face.
    pub bottom_up: bool,
    /// Clip z runs from -w to w: set `negativeOneToOne` of `VK_EXT_depth_clip_control`.
    pub negative_one_to_one_depth: bool,
    /// The last vertex-processing stage converts z to 0..w itself.
    pub depth_remapped: bool,
    /// Flat varyings come from the last vertex: set `VK_PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT`.
    pub last_provoking_vertex: bool,
    /// Set `VK_TESSELLATION_DOMAIN_ORIGIN_LOWER_LEFT`.
    pub lower_left_tessellation: bool,
    /// Describe each location of an attribute of doubles as `R32G32_UINT` or `R32G32B32A32_UINT`.
    pub split_double_attributes: bool,
}

impl Conventions {
    /// Vulkan's defaults.
    pub const VULKAN: Self = Self {
        bottom_up: false,
        negative_one_to_one_depth: false,
        depth_remapped: false,
        last_provoking_vertex: false,
        lower_left_tessellation: false,
        split_double_attributes: false,
    };
}

/// An input or output of a stage that has a location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Its name in the user's source; empty in stripped SPIR-V. A member of an interface
    /// block is `Block.member`. `gl_FragColor` and `gl_FragData[N]` keep those names.
    pub name: String,
    /// Its type, without the per-vertex array of tessellation and geometry stages.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its first location.
    pub location: Location,
    /// Its first component there.
    pub component: u32,
    /// A fragment output's index: 1 is the second source of dual-source blending.
    pub index: u32,
    /// Whether it is per patch, not per vertex.
    pub patch: bool,
    /// Whether the stage's code refers to it.
    pub used: bool,
}

impl Variable {
    /// Its name, or its location if it has none.
    pub fn label(&self) -> String {
        if self.name.is_empty() { format!("location {}", self.location) } else { self.name.clone() }
    }
}

/// The inputs and outputs of one stage, in declaration order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageInterface {
    /// The stage.
    pub stage: Stage,
    /// The name of its entry point.
    pub entry_point: String,
    /// Its attributes or incoming varyings.
    pub inputs: Vec<Variable>,
    /// Its outgoing varyings or fragment outputs.
    pub outputs: Vec<Variable>,
    /// The size of a work group, in a compute, task or mesh stage.
    pub work_group: Option<WorkGroup>,
}

/// The invocations in a work group, along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkGroup {
    /// With specialization constants at their defaults.
    pub size: [u32; 3],
    /// The `constant_id` that sets each, if one does.
    pub constant_ids: [Option<u32>; 3],
}

/// The push constants of one block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushConstants {
    /// The block's name.
    pub name: String,
    /// Its instance name.
    pub instance: Option<String>,
    /// The stages that declare it.
    pub stages: Vec<Stage>,
    /// Its members.
    pub block: Block,
}

/// A specialization constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecializationConstant {
    /// Its name; empty if it has none.
    pub name: String,
    /// Its `constant_id`.
    pub id: u32,
    /// Its type.
    pub scalar: Scalar,
    /// The stages that declare it.
    pub stages: Vec<Stage>,
}

/// Everything that a linked program expects of the code that feeds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reflection {
    /// The version of this format: [`Reflection::VERSION`].
    pub version: u32,
    /// The program's name.
    pub program: String,
    /// The variant of a `.shader` program; `None` for the base.
    pub variant: Option<String>,
    /// The dialect of its source.
    pub dialect: Dialect,
    /// Pipeline state that it relies on.
    pub conventions: Conventions,
    /// A `.shader` program's render modes.
    pub render_modes: Vec<RenderMode>,
    /// Its stages, in pipeline order. Only a ray-tracing program may have several of one kind.
    pub stages: Vec<StageInterface>,
    /// Its descriptors, by set and binding. Vulkan programs may alias a binding.
    pub resources: Vec<Resource>,
    /// Its push-constant blocks; stages may declare different ones.
    pub push_constants: Vec<PushConstants>,
    /// Its specialization constants.
    pub specialization_constants: Vec<SpecializationConstant>,
}

impl Reflection {
    /// The version of the JSON form that this release writes.
    pub const VERSION: u32 = 1;

    /// The kind of pipeline that its stages make.
    pub fn pipeline(&self) -> PipelineKind {
        self.stages.first().map_or(PipelineKind::Graphics, |interface| interface.stage.pipeline())
    }

    /// The interface of one stage, or of the first of its kind.
    pub fn stage(&self, stage: Stage) -> Option<&StageInterface> {
        self.stages.iter().find(|interface| interface.stage == stage)
    }

    /// The vertex attributes.
    pub fn attributes(&self) -> &[Variable] {
        self.stage(Stage::Vertex).map_or(&[], |interface| &interface.inputs)
    }

    /// The fragment outputs.
    pub fn outputs(&self) -> &[Variable] {
        self.stage(Stage::Fragment).map_or(&[], |interface| &interface.outputs)
    }
}
