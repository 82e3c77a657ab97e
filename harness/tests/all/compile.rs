//! `shaderproof compile`, as a build system would use it.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::{Sandbox, assert_has, exited};

const VERTEX: &str = "#version 330\nin vec2 aAt;\nvoid main() { gl_Position = vec4(aAt, 0.0, 1.0); }\n";
const FRAGMENT: &str = "#version 330\n#include \"my tint.glsl\"\nuniform sampler2D uImage;\nout vec4 colour;
void main() { colour = texture(uImage, vec2(uScale)) * uTint; }\n";

fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shaders/lit.vert", VERTEX);
    sandbox.write("shaders/lit.frag", FRAGMENT);
    sandbox.write("shaders/my tint.glsl", "uniform float uScale;\nuniform vec4 uTint;\n");
    sandbox
}

fn files(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let walk = walkdir::WalkDir::new(sandbox.path(folder)).sort_by_file_name().into_iter().flatten();
    let name =
        |entry: walkdir::DirEntry| entry.path().strip_prefix(sandbox.path(folder)).unwrap().display().to_string();
    walk.filter(|entry| entry.file_type().is_file()).map(name).collect()
}

#[test]
fn a_folder_keeps_its_layout_and_one_failure_stops_nothing() {
    let sandbox = with_program();
    sandbox.write("shaders/lit.comp", "#version 430\nlayout(local_size_x = 1) in;\nvoid main() {}");
    sandbox.write("shaders/post/blur.VERT.glsl", VERTEX);
    sandbox.write("shaders/broken.frag", "#version 330\n\nvoid main() { nonsense; }");
    let output = sandbox.expect(1, "compile shaders --emit spirv,json -o out");
    assert_has(&output, "broken.frag:3: error");
    assert_has(&output, "3 compiled, 0 from the cache, 1 failed");
    let expected = "lit.comp.json lit.comp.spv lit.frag.spv lit.json lit.vert.spv post/blur.json post/blur.vert.spv";
    assert_eq!(files(&sandbox, "out").join(" "), expected);
    assert_eq!(sandbox.expect(0, "compile out/lit.vert.spv --emit json").matches("\"aAt\"").count(), 5);
}

#[test]
fn text_goes_to_standard_output_and_a_check_writes_nothing() {
    let sandbox = with_program();
    assert!(sandbox.expect(0, "compile shaders/lit.vert --emit glsl").starts_with("#version 450\n"));
    assert_has(&sandbox.expect(0, "compile shaders --emit glsl"), "// lit.frag.glsl\n#version 450");
    sandbox.expect(0, "compile shaders --spirv-check --no-cache -Os -o out");
    assert!(!sandbox.path("out").exists());
    sandbox.expect(2, "compile missing.vert");
    sandbox.write("empty/notes.txt", "");
    sandbox.expect(4, "compile empty");
}

#[test]
fn every_variant_is_compiled_unless_some_are_named() {
    let sandbox = Sandbox::new();
    let body = "void fragment() {\n#ifdef BROKEN\n nonsense;\n#endif\n COLOR = vec4(1.0);\n}\n";
    sandbox.write(
        "Sprite.shader",
        format!("program Sprite;\nshader_type canvas_item;\nvariant SOFT;\nvariant BROKEN;\n{body}"),
    );
    assert_has(&sandbox.expect(1, "compile Sprite.shader --spirv-check"), "(in the variant BROKEN)");
    sandbox.expect(0, "compile Sprite.shader --variant base --variant SOFT --emit json -o out");
    assert_eq!(files(&sandbox, "out"), ["Sprite.SOFT.json", "Sprite.json"]);
    assert_has(&sandbox.expect(1, "compile Sprite.shader --variant SOFTT"), "did you mean `SOFT`?");
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let sandbox = Sandbox::new();
    sandbox.write("a/x.vert.glsl", VERTEX);
    sandbox.write("b/x.vert", VERTEX);
    assert_has(&sandbox.expect(1, "compile a/x.vert.glsl --emit glsl -o a"), "would replace this input");
    assert_eq!(sandbox.read("a/x.vert.glsl"), VERTEX);
    sandbox.expect(0, "compile a b -o apart --emit spirv");
    assert!(sandbox.path("apart/a/x.vert.spv").exists() && sandbox.path("apart/b/x.vert.spv").exists());
    sandbox.write("c.shader", "program P; shader_type canvas_item; batched B; variant B;\nvoid fragment() {}");
    assert_has(&sandbox.expect(1, "compile c.shader -o out"), "two of its programs have the output");
    sandbox.expect(0, "compile c.shader --spirv-check");
    sandbox.expect(0, "compile b -o out --emit spirv,spirv");
}

