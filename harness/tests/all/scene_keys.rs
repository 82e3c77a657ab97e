//! The scene keys that no reference scene uses, each drawn and checked.

use crate::support::{Sandbox, assert_has};

/// A 4x4 scene with a GL program: `globals` and `color` go in its fragment stage, which also has `v`.
fn sandbox(vertex: &str, globals: &str, color: &str, scene: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.vert", format!("#version 430\nin vec4 position;\nout vec4 v;\n{vertex}"));
    sandbox.write(
        "a.frag",
        format!("#version 430\nin vec4 v;\nout vec4 color;\n{globals}\nvoid main() {{ color = {color}; }}"),
    );
    let scene = scene.replace("PASS", "[[pass]]\nshader = ['a.vert', 'a.frag']\nmesh = 'quad'");
    sandbox.write(
        "a.toml",
        format!("size = [4, 4]\ngolden = false\n{}", scene.replace("EXPECT", "[[expect]]\nat = [0, 0]\nvalue =")),
    );
    sandbox
}

const PLAIN: &str = "void main() { v = position; gl_Position = position; }";

#[track_caller]
fn passes(globals: &str, color: &str, scene: &str) {
    sandbox(PLAIN, globals, color, scene).expect(0, "run a.toml");
}

#[test]
fn attributes_may_be_matrices_integers_and_arrays() {
    let vertex = "in mat3 m;\nin ivec2 n;\nin float list[2];\nin mat2 small;\n\
                  void main() { v = vec4(m[2].x, float(n.y) / -10.0, list[1] - list[0], small[1].x); gl_Position = position; }";
    let scene = "PASS\ninstances.m = [[[0, 0, 0], [0, 0, 0], [0.2, 0, 0]]]\ninstances.n = { format = 'rg16i', data = [[1, -4]] }\n\
                 instances.small = { format = 'rg32f', data = [[0, 0, 0.8, 0]] }\n\
                 attributes = { 'list[0]' = [0.1], 'list[1]' = [0.7] }\nEXPECT [0.2, 0.4, 0.6, 0.8]";
    sandbox(vertex, "", "v", scene).expect(0, "run a.toml");
}

#[test]
fn part_of_a_named_mesh_is_drawn() {
    let scene = "[mesh.two]\nposition = [[-1, -1], [0, -1], [-1, 0], [-1, 1], [-1, 0], [0.5, 1]]\n[[pass]]\nshader = ['a.vert', 'a.frag']\n\
                 mesh = 'two'\nfirst_vertex = 3\nvertices = 3\nEXPECT 1\n[[expect]]\nat = [0, 3]\nvalue = 0";
    passes("", "vec4(1.0)", scene);
}

#[test]
fn textures_come_in_arrays_and_in_one_dimension() {
    let globals = "uniform sampler2D maps[2];\nuniform sampler1D line;\nuniform samplerCubeArray cubes;";
    let color = "vec4(texture(maps[0], v.xy).r, texture(maps[1], v.xy).r, texture(line, 0.6).r, texture(cubes, vec4(0, 1, 0, 1)).r)";
    let faces: String = (0..12).map(|face| format!("{{ fill = '{face}/20' }},")).collect();
    let scene = format!(
        "PASS\nbind.maps = [{{ fill = 0.2 }}, {{ fill = 0.9 }}]\nbind.line = {{ pattern = 'gradient', colors = [0, 1], size = [4] }}\n\
         bind.cubes.faces = [{faces}]\nEXPECT [0.2, 0.9, 0.625, 0.4]"
    );
    passes(globals, color, &scene);
}

#[test]
fn a_view_and_a_sampler_choose_the_level() {
    let color =
        "vec4(textureLod(a, vec2(0.1), 0.0).r, textureLod(b, vec2(0.1), 0.0).r, textureLod(c, vec2(0.1), 0.0).r, 1.0)";
    let scene = "[texture.t]\ntexels = [[0, 0.4, 1, 1]]\nmips = true\nPASS\nbind.a = { texture = 't', base_mip = 1 }\n\
                 bind.b = { texture = 't', lod_range = [2, 2] }\nbind.c = { texture = 't', lod_bias = 1.5, mip_filter = 'linear' }\n\
                 EXPECT [0.2, 0.6, 0.4]";
    passes("uniform sampler2D a, b, c;", color, scene);
}

