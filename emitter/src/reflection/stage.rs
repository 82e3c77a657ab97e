//! Shader stages, and what sets each apart.
//!
//! Every method matches exhaustively, so that a new stage cannot take another's answer in silence.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A shader stage. They sort in pipeline order; to ask anything else of one, use its methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

/// A kind of pipeline. All the stages of a program are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum PipelineKind {
    Graphics,
    Compute,
    RayTracing,
}

impl Stage {
    /// Every stage, in pipeline order.
    pub const ALL: [Self; 14] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Task,
        Self::Mesh,
        Self::Fragment,
        Self::Compute,
        Self::RayGeneration,
        Self::Intersection,
        Self::AnyHit,
        Self::ClosestHit,
        Self::Miss,
        Self::Callable,
    ];

    /// The stages that OpenGL has, in pipeline order.
    pub const OPENGL: [Self; 6] = [
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Fragment,
        Self::Compute,
    ];

    /// The usual extension of its source files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Vertex => "vert",
            Self::TessellationControl => "tesc",
            Self::TessellationEvaluation => "tese",
            Self::Geometry => "geom",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::Fragment => "frag",
            Self::Compute => "comp",
            Self::RayGeneration => "rgen",
            Self::Intersection => "rint",
            Self::AnyHit => "rahit",
            Self::ClosestHit => "rchit",
            Self::Miss => "rmiss",
            Self::Callable => "rcall",
        }
    }

    /// The kind of pipeline that it runs in.
    pub fn pipeline(self) -> PipelineKind {
        match self {
            Self::Vertex
            | Self::TessellationControl
            | Self::TessellationEvaluation
            | Self::Geometry
            | Self::Task
            | Self::Mesh
            | Self::Fragment => PipelineKind::Graphics,
            Self::Compute => PipelineKind::Compute,
            Self::RayGeneration
            | Self::Intersection
            | Self::AnyHit
            | Self::ClosestHit
            | Self::Miss
            | Self::Callable => PipelineKind::RayTracing,
        }
    }

    /// Whether OpenGL has it.
    pub fn in_opengl(self) -> bool {
        Self::OPENGL.contains(&self)
    }

    /// Whether it is a graphics stage that runs before rasterisation.
    pub fn precedes_rasterizer(self) -> bool {
        self.pipeline() == PipelineKind::Graphics && self != Self::Fragment
    }

    /// Whether it can be the last stage before rasterisation.
    pub fn feeds_rasterizer(self) -> bool {
        match self {
            Self::Vertex | Self::TessellationEvaluation | Self::Geometry | Self::Mesh => true,
            Self::TessellationControl | Self::Task | Self::Fragment | Self::Compute => false,
            Self::RayGeneration
            | Self::Intersection
            | Self::AnyHit
            | Self::ClosestHit
            | Self::Miss
            | Self::Callable => false,
        }
    }

    /// Whether it runs in work groups.
    pub fn has_work_groups(self) -> bool {
        match self {
            Self::Compute | Self::Task | Self::Mesh => true,
            Self::Vertex
            | Self::TessellationControl
            | Self::TessellationEvaluation
            | Self::Geometry
            | Self::Fragment => false,
            Self::RayGeneration
            | Self::Intersection
            | Self::AnyHit
            | Self::ClosestHit
            | Self::Miss
            | Self::Callable => false,
        }
    }

    /// Whether its inputs, or else its outputs, are arrays over the vertices unless they say `patch`.
    /// The per-primitive outputs of a mesh stage are arrays likewise.
    pub(crate) fn has_vertex_arrays(self, of_inputs: bool) -> bool {
        match self {
            Self::TessellationControl => true,
            Self::TessellationEvaluation | Self::Geometry => of_inputs,
            Self::Mesh => !of_inputs,
            Self::Vertex | Self::Task | Self::Fragment | Self::Compute => false,
            Self::RayGeneration
            | Self::Intersection
            | Self::AnyHit
            | Self::ClosestHit
            | Self::Miss
            | Self::Callable => false,
        }
    }
}

/// Reads a stage's name or extension, or what Direct3D calls it, in any case and with any separators.
impl FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let word = name.to_ascii_lowercase().replace([' ', '_', '-'], "");
        match word.as_str() {
            "tesscontrol" | "hull" => Ok(Self::TessellationControl),
            "tesseval" | "tessevaluation" | "domain" => Ok(Self::TessellationEvaluation),
            "amplification" => Ok(Self::Task),
            "pixel" => Ok(Self::Fragment),
            "raygen" => Ok(Self::RayGeneration),
            _ => (Self::ALL.into_iter())
                .find(|stage| word == stage.extension() || word == stage.to_string().replace(' ', ""))
                .ok_or_else(|| format!("`{name}` is not a stage, such as vertex, fragment or compute")),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::RayGeneration => "ray generation",
            Self::Intersection => "intersection",
            Self::AnyHit => "any hit",
            Self::ClosestHit => "closest hit",
            Self::Miss => "miss",
            Self::Callable => "callable",
        })
    }
}

impl fmt::Display for PipelineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Graphics => "graphics",
            Self::Compute => "compute",
            Self::RayTracing => "ray-tracing",
        })
    }
}
