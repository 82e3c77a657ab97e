//! Evaluates constant expressions: literals, operators and constructors.
//!
//! Every function gives `None` for what is not constant or not well typed, and leaves the
//! complaint to whoever needs the value.

mod functions;

use std::rc::Rc;

pub(super) use self::functions::call;
use super::{Length, Ty, integer_value};
use crate::reflection::{Numeric, Scalar};

/// Above this an `f64` does not hold every integer.
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Debug)]
pub(crate) struct Constant<'a> {
    pub ty: Ty<'a>,
    /// Every scalar in order, matrices by column.
    pub values: Rc<[f64]>,
}

impl<'a> Constant<'a> {
    pub fn scalar(scalar: Scalar, value: f64) -> Self {
        Self { ty: Ty::vector(scalar, 1), values: Rc::new([value]) }
    }

    /// Converts each value to the type's scalar. There must be exactly enough of them.
    fn numeric(ty: Numeric, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Rc<[f64]> = values.into_iter().map(|value| convert(ty.scalar, value)).collect::<Option<_>>()?;
        (values.len() == ty.components() as usize).then_some(Self { ty: Ty::Numeric(ty), values })
    }

    /// Its value, if it is an integer that is not negative.
    pub fn index(&self) -> Option<u32> {
        let ty = self.ty.numeric().filter(|ty| ty.components() == 1)?;
        (matches!(ty.scalar, Scalar::I32 | Scalar::U32) && self.values[0] >= 0.0).then(|| self.values[0] as u32)
    }

    /// Applies an implicit conversion.
    pub fn convert_to(&self, target: &Ty<'a>) -> Option<Self> {
        if self.ty == *target {
            return Some(self.clone());
        }
        let (from, to) = (self.ty.numeric()?, target.numeric()?);
        let allowed =
            (from.rows, from.columns) == (to.rows, to.columns) && common(from.scalar, to.scalar)? == to.scalar;
        Self::numeric(to, self.values.iter().copied()).filter(|_| allowed)
    }

    pub(super) fn element(&self, index: u32) -> Option<Self> {
        let ty = self.ty.element()?;
        self.part((index as usize).checked_mul(ty.components())?, ty)
    }

    /// A field or swizzle.
    pub(super) fn field(&self, name: &str) -> Option<Self> {
        if let Ty::Struct(structure) = &self.ty {
            let (field, before) = structure.field(name)?;
            return self.part(before, field.ty.clone());
        }
        let vector = self.ty.numeric().filter(|ty| !ty.is_matrix() && name.len() <= 4)?;
        let picked = name.chars().map(|letter| self.values.get("xyzwrgbastpq".find(letter)? % 4).copied());
        Self::numeric(Numeric::vector(vector.scalar, name.len() as u32), picked.collect::<Option<Vec<_>>>()?)
    }

    fn part(&self, start: usize, ty: Ty<'a>) -> Option<Self> {
        Some(Self { values: self.values.get(start..start.checked_add(ty.components())?)?.into(), ty })
    }

    /// The scalar at `index`, or the only one.
    fn spread(&self, index: usize) -> f64 {
        self.values[index % self.values.len()]
    }
}

/// What a value becomes in another scalar type.
fn convert(scalar: Scalar, value: f64) -> Option<f64> {
    match scalar {
        Scalar::Bool => Some(f64::from(value != 0.0)),
        Scalar::I32 => Some(f64::from(value as i64 as i32)),
        Scalar::U32 => Some(f64::from(value as i64 as u32)),
        Scalar::F32 => Some(f64::from(value as f32)),
        Scalar::F64 => Some(value),
        Scalar::I64 => (value.abs() < EXACT_INTEGERS).then(|| value.trunc()),
        Scalar::U64 => (0.0..EXACT_INTEGERS).contains(&value).then(|| value.trunc()),
        _ => None,
    }
}

/// The scalar type that both convert to implicitly.
fn common(a: Scalar, b: Scalar) -> Option<Scalar> {
    const RANKS: [Scalar; 6] = [Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64, Scalar::F32, Scalar::F64];
    let rank = |scalar| RANKS.iter().position(|&ranked| ranked == scalar);
    if a == b { Some(a) } else { Some(RANKS[rank(a)?.max(rank(b)?)]) }
}

