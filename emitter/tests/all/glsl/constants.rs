use shaderproof_emitter::Reflection;
use shaderproof_emitter::reflection::Stage::{Compute, Fragment};
use shaderproof_emitter::source::SourceFile;

use super::loose_uniforms;
use crate::support::{assert_contains, compile, refusal};

#[test]
fn initialisers_are_evaluated() {
    let cases: &[(&str, &[f64])] = &[
        ("int u = 7 / 2 + -7 % 4 * 0 + (1 << 4 | 0x3) - ~0", &[23.0]),
        ("uint u = 0u - 1u", &[4_294_967_295.0]),
        ("int u = 0x7fffffff + 1", &[-2_147_483_648.0]),
        ("float u = 1 / 2 + 1 / 2.0", &[0.5]),
        ("double u = 0.1lf", &[0.1]),
        ("bvec2 u = bvec2(2.0 > 1 && !false, ivec2(1, 2) == vec2(1, 3))", &[1.0, 0.0]),
        ("vec3 u = vec4(1, vec2(2, 3), 4).wzy * 2.0", &[8.0, 6.0, 4.0]),
        ("vec2 u = mat2(1, 2, 3, 4) * vec2(1, 10)", &[31.0, 42.0]),
        ("vec2 u = vec2(1, 10) * mat2(1, 2, 3, 4)", &[21.0, 43.0]),
        ("mat2 u = mat2(1, 2, 3, 4) * mat2(0, 1, 1, 0)", &[3.0, 4.0, 1.0, 2.0]),
        ("mat3 u = mat3(mat2(2.0))", &[2.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0]),
        ("mat2 u = inverse(mat2(1, 2, 3, 4))", &[-2.0, 1.0, 1.5, -0.5]),
        ("mat3x2 u = transpose(outerProduct(vec3(1, 2, 3), vec2(1, 10)))", &[1.0, 10.0, 2.0, 20.0, 3.0, 30.0]),
        ("vec3 u = cross(vec3(1, 0, 0), vec3(0, 1, 0)) + length(vec2(3, 4))", &[5.0, 5.0, 6.0]),
        ("vec2 u = mix(vec2(1, 2), vec2(3, 4), bvec2(true, false)) + clamp(vec2(-1, 9), 0.0, 1.0)", &[3.0, 3.0]),
        ("ivec2 u = ivec2(bitfieldExtract(0xf0, 4, 4), findMSB(-2))", &[-1.0, 0.0]),
        ("uint u = packUnorm2x16(vec2(1, 0)) + packHalf2x16(vec2(0, 1))", &[1_006_698_495.0]),
        ("uint u = packUnorm4x8(vec4(0.9, 0, 0, 0))", &[230.0]),
        ("vec2 u = mod(vec2(1, -0.25), 0.1 * vec2(1, 10))", &[0.0, 0.75]),
        ("float u[] = float[](1, TABLE[1].b[TABLE.length() - 1], true ? 2 : 3.0)", &[1.0, 6.0, 2.0]),
        ("S u[2] = TABLE", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
    ];
    for (declaration, expected) in cases {
        let text = format!(
            "#version 450\nstruct S {{ int a; vec2 b; }};\nconst S TABLE[] = {{ {{1, {{2, 3}}}}, S(4, vec2(5, 6)) }};\n\
             uniform {declaration};\nvoid main() {{}}"
        );
        let program = compile(&[(Fragment, &text)]);
        assert_eq!(loose_uniforms(&program)[0].initializer.as_deref(), Some(*expected), "{declaration}");
    }
}

#[test]
fn the_work_group_size_may_size_a_buffer() {
    let text =
        "#version 430\nlayout(local_size_y = 3) in; buffer B { float a[gl_WorkGroupSize.y]; int b; }; void main() {}";
    assert_eq!(super::members(&compile(&[(Compute, text)]), "B")[0].ty.to_string(), "float[3]");
}

#[test]
fn what_glslang_cannot_fold_is_folded_for_it() {
    let text = "#version 150\nconst float D = determinant(mat2(3.0, 0.0, 0.0, 2.0));\n\
                void main() { float a[int(D)]; a[5] = 1.0; }";
    assert_contains(&super::fragment(text), "const float D = float(6.0);");
    let text = "#version 420\nout uint o; void main() { o = packSnorm4x8(vec4(-1, 0, 0, 0)); }";
    assert_contains(&super::fragment(text), "o = uint(129u);");
}

#[test]
fn constants_are_rounded_as_floats_where_it_shows() {
    let text = super::fragment(
        "#version 130\nconst float PART = 0.29, HALF = 0.5;
        void main() { gl_FragColor = vec4(int(PART * 100.0) + 1, floor(PART * 100.0), int(HALF * 4.0), PART * 2.0 + 1e256); }",
    );
    assert_contains(&text, "vec4(int(29) + 1, float(29.0), int(HALF * 4.0), PART * 2.0 + float(1.0 / 0.0))");
}

#[test]
fn what_must_be_constant_and_is_not_is_an_error() {
    let error = refusal(&[(Fragment, "uniform float a;\nuniform float b = a;\nvoid main() {}")]);
    assert_contains(&error, "test.frag:2: error: the initialiser of `b` must be a constant `float`");
    let error = refusal(&[(Fragment, "uniform int n;\nuniform float b[n];\nvoid main() {}")]);
    assert_contains(&error, "test.frag:2: error: the size of `b` is not a constant expression");
    assert_contains(&refusal(&[(Fragment, "uniform float b[1 - 1];")]), "must be a positive integer");
}

#[test]
fn constants_round_halves_and_pass_over_nan_as_running_code_does() {
    let text =
        super::fragment("#version 130\nvoid main() { gl_FragColor = vec4(round(2.5), max(0.0 / 0.0, 1.0), 0, 0); }");
    assert_contains(&text, "vec4(float(2.0), float(1.0), 0, 0)");
}

#[test]
fn a_float_literal_is_still_a_float_when_it_becomes_a_double() {
    let text = super::fragment("#version 400\nvoid main() { double d = 0.1, e = 0.1lf, f = 0.5; }");
    assert_contains(&text, "d = float(0.10000000149011612), e = 0.1lf, f = 0.5;");
}

#[test]
fn an_initializer_that_is_not_finite_survives_json() {
    let text = "uniform vec4 far = vec4(1.0 / 0.0, -1.0 / 0.0, 0.0 / 0.0, 0.5); void main() { gl_FragColor = far; }";
    let json = compile(&[(Fragment, text)]).reflection.to_json();
    let read = |json: &str| {
        let reflection = Reflection::from_json(&SourceFile::new("a.json", json)).unwrap();
        format!("{:?}", reflection.resources[0].kind.block().unwrap().members[0].initializer.as_ref().unwrap())
    };
    assert_eq!(read(&json), "[inf, -inf, NaN, 0.5]");
    // Release 0.1.0 wrote `null`.
    assert_eq!(read(&json.replace("\"Infinity\"", "null")), "[NaN, -inf, NaN, 0.5]");
}
