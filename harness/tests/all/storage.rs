//! A cache that is read-only or cut short, and a full disk: nothing is lost, and the exit code is true.
//!
//! A limit on file size kills a process in the middle of a write, or else fails the write as a full disk does.

use std::fs;
use std::process::{Command, Output};

use crate::support::{Sandbox, assert_has, exited};

const COMPILE: &str = "compile scenes/gradient.frag --emit glsl";

fn killed_past(sandbox: &Sandbox, bytes: u32, arguments: &str) -> Output {
    sandbox.wrapped(&["prlimit", "--core=0", &format!("--fsize={bytes}")], arguments).output().unwrap()
}

fn full_past(sandbox: &Sandbox, bytes: u32, arguments: &str) -> Output {
    let script = format!("trap '' XFSZ; exec prlimit --fsize={bytes} \"$0\" \"$@\"");
    sandbox.wrapped(&["sh", "-c", &script], arguments).output().unwrap()
}

#[test]
fn a_read_only_cache_still_answers_and_stays_as_it_is() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("good", true);
    sandbox.probe_scene("wrong", false);
    sandbox.expect(0, COMPILE);
    let before = sandbox.files(".cache");
    let chmod =
        |mode| exited(0, Command::new("chmod").args(["-R", mode]).arg(sandbox.path(".cache")).output().unwrap());
    chmod("a-w");
    let overrides_modes = fs::create_dir(sandbox.path(".cache/probe")).is_ok();
    let wrapper: &[&str] = if overrides_modes { &["setpriv", "--bounding-set=-dac_override"] } else { &[] };
    let expect = |code, arguments: &str| exited(code, sandbox.wrapped(wrapper, arguments).output().unwrap());

    sandbox.write("other.frag", sandbox.read("scenes/gradient.frag"));
    assert_has(&expect(0, &format!("{COMPILE} other.frag")), "1 compiled, 1 from the cache, 0 failed");
    assert_has(&expect(1, "run"), "1 passed, 1 failed");
    assert_eq!(sandbox.files(".cache"), before);
    chmod("u+w");
}

#[test]
fn a_cache_write_that_is_cut_short_leaves_no_wrong_entry() {
    let sandbox = Sandbox::project();
    let whole = sandbox.expect(0, &format!("{COMPILE} --no-cache"));
    for bytes in [0, 31, 500] {
        assert_eq!(killed_past(&sandbox, bytes, COMPILE).status.code(), None);
        assert_eq!(exited(0, full_past(&sandbox, bytes, COMPILE)), whole);
    }
    assert_eq!([(); 2].map(|()| sandbox.expect(0, COMPILE)), [&*whole; 2]);
    // A power cut can leave a file its name and length, and not its bytes.
    for (path, bytes) in sandbox.files(".cache") {
        fs::write(sandbox.path(".cache").join(path), vec![0; bytes.len()]).unwrap();
    }
    assert_eq!(sandbox.expect(0, COMPILE), whole);
}

#[test]
fn a_full_disk_fails_each_command_that_writes_and_keeps_the_old_files() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("good", true);
    let compile = "compile scenes/gradient.frag --emit spirv,json -o built --depfile built/shaders.d";
    sandbox.expect(0, compile);
    sandbox.expect(0, "run --out shard");
    sandbox.expect(0, "report shard --out merged");
    sandbox.write("scenes/gradient.frag", sandbox.read("scenes/gradient.frag").replace("uColor", "uTint"));
    for (folder, arguments) in
        [("built", compile), ("merged", "report shard --out merged"), ("scenes", "init scenes/gradient.frag")]
    {
        let before = sandbox.files(folder);
        assert_has(&exited(1, full_past(&sandbox, 20, arguments)), "cannot write it");
        assert_eq!(sandbox.files(folder), before, "{arguments}");
    }
}

#[test]
fn a_run_that_passes_but_cannot_save_its_results_fails() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("good", true);
    std::os::unix::fs::symlink("/dev/full", sandbox.path("full")).unwrap();
    for arguments in ["run --json full", "run --junit full", "report --json full"] {
        assert_has(&sandbox.expect(1, arguments), "full: error: cannot write it");
        assert_eq!(sandbox.statuses("shaderproof-out"), ["good,Pass"]);
    }
    let mut compile = sandbox.command(COMPILE);
    let output = compile.stdout(fs::File::create(sandbox.path("full")).unwrap()).output().unwrap();
    assert_has(&exited(1, output), "No space left");
}

#[test]
fn a_flag_that_was_taken_for_a_switch_replaces_no_source() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    let sources = sandbox.files("scenes");
    for command in [
        "run --json scenes/a.toml",
        "run --junit scenes/a.toml",
        "audit --json scenes/quad.vert scenes/gradient.frag",
        "compile --depfile scenes/quad.vert scenes/gradient.frag",
    ] {
        sandbox.expect(2, command);
    }
    assert_eq!(sandbox.files("scenes"), sources);
    for _ in 0..2 {
        sandbox.expect(0, "run --json all.json --junit all.xml");
    }
}
