//! A program that does not draw its frames fails, and none outlives the command.

use std::path::Path;

use crate::support::{Running, Sandbox, assert_has, eventually};

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shaderproof.toml", "");
    sandbox
}

fn is_alive(sandbox: &Sandbox, id_file: &str) -> bool {
    Path::new("/proc").join(sandbox.read(id_file).trim()).exists()
}

#[test]
fn a_program_that_never_reaches_vulkan_fails_with_its_output() {
    let sandbox = project();
    for (script, status, reason) in [
        ("echo no assets", "Fail", "exited with code 0 without reaching Vulkan"),
        ("echo no assets >&2; exit 7", "Fail", "exited with code 7"),
        ("echo no assets; kill -SEGV $$", "Crash", "SIGSEGV"),
    ] {
        let text = sandbox.expect(1, &format!("exec --name game -- sh -c '{script}'"));
        assert_has(&text, reason);
        assert_has(&text, "no assets");
        assert_eq!(sandbox.statuses("shaderproof-out"), [format!("game,{status}")]);
    }
    assert_has(&sandbox.expect(2, "exec --name game -- ./no-such-game"), "there is no program");
    sandbox.expect(2, "exec --name ../game -- true");
}

#[test]
fn a_hang_is_ended_with_all_that_it_started() {
    let sandbox = project();
    sandbox
        .write("hang.sh", "trap '' TERM; (setsid sleep 600 & echo $! >daemon); echo $$ >own; echo loading; sleep 600");
    assert_has(&sandbox.expect(1, "exec --name game --timeout 3 -- sh hang.sh"), "loading");
    assert_eq!(sandbox.statuses("shaderproof-out"), ["game,Timeout"]);
    assert!(!is_alive(&sandbox, "own") && !is_alive(&sandbox, "daemon"));

    std::fs::remove_file(sandbox.path("own")).unwrap();
    let running = Running::start(sandbox.command("exec --name game -v -- sh hang.sh"));
    running.until("loading");
    running.terminate();
    eventually("the program's end", || !is_alive(&sandbox, "own") && !is_alive(&sandbox, "daemon"));
}

#[test]
fn the_frames_of_a_program_with_a_window_are_those_that_it_presents() {
    let sandbox = project();
    let vkcube = "xvfb-run -a vkcube --width 96 --height 96";
    sandbox.expect(1, &format!("exec --name cube --frames 2,9 -- {vkcube}"));
    sandbox.expect(0, "bless");
    let goldens = sandbox.files("golden-images/cube");
    assert_ne!(goldens[Path::new("frame-2.png")], goldens[Path::new("frame-9.png")]);
    sandbox.expect(0, &format!("exec --name cube -- {vkcube}"));
    assert_has(&sandbox.expect(1, &format!("exec --name cube -- {vkcube} --c 5")), "before frame 9");

    sandbox.expect(0, &format!("capture --name cube --frame 9 -- {vkcube}"));
    sandbox.expect(0, "compare golden-images/cube/frame-9.png golden-images/cube.capture/frame-9.png --tolerance 0");
    sandbox.expect(0, "run");
}
