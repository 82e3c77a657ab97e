//! Puts textures and images on units for one draw or dispatch, and points the program's uniforms at them.

use ash::vk;
use glow::{self as gl, HasContext};

use super::context::{Api, Context};
use super::fault::{Fault, Result};
use super::image::Texture;
use super::interface::Interface;
use super::objects::Objects;
use super::{formats, sampler};
use crate::emitter::DepthTextureMode;
use crate::emitter::reflection::{ImageType, ResourceKind};
use crate::resolve::{self, Feed};
use crate::scene::Aspect;

const DEPTH_TEXTURE_MODE: u32 = 0x884B;
const INTENSITY: u32 = 0x8049;
const SAMPLER_EXTERNAL: u32 = 0x8D66;
const RECTANGLE_TYPES: [u32; 7] = [
    gl::SAMPLER_2D_RECT,
    gl::SAMPLER_2D_RECT_SHADOW,
    gl::INT_SAMPLER_2D_RECT,
    gl::UNSIGNED_INT_SAMPLER_2D_RECT,
    gl::IMAGE_2D_RECT,
    gl::INT_IMAGE_2D_RECT,
    gl::UNSIGNED_INT_IMAGE_2D_RECT,
];

/// A texture made for one use.
#[derive(Clone, Copy)]
struct Shown {
    name: gl::Texture,
    target: u32,
    internal: u32,
}

/// What one draw or dispatch has on its units. Dropping it empties them.
pub(super) struct Units<'a> {
    gl: &'a Context,
    /// How a depth texture spreads over four channels; `None` where there is no such state.
    depth_mode: Option<DepthTextureMode>,
    next_texture: u32,
    next_image: u32,
    textures: Vec<gl::Texture>,
    samplers: Vec<gl::Sampler>,
    /// Rectangle images, which are copies, and where they go back to.
    written_copies: Vec<(Shown, Texture<'a>, &'a resolve::Texture)>,
}

impl<'a> Units<'a> {
    pub fn new(gl: &'a Context, depth_mode: Option<DepthTextureMode>) -> Self {
        Self {
            gl,
            depth_mode,
            next_texture: 0,
            next_image: 0,
            textures: Vec::new(),
            samplers: Vec::new(),
            written_copies: Vec::new(),
        }
    }

