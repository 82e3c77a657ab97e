//! Ways in which a run could end green with nothing shown.

use shaderproof::audit::Auditor;
use shaderproof::harness::Harness;
use shaderproof::scene::Style;
use shaderproof::{Config, Scene, Tester};

use crate::support::{Sandbox, assert_has};

#[test]
fn a_scene_whose_outputs_are_absent_or_unchecked_fails() {
    let sandbox = Sandbox::project();
    sandbox.write("scenes/mute.frag", "#version 330\nvoid main() {}");
    sandbox.write("scenes/mute.toml", "[[pass]]\nshader = ['quad.vert', 'mute.frag']\nmesh = 'quad'");
    sandbox.write("scenes/depth.toml", "[[pass]]\nshader = 'quad.vert'\nmesh = 'quad'\ndepth = true");
    sandbox.gradient_scene("unchecked", 0.5, "target.color.golden = false");
    for (command, summary) in [("run", "0 passed, 3 failed"), ("bless", "3 refused")] {
        let text = sandbox.expect(1, command);
        assert_has(&text, summary);
        assert_has(&text, "the scene checks nothing");
    }
}

#[test]
fn the_library_takes_no_margin_that_admits_any_picture() {
    use shaderproof::{Format, Picture, Tolerance, check_golden};
    let sandbox = Sandbox::project();
    let grey = |level| Picture { width: 1, height: 1, format: Format::RGBA8, texels: vec![level; 4] };
    grey(0).write(&sandbox.path("frame.png")).unwrap();
    let passes = |margin| {
        let tolerance =
            Tolerance { margin: Some(shaderproof::scene::Margin::absolute(margin)), ..Tolerance::default() };
        check_golden(&grey(3), sandbox.path("frame.png"), tolerance).passed()
    };
    assert!(passes(3.0 / 255.0) && !passes(3.0));
}

#[test]
fn the_library_passes_no_empty_scene_or_audit() {
    let (sandbox, config) = (Sandbox::new(), Config { cache: None, ..Config::default() });
    let mut tester = Tester::new(config.clone()).unwrap().saving_to(sandbox.path("out"));
    assert!(!tester.run_scene(&Scene::new(Style::Scene), sandbox.path("goldens")).unwrap().passed());
    let mut harness = Harness::new(&config).unwrap();
    assert!(!Auditor::new(&mut harness).unwrap().programs([]).unwrap().passed());
}

#[test]
#[cfg(feature = "cross")]
fn a_picture_drawn_from_a_translation_is_not_accepted() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    assert!(!sandbox.expect(1, "run --via hlsl").contains("to accept"));
    // It names the device only if it has to draw.
    assert_has(&sandbox.expect(0, "bless"), "device: ");
}

#[test]
fn a_picture_drawn_with_other_flags_is_not_accepted() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.write("common/empty.glsl", "");
    assert_has(&sandbox.expect(1, "run -D X -D A=2 -I common"), " -I common");
    for flags in ["-D X -D A=3 -I common", "-D X -D A=2", "-D X -D A=2 -I common --dialect gl"] {
        assert_has(&sandbox.expect(1, &format!("bless {flags}")), "drawn with other shader flags");
    }
    assert_has(&sandbox.expect(0, "bless -D A=2 -D X=1 -I ./common/"), "1 blessed");
    sandbox.gradient_scene("b", 0.5, "");
    sandbox.expect(1, "run -I common");
    assert_has(&sandbox.expect(1, "bless"), "drawn with other shader flags");
}

#[test]
fn a_merge_that_fails_leaves_no_older_verdict() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    sandbox.expect(0, "run --out all --junit junit.xml --json all.json");
    sandbox.expect(1, "report all all.json --out all --json all.json");
    sandbox.expect(0, "report all.json --out all --json all.json");
    sandbox.expect(1, "report lost --out all --junit junit.xml --json all.json");
    for file in ["all/results.json", "junit.xml", "all.json"] {
        assert!(!sandbox.path(file).exists(), "{file}");
    }
}

