//! AmberScript, VkScript, VkRunner's scripts and piglit's.
//!
//! Each file of `tests/scripts` passes. A line that ends in `# wrong: OLD => NEW` is also run with
//! that change, and must then fail at that line.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shaderproof::formats::{self, ProjectDefaults};
use shaderproof::scene::{Refusal, Scene, Step};

use crate::support::{Sandbox, assert_has};

/// The name and text of each script.
fn scripts() -> Vec<(String, String)> {
    let entries =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts")).unwrap().map(Result::unwrap);
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    let mut scripts: Vec<_> = entries.map(read).collect();
    scripts.sort();
    scripts
}

fn load(name: &str, text: &str) -> Result<Scene, Refusal> {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox.write("a.vert", "");
    formats::load(&sandbox.path(name), &ProjectDefaults::default())
}

#[test]
fn each_script_passes_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let scripts = scripts();
    for (name, text) in &scripts {
        sandbox.write(&format!("cases/{name}"), text);
        let untidy = text.replace("  ", "\t").replace("# wrong", "# è ✓").trim_end().replace('\n', "\r\n");
        sandbox.write(&format!("cases/sauvé ailleurs/{}", name.to_uppercase()), format!("\u{feff}{untidy}"));
        sandbox.write(&format!("cases/old mac/{name}"), text.replace('\n', "\r"));
    }
    assert_has(&sandbox.expect(0, "run cases"), &format!("{} passed, 0 failed, 0 skipped", 3 * scripts.len()));
}

#[test]
fn a_script_that_does_nothing_does_not_pass() {
    let sandbox = Sandbox::new();
    for (name, text) in
        [("a.amber", ""), ("b.amber", "#!amber\n"), ("c.vkscript", "# all\n"), ("d.shader_test", "[test]\n")]
    {
        sandbox.write(name, text);
    }
    let output = sandbox.expect(1, "run .");
    assert_has(&output, "0 passed, 4 failed");
    assert_eq!(output.matches(":1: error: the script compiles nothing and runs nothing").count(), 4, "{output}");
}

#[test]
fn each_wrong_expectation_fails_at_its_line() {
    let sandbox = Sandbox::new();
    let mut places = Vec::new();
    for (name, text) in scripts() {
        for (number, line) in (1..).zip(text.lines()) {
            let Some((command, change)) = line.split_once(" # wrong: ") else { continue };
            let (old, new) = change.split_once(" => ").unwrap();
            let (before, after) = command.rsplit_once(old).unwrap();
            sandbox.write(&format!("cases/{number}-{name}"), text.replace(line, &format!("{before}{new}{after}")));
            places.push(format!("{number}-{name}:{number}: error: "));
        }
    }
    let output = sandbox.expect(1, "run cases --retries 0");
    assert_has(&output, &format!("0 passed, {} failed, 0 skipped", places.len()));
    places.iter().for_each(|place| assert_has(&output, place));
}

#[test]
fn amber_reads_files_beside_the_script() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/numbers.txt", "1 2\n# a comment\n0x10 -4\n");
    sandbox.write("cases/numbers.bin", [1i16, 2, 16, -4].map(i16::to_le_bytes).concat());
    let picture = image::RgbImage::from_raw(1, 2, vec![255, 0, 0, 0, 0, 255]).unwrap();
    picture.save(sandbox.path("cases/picture.png")).unwrap();
    let script = "BUFFER text DATA_TYPE vec2<int16> SIZE 2 FILE TEXT numbers.txt
                  BUFFER binary DATA_TYPE vec2<int16> SIZE 2 FILE BINARY numbers.bin
                  BUFFER picture FORMAT R8G8B8A8_UNORM FILE PNG picture.png
                  EXPECT text EQ_BUFFER binary
                  EXPECT binary IDX 4 EQ 16 -4
                  EXPECT picture IDX 0 1 SIZE 1 1 EQ_RGBA 0 0 255 255";
    sandbox.write("cases/files.amber", script);
    sandbox.expect(0, "run cases");
    fs::remove_file(sandbox.path("cases/numbers.txt")).unwrap();
    assert_has(&sandbox.expect(1, "run cases"), "numbers.txt: error: cannot read it");
}

#[test]
fn push_constants_that_a_shader_changed_are_not_pushed_stale() {
    let sandbox = Sandbox::new();
    let script = include_str!("../scripts/pushed.amber");
    sandbox.write("a.amber", script.replace("values[0] = value;", "values[0] = value + 1;").replace("EXPECT", "#"));
    assert_has(&sandbox.expect(1, "run a.amber"), "cannot take what the device wrote");
}

