//! Writes a vertex shader for a fragment shader that has none, so that it covers the picture.

use crate::draft::GENERATED_MARK;
use crate::emitter::reflection::{Dialect, Numeric, Stage, Type, Variable};
use crate::emitter::{Code, ProgramSource, Reflection};

/// The GLSL of a vertex stage for `quad`, if `source` is a lone fragment stage with no struct among its inputs.
pub(super) fn vertex_stage(source: &ProgramSource, reflection: &Reflection) -> Option<String> {
    let ProgramSource::Stages { stages, .. } = source else { return None };
    let ([stage], Some(fragment)) = (&stages[..], reflection.stage(Stage::Fragment)) else { return None };
    let is_gl = reflection.dialect == Dialect::Gl;
    // Stages of one program must agree on whether they are ESSL.
    let version = match &stage.code {
        Code::Glsl(units) if is_gl => version_of(units.first()?.text()),
        _ => vec!["450"],
    };
    let is_old = version[0].parse().is_ok_and(|number: u32| number < 130);
    let [input, output] = if is_old { ["attribute", "varying"] } else { ["in", "out"] };
    let at = |location: u32| if is_gl { String::new() } else { format!("layout(location = {location}) ") };

    let mut declarations = format!("{}{input} vec2 aPosition;\n{}{input} vec2 aUv;\n", at(0), at(1));
    let mut body = String::new();
    let mut blocks: Vec<(&str, String)> = Vec::new();
    for varying in fragment.inputs.iter().filter(|varying| varying.used || !is_gl) {
        let &Type::Numeric(ty) = varying.ty.innermost() else { return None };
        let flat = if ty.scalar.is_float() { "" } else { "flat " };
        let (declared, target) = match varying.name.split_once('.').filter(|_| is_gl) {
            Some((block, member)) => (member.to_owned(), format!("to{block}.{member}")),
            None => (name_of(varying, is_gl), name_of(varying, is_gl)),
        };
        let length = if let Type::Array { length, .. } = varying.ty { length } else { None };
        let brackets = length.map(|length| format!("[{length}]")).unwrap_or_default();
        match varying.name.split_once('.').filter(|_| is_gl) {
            _ if declared.starts_with("gl_") => {}
            Some((block, _)) => blocks.push((block, format!("    {flat}{ty} {declared}{brackets};\n"))),
            None => declarations += &format!("{}{flat}{output} {ty} {declared}{brackets};\n", at(varying.location.0)),
        }
        for element in 0..length.unwrap_or(1) {
            let index = length.map(|_| format!("[{element}]")).unwrap_or_default();
            body += &format!("    {target}{index} = {};\n", value(&varying.name, ty, element));
        }
    }
    for members in blocks.chunk_by(|a, b| a.0 == b.0) {
        let lines: String = members.iter().map(|(_, line)| line.as_str()).collect();
        declarations += &format!("out {0} {{\n{lines}}} to{0};\n", members[0].0);
    }
    let header = format!("#version {}\n{GENERATED_MARK}\n", version.join(" "));
    Some(format!("{header}{declarations}\nvoid main() {{\n{body}    gl_Position = vec4(aPosition, 0.0, 1.0);\n}}\n"))
}

/// The words after `#version`.
fn version_of(text: &str) -> Vec<&str> {
    let words = text.lines().find_map(|line| line.trim_start().strip_prefix("#version"));
    let words = words.unwrap_or_default().split_whitespace().take_while(|word| word.chars().all(char::is_alphanumeric));
    Some(words.collect::<Vec<_>>()).filter(|words| !words.is_empty()).unwrap_or_else(|| vec!["110"])
}

/// What the vertex stage calls a varying.
fn name_of(varying: &Variable, is_gl: bool) -> String {
    match varying.name.as_str() {
        _ if !is_gl => format!("varying{}", varying.location),
        "gl_Color" => "gl_FrontColor".into(),
        "gl_SecondaryColor" => "gl_FrontSecondaryColor".into(),
        name => name.into(),
    }
}

/// The texture coordinate, unless the name asks for something else.
fn value(name: &str, ty: Numeric, element: u32) -> String {
    let has = |stem: &str| name.to_lowercase().contains(stem);
    let whole = match () {
        () if ty.is_matrix() || !ty.scalar.is_float() => return format!("{ty}(1)"),
        () if ty.rows > 2 && has("norm") => "vec4(normalize(vec3(0.7 * aPosition, 1.0)), 0.0)",
        () if ty.rows > 2 && has("pos") => "vec4(aPosition, 0.3, 1.0)",
        () if ty.rows > 2 && has("col") => "vec4(0.5 + 0.4 * aUv, 0.8, 0.9)",
        () if element > 0 => &format!("vec4(aUv + {:.2}, 1.0, 1.0)", 0.02 * f64::from(element)),
        () if ty == Numeric::vector(ty.scalar, 2) && ty.scalar.size() == 4 => return "aUv".into(),
        () => "vec4(aUv, 1.0, 1.0)",
    };
    if ty.to_string() == "vec4" { whole.into() } else { format!("{ty}({whole})") }
}
