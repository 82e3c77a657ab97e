//! Workers that are killed or stopped from outside, and a runner that is.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Sandbox, assert_has, eventually};

const OUT: &str = "shaderproof-out";

/// `run` on one worker, which has finished `a` and is busy with `slow`; `y` and `z` are still to come.
struct Stalled {
    sandbox: Sandbox,
    runner: Child,
    output: BufReader<ChildStdout>,
    worker: Pid,
}

/// The fields of `/proc/PID/stat` from the state on, while the process exists.
fn stat(process: Pid) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

fn wait_for_death(process: Pid) {
    eventually("the worker's end", || stat(process).is_none_or(|fields| fields[0] == "Z"));
}

fn project_with_a_slow_scene() -> Sandbox {
    let sandbox = Sandbox::project();
    ["a", "y", "z"].iter().for_each(|name| sandbox.probe_scene(name, true));
    sandbox.slow_scene();
    sandbox.write("flakes.txt", "slow");
    sandbox
}

impl Stalled {
    fn start(flags: &str) -> Self {
        let sandbox = project_with_a_slow_scene();
        let mut command = sandbox.command(&format!("run --device llvmpipe --jobs 1 {flags}"));
        let mut runner = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(runner.stdout.take().unwrap());
        assert!(output.by_ref().lines().any(|line| line.unwrap().contains("scenes/a.toml")));
        let processes =
            fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let is_worker = |&process: &Pid| stat(process).is_some_and(|fields| fields[1] == runner.id().to_string());
        let worker = processes.map(Pid::from_raw).find(is_worker).unwrap();
        Self { sandbox, runner, output, worker }
    }

    /// Waits until the worker is past reading the slow scene, by the processor time that it has used.
    fn wait_until_busy(&self) {
        let ticks = || stat(self.worker).unwrap()[11].parse::<u64>().unwrap();
        let before = ticks();
        eventually("the slow draw", || ticks() > before + 15);
    }

    fn signal_runner(&self, signal: Signal) {
        kill(Pid::from_raw(self.runner.id() as i32), signal).unwrap();
    }

    /// Requires this exit code and these statuses, and gives the rest of the output.
    #[track_caller]
    fn ends(&mut self, code: i32, statuses: [&str; 4]) -> String {
        let mut text = String::new();
        self.output.read_to_string(&mut text).unwrap();
        assert_eq!(self.runner.wait().unwrap().code(), Some(code), "{text}");
        assert_eq!(self.sandbox.statuses(OUT), statuses);
        assert!(stat(self.worker).is_none(), "the worker is left behind");
        text
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        let _ = self.runner.kill();
    }
}

#[test]
fn a_killed_worker_costs_one_case_which_shows_what_it_printed() {
    let mut run = Stalled::start("--retries 0");
    run.wait_until_busy();
    fs::write(format!("/proc/{}/fd/1", run.worker), "{\"Ready\": the driver's last words\n").unwrap();
    kill(run.worker, Signal::SIGKILL).unwrap();
    let text = run.ends(1, ["a,Pass", "slow,Crash", "y,Pass", "z,Pass"]);
    assert_has(&text, "SIGKILL");
    assert_has(&text, "| {\"Ready\": the driver's last words");
}

#[test]
fn a_hung_worker_costs_one_case() {
    let mut run = Stalled::start("--timeout 10");
    kill(run.worker, Signal::SIGSTOP).unwrap();
    run.ends(1, ["a,Pass", "slow,Timeout", "y,Pass", "z,Pass"]);
}

#[test]
fn a_hang_among_threads_costs_only_the_case_that_hangs_alone() {
    let sandbox = project_with_a_slow_scene();
    sandbox.expect(1, "run --device llvmpipe --jobs 1 --threads 3 --timeout 8");
    assert_eq!(sandbox.statuses(OUT), ["a,Pass", "slow,Timeout", "y,Pass", "z,Pass"]);
}

#[test]
fn a_pass_on_retry_is_a_flake_which_fails_the_run_unless_it_is_listed() {
    for (flags, code, status) in [("", 1, "slow,Flake"), ("--flakes flakes.txt", 0, "slow,KnownFlake")] {
        let mut run = Stalled::start(flags);
        run.wait_until_busy();
        run.sandbox.probe_scene("slow", true);
        kill(run.worker, Signal::SIGKILL).unwrap();
        run.ends(code, ["a,Pass", status, "y,Pass", "z,Pass"]);
    }
}

#[test]
fn an_interrupt_leaves_no_worker_and_writes_the_results_so_far() {
    let mut run = Stalled::start("");
    run.signal_runner(Signal::SIGINT);
    assert_has(&run.ends(130, ["a,Pass", "slow,Missing", "y,Missing", "z,Missing"]), "3 of 4 cases did not run");
    run.sandbox.expect(1, "report");
}

#[test]
fn a_busy_worker_follows_a_runner_that_is_killed() {
    let run = Stalled::start("");
    run.wait_until_busy();
    run.signal_runner(Signal::SIGKILL);
    wait_for_death(run.worker);
}

#[test]
fn a_shader_that_makes_the_driver_swell_costs_one_case() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("z", true);
    // Inlined, it has 2^30 sines.
    let calls = (1..=30).map(|n| format!("float f{n}(float x) {{ return f{0}(x) + f{0}(x * 1.5); }}\n", n - 1));
    let script = format!(
        "[vertex shader passthrough]\n[fragment shader]\n#version 450\nlayout(location = 0) out vec4 color;\n\
         float f0(float x) {{ return sin(x); }}\n{}void main() {{ color = vec4(f30(gl_FragCoord.x)); }}\n\
         [test]\ndraw rect -1 -1 2 2\nprobe all rgba 0 0 0 0\n",
        calls.collect::<String>()
    );
    sandbox.write("scenes/swells.shader_test", script);
    let output = sandbox.expect(1, "run --device llvmpipe --jobs 1 --retries 0 --memory 500");
    assert_has(&output, "took more than the limit of 500 MiB of memory");
    assert_has(&output, "1 passed, 1 failed");
}

#[test]
fn a_rerun_compiles_nothing_whichever_case_comes_first() {
    let sandbox = Sandbox::project();
    for name in ["a", "b"] {
        sandbox.probe_scene(name, true);
        let path = format!("scenes/{name}.toml");
        sandbox.write(&path, format!("defines.{name} = 1\n{}", sandbox.read(&path)));
    }
    sandbox.expect(0, "run --jobs 1");
    let entries = sandbox.files(".cache");
    sandbox.expect(0, "run scenes/b.toml");
    assert!(sandbox.files(".cache").keys().eq(entries.keys()) && entries.len() >= 2);
}