/// Every kind that the sandbox's program has.
const KINDS: &str = if cfg!(feature = "cross") {
    "spirv,glsl,json,dump,c,rust,hlsl,msl,essl,bgfx"
} else {
    "spirv,glsl,json,dump,c,rust"
};

#[test]
fn only_what_shaderproof_wrote_is_replaced() {
    let sandbox = with_program();
    let build = format!("compile shaders --emit {KINDS} -o out --depfile out/deps.d");
    sandbox.expect(0, &build);
    let written = files(&sandbox, "out");
    // A rebuild replaces each of them, with no help from the cache.
    sandbox.write("shaders/more.glsl", "const float uScale = 0.5;\nuniform vec4 uTint;\n");
    sandbox.write("shaders/my tint.glsl", "#include \"more.glsl\"\n");
    sandbox.write("shaders/lit.vert", VERTEX.replace("0.0", "0.5"));
    let read = |name: &String| fs::read(sandbox.path("out").join(name)).unwrap();
    let before: Vec<_> = written.iter().map(read).collect();
    sandbox.expect(0, &format!("{build} --no-cache"));
    for (name, before) in written.iter().zip(before) {
        assert_ne!(read(name), before, "{name}");
    }
    for name in &written {
        let ours = read(name);
        sandbox.write(&format!("out/{name}"), "{ \"version\": 1 }\n");
        assert_has(&sandbox.expect(1, &build), &format!("out/{name}: error: shaderproof did not write this file"));
        assert_eq!(read(name), b"{ \"version\": 1 }\n");
        sandbox.write(&format!("out/{name}"), ours);
    }
}

#[test]
fn another_tools_output_and_an_extended_one_stay() {
    let sandbox = with_program();
    sandbox.write("a.comp", "#version 450\nvoid main() {}");
    let glslang = Command::new("glslangValidator")
        .args(["-V", "a.comp", "-o", "a.comp.spv"])
        .current_dir(sandbox.path(""))
        .output();
    exited(0, glslang.unwrap());
    assert_has(&sandbox.expect(1, "compile a.comp"), "did not write");

    sandbox.write("gcc.d", "a.o: a.c a.h\na.h:\n");
    assert_has(&sandbox.expect(1, "compile shaders --depfile gcc.d"), "did not write");

    sandbox.expect(0, "compile shaders --emit glsl -o out");
    sandbox.write("out/lit.vert.glsl", sandbox.read("out/lit.vert.glsl") + "void mine() {}\n");
    assert_has(&sandbox.expect(1, "compile shaders --emit glsl -o out"), "did not write");
}

#[test]
fn an_output_that_another_program_includes_is_an_input() {
    let sandbox = with_program();
    sandbox.write("shaders/lit.h", "/* Generated by shaderproof. */\n");
    sandbox.write("shaders/z.vert", VERTEX.replace("in vec2", "#include \"lit.h\"\nin vec2"));
    assert_has(&sandbox.expect(1, "compile shaders --emit c -o shaders"), "would replace this input");
}

#[test]
fn make_and_ninja_do_nothing_on_the_second_build_after_a_comment() {
    for (include, out) in [("my tint.glsl", "out"), ("R&D's/a=b;[1]*%.glsl", "mode=fast")] {
        let sandbox = with_program();
        sandbox.write(&format!("shaders/{include}"), sandbox.read("shaders/my tint.glsl"));
        sandbox.write("shaders/lit.frag", sandbox.read("shaders/lit.frag").replace("my tint.glsl", include));
        let include = format!("shaders/{include}");
        let program = env!("CARGO_BIN_EXE_shaderproof");
        let command = format!("'{program}' compile shaders --no-cache -o {out} --depfile lit.d");
        let outputs = format!("{out}/lit.vert.spv {out}/lit.frag.spv");
        sandbox.write("Makefile", format!("SPV = {outputs}\nall: $(SPV)\n$(SPV) &:\n\t{command}\n-include lit.d\n"));
        sandbox.write(
            "build.ninja",
            format!("rule s\n  command = {command}\n  depfile = lit.d\n  deps = gcc\nbuild {outputs}: s\n"),
        );
        for tool in ["make", "ninja"] {
            let run = || exited(0, Command::new(tool).current_dir(sandbox.path("")).output().unwrap());
            let runs = || run().contains("compile");
            runs();
            assert!(!runs(), "{tool}: {include}");
            // Longer than a tick of the file system's clock.
            std::thread::sleep(Duration::from_millis(30));
            sandbox.write(&include, sandbox.read(&include) + "// A comment.\n");
            assert!(runs(), "{tool}: {include}");
            assert!(!runs(), "{tool}: {include}");
        }
    }
}

