//! The capture format, on a small capture that is written here. programs.rs records real ones.

use shaderproof::emitter::spirv::bytes_from_words;
use shaderproof::emitter::{Compiler, Options, ProgramSource};
use shaderproof::{Format, Picture};
use shaderproof_layer::format::{Blob, Description};

use crate::support::{Sandbox, assert_has};

const CAPTURE: &str = "scenes/frame.capture";
const DESCRIPTION: &str = "scenes/frame.capture/capture.json";

const VERTEX: &str = "#version 450
void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }
";
const FRAGMENT: &str = "#version 450
layout(binding = 0) uniform Paint { vec2 low; vec2 high; } paint;
layout(location = 0) out vec4 color;
void main() { color = vec4(paint.low, paint.high); }
";

/// Version 1, which every later release must open. It draws the left pixel of three from a range that few devices
/// could bind, clears the second, and draws the third once the host has changed the range.
const TEXT: &str = r#"{
"shaderproof_capture": 1, "frame": 7, "pass_goldens": false, "features": [],
"shaders": [{"code":"$VERTEX"},
  {"code":"$FRAGMENT"}],
"programs": [{"stages":[{"stage":"VERTEX","shader":0,"entry":"main"},{"stage":"FRAGMENT","shader":1,"entry":"main"}],
  "bindings":[{"set":0,"binding":0,"ty":"UNIFORM_BUFFER","count":1,"stages":"FRAGMENT"}]}],
"states": [
  {"topology":"TRIANGLE_LIST","samples":1,"viewports":[[0,0,3,1,0,1]],"scissors":[[0,0,2,1]],"blends":[{"write_mask":"R | G | B | A"}]},
  {"topology":"TRIANGLE_LIST","samples":1,"viewports":[[0,0,3,1,0,1]],"scissors":[[2,0,1,1]],"blends":[{"write_mask":"R | G | B | A"}]}],
"samplers": [],
"buffers": [{"size":20,"name":"uniforms","contents":{"ranges":[[4,20]],"data":"$RED"}}],
"images": [{"ty":"TYPE_2D","format":"B8G8R8A8_UNORM","extent":[3,1,1],"levels":1,"layers":1,"samples":1}],
"steps": [
  {"begin_pass":{"area":[0,0,3,1],"layers":1,"label":"Frame > Flat paint","colors":[$VIEW]}},
  {"draw":{"state":0,$DRAW}},
  {"clear":{"view":$VIEW,"rect":[1,0,1,1],"color":[0,1,0,0]}},
  {"write":{"buffer":0,"contents":{"ranges":[[4,20]],"data":"$BLUE"}}},
  {"draw":{"state":1,$DRAW}},
  "end_pass",
  {"picture":{"name":"frame-7","from":{"image":0,"aspects":"COLOR","layers":[0,1]},"size":[3,1],"opaque":true}}]
}"#;
const VIEW: &str = r#"{"image":0,"ty":"TYPE_2D","aspects":"COLOR","levels":[0,1],"layers":[0,1]}"#;
const DRAW: &str = r#""counts":{"direct":{"first":0,"count":3,"first_instance":0,"instances":1}},"call":{"program":0,"bindings":[{"set":0,"binding":0,"ty":"UNIFORM_BUFFER","descriptors":[{"buffer":{"from":{"buffer":0,"offset":4},"range":16}}]}]}"#;

fn project() -> Sandbox {
    project_with(FRAGMENT)
}

fn project_with(fragment: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("shaders/paint.vert", VERTEX);
    sandbox.write("shaders/paint.frag", fragment);
    let source =
        ProgramSource::from_files(&["shaders/paint.vert", "shaders/paint.frag"].map(|name| sandbox.path(name)));
    let options = Options { dialect: Some(shaderproof::emitter::reflection::Dialect::Vulkan), ..Options::default() };
    let program = Compiler::new().compile(&source.unwrap(), &options).unwrap();
    let floats = |values: [f32; 4]| values.map(f32::to_le_bytes).concat();
    let mut text = TEXT.replace("$VIEW", VIEW).replace("$DRAW", DRAW);
    for (name, bytes) in [
        ("\"$VERTEX\"", bytes_from_words(&program.modules[0].spirv)),
        ("\"$FRAGMENT\"", bytes_from_words(&program.modules[1].spirv)),
        ("\"$RED\"", floats([1.0, 0.0, 0.0, 0.5])),
        ("\"$BLUE\"", floats([0.0, 0.0, 1.0, 0.5])),
    ] {
        text =
            text.replace(name, &serde_json::to_string(&Blob::write(&sandbox.path(CAPTURE), &bytes).unwrap()).unwrap());
    }
    sandbox.write(DESCRIPTION, &text);
    let texels = vec![0, 0, 255, 255, 0, 255, 0, 255, 255, 0, 0, 255];
    let golden = sandbox.path("golden-images/frame.capture/frame-7.png");
    std::fs::create_dir_all(golden.parent().unwrap()).unwrap();
    Picture { width: 3, height: 1, format: Format::new(ash::vk::Format::B8G8R8A8_UNORM), texels }
        .write(&golden)
        .unwrap();
    sandbox
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    let text = sandbox.read(DESCRIPTION);
    assert!(text.contains(old), "{old}");
    sandbox.write(DESCRIPTION, text.replace(old, new));
}

