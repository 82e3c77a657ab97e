//! No name and no link makes a command write, delete or run anything outside its folders, nor a case read there.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::{Sandbox, assert_has, exited};

const SECRET: &str = "hunter2";
const OUT: &str = "shaderproof-out";

/// A project with a folder `private` that no command has any business in.
fn guarded() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.write("private/key.txt", SECRET);
    sandbox
}

/// Runs the command, and requires that it changes nothing outside the output, golden and cache folders.
#[track_caller]
fn confined(sandbox: &Sandbox, code: i32, arguments: &str) -> String {
    let others = || {
        let mut files = sandbox.files("");
        files.retain(|path, _| ![OUT, "golden-images", ".cache"].iter().any(|own| path.starts_with(own)));
        files
    };
    let (before, text) = (others(), sandbox.expect(code, arguments));
    assert_eq!(others().keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>(), "{arguments}");
    assert!(others() == before, "{arguments}");
    let reports = sandbox.files(OUT).into_values().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!reports.chain([text.clone()]).any(|report| report.contains(SECRET)), "{arguments}: {text}");
    text
}

fn link(sandbox: &Sandbox, name: &str, target: &str) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    symlink(sandbox.path(target), sandbox.path(name)).unwrap();
}

/// A fragment stage in assembly, where an output may have any name.
fn output_named(name: &str) -> String {
    format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint Fragment %main \"main\" %out
         OpExecutionMode %main OriginUpperLeft\nOpName %out {name:?}\nOpDecorate %out Location 0
         %void = OpTypeVoid\n%function = OpTypeFunction %void\n%float = OpTypeFloat 32\n%vec4 = OpTypeVector %float 4
         %pointer = OpTypePointer Output %vec4\n%out = OpVariable %pointer Output\n%zero = OpConstantNull %vec4
         %main = OpFunction %void None %function\n%start = OpLabel\nOpStore %out %zero\nOpReturn\nOpFunctionEnd"
    )
}

#[test]
fn the_names_of_scenes_and_outputs_lead_nowhere() {
    let sandbox = guarded();
    let whole = sandbox.path("private/whole");
    let names =
        ["../../private/key", "../../../../private/key", whole.to_str().unwrap(), "..", "..\\a", "$(touch ran)"];
    let vertex = "#version 450\nlayout(location = 0) in vec2 at;\nvoid main() { gl_Position = vec4(at, 0, 1); }";
    sandbox.write("scenes/plain.vert", vertex);
    for (number, name) in names.iter().enumerate() {
        sandbox.write(&format!("scenes/{number}.frag.spvasm"), output_named(name));
        let scene = format!(
            "size = [4, 4]\n[[pass]]\nshader = ['plain.vert', '{number}.frag.spvasm']\nmesh = 'quad'\nclear = '#ffffff'"
        );
        sandbox.write(&format!("scenes/{number}.toml"), scene);
    }
    // The stem of the first is `..`.
    for name in ["..", "..\\..\\a", "`touch ran`"] {
        sandbox.gradient_scene(name, 0.5, "");
    }
    let hidden = "scenes scenes/...toml 'scenes/..\\..\\a.toml'";
    assert_has(&confined(&sandbox, 1, &format!("run {hidden}")), "0 passed, 9 failed");
    assert_has(&confined(&sandbox, 0, &format!("bless {hidden}")), "9 blessed");
    confined(&sandbox, 0, &format!("run {hidden}"));
    assert!(sandbox.files("golden-images").keys().all(|path| path.iter().count() == 2));

    for more in ["name = '../../private/key'", "[texture.'../key']\nfill = 1\ngolden = true"] {
        sandbox.gradient_scene("named", 0.5, more);
        assert_has(&confined(&sandbox, 1, "bless scenes/named.toml"), "may hold only letters");
    }
}

#[test]
fn the_names_of_programs_and_variants_lead_nowhere() {
    let sandbox = guarded();
    for name in ["../../private/key", "\"../key\"", "..", "a/b"] {
        for statement in [format!("program {name};"), format!("program a;\nvariant {name};")] {
            sandbox.write("a.shader", format!("{statement}\nshader_type canvas_item;\nvoid fragment() {{}}\n"));
            assert_has(&confined(&sandbox, 1, &format!("compile a.shader -o {OUT}")), "a.shader:");
        }
    }
}