#[test]
fn a_rebuild_says_why_and_leaves_unchanged_outputs_alone() {
    let sandbox = with_program();
    let build = |flags: &str| sandbox.expect(0, &format!("compile shaders -o out --explain {flags}"));
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000);
    let age = |name| fs::File::open(sandbox.path(name)).unwrap().set_modified(long_ago).unwrap();
    let is_old = |name| fs::metadata(sandbox.path(name)).unwrap().modified().unwrap() == long_ago;
    assert_has(&build(""), "lit: rebuilt, because it is not in the cache");
    ["out/lit.vert.spv", "out/lit.frag.spv", "shaders/lit.frag", "shaders/my tint.glsl"].into_iter().for_each(age);
    assert_has(&build(""), "lit: up to date");
    assert_has(&build("-D UNUSED"), "because a define changed");
    assert!(is_old("out/lit.vert.spv") && is_old("out/lit.frag.spv"));
    sandbox.write("shaders/my tint.glsl", "uniform vec4 uTint;\nconst float uScale = 0.5;\n");
    assert_has(&build(""), "because the include shaders/my tint.glsl changed");
    assert!(!is_old("out/lit.frag.spv"));
    assert_has(&build("-g"), "because a flag changed");
}

#[cfg(unix)]
#[test]
fn another_build_of_the_compiler_rebuilds() {
    let sandbox = with_program();
    sandbox.expect(0, "compile shaders -o out");
    // `cp`, since a file that this process has just written may still be open in a forked thread.
    let script = "cp \"$0\" other && echo >> other && ./other compile shaders -o out --explain";
    let mut other = Command::new("sh");
    other.args(["-c", script, env!("CARGO_BIN_EXE_shaderproof")]).current_dir(sandbox.path(""));
    let output = other.env("SHADERPROOF_CACHE_DIR", sandbox.path(".cache")).output().unwrap();
    assert_has(&exited(0, output), "because the compiler changed");
}

#[test]
fn shards_cover_every_program_once() {
    let sandbox = Sandbox::new();
    (0..12).for_each(|number| sandbox.write(&format!("all/p{number}.vert"), VERTEX));
    sandbox.expect(0, "compile all -o whole --jobs 3");
    let mut joined = Vec::new();
    for shard in 1..=3 {
        sandbox.expect(0, &format!("compile all -o part{shard} --shard {shard}/3"));
        joined.extend(files(&sandbox, &format!("part{shard}")));
    }
    joined.sort();
    assert_eq!(joined, files(&sandbox, "whole"));
}

#[test]
fn make_understands_the_depfile() {
    let sandbox = with_program();
    sandbox.expect(0, "compile shaders -o out --depfile out/deps.d");
    let rule = "out/lit.vert.spv out/lit.frag.spv: shaders/lit.frag shaders/lit.vert shaders/my\\ tint.glsl\n";
    assert!(sandbox.read("out/deps.d").starts_with(rule));
    sandbox.write("Makefile", "out/lit.frag.spv:\n\t@echo stale\ninclude out/deps.d\n");
    let make = || exited(0, Command::new("make").arg("-s").current_dir(sandbox.path("")).output().unwrap());
    assert!(!make().contains("stale"));
    fs::remove_file(sandbox.path("shaders/my tint.glsl")).unwrap();
    assert_has(&make(), "stale");
}

#[test]
fn embedded_c_and_rust_compile_and_hold_the_numbers() {
    let sandbox = with_program();
    sandbox.write("shaders/2 odd*.comp", "#version 450\nlayout(binding = 0) buffer a { int b; }; layout(binding = 1) buffer A { int B; };\nvoid main() {}");
    sandbox.expect(0, "compile shaders --emit c,rust,spirv -o .");
    let expected = format!("1 16 0 {} 7230203", fs::read(sandbox.path("lit.frag.spv")).unwrap().len());
    sandbox.write(
        "main.c",
        "#include <stdio.h>\n#include \"lit.h\"\n#include \"lit.h\"\n#include \"2 odd*.h\"\nint main(void) {
            printf(\"%u %u %u %zu %x\", LIT_UIMAGE_BINDING, LIT_GLOBALS_UTINT_OFFSET, LIT_COLOUR_LOCATION,
                sizeof lit_frag_spirv, lit_frag_spirv[0]);
        }\n",
    );
    sandbox.write(
        "main.rs",
        "pub mod lit;\n#[path = \"2 odd*.rs\"] pub mod odd;\nuse lit::*;\nfn main() {
            print!(\"{UIMAGE_BINDING} {GLOBALS_UTINT_OFFSET} {COLOUR_LOCATION} {} {:x}\", 4 * FRAG_SPIRV.len(), FRAG_SPIRV[0]);
        }\n",
    );
    for (tool, arguments) in [
        ("cc", "-std=c99 -Wall -pedantic -Werror main.c -o built"),
        ("rustc", "--edition 2021 -D warnings main.rs -o built"),
    ] {
        exited(0, Command::new(tool).args(arguments.split(' ')).current_dir(sandbox.path("")).output().unwrap());
        assert_eq!(exited(0, Command::new(sandbox.path("built")).output().unwrap()), expected);
    }
}

