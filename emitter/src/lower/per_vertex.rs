//! Sizes `gl_ClipDistance` and `gl_CullDistance`, which neighbouring stages must agree on.

use std::ops::Range;

use super::state::CLIP_VERTEX;
use crate::GlState;
use crate::front::glsl::ParsedStage;
use crate::reflection::Stage;
use crate::syntax::{ExprKind, Length, Storage, Ty};

/// `gl_MaxClipDistances` and `gl_MaxCullDistances`.
const MAX_DISTANCES: u32 = 8;

/// The lengths of the two arrays; 0 for one that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Distances {
    pub clip: u32,
    pub cull: u32,
}

impl Distances {
    fn of(stage: &ParsedStage, storage: Storage) -> Self {
        Self { clip: length(stage, "gl_ClipDistance", storage), cull: length(stage, "gl_CullDistance", storage) }
    }

    fn max(self, other: Self) -> Self {
        Self { clip: self.clip.max(other.clip), cull: self.cull.max(other.cull) }
    }
}

/// The length that a stage's code gives one of the arrays. A declaration alone gives none.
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
    if planes == 0 || Distances::of(stage, Storage::Out).clip > 0 { 0 } else { planes }
}

/// For each stage, what comes in and what goes out.
pub(super) fn distances(stages: &[ParsedStage], state: GlState) -> Vec<[Distances; 2]> {
    let own = |stage| [Distances::of(stage, Storage::In), Distances::of(stage, Storage::Out)];
    let mut all: Vec<[Distances; 2]> = stages.iter().map(own).collect();
    for index in 1..stages.len() {
        if stages[index].stage != Stage::Fragment {
            let shared = all[index - 1][1].max(all[index][0]);
            (all[index - 1][1], all[index][0]) = (shared, shared);
        }
    }
    if let Some(last) = super::last_vertex_stage(stages) {
        let planes = u8::BITS - user_clip_planes(&stages[last], state).leading_zeros();
        all[last][1].clip = all[last][1].clip.max(planes);
    }
    all
}
