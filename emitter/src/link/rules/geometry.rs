//! What a stage's layout demands of its arrays over the vertices, and of its streams.

use super::Checked;
use crate::front::glsl::ParsedStage;
use crate::reflection::Stage;
use crate::syntax::{Length, Storage, Token, Ty};

/// `GL_MAX_VERTEX_STREAMS`.
const STREAMS: u32 = 4;

const INPUT_PRIMITIVES: [(&str, u32); 5] =
    [("points", 1), ("lines", 2), ("triangles", 3), ("lines_adjacency", 4), ("triangles_adjacency", 6)];

pub(super) fn check(stage: &ParsedStage) -> Checked {
    match stage.stage {
        Stage::Geometry => array_sizes(stage, Storage::In).and_then(|()| streams(stage)),
        Stage::TessellationControl => array_sizes(stage, Storage::Out),
        _ => Ok(()),
    }
}

/// The layout that says how many vertices come in or go out, and their number.
fn vertices<'s, 'a>(stage: &'s ParsedStage<'a>, storage: Storage) -> Option<(&'s Token<'a>, u32)> {
    let mut layouts = stage.tree.stage_layouts.iter().filter(|(_, found)| found.storage == storage);
    layouts.find_map(|(at, found)| {
        let primitive = INPUT_PRIMITIVES.iter().find(|(name, _)| found.has_layout(name));
        Some((at, primitive.map(|(_, count)| *count).or(found.value("vertices"))?))
    })
}

/// These arrays are printed as `[]`, so glslang would not see a wrong size.
fn array_sizes(stage: &ParsedStage, storage: Storage) -> Checked {
    let Some((layout, vertices)) = vertices(stage, storage) else { return Ok(()) };
    for (_, symbol) in stage.tree.interface().filter(|(_, symbol)| symbol.qualifiers.storage == storage) {
        if let Ty::Array(_, Length::Known(count)) = symbol.ty
            && count != vertices
            && symbol.is_per_vertex(stage.stage)
        {
            let message = format!("`{}` has {count} elements, for {vertices} vertices", symbol.name.text);
            return Err(symbol.name.conflict(layout, message));
        }
    }
    Ok(())
}

fn streams(stage: &ParsedStage) -> Checked {
    let tree = &stage.tree;
    let makes_points = tree.has_stage_layout(Storage::Out, "points");
    for (name, call, arguments) in tree.builtin_calls() {
        let ("EmitStreamVertex" | "EndStreamPrimitive", &[stream]) = (name, arguments) else { continue };
        let message = match tree[stream].index() {
            None | Some(STREAMS..) => format!("a stream must be a constant from 0 to {}", STREAMS - 1),
            Some(1..) if !makes_points => "a stream other than 0 needs `layout(points) out;`".to_owned(),
            Some(_) => continue,
        };
        return Err(tree.error(call, message));
    }
    Ok(())
}
