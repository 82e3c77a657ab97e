//! Sizes the global arrays that are declared `[]`, from the indices that the code uses.

use std::collections::BTreeMap;

use crate::source::Diagnostic;
use crate::syntax::{ExprKind, Field, Length, Step, Struct, SymbolId, SymbolKind, Tree, Ty};

/// The built-in arrays that may have any index without a declared size, and the size that they then have.
const BUILTIN_ARRAYS: [&str; 3] = ["gl_TexCoord", "gl_in_TexCoord", "gl_FragData"];
const BUILTIN_LENGTH: u32 = 8;

pub(super) fn infer(tree: &mut Tree) -> Result<(), Diagnostic> {
    // By variable and the way from it to the array, where `None` is an index.
    let mut needed: BTreeMap<(SymbolId, Vec<Option<&str>>), u32> = BTreeMap::new();
    for expr in &tree.exprs {
        let ExprKind::Index { base, index } = expr.kind else { continue };
        let Some(Ty::Array(_, Length::Open(_))) = tree[base].ty else { continue };
        let Some((id, steps)) = tree.path(base) else { continue };
        let symbol = &tree[id];
        let is_builtin = BUILTIN_ARRAYS.contains(&symbol.name.text);
        let length = tree[index].index().map_or(if is_builtin { BUILTIN_LENGTH } else { 0 }, |at| at.saturating_add(1));
        if is_builtin && length > BUILTIN_LENGTH {
            return Err(tree.error(expr, format!("`{}` has only {BUILTIN_LENGTH} elements", symbol.name.text)));
        }
        let steps = steps.into_iter().map(|step| if let Step::Field(name) = step { Some(name) } else { None });
        let key = match symbol.kind {
            SymbolKind::Member(block) => (block, [Some(symbol.name.text)].into_iter().chain(steps).collect()),
            _ => (id, steps.collect()),
        };
        let entry = needed.entry(key).or_default();
        *entry = length.max(*entry);
    }
    for ((id, steps), length) in needed {
        tree.symbols[id.0].ty = grown(&tree[id].ty, &steps, length);
    }
    // Stages may redeclare `gl_TexCoord` with different sizes.
    for symbol in tree.symbols.iter_mut().filter(|symbol| BUILTIN_ARRAYS.contains(&symbol.name.text)) {
        let mut lengths = symbol.ty.lengths();
        lengths.last_mut().into_iter().for_each(|length| *length = Length::Open(length.count()));
        symbol.ty = symbol.ty.innermost().clone().arrays(&lengths);
    }
    Ok(())
}

fn grown<'a>(ty: &Ty<'a>, steps: &[Option<&str>], needed: u32) -> Ty<'a> {
    match (ty, steps) {
        (Ty::Array(element, Length::Open(length)), []) => Ty::Array(element.clone(), Length::Open(needed.max(*length))),
        (Ty::Array(element, length), [None, rest @ ..]) => grown(element, rest, needed).array(*length),
        (Ty::Struct(definition), [Some(name), rest @ ..]) => {
            let fields = definition.fields.iter().map(|field| match field.name.text == *name {
                true => Field { ty: grown(&field.ty, rest, needed), ..field.clone() },
                false => field.clone(),
            });
            Ty::Struct(Struct::new(definition.name, fields.collect()))
        }
        _ => ty.clone(),
    }
}
