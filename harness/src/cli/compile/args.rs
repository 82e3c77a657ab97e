//! The arguments of `compile`, and the compiler options that they stand for.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::cli::shader_flags::ShaderFlags;
use crate::emitter::{ClipDepth, Diagnostic, Optimization, Options, OutputOrder, SpirvVersion};
use crate::project::programs::FoundProgram;
use crate::runner::Shard;

#[derive(clap::Args)]
pub struct Args {
    /// Shader files, or folders to search. Stages with one stem, or that make just one pipeline, form a program
    #[arg(required = true, value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// What to produce; may be repeated, or list several with commas
    #[arg(long, value_delimiter = ',', default_value = "spirv")]
    pub(super) emit: Vec<Emit>,
    /// Where to write. Without it, text goes to standard output and binaries to the current folder
    #[arg(short, long, value_name = "DIR")]
    pub(super) output: Option<PathBuf>,
    #[command(flatten)]
    pub(super) shaders: ShaderFlags,
    /// Compile every variant, and write nothing
    #[arg(long, conflicts_with_all = ["emit", "depfile"])]
    pub(super) spirv_check: bool,
    /// Only this variant of a .shader file; may be repeated. `base` is the one with no name
    #[arg(long, value_name = "NAME")]
    pub(super) variant: Vec<String>,
    /// How the fragment outputs of GL-style GLSL are numbered [default: explicit]
    #[arg(long)]
    outputs: Option<OutputsArg>,
    /// Who converts a GL program's clip z for Vulkan [default: pipeline]
    #[arg(long)]
    clip_depth: Option<ClipDepthArg>,
    /// A GL program draws points, so give it a point size if it writes none
    #[arg(long)]
    points: bool,
    /// Put the automatic uniforms of semantic functions in a uniform buffer
    #[arg(long)]
    uniform_buffer: bool,
    /// Optimise: -O for speed, -Os for size, -O0 not at all
    #[arg(short = 'O')]
    optimize: bool,
    // An optional value would swallow the path after `-O`, so glslc's `-Os` and `-O0` are two flags each.
    #[arg(short = 's', hide = true, requires = "optimize")]
    for_size: bool,
    #[arg(short = '0', hide = true, requires = "optimize", conflicts_with = "for_size")]
    not_at_all: bool,
    /// Keep source text and line numbers in the SPIR-V
    #[arg(short = 'g', long)]
    debug_info: bool,
    /// The SPIR-V version, from 1.0 to 1.6 [default: the lowest that works]
    #[arg(long, value_name = "VERSION", value_parser = spirv_version)]
    target_spv: Option<SpirvVersion>,
    /// The newest SPIR-V version of a Vulkan version, from vulkan1.0 to vulkan1.4
    #[arg(long, value_name = "ENV", value_parser = environment)]
    target_env: Option<SpirvVersion>,
    /// Do not negate clip y in HLSL, MSL and bgfx output
    #[arg(long)]
    pub(super) keep_y: bool,
    /// The command that runs DXC, for HLSL input and --emit dxil [default: dxc]
    #[arg(long, value_name = "COMMAND", env = "SHADERPROOF_DXC")]
    pub(super) dxc: Option<String>,
    /// The command that runs FXC, for --emit dxbc, such as "wine fxc.exe"
    #[arg(long, value_name = "COMMAND", env = "SHADERPROOF_FXC", default_value = "fxc")]
    pub(super) fxc: String,
    /// Programs to compile at once [default: one to a core]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Compile only part K of N
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    pub(super) shard: Shard,
    /// Write what each output depends on, for Make or Ninja
    #[arg(long, value_name = "FILE")]
    pub(super) depfile: Option<PathBuf>,
    /// Say of each program whether it was rebuilt, and why
    #[arg(long, alias = "why")]
    pub(super) explain: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    pub(super) no_cache: bool,
    /// This is the child process that tries a translation first
    #[arg(long, hide = true)]
    pub(super) rehearsal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Emit {
    /// NAME.STAGE.spv
    Spirv,
    /// The Vulkan GLSL that the SPIR-V is compiled from
    Glsl,
    /// The reflection
    Json,
    /// The reflection of every variant of a .shader file, as text
    Dump,
    /// The ShaderInformation of each semantic function, with its stripped source, as JSON
    Information,
    /// Each semantic function without its semantics
    Stripped,
    /// Each semantic function in its OpenGL wrapper
    Opengl,
    /// A C header with the SPIR-V and its binding constants
    C,
    /// The same in Rust
    Rust,
    /// HLSL for shader model 5.0 and later
    Hlsl,
    /// Metal Shading Language
    Msl,
    /// OpenGL ES Shading Language
    Essl,
    /// Packages for bgfx's SPIR-V, ESSL and Metal renderers
    Bgfx,
    /// The HLSL, compiled by your DXC
    Dxil,
    /// The HLSL, compiled by your FXC
    Dxbc,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputsArg {
    /// An explicit location is kept, as OpenGL keeps it
    Explicit,
    /// Declaration order decides
    ByOrder,
}

#[derive(Clone, Copy, ValueEnum)]
enum ClipDepthArg {
    /// The engine, through VK_EXT_depth_clip_control
    Pipeline,
    /// The shader
    Remap,
}

impl Args {
    /// The options for a program.
    pub(super) fn options(&self, program: &FoundProgram) -> Result<Options, Diagnostic> {
        let mut options = program.options(&self.shaders.flags())?;
        match self.outputs {
            Some(OutputsArg::Explicit) => options.outputs = OutputOrder::Explicit,
            Some(OutputsArg::ByOrder) => options.outputs = OutputOrder::ByOrder,
            None => {}
        }
        match self.clip_depth {
            Some(ClipDepthArg::Pipeline) => options.clip_depth = ClipDepth::Pipeline,
            Some(ClipDepthArg::Remap) => options.clip_depth = ClipDepth::Remap,
            None => {}
        }
        Ok(Options {
            require_clear_dialect: false,
            draws_points: self.points,
            auto_uniform_buffer: self.uniform_buffer,
            optimization: match (self.optimize && !self.not_at_all, self.for_size) {
                (false, _) => Optimization::None,
                (true, false) => Optimization::Performance,
                (true, true) => Optimization::Size,
            },
            debug_info: self.debug_info,
            spirv_version: self.target_spv.or(self.target_env),
            ..options
        })
    }
}

fn spirv_version(text: &str) -> Result<SpirvVersion, &'static str> {
    let minor = text.trim_start_matches("spv").strip_prefix("1.").and_then(|minor| minor.parse().ok());
    minor
        .map(|minor| SpirvVersion { minor })
        .filter(|&version| version <= SpirvVersion::NEWEST)
        .ok_or("expected 1.0 to 1.6")
}

fn environment(text: &str) -> Result<SpirvVersion, &'static str> {
    let minor = match text {
        "vulkan" | "vulkan1.0" => 0,
        "vulkan1.1" => 3,
        "vulkan1.2" => 5,
        "vulkan1.3" | "vulkan1.4" => 6,
        _ => return Err("expected vulkan1.0 to vulkan1.4"),
    };
    Ok(SpirvVersion { minor })
}
