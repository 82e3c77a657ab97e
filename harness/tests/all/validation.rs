//! The validation layer's errors fail a case, however many there have been before.

use shaderproof::Config;
use shaderproof::formats::toml::parse_str;
use shaderproof::harness::{Harness, PipelineCache};
use shaderproof::plan::{Command, Plan};

use crate::support::{Sandbox, assert_has};

/// Newer layers mute a message after ten reports, unless they are told not to.
const REPEATS: usize = 30;

#[test]
fn a_dropped_barrier_before_a_shader_read_is_an_error_every_time() {
    let sandbox = Sandbox::new();
    let head = "#version 450\nlayout(local_size_x = 1) in;\nlayout(set = 0, binding = 0)";
    sandbox.write(
        "write.comp",
        format!("{head} writeonly buffer Middle {{ float value; }};\nvoid main() {{ value = 2.0; }}"),
    );
    let result = "layout(set = 0, binding = 1) writeonly buffer Last { float twice; };";
    let read =
        format!("{head} readonly buffer Middle {{ float value; }};\n{result}\nvoid main() {{ twice = 2.0 * value; }}");
    sandbox.write("read.comp", read);
    let text = "buffer.middle.bytes = 4
        buffer.last.bytes = 4
        [[pass]]
        shader = 'write.comp'
        dispatch = [1]
        bind.Middle = { buffer = 'middle' }
        [[pass]]
        shader = 'read.comp'
        dispatch = [1]
        bind.Middle = { buffer = 'middle' }
        bind.Last = { buffer = 'last' }
        [[expect]]
        buffer = 'last'
        member = 'twice'
        value = [4.0]";
    let scene = parse_str(sandbox.path("scene.toml"), text).unwrap();
    let mut harness = Harness::new(&Config { cache: None, ..Config::default() }).unwrap();
    let mut plan = Plan::new(&scene, &harness.compile(&scene).unwrap(), harness.caps()).unwrap();
    let sound = harness.run_plan(&plan, &mut PipelineCache::default()).unwrap();
    assert!(sound.checks == 1 && sound.failures.is_empty() && sound.messages.is_empty(), "{sound:?}");

    let mut dispatches = plan.ops.iter_mut().filter(|op| matches!(op.command, Command::Dispatch { .. }));
    let (writer, reader) = (dispatches.next().unwrap(), dispatches.next().unwrap());
    reader.accesses.retain(|(object, _)| writer.accesses.iter().all(|(written, _)| written != object));
    for _ in 0..REPEATS {
        let messages = harness.run_plan(&plan, &mut PipelineCache::default()).unwrap().messages;
        let hazard = messages.iter().find(|message| message.id.replace('_', "-") == "SYNC-HAZARD-READ-AFTER-WRITE");
        assert!(hazard.is_some_and(|message| message.fails()), "{messages:?}");
    }
}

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
