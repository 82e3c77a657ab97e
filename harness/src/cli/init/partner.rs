//! Writes a vertex shader for a fragment shader that has none, so that it covers the picture.

use crate::emitter::reflection::{Dialect, Scalar, Stage, Type};
use crate::emitter::{Code, ProgramSource, Reflection};

/// The GLSL of a vertex stage for `quad`, if `source` is a lone GLSL fragment stage whose inputs are
/// all float scalars or vectors. Each gets the texture coordinate.
pub(super) fn vertex_stage(source: &ProgramSource, reflection: &Reflection) -> Option<String> {
    let ProgramSource::Stages { stages, .. } = source else { return None };
    let ([stage], Some(fragment)) = (&stages[..], reflection.stage(Stage::Fragment)) else { return None };
    let Code::Glsl(units) = &stage.code else { return None };
    // Stages of one program must agree on whether they are ESSL.
    let mut lines = units.first()?.text().lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let version = lines.find(|words| words.first() == Some(&"#version")).unwrap_or_default();
    let number: u32 = version.get(1).and_then(|word| word.parse().ok()).unwrap_or(110);
    let (input, output) = if number < 130 { ("attribute", "varying") } else { ("in", "out") };
    let at = |location: u32| match reflection.dialect {
        Dialect::Gl => String::new(),
        Dialect::Vulkan => format!("layout(location = {location}) "),
    };

    let mut text = format!("#version {number}{}\n", if version.get(2) == Some(&"es") { " es" } else { "" });
    text += &format!("{}{input} vec2 aPosition;\n{}{input} vec2 aUv;\n", at(0), at(1));
    let mut body = String::new();
    for varying in &fragment.inputs {
        let (name, Type::Numeric(ty)) = (&varying.name, &varying.ty) else { return None };
        if ty.scalar != Scalar::F32
            || ty.is_matrix()
            || name.is_empty()
            || name.contains('.')
            || name.starts_with("gl_")
        {
            return None;
        }
        text += &format!("{}{output} {ty} {name};\n", at(varying.location.0));
        let value = ["aUv.x", "aUv", "vec3(aUv, 1.0)", "vec4(aUv, 1.0, 1.0)"][ty.rows as usize - 1];
        body += &format!("    {name} = {value};\n");
    }
    Some(format!("{text}\nvoid main() {{\n{body}    gl_Position = vec4(aPosition, 0.0, 1.0);\n}}\n"))
}
