//! Hostile shaders are refused by a stated limit, and no input makes the translator panic.

use shaderproof_emitter::reflection::Stage::{self, Fragment};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Options, limits};

use crate::support::{assert_contains, compile, each_mutant_has_a_place, refusal, try_compile};

/// Lines 1 to `count`, each made from its number and the one before.
fn chain(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|number| line(number, number - 1) + "\n").collect()
}

#[test]
fn growth_and_nesting_stop_at_a_limit() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(5000), close.repeat(5000));
    let cases = [
        format!("#define M0\n{}M40", chain(40, |n, before| format!("#define M{n} M{before} M{before}"))),
        format!("#define F(x) x\n{}", nested("F(", ")")),
        format!("#define D(x) x##x\n#define E(x) D(x)\n{}a{}", "E(".repeat(40), ")".repeat(40)),
        format!("#if {}\n#endif", nested("(", ")")),
        format!("int i = {};", nested("(", ")")),
        format!("int i = {};", nested("- ", "")),
        format!("int i = {};", nested("", "+1")),
        format!("void main() {}", nested("{", "}")),
        format!("void main() {{ {}; }}", nested("if (true) ; else ", "")),
        format!("#version 450\nlayout(set = 0) uniform;\nint i = {};", nested("", "+1")),
        format!("float a{};", "[1]".repeat(5000)),
        format!("struct S0 {{ int i; }};\n{}", chain(40, |n, before| format!("struct S{n} {{ S{before} a, b; }};"))),
        format!("struct S0 {{ int i; }};\n{}", chain(500, |n, before| format!("struct S{n} {{ S{before} a; }};"))),
        format!("int {};", "a".repeat(2000)),
        format!(
            "struct S0 {{ sampler2D t; }};\n{}uniform S12 s; void f() {{ {} }}",
            chain(12, |n, before| format!("struct S{n} {{ S{before} a, b; }};")),
            "g(s);".repeat(100)
        ),
        "uniform mat4 m[100000][100000]; void main() {}".to_owned(),
        "uniform sampler2D s[1000][1000]; void main() {}".to_owned(),
        "varying vec4 v[2000000000]; void main() {}".to_owned(),
    ];
    for text in cases {
        assert_contains(&refusal(&[(Fragment, &text)]), " the limit of ");
    }
}

#[test]
fn a_file_that_includes_itself_is_refused() {
    let text = "#include \"again\"\n#include \"again\"";
    let virtual_files = [("again".to_owned(), SourceFile::new("again", text).whole())].into();
    let error = try_compile(&[(Fragment, text)], &Options { virtual_files, ..Options::default() }).unwrap_err();
    assert_contains(&error.message, "includes nest deeper than the limit");
}

#[test]
fn what_is_just_inside_the_limits_compiles() {
    let (depth, terms) = (limits::MAX_NESTING - 8, limits::MAX_CHAIN - 8);
    let text = format!(
        "uniform float u; void main() {{ gl_FragColor.x = {}u{}; gl_FragColor.y = u{}; {} discard; }}",
        "sin(".repeat(depth),
        ")".repeat(depth),
        " + u".repeat(terms),
        "if (u > 0.0) return; else ".repeat(limits::MAX_BRANCHES)
    );
    assert_eq!(compile(&[(Fragment, &text)]).reflection.outputs().len(), 1);
}

/// Words apart, so that a mutation takes whole tokens.
const SEED: &str = "#version 430 \n #define F(a,b) a ## b + 1 \n #if defined ( X ) || 2 > 1 \n
    struct S { float f [ 2 ] ; sampler2D t [ 2 ] ; } ; uniform S s [ 2 ] ; uniform sampler2DRect r ; \n #endif \n
    const mat2 M = inverse ( mat2 ( 1 , 2 , 3 , F(4,0) ) ) ; uniform vec2 u [ ] = { M [ 0 ] . yx , vec2 ( 1 ) } ;
    layout ( std430 , binding = 1 ) buffer B { layout ( offset = 16 ) vec4 v [ ] ; } b [ 2 ] [ 2 ] ;
    layout ( binding = 0 ) uniform atomic_uint n ; in V { vec4 p ; } i ; out vec4 o ; float g [ ] ; invariant o ;
    vec4 f ( S x ) { return texture ( x . t [ 1 ] , u [ 0 ] ) * g [ 2 ] ; }
    void main ( ) { for ( int k = 0 ; k < s . length ( ) ; k ++ ) o += f ( s [ k ] ) + texture2DRect ( r , i . p . xy ) ;
    o = k ? b [ 0 ] [ 1 ] . v [ atomicCounterDecrement ( n ) ] : gl_TexCoord [ 1 ] + gl_ClipDistance [ 1 ] ; }";

#[test]
fn a_mutated_shader_compiles_or_gets_an_error_with_a_place() {
    for stage in Stage::OPENGL {
        each_mutant_has_a_place(SEED, 50, |text| try_compile(&[(stage, text)], &Options::default()).map(drop));
    }
}

#[test]
fn a_shader_near_the_limits_compiles_on_a_thread_with_little_stack() {
    let (branches, chain) = ("if (z > 0.0) c = z; else ".repeat(1000), " + z".repeat(2000));
    let text = format!("#version 330\nuniform float z; out float c; void main() {{ {branches} c = z{chain}; }}");
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let program = thread.spawn(move || crate::support::compile(&[(Fragment, &text)])).unwrap().join().unwrap();
    assert_eq!(program.reflection.outputs()[0].name, "c");
}

#[test]
fn a_huge_array_may_be_indexed_in_its_buffer_and_not_copied() {
    let text = |body: &str| {
        format!(
            "#version 430\nbuffer A {{ float a[9999999]; }}; buffer B {{ float b[9999999]; }};\nvoid main() {{ {body} }}"
        )
    };
    crate::support::compile(&[(Fragment, &text("a[1] = b[a.length() - 1];"))]);
    for body in ["a = b;", "float own[9999999];", "float own[] = a;"] {
        assert_contains(&refusal(&[(Fragment, &text(body))]), "test.frag:3: error: this value has more than the limit");
    }
}

#[test]
fn a_compute_shader_of_an_old_version_never_reaches_glslang() {
    let options = Options { dialect: Some(shaderproof_emitter::reflection::Dialect::Vulkan), ..Options::default() };
    for version in ["", "#version 140\n"] {
        let error = try_compile(&[(Stage::Compute, &format!("{version}void main() {{}}"))], &options).unwrap_err();
        assert_contains(&error.message, "needs `#version 420`");
    }
}
