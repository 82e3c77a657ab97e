//! Tells GL-style GLSL from Vulkan GLSL, by the constructs that only one of them has.

use super::ParsedStage;
use crate::source::Diagnostic;
use crate::syntax::{Qualifiers, Storage, Symbol, SymbolKind, Token, Ty};

const VULKAN_LAYOUTS: [&str; 9] = [
    "set",
    "push_constant",
    "constant_id",
    "local_size_x_id",
    "local_size_y_id",
    "local_size_z_id",
    "input_attachment_index",
    "buffer_reference",
    "descriptor_heap",
];

/// What a program's constructs say.
pub(crate) enum DialectInUse {
    Gl,
    Vulkan,
    /// It has no construct that only one dialect has.
    Either,
}

/// A construct, and what to call it.
type Evidence<'a> = (Token<'a>, String);

/// The trees need not be complete: a Vulkan shader may use syntax that the parser does not know.
pub(crate) fn detect(stages: &[ParsedStage]) -> Result<DialectInUse, Diagnostic> {
    match (stages.iter().find_map(gl_only), stages.iter().find_map(|stage| vulkan_only(&stage.tree.tokens))) {
        (Some((gl, gl_construct)), Some((vulkan, vulkan_construct))) => Err(gl
            .error(format!("the program mixes dialects: {gl_construct} is GL-style"))
            .help("write every stage for OpenGL, or every stage for Vulkan")
            .note(&vulkan.span(), format!("{vulkan_construct} is only in Vulkan GLSL"))),
        (Some(_), None) => Ok(DialectInUse::Gl),
        (None, Some(_)) => Ok(DialectInUse::Vulkan),
        (None, None) => Ok(DialectInUse::Either),
    }
}

fn vulkan_only<'a>(tokens: &[Token<'a>]) -> Option<Evidence<'a>> {
    // The depth of parentheses inside a `layout`.
    let mut depth = 0;
    tokens.windows(2).find_map(|pair| {
        let (before, token) = (pair[0].text, pair[1]);
        match token.text {
            "(" if depth > 0 || before == "layout" => depth += 1,
            ")" if depth > 0 => depth -= 1,
            _ => {}
        }
        let is_layout = depth == 1 && matches!(before, "(" | ",") && VULKAN_LAYOUTS.contains(&token.text);
        let is_builtin = matches!(token.text, "gl_VertexIndex" | "gl_InstanceIndex");
        (is_layout || is_builtin).then(|| (token, format!("`{}`", token.text)))
    })
}

fn gl_only<'a>(stage: &ParsedStage<'a>) -> Option<Evidence<'a>> {
    let tree = &stage.tree;
    let declared = tree.symbols.iter().filter(|symbol| symbol.global).find_map(|symbol| {
        gl_only_declaration(symbol).map(|construct| (symbol.name, construct.replace('$', symbol.name.text)))
    });
    declared.or_else(|| {
        let (_, token) = tree.builtins().find(|(_, token)| matches!(token.text, "gl_VertexID" | "gl_InstanceID"))?;
        Some((*token, format!("`{}`", token.text)))
    })
}

/// What to call it, with `$` for its name.
fn gl_only_declaration(symbol: &Symbol) -> Option<&'static str> {
    let Symbol { qualifiers, ty, .. } = symbol;
    let is_block = symbol.block().is_some();
    let first_member = symbol.block().and_then(|block| block.fields.first());
    let has_location = |qualifiers: &Qualifiers| qualifiers.value("location").is_some();
    let is_located = has_location(qualifiers) || first_member.is_some_and(|first| has_location(&first.qualifiers));
    let is_unbound = qualifiers.value("binding").is_none() && qualifiers.last_of(&VULKAN_LAYOUTS).is_none();
    match (qualifiers.storage, ty.innermost()) {
        (Storage::Const, _) => None,
        _ if symbol.name.text.starts_with("gl_") => Some("`$`"),
        _ if matches!(symbol.kind, SymbolKind::Member(_)) => None,
        (Storage::In | Storage::Out, _) if !is_located => Some("`$` without a location"),
        (Storage::Uniform, Ty::Opaque("atomic_uint")) => Some("the atomic counter `$`"),
        (Storage::Uniform, Ty::Numeric(_) | Ty::Struct(_)) if !is_block => Some("the loose uniform `$`"),
        (Storage::Uniform | Storage::Buffer, _) if is_unbound => Some("`$` without a binding"),
        _ => None,
    }
}
