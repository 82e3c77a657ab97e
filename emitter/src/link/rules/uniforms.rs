//! Names that the whole program shares: uniforms, buffer variables and constants.

use std::collections::HashMap;

use super::Checked;
use crate::front::glsl::ParsedStage;
use crate::syntax::{Length, Storage, Symbol, SymbolKind, Ty};

/// A uniform is set by its name, so that name may not be in two blocks, or both in and out of one.
pub(super) fn check_names(stages: &[ParsedStage]) -> Checked {
    let mut homes = HashMap::new();
    for tree in stages.iter().map(|stage| &stage.tree) {
        for symbol in tree.symbols.iter().filter(|symbol| symbol.global) {
            let home = match symbol.kind {
                SymbolKind::Member(id) if tree[id].qualifiers.storage == Storage::Uniform => tree[id].name.text,
                _ if symbol.is_loose_uniform() => "",
                _ => continue,
            };
            let (first_home, first) = *homes.entry(symbol.name.text).or_insert((home, symbol.name));
            if first_home != home {
                let places = match (first_home, home) {
                    ("", block) | (block, "") => format!("both in the block `{block}` and outside it"),
                    _ => format!("in both the blocks `{first_home}` and `{home}`, and neither has an instance name"),
                };
                let message = format!("the uniform `{}` is {places}", first.text);
                return Err(symbol.name.conflict(&first, message));
            }
        }
    }
    Ok(())
}

pub(super) fn check_strictly(stages: &[ParsedStage]) -> Checked {
    let mut uniforms: HashMap<&str, &Symbol> = HashMap::new();
    for stage in stages {
        let mut constants: HashMap<&str, &Symbol> = HashMap::new();
        for symbol in stage.tree.symbols.iter().filter(|symbol| symbol.global) {
            match symbol.qualifiers.storage {
                Storage::Const => same_value(symbol, constants.entry(symbol.name.text).or_insert(symbol))?,
                Storage::Buffer => open_array_is_last(symbol)?,
                Storage::Uniform if stage.version.is_es() && (symbol.used || stage.version.number >= 300) => {
                    same_precision(symbol, uniforms.entry(symbol.name.text).or_insert(symbol))?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn same_value(symbol: &Symbol, first: &Symbol) -> Checked {
    if symbol.value.as_ref().zip(first.value.as_ref()).is_some_and(|(a, b)| a.values != b.values) {
        return Err(symbol.name.conflict(&first.name, format!("the constant `{}` has two values", first.name.text)));
    }
    Ok(())
}

fn same_precision(symbol: &Symbol, first: &Symbol) -> Checked {
    match symbol.qualifiers.precision.zip(first.qualifiers.precision) {
        Some((here, there)) if here != there => {
            let message = format!("`{}` is `{here}` in one stage and `{there}` in the other", first.name.text);
            Err(symbol.name.conflict(&first.name, message))
        }
        _ => Ok(()),
    }
}

fn open_array_is_last(block: &Symbol) -> Checked {
    let mut before_last = block.block().into_iter().flat_map(|block| block.fields.iter().rev().skip(1));
    before_last
        .find(|field| matches!(field.ty, Ty::Array(_, Length::Open(_))))
        .map_or(Ok(()), |field| Err(field.name.error("only the last member of a storage block may be declared `[]`")))
}
