//! Reading TOML scenes: what their keys turn into, and what their faults say. Needs no device.

use shaderproof::formats::toml::{MAX_SCENE_BYTES, parse_str, schema};
use shaderproof::scene::{BindTarget, Check, Colors, Draw, Scene, Shape, Step, Value};

use crate::support::{Sandbox, assert_has};

/// Parses a scene whose `PASS` stands for the three lines that start a pass with a quad.
fn parse(text: &str) -> Result<Scene, String> {
    let sandbox = Sandbox::new();
    sandbox.write("a.vert", "");
    sandbox.write("a.shader", "program A;\nvariant FOG;\nshader_type canvas_item;\nvoid fragment() {}");
    sandbox.write("good.OBJ", "\u{feff}mtllib none.mtl\r\nv 0 0 0\r\nv 1 0 0\r\nv 1 1 0\r\nv 0 1 0\r\nf 1 2 3 4\r\n");
    sandbox.write("bad.obj", "v 0 0 0\nv 1 zero 0\nv 1 1 0\n");
    let text = text.replace("PASS", "[[pass]]\nshader = 'a.vert'\nmesh = 'quad'");
    parse_str(sandbox.path("s.toml"), &text).map_err(|error| error.to_string())
}

fn draws(scene: &Scene) -> Vec<&Draw> {
    scene
        .steps
        .iter()
        .filter_map(|step| if let Step::Draw(draw) = &step.value { Some(&**draw) } else { None })
        .collect()
}

fn names(draw: &Draw) -> Vec<&str> {
    draw.binds
        .iter()
        .filter_map(|bind| if let BindTarget::Name(name) = &bind.target { Some(&**name) } else { None })
        .collect()
}

#[test]
fn tables_and_lists_become_paths() {
    let scene = parse("PASS\nbind.m.image = { fill = 1 }\nbind.m.scale = 2\nbind.l = [{ a = 1 }, { a = 2 }]\nbind.x = [{ scale = 2 }]").unwrap();
    assert_eq!(names(draws(&scene)[0]), ["m.image", "m.scale", "l[0].a", "l[1].a", "x[0]"]);
}

#[test]
fn a_draw_with_its_own_shader_takes_the_state_of_its_pass_but_not_its_binds() {
    let scene = parse(
        "PASS\ndepth = true\nbind.a = 1\n[[pass.draw]]\nbind.b = 2\n[[pass.draw]]\nshader = 'a.shader'\nbind.c = 3",
    )
    .unwrap();
    let seen: Vec<_> = draws(&scene).into_iter().map(|draw| (names(draw), draw.state.depth_test)).collect();
    assert_eq!(seen, [(vec!["a", "b"], true), (vec!["c"], true)]);
}

#[test]
fn a_projection_follows_the_dialect() {
    let scene = parse(
        "size = [200, 100]\nPASS\nbind.m = { perspective = { fov = 90, near = 1, far = 3 }, translate = [0, 0, -1] }",
    )
    .unwrap();
    let Value::Matrix { gl, vulkan } = &draws(&scene)[0].binds[0].value else { panic!("a matrix") };
    // The point (1, 1, 0) moves to the top of the near plane.
    let clip = |m: &[f64; 16]| [0, 1, 2, 3].map(|row| ((m[row] + m[4 + row] + m[12 + row]) * 1e6).round() / 1e6);
    assert_eq!((clip(gl), clip(vulkan)), ([0.5, 1.0, -1.0, 1.0], [0.5, -1.0, 0.0, 1.0]));
}

#[test]
fn mips_average_every_texel_in_linear_light() {
    let last = |keys: &str| {
        parse(&format!("PASS\nbind.t = {{ mips = true, {keys} }}")).unwrap().images[0].levels.last().unwrap().to_vec()
    };
    assert_eq!(last("texels = [[0, 1]], format = 'srgb'"), [188, 0, 0, 255]);
    assert_eq!(last("texels = [[0, 0, 1]], format = 'r8'"), [85]);
    assert_eq!(last("slices = [{ fill = 10 }, { fill = 30 }], format = 'r8ui'"), [20]);
    assert_eq!(last("layers = [{ texels = [[10, 20]] }, { fill = 30 }], format = 'r8ui'"), [15, 30]);
}

#[test]
fn the_size_of_a_texture_gives_its_shape() {
    let scene =
        parse("[texture]\na.size = [8]\nb.size = [8, 4]\nc = { size = [8, 4, 2], pattern = 'waves' }\nPASS").unwrap();
    let shapes: Vec<_> = scene.images.iter().map(|image| (image.shape, image.extent)).collect();
    assert_eq!(shapes, [(Shape::D1, [8, 1, 1]), (Shape::D2, [8, 4, 1]), (Shape::D3, [8, 4, 2])]);
}

#[test]
fn an_obj_file_is_read_as_it_was_saved() {
    assert_eq!(draws(&parse("[[pass]]\nshader = 'a.vert'\nmesh = 'good.OBJ'").unwrap())[0].count, 6);
    assert_has(&parse("[[pass]]\nshader = 'a.vert'\nmesh = 'bad.obj'").unwrap_err(), "bad.obj:2: error");
}

