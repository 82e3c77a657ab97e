//! OBJ files, tangents and streams from binary files.

use std::fmt::Write;

use ash::vk::PrimitiveTopology as Topology;

use super::{drawn, first_draw, float_bytes, load, upright_scenes, with_shaders};
use crate::support::assert_has;

const SQUARE: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n";

#[test]
fn an_obj_file_stands_upright_in_both_dialects() {
    let sandbox = with_shaders();
    sandbox.write("scenes/a.obj", format!("{SQUARE}f 1/1 2/2 3/3 4/4"));
    upright_scenes(&sandbox, "'a.obj'", "{ texels = [['#ff0000'], ['#0000ff']] }");
    assert_has(&sandbox.expect(0, "run"), "2 passed");
    let as_stored = load(&sandbox, "mesh = { file = 'a.obj', upright = false }").unwrap();
    assert_eq!(drawn(&as_stored, "uv")[..3], [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]);
}

#[test]
fn an_obj_file_is_the_same_however_it_is_saved() {
    let sandbox = with_shaders();
    let positions = |text: &[u8]| {
        sandbox.write("scenes/a.obj", text);
        drawn(&load(&sandbox, "mesh = 'a.obj'").unwrap(), "position")
    };
    let plain = positions(format!("{SQUARE}f 1 2 3 4").as_bytes());
    for faces in [
        &b"f 1 2 \\\r\n 3 4"[..],
        b"f 1 2 3 # the first\n\tf 1 3 4#the second",
        b"mtllib C:\\my files\\\nusemtl\no caf\xe9\ns off\n# \x83\\\nf -4 -3 -2 -1",
        b"vn 0 0 1\no A\nf 1/1/1 2/2/1 3/3/1\no B\nf 1// 3/3 4/4/",
        b"l 1 2 4\np 3\nf 1 2 3 4\nf 1 2",
    ] {
        assert_eq!(positions(&[SQUARE.as_bytes(), faces].concat()), plain, "{}", faces.escape_ascii());
    }
    assert_eq!(positions(format!("f 1 2 3 4\r{}", SQUARE.replace('\n', "\r")).as_bytes()), plain);
}

#[test]
fn a_concave_face_keeps_its_notch_and_its_winding() {
    let sandbox = with_shaders();
    let vertices = "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\n";
    for (face, sign) in [("f 1 2 3 4 5 6", 1.0), ("f 2 1 6 5 4 3", -1.0)] {
        sandbox.write("scenes/a.obj", format!("{vertices}{face}"));
        let corners = drawn(&load(&sandbox, "mesh = 'a.obj'").unwrap(), "position");
        let area = |[a, b, c]: &[Vec<f64>; 3]| ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0;
        let areas: Vec<_> = corners.as_chunks().0.iter().map(|triangle| sign * area(triangle)).collect();
        assert!(areas.iter().all(|&area| area >= 0.0) && areas.iter().sum::<f64>() == 3.0, "{areas:?}");
    }
}

#[test]
fn lines_objects_and_materials_of_an_obj_file_can_be_chosen() {
    let sandbox = with_shaders();
    let elements = "o roof\nusemtl tile\nf 1 2 3\nusemtl glass\nf 1 3 4\no wire\nl 1 2 3 4";
    sandbox.write("scenes/a.obj", format!("{SQUARE}{elements}"));
    for (keys, topology, count) in [
        ("mesh = 'a.obj'\ntopology = 'lines'", Topology::LINE_LIST, 6),
        ("mesh = 'a.obj#wire'", Topology::LINE_LIST, 6),
        ("mesh = { file = 'a.obj#roof', material = 'glass' }", Topology::TRIANGLE_LIST, 3),
    ] {
        let scene = load(&sandbox, keys).unwrap();
        assert_eq!((first_draw(&scene).state.topology, first_draw(&scene).count), (topology, count), "{keys}");
    }
    assert_has(&load(&sandbox, "mesh = 'a.obj#door'").unwrap_err(), "it has `roof`, `wire`");
}

#[test]
fn a_broken_obj_file_is_refused_at_its_line() {
    let sandbox = with_shaders();
    for (line, fault) in [
        ("f 1 2 9", "there is no vertex 9: the file has 4"),
        ("f 1/1/1 2 3", "there is no normal 1"),
        ("f 0 1 2", "`0` names no vertex"),
        ("f -5 1 2", "`-5` names no vertex"),
        ("v 1,5 2 3", "`1,5` is not a number"),
        ("v 1 2", "expected 3 numbers, found 2"),
        ("surf 0 1 0 1 1 2 3 4", "free-form"),
    ] {
        sandbox.write("scenes/a.obj", format!("{SQUARE}{line}\nf 1 2 3\n").replace('\n', "\r\n"));
        assert_has(&load(&sandbox, "mesh = 'a.obj'").unwrap_err(), &format!("a.obj:9: error: {fault}"));
    }
}

