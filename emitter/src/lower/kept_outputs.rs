//! Keeps a geometry stage's outputs from one vertex to the next.
//!
//! GLSL leaves them undefined after `EmitVertex`. OpenGL's drivers keep them and shaders count on that, as when they
//! set `gl_Layer` once for a triangle; NVIDIA's Vulkan driver does not.

use super::{Lowering, Names};
use crate::syntax::{Storage, SymbolKind, Ty};

const BUILT_INS: [(&str, &str); 5] = [
    ("vec4", "gl_Position"),
    ("float", "gl_PointSize"),
    ("int", "gl_Layer"),
    ("int", "gl_ViewportIndex"),
    ("int", "gl_PrimitiveID"),
];

/// A scalar, vector or matrix among the outputs.
struct Output {
    ty: String,
    place: String,
}

/// Declares a copy of each output. Gives the statements that fill the copies, and those that put them back.
pub(super) fn declare(lowering: &mut Lowering) -> [Vec<String>; 2] {
    let mut saves = Vec::new();
    let mut restores = Vec::new();
    for (number, Output { ty, place }) in outputs(lowering).into_iter().enumerate() {
        let copy = lowering.out.names.fresh(&format!("_kept{number}"));
        lowering.out.trailer.push(format!("{ty} {copy};"));
        saves.push(format!("{copy} = {place};"));
        restores.push(format!("{place} = {copy};"));
    }
    [saves, restores]
}

fn outputs(Lowering { tree, out, .. }: &Lowering) -> Vec<Output> {
    let named = BUILT_INS.into_iter().filter(|(_, name)| tree.builtins().any(|(_, token)| token.text == *name));
    let mut outputs: Vec<_> = named.map(|(ty, name)| Output { ty: ty.into(), place: name.into() }).collect();
    let distances = out.per_vertex[1].map_or([0; 2], |block| [block.clip, block.cull]);
    for (name, count) in ["gl_ClipDistance", "gl_CullDistance"].into_iter().zip(distances) {
        outputs.extend((0..count).map(|index| Output { ty: "float".into(), place: format!("{name}[{index}]") }));
    }
    for (id, symbol) in tree.interface().filter(|(_, symbol)| symbol.qualifiers.storage == Storage::Out) {
        let variables = match symbol.block() {
            Some(block) if symbol.kind == (SymbolKind::Block { has_instance: false }) => {
                (0..block.fields.len()).map(|index| id.member(index)).collect()
            }
            _ => vec![id],
        };
        for id in variables.into_iter().filter(|&id| tree[id].used) {
            add_parts(out.names.symbol(id).into(), &tree[id].ty, &out.names, &mut outputs);
        }
    }
    outputs
}

fn add_parts(place: String, ty: &Ty, names: &Names, outputs: &mut Vec<Output>) {
    match ty {
        Ty::Array(element, length) => {
            (0..length.count()).for_each(|index| add_parts(format!("{place}[{index}]"), element, names, outputs));
        }
        Ty::Struct(definition) => {
            for field in &definition.fields {
                add_parts(format!("{place}.{}", names.member(field.name.text)), &field.ty, names, outputs);
            }
        }
        _ => outputs.push(Output { ty: ty.to_string(), place }),
    }
}
