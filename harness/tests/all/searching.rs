//! The scenes that `init` finds prove their shaders, with no edit.

use crate::support::{Sandbox, assert_has};

const TRIANGLE: &str = "#version 450
void main() { gl_Position = vec4(vec2((gl_VertexIndex << 1) & 2, gl_VertexIndex & 2) * 2.0 - 1.0, 0.0, 1.0); }";

const MESH: &str = "#version 330
uniform mat4 projection, view, model;
in vec3 vertexPosition; in vec2 vertexTexCoord; in vec3 vertexNormal;
out vec2 uv; out vec3 normal;
void main() {
    uv = vertexTexCoord;
    normal = mat3(model) * vertexNormal;
    gl_Position = projection * view * model * vec4(vertexPosition, 1.0);
}";

const MODES: &str = "#version 330
uniform sampler2D albedo; uniform int mode; uniform bool lit; uniform vec3 lightDirection; uniform float gain;
in vec2 uv; in vec3 normal; out vec4 color;
void main() {
    if (mode == 7) {
        color = texture(albedo, uv);
    } else if (mode == 12) {
        color = vec4(uv * gain, 0.5, 1.0);
    } else {
        color = vec4(0.8, 0.6, 0.4, 1.0);
    }
    if (lit) {
        color.rgb *= 0.3 + max(dot(normal, -lightDirection), 0.0) * 0.6;
    }
}";

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Requires that `init` has no note on any scene, and that the audit agrees.
#[track_caller]
fn assert_proves(sandbox: &Sandbox, shaders: &str) {
    assert_has(&sandbox.expect(0, &format!("init {shaders}")), " 0 of them with notes");
    sandbox.expect(0, "bless");
    sandbox.expect(0, "audit");
}

#[test]
fn draws_are_added_until_every_input_is_proved_and_every_line_runs() {
    let files = [("shaders/mesh.vert", MESH), ("shaders/modes.frag", MODES), ("shaders/screen.vert", TRIANGLE)];
    let sandbox = with_files(&files);
    assert_proves(&sandbox, "shaders/modes.frag");
    sandbox.expect(0, "run --min-line-coverage 100");
    let scene = sandbox.read("scenes/modes.toml");
    for part in ["../shaders/mesh.vert", "attributes.vertexTexCoord = \"uv\"", "mode = 7", "mode = 12", "perspective"] {
        assert_has(&scene, part);
    }

    let again = with_files(&files);
    again.expect(0, "init shaders/modes.frag");
    assert_eq!(again.read("scenes/modes.toml"), scene);
}

#[test]
fn what_the_pixel_is_divided_by_is_the_size_whatever_its_name() {
    let disc = "#version 330\nuniform vec2 r; out vec4 c;
        void main() { c = vec4(vec3(step(length(gl_FragCoord.xy / r - 0.5), 0.3)), 1.0); }";
    let sandbox = with_files(&[("disc.frag", disc)]);
    sandbox.expect(0, "init disc.frag");
    assert_has(&sandbox.read("scenes/disc.toml"), "bind.r = [256.0, 256.0]");
}

#[test]
fn what_cannot_be_proved_is_listed_and_not_waived() {
    let idle = "#version 330\nuniform float idle; in vec2 uv; out vec4 c;
        void main() {\n c = vec4(uv, 0.0 * idle, 1.0);\n if (uv.x > 2.0) {\n c.b = 1.0;\n }\n}";
    let sandbox = with_files(&[("idle.frag", idle)]);
    let said = sandbox.expect(0, "init idle.frag");
    let scene = sandbox.read("scenes/idle.toml");
    for note in ["unproved: `idle`", "never run: idle.frag:6"] {
        assert_has(&said, note);
        assert_has(&scene, &format!("# {note}"));
    }
    sandbox.expect(0, "bless");
    sandbox.expect(1, "audit");
}

