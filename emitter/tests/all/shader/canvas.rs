//! The sprite template and its batched twin.

use shaderproof_emitter::reflection::Type;

use super::{canvas, dump, programs, uniforms, varyings};
use crate::support::{assert_contains, resource};

#[test]
fn the_twin_has_the_same_variants_and_an_array_of_instances() {
    let text = canvas("batched Many;\nvariant V;\nrender_mode blend_mul;", "");
    let names: Vec<_> = programs(&text).into_iter().map(|it| (it.reflection.program, it.reflection.variant)).collect();
    let variant = || Some("V".to_owned());
    assert_eq!(names, [("P".into(), None), ("P".into(), variant()), ("Many".into(), None), ("Many".into(), variant())]);
    let dump = dump(&text);
    assert_contains(
        &dump,
        "  block InstanceBlock baseSize=112 instanceStride=0\n    member mat4 modelMatrix offset=0\n",
    );
    assert_contains(
        &dump,
        "program Many\nrender_mode blend_mul\nvariant (base)\n  struct Instance size=112 align=16\n",
    );
    assert_contains(
        &dump,
        "  block InstancesBlock baseSize=0 instanceStride=112\n    member Instance instances[*] offset=0\n",
    );
    let twin = &programs(&text)[2];
    let instances = &resource(twin, "InstancesBlock").kind.block().unwrap().members[0].ty;
    assert!(matches!(instances, Type::Array { length: Some(585), stride: 112, .. }), "{instances:?}");
}

#[test]
fn user_code_reaches_the_twins_instance_as_i() {
    let text = canvas("batched Many;\nvoid vertex() { VERTEX += i.spriteSize; }", "");
    let twin = super::source(&text).every_variant(&Default::default()).unwrap().remove(1);
    let program = crate::support::COMPILER.compile(&twin, &Default::default()).unwrap();
    assert_contains(&program.modules[0].glsl.as_ref().unwrap().replace(' ', ""), "VERTEX+=block.instances[");
}

#[test]
fn the_vertex_stage_sees_the_globals_only_if_it_has_a_body() {
    let globals = "uniform float read;\nuniform float unread;";
    assert_eq!(uniforms(&canvas(globals, "COLOR.x = read;")), "uProjectionMatrix uViewMatrix read unread");
    let globals = format!("{globals}\nvoid vertex() {{}}");
    assert_eq!(uniforms(&canvas(&globals, "COLOR.x = read;")), "uProjectionMatrix uViewMatrix unread read");
}

#[test]
fn texture_brings_its_sampler_first_unless_one_is_declared() {
    let body = "COLOR = texture(TEXTURE, UV) + texture(other, UV);";
    assert_contains(
        &dump(&canvas("uniform sampler2D other;", body)),
        "  texture uTexture unit=0\n  texture other unit=-1\n",
    );
    let explicit = canvas("uniform sampler2D other : texture_unit(3);\nuniform sampler2D uTexture;", body);
    assert_contains(&dump(&explicit), "  texture other unit=3\n  texture uTexture unit=-1\n");
    assert_contains(
        &dump(&canvas("void vertex() { COLOR = textureLod(TEXTURE, UV, 0.0); }", "")),
        "texture uTexture unit=0",
    );
    assert!(!dump(&canvas("struct S { int TEXTURES; }; // TEXTURE", "")).contains("texture"));
}

#[test]
fn the_template_reads_only_the_members_that_reach_the_picture() {
    let vertex = programs(&canvas("", "COLOR = vec4(UV, 0.0, 1.0);"))[0].modules[0].glsl.clone().unwrap();
    assert_eq!(["texRect.xz", "= color", "= palOffset"].map(|read| vertex.contains(read)), [true, false, false]);
}

#[test]
fn template_varyings_come_before_the_users() {
    let text = canvas("varying float own;\nvec2 at() { return UV; }", "COLOR.xyz += vec3(at(), own + PALETTE_OFFSET);");
    assert_eq!(varyings(&text), "vTexCoords=0 vColor=1 vPaletteOffset=2 own=3");
}

#[test]
fn the_colour_is_copied_unless_the_body_surely_overwrites_it() {
    for body in ["COLOR = vec4(1.0);", "float a = 1.0; if (a > 0.0) { a = 2.0; } COLOR = vec4(a); COLOR.x += 1.0;"] {
        assert_eq!(varyings(&canvas("", body)), "", "{body}");
    }
    for body in [
        "",
        "COLOR *= 2.0;",
        "COLOR.x = 1.0;",
        "COLOR = COLOR;",
        "{ COLOR = vec4(1.0); }",
        "if (gl_FragCoord.x > 1.0) COLOR = vec4(1.0);",
        "if (gl_FragCoord.x > 1.0) return; COLOR = vec4(1.0);",
        "#ifndef A\nCOLOR = vec4(1.0);\n#endif",
        "COLOR =\n#ifdef A\n2.0 *\n#endif\nvec4(1.0);",
        "#define SET COLOR = vec4(1.0);\nSET",
    ] {
        assert_eq!(varyings(&canvas("", body)), "vColor=0", "{body}");
    }
    assert_eq!(varyings(&canvas("float red() { return COLOR.x; }", "COLOR = vec4(red());")), "vColor=0");
}
