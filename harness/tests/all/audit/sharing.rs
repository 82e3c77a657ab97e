//! Declarations that share a binding: valid Vulkan passes, real clashes fail, and a fault can be waived.

use crate::support::{Sandbox, assert_has};

/// A program whose stages have these declarations, and give these vectors.
fn program([vertex, position]: [&str; 2], [fragment, color]: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::new();
    let head = "#version 450\n#define SHARED layout(set = 0, binding = 0)";
    sandbox.write("a.vert", format!("{head}\n{vertex}\nvoid main() {{ gl_Position = {position}; }}"));
    let output = "layout(location = 0) out vec4 color;";
    sandbox.write("a.frag", format!("{head}\n{fragment}\n{output}\nvoid main() {{ color = {color}; }}"));
    sandbox
}

const NOTHING: [&str; 2] = ["", "vec4(0)"];

#[test]
fn valid_vulkan_is_no_fault_and_is_carried() {
    let two_views = "SHARED readonly buffer Bits { uint bits[]; }; SHARED readonly buffer Reals { float reals[]; };";
    let two_shapes = "SHARED uniform sampler2D flats[2]; SHARED uniform samplerCube cubes[2];";
    let halves = "SHARED uniform texture2D picture; SHARED uniform sampler soft;";
    for (vertex, fragment) in [
        (NOTHING, [two_views, "vec4(bits[0], reals[1], 0, 1)"]),
        (NOTHING, [two_shapes, "texture(flats[0], vec2(0)) + texture(cubes[1], vec3(1))"]),
        (NOTHING, [halves, "texture(sampler2D(picture, soft), vec2(0))"]),
        (
            ["SHARED uniform sampler2D height;", "textureLod(height, vec2(0), 0)"],
            ["SHARED uniform sampler2D albedo;", "texture(albedo, vec2(0))"],
        ),
        (
            ["struct View { float zoom; }; SHARED uniform Frame { View view; };", "vec4(view.zoom)"],
            ["struct View { float zoom; float gain; }; SHARED uniform Frame { View view; };", "vec4(view.gain)"],
        ),
        (
            ["SHARED uniform Frame { vec4 places[8]; };", "places[gl_VertexIndex]"],
            ["SHARED uniform Frame { vec4 places[2]; };", "places[1]"],
        ),
    ] {
        let text = program(vertex, fragment).expect(0, "audit a.vert a.frag");
        assert_has(&text, "0 wrong and 0 not run");
    }
}

/// Zink and other translators split an array into variables that all keep its name.
#[test]
fn varyings_of_one_name_pair_by_their_locations() {
    let varyings = |way| format!("layout(location = 0) {way} vec4 part0; layout(location = 1) {way} vec4 part1;");
    let sandbox = program([&varyings("out"), "part0 = part1 = vec4(1)"], [&varyings("in"), "part0 + part1"]);
    sandbox.expect(0, "compile a.vert a.frag -o spirv");
    for name in ["spirv/a.vert.spv", "spirv/a.frag.spv"] {
        let mut bytes = std::fs::read(sandbox.path(name)).unwrap();
        let at = bytes.windows(5).position(|word| word == b"part1").unwrap();
        bytes[at + 4] = b'0';
        sandbox.write(name, bytes);
    }
    assert_has(&sandbox.expect(0, "audit spirv/a.vert.spv spirv/a.frag.spv"), "0 wrong and 0 not run");
}

#[test]
fn what_no_descriptor_serves_or_is_read_as_two_things_is_a_fault() {
    let camera = ["SHARED uniform Camera { mat4 view; };", "view[0]"];
    for (vertex, fragment, fault) in [
        (camera, ["SHARED uniform sampler2D albedo;", "texture(albedo, vec2(0))"], "are both at set 0 binding 0"),
        (
            camera,
            ["SHARED uniform Paint { vec4 tint; };", "tint"],
            "reads `view` (mat4), and the fragment stage `tint`",
        ),
        (camera, ["SHARED uniform Camera { vec4 fog; mat4 view; };", "view[1]"], "`Camera` has two layouts"),
        (
            ["SHARED uniform sampler2D height;", "textureLod(height, vec2(0), 0)"],
            ["SHARED uniform samplerCube sky;", "texture(sky, vec3(1))"],
            "no image is of both their types",
        ),
    ] {
        assert_has(&program(vertex, fragment).expect(1, "audit a.vert a.frag"), fault);
    }
}

#[test]
fn one_descriptor_under_two_names_needs_no_dialect() {
    let sandbox = program(
        ["layout(binding = 1) uniform sampler2D height;", "textureLod(height, vec2(0), 0)"],
        ["layout(binding = 1) uniform sampler2D albedo;", "texture(albedo, vec2(0))"],
    );
    assert_has(&sandbox.expect(0, "audit a.vert a.frag"), "so they are one descriptor");
}

#[test]
fn a_fault_is_waived_with_a_reason() {
    let twice = "SHARED uniform sampler2D albedo; SHARED uniform sampler2D again;";
    let sandbox = program(NOTHING, [twice, "texture(albedo, vec2(0)) + texture(again, vec2(1))"]);
    assert_has(&sandbox.expect(1, "audit a.vert a.frag"), "waive.\"again\" = \"REASON\"");
    sandbox.expect(2, "audit a.vert a.frag --waive again");
    sandbox.expect(1, "audit a.vert a.frag --waive other.again=elsewhere");
    assert_has(&sandbox.expect(0, "audit a.vert a.frag --waive again=meant"), "agreement waived (meant)");
    sandbox.write("shaderproof.toml", "waive.'a.again' = 'two headers declare it'");
    assert_has(&sandbox.expect(0, "audit a.vert a.frag"), "waived: two headers declare it");
    sandbox.write("shaderproof.toml", "waive.again = ''");
    assert_has(&sandbox.expect(1, "audit a.vert a.frag"), "needs a reason");
}
