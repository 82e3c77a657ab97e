//! Qualifiers, type specifiers, array dimensions and struct definitions.

use std::rc::Rc;

use super::{MAX_FIELDS, MAX_NESTING, MAX_PROGRAM_FIELDS, Parsed, Parser, is_always_keyword};
use crate::reflection::Stage;
use crate::source::ErrorKind;
use crate::syntax::{
    BATCH_SIZE, Field, Language, Length, OuterStruct, Qualifiers, Role, Storage, Struct, SymbolKind, Ty,
};

enum Qualifier {
    Storage(Storage),
    Word,
    Precision,
    Layout,
    Subroutine,
}

impl<'a> Parser<'a> {
    /// The qualifier at the cursor. A word that some version leaves free is one only if no
    /// declaration has claimed it.
    fn qualifier(&self) -> Option<Qualifier> {
        let word = self.ahead(0);
        let qualifier = match word {
            "const" => Qualifier::Storage(Storage::Const),
            "uniform" => Qualifier::Storage(Storage::Uniform),
            "buffer" => Qualifier::Storage(Storage::Buffer),
            "shared" => Qualifier::Storage(Storage::Shared),
            "varying" if self.stage == Stage::Fragment => Qualifier::Storage(Storage::In),
            "in" => Qualifier::Storage(Storage::In),
            "attribute" if self.stage == Stage::Vertex => Qualifier::Storage(Storage::In),
            "out" | "varying" => Qualifier::Storage(Storage::Out),
            "lowp" | "mediump" | "highp" => Qualifier::Precision,
            "layout" if self.ahead(1) == "(" => Qualifier::Layout,
            "subroutine" => Qualifier::Subroutine,
            "inout" | "flat" | "smooth" | "noperspective" | "centroid" | "sample" | "patch" | "invariant"
            | "precise" | "coherent" | "volatile" | "restrict" | "readonly" | "writeonly" => Qualifier::Word,
            _ => return None,
        };
        let names_a_block = self.ahead(1) == "{" && !is_always_keyword(word);
        (self.scopes.lookup(word).is_none() && !names_a_block).then_some(qualifier)
    }

