//! Evaluates GLSL's built-in functions on constant arguments.

use super::{Constant, balance, binary, common_type};
use crate::reflection::{Numeric, Scalar};
use crate::syntax::Ty;

type Formula = fn(&[f64]) -> f64;

pub(crate) fn call<'a>(name: &str, arguments: &[Constant<'a>]) -> Option<Constant<'a>> {
    // Step by step, since the rounding of the quotient decides on which side of a jump it lands.
    if let ("mod", [x, y]) = (name, arguments) {
        let x = Constant::numeric(floating(x.ty.numeric()?), x.values.iter().copied())?;
        return binary("-", &x, &binary("*", y, &call("floor", &[binary("/", &x, y)?])?)?);
    }
    if let Some(formula) = float_formula(name, arguments.len()) {
        return match arguments {
            [a, b, choice] if name == "mix" && choice.ty.numeric()?.scalar == Scalar::Bool => {
                let both = balance(a, b)?;
                let ty = common_type(&both)?;
                let pick = |index| both[usize::from(choice.spread(index) != 0.0)].spread(index);
                Constant::numeric(ty, (0..ty.components() as usize).map(pick))
            }
            _ => component_wise(floating(common_type(arguments)?), arguments, formula),
        };
    }
    if let Some((formula, result)) = typed_formula(name, arguments.len()) {
        let ty = common_type(arguments)?;
        return component_wise(Numeric { scalar: result.unwrap_or(ty.scalar), ..ty }, arguments, formula);
    }
    bits(name, arguments)
        .or_else(|| geometric(name, arguments))
        .or_else(|| matrix(name, arguments))
        .or_else(|| packing(name, arguments))
}

fn floating(ty: Numeric) -> Numeric {
    Numeric { scalar: if ty.scalar.is_float() { ty.scalar } else { Scalar::F32 }, ..ty }
}

fn component_wise<'a>(ty: Numeric, arguments: &[Constant], formula: Formula) -> Option<Constant<'a>> {
    let component = |index| formula(&arguments.iter().map(|argument| argument.spread(index)).collect::<Vec<_>>());
    Constant::numeric(ty, (0..ty.components() as usize).map(component))
}

/// Component-wise functions of floating-point numbers.
fn float_formula(name: &str, arity: usize) -> Option<Formula> {
    Some(match (name, arity) {
        ("radians", 1) => |x| x[0].to_radians(),
        ("degrees", 1) => |x| x[0].to_degrees(),
        ("sin", 1) => |x| x[0].sin(),
        ("cos", 1) => |x| x[0].cos(),
        ("tan", 1) => |x| x[0].tan(),
        ("asin", 1) => |x| x[0].asin(),
        ("acos", 1) => |x| x[0].acos(),
        ("atan", 1) => |x| x[0].atan(),
        ("atan", 2) => |x| x[0].atan2(x[1]),
        ("sinh", 1) => |x| x[0].sinh(),
        ("cosh", 1) => |x| x[0].cosh(),
        ("tanh", 1) => |x| x[0].tanh(),
        ("asinh", 1) => |x| x[0].asinh(),
        ("acosh", 1) => |x| x[0].acosh(),
        ("atanh", 1) => |x| x[0].atanh(),
        ("pow", 2) => |x| x[0].powf(x[1]),
        ("exp", 1) => |x| x[0].exp(),
        ("log", 1) => |x| x[0].ln(),
        ("exp2", 1) => |x| x[0].exp2(),
        ("log2", 1) => |x| x[0].log2(),
        ("sqrt", 1) => |x| x[0].sqrt(),
        ("inversesqrt", 1) => |x| x[0].sqrt().recip(),
        ("floor", 1) => |x| x[0].floor(),
        ("ceil", 1) => |x| x[0].ceil(),
        ("trunc", 1) => |x| x[0].trunc(),
        ("round" | "roundEven", 1) => |x| x[0].round_ties_even(),
        ("fract", 1) => |x| x[0] - x[0].floor(),
        ("mix", 3) => |x| x[0] * (1.0 - x[2]) + x[1] * x[2],
        ("step", 2) => |x| f64::from(x[1] >= x[0]),
        ("smoothstep", 3) => |x| {
            let t = ((x[2] - x[0]) / (x[1] - x[0])).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        },
        ("fma", 3) => |x| x[0] * x[1] + x[2],
        ("matrixCompMult", 2) => |x| x[0] * x[1],
        ("dFdx" | "dFdy" | "fwidth", 1) => |_| 0.0,
        _ => return None,
    })
}