#[test]
fn only_the_last_pass_has_goldens_unless_asked() {
    let scene = parse("tolerance = { flip = 0.1, pixels = 2 }\nPASS\nPASS\nname = 'mid'\ntarget.n.golden = true\nPASS")
        .unwrap();
    let checks =
        scene.steps.iter().filter_map(|step| if let Step::Check(check) = &step.value { Some(&**check) } else { None });
    assert!(
        matches!(checks.collect::<Vec<_>>()[..], [Check::Golden(name, ..), Check::Outputs(last)] if name == "mid.n" && scene[*last].name == "pass3")
    );
    let Colors::PerOutput { others, .. } = &scene.framebuffers[2].colors else { panic!("per output") };
    assert_eq!(others.golden.map(|tolerance| (tolerance.flip, tolerance.pixels)), Some((Some(0.1), 2)));
}

#[test]
fn each_fault_names_its_line_and_a_way_out() {
    for (text, line, part) in [
        ("sise = [1, 1]\nPASS", 1, "did you mean `size`?"),
        ("size = [1, 1, 1]\nPASS", 1, "expected 2 values"),
        ("size = [0, 1]\nPASS", 1, "at least 1"),
        ("golden = false\nPASS", 1, "checks nothing"),
        ("PASS\ngolden = false", 1, "checks nothing"),
        ("tolerance = 3\nPASS", 1, "write \"3/255\""),
        ("tolerance = nan\nPASS", 1, "finite"),
        ("waive.uTint = ' '\nPASS", 1, "give the reason"),
        ("[pass]\nshader = 'a.vert'", 1, "double brackets"),
        ("", 1, "no `[[pass]]`"),
        ("PASS\nsampels = 4", 4, "did you mean `samples`?"),
        ("PASS\n[[pass.draw]]\nsamples = 4", 5, "unknown key `samples`"),
        ("PASS\ncull = 'bakc'", 4, "did you mean `back`?"),
        ("PASS\ndepth = { compair = 'less' }", 4, "did you mean `compare`?"),
        ("PASS\nformat = 'rgba16ff'", 4, "did you mean `rgba16f`?"),
        ("PASS\nvertices = 7", 4, "only 6 vertices"),
        ("PASS\nname = '../up'", 4, "only letters"),
        ("PASS\nvariant = 'FOG'", 4, "only a `.shader` file"),
        ("PASS\nattributes.a = 'uvs'", 4, "did you mean `uv`?"),
        ("PASS\nbind.t = 'crate.png'", 4, "{ image = \"crate.png\" }"),
        ("PASS\nbind.t = { imgae = 'x.png' }", 4, "did you mean `image`?"),
        ("PASS\nbind.t = { image = 'x.png' }", 4, "relative to the scene file"),
        ("PASS\nname = 'own'\nbind.t = { pass = 'own' }", 5, "no earlier pass"),
        ("PASS\nbind.t = { faces = [{ fill = 1 }] }", 4, "six square faces"),
        ("PASS\nbind.t = { pattern = 'waves', size = [99999, 99999, 99999] }", 4, "the limit of"),
        ("PASS\nbind.b = { type = 'uint', data = [-1] }", 4, "cannot hold -1"),
        ("PASS\nbind.m = { look_at = { eye = [0, 1, 0] } }", 4, "not finite"),
        ("PASS\nbind.c = '#12345'", 4, "a colour such as"),
        ("PASS\n[[expect]]\nat = [0, 0]", 4, "no `value`"),
        ("PASS\n[[expect]]\nat = [0, 0]\nvalue = []", 4, "no `value`"),
        ("PASS\n[[expect]]\nat = [0, 0]\nvalue = 1\nattachment = 'depth'", 4, "no such attachment"),
        ("[[pass]]\nshader = 'a.shader'\nvariant = 'FOGG'", 3, "did you mean `FOG`?"),
        ("[[pass]]\nshader = 'a.shader'\nbatch = 2", 3, "no `batched` twin"),
        ("[[pass]]\nshader = 'a.vert'", 1, "nothing to draw"),
        ("[[pass]]\nshader = 'a.vert'\nmesh = { a = [1, 2], b = [1] }", 3, "has 1 values"),
        ("[[pass]]\nshader = 'a.vert'\nmesh = { a = [1, 2], indices = [0, 2] }", 3, "no vertex 2"),
    ] {
        let error = parse(text).expect_err(text);
        assert_has(&error, &format!("s.toml:{line}: error: "));
        assert_has(&error, part);
    }
}

#[test]
fn huge_and_deep_scenes_are_refused() {
    assert_has(&parse(&format!("PASS\n#{}", " ".repeat(MAX_SCENE_BYTES))).unwrap_err(), "the limit of");
    let copies = format!("PASS\nbind.a = [{}]\n{}", "1,".repeat(20_000), "[[pass.draw]]\n".repeat(1000));
    assert_has(&parse(&copies).unwrap_err(), "draws are past the limit of");
    for deep in [format!("bind.a = {}", "[".repeat(100_000)), format!("bind{} = 1", ".a".repeat(100_000))] {
        assert_has(&parse(&format!("PASS\n{deep}")).unwrap_err(), "limit of 80");
    }
}

#[test]
fn the_shipped_schema_is_current() {
    let is_current = include_str!("../../../docs/scene.schema.json").replace('\r', "") == schema();
    assert!(is_current, "run `shaderproof init --schema > docs/scene.schema.json`");
}
