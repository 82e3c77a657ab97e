//! Exit codes, baselines, shards and the result files of `run`.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, exited};

const OUT: &str = "shaderproof-out";

/// One case that passes, one that fails, one that is malformed and one that is skipped.
fn mixed() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("good", true);
    sandbox.probe_scene("wrong", false);
    sandbox.write("scenes/broken.toml", "size = [");
    sandbox.write(
        "scenes/lacking.toml",
        format!("requires = ['VK_NO_such_extension']\n{}", sandbox.read("scenes/good.toml")),
    );
    sandbox
}

#[test]
fn a_machine_without_the_device_exits_3() {
    let sandbox = mixed();
    for command in ["run", "bless", "doctor"] {
        assert_has(&sandbox.expect(3, &format!("{command} --device no-such-card")), "no-such-card");
        let none = sandbox.path("none.json");
        let output = sandbox.command(command).env("VK_DRIVER_FILES", &none).env("VK_ICD_FILENAMES", &none).output();
        assert_has(&exited(3, output.unwrap()), "install");
    }
    assert!(sandbox.statuses(OUT).iter().all(|line| line.ends_with(",Missing")));
    assert_has(&sandbox.expect(0, "doctor"), "[default]");
}

#[test]
fn a_run_that_checks_nothing_exits_4() {
    let sandbox = mixed();
    assert_has(&sandbox.expect(4, "run --filter nothing"), "no case matched");
    assert!(sandbox.expect(4, "run --filter lacking").ends_with("0 passed, 0 failed, 1 skipped\n"));
    Sandbox::new().expect(4, "run");
}

#[test]
fn wrong_usage_exits_2_and_says_where() {
    let sandbox = mixed();
    sandbox.write("baseline.csv", "# why\nscenes/wrong.toml,Fial\n");
    sandbox.write("skips.txt", "\n(\n");
    assert_has(&sandbox.expect(2, "run --baseline baseline.csv"), "baseline.csv:2: error: `Fial` is not a status");
    assert_has(&sandbox.expect(2, "run --skips skips.txt"), "skips.txt:2: error");
    for arguments in ["run absent", "run --shard 0/2", "run --jobs 0", "run --timeout 0", "run --baseline absent"] {
        sandbox.expect(2, arguments);
    }
    sandbox.write("good.toml", "");
    assert_has(&sandbox.expect(2, "run ."), "would share the goldens");
    let loose = Sandbox::new();
    ["a/x.amber", "b/x.amber"].iter().for_each(|name| loose.write(name, ""));
    assert_eq!(loose.expect(0, "run a b --list"), "a/x.amber\nb/x.amber\n");
}

#[test]
fn project_settings_reach_scenes_and_flags_go_over_them() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    sandbox.write("common/scale.glsl", "const float scale = SCALE;\n");
    let shader = sandbox.read("scenes/gradient.frag").replace("uniform", "#include <scale.glsl>\nuniform");
    sandbox.write("scenes/gradient.frag", shader.replace("= uColor", "= scale * uColor"));
    sandbox.write("shaderproof.toml", "include = ['common']\ndefines = { SCALE = 1.0 }\n");
    sandbox.expect(0, "run");
    sandbox.expect(1, "run -D SCALE=0.5");
    sandbox.write("shaderproof.toml", "\nincludes = []\n");
    assert_has(&sandbox.expect(1, "run"), "shaderproof.toml:2: error: unknown key `includes`");
}

#[test]
fn failures_csv_is_the_next_baseline_and_any_other_status_fails() {
    let sandbox = mixed();
    sandbox.probe_scene("=odd, \"name\"", false);
    assert!(sandbox.expect(1, "run").ends_with("1 passed, 3 failed, 1 skipped\n"));
    let baseline = sandbox.read("shaderproof-out/failures.csv");
    sandbox.write("baseline.csv", format!("\u{feff}{}", baseline.replace('\n', "\r\n")));
    assert!(sandbox.expect(0, "run --baseline baseline.csv").ends_with("1 passed, 0 failed, 1 skipped\n"));
    assert_eq!(sandbox.read("shaderproof-out/failures.csv"), baseline);
    assert_eq!(sandbox.statuses(OUT)[1..], ["broken,ExpectedFail", "good,Pass", "lacking,Skip", "wrong,ExpectedFail"]);

    for (changed, status) in [
        (baseline.clone() + "scenes/good.toml,Fail\n", "good,UnexpectedPass"),
        (baseline.replace("scenes/lacking.toml,Skip", ""), "lacking,Skip"),
        (baseline.replace("wrong.toml,Fail", "wrong.toml,Crash"), "wrong,Fail"),
    ] {
        sandbox.write("baseline.csv", changed);
        assert_has(&sandbox.expect(1, "run --baseline baseline.csv"), " 1 failed");
        assert!(sandbox.statuses(OUT).contains(&status.into()), "{status}");
    }
}

