//! `--via` draws the same picture through each target.

use crate::support::{Sandbox, assert_has};

const VERTEX: &str = include_str!("../via/probe.vert");
const FRAGMENT: &str = include_str!("../via/probe.frag");
const SCENE: &str = include_str!("../via/probe.toml");

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("probe.vert", VERTEX);
    sandbox.write("probe.frag", FRAGMENT);
    sandbox.write("probe.toml", SCENE);
    sandbox
}

#[test]
fn the_command_passes_fails_and_skips_with_a_reason() {
    let sandbox = sandbox();
    sandbox.write("wrong.toml", SCENE.replace("0.875]", "0.5]"));
    sandbox.write("unset.toml", SCENE.replace("bind.red = 0.5", ""));
    for target in ["hlsl", "essl", "bgfx"] {
        assert_has(&sandbox.expect(1, &format!("run . --via {target} --retries 0")), "1 passed, 2 failed, 0 skipped");
    }
    sandbox.write("probe.vert", VERTEX.replace("vUv = aUv;", "vUv = aUv; gl_PointSize = 2.0;"));
    assert_has(&sandbox.expect(4, "run probe.toml --via hlsl"), "cannot express the built-in PointSize");
    sandbox.expect(2, "bless probe.toml --via hlsl");
}

#[test]
fn the_reference_scenes_match_their_goldens_through_every_target() {
    let sandbox = Sandbox::new();
    for target in ["hlsl", "essl", "bgfx"] {
        let scenes = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes");
        let output = sandbox.expect(0, &format!("run '{scenes}' --filter .toml --via {target} --out out"));
        let passed: usize = output.lines().last().unwrap().split(' ').next().unwrap().parse().unwrap();
        assert!(passed >= 45, "{output}");
    }
}

#[test]
fn one_struct_may_hold_matrices_in_both_orders() {
    let sandbox = Sandbox::project();
    let shader = "#version 330
        struct Inner { mat2 m; }; struct Outer { Inner inner; };
        layout(std140) uniform K { layout(row_major) Outer a; Outer b; }; out vec4 color;
        void main() { color = vec4(a.inner.m[0][1], a.inner.m[1][0], b.inner.m[0][1], b.inner.m[1][0]); }";
    sandbox.write("scenes/orders.frag", shader);
    let scene = "golden = false\n[[pass]]\nshader = ['quad.vert', 'orders.frag']\nmesh = 'quad'\nformat = 'rgba32f'
        bind = { a = [1, 2, 3, 4], b = [5, 6, 7, 8] }\n[[expect]]\nat = [0, 0]\nvalue = [2, 3, 6, 7]";
    sandbox.write("scenes/orders.toml", scene);
    for target in ["hlsl", "essl", "bgfx"] {
        sandbox.expect(0, &format!("run --via {target}"));
    }
}

#[test]
fn names_that_hlsl_reserves_keep_their_meaning() {
    let sandbox = Sandbox::project();
    let shader = "#version 330
        uniform mat2 matrix; uniform float line, float3; out vec4 color;
        float lerp(float a, float b, float t) { return mix(a, b, t); }
        float frac(float a) { return a + 1.0; }
        void main() {
            vec2 mul = matrix * vec2(line, float3);
            color = vec4(matrix * mul, lerp(line, float3, 0.25), frac(line) + fract(line));
        }";
    sandbox.write("scenes/names.frag", shader);
    let scene = "golden = false\n[[pass]]\nshader = ['quad.vert', 'names.frag']\nmesh = 'quad'\nformat = 'rgba32f'
        bind = { matrix = [2, 0, 0, 3], line = 1.5, float3 = 5.5 }\n[[expect]]\nat = [0, 0]\nvalue = [6, 49.5, 2.5, 3]";
    sandbox.write("scenes/names.toml", scene);
    sandbox.expect(0, "run --via hlsl");
}

#[test]
fn hlsl_comes_back_through_a_real_compiler() {
    let sandbox = Sandbox::new();
    let scene = "[buffer.b]\nbytes = 16\n[[pass]]\nshader = 'a.comp'\ndispatch = [1]\nbind.B = { buffer = 'b' }
        [[expect]]\nbuffer = 'b'\nmember = 'first'\nvalue = [3]";
    sandbox.write("a.toml", scene);
    for code in
        ["first = rest.length();", "atomicMax(first, 3);", "first = int(ldexp(1.5, first + 1));", "first = s.b;"]
    {
        let declared = "#version 430\nlayout(local_size_x = 1) in;\nlayout(std430) buffer B { int first, rest[]; };";
        let uniform =
            if code.contains("s.b") { "struct S { int a[2], b; }; uniform S s = S(int[](1, 2), 3);" } else { "" };
        sandbox.write("a.comp", format!("{declared}\n{uniform}\nvoid main() {{ {code} }}"));
        sandbox.expect(0, "run a.toml --via hlsl");
    }
}

#[test]
fn hlsl_gives_both_levels_of_a_query() {
    let sandbox = Sandbox::project();
    let shader = "#version 400\nuniform sampler2D map; out vec4 color;
        void main() { color = vec4(textureQueryLod(map, gl_FragCoord.xy / 8.0), 0, 1); }";
    sandbox.write("scenes/query.frag", shader);
    let scene = "golden = false\n[[pass]]\nshader = ['quad.vert', 'query.frag']\nmesh = 'quad'\nformat = 'rgba32f'
        bind.map = { pattern = 'checker', size = [2, 2], mips = true, filter = 'linear' }
        [[expect]]\nat = [3, 3]\nvalue = [0, -2, 0, 1]\ntolerance = 0.05";
    sandbox.write("scenes/query.toml", scene);
    sandbox.expect(0, "run --via hlsl");
}

#[test]
fn a_vertex_index_that_direct3d_would_count_from_0_is_a_skip() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.vert",
        "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID == 4 ? 3 : -1, gl_VertexID == 5 ? 3 : -1, 0, 1); }",
    );
    sandbox.write("a.frag", "#version 330\nout vec4 color; void main() { color = vec4(1); }");
    let scene = "golden = false\n[[pass]]\nshader = ['a.vert', 'a.frag']\nfirst_vertex = 3\nvertices = 3
        [[expect]]\nat = [4, 4]\nvalue = [1, 1, 1, 1]";
    sandbox.write("a.toml", scene);
    sandbox.expect(0, "run a.toml --via essl");
    assert_has(&sandbox.expect(4, "run a.toml --via hlsl"), "a vertex index that does not start at 0");
}
