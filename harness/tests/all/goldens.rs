//! `run` against goldens, and `bless`.

use std::fs;
use std::process::Command;

use shaderproof::Picture;

use crate::support::{Sandbox, assert_has, exited};

const GOLDEN: &str = "golden-images/a/color.png";

/// A project whose scene `a` has its golden.
fn blessed(more: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, more);
    sandbox.expect(0, "bless");
    sandbox
}

fn edit_golden(sandbox: &Sandbox, edit: impl FnOnce(&mut Picture)) {
    let mut picture = Picture::read(&sandbox.path(GOLDEN)).unwrap();
    edit(&mut picture);
    picture.write(&sandbox.path(GOLDEN)).unwrap();
}

#[test]
fn a_missing_golden_fails_until_the_printed_command_accepts_it() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("it's $(x) é", 0.5, "");
    let text = sandbox.expect(1, "run --out 'my out'");
    assert!(text.starts_with("device: ") && text.ends_with("0 passed, 1 failed, 0 skipped\n"), "{text}");
    assert_has(&text, "color: there is no golden");
    assert!(!sandbox.path("golden-images").exists());

    let command = text.lines().find_map(|line| line.trim().strip_prefix("to accept: shaderproof ")).unwrap();
    let text = sandbox.expect(0, command);
    assert!(!text.contains("device"), "a saved render needs no device: {text}");
    assert!(sandbox.expect(0, "run --out 'my out'").ends_with("1 passed, 0 failed, 0 skipped\n"));
    assert!(!sandbox.path("my out/images").exists(), "a passing case leaves no pictures");
}

#[test]
fn one_wrong_pixel_fails_and_so_does_alpha_alone() {
    for channel in [1, 3] {
        let sandbox = blessed("");
        edit_golden(&sandbox, |picture| picture.texels[(2 * 16 + 5) * 4 + channel] -= 3);
        let text = sandbox.expect(1, "run");
        assert_has(&text, "1 of 128 pixels differ, 1 by more than 2/255");
        assert_has(&text, "the worst pixel is (5, 2)");
        let diff = Picture::read(&sandbox.path("shaderproof-out/images/scenes/a.toml/color.diff.png")).unwrap();
        let marked: Vec<_> = (0..128).filter(|at| diff.texels[at * 4] == 255).collect();
        assert_eq!(marked, [2 * 16 + 5]);

        sandbox.write("scenes/a.toml", format!("tolerance = \"3/255\"\n{}", sandbox.read("scenes/a.toml")));
        sandbox.expect(0, "run");
    }
}

#[test]
fn a_wider_tolerance_is_offered_only_for_a_golden_from_another_device() {
    let sandbox = blessed("");
    let first = fs::read(sandbox.path(GOLDEN)).unwrap();
    fs::remove_file(sandbox.path(GOLDEN)).unwrap();
    sandbox.expect(0, "bless");
    assert!(first == fs::read(sandbox.path(GOLDEN)).unwrap(), "one device blesses the same bytes each time");
    let reader = png::Decoder::new(std::io::Cursor::new(&first)).read_info().unwrap();
    let recorded = reader.info().uncompressed_latin1_text.iter().find(|it| it.keyword == "shaderproof-device").unwrap();

    let mut picture = Picture::read(&sandbox.path(GOLDEN)).unwrap();
    picture.texels[3] -= 3;
    for (device, is_offered) in [(Some(recorded.text.as_str()), false), (None, false), (Some("Voodoo 2, 1.0"), true)] {
        let mut encoder = png::Encoder::new(fs::File::create(sandbox.path(GOLDEN)).unwrap(), 16, 8);
        encoder.set_color(png::ColorType::Rgba);
        if let Some(device) = device {
            encoder.add_text_chunk("shaderproof-device".into(), device.into()).unwrap();
        }
        encoder.write_header().unwrap().write_image_data(&picture.texels).unwrap();
        let text = sandbox.expect(1, "run");
        assert_eq!(text.contains("it would pass with tolerance = \"3/255\""), is_offered, "{text}");
        assert_eq!(text.contains("another device or driver: Voodoo 2, 1.0"), is_offered, "{text}");
    }
}

