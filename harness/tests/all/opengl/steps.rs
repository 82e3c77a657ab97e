//! What the reference scenes say only in the Vulkan dialect, or not at all, agrees with OpenGL too.

use crate::support::{Sandbox, assert_has};

const COMMANDS: &str = "#version 430
layout(local_size_x = 1) in;
layout(std430) buffer Commands { uint count; uint words[]; };
layout(rgba8) uniform writeonly image2D uPaint;
void main() {
    uint bar = gl_GlobalInvocationID.x;
    for (uint word = 0u; word < 4u; word++) words[4u * bar + word] = uint[](3u, bar + 1u, 3u * bar, bar)[word];
    imageStore(uPaint, ivec2(bar, 0), vec4(0.3 * float(bar), 0.5, 0.9, 1.0));
    count = 2u;
}";

const BARS: &str = "#version 430
in float aHeight;
out vec2 vUv;
void main() {
    vUv = vec2(gl_VertexID / 3, gl_InstanceID % 2) / vec2(3.0, 2.0) + 0.2;
    vec2 corner = vec2(gl_VertexID % 3 == 1, gl_VertexID % 3 == 2);
    gl_Position = vec4(1.5 * vUv - 1.0 + corner * vec2(0.4, aHeight), 0.0, 1.0);
}";

const PAINT: &str = "#version 430
uniform sampler2D uPaint;
in vec2 vUv;
out vec4 color;
void main() { color = texture(uPaint, vUv); }";

const INDIRECT: &str = "size = [32, 32]
texture.paint = { size = [3, 2], fill = '#804020' }
buffer.groups = { type = 'uint', data = [3, 1, 1] }
buffer.commands = { bytes = 52 }

[[pass]]
shader = 'commands.comp'
dispatch = { buffer = 'groups' }
bind = { Commands = { buffer = 'commands' }, uPaint = { texture = 'paint' } }

[[pass]]
shader = ['bars.vert', 'paint.frag']
samples = 4
instances.aHeight = [0.3, 0.5, 0.7, 0.4, 0.6]
bind.uPaint = { texture = 'paint' }
indirect = { buffer = 'commands', offset = 4 }
";

#[test]
fn indirect_work_and_storage_images_agree() {
    let sandbox = Sandbox::new();
    sandbox.write("commands.comp", COMMANDS);
    sandbox.write("bars.vert", BARS);
    sandbox.write("paint.frag", PAINT);
    sandbox.write("all.toml", INDIRECT);
    sandbox.write("counted.toml", INDIRECT.replace("offset = 4", "offset = 4, count = { buffer = 'commands' }"));
    assert_has(&sandbox.expect(0, "run . --against gl"), "2 passed, 0 failed, 0 skipped");
}

#[test]
fn varyings_are_rounded_alike() {
    let sandbox = Sandbox::new();
    let script = "[require]\nGLSL >= 1.30
[vertex shader]\nout vec2 uv;\nvoid main() { gl_Position = gl_Vertex; uv = (gl_Vertex.xy + 1.0) / 2.0; }
[fragment shader]\nin vec2 uv;\nvoid main() { gl_FragColor = vec4(fract(uv * 4194304.0), 0.0, 1.0); }
[test]\ndraw rect -1 -1 2 2";
    sandbox.write("a.shader_test", script);
    sandbox.expect(0, "run a.shader_test --against gl");
}

#[test]
fn slanted_lines_cover_the_same_pixels() {
    let sandbox = Sandbox::project();
    let scene = "size = [32, 32]\n[[pass]]\nshader = ['quad.vert', 'gradient.frag']\ntopology = 'line_strip'
        mesh.position = [[-0.9, -0.8], [0.7, 0.6], [-0.5, 0.9], [0.83, -0.77]]\nbind.uColor = [1, 1, 1, 1]";
    sandbox.write("scenes/lines.toml", scene);
    sandbox.expect(0, "run --against gl");
}
