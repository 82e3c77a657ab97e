//! `[matrix]`, `extends`, and draws that passes share.

use std::fs;

use shaderproof::Picture;

use crate::support::{Sandbox, assert_has};

const SHADER: &str = "#version 330
uniform float uBlue;
out vec4 color;
void main() {
    color = vec4(LEVEL / 5.0, 0, uBlue, 1);
#ifdef GREEN
    color.g = 1.0;
#endif
}";

const MATRIX: &str = "size = '$SIZE'
[matrix]
LEVEL = [1, 2]
GREEN = [false, true]
SIZE = [[4, 2]]
BLUE = [0.6]
exclude = [{ LEVEL = 2, GREEN = true }]
[[pass]]
shader = ['quad.vert', 'levels.frag']
mesh = 'quad'
bind.uBlue = '$BLUE'
";

fn with_matrix() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("scenes/levels.frag", SHADER);
    sandbox.write("scenes/m.toml", MATRIX);
    sandbox
}

fn first_pixel(sandbox: &Sandbox, golden: &str) -> Vec<u8> {
    Picture::read(&sandbox.path(format!("golden-images/{golden}.png"))).unwrap().texels[..4].into()
}

#[test]
fn each_combination_is_a_case_with_its_own_golden() {
    let sandbox = with_matrix();
    let name = |green, level| format!("scenes/m.toml:BLUE=0.6:GREEN={green}:LEVEL={level}:SIZE=4_2");
    assert_eq!(
        sandbox.expect(0, "run --list"),
        [name(false, 1), name(false, 2), name(true, 1), String::new()].join("\n")
    );
    assert_eq!(sandbox.expect(0, "run --list scenes/m.toml:LEVEL=2"), name(false, 2) + "\n");
    assert_has(&sandbox.expect(2, "run scenes/m.toml:LEVEL=3"), "it has no case with `:LEVEL=3`");

    let text = sandbox.expect(1, "run --jobs 1");
    let command = text.lines().find_map(|line| line.trim().strip_prefix("to accept: shaderproof ")).unwrap();
    assert_has(&sandbox.expect(0, command), "1 blessed, 0 unchanged");
    assert_has(&sandbox.expect(0, "bless"), "2 blessed, 1 unchanged");
    for (green, level, pixel) in
        [(false, 1, [51, 0, 153, 255]), (false, 2, [102, 0, 153, 255]), (true, 1, [51, 255, 153, 255])]
    {
        assert_eq!(first_pixel(&sandbox, &format!("m/BLUE=0.6,GREEN={green},LEVEL={level},SIZE=4_2/color")), pixel);
    }
    sandbox.write("scenes/levels.frag", SHADER.replace("color.g = 1.0", "color.g = 0.5"));
    assert_has(&sandbox.expect(1, "run"), "2 passed, 1 failed");
    fs::copy(sandbox.path("shaderproof-out/failures.csv"), sandbox.path("baseline.csv")).unwrap();
    assert!(!sandbox.expect(0, "run --baseline baseline.csv").contains("warning"));
}

#[test]
fn only_a_combination_that_is_gone_loses_its_goldens() {
    let sandbox = with_matrix();
    sandbox.expect(0, "bless");
    sandbox.write("scenes/m.toml", format!("{MATRIX}broken"));
    assert_has(&sandbox.expect(0, "bless --prune"), "0 of 0");
    sandbox.write("scenes/m.toml", MATRIX.replace("{ LEVEL = 2, GREEN = true }", "{ LEVEL = 2 }"));
    assert_has(&sandbox.expect(0, "bless --prune"), "LEVEL=2,SIZE=4_2/color.png\n1 of 1");
    sandbox.expect(0, "run");
}