/// An empty container, as `printf` writes it.
#[cfg(unix)]
const CONTAINER: &str = r"DXBC\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\40\0\0\0\0\0\0\0";

#[cfg(all(unix, feature = "cross"))]
#[test]
fn dxc_and_fxc_get_their_flags_and_are_part_of_the_identity() {
    let sandbox = with_program();
    let log = sandbox.path("calls");
    let tool =
        format!("grep -q SV_ shader.hlsl && echo \"$@\" >> '{}' && printf '{CONTAINER}' > shader.bin\n", log.display());
    sandbox.write("my tools/stand-in", &tool);
    let build = |code, emit| {
        sandbox.expect(
            code,
            &format!(
                "compile shaders -o out --emit {emit} --dxc \"sh 'my tools/stand-in'\" --fxc \"sh 'my tools/stand-in'\""
            ),
        )
    };
    build(0, "dxil,dxbc");
    build(0, "dxil,dxbc");
    assert_eq!(
        sandbox.read("calls"),
        "-T vs_6_0 -E main -Fo shader.bin shader.hlsl\n-T ps_6_0 -E main -Fo shader.bin shader.hlsl\n\
         /nologo /T vs_5_0 /E main /Fo shader.bin shader.hlsl\n/nologo /T ps_5_0 /E main /Fo shader.bin shader.hlsl\n"
    );
    assert!(sandbox.read("out/lit.frag.dxil").starts_with("DXBC"));
    sandbox.expect(0, "sign out/lit.frag.dxil");
    build(0, "dxil");
    sandbox.write(
        "out/lit.vert.dxbc",
        Command::new("printf").arg(CONTAINER.replacen(r"\0", r"\7", 1)).output().unwrap().stdout,
    );
    assert_has(&build(1, "dxbc"), "did not write");
    for (tool, message) in [
        ("echo 'shader.hlsl:3: no good' >&2; exit 5", "shader.hlsl:3: no good"),
        ("exit 0", "it wrote no output"),
        ("echo text > shader.bin", "not a DXIL or DXBC container"),
    ] {
        sandbox.write("my tools/stand-in", tool);
        assert_has(&build(1, "dxil"), message);
    }
    assert_has(&sandbox.expect(3, "compile shaders --emit dxil --dxc no-such-dxc"), "cannot find the program");
}

#[cfg(unix)]
#[test]
fn sign_writes_a_checksum_that_then_verifies() {
    let sandbox = Sandbox::new();
    sandbox.write("a.dxil", Command::new("printf").arg(CONTAINER).output().unwrap().stdout);
    sandbox.write("b.dxil", "DXBC");
    assert_has(&sandbox.expect(1, "sign --verify a.dxil"), "it is unsigned");
    assert_has(&sandbox.expect(1, "sign b.dxil a.dxil"), "a.dxil: signed");
    assert_has(&sandbox.expect(0, "sign --verify a.dxil"), "not validation");
    assert_eq!(sandbox.read("b.dxil"), "DXBC");
}

#[cfg(feature = "cross")]
#[test]
fn invalid_spirv_is_an_error_for_another_target_and_not_a_crash() {
    let sandbox = with_program();
    sandbox.expect(0, "compile shaders");
    assert_has(&sandbox.expect(0, "compile lit.frag.spv --emit hlsl"), "SV_Target0");
    // The last instructions are a store, a return and the function's end: store to an id that is not there.
    let mut module = fs::read(sandbox.path("lit.frag.spv")).unwrap();
    let pointer = module.len() - 16;
    module[pointer..pointer + 4].copy_from_slice(&0x7000_0000u32.to_le_bytes());
    sandbox.write("lit.frag.spv", module);
    assert_has(&sandbox.expect(1, "compile lit.frag.spv --emit hlsl"), "lit.frag.spv: error");
}

#[test]
fn the_depfile_lists_the_settings_of_the_project() {
    let sandbox = with_program();
    sandbox.write("shaderproof.toml", "defines = { QUALITY = 2 }");
    sandbox.expect(0, "compile shaders -o out --depfile out/deps.d");
    assert_has(&sandbox.read("out/deps.d"), "out/lit.frag.spv: shaderproof.toml shaders/lit.frag");
}
