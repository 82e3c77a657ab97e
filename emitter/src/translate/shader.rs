//! Takes the variants of a `.shader` file through translation.

use std::sync::Arc;

use super::{Translated, translate_assembled};
use crate::back::dump;
use crate::front::shader::File;
use crate::link::Declared;
use crate::source::{Diagnostic, SourceFile};
use crate::syntax::{Includes, Language, Store, Token};
use crate::{Options, Reflection};

/// The lines of `--emit dump` for all the programs and variants of a file.
pub(crate) fn dump_file(file: &Arc<SourceFile>, options: &Options) -> Result<Vec<String>, Diagnostic> {
    let store = Store::default();
    let includes = &mut Includes::new(options);
    let mut lines = Vec::new();
    let file = File::read(&store, file, options, includes)?;
    for name in file.outline.programs() {
        let stages = file.assemble(name, includes)?;
        let variants =
            file.outline.all_variants().map(|variant| one_variant(&file, name, &stages, variant, options, includes));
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
    let translated = one_variant(&file, name, &stages, variant, options, includes)?;

    // Other variants are translated only while a hint still lacks its sampler.
    let mut lacking: Vec<_> = file.hinted().filter(|name| !has_sampler(&translated, name)).collect();
    for other in file.outline.all_variants().filter(|other| *other != variant) {
        if !lacking.is_empty() {
            let other = one_variant(&file, name, &stages, other, options, includes)?;
            lacking.retain(|name| !has_sampler(&other, name));
        }
    }
    file.check_units(|name| !lacking.contains(&name))?;
    Ok(translated)
}

fn has_sampler(variant: &Translated, name: &str) -> bool {
    variant.reflection.resources.iter().any(|resource| resource.name == name && resource.kind.image().is_some())
}

fn one_variant<'a>(
    file: &File<'a>,
    program: &str,
    stages: &[Vec<Token<'a>>; 2],
    variant: Option<&str>,
    options: &Options,
    includes: &mut Includes,
) -> Result<Translated, Diagnostic> {
    // A store of its own lets go of each variant's text before the next.
    let store = Store::default();
    let mut translated = translate_assembled(
        &store,
        program,
        Language::Shader,
        file.variant(stages, variant),
        &file.units(),
        options,
        includes,
    )?;
    translated.reflection.variant = variant.map(str::to_owned);
    translated.reflection.render_modes = file.render_modes();
    Ok(translated)
}