#[test]
fn amber_tells_its_syntaxes_apart_by_their_text() {
    let scene = load("a.amber", "# VkScript\n[test]\nclear\n").unwrap();
    assert!(matches!(&scene.steps[..], [step] if matches!(step.value, Step::Clear(_))));
    assert!(load("a.vkscript", "#!amber\nBUFFER b DATA_TYPE int8 DATA 1 END\nEXPECT b IDX 0 EQ 1").is_ok());
}

const BUFFER: &str = "BUFFER b DATA_TYPE uint8 SIZE 4 FILL 0\n";
const PIGLIT: &str = "[require]\nGLSL >= 1.10\n";

#[test]
fn a_fault_is_refused_at_its_line() {
    let amber = [
        ("EXPEKT b IDX 0 EQ 0", "did you mean `EXPECT`?"),
        ("EXPECT c IDX 0 EQ 0", "unknown buffer `c`"),
        ("EXPECT b IDX 0 EQ", "expected a number"),
        ("EXPECT b IDX 0 EQ 256", "does not fit in 8 bits"),
        ("EXPECT b IDX 0 EQ 0.5", "expected an integer"),
        ("EXPECT b IDX 0 TOLERANCE 1 LT 5", "only with `EQ`"),
        ("BUFFER b FORMAT R8_UNORM", "already a buffer"),
        ("BUFFER c DATA_TYPE vec3<float> DATA 1 2 END", "each element takes 3"),
        ("SHADER compute c GLSL\nvoid main() {}", "no `END`"),
        ("BUFFER c DATA_TYPE double SIZE 4000000000 FILL 1", "limit of 1024 MiB"),
        ("REPEAT 4000000000\nEXPECT b IDX 0 EQ 0\nEND", "limit of 200000 steps"),
    ];
    let sections = [
        ("[test]\nporbe all rgb 0 0 0", "did you mean `probe`?"),
        ("[test]\nprobe all rgb 0 0 0 1", "unexpected `1`"),
        ("[test]\nprobe rect rgb (0, 0, 0, 5) (1, 1, 1)", "covers no pixel"),
        ("[test]\nprobe ssbo int 0 0 == 1", "no command so far has made a buffer"),
        ("[test]\ndraw rect -1 -1 2 2", "no vertex shader"),
        ("[test]\nssbo 0 4000000000", "limit of 1024 MiB"),
        ("[test]\npush int 5000 1", "limit of 4096 bytes"),
        ("\n[tset]", "did you mean `test`?"),
    ];
    let amber = amber.map(|(text, part)| ("a.amber", format!("{BUFFER}{text}"), part));
    let sections = sections.map(|(text, part)| ("a.shader_test", text.to_owned(), part));
    for (name, text, part) in amber.into_iter().chain(sections) {
        let Err(Refusal::Invalid(error)) = load(name, &text) else { panic!("not refused: {text}") };
        assert_has(&error.to_string(), &format!("{name}:2: error: "));
        assert_has(&error.to_string(), part);
    }
}

#[test]
fn a_skip_names_what_is_missing() {
    for (name, text, part) in [
        ("a.amber", "SHADER compute k OPENCL-C\nEND".to_owned(), "OpenCL C"),
        ("a.shader_test", format!("{PIGLIT}GL_ARB_bindless_texture"), "`GL_ARB_bindless_texture`"),
        ("a.shader_test", format!("{PIGLIT}[vertex program]"), "`[vertex program]`"),
        ("a.shader_test", format!("{PIGLIT}[test]\nblit color nearest"), "`blit color nearest`"),
        ("a.shader_test", format!("{PIGLIT}[test]\nprobe xfb buffer float 0 0 1.0"), "`probe xfb buffer float`"),
    ] {
        let Err(Refusal::Unsupported(reason)) = load(name, &text) else { panic!("not skipped: {text}") };
        assert_has(&reason.message, part);
    }
}

