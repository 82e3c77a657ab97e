//! `run --line-coverage`. In each shader, a line that must run ends in `//+`, and one that must not in `//-`.

use std::collections::BTreeMap;

use crate::support::{Sandbox, assert_has};

const LIBRARY: &str = "#line 100
#define LEAVE_IF(condition) if (condition) return 0.0
float gain(float x)
{
    LEAVE_IF(x < 0.0); //+
    if (x > 100.0) { //+
        return 2.0; //-
    }
    return 1.0; //+
}
void drop()
{
    discard; //+
}
float unused(float x) {
    return x; //-
}
";

const FRAGMENT: &str = r#"#version 450
#include "lib/library.glsl"
layout(location = 0) out vec4 color;
void main()
{
    float x = gl_FragCoord.x; //+
    float sum;
    for (int i = 0; //+
         i < 3; //+
         i++) //+
    {
        if (x > 4.0) { //+
            if (x > 1000.0) //+
                break; //-
        } else {
            continue; //+
        }
        sum = x < 1000.0 ? //+
            sin(x) : //+
            cos(x); //-
    }
    while (x < 0.0) { //+
        x += 1.0; //-
    }
    do {
        break; //+
    } while (x > 0.0);
    switch (int(x) / 8) { //+
    case 0:
    case 1:
        color = vec4(gain(x)); //+
        break; //+
    default:
        color = vec4(0.0); //-
    }
#if 0
    color = vec4(0.5);
#endif
    if (x > 12.0) { //+
        drop(); //+
        color.r = 0.0; //-
    }
    if (x > 0.0) //+
        return; //+
    color.g = 0.0; //-
}
"#;

const VERTEX: &str = "#version 450
layout(location = 0) in vec2 position;
void main() {
    gl_Position = vec4(position, 0.0, 1.0); //+
}
";

const EXPECT: &str = "[[expect]]\nat = [1, 1]\nvalue = [1, 1, 1, 1]";

fn write_scene(sandbox: &Sandbox, name: &str, shaders: &str, more: &str) {
    let scene =
        format!("size = [16, 4]\ngolden = false\n[[pass]]\nshader = [{shaders}]\nmesh = 'quad'\n{more}\n{EXPECT}");
    sandbox.write(&format!("scenes/{name}.toml"), scene);
}

/// The lines of one file's record in lcov.info that start with `key`, without it.
fn entries(sandbox: &Sandbox, file: &str, key: &str) -> Vec<String> {
    let all = sandbox.read("shaderproof-out/lcov.info");
    let record = all.split("end_of_record").find(|record| record.contains(&format!("SF:{file}\n")));
    let record = record.unwrap_or_else(|| panic!("no record of {file} in:\n{all}"));
    record.lines().filter_map(|line| line.strip_prefix(key)).map(Into::into).collect()
}

/// The file's marked lines, and no others, are in lcov.info as their marks say.
#[track_caller]
fn assert_as_marked(sandbox: &Sandbox, file: &str) {
    let text = sandbox.read(file);
    let mark =
        |line: &str| line.rsplit_once("//").filter(|(_, mark)| ["+", "-"].contains(mark)).map(|(_, mark)| mark == "+");
    let marked: BTreeMap<usize, bool> =
        (1..).zip(text.lines()).filter_map(|(at, line)| Some((at, mark(line)?))).collect();
    let entry = |entry: &String| entry.split_once(',').map(|(at, hits)| (at.parse().unwrap(), hits != "0")).unwrap();
    let found: BTreeMap<usize, bool> = entries(sandbox, file, "DA:").iter().map(entry).collect();
    assert_eq!(found, marked, "{file}");
}

#[test]
fn lines_and_branches_are_exact_in_both_dialects() {
    for dialect in ["gl", "vulkan"] {
        let sandbox = Sandbox::new();
        sandbox.write("shaderproof.toml", format!("dialect = '{dialect}'"));
        sandbox.write("scenes/a.vert", VERTEX);
        sandbox.write("scenes/a.frag", FRAGMENT);
        sandbox.write("scenes/lib/library.glsl", LIBRARY);
        write_scene(&sandbox, "a", "'a.vert', 'a.frag'", "");
        let output = sandbox.expect(0, "run --line-coverage");
        for file in ["scenes/a.vert", "scenes/a.frag", "scenes/lib/library.glsl"] {
            assert_as_marked(&sandbox, file);
        }
        assert_eq!(entries(&sandbox, "scenes/lib/library.glsl", "BRDA:"), ["5,0,0,0", "5,0,1,1", "6,0,0,0", "6,0,1,1"]);
        let branches = entries(&sandbox, "scenes/a.frag", "BRDA:").join(" ");
        assert_has(&branches, "9,0,0,1 9,0,1,1 12,0,0,1 12,0,1,1 13,0,0,0 13,0,1,1");
        assert_has(&branches, "28,0,0,1 28,0,1,0");
        assert_has(&output, "scenes/lib/library.glsl: not run: 7, 16");
        assert_has(&sandbox.read("shaderproof-out/index.html"), "LEAVE_IF(x");
    }
}

