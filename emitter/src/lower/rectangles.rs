//! Turns rectangle textures, which Vulkan lacks, into 2D ones with scaled coordinates.

use super::legacy_functions::modern_name;
use super::{Lowering, Piece};
use crate::syntax::{Role, Ty};

/// What an opaque type is called in Vulkan.
pub(crate) fn vulkan_type_name(opaque: &str) -> String {
    opaque.replace("2DRect", "2D").replace("ExternalOES", "2D")
}

pub(super) fn normalize(lowering: &mut Lowering) {
    let tree = lowering.tree;
    for parameter in &tree.opaque_parameters {
        for at in parameter.range.clone().filter(|&at| tree.roles[at] == Role::Syntax) {
            lowering.out.edits.respell(at, &vulkan_type_name(tree.tokens[at].text));
        }
    }
    for (name, _, arguments) in tree.builtin_calls() {
        let Some(sampler) = arguments.first().map(|&first| &tree[first]) else { continue };
        let Some(Ty::Opaque(opaque)) = sampler.ty else { continue };
        if !opaque.contains("sampler2DRect") {
            continue;
        }
        let range = |index: usize| arguments.get(index).map(|&argument| tree[argument].range.clone());
        let name = modern_name(name);
        if let Some(before_level) = range(usize::from(name != "textureSize"))
            && (name == "textureSize" || name.starts_with("texelFetch"))
        {
            lowering.out.edits.wrap(before_level, "", ", 0");
            continue;
        }
        // The coordinates, and any two gradients.
        for range in (1..if name.contains("Grad") { 4 } else { 2 }).filter_map(range) {
            let scale = format!("{}(", scale_function(lowering, opaque));
            let pieces = [Piece::Text(scale), Piece::Tokens(sampler.range.clone()), ", ".into()];
            lowering.out.edits.replace(range.clone(), [&pieces[..], &[Piece::Tokens(range), ")".into()]].concat());
        }
    }
}

fn scale_function(lowering: &mut Lowering, opaque: &str) -> String {
    let sampler = vulkan_type_name(opaque);
    let overloads = ["vec2", "vec3", "vec4"].map(|ty| {
        let definition = format!("{ty} $({sampler} s, {ty} p) {{ p.xy /= vec2(textureSize(s, 0)); return p; }}");
        lowering.helper("_from_texels", &definition)
    });
    let [name, ..] = overloads;
    name
}
