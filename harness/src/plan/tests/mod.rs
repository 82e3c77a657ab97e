//! What the planner and the executor make of a scene: orientation, names, skips and faults.

mod devices;
mod faults;

use std::sync::Arc;

use crate::formats::{self, ProjectDefaults};
use crate::gpu::PipelineCache;
use crate::harness::Harness;
use crate::plan::{Command, Plan};
use crate::scene::Refusal;
use crate::{Config, Format, Picture, Scene};

use crate::scratch::{Sandbox, assert_has};

const GL_VERTEX: &str = "#version 330
in vec2 aPosition; in vec2 aUv; out vec2 vUv;
void main() { vUv = aUv; gl_Position = vec4(aPosition, 0.0, 1.0); }";
const GL_COPY: &str = "#version 330
uniform sampler2D uPicture; in vec2 vUv; out vec4 color;
void main() { color = texture(uPicture, vUv); }";
const VULKAN_VERTEX: &str = "#version 450
layout(location = 0) in vec2 aPosition; layout(location = 1) in vec2 aUv; layout(location = 0) out vec2 vUv;
void main() { vUv = aUv; gl_Position = vec4(aPosition, 0.0, 1.0); }";
const VULKAN_COPY: &str = "#version 450
layout(set = 0, binding = 0) uniform sampler2D uPicture; layout(location = 0) in vec2 vUv; layout(location = 0) out vec4 color;
void main() { color = texture(uPicture, vUv); }";
const LIT: &str = "#version 330
struct Light { vec3 tint; float power; float unread; };
uniform Light lights[2]; uniform int count; uniform float spare;
in vec2 vUv; out vec4 color;
void main() { color = vec4(lights[1].tint * lights[1].power, float(count) + 0.0 * vUv.x); }";
const LIT_BINDS: &str = "bind.\"lights[1].tint\" = [1, 0.5, 0.25]\nbind.\"lights[1].power\" = 0.5\nbind.count = 1\n";

struct Bench {
    sandbox: Sandbox,
    harness: Harness,
}

impl Bench {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let files = [
            ("gl.vert", GL_VERTEX),
            ("gl.frag", GL_COPY),
            ("vk.vert", VULKAN_VERTEX),
            ("vk.frag", VULKAN_COPY),
            ("lit.frag", LIT),
        ];
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        Self { sandbox, harness: Harness::new(&Config { cache: None, ..Config::default() }).unwrap() }
    }

    fn load(&self, name: &str, text: &str) -> Scene {
        self.sandbox.write(name, text);
        formats::load(&self.sandbox.path(name), &ProjectDefaults::default()).unwrap()
    }

    fn lit(&self, binds: &str) -> Scene {
        self.load(
            "lit.toml",
            &format!("size = [4, 4]\n[[pass]]\nshader = [\"gl.vert\", \"lit.frag\"]\nmesh = \"quad\"\n{binds}"),
        )
    }

    fn plan(&self, scene: &Scene) -> Result<Plan, Refusal> {
        Plan::new(scene, &self.harness.compile(scene)?, self.harness.caps())
    }
}

#[test]
fn any_chain_of_dialects_reproduces_a_picture() {
    let mut bench = Bench::new();
    let picture = Picture { width: 3, height: 5, format: Format::RGBA8, texels: (0..60).map(|at| at * 4).collect() };
    picture.write(&bench.sandbox.path("picture.png")).unwrap();
    for chain in [&["gl"][..], &["vk"], &["gl", "vk"], &["vk", "gl"], &["gl", "gl", "vk", "gl"]] {
        let mut text = String::from("size = [3, 5]\n");
        for (index, dialect) in chain.iter().enumerate() {
            let source = if index == 0 { "image = \"picture.png\"".into() } else { format!("pass = \"pass{index}\"") };
            text += &format!(
                "[[pass]]\nshader = [\"{dialect}.vert\", \"{dialect}.frag\"]\nmesh = \"quad\"\nbind.uPicture = {{ {source} }}\n"
            );
        }
        let scene = bench.load("chain.toml", &(text + "[[expect]]\nat = [1, 0]\nvalue = [\"16/255\", \"20/255\"]\n"));
        let execution = bench.harness.execute(&scene).unwrap();
        assert!(execution.failures.is_empty() && execution.messages.is_empty(), "{chain:?}: {execution:?}");
        assert_eq!(execution.captures[0].picture, picture, "{chain:?}");
    }
}

#[test]
fn only_what_the_shader_reads_must_be_set() {
    let mut bench = Bench::new();
    let scene = bench.lit(LIT_BINDS);
    let pixel = bench.harness.execute(&scene).unwrap().captures[0].picture.pixel(0, 0);
    assert_eq!(pixel.map(|value| (value * 8.0).round()), [4.0, 2.0, 1.0, 8.0]);

    for (binds, fault) in [
        (LIT_BINDS.replace("bind.count = 1\n", ""), "reads `count`, which nothing sets"),
        (LIT_BINDS.replace("[1].power", "[1].unread"), "reads `lights[1].power`"),
        (LIT_BINDS.replace("[1].power", "[0].power"), "reads `lights[1].power`, which"),
        (LIT_BINDS.replace("count", "cuont"), "did you mean `count`?"),
        (LIT_BINDS.replace("power", "powr"), "did you mean `power`?"),
        (LIT_BINDS.replace("[1].power", "[2].power"), "index 2 is past the end of Light[2]"),
        (LIT_BINDS.replace("count = 1", "count = 1.5"), "cannot hold 1.5"),
        (LIT_BINDS.replace(", 0.25]", "]"), "takes 3 numbers, not 2"),
        (format!("{LIT_BINDS}attributes = {{ aPos = \"position\" }}"), "did you mean `aPosition`?"),
        (format!("{LIT_BINDS}format = \"r32ui\""), "a R32_UINT target cannot hold"),
    ] {
        let Err(Refusal::Invalid(error)) = bench.plan(&bench.lit(&binds)) else { panic!("accepted:\n{binds}") };
        assert_has(&error.to_string(), fault);
        assert_has(&error.to_string(), "lit.toml:");
    }
}

