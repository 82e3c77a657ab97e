//! The calls that draw and dispatch, once all is bound.

use std::ffi::c_void;

use ash::vk;
use glow::{self as gl, HasContext};

use super::fault::{Fault, Result};
use super::objects::Objects;
use super::state;
use crate::scene::{BufferId, Dispatch, Draw, Indirect};

fn bind(objects: &mut Objects, target: u32, buffer: BufferId) -> Result<()> {
    let buffer = objects.buffer(buffer)?;
    // SAFETY: the context is current, and the call takes no pointer.
    unsafe { objects.gl.bind_buffer(target, Some(buffer.name)) };
    Ok(())
}

/// OpenGL's type for an index, and its bytes.
fn index_type(ty: vk::IndexType) -> (u32, i32) {
    match ty {
        vk::IndexType::UINT32 => (gl::UNSIGNED_INT, 4),
        vk::IndexType::UINT16 => (gl::UNSIGNED_SHORT, 2),
        _ => (gl::UNSIGNED_BYTE, 1),
    }
}

pub(super) fn draw(objects: &mut Objects, draw: &Draw) -> Result<()> {
    let gl = objects.gl;
    let mode = state::primitive(draw.state.topology)?;
    if let Some(indices) = draw.indices {
        bind(objects, gl::ELEMENT_ARRAY_BUFFER, indices.buffer)?;
    }
    if let Some(indirect) = draw.indirect {
        return draw_indirect(objects, mode, draw.indices.map(|indices| index_type(indices.ty).0), indirect);
    }
    let [Ok(first), Ok(count), Ok(instances)] = [draw.first, draw.count, draw.instances].map(i32::try_from) else {
        return Err(Fault::Cannot("draw so many vertices or instances".into()));
    };
    // SAFETY: the context is current, and every enabled array lies in a buffer. So do the indices, whose offset
    // is therefore no pointer.
    unsafe {
        match (draw.indices, draw.first_instance) {
            (None, 0) => gl.draw_arrays_instanced(mode, first, count, instances),
            (None, base) => gl.draw_arrays_instanced_base_instance(mode, first, count, instances, base),
            (Some(indices), base) => {
                let (ty, size) = index_type(indices.ty);
                let offset = first * size;
                let vertex = indices.vertex_offset;
                if base == 0 {
                    gl.draw_elements_instanced_base_vertex(mode, count, ty, offset, instances, vertex);
                } else {
                    gl.draw_elements_instanced_base_vertex_base_instance(
                        mode, count, ty, offset, instances, vertex, base,
                    );
                }
            }
        }
    }
    Ok(())
}

/// Both APIs lay their commands out alike. The context must be a desktop one.
fn draw_indirect(objects: &mut Objects, mode: u32, index_type: Option<u32>, indirect: Indirect) -> Result<()> {
    let gl = objects.gl;
    bind(objects, gl::DRAW_INDIRECT_BUFFER, indirect.commands.buffer)?;
    if let Some(count) = indirect.count {
        gl.require("GL_ARB_indirect_parameters")?;
        bind(objects, gl::PARAMETER_BUFFER, count.buffer)?;
    }
    let commands = indirect.commands.offset as usize as *const c_void;
    let draws = indirect.draws as i32;
    let stride = indirect.stride as i32;
    // SAFETY: the context is current and has these functions. With their buffers bound, the offsets are no pointers.
    unsafe {
        match (index_type, indirect.count.map(|count| count.offset as isize)) {
            (None, None) => (gl.more.draw_arrays_indirect)(mode, commands, draws, stride),
            (Some(ty), None) => (gl.more.draw_elements_indirect)(mode, ty, commands, draws, stride),
            (None, Some(count)) => (gl.more.draw_arrays_indirect_count)(mode, commands, count, draws, stride),
            (Some(ty), Some(count)) => (gl.more.draw_elements_indirect_count)(mode, ty, commands, count, draws, stride),
        }
    }
    Ok(())
}

pub(super) fn dispatch(objects: &mut Objects, dispatch: &Dispatch) -> Result<()> {
    let [x, y, z] = dispatch.groups;
    dispatch.indirect.map_or(Ok(()), |groups| bind(objects, gl::DISPATCH_INDIRECT_BUFFER, groups.buffer))?;
    // SAFETY: the context is current. With its buffer bound, the offset is no pointer.
    unsafe {
        match dispatch.indirect {
            None => objects.gl.dispatch_compute(x, y, z),
            Some(groups) => objects.gl.dispatch_compute_indirect(groups.offset as i32),
        }
    }
    Ok(())
}
