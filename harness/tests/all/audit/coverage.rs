//! Binding coverage names each input that a scene does not prove.

use shaderproof::audit::{Auditor, MAX_ELEMENTS, MAX_FULL_GROUP};

use crate::support::{Sandbox, assert_has};

/// A blessed scene, whose fragment shader has these declarations and gives this colour.
fn blessed(declarations: &str, color: &str, binds: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write(
        "scenes/a.frag",
        format!("#version 330\n{declarations}\nout vec4 color;\nvoid main() {{ color = {color}; }}"),
    );
    sandbox.write(
        "scenes/a.toml",
        format!("size = [8, 8]\n[[pass]]\nshader = ['quad.vert', 'a.frag']\nmesh = 'quad'\n{binds}"),
    );
    sandbox.expect(0, "bless");
    sandbox
}

fn waive(sandbox: &Sandbox, name: &str) {
    sandbox.write("scenes/a.toml", format!("waive.'{name}' = 'it is switched off'\n{}", sandbox.read("scenes/a.toml")));
}

#[test]
fn an_input_without_effect_is_unproved_until_it_is_waived() {
    let sandbox = blessed(
        "struct Fog { vec4 tint; float amount; }; uniform Fog fogs[2]; uniform vec3 uBase; uniform float uSpare;",
        "mix(vec4(uBase, 1.0), fogs[1].tint, fogs[1].amount)",
        "bind.uBase = [0.2, 0.5, 0.7]\nbind.'fogs[1]' = { tint = [1.0, 0.0, 0.0, 1.0], amount = 0.0 }",
    );
    let text = sandbox.expect(1, "audit scenes/a.toml");
    assert_has(&text, "`fogs[1].tint` is unproved: the scene passes with other values in it");
    assert_has(&text, "waive.\"fogs[1].tint\" = \"REASON\"");
    assert_has(&text, "never read: uSpare");
    assert_has(&text, "binding coverage: 75% of 4 inputs, 3 proved and 0 waived");
    assert_has(&sandbox.expect(0, "audit scenes/a.toml --coverage off"), "1 passed");

    waive(&sandbox, "fogs.tint");
    let text = sandbox.expect(0, "audit scenes/a.toml");
    assert_has(&text, "coverage waived (it is switched off)");
    assert_has(&text, "100% of 4 inputs, 3 proved and 1 waived");
    waive(&sandbox, "uBase");
    assert_has(&sandbox.expect(0, "audit scenes/a.toml"), "`uBase` is not unproved, and needs no waiver");
    waive(&sandbox, "uBaze");
    assert_has(&sandbox.expect(1, "audit scenes/a.toml"), "no pass reads an input `uBaze`");
}

#[test]
fn two_textures_with_one_picture_are_unproved() {
    let sandbox = blessed(
        "uniform sampler2D uA, uB;",
        "vec4(texture(uA, vec2(0)).rg, texture(uB, vec2(0)).ba)",
        "bind.uA = { fill = '#336699' }\nbind.uB = { fill = '#336699' }",
    );
    assert_has(&sandbox.expect(1, "audit"), "`uA` and `uB` are unproved: the scene passes if they trade places");
}

#[test]
fn a_texture_and_an_attribute_without_effect_are_unproved() {
    let sandbox = blessed(
        "uniform sampler2D uMask;",
        "vec4(0.5) + min(texture(uMask, vec2(0)), 0.0)",
        "bind.uMask = { fill = '#336699' }",
    );
    sandbox.write(
        "scenes/quad.vert",
        "#version 330\nin vec2 aPos, aUv;\nvoid main() { gl_Position = vec4(aPos, min(abs(aUv.x), 0.0), 1); }",
    );
    let text = sandbox.expect(1, "audit");
    assert_has(&text, "`uMask` is unproved: the scene passes");
    assert_has(&text, "`aUv` is unproved: the scene passes");
    assert!(!text.contains("`aPos`"), "{text}");
}

#[test]
fn a_failing_scene_is_told_which_two_are_crossed() {
    let sandbox = blessed("uniform float uRed, uBlue;", "vec4(uRed, 0, uBlue, 1)", "bind.uRed = 0.9\nbind.uBlue = 0.1");
    sandbox.expect(0, "audit");
    sandbox.write(
        "scenes/a.toml",
        sandbox.read("scenes/a.toml").replace("uRed = 0.9\nbind.uBlue", "uBlue = 0.9\nbind.uRed"),
    );
    let text = sandbox.expect(1, "audit");
    assert_has(&text, "`uRed` and `uBlue` are crossed");
    assert_has(&text, "the scene does not pass");
}

