//! `run --changed`, and the one folder that keeps a run warm.

use std::fs;

use crate::support::{Sandbox, assert_has, exited};

const FRAGMENT: &str = "#version 330
#include \"tint.glsl\"
uniform sampler2D uPicture;
out vec4 color;
void main() { color = TINT * texture(uPicture, vec2(0.5)) * gl_FragCoord.x / 16.0; }
";

/// A project whose scene `a` reads one file of each kind, whose scene `b` reads none of them, and both have passed.
fn passed_project() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("shaderproof.toml", "include = ['common']");
    sandbox.write("common/tint.glsl", "#define TINT vec4(1.0)\n");
    sandbox.write("scenes/a.frag", FRAGMENT);
    sandbox.write("scenes/white.ppm", "P3 1 1 255 255 255 255\n");
    sandbox.write("scenes/face.obj", "v -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n");
    sandbox.write("base.toml", "size = [16, 8]\n");
    let pass = "shader = ['quad.vert', 'a.frag']\nmesh = 'face.obj'\nbind.uPicture = { image = 'white.ppm' }";
    sandbox.write("scenes/a.toml", format!("extends = '../base.toml'\n[[pass]]\n{pass}\n"));
    sandbox.probe_scene("b", true);
    sandbox.expect(0, "bless");
    assert_has(&sandbox.expect(0, "run"), "2 passed, 0 failed, 0 skipped\n");
    sandbox
}

#[track_caller]
fn changed(sandbox: &Sandbox, code: i32, flags: &str) -> Vec<String> {
    sandbox.expect(code, &format!("run --changed {flags}"));
    sandbox.statuses("shaderproof-out")
}

#[test]
fn a_case_runs_again_when_any_file_that_it_reads_changes() {
    let sandbox = passed_project();
    assert_has(&sandbox.expect(0, "run --changed --junit junit.xml"), "0 passed, 0 failed, 0 skipped, 2 unchanged\n");
    assert_has(&sandbox.read("junit.xml"), "unchanged since it passed");
    assert_has(&sandbox.expect(0, "run"), "2 passed");

    for file in
        ["scenes/a.toml", "base.toml", "scenes/a.frag", "common/tint.glsl", "scenes/white.ppm", "scenes/face.obj"]
    {
        sandbox.write(file, sandbox.read(file));
        assert_eq!(changed(&sandbox, 0, ""), ["a,Unchanged", "b,Unchanged"], "{file} was only touched");
        sandbox.write(file, sandbox.read(file) + "\n");
        assert_eq!(changed(&sandbox, 0, ""), ["a,Pass", "b,Unchanged"], "{file}");
    }
    sandbox.write("shaderproof.toml", "include = ['common']\ndefines.UNUSED = 1");
    assert_eq!(changed(&sandbox, 0, ""), ["a,Pass", "b,Pass"]);

    sandbox.write("scenes/tint.glsl", "#define TINT vec4(0.5)\n");
    assert_eq!(changed(&sandbox, 1, ""), ["a,Fail", "b,Unchanged"], "a new file shadows the include");
    assert_eq!(changed(&sandbox, 1, ""), ["a,Fail", "b,Unchanged"], "a failure is never passed over");
}

#[test]
fn a_case_runs_again_when_its_goldens_change() {
    let sandbox = passed_project();
    let golden = sandbox.path("golden-images/a/color.png");
    let extra = golden.with_file_name("gone.png");
    fs::copy(&golden, &extra).unwrap();
    assert_eq!(changed(&sandbox, 1, ""), ["a,Fail", "b,Unchanged"]);
    fs::remove_file(extra).unwrap();
    assert_eq!(changed(&sandbox, 0, ""), ["a,Pass", "b,Unchanged"], "its last run failed");
    fs::write(&golden, "no picture").unwrap();
    assert_eq!(changed(&sandbox, 1, ""), ["a,Fail", "b,Unchanged"]);
}

#[test]
fn every_case_runs_again_with_other_flags_or_software() {
    let sandbox = passed_project();
    for flags in ["--validation off", "-D OTHER", "--timeout 61", "--audit --filter b"] {
        assert!(changed(&sandbox, 0, flags).iter().all(|line| line.ends_with(",Pass")), "{flags}");
    }
    sandbox.expect(0, "run");
    let with_variable = sandbox.command("run --changed").env("GALLIVM_PERF", "no_quad_lod").output().unwrap();
    assert_has(&exited(0, with_variable), "2 passed");

    // A library that the worker loads stands for a driver or layer that was rebuilt under the same version.
    if cfg!(target_os = "linux") {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let library = maps.split_whitespace().find(|word| word.contains("/libm.so")).unwrap();
        let run = || {
            let mut command = sandbox.command("run --changed");
            exited(0, command.env("LD_PRELOAD", sandbox.path("driver.so")).output().unwrap())
        };
        for _ in 0..2 {
            fs::copy(library, sandbox.path("driver.so")).unwrap();
            assert_has(&run(), "2 passed");
            assert_has(&run(), "2 unchanged");
        }
    }
}

#[test]
fn a_baseline_judges_an_unchanged_case_as_a_pass() {
    let sandbox = passed_project();
    sandbox.write("baseline.csv", "scenes/b.toml,Fail\n");
    assert_eq!(changed(&sandbox, 1, "--baseline baseline.csv"), ["a,Unchanged", "b,UnexpectedPass"]);
    sandbox.expect(2, "run --changed --no-cache");
}

#[test]
fn the_drivers_cache_is_kept_with_ours_unless_the_user_places_it() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("b", true);
    let run = |variable: Option<(&str, &std::ffi::OsStr)>| {
        let mut command = sandbox.command("run --device llvmpipe");
        command.env_remove("MESA_SHADER_CACHE_DIR").env_remove("MESA_SHADER_CACHE_DISABLE").envs(variable);
        exited(0, command.output().unwrap());
        sandbox.files(".cache/driver").len()
    };
    assert_eq!(run(Some(("MESA_SHADER_CACHE_DISABLE", "true".as_ref()))), 0);
    assert_eq!(run(Some(("MESA_SHADER_CACHE_DIR", sandbox.path("own").as_os_str()))), 0);
    assert!(!sandbox.files("own").is_empty());
    assert!(run(None) > 0);
}
