//! A capture is a case that needs no engine.

use super::Project;
use super::engine::{Bug, compile_shader};
use crate::support::assert_has;

#[test]
fn a_capture_has_the_programs_own_pixels_and_nothing_of_the_machine() {
    let project = Project::blessed();
    project.start(0, "capture --name engine", None);
    project.expect(0, "compare golden-images/engine golden-images/engine.capture --tolerance 0");
    let description = project.read("scenes/engine.capture/capture.json");
    assert!(!description.contains(project.path("").to_str().unwrap()) && !description.contains("llvmpipe"));
    std::fs::remove_dir_all(project.path("shaders")).unwrap();
    assert_has(&project.expect(0, "run"), "1 passed");
    assert_has(&project.expect(0, "run --changed"), "1 unchanged");
}

#[test]
fn a_capture_is_replaced_only_when_told_to_and_whole_or_not_at_all() {
    let project = Project::new();
    project.start(0, "capture --name engine", None);
    let stored = || [project.files("scenes"), project.files("golden-images")];
    let first = stored();
    assert_has(&project.start(2, "capture --name engine", Some(Bug::StaleUniform)), "--replace");
    project.expect(1, "capture --name engine --replace -- false");
    assert_eq!(stored(), first);

    project.write("scenes/engine.capture/notes.txt", "mine");
    assert_has(&project.start(2, "capture --name engine --replace", None), "notes.txt");
    std::fs::remove_file(project.path("scenes/engine.capture/notes.txt")).unwrap();

    project.start(0, "capture --name engine --replace", Some(Bug::StaleUniform));
    assert_ne!(stored(), first);
    project.start(0, "capture --name engine --replace", None);
    assert_eq!(stored(), first);
}

#[test]
fn a_tied_shader_is_drawn_as_edited_and_the_first_pass_that_changed_is_named() {
    let project = Project::new();
    project.start(0, "capture --name engine --shaders shaders --passes", None);
    project.expect(0, "run");
    let edit = |name: &str, from: &str, to: &str| {
        let path = format!("shaders/{name}");
        project.write(&path, project.read(&path).replace(from, to));
        compile_shader(&project, name);
    };

    edit("glow.frag", "0.3", "0.9");
    let text = project.expect(1, "run --changed");
    assert!(text.find("glow").unwrap() < text.find("frame-1").unwrap(), "{text}");
    project.expect(0, "bless");
    project.expect(0, "run");

    edit("card.frag", "float gloss;", "vec4 sheen; float gloss;");
    assert_has(&project.expect(1, "run"), "`Material.sheen` is new");
}

#[test]
fn the_faults_of_a_captured_frame_are_told() {
    assert_has(&Project::new().start(0, "capture --name engine", Some(Bug::WrongViewType)), "`uDecals`");
}

#[test]
fn a_frame_of_one_colour_is_called_out() {
    let project = Project::new();
    project.write(
        "shaders/card.frag",
        "#version 450\nlayout(location = 0) out vec4 oColor;\nvoid main() { oColor = vec4(0.0); }",
    );
    compile_shader(&project, "card.frag");
    // With a bug on, the engine does not look at its own pixels.
    let bug = Some(Bug::StaleUniform);
    assert_has(&project.start(1, "exec --name engine", bug), "`frame-1` is all of one colour");
    assert_has(&project.start(0, "capture --name engine", bug), "`frame-1` is all of one colour");
}
