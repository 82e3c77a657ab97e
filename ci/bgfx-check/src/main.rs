//! Loads the packages of probe.vert and probe.frag into the real bgfx.
//!
//! `bgfx-check FOLDER spirv|essl|metal`. Every kind must load, link and list the right uniforms.
//! SPIR-V is also drawn by bgfx's Vulkan renderer; the others go through its null renderer.

use std::ffi::{CStr, CString};
use std::mem::zeroed;

use bgfx_sys::*;

const INVALID: u16 = u16::MAX;
const SIDE: u16 = 2;

/// A uniform's name, type and length.
type Uniform = (String, bgfx_uniform_type_t, u16);

fn main() {
    let [_, folder, kind] = &std::env::args().collect::<Vec<_>>()[..] else { panic!("usage: bgfx-check FOLDER KIND") };
    let package = |stage| std::fs::read(format!("{folder}/probe.{stage}.{kind}.bin")).expect("a package");
    let expect =
        |list: &[(&str, _, _)]| list.iter().map(|&(name, ty, count)| (name.to_owned(), ty, count)).collect::<Vec<_>>();
    // SAFETY: one thread starts bgfx before any other call, and every pointer is to a live local.
    unsafe {
        let mut init = zeroed();
        bgfx_init_ctor(&mut init);
        init.type_ = if kind == "spirv" { BGFX_RENDERER_TYPE_VULKAN } else { BGFX_RENDERER_TYPE_NOOP };
        (init.resolution.width, init.resolution.height) = (0, 0);
        assert!(bgfx_init(&init) && bgfx_get_renderer_type() == init.type_, "bgfx did not start");

        let [vertex, fragment] = ["vert", "frag"].map(|stage| bgfx_create_shader(copy(&package(stage))));
        assert!(vertex.idx != INVALID && fragment.idx != INVALID, "bgfx refused a package");
        let program = bgfx_create_program(vertex, fragment, false);
        assert_ne!(program.idx, INVALID, "bgfx did not link the program");
        assert_eq!(
            uniforms(vertex),
            expect(&[("uPlace", BGFX_UNIFORM_TYPE_MAT4, 1), ("uShift", BGFX_UNIFORM_TYPE_VEC4, 1)])
        );
        assert_eq!(
            uniforms(fragment),
            expect(&[
                ("lights", BGFX_UNIFORM_TYPE_VEC4, 4),
                ("pick", BGFX_UNIFORM_TYPE_VEC4, 1),
                ("uMix", BGFX_UNIFORM_TYPE_MAT3, 1),
                ("uImage", BGFX_UNIFORM_TYPE_SAMPLER, 1),
            ])
        );

        let mut other_varyings = package("frag");
        other_varyings[4] ^= 1;
        let mismatched = bgfx_create_program(vertex, bgfx_create_shader(copy(&other_varyings)), false);
        assert_eq!(mismatched.idx, INVALID, "bgfx linked stages whose hashes differ");

        if kind == "spirv" {
            // Texel (x + 1, y), turned to (b, r, g), times (1, 0.5, 1), with alpha 0.2. Row 0 is clip y = -1.
            assert_eq!(draw(program), [[60, 20, 50, 51], [30, 5, 20, 51], [120, 50, 110, 51], [90, 35, 80, 51]]);
        }
        bgfx_shutdown();
    }
    println!("{kind}: loaded and linked, with the right uniforms{}", if kind == "spirv" { " and pixels" } else { "" });
}

/// # Safety
/// bgfx must be running.
unsafe fn copy<T>(values: &[T]) -> *const bgfx_memory_t {
    // SAFETY: bgfx copies exactly the slice's bytes.
    unsafe { bgfx_copy(values.as_ptr().cast(), size_of_val(values) as u32) }
}

/// # Safety
/// bgfx must be running, and `shader` valid.
unsafe fn uniforms(shader: bgfx_shader_handle_t) -> Vec<Uniform> {
    let mut handles = [bgfx_uniform_handle_t { idx: INVALID }; 16];
    // SAFETY: `handles` has the room that is stated, and bgfx ends each name with a NUL.
    unsafe {
        let count = bgfx_get_shader_uniforms(shader, handles.as_mut_ptr(), 16);
        let describe = |&handle| {
            let mut info: bgfx_uniform_info_t = zeroed();
            bgfx_get_uniform_info(handle, &mut info);
            (CStr::from_ptr(info.name.as_ptr()).to_string_lossy().into_owned(), info.type_, info.num)
        };
        handles[..count.into()].iter().map(describe).collect()
    }
}

