//! Lets a function of the user's replace one overload of a built-in, which glslang refuses.
//!
//! The user's function takes a new name, and so do its calls. Under that name, one-line functions
//! pass the other overloads on to the built-in.

use super::Lowering;
use crate::reflection::{Numeric, Scalar};
use crate::syntax::Ty;

const FLOAT: &[Scalar] = &[Scalar::F32];
const SIGNED: &[Scalar] = &[Scalar::F32, Scalar::I32];
const NUMBER: &[Scalar] = &[Scalar::F32, Scalar::I32, Scalar::U32];

/// Functions, their scalar types, and their forms, each the result and then the parameters:
/// `g` is any scalar or vector, `s` the scalar, `b` the bools of its size, `v` a vector of three and `m` any square matrix.
const BUILTINS: [(&str, &[Scalar], &[&str]); 19] = [
    ("radians degrees sin cos tan asin acos exp log exp2 log2 sqrt inversesqrt", FLOAT, &["gg"]),
    ("sinh cosh tanh asinh acosh atanh floor ceil fract trunc round roundEven normalize", FLOAT, &["gg"]),
    ("abs sign", SIGNED, &["gg"]),
    ("atan", FLOAT, &["gg", "ggg"]),
    ("pow reflect", FLOAT, &["ggg"]),
    ("mod", FLOAT, &["ggg", "ggs"]),
    ("min max", NUMBER, &["ggg", "ggs"]),
    ("clamp", NUMBER, &["gggg", "ggss"]),
    ("mix", FLOAT, &["gggg", "gggs", "gggb"]),
    ("isnan isinf", FLOAT, &["bg"]),
    ("step", FLOAT, &["ggg", "gsg"]),
    ("smoothstep", FLOAT, &["gggg", "gssg"]),
    ("faceforward fma", FLOAT, &["gggg"]),
    ("refract", FLOAT, &["gggs"]),
    ("length", FLOAT, &["sg"]),
    ("distance dot", FLOAT, &["sgg"]),
    ("cross", FLOAT, &["vvv"]),
    ("transpose inverse", FLOAT, &["mm"]),
    ("determinant", FLOAT, &["sm"]),
];

/// The result and parameter types of each overload of a built-in.
fn overloads<'a>(name: &str) -> Vec<Vec<Ty<'a>>> {
    let entry = BUILTINS.iter().find(|entry| entry.0.split(' ').any(|listed| listed == name));
    let Some(&(_, scalars, forms)) = entry else { return Vec::new() };
    let mut overloads = Vec::new();
    for (&scalar, form) in scalars.iter().flat_map(|scalar| forms.iter().map(move |form| (scalar, form))) {
        for size in if form.contains('m') { 2..=4 } else { 1..=4 } {
            let types = form.chars().map(|letter| match letter {
                'g' => Ty::vector(scalar, size),
                's' => Ty::vector(scalar, 1),
                'b' => Ty::vector(Scalar::Bool, size),
                'v' => Ty::vector(scalar, 3),
                _ => Ty::Numeric(Numeric { scalar, rows: size, columns: size }),
            });
            let overload: Vec<Ty> = types.collect();
            if !overloads.contains(&overload) {
                overloads.push(overload);
            }
        }
    }
    overloads
}

pub(super) fn separate(lowering: &mut Lowering) {
    let tree = lowering.tree;
    for (id, function) in tree.symbols().filter(|(_, symbol)| symbol.is_function()) {
        let builtin = function.name.text;
        let (replaced, others): (Vec<_>, Vec<_>) =
            overloads(builtin).into_iter().partition(|types| tree.signatures.contains(&(builtin, types[1..].to_vec())));
        // One that has a new name already is from a version without the built-in.
        if replaced.is_empty() || lowering.out.names.symbol(id) != builtin {
            continue;
        }
        let name = lowering.out.names.rename(id, &format!("{builtin}_"));
        for types in others {
            let letters = &["a", "b", "c"][..types.len() - 1];
            let parameters: Vec<_> =
                types[1..].iter().zip(letters).map(|(ty, letter)| format!("{ty} {letter}")).collect();
            let (parameters, arguments) = (parameters.join(", "), letters.join(", "));
            lowering
                .out
                .helpers
                .push(format!("{} {name}({parameters}) {{ return {builtin}({arguments}); }}", types[0]));
        }
    }
}
