//! Puts the vertex and fragment stage together from a file's parts and, for sprites, the canvas template.

use super::lift::{Entry, Parts};
use super::text::{append_line, code, depth_change, directive, first_mention, is_mention, lines, nesting_change};
use crate::source::Diagnostic;
use crate::syntax::{Origin, Store, Token, lex_text, line_end};

/// The sampler that `TEXTURE` stands for.
pub(super) const CANVAS_TEXTURE: &str = "uTexture";

const INSTANCE_FIELDS: &str = "mat4 modelMatrix;\n vec4 color;\n vec4 texRect;\n vec2 spriteSize;\n float palOffset;";
const CANVAS_VARYINGS: &str = "varying vec2 vTexCoords;\nvarying vec4 vColor;\nvarying float vPaletteOffset;";
const CANVAS_NAMES: [(&str, &str); 3] =
    [("TEXTURE", CANVAS_TEXTURE), ("UV", "vTexCoords"), ("PALETTE_OFFSET", "vPaletteOffset")];
const NOT_IN_CANVAS_FRAGMENT: [&str; 6] = ["VERTEX", "NORMAL", "SCREEN_UV", "SCREEN_PIXEL_SIZE", "TIME", "POINT_COORD"];

/// Refuses the names that a stage does not have.
pub(super) fn check_names(parts: &Parts) -> Result<(), Diagnostic> {
    for tokens in parts.fragment.iter().map(|entry| &entry.body).chain([&parts.globals]) {
        if let Some(at) = first_mention(tokens, &["fragColor"]) {
            return Err(tokens[at].error("there is no `fragColor` here").help("the fragment output is `COLOR`"));
        }
        if let Some(at) = first_mention(tokens, &NOT_IN_CANVAS_FRAGMENT).filter(|_| parts.is_canvas()) {
            return Err((tokens[at]
                .error(format!("`{}` is not available in a canvas `fragment()` or the globals", tokens[at].text)))
            .help("pass the value in a varying or a uniform"));
        }
    }
    if let Some(Entry { body, .. }) = parts.vertex.as_ref().filter(|_| parts.is_canvas())
        && let Some(at) = first_mention(body, &["return"])
    {
        return Err(body[at]
            .error("`return` is not allowed in vertex() of a canvas shader")
            .help("it would skip the outputs"));
    }
    Ok(())
}

/// Whether the template declares the sampler for `TEXTURE`.
pub(super) fn has_implicit_texture(parts: &Parts) -> bool {
    let mut texts = parts.vertex.iter().chain(&parts.fragment).map(|entry| &entry.body).chain([&parts.globals]);
    parts.is_canvas()
        && !parts.uniforms.contains(CANVAS_TEXTURE)
        && texts.any(|tokens| first_mention(tokens, &["TEXTURE"]).is_some())
}

/// One stage in the making. Messages about its made-up text point at `origin`.
struct Assembly<'a> {
    store: &'a Store,
    origin: Origin<'a>,
    tokens: Vec<Token<'a>>,
}

