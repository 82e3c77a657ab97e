//! glTF and GLB files.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{drawn, float_bytes, load, upright_scenes, with_shaders};
use crate::support::{Sandbox, assert_has};

/// A square that fills clip space, with interleaved vertices and a picture of red above blue; and its buffer.
fn square() -> (Value, Vec<u8>) {
    let corner = |x: f32, y: f32, uv: [u8; 2]| [float_bytes(&[x, y, 0.0]), vec![uv[0], uv[1], 3, 0]].concat();
    let corners =
        [corner(-1., -1., [0, 255]), corner(1., -1., [255, 255]), corner(1., 1., [255, 0]), corner(-1., 1., [0, 0])];
    let mut bytes = [corners.concat(), vec![0, 1, 2, 0, 2, 3, 0, 0]].concat();
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_raw(1, 2, vec![255, 0, 0, 0, 0, 255])
        .unwrap()
        .write_to(&mut png, image::ImageFormat::Png)
        .unwrap();
    bytes.extend(png.get_ref());
    let model = json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "byteLength": bytes.len(), "uri": "my%20data.bin" }],
        "bufferViews": [
            { "buffer": 0, "byteLength": 64, "byteStride": 16 },
            { "buffer": 0, "byteOffset": 64, "byteLength": 6 },
            { "buffer": 0, "byteOffset": 72, "byteLength": png.get_ref().len() },
        ],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4 },
            { "bufferView": 0, "byteOffset": 12, "componentType": 5121, "normalized": true, "type": "VEC2", "count": 4 },
            { "bufferView": 0, "byteOffset": 14, "componentType": 5121, "type": "SCALAR", "count": 4 },
            { "bufferView": 1, "componentType": 5121, "type": "SCALAR", "count": 6 },
        ],
        "images": [{ "name": "flag", "bufferView": 2, "mimeType": "image/png" }],
        "textures": [{ "source": 0 }],
        "materials": [{ "name": "cloth", "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "meshes": [{ "name": "Square", "primitives": [
            { "attributes": { "POSITION": 0, "TEXCOORD_0": 1, "_ID": 2 }, "indices": 3, "material": 0 },
        ] }],
        "nodes": [{ "mesh": 0 }],
        "scenes": [{ "nodes": [0] }],
    });
    (model, bytes)
}

/// Writes `a.gltf`, as the square with a change.
fn write_square(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let (mut model, bytes) = square();
    change(&mut model);
    sandbox.write("scenes/a.gltf", format!("\u{feff}{model}"));
    sandbox.write("scenes/my data.bin", bytes);
}

#[test]
fn a_glb_file_and_its_texture_stand_upright_in_both_dialects() {
    let sandbox = with_shaders();
    let (mut model, bytes) = square();
    model["buffers"][0].as_object_mut().unwrap().remove("uri");
    let glb = ::gltf::Glb {
        header: ::gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 },
        json: model.to_string().into_bytes().into(),
        bin: Some(bytes.into()),
    };
    sandbox.write("scenes/a.glb", glb.to_vec().unwrap());
    upright_scenes(&sandbox, "'a.glb'", "{ image = 'a.glb#cloth.base_color' }");
    assert_has(&sandbox.expect(0, "run"), "2 passed");
    for name in ["", "#flag", "#base_color", "#0"] {
        load(&sandbox, &format!("mesh = 'quad'\nbind.picture.image = 'a.glb{name}'")).unwrap();
    }
    let error = load(&sandbox, "mesh = 'quad'\nbind.picture.image = 'a.glb#normal'").unwrap_err();
    assert_has(&error, "it has `cloth.base_color`, `base_color`, `flag`, `0`");
}

