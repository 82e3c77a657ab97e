//! Scenes that Vulkan would run without a word, though they check nothing, read what is undefined
//! or take too much memory.

use super::{Bench, LIT, LIT_BINDS};
use crate::Scene;
use crate::plan::Plan;
use crate::scene::{Check, Refusal, Step};
use crate::scratch::assert_has;

impl Bench {
    #[track_caller]
    fn refuses(&self, scene: &Scene, fault: &str) {
        match self.plan(scene) {
            Err(Refusal::Invalid(error)) => assert_has(&error.to_string(), fault),
            other => panic!("not refused for {fault}: {:?}", other.map(drop)),
        }
    }
}

#[test]
fn a_probe_must_check_something() {
    let bench = Bench::new();
    let mut scene = bench.load("p.shader_test", "[test]\nclear\nprobe all rgba 1 0 0 1\n");
    let Some(Step::Check(check)) = scene.steps.last_mut().map(|step| &mut step.value) else { panic!("not a check") };
    let Check::Pixels(probe) = &mut **check else { panic!("not of pixels") };
    probe.rect.width = 0;
    bench.refuses(&scene, "checks nothing");

    bench.sandbox.write(
        "s.comp",
        "#version 430\nlayout(local_size_x = 1) in;\nbuffer B { float total; };\nvoid main() { total = 1.0 / total; }",
    );
    let text =
        "[buffer.b]\ntype = 'float'\ndata = [0]\n[[pass]]\nshader = 's.comp'\ndispatch = [1]\nbind.B = { buffer = 'b' }
[[expect]]\nbuffer = 'b'\nmember = 'total'\nvalue = [1e39]";
    bench.refuses(&bench.load("s.toml", text), "which a float cannot hold");
}

#[test]
fn state_must_have_an_effect_and_defined_inputs() {
    let bench = Bench::new();
    let lit = |keys: &str| bench.lit(&format!("{LIT_BINDS}{keys}"));
    bench.refuses(&lit("logic_op = 'xor'\nformat = 'rgba16f'"), "`logic_op` would do nothing");
    bench.refuses(&lit("blend = { src = 'one', dst = 'src1_color' }"), "no output has `index = 1`");
    let unknown =
        format!("requires = ['shaderInt46']\n{}", std::fs::read_to_string(bench.sandbox.path("lit.toml")).unwrap());
    bench.refuses(&bench.load("r.toml", &unknown), "did you mean");

    bench.sandbox.write(
        "lit.frag",
        LIT.replace("out vec4", "out vec3").replace("= vec4(", "= vec3(1) * vec4(").replace("x); }", "x).rgb; }"),
    );
    bench.plan(&lit("blend = { src = 'one', dst = 'one' }")).unwrap();
    bench.refuses(&lit("blend = { src = 'src_alpha', dst = 'one' }"), "alpha of an output that has none");
    bench.refuses(&lit("alpha_to_coverage = true"), "which has none");

    bench.sandbox.write("lit.frag", LIT.replace("out vec4", "out uvec4").replace("= vec4(", "= uvec4("));
    bench.refuses(&lit("blend = { src = 'one', dst = 'one' }"), "`blend` would do nothing");
    bench.plan(&lit("format = 'rgba8ui'\nclear = [255, 0, 0, 1]")).unwrap();
    for clear in ["256", "-1", "0.5"] {
        bench.refuses(&lit(&format!("format = 'rgba8ui'\nclear = [{clear}, 0, 0, 1]")), "cannot hold");
    }
}

#[test]
fn attributes_that_share_a_location_share_a_stream() {
    let bench = Bench::new();
    let placed =
        "#version 440\nlayout(location = 0) in vec2 aPosition; layout(location = 0, component = 2) in vec2 aUv;";
    bench.sandbox.write("gl.vert", super::GL_VERTEX.replace("#version 330\nin vec2 aPosition; in vec2 aUv;", placed));
    let scene = bench.lit(&format!("{LIT_BINDS}attributes = {{ aPosition = 'position', aUv = 'uv' }}"));
    bench.refuses(&scene, "starts at component 2");
}

