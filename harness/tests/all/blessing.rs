//! What `bless` may replace, and what `bless --prune` may remove.

use std::fs;

use crate::support::{Sandbox, assert_has};

const GOLDEN: &str = "golden-images/a/color.png";
const EXTRA: &str = "golden-images/a/extra.png";

/// Its blue is `BLUE`, and it has a second output while `EXTRA` is defined.
const SHADER: &str = "#version 330
#ifndef BLUE
#define BLUE 0.5
#endif
layout(location = 0) out vec4 color;
#ifdef EXTRA
layout(location = 1) out vec4 extra;
#endif
void main() {
    color = vec4(gl_FragCoord.xy / 8.0, BLUE, 1.0);
#ifdef EXTRA
    extra = color.bgra;
#endif
}";

fn project() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("scenes/a.frag", SHADER);
    sandbox.write("scenes/a.toml", "size = [8, 8]\n[[pass]]\nshader = ['quad.vert', 'a.frag']\nmesh = 'quad'");
    sandbox
}

#[test]
fn a_golden_is_replaced_only_by_a_picture_that_a_run_saved() {
    let sandbox = project();
    sandbox.expect(0, "bless");
    sandbox.expect(0, "run");
    let before = sandbox.files("golden-images");
    sandbox.write("scenes/a.frag", SHADER.replace("0.5", "0.9"));
    for command in ["bless", "bless", "bless --for-device"] {
        assert_has(&sandbox.expect(1, command), "no run has shown its picture");
    }
    sandbox.expect(1, "run --out artifact");
    assert_has(&sandbox.expect(2, "bless --out artefact"), "there is no such folder");
    assert!(sandbox.files("golden-images") == before && !sandbox.path("artefact").exists());
    sandbox.expect(0, "bless --out artifact");

    sandbox.write("scenes/a.frag", SHADER.replace("0.5", "0.1"));
    assert_has(&sandbox.expect(0, "bless --unseen"), "1 blessed");
    sandbox.expect(0, "run");
}

#[test]
fn an_experiment_with_flags_does_not_become_the_golden() {
    let sandbox = project();
    sandbox.expect(0, "bless");
    sandbox.expect(1, "run -D BLUE=0.9");
    assert_has(&sandbox.expect(1, "bless"), "drawn with other shader flags: -D 'BLUE=0.9'");
    sandbox.expect(0, "run");
}

#[test]
fn a_golden_whose_output_is_gone_fails_its_scene_until_it_is_pruned() {
    let sandbox = project();
    sandbox.write("shaderproof.toml", "defines = { EXTRA = 1 }");
    sandbox.expect(0, "bless");
    sandbox.write("shaderproof.toml", "");
    assert_has(&sandbox.expect(1, "run --junit junit.xml"), &format!("the golden {EXTRA} has no output"));
    assert_has(&sandbox.read("junit.xml"), "failures=\"1\"");
    sandbox.expect(0, "bless --prune");
    assert!(sandbox.path(GOLDEN).exists() && !sandbox.path(EXTRA).exists());
    sandbox.expect(0, "run");
}

#[test]
fn a_golden_that_other_flags_use_is_kept_until_they_do_not() {
    let sandbox = project();
    sandbox.expect(0, "bless -D EXTRA");
    sandbox.expect(0, "run");
    assert_has(&sandbox.expect(0, "bless --prune"), "0 of 0");
    sandbox.expect(0, "run -D EXTRA");

    sandbox.write("scenes/a.frag", SHADER.replace("EXTRA", "OTHER"));
    sandbox.expect(1, "run -D EXTRA");
    assert_has(&sandbox.expect(0, "bless --prune"), &format!("removed {EXTRA}"));
}

#[test]
fn a_golden_that_flags_switch_off_is_kept_and_named() {
    let sandbox = project();
    sandbox.write("scenes/a.frag", SHADER.replace("#ifdef EXTRA", "#ifndef LEAN"));
    sandbox.expect(0, "bless");
    assert_has(&sandbox.expect(0, "bless --prune -D LEAN"), "0 of 0");
    assert_has(&sandbox.expect(0, "run -D LEAN"), "extra.png: warning: not checked");
}

#[test]
fn pruning_stays_within_the_paths_given() {
    let sandbox = project();
    let scene = sandbox.read("scenes/a.toml").replace("['quad.vert', 'a", "['../quad.vert', '../a");
    for name in ["x/kept", "x/gone", "y/away"] {
        sandbox.write(&format!("scenes/{name}.toml"), &scene);
    }
    sandbox.expect(0, "bless");
    fs::remove_file(sandbox.path("scenes/x/gone.toml")).unwrap();
    fs::remove_file(sandbox.path("scenes/a.toml")).unwrap();
    fs::remove_dir_all(sandbox.path("scenes/y")).unwrap();
    assert_has(&sandbox.expect(0, "bless --prune scenes/x"), "removed golden-images/x/gone/color.png\n1 of 1");
    assert_has(&sandbox.expect(0, "bless --prune"), "2 of 2");
}

#[test]
#[cfg(unix)]
fn a_second_run_waits_for_the_output_folder() {
    use crate::support::Running;
    let sandbox = project();
    sandbox.slow_scene();
    let first = Running::start(sandbox.command("run scenes/slow.toml"));
    first.until("device: ");
    let second = Running::start(sandbox.command("run scenes/a.toml"));
    second.until("waiting for another run");
    drop(first);
    assert_has(&second.ends(1), "there is no golden");
}

#[test]
fn the_golden_of_a_rust_test_is_no_orphan() {
    let sandbox = project();
    sandbox.expect(0, "bless");
    let golden = sandbox.path("golden-images/engine/frame.png");
    let frame = shaderproof::Picture { width: 1, height: 1, format: shaderproof::Format::RGBA8, texels: vec![9; 4] };
    let run = shaderproof::check_golden(&frame, &golden, Default::default());
    fs::create_dir(sandbox.path("golden-images/engine")).unwrap();
    fs::copy(run.out.join(run.cases[0].images[0].actual.as_ref().unwrap()), &golden).unwrap();
    assert_has(&sandbox.expect(0, "bless --prune"), "0 of 0");
    assert!(golden.exists());
}