#[test]
fn a_change_of_size_or_format_fails() {
    let sandbox = blessed("");
    sandbox.write("scenes/a.toml", sandbox.read("scenes/a.toml").replace("[16, 8]", "[8, 16]"));
    assert_has(&sandbox.expect(1, "run"), "the size changed from 16x8 to 8x16");
    for format in ["B8G8R8A8_UNORM", "R16G16B16A16_UNORM", "R16G16B16A16_SFLOAT"] {
        sandbox.gradient_scene("a", 0.5, &format!("target.color.format = '{format}'"));
        assert_has(&sandbox.expect(1, "run"), &format!("the format changed from R8G8B8A8_UNORM to {format}"));
    }
    sandbox.expect(0, "bless");
    assert!(sandbox.path("golden-images/a/color.exr").exists() && !sandbox.path(GOLDEN).exists());
    sandbox.expect(0, "run");
}

#[test]
fn a_golden_that_an_optimiser_saved_still_passes() {
    for (format, variants) in [
        ("R8G8B8A8_UNORM", &["PNG8:", "PNG24:", "PNG64:", "-interlace PNG PNG32:"][..]),
        ("R8_UNORM", &["PNG8:", "PNG24:"]),
        ("R16G16_UNORM", &["-interlace PNG PNG64:"]),
    ] {
        let sandbox = blessed(&format!("target.color.format = '{format}'"));
        fs::copy(sandbox.path(GOLDEN), sandbox.path("first.png")).unwrap();
        for variant in variants {
            let arguments = format!("first.png -strip {variant}{GOLDEN}");
            exited(
                0,
                Command::new("convert").args(arguments.split(' ')).current_dir(sandbox.path("")).output().unwrap(),
            );
            assert!(!String::from_utf8_lossy(&fs::read(sandbox.path(GOLDEN)).unwrap()).contains("shaderproof"));
            sandbox.expect(0, "run");
        }
        // Even with its tag gone, the golden is not one of another depth.
        let other = if format == "R16G16_UNORM" { "R8G8_UNORM" } else { "R16G16B16A16_UNORM" };
        sandbox.gradient_scene("a", 0.5, &format!("target.color.format = '{other}'"));
        assert_has(&sandbox.expect(1, "run"), "the format changed");
    }
}

#[test]
fn a_pointer_or_a_damaged_file_in_a_goldens_place_says_so() {
    let sandbox = blessed("");
    let whole = fs::read(sandbox.path(GOLDEN)).unwrap();
    sandbox.write(GOLDEN, &whole[..whole.len() - 20]);
    assert_has(&sandbox.expect(1, "run"), "the golden is unusable");
    sandbox.write(GOLDEN, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    assert_has(&sandbox.expect(1, "run"), "Git LFS pointer");
}

#[test]
fn bless_refuses_a_render_whose_files_or_golden_have_changed() {
    let sandbox = blessed("");
    sandbox.write("scenes/part.glsl", "const float PART = 1.0;\n");
    let shader = sandbox.read("scenes/gradient.frag").replace("uniform", "#include \"part.glsl\"\nuniform");
    sandbox.write("scenes/gradient.frag", shader);
    sandbox.gradient_scene("a", 0.9, "");
    let before = fs::read(sandbox.path(GOLDEN)).unwrap();
    for file in ["scenes/a.toml", "scenes/gradient.frag", "scenes/part.glsl", "shaderproof.toml"] {
        sandbox.expect(1, "run");
        sandbox.write(file, sandbox.read(file) + "\n");
        assert_has(&sandbox.expect(1, "bless"), &format!("stale: {file} has changed"));
        assert_eq!(fs::read(sandbox.path(GOLDEN)).unwrap(), before);
    }
    sandbox.expect(1, "run");
    edit_golden(&sandbox, |picture| picture.texels[0] = 99);
    assert_has(&sandbox.expect(1, "bless"), &format!("stale: {GOLDEN} has changed"));
}

#[test]
fn bless_refuses_failed_expectations_and_nan() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "[[expect]]\noutput = 'color'\nat = [0, 0]\nvalue = [1.0, 0.0, 0.0, 0.0]");
    assert_has(&sandbox.expect(1, "bless"), "refused scenes/a.toml");
    assert!(!sandbox.expect(1, "run").contains("to accept"));
    assert_has(&sandbox.expect(1, "bless"), "it fails for more than its goldens");

    sandbox.gradient_scene("a", 0.5, "target.color.format = 'R32G32B32A32_SFLOAT'");
    sandbox.write("scenes/a.toml", sandbox.read("scenes/a.toml").replace("0.5", "nan"));
    assert_has(&sandbox.expect(1, "bless --unseen"), "has NaN in 128 pixels");
    assert!(!sandbox.path("golden-images").exists());
}

