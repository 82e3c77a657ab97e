//! Models, texture files and binary streams, as they load and as they are drawn.

mod damage;
mod gltf;
mod meshes;
mod textures;

use shaderproof::formats::toml::parse_str;
use shaderproof::scene::{Draw, Scene, Step};

use crate::support::Sandbox;

/// A sandbox with `gl.vert`, `gl.frag`, `vulkan.vert` and `vulkan.frag`, which draw `picture` on a mesh in clip space.
fn with_shaders() -> Sandbox {
    let sandbox = Sandbox::project();
    let fragment = "uniform sampler2D picture;\nlayout(location = 0) in vec2 v;\nlayout(location = 0) out vec4 color;\n\
                    void main() { color = textureLod(picture, v, 0.0); }\n";
    let vertex = "layout(location = 0) in vec3 position;\nlayout(location = 1) in vec2 uv;\n\
                  layout(location = 0) out vec2 v;\nvoid main() { v = uv; gl_Position = vec4(position, 1.0); }\n";
    sandbox.write("scenes/gl.vert", format!("#version 410\n{vertex}"));
    sandbox.write("scenes/gl.frag", format!("#version 410\n{fragment}"));
    sandbox.write("scenes/vulkan.vert", format!("#version 450\n{vertex}"));
    sandbox.write("scenes/vulkan.frag", format!("#version 450\nlayout(set = 0, binding = 0) {fragment}"));
    sandbox
}

/// Reads a scene of one pass with these keys.
fn load(sandbox: &Sandbox, keys: &str) -> Result<Scene, String> {
    let text = format!("[[pass]]\nshader = ['gl.vert', 'gl.frag']\n{keys}");
    parse_str(sandbox.path("scenes/s.toml"), &text).map_err(|error| error.to_string())
}

fn first_draw(scene: &Scene) -> &Draw {
    scene.steps.iter().find_map(|step| if let Step::Draw(draw) = &step.value { Some(draw) } else { None }).unwrap()
}

/// What a Vulkan program reads of a stream, for each vertex that the first draw draws.
fn drawn(scene: &Scene, name: &str) -> Vec<Vec<f64>> {
    let draw = first_draw(scene);
    let (_, stream) = draw.vertices.mapped.iter().find(|(_, stream)| stream.name == name).unwrap();
    let value = |index: &[u8; 4]| {
        let start = stream.offset + u32::from_le_bytes(*index) * stream.stride;
        let value = stream.format.decode(&scene[stream.buffer].data[start as usize..]);
        value[..stream.format.channels().len()].iter().map(|number| (number * 1000.0).round() / 1000.0).collect()
    };
    scene[draw.indices.unwrap().buffer].data.as_chunks().0.iter().map(value).collect()
}

fn float_bytes(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// Writes a scene that draws `mesh` with red above blue in each dialect, and expects to see that.
fn upright_scenes(sandbox: &Sandbox, mesh: &str, picture: &str) {
    // Its clip space has y down, and a model has y up.
    let vertex = sandbox.read("scenes/vulkan.vert").replace("position, 1.0", "position * vec3(1, -1, 1), 1.0");
    sandbox.write("scenes/vulkan.vert", vertex);
    for dialect in ["gl", "vulkan"] {
        let scene = format!(
            "size = [8, 8]\ngolden = false\n\
             expect = [{{ at = [4, 1], value = [1, 0, 0] }}, {{ at = [4, 6], value = [0, 0, 1] }}]\n\
             [[pass]]\nshader = ['{dialect}.vert', '{dialect}.frag']\nmesh = {mesh}\nbind.picture = {picture}\n"
        );
        sandbox.write(&format!("scenes/{dialect}.toml"), scene);
    }
}