/// Other component-wise functions, with the result's scalar type where it is not the arguments'.
fn typed_formula(name: &str, arity: usize) -> Option<(Formula, Option<Scalar>)> {
    const BOOL: Option<Scalar> = Some(Scalar::Bool);
    const INT: Option<Scalar> = Some(Scalar::I32);
    Some(match (name, arity) {
        ("abs", 1) => (|x| x[0].abs(), None),
        ("sign", 1) => (|x| f64::from(x[0] > 0.0) - f64::from(x[0] < 0.0), None),
        ("min", 2) => (|x| x[0].min(x[1]), None),
        ("max", 2) => (|x| x[0].max(x[1]), None),
        ("clamp", 3) => (|x| x[0].max(x[1]).min(x[2]), None),
        ("lessThan", 2) => (|x| f64::from(x[0] < x[1]), BOOL),
        ("lessThanEqual", 2) => (|x| f64::from(x[0] <= x[1]), BOOL),
        ("greaterThan", 2) => (|x| f64::from(x[0] > x[1]), BOOL),
        ("greaterThanEqual", 2) => (|x| f64::from(x[0] >= x[1]), BOOL),
        ("equal", 2) => (|x| f64::from(x[0] == x[1]), BOOL),
        ("notEqual", 2) => (|x| f64::from(x[0] != x[1]), BOOL),
        ("not", 1) => (|x| 1.0 - x[0], BOOL),
        ("isnan", 1) => (|x| f64::from(x[0].is_nan()), BOOL),
        ("isinf", 1) => (|x| f64::from(x[0].is_infinite()), BOOL),
        ("floatBitsToInt", 1) => (|x| f64::from((x[0] as f32).to_bits()), INT),
        ("floatBitsToUint", 1) => (|x| f64::from((x[0] as f32).to_bits()), Some(Scalar::U32)),
        ("intBitsToFloat" | "uintBitsToFloat", 1) => (|x| f64::from(f32::from_bits(word(x[0]))), Some(Scalar::F32)),
        ("bitCount", 1) => (|x| f64::from(word(x[0]).count_ones()), INT),
        ("bitfieldReverse", 1) => (|x| f64::from(word(x[0]).reverse_bits()), None),
        ("findLSB", 1) => (|x| if x[0] == 0.0 { -1.0 } else { f64::from(word(x[0]).trailing_zeros()) }, INT),
        ("findMSB", 1) => (|x| 31.0 - f64::from(word(x[0].max(-x[0] - 1.0)).leading_zeros()), INT),
        _ => return None,
    })
}

/// The bits of an `int` or `uint`.
fn word(value: f64) -> u32 {
    value as i64 as u32
}

fn bits<'a>(name: &str, arguments: &[Constant]) -> Option<Constant<'a>> {
    let ty = arguments.first()?.ty.numeric()?;
    let field = |offset: &Constant, count: &Constant| {
        offset.index().zip(count.index()).filter(|(offset, count)| offset.saturating_add(*count) <= 32)
    };
    match (name, arguments) {
        // In two steps, since 2 to the whole power may overflow where the product does not.
        ("ldexp", [_, _]) => component_wise(floating(common_type(arguments)?), arguments, |x| {
            let half = (x[1] / 2.0).trunc().clamp(-1022.0, 1023.0);
            x[0] * half.exp2() * (x[1] - half).clamp(-1022.0, 1023.0).exp2()
        }),
        ("bitfieldExtract", [value, offset, count]) => {
            let (offset, count) = field(offset, count)?;
            let extract = |&value: &f64| {
                let field = (value as i64 >> offset) & ((1 << count) - 1);
                let is_negative = ty.scalar == Scalar::I32 && count > 0 && field >> (count - 1) == 1;
                (field - (i64::from(is_negative) << count)) as f64
            };
            Constant::numeric(ty, value.values.iter().map(extract))
        }
        ("bitfieldInsert", [base, insert, offset, count]) if base.ty == insert.ty => {
            let (offset, count) = field(offset, count)?;
            let mask = ((1_i64 << count) - 1) << offset;
            let merge =
                |(&base, &insert): (&f64, &f64)| (base as i64 & !mask | (insert as i64) << offset & mask) as f64;
            Constant::numeric(ty, base.values.iter().zip(insert.values.iter()).map(merge))
        }
        ("packDouble2x32", [halves]) => {
            let whole = u64::from(word(*halves.values.get(1)?)) << 32 | u64::from(word(halves.values[0]));
            Some(Constant::scalar(Scalar::F64, f64::from_bits(whole)))
        }
        ("unpackDouble2x32", [whole]) => {
            let halves = [0, 32].map(|shift| f64::from((whole.values[0].to_bits() >> shift) as u32));
            Constant::numeric(Numeric::vector(Scalar::U32, 2), halves)
        }
        _ => None,
    }
}

