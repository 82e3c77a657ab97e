//! Valid shaders run with no `requires`.

use crate::support::{Sandbox, assert_has};

/// Runs `code` on a buffer of the floats 1 to 16 that is bound as block `B`, and expects `first` to come first.
fn compute_scene(sandbox: &Sandbox, name: &str, code: &str, first: f32) {
    let extensions = "#extension GL_EXT_scalar_block_layout : enable
        #extension GL_EXT_shader_16bit_storage : enable
        #extension GL_EXT_shader_8bit_storage : enable
        #extension GL_EXT_shader_atomic_float : enable
        #extension GL_EXT_null_initializer : enable";
    sandbox.write(&format!("{name}.comp"), format!("#version 450\n{extensions}\n{code}"));
    let data = Vec::from_iter(1..=16);
    let uniforms = if code.contains("uniform U") { "bind.v = [1, 2, 3]" } else { "" };
    sandbox.write(
        &format!("{name}.toml"),
        format!(
            "dialect = 'vulkan'\n[buffer.b]\ntype = 'float'\ndata = {data:?}
            [[pass]]\nshader = '{name}.comp'\ndispatch = [1]\nbind.B = {{ buffer = 'b' }}\n{uniforms}
            [[expect]]\nbuffer = 'b'\ntype = 'float'\nvalue = [{first:?}]"
        ),
    );
}

#[test]
fn features_that_no_capability_names_are_turned_on() {
    let sandbox = Sandbox::new();
    let scene = |name, code: &str, first| compute_scene(&sandbox, name, code, first);
    let storage = "layout(set = 0, binding = 0) buffer B";
    scene(
        "scalar",
        "layout(set = 0, binding = 0, scalar) buffer B { vec3 v[2]; }; void main() { v[0].x = v[1].y; }",
        5.0,
    );
    let std430 = "layout(set = 0, binding = 1, std430) uniform U { float v[3]; };";
    scene("std430", &format!("{storage} {{ float a; }}; {std430} void main() {{ a = v[2]; }}"), 3.0);
    // The upper half of the float 2 is the half 2, and its top byte is 64.
    scene("half", &format!("{storage} {{ float a; float16_t h[2]; }}; void main() {{ a = float(h[1]); }}"), 2.0);
    scene("byte", &format!("{storage} {{ float a; uint8_t b[4]; }}; void main() {{ a = float(uint(b[3])); }}"), 64.0);
    scene("exchange", &format!("{storage} {{ float a; }}; void main() {{ atomicExchange(a, 7.0); }}"), 7.0);
    scene("zeroed", &format!("{storage} {{ float a; }}; shared float s = {{}}; void main() {{ a = s; }}"), 0.0);
    assert_has(&sandbox.expect(0, "run ."), "6 passed");
}

#[test]
fn a_script_must_state_a_layout_that_its_data_does_not_have() {
    let sandbox = Sandbox::new();
    let script = "[compute shader]\n#version 450\n#extension GL_EXT_scalar_block_layout : require
layout(binding = 0, scalar) buffer B { vec3 v[2]; };\nvoid main() { v[0] = v[1]; }
[test]\nssbo 0 32\ncompute 1 1 1\n";
    sandbox.write("a.shader_test", script);
    assert_has(&sandbox.expect(1, "run . --retries 0"), "validation: ");
    sandbox.write("a.shader_test", format!("[require]\nscalarBlockLayout\n{script}"));
    sandbox.expect(0, "run .");
}