/// Words apart, so that damage takes whole values.
const SCENE: &str = "size = [ 8 , 8 ]
camera = { eye = [ 0 , 1 , 4 ] }
texture.t = { pattern = 'bricks' , cells = 2 , size = [ 4 , 4 ] , mips = true , golden = true }
buffer.b = { type = 'uint' , data = [ 1 , 2 ] , bytes = 16 }
[[pass]]
shader = 'a.vert'
mesh = { at = [ [ 0 , 1 ] , [ 1 , 1 ] , [ 1 , 0 ] ] , indices = [ 0 , 1 , 2 ] }
instances = 2
samples = 4
bind.m = { rotate = [ 0 , 90 , 0 ] , scale = 2 }
bind.s = [ { texels = [ [ 1 , 0 ] ] , base_mip = 0 } , { texture = 't' } ]
[[expect]]
at = [ 1 , 1 ]
value = [ 0.5 , 1 ]
[[expect]]
buffer = 'b'
type = 'uint'
offset = 4
value = 2
";

#[test]
fn the_scene_that_is_damaged_starts_whole() {
    load("a.toml", SCENE).unwrap();
}

const ODD_WORDS: [&str; 16] = [
    "",
    "0",
    "-1",
    "4294967295",
    "99999999999999999999",
    "1e40",
    "nan",
    "END",
    "\n",
    "\\",
    "\"",
    "é",
    "(",
    "[",
    "#",
    "0x",
];

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Swaps words for odd ones and for each other. A refusal must still say where.
    #[test]
    fn no_damage_makes_a_parser_panic(script: prop::sample::Index, edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..4)) {
        let mut scripts = scripts();
        scripts.extend([SCENE; 3].map(|text| ("a.toml".into(), text.into())));
        let (name, text) = script.get(&scripts);
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
        let spaced = ODD_WORDS.map(|word| format!("{word} "));
        let supply: Vec<&str> = spaced.iter().map(String::as_str).cycle().take(words.len()).chain(words.clone()).collect();
        for [place, word] in edits {
            *place.get_mut(&mut words) = supply[word.index(supply.len())];
        }
        if let Err(error) = load(name, &words.concat()).map_err(Refusal::into_diagnostic) {
            prop_assert!(error.place.is_some(), "{error}");
        }
    }
}

#[test]
fn a_probe_that_admits_any_value_is_named() {
    let sandbox = Sandbox::new();
    let start = "#!amber
BUFFER bytes DATA_TYPE uint8 DATA 7 END
BUFFER twin DATA_TYPE uint8 DATA 7 END
IMAGE grey FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 FILL 128\n";
    let probes = [
        ("grey IDX 0 0 SIZE 1 1 EQ_RGB 0 255 0 TOLERANCE 1", true),
        ("grey IDX 0 0 SIZE 1 1 EQ_RGB 128 128 128 TOLERANCE 0.6", true),
        ("grey IDX 0 0 SIZE 1 1 EQ_RGB 128 128 128 TOLERANCE 1 1 0.4", false),
        ("bytes IDX 0 GE 0", true),
        ("bytes IDX 0 GE 1", false),
        ("bytes IDX 0 TOLERANCE 248 EQ 7", true),
        ("bytes IDX 0 TOLERANCE 247 EQ 7", false),
        ("bytes RMSE_BUFFER twin TOLERANCE 255", true),
    ];
    for (index, (probe, _)) in probes.iter().enumerate() {
        sandbox.write(&format!("{index}.amber"), format!("{start}EXPECT {probe}\n"));
    }
    let output = sandbox.expect(0, "run .");
    for (index, (probe, is_named)) in probes.into_iter().enumerate() {
        let warning = format!("{index}.amber:5: warning: this probe admits any value");
        assert_eq!(output.contains(&warning), is_named, "{probe}\n{output}");
    }
}

#[test]
fn only_vkrunner_writes_at_any_offset() {
    for command in ["ssbo 0 subdata uint 1 7", "uniform ubo 0 vec2 4 1 2", "uniform vec4 8 1 2 3 4"] {
        let text = format!("[test]\n{command}\nclear\n");
        assert_has(&load("a.vkscript", &text).unwrap_err().to_string(), "the offset is not a multiple");
        load("a.shader_test", &text).unwrap();
    }
}

#[test]
fn vkrunners_commands_read_short_numbers_by_value() {
    let scene =
        load("a.shader_test", "[test]\nssbo 0 subdata int 0 010\nssbo 0 subdata float 0 0x10\nclear\n").unwrap();
    let written = scene.steps.iter().filter_map(|step| match &step.value {
        Step::Write { bytes, .. } => Some(bytes.clone()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(written), [10i32.to_le_bytes(), 16f32.to_le_bytes()]);
}