#[test]
fn a_compute_shader_gets_goldens_of_its_buffers() {
    let step = "#version 450\nlayout(local_size_x = 8) in;
        struct Particle { vec3 position; uint age; vec2 velocity; };
        layout(set = 0, binding = 0) buffer Particles { Particle particles[]; };
        layout(push_constant) uniform P { float dt; };
        void main() { uint i = gl_GlobalInvocationID.x; particles[i].position.xy += particles[i].velocity * dt; }";
    let sandbox = with_files(&[("step.comp", step)]);
    assert_proves(&sandbox, "step.comp");
    sandbox.write("step.comp", step.replace("+=", "-="));
    assert_has(&sandbox.expect(1, "run"), "particles[0].position");
}

#[test]
fn depth_samples_addresses_and_wrapped_matrices_are_handled() {
    let white = "#version 450\nlayout(location = 0) out vec4 o; void main() { o = vec4(0.8); }";
    let samples = "#version 450\nlayout(set = 0, binding = 0) uniform sampler2DMS ms; layout(location = 0) out vec4 o;
        void main() { o = texelFetch(ms, ivec2(gl_FragCoord.xy), 2); }";
    let subpass = "#version 450\nlayout(input_attachment_index = 0, binding = 0) uniform subpassInput earlier;
        layout(location = 0) out vec4 o; void main() { o = subpassLoad(earlier).bgra; }";
    let pulled = "#version 450\n#extension GL_EXT_buffer_reference : require
        layout(buffer_reference, std430) readonly buffer Points { vec3 position[]; };
        layout(push_constant) uniform Push { Points points; };
        void main() { gl_Position = vec4(points.position[gl_VertexIndex], 1.0); }";
    let wrapped = "#version 450\nstruct _MatrixStorage_float4x4_ColMajorstd140 { vec4 data[4]; };
        layout(set = 0, binding = 0) uniform U { _MatrixStorage_float4x4_ColMajorstd140 mvp; };
        layout(location = 0) in vec3 p;
        void main() { gl_Position = mat4(mvp.data[0], mvp.data[1], mvp.data[2], mvp.data[3]) * vec4(p, 1.0); }";
    let sandbox = with_files(&[
        ("s/depth.vert", "#version 330\nin vec3 pos; void main() { gl_Position = vec4(pos, 1.0); }"),
        ("s/depth.frag", "#version 330\nvoid main() {}"),
        ("s/samples.vert", TRIANGLE),
        ("s/samples.frag", samples),
        ("s/subpass.frag", subpass),
        ("s/pulled.vert", pulled),
        ("s/pulled.frag", white),
        ("s/wrapped.vert", wrapped),
        ("s/wrapped.frag", white),
    ]);
    assert_proves(&sandbox, "s");
    assert_has(&sandbox.read("scenes/depth.toml").replace('"', "'"), "golden_attachments = ['depth']");
}

#[test]
fn a_broken_shader_in_a_folder_costs_only_itself() {
    let sandbox =
        with_files(&[("a.frag", "varying vec2 uv; void main() { gl_FragColor = uv.xyxy; }"), ("b.frag", "broken")]);
    assert_has(&sandbox.expect(1, "init ."), "1 written, 0 of them with notes; 0 kept, 1 failed");
    sandbox.write("b.frag", "varying vec2 uv; void main() { gl_FragColor = uv.yxyx; }");
    assert_has(&sandbox.expect(0, "init ."), "1 written, 0 of them with notes; 1 kept, 0 failed");
}

#[test]
fn without_a_device_the_first_guess_is_written_and_says_so() {
    let sandbox = with_files(&[("a.vert", MESH), ("a.frag", MODES)]);
    assert_has(&sandbox.expect(0, "init a.vert --device no-such-device"), "not tried");
    sandbox.expect(0, "bless");
}

