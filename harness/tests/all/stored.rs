//! Files that an earlier release wrote still open, and mean what they meant. Never regenerate `tests/stored/`.

use serde_json::Value;
use shaderproof::emitter::Reflection;
use shaderproof::emitter::source::SourceFile;
use shaderproof::results::RunResult;

use crate::support::{Sandbox, assert_has};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

fn stored(name: &str) -> String {
    std::fs::read_to_string(format!("{STORED}/{name}")).unwrap()
}

/// Requires `new` to have all that `old` has. Keys may be added.
fn assert_keeps(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_keeps(old, &new[key], &format!("{path}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, &format!("{path}[]")));
        }
        (Value::Number(old), Value::Number(new)) => {
            assert!((old.as_f64().unwrap() - new.as_f64().unwrap()).abs() < 1e-6, "{path}: {old} became {new}");
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn a_reflection_of_version_1_opens_and_describes_its_shaders() {
    let text = stored("reflection-v1.json");
    let again = Reflection::from_json(&SourceFile::new("reflection-v1.json", &text)).unwrap().to_json();
    assert_keeps(&serde_json::from_str(&text).unwrap(), &serde_json::from_str(&again).unwrap(), "");
    Sandbox::new().expect(
        0,
        &format!("audit '{STORED}/lit.vert' '{STORED}/lit.frag' --reflection '{STORED}/reflection-v1.json'"),
    );
}

#[test]
fn results_of_version_1_open_with_their_verdicts() {
    let files = [("results-v1.json", 1, "1 passed, 2 failed, 1 skipped"), ("audit-v1.json", 0, "1 passed, 0 failed")];
    for (name, code, summary) in files {
        let run: RunResult = serde_json::from_str(&stored(name)).unwrap();
        assert_keeps(&serde_json::from_str(&stored(name)).unwrap(), &serde_json::to_value(run).unwrap(), name);
        assert_has(&Sandbox::new().expect(code, &format!("report '{STORED}/{name}'")), summary);
    }
}

#[test]
fn a_baseline_opens() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("lacking", true);
    sandbox.write("scenes/lacking.toml", format!("requires = ['VK_NO_such']\n{}", sandbox.read("scenes/lacking.toml")));
    ["scenes/broken.toml", "=odd, name.toml"].iter().for_each(|name| sandbox.write(name, "size = ["));
    let text = sandbox.expect(0, &format!("run . --baseline '{STORED}/baseline.csv'"));
    assert_has(&text, "the baseline expects 2 failures");
}

/// It is a frame of `ci/wgpu-check`.
#[test]
fn a_capture_of_version_1_replays() {
    let sandbox = Sandbox::project();
    let folder = format!("{STORED}/wgpu-v1.capture");
    for entry in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let name = entry.path().strip_prefix(&folder).unwrap().display();
        sandbox.write(&format!("scenes/wgpu.capture/{name}"), std::fs::read(entry.path()).unwrap());
    }
    sandbox.write("golden-images/wgpu.capture/frame-1.png", std::fs::read(format!("{STORED}/wgpu-v1.png")).unwrap());
    assert_has(&sandbox.expect(0, "run"), "1 passed");
}
