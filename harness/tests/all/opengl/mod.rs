//! `run --against gl`, on llvmpipe.

mod generated;
mod steps;

use serde_json::Value;
use shaderproof::{Against, Config, Tester};

use crate::support::{Sandbox, assert_has, exited};

/// The emitter gives this limit as the least that both APIs promise, and a driver gives its own.
const UNLIKE: &str = "float(gl_MaxCombinedTextureImageUnits) / 255.0";

/// A project whose `scenes/a.toml` draws a gradient on Vulkan, and another on OpenGL.
fn differing() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.write(
        "scenes/gradient.frag",
        sandbox.read("scenes/gradient.frag").replace("1.0, 1.0)", &format!("{UNLIKE}, 1.0)")),
    );
    sandbox
}

#[test]
fn a_scene_passes_with_no_golden_and_a_wrong_golden_is_not_read() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    assert_has(&sandbox.expect(0, "run --against gl"), ") against llvmpipe");
    sandbox.expect(0, "bless");
    sandbox.gradient_scene("a", 0.9, "");
    sandbox.expect(0, "run --against gl");
    sandbox.expect(1, "run");
}

#[test]
fn a_difference_fails_under_the_names_of_both_and_cannot_be_blessed() {
    let sandbox = differing();
    let output = sandbox.expect(1, "run --against gl --json out.json");
    for part in
        ["color: 128 of 128 pixels differ", "): OpenGL (", "), Vulkan (", "color.opengl.png", "color.vulkan.png"]
    {
        assert_has(&output, part);
    }
    assert!(!output.contains("bless"), "{output}");
    let results: Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    assert_eq!(results["cases"][0]["images"][0]["against"], "gl");
    assert_eq!(results["settings"]["--against"], "gl");
}

#[cfg(unix)]
#[test]
fn the_report_labels_the_two_pictures() {
    let sandbox = differing();
    sandbox.expect(1, "run --against gl --retries 0");
    let mut browser = crate::browser::Browser::open(&sandbox.path("shaderproof-out/index.html"));
    browser.until("document.querySelectorAll('.pane').length === 3");
    assert_eq!(browser.texts(".caption"), ["OpenGL", "Vulkan", "Diff"]);
    assert_eq!(browser.texts(".readout tbody th"), ["OpenGL", "Vulkan", "Difference"]);
}

#[test]
fn an_output_with_no_golden_is_compared_unless_the_scene_says_why_not() {
    let sandbox = differing();
    sandbox.write("scenes/flat.frag", "#version 330\nout vec4 color;\nvoid main() { color = vec4(0.5); }");
    let scene =
        sandbox.read("scenes/a.toml") + "name = 'early'\n[[pass]]\nshader = ['quad.vert', 'flat.frag']\nmesh = 'quad'";
    sandbox.write("scenes/a.toml", &scene);
    assert_has(&sandbox.expect(1, "run --against gl --retries 0"), "early.color: 128 of 128 pixels differ");
    sandbox.write("scenes/a.toml", format!("differs_in_gl.'early.color' = 'it shows a limit'\n{scene}"));
    sandbox.expect(0, "run --against gl");
    sandbox.write("scenes/a.toml", format!("differs_in_gl.'early.colour' = 'it shows a limit'\n{scene}"));
    assert_has(&sandbox.expect(1, "run --against gl"), "no output called `early.colour`");
}

#[test]
fn a_buffer_that_differs_is_named_by_its_member() {
    let sandbox = Sandbox::new();
    let scene = "[buffer.b]\nbytes = 64\n[[pass]]\nshader = 'a.comp'\ndispatch = [1]\nbind.B = { buffer = 'b' }
        [[expect]]\nbuffer = 'b'\nmember = 'count'\nvalue = [3]";
    sandbox.write("a.toml", scene);
    let shader = |value: &str| {
        format!(
            "#version 430\nlayout(local_size_x = 1) in;\nstruct Dot {{ vec2 at; float mass; }};
            layout(std430) buffer B {{ int count; Dot dots[]; }};\nvoid main() {{ count = 3; dots[2].mass = {value}; }}"
        )
    };
    sandbox.write("a.comp", shader("0.25"));
    sandbox.expect(0, "run a.toml --against gl");
    sandbox.write("a.comp", shader(UNLIKE));
    assert_has(
        &sandbox.expect(1, "run a.toml --against gl --retries 0"),
        "`b` differs: `dots[2].mass`, at byte 48, is ",
    );
}

