//! What Shadertoy puts around the code of a tab.

use std::path::Path;

use super::outline::Outline;
use crate::source::{SourceFile, Span};
use crate::syntax::{Store, lex};

/// The file beside a tab's that holds the Common tab.
pub(super) const COMMON: &str = "Common.glsl";

/// It covers the picture when it draws a quad.
const VERTEX_STAGE: &str = "#version 300 es
in vec2 aPosition;
void main() { gl_Position = vec4(aPosition, 0.0, 1.0); }
";

/// Each uniform's type, name and any array size.
const UNIFORMS: [(&str, &str, &str); 14] = [
    ("vec3", "iResolution", ""),
    ("float", "iTime", ""),
    ("float", "iTimeDelta", ""),
    ("float", "iFrameRate", ""),
    ("int", "iFrame", ""),
    ("float", "iChannelTime", "[4]"),
    ("vec3", "iChannelResolution", "[4]"),
    ("vec4", "iMouse", ""),
    ("vec4", "iDate", ""),
    ("float", "iSampleRate", ""),
    ("SHADERTOY_CHANNEL0", "iChannel0", ""),
    ("SHADERTOY_CHANNEL1", "iChannel1", ""),
    ("SHADERTOY_CHANNEL2", "iChannel2", ""),
    ("SHADERTOY_CHANNEL3", "iChannel3", ""),
];

/// Whether the text has one of Shadertoy's entry points, and no `main`.
pub(super) fn is_tab(outline: &Outline) -> bool {
    !outline.defines("main") && (outline.defines("mainImage") || outline.defines("mainSound"))
}

/// The declarations that a tab does not make itself.
pub(super) fn prelude(tab: &Span, outline: &Outline) -> Span {
    let path = tab.file().path();
    let store = Store::default();
    let words: Vec<&str> = lex(&store, tab).unwrap_or_default().iter().map(|token| token.text).collect();
    let mut text = String::from("#version 300 es\nprecision highp float;\nprecision highp int;\n");
    text += "#ifndef HW_PERFORMANCE\n#define HW_PERFORMANCE 1\n#endif\n";
    for (ty, name, size) in UNIFORMS.into_iter().filter(|(_, name, _)| !outline.declares_uniform(name)) {
        if ty.starts_with("SHADERTOY_") {
            let sampler = if is_read_by_direction(name, &words) { "samplerCube" } else { "sampler2D" };
            text += &format!("#ifndef {ty}\n#define {ty} {sampler}\n#endif\n");
        }
        text += &format!("uniform highp {ty} {name}{size};\n");
    }
    let is_included = outline.includes.iter().any(|name| Path::new(name).ends_with(COMMON));
    if path.with_file_name(COMMON).is_file() && !path.ends_with(COMMON) && !is_included {
        text += &format!("#include \"{COMMON}\"\n");
    }
    made_up(&text)
}

/// Whether a channel is sampled at a plain `vec3`. The site keeps a channel's type apart from the code.
fn is_read_by_direction(channel: &str, words: &[&str]) -> bool {
    (0..words.len()).any(|at| match words[at..] {
        ["texture" | "textureLod" | "textureGrad", "(", sampler, ",", ref rest @ ..] if sampler == channel => {
            match rest {
                [variable, "," | ")", ..] | ["-", variable, "," | ")", ..] => {
                    type_of(variable, &words[..at]) == Some("vec3")
                }
                ["vec3" | "reflect" | "refract", call @ ..] => is_whole_argument(call),
                _ => false,
            }
        }
        _ => false,
    })
}

/// The type in the last declaration of a vector, which may be one of a list.
fn type_of<'a>(variable: &str, before: &[&'a str]) -> Option<&'a str> {
    let declares = |at: &usize| match before[*at - 1..] {
        ["vec2" | "vec3", name, ..] | [",", name, "=", ..] => name == variable,
        _ => false,
    };
    let at = (1..before.len()).rfind(declares)?;
    before[..=at].windows(2).rfind(|pair| matches!(pair, ["vec2" | "vec3", next] if *next != "(")).map(|pair| pair[0])
}

/// Whether an argument ends with the parentheses that `call` starts with.
fn is_whole_argument(call: &[&str]) -> bool {
    let mut depth = 0;
    let close = call.iter().position(|word| {
        depth += i32::from(*word == "(") - i32::from(*word == ")");
        depth == 0
    });
    close.is_some_and(|close| matches!(call.get(close + 1), Some(&("," | ")"))))
}

/// The `main` that calls the tab with this stem.
pub(super) fn epilogue(stem: &str, outline: &Outline) -> Span {
    let body = if outline.defines("mainImage") {
        // The site shows the Image tab as opaque, and keeps the alpha of a buffer.
        let result = if stem.eq_ignore_ascii_case("image") { "vec4(color.rgb, 1.0)" } else { "color" };
        format!(
            "vec4 color = vec4(0.0, 0.0, 0.0, 1.0);\n    mainImage(color, gl_FragCoord.xy);\n    iColor = {result};"
        )
    } else {
        // A sample to each pixel, row by row.
        let index = if outline.definitions("mainSound").contains(&2) { "index, " } else { "" };
        format!(
            "int index = int(gl_FragCoord.y) * int(iResolution.x) + int(gl_FragCoord.x);\n    \
             iColor = vec4(mainSound({index}float(index) / iSampleRate), 0.0, 1.0);"
        )
    };
    made_up(&format!("out highp vec4 iColor;\nvoid main() {{\n    {body}\n}}\n"))
}

/// It belongs to the tab at `path`, though none of its lines is there.
pub(super) fn vertex_stage(path: &Path) -> Span {
    let text = made_up(VERTEX_STAGE);
    SourceFile::joined(&SourceFile::new(path, ""), [text.with(VERTEX_STAGE.to_owned())]).whole()
}

fn made_up(text: &str) -> Span {
    SourceFile::new("<Shadertoy>", text).whole()
}
