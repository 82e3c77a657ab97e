//! Input past each limit of docs/limits.md is refused by the command, under caps on memory and processor time.

use std::fs::File;
use std::process::Command;

use crate::support::{Sandbox, assert_has, exited};

/// Far above what a release build takes, which is under a second and 200 MB, and far below what the input asks for.
const CAPS: [&str; 3] = ["prlimit", "--cpu=60", "--data=900000000"];

#[track_caller]
fn refusal(sandbox: &Sandbox, command: &str, name: &str) -> String {
    let mut capped = sandbox.wrapped(&CAPS, &format!("{command} {name}"));
    // Each thread's stack counts as data.
    exited(1, capped.env("LP_NUM_THREADS", "1").output().unwrap())
}

/// Requires that `command` fails on the file `name`, with `place` and `limit` in one message.
#[track_caller]
fn refuses_at(sandbox: &Sandbox, command: &str, name: &str, place: &str, limit: &str) {
    let text = refusal(sandbox, command, name);
    assert_has(text.lines().find(|line| line.contains(limit)).unwrap_or_else(|| panic!("{name}: {text}")), place);
}

/// Each case is a file's name, its text, and the words for the limit, which come with a line of that file.
#[track_caller]
fn each_is_refused(sandbox: &Sandbox, command: &str, cases: &[(&str, String, &str)]) {
    let mut faults = Vec::new();
    for (name, text, limit) in cases {
        sandbox.write(name, text);
        let text = refusal(sandbox, command, name);
        let place =
            text.lines().find(|line| line.contains(limit)).and_then(|line| line.split_once(&format!("{name}:")));
        if !place.is_some_and(|(_, rest)| rest.starts_with(char::is_numeric)) {
            faults.push(format!("{name}: {text}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.concat());
}

/// Lines 1 to `count`, each made from its number.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

/// A file of zeros that takes no room on disk.
fn sparse(sandbox: &Sandbox, name: &str, bytes: u64) {
    File::create(sandbox.path(name)).unwrap().set_len(bytes).unwrap();
}

/// A PNG whose pixels are cut short.
fn png_header(sandbox: &Sandbox, name: &str, width: u32, height: u32) {
    let mut writer =
        png::Encoder::new(File::create(sandbox.path(name)).unwrap(), width, height).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
}

const PASS: &str = "[[pass]]\nshader = ['scenes/quad.vert', 'scenes/gradient.frag']\nmesh = 'quad'\n";
const PIGLIT: &str = "[require]\nGLSL >= 1.10\n";
const PIPELINE: &str = "SHADER vertex v PASSTHROUGH\nPIPELINE graphics p\nATTACH v\n";

#[test]
fn files_that_are_too_large() {
    let sandbox = Sandbox::project();
    for (command, name, limit) in
        [("compile", "a.frag", 64), ("compile", "a.spv", 64), ("run", "a.amber", 16), ("run", "a.toml", 1)]
    {
        sparse(&sandbox, name, 8 << 30);
        refuses_at(&sandbox, command, name, name, &format!("limit of {limit} MiB"));
    }
    for (width, height, limit) in [(40_000, 1, "32768"), (30_000, 30_000, "limit of 1024 MiB")] {
        png_header(&sandbox, "wide.png", width, height);
        sandbox.write("wide.toml", format!("{PASS}bind.t.image = 'wide.png'"));
        refuses_at(&sandbox, "run", "wide.toml", "wide.", limit);
        refuses_at(&sandbox, "compare wide.png", "wide.png", "wide.png", "32768");
    }
}

#[test]
fn pipes_and_link_loops_are_not_read() {
    let sandbox = Sandbox::project();
    for (name, cause) in [("pipe", "not a regular file"), ("loop", "symbolic links")] {
        for extension in ["frag", "png", "obj", "bin"] {
            let path = sandbox.path(format!("{name}.{extension}"));
            match name {
                "pipe" => drop(exited(0, Command::new("mkfifo").arg(&path).output().unwrap())),
                _ => std::os::unix::fs::symlink(&path, &path).unwrap(),
            }
        }
        let users = [
            ("toml", format!("{PASS}bind.t.image = '{name}.png'")),
            ("toml", format!("{PASS}bind.b.file = '{name}.bin'")),
            ("toml", PASS.replace("'quad'", &format!("'{name}.obj'"))),
            ("toml", PASS.replace("scenes/gradient", name)),
            ("amber", format!("SHADER fragment f GLSL FILE {name}.frag")),
            ("amber", format!("BUFFER b DATA_TYPE int8 SIZE 1 FILE BINARY {name}.bin")),
            ("amber", format!("BUFFER b FORMAT R8G8B8A8_UNORM FILE PNG {name}.png")),
        ];
        for (number, (extension, text)) in users.iter().enumerate() {
            sandbox.write(&format!("{number}.{extension}"), text);
        }
        let text = sandbox.expect(1, "run . --retries 0");
        assert_eq!(text.lines().filter(|line| line.contains("error: ") && line.contains(cause)).count(), users.len());
    }
    sandbox.write("includer.frag", "#include \"pipe.frag\"\n");
    assert_has(&sandbox.expect(1, "compile includer.frag"), "not a regular file");
    sandbox.write("shard/note", "");
    std::fs::rename(sandbox.path("pipe.bin"), sandbox.path("shard/results.json")).unwrap();
    assert_has(&sandbox.expect(1, "report shard"), "not a regular file");
}

#[test]
fn shaders_past_a_limit() {
    let sandbox = Sandbox::new();
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(5000), close.repeat(5000));
    let doubling = |count| lines(count, |n| format!("struct S{n} {{ S{} a, b; }};", n - 1));
    let main = |text: &str| format!("#version 430\n{text}\nvoid main() {{}}\n");
    let name = "n".repeat(1000);
    sandbox.write("nothing.glsl", "");
    let macros = format!("#define M0 ;\n{}M40", lines(40, |n| format!("#define M{n} M{0} M{0}", n - 1)));
    let constants = lines(30, |n| format!("const float c{n}[2]{} = {{ c{1}, c{1} }};", "[2]".repeat(n - 1), n - 1));
    let cases = [
        ("tokens.frag", ";".repeat(20 << 20), "limit of 1048576 tokens"),
        ("token.frag", format!("{}int {};", "\n".repeat(50 << 20), "a".repeat(2000)), "limit of 1024 bytes"),
        ("macros.frag", macros.replace(" ;", ""), "limit of 2097152"),
        ("macros.frag.hlsl", macros.clone(), "the limit of"),
        ("macros.sem", macros, "the limit of"),
        ("self.frag", "#include \"self.frag\"\n".repeat(2), "limit of 64"),
        ("self.shader", "#include \"self.shader\"\n".repeat(2), "limit of 8"),
        ("includes.frag.hlsl", "#include \"nothing.glsl\"\n".repeat(10_001), "limit of 10000"),
        ("brackets.frag", format!("int i = {};", nested("(", ")")), "limit of 128"),
        ("brackets.frag.hlsl", format!("int i = {};", nested("(", ")")), "limit of 128"),
        ("blocks.frag", format!("void main() {}", nested("{", "}")), "limit of 128"),
        ("dimensions.frag", format!("float a{};", "[1]".repeat(5000)), "limit of 128"),
        ("calls.frag", format!("#define F(x) x\n{}", nested("F(", ")")), "the limit of"),
        ("operators.frag", format!("int i = {};", nested("", "+1")), "limit of 2048"),
        ("branches.frag", format!("void main() {{ {}; }}", nested("if (true) ; else ", "")), "limit of 1024"),
        ("struct.frag", format!("struct S0 {{ int i; }};\n{}", doubling(40)), "limit of 65536"),
        (
            "fields.frag",
            main(&format!("struct S0 {{ int i; }};\n{}{}", doubling(14), lines(99, |n| format!("uniform S14 u{n};")))),
            "limit of 262144",
        ),
        ("constants.frag", main(&format!("const float c0 = 1.0;\n{constants}")), "limit of 8388608"),
        ("descriptors.frag", main("uniform sampler2D s[1000][1000];"), "limit of 65536"),
        ("locations.frag", main("in vec4 v[2000000000];"), "limit of 4096"),
        ("block.frag", main("uniform mat4 m[100000][100000];"), "the limit of"),
        (
            "emitted.frag",
            main(&format!("int {name};\nvoid f() {{ {} }}", format!("{name};").repeat(34_000))),
            "limit of 32 MiB",
        ),
        ("variants.shader", format!("program a;\n{}", lines(300, |n| format!("variant V{n};"))), "limit of 256"),
    ];
    each_is_refused(&sandbox, "compile", &cases);
}

#[test]
fn spirv_past_a_limit() {
    let sandbox = Sandbox::new();
    let op = |code: u32, operands: &[u32]| [&[(operands.len() as u32 + 1) << 16 | code], operands].concat();
    let each = |ids: std::ops::Range<u32>, make: &dyn Fn(u32) -> Vec<u32>| ids.flat_map(make).collect::<Vec<_>>();
    // %9 is a float. These make %`ty` the member of a uniform block.
    let block = |ty| [op(30, &[5, ty]), op(32, &[6, 2, 5]), op(59, &[6, 7, 2])].concat();
    let groups = each(10..50, &|id| [op(73, &[id]), op(74, &[id, 9])].concat());
    for (name, annotations, types, limit) in [
        ("instructions.spv", vec![], op(317, &[]).repeat(2_000_001), "limit of 2000000"),
        (
            "variables.spv",
            vec![],
            [op(32, &[6, 0, 9]), each(10..10_020, &|id| op(59, &[6, id, 0]))].concat(),
            "limit of 10000",
        ),
        ("deep.spv", vec![], [each(10..100, &|id| op(30, &[id, id - 1])), block(99)].concat(), "limit of 64"),
        (
            "wide.spv",
            vec![],
            [each(10..50, &|id| op(30, &[id, id - 1, id - 1])), block(49)].concat(),
            "limit of 250000",
        ),
        ("groups.spv", groups, vec![], "limit of 32"),
    ] {
        let main = u32::from_le_bytes(*b"main");
        let words = [
            vec![0x0723_0203, 0x1_0000, 0, 20_000, 0],
            [op(17, &[1]), op(14, &[0, 1]), op(15, &[5, 1, main, 0]), op(16, &[1, 17, 1, 1, 1])].concat(),
            [op(71, &[5, 2]), op(71, &[7, 34, 0]), op(71, &[7, 33, 0]), annotations].concat(),
            [op(19, &[2]), op(33, &[3, 2]), op(22, &[9, 32]), types].concat(),
            [op(54, &[2, 1, 0, 3]), op(248, &[4]), op(253, &[]), op(56, &[])].concat(),
        ];
        sandbox.write(name, words.concat().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        refuses_at(&sandbox, "compile --emit json", name, name, limit);
    }
    sandbox.write("empty.comp", "#version 450\nvoid main() {}");
    sandbox.expect(0, "compile empty.comp --emit spirv -o .");
    let mut bytes = std::fs::read(sandbox.path("empty.comp.spv")).unwrap();
    bytes[12..16].fill(0xff);
    sandbox.write("ids.spv", bytes);
    if cfg!(feature = "cross") {
        refuses_at(&sandbox, "compile --emit hlsl", "ids.spv", "ids.spv", "limit of 4194303");
    }
}

/// Each part is within the limit, and none is made before the sum is known.
#[test]
fn data_that_adds_up_past_the_limit() {
    let sandbox = Sandbox::project();
    sparse(&sandbox, "zeros.bin", 60 << 20);
    sparse(&sandbox, "zeros.obj", 60 << 20);
    png_header(&sandbox, "large.png", 12_000, 12_000);
    let twenty = |line: &str| lines(20, |number| line.replace('#', &number.to_string()));
    let strided = "STRUCT s STRIDE 100000000\nint8 a\nEND\n";
    let cases = [
        ("patterns.toml", twenty("texture.t# = { pattern = 'waves', size = [16000, 16000] }") + PASS),
        ("pictures.toml", twenty("texture.t#.image = 'large.png'") + PASS),
        ("files.toml", twenty("buffer.b#.file = 'zeros.bin'") + PASS),
        ("meshes.toml", twenty("[[pass]]\nshader = 'scenes/quad.vert'\nmesh = '#/../zeros.obj'")),
        ("sizes.amber", twenty("BUFFER b# DATA_TYPE int8 SIZE 900000000 SERIES_FROM 0 INC_BY 1")),
        ("strides.amber", format!("{strided}BUFFER b DATA_TYPE s DATA\n{}END", twenty("#"))),
        ("pictures.amber", twenty("BUFFER b# FORMAT R8G8B8A8_UNORM FILE PNG large.png")),
        ("files.amber", twenty("BUFFER b# DATA_TYPE int8 SIZE 1 FILE BINARY zeros.bin")),
        ("grids.amber", format!("{PIPELINE}END\n{}", twenty("RUN p DRAW_GRID POS 0 0 SIZE 9 9 CELLS 3000 3000"))),
        ("target.amber", format!("{PIPELINE}FRAMEBUFFER_SIZE 100000 100000\nEND")),
        ("buffers.vkscript", format!("[test]\n{}", twenty("ssbo # 900000000"))),
        ("textures.shader_test", format!("{PIGLIT}[test]\n{}", twenty("texture rgbw # (16000, 16000)"))),
    ];
    (1..=20).for_each(|number| sandbox.write(&format!("{number}/folder"), ""));
    each_is_refused(&sandbox, "run", &cases.map(|(name, text)| (name, text, "limit of 1024 MiB")));
}

#[test]
fn data_that_was_put_off_is_made_in_the_end() {
    let sandbox = Sandbox::new();
    sparse(&sandbox, "zeros.bin", 17 << 20);
    sandbox.write("seven.bin", [7]);
    let buffers =
        ["zeros", "seven"].map(|name| format!("BUFFER {name} DATA_TYPE int8 SIZE 1 FILE BINARY {name}.bin\n"));
    sandbox.write("a.amber", buffers.concat() + "EXPECT seven IDX 0 EQ 7");
    sandbox.write(
        "b.comp",
        "#version 430\nlayout(local_size_x = 1) in;\nuniform sampler2D t; buffer B { vec4 v; };\nvoid main() { v = texture(t, vec2(0.0)); }",
    );
    let resources = "buffer.a.bytes = 17000000\nbuffer.b.bytes = 16\n";
    let pass = "[[pass]]\nshader = 'b.comp'\ndispatch = [1]\nbind.B.buffer = 'b'\nbind.t.image = 'blue.png'\n";
    image::RgbImage::from_raw(1, 1, vec![0, 0, 255]).unwrap().save(sandbox.path("blue.png")).unwrap();
    sandbox.write("b.toml", format!("{resources}{pass}[[expect]]\nbuffer = 'b'\nmember = 'v'\nvalue = [0, 0, 1, 1]"));
    assert_has(&sandbox.expect(0, "run ."), "2 passed");
}

#[test]
fn scenes_and_scripts_past_a_limit() {
    let sandbox = Sandbox::project();
    let many = |count, line: &str| lines(count, |number| line.replace('#', &number.to_string()));
    let buffer = "BUFFER b DATA_TYPE int8 DATA 1 END\n";
    let wide_struct = format!("STRUCT s\n{}END\n", many(64, "mat4x4<float> m#"));
    let columns = format!("[vertex data]\n{}\n{}\n", "0/R8_UNORM ".repeat(1000), "0 ".repeat(1000));
    let draws = |line: &str| {
        format!("[vertex shader passthrough]\n[test]\n{line}{}", "draw arrays POINT_LIST 0 1\n".repeat(20_000))
    };
    let (steps, carried) = ("limit of 200000", "limit of 200000 values");
    let cases = [
        ("repeat.amber", format!("{buffer}REPEAT 4000000000\nEXPECT b IDX 0 EQ 1\nEND"), steps),
        ("block.amber", format!("{PIPELINE}END\nREPEAT 1\n{}END", "CLEAR p\n".repeat(1 << 20)), steps),
        ("features.amber", "DEVICE_FEATURE a\n".repeat(900_000), steps),
        ("structs.amber", wide_struct.clone() + &many(100_000, "STRUCT t#\ns a\nEND"), steps),
        ("struct.amber", wide_struct.replace("END", "int8 last\nEND"), "limit of 1024 numbers"),
        (
            "bindings.amber",
            format!("{buffer}{PIPELINE}{}", many(2000, "BIND BUFFER b AS uniform DESCRIPTOR_SET 0 BINDING #")),
            "limit of 1024",
        ),
        ("word.amber", format!("BUFFER {}", "b".repeat(15 << 20)), "limit of 1024 bytes"),
        ("sections.vkscript", "[]\n".repeat(5 << 20), "limit of 4096 sections"),
        ("steps.vkscript", format!("[test]\n{}", "clear\n".repeat(2 << 20)), steps),
        ("push.vkscript", "[test]\npush int 4000000000 1".into(), "limit of 4096 bytes"),
        ("streams.vkscript", columns + &draws(""), carried),
        ("pushes.vkscript", draws("push int 4000 1\n"), carried),
        ("buffers.vkscript", draws(&many(1000, "ssbo # 4")), carried),
        (
            "binding.vkscript",
            "[compute shader]\n#version 450\nvoid main() {}\n[test]\nssbo 70000 4\ncompute 1 1 1".into(),
            "65535",
        ),
        ("uniforms.shader_test", PIGLIT.to_owned() + &draws(&many(1000, "uniform float u# 1")), carried),
        (
            "draws.toml",
            format!("{PASS}bind.a = [{}]\n{}", "1,".repeat(20_000), "[[pass.draw]]\n".repeat(9000)),
            "limit of 128 MiB",
        ),
        ("streams.toml", PASS.replace("mesh = 'quad'\n", &many(65, "mesh.s# = [1]")), "limit of 64 streams"),
        ("side.toml", format!("{PASS}bind.t = {{ pattern = 'waves', size = [8, 16777216] }}"), "limit of 32768"),
        ("side.shader_test", format!("{PIGLIT}[test]\ntexture rgbw 0 (8, 16777216)"), "limit of 32768"),
        ("arrays.toml", format!("a = {}", "[".repeat(500_000)), "limit of 80"),
        (
            "both.toml",
            format!("{PASS}bind = {}1{}", format!("{{ {}a = ", "a.".repeat(75)).repeat(75), " }".repeat(75)),
            "limit of 1024 bytes",
        ),
        ("keys.toml", format!("{}a = 1", "a.".repeat(400_000)), "limit of 80"),
    ];
    each_is_refused(&sandbox, "run", &cases);
}

#[test]
fn a_scene_of_twenty_thousand_plain_draws_is_within_the_limits() {
    let sandbox = Sandbox::project();
    sandbox.write("draws.toml", format!("{PASS}{}", "[[pass.draw]]\nbind.uColor = [1, 1, 1, 1]\n".repeat(20_000)));
    let scene = shaderproof::formats::load(&sandbox.path("draws.toml"), &Default::default()).unwrap();
    assert!(scene.steps.len() > 20_000);
}