    /// Gives a unit to the sampler or image of this name, if it is active. With no feed the unit stays empty.
    pub fn bind(
        &mut self,
        objects: &mut Objects<'a>,
        interface: &Interface,
        name: &str,
        kind: &ResourceKind,
        feed: Option<&'a Feed<'a>>,
    ) -> Result<()> {
        let gl = self.gl;
        let Some(location) = interface.location(gl, name) else { return Ok(()) };
        let ty = interface.type_of(name).unwrap_or_default();
        let is_image = matches!(kind, ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. });
        let is_rectangle = RECTANGLE_TYPES.contains(&ty);
        let mut sampler = None;
        let shown = match (feed, kind.image()) {
            (None, _) => None,
            (Some(Feed::Texture(_)), _) if ty == SAMPLER_EXTERNAL => {
                return Err(Fault::Cannot("sample a scene's texture as an external one".into()));
            }
            (Some(Feed::Texture(given)), Some(declared)) => {
                let texture = objects.texture(given.image)?;
                let shown = if is_rectangle { self.rectangle(texture, given)? } else { self.view(texture, given)? };
                if !is_image {
                    sampler = self.sample(shown, given, declared)?;
                } else if is_rectangle {
                    self.written_copies.push((shown, texture, given));
                }
                Some(shown)
            }
            (Some(&Feed::TexelBuffer(buffer, format)), _) => {
                let storage = formats::storage(format)?;
                if storage.carrier != format {
                    return Err(Fault::Cannot(format!("read a buffer of {format} texels")));
                }
                let buffer = objects.buffer(buffer)?;
                let shown = self.new_texture(gl::TEXTURE_BUFFER, storage.internal)?;
                // SAFETY: the context is current, and the call takes no pointer.
                unsafe { gl.tex_buffer(shown.target, shown.internal, Some(buffer.name)) };
                Some(shown)
            }
            (Some(_), _) => return Err(Fault::Cannot(format!("give this to `{name}`"))),
        };
        if is_image {
            self.put_image(location, interface, shown);
        } else {
            self.put_texture(location, shown, sampler);
        }
        Ok(())
    }

    fn put_texture(&mut self, location: gl::UniformLocation, shown: Option<Shown>, sampler: Option<gl::Sampler>) {
        let gl = self.gl;
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            gl.uniform_1_i32(Some(&location), self.next_texture as i32);
            if let Some(shown) = shown {
                gl.active_texture(gl::TEXTURE0 + self.next_texture);
                gl.bind_texture(shown.target, Some(shown.name));
                gl.bind_sampler(self.next_texture, sampler);
            }
        }
        self.next_texture += 1;
    }

    fn put_image(&mut self, location: gl::UniformLocation, interface: &Interface, shown: Option<Shown>) {
        let gl = self.gl;
        let mut unit = [self.next_image as i32];
        // SAFETY: the context is current, and an image uniform is one integer.
        unsafe {
            match gl.api {
                Api::Desktop => gl.uniform_1_i32(Some(&location), unit[0]),
                // Only the shader can choose.
                Api::Es => gl.get_uniform_i32(interface.program, &location, &mut unit),
            }
            if let Some(shown) = shown {
                gl.bind_image_texture(unit[0] as u32, Some(shown.name), 0, true, 0, gl::READ_WRITE, shown.internal);
            }
        }
        self.next_image += 1;
    }

    /// A texture with no storage yet, which is left bound.
    fn new_texture(&mut self, target: u32, internal: u32) -> Result<Shown> {
        // SAFETY: the context is current.
        let name = unsafe { self.gl.create_texture() }?;
        self.textures.push(name);
        self.gl.bind_to_spare_unit(target, name);
        Ok(Shown { name, target, internal })
    }

    fn view(&mut self, texture: Texture, given: &resolve::Texture) -> Result<Shown> {
        let is_multisampled = texture.image.samples > 1;
        let target = match given.ty {
            vk::ImageViewType::TYPE_1D => gl::TEXTURE_1D,
            vk::ImageViewType::TYPE_1D_ARRAY => gl::TEXTURE_1D_ARRAY,
            vk::ImageViewType::TYPE_2D if is_multisampled => gl::TEXTURE_2D_MULTISAMPLE,
            vk::ImageViewType::TYPE_2D => gl::TEXTURE_2D,
            vk::ImageViewType::TYPE_2D_ARRAY if is_multisampled => gl::TEXTURE_2D_MULTISAMPLE_ARRAY,
            vk::ImageViewType::TYPE_2D_ARRAY => gl::TEXTURE_2D_ARRAY,
            vk::ImageViewType::CUBE => gl::TEXTURE_CUBE_MAP,
            vk::ImageViewType::CUBE_ARRAY => gl::TEXTURE_CUBE_MAP_ARRAY,
            _ => gl::TEXTURE_3D,
        };
        let name = texture.view(self.gl, target, &given.mips, &given.layers)?;
        self.textures.push(name);
        Ok(Shown { name, target, internal: texture.storage.internal })
    }

    /// No view turns a texture into a rectangle, so this is a copy.
    fn rectangle(&mut self, texture: Texture, given: &resolve::Texture) -> Result<Shown> {
        let shown = self.new_texture(gl::TEXTURE_RECTANGLE, texture.storage.internal)?;
        let [width, height, _] = texture.size(given.mips.start);
        let mip = given.mips.start as i32;
        let layer = given.layers.start as i32;
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            self.gl.tex_storage_2d(shown.target, 1, shown.internal, width, height);
            self.gl.copy_image_sub_data(
                texture.name,
                texture.target,
                mip,
                0,
                0,
                layer,
                shown.name,
                shown.target,
                0,
                0,
                0,
                0,
                width,
                height,
                1,
            );
        }
        Ok(shown)
    }

    /// Sets what the texture itself says about sampling, and makes the sampler for the rest.
    fn sample(&mut self, shown: Shown, given: &resolve::Texture, declared: &ImageType) -> Result<Option<gl::Sampler>> {
        let mut parameters = Vec::new();
        let sources = [gl::ZERO, gl::ONE, gl::RED, gl::GREEN, gl::BLUE, gl::ALPHA];
        for (parameter, swizzle) in (gl::TEXTURE_SWIZZLE_R..).zip(given.swizzle) {
            if swizzle != vk::ComponentSwizzle::IDENTITY {
                parameters.push((parameter, super::state::in_order(&sources, swizzle.as_raw() - 1, swizzle)?));
            }
        }
        match (given.aspect, self.depth_mode) {
            (Aspect::Stencil, _) => parameters.push((gl::DEPTH_STENCIL_TEXTURE_MODE, gl::STENCIL_INDEX)),
            (Aspect::Depth, Some(mode)) => {
                let mode = match mode {
                    DepthTextureMode::Luminance => gl::LUMINANCE,
                    DepthTextureMode::Intensity => INTENSITY,
                    DepthTextureMode::Alpha => gl::ALPHA,
                    DepthTextureMode::Red => gl::RED,
                };
                parameters.push((DEPTH_TEXTURE_MODE, mode));
            }
            (Aspect::Depth, None) | (Aspect::Color, _) => {}
        }
        self.gl.bind_to_spare_unit(shown.target, shown.name);
        for (parameter, value) in parameters {
            // SAFETY: the context is current, and the call takes no pointer.
            unsafe { self.gl.tex_parameter_i32(shown.target, parameter, value as i32) };
        }
        if declared.multisampled {
            return Ok(None);
        }
        let sampler = sampler::new(self.gl, &given.sampler, declared, shown.target == gl::TEXTURE_RECTANGLE)?;
        self.samplers.push(sampler);
        Ok(Some(sampler))
    }
}

impl Drop for Units<'_> {
    fn drop(&mut self) {
        let gl = self.gl;
        // SAFETY: the context is current, and made these objects. Deleting one takes it off its unit.
        unsafe {
            for (shown, texture, given) in &self.written_copies {
                let [width, height, _] = texture.size(given.mips.start);
                let mip = given.mips.start as i32;
                let layer = given.layers.start as i32;
                gl.copy_image_sub_data(
                    shown.name,
                    shown.target,
                    0,
                    0,
                    0,
                    0,
                    texture.name,
                    texture.target,
                    mip,
                    0,
                    0,
                    layer,
                    width,
                    height,
                    1,
                );
            }
            self.textures.iter().for_each(|texture| gl.delete_texture(*texture));
            self.samplers.iter().for_each(|sampler| gl.delete_sampler(*sampler));
        }
    }
}
