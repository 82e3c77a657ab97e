//! `active uniform`: what OpenGL must say of a uniform.

use crate::emitter::reflection::Numeric;
use crate::emitter::source::Spanned;
use crate::formats::script::{Result, Words, unsupported};
use crate::scene::{UniformCheck, UniformFact};

/// The types of components as OpenGL's names start, each with GLSL's name and the prefix of its vectors.
const SCALARS: [(&str, &str, &str); 5] = [
    ("GL_FLOAT", "float", ""),
    ("GL_DOUBLE", "double", "d"),
    ("GL_INT", "int", "i"),
    ("GL_UNSIGNED_INT", "uint", "u"),
    ("GL_BOOL", "bool", "b"),
];

/// Takes the rest of `active uniform`.
pub(super) fn uniform(words: &mut Words) -> Result<Spanned<UniformCheck>> {
    let name = words.word("the name of a uniform")?.into();
    let fact = match words.word("a property")? {
        "GL_UNIFORM_TYPE" => match numeric(words.word("a type")?) {
            Some(ty) => UniformFact::Type(ty),
            None => return unsupported(&words.here(), format!("asking for the type {}", words.here().text())),
        },
        "GL_UNIFORM_SIZE" => UniformFact::Size(words.integer()?),
        "GL_UNIFORM_OFFSET" => UniformFact::Offset(words.integer()?),
        "GL_UNIFORM_ARRAY_STRIDE" => UniformFact::ArrayStride(words.integer()?),
        "GL_UNIFORM_MATRIX_STRIDE" => UniformFact::MatrixStride(words.integer()?),
        "GL_UNIFORM_IS_ROW_MAJOR" => UniformFact::RowMajor(words.choice("truth value", &[("0", false), ("1", true)])?),
        other => return unsupported(&words.here(), format!("asking for {other}")),
    };
    Ok(words.statement().with(UniformCheck { name, fact }))
}

/// Reads a name such as `GL_FLOAT_MAT2x3`.
fn numeric(name: &str) -> Option<Numeric> {
    SCALARS.iter().find_map(|(start, scalar, prefix)| match name.strip_prefix(start)? {
        "" => Numeric::from_glsl(scalar),
        shape => Numeric::from_glsl(&format!("{prefix}{}", shape.strip_prefix('_')?.to_lowercase())),
    })
}
