//! Mesh pipelines, acceleration structures and pass times. What they draw is for the reference scenes to show.

use shaderproof::Config;
use shaderproof::formats::toml::parse_str;
use shaderproof::formats::{self, ProjectDefaults};
use shaderproof::harness::{Halt, Harness};
use shaderproof::scene::{HitGroup, Refusal, Scene, Step};

use crate::manual::Page;
use crate::support::{Sandbox, assert_has};

const SCENES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes");

/// A reference scene with the first `old` replaced.
fn changed(name: &str, old: &str, new: &str) -> Result<Scene, String> {
    let path = format!("{SCENES}/{name}.toml");
    let text = std::fs::read_to_string(&path).unwrap();
    assert_has(&text, old);
    parse_str(path, &text.replacen(old, new, 1)).map_err(|error| error.to_string())
}

#[test]
fn a_scene_passes_or_names_the_feature_that_the_device_lacks() {
    let mut harness = Harness::new(&Config::default()).unwrap();
    for (name, feature) in
        [("meshlets/tiles", "meshShader"), ("rays/shadows", "rayQuery"), ("rays/studio", "rayTracingPipeline")]
    {
        let scene = formats::load(format!("{SCENES}/{name}.toml").as_ref(), &ProjectDefaults::default()).unwrap();
        match harness.execute(&scene) {
            Ok(execution) => assert!(execution.failures.is_empty() && execution.messages.is_empty(), "{name}"),
            Err(Halt::Refused(Refusal::Lacking(lack))) => assert_has(&lack.message, feature),
            Err(halt) => panic!("{name}: {halt}"),
        }
    }
}

#[test]
fn the_manuals_examples_are_sound() {
    let mut harness = Harness::new(&Config::default()).unwrap();
    for example in Page::read("docs/meshes-and-rays.md").blocks("toml") {
        match harness.execute(&parse_str(format!("{SCENES}/example.toml"), example).unwrap()) {
            Ok(execution) => assert!(execution.failures.is_empty() && !execution.captures.is_empty(), "{example}"),
            Err(halt) => assert!(matches!(halt, Halt::Refused(Refusal::Lacking(_))), "{halt}"),
        }
    }
}

#[test]
fn a_fault_is_found_on_any_device() {
    let mut harness = Harness::new(&Config::default()).unwrap();
    for (name, old, new, message) in [
        ("rays/studio", "hit_group = 2", "hit_group = 3", "in hit group 3, and the program has 3"),
        (
            "rays/studio",
            "hit_group = 1",
            "hit_group = 0",
            "these are boxes, and hit group 0 has no intersection shader",
        ),
        ("rays/studio", "hit_group = 2", "hit_group = 1", "these are triangles, and hit group 1 has an intersection"),
        ("rays/studio", "index = 1", "index = 16777216", "at most 16777215"),
        ("rays/studio", "hit_groups =", "#", "not clear which of the hit shaders go together"),
        ("rays/studio", "[[\"flat.rchit\"]", "[[\"sky.rmiss\"]", "a hit group has no miss shader"),
        ("rays/studio", "[[\"flat.rchit\"]", "[[\"flat.rchit\", \"ball.rchit\"]", "has a closest hit shader already"),
        ("rays/studio", "[[\"flat.rchit\"]", "[[\"fat.rchit\"]", "names 0 of the program's shaders"),
        ("rays/studio", "[[-1, -1, -1, 1, 1, 1]]", "[[1, -1, -1, -1, 1, 1]]", "least corner"),
        ("rays/studio", "scale = 1.75", "scale = 0", "needs an inverse"),
        ("rays/studio", "mesh = \"quad\"", "mesh.position = [[0, 0, 0], [1, 0, 0]]", "this mesh has 2 corners"),
        ("rays/studio", "mesh = \"quad\"", "", "either a `mesh` or `boxes`"),
        ("rays/shadows", "structure = \"solids\"", "structure = \"solid\"", "did you mean `solids`?"),
        ("rays/shadows", "bind.casters =", "#", "`casters`, which nothing sets"),
        ("meshlets/tiles", "dispatch = [8]", "vertices = 3", "needs a vertex stage"),
        ("meshlets/tiles", "dispatch = [8]", "dispatch = [8]\nmesh = 'quad'", "reads no vertices"),
        (
            "meshlets/bars",
            "bytes = 12",
            "bytes = 12\n[buffer.short]\nbytes = 8\n[[pass]]\nshader = 'bars.mesh'\ndispatch = { buffer = 'short' }",
            "past the 8 bytes",
        ),
    ] {
        let refusal = changed(name, old, new).map(|scene| match harness.execute(&scene) {
            Err(Halt::Refused(Refusal::Invalid(error))) => error.to_string(),
            other => panic!("`{new}` gave {:?}", other.err()),
        });
        assert_has(&refusal.unwrap_or_else(|error| error), message);
    }
}

#[test]
fn hit_groups_count_among_the_shaders_of_each_stage() {
    let scene = changed("rays/studio", "ray_depth = 2", "").unwrap();
    let tables = scene.programs[0].rays.clone().unwrap();
    let group = |intersection, any_hit, closest_hit| HitGroup { intersection, any_hit, closest_hit };
    assert_eq!(tables.hit, [group(None, None, Some(0)), group(Some(0), None, Some(1)), group(None, Some(0), Some(0))]);
    assert_eq!((tables.miss, tables.callable, tables.depth), (vec![0, 1], vec![0], None));
}

