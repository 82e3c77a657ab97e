//! Turns GL-style shaders into SPIR-V and a reflection from which Vulkan layouts can be built.
//!
//! A [`Compiler`] takes a [`ProgramSource`] and [`Options`], and gives a [`Program`]: a SPIR-V
//! [`Module`] for each stage, and one [`Reflection`] with every binding, offset and location.
//!
//! ```
//! use shaderproof_emitter::reflection::{Binding, Stage};
//! use shaderproof_emitter::source::SourceFile;
//! use shaderproof_emitter::{Code, Compiler, Options, ProgramSource, StageSource};
//!
//! // `ProgramSource::from_files` does this for files on disk.
//! let file = SourceFile::new(
//!     "tint.frag",
//!     "uniform sampler2D albedo;
//!      uniform float gain;
//!      uniform vec3 tint;
//!      varying vec2 uv;
//!      void main() { gl_FragColor = texture2D(albedo, uv) * vec4(tint * gain, 1.0); }",
//! );
//! let stage = StageSource::new(Stage::Fragment, Code::Glsl(vec![file.whole()]));
//! let source = ProgramSource::Stages { name: "tint".into(), stages: vec![stage] };
//! let program = Compiler::new().compile(&source, &Options::default())?;
//!
//! // The loose uniforms are gathered in a std140 block, and the sampler comes after it.
//! let [globals, albedo] = &program.reflection.resources[..] else { panic!("two resources") };
//! let tint = &globals.kind.block().unwrap().members[1];
//! assert_eq!((tint.name.as_str(), tint.offset), ("tint", 16));
//! assert_eq!(albedo.binding, Binding(1));
//! assert_eq!(program.modules[0].spirv[0], 0x0723_0203);
//! # Ok::<(), shaderproof_emitter::Diagnostic>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Build layouts, vertex input and pipeline state | [`reflection`] |
//! | Compile shaders in a `build.rs` | [`embed_in_build`] |
//! | Reflect a module that something else compiled | [`spirv::read`] |
//! | Ship to Direct3D, Metal, OpenGL ES or bgfx (feature `cross`) | [`target`] |

#![forbid(unsafe_code)]

mod back;
mod build_script;
mod cache;
mod compiler;
pub mod coverage;
mod files;
mod front;
pub mod function;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod link;
mod lower;
pub mod opengl;
mod program;
mod reading;
pub mod reflection;
pub mod source;
pub mod spirv;
mod stack;
mod syntax;
pub mod target;
mod translate;

/// Vertex and fragment functions whose parameters carry semantics.
pub mod semantic {
    pub use crate::front::semantic::{Argument, Direction, Returned, Semantic, ShaderInformation, ValueType};
}

/// The limits past which a shader is refused.
pub mod limits {
    pub use crate::back::glsl::MAX_EMITTED_BYTES;
    pub use crate::compiler::MAX_INCLUDES;
    pub use crate::front::shader::{MAX_SHADER_INCLUDE_DEPTH, MAX_VARIANTS};
    pub use crate::link::{MAX_BLOCK_BYTES, MAX_DESCRIPTORS, MAX_LOCATIONS};
    pub use crate::spirv::limits::*;
    pub use crate::syntax::{
        MAX_BRANCHES, MAX_CHAIN, MAX_CONSTANT_SCALARS, MAX_COPIED_SCALARS, MAX_EXPANSION_TOKENS, MAX_FIELDS,
        MAX_INCLUDE_DEPTH, MAX_MACRO_NESTING, MAX_NESTING, MAX_PROGRAM_FIELDS, MAX_TOKEN_BYTES, MAX_TOKENS,
        MAX_VARIABLE_SCALARS,
    };
}

pub use build_script::embed_in_build;
pub use cache::{DEFAULT_CACHE_BYTES, Rebuild, default_cache_folder};
pub use compiler::Compiler;
pub use files::{ProgramFiles, Sifted};
pub use front::shader::ShaderOutline;
pub use program::{
    Atomic, AtomicMemory, AtomicOperation, BlockRules, ClipDepth, Code, DepthTextureMode, GlLinker, GlState, Mode,
    Module, ModuleNeeds, Optimization, Options, OutputOrder, Program, ProgramSource, SpirvVersion, StageSource,
};
pub use reading::{EntryPoint, Reading, SourceLanguage};
pub use reflection::Reflection;
pub use source::{Diagnostic, ErrorKind};
pub use syntax::has_gl_extension;
