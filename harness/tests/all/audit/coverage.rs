//! Binding coverage names each input that a scene does not prove.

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
    assert_has(&text, "`fogs[].tint` is unproved: the scene passes with other values in it");
    assert_has(&text, "waive.\"fogs[].tint\" = \"REASON\"");
    assert_has(&text, "never read: uSpare");
    assert_has(&text, "binding coverage: 75% of 4 inputs, 3 proved and 0 waived");
    assert_has(&sandbox.expect(0, "audit scenes/a.toml --coverage off"), "1 passed");

    waive(&sandbox, "fogs[0].tint");
    let text = sandbox.expect(0, "audit scenes/a.toml");
    assert_has(&text, "coverage waived (it is switched off)");
    assert_has(&text, "100% of 4 inputs, 3 proved and 1 waived");
    waive(&sandbox, "uBase");
    assert_has(&sandbox.expect(0, "audit scenes/a.toml"), "the scene proves `uBase`, and needs no waiver");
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
