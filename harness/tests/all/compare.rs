//! `compare`, and the library's entry points for tests.

use std::panic::catch_unwind;

use exr::prelude::{
    AnyChannel, AnyChannels, Encoding, FlatSamples, Image, ImageAttributes, IntegerBounds, Layer, LayerAttributes,
    WritableImage,
};
use image::{Rgb, RgbImage};
use shaderproof::formats::toml::parse_str;
use shaderproof::results::{RunResult, Status};
use shaderproof::{Config, Format, Picture, Tester, Tolerance, assert_golden, assert_scenes, check_golden};

use crate::support::{Sandbox, assert_has, exited};

/// Saves a 40 by 30 ramp whose pixel (7, 3) is this much brighter.
fn ramp(sandbox: &Sandbox, name: &str, speck: u8) {
    sandbox.write(name, "");
    let pixel = |x, y| Rgb([x as u8 * 4, y as u8 * 4, 100 + if (x, y) == (7, 3) { speck } else { 0 }]);
    RgbImage::from_fn(40, 30, pixel).save(sandbox.path(name)).unwrap();
}

#[test]
fn two_files_get_the_verdicts_of_a_golden() {
    let sandbox = Sandbox::new();
    [("a.png", 0), ("near.png", 2), ("far.png", 9)].iter().for_each(|&(name, speck)| ramp(&sandbox, name, speck));
    for arguments in ["a.png", "near.png", "far.png --tolerance 9/255", "far.png --pixels 1", "far.png --flip 0.01"] {
        sandbox.expect(0, &format!("compare a.png {arguments}"));
    }
    assert_has(&sandbox.expect(1, "compare a.png far.png"), "the worst pixel is (7, 3)");
    assert_has(&sandbox.expect(1, "compare a.png far.png --flip 0"), "mean FLIP error");
    sandbox.expect(1, "compare a.png near.png --tolerance 0");
    sandbox.write("junk.png", "the same on both sides");
    sandbox.expect(1, "compare junk.png junk.png");
    for arguments in ["a.png absent.png", "a.png .", "a.png a.png --tolerance nan"] {
        sandbox.expect(2, &format!("compare {arguments}"));
    }
}

#[test]
fn folders_are_paired_by_name_and_a_file_on_one_side_fails() {
    let sandbox = Sandbox::new();
    for (name, speck) in [
        ("a/same.png", 0),
        ("b/same.png", 1),
        ("a/x/far.PNG", 0),
        ("b/x/far.PNG", 50),
        ("a/lost.png", 0),
        ("b/new.png", 0),
    ] {
        ramp(&sandbox, name, speck);
    }
    assert!(sandbox.expect(1, "compare a b --out out").ends_with("1 passed, 3 failed, 0 skipped\n"));
    assert_eq!(sandbox.statuses("out"), ["lost.png,Fail", "new.png,Fail", "same.png,Pass", "x/far.PNG,Fail"]);
    assert!(sandbox.path("out/images/x/far.PNG/image.diff.png").exists());
    sandbox.write("c/notes.txt", "");
    sandbox.expect(4, "compare c c");
}

#[test]
fn a_plain_file_takes_the_format_of_a_tagged_one() {
    let sandbox = Sandbox::new();
    ramp(&sandbox, "plain.png", 0);
    let format = Format::try_from("R8G8B8A8_SRGB".to_owned()).unwrap();
    Picture { format, ..Picture::read(&sandbox.path("plain.png")).unwrap() }
        .write(&sandbox.path("tagged.png"))
        .unwrap();
    sandbox.expect(0, "compare plain.png tagged.png");
    sandbox.expect(0, "compare tagged.png plain.png");
}

/// The name of a part, and the value of each of its channels.
pub type Part<'a> = (&'a str, &'a [(&'a str, f32)]);

