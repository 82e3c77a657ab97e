//! A driver that loses the device, runs out of memory or cannot start, by way of a stand-in loader.

#![cfg(target_os = "linux")]

use std::process::Command;

use crate::support::{Sandbox, assert_has, exited};

/// A folder with the stand-in loader, and a script for each name that dispatches so many groups.
fn faulty(scripts: &[(&str, u32)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let real = exited(0, Command::new("cc").arg("-print-file-name=libvulkan.so.1").output().unwrap());
    sandbox.write("loader/loader.c", include_str!("faulty_loader.c"));
    let mut cc = Command::new("cc");
    cc.args([
        "-shared",
        "-fPIC",
        "-o",
        "libvulkan.so.1",
        "loader.c",
        "-ldl",
        &format!("-DREAL_LOADER={:?}", real.trim()),
    ]);
    exited(0, cc.current_dir(sandbox.path("loader")).output().unwrap());
    for (name, groups) in scripts {
        let script = format!("[compute shader]\n#version 450\nvoid main() {{}}\n[test]\ncompute {groups} 1 1\n");
        sandbox.write(&format!("{name}.shader_test"), script);
    }
    sandbox
}

fn run(sandbox: &Sandbox, jobs: u32) -> Command {
    let mut command = sandbox.command(&format!("run . --out out --jobs {jobs}"));
    command.env("LD_LIBRARY_PATH", sandbox.path("loader"));
    command
}

#[test]
fn a_lost_device_or_a_lack_of_memory_costs_one_case_with_any_number_of_workers() {
    let sandbox = faulty(&[("a", 1), ("b", 2), ("c", 1), ("d", 3), ("e", 1), ("f", 1)]);
    for jobs in [1, 3] {
        let text = exited(1, run(&sandbox, jobs).output().unwrap());
        let statuses = sandbox.statuses("out").join(" ").replace(".shader_test", "");
        assert_eq!(statuses, "a,Pass b,Crash c,Pass d,Fail e,Pass f,Pass", "{text}");
        assert_has(&text, "the driver printed:\n    | dispatch of 2\n");
        assert!(!text.contains("dispatch of 1"), "only the lost case's output is shown: {text}");
    }
}

#[test]
fn an_audit_whose_pipeline_cannot_be_made_fails() {
    let sandbox = faulty(&[]);
    sandbox.write(
        "a.comp",
        "#version 430\nlayout(local_size_x = 1) in;\nbuffer B { float v; };\nvoid main() { v = 1.0; }",
    );
    let mut audit = sandbox.command("audit a.comp");
    exited(0, audit.env("LD_LIBRARY_PATH", sandbox.path("loader")).output().unwrap());
    assert_has(&exited(1, audit.env("REFUSE_PIPELINES", "1").output().unwrap()), "its pipeline cannot be made");
}

#[test]
fn a_driver_that_crashes_at_its_start_exits_3_and_blames_no_case() {
    let sandbox = faulty(&[("a", 1), ("b", 1)]);
    assert_has(&exited(3, run(&sandbox, 2).env("CRASH_AT_START", "1").output().unwrap()), "no start today");
    assert_eq!(sandbox.statuses("out"), ["a.shader_test,Missing", "b.shader_test,Missing"]);
}
