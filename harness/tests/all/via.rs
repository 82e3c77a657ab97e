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