/// The second pass reads as uniforms what the first has written, and `spare` has no effect.
#[test]
fn a_change_to_one_member_keeps_what_earlier_passes_wrote_to_the_others() {
    let sandbox = Sandbox::project();
    let head = "#version 450\nlayout(local_size_x = 1) in;\nlayout(set = 0, binding = 0)";
    sandbox.write("a.comp", format!("{head} buffer Out {{ vec2 both; }};\nvoid main() {{ both = vec2(5.0, 7.0); }}"));
    let last = "layout(set = 0, binding = 1) buffer Last { float sum; };";
    sandbox.write("b.comp", format!("{head} uniform In {{ float value; int spare; }};\n{last}\nvoid main() {{ sum = value + min(abs(spare), 0); }}"));
    let scene = "buffer.middle.bytes = 16\nbuffer.last.bytes = 4
        [[pass]]\nshader = 'a.comp'\ndispatch = [1]\nbind.Out = { buffer = 'middle' }
        [[pass]]\nshader = 'b.comp'\ndispatch = [1]\nbind.In = { buffer = 'middle' }\nbind.Last = { buffer = 'last' }
        [[expect]]\nbuffer = 'last'\nmember = 'sum'\nvalue = [5.0]";
    sandbox.write("chain.toml", scene);
    let text = sandbox.expect(1, "audit chain.toml");
    assert_has(&text, "`spare` is unproved: the scene passes");
    assert_has(&text, "75% of 4 inputs");
}

#[test]
fn each_element_that_is_set_and_read_is_proved() {
    let sandbox = blessed(
        "uniform sampler2D uMaps[2]; uniform float uWeights[3];",
        "vec4(texture(uMaps[0], vec2(0)).r + min(texture(uMaps[1], vec2(0)).r, 0.0), uWeights[0], 0.0 * uWeights[1], 1)",
        "bind.uMaps = [{ fill = '#ff0000' }, { fill = '#00ff00' }]\nbind.uWeights = [0.5, 0.25, 0.75]",
    );
    let text = sandbox.expect(1, "audit");
    assert_has(&text, "`uMaps[1]` is unproved");
    assert_has(&text, "`uWeights[1]` is unproved");
    assert_has(&text, "60% of 5 inputs");
    waive(&sandbox, "uMaps[1]");
    waive(&sandbox, "uWeights[1..]");
    assert_has(&sandbox.expect(0, "audit"), "3 proved and 2 waived");
}

#[test]
fn a_long_array_is_sampled_to_its_last_element() {
    let values: Vec<_> = (0..64).map(|index| 0.2 + f64::from(index) / 100.0).collect();
    let sandbox = blessed(
        "uniform float uCells[64];",
        "vec4(uCells[min(int(gl_FragCoord.x) + 8 * int(gl_FragCoord.y), 62)], 0, 0, 1)",
        &format!("bind.uCells = {values:?}"),
    );
    let text = sandbox.expect(1, "audit");
    assert_has(&text, "`uCells[63]` is unproved");
    assert_has(&text, &format!("of {} inputs, {MAX_ELEMENTS} proved", MAX_ELEMENTS + 1));
}

#[test]
fn a_position_that_is_only_a_direction_is_proved() {
    let sandbox = Sandbox::project();
    let vertex = "in vec3 aPos; out vec3 vRay; uniform mat4 uView;
        void main() { vRay = aPos; gl_Position = (uView * vec4(aPos, 0.0)).xyww; }";
    sandbox.write("scenes/sky.vert", format!("#version 330\n{vertex}"));
    let fragment = "in vec3 vRay; out vec4 color; void main() { color = vec4(normalize(vRay) * 0.5 + 0.5, 1); }";
    sandbox.write("scenes/sky.frag", format!("#version 330\n{fragment}"));
    let view = "{ perspective = { fov = 70, near = 0.1, far = 10 }, rotate = [20, 30, 0] }";
    let pass = format!("[[pass]]\nshader = ['sky.vert', 'sky.frag']\nmesh = 'cube'\nbind.uView = {view}");
    sandbox.write("scenes/sky.toml", format!("size = [16, 16]\n{pass}"));
    sandbox.expect(0, "bless");
    assert_has(&sandbox.expect(0, "audit"), "100% of 2 inputs");
}

/// Forty floats that each have a pixel of their own, but for `u3` and `u31`, which are added.
fn many_uniforms(value: impl Fn(u32) -> f64) -> Sandbox {
    const COUNT: u32 = 40;
    assert!(COUNT as usize > MAX_FULL_GROUP);
    let declarations: String = (0..COUNT).map(|index| format!("uniform float u{index};")).collect();
    let term = |index| format!("(at == {} ? u{index} : 0.0)", if index == 31 { 3 } else { index });
    let sum = (0..COUNT).map(term).collect::<Vec<_>>().join(" + ");
    let binds: String = (0..COUNT).map(|index| format!("bind.u{index} = {:?}\n", value(index))).collect();
    let declarations = format!("{declarations}\n#define at (int(gl_FragCoord.x) + 8 * int(gl_FragCoord.y))");
    blessed(&declarations, &format!("vec4({sum}, 0, 0, 1)"), &binds)
}

