//! Compiles programs that are already Vulkan's: their reflection is read from their SPIR-V.

use std::path::Path;

use super::foreign::Compilers;
use super::glslang::{Compiled, Glslang, Job};
use super::messages::{Origins, line_in};
use super::units::Joined;
use super::user_lines;
use crate::source::Span;
use crate::spirv::{self, StageReflection};
use crate::syntax::{Includes, Store, lex};
use crate::{Code, Diagnostic, Module, Optimization, Options, Program, StageSource};

/// One stage, compiled and read back.
pub(crate) struct Built {
    pub module: Module,
    pub reflection: StageReflection,
    pub warnings: Vec<Diagnostic>,
}

impl Built {
    pub fn from_words(words: Vec<u32>, source: &StageSource) -> Result<Self, Diagnostic> {
        let reflection = spirv::read(&words, source.stage, &source.entry_point)?;
        let module = Module {
            stage: source.stage,
            entry_point: source.entry_point.clone(),
            spirv: words,
            glsl: None,
            needs: reflection.needs.clone(),
        };
        Ok(Self { module, reflection, warnings: Vec::new() })
    }

    /// The reflection is that of the unoptimised code, so that optimising never changes a layout.
    pub fn from_text(
        glslang: &Glslang,
        job: Job<'_>,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<Self, Diagnostic> {
        let read = |words: &[u32]| spirv::read(words, job.stage, "main").map_err(|error| origins.place(error));
        let mut compiled = glslang.compile(Job { optimization: Optimization::None, ..job }, origins, includes)?;
        let reflection = read(&compiled.words)?;
        let mut needs = reflection.needs.clone();
        if job.optimization != Optimization::None {
            compiled = glslang.compile(Job { version: Some(needs.version), ..job }, origins, includes)?;
            needs = read(&compiled.words)?.needs;
        }
        let glsl = Some(job.text.to_owned());
        let module = Module { stage: job.stage, entry_point: "main".into(), spirv: compiled.words, glsl, needs };
        Ok(Self { module, reflection, warnings: compiled.warnings })
    }
}

pub(super) fn compile(
    glslang: &Glslang,
    foreign: &Compilers,
    name: &str,
    stages: &[StageSource],
    options: &Options,
    includes: &mut Includes<'_>,
) -> Result<Program, Diagnostic> {
    let mut built = Vec::new();
    for (source, compiled) in stages.iter().zip(foreign.compile(stages, options, includes)?) {
        built.push(match compiled {
            Some(Compiled { words, warnings }) => {
                Built { warnings, ..Built::from_words(words, source).map_err(|error| error.about(source.code.path()))? }
            }
            None => stage(glslang, source, options, includes)?,
        });
    }
    let reflection = spirv::merge(name, built.iter().map(|stage| &stage.reflection));
    let warnings = built.iter().flat_map(|stage| stage.warnings.clone()).collect();
    Ok(Program {
        reflection,
        modules: built.into_iter().map(|stage| stage.module).collect(),
        warnings,
        includes: Vec::new(),
    })
}

fn stage(
    glslang: &Glslang,
    source: &StageSource,
    options: &Options,
    includes: &mut Includes<'_>,
) -> Result<Built, Diagnostic> {
    let version = source.spirv_version.or(options.spirv_version);
    let job = |text| Job { version, ..Job::new(source.stage, text, options) };
    match &source.code {
        Code::Binary { words, path } => {
            ready_made(words.to_vec(), source, options, includes).map_err(|error| error.about(path))
        }
        Code::Assembly(text) => {
            ready_made(glslang.assemble(text, version)?, source, options, includes).map_err(|error| error.at(text))
        }
        Code::Hlsl(_) | Code::Slang(_) | Code::Wgsl(_) => Err(source.code.error("glslang does not take this language")),
        Code::Glsl(units) => {
            let first =
                units.first().ok_or_else(|| Diagnostic::new(format!("the {} stage has no source", source.stage)))?;
            if source.entry_point != "main" {
                return Err(first.error(format!("GLSL starts at `main`, not at `{}`", source.entry_point)));
            }
            let joined = Joined::new(units)?;
            Built::from_text(glslang, job(&joined.text), &Origins::new(first, |line| joined.origin(line)), includes)
        }
    }
}

/// The files that a module names are looked for beside it, and then from the current folder.
fn ready_made(
    mut words: Vec<u32>,
    source: &StageSource,
    options: &Options,
    includes: &mut Includes<'_>,
) -> Result<Built, Diagnostic> {
    if options.user_lines {
        words = user_lines::relocate(&words, |name, line| {
            let mut find = |folder| includes.find(name, folder).ok();
            let text = find(source.code.path().parent()).or_else(|| find(Some(Path::new(""))))?;
            Some(line_in(&text, line))
        })?;
    }
    Built::from_words(words, source)
}

/// GLSL taken as Vulkan's for its version alone may be OpenGL's, where each kind of resource
/// has binding points of its own.
pub(super) fn refuse_shared_bindings(program: &Program, stages: &[StageSource]) -> Result<(), Diagnostic> {
    for pair in program.reflection.resources.windows(2) {
        let (a, b) = (&pair[0], &pair[1]);
        // Two of one kind share their binding point in OpenGL too.
        if (a.set, a.binding) == (b.set, b.binding) && a.kind.noun() != b.kind.noun() {
            let message = format!(
                "the {} `{}` and the {} `{}` are both at binding {}",
                a.kind.noun(),
                a.name,
                b.kind.noun(),
                b.name,
                a.binding
            );
            let stage = stages.iter().find(|source| b.stages.contains(&source.stage)).unwrap_or(&stages[0]);
            let error = mention(stage, &b.name).map_or_else(|| stage.code.error(&message), |at| at.error(&message));
            return Err(error.help(
                "if this is OpenGL's GLSL, say `--dialect gl` (in a scene, `dialect = \"gl\"`); \
                 if the two are meant to share a binding, say `--dialect vulkan`",
            ));
        }
    }
    Ok(())
}

/// The first place in a stage's own text that spells a name.
pub(super) fn mention(source: &StageSource, name: &str) -> Option<Span> {
    let store = Store::default();
    lex(&store, source.code.span()?).ok()?.iter().find(|token| token.text == name).map(|token| token.span())
}