#[test]
#[cfg(unix)]
fn a_run_that_is_killed_leaves_no_older_verdict() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    sandbox.expect(0, "run --junit junit.xml --json all.json");
    sandbox.slow_scene();
    let run = crate::support::Running::start(sandbox.command("run --junit junit.xml --json all.json"));
    run.until("device: ");
    drop(run);
    assert_has(&sandbox.expect(1, "report"), "results.json: error: cannot read it");
    assert!(!sandbox.path("junit.xml").exists() && !sandbox.path("all.json").exists());
}

#[test]
#[cfg(unix)]
fn a_broken_link_to_a_folder_is_an_error_and_an_editors_lock_is_none() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    std::os::unix::fs::symlink("someone.1234", sandbox.path("scenes/.#a.toml")).unwrap();
    assert_eq!(sandbox.expect(0, "run --list"), "scenes/a.toml\n");
    std::os::unix::fs::symlink("../suite", sandbox.path("scenes/more")).unwrap();
    assert_has(&sandbox.expect(2, "run"), "more: error: this link leads nowhere");
}

#[test]
fn a_tolerance_that_admits_any_picture_is_refused() {
    let sandbox = Sandbox::project();
    for (tolerance, fault) in [("{ pixels = 128 }", "128 pixels may differ"), ("{ relative = 5 }", "0.05 for 5%")] {
        sandbox.gradient_scene("a", 0.5, &format!("tolerance = {tolerance}"));
        assert_has(&sandbox.expect(1, "bless"), fault);
    }
    sandbox.gradient_scene("a", 0.5, "tolerance = { pixels = 127 }");
    sandbox.expect(0, "bless");
    let compare = "compare golden-images/a/color.png golden-images/a/color.png";
    sandbox.expect(0, &format!("{compare} --tolerance 3/255"));
    for flags in ["--tolerance 3", "--tolerance 0 --relative 1", "--flip 2", "--pixels 128"] {
        sandbox.expect(1, &format!("{compare} {flags}"));
    }
}

#[test]
fn a_value_is_not_clamped_or_a_stream_hidden_in_silence() {
    let sandbox = Sandbox::project();
    for (keys, fault) in [
        ("[texture.t]\nfill = [4, 2, 0.5]", "cannot hold 4"),
        ("[texture.t]\ntexels = [[0, -1]]", "cannot hold -1"),
        ("[texture.t]\npattern = 'checker'\ncolors = [1e6]\nformat = 'r16f'", "cannot hold 1000000"),
        ("[texture.t]\nfill = 0.5\nformat = 'r8ui'", "cannot hold 0.5"),
        ("instances.k = { format = 'r8', data = [1.4] }", "cannot hold 1.4"),
        ("instances.position = [[0, 0]]", "a stream called `position` too"),
    ] {
        sandbox.gradient_scene("a", 0.5, keys);
        assert_has(&sandbox.expect(1, "bless"), fault);
    }
}

#[test]
fn a_matrix_that_opengl_would_derive_does_not_stay_the_identity() {
    let sandbox = Sandbox::project();
    let vertex = "void main() {
        gl_FrontColor = vec4(gl_NormalMatrix * gl_Normal, 1.0);
        gl_Position = gl_ProjectionMatrix * gl_ModelViewMatrix * gl_Vertex;
    }";
    sandbox.write("scenes/old.vert", vertex);
    sandbox.write("scenes/old.frag", "void main() { gl_FragColor = gl_Color; }");
    let scene = "[[pass]]\nshader = ['old.vert', 'old.frag']\nmesh = 'cube'
attributes = { gl_Vertex = 'position', gl_Normal = 'normal' }\nbind.gl_ModelViewMatrix = { rotate = 30, scale = 0.5 }";
    sandbox.write("scenes/old.toml", scene);
    assert_has(&sandbox.expect(1, "bless"), "reads `gl_NormalMatrix`, which nothing sets");
    sandbox.write("scenes/old.toml", format!("{scene}\nbind.gl_NormalMatrix = {{ rotate = 30, scale = 2 }}"));
    sandbox.expect(0, "bless");
}
