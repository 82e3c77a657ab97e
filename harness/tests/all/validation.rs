//! The validation layer's errors fail a case, however many there have been before, and nothing outside can mute it.

use crate::support::{Sandbox, assert_has, exited};

/// Newer layers mute a message after ten reports, unless they are told not to.
const REPEATS: usize = 30;

/// A decoration on a type, which drivers pass over and the specification forbids.
const INVALID: &str = "[compute shader spirv]
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %float Flat
%void = OpTypeVoid
%float = OpTypeFloat 32
%function = OpTypeFunction %void
%main = OpFunction %void None %function
%entry = OpLabel
OpReturn
OpFunctionEnd

[test]
compute 1 1 1
";

#[test]
fn thirty_cases_in_one_process_with_the_same_error_all_fail() {
    let sandbox = Sandbox::new();
    (0..REPEATS).for_each(|number| sandbox.write(&format!("{number}.shader_test"), INVALID));
    assert_has(&sandbox.expect(0, "run . --validation off"), "30 passed");
    let text = sandbox.expect(1, "run . --jobs 1 --retries 0");
    assert_eq!(text.matches("error: validation: ").count(), REPEATS, "{text}");
    assert_has(&text, "0 passed, 30 failed");
}

#[test]
fn cases_on_several_threads_keep_their_own_messages() {
    let sandbox = Sandbox::project();
    for number in 0..REPEATS {
        sandbox.write(&format!("scenes/{number}-invalid.shader_test"), INVALID);
        sandbox.probe_scene(&format!("{number}-valid"), true);
    }
    assert_has(&sandbox.expect(1, "run --jobs 1 --threads 4 --retries 0"), "30 passed, 30 failed");
    let failures = sandbox.read("shaderproof-out/failures.csv");
    assert_eq!(failures.matches("-invalid.shader_test,Fail").count(), REPEATS, "{failures}");
}

#[test]
fn bless_refuses_a_scene_that_fails_validation_even_if_it_was_drawn_without() {
    let sandbox = Sandbox::project();
    sandbox.write(
        "scenes/bad.comp.spvasm",
        INVALID.lines().skip(1).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"),
    );
    sandbox.gradient_scene("a", 0.5, "[[pass]]\nshader = 'bad.comp.spvasm'\ndispatch = [1]");
    assert_has(&sandbox.expect(1, "bless"), "validation: ");
    assert_has(&sandbox.expect(1, "run --validation off"), "to accept");
    assert_has(&sandbox.expect(1, "bless"), "validation: ");
    assert!(!sandbox.path("golden-images").exists());
}

const MUTING_FILE: &str = "khronos_validation.disables = VK_VALIDATION_FEATURE_DISABLE_SHADERS_EXT
khronos_validation.check_shaders = false
";

/// Variables that each mute one version of the layer or both, in a sandbox that has the files they name.
fn muting(sandbox: &Sandbox) -> Vec<(&'static str, String)> {
    sandbox.write("data/vulkan/settings.d/vk_layer_settings.txt", MUTING_FILE);
    sandbox.write("elsewhere/vk_layer_settings.txt", MUTING_FILE);
    vec![
        ("XDG_DATA_HOME", sandbox.path("data").display().to_string()),
        ("VK_LAYER_SETTINGS_PATH", sandbox.path("elsewhere").display().to_string()),
        ("VK_VALIDATE_CORE", "false".into()),
        ("VK_LAYER_DISABLES", "VK_VALIDATION_FEATURE_DISABLE_ALL_EXT".into()),
        ("VK_LOADER_LAYERS_DISABLE", "*validation".into()),
    ]
}

#[test]
fn the_command_overrides_whatever_would_mute_the_layer() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shader_test", INVALID);
    sandbox.write("vk_layer_settings.txt", MUTING_FILE);
    let variables = muting(&sandbox);
    let output = |arguments| sandbox.command(arguments).envs(variables.clone()).output().unwrap();
    assert_has(&exited(1, output("run a.shader_test --retries 0")), "error: validation: ");
    let text = exited(0, output("doctor"));
    assert_has(&text, "(the library refuses it): VK_VALIDATE_CORE=false");
    assert_has(&text, "settings.d/vk_layer_settings.txt");
}

/// What the test below runs in a process of its own.
#[test]
fn opening_a_harness_leaves_the_environment_alone() {
    let before: Vec<_> = std::env::vars_os().collect();
    shaderproof::harness::Harness::new(&Default::default()).map_err(|error| error.to_string()).unwrap();
    assert_eq!(before, Vec::from_iter(std::env::vars_os()));
}

#[test]
fn the_library_refuses_a_muted_layer_and_names_the_setting() {
    let sandbox = Sandbox::new();
    for (name, value) in muting(&sandbox) {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output = test.arg("opening_a_harness_leaves_the_environment_alone").env(name, &value).output().unwrap();
        assert_has(&exited(101, output), &value);
    }
}

/// A folder for `VK_LAYER_PATH` in which the validation layer is this library.
fn layer_from(sandbox: &Sandbox, library: &str) -> std::path::PathBuf {
    let extension = serde_json::json!({ "name": "VK_EXT_validation_features", "spec_version": "2" });
    let layer = serde_json::json!({
        "name": "VK_LAYER_KHRONOS_validation", "type": "GLOBAL", "library_path": library, "api_version": "1.3.239",
        "implementation_version": "1", "description": "", "instance_extensions": [extension],
    });
    sandbox.write("layers/a.json", serde_json::json!({ "file_format_version": "1.2.0", "layer": layer }).to_string());
    sandbox.path("layers")
}

#[test]
fn doctor_gives_the_loaders_reason_for_a_layer_that_does_not_load() {
    let sandbox = Sandbox::new();
    let folder = layer_from(&sandbox, "libabsent.so");
    let text = exited(3, sandbox.command("doctor").env("VK_LAYER_PATH", folder).output().unwrap());
    assert_has(&text, "libabsent.so: cannot open shared object file");
}

#[test]
#[cfg(target_os = "linux")]
fn a_layer_that_reports_nothing_is_found_out() {
    let sandbox = Sandbox::new();
    sandbox.write("a.shader_test", INVALID);
    // Mesa's device-selection layer passes every call on.
    let folder = layer_from(&sandbox, "libVkLayer_MESA_device_select.so");
    for arguments in ["run a.shader_test", "doctor"] {
        let mut command = sandbox.command(arguments);
        let text = exited(3, command.env("VK_LAYER_PATH", &folder).env("NODEVICE_SELECT", "1").output().unwrap());
        assert_has(&text, "does not report every invalid parameter");
    }
}
