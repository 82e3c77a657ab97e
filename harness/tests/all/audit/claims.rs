//! Claimed layouts that say more, or less, than the SPIR-V does.

use serde_json::{Value, json};

use super::command::strip_names;
use crate::support::{Sandbox, assert_has};

const VERTEX: &str = "#version 450
layout(set = 0, binding = 1) readonly buffer Moves { vec4 move; };
void main() { gl_Position = move; }";

const FRAGMENT: &str = "#version 450
layout(set = 0, binding = 0) uniform sampler2D albedo;
layout(set = 0, binding = 1) readonly buffer Tints { vec4 tint; float rest[]; };
layout(set = 0, binding = 2) uniform sampler2D unread;
layout(push_constant) uniform Push { vec2 at; };
layout(constant_id = 0) const float GAIN = 1.0;
layout(location = 0) out vec4 color;
void main() { color = texture(albedo, at) * tint * GAIN; }";

/// Audits the fragment stage against the reflection of both, as `edit` leaves it.
fn audit(code: i32, edit: impl FnOnce(&mut Value)) -> String {
    claimed(edit).expect(code, "audit a.frag.spv --reflection a.json")
}

fn claimed(edit: impl FnOnce(&mut Value)) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.vert", VERTEX);
    sandbox.write("a.frag", FRAGMENT);
    sandbox.expect(0, "compile a.vert a.frag --emit spirv,json -o .");
    let mut claim = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    edit(&mut claim);
    sandbox.write("a.json", claim.to_string());
    sandbox
}

/// Adds a copy of a list's first item, named `extra`.
fn add_copy(list: &mut Value) -> &mut Value {
    let list = list.as_array_mut().unwrap();
    list.push(list[0].clone());
    let copy = list.last_mut().unwrap();
    copy["name"] = json!("extra");
    copy
}

#[test]
fn a_second_thing_in_one_place_is_named() {
    for (list, place, owner) in [
        ("/resources", "set 0 binding 0", "albedo"),
        ("/push_constants", "push constants", "Push"),
        ("/stages/1/outputs", "location 0", "color"),
    ] {
        let text = audit(1, |claim| _ = add_copy(claim.pointer_mut(list).unwrap()));
        assert_has(&text, &format!("also has `extra` at {place}, where the fragment SPIR-V has `{owner}`"));
    }
    assert_has(&audit(1, |claim| add_copy(&mut claim["resources"])["binding"] = json!(2)), "SPIR-V has `unread`");
    assert_has(&audit(0, |claim| _ = add_copy(&mut claim["specialization_constants"])), "`extra` at constant 0");
    audit(0, |claim| add_copy(&mut claim["resources"])["stages"] = json!(["vertex"]));
    assert_has(&audit(0, |claim| add_copy(&mut claim["resources"])["used"] = json!(false)), "also has `extra`");
}

#[test]
fn a_free_binding_and_another_stages_name_for_a_block_are_right() {
    let text = audit(0, |claim| add_copy(&mut claim["resources"])["binding"] = json!(7));
    assert!(!text.contains("warning"), "{text}");
}

#[test]
fn a_block_that_ends_before_what_is_read_is_named() {
    assert_has(&audit(1, |claim| claim["push_constants"][0]["block"]["size"] = json!(7)), "`Push` has size 7");
    let text = audit(1, |claim| {
        let tints = claim["resources"].as_array_mut().unwrap().iter_mut().find(|own| own["name"] == "Tints");
        tints.unwrap()["kind"]["storage_buffer"]["block"]["size"] = json!(4);
    });
    assert_has(&text, "`Tints` has size 4");
}

#[test]
fn a_wrong_id_is_named_in_stripped_spirv() {
    let sandbox = claimed(|claim| claim["specialization_constants"][0]["id"] = json!(5));
    strip_names(&sandbox, "a.frag.spv", "frag.spv");
    assert_has(&sandbox.expect(1, "audit frag.spv --reflection a.json"), "`GAIN` has id 5 in the reflection, and 0");
}

#[test]
fn a_constant_or_a_sampler_that_is_misdescribed_is_named() {
    let text = audit(1, |claim| claim["specialization_constants"][0]["stages"] = json!(["vertex"]));
    assert_has(&text, "has `GAIN`, and the reflection does not list that stage");
    assert_has(&audit(0, |claim| claim["specialization_constants"] = json!([])), "the reflection lacks `GAIN`");
    let text = audit(0, |claim| claim["resources"][0]["kind"]["combined_image_sampler"]["shadow"] = json!(true));
    assert_has(&text, "calls `albedo` a shadow sampler");
}

