//! What `fuzz/` calls: the front ends, the linker and the GLSL back end, without glslang.

use crate::syntax::Includes;
use crate::translate::{shader, translate_semantic};
use crate::{Diagnostic, Options, ProgramSource};

/// Translates the first variants of a program whose stages are in pipeline order, and drops the result.
pub fn translate(source: &ProgramSource, options: &Options) -> Result<(), Diagnostic> {
    source.every_variant(options)?.iter().take(4).try_for_each(|source| {
        let includes = &mut Includes::new(options);
        match source {
            ProgramSource::Stages { name, stages } => {
                crate::translate::translate(name, stages, options, includes).map(drop)
            }
            ProgramSource::Semantic { name, files } => translate_semantic(name, files, options, includes).map(drop),
            ProgramSource::Shader { file, program, variant } => {
                shader::translate(file, program.as_deref(), variant.as_deref(), options, includes).map(drop)
            }
        }
    })
}