#[test]
fn among_many_inputs_like_values_and_like_roles_are_found_in_few_swaps() {
    let sandbox = many_uniforms(|index| 0.02 * f64::from(if index == 25 { 7 } else { index }) + 0.1);
    let scene = shaderproof::formats::load(&sandbox.path("scenes/a.toml"), &Default::default()).unwrap();
    let gaps = Auditor::new(&mut super::harness()).unwrap().gaps(&scene).unwrap();
    assert_eq!(gaps.alike, [["u3", "u31"], ["u7", "u25"]]);
    assert_eq!(gaps.inert, [""; 0]);
    assert!(gaps.totals.swaps < 2 * gaps.totals.inputs, "{:?}", gaps.totals);
}

#[test]
fn among_many_inputs_two_that_are_crossed_are_found() {
    let sandbox = many_uniforms(|index| 0.02 * f64::from(index) + 0.1);
    let scene = sandbox.read("scenes/a.toml").replace("u9 =", "uX =").replace("u36 =", "u9 =").replace("uX =", "u36 =");
    sandbox.write("scenes/a.toml", scene);
    assert_has(&sandbox.expect(1, "audit"), "`u9` and `u36` are crossed");
}

#[test]
fn constants_advancing_values_and_buffers_behind_pointers_are_inputs() {
    let sandbox = Sandbox::project();
    let shader = "#version 460
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in;
        layout(constant_id = 0) const float GAIN = 1.0;
        layout(constant_id = 1) const bool IDLE = false;
        layout(buffer_reference) readonly buffer Number { float value; };
        layout(buffer_reference) readonly buffer Table { Number shown; Number hidden; Number unread; };
        layout(push_constant) uniform Push { Table table; };
        layout(set = 0, binding = 0) uniform Clock { float now; int idle; };
        layout(set = 0, binding = 1) buffer Out { float sum; };
        void main() {
            sum = GAIN * table.shown.value + now + min(abs(table.hidden.value), 0.0) + min(abs(idle) + int(IDLE), 0);
        }";
    sandbox.write("a.comp", shader);
    let scene = "frames = 3
        buffer.shown = { type = 'float', data = [2.0] }
        buffer.hidden = { type = 'float', data = [7.0] }
        buffer.table = { bytes = 24, addresses = { 0 = 'shown', 8 = 'hidden', 16 = 'hidden' } }
        buffer.out.bytes = 4
        [[pass]]
        shader = 'a.comp'
        dispatch = [1]
        bind = { GAIN = 3.0, IDLE = true, table = { address = 'table' }, now = { per_frame = 0.5 }, idle = 1, Out = { buffer = 'out' } }
        [[expect]]
        buffer = 'out'
        member = 'sum'
        value = [7.0]";
    sandbox.write("a.toml", scene);
    let scene = shaderproof::formats::load(&sandbox.path("a.toml"), &Default::default()).unwrap();
    let gaps = Auditor::new(&mut super::harness()).unwrap().gaps(&scene).unwrap();
    assert_eq!(gaps.inert, ["idle", "table->hidden", "IDLE"]);
    assert_eq!([gaps.totals.inputs, gaps.totals.proved], [7, 4]);
}

#[test]
fn a_script_with_no_program_is_skipped_with_a_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("a.amber", "#!amber\nBUFFER data DATA_TYPE uint32 DATA 1 END\nEXPECT data IDX 0 EQ 1\n");
    assert_has(&sandbox.expect(4, "audit a.amber"), "there is no program to audit");
    sandbox.expect(0, "run a.amber --audit");
}

#[test]
fn what_feeds_only_an_unread_varying_is_not_accused() {
    let sandbox = blessed("uniform vec4 uInk;", "uInk", "bind.uInk = '#336699ff'");
    let vertex = "#version 330\nin vec2 aPos, aUv; uniform float uTile, uIdle; out vec2 vUv;
        void main() { vec2 tiled = aUv * uTile; vUv = tiled * uIdle; gl_Position = vec4(aPos, min(abs(uIdle), 0.0), 1); }";
    sandbox.write("scenes/quad.vert", vertex);
    sandbox.write("scenes/a.toml", sandbox.read("scenes/a.toml") + "\nbind.uTile = 2.0\nbind.uIdle = 0.5");
    let text = sandbox.expect(1, "audit");
    assert_has(&text, "`uIdle` is unproved");
    assert_has(&text, "of 3 inputs, 2 proved");
    assert_eq!(text.matches("coverage not run (it feeds only varyings that are never read)").count(), 2, "{text}");
}
