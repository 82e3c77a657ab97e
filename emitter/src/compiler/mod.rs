//! The compiler: picks the route for each kind of source, and consults the cache around it.

mod assembly;
mod foreign;
mod gl;
mod gl_errors;
mod glslang;
mod guard;
mod include;
mod line_directives;
mod messages;
pub(crate) mod tool;
mod units;
mod user_lines;
mod vulkan;

use std::collections::BTreeSet;
use std::path::PathBuf;

use foreign::Compilers;
pub(crate) use foreign::profile;
use glslang::{Glslang, Job};
pub use include::MAX_INCLUDES;
use messages::Origins;

use crate::cache::{Cache, Identity, Rebuild};
use crate::program::in_pipeline_order;
use crate::reflection::Stage;
use crate::source::SourceFile;
use crate::stack::with_room;
use crate::syntax::Includes;
use crate::translate::{Translation, shader, translate, translate_semantic};
use crate::{Code, Diagnostic, Optimization, Options, Program, ProgramSource, StageSource};

/// Compiles programs. Keep one for the life of the process, and share it between threads.
///
/// Making one costs nothing: glslang starts with the first program that the cache cannot answer.
///
/// HLSL goes to DXC, or else to slangc, and Slang to slangc. Their commands are `SHADERPROOF_DXC` and
/// `SHADERPROOF_SLANGC`, or else `dxc` and `slangc` on `PATH`.
#[derive(Default)]
pub struct Compiler {
    glslang: Glslang,
    foreign: Compilers,
    cache: Option<Cache>,
}

impl Compiler {
    /// A compiler that keeps nothing on disk.
    pub fn new() -> Self {
        Self::default()
    }

    /// A compiler that keeps its results in `folder`; see [`default_cache_folder`](crate::default_cache_folder).
    ///
    /// Processes may share the folder. If it cannot be read or written, programs are compiled anew.
    pub fn with_cache(folder: impl Into<PathBuf>) -> Self {
        Self::with_bounded_cache(folder, crate::DEFAULT_CACHE_BYTES)
    }

    /// As [`Compiler::with_cache`], dropping the least recently used entries past about `bytes`.
    pub fn with_bounded_cache(folder: impl Into<PathBuf>, bytes: u64) -> Self {
        Self { cache: Some(Cache::new(folder.into(), bytes)), ..Self::default() }
    }

    /// Runs DXC with this command, whatever the environment says. With an empty one, HLSL goes to slangc.
    #[must_use]
    pub fn with_dxc(self, command: impl Into<String>) -> Self {
        Self { foreign: Compilers::with_dxc(command.into()), ..self }
    }

    /// Has glslang build its tables for a GLSL version such as 450, which takes about 0.1 s once in a process.
    ///
    /// Call it on a spare thread when a compilation is sure to come. GL-style programs use 450.
    pub fn warm_up(&self, glsl_version: u32) {
        let file = SourceFile::new("warm-up", &format!("#version {glsl_version}\nvoid main() {{}}\n")).whole();
        let options = Options::default();
        let job = Job::new(Stage::Vertex, file.text(), &options);
        // A failure here will show again, with a place, when a real shader is compiled.
        let _ = self.glslang.compile(job, &Origins::verbatim(&file), &mut Includes::new(&options));
    }

    /// Compiles and links one program.
    pub fn compile(&self, source: &ProgramSource, options: &Options) -> Result<Program, Diagnostic> {
        self.through_cache(source, options, false).map(|(program, _)| program)
    }

    /// The text of `--emit dump`. That of a `.shader` file covers all of its programs and variants.
    pub fn dump(&self, source: &ProgramSource, options: &Options) -> Result<String, Diagnostic> {
        let lines = match source {
            ProgramSource::Shader { file, .. } => with_room(|| shader::dump_file(file, options))?,
            _ => shader::dump_reflection(&self.compile(source, options)?.reflection),
        };
        Ok(lines.join("\n") + "\n")
    }

