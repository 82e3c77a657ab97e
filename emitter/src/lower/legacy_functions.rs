//! Turns calls of built-in functions that Vulkan GLSL lacks into calls of those that it has.

use std::collections::HashSet;

use super::Edits;
use crate::DepthTextureMode;
use crate::syntax::Tree;

/// What the name of a texture function may start with.
const TEXTURE_TARGETS: [&str; 7] = ["1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube"];

/// What may follow the target, and the function that serves all targets.
const TEXTURE_FORMS: [(&str, &str); 6] = [
    ("", "texture"),
    ("Proj", "textureProj"),
    ("Lod", "textureLod"),
    ("ProjLod", "textureProjLod"),
    ("Grad", "textureGrad"),
    ("ProjGrad", "textureProjGrad"),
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
    ("texelFetchBuffer", "texelFetch", ""),
];

/// GLSL 4.40 defines these to return zero, and Mesa always has.
const NOISE: [(&str, &str); 4] = [("noise1", "float"), ("noise2", "vec2"), ("noise3", "vec3"), ("noise4", "vec4")];

/// The modern name of a texture function, or else the name itself.
pub(super) fn modern_name(name: &str) -> &str {
    let unsuffixed = name.trim_end_matches("ARB").trim_end_matches("EXT");
    let form = unsuffixed.strip_prefix("texture").or(unsuffixed.strip_prefix("shadow"));
    let form = form.and_then(|rest| TEXTURE_TARGETS.iter().find_map(|target| rest.strip_prefix(target)));
    TEXTURE_FORMS.iter().find(|entry| Some(entry.0) == form).map_or(name, |entry| entry.1)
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
