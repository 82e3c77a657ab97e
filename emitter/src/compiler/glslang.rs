//! The only caller of shaderc: text in, words out, and its messages moved to the user's lines.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, OnceLock, PoisonError};

use shaderc::{CompileOptions, EnvVersion, IncludeType, OptimizationLevel, ShaderKind};

use super::assembly::Rewritten;
use super::include::Search;
use super::messages::{self, Origins};
use super::{line_directives, user_lines};
use crate::reflection::Stage;
use crate::source::Span;
use crate::syntax::Includes;
use crate::{Diagnostic, Optimization, Options, SpirvVersion, spirv};

/// The most words of recent stages that are kept for reuse.
const REUSED_WORDS: usize = 1 << 18;

/// Everything that decides what glslang makes of one stage, includes aside.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct Job<'a> {
    pub stage: Stage,
    pub text: &'a str,
    pub defines: &'a [(String, String)],
    pub version: Option<SpirvVersion>,
    pub optimization: Optimization,
    pub debug_info: bool,
    pub user_lines: bool,
    /// Whether `min`, `max` and `clamp` pass over a NaN.
    pub ignore_nan: bool,
    #[serde(skip)]
    pub virtual_files: &'a BTreeMap<String, Span>,
}

impl<'a> Job<'a> {
    pub fn new(stage: Stage, text: &'a str, options: &'a Options) -> Self {
        Self {
            stage,
            text,
            defines: &options.defines,
            version: options.spirv_version,
            optimization: options.optimization,
            debug_info: options.debug_info,
            user_lines: options.user_lines,
            ignore_nan: false,
            virtual_files: &options.virtual_files,
        }
    }
}

/// A compiled stage.
#[derive(Clone)]
pub(crate) struct Compiled {
    pub words: Vec<u32>,
    pub warnings: Vec<Diagnostic>,
}

/// Why a run of glslang gave nothing.
struct Refusal {
    error: Diagnostic,
    asks_for_newer_spirv: bool,
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self { error, asks_for_newer_spirv: false }
    }
}

#[derive(Default)]
pub(crate) struct Glslang {
    shaderc: OnceLock<Result<shaderc::Compiler, String>>,
    recent: Mutex<Recent>,
}

/// Stages that gave no message and read no file, such as a pass-through vertex shader.
#[derive(Default)]
struct Recent {
    stages: HashMap<blake3::Hash, Vec<u32>>,
    words: usize,
}

impl Glslang {
    fn shaderc(&self) -> Result<&shaderc::Compiler, Diagnostic> {
        let started = self.shaderc.get_or_init(|| shaderc::Compiler::new().map_err(|error| error.to_string()));
        started.as_ref().map_err(Diagnostic::new)
    }

    /// Compiles for the job's version, or else for the lowest that works.
    pub fn compile(
        &self,
        job: Job<'_>,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<Compiled, Diagnostic> {
        if let Some(at) = job.text.find('\0') {
            let line = job.text[..at].matches('\n').count() + 1;
            return Err(origins.line(line).error("the shader contains a NUL character"));
        }
        let mut given = job.defines.iter().flat_map(|(name, value)| [name.as_str(), value]);
        if let Some(text) = given.find(|text| text.contains(['\0', '\n'])) {
            return Err(origins.error(format!("`{}` contains a NUL or a line break", text.escape_debug())));
        }
        let key = crate::cache::hash_of(&job);
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(words) = recent().stages.get(&key) {
            return Ok(Compiled { words: words.clone(), warnings: Vec::new() });
        }
        let (compiled, included) = self.climb(job, origins, includes)?;
        // Debug information holds the file's name, which is no part of the key.
        if !included && !job.debug_info && compiled.warnings.is_empty() {
            let mut recent = recent();
            if recent.words > REUSED_WORDS {
                *recent = Recent::default();
            }
            recent.words += compiled.words.len();
            recent.stages.insert(key, compiled.words.clone());
        }
        Ok(compiled)
    }

