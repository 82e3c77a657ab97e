//! The kind of each refusal, by which the harness tells a wrong shader from one that it cannot handle.

use shaderproof_emitter::reflection::Stage::{self, Fragment, Geometry, Vertex};
use shaderproof_emitter::{Diagnostic, ErrorKind, Options};

use crate::support::{assert_contains, compile, refusal, try_compile};

#[track_caller]
fn assert_kind(kind: ErrorKind, stages: &[(Stage, &str)]) {
    let error = try_compile(stages, &Options::default()).map(drop).expect_err("it compiled");
    assert_eq!(error.kind, kind, "{error}");
}

#[test]
fn valid_opengl_that_cannot_be_ported_is_unsupported() {
    for text in [
        "#version 400\nsubroutine vec4 F(); void main() {}",
        "#version 420\nuniform atomic_uint a; uint f(atomic_uint b) { return 1u; } void main() { f(a); }",
        "#version 330\n#extension GL_ARB_bindless_texture_of_tomorrow : require\nvoid main() {}",
    ] {
        assert_kind(ErrorKind::Unsupported, &[(Fragment, text)]);
    }
}

#[test]
fn framebuffer_fetch_is_refused_by_name() {
    for text in [
        "#version 300 es\n#extension GL_EXT_shader_framebuffer_fetch : enable\ninout vec4 c; void main() { c *= 0.5; }",
        "#extension GL_EXT_shader_framebuffer_fetch : require\nvoid main() { gl_FragColor = gl_LastFragData[0]; }",
    ] {
        assert_kind(ErrorKind::Unsupported, &[(Fragment, text)]);
        assert_contains(&refusal(&[(Fragment, text)]), "belongs to framebuffer fetch");
    }
}

#[test]
fn a_shader_may_allow_advanced_blending() {
    let body = "layout(blend_support_multiply, blend_support_screen) out; out vec4 c; void main() { c = vec4(1); }";
    for header in ["#version 320 es", "#version 330\n#extension GL_KHR_blend_equation_advanced : require"] {
        assert_eq!(compile(&[(Fragment, &format!("{header}\n{body}"))]).reflection.outputs().len(), 1);
    }
}

#[test]
fn attributes_may_share_a_location_only_before_essl_300() {
    let body = "layout(location = 0) in vec4 a; layout(location = 0) in vec4 b; void main() { gl_Position = a; }";
    assert_kind(ErrorKind::Unsupported, &[(Vertex, &format!("#version 330\n{body}"))]);
    assert_kind(ErrorKind::Unlinkable, &[(Vertex, &format!("#version 300 es\n{body}"))]);
}

#[test]
fn only_what_opengl_would_not_link_is_unlinkable() {
    let reads = "varying vec2 uv; void main() { gl_FragColor = uv.xyxy; }";
    assert_kind(ErrorKind::Unlinkable, &[(Vertex, "void main() { gl_Position = gl_Vertex; }"), (Fragment, reads)]);
    assert_kind(ErrorKind::Unlinkable, &[(Fragment, "void f(); void main() { f(); }")]);
    assert_kind(ErrorKind::Unlinkable, &[(Geometry, "#version 150\nlayout(points) in; void main() {}")]);
    let counters =
        "#version 420\nlayout(offset = 0) uniform atomic_uint a[2]; layout(offset = 4) uniform atomic_uint b;";
    assert_kind(ErrorKind::Unlinkable, &[(Fragment, &format!("{counters} void main() {{}}"))]);

    assert_kind(ErrorKind::Invalid, &[(Fragment, "void main() { gl_FragColor = missing; }")]);
    assert_kind(ErrorKind::Invalid, &[(Fragment, "void main() {")]);
}

#[test]
fn a_limit_is_known_by_its_kind_and_not_by_its_words() {
    let deep = format!("void main() {{ gl_FragColor = vec4({}1.0{}); }}", "(".repeat(200), ")".repeat(200));
    assert_kind(ErrorKind::Limit, &[(Fragment, &deep)]);
    assert_kind(ErrorKind::Invalid, &[(Fragment, "#error past the limit of lights")]);
    assert_kind(ErrorKind::Unreadable, &[(Fragment, "#include \"nowhere.glsl\"")]);
}

#[test]
fn a_diagnostic_that_was_stored_without_a_kind_opens() {
    let stored = r#"{ "severity": "error", "message": "old", "place": null, "help": null, "related": [] }"#;
    assert_eq!(serde_json::from_str::<Diagnostic>(stored).unwrap(), Diagnostic::new("old"));
}
