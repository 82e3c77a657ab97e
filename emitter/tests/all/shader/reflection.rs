//! The dump's layouts, and the numbers of the Vulkan interface.

use shaderproof_emitter::reflection::Type;

use super::{assert_refused, custom, dump, located, programs, varyings};
use crate::support::{assert_contains, resource};

#[test]
fn the_dump_lists_each_kind_in_order() {
    let globals = "attribute layout(location = 4) vec2 at;\nattribute float free;\nuniform samplerCube sky : texture_unit(7);\n\
                   struct S { bool on; mat2 turn; float[2] taps; };\n\
                   layout(std140, binding = 9) uniform B { vec3 a; float b; S s[2]; int c; };\nuniform highp mat3[2] loose;";
    let expected = "program P\nvariant (base)\n  struct S size=80 align=16\n    field bool on offset=0\n    \
        field mat2 turn offset=16\n    field float taps[2] offset=48\n  uniform mat3 loose[2]\n  \
        block B baseSize=192 instanceStride=0\n    member vec3 a offset=0\n    member float b offset=12\n    \
        member S s[2] offset=16\n    member int c offset=176\n  texture sky unit=7\n  \
        attribute vec2 at location=4\n  attribute float free location=-1\n";
    let text = custom(globals, "", "");
    assert_eq!(dump(&text), expected);
    let reflection = &programs(&text)[0].reflection;
    let bindings: Vec<_> = reflection.resources.iter().map(|it| (it.name.as_str(), it.binding.0)).collect();
    assert_eq!(bindings, [("_Globals", 0), ("B", 1), ("sky", 2)]);
    assert_eq!(located(reflection.attributes()), "at=4 free=1");
}

#[test]
fn a_unit_may_belong_to_one_variant() {
    let text = custom("variant V;\n#if V\nuniform sampler2D map : texture_unit(2);\n#endif", "", "");
    assert_eq!(dump(&text), "program P\nvariant (base)\nvariant V\n  define V\n  texture map unit=2\n");
}

#[test]
fn batch_size_is_what_fits_after_the_base() {
    let block = "layout(std140) uniform B { vec3 base; mat4 each[BATCH_SIZE]; };";
    let length =
        |globals: &str| match resource(&programs(&custom(globals, "", ""))[0], "B").kind.block().unwrap().members[1].ty
        {
            Type::Array { length, .. } => length,
            _ => None,
        };
    let fallback = format!("#ifndef BATCH_SIZE\n#define BATCH_SIZE 3\n#endif\n{block}");
    assert_eq!(length(&fallback), Some(1023));
    assert_contains(
        &dump(&custom(&fallback, "", "")),
        "baseSize=16 instanceStride=64\n    member vec3 base offset=0\n    member mat4 each[*] offset=16\n",
    );
    assert_eq!(length(&format!("#define BATCH_SIZE 8\n{block}")), Some(8));
}

#[test]
fn color_is_the_last_output_and_global_functions_may_write_it() {
    let globals = "#ifdef FRAGMENT_STAGE\nlayout(location = 5) out vec4 first;\nout vec2 second;\n#endif\nvoid dim() { COLOR *= 0.5; }";
    let program = &programs(&custom(globals, "", "dim();"))[0];
    assert_eq!(located(program.reflection.outputs()), "first=0 second=1 COLOR=2");
    assert_contains(&program.warnings[0].to_string(), "test.shader:3: warning: the location of `first`");
}

#[test]
fn varyings_take_all_their_slots_and_match_by_name() {
    let globals =
        "varying mat3 basis;\n#ifdef VERTEX_STAGE\nout float a;\nout float b;\n#else\nin float b;\nin float a;\n#endif";
    let text = custom(globals, "", "COLOR.xyz = basis[0] * a + b;");
    assert_eq!(varyings(&text), "basis=0 a=3 b=4");
    assert_eq!(located(&programs(&text)[0].reflection.stages[1].inputs), "basis=0 b=4 a=3");
}

#[test]
fn attributes_may_not_share_a_location() {
    assert_refused(&custom("attribute layout(location = 1) vec2 a;\nattribute vec2 b;", "", ""), 3, "location 1");
}