    /// glslang's slow built-in tables do not depend on the SPIR-V version, so a retry is cheap.
    fn climb(
        &self,
        job: Job<'_>,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<(Compiled, bool), Diagnostic> {
        // Mesh shading and ray tracing came with SPIR-V 1.4.
        let lowest = SpirvVersion { minor: if job.stage.in_opengl() { 0 } else { 4 } };
        let mut version = job.version.unwrap_or(lowest);
        loop {
            let result = self.run_and_place(job, version, origins, includes);
            let needed = match &result {
                Ok((compiled, _)) => {
                    spirv::lowest_version(&compiled.words).map_err(|error| origins.place(error))?.minor
                }
                Err(refusal) if refusal.asks_for_newer_spirv => (version.minor + 1).clamp(3, 6),
                Err(_) => version.minor,
            };
            if needed <= version.minor || job.version.is_some() {
                return result.map_err(|refusal| refusal.error);
            }
            version.minor = needed;
        }
    }

    /// Gives the result, and whether any file was included.
    ///
    /// A `#line` must reach glslang, for `__LINE__` and debug information, but it would mislead
    /// us about where a message belongs. So messages are taken from a second run without any.
    fn run_and_place(
        &self,
        job: Job<'_>,
        version: SpirvVersion,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<(Compiled, bool), Refusal> {
        if job.user_lines {
            return self.run_with_user_lines(job, version, origins, includes);
        }
        let search = RefCell::new(Search::new(includes, job.virtual_files, false));
        let mut result = self.run(job, version, origins, &search);
        let Search { includes, files, followed, .. } = search.into_inner();
        if !result.as_ref().is_ok_and(|compiled| compiled.warnings.is_empty()) {
            let text = line_directives::blanked(job.text);
            if text.is_some() || files.values().any(|file| line_directives::blanked(file.text()).is_some()) {
                let search = RefCell::new(Search::new(includes, job.virtual_files, true));
                let job = Job { text: text.as_deref().unwrap_or(job.text), ..job };
                match (&mut result, self.run(job, version, origins, &search)) {
                    (Ok(compiled), Ok(placed)) => compiled.warnings = placed.warnings,
                    (Err(error), Err(placed)) => *error = placed,
                    // The outcome depends on `__LINE__`.
                    _ => {}
                }
            }
        }
        result.map(|compiled| (compiled, followed > 0))
    }

    fn run_with_user_lines(
        &self,
        job: Job<'_>,
        version: SpirvVersion,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<(Compiled, bool), Refusal> {
        let search = RefCell::new(Search::new(includes, job.virtual_files, true));
        let text = line_directives::blanked(job.text);
        let compiled = self.run(Job { text: text.as_deref().unwrap_or(job.text), ..job }, version, origins, &search)?;
        let Search { files, followed, .. } = search.into_inner();
        let words = user_lines::relocate(&compiled.words, |file, line| match files.get(file) {
            Some(included) => Some(messages::line_in(included, line)),
            None => origins.written_line(line),
        })?;
        Ok((Compiled { words, ..compiled }, followed > 0))
    }

    fn run(
        &self,
        job: Job<'_>,
        version: SpirvVersion,
        origins: &Origins<'_>,
        search: &RefCell<Search<'_, '_>>,
    ) -> Result<Compiled, Refusal> {
        let mut options = options_for(version)?;
        options.set_include_callback(|name, kind, from, depth| {
            search.borrow_mut().include(name, kind == IncludeType::Standard, from, depth, origins)
        });
        for (name, value) in job.defines {
            options.add_macro_definition(name, Some(value));
        }
        options.set_nan_clamp(job.ignore_nan);
        // Without debug information the optimiser would drop the names too.
        let keep_names_only = job.optimization != Optimization::None && !job.debug_info;
        if job.debug_info || keep_names_only {
            options.set_generate_debug_info();
        }
        options.set_optimization_level(match job.optimization {
            Optimization::None => OptimizationLevel::Zero,
            Optimization::Size => OptimizationLevel::Size,
            Optimization::Performance => OptimizationLevel::Performance,
        });
        let kind = match job.stage {
            Stage::Vertex => ShaderKind::Vertex,
            Stage::TessellationControl => ShaderKind::TessControl,
            Stage::TessellationEvaluation => ShaderKind::TessEvaluation,
            Stage::Geometry => ShaderKind::Geometry,
            Stage::Fragment => ShaderKind::Fragment,
            Stage::Compute => ShaderKind::Compute,
            Stage::Task => ShaderKind::Task,
            Stage::Mesh => ShaderKind::Mesh,
            Stage::RayGeneration => ShaderKind::RayGeneration,
            Stage::Intersection => ShaderKind::Intersection,
            Stage::AnyHit => ShaderKind::AnyHit,
            Stage::ClosestHit => ShaderKind::ClosestHit,
            Stage::Miss => ShaderKind::Miss,
            Stage::Callable => ShaderKind::Callable,
        };
        let result = self.shaderc()?.compile_into_spirv(job.text, kind, &origins.name, "main", Some(&options));
        drop(options);
        let mut search = search.borrow_mut();
        match result {
            Ok(artifact) => {
                let words = artifact.as_binary();
                let words = if keep_names_only { spirv::without_source_text(words)? } else { words.to_vec() };
                let warnings = messages::parse(&artifact.get_warning_messages(), origins, &search.files);
                Ok(Compiled { words, warnings })
            }
            Err(error) => {
                let log = text_of(error);
                let error = messages::failure(&log, origins, &search.files);
                let error = match search.failure.take() {
                    Some(failure) => Diagnostic { place: failure.place.clone().or(error.place), ..failure },
                    None => error,
                };
                Err(Refusal { error, asks_for_newer_spirv: messages::asks_for_newer_spirv(&log) })
            }
        }
    }

    /// Assembles for `version`, or else for the lowest version in which the module is valid.
    pub fn assemble(&self, text: &Span, version: Option<SpirvVersion>) -> Result<Vec<u32>, Diagnostic> {
        if text.text().contains('\0') {
            return Err(text.error("the assembly contains a NUL character"));
        }
        let rewritten = Rewritten::new(text.text());
        let assembled = self.shaderc()?.assemble(&rewritten.text, None);
        let mut words = assembled.map_err(|error| messages::assembly(&text_of(error), text))?.as_binary().to_vec();
        let lowest = rewritten
            .restore(&mut words)
            .and_then(|()| spirv::lowest_version(&words))
            .map_err(|error| error.at(text))?;
        words[1] = spirv::version_word(version.unwrap_or(lowest));
        Ok(words)
    }
}

fn options_for<'a>(version: SpirvVersion) -> Result<CompileOptions<'a>, Diagnostic> {
    use shaderc::SpirvVersion::{V1_0, V1_1, V1_2, V1_3, V1_4, V1_5, V1_6};
    let (vulkan, spirv) = match version.minor {
        0 => (EnvVersion::Vulkan1_0, V1_0),
        1 => (EnvVersion::Vulkan1_1, V1_1),
        2 => (EnvVersion::Vulkan1_1, V1_2),
        3 => (EnvVersion::Vulkan1_1, V1_3),
        4 => (EnvVersion::Vulkan1_2, V1_4),
        5 => (EnvVersion::Vulkan1_2, V1_5),
        6 => (EnvVersion::Vulkan1_3, V1_6),
        minor => return Err(Diagnostic::new(format!("there is no SPIR-V 1.{minor}"))),
    };
    let mut options = CompileOptions::new().map_err(|error| Diagnostic::new(error.to_string()))?;
    options.set_target_env(shaderc::TargetEnv::Vulkan, vulkan as u32);
    options.set_target_spirv(spirv);
    Ok(options)
}

fn text_of(error: shaderc::Error) -> String {
    match error {
        shaderc::Error::CompilationError(_, text) | shaderc::Error::InvalidAssembly(text) => text,
        other => other.to_string(),
    }
}
