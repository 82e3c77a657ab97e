//! Declares and looks up names. Units of one stage share the globals that they both declare.

use std::collections::HashMap;

use super::{Parsed, Parser};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Field, Length, Role, Storage, Symbol, SymbolId, SymbolKind, Token, Ty};

/// The depth of a compilation unit's own globals. The prelude's is 0.
const UNIT_DEPTH: usize = 1;

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// For each name, its declarations in open scopes and their depths, innermost last.
    visible: HashMap<&'a str, Vec<(SymbolId, usize)>>,
    /// The names declared in each open scope but the prelude's.
    open: Vec<Vec<&'a str>>,
    /// The globals of all units so far. A block is under its storage and block name.
    linked: HashMap<(Option<Storage>, &'a str), SymbolId>,
    /// The depths of open function and loop bodies, which GLSL 4.50 merges with their headers.
    pub bodies: Vec<usize>,
}

impl<'a> Scopes<'a> {
    pub fn enter(&mut self) {
        self.open.push(Vec::new());
    }

    pub fn leave(&mut self) {
        for name in self.open.pop().unwrap_or_default() {
            self.visible.get_mut(name).and_then(Vec::pop);
        }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn is_global(&self) -> bool {
        self.depth() <= UNIT_DEPTH
    }

    pub fn is_prelude(&self) -> bool {
        self.depth() < UNIT_DEPTH
    }

    pub fn lookup(&self, name: &str) -> Option<SymbolId> {
        self.innermost(name).map(|(id, _)| id)
    }

    fn innermost(&self, name: &str) -> Option<(SymbolId, usize)> {
        self.visible.get(name)?.last().copied()
    }

    pub fn bind(&mut self, name: &'a str, id: SymbolId) {
        let depth = self.depth();
        if self.innermost(name) != Some((id, depth)) {
            self.visible.entry(name).or_default().push((id, depth));
            self.open.last_mut().into_iter().for_each(|names| names.push(name));
        }
    }
}

/// The error for a second declaration of a global that does not fit the first.
pub(super) fn differs(name: &Token, earlier: &Symbol) -> Diagnostic {
    let shared = earlier.block().map_or(earlier.name.text, |block| block.name);
    name.conflict(&earlier.name, format!("`{shared}` is declared differently in two places"))
}

impl<'a> Parser<'a> {
    pub(super) fn symbol(&self, field: Field<'a>, kind: SymbolKind) -> Symbol<'a> {
        let Field { name, ty, qualifiers } = field;
        Symbol {
            name,
            kind,
            ty,
            qualifiers,
            global: self.scopes.is_global(),
            value: None,
            is_rounded: false,
            used: false,
            clashes: false,
        }
    }

    pub(super) fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.tree.symbols.push(symbol);
        SymbolId(self.tree.symbols.len() - 1)
    }

    /// Declares something that no other declaration can be the same as.
    pub(super) fn declare_new(&mut self, mut symbol: Symbol<'a>) -> Parsed<SymbolId> {
        let name = symbol.name;
        let depth = self.scopes.depth();
        if let Some((earlier, earlier_depth)) = self.scopes.innermost(name.text) {
            let earlier = &self.tree[earlier];
            let resizes = matches!(earlier.ty, Ty::Array(_, Length::Open(_)));
            if earlier_depth == depth && !resizes && earlier.is_function() == symbol.is_function() {
                let error = name.error(format!("`{}` is already declared", name.text));
                return Err(error.note(&earlier.name.span(), "it was declared here"));
            }
            symbol.clashes = earlier_depth + 1 == depth && self.scopes.bodies.last() == Some(&depth);
        }
        let id = SymbolId(self.tree.symbols.len());
        if symbol.global {
            symbol.clashes |= *self.scopes.linked.entry((None, name.text)).or_insert(id) != id;
        }
        self.scopes.bind(name.text, id);
        Ok(self.add_symbol(symbol))
    }

    /// Declares a function, or another overload of one.
    pub(super) fn declare_function(&mut self, field: Field<'a>, parameters: usize) -> Parsed<SymbolId> {
        let name = field.name.text;
        let is_known = |id: &SymbolId| self.tree[*id].is_function();
        let linked = self.scopes.linked.get(&(None, name)).copied();
        let id = match self.scopes.lookup(name).filter(is_known).or(linked.filter(is_known)) {
            Some(id) => id,
            None => {
                let symbol = self.symbol(field, SymbolKind::Function { arities: 0, version: self.version });
                self.declare_new(Symbol { global: true, ..symbol })?
            }
        };
        self.scopes.bind(name, id);
        if let SymbolKind::Function { arities, .. } = &mut self.tree.symbols[id.0].kind {
            *arities |= 1 << parameters.min(63);
        }
        Ok(id)
    }