/// The type of a component-wise result: scalars spread, and all else must have one shape.
fn common_type(operands: &[Constant]) -> Option<Numeric> {
    operands.iter().try_fold(operands.first()?.ty.numeric()?, |sum, operand| {
        let ty = operand.ty.numeric()?;
        let (small, large) = if ty.components() < sum.components() { (ty, sum) } else { (sum, ty) };
        let fits = small.components() == 1 || (small.rows, small.columns) == (large.rows, large.columns);
        fits.then_some(Numeric { scalar: common(sum.scalar, ty.scalar)?, ..large })
    })
}

pub(super) fn literal<'a>(text: &str) -> Option<Constant<'a>> {
    let ends_with = |suffixes: [&str; 2]| suffixes.iter().any(|suffix| text.ends_with(suffix));
    let (scalar, value) = match (text, integer_value(text)) {
        ("true" | "false", _) => (Scalar::Bool, f64::from(text == "true")),
        (_, Some(value)) if ends_with(["ul", "UL"]) => (Scalar::U64, value as f64),
        (_, Some(value)) if ends_with(["l", "L"]) => (Scalar::I64, value as f64),
        (_, Some(value)) if ends_with(["u", "U"]) => (Scalar::U32, value as f64),
        (_, Some(value)) => (Scalar::I32, value as f64),
        _ if ends_with(["lf", "LF"]) => (Scalar::F64, text[..text.len() - 2].parse().ok()?),
        _ => (Scalar::F32, text.trim_end_matches(['f', 'F']).parse().ok()?),
    };
    Some(Constant::scalar(scalar, convert(scalar, value)?))
}

pub(super) fn unary<'a>(operator: &str, operand: &Constant<'a>) -> Option<Constant<'a>> {
    let ty = operand.ty.numeric()?;
    let apply: fn(f64) -> f64 = match operator {
        "+" => |x| x,
        "-" => |x| -x,
        "!" if ty.scalar == Scalar::Bool => |x| 1.0 - x,
        "~" if !ty.scalar.is_float() => |x| -x - 1.0,
        _ => return None,
    };
    Constant::numeric(ty, operand.values.iter().map(|&value| apply(value)))
}

/// Both operands, converted to one scalar type.
fn balance<'a>(left: &Constant<'a>, right: &Constant<'a>) -> Option<[Constant<'a>; 2]> {
    let (Some(a), Some(b)) = (left.ty.numeric(), right.ty.numeric()) else {
        return (left.ty == right.ty).then(|| [left.clone(), right.clone()]);
    };
    let scalar = common(a.scalar, b.scalar)?;
    let convert = |operand: &Constant<'a>, ty| operand.convert_to(&Ty::Numeric(Numeric { scalar, ..ty }));
    Some([convert(left, a)?, convert(right, b)?])
}

pub(super) fn select<'a>(condition: &Constant, yes: &Constant<'a>, no: &Constant<'a>) -> Option<Constant<'a>> {
    let [yes, no] = balance(yes, no)?;
    Some(if *condition.values.first()? != 0.0 { yes } else { no })
}

pub(super) fn binary<'a>(operator: &str, left: &Constant<'a>, right: &Constant<'a>) -> Option<Constant<'a>> {
    let both = if matches!(operator, "<<" | ">>") { [left.clone(), right.clone()] } else { balance(left, right)? };
    let [a, b] = &both;
    let (x, y) = (*a.values.first()?, *b.values.first()?);
    let truth = match operator {
        "==" => a.values == b.values,
        "!=" | "^^" => a.values != b.values,
        "<" => x < y,
        ">" => x > y,
        "<=" => x <= y,
        ">=" => x >= y,
        "&&" => x != 0.0 && y != 0.0,
        "||" => x != 0.0 || y != 0.0,
        _ => return arithmetic(operator, &both),
    };
    Some(Constant::scalar(Scalar::Bool, truth.into()))
}

