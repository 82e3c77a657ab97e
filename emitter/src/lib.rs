//! Turns GL-style shaders into SPIR-V and a reflection from which Vulkan layouts can be built.

#![forbid(unsafe_code)]

mod back;
mod build_script;
mod cache;
mod compiler;
mod files;
mod front;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod link;
mod lower;
mod program;
pub mod reflection;
pub mod source;
pub mod spirv;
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
        MAX_BRANCHES, MAX_CHAIN, MAX_CONSTANT_SCALARS, MAX_EXPANSION_TOKENS, MAX_FIELDS, MAX_INCLUDE_DEPTH,
        MAX_MACRO_NESTING, MAX_NESTING, MAX_PROGRAM_FIELDS, MAX_TOKEN_BYTES, MAX_TOKENS,
    };
}

pub use build_script::embed_in_build;
pub use cache::{DEFAULT_CACHE_BYTES, Rebuild, default_cache_folder};
pub use compiler::Compiler;
pub use front::shader::ShaderOutline;
pub use program::{
    ClipDepth, Code, DepthTextureMode, GlLinker, GlState, Module, ModuleNeeds, Optimization, Options, OutputOrder,
    Program, ProgramSource, SpirvVersion, StageSource,
};
pub use reflection::Reflection;
pub use source::Diagnostic;
pub use syntax::has_gl_extension;
