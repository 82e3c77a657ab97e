//! Which files a report may replace, and that no older verdict outlives a mistake.

use crate::support::{Sandbox, assert_has};

fn green() -> Sandbox {
    let sandbox = Sandbox::project();
    ["a", "b", "c"].iter().for_each(|name| sandbox.probe_scene(name, true));
    sandbox
}

#[test]
fn no_report_replaces_a_file_of_the_users() {
    for (file, contents, flags) in [
        ("package.json", r#"{"version":"1.0.0","devDependencies":{"shaderproof":"0.1"}}"#, "--json package.json"),
        ("pom.xml", "<?xml version=\"1.0\"?><project/>", "--junit pom.xml"),
        ("other.xml", "<?xml version=\"1.0\"?><testsuites name=\"pytest\"/>", "--junit other.xml"),
        ("index.html", "<title>shaderproof</title>", "--out ."),
        ("results.json", "{}", "--out ."),
        ("results.csv", "dEQP-VK.a,Pass,0.1\n", "--out ."),
        ("failures.csv", "# why\nscenes/a.toml,Fail\n", "--out ."),
    ] {
        let sandbox = green();
        sandbox.write(file, contents);
        sandbox.expect(0, "run --filter a.toml --out shard");
        for command in ["run", "audit", "report shard", "compare scenes scenes"] {
            assert_has(&sandbox.expect(2, &format!("{command} {flags}")), "which is no earlier report");
            assert_eq!(sandbox.read(file), contents, "{command}");
        }
    }
}

#[test]
fn a_report_replaces_an_earlier_one_unless_the_command_reads_it() {
    let sandbox = green();
    sandbox.probe_scene("wrong", false);
    for _ in 0..2 {
        sandbox.expect(1, "run --out . --json all.json --junit junit.xml");
    }
    let baseline = sandbox.read("failures.csv");
    assert_has(&sandbox.expect(2, "run --out . --baseline ./failures.csv"), "which the command reads");
    assert_eq!(sandbox.read("failures.csv"), baseline);
    sandbox.write("baseline.csv", baseline);
    (1..=2).for_each(|shard| {
        drop(sandbox.expect(0, &format!("run --shard {shard}/2 --out s{shard} --baseline baseline.csv")))
    });
    sandbox.expect(2, "report s1 s2 --out s1");
    sandbox.expect(0, "report s1 s2 --out .");
}

#[test]
fn wrong_usage_leaves_no_older_verdict() {
    let sandbox = green();
    sandbox.write("typo.csv", "scenes/a.toml,Fial\n");
    for (code, mistake) in
        [(2, "--baseline typo.csv"), (2, "--jobs 0"), (2, "--no-such-flag"), (2, "absent"), (4, "--filter tpyo")]
    {
        for (folder, flag) in [("shaderproof-out", ""), ("shard", "--out=shard")] {
            let reports = format!("{flag} --junit junit.xml --json all.json");
            sandbox.expect(0, &format!("run --filter a.toml {reports}"));
            sandbox.expect(code, &format!("run {mistake} {reports}"));
            assert_eq!(Vec::from_iter(sandbox.files(folder).into_keys()), [std::path::Path::new("index.html")]);
            assert_has(&sandbox.read(&format!("{folder}/index.html")), "The last run has no results");
            assert!(!sandbox.path("junit.xml").exists() && !sandbox.path("all.json").exists(), "{mistake}");
        }
    }
    sandbox.expect(0, "run");
    sandbox.expect(0, "run --help");
    sandbox.expect(2, "run --list absent");
    sandbox.expect(2, "report --no-such-flag");
    sandbox.expect(0, "report");
}

#[test]
fn shards_with_different_settings_are_not_merged() {
    let sandbox = green();
    sandbox.write("skips.txt", "nothing\n");
    sandbox.write("empty.csv", "");
    sandbox.expect(0, "run --shard 1/2 --out s1");
    for flags in ["--validation off", "-D 'X=1'", "--skips skips.txt", "--flakes skips.txt", "--baseline empty.csv"] {
        sandbox.expect(0, &format!("run --shard 2/2 --out s2 {flags}"));
        let text = sandbox.expect(1, "report s1 s2");
        assert_has(&text, "every shard needs the same settings");
        assert_has(&text, flags.split(' ').next().unwrap());
    }
    sandbox.expect(0, "run --shard 2/2 --out s2 --jobs 1 --timeout 100");
    sandbox.expect(0, "report s1 s2");
}

#[test]
fn each_filter_must_match() {
    let sandbox = green();
    for command in ["run", "audit", "bless"] {
        assert_has(&sandbox.expect(4, &format!("{command} --filter a.toml --filter tpyo")), "the filter `tpyo`");
    }
}