#[test]
fn a_script_that_draws_past_its_vertices_gets_robust_access() {
    let bench = Bench::new();
    for (draw, is_past) in [
        ("draw arrays indexed TRIANGLE_LIST 0 3", false),
        ("draw arrays indexed TRIANGLE_LIST 1 3", true),
        ("draw arrays TRIANGLE_LIST 0 4", true),
        ("primitiveRestartEnable true\ndraw arrays indexed TRIANGLE_STRIP 0 4", false),
        ("primitiveRestartEnable true\ndraw arrays indexed TRIANGLE_STRIP 0 5", true),
    ] {
        let text = format!(
            "[vertex shader passthrough]\n[fragment shader]\n#version 450\nvoid main() {{}}
[vertex data]\n0/R32G32_SFLOAT\n0 0\n0 1\n1 0\n[indices]\n0 1 2 65535 3\n[test]\n{draw}\n"
        );
        let plan = bench.plan(&bench.load("d.shader_test", &text)).unwrap();
        assert_eq!(plan.device.features.contains(&crate::plan::Feature::RobustBufferAccess), is_past, "{draw}");
    }
}

#[test]
fn memory_is_refused_before_it_is_taken() {
    let bench = Bench::new();
    let passes = |count: usize| {
        let pass =
            format!("[[pass]]\nshader = ['gl.vert', 'lit.frag']\nmesh = 'quad'\nformat = 'rgba32f'\n{LIT_BINDS}");
        bench.load("big.toml", &format!("size = [4096, 4096]\n{}", pass.repeat(count)))
    };
    let caps = crate::plan::DeviceCaps { image_memory: u64::MAX, ..bench.harness.caps().clone() };
    let plan = |scene: Scene| Plan::new(&scene, &bench.harness.compile(&scene).unwrap(), &caps);
    plan(passes(5)).unwrap();
    assert!(matches!(plan(passes(9)), Err(Refusal::Invalid(error)) if error.message.contains("limit of 2048 MiB")));
}

#[test]
fn the_slack_after_a_stream_counts_as_memory_once() {
    let bench = Bench::new();
    let plan = |streams: usize| {
        let mut text = String::from(
            "#!amber
SHADER vertex v GLSL
#version 450
layout(location = 0) in float x;
layout(location = 1) in float y;
void main() { gl_Position = vec4(x, y, 0, 1); }
END
SHADER fragment f GLSL
#version 450
void main() {}
END
BUFFER xs DATA_TYPE float SIZE 9000 FILL 0
BUFFER frame FORMAT B8G8R8A8_UNORM
",
        );
        for n in 0..streams {
            text += &format!("BUFFER y{n} DATA_TYPE float DATA 0 END\nPIPELINE graphics p{n}\nATTACH v\nATTACH f\n");
            text += &format!("VERTEX_DATA xs LOCATION 0\nVERTEX_DATA y{n} LOCATION 1 RATE instance STRIDE 2048\n");
            text += "BIND BUFFER frame AS color LOCATION 0\nEND\n";
            text += &format!("RUN p{n} DRAW_ARRAY AS TRIANGLE_LIST\n").repeat(2);
        }
        bench.plan(&bench.load("slack.amber", &text))
    };
    plan(120).unwrap();
    assert!(matches!(plan(130), Err(Refusal::Invalid(error)) if error.message.contains("limit of 2048 MiB")));
}

#[test]
fn copies_of_one_image_share_their_memory() {
    let bench = Bench::new();
    let text = "#!amber
SHADER compute s GLSL
#version 450
layout(set = 0, binding = 0, r32f) uniform image2D i;
layout(set = 0, binding = 1) buffer B { float first; };
void main() { imageStore(i, ivec2(0), vec4(first)); }
END
IMAGE i FORMAT R32_SFLOAT DIM_2D WIDTH 64 HEIGHT 64 FILL 0
IMAGE j FORMAT R32_SFLOAT DIM_2D WIDTH 64 HEIGHT 64 FILL 0
PIPELINE compute p
  ATTACH s
  BIND BUFFER i AS storage_image DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER j AS storage DESCRIPTOR_SET 0 BINDING 1
END
REPEAT 50
  RUN p 1 1 1
  COPY i TO j
END
";
    assert!(bench.plan(&bench.load("c.amber", text)).unwrap().buffers.len() < 6);
}

