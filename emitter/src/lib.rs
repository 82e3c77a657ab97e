//! Turns GL-style shaders into SPIR-V and a reflection from which Vulkan layouts can be built.

#![forbid(unsafe_code)]

mod program;
pub mod reflection;
pub mod source;
mod syntax;
mod translate;

pub use program::{
    ClipDepth, Code, GlState, Module, ModuleNeeds, Optimization, Options, OutputOrder, Program, ProgramSource,
    SpirvVersion, StageSource,
};
pub use reflection::Reflection;
pub use source::Diagnostic;