#[test]
fn a_texel_buffer_is_read_from_a_file() {
    let scene =
        "[buffer.b]\nfile = 'b.bin'\nPASS\nbind.texels = { buffer = 'b', format = 'rgba8' }\nEXPECT '#33669900'";
    let sandbox = sandbox(PLAIN, "uniform samplerBuffer texels;", "texelFetch(texels, 1)", scene);
    sandbox.write("b.bin", [0, 0, 0, 0, 0x33, 0x66, 0x99, 0]);
    sandbox.expect(0, "run a.toml");
}

#[test]
fn a_logic_op_works_on_a_copied_texture() {
    let scene = "[texture.t]\nfill = '#0f0f0f'\nsize = [4, 4]\nPASS\nover = { texture = 't' }\nlogic_op = 'xor'\nEXPECT '#f00ff0ff'";
    passes("", "vec4(1.0, 0.0, 1.0, 0.0)", scene);
}

#[test]
fn back_faces_have_their_own_stencil_test() {
    let scene = "PASS\nfront_face = 'cw'\nclear_stencil = 0x50\ndepth_format = 'd24_unorm_s8_uint'\nstencil = { pass = 'zero' }\n\
                 stencil_back = { pass = 'replace', reference = 0xa7, write_mask = 0x0f }\nEXPECT 0x57\nattachment = 'stencil'";
    passes("", "v", scene);
}

#[test]
fn polygon_mode_depth_and_coverage_hold_fragments_back() {
    let middle = "[[expect]]\nat = [2, 3]\nvalue = 0";
    for keys in [
        "size = [16, 16]\npolygon = 'line'",
        "depth = true\nclear_depth = 0.25",
        "samples = 4\nalpha_to_coverage = true",
    ] {
        passes("", "vec4(1.0, 1.0, 1.0, 0.0)", &format!("PASS\n{keys}\n{middle}"));
    }
}

#[test]
fn patches_are_tessellated() {
    let sandbox = sandbox(
        PLAIN,
        "",
        "vec4(0.4)",
        "[[pass]]\nshader = ['a.vert', 'a.tesc', 'a.tese', 'a.frag']\nmesh = 'quad'\npatch_points = 3\nEXPECT 0.4",
    );
    let control = "#version 430\nlayout(vertices = 3) out;\nvoid main() { gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;\n\
                   gl_TessLevelInner[0] = gl_TessLevelOuter[gl_InvocationID] = 2.0; }";
    sandbox.write("a.tesc", control);
    let evaluation = "#version 430\nlayout(triangles) in;\nout vec4 v;\n\
                      void main() { gl_Position = v = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord; }";
    sandbox.write("a.tese", evaluation);
    sandbox.expect(0, "run a.toml");
}

#[test]
fn a_missing_feature_skips_the_scene() {
    let sandbox = sandbox(PLAIN, "", "v", "requires = ['VK_EXT_no_such_thing']\nPASS\nEXPECT 0");
    assert_has(&sandbox.expect(4, "run a.toml"), "VK_EXT_no_such_thing");
}

#[test]
fn a_wrong_expectation_fails_wherever_it_points() {
    for (keys, right) in
        [("", 0.5), ("pass = 'first'", 0.25), ("pass = 'first'\nattachment = 'depth'", 0.5), ("size = [4, 4]", 0.5)]
    {
        for (code, value) in [(0, right), (1, right + 0.02)] {
            let scene = format!(
                "PASS\nname = 'first'\ndepth = true\nbind.u = 0.25\nPASS\nbind.u = 0.5\nEXPECT {value}\n{keys}"
            );
            sandbox(PLAIN, "uniform float u;", "vec4(u)", &scene).expect(code, "run a.toml");
        }
    }
}