/// A limit on file size kills the process in the middle of a write, or else fails it as a full disk does.
#[cfg(unix)]
#[test]
fn a_bless_that_is_killed_or_finds_the_disk_full_loses_nothing() {
    let sandbox = blessed("");
    let before = fs::read(sandbox.path(GOLDEN)).unwrap();
    sandbox.gradient_scene("a", 0.9, "");
    sandbox.expect(1, "run");
    for (trap, code) in [("", None), ("trap '' XFSZ;", Some(1))] {
        let script = format!("{trap} ulimit -c 0; ulimit -f 0; exec \"$0\" bless");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_shaderproof")]).current_dir(sandbox.path(""));
        assert_eq!(shell.output().unwrap().status.code(), code);
        assert_eq!(fs::read(sandbox.path(GOLDEN)).unwrap(), before);
    }
    assert!(!sandbox.expect(0, "bless").contains("device"), "the saved render is still there");
    sandbox.expect(0, "run");
}

#[test]
fn bless_leaves_a_golden_that_passes_alone() {
    let sandbox = blessed("");
    edit_golden(&sandbox, |picture| picture.texels[0] += 1);
    let before = fs::read(sandbox.path(GOLDEN)).unwrap();
    assert_has(&sandbox.expect(0, "bless"), "0 blessed, 1 unchanged");
    assert_eq!(fs::read(sandbox.path(GOLDEN)).unwrap(), before);
}

#[test]
fn a_devices_own_golden_goes_before_the_common_one() {
    let sandbox = blessed("");
    let common = fs::read(sandbox.path(GOLDEN)).unwrap();
    sandbox.gradient_scene("a", 0.9, "");
    sandbox.expect(1, "run");
    sandbox.expect(1, "bless --for-device=no-such-card");
    let text = sandbox.expect(0, "bless --for-device");
    let own = text.lines().find_map(|line| line.strip_prefix("wrote ")).unwrap();
    assert!(own.starts_with("golden-images/a/color@"), "{own}");
    assert_eq!(fs::read(sandbox.path(GOLDEN)).unwrap(), common);
    sandbox.expect(0, "run");

    fs::rename(sandbox.path(own), sandbox.path("golden-images/a/color@another-card.png")).unwrap();
    assert!(!sandbox.expect(1, "run").contains("orphan"));
}

#[test]
fn orphans_are_reported_and_removed_only_on_request() {
    let sandbox = blessed("");
    let golden = fs::read(sandbox.path(GOLDEN)).unwrap();
    let orphans = ["golden-images/a/old.png", "golden-images/gone/deep/color.png"];
    orphans.iter().for_each(|orphan| sandbox.write(orphan, &golden));
    sandbox.write("golden-images/a/notes.txt", "mine");
    image::RgbImage::new(1, 1).save(sandbox.path("golden-images/a/sketch.png")).unwrap();
    for (code, command) in [(1, "run"), (0, "bless")] {
        let text = sandbox.expect(code, command);
        orphans.iter().for_each(|orphan| assert_has(&text, &format!("orphaned golden: {orphan}")));
    }
    // A scene that was not asked for, or does not load, keeps its goldens.
    sandbox.write("scenes/b.toml", "broken");
    sandbox.write("elsewhere.TOML", "broken");
    let kept = ["golden-images/b/color.png", "golden-images/elsewhere/color.png"];
    kept.iter().for_each(|path| sandbox.write(path, &golden));

    assert_has(&sandbox.expect(1, "bless --prune"), "sketch.png: error: kept");
    assert!(!sandbox.path(orphans[0]).exists() && !sandbox.path("golden-images/gone").exists());
    for path in [GOLDEN, "golden-images/a/notes.txt", "golden-images/a/sketch.png", kept[0], kept[1]] {
        assert!(sandbox.path(path).exists(), "{path}");
    }
}

