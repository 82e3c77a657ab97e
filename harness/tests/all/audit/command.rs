//! `shaderproof audit` on sources, SPIR-V and claimed layouts.

use rspirv::spirv::{Op, SourceLanguage};
use shaderproof::emitter::spirv;

use crate::support::{Sandbox, assert_has};

/// A GL program `lit`, and its SPIR-V and reflection in `built/`.
fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "lit.vert",
        "#version 330\nin vec2 aPos; out vec2 vUv;\nvoid main() { vUv = aPos; gl_Position = aPos.xyxy; }",
    );
    let body = "void main() { color = texture(uAlbedo, vUv) * uTint + texture(uGlow, vUv); }";
    sandbox.write(
        "lit.frag",
        format!(
            "#version 330\nuniform sampler2D uAlbedo, uGlow; uniform vec4 uTint; in vec2 vUv; out vec4 color;\n{body}"
        ),
    );
    sandbox.expect(0, "compile lit.vert lit.frag --emit spirv -o built");
    sandbox.expect(0, "compile lit.vert lit.frag --emit json -o built");
    sandbox
}

pub(super) fn strip_names(sandbox: &Sandbox, from: &str, to: &str) {
    let words = spirv::words_from_bytes(&std::fs::read(sandbox.path(from)).unwrap()).unwrap();
    let mut stripped = words[..5].to_vec();
    for own in spirv::instructions(&words).unwrap() {
        if ![Op::Name, Op::MemberName].iter().any(|op| own.opcode == *op as u16) {
            stripped.extend(&words[own.offset..=own.offset + own.operands.len()]);
        }
    }
    sandbox.write(to, spirv::bytes_from_words(&stripped));
}

#[test]
fn a_program_gets_a_table_and_json_and_junit() {
    let sandbox = built();
    let text = sandbox.expect(0, "audit lit.vert lit.frag --json a.json --junit a.xml");
    let cells = |name: &str| {
        text.lines()
            .find(|line| line.trim().starts_with(name))
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(cells("uGlow"), "uGlow combined image sampler set 0 binding 2 frag agreement, validation, sentinel");
    assert_eq!(cells("vUv"), "vUv varying vec2 location 0 vert frag agreement, validation, sentinel");
    assert_has(&text, "spirv-reflect also read: vert frag");
    assert!(text.ends_with("1 passed, 0 failed, 0 skipped\n"), "{text}");
    let json: serde_json::Value = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    assert_eq!(json["cases"][0]["audit"]["programs"][0]["rows"][1]["name"], "uTint");
    assert_has(&sandbox.read("a.xml"), "tests=\"1\"");
    assert_has(&sandbox.expect(0, "audit . --quiet"), "2 passed");
}

#[test]
fn stripped_spirv_is_held_to_a_claimed_layout_and_named_by_it() {
    let sandbox = built();
    strip_names(&sandbox, "built/lit.vert.spv", "vert.spv");
    strip_names(&sandbox, "built/lit.frag.spv", "frag.spv");
    assert_has(&sandbox.expect(0, "audit vert.spv frag.spv"), "1 passed");
    assert_has(&sandbox.expect(0, "audit vert.spv frag.spv --reflection built/lit.json"), "uAlbedo");
    sandbox.expect(0, "audit frag.spv --reflection built/lit.json");

    let mut claim: serde_json::Value = serde_json::from_str(&sandbox.read("built/lit.json")).unwrap();
    claim["resources"][2]["binding"] = 5.into();
    sandbox.write("claim.json", claim.to_string());
    let text = sandbox.expect(1, "audit vert.spv frag.spv --reflection claim.json --junit a.xml");
    assert_has(&text, "`uGlow` has binding 5 in the reflection, and 2 in the fragment SPIR-V");
    assert_has(&sandbox.read("a.xml"), "<failure");

    claim["resources"][2]["binding"] = u32::MAX.into();
    sandbox.write("claim.json", claim.to_string());
    assert_has(&sandbox.expect(1, "audit frag.spv --reflection claim.json"), "of `uGlow` is past the limit of 65535");

    sandbox.write("claim.json", "{\"version\": 1,\n\"program\": 3}");
    assert_has(
        &sandbox.expect(1, "audit frag.spv --reflection claim.json"),
        "claim.json:2: error: this is not a reflection",
    );
    sandbox.expect(2, "audit . --reflection built/lit.json");
    sandbox.expect(2, "audit built/lit.json");
}

#[test]
fn every_variant_of_a_shader_file_is_audited() {
    let sandbox = Sandbox::new();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/sprites/flag.shader");
    let options = shaderproof::emitter::Options::default();
    let variants = shaderproof::emitter::ProgramSource::from_files(&[file]).unwrap().every_variant(&options).unwrap();
    let text = sandbox.expect(0, &format!("audit '{file}' --out out"));
    assert!(variants.len() > 2);
    assert_eq!(text.matches("\n    program ").count(), variants.len(), "{text}");
}

#[test]
fn truncated_and_garbled_spirv_never_crashes() {
    let sandbox = built();
    let bytes = std::fs::read(sandbox.path("built/lit.frag.spv")).unwrap();
    let cuts: Vec<_> = (0..bytes.len()).step_by(14).collect();
    cuts.iter().for_each(|length| sandbox.write(&format!("cut/{length}.spv"), &bytes[..*length]));
    let text = sandbox.expect(1, "audit cut");
    assert_has(&text, &format!("0 passed, {} failed", cuts.len()));
    assert!(!text.contains("Crash"), "{text}");

    for at in (20..bytes.len()).step_by(4) {
        let mut garbled = bytes.clone();
        garbled[at] = garbled[at].wrapping_add((at * 7 % 23 + 1) as u8);
        sandbox.write(&format!("garbled/{at}.spv"), garbled);
    }
    let text = sandbox.expect(1, "audit garbled --quiet");
    assert!(!text.contains("Crash") && !text.contains("Timeout"), "{text}");
}

#[test]
fn a_limit_of_the_device_is_a_fault_and_a_guaranteed_one_a_warning() {
    let sandbox = Sandbox::new();
    let head = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n";
    sandbox.write("push.comp", format!("{head}layout(push_constant) uniform Push {{ vec4 all[512]; }};"));
    assert_has(&sandbox.expect(1, "audit push.comp"), "with `Push` the program needs 8192 bytes of push constants");
    sandbox.write("sets.comp", format!("{head}layout(set = 4, binding = 0) uniform sampler2D uFar;"));
    assert_has(&sandbox.expect(0, "audit sets.comp"), "needs 5 descriptor sets, and Vulkan guarantees only 4");
}

#[test]
fn hlsl_varyings_in_another_order_are_crossed_only_by_their_locations() {
    let sandbox = Sandbox::new();
    let fields = ["float2 uv : TEXCOORD0;", "float2 far : TEXCOORD1;"];
    let varyings =
        |[a, b]: [usize; 2]| format!("struct V {{ float4 p : SV_Position; {} {} }};\n", fields[a], fields[b]);
    let main = "V main(float4 p : POSITION) { V v; v.p = p; v.uv = p.xy; v.far = p.zw; return v; }";
    sandbox.write("a.vert.hlsl", varyings([0, 1]) + main);
    let main = "float4 main(V v) : SV_Target { return float4(v.uv, v.far); }";
    sandbox.write("a.frag.hlsl", varyings([0, 1]) + main);
    sandbox.expect(0, "audit .");
    sandbox.write("a.frag.hlsl", varyings([1, 0]) + main);
    sandbox.expect(0, "audit .");
    let placed = |text: String| {
        text.replace("float2 far", "[[vk::location(0)]] float2 far")
            .replace("float2 uv", "[[vk::location(1)]] float2 uv")
    };
    sandbox.write("a.frag.hlsl", placed(varyings([1, 0])) + main);
    assert_has(&sandbox.expect(1, "audit ."), "arrived in the place of `v.uv.x`");
}

#[test]
fn nothing_to_audit_is_not_green() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "");
    sandbox.expect(4, "audit empty");
    sandbox.expect(2, "audit missing.spv");
}