#[test]
fn a_link_out_of_the_output_or_golden_folder_is_not_written_through() {
    let sandbox = guarded();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.write("private/saved.json", r#"{"files": ["key.txt"], "render": null}"#);
    link(&sandbox, &format!("{OUT}/images/scenes/a.toml"), "private");
    for file in ["index.html", "results.json", "results.csv", "failures.csv"] {
        link(&sandbox, &format!("{OUT}/{file}"), "private/key.txt");
    }
    confined(&sandbox, 2, "run");
    for file in ["index.html", "results.json", "results.csv", "failures.csv"] {
        fs::remove_file(sandbox.path(OUT).join(file)).unwrap();
    }
    assert_has(&confined(&sandbox, 1, "run"), "a link leads it out of");

    fs::remove_dir_all(sandbox.path(OUT)).unwrap();
    link(&sandbox, "golden-images/a", "private");
    assert_has(&confined(&sandbox, 1, "bless"), "a link leads it out of golden-images");

    fs::remove_file(sandbox.path("golden-images/a")).unwrap();
    link(&sandbox, "golden-images/a/color.png", "private/key.txt");
    confined(&sandbox, 1, "run");
    confined(&sandbox, 0, "bless");

    // An orphan that shaderproof wrote, but that lies elsewhere.
    fs::copy(sandbox.path("golden-images/a/color.png"), sandbox.path("private/old.png")).unwrap();
    fs::rename(sandbox.path("golden-images/a/color.png"), sandbox.path("private/color.png")).unwrap();
    fs::remove_dir(sandbox.path("golden-images/a")).unwrap();
    link(&sandbox, "golden-images/a", "private");
    assert_has(&confined(&sandbox, 1, "bless --prune"), "0 of 1 orphaned goldens removed");
}

#[test]
fn the_output_and_golden_folders_may_themselves_be_links() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.5, "");
    for (name, target) in [(OUT, "disk/out"), ("golden-images", "disk/goldens")] {
        fs::create_dir_all(sandbox.path(target)).unwrap();
        link(&sandbox, name, target);
    }
    sandbox.expect(1, "run");
    sandbox.expect(0, "bless");
    assert!(sandbox.path("disk/goldens/a/color.png").is_file());
}

