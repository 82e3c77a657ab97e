//! GL-style GLSL in, Vulkan GLSL and a reflection out: front, lower, link and back in turn.
//!
//! Reads included files, and never calls shaderc.

pub(crate) mod shader;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use crate::back::glsl::EmittedStage;
use crate::front::glsl::{self, DialectInUse, ParsedStage, SourceStage};
use crate::front::{AssembledStage, semantic};
use crate::link::{self, Declared, Rules};
use crate::reflection::{Dialect, Reflection, Stage};
use crate::source::{Diagnostic, ErrorKind, SourceFile};
use crate::syntax::{Includes, Language, Store, preprocess};
use crate::{Options, StageSource, back, lower};

/// From this version on, GLSL that fits both dialects may well be meant for Vulkan.
const FIRST_VULKAN_VERSION: u32 = 450;

/// What became of a program's GLSL stages.
pub(crate) enum Translation {
    /// It is GL-style, and was rewritten.
    Gl(Box<Translated>),
    /// It is Vulkan GLSL already: compile it as written, and reflect the SPIR-V.
    Vulkan {
        /// No construct showed it: it was taken as Vulkan for its version alone.
        assumed: bool,
    },
}

/// A GL-style program as Vulkan GLSL.
pub(crate) struct Translated {
    /// Its `used` flags say only that some function names the thing; the SPIR-V knows better.
    pub reflection: Reflection,
    /// In pipeline order.
    pub stages: Vec<EmittedStage>,
    pub warnings: Vec<Diagnostic>,
    pub declared: Declared,
    /// The value of a `.shader` file's `BATCH_SIZE`.
    pub batch_size: u32,
}

/// Finds the dialect of a program's GLSL stages, and translates them if it is GL's.
pub(crate) fn translate(
    name: &str,
    sources: &[StageSource],
    options: &Options,
    includes: &mut Includes,
) -> Result<Translation, Diagnostic> {
    if options.dialect == Some(Dialect::Vulkan) || sources.iter().any(|source| !source.stage.in_opengl()) {
        return check_vulkan_limits(sources, options, includes).map(|_| Translation::Vulkan { assumed: false });
    }
    let store = Store::default();
    let stages = match glsl::read(&store, sources, &options.defines, options.unstated_version, includes) {
        Ok(stages) => stages,
        // It may insist, with `#error`, on a macro that only Vulkan GLSL has.
        Err(error) if options.dialect.is_none() && error.kind != ErrorKind::Limit => {
            let preprocesses = check_vulkan_limits(sources, options, includes)?;
            return if preprocesses { Ok(Translation::Vulkan { assumed: false }) } else { Err(error) };
        }
        Err(error) => return Err(error),
    };
    let is_recent = |stage: &&SourceStage| stage.units.iter().any(|unit| unit.version.number >= FIRST_VULKAN_VERSION);
    let recent = stages.iter().find(is_recent).map(|stage| stage.origin);
    let (stages, results): (Vec<_>, Vec<_>) =
        stages.into_iter().map(|stage| glsl::parse(&store, stage, Language::Glsl, options.gl_state)).unzip();
    let in_use = if options.dialect.is_some() { DialectInUse::Gl } else { glsl::detect(&stages)? };
    let assumed = match (in_use, recent) {
        (DialectInUse::Gl, _) | (DialectInUse::Either, None) => {
            results.into_iter().collect::<Result<(), _>>()?;
            let rules = Rules { language: Language::Glsl, options, units: &BTreeMap::new() };
            return Ok(Translation::Gl(Box::new(rewrite(&store, name, stages, &rules)?)));
        }
        (DialectInUse::Either, Some(origin)) if options.require_clear_dialect => {
            return Err(origin
                .error("this GLSL fits both OpenGL and Vulkan, which would draw it differently")
                .help("say which it is for, with `dialect = \"gl\"` or `dialect = \"vulkan\"`"));
        }
        (DialectInUse::Either, Some(_)) => true,
        (DialectInUse::Vulkan, _) => false,
    };
    drop(stages);
    check_vulkan_limits(sources, options, includes).map(|_| Translation::Vulkan { assumed })
}

/// Holds Vulkan GLSL to our limits, since glslang has none, and leaves its other faults to glslang.
/// Says whether it could be preprocessed.
fn check_vulkan_limits(
    sources: &[StageSource],
    options: &Options,
    includes: &mut Includes,
) -> Result<bool, Diagnostic> {
    let store = Store::default();
    let defines = [&options.defines[..], &[("VULKAN".to_owned(), "100".to_owned())]].concat();
    let stages = match glsl::read(&store, sources, &defines, options.unstated_version, includes) {
        Ok(stages) => stages,
        Err(error) => return if error.kind == ErrorKind::Limit { Err(error) } else { Ok(false) },
    };
    // glslang refuses this too, but first prints all its built-in declarations to standard output.
    let is_old = |stage: &&SourceStage| stage.units.iter().all(|unit| unit.version.number < 150);
    if let Some(old) = stages.iter().filter(|stage| stage.stage == Stage::Compute).find(is_old) {
        return Err(old.origin.error("a Vulkan compute shader needs `#version 420` or later, or `#version 310 es`"));
    }
    let mut errors =
        stages.into_iter().filter_map(|stage| glsl::parse(&store, stage, Language::Glsl, options.gl_state).1.err());
    errors.find(|error| error.kind == ErrorKind::Limit).map_or(Ok(true), Err)
}

/// Translates a program of semantic functions.
pub(crate) fn translate_semantic(
    name: &str,
    files: &[Arc<SourceFile>],
    options: &Options,
    includes: &mut Includes,
) -> Result<Translated, Diagnostic> {
    let store = Store::default();
    let stages = semantic::assemble(&store, files, options, includes)?;
    translate_assembled(&store, name, Language::Glsl, stages, &BTreeMap::new(), options, includes)
}

/// Translates stages that a front end has put together. `units` holds a `.shader` file's `texture_unit` hints.
fn translate_assembled<'a>(
    store: &'a Store,
    name: &str,
    language: Language,
    stages: Vec<AssembledStage<'a>>,
    units: &BTreeMap<String, u32>,
    options: &Options,
    includes: &mut Includes,
) -> Result<Translated, Diagnostic> {
    let parsed = stages.into_iter().map(|AssembledStage { stage, tokens, defines, origin }| {
        let units = vec![preprocess(store, &tokens, origin, language, &defines, includes)?];
        let (parsed, result) = glsl::parse(store, SourceStage { stage, units, origin }, language, options.gl_state);
        result.map(|()| parsed)
    });
    rewrite(store, name, parsed.collect::<Result<_, _>>()?, &Rules { language, options, units })
}

fn rewrite<'a>(
    store: &'a Store,
    name: &str,
    mut stages: Vec<ParsedStage<'a>>,
    rules: &Rules,
) -> Result<Translated, Diagnostic> {
    link::check(&stages, rules)?;
    lower::prepare(store, &mut stages, rules.options)?;
    let linked = link::link(name, &mut stages, rules)?;
    let lowered = lower::lower(&stages, &linked, rules.language, rules.options)?;
    let emitted = stages.iter().zip(&lowered).enumerate();
    let emitted = emitted.map(|(index, (stage, lowered))| back::glsl::emit(stage, index, &linked, lowered));
    let stages = emitted.collect::<Result<_, _>>()?;
    let link::Linked { reflection, warnings, declared, batch_size, .. } = linked;
    Ok(Translated { reflection, stages, warnings, declared, batch_size })
}
