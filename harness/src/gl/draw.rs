//! Draws with the current program.

use ash::vk;
use glow::{self as gl, HasContext};

use super::context::{Api, Context};
use super::fault::{Fault, Result};
use super::objects::Objects;
use super::program::Program;
use super::{call, clipping, state, vertices};
use crate::resolve::{Attachments, ColorAttachment, Draw};
use crate::scene::{Rect, RowOrigin, Surface};

const FLAT: u32 = 0x1D00;
const SMOOTH: u32 = 0x1D01;
const VERTEX_PROGRAM_TWO_SIDE: u32 = 0x8643;

pub(super) fn draw(objects: &mut Objects, program: &Program, draw: &Draw) -> Result<()> {
    let gl = objects.gl;
    let scene = objects.resolved.scene;
    if draw.given.multiview {
        return Err(Fault::Cannot("draw with Vulkan's multiview".into()));
    }
    let views = attach(objects, program, draw)?;
    state::set(gl, &draw.given.state)?;
    let (viewport, scissor) = area(draw, scene.rules.rows);
    state::set_area(gl, &viewport, scissor);

    let gl_state = scene[draw.inputs.id].options.gl_state;
    clipping::enable(gl, gl_state.clip_planes, &draw.inputs.program);
    if gl.api == Api::Desktop {
        gl.switch(gl::PROGRAM_POINT_SIZE, program.names_point_size);
        gl.switch(VERTEX_PROGRAM_TWO_SIDE, gl_state.two_sided_color);
        // SAFETY: the context is current, in the compatibility profile.
        unsafe { (gl.more.shade_model)(if gl_state.flat_shading { FLAT } else { SMOOTH }) };
    }

    // SAFETY: the context is current.
    let array = unsafe { gl.create_vertex_array() }?;
    // SAFETY: as above, and the array is its own.
    unsafe { gl.bind_vertex_array(Some(array)) };
    vertices::feed(objects, program.interface.program, &draw.attributes)?;
    call::draw(objects, draw.given)?;
    // SAFETY: as above, for the views too.
    unsafe {
        gl.delete_vertex_array(array);
        views.into_iter().for_each(|view| gl.delete_texture(view));
    }

    for color in &draw.attachments.colors {
        color.resolve.map_or(Ok(()), |to| objects.blit(color.surface, to, vk::Filter::NEAREST))?;
    }
    Ok(())
}

/// The viewport and scissor, with rows counted from the bottom.
fn area(draw: &Draw, origin: RowOrigin) -> (vk::Viewport, Rect) {
    let [width, height] = draw.attachments.size;
    let whole = vk::Viewport { width: width as f32, height: height as f32, max_depth: 1.0, ..Default::default() };
    let mut viewport = draw.given.viewport.unwrap_or(whole);
    let given = draw.given.scissor.unwrap_or(Rect { x: 0, y: 0, width, height });
    let x = given.x.min(width);
    let y = given.y.min(height);
    let mut scissor = Rect { x, y, width: given.width.min(width - x), height: given.height.min(height - y) };
    if origin == RowOrigin::Picture {
        viewport.y = whole.height - viewport.y - viewport.height;
        scissor.y = height - y - scissor.height;
    }
    (viewport, scissor)
}

/// The draw buffer that the driver sends an attachment's output to. `None` if that output is not active.
fn draw_buffer(gl: &Context, program: &Program, color: &ColorAttachment) -> Option<u32> {
    match color.output.as_deref() {
        // The language numbers its own outputs.
        None => Some(color.location.0),
        Some(name) if name.starts_with("gl_") => Some(color.location.0),
        // SAFETY: the context is current, and the program is its own. A name from GLSL has no NUL.
        Some(name) => unsafe { gl.get_frag_data_location(program.interface.program, name) }.try_into().ok(),
    }
}

/// Binds a framebuffer with the draw's attachments, and sets their blending. Gives the views that it made.
fn attach(objects: &mut Objects, program: &Program, draw: &Draw) -> Result<Vec<gl::Texture>> {
    let gl = objects.gl;
    let Attachments { size: [width, height], layers, samples, colors, depth_stencil, .. } = &draw.attachments;
    // OpenGL sends `gl_FragColor` to every draw buffer, whatever the translation does.
    let is_broadcast = draw.inputs.program.reflection.outputs().iter().any(|it| it.used && it.name == "gl_FragColor");
    let mut surfaces = Vec::new();
    let mut buffers = Vec::new();
    for color in colors {
        let Some(buffer) = draw_buffer(gl, program, color) else { continue };
        buffers.resize(buffers.len().max(buffer as usize + 1), gl::NONE);
        buffers[buffer as usize] = gl::COLOR_ATTACHMENT0 + buffer;
        surfaces.push((gl::COLOR_ATTACHMENT0 + buffer, color.surface, objects.texture(color.surface.image)?));
    }
    if let Some(surface) = *depth_stencil {
        let texture = objects.texture(surface.image)?;
        surfaces.push((texture.attachment(), surface, texture));
    }
    for color in colors {
        let is_missed = is_broadcast && color.write_mask.is_empty();
        let mask = if is_missed { draw.given.state.color_write_mask } else { color.write_mask };
        draw_buffer(gl, program, color).map_or(Ok(()), |buffer| state::set_blend(gl, buffer, color.blend, mask))?;
    }

    let mut views = Vec::new();
    gl.bind_new_framebuffer(gl::DRAW_FRAMEBUFFER)?;
    // SAFETY: the context is current, and `draw_buffers` is told the length of its slice.
    unsafe {
        for (point, Surface { mip, layer, layers, .. }, texture) in &surfaces {
            if *layers == 1 {
                gl.framebuffer_texture_layer(
                    gl::DRAW_FRAMEBUFFER,
                    *point,
                    Some(texture.name),
                    *mip as i32,
                    *layer as i32,
                );
            } else if *layers == texture.image.level_layers(*mip) {
                gl.framebuffer_texture(gl::DRAW_FRAMEBUFFER, *point, Some(texture.name), *mip as i32);
            } else if texture.target == gl::TEXTURE_3D {
                return Err(Fault::Cannot("draw into some of a 3D texture's slices at once".into()));
            } else {
                let target = if texture.image.samples > 1 { texture.target } else { gl::TEXTURE_2D_ARRAY };
                let view = texture.view(gl, target, &(*mip..mip + 1), &(*layer..layer + layers))?;
                gl.framebuffer_texture(gl::DRAW_FRAMEBUFFER, *point, Some(view), 0);
                views.push(view);
            }
        }
        gl.draw_buffers(if buffers.is_empty() { &[gl::NONE] } else { &buffers });
        if surfaces.is_empty() {
            for (name, value) in [
                (gl::FRAMEBUFFER_DEFAULT_WIDTH, *width),
                (gl::FRAMEBUFFER_DEFAULT_HEIGHT, *height),
                (gl::FRAMEBUFFER_DEFAULT_LAYERS, if *layers > 1 { *layers } else { 0 }),
                (gl::FRAMEBUFFER_DEFAULT_SAMPLES, if *samples > 1 { *samples } else { 0 }),
            ] {
                (gl.more.framebuffer_parameter)(gl::DRAW_FRAMEBUFFER, name, value as i32);
            }
        }
    }
    gl.require_complete(gl::DRAW_FRAMEBUFFER, "these attachments together")?;
    Ok(views)
}