    pub(super) fn qualifiers(&mut self) -> Parsed<Qualifiers<'a>> {
        let mut qualifiers = Qualifiers::default();
        while let Some(qualifier) = self.qualifier() {
            let token = self.here();
            self.at += 1;
            match qualifier {
                Qualifier::Storage(storage) => qualifiers.storage = storage,
                Qualifier::Word => qualifiers.add(token.text),
                Qualifier::Precision => {
                    qualifiers.precision = Some(token.text);
                    self.tree.roles[self.at - 1] = Role::Precision;
                }
                Qualifier::Layout => self.layout(&mut qualifiers)?,
                Qualifier::Subroutine => {
                    return Err(token
                        .error("Vulkan has no subroutines")
                        .of_kind(ErrorKind::Unsupported)
                        .help("choose the function with a `switch` on a uniform, or compile a variant for each"));
                }
            }
        }
        Ok(qualifiers)
    }

    fn layout(&mut self, qualifiers: &mut Qualifiers<'a>) -> Parsed {
        self.expect("(")?;
        loop {
            if !self.word_ahead(0) {
                return Err(self.expected("a layout qualifier"));
            }
            let name = self.here();
            self.at += 1;
            let mut value = None;
            if self.eat("=") {
                let expr = self.assignment()?;
                let invalid = || name.error(format!("`{}` needs a constant integer that is not negative", name.text));
                value = Some(self.tree[expr].index().ok_or_else(invalid)?);
            }
            qualifiers.set(self.store.text(&name.text.to_ascii_lowercase()), value);
            if !self.eat(",") {
                return self.expect(")");
            }
        }
    }

    /// The type that the word at the cursor names.
    pub(super) fn named_type(&self) -> Option<Ty<'a>> {
        match self.scopes.lookup(self.ahead(0)).map(|id| &self.tree[id]) {
            Some(symbol) => (symbol.kind == SymbolKind::Struct).then(|| symbol.ty.clone()),
            None => Ty::builtin(self.ahead(0)),
        }
    }

    pub(super) fn at_declaration(&self) -> bool {
        if self.qualifier().is_some() || matches!(self.ahead(0), "struct" | "void") {
            return true;
        }
        let is_type = self.word_ahead(0) && self.named_type().is_some();
        if !is_type {
            return self.word_ahead(0) && self.word_ahead(1) && !is_always_keyword(self.ahead(0));
        }
        // `float[2] a` declares, and `float[2](a, b)` constructs.
        let mut distance = 1;
        let mut depth = 0;
        while !self.ahead(distance).is_empty() && (depth > 0 || self.ahead(distance) == "[") {
            depth += i32::from(self.ahead(distance) == "[") - i32::from(self.ahead(distance) == "]");
            distance += 1;
        }
        self.ahead(distance) != "("
    }

    /// A type with its array dimensions. `inside_struct` is for the type of a field.
    pub(super) fn type_specifier(&mut self, inside_struct: bool) -> Parsed<Ty<'a>> {
        let ty = if self.ahead(0) == "struct" {
            self.nested(|parser| parser.struct_definition(inside_struct))?
        } else {
            let word = self.ahead(0);
            let ty = self.named_type();
            if ty.is_none() && word != "void" && (!self.word_ahead(0) || is_always_keyword(word)) {
                return Err(self.expected("a type"));
            }
            if let Some(id) = self.scopes.lookup(word) {
                self.tree.roles[self.at] = Role::Symbol(id);
            }
            self.at += 1;
            ty.unwrap_or(Ty::Other(word))
        };
        self.dimensions(ty)
    }

    /// Wraps `ty` in any array dimensions at the cursor.
    pub(super) fn dimensions(&mut self, ty: Ty<'a>) -> Parsed<Ty<'a>> {
        let mut lengths = Vec::new();
        while self.eat("[") {
            lengths.push(self.length()?);
            self.expect("]")?;
            if lengths.len() == MAX_NESTING {
                return Err(self.too_deep());
            }
        }
        self.count_opaque_fields(&ty)?;
        Ok(ty.arrays(&lengths))
    }

    /// Each declaration and use of a struct with samplers is spelt out field by field, so they are counted.
    pub(super) fn count_opaque_fields(&mut self, ty: &Ty) -> Parsed {
        self.opaque_fields += ty.structure().filter(|_| ty.has_opaque()).map_or(0, |structure| structure.nodes);
        if self.opaque_fields > MAX_PROGRAM_FIELDS {
            let message = format!("structs with samplers spread to more than the limit of {MAX_PROGRAM_FIELDS} fields");
            return Err(self.here().error(message).of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    fn length(&mut self) -> Parsed<Length> {
        if self.ahead(0) == "]" {
            return Ok(Length::Open(0));
        }
        if self.language == Language::Shader && (self.ahead(0), self.ahead(1)) == (BATCH_SIZE, "]") {
            self.tree.roles[self.at] = Role::Builtin;
            self.at += 1;
            return Ok(Length::Batch);
        }
        let expr = self.constant_if(true, Self::expression)?;
        let expr = &self.tree[expr];
        match expr.index() {
            Some(count @ 1..=0x7fff_ffff) => Ok(Length::Known(count)),
            _ if expr.values.is_some() => Err(self.tree.error(expr, "an array's size must be a positive integer")),
            _ => Ok(Length::Unknown),
        }
    }

    fn struct_definition(&mut self, inside_struct: bool) -> Parsed<Ty<'a>> {
        let start = self.at;
        self.at += 1;
        let name = if self.ahead(0) == "{" { None } else { Some(self.name()?) };
        let definition = self.fields(name.map_or("", |at| self.tree.tokens[at].text))?;
        if let Some(field) = definition.fields.iter().find(|field| field.ty.lengths().contains(&Length::Open(0))) {
            return Err(field.name.error(format!("the field `{}` needs an array size", field.name.text)));
        }
        let ty = Ty::Struct(Rc::clone(&definition));
        let mut symbol = None;
        if let Some(at) = name {
            let field = Field { name: self.tree.tokens[at], ty: ty.clone(), qualifiers: Qualifiers::default() };
            let id = self.declare_new(self.symbol(field, SymbolKind::Struct))?;
            self.tree.roles[at] = Role::Symbol(id);
            symbol = Some(id);
        }
        if self.scopes.is_global() || inside_struct || name.is_none() {
            self.tree.structs.push(OuterStruct { definition, symbol, range: start..self.at });
        }
        Ok(ty)
    }

    /// The braces of a struct or block.
    pub(super) fn fields(&mut self, name: &'a str) -> Parsed<Rc<Struct<'a>>> {
        let open = self.here();
        self.expect("{")?;
        let mut fields = Vec::new();
        while fields.is_empty() || !self.eat("}") {
            let qualifiers = self.qualifiers()?;
            let base = self.type_specifier(true)?;
            loop {
                let at = self.name()?;
                self.tree.roles[at] = Role::Field;
                let ty = self.dimensions(base.clone())?;
                fields.push(Field { name: self.tree.tokens[at], ty, qualifiers: qualifiers.clone() });
                if !self.eat(",") || fields.len() > MAX_FIELDS {
                    break;
                }
            }
            if fields.len() > MAX_FIELDS {
                break;
            }
            self.expect(";")?;
        }
        let definition = Struct::new(name, fields);
        if definition.nodes > MAX_FIELDS {
            return Err(open
                .error(format!("this has more than the limit of {MAX_FIELDS} fields"))
                .of_kind(ErrorKind::Limit));
        }
        if definition.depth > MAX_NESTING {
            return Err(self.too_deep());
        }
        let is_hidden = |field: &&Field| definition.field(field.name.text).is_some_and(|f| !std::ptr::eq(f.0, *field));
        if let Some(Field { name, .. }) = definition.fields.iter().find(is_hidden) {
            return Err(name.error(format!("two fields are named `{}`", name.text)));
        }
        Ok(definition)
    }
}
