//! Expressions and initialisers. Each node gets its type and constant value as it is made.

use super::{MAX_CHAIN, MAX_CONSTANT_SCALARS, MAX_COPIED_SCALARS, Parsed, Parser, is_always_keyword};
use crate::reflection::{Numeric, Scalar};
use crate::source::ErrorKind;
use crate::syntax::{
    Constant, Expr, ExprId, ExprKind, Kind, Length, Role, Storage, SymbolKind, Ty, binary_precedence, constant,
};

/// What is known of a node's result.
enum Known<'a> {
    Type(Option<Ty<'a>>),
    Value(Constant<'a>),
}

impl<'a> Known<'a> {
    const NOTHING: Self = Self::Type(None);

    fn new(value: Option<Constant<'a>>, ty: Option<Ty<'a>>) -> Self {
        value.map_or(Self::Type(ty), Self::Value)
    }
}

/// Whether a value uses the low bits of a `float`, as all that were rounded do but a few.
fn fills_a_float(value: f64) -> bool {
    (value as f32).to_bits() & 0xfff != 0
}

/// Whether it is made of integers or bools, which carry no rounding on to what uses them.
fn is_exact_type(expr: &Expr) -> bool {
    expr.ty.as_ref().and_then(Ty::numeric).is_some_and(|ty| !ty.scalar.is_float())
}

impl<'a> Parser<'a> {
    /// Adds the node that runs from `start` to the cursor.
    fn node(&mut self, start: usize, kind: ExprKind, operands: &[ExprId], known: Known<'a>) -> Parsed<ExprId> {
        if matches!(kind, ExprKind::Call(_) | ExprKind::Write(_) | ExprKind::Other) {
            operands.iter().try_for_each(|&operand| self.check_copy(operand))?;
        }
        let operands = || operands.iter().map(|&operand| &self.tree[operand]);
        let height = operands().map(|operand| operand.height + 1).max().unwrap_or(0);
        if usize::from(height) > MAX_CHAIN {
            return Err(self.too_long(MAX_CHAIN));
        }
        let has_effect = matches!(kind, ExprKind::Write(_)) || operands().any(|operand| operand.has_effect);
        let (ty, values) = match known {
            Known::Type(ty) => (ty, None),
            Known::Value(Constant { ty, values }) => (Some(ty), Some(values)),
        };
        let is_rounded = values.as_ref().is_some_and(|values| match (&kind, ty.as_ref().and_then(Ty::numeric)) {
            (ExprKind::Name(id), _) => id.is_some_and(|id| self.tree[id].is_rounded),
            (ExprKind::Length(_), _) => false,
            (_, Some(Numeric { scalar: Scalar::F32, .. })) if values.iter().any(|&value| fills_a_float(value)) => true,
            _ => operands().any(|operand| operand.is_rounded && !is_exact_type(operand)),
        });
        let must_be_constant = self.in_constant;
        self.tree.exprs.push(Expr {
            kind,
            range: start..self.at,
            ty,
            values,
            must_be_constant,
            is_rounded,
            has_effect,
            height,
        });
        Ok(ExprId(self.tree.exprs.len() - 1))
    }

    /// For an expression whose whole value is used.
    pub(super) fn check_copy(&self, id: ExprId) -> Parsed {
        let Expr { ty: Some(ty @ (Ty::Array(..) | Ty::Struct(_))), range, .. } = &self.tree[id] else { return Ok(()) };
        let is_in_block = self.tree.path(id).is_some_and(|(root, _)| {
            matches!(self.tree[root].kind, SymbolKind::Member(_)) || self.tree[root].qualifiers.storage.is_interface()
        });
        if is_in_block { self.check_size(ty, MAX_COPIED_SCALARS, range.start) } else { Ok(()) }
    }

    /// Counts scalars that evaluation is about to copy.
    fn spend(&mut self, scalars: usize) -> Parsed {
        self.constant_scalars = self.constant_scalars.saturating_add(scalars);
        if self.constant_scalars > MAX_CONSTANT_SCALARS {
            return Err(self
                .here()
                .error(format!("constants hold more than the limit of {MAX_CONSTANT_SCALARS} numbers"))
                .of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    /// The values of the operands, if all are constant.
    fn constants(&mut self, operands: &[ExprId]) -> Parsed<Option<Vec<Constant<'a>>>> {
        let constants: Option<Vec<_>> = operands.iter().map(|&operand| self.tree[operand].constant()).collect();
        self.spend(constants.iter().flatten().map(|constant| constant.values.len()).sum())?;
        Ok(constants)
    }

    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let start = self.at;
        let mut left = self.assignment()?;
        while self.eat(",") {
            let right = self.assignment()?;
            left = self.node(start, ExprKind::Other, &[left, right], Known::NOTHING)?;
        }
        Ok(left)
    }

    /// An expression without a comma.
    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        self.nested(|parser| {
            let start = parser.at;
            let left = parser.conditional()?;
            if !matches!(parser.ahead(0), "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "<<=" | ">>=" | "&=" | "^=" | "|=") {
                return Ok(left);
            }
            parser.at += 1;
            let right = parser.assignment()?;
            parser.node(start, ExprKind::Write(left), &[left, right], Known::NOTHING)
        })
    }

    /// A chain `a ? b : c ? d : e` is read in a loop, as tables written that way are long.
    fn conditional(&mut self) -> Parsed<ExprId> {
        let mut branches = Vec::new();
        let mut last = self.binary(0)?;
        while self.eat("?") {
            branches.push((last, self.expression()?));
            self.expect(":")?;
            last = self.binary(0)?;
        }
        for (condition, accepted) in branches.into_iter().rev() {
            let operands = [condition, accepted, last];
            let value = self.constants(&operands)?.and_then(|all| constant::select(&all[0], &all[1], &all[2]));
            last = self.node(self.tree[condition].range.start, ExprKind::Other, &operands, Known::new(value, None))?;
        }
        Ok(last)
    }

    fn binary(&mut self, above: u8) -> Parsed<ExprId> {
        let start = self.at;
        let mut left = self.unary()?;
        while let Some(precedence) = binary_precedence(self.ahead(0)).filter(|&precedence| precedence > above) {
            let operator = self.ahead(0);
            self.at += 1;
            let right = self.nested(|parser| parser.binary(precedence))?;
            let value = self.constants(&[left, right])?.and_then(|both| constant::binary(operator, &both[0], &both[1]));
            left = self.node(start, ExprKind::Other, &[left, right], Known::new(value, None))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        let start = self.at;
        let operator = self.ahead(0);
        if !matches!(operator, "+" | "-" | "!" | "~" | "++" | "--") {
            let primary = self.primary()?;
            return self.postfix(primary);
        }
        self.at += 1;
        let operand = self.nested(Self::unary)?;
        let value = self.tree[operand].constant().and_then(|operand| constant::unary(operator, &operand));
        let kind = if matches!(operator, "++" | "--") { ExprKind::Write(operand) } else { ExprKind::Other };
        self.node(start, kind, &[operand], Known::new(value, None))
    }

    fn postfix(&mut self, mut base: ExprId) -> Parsed<ExprId> {
        let start = self.tree[base].range.start;
        loop {
            base = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                let ty = self.tree[base].ty.as_ref().and_then(Ty::element);
                let value = self.tree[base].constant().zip(self.tree[index].index());
                let value = value.and_then(|(whole, index)| whole.element(index));
                self.spend(value.as_ref().map_or(0, |value| value.values.len()))?;
                self.node(start, ExprKind::Index { base, index }, &[base, index], Known::new(value, ty))?
            } else if self.eat(".") {
                self.selection(start, base)?
            } else if self.eat("++") || self.eat("--") {
                self.node(start, ExprKind::Write(base), &[base], Known::NOTHING)?
            } else {
                return Ok(base);
            };
        }
    }

    /// What follows a `.`.
    fn selection(&mut self, start: usize, base: ExprId) -> Parsed<ExprId> {
        let at = self.name()?;
        let name = self.tree.tokens[at].text;
        let whole = self.tree[base].ty.clone();
        if name == "length" && self.eat("(") {
            self.expect(")")?;
            let count = match whole {
                Some(Ty::Array(_, Length::Known(count))) => Some(count),
                Some(Ty::Numeric(numeric)) => Some(if numeric.is_matrix() { numeric.columns } else { numeric.rows }),
                _ => None,
            };
            let value = count.map(|count| Constant::scalar(Scalar::I32, count.into()));
            return self.node(start, ExprKind::Length(base), &[base], Known::new(value, None));
        }
        self.tree.roles[at] = Role::Field;
        let ty = match whole {
            Some(Ty::Struct(structure)) => structure.field(name).map(|(field, _)| field.ty.clone()),
            Some(Ty::Numeric(vector)) if name.len() <= 4 => Some(Ty::vector(vector.scalar, name.len() as u32)),
            _ => None,
        };
        let value = self.tree[base].constant().and_then(|whole| whole.field(name));
        self.spend(value.as_ref().map_or(0, |value| value.values.len()))?;
        self.node(start, ExprKind::Field(base), &[base], Known::new(value, ty))
    }

    fn primary(&mut self) -> Parsed<ExprId> {
        let (start, text) = (self.at, self.ahead(0));
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            let known = Known::new(self.tree[inner].constant(), self.tree[inner].ty.clone());
            return self.node(start, ExprKind::Group(inner), &[inner], known);
        }
        if matches!(text, "true" | "false")
            || (!text.is_empty() && matches!(self.here().kind, Kind::Number | Kind::Quoted))
        {
            self.at += 1;
            return self.node(start, ExprKind::Other, &[], Known::new(constant::literal(text), None));
        }
        if matches!(self.ahead(1), "(" | "[") && matches!(self.named_type(), Some(Ty::Numeric(_) | Ty::Struct(_))) {
            let ty = self.type_specifier(false)?;
            let arguments = self.arguments()?;
            return self.construction(start, ExprKind::Call(arguments.clone()), ty, &arguments);
        }
        if !self.word_ahead(0) || is_always_keyword(text) {
            return Err(self.expected("an expression"));
        }
        self.at += 1;
        if self.ahead(0) == "(" {
            return self.call(start);
        }
        let id = self.resolve(start, None);
        let known = id.map(|id| &self.tree[id]).filter(|symbol| symbol.kind != SymbolKind::Struct).map(|symbol| {
            let value = symbol.value.clone().filter(|_| symbol.qualifiers.storage == Storage::Const);
            Known::new(value, Some(symbol.ty.clone()))
        });
        let known = known.unwrap_or_else(|| Known::new(self.work_group_size(text), None));
        if let Known::Type(Some(ty)) = &known {
            self.count_opaque_fields(ty)?;
        }
        self.node(start, ExprKind::Name(id), &[], known)
    }

    /// The value of `gl_WorkGroupSize`, if that is the name.
    fn work_group_size(&self, name: &str) -> Option<Constant<'a>> {
        let layout = self.defaults.get(&Storage::In).filter(|_| name == "gl_WorkGroupSize")?;
        let sizes = ["local_size_x", "local_size_y", "local_size_z"].map(|size| layout.value(size).unwrap_or(1).into());
        Some(Constant { ty: Ty::vector(Scalar::U32, 3), values: sizes.into() })
    }

    fn call(&mut self, start: usize) -> Parsed<ExprId> {
        let arguments = self.arguments()?;
        let name = self.tree.tokens[start].text;
        let function = self.resolve(start, Some(arguments.len()));
        // Only a built-in can be part of a constant expression, whatever overloads the user has added.
        let may_be_builtin = function.is_none() || (self.in_constant && !self.fits_overload(name, &arguments));
        let constants = if may_be_builtin { self.constants(&arguments)? } else { None };
        let value = constants.and_then(|constants| constant::call(name, &constants));
        if value.is_some() {
            self.tree.roles[start] = Role::Builtin;
        }
        let is_users = self.tree.roles[start] != Role::Builtin;
        let id = self.node(start, ExprKind::Call(arguments.clone()), &arguments, Known::new(value, None))?;
        self.tree.exprs[id.0].has_effect |= is_users || name.starts_with("atomic") || name.starts_with("imageAtomic");
        Ok(id)
    }

    /// Whether the user has declared a function that takes exactly these arguments.
    fn fits_overload(&self, name: &'a str, arguments: &[ExprId]) -> bool {
        let types: Option<Vec<Ty>> = arguments.iter().map(|&argument| self.tree[argument].ty.clone()).collect();
        types.is_some_and(|types| self.tree.signatures.contains(&(name, types)))
    }

    fn arguments(&mut self) -> Parsed<Vec<ExprId>> {
        self.expect("(")?;
        if self.ahead(1) == ")" {
            self.eat("void");
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.assignment()?);
        }
        Ok(arguments)
    }

    /// A constructor call or initialiser list, whose parts settle any open array sizes.
    fn construction(&mut self, start: usize, kind: ExprKind, mut ty: Ty<'a>, parts: &[ExprId]) -> Parsed<ExprId> {
        if let Ty::Array(element, length) = &ty {
            let first = parts.first().and_then(|&part| self.tree[part].ty.as_ref());
            let element = element.sized_by(first);
            ty = element.array(if let Length::Open(_) = length { Length::Known(parts.len() as u32) } else { *length });
        }
        let value = self.constants(parts)?.and_then(|parts| constant::construct(&ty, &parts));
        self.node(start, kind, parts, Known::new(value, Some(ty)))
    }

    /// An expression, or a list in braces that makes a `ty`.
    pub(super) fn initializer(&mut self, ty: &Ty<'a>) -> Parsed<ExprId> {
        let start = self.at;
        if !self.eat("{") {
            return self.assignment();
        }
        let mut parts = Vec::new();
        while !self.eat("}") {
            let part = match ty {
                Ty::Struct(structure) => structure.fields.get(parts.len()).map(|field| field.ty.clone()),
                other => other.element(),
            };
            parts.push(self.nested(|parser| parser.initializer(&part.unwrap_or(Ty::Other(""))))?);
            if self.ahead(0) != "}" && !self.eat(",") {
                return Err(self.expected("`,` or `}`"));
            }
        }
        self.construction(start, ExprKind::Other, ty.clone(), &parts)
    }
}
