//! Small passes that rewrite what Vulkan GLSL 4.50 lacks, or means otherwise.
//!
//! [`prepare`] runs before the linker, and settles what it will see in the trees. [`lower`] runs
//! after it, leaves the trees alone and records edits over their tokens. No pass assigns a
//! binding or location.
//!
//! Every pass reads the user's tree, and none another's output. So order counts in just three ways:
//!
//! 1. Names come first. `legacy_functions` says which built-ins it brings in, so that `names` can
//!    move the user's own out of their way. `epilogue` and `overrides` rename functions, and so
//!    precede `opaque`, which spells calls anew.
//! 2. Of two edits of one range, the later contains the earlier. An edit that discards the tokens
//!    comes before one that keeps them, and `argument_order`, which only wraps arguments, is last.
//! 3. In [`prepare`], `sizes` precedes `state`, which copies declarations whose sizes must be final.

mod argument_order;
mod builtins;
mod doubles;
mod edits;
mod epilogue;
mod folding;
mod gl_names;
mod kept_outputs;
mod legacy_functions;
mod names;
mod opaque;
mod overrides;
mod per_vertex;
mod rectangles;
mod reserved;
mod sizes;
mod state;
mod variables;

use std::collections::{BTreeSet, HashMap};

pub(crate) use self::edits::{Edits, Piece};
pub(crate) use self::names::Names;
pub(crate) use self::per_vertex::PerVertex;
pub(crate) use self::rectangles::vulkan_type_name;
use crate::Options;
use crate::front::glsl::ParsedStage;
use crate::link::Linked;
use crate::reflection::Stage;
use crate::source::Diagnostic;
use crate::syntax::{Language, Store, SymbolId, Tree};

/// Everything that the printer needs beside the tree and the linker's numbers.
pub(crate) struct Lowered<'a> {
    pub names: Names<'a>,
    pub edits: Edits,
    /// Extensions that the edits rely on.
    pub extensions: BTreeSet<&'static str>,
    /// Declarations that go before all of the user's, and so see none of the user's names.
    pub helpers: Vec<String>,
    /// Lines that stand for the declaration of an input.
    pub declarations: HashMap<SymbolId, Vec<String>>,
    /// Lines that go after the user's code.
    pub trailer: Vec<String>,
    /// The built-in blocks that come in and go out, where glslang's own will not do.
    pub per_vertex: [Option<PerVertex>; 2],
}

/// One stage on its way through the passes.
struct Lowering<'l, 'a> {
    source: &'l ParsedStage<'a>,
    tree: &'l Tree<'a>,
    stage: Stage,
    /// Whether it is the last stage before the rasteriser.
    is_last: bool,
    /// Whether the program's fragment stage reads `gl_ClipDistance`.
    distances_are_read: bool,
    language: Language,
    options: &'l Options,
    out: Lowered<'a>,
    /// The name of each helper function, by its purpose.
    helper_names: HashMap<&'static str, String>,
    defined_helpers: BTreeSet<String>,
}

impl Lowering<'_, '_> {
    /// Defines a helper, or one more overload of it, and gives its name. `$` stands for that name.
    fn helper(&mut self, purpose: &'static str, definition: &str) -> String {
        let name = self.helper_names.entry(purpose).or_insert_with(|| self.out.names.fresh(purpose)).clone();
        let definition = definition.replace('$', &name);
        if self.defined_helpers.insert(definition.clone()) {
            self.out.helpers.push(definition);
        }
        name
    }

    /// What the global of this name is called in the output.
    fn global_name(&self, name: &str) -> Option<String> {
        self.tree.global(name).map(|id| self.out.names.symbol(id).to_owned())
    }
}

fn last_vertex_stage(stages: &[ParsedStage]) -> Option<usize> {
    stages.iter().rposition(|stage| stage.stage.feeds_rasterizer())
}

pub(crate) fn prepare<'a>(
    store: &'a Store,
    stages: &mut [ParsedStage<'a>],
    options: &Options,
) -> Result<(), Diagnostic> {
    let last = last_vertex_stage(stages);
    for (index, stage) in stages.iter_mut().enumerate() {
        sizes::infer(stage.stage, &mut stage.tree)?;
        state::declare(store, stage, Some(index) == last, options.gl_state);
    }
    Ok(())
}

pub(crate) fn lower<'a>(
    stages: &[ParsedStage<'a>],
    linked: &Linked<'a>,
    language: Language,
    options: &Options,
) -> Result<Vec<Lowered<'a>>, Diagnostic> {
    let last = last_vertex_stage(stages);
    let blocks = per_vertex::blocks(stages, options.gl_state);
    let fragment = stages.iter().zip(&blocks).find(|(stage, _)| stage.stage == Stage::Fragment);
    let distances_are_read = fragment.is_some_and(|(_, [inputs, _])| inputs.is_some_and(|inputs| inputs.clip > 0));
    let lowered = stages.iter().zip(blocks).enumerate().map(|(index, (source, per_vertex))| {
        let mut edits = Edits::default();
        let introduced = legacy_functions::rename(&source.tree, options.gl_state.depth_texture_mode, &mut edits);
        let names = Names::new(source, &linked.gathered, &introduced);
        let mut lowering = Lowering {
            source,
            tree: &source.tree,
            stage: source.stage,
            is_last: Some(index) == last,
            distances_are_read,
            language,
            options,
            out: Lowered {
                names,
                edits,
                extensions: BTreeSet::new(),
                helpers: Vec::new(),
                declarations: HashMap::new(),
                trailer: Vec::new(),
                per_vertex,
            },
            helper_names: HashMap::new(),
            defined_helpers: BTreeSet::new(),
        };
        // The order matters: see the top of this file.
        epilogue::add(&mut lowering)?;
        builtins::replace(&mut lowering, linked.batch_size);
        overrides::separate(&mut lowering);
        variables::rewrite(&mut lowering);
        doubles::split(&mut lowering, &linked.numbers[index]);
        folding::fold(&mut lowering);
        opaque::flatten(&mut lowering)?;
        rectangles::normalize(&mut lowering);
        argument_order::preserve(&mut lowering);
        Ok(lowering.out)
    });
    lowered.collect()
}
