//! The text of each language agrees with the published numbers.

use shaderproof_emitter::reflection::{Dialect, Stage};
use shaderproof_emitter::target::{self, ClipY, Exported, Target};
use shaderproof_emitter::{Options, Program};

use crate::support::{COMPILER, assert_contains, compile, compile_with};

pub fn sample() -> Program {
    let vertex = "#version 330
        uniform mat4 uPlace;
        in vec3 aPosition; in vec2 aUv;
        out vec3 vUnread; out vec2 vUv;
        void main() { vUnread = aPosition; vUv = aUv; gl_Position = uPlace * vec4(aPosition, 1.0); }";
    let fragment = "#version 330
        struct Light { float power; vec2 at; };
        uniform Light lights[2]; uniform int pick;
        layout(std140) uniform Material { vec3 tint; } material;
        uniform sampler2D uAlbedo; uniform sampler2DShadow uShadow;
        in vec2 vUv;
        out vec4 colour; out float lit;
        vec4 fetch(sampler2D image) { return texture(image, pick > 0 ? vUv : lights[pick].at); }
        void main() { colour = fetch(uAlbedo) * vec4(material.tint, lights[1].power); lit = texture(uShadow, vec3(vUv, 0.5)); }";
    compile(&[(Stage::Vertex, vertex), (Stage::Fragment, fragment)])
}

#[test]
fn hlsl_has_the_published_registers_offsets_and_semantics() {
    let program = sample();
    let hlsl = target::hlsl(&program, ClipY::SameRows).unwrap();
    let [vertex, fragment] = [0, 1].map(|at| hlsl.stages[at].text.as_str());
    let registers: Vec<_> =
        hlsl.slots.resources.iter().map(|s| (s.name.as_str(), s.buffer, s.texture, s.sampler)).collect();
    assert_eq!(
        registers,
        [
            ("_Globals", Some(0), None, None),
            ("Material", Some(1), None, None),
            ("uAlbedo", None, Some(0), Some(0)),
            ("uShadow", None, Some(1), Some(1)),
        ]
    );
    for line in [
        "cbuffer _Globals : register(b0)",
        " pick : packoffset(c6);",
        "cbuffer Material : register(b1)",
        " uShadow : register(t1);",
        "SamplerComparisonState _uShadow_sampler : register(s1);",
        "float4 colour : SV_Target0;",
        "float lit : SV_Target1;",
        // HLSL would pack `at` at offset 4.
        "    float power;\n    float padding4;\n    float2 at;\n",
        // The signature of the pixel shader repeats that of the vertex shader.
        "    float3 unread0_vUnread : TEXCOORD0;\n    float2 vUv : TEXCOORD1;\n",
    ] {
        assert_contains(fragment, line);
    }
    for line in ["float3 aPosition : TEXCOORD0;", "float2 aUv : TEXCOORD1;", "mul(", "gl_Position.y = -", ".w) * 0.5f"]
    {
        assert_contains(vertex, line);
    }
    assert!(!target::hlsl(&program, ClipY::Keep).unwrap().stages[0].text.contains("gl_Position.y = -"));
    let json: serde_json::Value = serde_json::from_str(&program.reflection.to_json()).unwrap();
    assert_eq!(json["targets"]["hlsl"], serde_json::to_value(&hlsl.slots).unwrap());
    assert_eq!(json["targets"]["hlsl"]["outputs"][1]["semantic"], "SV_Target1");
}

/// Set `UPDATE_SNAPSHOTS` to write the files; that run still fails if they changed.
#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let path = format!("{}/tests/all/target/snapshots/{name}", env!("CARGO_MANIFEST_DIR"));
    let expected = std::fs::read_to_string(&path).unwrap_or_default();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(text == expected, "{name} changed to:\n{text}");
}

#[test]
fn msl_of_a_graphics_program_is_unchanged() {
    let msl = target::msl(&sample(), ClipY::SameRows).unwrap();
    assert_snapshot("sample.metal", &msl.stages.iter().map(|stage| stage.text.as_str()).collect::<String>());
}

#[test]
fn msl_of_a_compute_program_is_unchanged() {
    let text = "#version 450
        layout(local_size_x = 8) in;
        layout(set = 1, binding = 3) buffer Totals { uint totals[]; };
        layout(binding = 5, rgba8) writeonly uniform image2D picture;
        layout(push_constant) uniform Push { vec4 fill; } push;
        void main() { totals[gl_GlobalInvocationID.x] += 1u; imageStore(picture, ivec2(gl_GlobalInvocationID), push.fill); }";
    assert_snapshot(
        "compute.metal",
        &target::msl(&compile(&[(Stage::Compute, text)]), ClipY::SameRows).unwrap().stages[0].text,
    );
}