#[test]
fn instances_of_one_mesh_share_a_bottom_level() {
    let placed = "each.X = 3\ntransform = { translate = ['$X', 5, 6], scale = 2 }";
    let scene = changed("rays/shadows", "transform = { translate = [0.75, 1, -1], scale = 0.5 }", placed).unwrap();
    let instances = &scene.top_levels[0].instances;
    assert_eq!((scene.bottom_levels.len(), instances.len()), (1, 4));
    assert_eq!(instances[1].transform, [2.0, 0.0, 0.0, 1.0, 0.0, 2.0, 0.0, 5.0, 0.0, 0.0, 2.0, 6.0]);
}

#[test]
fn a_draw_of_vertices_does_not_take_the_commands_of_a_mesh_program() {
    let pass = "buffer.commands = { type = 'uint', data = [1, 1, 1, 2, 1, 1] }
        [[pass]]\nshader = 'meshlets/bars.mesh'\ndispatch = [1]\nindirect = { buffer = 'commands' }
        [[pass.draw]]\n[[pass.draw]]\nshader = 'common/quad.vert'\nmesh = 'quad'";
    let scene = parse_str(format!("{SCENES}/example.toml"), pass).unwrap();
    let commands = scene.steps.iter().filter_map(|step| match &step.value {
        Step::Draw(draw) => Some(draw.indirect.map(|indirect| (indirect.draws, indirect.stride))),
        _ => None,
    });
    assert_eq!(Vec::from_iter(commands), [Some((2, 12)), None]);
}

#[test]
fn a_shader_record_is_refused() {
    let sandbox = Sandbox::new();
    let shader = "#version 460\n#extension GL_EXT_ray_tracing : require
        layout(shaderRecordEXT) buffer Record { int given; };
        layout(set = 0, binding = 0) buffer Result { int found; };
        void main() { found = given; }";
    sandbox.write("a.rgen", shader);
    sandbox.write("a.toml", "buffer.b = { bytes = 4, golden = true }\n[[pass]]\nshader = 'a.rgen'\ndispatch = [1]\nbind.Result = { buffer = 'b' }");
    assert_has(&sandbox.expect(1, "run a.toml"), "`shaderRecordEXT`");
}

#[test]
fn a_wrong_ray_script_is_refused_at_its_line() {
    let text = std::fs::read_to_string(format!("{SCENES}/rays/tables.amber")).unwrap();
    let sandbox = Sandbox::new();
    for (old, new, message) in [
        ("HIT forwards", "HIT misses", "must hold hit shaders"),
        ("MISS misses HIT forwards", "MISS starts HIT forwards", "must be a miss shader"),
        ("RUN whole RAYGEN starts", "RUN whole", "needs a `RAYGEN` table"),
        ("RUN whole", "RUN hits", "a library cannot be run"),
        ("SHADER_GROUP index by_index", "SHADER_GROUP index by_index nothing", "one general shader"),
        ("index distance", "index distant", "did you mean `distance`?"),
        ("MASK 0x02", "MASK 256", "out of range"),
        ("0 0 1 2 END", "0 0 1 END", "takes 12 numbers"),
    ] {
        let line = text.lines().position(|line| line.contains(old)).unwrap() + 1;
        sandbox.write("a.amber", text.replacen(old, new, 1));
        let error = formats::load(&sandbox.path("a.amber"), &ProjectDefaults::default()).unwrap_err().to_string();
        assert_has(&error, &format!("a.amber:{line}: error: "));
        assert_has(&error, message);
    }
}

#[test]
fn each_pass_and_each_timed_command_has_a_time() {
    let sandbox = Sandbox::project();
    // More frames than one pool of timestamps holds.
    let first = "[[pass]]\nname = 'first'\nshader = ['quad.vert', 'gradient.frag']\nmesh = 'quad'\nbind.uColor = [1, 1, 1, 1]\n";
    sandbox.probe_scene("a", true);
    sandbox.write(
        "scenes/a.toml",
        sandbox.read("scenes/a.toml").replacen("[[pass]]", &format!("frames = 20\n{first}[[pass]]"), 1),
    );
    let script = "#!amber\nSHADER compute s GLSL\n#version 450\nvoid main() {}\nEND\nPIPELINE compute p\nATTACH s\nEND
RUN p 1 1 1\nREPEAT 2\nRUN TIMED_EXECUTION p 1 1 1\nEND\n";
    sandbox.write("scenes/b.amber", script);
    assert_has(&sandbox.expect(0, "run --json r.json -v"), "on the device: first ");
    let results: serde_json::Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
    let names = |case: usize| -> Vec<_> {
        let times = results["cases"][case]["times"].as_array().unwrap().iter();
        times.filter(|time| time["seconds"].is_f64()).map(|time| time["name"].as_str().unwrap()).collect()
    };
    assert_eq!(names(0), ["first", "pass2"]);
    assert_eq!(names(1), ["p (line 11)"]);
}