#[test]
fn a_stream_has_the_width_of_its_attribute() {
    let bench = Bench::new();
    let mesh = "mesh.aPosition = [[0, 0]]\nmesh.aUv = { format = 'r64g64_sfloat', data = [[0, 0]] }";
    let text = format!("[[pass]]\nshader = ['gl.vert', 'lit.frag']\n{mesh}\n{LIT_BINDS}");
    bench.refuses(&bench.load("w.toml", &text), "is R64G64_SFLOAT");
}

#[test]
fn a_constant_gives_an_input_its_length() {
    let bench = Bench::new();
    for (declared, read, value) in [
        ("layout(set = 0, binding = 0) uniform U { vec4 v[N]; };", "v[N - 1]", "[1, 2, 3, 4]"),
        ("layout(push_constant) uniform U { vec4 v[N]; };", "v[N - 1]", "[1, 2, 3, 4]"),
        (
            "layout(set = 0, binding = 0) uniform sampler2D v[N];",
            "texture(v[N - 1], vec2(0))",
            "{ fill = [1, 1, 1, 1] }",
        ),
    ] {
        let declared = format!("layout(constant_id = 4) const int N = 2; {declared}");
        let scene = |count: u32, given: usize| {
            bench.quad(&declared, read, &format!("bind.N = {count}\nbind.v = [{}]", vec![value; given].join(", ")))
        };
        for (count, given) in [(1, 1), (1, 2), (3, 3)] {
            bench.plan(&scene(count, given)).unwrap();
        }
        bench.refuses(&scene(3, 2), if read.starts_with("texture") { "has 3 elements" } else { "is a vec4[3]" });
    }
}

#[test]
fn a_separate_sampler_compares_where_the_code_does() {
    let bench = Bench::new();
    let declared = "layout(set = 0, binding = 0) uniform texture2D t; layout(set = 0, binding = 1) uniform sampler s;";
    let shadow = "vec4(texture(sampler2DShadow(t, s), vec3(0)))";
    let plain = "texture(sampler2D(t, s), vec2(0))";
    let scene = |read, keys: &str| {
        bench.quad(
            declared,
            read,
            &format!("bind.t = {{ fill = [1, 1, 1, 1] }}\nbind.s = {{ sampler = {{ {keys} }} }}"),
        )
    };
    bench.plan(&scene(shadow, "compare = 'less'")).unwrap();
    bench.plan(&scene(plain, "")).unwrap();
    bench.refuses(&scene(shadow, ""), "no sampler has `compare`");
    bench.refuses(&scene(plain, "compare = 'less'"), "samples no shadow");
}

#[test]
fn a_draw_may_sample_the_depth_that_it_tests_but_does_not_write() {
    let mut bench = Bench::new();
    let scene = |bench: &Bench, write: bool| {
        let text = format!(
            "size = [4, 4]\n[[pass]]\nshader = ['gl.vert', 'lit.frag']\nmesh = 'quad'\ndepth = true\n{LIT_BINDS}
[[pass]]\nshader = ['vk.vert', 'vk.frag']\nmesh = 'quad'\ndepth_from = 'pass1'\ndepth = {{ write = {write} }}
bind.uPicture = {{ pass = 'pass1', attachment = 'depth' }}\n[[expect]]\nat = [1, 1]\nvalue = [0.5]"
        );
        bench.load("soft.toml", &text)
    };
    bench.refuses(&scene(&bench, true), "that this draw writes");
    let execution = bench.harness.execute(&scene(&bench, false)).unwrap();
    assert!(execution.checks == 1 && execution.failures.is_empty() && execution.messages.is_empty(), "{execution:?}");
}