#[test]
fn essl_links_by_name_and_takes_the_lowest_version() {
    let vertex = "#version 450\nlayout(location = 3) out vec2 sent; void main() { sent = vec2(gl_VertexIndex); gl_Position = vec4(1); }";
    let fragment = |value| {
        format!(
            "#version 450\nlayout(binding = 7) uniform sampler2D image; layout(location = 3) in vec2 taken;
            layout(location = 0) out vec4 colour; void main() {{ colour = {value}(image, taken); }}"
        )
    };
    let essl =
        |value| target::essl(&compile(&[(Stage::Vertex, vertex), (Stage::Fragment, &fragment(value))])).unwrap().stages;
    let plain = essl("texture");
    assert!(plain.iter().all(|stage| stage.text.starts_with("#version 300 es")));
    assert_contains(&plain[0].text, "gl_Position.z = (");
    assert_contains(&plain[1].text, "\nin vec2 sent;");
    let gathering = essl("textureGather");
    assert!(gathering.iter().all(|stage| stage.text.starts_with("#version 310 es")));
    assert_contains(&gathering[1].text, "layout(binding = 0) uniform highp sampler2D image;");
}

#[test]
fn what_a_target_lacks_is_named() {
    let points = compile(&[(Stage::Vertex, "#version 330\nin mat2 aTurn; void main() { gl_PointSize = aTurn[0].x; }")]);
    let doubles = compile(&[(Stage::Vertex, "#version 400\nuniform double d; void main() { gl_Position = vec4(d); }")]);
    let reason = |program, target| Exported::new(program, target).unwrap_err().message;
    assert_eq!(reason(&points, Target::Hlsl), "the HLSL target cannot express the built-in PointSize");
    assert_contains(&reason(&points, Target::Bgfx), "`aTurn`, an attribute of several locations");
    assert_eq!(reason(&doubles, Target::Essl), "the ESSL target cannot express doubles");
}

#[test]
fn a_register_that_was_not_published_does_not_come_back() {
    let program = sample();
    let Ok(Exported::Hlsl(mut hlsl)) = Exported::new(&program, Target::Hlsl) else { panic!("HLSL") };
    assert!(Exported::Hlsl(hlsl.clone()).to_vulkan(&program, &COMPILER).is_ok());
    hlsl.stages[1].text = hlsl.stages[1].text.replace("register(t1)", "register(t5)");
    assert_contains(&Exported::Hlsl(hlsl).to_vulkan(&program, &COMPILER).unwrap_err().message, "register t5");
}

#[test]
fn essl_keeps_the_meaning_that_older_versions_would_lose() {
    let essl = |text: &str| {
        target::essl(&compile(&[(Stage::Vertex, text)])).map(|translation| translation.stages[0].text.clone())
    };
    let precise =
        essl("#version 400\nin vec4 a; void main() { precise vec4 b = a * a + a; gl_Position = b; }").unwrap();
    assert_contains(&precise, "precise vec4");
    let flat = essl("#version 330\nstruct S { vec4 v; }; flat out S s; void main() { s.v = vec4(1); }").unwrap();
    assert_contains(&flat, "flat out S s;");
    let pushed = |member| {
        essl(&format!(
            "#version 450\nlayout(push_constant) uniform P {{ {member} m; }}; void main() {{ gl_Position = m[1].xyxy; }}"
        ))
    };
    assert_contains(&pushed("mat4").unwrap(), "layout(std140) uniform P");
    assert_contains(&pushed("mat2").unwrap_err().message, "the stride of the matrix `m`");
}

#[test]
fn a_function_named_like_one_of_metal_does_not_call_itself() {
    let text = "#version 330
        uniform float k; out float c; float rsqrt(float x) { return inversesqrt(x); } void main() { c = rsqrt(k); }";
    let msl = target::msl(&compile(&[(Stage::Fragment, text)]), ClipY::SameRows).unwrap();
    assert!(["float rsqrt_(", "return rsqrt(x)"].iter().all(|part| msl.stages[0].text.contains(part)), "{msl:?}");
}

