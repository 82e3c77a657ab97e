//! The default tolerances notice an object that is no longer drawn.

use std::path::Path;

use shaderproof::harness::Harness;
use shaderproof::scene::{Rect, Step};
use shaderproof::{Config, check_golden, formats};

use crate::support::{Sandbox, assert_has};

#[test]
fn every_visible_draw_of_every_reference_scene_is_missed() {
    let sandbox = Sandbox::project();
    let mut harness = Harness::new(&Config::default()).unwrap();
    let mut missed = 0;
    for file in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes")).sort_by_file_name() {
        let path = file.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        // What is only a base for others, or needs what the device lacks, has no pictures.
        let Ok(scene) = formats::load(&path, &Default::default()) else { continue };
        let Ok(whole) = harness.execute(&scene) else { continue };
        for at in 0..scene.steps.len() {
            let mut edited = scene.clone();
            let Step::Draw(draw) = &mut edited.steps[at].value else { continue };
            // Unlike a step that is taken out, this leaves the draw's targets in being.
            draw.scissor = Some(Rect { x: 0, y: 0, width: 0, height: 0 });
            let without = harness.execute(&edited).unwrap();
            let mut changed = whole.captures.iter().zip(&without.captures).filter(|(a, b)| a.picture != b.picture);
            let is_visible = changed.clone().next().is_some();
            let is_noticed = !without.failures.is_empty()
                || changed.any(|(golden, actual)| {
                    let file = sandbox.path("golden").with_extension(golden.picture.extension());
                    golden.picture.write(&file).unwrap();
                    !check_golden(&actual.picture, file, actual.tolerance).passed()
                });
            assert!(is_noticed || !is_visible, "{}", scene.steps[at].span.error("no check misses this draw"));
            missed += usize::from(is_noticed);
        }
    }
    assert!(missed >= 100, "only {missed} draws were tried");
}

#[test]
fn a_distant_sphere_is_missed_by_a_depth_golden_and_by_an_expectation() {
    let sandbox = Sandbox::project();
    sandbox.write("scenes/d.frag", "#version 330\nvoid main() {}\n");
    sandbox.write(
        "scenes/d.vert",
        "#version 330\nin vec3 position;\nuniform mat4 g_ViewMatrix, g_ProjMatrix;\n\
         void main() { gl_Position = g_ProjMatrix * g_ViewMatrix * vec4(9.0 * position, 1.0); }\n",
    );
    let write = |more: &str| {
        let pass = "size = [32, 32]\ncamera.eye = [0, 0, 59]\n[[pass]]\nshader = ['d.vert', 'd.frag']\n\
                    mesh = 'sphere'\ndepth = true";
        for format in ["d16_unorm", "d32_sfloat"] {
            let pass = format!("{pass}\ndepth_format = '{format}'\n{more}");
            sandbox.write(&format!("scenes/golden-{format}.toml"), format!("{pass}\ngolden_attachments = ['depth']"));
            // At 50 units, between planes at 0.1 and 100.
            let expect = "[[expect]]\nattachment = 'depth'\nat = [16, 16]\nvalue = [0.999]";
            sandbox.write(&format!("scenes/expect-{format}.toml"), format!("{pass}\n{expect}"));
        }
    };
    write("");
    sandbox.expect(0, "bless");
    sandbox.expect(0, "run");
    write("cull = 'both'");
    let text = sandbox.expect(1, "run");
    assert_has(&text, "0 passed, 4 failed");
    assert_has(&text, "by more than the default for what the golden holds");
}

#[test]
fn zero_does_not_meet_a_small_expected_value() {
    let sandbox = Sandbox::project();
    for (blue, code) in [(0.00054, 0), (0.0, 1)] {
        for format in ["rgba16", "rgba16f"] {
            let expect = "golden = false\n[[expect]]\nat = [0, 7]\nvalue = [0.031, 0.063, 0.0005]";
            sandbox.gradient_scene(format, blue, &format!("format = '{format}'\n{expect}"));
        }
        sandbox.write(
            "scenes/none.comp",
            "#version 450\nlayout(set = 0, binding = 0) buffer B { float x; };\nvoid main() { x *= 2.0; }\n",
        );
        sandbox.write(
            "scenes/buffer.toml",
            format!(
                "buffer.b = {{ type = 'float', data = [{blue:?}] }}\n[[pass]]\nshader = 'none.comp'\ndispatch = [1]\n\
                 bind.B.buffer = 'b'\n[[expect]]\nbuffer = 'b'\ntype = 'float'\nvalue = [0.0009]"
            ),
        );
        assert_has(&sandbox.expect(code, "run"), if code == 0 { "3 passed" } else { "3 failed" });
    }
}
