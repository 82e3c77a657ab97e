//! The programs that OpenGL refuses to link.

use shaderproof_emitter::reflection::Stage::{self, Fragment, Geometry, TessellationControl, Vertex};
use shaderproof_emitter::{Diagnostic, GlLinker, Options, Program};

use super::emitted;
use crate::support::{assert_contains, try_compile};

/// Each stage's first unit gets an empty `main`, unless it has one.
fn link(version: &str, units: &[(Stage, &str)], gl_linker: Option<GlLinker>) -> Result<Program, Diagnostic> {
    let texts = units.iter().enumerate().map(|(index, (stage, text))| {
        let has_main = text.contains("main") || (index > 0 && units[index - 1].0 == *stage);
        format!("#version {version}\n{text}\n{}", if has_main { "" } else { "void main() {}" })
    });
    let texts: Vec<_> = texts.collect();
    let units: Vec<_> = units.iter().zip(&texts).map(|((stage, _), text)| (*stage, text.as_str())).collect();
    try_compile(&units, &Options { gl_linker, ..Options::default() })
}

const READS_V: &str = "in vec4 v; out vec4 c; void main() { c = v; }";
const POINTS: &str = "layout(points) in; layout(points, max_vertices = 1) out;";

#[test]
fn a_program_with_two_meanings_is_always_refused() {
    let refused = |version, units: &[(Stage, &str)], message| {
        assert_contains(&link(version, units, None).unwrap_err().message, message)
    };
    refused("330", &[(Vertex, "flat out vec4 v;"), (Fragment, READS_V)], "`v` is `flat` in one stage");
    let block = READS_V.replace("in vec4 v;", "in B { vec4 v; };");
    refused("330", &[(Vertex, "out B { noperspective vec4 v; };"), (Fragment, &block)], "`v` is `noperspective`");
    let color = "flat out vec4 gl_BackColor; void main() { gl_BackColor = vec4(1); }";
    refused("130", &[(Vertex, color), (Fragment, "void main() { gl_FragColor = gl_Color; }")], "`gl_Color` is `flat`");
    let located = format!("layout(location = 1) {READS_V}");
    refused("410", &[(Vertex, "layout(location = 0) out vec4 v;"), (Fragment, &located)], "written at location 0");
    refused("330", &[(Vertex, "uniform B { float f; };"), (Fragment, "uniform float f;")], "both in the block `B`");
    refused("120", &[(Vertex, "float g = 1.0;"), (Vertex, "float g = 2.0;")], "`g` is initialised twice");
    for (first, second) in [
        ("centroid out vec4 v;", "out vec4 v;"),
        ("invariant out vec4 v;", "out vec4 v;"),
        ("layout(location = 0) in vec4 v;", "layout(location = 1) in vec4 v;"),
    ] {
        refused("330", &[(Vertex, first), (Vertex, second)], "`v` is declared differently");
    }
    refused("150", &[(Geometry, POINTS), (Geometry, "in vec4 v[3];")], "`v` has 3 elements, for 1");
    refused("400", &[(TessellationControl, "layout(vertices = 3) out; out vec4 v[4];")], "for 3 vertices");
    let second_stream = format!("{POINTS} layout(stream = 1) out; out vec4 v;");
    refused("400", &[(Geometry, &second_stream), (Fragment, READS_V)], "only stream 0 is drawn");
    let emits = |stream| format!("{POINTS} void main() {{ EmitStreamVertex({stream}); }}");
    refused("400", &[(Geometry, &emits(-1))], "from 0 to 3");
    refused("400", &[(Geometry, &emits(1).replace("points,", "line_strip,"))], "needs `layout(points) out;`");
}