    /// Whether the cache holds this program as its files now stand.
    pub fn is_cached(&self, source: &ProgramSource, options: &Options) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.load(&self.identity(source, options)).is_ok())
    }

    /// As [`Compiler::compile`], and says what changed since the last such call for these files.
    ///
    /// The reason is `None` if the cache answered.
    pub fn compile_explained(
        &self,
        source: &ProgramSource,
        options: &Options,
    ) -> Result<(Program, Option<Rebuild>), Diagnostic> {
        self.through_cache(source, options, true)
    }

    /// What `make` gives, kept in the cache under `identity`; and whether `make` ran.
    pub(crate) fn cached_bytes(
        &self,
        identity: &impl serde::Serialize,
        make: impl FnOnce() -> Result<Vec<u8>, Diagnostic>,
    ) -> Result<(Vec<u8>, bool), Diagnostic> {
        match &self.cache {
            Some(cache) => cache.bytes(identity, make),
            None => Ok((make()?, true)),
        }
    }

    fn identity(&self, source: &ProgramSource, options: &Options) -> Identity {
        let tools = match source {
            ProgramSource::Stages { stages, .. } => self.foreign.identity(stages),
            ProgramSource::Shader { .. } | ProgramSource::Semantic { .. } => Vec::new(),
        };
        Identity::new(source, options, &tools)
    }

    fn through_cache(
        &self,
        source: &ProgramSource,
        options: &Options,
        explain: bool,
    ) -> Result<(Program, Option<Rebuild>), Diagnostic> {
        let mut includes = Includes::new(options);
        let Some(cache) = &self.cache else {
            return Ok((with_room(|| self.build(source, options, &mut includes))?, Some(Rebuild::NoCache)));
        };
        let identity = self.identity(source, options);
        let is_barred = |path: &PathBuf| options.confinement.as_ref().is_some_and(|it| it.admit(path).is_err());
        let reason = match cache.load(&identity) {
            Ok(program) if program.includes.iter().any(is_barred) => Rebuild::Flags,
            Ok(program) => return Ok((program, None)),
            Err(reason) => reason,
        };
        let program = with_room(|| self.build(source, options, &mut includes))?;
        cache.store(&identity, &includes.dependencies, &program);
        Ok((program, Some(if explain { cache.explain(&identity, reason) } else { reason })))
    }

    fn build(
        &self,
        source: &ProgramSource,
        options: &Options,
        includes: &mut Includes<'_>,
    ) -> Result<Program, Diagnostic> {
        let with_lines = || Options { debug_info: true, optimization: Optimization::None, ..options.clone() };
        let with_lines = options.user_lines.then(with_lines);
        let options = with_lines.as_ref().unwrap_or(options);
        let program = match source {
            ProgramSource::Stages { name, stages } => {
                self.build_stages(name, &in_pipeline_order(name, stages)?, options, includes)?
            }
            ProgramSource::Semantic { name, files } => {
                let translated = translate_semantic(name, files, options, includes)?;
                gl::compile(&self.glslang, translated, &[], options, includes)?
            }
            ProgramSource::Shader { file, program, variant } => {
                let translated = shader::translate(file, program.as_deref(), variant.as_deref(), options, includes)?;
                gl::compile(&self.glslang, translated, &[], options, includes)?
            }
        };
        let found: BTreeSet<_> = includes.dependencies.found.iter().map(|file| file.path().to_owned()).collect();
        Ok(Program { includes: found.into_iter().collect(), ..program })
    }

    fn build_stages(
        &self,
        name: &str,
        stages: &[StageSource],
        options: &Options,
        includes: &mut Includes<'_>,
    ) -> Result<Program, Diagnostic> {
        let all_glsl = stages.iter().all(|source| matches!(source.code, Code::Glsl(_)));
        let mut dialect_assumed = false;
        if all_glsl {
            match translate(name, stages, options, includes)? {
                Translation::Gl(translated) => {
                    return gl::compile(&self.glslang, *translated, stages, options, includes);
                }
                Translation::Vulkan { assumed } => dialect_assumed = assumed,
            }
        } else {
            for source in stages {
                if let Code::Glsl(units) = &source.code {
                    units.iter().try_for_each(|text| guard::check(text, options, includes))?;
                }
            }
        }
        let program = vulkan::compile(&self.glslang, &self.foreign, name, stages, options, includes)?;
        if dialect_assumed {
            vulkan::refuse_shared_bindings(&program, stages)?;
        }
        Ok(program)
    }
}
