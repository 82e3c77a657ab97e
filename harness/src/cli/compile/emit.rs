//! Turns a compiled program into the named bytes of each `--emit` kind. Writes nothing.

use super::args::{Args, Emit};
use super::inputs::{Name, Unit};
use crate::cli::{Exit, Stop};
use crate::emitter::reflection::Stage;
use crate::emitter::semantic::ShaderInformation;
use crate::emitter::target::{self, ClipY, ExternalCompiler, ExternalKind, embed};
use crate::emitter::{Compiler, Diagnostic, Options, Program, ProgramSource, spirv};

pub(super) struct Output {
    /// Its path under the output folder.
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_text: bool,
    /// Whether a `//` line may name it on standard output.
    pub takes_comments: bool,
}

impl Output {
    fn binary(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes, is_text: false, takes_comments: false }
    }

    fn data(name: String, text: String) -> Self {
        Self { is_text: true, ..Self::binary(name, text.into_bytes()) }
    }

    fn code(name: String, text: String) -> Self {
        Self { takes_comments: true, ..Self::data(name, text) }
    }
}

impl Name {
    fn of_stage(&self, stage: Stage, extension: &str) -> String {
        format!("{}.{}.{extension}", self.stem, stage.extension())
    }
}

/// The outputs that come from the source of a unit, not from each of its compiled programs.
pub(super) fn of_source(
    emit: Emit,
    compiler: &Compiler,
    unit: &Unit,
    source: &ProgramSource,
    options: &Options,
) -> Result<Vec<Output>, Diagnostic> {
    let files = match (emit, source) {
        (Emit::Dump, _) => {
            return Ok(vec![Output::data(format!("{}.dump.txt", unit.name), compiler.dump(source, options)?)]);
        }
        (Emit::Information | Emit::Stripped | Emit::Opengl, ProgramSource::Semantic { files, .. }) => files,
        (Emit::Information | Emit::Stripped | Emit::Opengl, _) => {
            return Err(Diagnostic::in_file(
                &unit.files[0],
                "only semantic functions, in `.sem` files, have this output",
            ));
        }
        _ => return Ok(Vec::new()),
    };
    let output = |function: ShaderInformation| {
        let name = |extension| format!("{}.{}.{extension}", unit.name, function.stage.extension());
        Ok(match emit {
            Emit::Information => Output::data(name("sem.json"), function.to_json()),
            Emit::Stripped => Output::code(name("stripped"), function.source.clone()),
            _ => Output::code(name("opengl"), function.opengl(options.auto_uniform_buffer)?),
        })
    };
    ShaderInformation::read(files, options)?.into_iter().map(output).collect()
}

pub(super) struct Emitter<'a> {
    args: &'a Args,
    compiler: &'a Compiler,
    external: Vec<(Emit, ExternalCompiler)>,
}

impl<'a> Emitter<'a> {
    pub fn new(args: &'a Args, compiler: &'a Compiler) -> Result<Self, Stop> {
        let tools =
            [(Emit::Dxil, ExternalKind::Dxc, "--dxc", &args.dxc), (Emit::Dxbc, ExternalKind::Fxc, "--fxc", &args.fxc)];
        let mut external = Vec::new();
        for (emit, kind, flag, command) in tools.into_iter().filter(|(emit, ..)| args.emit.contains(emit)) {
            // A path is taken whole, so that its spaces and backslashes need no quoting.
            let words = if std::path::Path::new(command).is_file() {
                Some(vec![command.clone()])
            } else {
                shlex::split(command)
            };
            let words = words.ok_or_else(|| Exit::Usage.because(format!("the quotes in {flag} do not match")))?;
            let help = format!("install Microsoft's compiler, and give its command with {flag}");
            external
                .push((emit, ExternalCompiler::new(kind, &words).map_err(|error| Exit::Setup.with(error.help(help)))?));
        }
        Ok(Self { args, compiler, external })
    }

    /// `say` takes warnings and explanations.
    pub fn outputs(
        &self,
        emit: Emit,
        name: &Name,
        program: &Program,
        say: &mut dyn FnMut(String),
    ) -> Result<Vec<Output>, Diagnostic> {
        let whole = |extension| format!("{}.{extension}", name.program);
        let modules = program.modules.iter();
        Ok(match emit {
            Emit::Spirv => modules
                .map(|m| Output::binary(name.of_stage(m.stage, "spv"), spirv::bytes_from_words(&m.spirv)))
                .collect(),
            Emit::Glsl => {
                let code =
                    |m: &crate::emitter::Module| Some(Output::code(name.of_stage(m.stage, "glsl"), m.glsl.clone()?));
                let outputs: Option<_> = modules.map(code).collect();
                outputs.ok_or_else(|| {
                    Diagnostic::new("it is not GLSL, so it has no Vulkan GLSL").help("use `--emit essl`")
                })?
            }
            Emit::Json => vec![Output::data(whole("json"), program.reflection.to_json())],
            Emit::C => vec![Output::code(whole("h"), embed::c(program, &name.program))],
            Emit::Rust => vec![Output::code(whole("rs"), embed::rust(program))],
            Emit::Dump | Emit::Information | Emit::Stripped | Emit::Opengl => Vec::new(),
            Emit::Hlsl | Emit::Msl | Emit::Essl | Emit::Bgfx | Emit::Dxil | Emit::Dxbc => {
                self.translated(emit, name, program, say)?
            }
        })
    }

    #[cfg(feature = "cross")]
    fn translated(
        &self,
        emit: Emit,
        name: &Name,
        program: &Program,
        say: &mut dyn FnMut(String),
    ) -> Result<Vec<Output>, Diagnostic> {
        let clip_y = if self.args.keep_y { ClipY::Keep } else { ClipY::SameRows };
        let mut outputs = Vec::new();
        if emit == Emit::Bgfx {
            for renderer in target::bgfx::Renderer::ALL {
                for package in target::bgfx::packages(program, renderer, clip_y)? {
                    let name = name.of_stage(package.stage, &format!("{}.bin", renderer.name()));
                    outputs.push(Output::binary(name, package.to_bytes()));
                }
            }
            return Ok(outputs);
        }
        let (translation, extension) = match emit {
            Emit::Msl => (target::msl(program, clip_y)?, "metal"),
            Emit::Essl => (target::essl(program)?, "essl"),
            Emit::Dxil => (target::hlsl(program, clip_y)?, "dxil"),
            Emit::Dxbc => (target::hlsl(program, clip_y)?, "dxbc"),
            _ => (target::hlsl(program, clip_y)?, "hlsl"),
        };
        for stage in translation.stages {
            let name = name.of_stage(stage.stage, extension);
            outputs.push(match self.external.iter().find(|(kind, _)| *kind == emit) {
                None => Output::code(name, stage.text),
                Some((_, tool)) => {
                    let (bytes, ran) = tool.compile(self.compiler, stage.stage, &stage.text)?;
                    if ran && self.args.explain {
                        say(format!("{name}: rebuilt, because the cache has nothing for this HLSL from this compiler"));
                    }
                    Output::binary(name, bytes)
                }
            });
        }
        Ok(outputs)
    }

    #[cfg(not(feature = "cross"))]
    fn translated(&self, _: Emit, _: &Name, _: &Program, _: &mut dyn FnMut(String)) -> Result<Vec<Output>, Diagnostic> {
        Err(Diagnostic::new("this build of shaderproof has no other targets").help("build it with the `cross` feature"))
    }
}