#[test]
fn an_array_of_samplers_may_hold_an_unread_comparison() {
    let bench = Bench::new();
    let declared =
        "layout(set = 0, binding = 0) uniform texture2D t; layout(set = 0, binding = 1) uniform sampler s[2];";
    let binds = "bind.t = { fill = 1 }\nbind.s = [{ sampler = {} }, { sampler = { compare = 'less' } }]";
    bench.plan(&bench.quad(declared, "texture(sampler2D(t, s[0]), vec2(0))", binds)).unwrap();
}

#[test]
fn inputs_that_are_given_by_number_or_in_part_are_held_to_the_program() {
    let mut bench = Bench::new();
    let constant = "layout(constant_id = 3) const float k = 0.25;";
    bench.refuses(
        &bench.quad(constant, "vec4(k)", "bind.'constant:7' = 1.0"),
        "no specialization constant with the id 7",
    );
    let whole = bench.quad(constant, "vec4(k)", "bind.'constant:3' = 1\n[[expect]]\nat = [0, 0]\nvalue = [1]");
    assert!(bench.harness.execute(&whole).unwrap().failures.is_empty());

    let (pushed, one) =
        ("layout(push_constant) uniform P { float a, b; };", "bind.push_constants = { type = 'float', data = 1 }");
    bench.refuses(&bench.quad(pushed, "vec4(a + b)", one), "take 8 bytes, not 4");
    bench.refuses(&bench.quad(constant, "vec4(k)", one), "has no push constants");

    let stored = "layout(set = 0, binding = 0) buffer B { float a, unread, b[]; };";
    bench.refuses(&bench.quad(stored, "vec4(a + b[1])", "bind.b = [1, 2]"), "reads `a`, which nothing sets");
    bench.plan(&bench.quad(stored, "vec4(a + b[1] + b.length())", "bind.a = 1\nbind.'b[1]' = 2")).unwrap();

    let blocks = "layout(set = 0, binding = 0) uniform B { float a, w[2]; } b[2];";
    let read = |binds| bench.quad(blocks, "vec4(b[0].a + b[1].w[0])", binds);
    bench.plan(&read("bind.'B[0].a' = 1\nbind.'B[1].w[0]' = 1")).unwrap();
    bench.refuses(&read("bind.'B[0].a' = 1\nbind.'B[1].w[1]' = 1"), "reads `B[1].w[0]`, which");
}

#[test]
fn a_clear_colour_must_suit_a_target() {
    let mut bench = Bench::new();
    bench.refuses(&bench.lit(&format!("{LIT_BINDS}clear = [32, 35, 61]")), "cannot hold the 32 of `clear`");
    bench.sandbox.write("lit.frag", "#version 330\nout vec4 color; out uint id;\nvoid main() { discard; }");
    bench.refuses(&bench.lit("target.color.clear = 0.5\ntarget.id.clear = 0.5"), "cannot hold");
    let shared = bench.lit("clear = 0.5\n[[expect]]\noutput = 'id'\nat = [0, 0]\nvalue = [0]");
    assert!(bench.harness.execute(&shared).unwrap().failures.is_empty());
}

#[test]
fn a_mesh_does_not_take_the_place_of_an_instance_stream() {
    let bench = Bench::new();
    bench.refuses(&bench.lit(&format!("{LIT_BINDS}instances.shift = [[0, 0]]")), "`uv` or the instances' `shift`");
    for keys in ["instances.aUv = [[0, 0]]", "instances.tint = [[0, 0, 0]]"] {
        bench.plan(&bench.lit(&format!("{LIT_BINDS}{keys}"))).unwrap();
    }
}

#[test]
fn a_script_that_binds_less_than_a_block_gets_robust_access() {
    let bench = Bench::new();
    for (bytes, is_short) in [(16, true), (20, false)] {
        let text = format!(
            "[compute shader]\n#version 450\nlayout(binding = 0) buffer B {{ float a[4]; float b; }};
void main() {{ a[0] = b; }}\n[test]\nssbo 0 {bytes}\ncompute 1 1 1\n"
        );
        let plan = bench.plan(&bench.load("c.shader_test", &text)).unwrap();
        assert_eq!(plan.device.features.contains(&crate::plan::Feature::RobustBufferAccess), is_short, "{bytes}");
    }
}