#[test]
fn tangents_are_made_on_demand_and_split_a_mirrored_seam() {
    let sandbox = with_shaders();
    // Two triangles share an edge, and the picture is mirrored across it.
    sandbox.write(
        "scenes/a.obj",
        "v 0 0 0\nv 0 1 0\nv 1 0 0\nv -1 0 0\nvt 0 0\nvt 0 1\nvt 1 0\nf 1/1 3/3 2/2\nf 1/1 2/2 4/3",
    );
    let scene = load(&sandbox, "mesh = 'a.obj'\nattributes = { t = 'tangent' }").unwrap();
    assert_eq!(drawn(&scene, "tangent"), [[[1.0, 0.0, 0.0, 1.0]; 3], [[-1.0, 0.0, 0.0, -1.0]; 3]].concat());
    assert_eq!(drawn(&scene, "bitangent"), [[0.0, 1.0, 0.0]; 6]);
    assert_eq!(drawn(&scene, "normal"), [[0.0, 0.0, 1.0]; 6]);
    assert_eq!(drawn(&scene, "uv")[3..], [[0.0, 1.0], [0.0, 0.0], [1.0, 1.0]]);

    let in_order = |keys| {
        let scene = load(&sandbox, keys).unwrap();
        first_draw(&scene).vertices.in_order.iter().map(|stream| stream.name.clone()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(in_order("mesh = 'cube'"), "position normal uv");
    sandbox.write("scenes/gl.vert", "in vec3 aTangent;");
    assert_eq!(in_order("mesh = 'cube'"), "position normal uv tangent bitangent");

    let buffers = |first, second| {
        format!(
            "mesh = 'quad'\n[buffer]\na = {{ mesh = 'a.obj', streams = ['{first}'] }}\nb = {{ mesh = 'a.obj', streams = ['{second}'] }}"
        )
    };
    assert_has(&load(&sandbox, &buffers("indices", "tangent")).unwrap_err(), "a buffer holds it already");
    load(&sandbox, &buffers("tangent", "indices")).unwrap();
}

/// Exporters leave thousands of them, and MikkTSpace would search the mesh for each.
#[test]
fn collapsed_triangles_take_no_part_in_tangents() {
    let sandbox = with_shaders();
    sandbox.write("scenes/a.obj", format!("{SQUARE}f 1/1 2/2 3/3\nf 4/4 4/4 1/1"));
    let scene = load(&sandbox, "mesh = 'a.obj'\nattributes.t = 'tangent'").unwrap();
    assert_eq!(drawn(&scene, "tangent")[2..4], [[1.0, 0.0, 0.0, 1.0], [0.0; 4]]);
}

#[test]
fn streams_come_from_binary_files_and_buffers() {
    let sandbox = with_shaders();
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let vertices = corners.map(|[x, y]: [f32; 2]| float_bytes(&[x, y, 0.0, 0.5, y / 2.0 + 0.5])).concat();
    sandbox.write("scenes/v.bin", &vertices);
    sandbox.write("scenes/i.bin", [9, 9, 0, 0, 1, 0, 2, 0, 0, 0, 2, 0, 3, 0]);
    let mesh = "{ position = { file = 'v.bin', format = 'rgb32f', stride = 20 }, \
                uv = { buffer = 'v', format = 'rg32f', offset = 12, stride = 20 }, \
                indices = { file = 'i.bin', format = 'r16ui', offset = 2 } }";
    upright_scenes(&sandbox, mesh, "{ texels = [['#ff0000'], ['#0000ff']] }\n[buffer.v]\nfile = 'v.bin'");
    sandbox.expect(0, "run scenes/gl.toml");
    for (keys, fault) in [
        ("format = 'rgb32f'", "its 80 bytes end in the middle"),
        ("format = 'rgb32f', stride = 20, count = 5", "hold 4 such values, and this takes 5"),
        ("format = 'rgb32f', offset = 4000000000", "hold 0 such values"),
        ("format = 'rgb32f', stride = 0", "a stride of 0 is less than the 12 bytes"),
    ] {
        assert_has(&load(&sandbox, &format!("mesh.position = {{ file = 'v.bin', {keys} }}")).unwrap_err(), fault);
    }
}

/// The file is past the limit of a shader or a script.
#[test]
fn a_million_triangles_with_normals_and_texture_coordinates_load() {
    const SIDE: usize = 709;
    let sandbox = with_shaders();
    let mut text =
        "v 0.125000 0.250000 0.375000\nvn 0.000000 0.000000 1.000000\nvt 0.500000 0.500000\n".repeat(SIDE * SIDE);
    for a in (1..SIDE * (SIDE - 1)).filter(|at| at % SIDE > 0) {
        let [b, c, d] = [a + 1, a + SIDE + 1, a + SIDE];
        writeln!(text, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c} {d}/{d}/{d}").unwrap();
    }
    assert!(text.len() > 64 << 20);
    sandbox.write("scenes/a.obj", text);
    assert_eq!(first_draw(&load(&sandbox, "mesh = 'a.obj'").unwrap()).count, 3 * 1_002_528);
}
