//! Merges the declarations of a program's stages, and assigns every binding, offset and location.
//!
//! Reads syntax trees, and changes in them only the array sizes that another stage settles. Never
//! edits source text, opens files or calls shaderc. The same input always gives the same numbers,
//! so no `HashMap` iteration here.

mod layout;
mod locations;
mod opaque;
mod resources;
mod rules;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use self::layout::MAX_BLOCK_BYTES;
pub(crate) use self::layout::{count, packing};
pub use self::locations::MAX_LOCATIONS;
pub use self::opaque::MAX_DESCRIPTORS;
pub(crate) use self::opaque::leaves;
pub(crate) use self::rules::check;
use crate::front::glsl::ParsedStage;
use crate::reflection::{Binding, Conventions, Dialect, Location, Member, Reflection, Stage};
use crate::source::Diagnostic;
use crate::syntax::{Field, Language, Storage, Symbol, SymbolId, SymbolKind, Ty};
use crate::{ClipDepth, Options};

/// What decides the numbers, besides the source.
pub(crate) struct Rules<'r> {
    pub language: Language,
    pub options: &'r Options,
    /// A `.shader` file's `texture_unit` hints, by sampler name.
    pub units: &'r BTreeMap<String, u32>,
}

pub(crate) struct Linked<'a> {
    pub reflection: Reflection,
    /// One for each stage.
    pub numbers: Vec<StageNumbers>,
    pub gathered: Vec<Gathered<'a>>,
    /// What `BATCH_SIZE` stands for.
    pub batch_size: u32,
    pub declared: Declared,
    pub warnings: Vec<Diagnostic>,
}

/// The numbers of one stage's declarations.
#[derive(Default)]
pub(crate) struct StageNumbers {
    /// An input or output without one is connected to nothing, and becomes a plain global.
    pub locations: HashMap<SymbolId, (Location, u32)>,
    /// One for a block; for a variable, one for each of its [`leaves`].
    pub bindings: HashMap<SymbolId, Vec<Binding>>,
}

/// A block that the linker makes, out of loose uniforms or atomic counters.
pub(crate) struct Gathered<'a> {
    pub name: String,
    pub storage: Storage,
    pub binding: Binding,
    pub fields: Vec<Field<'a>>,
}

/// What a `.shader` program declared, beyond what the reflection holds.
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

/// Links stages that are in pipeline order.
pub(crate) fn link<'a>(name: &str, stages: &mut [ParsedStage<'a>], rules: &Rules) -> Result<Linked<'a>, Diagnostic> {
    let depth_remapped = rules.options.clip_depth == ClipDepth::Remap;
    let reflection = Reflection {
        version: Reflection::VERSION,
        program: name.to_owned(),
        variant: None,
        dialect: Dialect::Gl,
        conventions: Conventions {
            bottom_up: true,
            negative_one_to_one_depth: !depth_remapped,
            depth_remapped,
            last_provoking_vertex: stages.iter().any(depends_on_vertex_order),
            lower_left_tessellation: true,
            split_double_attributes: rules.options.split_double_attributes,
        },
        render_modes: Vec::new(),
        stages: Vec::new(),
        resources: Vec::new(),
        push_constants: Vec::new(),
        specialization_constants: Vec::new(),
    };
    let mut linked = Linked {
        reflection,
        numbers: stages.iter().map(|_| StageNumbers::default()).collect(),
        gathered: Vec::new(),
        batch_size: 1,
        declared: Declared::default(),
        warnings: Vec::new(),
    };
    resources::assign(stages, rules, &mut linked)?;
    locations::assign(stages, rules, &mut linked)?;
    if rules.language == Language::Shader {
        linked.declared.structs = declared_structs(stages)?;
    }
    Ok(linked)
}

/// Whether the stage can tell which vertex of a primitive is the provoking one.
fn depends_on_vertex_order(stage: &ParsedStage) -> bool {
    let is_flat = |symbol: &Symbol| {
        let mut members = symbol.block().into_iter().flat_map(|block| &block.fields);
        symbol.qualifiers.has("flat") || members.any(|member| member.qualifiers.has("flat"))
    };
    // The same state orders the vertices of a strip's triangles for a geometry stage.
    stage.stage == Stage::Geometry
        || stage.tree.interface().any(|(_, symbol)| is_flat(symbol))
        || stage.tree.builtins().any(|(_, token)| matches!(token.text, "gl_Layer" | "gl_ViewportIndex"))
}

fn declared_structs(stages: &[ParsedStage]) -> Result<Vec<DeclaredStruct>, Diagnostic> {
    let symbols = stages.iter().flat_map(|stage| &stage.tree.symbols);
    let mut structs = Vec::new();
    let mut names = HashMap::new();
    let mut types = HashSet::<u64>::new();
    for symbol in symbols.filter(|symbol| symbol.global && symbol.kind == SymbolKind::Struct) {
        let Ty::Struct(definition) = &symbol.ty else { continue };
        if !types.insert(definition.signature()) {
            continue;
        }
        if let Some(earlier) = names.insert(symbol.name.text, symbol.name) {
            return Err(resources::differs(&symbol.name, &earlier));
        }
        let block = layout::uniform_block(&definition.fields)?;
        structs.push(DeclaredStruct { name: symbol.name.text.to_owned(), size: block.size, fields: block.members });
    }
    Ok(structs)
}
