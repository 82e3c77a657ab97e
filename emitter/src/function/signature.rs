//! What goes into a function and what comes out, down to each scalar.

use super::items::{self, Item, Kind};
use super::{Leaf, MAX_CALL_SCALARS, Role, Slot};
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Language, Length, Parser, Store, Token, Ty, Version, spell};

/// What the name of a function's result is.
pub const RESULT: &str = "value";

/// A parameter, or the result, as it is written.
pub(super) struct Written<'a> {
    pub name: &'a str,
    /// The type, and any array sizes that follow the name.
    before: Vec<Token<'a>>,
    behind: &'a [Token<'a>],
    /// Those of an image's memory.
    pub qualifiers: Vec<&'a str>,
    pub goes_in: bool,
    pub comes_out: bool,
}

/// The result and parameters of a definition.
pub(super) struct Signature<'a> {
    pub result: Option<Written<'a>>,
    pub parameters: Vec<Written<'a>>,
}

impl<'a> Written<'a> {
    /// `tokens` holds qualifiers, a type, and then perhaps a name and array sizes.
    fn read(tokens: &'a [Token<'a>]) -> Self {
        let is_memory = |word: &str| matches!(word, "coherent" | "volatile" | "restrict" | "readonly" | "writeonly");
        let is_qualifier = |token: &&Token| {
            is_memory(token.text)
                || matches!(token.text, "const" | "in" | "out" | "inout" | "precise" | "lowp" | "mediump" | "highp")
        };
        let qualifiers: Vec<_> = tokens.iter().take_while(is_qualifier).map(|token| token.text).collect();
        let rest = &tokens[qualifiers.len()..];
        let name = items::outermost(rest).skip(1).find(|&at| rest[at].is_word());
        Self {
            name: name.map_or("", |at| rest[at].text),
            before: rest[..name.unwrap_or(rest.len())].to_vec(),
            behind: name.map_or(&[], |at| &rest[at + 1..]),
            goes_in: !qualifiers.contains(&"out"),
            comes_out: qualifiers.contains(&"out") || qualifiers.contains(&"inout"),
            qualifiers: qualifiers.into_iter().filter(|word| is_memory(word)).collect(),
        }
    }

    fn is_void(&self) -> bool {
        self.before.first().is_none_or(|first| first.text == "void")
    }

    pub fn type_name(&self) -> String {
        spell(&self.before) + &spell(self.behind)
    }

    /// The tokens that declare a variable of its type.
    fn declaration(&self, name: &'a str) -> Vec<Token<'a>> {
        let word = Token { text: name, ..self.before[0] };
        let end = Token { text: ";", kind: crate::syntax::Kind::Punct, ..self.before[0] };
        [&self.before[..], &[word], self.behind, &[end]].concat()
    }
}

impl<'a> Signature<'a> {
    pub fn of(definition: &Item<'a, 'a>) -> Self {
        let tokens = definition.tokens;
        let name = definition.name_index();
        let inside = &tokens[name + 2..(items::after(tokens, name + 1) - 1).max(name + 2)];
        let mut parameters = Vec::new();
        let mut start = 0;
        for end in items::outermost(inside).filter(|&at| inside[at].text == ",").chain([inside.len()]) {
            parameters.push(Written::read(&inside[start..end]));
            start = end + 1;
        }
        parameters.retain(|parameter| !parameter.is_void());
        let result = Written { name: RESULT, goes_in: false, comes_out: true, ..Written::read(&tokens[..name]) };
        Self { result: Some(result).filter(|result| !result.is_void()), parameters }
    }

    pub fn all(&self) -> impl Iterator<Item = &Written<'a>> {
        self.result.iter().chain(&self.parameters)
    }
}

/// A variable of the caller, or of the stage's interface.
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub ty: Ty<'a>,
}

/// The type of each of [`Signature::all`], and then the variables of each of `interface`.
pub(super) fn types<'a>(
    store: &'a Store,
    version: Version,
    items: &[Item<'_, 'a>],
    signature: &Signature<'a>,
    interface: &[usize],
) -> Result<(Vec<Ty<'a>>, Vec<Vec<Variable<'a>>>), Diagnostic> {
    let names: Vec<_> = (0..signature.all().count()).map(|index| store.text(&format!("shaderproof_{index}"))).collect();
    let declarations: Vec<_> =
        signature.all().zip(&names).flat_map(|(written, name)| written.declaration(name)).collect();
    let mut words: Vec<_> = declarations.iter().map(|token| token.text).collect();
    words.extend(interface.iter().flat_map(|&index| items[index].references(false)));
    let mut needed = items::reached(items, words, false);
    needed.retain(|&index| matches!(items[index].kind, Kind::Plain | Kind::Resource));
    needed.extend(interface);

    let mut tokens: Vec<_> = needed.into_iter().flat_map(|index| items[index].code()).collect();
    tokens.extend(declarations);
    let mut parser = Parser::new(store, Stage::Fragment, Language::Glsl);
    parser.unit(tokens, version)?;
    let tree = parser.finish();
    let variable = |name: &'a str| {
        let symbol = &tree[tree.global(name)?];
        (symbol.kind == crate::syntax::SymbolKind::Variable).then(|| Variable { name, ty: symbol.ty.clone() })
    };
    let own = names.into_iter().filter_map(variable).map(|variable| variable.ty).collect();
    let shared = interface.iter().map(|&index| items[index].names().filter_map(variable).collect()).collect();
    Ok((own, shared))
}

/// A variable of numbers, which `at` declares.
pub(super) fn slot(at: &Token, name: &str, ty: &Ty, role: Role) -> Result<Slot, Diagnostic> {
    if ty.components() > MAX_CALL_SCALARS {
        let error =
            at.error(format!("`{name}` has more than the limit of {MAX_CALL_SCALARS} numbers that a call takes"));
        return Err(error.of_kind(ErrorKind::Limit));
    }
    let mut leaves = Vec::new();
    add_leaves(ty, String::new(), &mut leaves).ok_or_else(|| {
        at.error(format!("a table cannot give `{name}`, which is a `{ty}`")).of_kind(ErrorKind::Unsupported)
    })?;
    Ok(Slot { name: name.into(), type_name: ty.to_string(), role, leaves })
}

fn add_leaves(ty: &Ty, path: String, leaves: &mut Vec<Leaf>) -> Option<()> {
    let count = match *ty {
        Ty::Numeric(numeric) if numeric.components() == 1 => {
            leaves.push(Leaf { path, scalar: numeric.scalar });
            return Some(());
        }
        Ty::Struct(ref structure) => {
            let mut fields = structure.fields.iter();
            return fields.try_for_each(|field| add_leaves(&field.ty, format!("{path}.{}", field.name.text), leaves));
        }
        Ty::Numeric(numeric) if numeric.is_matrix() => numeric.columns,
        Ty::Numeric(numeric) => numeric.rows,
        Ty::Array(_, Length::Known(count)) => count,
        Ty::Array(..) | Ty::Opaque(_) | Ty::Other(_) => return None,
    };
    let element = ty.element()?;
    (0..count).try_for_each(|index| add_leaves(&element, format!("{path}[{index}]"), leaves))
}
