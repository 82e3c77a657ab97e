//! The outputs for other targets, which go through SPIRV-Cross and, for Direct3D's binaries, the user's compiler.

use super::args::{Args, Emit};
use super::emit::Output;
use super::inputs::Name;
use crate::cli::{Exit, Stop};
use crate::emitter::target::mark::FileForm;
use crate::emitter::target::{self, ClipY, ExternalCompiler, ExternalKind};
use crate::emitter::{Compiler, Diagnostic, Program};

pub(super) struct Translator<'a> {
    args: &'a Args,
    compiler: &'a Compiler,
    external: Vec<(Emit, ExternalCompiler)>,
}

impl<'a> Translator<'a> {
    pub fn new(args: &'a Args, compiler: &'a Compiler) -> Result<Self, Stop> {
        let tools = [
            (Emit::Dxil, ExternalKind::Dxc, "--dxc", args.dxc.as_deref().unwrap_or("dxc")),
            (Emit::Dxbc, ExternalKind::Fxc, "--fxc", args.fxc.as_str()),
        ];
        let mut external = Vec::new();
        for (emit, kind, flag, command) in tools.into_iter().filter(|(emit, ..)| args.emit.contains(emit)) {
            let words = target::command_words(command);
            let words = words.ok_or_else(|| Exit::Usage.because(format!("the quotes in {flag} do not match")))?;
            let help = format!("install Microsoft's compiler, and give its command with {flag}");
            external
                .push((emit, ExternalCompiler::new(kind, &words).map_err(|error| Exit::Setup.with(error.help(help)))?));
        }
        Ok(Self { args, compiler, external })
    }

    /// Gives nothing for a kind that is no translation. `say` takes warnings and explanations.
    pub fn outputs(
        &self,
        emit: Emit,
        name: &Name,
        program: &Program,
        say: &mut dyn FnMut(String),
    ) -> Result<Vec<Output>, Diagnostic> {
        let clip_y = if self.args.keep_y { ClipY::Keep } else { ClipY::SameRows };
        let (translation, extension) = match emit {
            Emit::Msl => (target::msl(program, clip_y)?, "metal"),
            Emit::Essl => (target::essl(program)?, "essl"),
            Emit::Dxil => (target::hlsl(program, clip_y)?, "dxil"),
            Emit::Dxbc => (target::hlsl(program, clip_y)?, "dxbc"),
            Emit::Hlsl => (target::hlsl(program, clip_y)?, "hlsl"),
            Emit::Bgfx => {
                target::bgfx::integer_warning(program).into_iter().for_each(|warning| say(warning.to_string()));
                target::bgfx::renaming_warnings(program).iter().for_each(|warning| say(warning.to_string()));
                return bgfx_packages(name, program, clip_y);
            }
            _ => return Ok(Vec::new()),
        };
        if matches!(emit, Emit::Hlsl | Emit::Dxbc) {
            target::fxc_warning(&translation, &name.program).into_iter().for_each(|warning| say(warning.to_string()));
        }
        let mut outputs = Vec::new();
        for stage in translation.stages {
            let name = name.of_stage(stage.stage, extension);
            outputs.push(match self.external.iter().find(|(kind, _)| *kind == emit) {
                None => Output::code(name, stage.text),
                Some((_, tool)) => {
                    let (bytes, ran) = tool.compile(self.compiler, stage.stage, &stage.text)?;
                    if ran && self.args.explain {
                        say(format!("{name}: rebuilt, because the cache has nothing for this HLSL from this compiler"));
                    }
                    Output::new(name, FileForm::Container, bytes)
                }
            });
        }
        Ok(outputs)
    }
}

fn bgfx_packages(name: &Name, program: &Program, clip_y: ClipY) -> Result<Vec<Output>, Diagnostic> {
    let mut outputs = Vec::new();
    for renderer in target::bgfx::Renderer::ALL {
        for mut package in target::bgfx::packages(program, renderer, clip_y)? {
            let name = name.of_stage(package.stage, &format!("{}.bin", renderer.name()));
            let payload_form = if renderer == target::bgfx::Renderer::Spirv { FileForm::Spirv } else { FileForm::Code };
            package.payload = payload_form.marked(&package.payload);
            outputs.push(Output::new(name, FileForm::Package, package.to_bytes()));
        }
    }
    Ok(outputs)
}
