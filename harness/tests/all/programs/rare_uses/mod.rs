//! A rare but valid use of Vulkan is recorded rightly, or fails the command by name.
//!
//! The tests in the modules below are the programs. Each holds its own pixels to what Vulkan promises.

mod commands;
mod depth_stencil;
mod images;
mod memory;

use shaderproof::Picture;

use super::on_test;
use crate::support::{Sandbox, assert_has, exited};

/// Runs a command on one of the programs, in a new project.
#[track_caller]
fn start(code: i32, command: &str, program: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("shaderproof.toml", "");
    let test = format!("programs::rare_uses::{program}");
    let text = exited(code, on_test(&sandbox, &format!("{command} --name rare"), &test).output().unwrap());
    (sandbox, text)
}

#[track_caller]
fn assert_no_capture(program: &str, reason: &str) {
    let (sandbox, text) = start(1, "capture", program);
    assert_has(&text, reason);
    assert!(sandbox.files("scenes").is_empty() && sandbox.files("golden-images").is_empty(), "{program}");
}

#[test]
fn what_can_be_recorded_is_replayed() {
    for program in [
        "memory::buffer_aliases_in_two_submits",
        "memory::host_writes_over_the_device",
        "memory::query_results_in_two_submits",
        "commands::every_view",
        "commands::dispatch_from_zero",
        "commands::one_value_for_all_instances",
        "commands::one_value_for_two_instances",
        "commands::timeline_signalled_by_another_thread",
        "images::cleared_to_nan_in_a_missing_channel",
        "images::drawn_as_a_line",
        "images::cube_of_seven_layers_with_seams",
        "images::format_of_an_extension",
        "depth_stencil::stencil_cleared_in_part",
        "depth_stencil::depth_in_dynamic_rendering",
        "depth_stencil::part_of_depth_and_stencil_in_a_render_pass",
    ] {
        let (sandbox, _) = start(0, "capture", program);
        assert_has(&sandbox.expect(0, "run"), "1 passed");
    }
}

#[test]
fn multisampled_depth_has_a_golden_of_its_pass() {
    let (sandbox, _) = start(0, "capture --passes", "depth_stencil::part_of_depth_and_stencil_in_a_render_pass");
    let golden = Picture::read(&sandbox.path("golden-images/rare.capture/pass-001.depth.exr")).unwrap();
    assert_eq!([golden.pixel(0, 0)[0], golden.pixel(2, 0)[0], golden.pixel(3, 0)[0]], [0.0, 0.25, 0.75]);
    assert_has(&sandbox.expect(0, "run"), "1 passed");
}

/// lavapipe cannot leave one aspect out of a resolve, so the capture of a device that can is made by an edit.
#[test]
fn a_resolve_of_depth_alone_keeps_the_stencil() {
    let (sandbox, _) = start(0, "capture", "depth_stencil::part_of_depth_and_stencil_in_a_render_pass");
    let path = "scenes/rare.capture/capture.json";
    let without_stencil = |line: &str| match line.contains("resolve_depth") {
        true => line.replace("DEPTH | STENCIL", "DEPTH").replace(r#","SAMPLE_ZERO"]"#, r#",""]"#),
        false => line.into(),
    };
    sandbox.write(path, sandbox.read(path).lines().map(without_stencil).collect::<Vec<_>>().join("\n"));
    let text = sandbox.expect(1, "run");
    assert_has(&text, "frame-1: 8 of 16 pixels differ");
    assert_has(&text, "actual (1)");
    assert!(!text.contains("frame-1-2:"), "{text}");
}

#[test]
fn the_audit_is_silent_on_an_output_with_no_attachment() {
    let (sandbox, _) = start(0, "capture", "commands::output_with_no_attachment");
    let text = sandbox.expect(0, "audit --quiet --coverage off");
    assert!(!text.contains("NotConsumed"), "{text}");
}

#[test]
fn what_cannot_be_recorded_is_named_and_gives_no_capture_or_golden() {
    for (program, name) in [
        ("memory::buffer_aliases_in_one_submit", "writes through another buffer"),
        ("memory::image_aliases", "written through an alias, `read`"),
        ("memory::query_results_in_one_submit", "query results"),
        ("memory::two_devices", "more than one device"),
        ("memory::hidden_extension", "VK_EXT_transform_feedback"),
        ("memory::host_writes_a_linear_image_twice", "a linear image that the host changes between submits, `texel`"),
        ("commands::dispatch_from_a_base", "vkCmdDispatchBase"),
    ] {
        assert_no_capture(program, name);
        let (sandbox, text) = start(1, "exec", program);
        assert_has(&text, name);
        assert!(!sandbox.command("bless").output().unwrap().status.success(), "{program}");
        assert!(sandbox.files("golden-images").is_empty(), "{program}");
    }
}

#[test]
fn what_cannot_be_replayed_gives_no_capture_and_may_have_a_golden() {
    let program = "commands::views_with_a_gap";
    assert_no_capture(program, "a view mask with gaps");
    let (sandbox, text) = start(1, "exec", program);
    assert_has(&text, "there is no golden");
    sandbox.expect(0, "bless");
}
