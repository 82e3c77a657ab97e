//! HLSL runs as its makers' compilers mean it, and says how to get one.

use crate::support::{Sandbox, assert_has, exited};

#[test]
fn remainders_layouts_registers_and_semantics_are_those_of_hlsl() {
    let scenes = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hlsl");
    assert_has(&Sandbox::new().expect(0, &format!("run '{scenes}' --out out")), "2 passed");
}

#[test]
fn with_no_compiler_a_scene_exits_3_and_a_script_is_skipped() {
    let sandbox = Sandbox::new();
    let shader = "[numthreads(1, 1, 1)] void main() {}";
    sandbox.write("a.comp.hlsl", shader);
    let script =
        format!("#!amber\nSHADER compute c HLSL\n{shader}\nEND\nPIPELINE compute p\nATTACH c\nEND\nRUN p 1 1 1");
    sandbox.write("script.amber", script);
    sandbox.write("a.toml", "[[pass]]\nshader = 'a.comp.hlsl'\ndispatch = [1]\n[buffer.b]\nbytes = 4\n[[expect]]\nbuffer = 'b'\ntype = 'uint'\nvalue = [0]");
    for (code, arguments) in
        [(3, "compile a.comp.hlsl"), (3, "run a.toml"), (3, "audit a.comp.hlsl"), (4, "run script.amber")]
    {
        let mut command = sandbox.command(arguments);
        command.env("SHADERPROOF_DXC", "").env("SHADERPROOF_SLANGC", "");
        assert_has(&exited(code, command.output().unwrap()), "HLSL needs DXC or slangc");
    }
}
