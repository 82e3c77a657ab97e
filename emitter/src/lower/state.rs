//! Declares the inputs and outputs that stand for OpenGL's state, for the linker to number.

use std::collections::BTreeSet;

use super::gl_names::{BASE_VERTEX, CLIP_PLANE, DRAW_IS_INDEXED, FRAG_COLOR, FRAG_DATA, FRAMEBUFFER_HEIGHT};
use super::per_vertex;
use crate::GlState;
use crate::front::glsl::{COLORS, ParsedStage};
use crate::reflection::{Scalar, Stage};
use crate::syntax::{Constant, ExprKind, Length, Qualifiers, Storage, Store, Symbol, SymbolKind, Token, Tree, Ty};

const VEC4: Ty = Ty::vector(Scalar::F32, 4);

pub(super) fn declare<'a>(store: &'a Store, stage: &mut ParsedStage<'a>, is_last: bool, state: GlState) {
    if is_last {
        clip_planes(stage, state);
    }
    if stage.tree.builtins().any(|(_, token)| BASE_VERTEX.contains(&token.text)) {
        let ty = Ty::vector(Scalar::Bool, 1);
        let value = Constant { ty: ty.clone(), values: [1.0].into() };
        add(&mut stage.tree, DRAW_IS_INDEXED, ty, Storage::Uniform).value = Some(value);
    }
    if stage.stage == Stage::Fragment {
        let tree = &mut stage.tree;
        if frag_coord_layout(tree, "origin_upper_left") {
            add(tree, FRAMEBUFFER_HEIGHT, Ty::vector(Scalar::F32, 1), Storage::Uniform);
        }
        let broadcast = 1..=tree.global(FRAG_COLOR).map_or(0, |_| state.extra_draw_buffers.min(7).into());
        for index in reached_frag_data(tree).into_iter().chain(broadcast) {
            let output = add(tree, store.text(&format!("{FRAG_DATA}[{index}]")), VEC4, Storage::Out);
            output.qualifiers.set("location", Some(index));
        }
        color_interpolation(tree, state);
    }
}

pub(super) fn frag_coord_layout(tree: &Tree, layout: &str) -> bool {
    tree.redeclared.iter().any(|field| field.name.text == "gl_FragCoord" && field.qualifiers.has_layout(layout))
}

fn add<'t, 'a>(tree: &'t mut Tree<'a>, name: &'a str, ty: Ty<'a>, storage: Storage) -> &'t mut Symbol<'a> {
    let index = tree.symbols.len();
    tree.symbols.push(Symbol {
        name: Token { text: name, ..tree.tokens[0] },
        kind: SymbolKind::Variable,
        ty,
        qualifiers: Qualifiers { storage, ..Qualifiers::default() },
        global: true,
        value: None,
        is_rounded: false,
        used: true,
        clashes: false,
    });
    &mut tree.symbols[index]
}

fn clip_planes(stage: &mut ParsedStage, state: GlState) {
    if per_vertex::user_clip_planes(stage, state) != 0 && stage.tree.global(CLIP_PLANE).is_none() {
        let ty = VEC4.array(Length::Known(8));
        let value = Constant { ty: ty.clone(), values: [0.0; 32].into() };
        add(&mut stage.tree, CLIP_PLANE, ty, Storage::Uniform).value = Some(value);
    }
}

/// The elements of `gl_FragData` that the code can reach.
fn reached_frag_data(tree: &Tree) -> BTreeSet<u32> {
    let Some(array) = tree.global(FRAG_DATA) else { return BTreeSet::new() };
    let is_array = |kind: &ExprKind| matches!(kind, ExprKind::Name(Some(id)) if *id == array);
    let constant_indices = tree.exprs.iter().filter_map(|expr| match expr.kind {
        ExprKind::Index { base, index } if is_array(&tree[base].kind) => tree[index].index(),
        _ => None,
    });
    let indices: Vec<u32> = constant_indices.collect();
    match tree.exprs.iter().filter(|expr| is_array(&expr.kind)).count() {
        uses if uses == indices.len() => indices.into_iter().collect(),
        _ => (0..8).collect(),
    }
}

/// The shade model decides, unless a redeclaration does. Both sides interpolate alike.
fn color_interpolation(tree: &mut Tree, state: GlState) {
    for [name, _, back] in COLORS {
        let Some(front) = tree.global(name) else { continue };
        let qualifiers = &mut tree.symbols[front.0].qualifiers;
        if state.flat_shading && !qualifiers.has("smooth") && !qualifiers.has("noperspective") {
            qualifiers.add("flat");
        }
        if let Some(back) = tree.global(back) {
            tree.symbols[back.0].qualifiers = tree[front].qualifiers.clone();
        }
    }
}