#[test]
fn other_languages_and_stages_are_measured() {
    let sandbox = Sandbox::project();
    let hlsl = "float4 main(float4 at : SV_Position) : SV_Target
        {
            if (at.x > 100) //+
                return at * 2; //-
            return at / at.x * float4(1, 1, 0, 0) + float4(0, 0, 1, 1); //+
        }";
    let wgsl = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f
        {
            if at.x > 100.0 { //+
                return at * 2.0; //-
            }
            return vec4f(at.x / at.y); //+
        }";
    let geometry = "#version 450
        layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int i = 0; i < 3; i++) { //+
                gl_Position = gl_in[i].gl_Position; //+
                if (gl_Position.w < 0.0) //+
                    return; //-
                EmitVertex(); //+
            }
        }";
    sandbox.write("scenes/a.vert", VERTEX);
    sandbox.write("scenes/a.geom", geometry);
    for (file, text) in [("h.frag.hlsl", hlsl), ("s.frag.slang", hlsl), ("w.frag.wgsl", wgsl)] {
        sandbox.write(&format!("scenes/{file}"), text);
        write_scene(&sandbox, &file[..1], &format!("'a.vert', 'a.geom', '{file}'"), "");
    }
    let script = "#!amber\nSHADER compute c GLSL\n#version 450\nlayout(binding = 0) buffer B { int n; };
        void main() {
            if (n > 0) //+
                n = 2; //-
        }\nEND\nBUFFER b DATA_TYPE int32 DATA 0 END\nPIPELINE compute p\nATTACH c
        BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 1
        END\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 0";
    sandbox.write("scenes/c.amber", script);
    sandbox.expect(0, "run --line-coverage");
    for file in ["a.geom", "c.amber", "h.frag.hlsl", "s.frag.slang", "w.frag.wgsl"] {
        assert_as_marked(&sandbox, &format!("scenes/{file}"));
    }
}

fn with_two_scenes() -> Sandbox {
    let sandbox = Sandbox::project();
    let shader = "#version 330\nuniform bool first; out vec4 color;\nvoid main() {
        if (first)\ncolor = vec4(1.0);\nelse\ncolor = vec4(2.0);\n}";
    sandbox.write("scenes/either.frag", shader);
    for (name, first) in [("a", true), ("b", false)] {
        write_scene(&sandbox, name, "'quad.vert', 'either.frag'", &format!("bind.first = {first}"));
    }
    sandbox
}

#[test]
fn shards_merge_and_the_minimum_is_for_their_sum() {
    let sandbox = with_two_scenes();
    assert_has(&sandbox.expect(1, "run scenes/a.toml --min-line-coverage 76"), "3 of 4 lines (75.0%), 1 of 2 branches");
    sandbox.expect(0, "report --min-line-coverage 75");
    for shard in 1..=3 {
        let arguments = format!("run --min-line-coverage 100 --shard {shard}/3 --out part{shard}");
        assert_ne!(sandbox.command(&arguments).output().unwrap().status.code(), Some(1));
    }
    assert_has(&sandbox.expect(0, "report part1 part2 part3"), "4 of 4 lines (100.0%), 2 of 2 branches");
    assert_eq!(entries(&sandbox, "scenes/either.frag", "DA:"), ["4,2", "5,1", "7,1"]);

    sandbox.expect(0, "run");
    assert!(!sandbox.path("shaderproof-out/lcov.info").exists());
    assert_has(&sandbox.expect(2, "report --min-line-coverage 1"), "--line-coverage");
    sandbox.write("shaderproof-out/lcov.info", "TN:\nSF:main.c\n");
    assert_has(&sandbox.expect(1, "run --line-coverage"), "no earlier report");
    assert_eq!(sandbox.read("shaderproof-out/lcov.info"), "TN:\nSF:main.c\n");
}

#[test]
fn what_is_not_measured_is_not_covered() {
    let sandbox = with_two_scenes();
    let script = "#!amber\nDEVICE_EXTENSION VK_KHR_video_queue\nSHADER compute c GLSL\n#version 450\nshared int n;
        void main() { n = 1; }\nEND\nPIPELINE compute p\nATTACH c\nEND\nRUN p 1 1 1";
    sandbox.write("scenes/skipped.amber", script);
    sandbox.write("scenes/a.vert", VERTEX);
    sandbox.write("scenes/white.frag", "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }");
    sandbox.expect(0, "compile scenes/a.vert -o scenes");
    sandbox.expect(0, "compile scenes/white.frag -o scenes -g");
    write_scene(&sandbox, "binary", "'a.vert.spv', 'white.frag.spv'", "");
    let output = sandbox.expect(1, "run --min-line-coverage 100");
    assert_has(&output, "5 of 6 lines (83.3%), 2 of 2 branches, 1 not measured");
    assert_has(&output, "not measured: scenes/skipped.amber");
    assert_has(&output, "not measured: scenes/a.vert.spv: its vertex stage has no lines");
    assert_eq!(entries(&sandbox, "scenes/white.frag", "DA:"), ["3,1"]);
    assert_eq!(entries(&sandbox, "scenes/skipped.amber", "DA:"), ["6,0"]);
}
