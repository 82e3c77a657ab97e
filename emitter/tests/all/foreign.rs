//! HLSL, Slang and WGSL. The HLSL tests hold for DXC as for slangc, whichever is installed.

use std::collections::BTreeSet;
use std::fs;

use shaderproof_emitter::reflection::{ResourceKind, Stage};
use shaderproof_emitter::source::{SourceFile, Span};
use shaderproof_emitter::spirv::BuiltIn;
use shaderproof_emitter::{
    Code, Compiler, Diagnostic, ErrorKind, Options, Program, ProgramSource, Rebuild, StageSource,
};

use crate::support::{COMPILER, assert_contains, resource};

fn source(code: fn(Span) -> Code, stages: &[(Stage, &str)]) -> ProgramSource {
    let stage = |&(stage, text): &(Stage, &str)| {
        StageSource::new(stage, code(SourceFile::new(format!("test.{}", stage.extension()), text).whole()))
    };
    ProgramSource::Stages { name: "test".into(), stages: stages.iter().map(stage).collect() }
}

fn build(code: fn(Span) -> Code, stages: &[(Stage, &str)]) -> Result<Program, Diagnostic> {
    COMPILER.compile(&source(code, stages), &Options::default())
}

#[track_caller]
fn hlsl(stages: &[(Stage, &str)]) -> Program {
    build(Code::Hlsl, stages).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn numbers(program: &Program, name: &str) -> (u32, u32) {
    let resource = resource(program, name);
    (resource.set.0, resource.binding.0)
}

#[test]
fn hlsl_is_reflected_by_its_own_names_and_needs_its_entry_point() {
    let text = "cbuffer Tints : register(b2) { float4 tint; }
        float4 shade(float4 c : COLOR) : SV_Target { return c * tint; }";
    let stage = StageSource::new(Stage::Fragment, Code::Hlsl(SourceFile::new("a.hlsl", text).whole()));
    let compile =
        |stage| COMPILER.compile(&ProgramSource::Stages { name: "a".into(), stages: vec![stage] }, &Options::default());
    let program = compile(StageSource { entry_point: "shade".into(), ..stage.clone() }).unwrap();
    assert_eq!(numbers(&program, "Tints"), (0, 2));
    assert_eq!(program.modules[0].entry_point, "shade");
    assert_eq!(program.reflection.stages[0].inputs[0].name, "c");
    assert_eq!(program.reflection.outputs()[0].name, "SV_Target0");
    assert_contains(&compile(stage).unwrap_err().message, "no function named `main`");
}

#[test]
fn push_constants_are_no_descriptor() {
    let text = "struct Params { float4 tint; };\n[[vk::push_constant]] Params params;
        float4 main() : SV_Target { return params.tint; }";
    let reflection = hlsl(&[(Stage::Fragment, text)]).reflection;
    assert_eq!(reflection.resources, []);
    assert_eq!(reflection.push_constants[0].block.members[0].name, "tint");
}

#[test]
fn registers_collide_only_where_the_source_says_so() {
    let vertex = "cbuffer V : register(b0) { float4 shift; };
        float4 main(float4 at : POSITION) : SV_Position { return at + shift; }";
    let fragment = "cbuffer P : register(b0) { float4 tint; };
        Texture2D image : register(t0); SamplerState filter : register(s0);
        [[vk::binding(1)]] Texture2D fixed; Texture2D loose;
        float4 main() : SV_Target { return tint * image.Sample(filter, 0) * fixed.Load(0) * loose.Load(0); }";
    let program = hlsl(&[(Stage::Vertex, vertex), (Stage::Fragment, fragment)]);
    assert_eq!(numbers(&program, "V"), (0, 0));
    assert_eq!(numbers(&program, "fixed"), (0, 1));
    let mut all = ["V", "P", "image", "filter", "fixed", "loose"].map(|name| numbers(&program, name)).to_vec();
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 6, "{all:?}");

    let combined = "Texture2D image : register(t3); SamplerState filter : register(s3);
        float4 main() : SV_Target { return image.Sample(filter, 0); }";
    let program = hlsl(&[(Stage::Fragment, combined)]);
    assert_eq!(numbers(&program, "image"), (0, 3));
    assert_eq!(numbers(&program, "filter"), (0, 3));
}

#[test]
fn ray_stages_share_a_register_whatever_they_call_it() {
    let generation = r#"cbuffer Camera : register(b2) { float4 eye; }; RWTexture2D<float4> image : register(u0);
        [shader("raygeneration")] void main() { image[DispatchRaysIndex().xy] = eye; }"#;
    let miss = r#"cbuffer Frame : register(b2) { float4 origin; float4 sky; }; struct Payload { float4 color; };
        [shader("miss")] void main(inout Payload payload) { payload.color = sky; }"#;
    let program = hlsl(&[(Stage::RayGeneration, generation), (Stage::Miss, miss)]);
    let blocks = program.reflection.resources.iter().filter(|resource| resource.kind.block().is_some());
    assert_eq!(BTreeSet::from_iter(blocks.map(|block| block.binding.0)), BTreeSet::from([2]));
}

#[test]
fn a_counter_is_in_its_buffers_set() {
    let text = "[[vk::binding(2, 1)]] [[vk::counter_binding(5)]] RWStructuredBuffer<uint> pool;
        [numthreads(1, 1, 1)] void main() { pool[pool.IncrementCounter()] = 7; }";
    let program = hlsl(&[(Stage::Compute, text)]);
    assert_eq!(numbers(&program, "pool"), (1, 2));
    assert_eq!(numbers(&program, "pool@count"), (1, 5));
}

