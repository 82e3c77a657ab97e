//! Rewrites the declarations of plain variables, now that units are one and structs are at the top.

use super::Lowering;
use crate::syntax::{ExprKind, Length, SymbolKind, Ty};

pub(super) fn rewrite(lowering: &mut Lowering) {
    let (tree, out) = (lowering.tree, &mut lowering.out);
    for outer in &tree.structs {
        out.edits.rewrite(outer.range.clone(), out.names.structure(&outer.definition));
    }
    // glslang would let the name be seen by the condition of a `do` loop.
    for declaration in &tree.bare_declarations {
        out.edits.wrap(declaration.clone(), "{ ", " }");
    }
    for expr in &tree.exprs {
        if let ExprKind::Length(array) = expr.kind
            && let ExprKind::Name(Some(id)) = tree[array].kind
            && let (Ty::Array(_, Length::Open(count @ 1..)), SymbolKind::Variable) = (&tree[id].ty, tree[id].kind)
            && !tree[id].qualifiers.storage.is_interface()
        {
            out.edits.rewrite(expr.range.clone(), &count.to_string());
        }
    }
    for item in &tree.items {
        for declarator in &item.declarators {
            let variable = declarator.repeats.unwrap_or(declarator.symbol);
            let brackets = declarator.name + 1..declarator.name + 3;
            if let Ty::Array(_, length) = tree[variable].ty
                && !declarator.initialized
                && tree.tokens[brackets.start..].iter().take(2).map(|token| token.text).eq(["[", "]"])
            {
                out.edits.rewrite(brackets, &format!("[{}]", length.count()));
            }
            // A second declaration is of a dummy, from which the real variable takes its initial value.
            if declarator.repeats.is_some() && declarator.initialized {
                let unused = out.names.fresh("_initialized");
                let (real, dummy) = (out.names.symbol(variable), out.names.symbol(declarator.symbol));
                let end = item.range.end - 1..item.range.end;
                out.edits.wrap(end, "", &format!(" bool {unused} = ({real} = {dummy}, true);"));
            }
        }
    }
}
