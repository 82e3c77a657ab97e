//! The buffers and textures of one scene, made as its steps first use them, and the steps that only move their bytes.

use std::collections::HashMap;

use ash::vk;
use glow::{self as gl, HasContext};

use super::buffer::Buffer;
use super::context::Context;
use super::fault::Result;
use super::image::Texture;
use super::state;
use crate::resolve::{Fill, Resolved, Source};
use crate::scene::{Aspect, BufferId, ImageId, RowOrder, Surface};
use crate::texel::Encoding;

pub(super) struct Objects<'a> {
    pub gl: &'a Context,
    pub resolved: &'a Resolved<'a>,
    buffers: HashMap<BufferId, Buffer>,
    textures: HashMap<ImageId, Texture<'a>>,
}

impl<'a> Objects<'a> {
    pub fn new(gl: &'a Context, resolved: &'a Resolved<'a>) -> Self {
        Self { gl, resolved, buffers: HashMap::new(), textures: HashMap::new() }
    }

    pub fn buffer(&mut self, id: BufferId) -> Result<Buffer> {
        if let Some(buffer) = self.buffers.get(&id) {
            return Ok(*buffer);
        }
        let declared = &self.resolved.scene[id];
        let buffer = Buffer::new(self.gl, declared.size as usize, &declared.data)?;
        self.buffers.insert(id, buffer);
        Ok(buffer)
    }

    /// The texture of an image. Making it changes the bound framebuffers.
    pub fn texture(&mut self, id: ImageId) -> Result<Texture<'a>> {
        if let Some(texture) = self.textures.get(&id) {
            return Ok(*texture);
        }
        let image = &self.resolved.image(id).value;
        if image.format.is_compressed() {
            let texture = Texture::of_blocks(self.gl, image, self.resolved.scene.rules.rows)?;
            return Ok(*self.textures.entry(id).or_insert(texture));
        }
        let texture = Texture::new(self.gl, image, self.resolved.scene.rules.rows)?;
        self.textures.insert(id, texture);
        let aspects = image.format.aspects();
        for mip in 0..image.mips {
            let given = image.levels.get(mip as usize).map(|texels| texels.as_slice());
            if image.samples > 1 || aspects != [Aspect::Color] {
                let zero = Fill {
                    color: aspects.contains(&Aspect::Color).then_some([0.0; 4]),
                    depth: aspects.contains(&Aspect::Depth).then_some(0.0),
                    stencil: aspects.contains(&Aspect::Stencil).then_some(0),
                };
                self.fill(Surface { image: id, mip, layer: 0, layers: image.level_layers(mip) }, zero)?;
                given.map_or(Ok(()), |texels| texture.write(self.gl, mip, aspects[0], texels))?;
            } else {
                texture.write(self.gl, mip, Aspect::Color, given.unwrap_or_default())?;
            }
        }
        Ok(texture)
    }

    pub fn fill(&mut self, surface: Surface, fill: Fill) -> Result<()> {
        let gl = self.gl;
        let texture = self.texture(surface.image)?;
        state::allow_all_writes(gl);
        for layer in surface.layer..surface.layer + surface.layers {
            texture.attach_alone(gl, gl::DRAW_FRAMEBUFFER, surface.mip, layer)?;
            // SAFETY: the context is current, and each slice has the four values of a colour, or else one.
            unsafe {
                match (fill.color, texture.image.format.encoding()) {
                    (None, _) => {}
                    (Some(color), Encoding::Uint) => {
                        gl.clear_buffer_u32_slice(gl::COLOR, 0, &color.map(|it| it as u32))
                    }
                    (Some(color), Encoding::Sint) => {
                        gl.clear_buffer_i32_slice(gl::COLOR, 0, &color.map(|it| it as i32))
                    }
                    (Some(color), _) => gl.clear_buffer_f32_slice(gl::COLOR, 0, &color.map(|it| it as f32)),
                }
                if let Some(depth) = fill.depth {
                    gl.clear_buffer_f32_slice(gl::DEPTH, 0, &[depth]);
                }
                if let Some(stencil) = fill.stencil {
                    gl.clear_buffer_i32_slice(gl::STENCIL, 0, &[stencil as i32]);
                }
            }
        }
        Ok(())
    }

    pub fn copy_image(&mut self, from: ImageId, to: ImageId) -> Result<()> {
        let from = self.texture(from)?;
        let to = self.texture(to)?;
        (0..from.image.mips).for_each(|mip| from.copy_to(self.gl, &to, mip));
        Ok(())
    }

    /// Copies, scales or resolves one surface to another, keeping the picture upright.
    pub fn blit(&mut self, from: Surface, to: Surface, filter: vk::Filter) -> Result<()> {
        let gl = self.gl;
        let source = self.texture(from.image)?;
        let target = self.texture(to.image)?;
        let [from_width, from_height, _] = source.image.level_extent(from.mip).map(|side| side as i32);
        let [to_width, to_height, _] = target.image.level_extent(to.mip).map(|side| side as i32);
        let [bottom, top] = if source.order == target.order { [0, to_height] } else { [to_height, 0] };
        let filter = if filter == vk::Filter::LINEAR { gl::LINEAR } else { gl::NEAREST };
        let bit = |aspect: &Aspect| match aspect {
            Aspect::Color => gl::COLOR_BUFFER_BIT,
            Aspect::Depth => gl::DEPTH_BUFFER_BIT,
            Aspect::Stencil => gl::STENCIL_BUFFER_BIT,
        };
        let mask = source.image.format.aspects().iter().map(bit).sum();
        state::allow_all_writes(gl);
        for layer in 0..from.layers {
            source.attach_alone(gl, gl::READ_FRAMEBUFFER, from.mip, from.layer + layer)?;
            target.attach_alone(gl, gl::DRAW_FRAMEBUFFER, to.mip, to.layer + layer)?;
            // SAFETY: the context is current, and the call takes no pointer.
            unsafe { gl.blit_framebuffer(0, 0, from_width, from_height, 0, bottom, to_width, top, mask, filter) };
        }
        Ok(())
    }

    /// The bytes of a source, and the order of its rows.
    pub fn read(&mut self, source: Source) -> Result<(Vec<u8>, RowOrder)> {
        match source {
            Source::Buffer(buffer) => Ok((self.buffer(buffer)?.read(self.gl)?, RowOrder::TopDown)),
            Source::Level { image, mip, aspect } => {
                let texture = self.texture(image)?;
                Ok((texture.read(self.gl, mip, aspect)?, texture.order))
            }
        }
    }

    /// Copies as many bytes as the smaller side holds.
    pub fn copy(&mut self, from: Source, to: Source) -> Result<()> {
        let (mut bytes, _) = self.read(from)?;
        if let Source::Level { image, mip, aspect } = from {
            bytes = self.texture(image)?.reorder(mip, aspect, bytes)?;
        }
        match to {
            Source::Buffer(buffer) => {
                let buffer = self.buffer(buffer)?;
                bytes.truncate(buffer.size);
                buffer.write(self.gl, 0, &bytes);
                Ok(())
            }
            Source::Level { image, mip, aspect } => self.texture(image)?.write(self.gl, mip, aspect, &bytes),
        }
    }
}
