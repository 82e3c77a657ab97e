//! Turns calls of built-in functions that Vulkan GLSL lacks into calls of those that it has.

use std::collections::HashSet;

use super::Edits;
use crate::DepthTextureMode;
use crate::syntax::Tree;

/// An old texture function is named by a family, a target and a form: `texture` `2D` `Proj`.
const TEXTURE_TARGETS: [&str; 8] = ["1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube", "Buffer"];

/// A family, a form, and the function that serves all targets. `shadow` has the forms of `texture`.
const TEXTURE_FORMS: [(&str, &str, &str); 15] = [
    ("texture", "", "texture"),
    ("texture", "Proj", "textureProj"),
    ("texture", "Lod", "textureLod"),
    ("texture", "ProjLod", "textureProjLod"),
    ("texture", "Grad", "textureGrad"),
    ("texture", "ProjGrad", "textureProjGrad"),
    ("texture", "Offset", "textureOffset"),
    ("texture", "ProjOffset", "textureProjOffset"),
    ("texture", "LodOffset", "textureLodOffset"),
    ("texture", "ProjLodOffset", "textureProjLodOffset"),
    ("texture", "GradOffset", "textureGradOffset"),
    ("texture", "ProjGradOffset", "textureProjGradOffset"),
    ("textureSize", "", "textureSize"),
    ("texelFetch", "", "texelFetch"),
    ("texelFetch", "Offset", "texelFetchOffset"),
];

/// A function, its replacement, and any arguments to add. A counter is a `uint` in a buffer.
const RENAMED: [(&str, &str, &str); 15] = [
    ("textureQueryLOD", "textureQueryLod", ""),
    ("atomicCounter", "atomicAdd", ", 0u"),
    ("atomicCounterIncrement", "atomicAdd", ", 1u"),
    ("atomicCounterDecrement", "atomicAdd", ", ~0u"),
    ("atomicCounterAdd", "atomicAdd", ""),
    ("atomicCounterSubtract", "atomicAdd", ""),
    ("atomicCounterMin", "atomicMin", ""),
    ("atomicCounterMax", "atomicMax", ""),
    ("atomicCounterAnd", "atomicAnd", ""),
    ("atomicCounterOr", "atomicOr", ""),
    ("atomicCounterXor", "atomicXor", ""),
    ("atomicCounterExchange", "atomicExchange", ""),
    ("atomicCounterCompSwap", "atomicCompSwap", ""),
    ("memoryBarrierAtomicCounter", "memoryBarrierBuffer", ""),
    ("truncate", "trunc", ""),
];

/// GLSL 4.40 defines these to return zero, and Mesa always has.
const NOISE: [(&str, &str); 4] = [("noise1", "float"), ("noise2", "vec2"), ("noise3", "vec3"), ("noise4", "vec4")];

/// The modern name of a texture function, or else the name itself.
pub(super) fn modern_name(name: &str) -> &str {
    if !name.starts_with("tex") && !name.starts_with("shadow") {
        return name;
    }
    let unsuffixed = name.trim_end_matches("ARB").trim_end_matches("EXT");
    let Some((family, form)) = TEXTURE_TARGETS.iter().find_map(|target| unsuffixed.split_once(target)) else {
        return name;
    };
    let family = if family == "shadow" { "texture" } else { family };
    TEXTURE_FORMS.iter().find(|entry| (entry.0, entry.1) == (family, form)).map_or(name, |entry| entry.2)
}

/// Gives the names that it has brought into the code.
pub(super) fn rename<'a>(tree: &Tree<'a>, depth_mode: DepthTextureMode, edits: &mut Edits) -> HashSet<&'a str> {
    let mut introduced = HashSet::new();
    for (name, call, arguments) in tree.builtin_calls() {
        let (callee, close) = (call.range.start, call.range.end - 1);
        let mut modern = modern_name(name);
        if let Some(&(old, new, extra)) = RENAMED.iter().find(|entry| entry.0 == name.trim_end_matches("ARB")) {
            modern = new;
            edits.wrap(close..close + 1, extra, "");
            match (old, arguments) {
                // Unlike the others, it returns the new value.
                ("atomicCounterDecrement", _) => edits.wrap(call.range.clone(), "(", " - 1u)"),
                ("atomicCounterSubtract", &[_, amount]) => edits.wrap(tree[amount].range.clone(), "-(", ")"),
                _ => {}
            }
        } else if let Some((_, result)) = NOISE.iter().find(|entry| entry.0 == name) {
            edits.respell(callee, "");
            edits.wrap(call.range.clone(), "(", &format!(", {result}(0.0))"));
        }
        if modern != name {
            edits.respell(callee, modern);
            introduced.insert(modern);
            // On the desktop the comparison comes back as a texel.
            if name.starts_with("shadow") && !name.ends_with("EXT") {
                let (before, after) = match depth_mode {
                    DepthTextureMode::Luminance => ("vec4(vec3(", "), 1.0)"),
                    DepthTextureMode::Intensity => ("vec4(", ")"),
                    DepthTextureMode::Alpha => ("vec4(0.0, 0.0, 0.0, ", ")"),
                    DepthTextureMode::Red => ("vec4(", ", 0.0, 0.0, 1.0)"),
                };
                edits.wrap(call.range.clone(), before, after);
            }
        }
    }
    introduced
}
