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

#[test]
fn what_slangc_writes_wrongly_reaches_the_device_as_valid_spirv() {
    let sandbox = Sandbox::new();
    let compute = "RWStructuredBuffer<uint> numbers : register(u0);
[numthreads(16, 1, 1)] uint twice(uint number) { return 2 * number; }
[numthreads(16, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { numbers[id.x] = twice(numbers[id.x]); }";
    sandbox.write("twice.comp.hlsl", compute);
    let geometry = "struct Corner { float4 position : SV_Position; };
struct Placed { float4 position : SV_Position; uint viewport : SV_ViewportArrayIndex; };
[maxvertexcount(1)] void main(point Corner corners[1], inout PointStream<Placed> stream) {
    Placed placed = { corners[0].position, 1 };
    stream.Append(placed);
}";
    sandbox.write("split.geom.hlsl", geometry);
    for file in ["twice.comp.hlsl", "split.geom.hlsl"] {
        assert_has(&sandbox.expect(0, &format!("audit {file}")), "1 passed");
    }
}
