//! Sizes the global arrays that are declared `[]`, from the indices that the code uses.

use std::collections::BTreeMap;

use crate::reflection::Stage;
use crate::source::Diagnostic;
use crate::syntax::{ExprKind, Field, Length, Step, Storage, Struct, SymbolId, SymbolKind, Tree, Ty};

/// The built-in arrays that may have any index without a declared size, and the size that they then have.
const BUILTIN_ARRAYS: [&str; 3] = ["gl_TexCoord", "gl_in_TexCoord", "gl_FragData"];
const BUILTIN_LENGTH: u32 = 8;

/// The lengths that a variable and its parts must have.
#[derive(Default)]
struct Needs<'a> {
    length: u32,
    /// By field, or `None` for the elements.
    parts: BTreeMap<Option<&'a str>, Needs<'a>>,
}

pub(super) fn infer(stage: Stage, tree: &mut Tree) -> Result<(), Diagnostic> {
    let mut needed: BTreeMap<SymbolId, Needs> = BTreeMap::new();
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
        if tree[index].values.is_none() && !is_builtin && !is_sized_elsewhere(stage, tree, id, &steps) {
            let error = tree.error(expr, "an array that is declared `[]` can have only constant indices");
            return Err(error.help("give it a size"));
        }
        let steps = steps.into_iter().map(|step| if let Step::Field(name) = step { Some(name) } else { None });
        let root = match symbol.kind {
            SymbolKind::Member(block) => {
                needed.entry(block).or_default().parts.entry(Some(symbol.name.text)).or_default()
            }
            _ => needed.entry(id).or_default(),
        };
        let needs = steps.fold(root, |needs, step| needs.parts.entry(step).or_default());
        needs.length = needs.length.max(length);
    }
    for (id, needs) in needed {
        tree.symbols[id.0].ty = grown(&tree[id].ty, &needs);
    }
    // Stages may redeclare `gl_TexCoord` with different sizes.
    for symbol in tree.symbols.iter_mut().filter(|symbol| BUILTIN_ARRAYS.contains(&symbol.name.text)) {
        let mut lengths = symbol.ty.lengths();
        lengths.last_mut().into_iter().for_each(|length| *length = Length::Open(length.count()));
        symbol.ty = symbol.ty.innermost().clone().arrays(&lengths);
    }
    Ok(())
}

/// Whether the array that `steps` lead to gets its size from a later declaration, from the number of
/// vertices or from its buffer.
fn is_sized_elsewhere(stage: Stage, tree: &Tree, id: SymbolId, steps: &[Step]) -> bool {
    let symbol = &tree[id];
    let (block, member) = match (symbol.kind, steps) {
        (SymbolKind::Member(block), []) => (&tree[block], symbol.name.text),
        (SymbolKind::Block { .. }, [.., Step::Field(member)]) => (symbol, *member),
        (_, []) if matches!(symbol.qualifiers.storage, Storage::In | Storage::Out) && symbol.is_per_vertex(stage) => {
            return true;
        }
        _ => return steps.is_empty() && !matches!(symbol.ty, Ty::Array(_, Length::Open(_))),
    };
    let last = block.block().and_then(|block| block.fields.last());
    block.qualifiers.storage == Storage::Buffer && last.is_some_and(|last| last.name.text == member)
}

fn grown<'a>(ty: &Ty<'a>, needs: &Needs<'a>) -> Ty<'a> {
    let part = |ty: &Ty<'a>, step| needs.parts.get(&step).map_or_else(|| ty.clone(), |needs| grown(ty, needs));
    match ty {
        Ty::Array(element, Length::Open(length)) => part(element, None).array(Length::Open(needs.length.max(*length))),
        Ty::Array(element, length) => part(element, None).array(*length),
        Ty::Struct(definition) => {
            let field = |field: &Field<'a>| Field { ty: part(&field.ty, Some(field.name.text)), ..field.clone() };
            Ty::Struct(Struct::new(definition.name, definition.fields.iter().map(field).collect()))
        }
        _ => ty.clone(),
    }
}
