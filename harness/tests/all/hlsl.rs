//! HLSL runs as its makers' compilers mean it, and says how to get one.

use crate::support::{Sandbox, assert_has, exited};

const SHADER: &str = "cbuffer C : register(b0) { float w[2]; float after; row_major float2x2 m; };
RWStructuredBuffer<float> o : register(u1);
[numthreads(1, 1, 1)] void main() { o[0] = fmod(w[0], w[1]); o[1] = w[0] % w[1]; o[2] = after; o[3] = m[0][1]; }
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let script = format!(
        "#!amber\nSHADER compute c HLSL\n{SHADER}END
        BUFFER i DATA_TYPE float DATA -7 0 0 0  4 0 0 0  9 0 0 0  1 2 0 0  3 4 0 0 END
        BUFFER o DATA_TYPE float SIZE 4 FILL 0
        PIPELINE compute p\nATTACH c
        BIND BUFFER i AS uniform DESCRIPTOR_SET 0 BINDING 0
        BIND BUFFER o AS storage DESCRIPTOR_SET 0 BINDING 1
        END\nRUN p 1 1 1\nEXPECT o IDX 0 EQ -3 -3 9 2\n"
    );
    sandbox.write("script.amber", script);
    sandbox.write("a.comp.hlsl", SHADER);
    sandbox
}

#[test]
fn remainders_and_layouts_are_those_of_hlsl() {
    sandbox().expect(0, "run script.amber");
}

#[test]
fn with_no_compiler_a_scene_exits_3_and_a_script_is_skipped() {
    let sandbox = sandbox();
    sandbox.write("a.toml", "[[pass]]\nshader = 'a.comp.hlsl'\ndispatch = [1]");
    for (code, arguments) in
        [(3, "compile a.comp.hlsl"), (3, "run a.toml"), (3, "audit a.comp.hlsl"), (4, "run script.amber")]
    {
        let mut command = sandbox.command(arguments);
        command.env("SHADERPROOF_DXC", "").env("SHADERPROOF_SLANGC", "");
        assert_has(&exited(code, command.output().unwrap()), "HLSL needs DXC or slangc");
    }
}
