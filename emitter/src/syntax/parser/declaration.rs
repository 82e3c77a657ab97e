//! Declarations of variables, blocks and functions.

use std::ops::Range;

use super::{MAX_VARIABLE_SCALARS, Parsed, Parser};
use crate::reflection::Scalar;
use crate::syntax::{
    Constant, Declarator, Expr, Field, Item, Length, OUTPUT_DEFAULTS, OpaqueParameter, Qualifiers, RedeclaredBlock,
    Role, Storage, Symbol, SymbolId, SymbolKind, Ty, gl_in_member,
};

/// What a declaration leaves to be printed.
enum Remainder {
    Nothing,
    Code(Vec<Declarator>),
}

struct Parameter<'a> {
    name: Option<usize>,
    ty: Ty<'a>,
    range: Range<usize>,
}

impl<'a> Parser<'a> {
    pub(super) fn external_declaration(&mut self) -> Parsed {
        let start = self.at;
        if !self.eat(";")
            && !self.precision_statement()?
            && let Remainder::Code(declarators) = self.declaration_until(";")?
        {
            self.tree.items.push(Item { range: start..self.at, declarators });
        }
        Ok(())
    }

    /// A declaration inside a function, and the token that ends it.
    pub(super) fn local_declaration(&mut self, end: &str) -> Parsed {
        self.declaration_until(end).map(drop)
    }

    pub(super) fn precision_statement(&mut self) -> Parsed<bool> {
        let start = self.at;
        if self.ahead(0) != "precision" || !matches!(self.ahead(1), "lowp" | "mediump" | "highp") {
            return Ok(false);
        }
        let precision = self.ahead(1);
        self.at += 2;
        if let Some(ty) = self.type_specifier(false)?.numeric().filter(|_| self.scopes.is_global()) {
            self.precisions.insert(ty.scalar, precision);
        }
        self.expect(";")?;
        self.tree.roles[start..self.at].fill(Role::Precision);
        Ok(true)
    }

