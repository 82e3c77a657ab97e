//! Which functions, varyings and declarations each stage keeps.

use shaderproof_emitter::Options;

use super::{custom, dump, programs, source, uniforms, varyings};
use crate::support::{COMPILER, assert_contains};

fn vertex_glsl(text: &str) -> String {
    programs(text)[0].modules[0].glsl.clone().unwrap()
}

#[test]
fn a_stage_drops_the_functions_that_it_never_reaches() {
    let globals = "float edge(float x);\nfloat slope(float x) { return dFdx(x); }\nfloat slope(vec2 x) { return slope(x.y); }\n\
                   float edge(float x) { return slope(x); }\n#define EDGE(x) edge(x)";
    let text = custom(globals, "vec2 p = vec2(1.0); gl_Position.x = p.x; // edge", "COLOR.x = EDGE(1.0);");
    assert!(!vertex_glsl(&text).contains("slope"));
}

#[test]
fn a_macro_call_before_a_dead_function_survives_it() {
    let globals = "#define DECLARE(name) uniform float name;\nDECLARE(level)\nfloat dead() { return 0.0; }";
    assert_eq!(uniforms(&custom(globals, "", "COLOR.x = level;")), "level");
}

#[test]
fn varyings_that_the_fragment_stage_never_mentions_free_their_locations() {
    let globals = "varying vec2 gone;\nvarying vec2 list[2];\nvarying vec2 a, b;\nvarying flat int hidden;\n\
                   #ifdef VERTEX_STAGE\nout float raw;\ninvariant out float pinned;\n#endif";
    let fragment = "COLOR.xy = b;\n#ifdef NEVER\nCOLOR.x = float(hidden);\n#endif";
    assert_eq!(
        varyings(&custom(globals, "gone = vec2(1.0); raw = 1.0;", fragment)),
        "list=0 a=2 b=3 hidden=4 pinned=5"
    );
}

#[test]
fn only_pure_stand_alone_stores_go_with_their_varying() {
    let keeps = |vertex: &str| {
        let text = custom("varying flat vec2 unread;\nfloat t;\nfloat f() { return t; }", vertex, "");
        assert_eq!(varyings(&text), "");
        vertex_glsl(&text).contains("unread")
    };
    for pure in [
        "unread = vec2(sin(t), t == 1.0 ? 1 : 2);",
        "{ unread.x = 1.0; } unread[1] = unread.x;",
        "#if 1\nt = 1.0;\nunread.y = t; t = 2.0;\n#endif",
    ] {
        assert!(!keeps(pure), "{pure}");
    }
    for impure in [
        "unread = vec2(f());",
        "unread = vec2(t++);",
        "unread = vec2(t += 1.0);",
        "unread = vec2((t, t));",
        "unread = vec2(atan(t));",
        "unread += 1.0;",
        "unread.x = 1.0; t = unread.x;",
        "if (t > 0.0) unread.x = 1.0;",
        "#ifdef A\n#endif\nunread.x = 1.0;",
    ] {
        assert!(keeps(impure), "{impure}");
    }
}

#[test]
fn an_idle_uniform_leaves_a_stage_only_if_the_other_reads_it() {
    let order = |globals: &str| uniforms(&custom(globals, "gl_Position.x = v;", "COLOR.x = f;"));
    assert_eq!(order("uniform float f;\nuniform float n;\nuniform float v;"), "n v f");
    assert_eq!(order("#ifndef A\nuniform float f;\n#endif\nuniform float v;"), "f v");
    assert_eq!(order("uniform float\nf;\nuniform float v;"), "f v");
    assert_eq!(order("uniform float f, n;\nuniform float v;"), "v f n");
    assert_eq!(order("uniform float f, v;"), "f v");
}

#[test]
fn deletions_go_on_in_rounds() {
    let globals = "uniform float f;\nuniform float v;\n#ifndef INNER\n#define INNER f\n#endif\n#define OUTER INNER";
    assert_eq!(uniforms(&custom(globals, "gl_Position.x = v;", "COLOR.x = OUTER;")), "v f");
    let spread = globals.replace("#endif", "\n#endif");
    assert_eq!(uniforms(&custom(&spread, "gl_Position.x = v;", "COLOR.x = OUTER;")), "f v");
}

#[test]
fn blocks_and_structs_follow_the_stage_that_reads_them() {
    let globals = "struct Idle { int a; };\nstruct Lamp { vec3 glow; };\nlayout(std140) uniform F\n{\nLamp lamp;\n};\n\
                   layout(std140) uniform V { vec4 shift; } v;";
    let dump = dump(&custom(globals, "gl_Position += v.shift;", "COLOR.xyz = lamp.glow;"));
    assert_contains(&dump, "(base)\n  struct Lamp size=16 align=16\n    field vec3 glow offset=0\n  block V ");
    assert!(!dump.contains("Idle"));
}

#[test]
fn a_long_chain_of_macros_is_pruned_whole() {
    let chain: String = (0..5000).map(|link| format!("#define M{} M{link}\n", link + 1)).collect();
    let globals = format!("uniform float M0;\nuniform float v;\n{chain}");
    assert_eq!(uniforms(&custom(&globals, "gl_Position.x = v;", "COLOR.x = M0;")), "v M0");
}

#[test]
fn a_macro_may_be_named_by_pasting_or_by_a_given_macro() {
    let text = |level: &str| {
        let globals = format!(
            "#define JOIN(a, b) a##b\n#define TWO 2\n#define HIGH TWO\n\
             #if {level} == 2\nuniform float high;\n#else\nuniform float low;\n#endif"
        );
        custom(&globals, "", "")
    };
    assert_eq!(uniforms(&text("JOIN(HI, GH)")), "high");
    let options = Options { defines: vec![("LEVEL".into(), "HIGH".into())], ..Options::default() };
    assert_contains(&COMPILER.dump(&source(&text("LEVEL")), &options).unwrap(), "uniform float high");
}
