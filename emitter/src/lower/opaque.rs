//! Takes samplers and images out of structs, and flattens arrays of arrays of resources.
//!
//! Each opaque field becomes one flat array over all the arrays that it was in. A struct that is
//! passed to a function becomes its plain part, if it has one, and then each of those.

use std::collections::HashSet;

use super::{Lowering, Piece, vulkan_type_name};
use crate::link::leaves;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Expr, ExprId, ExprKind, Length, OpaqueParameter, Step, Storage, Symbol, SymbolId, Tree, Ty};

/// Whether Vulkan takes a variable of this type as it is.
fn is_flat(ty: &Ty) -> bool {
    !ty.has_opaque() || ty.is_counter() || (ty.structure().is_none() && ty.lengths().len() < 2)
}

fn is_nested_block_array(symbol: &Symbol) -> bool {
    let is_resource = matches!(symbol.qualifiers.storage, Storage::Uniform | Storage::Buffer);
    is_resource && symbol.block().is_some() && symbol.ty.lengths().len() > 1
}

pub(super) fn flatten(lowering: &mut Lowering) -> Result<(), Diagnostic> {
    let tree = lowering.tree;
    for parameter in &tree.opaque_parameters {
        if parameter.ty.is_counter() {
            return Err(tree.tokens[parameter.range.start]
                .error("an atomic counter cannot be a parameter: in Vulkan it is a member of a buffer")
                .of_kind(ErrorKind::Unsupported)
                .help("use the counter by its name inside the function"));
        }
        if !is_flat(&parameter.ty) {
            let expanded = parameters(lowering, parameter);
            lowering.out.edits.rewrite(parameter.range.clone(), &expanded);
        }
    }
    if tree.symbols.iter().all(|symbol| is_flat(&symbol.ty) && !is_nested_block_array(symbol)) {
        return Ok(());
    }
    let bases: HashSet<usize> = tree.exprs.iter().filter_map(Expr::base).map(|base| base.0).collect();
    for (index, expr) in tree.exprs.iter().enumerate() {
        if let (ExprKind::Length(array), Some(count)) = (&expr.kind, expr.index()) {
            let is_rewritten = |id: SymbolId| !is_flat(&tree[id].ty) || is_nested_block_array(&tree[id]);
            if tree.path(*array).is_some_and(|(id, _)| is_rewritten(id)) {
                lowering.out.edits.rewrite(expr.range.clone(), &count.to_string());
            }
        } else if let Some(ty @ (Ty::Struct(_) | Ty::Array(..) | Ty::Opaque(_))) = &expr.ty
            && let Some((id, steps)) = tree.path(ExprId(index))
        {
            if is_nested_block_array(&tree[id]) && ty == tree[id].ty.innermost() {
                let mut pieces = vec![lowering.out.names.symbol(id).into()];
                pieces.extend(flat_index(tree, &tree[id].ty.lengths(), &steps));
                lowering.out.edits.replace(expr.range.clone(), pieces);
            } else if ty.has_opaque() && !is_flat(&tree[id].ty) && !bases.contains(&index) {
                let pieces = arguments(lowering, expr, ty, id, &steps)?;
                lowering.out.edits.replace(expr.range.clone(), pieces);
            }
        }
    }
    Ok(())
}

fn parameters(lowering: &Lowering, OpaqueParameter { symbol, ty, .. }: &OpaqueParameter) -> String {
    let names = &lowering.out.names;
    let plain = ty.structure().filter(|_| !ty.is_all_opaque()).map(|definition| {
        let dimensions: String = ty.lengths().iter().map(|length| format!("[{}]", length.count())).collect();
        format!("{}{dimensions} {}", names.structure(definition), symbol.map_or("", |id| names.symbol(id)))
    });
    let opaque = leaves(ty).into_iter().map(|leaf| {
        let dimension = leaf.count().map(|count| format!("[{count}]")).unwrap_or_default();
        format!("{}{dimension} {}", vulkan_type_name(leaf.opaque), symbol.map_or("", |id| names.leaf(id, &leaf.fields)))
    });
    plain.into_iter().chain(opaque).collect::<Vec<_>>().join(", ")
}

/// What stands for `expr`, which reaches something of type `ty` from the variable `id`.
fn arguments<'a>(
    lowering: &Lowering<'_, 'a>,
    expr: &Expr,
    ty: &Ty<'a>,
    id: SymbolId,
    steps: &[Step<'a>],
) -> Result<Vec<Piece>, Diagnostic> {
    let tree = lowering.tree;
    let mut fields = Vec::new();
    let mut lengths = Vec::new();
    let mut level = &tree[id].ty;
    for step in steps {
        match (step, level) {
            (Step::Index(_), Ty::Array(element, length)) => {
                lengths.push(*length);
                level = element;
            }
            (Step::Field(name), Ty::Struct(definition)) => {
                fields.push(*name);
                level = definition.field(name).map_or(level, |(field, _)| &field.ty);
            }
            _ => {}
        }
    }
    let mut parts = Vec::new();
    if !ty.is_all_opaque() {
        parts.push(vec![Piece::Tokens(expr.range.clone())]);
    }
    for leaf in leaves(ty) {
        if !lengths.is_empty() && !leaf.lengths.is_empty() {
            return Err(tree
                .error(expr, "Vulkan cannot pass part of an array of arrays of samplers or images")
                .of_kind(ErrorKind::Unsupported)
                .help("pass one sampler at a time, or the whole uniform"));
        }
        let mut part = vec![lowering.out.names.leaf(id, &[&fields[..], &leaf.fields].concat()).into()];
        part.extend(flat_index(tree, &lengths, steps));
        parts.push(part);
    }
    if parts.len() > 1 && expr.has_effect {
        return Err(tree
            .error(expr, "the index of a struct with samplers may have a side effect, which would be repeated")
            .of_kind(ErrorKind::Unsupported)
            .help("work out the index in a statement of its own"));
    }
    Ok(parts.join(&Piece::from(", ")))
}

/// `[i]`, `[int(i) * 3 + int(j)]` and so on; nothing if no step is an index.
fn flat_index(tree: &Tree, lengths: &[Length], steps: &[Step]) -> Vec<Piece> {
    let indices = steps.iter().filter_map(|step| match step {
        Step::Index(index) => Some(Piece::Tokens(tree[*index].range.clone())),
        Step::Field(_) => None,
    });
    let terms = indices.zip(1..=lengths.len()).map(|(index, next)| {
        match lengths[next..].iter().map(|length| length.count()).reduce(u32::saturating_mul) {
            Some(stride) => vec!["int(".into(), index, Piece::Text(format!(") * {stride}"))],
            None if next > 1 => vec!["int(".into(), index, ")".into()],
            None => vec![index],
        }
    });
    let sum = terms.collect::<Vec<_>>().join(&Piece::from(" + "));
    if sum.is_empty() { sum } else { [vec!["[".into()], sum, vec!["]".into()]].concat() }
}