#[test]
fn skips_do_not_run_and_a_listed_flake_that_always_fails_is_a_failure() {
    let sandbox = mixed();
    sandbox.write("one.txt", "# malformed\nbro.*n\n");
    sandbox.write("two.txt", "^scenes/(wrong|lacking)\n");
    sandbox.write("empty.csv", "");
    let text = sandbox.expect(0, "run --skips one.txt --skips two.txt --baseline empty.csv");
    assert!(text.ends_with("1 passed, 0 failed, 3 skipped\n"), "{text}");
    sandbox.expect(1, "run --skips one.txt --flakes two.txt");
}

/// The cases of a result file, without their times.
fn cases(sandbox: &Sandbox, file: &str) -> Value {
    let mut run: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    assert_eq!(run["version"], 1);
    assert!(run["devices"][0]["layer"].is_string());
    for case in run["cases"].as_array_mut().unwrap() {
        case["seconds"] = Value::Null;
        case["times"] = Value::Null;
    }
    run["cases"].take()
}

#[test]
fn four_shards_merged_equal_one_run() {
    let sandbox = mixed();
    (0..8).for_each(|number| sandbox.probe_scene(&format!("more{number}"), number % 3 > 0));
    sandbox.gradient_scene("new", 0.5, "");
    sandbox.expect(1, "run --jobs 3 --json whole.json");
    fs::remove_dir_all(sandbox.path(OUT)).unwrap();
    for shard in 1..=4 {
        sandbox
            .command(&format!("run --jobs 1 --shard {shard}/4 --out s{shard} --json s{shard}.json"))
            .output()
            .unwrap();
        assert!(sandbox.statuses(&format!("s{shard}")).len() < 13);
    }
    assert_has(&sandbox.expect(1, "report s1 s2 s4"), "no results for 3/4");
    assert_has(&sandbox.expect(1, "report s1 s2 s2.json s3 s4"), "shard 2/4 is repeated");
    sandbox.command("run --shard 3/4 --filter more --out other").output().unwrap();
    assert_has(&sandbox.expect(1, "report s1 s2 other s4"), "not a shard of the same run");

    let text = sandbox.expect(1, "report s4 s2.json s3/results.json s1 --json merged.json");
    assert!(text.ends_with("6 passed, 6 failed, 1 skipped\n"), "{text}");
    assert_eq!(cases(&sandbox, "merged.json"), cases(&sandbox, "whole.json"));
    assert!(
        !sandbox.expect(0, "bless scenes/new.toml").contains("device"),
        "the merged pictures are accepted as they are"
    );
}

#[test]
fn junit_and_annotations_keep_names_as_text() {
    let sandbox = mixed();
    sandbox.probe_scene("<b>&,", false);
    let output = sandbox
        .command("run --junit reports/junit.xml")
        .env("GITHUB_ACTIONS", "true")
        .env_remove("GITHUB_WORKSPACE")
        .output();
    let text = exited(1, output.unwrap());
    assert_has(&text, "\n::error file=scenes/broken.toml,line=1,title=Fail scenes/broken.toml::");
    assert_has(&text, "\n::error file=scenes/<b>&%2C.toml,line=");
    assert!(text.ends_with("1 passed, 3 failed, 1 skipped\n"));
    let xml = sandbox.read("reports/junit.xml");
    for part in
        ["tests=\"5\"", "failures=\"3\"", "scenes/&lt;b&gt;&amp;,.toml", "<skipped message=\"", "VK_NO_such_extension"]
    {
        assert_has(&xml, part);
    }
}

#[test]
fn a_closed_pipe_or_an_unwritable_report_leaves_a_true_exit_code() {
    let sandbox = mixed();
    for (filter, code) in [("good", 0), ("wrong", 1)] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = sandbox.command(&format!("run --filter {filter}"));
        assert_eq!(command.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().code(), Some(code));
        assert_eq!(sandbox.statuses(OUT).len(), 1);
    }
    assert_has(&sandbox.expect(1, "run --filter good --out shaderproof.toml"), "cannot write it");
    if cfg!(target_os = "linux") {
        assert_has(&sandbox.expect(1, "run --filter good --junit /dev/full"), "cannot write it");
    }
}

#[test]
fn no_case_is_lost_when_a_worker_retires() {
    let sandbox = Sandbox::new();
    (0..2010).for_each(|number| {
        sandbox.write(&format!("{number}.shader_test"), "[require]\nVK_NO_such_extension\n[test]\nclear\n")
    });
    assert!(sandbox.expect(4, "run . --jobs 1").ends_with("0 passed, 0 failed, 2010 skipped\n"));
}

#[test]
fn two_runs_at_once_leave_whole_files() {
    let sandbox = Sandbox::project();
    (0..4).for_each(|number| sandbox.gradient_scene(&format!("s{number}"), 0.5, ""));
    let runs = [(); 2].map(|()| sandbox.command("run").stdout(Stdio::piped()).spawn().unwrap());
    for run in runs {
        assert!(exited(1, run.wait_with_output().unwrap()).ends_with("0 passed, 4 failed, 0 skipped\n"));
    }
    assert_has(&sandbox.expect(0, "bless"), "4 blessed");
    sandbox.expect(0, "run");
}
