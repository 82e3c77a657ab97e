//! Turns a compiled program into the named bytes of each `--emit` kind. Writes nothing.

use super::args::Emit;
use super::inputs::{Name, Unit};
#[cfg(feature = "cross")]
use crate::emitter::reflection::Stage;
use crate::emitter::semantic::ShaderInformation;
use crate::emitter::target::embed;
use crate::emitter::target::mark::{self, FileForm};
use crate::emitter::{Compiler, Diagnostic, Options, Program, ProgramSource, spirv};

pub(super) struct Output {
    /// Its path under the output folder.
    pub name: String,
    pub bytes: Vec<u8>,
    pub form: FileForm,
}

impl Output {
    pub fn new(name: String, form: FileForm, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name, bytes: bytes.into(), form }
    }

    pub fn code(name: String, text: String) -> Self {
        Self::new(name, FileForm::Code, text)
    }

    pub fn is_text(&self) -> bool {
        match self.form {
            FileForm::Code | FileForm::Json | FileForm::Dump => true,
            FileForm::Spirv | FileForm::Container | FileForm::Package => false,
        }
    }
}

/// The program with the modules that its `.spv` files hold.
fn with_marks(program: &Program) -> Program {
    let mut marked = program.clone();
    for module in &mut marked.modules {
        module.spirv = mark::marked_module(&module.spirv);
    }
    marked
}

impl Name {
    /// For the first module of a stage.
    #[cfg(feature = "cross")]
    pub fn of_stage(&self, stage: Stage, extension: &str) -> String {
        self.of_module(self.stems.iter().position(|(own, _)| *own == stage).unwrap_or(0), extension)
    }

    fn of_module(&self, index: usize, extension: &str) -> String {
        let (stage, stem) = &self.stems[index];
        format!("{stem}.{}.{extension}", stage.extension())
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
            return Ok(vec![Output::new(
                format!("{}.dump.txt", unit.found.name),
                FileForm::Dump,
                compiler.dump(source, options)?,
            )]);
        }
        (Emit::Information | Emit::Stripped | Emit::Opengl, ProgramSource::Semantic { files, .. }) => files,
        (Emit::Information | Emit::Stripped | Emit::Opengl, _) => {
            return Err(Diagnostic::in_file(
                &unit.files()[0],
                "only semantic functions, in `.sem` files, have this output",
            ));
        }
        _ => return Ok(Vec::new()),
    };
    let output = |function: ShaderInformation| {
        let name = |extension| format!("{}.{}.{extension}", unit.found.name, function.stage.extension());
        Ok(match emit {
            Emit::Information => Output::new(name("sem.json"), FileForm::Json, function.to_json()),
            Emit::Stripped => Output::code(name("stripped"), function.source.clone()),
            _ => Output::code(name("opengl"), function.opengl(options.auto_uniform_buffer)?),
        })
    };
    ShaderInformation::read(files, options)?.into_iter().map(output).collect()
}

/// The outputs of one compiled program that need no translation.
pub(super) fn of_program(emit: Emit, name: &Name, program: &Program) -> Result<Vec<Output>, Diagnostic> {
    let whole = |extension| format!("{}.{extension}", name.program);
    let modules = program.modules.iter().enumerate();
    Ok(match emit {
        Emit::Spirv => modules
            .map(|(at, m)| Output::new(name.of_module(at, "spv"), FileForm::Spirv, spirv::bytes_from_words(&m.spirv)))
            .collect(),
        Emit::Glsl => {
            let code = |(at, m): (usize, &crate::emitter::Module)| {
                Some(Output::code(name.of_module(at, "glsl"), m.glsl.clone()?))
            };
            let outputs: Option<_> = modules.map(code).collect();
            outputs
                .ok_or_else(|| Diagnostic::new("it is not GLSL, so it has no Vulkan GLSL").help("use `--emit essl`"))?
        }
        Emit::Json => vec![Output::new(whole("json"), FileForm::Json, program.reflection.to_json())],
        Emit::C => vec![Output::code(whole("h"), embed::c(&with_marks(program), &name.program))],
        Emit::Rust => vec![Output::code(whole("rs"), embed::rust(&with_marks(program)))],
        Emit::Dump | Emit::Information | Emit::Stripped | Emit::Opengl => Vec::new(),
        Emit::Hlsl | Emit::Msl | Emit::Essl | Emit::Bgfx | Emit::Dxil | Emit::Dxbc => match cfg!(feature = "cross") {
            true => Vec::new(),
            false => {
                return Err(Diagnostic::new("this build of shaderproof has no other targets")
                    .help("build it with the `cross` feature"));
            }
        },
    })
}
