//! Each kind of file gives the same result however an editor or a picture tool saved it.

use std::process::Command;

use crate::support::{Sandbox, assert_has, exited};

type Saver = fn(&str) -> String;

const SAVERS: [(&str, Saver); 7] = [
    ("crlf", |text| text.replace('\n', "\r\n")),
    ("cr", |text| text.replace('\n', "\r")),
    ("bom", |text| format!("\u{feff}{text}")),
    ("tabs", |text| text.replace("  ", "\t")),
    ("trailing", |text| text.replace('\n', " \t\n")),
    ("unended", |text| text.trim_end().into()),
    ("déjà vu", |text| text.replace("remark", "naïve ✓ 色")),
];

/// Two spaces stand where a tab may. Each scene draws `TINT`, from its project, through an include.
const FILES: [(&str, &str); 16] = [
    ("shaderproof.toml", "# remark\ninclude  = ['lib']\ndefines.TINT =  '0.5'\n"),
    ("lib/tint.glsl", "// remark\n#define  TINTED(x)  vec4(x, TINT, 0.0, 1.0)\n"),
    ("quad.obj", "# remark\nv  -1 -1 0\nv 1  -1 0\nv 1 1 0\nv -1 1 0\nf  1 2 3 4\n"),
    ("gl.vert", "#version  330\nin  vec3 at; // remark\nvoid main() { gl_Position = vec4(at, 1.0); }\n"),
    ("gl.frag", "/* remark */\n#version 330\n#include  \"tint.glsl\"\nout vec4 c;\nvoid main() { c = TINTED(1.0); }\n"),
    ("vk.vert.hlsl", "// remark\nfloat4  main(float3 at : POSITION) : SV_Position { return float4(at, 1); }\n"),
    (
        "vk.frag",
        "#version 450\n#include  <tint.glsl>\nlayout(location = 0) out vec4 c; // remark\nvoid main() { c = TINTED(1.0); }\n",
    ),
    (
        "a.sem",
        "// remark\n#include \"tint.glsl\"\nfloat4  Place(in float3 at : POSITION) : POSITION { return float4(at, 1.0); }\n\
         float4 Paint()  : COLOR { return TINTED(1.0); }\n",
    ),
    ("part.inc", "// remark\nvec4  tinted() { return vec4(1.0, TINT, 0.0, 1.0); }\n"),
    (
        "a.shader",
        "program  A; // remark\n#include  \"part.inc\"\nattribute vec3 at;\n\
         void vertex() {\n  gl_Position = vec4(at, 1.0);\n}\nvoid fragment() {\n  COLOR = tinted();\n}\n",
    ),
    (
        "a.comp.spvasm",
        "; remark\nOpCapability  Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
         OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%function = OpTypeFunction %void\n\
         %main = OpFunction %void None %function\n%start = OpLabel\nOpReturn\nOpFunctionEnd\n",
    ),
    ("numbers.txt", "1  2 # remark\n3\n"),
    (
        "a.amber",
        "#!amber\n# remark\nSHADER  compute c SPIRV-ASM FILE a.comp.spvasm\nPIPELINE compute p\n  ATTACH c\nEND\n\
         BUFFER b DATA_TYPE int8 SIZE 3 FILE TEXT numbers.txt\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 1 \\\n  2 3\n",
    ),
    ("baseline.csv", "# remark\nfails.vkscript,  Fail\n"),
    ("skips.txt", "# remark\n  skipped\\.vkscript$\n"),
    ("flakes.txt", "# remark\n^a\\.amber$\n"),
];

const PROGRAMS: [&str; 4] = ["'gl.vert', 'gl.frag'", "'vk.vert.hlsl', 'vk.frag'", "'a.sem'", "'a.shader'"];

/// Writes the project to `folder`, with each text as `save` gives it and each name as `rename` does.
fn write_project(sandbox: &Sandbox, folder: &str, save: Saver, rename: Saver) {
    let write = |name: &str, text: &str| sandbox.write(&format!("{folder}/{}", rename(name)), save(&rename(text)));
    FILES.into_iter().for_each(|(name, text)| write(name, text));
    for (number, shaders) in PROGRAMS.iter().enumerate() {
        let pass = format!("[[pass]]\nshader  = [{shaders}] # remark\nmesh = 'quad.obj'\n");
        let expect = "[[expect]]\nat = [0, 0]\nsize = [4, 4]\nvalue = [\n  1.0, 0.5, 0.0, 1.0,\n]\n";
        write(&format!("scene{number}.toml"), &format!("size = [4, 4]\ngolden = false\n{pass}{expect}"));
    }
    for name in ["fails.vkscript", "skipped.vkscript"] {
        write(name, "[test]\nclear\nprobe  all rgb 1 1 1 # remark\n");
    }
}