impl<'a> Assembly<'a> {
    fn text(&mut self, text: &str, renames: &[(&str, &'a str)]) -> Result<(), Diagnostic> {
        self.part(&lex_text(self.store, text, self.origin)?, renames);
        Ok(())
    }

    fn part(&mut self, tokens: &[Token<'a>], renames: &[(&str, &'a str)]) {
        let start = self.tokens.len();
        append_line(&mut self.tokens, tokens);
        for (at, token) in self.tokens[start..].iter_mut().enumerate() {
            if let Some((_, new)) = renames.iter().find(|(old, _)| *old == token.text && is_mention(tokens, at)) {
                token.text = new;
            }
        }
    }

    fn varyings(&mut self, parts: &Parts<'a>, storage: &'a str) -> Result<(), Diagnostic> {
        if parts.is_canvas() {
            self.text(CANVAS_VARYINGS, &[("varying", storage)])?;
        }
        self.part(&parts.varyings, &[("varying", storage)]);
        Ok(())
    }

    fn globals(&mut self, parts: &Parts<'a>) -> Result<(), Diagnostic> {
        if has_implicit_texture(parts) {
            self.text(&format!("uniform sampler2D {CANVAS_TEXTURE};"), &[])?;
        }
        self.part(&parts.globals, if parts.is_canvas() { &CANVAS_NAMES } else { &[] });
        Ok(())
    }
}

pub(super) fn vertex<'a>(
    store: &'a Store,
    parts: &Parts<'a>,
    origin: Origin<'a>,
    is_twin: bool,
) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut stage = Assembly { store, origin, tokens: Vec::new() };
    let body = parts.vertex.as_ref().map(|entry| &entry.body[..]);
    if !parts.is_canvas() {
        stage.part(&parts.attributes, &[("attribute", "in")]);
        stage.varyings(parts, "out")?;
        stage.globals(parts)?;
        stage.text("void main() {", &[])?;
        stage.part(body.unwrap_or_default(), &[]);
        stage.text("}", &[])?;
        return Ok(stage.tokens);
    }

    let (instances, of_instance, corner) = if is_twin {
        let instances = format!(
            "struct Instance {{\n {INSTANCE_FIELDS}\n}};\n\
             layout(std140) uniform InstancesBlock {{\n Instance instances[BATCH_SIZE];\n}} block;\n\
             #define i block.instances[gl_VertexID / 6]"
        );
        // Bit N of each mask is that coordinate of corner N.
        (instances, "i.", "(ivec2(0x31, 0x23) >> (gl_VertexID % 6)) & 1")
    } else {
        let instance = format!("layout(std140) uniform InstanceBlock {{\n {INSTANCE_FIELDS}\n}};");
        (instance, "", "1 - (gl_VertexID >> 1), gl_VertexID & 1")
    };
    stage.text(&format!("uniform mat4 uProjectionMatrix;\nuniform mat4 uViewMatrix;\n{instances}"), &[])?;
    stage.varyings(parts, "out")?;
    stage.part(&parts.attributes, &[("attribute", "in")]);
    if body.is_some() {
        stage.globals(parts)?;
    }
    let prologue = format!(
        "void main() {{\n\
         \tvec2 aPosition = vec2({corner});\n\
         \tvec2 VERTEX = aPosition * {of_instance}spriteSize;\n\
         \tvec2 UV = aPosition * {of_instance}texRect.xz + {of_instance}texRect.yw;\n\
         \tvec4 COLOR = {of_instance}color;\n\
         \tfloat PALETTE_OFFSET = {of_instance}palOffset;"
    );
    stage.text(&prologue, &[])?;
    stage.part(body.unwrap_or_default(), &CANVAS_NAMES[..1]);
    let epilogue = format!(
        "\tgl_Position = uProjectionMatrix * uViewMatrix * {of_instance}modelMatrix * vec4(VERTEX, 0.0, 1.0);\n\
         \tvTexCoords = UV;\n\tvColor = COLOR;\n\tvPaletteOffset = PALETTE_OFFSET;\n}}"
    );
    stage.text(&epilogue, &[])?;
    Ok(stage.tokens)
}

/// Drops each local of the canvas template that pruning has left unmentioned, so that the stage
/// does not seem to read the member behind it.
pub(super) fn drop_unread_locals(vertex: &mut Vec<Token>) {
    for name in ["UV", "COLOR", "PALETTE_OFFSET"] {
        let mentions: Vec<_> =
            (0..vertex.len()).filter(|&at| vertex[at].text == name && is_mention(vertex, at)).collect();
        if let [at] = mentions[..] {
            vertex.drain(at - 1..line_end(vertex, at));
        }
    }
}

pub(super) fn fragment<'a>(
    store: &'a Store,
    parts: &Parts<'a>,
    origin: Origin<'a>,
) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut stage = Assembly { store, origin, tokens: Vec::new() };
    let body = parts.fragment.as_ref().map_or(&[][..], |entry| &entry.body);
    stage.varyings(parts, "in")?;
    // It comes first so that global functions can use it; the linker numbers it last.
    stage.text("out vec4 COLOR;", &[])?;
    stage.globals(parts)?;
    stage.text("void main() {", &[])?;
    if parts.is_canvas() && (first_mention(&parts.globals, &["COLOR"]).is_some() || !overwrites_color(body)) {
        stage.text("\tCOLOR = vColor;", &[])?;
    }
    stage.part(body, if parts.is_canvas() { &CANVAS_NAMES } else { &[] });
    stage.text("}", &[])?;
    Ok(stage.tokens)
}

/// Whether the body is sure to assign all of `COLOR` before it reads it or returns.
fn overwrites_color(body: &[Token]) -> bool {
    let Some(first) = first_mention(body, &["COLOR", "return"]).filter(|&at| body[at].text == "COLOR") else {
        return false;
    };
    let before = &body[..first];
    let open_conditionals: isize = lines(before).filter_map(|line| directive(&before[line])).map(nesting_change).sum();
    let open_brackets: isize = code(before, 0).map(|at| depth_change(&before[at])).sum();
    let starts_statement = code(before, 0).last().is_none_or(|at| matches!(before[at].text, ";" | "}"));
    let value = body[first + 1..].split(|token| token.text == ";").next().unwrap_or_default();
    (open_conditionals, open_brackets) == (0, 0)
        && starts_statement
        && code(body, 0).any(|at| at == first)
        && value.first().is_some_and(|token| token.text == "=")
        && first_mention(value, &["COLOR"]).is_none()
        && !value.iter().any(Token::starts_directive)
}
