//! Baselines and lists of skips.

use crate::support::{Sandbox, assert_has};

#[test]
fn a_baseline_line_with_no_case_is_named() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    sandbox.probe_scene("wrong", false);
    sandbox.write(
        "baseline.csv",
        "\"scenes/wrong.toml\",\"ExpectedFail\",\"0.1\"\nscenes/gone.toml,Fail\nscenes/a.toml,Warn\n",
    );
    for part in ["", "--filter a.toml", "scenes/a.toml"] {
        let text = sandbox.expect(0, &format!("run --baseline baseline.csv {part}"));
        assert_has(&text, "baseline.csv:2: warning: there is no case called `scenes/gone.toml`");
        assert_eq!(text.matches("warning").count(), 1, "{text}");
    }
}

#[test]
fn a_list_of_skips_reads_as_in_deqp_runner() {
    let sandbox = Sandbox::project();
    ["a.b", "a_b", "c", "d"].iter().for_each(|name| sandbox.probe_scene(name, true));
    let skipped = |list: &str| {
        sandbox.write("lists/skips.txt", list);
        sandbox.expect(0, "run --skips lists/skips.txt");
        let statuses = sandbox.statuses("shaderproof-out");
        statuses.iter().filter_map(|line| line.strip_suffix(",Skip")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(skipped("a.b.toml"), "a.b");
    assert_eq!(skipped("a.b.toml$"), "a.b a_b");
    sandbox.write("lists/more.txt", "c.toml\npacked.txt\n");
    let packed = ruzstd::encoding::compress_to_vec(&b"d.toml\n"[..], ruzstd::encoding::CompressionLevel::Fastest);
    sandbox.write("lists/packed.txt.zst", packed);
    assert_eq!(skipped("more.txt"), "c d");

    for (list, fault) in [("scenes/c.toml,Fail", "has a status"), ("skips.txt", "the limit of 256 files")] {
        sandbox.write("lists/skips.txt", list);
        assert_has(&sandbox.expect(2, "run --skips lists/skips.txt"), fault);
    }
}