#[test]
fn names_that_metal_reserves_are_changed() {
    let text = "#version 330
        struct device { float uint3, select; }; uniform device new; out vec2 or;
        float delete(float char) { return char; }
        void main() { float float2 = delete(new.uint3), dfdx = new.select; or = vec2(float2, dFdx(dfdx)); }";
    let program = compile(&[(Stage::Fragment, text)]);
    let msl = target::msl(&program, ClipY::SameRows).unwrap();
    let renamed = ["struct device_", "float uint3_;", " new_;", " or_ [[", " delete_(", " char_)", "float float2_ ="];
    for part in renamed.into_iter().chain(["float select;", "dfdx(dfdx_)"]) {
        assert_contains(&msl.stages[0].text, part);
    }
    let json: serde_json::Value = serde_json::from_str(&program.reflection.to_json()).unwrap();
    assert_eq!(json["targets"]["bgfx"]["uniforms"][0]["identifier"], "u_new");
}

#[test]
fn hlsl_fills_the_last_register_of_an_array_or_matrix_in_a_struct() {
    let hlsl = |layout: &str, members: &str| {
        let text = format!(
            "#version 450\nstruct S {{ {members} float b; }}; layout({layout}) uniform K {{ S s; }};
            layout(location = 0) out float c; void main() {{ c = s.b; }}"
        );
        target::hlsl(&compile(&[(Stage::Fragment, &text)]), ClipY::SameRows).map(|hlsl| hlsl.stages[0].text.clone())
    };
    for (layout, members, offsets) in [
        ("binding = 0", "float a[2];", &[20, 24, 28][..]),
        ("binding = 0", "vec3 a[2][3];", &[92]),
        ("binding = 0", "mat3 a[2];", &[92]),
        ("binding = 0", "mat3x2 a;", &[40, 44]),
        ("binding = 0, row_major", "mat3x2 a;", &[28]),
        ("binding = 0", "vec4 a[2];", &[]),
    ] {
        let text = hlsl(layout, members).unwrap();
        let padding: String = offsets.iter().map(|at| format!("    float shaderproofPadding{at};\n")).collect();
        assert_contains(&text, &format!("{padding}    float b;"));
        assert_eq!(text.matches("shaderproofPadding").count(), offsets.len(), "{text}");
    }
    let tight = hlsl("push_constant", "float a[2];").unwrap_err();
    assert_contains(&tight.message, "no cbuffer has the layout of `s` in `K`");
}

#[test]
fn headers_of_two_programs_with_one_name_have_different_guards() {
    let guard = |program: &Program| target::embed::c(program, "lit").lines().nth(1).unwrap().to_owned();
    assert_contains(&guard(&sample()), "#ifndef LIT_");
    assert_eq!(guard(&sample()), guard(&sample()));
    assert_ne!(guard(&sample()), guard(&compile(&[(Stage::Fragment, "#version 330\nvoid main() {}")])));
}

#[test]
fn essl_takes_the_version_that_allows_an_index_or_a_built_in() {
    for (value, version) in [
        ("texture(maps[1], at) + blocks[1].rows[n]", 300),
        ("texture(maps[n], at)", 320),
        ("pick(maps)", 320),
        ("blocks[n].rows[0]", 320),
        ("textureGatherOffset(maps[0], at, ivec2(1))", 310),
        ("textureGatherOffset(maps[0], at, ivec2(n))", 320),
        ("vec4(gl_HelperInvocation)", 310),
        ("vec4(gl_SampleMaskIn[0])", 320),
    ] {
        let text = format!(
            "#version 450
            uniform sampler2D maps[2]; uniform int n; uniform Block {{ vec4 rows[2]; }} blocks[2]; in vec2 at; out vec4 c;
            vec4 pick(sampler2D all[2]) {{ return texture(all[n], at); }} void main() {{ c = {value}; }}"
        );
        let essl = target::essl(&compile(&[(Stage::Fragment, &text)])).unwrap();
        assert_contains(&essl.stages[0].text, &format!("#version {version} es"));
    }
}

#[test]
fn the_names_of_an_entry_points_own_parts_are_left_to_it() {
    let text = "#version 330
        out float stage_output; float main0() { return 1.0; } void frag_main() { stage_output = main0(); }
        void main() { frag_main(); }";
    let program = compile(&[(Stage::Fragment, text)]);
    let hlsl = target::hlsl(&program, ClipY::SameRows).unwrap();
    assert_contains(&hlsl.stages[0].text, "void frag_main_()");
    assert_contains(&hlsl.stages[0].text, "stage_output.stage_output_ = stage_output_;");
    assert_contains(&target::msl(&program, ClipY::SameRows).unwrap().stages[0].text, "float main0_()");
}