#[test]
fn nodes_move_and_mirror_their_meshes() {
    let sandbox = with_shaders();
    write_square(&sandbox, |model| {
        let half = 0.5f32.sqrt();
        model["nodes"] = json!([
            { "translation": [10, 0, 0], "children": [1, 2] },
            { "name": "turned", "mesh": 0, "rotation": [0, half, 0, half], "scale": [2, 3, 1] },
            { "name": "mirrored", "mesh": 0, "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 5, 1] },
            { "name": "in no scene", "mesh": 0 },
        ]);
    });
    let whole = load(&sandbox, "mesh = 'a.gltf'\nattributes.t = 'tangent'").unwrap();
    let [positions, normals, tangents] = ["position", "normal", "tangent"].map(|name| drawn(&whole, name));
    assert_eq!(positions.len(), 12);
    assert_eq!([&positions[0], &positions[6]], [&[10.0, -3.0, 2.0], &[11.0, -1.0, 5.0]]);
    assert_eq!([&normals[0], &normals[6]], [&[1.0, 0.0, 0.0], &[0.0, 0.0, 1.0]]);
    assert_eq!([&tangents[0], &tangents[6]], [&[0.0, 0.0, -1.0, 1.0], &[-1.0, 0.0, 0.0, -1.0]]);
    for (mesh, first) in [
        ("'a.gltf#mirrored'", [11.0, -1.0, 5.0]),
        ("'a.gltf#Square'", [-1.0, -1.0, 0.0]),
        ("{ file = 'a.gltf#turned', transformed = false }", [-1.0, -1.0, 0.0]),
    ] {
        let positions = drawn(&load(&sandbox, &format!("mesh = {mesh}")).unwrap(), "position");
        assert_eq!((positions.len(), &positions[0][..]), (6, &first[..]), "{mesh}");
    }
}

#[test]
fn every_kind_of_accessor_and_primitive_is_read() {
    let sandbox = with_shaders();
    write_square(&sandbox, |model| {
        let moved = BASE64_STANDARD.encode([vec![1, 0, 0, 0], float_bytes(&[0.0, 0.0, 8.0])].concat());
        model["buffers"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "byteLength": 16, "uri": format!("data:a/b;base64,{moved}") }));
        model["bufferViews"].as_array_mut().unwrap().push(json!({ "buffer": 1, "byteLength": 16 }));
        let sparse = json!({
            "count": 1, "indices": { "bufferView": 3, "componentType": 5123 }, "values": { "bufferView": 3, "byteOffset": 4 },
        });
        let offsets = json!({ "componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse });
        model["accessors"].as_array_mut().unwrap().push(offsets);
        let mesh = &mut model["meshes"][0];
        mesh["weights"] = json!([0.25]);
        let fan = json!({ "attributes": { "POSITION": 0, "COLOR_0": 0 }, "mode": 6, "targets": [{ "POSITION": 4 }] });
        mesh["primitives"].as_array_mut().unwrap().push(fan);
    });
    let scene = load(&sandbox, "mesh = { file = 'a.gltf', formats._ID = 'r8ui' }").unwrap();
    assert_eq!(drawn(&scene, "position")[6..9], [[1.0, -1.0, 2.0], [1.0, 1.0, 0.0], [-1.0, -1.0, 0.0]]);
    assert_eq!(drawn(&scene, "_ID"), [[[3.0]; 6], [[0.0]; 6]].concat());
    assert_eq!(drawn(&scene, "color")[5..7], [[1.0, 1.0, 1.0], [1.0, -1.0, 0.0]]);
}

#[test]
fn a_broken_or_vast_model_is_refused_with_its_fault() {
    let sandbox = with_shaders();
    for (place, value, fault) in [
        ("/accessors/0/count", json!(5), "accessor 0 runs past view 0"),
        ("/accessors/0/count", json!(1u64 << 60), "limit of 1024 MiB"),
        ("/accessors/1/count", json!(3), "accessor 1 has 3 values for 4 vertices"),
        ("/bufferViews/0/byteLength", json!(1 << 20), "view 0 runs past buffer 0"),
        ("/bufferViews/1/byteOffset", json!(0), "names vertex 128"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(9), "accessor 9, which it lacks"),
        ("/nodes/0", json!({ "mesh": 0, "children": [0] }), "lies below itself"),
        ("/buffers/0/uri", json!("gone.bin"), "gone.bin: error: cannot read it"),
        ("/asset/version", json!("1.0"), "its version is 1.0"),
    ] {
        write_square(&sandbox, |model| *model.pointer_mut(place).unwrap() = value);
        assert_has(&load(&sandbox, "mesh = 'a.gltf'").unwrap_err(), fault);
    }
    write_square(&sandbox, |model| model["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]));
    assert_has(&load(&sandbox, "mesh = 'a.gltf'").unwrap_err(), "it needs KHR_draco_mesh_compression");
}

#[test]
fn the_files_of_a_model_are_confined_and_count_as_inputs() {
    let sandbox = with_shaders();
    let elsewhere = Sandbox::new();
    elsewhere.write("private.bin", square().1);
    upright_scenes(&sandbox, "'a.gltf'", "{ image = 'a.gltf' }");
    let outside = json!(elsewhere.path("private.bin"));
    write_square(&sandbox, |model| model["buffers"][0]["uri"] = outside.clone());
    assert_has(&sandbox.expect(1, "run scenes/gl.toml"), "lies outside the folders");
    write_square(&sandbox, |model| model["images"][0] = json!({ "uri": outside }));
    assert_has(&sandbox.expect(1, "run scenes/gl.toml"), "lies outside the folders");
    assert!(load(&sandbox, "mesh = 'a.gltf'").unwrap().files.contains(&sandbox.path("scenes/my data.bin")));
}

#[test]
fn a_materials_texture_transform_moves_the_coordinates() {
    let sandbox = with_shaders();
    let transform = json!({ "offset": [1, 2], "rotation": std::f32::consts::FRAC_PI_2, "scale": [3, 5] });
    let moved = json!({ "index": 0, "extensions": { "KHR_texture_transform": transform } });
    write_square(&sandbox, |model| model["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"] = moved.clone());
    // (0, 1), (1, 1) and (1, 0) are scaled, and then u turns towards the top of the picture.
    assert_eq!(drawn(&load(&sandbox, "mesh = 'a.gltf'").unwrap(), "uv")[..3], [[6.0, 2.0], [6.0, -1.0], [1.0, -1.0]]);

    write_square(&sandbox, |model| model["materials"][0]["normalTexture"] = moved);
    assert_has(&load(&sandbox, "mesh = 'a.gltf'").unwrap_err(), "`base_color` and `normal` textures differently");
    let stored = load(&sandbox, "mesh = { file = 'a.gltf', transformed = false }").unwrap();
    assert_eq!(drawn(&stored, "uv")[0], [0.0, 1.0]);
}

#[test]
fn a_picture_wraps_as_its_model_says() {
    let sandbox = with_shaders();
    sandbox.write("scenes/vulkan.frag", sandbox.read("scenes/vulkan.frag").replace(", v, ", ", vec2(0.5, 1.25), "));
    let [red, blue] = ["[1, 0, 0]", "[0, 0, 1]"];
    for (wrap_t, keys, color) in [(None, "", red), (Some(33071), "", blue), (None, ", wrap = 'clamp'", blue)] {
        write_square(&sandbox, |model| {
            if let Some(mode) = wrap_t {
                model["samplers"] = json!([{ "wrapT": mode }]);
                model["textures"][0]["sampler"] = json!(0);
            }
        });
        let scene = format!(
            "golden = false\nexpect = [{{ at = [4, 4], value = {color} }}]\n[[pass]]\n\
             shader = ['vulkan.vert', 'vulkan.frag']\nmesh = 'quad'\nbind.picture = {{ image = 'a.gltf'{keys} }}"
        );
        sandbox.write("scenes/a.toml", scene);
        sandbox.expect(0, "run");
    }
}

#[test]
fn a_tangent_that_an_include_declares_does_not_take_the_colours() {
    let sandbox = with_shaders();
    write_square(&sandbox, |model| model["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = json!(0));
    let inputs = "in vec3 aPlace; in vec3 aNormal; in vec2 aUv; in vec3 aTangent;\n#define ALONG aTangent\n";
    sandbox.write("scenes/inputs.glsl", inputs);
    let vertex = "#version 330\n#include \"inputs.glsl\"\nvoid main() { gl_Position = vec4(aPlace + ALONG, 1.0); }";
    sandbox.write("scenes/a.vert", vertex);
    sandbox.write(
        "scenes/a.toml",
        "[[pass]]\nshader = ['a.vert', 'gradient.frag']\nmesh = 'a.gltf'\nbind.uColor = '#ffffffff'",
    );
    assert_has(&sandbox.expect(1, "run"), "the attribute `aTangent` would take the mesh's `color`");
}
