//! The validation layer's errors fail a case, however many there have been before.

use crate::support::{Sandbox, assert_has};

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