#[test]
fn no_register_or_slot_is_declared_twice() {
    let build = |declarations: &str, code: &str| {
        let text = format!(
            "#version 450\nlayout(binding = 9) buffer Out {{ uint o; }};\n{declarations}\nvoid main() {{ {code} }}"
        );
        compile_with(&[(Stage::Compute, &text)], &Options { dialect: Some(Dialect::Vulkan), ..Options::default() })
    };
    let buffers = "layout(binding = 0) buffer AsF { float f[]; }; layout(binding = 0) buffer AsU { uint u[]; };";
    let hlsl = target::hlsl(&build(buffers, "f[0] = 1.0; o = u[1];"), ClipY::SameRows).unwrap();
    assert_eq!(hlsl.stages[0].text.matches("register(u0)").count(), 1);
    assert_contains(&hlsl.stages[0].text, "AsF.Load(4)");

    let textures = "layout(binding = 0) uniform sampler2D flat2; layout(binding = 0) uniform sampler3D deep;";
    target::hlsl(&build(textures, "o = textureSize(deep, 0).x;"), ClipY::SameRows).unwrap();
    let both = build(textures, "o = textureSize(deep, 0).x + textureSize(flat2, 0).x;");
    assert_contains(&target::hlsl(&both, ClipY::SameRows).unwrap_err().message, "share a binding");
    assert_contains(&target::msl(&both, ClipY::SameRows).unwrap_err().message, "two resources at [[");

    let atomics = build("layout(binding = 1, r32ui) uniform uimage2D heat;", "o = imageAtomicAdd(heat, ivec2(1), 1u);");
    let msl = target::msl(&atomics, ClipY::SameRows).unwrap();
    assert_eq!(msl.stages[0].text.matches("[[buffer(").count(), 1);
    assert_contains(&msl.stages[0].text, "heat.atomic_fetch_add(");
}

#[test]
fn no_function_or_struct_can_be_taken_for_one_of_metals_library() {
    let text = "#version 330
        struct vec { vec2 v; }; in vec2 uv; out float c; float length_squared(vec a) { return dot(a.v, a.v); }
        void main() { c = length_squared(vec(uv)); }";
    let msl = target::msl(&compile(&[(Stage::Fragment, text)]), ClipY::SameRows).unwrap();
    assert_contains(&msl.stages[0].text, "float length_squared_(thread const vec_& a)");
}

#[test]
fn only_a_loop_that_pixels_leave_apart_reads_level_zero_under_fxc() {
    for (repeated, diverges) in [
        ("while (c < texture(map, at, 1.0).r) { c += 0.1; at.x += 0.01; }", true),
        ("for (int i = 0; i < n; i++) { if (height(at) < c) break; c += 0.1; }", true),
        ("for (float t = 0.0; t < 1.0; t += uv.x) { c += fwidth(t); }", true),
        ("for (int i = 0; i < n; i++) { c += height(at + i); }", false),
        ("if (uv.x > 0.0) for (int i = 0; i < n; i++) { c += height(at + i); }", false),
        ("for (int i = 0; i < 8; i++) { if (height(at) < c) break; c += 0.1; }", false),
        ("while (c < textureLod(map, at, 1.0).r) { c += 0.1; }", false),
    ] {
        let text = format!(
            "#version 330\nuniform sampler2D map; uniform int n; in vec2 uv; out float c;
            float height(vec2 at) {{ return texture(map, at).r; }}
            void main() {{ vec2 at = uv; c = height(at); {repeated} }}"
        );
        let hlsl = target::hlsl(&compile(&[(Stage::Fragment, &text)]), ClipY::SameRows).unwrap();
        let text = &hlsl.stages[0].text;
        assert_eq!(target::fxc_warning(&hlsl, "a").is_some(), diverges, "{text}");
        let for_fxc = text.split_once("#else").map_or("", |(_, rest)| rest);
        assert!(!for_fxc.contains("fwidth") && !for_fxc.contains("SampleBias"), "{text}");
        assert_contains(text, "map.Sample(");
    }
}

#[test]
fn hlsl_refuses_a_shadow_read_at_a_level_that_it_cannot_state() {
    for (read, is_expressed) in [
        ("texture(map, at)", true),
        ("textureLod(map, at, 0.0)", true),
        ("textureLod(map, at, 2.0)", false),
        ("textureGrad(map, at, at.xy, at.yz)", false),
    ] {
        let text = format!(
            "#version 330\nuniform sampler2DShadow map; in vec3 at; out float c; void main() {{ c = {read}; }}"
        );
        let hlsl = target::hlsl(&compile(&[(Stage::Fragment, &text)]), ClipY::SameRows);
        assert_eq!(hlsl.err().is_some_and(|error| error.message.contains("shadow map")), !is_expressed, "{read}");
    }
}
