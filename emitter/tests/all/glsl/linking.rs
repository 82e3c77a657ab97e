use shaderproof_emitter::reflection::Dialect;
use shaderproof_emitter::reflection::Stage::{
    Compute, Fragment, Geometry, TessellationControl, TessellationEvaluation, Vertex,
};
use shaderproof_emitter::{Options, OutputOrder};

use super::{locations, loose_uniforms, members, offsets};
use crate::support::{assert_contains, compile, compile_with, refusal, resource};

#[test]
fn bindings_follow_the_contract() {
    let program = compile(&[
        (
            Vertex,
            "#version 450
            uniform sampler plain; uniform texture2D separate;
            layout(rgba16f, binding = 2) readonly uniform image2D picture;
            buffer Store { float values[]; };
            uniform sampler2D heights[2][3];
            layout(binding = 5) uniform Camera { mat4 view; } camera;
            uniform float scale;
            void main() {}",
        ),
        (
            Fragment,
            "#version 450
            layout(binding = 7) uniform sampler2D albedo; uniform vec3 tint; uniform float scale;
            uniform Lamp { vec4 colour; } lamps[2];
            layout(binding = 1, offset = 4) uniform atomic_uint hits;
            void main() {}",
        ),
    ]);
    let found = program.reflection.resources.iter().map(|r| (r.binding.0, r.name.as_str(), r.count(), r.unit));
    let expected = [
        (0, "_Globals", 1, None),
        (1, "Camera", 1, Some(5)),
        (2, "Lamp", 2, None),
        (3, "heights", 6, None),
        (4, "albedo", 1, Some(7)),
        (5, "Store", 1, None),
        (6, "_Counters1", 1, Some(1)),
        (7, "picture", 1, Some(2)),
        (8, "separate", 1, None),
        (9, "plain", 1, None),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(offsets(loose_uniforms(&program)), [("scale", 0), ("tint", 16)]);
    assert_eq!(offsets(members(&program, "_Counters1")), [("hits", 4)]);
    assert_eq!(resource(&program, "albedo").stages, [Fragment]);
    assert_eq!(resource(&program, "picture").kind.image().unwrap().format.as_deref(), Some("R16G16B16A16_SFLOAT"));
}

#[test]
fn without_loose_uniforms_blocks_start_at_zero() {
    let program = compile(&[(Fragment, "#version 330\nuniform sampler2D s;\nuniform B { float f; };\nvoid main() {}")]);
    assert_eq!((resource(&program, "B").binding.0, resource(&program, "s").binding.0), (0, 1));
}

#[test]
fn std140_and_std430_have_their_corner_cases() {
    let fields = "{ vec3 a; float b; float c[2]; mat2 d; S e; bool f; layout(row_major) mat2x3 g; dvec3 h; }";
    let text = format!(
        "#version 450\nlayout(local_size_x = 1) in; struct S {{ float x; }};\nuniform U {fields} u;\nlayout(std430) buffer B {fields} b;\nvoid main() {{}}"
    );
    let program = compile(&[(Compute, &text)]);
    let starts = |block| members(&program, block).iter().map(|member| member.offset).collect::<Vec<_>>();
    assert_eq!(starts("U"), [0, 12, 16, 48, 80, 96, 112, 160]);
    assert_eq!(starts("B"), [0, 12, 16, 24, 40, 44, 48, 96]);
}

#[test]
fn locations_take_all_their_slots_and_step_past_explicit_ones() {
    let program = compile(&[
        (
            Vertex,
            "#version 410
            in mat3 frame; in dvec4 wide; layout(location = 1) in vec2 corner; in float last;
            struct Fog { float amount; vec3 tint; };
            out mat2 turn; out Fog fog; layout(location = 5) out float fixed_; out float weights[2]; out vec2 uv;
            void main() {}",
        ),
        (Fragment, "#version 410\nin vec2 uv; in vec2 never_written; in mat2 turn;\nvoid main() {}"),
    ]);
    let stages = &program.reflection.stages;
    assert_eq!(locations(&stages[0].inputs), [("frame", 2), ("wide", 5), ("corner", 1), ("last", 7)]);
    assert_eq!(locations(&stages[0].outputs), [("turn", 0), ("fog", 2), ("fixed_", 5), ("weights", 6), ("uv", 8)]);
    assert_eq!(locations(&stages[1].inputs), [("uv", 8), ("turn", 0)]);
}

#[test]
fn outputs_keep_explicit_locations_unless_numbered_by_order() {
    let stages = [(Fragment, "#version 330\nlayout(location = 1) out vec4 a; out vec4 b; out vec4 c;\nvoid main() {}")];
    assert_eq!(locations(compile(&stages).reflection.outputs()), [("a", 1), ("b", 0), ("c", 2)]);
    let by_order = compile_with(&stages, &Options { outputs: OutputOrder::ByOrder, ..Options::default() });
    assert_eq!(locations(by_order.reflection.outputs()), [("a", 0), ("b", 1), ("c", 2)]);
}

#[test]
fn blocks_and_legacy_varyings_pass_through_every_stage() {
    let head = "#version 400 compatibility\n";
    let stages = [
        (Vertex, "out V { vec2 uv; mat2 m; } o; void main() { gl_TexCoord[1] = gl_Vertex; }"),
        (
            TessellationControl,
            "layout(vertices = 3) out; in V { vec2 uv; mat2 m; } i[]; patch out float level;
            void main() { gl_out[gl_InvocationID].gl_FrontColor = gl_in[gl_InvocationID].gl_TexCoord[1]; }",
        ),
        (
            TessellationEvaluation,
            "layout(quads) in; patch in float level; void main() { gl_FrontColor = gl_in[0].gl_FrontColor; }",
        ),
        (
            Geometry,
            "layout(triangles) in; layout(points, max_vertices = 1) out;
            void main() { gl_FrontColor = gl_in[2].gl_FrontColor + gl_in[0].gl_BackColor; EmitVertex(); }",
        ),
        (Fragment, "void main() { gl_FragColor = gl_Color + gl_TexCoord[3]; }"),
    ]
    .map(|(stage, text)| (stage, format!("{head}{text}")));
    let program = compile(&stages.each_ref().map(|(stage, text)| (*stage, text.as_str())));
    let stages = &program.reflection.stages;
    assert_eq!(locations(&stages[1].inputs), [("gl_TexCoord", 0), ("V.uv", 2), ("V.m", 3)]);
    assert_eq!(stages[1].inputs[0].ty.to_string(), "vec4[2]");
    assert_eq!(locations(&stages[2].inputs), [("gl_FrontColor", 0), ("level", 1)]);
    assert!(stages[2].inputs[1].patch);
    assert_eq!(locations(&stages[4].inputs), [("gl_FrontColor", 0)]);
}

#[test]
fn the_provoking_vertex_is_asked_for_only_where_it_shows() {
    let asks = |inputs: &str| {
        let program = compile(&[(Fragment, &format!("#version 150\n{inputs}\nvoid main() {{}}"))]);
        program.reflection.conventions.last_provoking_vertex
    };
    assert_eq!(["in vec2 uv;", "flat in int id;", "in V { vec2 uv; flat int id; };"].map(asks), [false, true, true]);
}

#[test]
fn open_arrays_take_the_highest_index_of_any_stage() {
    let program = compile(&[
        (Vertex, "uniform float u[]; varying float v[]; void main() { v[0] = u[1]; }"),
        (Fragment, "uniform float u[]; varying float v[]; void main() { gl_FragColor = vec4(u[4] + v[2]); }"),
    ]);
    assert_eq!(loose_uniforms(&program)[0].ty.to_string(), "float[5]");
    assert_eq!(program.reflection.stages[0].outputs[0].ty.to_string(), "float[3]");
}

#[test]
fn the_units_of_a_stage_share_their_globals() {
    let program = compile(&[
        (
            Fragment,
            "struct S { float f; }; uniform S s; float g; const int N = 1; vec4 shade(S);
            void main() { gl_FragColor = shade(s) * g; }",
        ),
        (
            Fragment,
            "#version 130\nstruct S { float f; }; uniform S s; uniform float t; float g = 0.5; const int N = 2;
            vec4 shade(S x) { return vec4(x.f, t, g, N); }",
        ),
    ]);
    assert_eq!(offsets(loose_uniforms(&program)), [("s", 0), ("t", 16)]);
    let text = super::emitted(&program, Fragment);
    assert_contains(text, "(g = g_, true)");
    assert_contains(text, "vec4(x.f, t, g, N_)");
}

#[test]
fn what_opengl_would_not_link_is_not_given_a_guessed_meaning() {
    for (stage, text, message) in [
        (Compute, "layout(local_size_x = 2) in; layout(local_size_y = 2) in; void main() {}", "size differs"),
        (Vertex, "uniform float a[]; void main() { gl_PointSize = a[gl_VertexID]; }", "only constant indices"),
        (
            Vertex,
            "layout(location = 1) uniform mat4 a[2]; layout(location = 2) uniform int b; void main() {}",
            "`b` and `a` both take uniform location 2",
        ),
    ] {
        assert_contains(&refusal(&[(stage, &format!("#version 430\n{text}"))]), message);
    }
    let error = refusal(&[
        (Vertex, "#version 410\nlayout(location = 0) out vec4 a[2]; void main() {}"),
        (Fragment, "#version 410\nlayout(location = 1) in vec4 b; out vec4 c; void main() { c = b; }"),
    ]);
    assert_contains(&error, "no such output at location 1");
}

#[test]
fn stages_that_disagree_are_refused_with_both_lines() {
    for (vertex, fragment, message) in [
        ("uniform vec3 u;", "uniform vec4 u;", "`u` is declared differently"),
        ("uniform float u = 1.0;", "uniform float u = 2.0;", "`u` is declared differently"),
        ("uniform B { mat2 m; };", "layout(row_major) uniform B { mat2 m; };", "`B` is declared differently"),
        ("invariant out vec3 v;", "in vec3 v;", "`v` is `invariant` in one stage"),
        ("out vec3 v;", "in vec2 v;", "here it is `vec2`"),
    ] {
        let [vertex, fragment] = [vertex, fragment].map(|text| format!("#version 330\n{text}\nvoid main() {{}}"));
        let error = refusal(&[(Vertex, &vertex), (Fragment, &fragment)]);
        for part in ["test.frag:2: error: ", message, "test.vert:2: note: "] {
            assert_contains(&error, part);
        }
    }
    let error = refusal(&[
        (Vertex, "varying vec4 colour; void main() {}"),
        (Fragment, "varying vec4 color; void main() { gl_FragColor = color; }"),
    ]);
    assert_contains(&error, "the vertex shader has no output named `color`");
    assert_contains(&error, "did you mean `colour`?");
    let error = refusal(&[
        (Fragment, "#version 150\nlayout(origin_upper_left) in vec4 gl_FragCoord;"),
        (Fragment, "#version 150\nvoid main() { gl_FragColor = gl_FragCoord; }"),
    ]);
    assert_contains(&error, "do not redeclare `gl_FragCoord` alike");
    let overlapping = "#version 330\nlayout(location = 0) in mat2 a; layout(location = 1) in vec2 b; void main() {}";
    assert_contains(&refusal(&[(Vertex, overlapping)]), "`b` and `a` both take location 1");
}

#[test]
fn vulkan_qualifiers_do_not_leave_a_gl_programs_reflection_wrong() {
    let scalar = "#version 450\n#extension GL_EXT_scalar_block_layout : require
        layout(scalar) uniform B { float a; vec3 b; };\nvoid main() {}";
    assert_contains(&refusal(&[(Fragment, scalar)]), "`b` in `B` is not where std140 or std430 puts it");
    let constant = "#version 450\nlayout(constant_id = 3) const float K = 1.0; out float c; void main() { c = K; }";
    let program = compile_with(&[(Fragment, constant)], &Options { dialect: Some(Dialect::Gl), ..Options::default() });
    assert_eq!(program.reflection.specialization_constants[0].id, 3);
}
