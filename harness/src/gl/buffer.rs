//! A buffer object.

use glow::HasContext;

use super::context::Context;
use super::fault::{Fault, Result};

#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub name: glow::Buffer,
    /// In bytes. The limit on a resource keeps it within an `i32`.
    pub size: usize,
}

impl Buffer {
    /// A buffer of `size` bytes that starts with `data`, and is zero after it.
    pub fn new(gl: &Context, size: usize, data: &[u8]) -> Result<Self> {
        let mut bytes = data.to_vec();
        bytes.resize(size, 0);
        // SAFETY: the context is current, and OpenGL reads just the slice.
        unsafe {
            let name = gl.create_buffer()?;
            gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(name));
            gl.buffer_data_u8_slice(glow::COPY_WRITE_BUFFER, &bytes, glow::DYNAMIC_COPY);
            Ok(Self { name, size })
        }
    }

    pub fn write(self, gl: &Context, offset: usize, bytes: &[u8]) {
        // SAFETY: the context is current, OpenGL reads just the slice, and it checks the range in the buffer.
        unsafe {
            gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(self.name));
            gl.buffer_sub_data_u8_slice(glow::COPY_WRITE_BUFFER, offset as i32, bytes);
        }
    }

    pub fn read(self, gl: &Context) -> Result<Vec<u8>> {
        if self.size == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: the context is current. A mapping that is not null holds `size` bytes until it is unmapped.
        unsafe {
            gl.bind_buffer(glow::COPY_READ_BUFFER, Some(self.name));
            let mapped = gl.map_buffer_range(glow::COPY_READ_BUFFER, 0, self.size as i32, glow::MAP_READ_BIT);
            if mapped.is_null() {
                return Err(Fault::Refused(gl.take_error().unwrap_or_else(|| "a buffer cannot be mapped".into())));
            }
            let bytes = std::slice::from_raw_parts(mapped, self.size).to_vec();
            gl.unmap_buffer(glow::COPY_READ_BUFFER);
            Ok(bytes)
        }
    }
}