#[test]
fn constants_levels_and_lengths_in_pixels_get_values_that_show() {
    let vertex = "#version 450
layout(location = 0) in vec2 position; layout(location = 1) in float size; layout(location = 0) out vec2 uv;
void main() { uv = position; gl_Position = vec4(position * size, 0.0, 1.0); }";
    let fragment = "#version 450
layout(constant_id = 0) const int DIRECTION = 0;
layout(set = 0, binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Spot { vec2 at; float reach; float lod; };
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
void main() {
    color = textureLod(picture, uv, lod);
    if (DIRECTION == 1) {
        color = color.gbra;
    }
    if (distance(gl_FragCoord.xy, at) < reach) {
        color.rgb *= 0.5;
    }
}";
    assert_proves(&with_files(&[("spot.vert", vertex), ("spot.frag", fragment)]), "spot.vert spot.frag");
}

#[test]
fn a_buffer_grows_until_no_index_leaves_it() {
    let fragment = "#version 450
layout(set = 0, binding = 0) readonly buffer Cells { vec3 cells[]; };
layout(location = 0) out vec4 color;
void main() { color = vec4(cells[int(gl_FragCoord.y) * 256 + int(gl_FragCoord.x)], 1.0); }";
    let sandbox = with_files(&[("grid.vert", TRIANGLE), ("grid.frag", fragment)]);
    assert_proves(&sandbox, "grid.vert grid.frag");
    let scene = sandbox.read("scenes/grid.toml");
    assert!(scene.contains("repeat = true") && !scene.contains("robust"), "{scene}");
}

#[test]
fn no_value_that_is_tried_picks_a_descriptor_past_its_array() {
    let vertex = "#version 450
layout(location = 0) in vec2 position; layout(location = 0) out vec2 uv; layout(location = 1) flat out int instance;
void main() {
    uv = position;
    instance = gl_InstanceIndex;
    gl_Position = vec4(position * 0.3 + float(gl_InstanceIndex - 1) * 0.6, 0.0, 1.0);
}";
    // Nothing reaches the last line, so the search tries all that it has.
    let fragment = "#version 450
layout(set = 0, binding = 0) uniform sampler2D maps[2];
layout(location = 0) in vec2 uv; layout(location = 1) flat in int instance; layout(location = 0) out vec4 color;
void main() {
    color = texture(maps[instance < 2 ? instance : instance << 24], uv);
    if (uv.x > 900.0)
        color.r = 0.0;
}";
    let sandbox = with_files(&[("pick.vert", vertex), ("pick.frag", fragment)]);
    let said = sandbox.expect(0, "init pick.vert pick.frag");
    assert!(!said.contains("cut short"), "{said}");
    assert_has(&sandbox.read("scenes/pick.toml"), "instances = 2");
    sandbox.expect(0, "bless");
    sandbox.expect(0, "audit");
}

#[test]
fn each_block_of_an_array_is_proved() {
    let fragment = "#version 450
layout(set = 0, binding = 0) uniform Look { vec3 tint; } looks[4];
layout(push_constant) uniform Push { int chosen; };
layout(location = 0) out vec4 color;
void main() { color = vec4(looks[chosen].tint * gl_FragCoord.x / 256.0, 1.0); }";
    let sandbox = with_files(&[("look.vert", TRIANGLE), ("look.frag", fragment)]);
    assert_proves(&sandbox, "look.vert look.frag");
    assert_has(&sandbox.read("scenes/look.toml"), "looks[3].tint");
}

#[test]
fn a_sampler_and_a_storage_image_of_one_name_get_a_texture_each() {
    let vertex = "#version 450
layout(set = 0, binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 position; layout(location = 0) out vec4 tint;
void main() { tint = textureLod(image, position * 0.3, 0.0); gl_Position = vec4(position, 0.0, 1.0); }";
    let fragment = "#version 450
layout(set = 0, binding = 1, rgba8) uniform readonly image2D image;
layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color;
void main() { color = tint.gbra * imageLoad(image, ivec2(gl_FragCoord.xy) % 32); }";
    let sandbox = with_files(&[("twin.vert", vertex), ("twin.frag", fragment)]);
    assert_proves(&sandbox, "twin.vert twin.frag");
    let scene = sandbox.read("scenes/twin.toml");
    assert_has(&scene, "bind.\"0:0\" = { pattern");
    assert_has(&scene, "bind.\"0:1\" = { texture");
}