#[test]
fn a_program_with_one_meaning_is_refused_only_as_opengl_would_link_it() {
    let check = |version, units: &[(Stage, &str)], linker, message| {
        link(version, units, None).unwrap();
        assert_contains(&link(version, units, Some(linker)).unwrap_err().message, message);
    };
    let whole = |version, units: &[(Stage, &str)], message| check(version, units, GlLinker::Whole, message);
    let positioned = "void main() { gl_Position = vec4(0); }";
    whole("120", &[(Vertex, "")], "must write `gl_Position`");
    whole("150", &[(Geometry, POINTS)], "must be linked with a vertex shader");
    whole("430", &[(Stage::Compute, "")], "has no work group size");
    whole("330", &[(Vertex, "out vec4 v;"), (Fragment, &format!("flat {READS_V}"))], "`v` is `flat`");
    whole("400", &[(Vertex, "out vec4 v;"), (Fragment, &format!("sample {READS_V}"))], "`v` is `sample`");
    let reads = "varying vec4 v; vec4 f() { return v; } void main() { gl_FragColor = f(); }";
    whole("120", &[(Vertex, &format!("varying vec4 v; {positioned}")), (Fragment, reads)], "never writes it");
    whole("330", &[(Vertex, "const int N = 1;"), (Vertex, "const int N = 2;")], "`N` has two values");
    whole("430", &[(Vertex, "buffer B { float a[]; float b; };")], "only the last member");
    let precisions = [(Vertex, "uniform float f;"), (Fragment, "precision mediump float; uniform float f;")];
    whole("300 es", &precisions, "`f` is `mediump` in one stage and `highp`");
    whole("100", &[(Vertex, ""), (Fragment, "invariant gl_FragCoord;")], "only if `gl_Position` is");
    let open = [(Vertex, "out B { float a[]; }; void main() { a[2] = 1.0; }"), (Fragment, "in B { float a[]; };")];
    whole("150", &open, "different sizes for `a`");
    let geometry = format!("{POINTS} void main() {{ gl_Position = gl_in[0].gl_Position; }}");
    let redeclared = "out gl_PerVertex { vec4 gl_Position; };";
    whole("150", &[(Vertex, redeclared), (Geometry, &geometry)], "do not redeclare `gl_PerVertex` alike");
    check("150", &[(Vertex, positioned), (Geometry, &geometry)], GlLinker::Separable, "must redeclare `gl_PerVertex`");
}

#[test]
fn what_only_looks_like_a_conflict_links() {
    let links = |version, units: &[(Stage, &str)]| link(version, units, Some(GlLinker::Whole)).unwrap();
    links("440", &[(Vertex, "flat out vec4 v;"), (Fragment, READS_V)]);
    links("330", &[(Vertex, "smooth out vec4 v;"), (Fragment, READS_V)]);
    links(
        "330",
        &[(Vertex, "invariant out vec4 v; float g = 1.0;"), (Vertex, "out vec4 v; invariant v; float g = 1.0;")],
    );
    let vertex = "varying vec4 v; void main() { gl_Position = vec4(0); }";
    links("120", &[(Vertex, vertex), (Fragment, "varying vec4 v; vec4 never_called() { return v; }")]);
}

#[test]
fn an_input_that_opengl_may_leave_undefined_draws_a_warning() {
    let located = format!("layout(location = 1) {READS_V}");
    for (vertex, message) in [("", "has no output for `v`"), ("out vec4 v;", "in only one of two stages")] {
        let program = link("410", &[(Vertex, vertex), (Fragment, &located)], None).unwrap();
        assert_contains(&program.warnings[0].message, message);
    }
}

#[test]
fn an_output_keeps_the_stream_that_was_current_at_its_declaration() {
    let text = format!("{POINTS} out vec4 first; layout(stream = 1) out; out vec4 second;");
    let program = link("400", &[(Geometry, &text)], None).unwrap();
    let text = emitted(&program, Geometry);
    assert_contains(text, "layout(stream = 1) out;\nlayout(stream = 0) out;");
    assert_contains(text, "layout(location = 0) out vec4 first;\nlayout(location = 1, stream = 1) out vec4 second;");
}
