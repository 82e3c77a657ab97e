//! A picture that rests on an index outside its array does not become a golden, and fails the audit.

use crate::support::{Sandbox, assert_has};

const PICK: &str = "#version 450
layout(set = 0, binding = 0) readonly buffer Open { float header; float open[]; };
layout(set = 0, binding = 1) uniform Picks { int first; int second; int third; float sized[3]; };
layout(set = 0, binding = 2) uniform sampler2D maps[20];
layout(location = 0) out vec4 color;
void main() {
    color.r = header * open[first];
    color.g = sized[second];
    color.ba = texture(maps[third], vec2(0.5)).ba;
}";

const TRIANGLE: &str = "#version 450
void main() { gl_Position = vec4(vec2((gl_VertexIndex << 1) & 2, gl_VertexIndex & 2) * 2.0 - 1.0, 0.0, 1.0); }";

fn picking([first, second, third]: [i32; 3], top: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("scenes/pick.vert", TRIANGLE);
    sandbox.write("scenes/pick.frag", PICK);
    let scene = format!(
        "size = [4, 4]\n{top}\n[[pass]]\nshader = ['pick.vert', 'pick.frag']\nvertices = 3
bind.Open = {{ type = 'float', data = [0.9, 0.3, 0.6] }}
bind.Picks = {{ first = {first}, second = {second}, third = {third}, sized = [0.2, 0.5, 0.8] }}
bind.'maps[2]'.fill = '#102030'
bind.'maps[3]'.fill = '#405060'
bind.'maps[9]'.fill = '#708090'"
    );
    sandbox.write("scenes/pick.toml", scene);
    sandbox
}

#[test]
fn indices_in_range_are_accepted() {
    for picks in [[0, 0, 2], [1, 2, 3], [1, 1, 9]] {
        picking(picks, "").expect(0, "bless");
    }
}

#[test]
fn each_kind_of_overrun_is_named_at_its_line() {
    for (picks, message) in [
        ([2, 0, 2], "pick.frag:7: error: an index of `open` lies outside it"),
        ([-1, 0, 2], "pick.frag:7: error: an index of `open` lies outside it"),
        ([0, 3, 2], "pick.frag:8: error: an index of `sized` lies outside it"),
        ([0, 0, 4], "pick.frag:9: error: the shader picks an element of `maps` that nothing binds"),
    ] {
        let sandbox = picking(picks, "");
        let output = sandbox.expect(1, "run");
        assert_has(&output, message);
        assert!(!output.contains("to accept"), "{output}");
        sandbox.expect(1, "bless");
        assert!(!sandbox.path("golden-images").exists());
    }
}

#[test]
fn the_audit_names_an_overrun_that_an_expectation_lets_pass() {
    let sandbox = picking([2, 0, 2], "golden = false\nexpect = [{ at = [1, 1], value = [0, 0.2] }]");
    assert_has(&sandbox.expect(1, "audit --coverage off"), "[validation, pick] an index of `open` lies outside it");
    sandbox.expect(0, "audit --coverage off --waive open=harmless");
}

#[test]
fn robustness_excuses_a_buffer_and_no_descriptor() {
    let robust = "requires = ['robustBufferAccess']";
    picking([2, 0, 2], robust).expect(0, "bless");
    assert_has(&picking([0, 0, 4], robust).expect(1, "bless"), "nothing binds");
}

#[test]
fn wgsl_keeps_its_indices_in_range() {
    let sandbox = Sandbox::project();
    let shader = "@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@compute @workgroup_size(1) fn main() { numbers[0] = numbers[numbers[0]]; }";
    sandbox.write("scenes/a.wgsl", shader);
    let scene = "buffer.a = { type = 'uint', data = [100, 7], golden = true }
expect = [{ buffer = 'a', type = 'uint', value = [7] }]
[[pass]]\nshader = 'a.wgsl'\ndispatch = [1]\nbind.numbers = { buffer = 'a' }";
    sandbox.write("scenes/a.toml", scene);
    sandbox.expect(0, "bless");
}
