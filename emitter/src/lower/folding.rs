//! Folds the calls that GLSL allows in a constant expression and glslang does not evaluate.

use super::Lowering;
use crate::reflection::Scalar;

const UNFOLDED: &str = "
    sinh cosh tanh asinh acosh atanh outerProduct transpose determinant inverse matrixCompMult fma ldexp
    floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat bitCount bitfieldExtract bitfieldInsert packDouble2x32 unpackDouble2x32
    bitfieldReverse findLSB findMSB
    packUnorm2x16 packSnorm2x16 packHalf2x16 packUnorm4x8 packSnorm4x8
    unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16 unpackUnorm4x8 unpackSnorm4x8";

pub(super) fn fold(lowering: &mut Lowering) {
    for (name, call, _) in lowering.tree.builtin_calls().filter(|(_, call, _)| call.must_be_constant) {
        if let Some(constant) = call.constant()
            && let Some(ty) = constant.ty.numeric()
            && UNFOLDED.split_whitespace().any(|unfolded| unfolded == name)
        {
            let literals: Vec<_> = constant.values.iter().map(|&value| literal(ty.scalar, value)).collect();
            lowering.out.edits.rewrite(call.range.clone(), &format!("{ty}({})", literals.join(", ")));
        }
    }
}

fn literal(scalar: Scalar, value: f64) -> String {
    match scalar {
        _ if value.is_nan() => "0.0 / 0.0".to_owned(),
        _ if value.is_infinite() => format!("{:?} / 0.0", value.signum()),
        Scalar::F64 => format!("{value:?}lf"),
        Scalar::F32 => format!("{:?}", value as f32),
        Scalar::U32 => format!("{value}u"),
        _ => format!("{value}"),
    }
}
