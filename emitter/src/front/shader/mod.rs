//! The `.shader` language: one file that holds both stages of a program, and its variants.
//!
//! Lifting, assembly, stage conditionals and pruning work on tokens that have not been
//! preprocessed, once for each program. Each variant then goes the way of any GL-style program.

mod assemble;
mod conditionals;
mod dump;
mod lift;
mod prune;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use lift::MAX_VARIANTS;
pub(super) use prune::reachable_from;
pub use text::MAX_SHADER_INCLUDE_DEPTH;
pub(super) use text::{closing_brace, depth_change};

use self::conditionals::STAGE_MACROS;
use self::lift::Parts;
use crate::link::Declared;
use crate::reflection::Stage;
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Includes, Language, Origin, Store, Token};
use crate::translate::{AssembledStage, Translated, translate_assembled};
use crate::{Options, ProgramSource, Reflection};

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
    pub fn all_variants(&self) -> impl Iterator<Item = Option<&str>> {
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

/// The lines of `--emit dump` for all the programs and variants of a file.
pub(crate) fn dump_file(file: &Arc<SourceFile>, options: &Options) -> Result<Vec<String>, Diagnostic> {
    let (store, includes, mut lines) = (Store::default(), &mut Includes::new(options), Vec::new());
    let file = File::read(&store, file, options, includes)?;
    for name in file.outline.programs() {
        let stages = file.assemble(name, includes)?;
        let variants = file.outline.all_variants().map(|variant| file.translate(name, &stages, variant, includes));
        let variants: Vec<_> = variants.collect::<Result<_, _>>()?;
        file.check_units(|name| variants.iter().any(|variant| has_sampler(variant, name)))?;
        lines.extend(dump::program(&variants[0].reflection));
        lines.extend(variants.iter().flat_map(|variant| dump::variant(&variant.reflection, &variant.declared)));
    }
    Ok(lines)
}

/// The same lines for a program in any other language.
pub(crate) fn dump_reflection(reflection: &Reflection) -> Vec<String> {
    let located_attributes = reflection.attributes().iter().map(|attribute| attribute.name.clone()).collect();
    let declared = Declared { located_attributes, ..Declared::default() };
    dump::program(reflection).into_iter().chain(dump::variant(reflection, &declared)).collect()
}

/// Translates one variant of one program of a file.
pub(crate) fn translate(
    source: &Arc<SourceFile>,
    program: Option<&str>,
    variant: Option<&str>,
    options: &Options,
    includes: &mut Includes,
) -> Result<Translated, Diagnostic> {
    let store = Store::default();
    let file = File::read(&store, source, options, includes)?;
    file.outline.check(program, variant).map_err(|error| error.about(source.path()))?;
    let name = program.unwrap_or(&file.outline.program);
    let stages = file.assemble(name, includes)?;
    let translated = file.translate(name, &stages, variant, includes)?;

    // Other variants are translated only while a hint still lacks its sampler.
    let mut lacking: Vec<_> = file.parts.units.keys().filter(|name| !has_sampler(&translated, name)).collect();
    for other in file.outline.all_variants().filter(|other| *other != variant) {
        if !lacking.is_empty() {
            let other = file.translate(name, &stages, other, includes)?;
            lacking.retain(|name| !has_sampler(&other, name));
        }
    }
    file.check_units(|name| !lacking.contains(&&name))?;
    Ok(translated)
}

fn has_sampler(variant: &Translated, name: &str) -> bool {
    variant.reflection.resources.iter().any(|resource| resource.name == name && resource.kind.image().is_some())
}

/// A file whose statements have been lifted and checked.
struct File<'a> {
    store: &'a Store,
    options: &'a Options,
    parts: Parts<'a>,
    outline: ShaderOutline,
    /// Where messages about the vertex and the fragment stage point.
    origins: [Origin<'a>; 2],
}

impl<'a> File<'a> {
    fn read(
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
    fn assemble(&self, program: &str, includes: &mut Includes) -> Result<[Vec<Token<'a>>; 2], Diagnostic> {
        let vertex = assemble::vertex(self.store, &self.parts, self.origins[0], program != self.outline.program)?;
        let fragment = assemble::fragment(self.store, &self.parts, self.origins[1])?;
        let mut stages = prune::prune([
            conditionals::resolve(self.store, &vertex, STAGE_MACROS[0], includes)?,
            conditionals::resolve(self.store, &fragment, STAGE_MACROS[1], includes)?,
        ]);
        if self.outline.is_canvas {
            assemble::drop_unread_locals(&mut stages[0]);
        }
        Ok(stages)
    }

    fn translate(
        &self,
        program: &str,
        stages: &[Vec<Token<'a>>; 2],
        variant: Option<&str>,
        includes: &mut Includes,
    ) -> Result<Translated, Diagnostic> {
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
        let mut units: BTreeMap<_, _> =
            self.parts.units.iter().map(|(name, (_, unit))| (name.to_string(), *unit)).collect();
        units.extend(assemble::has_implicit_texture(&self.parts).then(|| (assemble::CANVAS_TEXTURE.to_owned(), 0)));
        // A store of its own lets go of each variant's text before the next.
        let store = Store::default();
        let mut translated = translate_assembled(
            &store,
            program,
            Language::Shader,
            assembled.collect(),
            &units,
            self.options,
            includes,
        )?;
        translated.reflection.variant = variant.map(str::to_owned);
        translated.reflection.render_modes = self.parts.render_modes.iter().copied().collect();
        Ok(translated)
    }

    fn check_units(&self, is_sampler: impl Fn(&str) -> bool) -> Result<(), Diagnostic> {
        match self.parts.units.values().find(|(name, _)| !is_sampler(name.text)) {
            Some((name, _)) => {
                Err(name.error(format!("`{}` has a `texture_unit`, but is a sampler in no variant", name.text)))
            }
            None => Ok(()),
        }
    }
}