/// # Safety
/// bgfx must be running, and `program` valid.
unsafe fn draw(program: bgfx_program_handle_t) -> [[u8; 4]; 4] {
    let mut pixels = [[0; 4]; 4];
    // SAFETY: each array has the size that its uniform or texture needs, and `pixels` outlives the read.
    unsafe {
        let uniform = |name: &str, ty, count| bgfx_create_uniform(CString::new(name).unwrap().as_ptr(), ty, count);
        let set =
            |name, ty, count, values: &[f32]| bgfx_set_uniform(uniform(name, ty, count), values.as_ptr().cast(), count);
        let texture =
            |flags, texels| bgfx_create_texture_2d(SIDE, SIDE, false, 1, BGFX_TEXTURE_FORMAT_RGBA8, flags, texels);
        let target = texture(BGFX_TEXTURE_RT, std::ptr::null());
        let readback = texture(BGFX_TEXTURE_BLIT_DST | BGFX_TEXTURE_READ_BACK, std::ptr::null());
        let image =
            texture(0, copy(&[[10u8, 20, 30, 255], [40, 50, 60, 255], [70, 80, 90, 255], [100, 110, 120, 255]]));

        let mut layout = zeroed();
        bgfx_vertex_layout_begin(&mut layout, bgfx_get_renderer_type());
        bgfx_vertex_layout_add(&mut layout, BGFX_ATTRIB_POSITION, 3, BGFX_ATTRIB_TYPE_FLOAT, false, false);
        bgfx_vertex_layout_add(&mut layout, BGFX_ATTRIB_TEXCOORD0, 2, BGFX_ATTRIB_TYPE_FLOAT, false, false);
        bgfx_vertex_layout_end(&mut layout);
        // z = -0.5 is inside OpenGL's clip space, and outside Vulkan's unless the package converts it.
        let triangle = [[0.0f32, 0.0, -0.5, 0.0, 0.0], [2.0, 0.0, -0.5, 2.0, 0.0], [0.0, 2.0, -0.5, 0.0, 2.0]];

        bgfx_set_view_frame_buffer(0, bgfx_create_frame_buffer_from_handles(1, &target, false));
        bgfx_set_view_rect(0, 0, 0, SIDE, SIDE);
        bgfx_set_vertex_buffer(0, bgfx_create_vertex_buffer(copy(&triangle), &layout, 0), 0, 3);
        set("uPlace", BGFX_UNIFORM_TYPE_MAT4, 1, &[2., 0., 0., 0., 0., 2., 0., 0., 0., 0., 1., 0., -1., -1., 0., 1.]);
        set("uShift", BGFX_UNIFORM_TYPE_VEC4, 1, &[0.5, 0., 9., 9.]);
        set("lights", BGFX_UNIFORM_TYPE_VEC4, 4, &[9., 9., 9., 9., 9., 9., 9., 9., 1., 0.5, 1., 9., 0.2, 9., 9., 9.]);
        set("pick", BGFX_UNIFORM_TYPE_VEC4, 1, &[1., 9., 9., 9.]);
        set("uMix", BGFX_UNIFORM_TYPE_MAT3, 1, &[0., 1., 0., 0., 0., 1., 1., 0., 0.]);
        bgfx_set_texture(0, uniform("uImage", BGFX_UNIFORM_TYPE_SAMPLER, 1), image, BGFX_SAMPLER_POINT);
        bgfx_set_state((BGFX_STATE_WRITE_RGB | BGFX_STATE_WRITE_A).into(), 0);
        bgfx_submit(0, program, 0, BGFX_DISCARD_ALL as u8);
        bgfx_blit(1, readback, 0, 0, 0, 0, target, 0, 0, 0, 0, SIDE, SIDE, 1);
        let ready = bgfx_read_texture(readback, pixels.as_mut_ptr().cast(), 0);
        while bgfx_frame(false) <= ready {}
    }
    pixels
}
