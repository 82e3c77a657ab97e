//! `run --watch`.

use shaderproof::{Format, Picture};

use crate::support::{Running, Sandbox, assert_has};

const TEXTURED: &str = "#version 330
#include \"../lib/shade.glsl\"
uniform sampler2D uImage;
out vec4 color;
void main() { color = SHADE * texture(uImage, vec2(0.5)); }
";

fn write_texture(sandbox: &Sandbox, name: &str, level: u8) {
    Picture { width: 1, height: 1, format: Format::RGBA8, texels: vec![level; 4] }.write(&sandbox.path(name)).unwrap();
}

/// The cases that the next round ran, with their statuses, and then its summary.
#[track_caller]
fn round(watch: &Running) -> Vec<String> {
    let text = watch.until("watching for saves");
    let ran = text.lines().filter_map(|line| line.strip_suffix(" s)")?.split_once(".toml ("));
    let mut lines: Vec<_> = ran.map(|(start, _)| start.replace("    scenes/", " ")).collect();
    lines.sort();
    lines.extend(text.lines().filter(|line| line.ends_with(" skipped")).map(str::to_owned));
    lines
}

#[test]
fn a_save_reruns_only_the_scenes_that_it_affects() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.write("scenes/textured.frag", TEXTURED);
    sandbox.write("lib/shade.glsl", "#define SHADE 1.0\n");
    write_texture(&sandbox, "art/dot.png", 200);
    let scene = "size = [4, 4]\n[[pass]]\nshader = ['quad.vert', 'textured.frag']\nmesh = 'quad'\nbind.uImage = { image = '../art/dot.png' }\n";
    sandbox.write("scenes/b.toml", scene);
    sandbox.expect(0, "bless");
    let (all_pass, one_fails) = ("2 passed, 0 failed, 0 skipped", "1 passed, 1 failed, 0 skipped");

    let watch = Running::start(sandbox.command("run --watch"));
    assert_eq!(round(&watch), ["Pass a", "Pass b", all_pass]);
    sandbox.save("scenes/notes.txt", "no scene reads this");
    sandbox.save("lib/shade.glsl", "#define SHADE 0.5\n");
    assert_eq!(round(&watch), ["Fail b", one_fails]);
    assert_eq!(sandbox.statuses("shaderproof-out"), ["a,Pass", "b,Fail"]);
    assert_has(&sandbox.read("shaderproof-out/index.html"), "shaderproof bless scenes/b.toml");
    sandbox.save("lib/shade.glsl", "#define SHADE 1.0\n");
    assert_eq!(round(&watch), ["Pass b", all_pass]);
    write_texture(&sandbox, "art/dot.png", 100);
    assert_eq!(round(&watch), ["Fail b", one_fails]);
    write_texture(&sandbox, "golden-images/b/color.png", 100);
    assert_eq!(round(&watch), ["Fail b", one_fails]);
    sandbox.save("scenes/quad.vert", sandbox.read("scenes/quad.vert") + "// shared\n");
    assert_eq!(round(&watch), ["Fail b", "Pass a", one_fails]);

    // A scene in a new folder, whose shader does not exist yet.
    sandbox.save("scenes/new/c.toml", "[[pass]]\nshader = ['../quad.vert', 'c.frag']\nmesh = 'quad'\n");
    assert_eq!(round(&watch), ["Fail new/c", "1 passed, 2 failed, 0 skipped"]);
    sandbox.save("scenes/gradient.frag", sandbox.read("scenes/gradient.frag") + "// only a\n");
    assert_eq!(round(&watch), ["Pass a", "1 passed, 2 failed, 0 skipped"]);
    sandbox.save("scenes/new/c.frag", "#version 330\nout vec4 color;\nvoid main() { color = vec4(1.0); }\n");
    assert_has(&watch.until("watching for saves"), "there is no golden");
    std::fs::rename(sandbox.path("scenes/new"), sandbox.path("gone")).unwrap();
    assert_eq!(round(&watch), [one_fails]);

    watch.terminate();
    assert_has(&watch.ends(130), "interrupted");
}
