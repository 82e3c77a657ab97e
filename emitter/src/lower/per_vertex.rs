//! Settles the members of the built-in block `gl_PerVertex`, which neighbouring stages must agree on.

use std::ops::Range;

use super::gl_names::CLIP_VERTEX;
use crate::GlState;
use crate::front::glsl::ParsedStage;
use crate::reflection::Stage;
use crate::syntax::{ExprKind, Length, Storage, Ty};

/// `gl_MaxClipDistances` and `gl_MaxCullDistances`.
const MAX_DISTANCES: u32 = 8;

/// The members beside `gl_Position`. An array that is absent has length 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PerVertex {
    pub point_size: bool,
    pub clip: u32,
    pub cull: u32,
}

impl PerVertex {
    fn of(stage: &ParsedStage, storage: Storage) -> Self {
        let [point_size, clip, cull] =
            ["gl_PointSize", "gl_ClipDistance", "gl_CullDistance"].map(|name| length(stage, name, storage));
        let is_requalified = stage.tree.redeclared.iter().any(|field| field.name.text == "gl_PointSize");
        Self { point_size: point_size > 0 || is_requalified, clip, cull }
    }

    fn union(self, other: Self) -> Self {
        let point_size = self.point_size || other.point_size;
        Self { point_size, clip: self.clip.max(other.clip), cull: self.cull.max(other.cull) }
    }

    fn if_clipping(self) -> Option<Self> {
        (self.clip > 0 || self.cull > 0).then_some(self)
    }
}

/// The length that a stage's code gives a member, 1 if it is no array. A declaration alone gives none.
fn length(stage: &ParsedStage, name: &str, storage: Storage) -> u32 {
    let tree = &stage.tree;
    let is_array = |range: &Range<usize>| {
        let is_input = stage.stage == Stage::Fragment || tree.tokens[range.start].text == "gl_in";
        tree.tokens[range.end - 1].text == name && is_input == (storage == Storage::In)
    };
    let needs = tree.exprs.iter().filter_map(|expr| match expr.kind {
        ExprKind::Index { base, index } if is_array(&tree[base].range) => {
            Some(tree[index].index().map_or(MAX_DISTANCES, |at| at.saturating_add(1)))
        }
        ExprKind::Name(_) | ExprKind::Field(_) => is_array(&expr.range).then_some(1),
        _ => None,
    });
    let declared = tree.redeclared.iter().find_map(|field| match field.ty {
        Ty::Array(_, Length::Known(count)) if field.name.text == name && field.qualifiers.storage == storage => {
            Some(count)
        }
        _ => None,
    });
    needs.max().map_or(0, |needed| declared.unwrap_or(needed))
}

/// The `gl_ClipPlane`s whose distances the last vertex-processing stage must work out, as a mask.
pub(super) fn user_clip_planes(stage: &ParsedStage, state: GlState) -> u8 {
    let writes_vertex = stage.tree.global(CLIP_VERTEX).is_some_and(|id| stage.tree[id].used);
    let planes = state.clip_planes.unwrap_or(if writes_vertex { u8::MAX } else { 0 });
    if planes == 0 || PerVertex::of(stage, Storage::Out).clip > 0 { 0 } else { planes }
}

/// For each stage, what comes in and what goes out.
pub(super) fn blocks(stages: &[ParsedStage], state: GlState) -> Vec<[Option<PerVertex>; 2]> {
    let own: Vec<_> =
        stages.iter().map(|stage| [Storage::In, Storage::Out].map(|storage| PerVertex::of(stage, storage))).collect();
    let mut blocks: Vec<_> = own.iter().map(|sides| sides.map(PerVertex::if_clipping)).collect();
    // Unused members would count against the few inputs that a geometry stage may have.
    for index in (1..stages.len()).filter(|&index| stages[index].stage != Stage::Fragment) {
        let shared = Some(own[index - 1][1].union(own[index][0]));
        (blocks[index - 1][1], blocks[index][0]) = (shared, shared);
    }
    if let Some(last) = super::last_vertex_stage(stages) {
        let planes = u8::BITS - user_clip_planes(&stages[last], state).leading_zeros();
        blocks[last][1] = own[last][1].union(PerVertex { point_size: true, clip: planes, cull: 0 }).if_clipping();
    }
    blocks
}
