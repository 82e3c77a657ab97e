//! Replaces the built-in variables whose name or meaning differs in Vulkan.

use super::Lowering;
use super::gl_names::{BASE_VERTEX, DRAW_IS_INDEXED, FRAMEBUFFER_HEIGHT};
use super::state::frag_coord_layout;
use crate::front::glsl::COLORS;
use crate::reflection::Stage;
use crate::syntax::{BATCH_SIZE, ExprKind, Language};

const DRAW_PARAMETERS: Option<&str> = Some("GL_ARB_shader_draw_parameters");
const VOTE: Option<&str> = Some("GL_ARB_shader_group_vote");

/// OpenGL's name, what stands for it, and the extension which that needs.
const REPLACED: [(&str, &str, Option<&str>); 10] = [
    ("gl_VertexID", "gl_VertexIndex", None),
    ("gl_InstanceID", "(gl_InstanceIndex - gl_BaseInstanceARB)", DRAW_PARAMETERS),
    ("gl_InstanceIDARB", "(gl_InstanceIndex - gl_BaseInstanceARB)", DRAW_PARAMETERS),
    ("gl_BaseInstance", "gl_BaseInstanceARB", DRAW_PARAMETERS),
    ("gl_DrawID", "gl_DrawIDARB", DRAW_PARAMETERS),
    ("gl_FragDepthEXT", "gl_FragDepth", None),
    // Targets are drawn bottom-up, and a point's coordinates run from its top.
    ("gl_PointCoord", "vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y)", None),
    ("anyInvocation", "anyInvocationARB", VOTE),
    ("allInvocations", "allInvocationsARB", VOTE),
    ("allInvocationsEqual", "allInvocationsEqualARB", VOTE),
];

pub(super) fn replace(lowering: &mut Lowering, batch_size: u32) {
    let frag_coord = frag_coord(lowering);
    let is_indexed = lowering.global_name(DRAW_IS_INDEXED).unwrap_or_default();
    let is_shader = lowering.language == Language::Shader;
    let out = &mut lowering.out;
    for (at, token) in lowering.tree.builtins() {
        match (token.text, &frag_coord) {
            ("gl_FragCoord", Some(adjusted)) => out.edits.respell(at, adjusted),
            ("gl_InstanceID", _) if is_shader => out.edits.respell(at, "gl_InstanceIndex"),
            (BATCH_SIZE, _) if is_shader => out.edits.respell(at, &batch_size.to_string()),
            ("gl_Layer" | "gl_ViewportIndex", _)
                if lowering.stage.precedes_rasterizer() && lowering.stage != Stage::Geometry =>
            {
                out.extensions.insert("GL_ARB_shader_viewport_layer_array");
            }
            // In a draw without indices OpenGL gives 0, and Vulkan the first vertex.
            (name, _) if BASE_VERTEX.contains(&name) => {
                out.edits.respell(at, &format!("({is_indexed} ? gl_BaseVertexARB : 0)"));
                out.extensions.extend(DRAW_PARAMETERS);
            }
            (name, _) => {
                if let Some(&(_, replacement, extension)) = REPLACED.iter().find(|entry| entry.0 == name) {
                    out.edits.respell(at, replacement);
                    out.extensions.extend(extension);
                }
            }
        }
    }
    if lowering.stage == Stage::Fragment {
        choose_side(lowering);
    }
}

/// What stands for `gl_FragCoord`, if a layout qualifier moves it.
fn frag_coord(lowering: &Lowering) -> Option<String> {
    let height = lowering.global_name(FRAMEBUFFER_HEIGHT);
    let flipped = height.map(|height| format!("vec4(gl_FragCoord.x, {height} - gl_FragCoord.y, gl_FragCoord.zw)"));
    if !frag_coord_layout(lowering.tree, "pixel_center_integer") {
        return flipped;
    }
    Some(format!("({} - vec4(0.5, 0.5, 0.0, 0.0))", flipped.as_deref().unwrap_or("gl_FragCoord")))
}

/// With two-sided colour, makes `gl_Color` that of the side which faces the viewer.
fn choose_side(lowering: &mut Lowering) {
    let tree = lowering.tree;
    for [name, _, back] in COLORS {
        let (Some(front), Some(back)) = (tree.global(name), lowering.global_name(back)) else { continue };
        for expr in tree.exprs.iter().filter(|expr| matches!(expr.kind, ExprKind::Name(Some(id)) if id == front)) {
            lowering.out.edits.wrap(expr.range.clone(), "(gl_FrontFacing ? ", &format!(" : {back})"));
        }
    }
}