#[test]
fn a_capture_replays_to_its_pixels_and_survives_rewriting() {
    let sandbox = project();
    assert_has(&sandbox.expect(0, "run"), "1 passed");
    let (description, _) = Description::parse(&sandbox.read(DESCRIPTION)).unwrap();
    assert_eq!(Description::parse(&description.to_json()).unwrap().0, description);
    edit(&sandbox, r#""rect":[1,0,1,1]"#, r#""rect":[0,0,2,1]"#);
    assert_has(&sandbox.expect(1, "run"), "frame-7");
}

#[test]
fn the_audit_holds_what_was_bound_to_the_shaders() {
    let sandbox = project();
    let sound = sandbox.read(DESCRIPTION);
    sandbox.expect(0, "audit scenes/frame.capture");
    for (old, new, finding) in [
        (r#""range":16"#, r#""range":12"#, "reads `paint.high` at bytes 8 to 16 (and in 1 more)"),
        (r#""stages":"FRAGMENT""#, r#""stages":"VERTEX""#, "the FRAGMENT stage uses `Paint`"),
        ("B8G8R8A8_UNORM", "R8G8B8A8_UINT", "draw 1: the output `color` is a vec4"),
    ] {
        sandbox.write(DESCRIPTION, &sound);
        edit(&sandbox, old, new);
        assert_has(&sandbox.expect(1, "audit scenes/frame.capture"), finding);
    }
}

#[test]
fn each_buffer_of_an_array_need_hold_only_what_is_read_of_it() {
    let fragment =
        FRAGMENT.replace("} paint;", "} paint[2];").replace("paint.low, paint.high", "paint[1].low, paint[0].high");
    for (ranges, code) in [([16, 8], 0), ([8, 16], 1)] {
        let sandbox = project_with(&fragment);
        let [first, second] =
            ranges.map(|range| format!(r#"{{"buffer":{{"from":{{"buffer":0,"offset":4}},"range":{range}}}}}"#));
        edit(&sandbox, r#""count":1"#, r#""count":2"#);
        edit(&sandbox, r#"{"buffer":{"from":{"buffer":0,"offset":4},"range":16}}"#, &format!("{first},{second}"));
        let text = sandbox.expect(code, "audit scenes/frame.capture --coverage off");
        assert_eq!(text.contains("`Paint[0]` is given a range of 8 bytes, and the shader reads"), code == 1, "{text}");
    }
}

#[test]
fn a_pass_has_goldens_by_its_label() {
    let sandbox = project();
    edit(&sandbox, r#""pass_goldens": false"#, r#""pass_goldens": true"#);
    assert_has(&sandbox.expect(1, "run"), "pass-001-Flat-paint.color0");
}

#[test]
fn a_tied_source_is_drawn_with_and_may_not_change_its_layout() {
    let sandbox = project();
    edit(&sandbox, "\"}],\n\"programs\"", "\",\"file\":\"../../shaders/paint.frag\"}],\n\"programs\"");
    sandbox.expect(0, "run");
    sandbox.write("shaders/paint.frag", FRAGMENT.replace("low", "renamed"));
    sandbox.expect(0, "run");
    sandbox.write("shaders/paint.frag", FRAGMENT.replace("(paint.low, paint.high)", "(paint.high, paint.low)"));
    assert_has(&sandbox.expect(1, "run"), "frame-7");
    for (old, new, change) in [
        ("vec2 low; vec2 high;", "vec2 high; vec2 low;", "`Paint.high` has moved from byte 8 to byte 0"),
        ("vec2 high;", "ivec2 high;", "`Paint.high` has changed from vec2 to ivec2"),
        ("vec2 high;", "vec2 high; float gain;", "`Paint.gain` is new"),
        ("binding = 0", "binding = 2", "`Paint` has moved from set 0, binding 0 to set 0, binding 2"),
    ] {
        sandbox.write("shaders/paint.frag", FRAGMENT.replace(old, new));
        assert_has(&sandbox.expect(1, "run"), change);
    }
}

#[test]
fn a_bad_capture_is_refused_with_the_cause() {
    let sandbox = project();
    let sound = sandbox.read(DESCRIPTION);
    let copy = r#"{"upload":{"buffer":{"buffer":0,"offset":12},"image":{"image":0,"aspects":"COLOR","layers":[0,1]},"extent":[3,1,1]}},"end_pass""#;
    for (old, new, message) in [
        (r#""shaderproof_capture": 1"#, r#""shaderproof_capture": 2, "novelty": 1"#, "the capture has version 2"),
        ("B8G8R8A8_UNORM", "B8G8R8A9", "capture.json:12"),
        (r#""state":1"#, r#""state":2"#, "there is no state 2"),
        ("[[4,20]]", "[[4,24]]", "do not rise within the buffer"),
        ("[[4,20]]", "[[8,20]]", "more than 12 bytes"),
        (r#""size":20"#, r#""size":2000000000"#, "the limit of 1024 MiB"),
        ("[3,1,1]", "[100000,100000,1]", "the limit of 1024 MiB"),
        (r#""levels":[0,1]"#, r#""levels":[0,2]"#, "a view lies outside its image"),
        (r#""end_pass""#, copy, "past the 20 bytes of `uniforms`"),
        (r#""data":""#, r#""data":"../"#, "32 hexadecimal digits"),
        ("\"}],\n\"programs\"", "\",\"file\":\"../../../elsewhere.frag\"}],\n\"programs\"", "elsewhere.frag"),
    ] {
        sandbox.write(DESCRIPTION, &sound);
        edit(&sandbox, old, new);
        assert_has(&sandbox.expect(1, "run"), message);
    }

    sandbox.write(DESCRIPTION, &sound);
    let folder = sandbox.path(CAPTURE);
    let (description, _) = Description::parse(&sound).unwrap();
    let other = Blob::write(&folder, &[7; 16]).unwrap().path(&folder);
    std::fs::rename(other, description.buffers[0].contents.as_ref().unwrap().data.path(&folder)).unwrap();
    assert_has(&sandbox.expect(1, "run"), "its content does not match its name");
}