fn with_upper_case_extensions(text: &str) -> String {
    let extensions = [".glsl", ".obj", ".vert", ".frag", ".hlsl", ".sem", ".shader", ".comp", ".spvasm", ".amber"];
    let text = extensions.iter().fold(text.to_owned(), |text, it| text.replace(it, &it.to_uppercase()));
    if text.starts_with("scene") { text.replace(".toml", ".TOML") } else { text }
}

#[test]
fn every_text_format() {
    let sandbox = Sandbox::new();
    let plain = SAVERS.map(|(folder, save)| (folder, save, str::to_owned as Saver));
    for (folder, save, rename) in
        plain.into_iter().chain([("upper", str::to_owned as Saver, with_upper_case_extensions as Saver)])
    {
        write_project(&sandbox, folder, save, rename);
        let mut run = sandbox.command("run . --baseline baseline.csv --skips skips.txt --flakes flakes.txt");
        let text = exited(0, run.current_dir(sandbox.path(folder)).output().unwrap());
        let statuses = sandbox.statuses(&format!("{folder}/shaderproof-out"));
        assert_eq!(statuses.iter().filter(|line| line.ends_with(",Pass")).count(), 5, "{folder}: {text}");
    }
}

#[test]
fn another_encoding_is_harmless_in_a_comment_and_named_elsewhere() {
    let sandbox = Sandbox::new();
    let text = "// é\nvoid main() {}\n";
    sandbox
        .write("utf16.frag", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.write("latin1.frag", text.chars().map(|c| c as u8).collect::<Vec<_>>());
    sandbox.write("shift-jis.frag", b"#version 450\n/* \x93\xfa\x96\x7b */\nvoid main() {} // \x8c\xea\n");
    sandbox.expect(0, "compile latin1.frag --spirv-check");
    sandbox.expect(0, "compile shift-jis.frag --dialect vulkan --spirv-check");
    assert_has(&sandbox.expect(1, "compile utf16.frag"), "save the file as UTF-8");
}

/// ImageMagick's options, and the bit depth, colour type and a chunk of the PNG that they give.
const PNGS: [(&str, [u8; 2], &str); 9] = [
    ("", [8, 6], "IDAT"),
    ("-interlace PNG", [8, 6], "IDAT"),
    ("-quality 0", [8, 6], "IDAT"),
    ("-set gamma 1.0", [8, 6], "gAMA"),
    ("", [16, 6], "IDAT"),
    ("", [8, 4], "IDAT"),
    ("-interlace PNG", [16, 4], "IDAT"),
    ("", [8, 0], "tRNS"),
    ("-define png:format=png8", [8, 3], "tRNS"),
];

#[test]
fn every_kind_of_png_as_a_texture_and_as_a_golden() {
    let sandbox = Sandbox::project();
    let greys = [[0, 0, 0, 0], [85, 85, 85, 255], [170, 170, 170, 255], [255; 4]];
    let texels = greys.repeat(4).into_iter().cycle().enumerate().filter(|(at, _)| at % 5 != 4).take(16);
    let texels = texels.flat_map(|(_, texel)| texel).collect();
    image::RgbaImage::from_raw(4, 4, texels).unwrap().save(sandbox.path("clean.png")).unwrap();
    let copy =
        "#version 330\nuniform sampler2D t;\nout vec4 c;\nvoid main() { c = texture(t, gl_FragCoord.xy / 4.0); }";
    sandbox.write("scenes/copy.frag", copy);
    let clean = std::fs::read(sandbox.path("clean.png")).unwrap();
    for (number, (options, [depth, kind], chunk)) in PNGS.into_iter().enumerate() {
        let arguments =
            format!("clean.png {options} -define png:bit-depth={depth} -define png:color-type={kind} saved.png");
        let mut convert = Command::new("convert");
        exited(0, convert.args(arguments.split_whitespace()).current_dir(sandbox.path("")).output().unwrap());
        let saved = std::fs::read(sandbox.path("saved.png")).unwrap();
        assert_eq!(saved[24..26], [depth, kind], "{arguments}");
        assert!(saved.windows(4).any(|name| name == chunk.as_bytes()), "{arguments}");
        for (role, texture, golden) in [("texture", &saved, &clean), ("golden", &clean, &saved)] {
            let pass =
                format!("shader = ['quad.vert', 'copy.frag']\nmesh = 'quad'\nbind.t.image = '{role} {number}.PNG'");
            sandbox.write(
                &format!("scenes/{role}{number}.toml"),
                format!("size = [4, 4]\ntolerance = 0\n[[pass]]\n{pass}"),
            );
            sandbox.write(&format!("scenes/{role} {number}.PNG"), texture);
            sandbox.write(&format!("golden-images/{role}{number}/c.PNG"), golden);
        }
    }
    assert_has(&sandbox.expect(0, "run"), &format!("{} passed, 0 failed", 2 * PNGS.len()));
}