#[test]
fn commands_work_from_any_folder_and_before_there_is_a_project() {
    let sandbox = Sandbox::project();
    fs::remove_file(sandbox.path("shaderproof.toml")).unwrap();
    ["..", "a", "b"].iter().for_each(|name| sandbox.gradient_scene(name, 0.5, ""));
    assert_eq!(sandbox.expect(0, "run --list"), "a.toml\nb.toml\n");
    sandbox.expect(1, "run");
    for scene in ["a", "b"] {
        assert!(
            !sandbox.expect(0, &format!("bless scenes/{scene}.toml")).contains("device"),
            "its saved render is lost"
        );
    }
    sandbox.expect(0, "bless scenes/...toml");
    assert!(sandbox.path(GOLDEN).exists() && sandbox.path("golden-images/%2E%2E/color.png").exists());
    for arguments in ["run", "run a.toml", "run ../scenes/. a.toml"] {
        let output = sandbox.command(arguments).current_dir(sandbox.path("scenes")).output().unwrap();
        assert_has(&exited(0, output), " scenes/a.toml ");
    }
}

/// Two outputs from two textures and a block, each told apart by its value.
#[test]
fn swapped_samplers_swapped_outputs_and_a_shifted_offset_all_fail() {
    let sandbox = Sandbox::project();
    let shader = "#version 450
        layout(set = 0, binding = 0) uniform sampler2D uFirst;
        layout(set = 0, binding = 1) uniform sampler2D uSecond;
        layout(set = 0, binding = 2) uniform Levels { layout(offset = 0) float level; };
        layout(location = 0) out vec4 near;
        layout(location = 1) out vec4 far;
        void main() { near = texture(uFirst, vec2(0.5)) * level; far = texture(uSecond, vec2(0.5)); }";
    let scene = "size = [4, 4]
        [buffer.levels]
        type = 'float'
        data = [0.5, 0.25, 0.0, 0.0]
        [[pass]]
        shader = ['vulkan.vert', 'two.frag']
        mesh = 'quad'
        bind.uFirst = { image = 'red.png' }
        bind.uSecond = { image = 'green.png' }
        bind.Levels = { buffer = 'levels' }";
    sandbox
        .write("scenes/vulkan.vert", sandbox.read("scenes/quad.vert").replace("330\n", "450\nlayout(location = 0) "));
    for (name, color) in [("red", [255, 0, 0]), ("green", [0, 255, 0])] {
        image::RgbImage::from_pixel(1, 1, image::Rgb(color)).save(sandbox.path(format!("scenes/{name}.png"))).unwrap();
    }
    let run = |code, command, shader: &str, scene: &str| {
        sandbox.write("scenes/two.frag", shader);
        sandbox.write("scenes/two.toml", scene);
        sandbox.expect(code, command)
    };
    let swapped = |text: &str, a: &str, b: &str| text.replacen(a, "\0", 1).replacen(b, a, 1).replace('\0', b);
    run(0, "bless", shader, scene);
    for (shader, scene, outputs) in [
        (shader.into(), swapped(scene, "red", "green"), 2),
        (swapped(shader, "near =", "far ="), scene.into(), 2),
        (shader.replace("offset = 0", "offset = 4"), scene.into(), 1),
    ] {
        assert_eq!(run(1, "run", &shader, &scene).matches("16 of 16 pixels differ").count(), outputs);
    }
    // The layout follows the reflection, so other numbers for the same names change nothing.
    run(0, "run", &swapped(&swapped(shader, "binding = 0", "binding = 1"), "location = 0", "location = 1"), scene);
}

#[test]
fn goldens_whose_names_differ_only_in_case_are_refused() {
    let sandbox = Sandbox::project();
    let two = sandbox.read("scenes/gradient.frag").replace("out vec4 color", "out vec4 color, Color");
    sandbox.write("scenes/gradient.frag", two.replace("color =", "Color = color ="));
    sandbox.gradient_scene("two", 0.5, "");
    assert_has(&sandbox.expect(1, "bless"), "would share the golden `Color`");
}

#[test]
fn a_copy_outside_the_scenes_folder_does_not_replace_the_goldens_of_its_namesake() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.write("a.toml", sandbox.read("scenes/a.toml"));
    sandbox.expect(0, "bless");
    assert_has(&sandbox.expect(2, "bless a.toml"), "would share the goldens");
}
