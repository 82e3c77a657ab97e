//! `init`, and the examples in the manual, run as a new user would run them.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::manual::Page;
use crate::support::{Sandbox, assert_has};

/// A sandbox with a copy of the reference shaders and data in `scenes/`, and no scene.
fn with_reference_shaders() -> Sandbox {
    let (sandbox, root) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    for entry in walkdir::WalkDir::new(root.join("scenes")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() && !shaderproof::formats::is_case(entry.path()) {
            sandbox.write(entry.path().strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
    }
    sandbox.write("shaderproof.toml", "");
    sandbox
}

#[track_caller]
fn bless_and_pass(sandbox: &Sandbox, scenes: usize) {
    sandbox.expect(0, "bless");
    assert_has(&sandbox.expect(0, "run"), &format!("\n{scenes} passed, 0 failed, 0 skipped"));
}

#[test]
fn a_new_project_passes_at_once_and_init_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "mine");
    sandbox.expect(0, "init");
    assert_has(&sandbox.expect(0, "run"), "1 passed, 0 failed");
    assert_has(&sandbox.read(".github/workflows/shaderproof.yml"), "shaderproof run --device llvmpipe");
    sandbox.write("scenes/hello.toml", "edited");
    sandbox.expect(0, "init");
    assert_has(&sandbox.expect(1, "init scenes/hello.frag"), "already a scene");
    assert_eq!([sandbox.read(".gitignore"), sandbox.read("scenes/hello.toml")], ["mine", "edited"]);
}

#[test]
fn the_reference_shaders_get_scenes_that_pass() {
    let sandbox = with_reference_shaders();
    sandbox.expect(0, "init scenes/common/quad.vert scenes/textures/cube.frag");
    sandbox.expect(0, "init scenes/vulkan/crate.vert scenes/geometry/bubbles.frag scenes/targets/cells.vert");
    sandbox.expect(0, "init scenes/sprites/flag.shader scenes/semantic/toy.sem");
    sandbox.expect(0, "init scenes/compute/interference.comp scenes/compute/running-sum.comp");
    bless_and_pass(&sandbox, sandbox.files("scenes").keys().filter(|path| path.extension().unwrap() == "toml").count());
}

#[test]
fn spirv_without_names_is_bound_by_number() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.vert",
        "#version 450\nlayout(location = 3) in vec2 p;\nvoid main() { gl_Position = vec4(p, 0.0, 1.0); }",
    );
    let fragment = "#version 450\nlayout(constant_id = 7) const float R = 0.0;\nlayout(push_constant) uniform P { float g; };\n\
        layout(set = 1, binding = 2) uniform U { float b; };\nlayout(binding = 4) uniform sampler2D t;\nlayout(location = 1) out vec4 c;\n\
        void main() { c = vec4(R, g, b, texture(t, vec2(0.5)).r); }";
    sandbox.write("a.frag", fragment);
    sandbox.expect(0, "compile a.vert a.frag -o spv");
    for module in ["spv/a.vert.spv", "spv/a.frag.spv"].map(|name| sandbox.path(name)) {
        assert!(
            Command::new("spirv-opt")
                .arg("--strip-debug")
                .arg(&module)
                .arg("-o")
                .arg(&module)
                .status()
                .unwrap()
                .success()
        );
    }
    let scene = "golden = false\n[[pass]]\nshader = ['spv/a.vert.spv', 'spv/a.frag.spv']\nmesh = 'quad'\nattributes.3 = 'position'\n\
        bind.'constant:7' = 0.2\nbind.push_constants = { type = 'float', data = 0.4 }\nbind.'1:2' = { type = 'float', data = 0.6, bytes = 16 }\n\
        bind.'0:4' = { fill = 0.8 }\n[[expect]]\noutput = 'location1'\nat = [3, 3]\nvalue = [0.2, 0.4, 0.6, 0.8]";
    sandbox.write("numbers.toml", scene);
    sandbox.expect(0, "run numbers.toml");
    sandbox.expect(0, "init spv/a.vert.spv spv/a.frag.spv");
    bless_and_pass(&sandbox, 1);
}

#[test]
fn the_manuals_scenes_and_shaders_draw() {
    let sandbox = with_reference_shaders();
    let mut count = 0;
    let pages = ["docs/scenes.md", "docs/renderers.md"].map(Page::read);
    for (index, scene) in pages.iter().flat_map(|page| page.blocks("toml")).enumerate() {
        sandbox.write(&format!("scenes/example-{index}.toml"), scene);
        count += 1;
    }
    let language = Page::read("docs/shader-language.md");
    let shaders = language.blocks("glsl");
    sandbox.write("water.shader", shaders[0]);
    sandbox.write("sprite.shader", shaders[1]);
    sandbox.write("lit.sem", Page::read("docs/semantic-functions.md").blocks("hlsl")[0]);
    sandbox.expect(0, "init water.shader sprite.shader lit.sem");
    // The example of a matrix is three cases.
    bless_and_pass(&sandbox, count + 7);

    sandbox.expect(0, "compile lit.sem --emit information,stripped,opengl -o saved");
    assert_has(&sandbox.read("saved/lit.vert.stripped"), "float4 Place(in float4 pos,\n");
    sandbox.expect(0, "compile saved/lit.vert.sem.json saved/lit.frag.sem.json --emit opengl -o loaded");
    assert_eq!(sandbox.read("loaded/lit.frag.opengl"), sandbox.read("saved/lit.frag.opengl"));
}

#[test]
fn completions_know_the_commands() {
    assert_has(&Sandbox::new().expect(0, "completions bash"), "--schema");
}

#[test]
fn a_lone_fragment_shader_gets_a_vertex_stage() {
    let sandbox = Sandbox::new();
    let shaders = [
        ("old", "varying vec2 uv;\nvoid main() { gl_FragColor = vec4(uv, 0.0, 1.0); }"),
        (
            "es",
            "#version 300 es\nprecision highp float;\nin vec3 uv;\nout vec4 c;\nvoid main() { c = vec4(uv.xy, 0, 1); }",
        ),
        (
            "vk",
            "#version 450\nlayout(location = 3) in vec4 uv;\nlayout(location = 0) out vec4 c;\nvoid main() { c = uv; }",
        ),
    ];
    shaders.iter().for_each(|(name, text)| sandbox.write(&format!("{name}.frag"), text));
    sandbox.expect(0, "init old.frag es.frag vk.frag");
    for (name, _) in shaders {
        let scene = sandbox.read(&format!("scenes/{name}.toml"));
        let [green, blue] = if name == "vk" { [0.0, 1.0] } else { [1.0, 0.0] };
        let expect = format!("[[expect]]\nat = [127, 0]\nvalue = [1.0, {green:?}, {blue:?}, 1.0]\n");
        sandbox.write(&format!("scenes/{name}.toml"), format!("golden = false\n{scene}{expect}"));
    }
    assert_has(&sandbox.expect(0, "run"), "3 passed");
}