fn arithmetic<'a>(operator: &str, both: &[Constant<'a>; 2]) -> Option<Constant<'a>> {
    let [a, b] = both;
    let (left, right) = (a.ty.numeric()?, b.ty.numeric()?);
    if operator == "*" && (left.is_matrix() || right.is_matrix()) && left.rows > 1 && right.rows > 1 {
        return matrix_product(left, &a.values, right, &b.values);
    }
    let ty = Numeric { scalar: left.scalar, ..common_type(both)? };
    let values = (0..ty.components() as usize).map(|index| {
        let (x, y) = (a.spread(index), b.spread(index));
        match operator {
            _ if !ty.scalar.is_float() => integer_operation(operator, x as i128, y as i128, ty.scalar),
            "+" => Some(x + y),
            "-" => Some(x - y),
            "*" => Some(x * y),
            "/" => Some(x / y),
            _ => None,
        }
    });
    Constant::numeric(ty, values.collect::<Option<Vec<_>>>()?)
}

fn integer_operation(operator: &str, x: i128, y: i128, scalar: Scalar) -> Option<f64> {
    let shift = || u32::try_from(y).ok().filter(|&shift| shift < scalar.size() * 8);
    let exact = match operator {
        "+" => x + y,
        "-" => x - y,
        "*" => x * y,
        "/" => x.checked_div(y)?,
        "%" => x.checked_rem(y)?,
        "<<" => x << shift()?,
        ">>" => x >> shift()?,
        "&" => x & y,
        "^" => x ^ y,
        "|" => x | y,
        _ => return None,
    };
    Some(if scalar.size() == 4 { f64::from(exact as u32) } else { exact as f64 })
}

fn matrix_product<'a>(left: Numeric, a: &[f64], right: Numeric, b: &[f64]) -> Option<Constant<'a>> {
    // A vector on the left is a row.
    let (rows, inner) = if left.is_matrix() { (left.rows, left.columns) } else { (1, left.rows) };
    if inner != right.rows {
        return None;
    }
    let entry = |index: u32| {
        let (column, row) = (index / rows, index % rows);
        (0..inner).map(|k| a[(k * rows + row) as usize] * b[(column * inner + k) as usize]).sum()
    };
    let ty = if rows == 1 { Numeric::vector(left.scalar, right.columns) } else { Numeric { rows, ..right } };
    Constant::numeric(ty, (0..ty.components()).map(entry))
}

pub(super) fn construct<'a>(ty: &Ty<'a>, parts: &[Constant<'a>]) -> Option<Constant<'a>> {
    let converted: Vec<Constant> = match ty {
        Ty::Numeric(numeric) => return construct_numeric(*numeric, parts),
        Ty::Array(element, Length::Known(count)) if *count as usize == parts.len() && *count > 0 => {
            parts.iter().map(|part| part.convert_to(element)).collect::<Option<_>>()?
        }
        Ty::Struct(structure) if structure.fields.len() == parts.len() => parts
            .iter()
            .zip(&structure.fields)
            .map(|(part, field)| part.convert_to(&field.ty))
            .collect::<Option<_>>()?,
        _ => return None,
    };
    Some(Constant { ty: ty.clone(), values: converted.iter().flat_map(|part| part.values.iter().copied()).collect() })
}

fn construct_numeric<'a>(ty: Numeric, parts: &[Constant]) -> Option<Constant<'a>> {
    let first = parts.first()?;
    let from = first.ty.numeric()?;
    if parts.len() > 1 || (from.components() > 1 && !(from.is_matrix() && ty.is_matrix())) {
        let values = parts.iter().flat_map(|part| part.values.iter().copied());
        return Constant::numeric(ty, values.take(ty.components() as usize));
    }
    let entry = |index: u32| {
        let (column, row) = (index / ty.rows, index % ty.rows);
        match from.is_matrix() {
            true if column < from.columns && row < from.rows => first.values[(column * from.rows + row) as usize],
            true => f64::from(column == row),
            false if ty.is_matrix() && column != row => 0.0,
            false => first.values[0],
        }
    };
    Constant::numeric(ty, (0..ty.components()).map(entry))
}
