//! The only caller of shaderc: text in, words out, and its messages moved to the user's lines.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use shaderc::{CompileOptions, EnvVersion, IncludeType, OptimizationLevel, ResolvedInclude, ShaderKind};

use super::assembly::Rewritten;
use super::messages::{self, Origins};
use crate::reflection::Stage;
use crate::source::Span;
use crate::syntax::{Includes, MAX_INCLUDE_DEPTH};
use crate::{Diagnostic, Optimization, Options, SpirvVersion, spirv};

/// The most `#include` directives that one stage of Vulkan GLSL or HLSL follows.
pub const MAX_INCLUDES: usize = 10_000;

/// The most words of recent stages that are kept for reuse.
const REUSED_WORDS: usize = 1 << 18;

/// Everything that decides what glslang makes of one stage, includes aside.
#[derive(Clone, Copy, serde::Serialize)]
pub(crate) struct Job<'a> {
    pub stage: Stage,
    pub text: &'a str,
    /// The entry point of HLSL; `None` for GLSL.
    pub hlsl_entry: Option<&'a str>,
    pub defines: &'a [(String, String)],
    pub version: Option<SpirvVersion>,
    pub optimization: Optimization,
    pub debug_info: bool,
    #[serde(skip)]
    pub virtual_files: &'a BTreeMap<String, Span>,
}

impl<'a> Job<'a> {
    /// A job for GLSL.
    pub fn new(stage: Stage, text: &'a str, options: &'a Options) -> Self {
        Self {
            stage,
            text,
            hlsl_entry: None,
            defines: &options.defines,
            version: options.spirv_version,
            optimization: options.optimization,
            debug_info: options.debug_info,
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
        let given = job.defines.iter().flat_map(|(name, value)| [name.as_str(), value]).chain(job.hlsl_entry);
        if let Some(text) = given.into_iter().find(|text| text.contains(['\0', '\n'])) {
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
        let mut version = job.version.unwrap_or(SpirvVersion { minor: 0 });
        loop {
            let result = self.run(job, version, origins, includes);
            let needed = match &result {
                Ok((compiled, _)) => {
                    spirv::lowest_version(&compiled.words).map_err(|error| origins.place(error))?.minor
                }
                Err(error) if messages::asks_for_newer_spirv(error) => (version.minor + 1).clamp(3, 6),
                Err(_) => version.minor,
            };
            if needed <= version.minor || job.version.is_some() {
                return result;
            }
            version.minor = needed;
        }
    }

    fn run(
        &self,
        job: Job<'_>,
        version: SpirvVersion,
        origins: &Origins<'_>,
        includes: &mut Includes<'_>,
    ) -> Result<(Compiled, bool), Diagnostic> {
        let search = RefCell::new(Search {
            includes,
            virtual_files: job.virtual_files,
            files: HashMap::new(),
            followed: 0,
            failure: None,
        });
        let mut options = options_for(version)?;
        options.set_include_callback(|name, kind, from, depth| {
            search.borrow_mut().include(name, kind == IncludeType::Standard, from, depth, origins)
        });
        for (name, value) in job.defines {
            options.add_macro_definition(name, Some(value));
        }
        if job.hlsl_entry.is_some() {
            options.set_source_language(shaderc::SourceLanguage::HLSL);
            options.set_hlsl_offsets(true);
            options.set_auto_bind_uniforms(true);
            options.set_auto_map_locations(true);
        }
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
        };
        let entry = job.hlsl_entry.unwrap_or("main");
        let result = self.shaderc()?.compile_into_spirv(job.text, kind, &origins.name, entry, Some(&options));
        drop(options);
        let search = search.into_inner();
        match result {
            Ok(artifact) => {
                let words = artifact.as_binary();
                let words = if keep_names_only { spirv::without_source_text(words)? } else { words.to_vec() };
                let warnings = messages::parse(&artifact.get_warning_messages(), origins, &search.files);
                Ok((Compiled { words, warnings }, search.followed > 0))
            }
            Err(error) => {
                let error = messages::failure(&text_of(error), origins, &search.files);
                Err(match search.failure {
                    Some(failure) => Diagnostic { place: failure.place.clone().or(error.place), ..failure },
                    None => error,
                })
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

/// Answers glslang's requests for includes during one run.
struct Search<'a, 'b> {
    includes: &'a mut Includes<'b>,
    virtual_files: &'a BTreeMap<String, Span>,
    /// The text behind each name that glslang was given.
    files: HashMap<String, Span>,
    followed: usize,
    failure: Option<Diagnostic>,
}

impl Search<'_, '_> {
    /// A virtual file looks among its virtual neighbours first.
    fn find(&mut self, name: &str, angled: bool, from: &Span) -> Result<Span, Diagnostic> {
        let holds =
            |text: &Span| text.file().path() == from.file().path() && text.range().contains(&from.range().start);
        let includer = self.virtual_files.iter().find(|(_, text)| holds(text));
        let wanted = includer.map(|(path, _)| Path::new(path).with_file_name("").join(name));
        match self.virtual_files.iter().find(|(path, _)| Some(Path::new(path)) == wanted.as_deref()) {
            Some((_, text)) => Ok(text.clone()),
            None => self.includes.find(name, (!angled).then(|| from.file().folder())),
        }
    }

    fn include(
        &mut self,
        name: &str,
        angled: bool,
        from: &str,
        depth: usize,
        origins: &Origins<'_>,
    ) -> Result<ResolvedInclude, String> {
        self.followed += 1;
        let from = self.files.get(from).cloned().unwrap_or_else(|| origins.line(1));
        let found = if let Some(failure) = self.failure.take() {
            Err(failure)
        } else if depth > MAX_INCLUDE_DEPTH {
            Err(Diagnostic::new(format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"))
                .help(format!("does `{name}` include itself?")))
        } else if self.followed > MAX_INCLUDES {
            Err(Diagnostic::new(format!("there are more includes than the limit of {MAX_INCLUDES}")))
        } else {
            self.find(name, angled, &from).and_then(|text| match text.text().contains('\0') {
                true => Err(text.error("the include contains a NUL character")),
                false => Ok(text),
            })
        };
        match found {
            Ok(text) => {
                let resolved = ResolvedInclude { resolved_name: messages::name_of(&text), content: text.text().into() };
                self.files.insert(resolved.resolved_name.clone(), text);
                Ok(resolved)
            }
            Err(failure) => {
                self.failure = Some(failure);
                Err("not included".into())
            }
        }
    }
}
