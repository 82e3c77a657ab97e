//! Shaders are taken as projects keep them, and every command forms the same programs of them.

use serde_json::Value;

use crate::support::{Sandbox, assert_has};

const VERTEX: &str = "#version 330\nuniform mat4 mvp; in vec4 p; out vec2 uv; out vec3 n;
void main() { uv = p.xy; n = p.xyz; gl_Position = mvp * p; }";
const FRAGMENT: &str = "#version 330\nuniform vec4 tint; in vec3 n; in vec2 uv; out vec4 c;
void main() { c = tint * vec4(n, uv.x); }";

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Each program that `compile` forms, as `NAME: STAGE STAGE`.
#[track_caller]
fn programs(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let output = sandbox.command(&format!("compile {arguments} --emit json")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let describe = |reflection: Value| {
        let stages = reflection["stages"].as_array().unwrap().iter().map(|stage| stage["stage"].as_str().unwrap());
        format!("{}: {}", reflection["program"].as_str().unwrap(), stages.collect::<Vec<_>>().join(" "))
    };
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(|value| describe(value.unwrap())).collect()
}

#[test]
fn a_pair_with_two_stems_is_one_program_for_compile_and_audit() {
    let sandbox = with_files(&[("mesh.vert", VERTEX), ("lit.frag", FRAGMENT)]);
    assert_eq!(programs(&sandbox, "mesh.vert lit.frag"), ["lit: vertex fragment"]);
    assert_has(&sandbox.expect(0, "audit mesh.vert lit.frag"), "1 passed");

    let sandbox =
        with_files(&[("x/a.vert", VERTEX), ("x/b.frag", FRAGMENT), ("y/c.vert", VERTEX), ("y/d.frag", FRAGMENT)]);
    assert_eq!(programs(&sandbox, "."), ["b: vertex fragment", "d: vertex fragment"]);
}

#[test]
fn stages_are_known_by_their_usual_names() {
    let files = [("a.vsh", VERTEX), ("a.fsh", FRAGMENT), ("b_vs.glsl", VERTEX), ("b_fs.glsl", FRAGMENT)];
    let sandbox = with_files(&files);
    sandbox.write("c.comp.glsl", "#version 430\nlayout(local_size_x = 1) in; void main() {}");
    sandbox.write("d.glsl", FRAGMENT);
    assert_eq!(programs(&sandbox, "."), ["a: vertex fragment", "b: vertex fragment", "c: compute", "d: fragment"]);
}

#[test]
fn nothing_in_a_folder_is_passed_over_in_silence() {
    let user = "#version 330\n#include \"/lib/k.glsl\"\nout vec4 c; void main() { c = k(); }";
    let library = "vec4 k() { return vec4(1.0); }";
    let sandbox = with_files(&[("a.frag", user), ("lib/k.glsl", library), ("stray.glsl", library), ("b.metal", "")]);
    assert_has(&sandbox.expect(0, "compile . -I . --spirv-check"), "passed over: b.metal, stray.glsl\n");
    sandbox.write("broken.rmiss", "#version 460\nnot GLSL");
    assert_has(&sandbox.expect(1, "compile . -I . --spirv-check"), "broken.rmiss:2: error");
}

#[test]
fn one_file_may_hold_several_stages() {
    let by_macro = "#if defined(VERTEX)\nvoid main() { gl_Position = gl_Vertex; }\n\
        #elif defined(FRAGMENT)\nvoid main() { gl_FragColor = vec4(1.0); }\n#endif";
    let by_pragma = "#version 120\n#pragma stage vertex\nvoid main() { gl_Position = gl_Vertex; }\n\
        #pragma stage fragment\nvoid main() { gl_FragColor = vec4(1.0); }";
    let sandbox = with_files(&[("a.glsl", by_macro), ("b.glsl", by_pragma)]);
    assert_eq!(programs(&sandbox, "."), ["a: vertex fragment", "b: vertex fragment"]);
    assert_eq!(programs(&sandbox, "b.glsl --stage fragment"), ["b: fragment"]);

    sandbox.write(
        "both.glsl",
        format!("#pragma stage vertex\n{}", by_macro.replace("#elif", "#pragma stage fragment\n#elif")),
    );
    assert_eq!(programs(&sandbox, "both.glsl"), ["both: vertex fragment"]);

    sandbox.write("c.glsl", by_macro.replace("VERTEX", "FIRST").replace("FRAGMENT", "SECOND"));
    let flags = "--stage-define vertex=FIRST --stage-define fragment=SECOND";
    assert_eq!(programs(&sandbox, &format!("c.glsl {flags}")), ["c: vertex fragment"]);
    sandbox.write("b.glsl", by_pragma.replace("vec4(1.0)", "missing"));
    assert_has(&sandbox.expect(1, "compile b.glsl --spirv-check"), "b.glsl:5: error");
}

#[test]
fn errors_between_a_prelude_and_an_epilogue_keep_their_lines() {
    let sandbox = with_files(&[
        ("before.glsl", "uniform float progress;\n"),
        ("fade.glsl", "vec4 transition() {\n    return vec4(progress);\n}"),
        ("after.glsl", "\nvoid main() { gl_FragColor = transition(); }"),
    ]);
    let command = "compile fade.glsl --prelude before.glsl --epilogue after.glsl --stage fragment --spirv-check";
    sandbox.expect(0, command);
    sandbox.write("before.glsl", "uniform float time;\n");
    assert_has(&sandbox.expect(1, command), "fade.glsl:2: error");
    sandbox.write("fade.glsl", "");
    assert_has(&sandbox.expect(1, command), "after.glsl:2: error");
}

#[test]
fn a_shadertoy_tab_draws_as_it_is() {
    let tab = "void mainImage(out vec4 color, vec2 at) { color = vec4(at / iResolution.xy, blue(), 0.0); }";
    let scene = "golden = false\nsize = [2, 2]\n[[pass]]\nshader = 'Image.glsl'\nmesh = 'quad'\n\
        bind.iResolution = [2, 2, 1]\n[[expect]]\nat = [0, 0]\nvalue = [0.25, 0.75, 0.5, 1.0]";
    let sandbox =
        with_files(&[("Image.glsl", tab), ("Common.glsl", "float blue() { return 0.5; }"), ("a.toml", scene)]);
    sandbox.expect(0, "run a.toml");

    let sky = "void mainImage(out vec4 c, vec2 at) { vec3 n = iResolution, d = -n; c = texture(iChannel1, d) + texture(iChannel0, at); }";
    sandbox.write("sky.glsl", sky);
    assert_has(&sandbox.expect(0, "compile sky.glsl --emit glsl"), "samplerCube iChannel1");
}

#[test]
fn every_command_uses_the_list_of_programs() {
    let list = "[[program]]\nshader = 'mesh.vert'\neach = 'looks/*.frag'\nexcept = 'looks/old*'\n\
        [[program]]\nname = 'red'\nshader = ['mesh.vert', 'plain.frag']\ndefines.COLOR = 'vec4(1, 0, 0, 1)'";
    let scene = "golden = false\n[[pass]]\nprogram = 'red'\nmesh = 'quad'\nbind.mvp = { scale = 1 }\n\
        [[expect]]\nat = [0, 0]\nvalue = [1, 0, 0, 1]";
    let sandbox = with_files(&[
        ("shaderproof.toml", list),
        ("mesh.vert", VERTEX),
        ("looks/a.frag", FRAGMENT),
        ("looks/b.frag", FRAGMENT),
        ("looks/old.frag", "broken"),
        ("plain.frag", "#version 330\nout vec4 c; void main() { c = COLOR; }"),
        ("scenes/red.toml", scene),
    ]);
    assert_eq!(programs(&sandbox, "mesh.vert").len(), 3);
    assert_eq!(programs(&sandbox, "looks/b.frag"), ["b: vertex fragment"]);
    sandbox.expect(0, "run");
    assert_has(&sandbox.expect(0, "audit --coverage off"), "4 passed");
    sandbox.write("scenes/red.toml", scene.replace("'red'", "'rod'"));
    assert_has(&sandbox.expect(1, "run"), "did you mean `red`?");
}

#[test]
fn files_of_one_name_may_come_from_two_folders() {
    let files = [("x/a.vert", VERTEX), ("x/a.frag", FRAGMENT), ("y/a.vert", VERTEX), ("y/a.frag", FRAGMENT)];
    let sandbox = with_files(&files);
    sandbox.expect(0, "compile x/a.vert x/a.frag y/a.vert y/a.frag -o out");
    assert!(sandbox.path("out/x/a.vert.spv").exists() && sandbox.path("out/y/a.frag.spv").exists());
    assert_has(&sandbox.expect(0, "audit x/a.vert x/a.frag y/a.vert y/a.frag"), "2 passed");
}

#[test]
fn every_entry_point_of_a_module_is_a_program_unless_one_is_chosen() {
    let function =
        |name: &str| format!("%{name} = OpFunction %void None %type\n%{name}0 = OpLabel\nOpReturn\nOpFunctionEnd\n");
    let module = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n\
        OpEntryPoint GLCompute %wipe \"wipe\"\nOpEntryPoint GLCompute %merge \"merge\"\n\
        OpExecutionMode %wipe LocalSize 1 1 1\nOpExecutionMode %merge LocalSize 2 1 1\n\
        %void = OpTypeVoid\n%type = OpTypeFunction %void\n";
    let sandbox = with_files(&[("k.comp.spvasm", &[module, &function("wipe"), &function("merge")].concat())]);
    sandbox.expect(0, "compile k.comp.spvasm --entry wipe");
    assert_eq!(programs(&sandbox, "k.comp.spv"), ["k.wipe: compute", "k.merge: compute"]);
    assert_eq!(programs(&sandbox, "k.comp.spv --entry merge"), ["k: compute"]);
    assert_has(&sandbox.expect(0, "audit k.comp.spv"), "2 passed");
    assert_has(&sandbox.expect(1, "compile k.comp.spv --entry marge"), "did you mean `merge`?");
}
