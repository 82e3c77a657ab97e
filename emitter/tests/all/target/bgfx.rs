//! The tables and payloads of bgfx packages.

use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::spirv;
use shaderproof_emitter::target::bgfx::{
    Package, Renderer, integer_warning, packages, renaming_warnings, varying_hash,
};
use shaderproof_emitter::target::{ClipY, Slots, Target};

use super::languages::sample;
use crate::support::{assert_contains, compile};

fn table(package: &Package) -> Vec<(&str, u8, u8, u16, u16)> {
    package.records.iter().map(|r| (r.name.as_str(), r.kind, r.count, r.register, r.register_count)).collect()
}

#[test]
fn the_hash_is_bgfx_s() {
    assert_eq!((varying_hash(&["v_color0"]), varying_hash(&[""; 0])), (0x49ef_8ba4, 0));
    assert_eq!(varying_hash(&["b", "a"]), varying_hash(&["ab"]));
}

#[test]
fn spirv_packages_follow_bgfx_s_bindings() {
    let [vertex, fragment] = &packages(&sample(), Renderer::Spirv, ClipY::SameRows).unwrap()[..] else {
        panic!("two stages")
    };
    let hash = varying_hash(&["vUnread", "vUv"]);
    assert_eq!((vertex.hashes, fragment.hashes), ([0, hash], [hash, 0]));
    assert_eq!(
        (table(vertex), &vertex.attributes[..], vertex.uniform_bytes),
        (vec![("uPlace", 4, 1, 0, 4)], &[1, 0x10][..], 64)
    );
    assert_eq!(
        table(fragment),
        [
            ("lights", 0x12, 4, 64, 4),
            ("pick", 0x12, 1, 128, 1),
            ("tint", 0x12, 1, 144, 1),
            ("uAlbedo", 0x30, 0, 2, 0),
            ("uShadow", 0xB0, 0, 3, 0)
        ]
    );
    let read = spirv::read(&spirv::words_from_bytes(&fragment.payload).unwrap(), Stage::Fragment, "main").unwrap();
    let bound: Vec<_> = read.resources.iter().map(|resource| (resource.binding.0, resource.kind.noun())).collect();
    assert_eq!(
        bound,
        [(1, "uniform buffer"), (2, "sampled image"), (3, "sampled image"), (18, "sampler"), (19, "sampler")]
    );
    assert!(vertex.to_bytes().starts_with(b"VSH\x0b"));
    let bytes = fragment.to_bytes();
    assert_eq!(Package::from_bytes(&bytes, Renderer::Spirv).as_ref(), Ok(fragment));
    assert!((0..bytes.len()).all(|length| Package::from_bytes(&bytes[..length], Renderer::Spirv).is_err()));
}

#[test]
fn text_packages_use_the_names_that_bgfx_looks_for() {
    let texts = |renderer| -> String {
        let packages = packages(&sample(), renderer, ClipY::SameRows).unwrap();
        packages.into_iter().map(|package| String::from_utf8(package.payload).unwrap()).collect()
    };
    for line in [
        "in vec3 a_position;",
        "in vec2 a_texcoord0;",
        "uniform mat4 uPlace;",
        "uniform vec4 lights[4];",
        "uniform vec4 pick;",
    ] {
        assert_contains(&texts(Renderer::Essl), line);
    }
    for line in [
        " xlatMtlMain(",
        "_mtl_u [[buffer(0)]]",
        "uShadow [[texture(1)]]",
        "[[sampler(1)]]",
        "a_position [[attribute(0)]]",
    ] {
        assert_contains(&texts(Renderer::Metal), line);
    }
    assert!(!texts(Renderer::Metal).contains("struct Frame\n{\n    char"));
}

#[test]
fn compute_packages_list_their_storage() {
    let text = "#version 430
        layout(local_size_x = 8, local_size_y = 2) in;
        uniform float level;
        buffer Source { vec4 source[]; };
        layout(rgba8) writeonly uniform image2D picture;
        void main() { imageStore(picture, ivec2(0), source[0] * level); }";
    let build = |renderer| packages(&compile(&[(Stage::Compute, text)]), renderer, ClipY::SameRows).unwrap().remove(0);
    assert_eq!(
        table(&build(Renderer::Spirv)),
        [("u_level", 2, 1, 0, 1), ("Source", 0x41, 0, 2, 7), ("picture", 1, 0, 3, 3)]
    );
    let metal = Package::from_bytes(&build(Renderer::Metal).to_bytes(), Renderer::Metal).unwrap();
    assert_eq!(metal.workgroup, [8, 2, 1]);
    assert_contains(&String::from_utf8(metal.payload).unwrap(), "[[buffer(1)]]");
}

#[test]
fn integers_that_floats_would_round_do_not_pass_in_silence() {
    let program = |uniforms: &str| {
        let text = format!("#version 330\n{uniforms}\nout vec4 c; void main() {{ c = vec4(seed); }}");
        compile(&[(Stage::Fragment, &text)])
    };
    assert_eq!(integer_warning(&program("uniform float seed; uniform bool on;")), None);
    let warned = program("struct S { vec2 at; int id; }; uniform S s; uniform uint seed = 16777216u;");
    assert_contains(&integer_warning(&warned).unwrap().message, "past 16777216 would be rounded in `s`, `seed`");
    let error = packages(&program("uniform uint seed = 16777217u;"), Renderer::Spirv, ClipY::SameRows).unwrap_err();
    assert_contains(&error.message, "no float is 16777217");
}

#[test]
fn instance_data_and_predefined_uniforms_are_where_bgfx_puts_them() {
    let text = "#version 330
        in vec4 i_data3; in vec3 a_position; in vec4 i_data1; in vec2 a_texcoord8;
        uniform vec3 u_view; uniform mat4 u_model;
        void main() { gl_Position = u_model * vec4(a_position + u_view, a_texcoord8.x) + i_data1 + i_data3; }";
    let program = compile(&[(Stage::Vertex, text)]);
    let package = packages(&program, Renderer::Spirv, ClipY::SameRows).unwrap().remove(0);
    let read = spirv::read(&spirv::words_from_bytes(&package.payload).unwrap(), Stage::Vertex, "main").unwrap();
    let mut inputs: Vec<_> = read.interface.inputs.iter().map(|input| (input.location.0, &*input.name)).collect();
    inputs.sort();
    assert_eq!(inputs, [(0, "a_position"), (1, "a_texcoord8"), (3, "i_data1"), (5, "i_data3")]);
    assert_eq!(package.attributes[..3], [0x01, 0x1A, 0xFFFF]);

    let slots = Slots::new(&program.reflection, Target::Bgfx).unwrap();
    let uniforms: Vec<_> = slots.uniforms.iter().map(|uniform| (&*uniform.identifier, uniform.predefined)).collect();
    assert_eq!(uniforms, [("u_u_view", false), ("u_model", true)]);
    assert_contains(&renaming_warnings(&program)[0].message, "bgfx fills `u_view` itself");
}

#[test]
fn metal_has_no_length_for_a_buffer() {
    let text = "#version 430\nlayout(local_size_x = 1) in; buffer B { int v[]; }; void main() { v[0] = v.length(); }";
    let build = |renderer| packages(&compile(&[(Stage::Compute, text)]), renderer, ClipY::SameRows);
    build(Renderer::Spirv).unwrap();
    assert_contains(&build(Renderer::Metal).unwrap_err().message, "the length of a storage buffer");
}