#[test]
fn a_run_deletes_only_what_it_saved() {
    let sandbox = guarded();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.expect(1, "run");
    let folder = format!("{OUT}/images/scenes/a.toml");
    sandbox.write(&format!("{folder}/notes.txt"), "mine");
    let record = sandbox.read(&format!("{folder}/saved.json"));
    let others = format!(r#""files":["../../../../private/key.txt",{:?},"#, sandbox.path("private/key.txt"));
    sandbox.write(&format!("{folder}/saved.json"), record.replace(r#""files":["#, &others));
    confined(&sandbox, 0, "bless");
    confined(&sandbox, 0, "run");
    assert_eq!(Vec::from_iter(sandbox.files(&folder).into_keys()), [Path::new("notes.txt")]);
}

#[test]
fn a_shards_files_name_nothing_outside_it() {
    let sandbox = guarded();
    sandbox.gradient_scene("a", 0.5, "");
    sandbox.expect(1, "run --out shard");
    let (results, saved) = (sandbox.read("shard/results.json"), "images/scenes/a.toml/color.actual.png");
    assert_has(&results, saved);
    for name in
        ["images/../../private/key.txt", "../private/key.txt", sandbox.path("private/key.txt").to_str().unwrap()]
    {
        sandbox.write("shard/results.json", results.replace(saved, name));
        confined(&sandbox, 1, "report shard");
    }
    sandbox.write("shard/results.json", results);
    let record = "shard/images/scenes/a.toml/saved.json";
    sandbox.write(record, sandbox.read(record).replace(r#""output":"color""#, r#""output":"../../private/key""#));
    confined(&sandbox, 1, "report shard");
    confined(&sandbox, 0, "bless");

    fs::remove_file(sandbox.path("shard").join(saved)).unwrap();
    link(&sandbox, &format!("shard/{saved}"), "private/key.txt");
    confined(&sandbox, 1, "report shard");
}

#[test]
fn an_output_never_replaces_a_pipe() {
    let sandbox = Sandbox::project();
    fs::create_dir(sandbox.path(OUT)).unwrap();
    exited(0, std::process::Command::new("mkfifo").arg(sandbox.path(OUT).join("index.html")).output().unwrap());
    sandbox.probe_scene("good", true);
    assert_has(&sandbox.expect(1, "run"), "not a regular file");
}

#[test]
fn a_script_reads_nothing_outside_its_folders() {
    let sandbox = guarded();
    sandbox.write("report/shaderproof.toml", "include = ['..']");
    link(&sandbox, "report/linked.txt", "private/key.txt");
    let whole = sandbox.path("private/key.txt");
    let amber = |language: &str, text: &str| {
        format!("SHADER compute c {language}\n{text}\nEND\nPIPELINE compute p\nATTACH c\nEND\nRUN p 1 1 1")
    };
    let mut count = 0;
    for path in ["../private/key.txt", whole.to_str().unwrap(), "linked.txt"] {
        let include = format!("#version 450\n#extension GL_GOOGLE_include_directive : enable\n#include \"{path}\"\n");
        for (extension, text) in [
            ("amber", format!("BUFFER b DATA_TYPE uint8 SIZE 1 FILE BINARY {path}\nEXPECT b IDX 0 EQ 0")),
            ("amber", format!("BUFFER b DATA_TYPE uint8 SIZE 1 FILE TEXT {path}")),
            ("amber", format!("BUFFER b FORMAT R8G8B8A8_UNORM FILE PNG {path}")),
            ("amber", format!("SHADER compute c GLSL FILE {path}")),
            ("amber", amber("GLSL", &include)),
            ("amber", amber("HLSL", &format!("#include \"{path}\""))),
            ("vkscript", format!("[compute shader]\n{include}")),
            ("shader_test", format!("[require]\nGLSL >= 4.50\n[compute shader]\n{include}")),
        ] {
            count += 1;
            sandbox.write(&format!("report/{count}.{extension}"), text);
        }
    }
    // A message that claims to come from a file does not quote it.
    sandbox.write("report/line.amber", amber("HLSL", &format!("#line 1 {whole:?}\nwrong")));
    let text = confined(&sandbox, 1, "run report --retries 0 --out shaderproof-out");
    assert_eq!(text.matches("`-I DIR` adds a folder").count(), count, "{text}");
}

#[test]
fn a_script_reads_below_its_project_the_folder_that_is_run_and_an_include_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("suite/data/one.txt", "1");
    sandbox.write("suite/data/main.glsl", "void main() {}");
    sandbox.write("suite/a/a.amber", "BUFFER b DATA_TYPE uint8 SIZE 1 FILE TEXT ../data/one.txt\nEXPECT b IDX 0 EQ 1");
    sandbox.write("suite/a/b.vkscript", "[compute shader]\n#version 450\n#include \"../data/main.glsl\"\n");
    assert_has(&sandbox.expect(1, "run suite/a"), "0 passed, 2 failed");
    sandbox.expect(0, "run suite");
    sandbox.expect(0, "run suite/a -I suite/data");
    // Nor does the cache let it past.
    assert_has(&sandbox.expect(1, "run suite/a"), "0 passed, 2 failed");
    sandbox.write("suite/shaderproof.toml", "");
    sandbox.expect(0, "run suite/a/a.amber suite/a/b.vkscript");

    // A link opens nothing.
    sandbox.write("real/data/one.txt", "1");
    sandbox.write("real/a.amber", "BUFFER b DATA_TYPE uint8 SIZE 1 FILE TEXT data/one.txt\nEXPECT b IDX 0 EQ 1");
    ["a.amber", "data"].into_iter().for_each(|name| link(&sandbox, &format!("farm/{name}"), &format!("real/{name}")));
    sandbox.expect(1, "run farm");
    sandbox.expect(0, "run farm -I real");
    exited(0, sandbox.command("run a.amber").current_dir(sandbox.path("real")).output().unwrap());
}

#[test]
fn a_scene_reads_nothing_hidden_or_outside_its_repository() {
    let sandbox = Sandbox::new();
    let vertex = "#version 330\nin vec2 at;\nvoid main() { gl_Position = vec4(at, 0, 1); }";
    sandbox.write("repo/.git/HEAD", "");
    sandbox.write("repo/shaders/a.vert", vertex);
    sandbox.write("repo/shaders/a.frag", "#version 330\nout vec4 color;\nvoid main() { color = vec4(1); }");
    sandbox.write("repo/tests/shaderproof.toml", "include = ['../..']");
    let scene = |name: &str, fragment: &str, more: &str| {
        let pass = format!("[[pass]]\nshader = ['../../shaders/a.vert', '{fragment}']\nmesh = 'quad'\n{more}");
        sandbox.write(&format!("repo/tests/scenes/{name}.toml"), format!("size = [4, 4]\n{pass}"));
    };
    let plain = "../../shaders/a.frag";
    scene("fine", plain, "");
    sandbox.expect(0, "bless repo/tests");

    for (number, secret) in ["private/key", "repo/.env", "repo/.git/config"].into_iter().enumerate() {
        sandbox.write(secret, SECRET);
        let path = format!("../../../{secret}");
        sandbox.write(&format!("repo/tests/scenes/{number}.frag"), format!("#version 330\n#include \"{path}\"\n"));
        scene(&format!("include{number}"), &format!("{number}.frag"), "");
        link(&sandbox, &format!("repo/tests/scenes/link{number}.frag"), secret);
        scene(&format!("shader{number}"), &format!("link{number}.frag"), "");
        scene(&format!("texture{number}"), plain, &format!("[texture.t]\nimage = '{path}'"));
        scene(&format!("buffer{number}"), plain, &format!("[buffer.b]\nfile = '{path}'"));
        scene(&format!("golden{number}"), plain, "");
        link(&sandbox, &format!("repo/tests/golden-images/golden{number}/color.png"), secret);
        link(&sandbox, &format!("repo/tests/scenes/scene{number}.toml"), secret);
        link(&sandbox, &format!("repo/tests/scenes/script{number}.amber"), secret);
    }
    let text = confined(&sandbox, 1, "run repo/tests --retries 0 --out shaderproof-out");
    assert_has(&text, "1 passed, 21 failed");
    assert_eq!(text.matches("`-I DIR` adds a folder").count(), 21, "{text}");
    for file in ["0.frag", "link1.frag", "script0.amber"] {
        confined(&sandbox, 1, &format!("audit repo/tests/scenes/{file} --out shaderproof-out"));
    }
    fs::remove_file(sandbox.path("repo/tests/shaderproof.toml")).unwrap();
    link(&sandbox, "repo/tests/shaderproof.toml", "private/key");
    confined(&sandbox, 1, "run repo/tests/scenes/fine.toml --out shaderproof-out");
}

#[test]
fn a_script_names_no_program_to_start() {
    let sandbox = guarded();
    for tool in ["sh", "spirv-opt", "spirv-as", "glslangValidator", "glslc", "clspv", "touch"] {
        sandbox.write(&format!("bin/{tool}"), "#!/bin/sh\n: >ran\n");
        fs::set_permissions(sandbox.path("bin").join(tool), std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    let pipeline = |language: &str, text: &str, more: &str| {
        format!("SHADER compute c {language}\n{text}\nEND\nPIPELINE compute p\nATTACH c\n{more}\nEND\nRUN p 1 1 1")
    };
    let glsl = "#version 450\nvoid main() {}";
    for (name, text) in [
        ("optimised", pipeline("GLSL", glsl, "SHADER_OPTIMIZATION c\n-O\nEND")),
        ("hlsl", pipeline("HLSL", "[numthreads(1, 1, 1)] void main() {}", "")),
        ("pass", pipeline("GLSL", glsl, "SHADER_OPTIMIZATION c\n`touch`\nEND")),
        ("opencl", pipeline("OPENCL-C", "kernel void main() {}", "COMPILE_OPTIONS c\n`touch`\nEND")),
        ("file", "SHADER compute c GLSL FILE \"$(touch ran)\"".into()),
    ] {
        sandbox.write(&format!("report/{name}.amber"), text);
    }
    let output = sandbox.command("run report").env("PATH", sandbox.path("bin")).output().unwrap();
    assert_has(&exited(1, output), "1 passed, 1 failed, 3 skipped");
    assert!(!sandbox.path("ran").exists());
}