#[test]
fn varyings_follow_their_semantics() {
    let vertex = "struct O { float4 at : SV_Position; float4 warm : COLOR0; float4 cool : COLOR1; };
        O main(float4 at : POSITION) { O o = { at, at, at }; return o; }";
    let reading = |semantic: &str| {
        let fragment = format!("float4 main(float4 c : {semantic}) : SV_Target {{ return c; }}");
        build(Code::Hlsl, &[(Stage::Vertex, vertex), (Stage::Fragment, &fragment)])
    };
    assert_eq!(reading("color1").unwrap().reflection.stages[1].inputs[0].location.0, 1);
    let error = reading("COLOR2").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unlinkable);
    assert_contains(&error.to_string(), "test.frag:1: error: the vertex stage has no output with the semantic COLOR2");
}

#[test]
fn what_only_dxc_spells_so_compiles_under_either() {
    let points = r#"struct O { float4 at : SV_Position; [[vk::builtin("PointSize")]] float size : PSIZE; };
        O main() { O o = { (float4)1, 2 }; return o; }"#;
    assert!(hlsl(&[(Stage::Vertex, points)]).modules[0].needs.built_ins.contains(&BuiltIn::PointSize));
    let hull = r#"struct P { float4 at : AT; };
        struct Levels { float outer[3] : SV_TessFactor; float inner : SV_InsideTessFactor; };
        Levels levels(InputPatch<P, 3> patch, uint id : SV_PrimitiveID) { Levels l = { { 1, 1, 1 }, 1 }; return l; }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
        [patchconstantfunc("levels")] P main(InputPatch<P, 3> patch, uint i : SV_OutputControlPointID) { return patch[i]; }"#;
    assert!(hlsl(&[(Stage::TessellationControl, hull)]).modules[0].needs.built_ins.contains(&BuiltIn::TessLevelOuter));
}

#[test]
fn slang_stages_may_share_a_struct_with_a_point_size() {
    let shared = "struct V { float4 at : SV_Position; float size : SV_PointSize; float4 tint; };";
    let vertex = format!("{shared} V main(float4 at) {{ V v = {{ at, 2, at }}; return v; }}");
    let fragment = format!("{shared} float4 main(V v) : SV_Target {{ return v.tint; }}");
    let reflection = build(Code::Slang, &[(Stage::Vertex, &vertex), (Stage::Fragment, &fragment)]).unwrap().reflection;
    let [read] = &reflection.stages[1].inputs[..] else { panic!("{reflection:?}") };
    assert_eq!(read.location, reflection.stages[0].outputs[0].location);
}

#[test]
fn messages_keep_the_users_line_and_the_cache_knows_every_file() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::with_cache(folder.path().join("cache"));
    type Language = fn(Span) -> Code;
    let languages: [(Language, _, _); 2] =
        [(Code::Hlsl, "tint.hlsli", "#include \"tint.hlsli\""), (Code::Slang, "tint.slang", "import tint;")];
    for (code, library, directive) in languages {
        let library = folder.path().join(library);
        let text = format!("{directive}\nfloat4 main() : SV_Target {{ return tint(); }}");
        let stage = StageSource::new(Stage::Fragment, code(SourceFile::new(folder.path().join("main"), &text).whole()));
        let source = ProgramSource::Stages { name: "main".into(), stages: vec![stage] };
        let compile = || compiler.compile_explained(&source, &Options::default());
        let returning =
            |value: &str| fs::write(&library, format!("#line 40\n\nfloat4 tint() {{ return {value}; }}")).unwrap();

        returning("missing");
        assert_contains(&compile().unwrap_err().to_string(), &format!("{}:3: error", library.display()));
        returning("1");
        assert_eq!(compile().unwrap().0.includes, std::slice::from_ref(&library));
        assert_eq!(compile().unwrap().1, None);
        returning("0.5");
        assert_eq!(compile().unwrap().1, Some(Rebuild::Include(library)));
    }
}

#[test]
fn hlsl_is_held_to_the_limits_that_its_compilers_lack() {
    let compile = |macros: &str, body: &str| {
        let text = format!("{macros}\nfloat main(float x : X) : SV_Target {{ {body} return x; }}");
        build(Code::Hlsl, &[(Stage::Fragment, &text)])
    };
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (macros, body) in [
        ("", format!("x = {}x;", "(".repeat(50_000))),
        ("", format!("x = x{};", " + x".repeat(50_000))),
        ("", "if (x > 0) x = 1; else ".repeat(20_000)),
        (&doubling, "M40".into()),
    ] {
        assert_eq!(compile(macros, &body).unwrap_err().kind, ErrorKind::Limit);
    }
    compile("", &"if (x > 0) { x = x * 2 + 1; } else { x -= 1; }\n".repeat(100)).unwrap();
}

#[test]
fn wgsl_keeps_its_groups_and_lines() {
    let text = "@group(1) @binding(3) var<uniform> gain: vec4f;
        @fragment fn main() -> @location(0) vec4f { return gain; }";
    let program = build(Code::Wgsl, &[(Stage::Fragment, text)]).unwrap();
    assert_eq!(numbers(&program, "gain"), (1, 3));
    assert!(matches!(resource(&program, "gain").kind, ResourceKind::UniformBuffer(_)));
    let text = format!("@group(0) @binding(0) var maps: binding_array<texture_2d<f32>, 2>; {text}");
    build(Code::Wgsl, &[(Stage::Fragment, &text)]).unwrap();
    let error = build(Code::Wgsl, &[(Stage::Fragment, &text.replace("return gain", "return loss"))]).unwrap_err();
    assert_contains(&error.to_string(), "test.frag:2: error");
}
