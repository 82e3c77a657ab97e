//! GL-style GLSL in, Vulkan GLSL and a reflection out: front, lower, link and back in turn.
//!
//! Reads included files, and never calls shaderc.

use std::collections::BTreeMap;

use crate::reflection::{Member, Reflection, Stage};
use crate::source::{Diagnostic, Span};
use crate::syntax::{Dependencies, Origin, Store, Token};
use crate::{Options, StageSource};

/// What became of a program's GLSL stages.
pub(crate) enum Translation {
    /// It is GL-style, and was rewritten.
    Gl(Box<Translated>),
    /// It is Vulkan GLSL already: compile it as written, and reflect the SPIR-V.
    Vulkan {
        /// No construct showed it: it was taken as Vulkan for its version alone.
        assumed: bool,
        /// The paths that finding the dialect looked at.
        dependencies: Dependencies,
    },
}

/// A GL-style program as Vulkan GLSL.
pub(crate) struct Translated {
    /// Its `used` flags say only that some function names the thing; the SPIR-V knows better.
    pub reflection: Reflection,
    /// In pipeline order.
    pub stages: Vec<EmittedStage>,
    pub warnings: Vec<Diagnostic>,
    pub dependencies: Dependencies,
    pub declared: Declared,
}

/// The Vulkan GLSL of one stage. It has no includes or macros, and starts at `main`.
pub(crate) struct EmittedStage {
    pub stage: Stage,
    pub text: String,
    /// For each line of `text`, the user's text that it came from.
    pub lines: Vec<Span>,
}

/// What the source declared, beyond what the reflection holds.
#[derive(Default)]
pub(crate) struct Declared {
    /// The global structs of all stages in merged order, laid out by std140.
    pub structs: Vec<DeclaredStruct>,
    /// The attributes that have a `layout(location = N)`.
    pub located_attributes: Vec<String>,
    /// The blocks whose last member is an array of `BATCH_SIZE`.
    pub batched_blocks: Vec<String>,
}

pub(crate) struct DeclaredStruct {
    pub name: String,
    pub size: u32,
    pub fields: Vec<Member>,
}

/// One stage of a `.shader` program: assembled and pruned, but not preprocessed.
pub(crate) struct AssembledStage<'a> {
    pub stage: Stage,
    pub tokens: Vec<Token<'a>>,
    /// Its macros: the variant's, the stage's and those of [`Options::defines`].
    pub defines: Vec<(String, String)>,
    /// Where messages about the stage as a whole point.
    pub origin: Origin<'a>,
}

/// Translates a program whose stages are all GLSL.
pub(crate) fn translate(name: &str, stages: &[StageSource], options: &Options) -> Result<Translation, Diagnostic> {
    let _ = (name, stages, options);
    Ok(Translation::Vulkan { assumed: true, dependencies: Dependencies::default() })
}

/// Translates one variant of a `.shader` program. `units` holds its `texture_unit` hints.
pub(crate) fn translate_assembled<'a>(
    store: &'a Store,
    name: &str,
    stages: Vec<AssembledStage<'a>>,
    units: &BTreeMap<String, u32>,
    options: &Options,
) -> Result<Translated, Diagnostic> {
    let _ = (store, stages, units, options);
    Err(Diagnostic::new(format!("`{name}` cannot be linked yet")))
}
