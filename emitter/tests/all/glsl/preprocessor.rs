use std::fs;

use shaderproof_emitter::reflection::Stage::Fragment;
use shaderproof_emitter::{Options, ProgramSource};

use super::{emitted, fragment, loose_uniforms};
use crate::support::{COMPILER, assert_contains, compile, refusal};

/// The value of an integer expression that follows some directives.
#[track_caller]
fn value(directives: &str, expression: &str) -> f64 {
    let program = compile(&[(Fragment, &format!("{directives}\nuniform int u = {expression};\nvoid main() {{}}"))]);
    loose_uniforms(&program)[0].initializer.as_ref().unwrap()[0]
}

#[test]
fn macros_expand_by_the_rules_of_c() {
    assert_eq!(value("#define TWICE(x) (2 * (x))\n#define APPLY(f, x) f(x)", "APPLY(TWICE, TWICE(1 + 2))"), 12.0);
    assert_eq!(value("#define JOIN(a, b, c) a ## b ## c", "JOIN(1, , 2) + JOIN(, , 3)"), 15.0);
    assert_eq!(value("#define N 7\n#define RAW(a) a ## 1\nconst int N1 = 4;", "RAW(N)"), 4.0);
    assert_eq!(value("const int a = 1, b = 2;\n#define a (b + 10)\n#define b (a + 100)", "a"), 111.0);
    assert_eq!(value("const int f = 3;\n#define f(x) x\n#define g f", "f + g(4)"), 7.0);
    assert_eq!(value("#define SUM(a, b) a + b", "SUM(1,\n#if 0\n2\n#else\n3\n#endif\n)"), 4.0);
    assert_eq!(value("#define A 1\n#undef A\n#ifndef A\n#define A 2\n#endif", "A"), 2.0);
}

#[test]
fn conditions_skip_what_they_do_not_evaluate() {
    let directives = "#if 0 && 1 / 0\n#error no\n#elif defined X || (2 << 2) == 010 ? UNKNOWN + 1 : 0\n#define V 5\n\
                      #elif 1 / 0\n#else\n#nonsense ' é\n#endif";
    assert_eq!(value(directives, "V"), 5.0);
}

#[test]
fn a_source_sees_its_own_versions_macros() {
    assert_eq!(value("", "__VERSION__"), 110.0);
    assert_eq!(value("#version 300 es", "__VERSION__ + GL_ES + GL_FRAGMENT_PRECISION_HIGH"), 302.0);
    assert_eq!(value("#version 150 compatibility", "GL_compatibility_profile + GL_ARB_gpu_shader5"), 2.0);
    assert_eq!(value("#version 330\n#line 40", "__LINE__"), 40.0);
    assert_eq!(value("#version 120\n#line 40 3", "__LINE__ + __FILE__"), 44.0);
    assert_eq!(value("#version 330\n#if defined(VULKAN) || defined(GL_ES)\n#error\n#endif", "__LINE__"), 5.0);
}

#[test]
fn expansion_never_joins_tokens() {
    let text = fragment("#define NEGATIVE -1.0\nuniform float x;\nvoid main() { gl_FragColor = vec4(x-NEGATIVE); }");
    assert_contains(&text, "x- -1.0");
}

#[test]
fn saved_variants_change_nothing() {
    let clean = "#version 330\n#define K 0.5\nuniform float blue;\nout vec4 c;\nvoid main() { c = vec4(blue * K); }\n";
    let saved = "\u{feff}#version 330\r\n#define K \\\r\n 0.5 // größe \\\r\n more\r\nuniform /* 色 */ float bl\\\r\nue;\r\n\
                 out vec4 c;\r\nvoid main() { c = vec4(blue * K); }";
    assert_eq!(fragment(saved), fragment(clean));
}

#[test]
fn bad_directives_are_errors_at_their_line() {
    for (text, message) in [
        ("\n#if 1\n", "test.frag:2: error: this `#if` has no `#endif`"),
        ("\n#endif\n", "test.frag:2: error: this `#endif` has no `#if`"),
        ("\n#error stop here\n", "test.frag:2: error: #error stop here"),
        ("\n#version 331\n", "test.frag:2: error: `331` is not a version"),
        ("#define F(a) a\nF(1, 2)\n", "test.frag:2: error: macro `F` takes 1 arguments, not 2"),
        ("\n/* open", "test.frag:2: error: this comment is never closed"),
        ("\n#include \"absent.glsl\"", "test.frag:2: error: cannot find the included file `absent.glsl`"),
    ] {
        assert_contains(&refusal(&[(Fragment, text)]), message);
    }
}

#[test]
fn includes_are_found_and_errors_name_them() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    };
    let main = "#version 330\n#include \"sub/a.glsl\"\n#include <b.glsl>\nout vec4 c;\nvoid main() { c = shade(); }";
    let main = write("main.frag", main);
    write("sub/a.glsl", "#include \"../lib/b.glsl\"\n");
    write("lib/b.glsl", "#pragma once\nvec4 shade() {\n    return vec4(LEVEL);\n}\n");
    let mut options = Options { include_dirs: vec![folder.path().join("lib")], ..Options::default() };
    let source = ProgramSource::from_files(&[main]).unwrap();

    let error = COMPILER.compile(&source, &options).unwrap_err().to_string();
    assert_contains(&error, "b.glsl:3: error: ");
    assert_contains(&error, "return vec4(LEVEL);");

    options.defines.push(("LEVEL".into(), "0.25".into()));
    assert_contains(emitted(&COMPILER.compile(&source, &options).unwrap(), Fragment), "    return vec4(0.25);");
}
