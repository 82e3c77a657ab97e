//! `--via` draws the same picture through each target, and sees what is wrong in a translation.

use std::sync::Arc;

use shaderproof::emitter::target::bgfx::{Package, Renderer};
use shaderproof::emitter::target::{Exported, Target};
use shaderproof::formats::toml;
use shaderproof::harness::Harness;
use shaderproof::plan::Plan;
use shaderproof::{Config, Scene};

use crate::support::{Sandbox, assert_has};

const VERTEX: &str = "#version 330
uniform float depth;
in vec2 aAt; in vec2 aUv;
out vec2 vUnread; out vec2 vUv;
void main() { vUnread = aAt; vUv = aUv; gl_Position = vec4(aAt, depth, 1.0); }";

const FRAGMENT: &str = "#version 330
struct Step { float gain; vec2 bias; };
uniform float red; uniform float green; uniform Step steps[2]; uniform int pick; uniform bool on;
uniform sampler2D first; uniform sampler2D second;
in vec2 vUv;
out vec4 colour; out vec4 place;
void main() {
    float depth = gl_FragCoord.z;
    colour = vec4(red * texture(first, vUv).r, green * texture(second, vUv).r, steps[pick].bias.y, on ? 1.0 : 0.0);
    place = vec4(vUv, depth, gl_FragCoord.y / 4.0);
}";

const SCENE: &str = r#"size = [4, 4]
golden = false

[[pass]]
shader = ["probe.vert", "probe.frag"]
mesh = "quad"
attributes = { aAt = "position", aUv = "uv" }
bind.depth = -0.5
bind.red = 0.5
bind.green = 0.25
bind.pick = 1
bind.on = true
bind."steps[0].gain" = 9
bind."steps[1].bias" = [9, 0.75]
bind.first = { fill = [1, 1, 1, 1] }
bind.second = { fill = [0.4, 0.4, 0.4, 1] }

[[expect]]
output = "colour"
at = [1, 0]
value = [0.5, 0.1, 0.75, 1.0]

[[expect]]
output = "place"
at = [1, 0]
value = [0.375, 0.875, 0.25, 0.875]
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("probe.vert", VERTEX);
    sandbox.write("probe.frag", FRAGMENT);
    sandbox.write("probe.toml", SCENE);
    sandbox
}

struct Bench {
    harness: Harness,
    scene: Scene,
    target: Target,
}

impl Bench {
    /// Also shows that the scene passes when nothing is changed.
    fn new(target: Target) -> Self {
        let scene = toml::parse_str(sandbox().path("probe.toml"), SCENE).unwrap();
        let mut bench =
            Self { harness: Harness::new(&Config { cache: None, ..Config::default() }).unwrap(), scene, target };
        assert_eq!(bench.fault(|_| {}), "");
        bench
    }

    /// What goes wrong once `corrupt` has changed the translation.
    fn fault(&mut self, corrupt: impl FnOnce(&mut Exported)) -> String {
        let original = self.harness.compile(&self.scene).unwrap().remove(0).unwrap();
        let mut exported = Exported::new(&original, self.target).unwrap();
        corrupt(&mut exported);
        let program = match exported.to_vulkan(&original, self.harness.compiler()) {
            Ok(program) => Arc::new(program),
            Err(error) => return error.message,
        };
        let plan = Plan::new(&self.scene, &[Some(program)], self.harness.caps()).unwrap();
        let execution = self.harness.run_plan(&plan, &mut Default::default()).unwrap();
        assert!(execution.checks == 2 && execution.messages.is_empty(), "{:?}", execution.messages);
        execution.failures.iter().map(|failure| failure.diagnostic.message.as_str()).collect()
    }

    /// What goes wrong once two pieces of text have changed places in these stages.
    fn swapping(&mut self, stages: &[usize], a: &str, b: &str) -> String {
        self.fault(|exported| {
            let (Exported::Hlsl(translation) | Exported::Essl(translation)) = exported else { panic!("text") };
            for &stage in stages {
                let text = &mut translation.stages[stage].text;
                assert_has(text, a);
                *text = text.replace(a, "\0").replace(b, a).replace('\0', b);
            }
        })
    }

    fn editing(&mut self, stage: usize, edit: fn(&mut Package)) -> String {
        self.fault(|exported| {
            let Exported::Bgfx { packages, .. } = exported else { panic!("packages") };
            let mut package = Package::from_bytes(&packages[stage], Renderer::Spirv).unwrap();
            edit(&mut package);
            packages[stage] = package.to_bytes();
        })
    }
}

#[test]
fn a_wrong_register_offset_or_semantic_in_hlsl_fails() {
    let mut bench = Bench::new(Target::Hlsl);
    assert_has(&bench.swapping(&[1], "register(t0)", "register(t1)"), ".colour`");
    assert_has(&bench.swapping(&[1], "register(b0)", "register(b3)"), "register b3");
    assert_has(&bench.swapping(&[1], " red : ", " green : "), ".colour`");
    assert_has(&bench.swapping(&[1], "packoffset(c3.y)", "packoffset(c3.z)"), ".colour`");
    assert_has(&bench.swapping(&[1], "SV_Target0", "SV_Target1"), ".place`");
    assert_has(
        &bench.swapping(
            &[0],
            "aAt : TEXCOORD0;\n    float2 aUv : TEXCOORD1",
            "aAt : TEXCOORD1;\n    float2 aUv : TEXCOORD0",
        ),
        ".place`",
    );
    assert_has(&bench.swapping(&[1], "TEXCOORD0", "TEXCOORD1"), "no output in the place of");
    let published_wrong = bench.fault(|exported| {
        let Exported::Hlsl(translation) = exported else { panic!("HLSL") };
        (translation.slots.resources[1].texture, translation.slots.resources[2].texture) = (Some(1), Some(0));
    });
    assert_has(&published_wrong, ".colour`");
}

#[test]
fn a_wrong_name_offset_or_location_in_essl_fails() {
    let mut bench = Bench::new(Target::Essl);
    assert_has(&bench.swapping(&[1], "first", "second"), ".colour`");
    assert_has(&bench.swapping(&[1], "second", "third"), "`third`");
    assert_has(&bench.swapping(&[0, 1], "float red;", "float shift; float red;"), ".colour`");
    assert_has(&bench.swapping(&[1], "location = 0", "location = 1"), ".place`");
    assert_has(&bench.swapping(&[0], "location = 0", "location = 1"), ".place`");
}

#[test]
fn a_wrong_register_offset_or_attribute_in_a_bgfx_package_fails() {
    let mut bench = Bench::new(Target::Bgfx);
    let swap_samplers = |package: &mut Package| {
        let [.., first, second] = &mut package.records[..] else { panic!("two samplers") };
        std::mem::swap(&mut first.register, &mut second.register);
    };
    assert_has(&bench.editing(1, swap_samplers), ".colour`");
    assert_has(&bench.editing(1, |package| package.records[0].register += 4), ".colour`");
    assert_has(&bench.editing(0, |package| package.attributes.swap(0, 1)), ".place`");
    assert_has(&bench.editing(0, |package| package.hashes[1] ^= 1), "hashes");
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