    /// Declares a global variable or block, and says whether it repeats an earlier declaration.
    pub(super) fn declare_global(&mut self, symbol: Symbol<'a>) -> Parsed<(SymbolId, bool)> {
        let (name, storage) = (symbol.name, symbol.qualifiers.storage);
        let block = symbol.block().map(|block| block.name);
        let key = block.map_or((None, name.text), |block| (Some(storage), block));
        let has_name = symbol.kind != SymbolKind::Block { has_instance: false };
        let earlier = self.scopes.linked.get(&key).copied().filter(|&id| {
            let earlier = &self.tree[id];
            let in_this_unit = self.scopes.innermost(name.text) == Some((id, self.scopes.depth()));
            earlier.kind == symbol.kind
                && earlier.qualifiers.storage == storage
                && storage != Storage::Const
                && (!in_this_unit || matches!(earlier.ty, Ty::Array(_, Length::Open(_))))
        });
        let Some(id) = earlier else {
            let id = if has_name { self.declare_new(symbol)? } else { self.add_symbol(symbol) };
            if block.is_some() && self.scopes.linked.insert(key, id).is_some() {
                return Err(name
                    .error(format!("the block `{}` is already declared", key.1))
                    .of_kind(ErrorKind::Unlinkable));
            }
            return Ok((id, false));
        };
        let earlier = &mut self.tree.symbols[id.0];
        let ty = earlier.ty.merge(&symbol.ty).ok_or_else(|| differs(&name, earlier))?;
        let offsets = |symbol: &Symbol| {
            symbol
                .block()
                .map(|block| block.fields.iter().map(|field| field.qualifiers.value("offset")).collect::<Vec<_>>())
        };
        let values_differ =
            earlier.value.as_ref().zip(symbol.value.as_ref()).is_some_and(|(a, b)| a.values != b.values);
        // A redeclaration of one of the prelude's names is there to add qualifiers.
        let is_users = !name.text.starts_with("gl_");
        let (ours, theirs) = (&earlier.qualifiers, &symbol.qualifiers);
        let words_differ = ["flat", "noperspective", "centroid", "sample", "patch"]
            .iter()
            .any(|word| ours.has(word) != theirs.has(word))
            || (theirs.has("invariant") && !ours.has("invariant"));
        if values_differ
            || offsets(earlier) != offsets(&symbol)
            || ours.contradicts(theirs)
            || (is_users && words_differ)
        {
            return Err(differs(&name, earlier));
        }
        if is_users && ours.has("invariant") && !theirs.has("invariant") {
            self.invariance_due.insert(id, name);
        }
        earlier.ty = ty;
        earlier.qualifiers.extend(&symbol.qualifiers);
        earlier.value = symbol.value.or(earlier.value.take());
        if has_name {
            self.scopes.bind(name.text, id);
        }
        Ok((id, true))
    }

    /// Makes the members of a block without an instance name visible.
    pub(super) fn declare_members(&mut self, block: SymbolId, fields: &[Field<'a>], repeated: bool) -> Parsed {
        for (index, field) in fields.iter().enumerate() {
            if repeated {
                self.scopes.bind(field.name.text, block.member(index));
            } else {
                self.declare_new(self.symbol(field.clone(), SymbolKind::Member(block)))?;
            }
        }
        Ok(())
    }

    /// Resolves the name at `at` as a variable, or as a function of so many arguments. GLSL 1.10
    /// keeps the two apart, so whatever of the other kind is in the way must be renamed.
    pub(super) fn resolve(&mut self, at: usize, arguments: Option<usize>) -> Option<SymbolId> {
        let declarations = self.scopes.visible.get(self.tree.tokens[at].text).map_or(&[][..], Vec::as_slice);
        let mut found = None;
        for &(id, _) in declarations.iter().rev() {
            let symbol = &mut self.tree.symbols[id.0];
            if symbol.is_function() == arguments.is_some() {
                found = Some(id);
                break;
            }
            symbol.clashes |= arguments.is_some();
        }
        // A call that fits no overload of the user's may be of the built-in with that name.
        let found = found.filter(|&id| match (self.tree[id].kind, arguments) {
            (SymbolKind::Function { arities, .. }, Some(count)) => arities >> count.min(63) & 1 == 1,
            _ => true,
        });
        self.tree.roles[at] = found.map_or(Role::Builtin, Role::Symbol);
        let symbol = &mut self.tree.symbols[found?.0];
        symbol.used = true;
        if let SymbolKind::Member(block) = symbol.kind {
            self.tree.symbols[block.0].used = true;
        }
        found
    }
}
