//! Reads GLSL and ESSL stages into syntax trees, and finds their dialect.

mod compatibility;
mod dialect;

use std::collections::HashSet;

pub(crate) use self::compatibility::{COLORS, varying_name};
pub(crate) use self::dialect::{DialectInUse, detect};
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{
    Includes, Language, Origin, Parser, Store, SymbolId, Token, Tree, Unit, Version, lex, lex_text, preprocess,
};
use crate::{Code, GlState, StageSource};

/// One stage, preprocessed.
pub(crate) struct SourceStage<'a> {
    pub stage: Stage,
    pub units: Vec<Unit<'a>>,
    /// Where messages about the stage as a whole point.
    pub origin: Origin<'a>,
}

/// One stage, parsed.
pub(crate) struct ParsedStage<'a> {
    pub stage: Stage,
    pub tree: Tree<'a>,
    pub origin: Origin<'a>,
    /// The extensions that its units ask for, and whether each is required.
    pub extensions: Vec<(Token<'a>, bool)>,
    pub all_invariant: bool,
    /// The highest of its units'.
    pub version: Version,
    /// [`Tree::reached_from_main`].
    pub reached: HashSet<SymbolId>,
}

impl ParsedStage<'_> {
    pub fn main(&self) -> Result<SymbolId, Diagnostic> {
        let main = self.tree.global("main").filter(|&id| self.tree[id].is_function());
        main.ok_or_else(|| {
            self.origin
                .error(format!("the {} shader has no `main` function", self.stage))
                .of_kind(ErrorKind::Unlinkable)
        })
    }
}

/// Preprocesses the GLSL stages, and puts them in pipeline order.
pub(crate) fn read<'a>(
    store: &'a Store,
    sources: &[StageSource],
    defines: &[(String, String)],
    unstated_version: Option<u32>,
    includes: &mut Includes,
) -> Result<Vec<SourceStage<'a>>, Diagnostic> {
    let mut stages = Vec::new();
    for source in sources {
        let Code::Glsl(spans) = &source.code else { continue };
        let first =
            spans.first().ok_or_else(|| Diagnostic::new(format!("the {} stage has no source", source.stage)))?;
        let units = spans.iter().map(|span| {
            let origin = Origin::start_of(store, span);
            let mut tokens = lex(store, span)?;
            if let Some(number) = unstated_version {
                // The unit's own `#version` comes later, and wins.
                let profile = if matches!(number, 300 | 310 | 320) { "es" } else { "" };
                tokens.splice(..0, lex_text(store, &format!("#version {number} {profile}"), origin)?);
            }
            preprocess(store, &tokens, origin, Language::Glsl, defines, includes)
        });
        let (units, origin) = (units.collect::<Result<_, _>>()?, Origin::start_of(store, first));
        stages.push(SourceStage { stage: source.stage, units, origin });
    }
    stages.sort_by_key(|source| source.stage);
    Ok(stages)
}

/// Parses a stage, after the declarations of whichever compatibility names it uses. With an error
/// comes the tree of all that precedes it.
pub(crate) fn parse<'a>(
    store: &'a Store,
    source: SourceStage<'a>,
    language: Language,
    state: GlState,
) -> (ParsedStage<'a>, Result<(), Diagnostic>) {
    let SourceStage { stage, mut units, origin } = source;
    let extensions = units.iter_mut().flat_map(|unit| std::mem::take(&mut unit.extensions)).collect();
    let all_invariant = units.iter().any(|unit| unit.all_invariant);
    let version =
        units.iter().map(|unit| unit.version).max_by_key(|version| version.number).unwrap_or(Version::UNSTATED);
    let mut parser = Parser::new(store, stage, language);
    let result = compatibility::prelude(store, stage, &mut units, state).and_then(|prelude| {
        parser.prelude(prelude)?;
        units.into_iter().try_for_each(|unit| parser.unit(unit.tokens, unit.version))
    });
    let tree = parser.finish();
    (ParsedStage { stage, reached: tree.reached_from_main(), tree, origin, extensions, all_invariant, version }, result)
}