#[test]
fn run_with_audit_gives_one_verdict_and_one_report() {
    let sandbox = Sandbox::project();
    let shader = "#version 330\nuniform vec4 uInk, uPaper;\nout vec4 color;\n\
        void main() { color = mix(uPaper, uInk, gl_FragCoord.x / 256.0); }";
    let pass = "[[pass]]\nshader = ['quad.vert', 'mix.frag']\nmesh = 'quad'";
    let scene =
        |ink, paper| sandbox.write("scenes/a.toml", format!("{pass}\nbind.uInk = '{ink}'\nbind.uPaper = '{paper}'"));
    sandbox.write("scenes/mix.frag", shader);
    scene("#204080ff", "#f0e0c0ff");
    sandbox.expect(0, "bless");
    sandbox.expect(0, "run --audit");
    assert_has(&sandbox.read("shaderproof-out/index.html"), "of 3 inputs, 3 proved");

    scene("#f0e0c0ff", "#204080ff");
    let text = sandbox.expect(1, "run --audit");
    ["are crossed", "pixels differ", "to accept"].iter().for_each(|part| assert_has(&text, part));
    assert!(!text.contains("does not pass"), "{text}");

    scene("#204080ff", "#204080ff");
    sandbox.expect(1, "run");
    sandbox.expect(0, "bless");
    sandbox.expect(0, "run");
    assert_has(&sandbox.expect(1, "run --audit"), "the scene passes if they trade places");
}

#[test]
fn spirv_that_names_slang_as_its_language_is_accepted() {
    let sandbox = built();
    let mut words = spirv::words_from_bytes(&std::fs::read(sandbox.path("built/lit.frag.spv")).unwrap()).unwrap();
    let instructions = spirv::instructions(&words).unwrap();
    let first_name = instructions.iter().find(|own| own.opcode == Op::Name as u16).unwrap().offset;
    words.splice(first_name..first_name, [3 << 16 | Op::Source as u32, SourceLanguage::Slang as u32, 1]);
    sandbox.write("slang.frag.spv", spirv::bytes_from_words(&words));
    assert_has(&sandbox.expect(0, "audit slang.frag.spv"), "agreement, validation, sentinel");
}
