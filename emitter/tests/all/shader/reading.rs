//! Includes, lifted statements, hints, stage conditionals and preprocessing.

use shaderproof_emitter::Options;
use shaderproof_emitter::limits::{MAX_SHADER_INCLUDE_DEPTH, MAX_VARIANTS};
use shaderproof_emitter::source::SourceFile;

use super::{assert_refused, canvas, custom, dump, programs, source, uniforms, varyings};
use crate::support::{COMPILER, assert_contains};

fn dump_with(text: &str, files: &[(String, String)]) -> Result<String, String> {
    let virtual_files = files.iter().map(|(name, text)| (name.clone(), SourceFile::new(name, text).whole())).collect();
    COMPILER.dump(&source(text), &Options { virtual_files, ..Options::default() }).map_err(|error| error.to_string())
}

#[test]
fn statements_and_includes_ignore_the_conditional_around_them() {
    let text =
        custom("#if 0\nrender_mode unshaded, blend_add;\n#include \"more\"\n#endif\nrender_mode blend_add;", "", "");
    let dump = dump_with(&text, &[("more".into(), "variant FOG;".into())]).unwrap();
    assert_eq!(dump, "program P\nrender_mode blend_add, unshaded\nvariant (base)\nvariant FOG\n  define FOG\n");
}

#[test]
fn includes_nest_eight_deep_and_keep_their_own_lines() {
    let chain = |depth: usize, last: &str| {
        let text = |level| if level == depth { last.into() } else { format!("#include \"{}\"", level + 1) };
        let files: Vec<_> = (1..=depth).map(|level| (level.to_string(), text(level))).collect();
        dump_with(&custom("#include \"1\"", "", ""), &files)
    };
    assert_contains(&chain(MAX_SHADER_INCLUDE_DEPTH, "uniform float deep;").unwrap(), "uniform float deep");
    assert_contains(&chain(MAX_SHADER_INCLUDE_DEPTH + 1, "").unwrap_err(), "the limit of 8");
    assert_contains(&chain(2, "\n\nrender_mode blend_odd;").unwrap_err(), "2:3: error: unknown render mode");
}

#[test]
fn includes_that_multiply_are_refused() {
    let files: Vec<_> =
        (0..7).map(|level| (level.to_string(), format!("#include \"{}\"\n", level + 1).repeat(40))).collect();
    let files = [files, vec![("7".into(), String::new())]].concat();
    assert_contains(&dump_with(&custom("#include \"0\"", "", ""), &files).unwrap_err(), "the limit of");
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let clean = custom("uniform float a;\nvarying vec2 v;", "v = vec2(a);", "COLOR.xy = v;");
    let saved = clean.replace("uniform float", "/* größe\n#include \"none\"\n*/ highp uniform \\\n\tfloat");
    assert_eq!(dump(&format!("\u{feff}{}", saved.replace('\n', "\r\n"))), dump(&clean));
}

#[test]
fn code_after_a_statement_or_hints_is_kept() {
    let globals =
        "#define A 1\nvariant V; uniform float a : hint_range(0.0, 1.0), source_color = 0.5; uniform float b;";
    let text = custom(globals, "", "COLOR.x = a + b;");
    assert_eq!(uniforms(&text), "a b a b");
    let block = programs(&text)[0].reflection.resources[0].kind.block().unwrap().clone();
    assert_eq!(block.members[0].initializer, Some(vec![0.5]));
}

#[test]
fn globals_after_an_entry_precede_it_and_its_brace_may_follow_later() {
    let text = "program P;\nprecision highp;\nprecision mediump float;\nvoid fragment()\n\n{ COLOR = late; }\n\
                void vertex() { gl_Position = vec4(0.0); }\nuniform vec4 late;";
    assert_eq!(uniforms(text), "late");
}

#[test]
fn fixed_functions_are_skipped_whatever_they_hold() {
    let globals = "void fixed_function() {\n#if it's { open\n pass { @ }\n}\nvoid fixed_function(pvr, gx) {\n#define VERTEX_STAGE\n}";
    assert_eq!(dump(&custom(globals, "", "")), "program P\nvariant (base)\n");
}

#[test]
fn varyings_keep_a_software_renderer_conditional() {
    let globals = "#ifdef SOFTWARE_RENDERER\nvarying float soft;\n#else\nvarying float hard;\n#endif";
    let read = "#if SOFTWARE_RENDERER\nCOLOR.x = soft;\n#else\nCOLOR.x = hard;\n#endif";
    assert_eq!(varyings(&custom(globals, "", read)), "hard=0");
}

#[test]
fn a_conditional_is_resolved_early_only_if_the_stage_decides_it() {
    // A mention that survives in the vertex stage keeps `first` ahead of `second`.
    let order = |condition: &str, more: &str| {
        let vertex = format!("gl_Position.x = second;\n#if {condition}\ngl_Position.y = first;\n{more}#endif");
        uniforms(&custom("uniform float first;\nuniform float second;", &vertex, "COLOR.x = first;"))
    };
    for decided in ["FRAGMENT_STAGE", "!defined(VERTEX_STAGE) || FRAGMENT_STAGE", "A && (B || C) && !VERTEX_STAGE"] {
        assert_eq!(order(decided, ""), "second first", "{decided}");
    }
    for open in ["0", "VERTEX_STAGE && A", "FRAGMENT_STAGE && A || B", "(FRAGMENT_STAGE || A) && B"] {
        assert_eq!(order(open, ""), "first second", "{open}");
    }
    assert_eq!(order("FRAGMENT_STAGE", "#elif VERTEX_STAGE\n"), "first second");
}