/// Audits both stages against a list of bindings, as `edit` leaves it.
fn listed(code: i32, edit: impl FnOnce(&mut Value)) -> String {
    let sandbox = claimed(|claim| {
        *claim = json!({
            "resources": [
                { "set": 0, "binding": 0, "type": "combined_image_sampler", "stages": ["all"] },
                { "set": 0, "binding": 1, "type": "VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC", "stages": ["vert", "fragment"] },
                { "set": 1, "binding": 0, "type": "uniform_buffer_dynamic", "stages": ["VK_SHADER_STAGE_VERTEX_BIT"] },
            ],
            "push_constants": [{ "stages": ["fragment"], "size": 8 }],
        });
        edit(claim);
    });
    sandbox.expect(code, "audit a.vert a.frag --reflection a.json")
}

#[test]
fn a_claim_may_have_only_sets_bindings_types_and_stages() {
    assert_has(&listed(0, |_| {}), "9 proved, 0 wrong and 0 not run");
    assert_has(
        &listed(1, |claim| claim["resources"][0]["type"] = json!("sampled_image")),
        "`albedo` has type sampled image",
    );
    assert_has(
        &listed(1, |claim| claim["resources"][0]["binding"] = json!(5)),
        "`albedo` (set 0 binding 0), which the",
    );
    assert_has(&listed(1, |claim| claim["resources"][1]["stages"] = json!(["vertex"])), "does not list that stage");
    assert_has(&listed(1, |claim| claim["push_constants"][0]["size"] = json!(4)), "`Push` has size 4");
    assert_has(
        &listed(1, |claim| claim["resources"][0]["type"] = json!("texture")),
        "`texture` is not a descriptor type",
    );
}

#[test]
fn another_build_is_compared_by_bytes_and_descriptors() {
    let sandbox = Sandbox::new();
    let glsl = "#version 450
        layout(set = 0, binding = 0) uniform Camera { mat4 view; vec4 fog; vec4 tint; } camera;
        layout(set = 0, binding = 1) uniform sampler2D albedo;
        layout(location = 0) out vec4 color;
        void main() { color = camera.view * texture(albedo, vec2(0.5)) * camera.tint; }";
    let hlsl = |members: &str| {
        format!("struct Camera {{ {members} }};
        cbuffer camera : register(b0) {{ Camera camera; }}
        Texture2D picture : register(t1); SamplerState smooth : register(s1);
        float4 main() : SV_Target {{ return mul(camera.worldToView, picture.Sample(smooth, float2(0.5, 0.5))) * camera.tint; }}")
    };
    for name in ["sound", "stale"] {
        sandbox.write(&format!("glsl/{name}.frag"), glsl);
    }
    sandbox.write("hlsl/sound.frag.hlsl", hlsl("float4x4 worldToView; float4 fog; float4 tint;"));
    sandbox.write("hlsl/stale.frag.hlsl", hlsl("float4x4 worldToView; float4 tint;"));
    let text = sandbox.expect(1, "audit hlsl --reflection glsl --quiet");
    assert_has(&text, "`camera.tint` has offset 80 in the reflection, and 64 in the fragment SPIR-V");
    assert_has(&text, "1 passed, 1 failed");
    sandbox.expect(0, "audit glsl/sound.frag --reflection hlsl/sound.frag.hlsl");
    // A namesake of another kind of pipeline is no build of it.
    sandbox.write("glsl/sound.comp", "#version 450\nlayout(local_size_x = 1) in; void main() {}");
    assert_has(&sandbox.expect(1, "audit hlsl --reflection glsl --quiet"), "1 passed, 1 failed");
    sandbox.write("sound.json", sandbox.expect(0, "compile glsl/sound.frag --emit json"));
    sandbox.expect(0, "audit hlsl/sound.frag.hlsl --reflection sound.json");
}

#[test]
fn an_integer_constant_that_is_only_cast_to_a_float_takes_a_float() {
    let sandbox = Sandbox::new();
    let glsl = "#version 450
        layout(constant_id = 1) const float FADE = 0.0;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(FADE); }";
    sandbox.write("float.frag", glsl);
    for (name, value) in [("cast", "asfloat(FADE)"), ("converted", "FADE"), ("both", "asfloat(FADE) + FADE")] {
        let main = format!("float4 main() : SV_Target {{ return {value}; }}");
        sandbox.write(&format!("{name}.frag.hlsl"), format!("[[vk::constant_id(1)]] const int FADE = 0;\n{main}"));
    }
    sandbox.expect(0, "audit cast.frag.hlsl");
    sandbox.expect(0, "audit cast.frag.hlsl --reflection float.frag");
    sandbox.expect(0, "audit float.frag --reflection cast.frag.hlsl");
    for (own, other) in [("converted", "float.frag"), ("both", "float.frag"), ("converted", "cast.frag.hlsl")] {
        let text = sandbox.expect(1, &format!("audit {own}.frag.hlsl --reflection {other}"));
        assert_has(&text, "`FADE` has type float in the reflection, and int in the fragment SPIR-V");
    }
}
