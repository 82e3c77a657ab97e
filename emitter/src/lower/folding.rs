//! Folds the constants that glslang would refuse, or give another value than OpenGL does.
//!
//! glslang does not evaluate some functions that a constant expression may call. What it does
//! evaluate, it evaluates in double precision, so that `int(0.29 * 100.0)` would be 28, not 29.

use super::Lowering;
use crate::reflection::Scalar;
use crate::syntax::{Expr, ExprKind, Kind, Role, Tree};

const UNFOLDED: &str = "
    sinh cosh tanh asinh acosh atanh outerProduct transpose determinant inverse matrixCompMult fma ldexp
    floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat
    bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB";

/// Not folded by glslang either, and folded wrongly by Mesa 22: so these are folded everywhere.
const PACKING: &str = "
    packUnorm2x16 packSnorm2x16 packHalf2x16 packUnorm4x8 packSnorm4x8 packDouble2x32
    unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16 unpackUnorm4x8 unpackSnorm4x8 unpackDouble2x32";

/// Functions whose result jumps, so that the last bit of an argument matters.
const DISCONTINUOUS: &str = "floor ceil trunc round roundEven fract mod step sign";

pub(super) fn fold(lowering: &mut Lowering) {
    let tree = lowering.tree;
    // glslang would convert `0.1` to the double nearest to 0.1, and not to the `float`'s value.
    let has_doubles = tree.exprs.iter().any(|expr| scalar_of(expr) == Some(Scalar::F64))
        || tree.symbols.iter().any(|symbol| symbol.ty.innermost().numeric().is_some_and(|ty| ty.scalar == Scalar::F64));
    for expr in &tree.exprs {
        if let Some(values) = &expr.values
            && let Some(ty) = expr.ty.as_ref().and_then(|ty| ty.numeric())
            && must_fold(tree, expr, ty.scalar, values, has_doubles)
        {
            let literals: Vec<_> = values.iter().map(|&value| literal(ty.scalar, value, has_doubles)).collect();
            lowering.out.edits.rewrite(expr.range.clone(), &format!("{ty}({})", literals.join(", ")));
        }
    }
}

fn scalar_of(expr: &Expr) -> Option<Scalar> {
    Some(expr.ty.as_ref()?.innermost().numeric()?.scalar)
}

fn must_fold(tree: &Tree, expr: &Expr, scalar: Scalar, values: &[f64], has_doubles: bool) -> bool {
    let first = &tree.tokens[expr.range.start];
    let is_builtin = matches!(expr.kind, ExprKind::Call(_)) && tree.roles[expr.range.start] == Role::Builtin;
    let calls = |names: &str| is_builtin && names.split_whitespace().any(|name| name == first.text);
    let is_overflowing_literal = expr.range.len() == 1 && first.kind == Kind::Number && values[0].is_infinite();
    let is_operation = matches!(expr.kind, ExprKind::Call(_) | ExprKind::Other);
    let takes_nan = matches!(&expr.kind, ExprKind::Call(arguments)
        if arguments.iter().filter_map(|&argument| tree[argument].values.as_deref()).flatten().any(|value| value.is_nan()));
    is_overflowing_literal
        // glslang rounds halves up, and drivers round them to even.
        || calls("round")
        || (takes_nan && calls("min max clamp"))
        || calls(PACKING)
        || (expr.must_be_constant && calls(UNFOLDED))
        || (expr.is_rounded && is_operation && (!scalar.is_float() || calls(DISCONTINUOUS) || has_doubles && scalar == Scalar::F32))
}

/// With `in_full`, a `float` has the digits that tell it from the doubles around it.
fn literal(scalar: Scalar, value: f64, in_full: bool) -> String {
    match scalar {
        _ if value.is_nan() => "0.0 / 0.0".to_owned(),
        _ if value.is_infinite() => format!("{:?} / 0.0", value.signum()),
        Scalar::F64 => format!("{value:?}lf"),
        Scalar::F32 if in_full => format!("{value:?}"),
        Scalar::F32 => format!("{:?}", value as f32),
        Scalar::U32 => format!("{value}u"),
        Scalar::I64 => format!("{value}l"),
        Scalar::U64 => format!("{value}ul"),
        _ => format!("{value}"),
    }
}