#[test]
fn expectations_still_hold_and_two_blank_pictures_prove_nothing() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("wrong", false);
    sandbox.gradient_scene("blank", 0.5, "cull = 'back'\nfront_face = 'cw'");
    let output = sandbox.expect(1, "run --against gl --retries 0");
    for part in ["at pixel (0, 7)", "the scene checks nothing", "0 passed, 2 failed"] {
        assert_has(&output, part);
    }
}

#[test]
fn a_shader_that_opengl_refuses_fails_at_the_users_line() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    // GLSL 1.10 converts no `int` to a `float`, and the translation, which is 4.50, does.
    sandbox.write("scenes/tint.glsl", "// Halves.\n\nvec4 tint(vec4 color) {\n    return color / 2;\n}\n");
    sandbox.write("scenes/quad.vert", "attribute vec2 aPos;\nvoid main() { gl_Position = vec4(aPos, 0.0, 1.0); }");
    let shader = "#include \"tint.glsl\"\nuniform vec4 uColor;\nvoid main() { gl_FragColor = tint(uColor); }";
    sandbox.write("scenes/gradient.frag", shader);
    sandbox.expect(0, "bless");
    let output = sandbox.expect(1, "run --against gl --retries 0");
    assert_has(&output, "scenes/tint.glsl:4");
    assert_has(&output, "OpenGL refuses this shader: ");
}

#[test]
fn the_vulkan_dialect_is_a_skip() {
    let scenes = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/vulkan");
    let output = Sandbox::new().expect(4, &format!("run '{scenes}' --against gl --out out -v"));
    assert_has(&output, "OpenGL does not run the Vulkan dialect");
}

#[test]
fn no_opengl_is_exit_3_and_doctor_names_the_packages() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    assert_has(&sandbox.expect(0, "doctor"), "for --against gl: llvmpipe");
    for (code, arguments) in [(3, "run --against gl"), (0, "doctor")] {
        let mut command = sandbox.command(arguments);
        command.env("__EGL_VENDOR_LIBRARY_FILENAMES", sandbox.path("no-driver.json"));
        assert_has(&exited(code, command.output().unwrap()), "apt install libegl1 libgl1-mesa-dri");
    }
}

#[test]
fn the_library_compares_too() {
    let sandbox = differing();
    let mut tester = Tester::new(Config { against: Some(Against::Gl), ..Config::default() }).unwrap();
    let run = tester.run(sandbox.path("scenes")).unwrap();
    assert_eq!(run.cases[0].images[0].against, Some(Against::Gl));
    assert!(!run.passed());
    sandbox.write("scenes/gradient.frag", Sandbox::project().read("scenes/gradient.frag"));
    tester.run(sandbox.path("scenes")).unwrap().assert_passed();
}

#[test]
fn generated_programs_draw_the_same_on_both() {
    let sandbox = Sandbox::new();
    // Mesa 22.3 does not list every member of the storage blocks of the last two.
    generated::write(&sandbox.path("scenes"), (0..32).chain([2293, 3467])).unwrap();
    assert_has(&sandbox.expect(0, "run scenes --against gl"), "34 passed, 0 failed, 0 skipped");
}

#[test]
fn the_pixel_position_of_essl_is_high_on_both_sides() {
    let sandbox = Sandbox::project();
    sandbox
        .write("scenes/es.vert", "#version 100\nattribute vec2 aPos;\nvoid main() { gl_Position = vec4(aPos, 0, 1); }");
    let fragment =
        "#version 100\nprecision mediump float;\nvoid main() { gl_FragColor = fract(gl_FragCoord.xyxy * 8.125); }";
    sandbox.write("scenes/es.frag", fragment);
    sandbox.write("scenes/es.toml", "[[pass]]\nshader = ['es.vert', 'es.frag']\nmesh = 'quad'");
    sandbox.expect(0, "run --against gl");
}
