//! Feeds streams to attributes, at the locations that the driver gives their names.

use std::ffi::c_void;

use glow::{self as gl, HasContext};

use super::context::Context;
use super::fault::{Fault, Result};
use super::formats::{VertexFormat, vertex_format};
use super::objects::Objects;
use crate::emitter::reflection::Scalar;
use crate::resolve::Attribute;
use crate::scene::Stream;

/// An attribute of the compatibility profile that has no location.
#[derive(Clone, Copy)]
enum BuiltIn {
    Normal,
    Color,
    SecondaryColor,
    FogCoordinate,
    TextureCoordinate(u32),
}

impl BuiltIn {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "gl_Normal" => Self::Normal,
            "gl_Color" => Self::Color,
            "gl_SecondaryColor" => Self::SecondaryColor,
            "gl_FogCoord" => Self::FogCoordinate,
            _ => Self::TextureCoordinate(name.strip_prefix("gl_MultiTexCoord")?.parse().ok()?),
        })
    }

    /// Its name for `glEnableClientState`.
    fn array(self) -> u32 {
        match self {
            Self::Normal => 0x8075,
            Self::Color => 0x8076,
            Self::SecondaryColor => 0x845E,
            Self::FogCoordinate => 0x8457,
            Self::TextureCoordinate(_) => 0x8078,
        }
    }
}

/// Sets up the vertex array that is bound.
pub(super) fn feed(objects: &mut Objects, program: gl::Program, attributes: &[Attribute]) -> Result<()> {
    let gl = objects.gl;
    for attribute in attributes {
        let stream = attribute.stream.as_ref().map(|stream| stream.value);
        match (BuiltIn::named(&attribute.name), location(gl, program, attribute), stream) {
            (Some(built_in), _, Some(stream)) => feed_built_in(objects, &attribute.name, built_in, stream)?,
            (None, Some(location), Some(stream)) => feed_generic(objects, location, attribute.ty.scalar, stream)?,
            (None, Some(location), None) => set_default(gl, location, attribute.ty.scalar),
            (Some(_), _, None) | (None, None, _) => {}
        }
    }
    Ok(())
}

/// `None` if the attribute is not active.
fn location(gl: &Context, program: gl::Program, attribute: &Attribute) -> Option<u32> {
    match attribute.name.as_str() {
        // Generic attribute 0 stands for it.
        "gl_Vertex" => Some(0),
        // SAFETY: the context is current, and the program is its own. A name from GLSL has no NUL.
        name => Some(unsafe { gl.get_attrib_location(program, name) }? + attribute.column),
    }
}

/// The initial value is made of floats, and is undefined for an attribute of integers.
fn set_default(gl: &Context, location: u32, scalar: Scalar) {
    // SAFETY: the context is current, and no call takes a pointer.
    unsafe {
        match scalar {
            Scalar::I32 => gl.vertex_attrib_4_i32(location, 0, 0, 0, 1),
            Scalar::U32 => gl.vertex_attrib_4_u32(location, 0, 0, 0, 1),
            Scalar::F64 => (gl.more.vertex_doubles)(location, 0.0, 0.0, 0.0, 1.0),
            _ => gl.vertex_attrib_4_f32(location, 0.0, 0.0, 0.0, 1.0),
        }
    }
}

fn feed_generic(objects: &mut Objects, location: u32, scalar: Scalar, stream: &Stream) -> Result<()> {
    let gl = objects.gl;
    let VertexFormat { size, ty, is_normalized } = vertex_format(stream.format)?;
    let buffer = objects.buffer(stream.buffer)?;
    // SAFETY: the context is current, and no call takes a pointer.
    unsafe {
        match scalar {
            _ if scalar.size() == 8 => gl.vertex_attrib_format_f64(location, size, ty, 0),
            _ if scalar.is_float() => gl.vertex_attrib_format_f32(location, size, ty, is_normalized, 0),
            _ => gl.vertex_attrib_format_i32(location, size, ty, 0),
        }
        gl.vertex_attrib_binding(location, location);
        gl.bind_vertex_buffer(location, Some(buffer.name), stream.offset as i32, stream.stride as i32);
        gl.vertex_binding_divisor(
            location,
            stream.divisor.map_or(0, |divisor| if divisor == 0 { u32::MAX } else { divisor }),
        );
        gl.enable_vertex_attrib_array(location);
    }
    Ok(())
}

fn feed_built_in(objects: &mut Objects, name: &str, built_in: BuiltIn, stream: &Stream) -> Result<()> {
    let gl = objects.gl;
    let buffer = objects.buffer(stream.buffer)?;
    if stream.stride == 0 {
        let mut bytes = buffer.read(gl)?;
        bytes.resize(stream.offset as usize + stream.format.size(), 0);
        set_current(gl, built_in, stream.format.decode(&bytes[stream.offset as usize..]).map(|value| value as f32));
        return Ok(());
    }
    let VertexFormat { size, ty, is_normalized } = vertex_format(stream.format)?;
    let is_float = [gl::HALF_FLOAT, gl::FLOAT, gl::DOUBLE].contains(&ty);
    let fits = match built_in {
        BuiltIn::Normal | BuiltIn::Color | BuiltIn::SecondaryColor => size >= 3 && (is_float || is_normalized),
        BuiltIn::FogCoordinate | BuiltIn::TextureCoordinate(_) => !is_normalized,
    };
    if stream.is_per_instance() || !fits {
        let rate = if stream.is_per_instance() { " for each instance" } else { "" };
        return Err(Fault::Cannot(format!("feed `{name}` with {}{rate}", stream.format)));
    }
    let stride = stream.stride as i32;
    let offset = stream.offset as usize as *const c_void;
    // SAFETY: the context is current, and in the compatibility profile, since it linked this attribute.
    // With an array buffer bound, the pointer is an offset into it.
    unsafe {
        gl.bind_buffer(gl::ARRAY_BUFFER, Some(buffer.name));
        match built_in {
            BuiltIn::Normal => (gl.more.normal_pointer)(ty, stride, offset),
            BuiltIn::Color => (gl.more.color_pointer)(size, ty, stride, offset),
            BuiltIn::SecondaryColor => (gl.more.secondary_color_pointer)(size.min(3), ty, stride, offset),
            BuiltIn::FogCoordinate => (gl.more.fog_coordinate_pointer)(ty, stride, offset),
            BuiltIn::TextureCoordinate(unit) => {
                (gl.more.client_active_texture)(gl::TEXTURE0 + unit);
                (gl.more.texture_coordinate_pointer)(size, ty, stride, offset);
            }
        }
        (gl.more.enable_client_state)(built_in.array());
    }
    Ok(())
}

fn set_current(gl: &Context, built_in: BuiltIn, value: [f32; 4]) {
    // SAFETY: the context is current, in the compatibility profile, and no call reads more than four numbers.
    unsafe {
        match built_in {
            BuiltIn::Normal => (gl.more.normal)(value.as_ptr()),
            BuiltIn::Color => (gl.more.color)(value.as_ptr()),
            BuiltIn::SecondaryColor => (gl.more.secondary_color)(value.as_ptr()),
            BuiltIn::FogCoordinate => (gl.more.fog_coordinate)(value.as_ptr()),
            BuiltIn::TextureCoordinate(unit) => (gl.more.texture_coordinate)(gl::TEXTURE0 + unit, value.as_ptr()),
        }
    }
}
