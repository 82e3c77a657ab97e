//! Chooses what everything is called in the output.
//!
//! A name changes only if Vulkan GLSL would take it for something else. The reflection keeps the
//! user's names whatever happens here.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::reserved::{is_keyword, is_later_function, is_layout_word};
use crate::front::glsl::ParsedStage;
use crate::link::{Gathered, leaves};
use crate::syntax::{Struct, Symbol, SymbolId, SymbolKind, Ty};

#[derive(Default)]
pub(crate) struct Names<'a> {
    /// Every word of the stage.
    words: HashSet<&'a str>,
    /// Every name given out, and how many more have been made from it.
    made: HashMap<String, usize>,
    symbols: Vec<String>,
    /// The fields and block names that must change.
    members: HashMap<&'a str, String>,
    /// The members of the gathered blocks, whether this stage declares them or not.
    gathered: HashMap<&'a str, String>,
    struct_names: HashMap<u64, String>,
    /// The structs to declare at the top, each after those inside it.
    structs: Vec<Rc<Struct<'a>>>,
    leaves: HashMap<(SymbolId, Vec<&'a str>), String>,
}

fn is_reserved(name: &str) -> bool {
    name.starts_with("gl_") || is_keyword(name)
}

impl<'a> Names<'a> {
    /// `introduced` holds the built-in functions that lowering calls from the user's code.
    pub(super) fn new(stage: &ParsedStage<'a>, gathered: &[Gathered<'a>], introduced: &HashSet<&str>) -> Self {
        let tree = &stage.tree;
        let words = tree.tokens.iter().filter(|token| token.is_word()).map(|token| token.text).collect();
        let mut names = Self { words, ..Self::default() };
        names.made.extend(gathered.iter().map(|block| (block.name.clone(), 0)));
        // Declarations move to the top, where they would hide a built-in from code that came before.
        let builtins: HashSet<&str> = tree.builtins().map(|(_, token)| token.text).collect();
        // An extension may have brought the built-in, which the user's function then overloads.
        let has_extensions = !stage.extensions.is_empty();
        for symbol in &tree.symbols {
            let name = symbol.name.text;
            let is_confusable = match symbol.kind {
                SymbolKind::Function { version, .. } => {
                    let is_later = is_later_function(name, version) && !(has_extensions && builtins.contains(name));
                    is_later || names.made.contains_key(name)
                }
                SymbolKind::Struct if is_layout_word(name) => true,
                _ => symbol.global && (builtins.contains(name) || names.made.contains_key(name)),
            };
            let must_change = symbol.clashes || is_confusable || is_reserved(name) || introduced.contains(name);
            let name = if must_change { names.replacement(name) } else { name.to_owned() };
            names.symbols.push(name);
        }
        names.name_types(stage, gathered);
        names
    }

    fn name_types(&mut self, stage: &ParsedStage<'a>, gathered: &[Gathered<'a>]) {
        let tree = &stage.tree;
        for outer in &tree.structs {
            let own = outer.symbol.filter(|&id| tree[id].global).map(|id| self.symbol(id).to_owned());
            self.declare_struct(&outer.definition, own);
        }
        for (id, Symbol { kind, ty, .. }) in tree.symbols() {
            if let (SymbolKind::Struct | SymbolKind::Block { .. }, Some(definition)) = (kind, ty.structure()) {
                self.name_members(definition);
            }
            if let (SymbolKind::Struct, Ty::Struct(definition)) = (kind, ty)
                && let Some(name) = self.struct_names.get(&definition.signature()).filter(|_| tree[id].global)
            {
                self.symbols[id.0] = name.clone();
            }
        }
        for outer in &tree.structs {
            if let Some(id) = outer.symbol {
                self.symbols[id.0] = self.structure(&outer.definition).to_owned();
            }
        }
        for (id, symbol) in tree.interface() {
            if symbol.block().is_none() {
                self.gathered.insert(symbol.name.text, self.symbols[id.0].clone());
            }
            self.declare_structs_in(symbol);
        }
        let uniforms: HashSet<&str> = tree
            .interface()
            .filter(|(_, symbol)| symbol.is_loose_uniform())
            .map(|(_, symbol)| symbol.name.text)
            .collect();
        for field in gathered.iter().flat_map(|block| &block.fields).filter(|field| !uniforms.contains(field.name.text))
        {
            let name = self.foreign(field.name.text);
            self.gathered.insert(field.name.text, name);
            field.ty.structure().into_iter().for_each(|definition| self.declare_struct(definition, None));
        }
        for (id, symbol) in tree.symbols().filter(|(_, symbol)| symbol.kind == SymbolKind::Variable) {
            for leaf in leaves(&symbol.ty).into_iter().filter(|leaf| !leaf.fields.is_empty()) {
                let name = self.fresh(&format!("{}_{}", self.symbol(id).trim_end_matches('_'), leaf.fields.join("_")));
                self.leaves.insert((id, leaf.fields), name);
            }
        }
    }

    /// Linking may have given a uniform another stage's struct.
    fn declare_structs_in(&mut self, symbol: &Symbol<'a>) {
        match symbol.block() {
            Some(block) => self.declare_fields(block),
            None => symbol.ty.structure().into_iter().for_each(|definition| self.declare_struct(definition, None)),
        }
    }

    fn declare_fields(&mut self, definition: &Struct<'a>) {
        for inner in definition.fields.iter().filter_map(|field| field.ty.structure()) {
            self.declare_struct(inner, None);
        }
    }

    fn declare_struct(&mut self, definition: &Rc<Struct<'a>>, name: Option<String>) {
        if self.struct_names.contains_key(&definition.signature()) {
            return;
        }
        self.declare_fields(definition);
        self.name_members(definition);
        let name =
            name.unwrap_or_else(|| self.foreign(if definition.name.is_empty() { "_Struct" } else { definition.name }));
        self.struct_names.insert(definition.signature(), name);
        self.structs.push(Rc::clone(definition));
    }

    fn name_members(&mut self, definition: &Struct<'a>) {
        for name in definition.fields.iter().map(|field| field.name.text).chain([definition.name]) {
            // glslang takes any `.length` for the method.
            if (is_reserved(name) || name == "length") && !self.members.contains_key(name) {
                let replacement = self.replacement(name);
                self.members.insert(name, replacement);
            }
        }
    }

    /// A name that is new to the stage, and as near to `name` as may be.
    pub fn fresh(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while self.words.contains(candidate.as_str()) || self.made.contains_key(&candidate) || is_keyword(&candidate) {
            let tries = self.made.entry(name.to_owned()).or_default();
            *tries += 1;
            candidate = format!("{}_{tries}", name.trim_end_matches('_'));
        }
        self.made.insert(candidate.clone(), 0);
        candidate
    }

    /// `gl_Vertex` becomes `_Vertex`, and `sample` becomes `sample_`.
    fn replacement(&mut self, name: &str) -> String {
        match name.strip_prefix("gl_") {
            Some(rest) => self.fresh(&format!("_{}", rest.replace(['[', ']'], ""))),
            None => self.fresh(&format!("{}_", name.trim_end_matches('_'))),
        }
    }

    /// A name for what only another stage declares. It might be that of a built-in that we call.
    fn foreign(&mut self, name: &str) -> String {
        let is_called = name.starts_with("texture") || name.starts_with("atomic");
        if is_reserved(name) || is_called || is_layout_word(name) { self.replacement(name) } else { self.fresh(name) }
    }

    /// Gives a symbol a new name, for all its uses.
    pub(super) fn rename(&mut self, id: SymbolId, name: &str) -> String {
        self.symbols[id.0] = self.fresh(name);
        self.symbols[id.0].clone()
    }

    pub fn symbol(&self, id: SymbolId) -> &str {
        &self.symbols[id.0]
    }

    /// A field, or the name of a block.
    pub fn member<'n>(&'n self, name: &'n str) -> &'n str {
        self.members.get(name).map_or(name, String::as_str)
    }

    /// A loose uniform or atomic counter.
    pub fn gathered<'n>(&'n self, name: &'n str) -> &'n str {
        self.gathered.get(name).map_or(name, String::as_str)
    }

    pub fn structure<'n>(&'n self, definition: &Struct<'n>) -> &'n str {
        self.struct_names.get(&definition.signature()).map_or(definition.name, String::as_str)
    }

    pub fn structs(&self) -> &[Rc<Struct<'a>>] {
        &self.structs
    }

    /// The variable that stands for the sampler or image that `fields` lead to.
    pub fn leaf(&self, id: SymbolId, fields: &[&'a str]) -> &str {
        self.leaves.get(&(id, fields.to_vec())).map_or(self.symbol(id), String::as_str)
    }
}