fn geometric<'a>(name: &str, arguments: &[Constant]) -> Option<Constant<'a>> {
    let ty = floating(common_type(arguments)?);
    let size = ty.components() as usize;
    let vectors: Vec<Vec<f64>> = arguments.iter().map(|v| (0..size).map(|index| v.spread(index)).collect()).collect();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f64>();
    let blend = |s: f64, a: &[f64], t: f64, b: &[f64]| a.iter().zip(b).map(|(x, y)| s * x + t * y).collect::<Vec<_>>();
    let scalar = |scalar, value| Constant::numeric(Numeric::vector(scalar, 1), [value]);
    let vector = match (name, &vectors[..]) {
        ("any", [v]) => return scalar(Scalar::Bool, v.contains(&1.0).into()),
        ("all", [v]) => return scalar(Scalar::Bool, (!v.contains(&0.0)).into()),
        ("dot", [a, b]) => return scalar(ty.scalar, dot(a, b)),
        ("length", [v]) => return scalar(ty.scalar, dot(v, v).sqrt()),
        ("distance", [a, b]) => return scalar(ty.scalar, blend(1.0, a, -1.0, b).iter().fold(0.0, |l, x| x.hypot(l))),
        ("normalize", [v]) => blend(dot(v, v).sqrt().recip(), v, 0.0, v),
        ("cross", [a, b]) if size == 3 => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]).to_vec(),
        ("faceforward", [n, i, reference]) => blend(if dot(reference, i) < 0.0 { 1.0 } else { -1.0 }, n, 0.0, n),
        ("reflect", [i, n]) => blend(1.0, i, -2.0 * dot(n, i), n),
        ("refract", [i, n, eta]) => {
            let k = 1.0 - eta[0] * eta[0] * (1.0 - dot(n, i).powi(2));
            if k < 0.0 { vec![0.0; size] } else { blend(eta[0], i, -(eta[0] * dot(n, i) + k.sqrt()), n) }
        }
        _ => return None,
    };
    Constant::numeric(ty, vector)
}

fn matrix<'a>(name: &str, arguments: &[Constant]) -> Option<Constant<'a>> {
    let ty = floating(arguments.first()?.ty.numeric()?);
    let (rows, columns) = (ty.rows as usize, ty.columns as usize);
    let is_square = ty.is_matrix() && rows == columns;
    match (name, arguments) {
        ("outerProduct", [column, row]) => {
            let entries = row.values.iter().flat_map(|y| column.values.iter().map(move |x| x * y));
            Constant::numeric(Numeric { columns: row.ty.numeric()?.rows, ..ty }, entries)
        }
        ("transpose", [m]) if ty.is_matrix() => {
            let entries = (0..rows * columns).map(|index| m.values[index % columns * rows + index / columns]);
            Constant::numeric(Numeric { rows: ty.columns, columns: ty.rows, ..ty }, entries)
        }
        ("determinant", [m]) if is_square => {
            Constant::numeric(Numeric::vector(ty.scalar, 1), [determinant(&m.values, rows)])
        }
        ("inverse", [m]) if is_square => {
            let whole = determinant(&m.values, rows);
            let entry = |index: usize| cofactor(&m.values, rows, index % rows, index / rows) / whole;
            Constant::numeric(ty, (0..rows * rows).map(entry))
        }
        _ => None,
    }
}

fn determinant(m: &[f64], size: usize) -> f64 {
    if size == 1 { m[0] } else { (0..size).map(|row| m[row] * cofactor(m, size, 0, row)).sum() }
}

fn cofactor(m: &[f64], size: usize, column: usize, row: usize) -> f64 {
    let minor: Vec<f64> =
        (0..size * size).filter(|at| at / size != column && at % size != row).map(|at| m[at]).collect();
    determinant(&minor, size - 1) * if (column + row).is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn packing<'a>(name: &str, arguments: &[Constant]) -> Option<Constant<'a>> {
    let [argument] = arguments else { return None };
    let format = name.trim_start_matches("un").strip_prefix("pack")?;
    let width = if format.ends_with("4x8") { 8 } else { 16 };
    let mask = (1_u32 << width) - 1;
    let (unsigned, signed) = (f64::from(mask), f64::from(mask >> 1));
    let shifts = (0..32).step_by(width);
    if name.starts_with("pack") {
        let field = |value: f64| match format {
            "Unorm2x16" | "Unorm4x8" => Some((value.clamp(0.0, 1.0) as f32 * unsigned as f32).round_ties_even() as u32),
            "Snorm2x16" | "Snorm4x8" => {
                Some((value.clamp(-1.0, 1.0) as f32 * signed as f32).round_ties_even() as i32 as u32 & mask)
            }
            "Half2x16" => Some(half::f16::from_f64(value).to_bits().into()),
            _ => None,
        };
        let word = argument.values.iter().zip(shifts).map(|(&value, shift)| Some(field(value)? << shift));
        return Some(Constant::scalar(Scalar::U32, word.sum::<Option<u32>>()?.into()));
    }
    let word = argument.convert_to(&Ty::vector(Scalar::U32, 1))?.values[0] as u32;
    let values = shifts.map(|shift| match (format, word >> shift & mask) {
        ("Unorm2x16" | "Unorm4x8", field) => Some(f64::from(field) / unsigned),
        ("Snorm2x16" | "Snorm4x8", field) => {
            Some((f64::from((field << (32 - width)) as i32 >> (32 - width)) / signed).max(-1.0))
        }
        ("Half2x16", field) => Some(half::f16::from_bits(field as u16).to_f64()),
        _ => None,
    });
    Constant::numeric(Numeric::vector(Scalar::F32, 32 / width as u32), values.collect::<Option<Vec<_>>>()?)
}
