//! Vulkan GLSL, assembly and binaries, and the reader that reflects them.

mod compiling;
mod malformed;
mod needs;
mod pointers;
mod reading;
mod stages;
mod versions;

use shaderproof_emitter::reflection::{Dialect, Stage};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Code, Diagnostic, Options, Program, ProgramSource, StageSource};

use crate::support::COMPILER;

fn vulkan() -> Options {
    Options { dialect: Some(Dialect::Vulkan), ..Options::default() }
}

fn compile_one(source: StageSource, options: &Options) -> Result<Program, Diagnostic> {
    COMPILER.compile(&ProgramSource::Stages { name: "test".into(), stages: vec![source] }, options)
}

fn assemble(text: &str) -> Result<Program, Diagnostic> {
    let code = Code::Assembly(SourceFile::new("test.spvasm", text).whole());
    compile_one(StageSource::new(Stage::Compute, code), &vulkan())
}

/// A compute module that has `%void`, `%uint`, `%bool` and the constants `%zero` and `%one`.
#[derive(Default)]
struct Assembly<'a> {
    capabilities: &'a str,
    interface: &'a str,
    decorations: &'a str,
    globals: &'a str,
    body: &'a str,
}

impl Assembly<'_> {
    fn text(&self) -> String {
        let Self { capabilities, interface, decorations, globals, body } = self;
        format!(
            "OpCapability Shader\n{capabilities}\nOpMemoryModel Logical GLSL450\n\
             OpEntryPoint GLCompute %main \"main\" {interface}\nOpExecutionMode %main LocalSize 1 1 1\n{decorations}\n\
             %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n%bool = OpTypeBool\n\
             %zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n{globals}\n\
             %main = OpFunction %void None %fn\n%start = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n"
        )
    }

    #[track_caller]
    fn compile(&self) -> Program {
        assemble(&self.text()).unwrap_or_else(|error| panic!("{error}"))
    }
}
