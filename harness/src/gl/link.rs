//! Compiles and links the user's text, and reports a refusal at the user's line.

use std::sync::LazyLock;

use glow::{self as gl, HasContext};
use regex::Regex;

use super::context::{Api, Context};
use super::fault::Fault;
use crate::emitter::opengl::{Family, ShaderText};
use crate::emitter::reflection::Stage;
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, ErrorKind};
use crate::scene::Refusal;

/// The most lines of a log that are shown.
const MOST_MESSAGES: usize = 10;

/// A line of a log that has a place. Mesa writes `0:12(5): error: WORDS`, NVIDIA `0(12) : error C1008: WORDS`,
/// and others `ERROR: 0:12: WORDS`.
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?<before>\w+): )?\d+[:(](?<line>\d+)(?:\)|\(\d+\))? ?: (?<words>.*)").expect("it is well formed")
});

/// OpenGL's type of shader for a stage, and the stage's bit in a program pipeline.
pub(super) fn stage_names(stage: Stage) -> Option<(u32, u32)> {
    Some(match stage {
        Stage::Vertex => (gl::VERTEX_SHADER, gl::VERTEX_SHADER_BIT),
        Stage::TessellationControl => (gl::TESS_CONTROL_SHADER, gl::TESS_CONTROL_SHADER_BIT),
        Stage::TessellationEvaluation => (gl::TESS_EVALUATION_SHADER, gl::TESS_EVALUATION_SHADER_BIT),
        Stage::Geometry => (gl::GEOMETRY_SHADER, gl::GEOMETRY_SHADER_BIT),
        Stage::Fragment => (gl::FRAGMENT_SHADER, gl::FRAGMENT_SHADER_BIT),
        Stage::Compute => (gl::COMPUTE_SHADER, gl::COMPUTE_SHADER_BIT),
        _ => return None,
    })
}

/// Links `texts` as one program, which is written at `span`. A refusal by the linker is [`ErrorKind::Unlinkable`].
pub(super) fn link(gl: &Context, span: &Span, texts: &[ShaderText], separable: bool) -> Result<gl::Program, Refusal> {
    // SAFETY: the context is current, the objects are its own, and no call takes a pointer.
    unsafe {
        let program = gl.create_program().map_err(|words| Fault::from(words).at(span))?;
        for text in texts {
            gl.attach_shader(program, compile(gl, text)?);
        }
        if separable {
            (gl.more.program_parameter)(program.0.get(), gl::PROGRAM_SEPARABLE, 1);
        }
        gl.link_program(program);
        if gl.get_program_link_status(program) {
            return Ok(program);
        }
        let log = gl.get_program_info_log(program);
        let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).take(MOST_MESSAGES).collect();
        let error = span.error(format!("OpenGL does not link this program: {}", lines.join("\n  ")));
        Err(error.of_kind(ErrorKind::Unlinkable).into())
    }
}

fn compile(gl: &Context, text: &ShaderText) -> Result<gl::Shader, Refusal> {
    let Some((kind, _)) = stage_names(text.stage) else {
        return Err(Fault::Cannot(format!("run a {} shader", text.stage)).at(&text.start));
    };
    let log = match try_compile(gl, kind, &text.text) {
        Ok(shader) => return Ok(shader),
        Err(log) => log,
    };
    if let Some(lack) = lack(gl, text) {
        return Err(Fault::Lacks(lack).at(&text.start));
    }
    let log = try_compile(gl, kind, &text.without_line_directives()).err().unwrap_or(log);
    Err(refusal(text, &log).into())
}

/// The error is the driver's log.
fn try_compile(gl: &Context, kind: u32, text: &str) -> Result<gl::Shader, String> {
    // SAFETY: the context is current, the shader is its own, and the text goes with its length.
    unsafe {
        let shader = gl.create_shader(kind)?;
        gl.shader_source(shader, text);
        gl.compile_shader(shader);
        if gl.get_shader_compile_status(shader) { Ok(shader) } else { Err(gl.get_shader_info_log(shader)) }
    }
}

/// The version or extension that a shader needs and the driver does not offer.
fn lack(gl: &Context, text: &ShaderText) -> Option<String> {
    let newest = gl.version().major * 100 + gl.version().minor * 10;
    let essl_extension = match text.version {
        310 => "GL_ARB_ES3_1_compatibility",
        320 => "GL_ARB_ES3_2_compatibility",
        _ => "GL_ARB_ES3_compatibility",
    };
    match (text.family, gl.api) {
        (Family::Es, Api::Desktop) if !gl.has_extension(essl_extension) => Some(essl_extension.into()),
        (Family::Core | Family::Compatibility, _) if text.version > newest => Some(format!("GLSL {}", text.version)),
        _ => text.required_extensions.iter().find(|name| !gl.has_extension(name)).cloned(),
    }
}

fn refusal(text: &ShaderText, log: &str) -> Diagnostic {
    let mut errors = Vec::new();
    for found in log.lines().filter_map(|line| PLACED.captures(line.trim())) {
        let words = &found["words"];
        let severity = found.name("before").map_or(words, |before| before.as_str());
        if !severity.to_lowercase().starts_with("warning") {
            let place = found["line"].parse().ok().and_then(|number| text.line(number));
            let words = words.strip_prefix("error: ").unwrap_or(words);
            errors.push(place.as_ref().unwrap_or(&text.start).error(format!("OpenGL refuses this shader: {words}")));
        }
    }
    let mut errors = errors.into_iter().take(MOST_MESSAGES);
    let unplaced = || text.start.error(format!("OpenGL refuses this shader: {}", log.trim()));
    let mut first = errors.next().unwrap_or_else(unplaced);
    first.related.extend(errors);
    first
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emitter::opengl::{Precision, shader_texts};
    use crate::emitter::source::SourceFile;
    use crate::emitter::{Code, Options, ProgramSource, StageSource};

    #[test]
    fn each_drivers_log_is_placed_at_the_users_line() {
        let file = SourceFile::new("a.frag", "#version 330\nvoid main() {\n    oops;\n}\n");
        let stages = vec![StageSource::new(Stage::Fragment, Code::Glsl(vec![file.whole()]))];
        let options = Options { defines: vec![("A".into(), "1".into())], ..Options::default() };
        let source = ProgramSource::Stages { name: "a".into(), stages };
        let text = shader_texts(&source, &options, Precision::AsWritten).unwrap().remove(0);
        let number = 1 + text.text.lines().position(|line| line.contains("oops")).unwrap();
        for log in [
            format!("0:1(1): warning: old\n0:{number}(5): error: `oops' undeclared\n"),
            format!("0(1) : warning C7050: old\n0({number}) : error C1503: undefined variable \"oops\"\n"),
            format!("WARNING: 0:1: old\nERROR: 0:{number}: 'oops' : undeclared identifier\n"),
        ] {
            let error = refusal(&text, &log);
            assert_eq!(error.place.unwrap().line, Some(3), "{log}");
            assert!(error.message.contains("oops") && error.related.is_empty(), "{log}");
        }
        assert!(refusal(&text, "out of memory").message.ends_with("out of memory"));
    }
}
