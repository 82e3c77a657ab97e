//! The validation layer hears a missing barrier, however often.

use crate::Config;
use crate::formats::toml::parse_str;
use crate::gpu::PipelineCache;
use crate::harness::Harness;
use crate::plan::{Command, Plan};
use crate::scratch::Sandbox;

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
    let writer = dispatches.next().unwrap();
    let reader = dispatches.next().unwrap();
    reader.accesses.retain(|(object, _)| writer.accesses.iter().all(|(written, _)| written != object));
    for _ in 0..REPEATS {
        let messages = harness.run_plan(&plan, &mut PipelineCache::default()).unwrap().messages;
        let hazard = messages.iter().find(|message| message.id.replace('_', "-") == "SYNC-HAZARD-READ-AFTER-WRITE");
        assert!(hazard.is_some_and(|message| message.fails()), "{messages:?}");
    }
}
