//! Adds what OpenGL does between stages, to run after `main` or before each emitted vertex.
//!
//! The user's `main` is called from a new one, so it may return wherever it likes.

use super::gl_names::{CLIP_PLANE, CLIP_VERTEX, FRAG_COLOR, FRAG_DATA};
use super::per_vertex::user_clip_planes;
use super::{Lowering, kept_outputs};
use crate::ClipDepth;
use crate::front::glsl::COLORS;
use crate::reflection::Stage;
use crate::source::Diagnostic;
use crate::syntax::Storage;

pub(super) fn add(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let main = lowering.source.main()?;
    let statements = if lowering.is_last { vertex_statements(lowering) } else { frag_data_copies(lowering) };
    if lowering.stage == Stage::Geometry {
        around_each_vertex(lowering, statements);
    } else if !statements.is_empty() {
        let call = format!("{}();", lowering.out.names.rename(main, "_main"));
        define(lowering, "main", [call].into_iter().chain(statements));
    }
    Ok(())
}

fn define(lowering: &mut Lowering, name: &str, statements: impl Iterator<Item = String>) {
    let trailer = &mut lowering.out.trailer;
    trailer.extend([String::new(), format!("void {name}() {{")]);
    trailer.extend(statements.map(|statement| format!("    {statement}")));
    trailer.push("}".to_owned());
}

fn around_each_vertex(lowering: &mut Lowering, statements: Vec<String>) {
    let finish = lowering.helper("_finish_vertex", "void $();");
    let resume = lowering.helper("_next_vertex", "void $();");
    let [saves, restores] = kept_outputs::declare(lowering);
    define(lowering, &finish, saves.into_iter().chain(statements));
    define(lowering, &resume, restores.into_iter());
    for (_, call, _) in lowering.tree.builtin_calls().filter(|call| matches!(call.0, "EmitVertex" | "EmitStreamVertex"))
    {
        lowering.out.edits.wrap(call.range.clone(), &format!("({finish}(), "), &format!(", {resume}())"));
    }
}

fn frag_data_copies(lowering: &Lowering) -> Vec<String> {
    let (array, color) = (lowering.global_name(FRAG_DATA), lowering.global_name(FRAG_COLOR));
    let copies = lowering.tree.interface().filter_map(|(id, symbol)| {
        let index = symbol.name.text.strip_prefix(FRAG_DATA)?;
        let value = array.as_ref().map(|array| format!("{array}{index}")).or_else(|| color.clone())?;
        Some(format!("{} = {value};", lowering.out.names.symbol(id)))
    });
    copies.collect()
}

fn vertex_statements(lowering: &mut Lowering) -> Vec<String> {
    let mut statements = Vec::new();
    for color in COLORS.iter().flat_map(|color| &color[1..]) {
        if let Some(color) = lowering.global_name(color) {
            let saturate = lowering.helper("_saturate", "vec4 $(vec4 color) { return clamp(color, 0.0, 1.0); }");
            statements.push(format!("{color} = {saturate}({color});"));
        }
    }
    statements.extend(clip_distances(lowering));
    if lacks_point_size(lowering) {
        statements.push("gl_PointSize = 1.0;".to_owned());
    }
    if lowering.options.clip_depth == ClipDepth::Remap {
        statements.push("gl_Position.z = (gl_Position.z + gl_Position.w) * 0.5;".to_owned());
    }
    statements
}

/// Vulkan clips by every distance that is written, so a disabled one is made harmless.
fn clip_distances(lowering: &mut Lowering) -> Vec<String> {
    let state = lowering.options.gl_state;
    let (computed, enabled) = (user_clip_planes(lowering.source, state), state.clip_planes.unwrap_or(u8::MAX));
    let vertex = lowering.tree.global(CLIP_VERTEX).filter(|&id| lowering.tree[id].used);
    let vertex = vertex.map_or("gl_Position", |id| lowering.out.names.symbol(id)).to_owned();
    let planes = lowering.global_name(CLIP_PLANE).unwrap_or_default();
    let distances = (0..lowering.out.per_vertex[1].map_or(0, |block| block.clip.min(u8::BITS))).filter_map(|index| {
        let distance = if computed >> index & 1 == 1 {
            let distance =
                lowering.helper("_distance", "float $(vec4 plane, vec4 point) { return dot(plane, point); }");
            format!("{distance}({planes}[{index}], {vertex})")
        } else if enabled >> index & 1 == 1 {
            return None;
        } else if lowering.distances_are_read {
            format!("gl_ClipDistance[{index}] > 0.0 ? gl_ClipDistance[{index}] : 0.0")
        } else {
            "0.0".to_owned()
        };
        Some(format!("gl_ClipDistance[{index}] = {distance};"))
    });
    distances.collect()
}

fn lacks_point_size(lowering: &Lowering) -> bool {
    let tree = lowering.tree;
    let makes_points = match lowering.stage {
        Stage::Geometry => tree.has_stage_layout(Storage::Out, "points"),
        Stage::TessellationEvaluation => tree.has_stage_layout(Storage::In, "point_mode"),
        _ => lowering.options.draws_points,
    };
    makes_points && !tree.builtins().any(|(_, token)| token.text == "gl_PointSize")
}
