//! The `.shader` language: one file that holds both stages of a program, and its variants.
//!
//! Lifting, assembly, stage conditionals and pruning work on tokens that have not been
//! preprocessed, once for each program. Each variant then goes the way of any GL-style program.

mod assemble;
mod conditionals;
mod lift;
mod prune;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use lift::MAX_VARIANTS;
pub(crate) use lift::RENDER_MODES;
pub(super) use prune::reachable_from;
pub use text::MAX_SHADER_INCLUDE_DEPTH;
pub(super) use text::{closing_brace, depth_change};

use self::conditionals::STAGE_MACROS;
use self::lift::Parts;
use super::AssembledStage;
use crate::reflection::{RenderMode, Stage};
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Includes, Origin, Store, Token};
use crate::{Options, ProgramSource};

/// What a `.shader` file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShaderOutline {
    /// The name of its primary program.
    pub program: String,
    /// The name of that program's batched twin.
    pub twin: Option<String>,
    /// The variants of both, without the base.
    pub variants: Vec<String>,
    /// Whether it draws sprites: four vertices in a strip, or six to a sprite in the twin.
    pub is_canvas: bool,
}

impl ShaderOutline {
    /// Reads a file and its includes, without compiling it.
    pub fn read(file: &Arc<SourceFile>, options: &Options) -> Result<Self, Diagnostic> {
        let store = Store::default();
        Ok(File::read(&store, file, options, &mut Includes::new(options))?.outline)
    }

    /// The primary program, then the twin.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        [&self.program].into_iter().chain(&self.twin).map(String::as_str)
    }

    /// The base variant, then the others.
    pub(crate) fn all_variants(&self) -> impl Iterator<Item = Option<&str>> {
        [None].into_iter().chain(self.variants.iter().map(|name| Some(name.as_str())))
    }

    /// Refuses a program or variant that the file does not have. The error has no place.
    pub fn check(&self, program: Option<&str>, variant: Option<&str>) -> Result<(), Diagnostic> {
        let unknown = |noun: &str, name: &str| Diagnostic::new(format!("`{}` has no {noun} `{name}`", self.program));
        match (program, variant) {
            (Some(name), _) if !self.programs().any(|known| known == name) => {
                Err(unknown("program", name).suggest(name, self.programs()))
            }
            (_, Some(name)) if !self.variants.iter().any(|known| known == name) => {
                Err(unknown("variant", name).suggest(name, &self.variants))
            }
            _ => Ok(()),
        }
    }
}

impl ProgramSource {
    /// Every variant of every program of a `.shader` file; for stage files, just this one.
    pub fn every_variant(&self, options: &Options) -> Result<Vec<Self>, Diagnostic> {
        let Self::Shader { file, .. } = self else { return Ok(vec![self.clone()]) };
        let outline = ShaderOutline::read(file, options)?;
        let programs = [None].into_iter().chain(outline.twin.as_ref().map(Some));
        let pairs = programs.flat_map(|program| outline.all_variants().map(move |variant| (program, variant)));
        let source = |(program, variant): (Option<&String>, Option<&str>)| Self::Shader {
            file: file.clone(),
            program: program.cloned(),
            variant: variant.map(str::to_owned),
        };
        Ok(pairs.map(source).collect())
    }
}

/// A file whose statements have been lifted and checked.
pub(crate) struct File<'a> {
    store: &'a Store,
    options: &'a Options,
    parts: Parts<'a>,
    pub outline: ShaderOutline,
    /// Where messages about the vertex and the fragment stage point.
    origins: [Origin<'a>; 2],
}

impl<'a> File<'a> {
    pub fn read(
        store: &'a Store,
        file: &Arc<SourceFile>,
        options: &'a Options,
        includes: &mut Includes,
    ) -> Result<Self, Diagnostic> {
        let start = Origin::start_of(store, &file.whole());
        let parts = Parts::new(&text::read(store, &file.whole(), includes)?, start)?;
        assemble::check_names(&parts)?;
        let name = |token: &Token| token.text.to_owned();
        let outline = ShaderOutline {
            program: parts.program.as_ref().map(name).unwrap_or_default(),
            twin: parts.twin.as_ref().map(name),
            variants: parts.variants.iter().map(name).collect(),
            is_canvas: parts.is_canvas(),
        };
        let origins = [&parts.vertex, &parts.fragment].map(|entry| {
            entry.as_ref().map(|entry| entry.name).or(parts.shader_type).map_or(start, |token| token.origin)
        });
        Ok(Self { store, options, parts, outline, origins })
    }

    /// The pruned vertex and fragment stage of one program.
    pub fn assemble(&self, program: &str, includes: &mut Includes) -> Result<[Vec<Token<'a>>; 2], Diagnostic> {
        let vertex = assemble::vertex(self.store, &self.parts, self.origins[0], program != self.outline.program)?;
        let fragment = assemble::fragment(self.store, &self.parts, self.origins[1])?;
        let mut stages = prune::prune(
            [
                conditionals::resolve(self.store, &vertex, STAGE_MACROS[0], includes)?,
                conditionals::resolve(self.store, &fragment, STAGE_MACROS[1], includes)?,
            ],
            &self.options.defines,
        );
        if self.outline.is_canvas {
            assemble::drop_unread_locals(&mut stages[0]);
        }
        Ok(stages)
    }

    /// A program's stages, with the macros of one variant.
    pub fn variant(&self, stages: &[Vec<Token<'a>>; 2], variant: Option<&str>) -> Vec<AssembledStage<'a>> {
        let assembled = [Stage::Vertex, Stage::Fragment].into_iter().enumerate().map(|(index, stage)| {
            let own = variant.into_iter().chain([STAGE_MACROS[index]]).map(|name| (name.to_owned(), "1".to_owned()));
            let given = self.options.defines.iter().filter(|(name, _)| Some(name.as_str()) != variant).cloned();
            AssembledStage {
                stage,
                tokens: stages[index].clone(),
                defines: given.chain(own).collect(),
                origin: self.origins[index],
            }
        });
        assembled.collect()
    }

    pub fn render_modes(&self) -> Vec<RenderMode> {
        self.parts.render_modes.iter().copied().collect()
    }

    /// The names that have a `texture_unit` hint.
    pub fn hinted(&self) -> impl Iterator<Item = &'a str> {
        self.parts.units.keys().copied()
    }

    /// The texture unit of each sampler that has one.
    pub fn units(&self) -> BTreeMap<String, u32> {
        let mut units: BTreeMap<_, _> =
            self.parts.units.iter().map(|(name, (_, unit))| (name.to_string(), *unit)).collect();
        units.extend(assemble::has_implicit_texture(&self.parts).then(|| (assemble::CANVAS_TEXTURE.to_owned(), 0)));
        units
    }

    pub fn check_units(&self, is_sampler: impl Fn(&str) -> bool) -> Result<(), Diagnostic> {
        match self.parts.units.values().find(|(name, _)| !is_sampler(name.text)) {
            Some((name, _)) => {
                Err(name.error(format!("`{}` has a `texture_unit`, but is a sampler in no variant", name.text)))
            }
            None => Ok(()),
        }
    }
}