    fn declaration_until(&mut self, end: &str) -> Parsed<Remainder> {
        let (start, first) = (self.at, self.here());
        let qualifiers = self.qualifiers()?;
        let storage = qualifiers.storage;
        if storage.is_interface() {
            if !self.scopes.is_global() {
                return Err(first.error("inputs, outputs and uniforms must be declared outside functions"));
            }
            if self.eat(";") {
                match storage {
                    Storage::In | Storage::Out => self.tree.stage_layouts.push((first, qualifiers.clone())),
                    _ => {}
                }
                self.defaults.entry(storage).or_default().extend(&qualifiers);
                return Ok(Remainder::Nothing);
            }
            if self.ahead(1) == "{" && self.ahead(0) != "struct" {
                return self.block(qualifiers).map(|()| Remainder::Nothing);
            }
        }
        if self.at > start && matches!(self.ahead(1), "," | ";") && self.named_type().is_none() {
            self.requalify(&qualifiers)?;
            // `precise` may be said of any variable, not just of those that are declared afresh.
            return Ok(if qualifiers.words == ["precise"] { Remainder::Code(Vec::new()) } else { Remainder::Nothing });
        }
        let base = self.type_specifier(false)?;
        if self.eat(end) {
            self.place_counter(&base, &mut qualifiers.clone(), 0);
            return Ok(Remainder::Nothing);
        }
        if self.ahead(1) == "(" {
            return self.function(base).map(|()| Remainder::Code(Vec::new()));
        }
        let mut declarators = Vec::new();
        loop {
            declarators.extend(self.declarator(&qualifiers, &base)?);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(end)?;
        Ok(if storage.is_interface() { Remainder::Nothing } else { Remainder::Code(declarators) })
    }

    /// `invariant a, b;` and `precise a;`.
    fn requalify(&mut self, qualifiers: &Qualifiers<'a>) -> Parsed {
        loop {
            let at = self.name()?;
            let name = self.tree.tokens[at];
            match self.scopes.lookup(name.text) {
                Some(id) => {
                    self.tree.roles[at] = Role::Symbol(id);
                    self.tree.symbols[id.0].qualifiers.extend(qualifiers);
                    if qualifiers.has("invariant") {
                        self.invariance_due.remove(&id);
                    }
                }
                None if name.text.starts_with("gl_") => {
                    self.tree.redeclared.push(Field { name, ty: Ty::Other(""), qualifiers: qualifiers.clone() });
                }
                None => return Err(name.error(format!("`{}` is not declared", name.text))),
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn declarator(&mut self, qualifiers: &Qualifiers<'a>, base: &Ty<'a>) -> Parsed<Option<Declarator>> {
        let at = self.name()?;
        let mut field =
            Field { name: self.tree.tokens[at], ty: self.dimensions(base.clone())?, qualifiers: qualifiers.clone() };
        if qualifiers.storage == Storage::Out {
            field.qualifiers = self.with_defaults(qualifiers);
        } else if let Some(ty) = base.innermost().numeric().filter(|_| qualifiers.storage == Storage::Uniform) {
            let scalar = if ty.scalar == Scalar::U32 { Scalar::I32 } else { ty.scalar };
            field.qualifiers.precision = qualifiers.precision.or(self.precisions.get(&scalar).copied());
        }
        let initialized = self.eat("=");
        let value = if initialized { self.initial_value(&mut field)? } else { None };
        if qualifiers.storage == Storage::Private {
            self.check_size(&field.ty, MAX_VARIABLE_SCALARS, at)?;
        }
        let count = field.ty.lengths().iter().fold(1, |count, length| length.count().saturating_mul(count));
        self.place_counter(&field.ty, &mut field.qualifiers, count);
        if self.scopes.is_global() && self.redeclares_builtin(&field)? {
            return Ok(None);
        }
        let is_rounded = value.is_some() && self.tree.exprs.last().is_some_and(|initializer| initializer.is_rounded);
        let symbol = Symbol { value, is_rounded, ..self.symbol(field, SymbolKind::Variable) };
        let (mut id, repeated) =
            if symbol.global { self.declare_global(symbol)? } else { (self.declare_new(symbol)?, false) };
        if initialized && qualifiers.storage == Storage::Private && self.scopes.is_global() {
            self.check_initializer(id, at)?;
        }
        let repeats = repeated.then_some(id);
        if repeated && !qualifiers.storage.is_interface() {
            id = self.add_symbol(Symbol { clashes: true, ..self.tree[id].clone() });
        }
        self.tree.roles[at] = Role::Symbol(id);
        Ok(Some(Declarator { symbol: id, name: at, repeats, initialized }))
    }

    /// Two units may initialise one global only to the same constant. The initialiser was parsed last.
    fn check_initializer(&mut self, id: SymbolId, name: usize) -> Parsed {
        let (name, value) = (self.tree.tokens[name], self.tree.exprs.last().and_then(Expr::constant));
        match (self.initializers.insert(id, (name, value.clone())), value) {
            (None, _) => Ok(()),
            (Some((_, Some(earlier))), Some(value)) if earlier.values == value.values => Ok(()),
            (Some((earlier, _)), _) => {
                Err(name.conflict(&earlier, format!("`{}` is initialised twice, and not to one constant", name.text)))
            }
        }
    }

    /// Parses an initialiser, which may give the variable its array sizes.
    fn initial_value(&mut self, field: &mut Field<'a>) -> Parsed<Option<Constant<'a>>> {
        let storage = field.qualifiers.storage;
        let expr = self.constant_if(storage == Storage::Const, |parser| parser.initializer(&field.ty))?;
        self.check_copy(expr)?;
        let expr = &self.tree[expr];
        // What the initialiser's type does not tell us, it will tell glslang.
        let settled = |length| if let Length::Open(_) = length { Length::Unknown } else { length };
        let lengths: Vec<_> = field.ty.sized_by(expr.ty.as_ref()).lengths().into_iter().map(settled).collect();
        field.ty = field.ty.innermost().clone().arrays(&lengths);
        let value = expr.constant().and_then(|constant| constant.convert_to(&field.ty));
        let name = field.name.text;
        match storage {
            Storage::Uniform if value.is_none() => {
                Err(self.tree.error(expr, format!("the initialiser of `{name}` must be a constant `{}`", field.ty)))
            }
            Storage::Uniform | Storage::Const => Ok(value),
            Storage::Private | Storage::Shared => Ok(None),
            _ => Err(self.tree.error(expr, format!("`{name}` cannot have an initialiser"))),
        }
    }

    /// Gives `count` atomic counters their offset: the one after the last of their binding.
    fn place_counter(&mut self, ty: &Ty, qualifiers: &mut Qualifiers<'a>, count: u32) {
        if ty.is_counter() {
            let next = self.counter_offsets.entry(qualifiers.value("binding").unwrap_or(0)).or_default();
            let offset = qualifiers.value("offset").unwrap_or(*next);
            *next = offset.saturating_add(count.saturating_mul(4));
            qualifiers.set("offset", Some(offset));
        }
    }

    /// Records a declaration of a `gl_` name that the prelude does not have.
    fn redeclares_builtin(&mut self, field: &Field<'a>) -> Parsed<bool> {
        let name = field.name;
        if !name.text.starts_with("gl_") || self.scopes.is_prelude() || self.scopes.lookup(name.text).is_some() {
            return Ok(false);
        }
        if !matches!(field.qualifiers.storage, Storage::In | Storage::Out) {
            return Err(name.error("names that begin with `gl_` are reserved"));
        }
        self.tree.redeclared.push(field.clone());
        Ok(true)
    }

    /// The qualifiers of a block or an output, over what statements such as `layout(std140) uniform;` have set.
    fn with_defaults(&self, written: &Qualifiers<'a>) -> Qualifiers<'a> {
        let mut qualifiers = Qualifiers { storage: written.storage, ..Qualifiers::default() };
        if let Some(defaults) = self.defaults.get(&written.storage) {
            let is_inherited =
                |name| matches!(written.storage, Storage::Uniform | Storage::Buffer) || OUTPUT_DEFAULTS.contains(&name);
            qualifiers.layout.extend(defaults.layout.iter().filter(|entry| is_inherited(entry.name)));
        }
        qualifiers.extend(written);
        qualifiers
    }

    fn block(&mut self, written: Qualifiers<'a>) -> Parsed {
        let qualifiers = self.with_defaults(&written);
        let at = self.name()?;
        let block_name = self.tree.tokens[at];
        let members = self.fields(block_name.text)?;
        let instance = if self.ahead(0) == ";" { None } else { Some(self.name()?) };
        let ty = self.dimensions(Ty::Struct(members.clone()))?;
        self.expect(";")?;
        let name = instance.map_or(block_name, |at| self.tree.tokens[at]);
        if block_name.text.starts_with("gl_") {
            let names = members.fields.iter().map(|member| member.name.text).collect();
            self.per_vertex.push(RedeclaredBlock { name: block_name, storage: qualifiers.storage, members: names });
            return members.fields.iter().try_for_each(|member| self.builtin_member(member, name.text, &qualifiers));
        }
        let kind = SymbolKind::Block { has_instance: instance.is_some() };
        let (id, repeated) = self.declare_global(self.symbol(Field { name, ty, qualifiers }, kind))?;
        if instance.is_none() {
            self.declare_members(id, &members.fields, repeated)?;
        }
        Ok(())
    }

    /// A member of a redeclared `gl_PerVertex`, which stands for a variable of its own.
    fn builtin_member(&mut self, member: &Field<'a>, instance: &str, block: &Qualifiers<'a>) -> Parsed {
        let mut field = Field { qualifiers: block.clone(), ..member.clone() };
        field.qualifiers.extend(&member.qualifiers);
        let name =
            if instance == "gl_in" { self.store.text(&gl_in_member(member.name.text)) } else { member.name.text };
        if self.scopes.lookup(name).is_none() {
            self.tree.redeclared.push(field);
            return Ok(());
        }
        field.name.text = name;
        if matches!(instance, "gl_in" | "gl_out") {
            field.ty = field.ty.array(Length::Open(0));
        }
        self.declare_global(self.symbol(field, SymbolKind::Variable)).map(drop)
    }

    fn function(&mut self, result: Ty<'a>) -> Parsed {
        let at = self.name()?;
        self.expect("(")?;
        let may_have_body = self.scopes.is_global();
        let parameters = self.parameters(self.tree.tokens[at].text)?;
        let field = Field { name: self.tree.tokens[at], ty: result, qualifiers: Qualifiers::default() };
        let id = self.declare_function(field, parameters.len())?;
        self.tree.roles[at] = Role::Symbol(id);
        self.tree
            .signatures
            .insert((self.tree.tokens[at].text, parameters.iter().map(|parameter| parameter.ty.clone()).collect()));
        self.scoped(|parser| {
            for Parameter { name, ty, range } in parameters {
                let mut symbol = None;
                if let Some(at) = name {
                    let field =
                        Field { name: parser.tree.tokens[at], ty: ty.clone(), qualifiers: Qualifiers::default() };
                    let id = parser.declare_new(parser.symbol(field, SymbolKind::Variable))?;
                    parser.tree.roles[at] = Role::Symbol(id);
                    symbol = Some(id);
                }
                if ty.has_opaque() {
                    parser.tree.opaque_parameters.push(OpaqueParameter { symbol, ty, range });
                }
            }
            if may_have_body && parser.ahead(0) == "{" { parser.body() } else { parser.expect(";") }
        })
    }

    /// Up to and including the `)`.
    fn parameters(&mut self, function: &'a str) -> Parsed<Vec<Parameter<'a>>> {
        let mut parameters = Vec::new();
        if self.ahead(1) == ")" {
            self.eat("void");
        }
        while !self.eat(")") {
            if !parameters.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            let start = self.at;
            let qualifiers = self.qualifiers()?;
            let base = self.type_specifier(false)?;
            let name = if self.word_ahead(0) { Some(self.name()?) } else { None };
            let ty = self.dimensions(base)?;
            if qualifiers.storage == Storage::Out || qualifiers.has("inout") {
                self.tree.written_parameters.entry((function, parameters.len())).or_default().insert(ty.clone());
            }
            parameters.push(Parameter { name, ty, range: start..self.at });
        }
        Ok(parameters)
    }
}
