//! Makes a call read its arguments from left to right, as GLSL says.
//!
//! glslang reads a variable that is passed to a function only after evaluating all the other
//! arguments, so `f(seed, next_random())` would see the new seed. Where a later argument can
//! write the variable, this turns it into a value, which is read in its turn.
//!
//! And where an `out` argument needs a conversion, glslang works out its indices after the call,
//! which may have changed them. This saves them first.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::{Lowering, Piece};
use crate::syntax::{Expr, ExprId, ExprKind, Role, SymbolId, Tree};

/// The name and arguments of a call of one of the user's functions.
fn user_call<'t, 'a>(tree: &'t Tree<'a>, expr: &'t Expr) -> Option<(&'a str, &'t [ExprId])> {
    match (&expr.kind, tree.roles[expr.range.start]) {
        (ExprKind::Call(arguments), Role::Symbol(id)) if tree[id].is_function() => {
            Some((tree[id].name.text, arguments))
        }
        _ => None,
    }
}

/// Each variable that the code writes, and at which token.
fn writes(tree: &Tree) -> BTreeSet<(SymbolId, usize)> {
    let mut targets = Vec::new();
    for expr in &tree.exprs {
        if let ExprKind::Write(target) = expr.kind {
            targets.push(target);
        } else if let Some((name, arguments)) = user_call(tree, expr) {
            let written = (0..arguments.len()).filter(|&index| tree.written_parameters.contains_key(&(name, index)));
            targets.extend(written.map(|index| arguments[index]));
        }
    }
    targets.into_iter().filter_map(|target| Some((tree.path(target)?.0, tree[target].range.start))).collect()
}

pub(super) fn preserve(lowering: &mut Lowering) {
    let tree = lowering.tree;
    let writes = writes(tree);
    let is_main = |range: &Range<usize>| tree.tokens.get(range.start + 1).is_some_and(|name| name.text == "main");
    let main = tree.items.iter().rev().map(|item| item.range.clone()).find(is_main).unwrap_or_default();
    let written_by_functions: HashSet<SymbolId> =
        writes.iter().filter(|(id, at)| tree[*id].global && !main.contains(at)).map(|(id, _)| *id).collect();
    for call in &tree.exprs {
        let Some((name, arguments)) = user_call(tree, call) else { continue };
        save_indices(lowering, call, name, arguments);
        let last_effect = arguments.iter().rposition(|&argument| tree[argument].has_effect).unwrap_or(0);
        for (index, &argument) in arguments[..last_effect].iter().enumerate() {
            let Expr { range, ty, .. } = &tree[argument];
            if let Some((id, _)) = tree.path(argument)
                && ty.as_ref().is_some_and(|ty| !ty.has_opaque())
                && !tree.written_parameters.contains_key(&(name, index))
                && (written_by_functions.contains(&id)
                    || writes.range((id, range.end)..(id, call.range.end)).next().is_some())
            {
                let variable = || Piece::Tokens(range.clone());
                let value = vec!["(true ? ".into(), variable(), " : ".into(), variable(), ")".into()];
                lowering.out.edits.replace(range.clone(), value);
            }
        }
    }
}

fn save_indices(lowering: &mut Lowering, call: &Expr, name: &str, arguments: &[ExprId]) {
    let tree = lowering.tree;
    let mut saves = Vec::new();
    for (position, &argument) in arguments.iter().enumerate() {
        let parameter = tree.written_parameters.get(&(name, position)).zip(tree[argument].ty.as_ref());
        if parameter.is_some_and(|(types, ty)| ty.numeric().is_some() && !types.contains(ty)) {
            let parts = std::iter::successors(Some(argument), |&part| tree[part].base()).collect::<Vec<_>>();
            for part in parts.into_iter().rev() {
                let ExprKind::Index { base, index } = tree[part].kind else { continue };
                if tree[index].values.is_none() {
                    let saved = lowering.out.names.fresh("_index");
                    lowering.out.helpers.push(format!("int {saved};"));
                    let value = Piece::Tokens(tree[index].range.clone());
                    saves.extend([Piece::Text(format!("{saved} = int(")), value, "), ".into()]);
                    let element = vec![Piece::Tokens(tree[base].range.clone()), Piece::Text(format!("[{saved}]"))];
                    lowering.out.edits.replace(tree[part].range.clone(), element);
                }
            }
        }
        // The indices of later arguments must not be worked out before this one.
        if tree[argument].has_effect {
            break;
        }
    }
    if !saves.is_empty() {
        let pieces = [vec!["(".into()], saves, vec![Piece::Tokens(call.range.clone()), ")".into()]];
        lowering.out.edits.replace(call.range.clone(), pieces.concat());
    }
}