/// Saves an OpenEXR file that shows 8 by 8 pixels, and has 4 by 4 of data from `corner`.
pub fn exr(sandbox: &Sandbox, name: &str, corner: i32, parts: &[Part]) {
    let layer = |&(name, channels): &Part| {
        let channels = channels.iter().map(|&(name, value)| AnyChannel::new(name, FlatSamples::F32(vec![value; 16])));
        let attributes = LayerAttributes::named(name).with_position((corner, corner).into());
        Layer::new((4, 4), attributes, Encoding::FAST_LOSSLESS, AnyChannels::sort(channels.collect()))
    };
    let display = ImageAttributes::new(IntegerBounds::from_dimensions((8, 8)));
    let image = Image::from_layers(display, parts.iter().map(layer).collect::<Vec<_>>());
    sandbox.write(name, "");
    image.write().non_parallel().to_file(sandbox.path(name)).unwrap();
}

#[test]
fn every_part_channel_and_window_of_an_exr_is_judged() {
    let sandbox = Sandbox::new();
    let save = |name, corner, [z, normal, glow]: [f32; 3]| {
        let beauty = [("R", 0.5), ("G", 0.5), ("B", 0.5), ("Z", z), ("normal.X", 0.0), ("normal.Y", normal)];
        exr(&sandbox, name, corner, &[("beauty", &beauty), ("glow", &[("R", glow)])]);
    };
    // The data lies partly outside what is shown.
    save("a.exr", 6, [1.0; 3]);
    save("near.exr", 6, [1.0001; 3]);
    sandbox.expect(0, "compare a.exr near.exr");
    for (corner, values, words) in [
        (6, [9.0, 1.0, 1.0], "beauty.Z: 16 of 16 pixels differ"),
        (6, [1.0, -1.0, 1.0], "beauty.normal.Y: 16 of 16"),
        (6, [1.0, 1.0, 9.0], "glow: 16 of 16"),
        (2, [1.0; 3], "changed from data of 4x4 at (6, 6) in a display of 8x8 at (0, 0) to data of 4x4 at (2, 2)"),
    ] {
        save("b.exr", corner, values);
        assert_has(&sandbox.expect(1, "compare a.exr b.exr"), words);
    }
    save("b.exr", 6, [1.01, 1.0, 1.0]);
    assert_has(&sandbox.expect(1, "compare a.exr b.exr --flip 0.1"), "beauty.Z: 16 of 16");
    save("nan.exr", 6, [f32::NAN, 1.0, 1.0]);
    sandbox.expect(1, "compare nan.exr nan.exr");
    exr(&sandbox, "less.exr", 6, &[("beauty", &[("R", 0.5), ("G", 0.5), ("B", 0.5)])]);
    assert_has(&sandbox.expect(1, "compare a.exr less.exr"), "glow] to [image]");
}

#[test]
fn a_large_pair_is_judged_to_its_last_pixel_and_its_last_byte() {
    let sandbox = Sandbox::new();
    for (name, last) in [("a.png", 0), ("near.png", 2), ("far.png", 3)] {
        let mut picture = image::RgbaImage::new(2048, 2049);
        picture[(2047, 2048)].0[3] = last;
        picture.save(sandbox.path(name)).unwrap();
    }
    sandbox.expect(0, "compare a.png near.png");
    assert_has(&sandbox.expect(1, "compare a.png far.png"), "the worst pixel is (2047, 2048)");
    let near = std::fs::read(sandbox.path("near.png")).unwrap();
    sandbox.write("cut.png", &near[..near.len() - 6]);
    assert_has(&sandbox.expect(1, "compare a.png cut.png"), "cannot read the picture");
}

#[test]
fn an_animation_is_refused() {
    let sandbox = Sandbox::new();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 1, 1);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    [[0], [255]].iter().for_each(|frame| writer.write_image_data(frame).unwrap());
    writer.finish().unwrap();
    sandbox.write("a.png", bytes);
    assert_has(&sandbox.expect(1, "compare a.png a.png"), "it is an animation");
}

