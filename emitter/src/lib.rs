//! Turns GL-style shaders into SPIR-V and a reflection from which Vulkan layouts can be built.

#![forbid(unsafe_code)]

mod cache;
mod compiler;
mod files;
mod program;
pub mod reflection;
pub mod source;
pub mod spirv;
mod syntax;
mod translate;

pub use cache::{DEFAULT_CACHE_BYTES, Rebuild, default_cache_folder};
pub use compiler::{Compiler, MAX_INCLUDES};
pub use program::{
    ClipDepth, Code, GlState, Module, ModuleNeeds, Optimization, Options, OutputOrder, Program, ProgramSource,
    SpirvVersion, StageSource,
};
pub use reflection::Reflection;
pub use source::Diagnostic;
