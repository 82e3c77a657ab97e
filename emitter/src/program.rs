//! What goes into the compiler, and what comes out.

mod needs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use needs::{Atomic, AtomicMemory, AtomicOperation, BlockRules, Mode, ModuleNeeds};

use crate::reading::Reading;
use crate::reflection::{Dialect, PipelineKind, Reflection, Stage};
use crate::source::{Confinement, Diagnostic, ErrorKind, SourceFile, Span};

/// A SPIR-V version: 1.`minor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SpirvVersion {
    /// From 0 to 6.
    pub minor: u8,
}

impl SpirvVersion {
    /// The newest version that can be targeted.
    pub const NEWEST: Self = Self { minor: 6 };
}

/// The code of one stage. Text is a span, so a shader inside a script keeps the script's lines.
#[derive(Clone, Debug)]
pub enum Code {
    /// GLSL or ESSL: one or more compilation units.
    Glsl(Vec<Span>),
    /// HLSL, for DXC or slangc.
    Hlsl(Span),
    /// Slang, for slangc.
    Slang(Span),
    /// WGSL.
    Wgsl(Span),
    /// SPIR-V assembly.
    Assembly(Span),
    /// A ready SPIR-V module.
    Binary {
        /// Its words.
        words: Arc<[u32]>,
        /// The file that it came from, for messages.
        path: PathBuf,
    },
}

impl Code {
    /// Its text, or that of its first unit; `None` for a binary.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Glsl(units) => units.first(),
            Self::Hlsl(text) | Self::Slang(text) | Self::Wgsl(text) | Self::Assembly(text) => Some(text),
            Self::Binary { .. } => None,
        }
    }

    /// The file that holds it.
    pub fn path(&self) -> &Path {
        match self {
            Self::Binary { path, .. } => path,
            _ => self.span().map_or(Path::new(""), |text| text.file().path()),
        }
    }

    /// An error about the stage as a whole.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        match self.span() {
            Some(text) => text.error(message),
            None => Diagnostic::in_file(self.path(), message),
        }
    }
}

/// The source of one stage.
#[derive(Clone, Debug)]
pub struct StageSource {
    /// The stage.
    pub stage: Stage,
    /// Its code.
    pub code: Code,
    /// The name of its entry point.
    pub entry_point: String,
    /// The version to compile it for, over [`Options::spirv_version`].
    pub spirv_version: Option<SpirvVersion>,
}

impl StageSource {
    /// A stage that starts at `main`.
    pub fn new(stage: Stage, code: Code) -> Self {
        Self { stage, code, entry_point: "main".into(), spirv_version: None }
    }
}

/// Sorts the stages of the program `name`, and refuses those that no one pipeline can have.
pub(crate) fn in_pipeline_order(name: &str, stages: &[StageSource]) -> Result<Vec<StageSource>, Diagnostic> {
    let mut sorted = stages.to_vec();
    sorted.sort_by_key(|source| source.stage);
    if sorted.is_empty() {
        return Err(Diagnostic::new(format!("the program `{name}` has no stages")));
    }
    for (earlier, later) in sorted.iter().zip(&sorted[1..]) {
        let refuse = |what: String| later.code.error(format!("the program `{name}` has {what}"));
        let pipeline = later.stage.pipeline();
        if pipeline != earlier.stage.pipeline() {
            let error = refuse(format!("both {pipeline} and {} stages", earlier.stage.pipeline()));
            return Err(error.of_kind(ErrorKind::Unlinkable));
        }
        if earlier.stage == later.stage && pipeline != PipelineKind::RayTracing {
            return Err(refuse(format!("two {} stages", later.stage)));
        }
        if matches!(later.stage, Stage::Task | Stage::Mesh) && earlier.stage.in_opengl() {
            return Err(refuse(format!("both a {} and a {} stage", earlier.stage, later.stage)));
        }
    }
    Ok(sorted)
}

/// The source of one program.
#[derive(Clone, Debug)]
pub enum ProgramSource {
    /// Separate stages.
    Stages {
        /// The program's name.
        name: String,
        /// Its stages. Only those of ray tracing may be repeated.
        stages: Vec<StageSource>,
    },
    /// One variant of one program of a `.shader` file.
    Shader {
        /// The file.
        file: Arc<SourceFile>,
        /// The name of the primary program or of its batched twin; `None` for the primary.
        program: Option<String>,
        /// `None` for the base variant.
        variant: Option<String>,
    },
    /// A vertex and a fragment function whose parameters carry semantics.
    Semantic {
        /// The program's name.
        name: String,
        /// The `.sem` or saved `.sem.json` files that hold them.
        files: Vec<Arc<SourceFile>>,
    },
}

/// How the fragment outputs of plain GL-style GLSL are numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputOrder {
    /// An explicit location is kept, as OpenGL keeps it.
    #[default]
    Explicit,
    /// Declaration order decides.
    ByOrder,
}