#[test]
fn a_wrong_matrix_is_an_error_at_its_line() {
    let sandbox = with_matrix();
    let many = format!("LEVEL = {:?}", Vec::from_iter(0..3000));
    for (old, new, fault) in [
        ("LEVEL = 2,", "LEVEL = 3,", "m.toml:7: error: `LEVEL` is never 3"),
        ("LEVEL = 2,", "LEVLE = 2,", "did you mean `LEVEL`?"),
        ("{ LEVEL = 2, GREEN = true }", "{}", "leaves no combination"),
        ("[1, 2]", "[2, '2']", "m.toml:3: error: two values would both be named `2`"),
        ("[0.6]", "0.6", "m.toml:6: error: a key of `[matrix]` takes a list"),
        ("LEVEL = [1, 2]", &many, "the limit of 4096 combinations"),
        ("[[4, 2]]", "[[4, 0]]", "m.toml:5: error: a width or height is at least 1"),
    ] {
        sandbox.write("scenes/m.toml", MATRIX.replace(old, new));
        assert_has(&sandbox.expect(1, "run"), fault);
    }
}

#[test]
fn a_scene_is_laid_over_the_file_that_it_extends() {
    let sandbox = with_matrix();
    let pass = "[[pass]]\nname = 'main'\nshader = ['../quad.vert', '../levels.frag']\nmesh = 'quad'\nbind.uBlue = 0.2";
    sandbox.write("scenes/common/settings.toml", "size = [4, 2]\ndefines = { LEVEL = 1, GREEN = true }");
    sandbox.write("scenes/common/base.toml", format!("extends = 'settings.toml'\n{pass}"));
    sandbox.write("scenes/m.toml", "extends = 'common/base.toml'\ndefines.LEVEL = 3");
    sandbox.write("scenes/blue.toml", "extends = 'm.toml'\n[[pass]]\nname = 'main'\nbind.uBlue = 1.0");
    assert_has(&sandbox.expect(0, "bless"), "3 blessed");
    assert_eq!(first_pixel(&sandbox, "common/base/color"), [51, 255, 51, 255]);
    assert_eq!(first_pixel(&sandbox, "m/color"), [153, 255, 51, 255]);
    assert_eq!(first_pixel(&sandbox, "blue/color"), [153, 255, 255, 255]);

    sandbox.write("scenes/common/settings.toml", "\nsize = [4, 0]");
    assert_has(&sandbox.expect(1, "run scenes/blue.toml"), "scenes/common/settings.toml:2: error: a width");
    sandbox.write("scenes/common/settings.toml", "extends = 'base.toml'");
    assert_has(&sandbox.expect(1, "run scenes/blue.toml"), "the limit of 16 files");
}

#[test]
fn passes_share_a_list_of_draws() {
    let sandbox = with_matrix();
    let scene = "size = [2, 1]
        [[draws.halves]]
        scissor = [0, 0, 1, 1]
        bind.uBlue = 0.2
        [[draws.halves]]
        scissor = [1, 0, 1, 1]
        bind.uBlue = 0.4
        [[pass]]
        name = 'first'
        golden = true
        shader = ['quad.vert', 'levels.frag']
        defines.LEVEL = 1
        mesh = 'quad'
        draws = 'halves'
        [[pass]]
        shader = ['quad.vert', 'levels.frag']
        defines.LEVEL = 2
        mesh = 'quad'
        draws = 'halves'
        [[pass.draw]]
        scissor = [1, 0, 1, 1]
        bind.uBlue = 1.0";
    sandbox.write("scenes/m.toml", scene);
    sandbox.expect(0, "bless");
    let texels = |name| Picture::read(&sandbox.path(format!("golden-images/m/{name}.png"))).unwrap().texels;
    assert_eq!(texels("first"), [51, 0, 51, 255, 51, 0, 102, 255]);
    assert_eq!(texels("color"), [102, 0, 51, 255, 102, 0, 255, 255]);
    sandbox.write("scenes/m.toml", scene.replace("'halves'", "'halfs'"));
    assert_has(&sandbox.expect(1, "run"), "did you mean `halves`?");
}
