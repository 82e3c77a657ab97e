//! Semantic functions: their information, their wrappers, and their faults.

use std::io::Write;
use std::process::{Command, Stdio};

use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::semantic::{Semantic, ShaderInformation, ValueType};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Diagnostic, Options, Program, ProgramSource};

use crate::support::{COMPILER, assert_contains, each_mutant_has_a_place, resource};

const VERTEX: &str = "\
float4 Place(in float4 pos : POSITION,
             in float2 uvIn : TEXCOORD0,
             in float4x4 world : WORLDMATRIX,
             in float4x4 proj : PROJECTIONMATRIX,
             in float4x4 view : VIEWMATRIX,
             out float2 uvOut : TEXCOORD0)
{
    float4x4 all = proj * view * world;
    uvOut = uvIn * 2.0;
    return all * pos;
}
";
const FRAGMENT: &str = "\
float edge(float x) { return saturate(ddx(x)); }
float4 Paint(float2 at : TEXCOORD0, uniform float3 tint, sampler2D map, out float4 extra : COLOR2) : SV_Target
{
    extra = float4(edge(at.x));
    return lerp(tex2D(map, at), float4(tint, 1.0), 0.25);
}
";

fn read(text: &str) -> Vec<ShaderInformation> {
    ShaderInformation::read(&[SourceFile::new("test.sem", text)], &Options::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

fn compile(text: &str, options: &Options) -> Result<Program, Diagnostic> {
    COMPILER.compile(
        &ProgramSource::Semantic { name: "test".into(), files: vec![SourceFile::new("test.sem", text)] },
        options,
    )
}

/// Has the reference compiler check a shader.
#[track_caller]
fn glslang(flags: &[&str], stage: Stage, text: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("glslangValidator");
    command.args(["--stdin", "-S", stage.extension()]).args(flags).current_dir(&folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("glslang-tools is installed");
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn each_argument_has_a_name_a_semantic_and_a_type() {
    let [vertex] = &read(VERTEX)[..] else { panic!("one function") };
    let arguments: Vec<_> = vertex.arguments.iter().map(|it| (it.name.as_str(), it.semantic.unwrap(), it.ty)).collect();
    let expected = [
        ("pos", Semantic::Position, ValueType::Vector4),
        ("uvIn", Semantic::TexCoord(0), ValueType::Vector2),
        ("world", Semantic::WorldMatrix, ValueType::Matrix4),
        ("proj", Semantic::ProjectionMatrix, ValueType::Matrix4),
        ("view", Semantic::ViewMatrix, ValueType::Matrix4),
        ("uvOut", Semantic::TexCoord(0), ValueType::Vector2),
    ];
    assert_eq!((vertex.stage, &arguments[..]), (Stage::Vertex, &expected[..]));

    assert_eq!(vertex.source, without_semantics(VERTEX));
}

fn without_semantics(text: &str) -> String {
    let mut parts = text.split(" : ");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + part.trim_start_matches(|c: char| c.is_ascii_alphanumeric()))
}

#[test]
fn saved_information_compiles_to_the_same_program() {
    let text = format!("{FRAGMENT}{VERTEX}");
    let functions = read(&text);
    assert_contains(
        &functions[0].to_json(),
        "\"name\": \"uvIn\",\n      \"semantic\": \"TexCoord0\",\n      \"type\": \"Vector2\"",
    );
    let load = |json: &str| ShaderInformation::from_json(&SourceFile::new("saved.json", json));
    assert_eq!(load(&functions[1].to_json()).unwrap(), functions[1]);
    let saved = COMPILER.compile(&ProgramSource::from_information("test", &functions), &Options::default()).unwrap();
    let direct = compile(&text, &Options::default()).unwrap();
    assert_eq!(saved.reflection, direct.reflection);
    assert!(saved.modules.iter().zip(&direct.modules).all(|(saved, direct)| saved.spirv == direct.spirv));
    assert_contains(
        &load(&functions[0].to_json().replace("\"uvIn\"", "\"a; b\"")).unwrap_err().message,
        "is not a name",
    );
    assert_contains(
        &load(&functions[0].to_json().replace("\"version\": 1", "\"version\": 7")).unwrap_err().message,
        "version 7",
    );
}

#[test]
fn the_opengl_wrappers_compile() {
    let functions = read(&format!("{VERTEX}{FRAGMENT}"));
    let call = "gl_Position = Place(pos, uvIn, g_WorldMatrix, g_ProjMatrix, g_ViewMatrix, vTexCoord0);";
    assert_contains(&functions[0].opengl(false).unwrap(), call);
    assert_contains(&functions[0].opengl(false).unwrap(), "uniform mat4 g_ViewMatrix;");
    assert_contains(&functions[0].opengl(true).unwrap(), "layout(std140) uniform AutoUniforms");
    for (function, buffer) in functions.iter().flat_map(|function| [(function, false), (function, true)]) {
        glslang(&[], function.stage, &function.opengl(buffer).unwrap());
    }
}

#[test]
fn automatic_uniforms_are_loose_or_in_a_buffer() {
    let members = |options: &Options, block: &str| {
        let program = compile(&format!("{VERTEX}{FRAGMENT}"), options).unwrap();
        let outputs: Vec<_> = program.reflection.outputs().iter().map(|it| (it.name.as_str(), it.location.0)).collect();
        assert_eq!(outputs, [("extra", 2), ("color", 0)]);
        let members = &resource(&program, block).kind.block().unwrap().members;
        members.iter().map(|member| format!("{}@{} ", member.name, member.offset)).collect::<String>()
    };
    assert_eq!(members(&Options::default(), "_Globals"), "g_WorldMatrix@0 g_ProjMatrix@64 g_ViewMatrix@128 tint@192 ");
    let options = Options { auto_uniform_buffer: true, ..Options::default() };
    assert_eq!(members(&options, "AutoUniforms"), "g_WorldMatrix@0 g_ViewMatrix@64 g_ProjMatrix@128 ");
}

#[cfg(feature = "cross")]
#[test]
fn direct3d_multiplies_matrices_with_mul() {
    use shaderproof_emitter::target::{ClipY, hlsl};
    let program = compile(&format!("{VERTEX}{FRAGMENT}"), &Options::default()).unwrap();
    let stages = hlsl(&program, ClipY::Keep).unwrap().stages;
    // HLSL holds the transposes, so each product is the other way round.
    assert_contains(&stages[0].text, " = mul(world, mul(view, proj));");
    assert_contains(&stages[0].text, "return mul(pos");
    assert_contains(&stages[0].text, " * 2.0f;");
    assert_contains(&stages[0].text, "row_major float4x4 g_WorldMatrix");
    assert_contains(&stages[1].text, "extra : SV_Target2");
    stages.iter().for_each(|stage| glslang(&["-D", "-V", "-e", "main"], stage.stage, &stage.text));
}

#[test]
fn built_ins_and_pass_through_parameters_are_wired() {
    let text = "void V(uint id : SV_VertexID, float3x3 w : WORLDMATRIX, inout int2 tag : TEXCOORD3, out float4 p : SV_Position)\n\
                { p = float4(w[0], float(id)); }\n\
                float4 F(int2 tag : texcoord3, float2 at : VPOS, bool front : SV_IsFrontFace, out float z : DEPTH)\n\
                { z = 0.5; return float4(at, float2(tag)) * float(front); }";
    let functions = read(text);
    assert_contains(
        &functions[0].opengl(false).unwrap(),
        "vTexCoord3 = tag;\n    V(uint(gl_VertexID), mat3(g_WorldMatrix), vTexCoord3, gl_Position);",
    );
    assert_contains(
        &functions[1].opengl(false).unwrap(),
        "color = F(vTexCoord3, gl_FragCoord.xy, gl_FrontFacing, gl_FragDepth);",
    );
    assert_eq!(compile(text, &Options::default()).unwrap().modules.len(), 2);
}

#[test]
fn faults_name_the_users_line() {
    let pair = format!("{VERTEX}{FRAGMENT}");
    for (from, to, expected) in [
        ("WORLDMATRIX", "WORLDMATRX", "test.sem:3: error: unknown semantic"),
        ("VIEWMATRIX", "WORLDMATRIX", "test.sem:5: error: there is already a WorldMatrix input"),
        ("float4x4 view", "float4 view", "test.sem:5: error: a ViewMatrix input cannot be a `vec4`"),
        ("uvIn : TEXCOORD0", "uvIn", "test.sem:2: error: `uvIn` has no semantic"),
        ("uvIn : TEXCOORD0", "uvIn : TEXCOORD0 = 0", "test.sem:2: error: a parameter cannot have a default value"),
        ("uvOut : TEXCOORD0", "uvOut : DEPTH", "test.sem:6: error: a vertex function has no Depth output"),
        ("float4 Place", "void Place", "test.sem:1: error: a vertex function returns a position"),
        ("all * pos", "all * missing", "test.sem:10: error: "),
        ("at : TEXCOORD0", "at : TEXCOORD1", "test.sem:13: error: `at` takes a Vector2 as TexCoord1"),
        ("at : TEXCOORD0", "at : POSITION", "test.sem:13: error: "),
    ] {
        assert_contains(
            &compile(&pair.replace(from, to), &Options::default()).map(drop).unwrap_err().to_string(),
            expected,
        );
    }
    let refused =
        |text: String| ShaderInformation::read(&[SourceFile::new("cut.sem", &text)], &Options::default()).is_err();
    assert!(
        (0..pair.len()).filter(|&at| refused([&pair[..at], &pair[(at + 3).min(pair.len())..]].concat())).count() > 100
    );
}

#[test]
fn a_mutated_function_compiles_or_gets_an_error_with_a_place() {
    let options = Options::default();
    each_mutant_has_a_place(&[VERTEX, FRAGMENT].concat(), 500, |text| compile(text, &options).map(drop));
    each_mutant_has_a_place(&read(VERTEX)[0].to_json(), 300, |text| {
        let files = vec![SourceFile::new("test.sem.json", text)];
        COMPILER.compile(&ProgramSource::Semantic { name: "test".into(), files }, &options).map(drop)
    });
}

#[test]
fn the_result_gives_way_to_a_parameter_named_color() {
    let outputs = |parameter: &str| {
        let text = format!("float4 Paint({parameter}) : COLOR {{ return float4(1.0); }}");
        let program = compile(&text, &Options::default()).unwrap();
        program.reflection.outputs().iter().find(|output| output.location.0 == 0).unwrap().name.clone()
    };
    assert_eq!(outputs("in float4 color : COLOR0"), "color");
    assert_eq!(outputs("uniform float4 color"), "colorResult");
    assert_eq!(outputs("out float4 color : COLOR1"), "colorResult");
}

#[test]
fn a_name_of_the_users_own_is_not_taken_for_one_of_hlsl() {
    let text = "float rsqrt(float x) { return 7.0; }
        float saturate(in float x) { return clamp(x, 0.0, 2.0); }
        float4 Paint(uniform float frac) : COLOR {
            return float4(rsqrt(frac), inversesqrt(frac), saturate(frac), lerp(frac, fract(frac), 0.5));
        }";
    let program = compile(text, &Options::default()).unwrap();
    assert_eq!(program.reflection.resources[0].kind.block().unwrap().members[0].name, "frac");
    let glsl = program.modules[0].glsl.as_deref().unwrap();
    assert_contains(glsl, "vec4(rsqrt(frac), inversesqrt(frac), saturate(frac), mix(frac, fract(frac), 0.5))");
}
