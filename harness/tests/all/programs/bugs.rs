//! Each bug of the engine fails, and the shader's variable is named.

use super::Project;
use super::engine::Bug;
use crate::support::assert_has;

const KEPT: &str = "shaderproof-out/captures/engine/frame-1.capture";

/// What `exec` prints of a bug. It also requires that the validation layer does or does not see it.
#[track_caller]
fn failure(project: &Project, bug: Bug, breaks_vulkan: bool) -> String {
    let text = project.start(1, "exec --name engine", Some(bug));
    let results: serde_json::Value = serde_json::from_str(&project.read("shaderproof-out/results.json")).unwrap();
    let messages = results["cases"][0]["messages"].as_array().cloned().unwrap_or_default();
    assert_eq!(messages.iter().any(|message| message["is_error"] == true), breaks_vulkan, "{bug:?}: {text}");
    text
}

#[test]
fn with_no_bug_there_is_no_alarm() {
    let project = Project::blessed();
    let text = project.start(0, "exec --name engine", None);
    assert!(!text.contains("warning"), "{text}");
    assert!(!project.path(KEPT).exists());
    project.start(0, "capture --name engine", None);
    project.expect(0, "audit");
}

#[test]
fn exec_names_what_the_validation_layer_misses() {
    let project = Project::blessed();
    for (bug, names) in [
        (Bug::CrossedSamplers, &["`uAlbedo`", "`uDetail`"][..]),
        (Bug::CrossedAttributes, &["`aUv`", "`aShade`"]),
        (Bug::SkippedPass, &["`uGlow`", "card"]),
        (Bug::ShortRange, &["rim"]),
        (Bug::ShortPush, &["origin"]),
    ] {
        let text = failure(&project, bug, false);
        names.iter().for_each(|name| assert_has(&text, name));
    }
}

#[test]
fn exec_names_the_variable_where_the_validation_layer_gives_a_number() {
    let project = Project::blessed();
    for (bug, name) in [
        (Bug::FloatForIntegerAttribute, "`aLayer`"),
        (Bug::WrongViewType, "`uDecals`"),
        (Bug::IntegerAttachment, "`oGlow`"),
        (Bug::StorageForUniform, "`Material`"),
    ] {
        assert_has(&failure(&project, bug, true), name);
    }
}

#[test]
fn compare_names_the_value_that_changed_since_a_good_capture() {
    let project = Project::blessed();
    project.start(0, "capture --name good", None);
    for (bug, draw, subject) in [
        (Bug::WrongPadding, "draw 2", "`Material.tint"),
        (Bug::StaleUniform, "draw 3", "`Material.tint"),
        (Bug::ForgottenDynamicOffset, "draw 3", "`Material.gloss`"),
        (Bug::TransposedMatrix, "draw 2", "`placement.turn"),
        (Bug::ClampInPlaceOfRepeat, "draw 2", "the sampler of `uDetail`"),
        (Bug::LinearInPlaceOfSrgb, "draw 2", "`uAlbedo` was R8G8B8A8_SRGB"),
    ] {
        failure(&project, bug, false);
        let text = project.expect(1, &format!("compare scenes/good.capture {KEPT} --out compared"));
        assert_has(&text, draw);
        assert_has(&text, subject);
    }
    project.start(0, "capture --name again", None);
    project.expect(0, "compare scenes/good.capture scenes/again.capture");
}

#[test]
fn a_frame_that_differs_between_runs_is_not_offered_as_a_golden() {
    let project = Project::new();
    let text = project.start(1, "exec --name engine", Some(Bug::Unsteady));
    assert_has(&text, "differs between two runs");
    assert_has(&text, "`Material.tint");
    project.expect(1, "bless");
    assert!(!project.path("golden-images/engine").exists());
}