#[test]
fn no_picture_in_a_folder_is_passed_over_in_silence() {
    let sandbox = Sandbox::new();
    for kind in ["bmp", "ppm", "tga", "webp"] {
        ramp(&sandbox, &format!("a/x.{kind}"), 0);
        ramp(&sandbox, &format!("b/x.{kind}"), 50);
        ramp(&sandbox, "plain.png", 0);
        sandbox.expect(0, &format!("compare plain.png a/x.{kind} --tolerance 0"));
    }
    for folder in ["a", "b"] {
        sandbox.write(&format!("{folder}/x.gif"), "GIF89a");
        sandbox.write(&format!("{folder}/frame1"), std::fs::read(sandbox.path("plain.png")).unwrap());
        sandbox.write(&format!("{folder}/notes"), "BMW");
    }
    ramp(&sandbox, "a/.old/x.png", 0);
    let text = sandbox.expect(1, "compare a b --out out");
    assert_has(&text, "a/.old/x.png is hidden, and is not compared");
    let statuses = ["frame1,Pass", "x.bmp,Fail", "x.gif,Fail", "x.ppm,Fail", "x.tga,Fail", "x.webp,Fail"];
    assert_eq!(sandbox.statuses("out"), statuses);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folders_is_not_followed_into_the_report() {
    let sandbox = Sandbox::new();
    ramp(&sandbox, "a/x.png", 0);
    ramp(&sandbox, "b/y.png", 0);
    let elsewhere = Sandbox::new();
    ramp(&elsewhere, "private.png", 50);
    std::os::unix::fs::symlink(elsewhere.path("private.png"), sandbox.path("b/x.png")).unwrap();
    assert_has(&sandbox.expect(1, "compare a b --out out"), "lies outside the folders");
    assert!(!sandbox.path("out/images/x.png").exists());
}

fn run_accept_command(run: &RunResult) {
    let command = run.cases[0].accept.as_ref().unwrap();
    exited(0, std::process::Command::new("sh").args(["-c", command]).output().unwrap());
}

#[test]
fn a_test_checks_a_picture_against_a_golden() {
    let sandbox = Sandbox::project();
    let golden = sandbox.path("my goldens/frame.png");
    let mut frame =
        Picture { width: 2, height: 1, format: Format::RGBA8, texels: vec![255, 0, 0, 255, 0, 0, 255, 255] };
    let missing = check_golden(&frame, &golden, Tolerance::default());
    assert!(!missing.passed() && !golden.exists());
    run_accept_command(&missing);
    assert_golden(&frame, &golden);

    frame.texels[7] = 0;
    let panic = catch_unwind(|| assert_golden(&frame, &golden)).unwrap_err();
    assert_has(panic.downcast_ref::<String>().unwrap(), "the worst pixel is (1, 0)");
    frame.texels.pop();
    assert!(!check_golden(&frame, &golden, Tolerance::default()).passed());
}

#[test]
fn each_of_a_testers_threads_gives_its_own_cases_verdicts() {
    let sandbox = Sandbox::project();
    let holds: Vec<_> = (0..24).map(|index| index % 5 != 2).collect();
    holds.iter().enumerate().for_each(|(index, &holds)| sandbox.probe_scene(&format!("{index:02}"), holds));
    let mut tester = Tester::new(Config::default()).unwrap().with_threads(4.try_into().unwrap());
    for _ in 0..2 {
        let run = tester.run(sandbox.path("scenes")).unwrap();
        assert_eq!(run.cases.iter().map(|case| case.status == Status::Pass).collect::<Vec<_>>(), holds);
    }
}

#[test]
fn a_test_runs_files_and_scenes_from_code() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("good", true);
    sandbox.gradient_scene("new", 0.5, "");
    assert_scenes(sandbox.path("scenes/good.toml"));
    assert!(catch_unwind(|| assert_scenes(sandbox.path("scenes/absent"))).is_err());

    let mut tester = Tester::new(Config::default()).unwrap();
    let run = tester.run(sandbox.path("scenes")).unwrap();
    assert_eq!(run.cases.iter().map(|case| case.status).collect::<Vec<_>>(), [Status::Pass, Status::Fail]);

    let scene = parse_str(sandbox.path("scenes/in-code.toml"), &sandbox.read("scenes/new.toml")).unwrap();
    run_accept_command(&tester.run_scene(&scene, sandbox.path("goldens")).unwrap());
    tester.run_scene(&scene, sandbox.path("goldens")).unwrap().assert_passed();
}