/// Who converts a GL program's clip z from -w..w.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClipDepth {
    /// The pipeline, through `VK_EXT_depth_clip_control`.
    #[default]
    Pipeline,
    /// The last vertex-processing stage.
    Remap,
}

/// What the SPIR-V optimiser aims for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Optimization {
    #[default]
    None,
    Size,
    Performance,
}

/// How `shadow2D` and its kin spread the result r of a comparison over a `vec4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DepthTextureMode {
    /// (r, r, r, 1).
    #[default]
    Luminance,
    /// (r, r, r, r).
    Intensity,
    /// (0, 0, 0, r).
    Alpha,
    /// (r, 0, 0, 1).
    Red,
}

/// OpenGL state that Vulkan has no switch for, and that is therefore compiled into a GL program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GlState {
    /// Bit N is `GL_CLIP_DISTANCE`N, also called `GL_CLIP_PLANE`N. A program that writes no
    /// `gl_ClipDistance` is clipped by the uniform `gl_ClipPlane[N]`. `None` enables just the
    /// distances that the program writes.
    pub clip_planes: Option<u8>,
    /// `GL_VERTEX_PROGRAM_TWO_SIDE`: back faces take `gl_BackColor` and `gl_BackSecondaryColor`.
    pub two_sided_color: bool,
    /// `glShadeModel(GL_FLAT)`: `gl_Color` and `gl_SecondaryColor` are flat unless redeclared otherwise.
    pub flat_shading: bool,
    /// Draw buffers after the first, up to 7. `gl_FragColor` also goes to each, as `gl_FragData[N]`.
    pub extra_draw_buffers: u8,
    /// `GL_DEPTH_TEXTURE_MODE`, for all shadow samplers.
    pub depth_texture_mode: DepthTextureMode,
}

/// A way to link a program in OpenGL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum GlLinker {
    /// As `glLinkProgram` does by default.
    Whole,
    /// With `GL_PROGRAM_SEPARABLE`.
    Separable,
}

/// Everything but the source that decides what a compilation gives.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    /// Macros, as with `-D NAME=VALUE`.
    pub defines: Vec<(String, String)>,
    /// Folders searched by `#include`, as with `-I`.
    pub include_dirs: Vec<PathBuf>,
    /// Files held in memory, which `#include` finds first.
    #[serde(skip)]
    pub virtual_files: BTreeMap<String, Span>,
    /// Which files `#include` may read; `None` allows any.
    #[serde(skip)]
    pub confinement: Option<Confinement>,
    /// How files become stages. It takes effect when they are read, in [`ProgramSource::from_files_with`].
    #[serde(skip)]
    pub reading: Reading,
    /// Settles the dialect of GLSL stages; `None` detects it.
    pub dialect: Option<Dialect>,
    /// Refuse GLSL 4.50 or later that fits both dialects, instead of taking it as Vulkan.
    pub require_clear_dialect: bool,
    /// The version, such as 130, of GL-style source with no `#version`. `None` is 110, as in OpenGL.
    pub unstated_version: Option<u32>,
    /// Also refuse a GL program that has one clear meaning, but that OpenGL would not link in this way.
    pub gl_linker: Option<GlLinker>,
    /// How fragment outputs are numbered.
    pub outputs: OutputOrder,
    /// Who converts clip z.
    pub clip_depth: ClipDepth,
    /// The program draws points: a GL program then writes `gl_PointSize`, if it does not itself.
    pub draws_points: bool,
    /// Read a GL program's attributes of doubles as pairs of `uint`s, for a device without 64-bit vertex formats.
    pub split_double_attributes: bool,
    /// The OpenGL state that a GL program is compiled for.
    pub gl_state: GlState,
    /// Put the automatic uniforms of semantic functions in a uniform buffer of their own.
    pub auto_uniform_buffer: bool,
    /// Lay the buffers of HLSL and Slang out as Direct3D does, and not by Vulkan's rules.
    pub direct3d_layout: bool,
    /// What the optimiser aims for.
    pub optimization: Optimization,
    /// Keep source text and lines in the SPIR-V.
    pub debug_info: bool,
    /// Give the SPIR-V the lines of the user's own files, and leave it unoptimised, for [`coverage`](crate::coverage).
    pub user_lines: bool,
    /// `None` picks the lowest version that each stage compiles for.
    pub spirv_version: Option<SpirvVersion>,
}

/// One compiled stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// The stage.
    pub stage: Stage,
    /// The name of its entry point.
    pub entry_point: String,
    /// Its SPIR-V.
    pub spirv: Vec<u32>,
    /// The Vulkan GLSL that it was compiled from, if it came from GLSL.
    pub glsl: Option<String>,
    /// What it needs of a device.
    pub needs: ModuleNeeds,
}

/// A compiled and linked program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// What it expects of the code that feeds it.
    pub reflection: Reflection,
    /// Its stages, in pipeline order.
    pub modules: Vec<Module>,
    /// Warnings about its source.
    pub warnings: Vec<Diagnostic>,
    /// The files that `#include` read.
    pub includes: Vec<PathBuf>,
}