#[test]
fn a_skip_names_what_the_device_lacks() {
    let bench = Bench::new();
    let scene = bench.lit(&format!("{LIT_BINDS}depth_clamp = true"));
    let programs = bench.harness.compile(&scene).unwrap();
    let reason = |change: &dyn Fn(&mut crate::plan::DeviceCaps)| {
        let mut caps = bench.harness.caps().clone();
        change(&mut caps);
        match Plan::new(&scene, &programs, &caps) {
            Err(Refusal::Lacking(reason)) => reason.message,
            other => panic!("not a skip: {other:?}"),
        }
    };
    assert_has(
        &reason(&|caps| caps.features.retain(|feature| *feature != crate::plan::Feature::DepthClamp)),
        "depthClamp",
    );
    assert_has(&reason(&|caps| caps.formats.clear()), "R8G8B8A8_UNORM");
    assert_has(&reason(&|caps| caps.limits.max_uniform_buffer_range = 16), "its limit is 16");
    assert_has(&reason(&|caps| caps.limits.max_vertex_input_attributes = 1), "vertex attributes");
}

#[test]
fn robustness_is_off_unless_a_script_asks_for_it() {
    let bench = Bench::new();
    for (require, is_on) in [("", false), ("[require]\nrobustBufferAccess\n", true)] {
        let plan = bench
            .plan(&bench.load("clear.vkscript", &format!("{require}[test]\nclear\nprobe all rgba 0 0 0 0\n")))
            .unwrap();
        assert_eq!(plan.device.features.contains(&crate::plan::Feature::RobustBufferAccess), is_on);
    }
}

#[test]
fn a_long_plan_keeps_its_order_across_submissions() {
    let mut bench = Bench::new();
    let scene = bench.load(
        "count.amber",
        "#!amber
SHADER compute add GLSL
#version 450
layout(set = 0, binding = 0) buffer Total { int total; };
void main() { total += 1; }
END
BUFFER total DATA_TYPE int32 DATA 7 END
PIPELINE compute adder
  ATTACH add
  BIND BUFFER total AS storage DESCRIPTOR_SET 0 BINDING 0
END
REPEAT 4200
  RUN adder 1 1 1
END
EXPECT total IDX 0 EQ 4207
",
    );
    let execution = bench.harness.execute(&scene).unwrap();
    assert!(execution.checks == 1 && execution.failures.is_empty() && execution.messages.is_empty(), "{execution:?}");
}

#[test]
fn a_failed_allocation_fails_one_scene_and_no_other() {
    let mut bench = Bench::new();
    let scene = bench.lit(LIT_BINDS);
    let mut plan = bench.plan(&scene).unwrap();
    plan.buffers[0].size = 1 << 60;
    let execution = bench.harness.run_plan(&plan, &mut PipelineCache::default()).unwrap();
    assert!(execution.captures.is_empty());
    assert_has(&execution.failures[0].diagnostic.message.to_lowercase(), "memory");
    assert_eq!(bench.harness.execute(&scene).unwrap().captures.len(), 1);
}

#[test]
fn the_layout_and_the_bytes_follow_the_reflection_and_nothing_else() {
    let bench = Bench::new();
    let scene = bench.lit(LIT_BINDS);
    let mut programs = bench.harness.compile(&scene).unwrap();
    let reflection = &mut Arc::make_mut(programs[0].as_mut().unwrap()).reflection;
    reflection.resources[0].binding.0 = 9;
    reflection.stages[0].inputs[1].location.0 = 6;
    reflection.stages[1].outputs[0].location.0 = 2;

    let plan = Plan::new(&scene, &programs, bench.harness.caps()).unwrap();
    let pipeline = &plan.pipelines[0];
    let graphics = plan.pipelines[0].graphics().unwrap();
    assert_eq!(pipeline.bindings[0].binding.0, 9);
    assert_eq!(graphics.attributes[1].location.0, 6);
    assert_eq!(graphics.pass.colors, [None, None, Some((Format::RGBA8, false))]);
    assert_eq!(plan.ops.iter().filter(|op| matches!(op.command, Command::Draw(_))).count(), 1);
    // In std140 a Light takes 32 bytes, with its power at 12.
    let globals = &plan.buffers.iter().find(|buffer| buffer.name == "_Globals").unwrap().data;
    assert_eq!(globals[44..48], 0.5f32.to_le_bytes());
    assert_eq!(globals[64..68], 1i32.to_le_bytes());
}