#[test]
fn macros_follow_c_but_an_empty_one_is_true() {
    let globals = "#version 330\n#pragma x\n#define EMPTY\n#define TWICE(x) 2\n\
        #if EMPTY && (VERTEX_STAGE && NOPE || BATCH_SIZE == 1)\nuniform float yes[TWICE(1)];\n#endif\n\
        #if defined GL_ES || defined VULKAN || defined __VERSION__ || NO_DYNAMIC_BRANCHING\nuniform float no;\n#endif";
    assert_eq!(uniforms(&custom(globals, "", "")), "yes[2]");
}

#[test]
fn variants_are_never_combined() {
    let globals = "variant A;\nvariant B;\n#if A\nuniform float a;\n#endif\n#ifdef B\nuniform float b;\n#endif";
    let expected = "program P\nvariant (base)\nvariant A\n  define A\n  uniform float a\nvariant B\n  define B\n  uniform float b\n";
    assert_eq!(dump(&custom(globals, "", "")), expected);
}

#[test]
fn each_breach_names_its_line() {
    for (globals, line, fragment) in [
        ("program Q;", 2, "given twice"),
        ("variant A;\nvariant A;", 3, "given twice"),
        ("variant 3;", 2, "expected `variant NAME;`"),
        ("shader_type spatial;", 2, "unknown shader type"),
        ("shader_type custom;\nshader_type custom;", 3, "given twice"),
        ("batched Twin;", 2, "canvas_item"),
        ("precision lowp;", 2, "unsupported precision"),
        ("precision highp;\nprecision highp;", 3, "given twice"),
        ("render_mode blend_add blend_mix;", 2, "commas"),
        ("void vertex() {}", 3, "given twice"),
        ("void fixed_function(psx) {}", 2, "unknown target"),
        ("void fixed_function(gx) {}\nvoid fixed_function(gu, gx) {}", 3, "already"),
        ("void fixed_function() {}\nvoid fixed_function() {}", 3, "already"),
        ("uniform float a : hint_color;", 2, "unknown hint"),
        ("uniform sampler2D a : texture_unit(32);", 2, "0 to 31"),
        ("uniform sampler2D a : texture_unit(0), texture_unit(0);", 2, "given twice"),
        ("uniform float a : texture_unit(1);", 2, "a sampler in no variant"),
        ("#undef VERTEX_STAGE", 2, "cannot be defined or undefined"),
        ("\n#define OUT fragColor", 3, "fragColor"),
        ("#ifndef SOFTWARE_RENDERER\nuniform float a;\n#endif", 3, "only `varying` lines"),
        ("#if A", 2, "unbalanced conditionals"),
        ("#else", 2, "unbalanced conditionals"),
        ("}", 2, "unbalanced braces"),
        ("float f() {", 2, "unbalanced braces"),
        ("#error stop", 2, "stop"),
        ("#ifdef VERTEX_STAGE\nuniform int a;\n#else\nuniform float a;\n#endif", 5, "declared differently"),
    ] {
        assert_refused(&custom(globals, "", ""), line, fragment);
    }
    assert_refused("uniform float a;\nvariant A;\nprogram P;", 2, "must come before");
    assert_refused("", 1, "no `program NAME;`");
    assert_refused("program P;\nvoid vertex() {}", 1, "no `void fragment()`");
    assert_refused("program P;\nvoid fragment() {}", 1, "no `void vertex()`");
    assert_refused(&canvas("batched P;", ""), 2, "a name of its own");
    assert_refused(&canvas("", "COLOR.x = TIME;"), 4, "`TIME` is not available");
    assert_refused(&canvas("void vertex() {\nif (UV.x > 0.0) return;\n}", ""), 3, "not allowed in vertex()");
    assert_refused(&custom("", "", "COLOR = missing;"), 9, "missing");
    let many: String = (0..=MAX_VARIANTS).map(|number| format!("variant V{number};")).collect();
    assert_refused(&custom(&many, "", ""), 2, "the limit of");
}

#[test]
fn no_fragment_or_mutant_of_a_file_panics() {
    let text = canvas(
        "batched B; variant V;\nuniform sampler2D t[2] : texture_unit(1);\nstruct S { int a; } s;\n#ifndef N\n#define N 2\n#endif\n\
         layout(std140) uniform U { vec4 u[N]; } w;\nvarying flat int v;\nfloat f(int x);\nvoid vertex() { v = (1, 2); }",
        "#if FRAGMENT_STAGE && V\nCOLOR = texture(TEXTURE, UV);\n#endif",
    );
    let refused = |text: String| COMPILER.dump(&source(&text), &Options::default()).is_err();
    let cuts = (0..text.len()).flat_map(|at| [text[..at].to_owned(), [&text[..at], &text[at + 1..]].concat()]);
    assert!(cuts.filter(|cut| refused(cut.clone())).count() > text.len());
    crate::support::each_mutant_has_a_place(&text, 500, |text| {
        COMPILER.dump(&source(text), &Options::default()).map(drop)
    });
}
