//! The texture that holds one of a scene's images: its storage, and its texels going in and out.
//!
//! Every texture that can have layers is an array. Shaders see it through views.

use ash::vk;
use glow::{self as gl, HasContext, PixelPackData, PixelUnpackData};

use super::context::{Api, Context};
use super::fault::{Fault, Result};
use super::formats::{self, Storage, Transfer};
use crate::scene::{Aspect, Image, RowOrder, RowOrigin, Shape};
use crate::texel::{Format, flip_rows};

/// The bits below a 24-bit depth in OpenGL's word.
const DEPTH_PADDING: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct Texture<'a> {
    pub image: &'a Image,
    pub name: gl::Texture,
    pub target: u32,
    pub storage: Storage,
    /// `BottomUp` if its rows run the other way from the scene's data.
    pub order: RowOrder,
}

impl<'a> Texture<'a> {
    /// Storage whose texels are still undefined.
    pub fn new(gl: &Context, image: &'a Image, origin: RowOrigin) -> Result<Self> {
        let storage = formats::storage(image.format)?;
        let (target, side_limit) = match image.shape {
            Shape::D1 => (gl::TEXTURE_1D_ARRAY, gl::MAX_TEXTURE_SIZE),
            Shape::D2 if image.samples > 1 => (gl::TEXTURE_2D_MULTISAMPLE_ARRAY, gl::MAX_TEXTURE_SIZE),
            Shape::D2 => (gl::TEXTURE_2D_ARRAY, gl::MAX_TEXTURE_SIZE),
            Shape::D3 => (gl::TEXTURE_3D, gl::MAX_3D_TEXTURE_SIZE),
            Shape::Cube => (gl::TEXTURE_CUBE_MAP_ARRAY, gl::MAX_CUBE_MAP_TEXTURE_SIZE),
        };
        if image.extent.iter().any(|side| *side > gl.limit(side_limit)) {
            return Err(Fault::Lacks(format!("textures as large as `{}`", image.name)));
        }
        if image.samples > 1 && !sample_counts(gl, storage).contains(&(image.samples as i32)) {
            return Err(Fault::Lacks(format!("{} with {} samples", image.format, image.samples)));
        }
        let order = row_order(image, origin);
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            let texture = Self { image, name: gl.create_texture()?, target, storage, order };
            let [width, height, depth] = texture.size(0);
            texture.bind(gl);
            match target {
                gl::TEXTURE_1D_ARRAY => gl.tex_storage_2d(target, image.mips as i32, storage.internal, width, height),
                gl::TEXTURE_2D_MULTISAMPLE_ARRAY => (gl.more.multisample_storage)(
                    target,
                    image.samples as i32,
                    storage.internal,
                    width,
                    height,
                    depth,
                    1,
                ),
                _ => gl.tex_storage_3d(target, image.mips as i32, storage.internal, width, height, depth),
            }
            Ok(texture)
        }
    }

    /// The texture of a compressed image, with all of its levels.
    pub fn of_blocks(gl: &Context, image: &'a Image, origin: RowOrigin) -> Result<Self> {
        let order = row_order(image, origin);
        let held = if order == RowOrder::BottomUp { image.upside_down() } else { Some(image.clone()) };
        let held = held.ok_or_else(|| Fault::Cannot(format!("turn {} over", image.format)))?;
        // Its rows are in order already.
        let texture = Texture { order: RowOrder::TopDown, ..Texture::new(gl, &held, origin)? };
        for (mip, level) in (0..).zip(&held.levels) {
            if !held.format.is_compressed() {
                texture.write(gl, mip, Aspect::Color, level)?;
                continue;
            }
            let [width, height, depth] = texture.size(mip);
            let Texture { target, storage: Storage { internal, .. }, .. } = texture;
            let blocks = gl::CompressedPixelUnpackData::Slice(level);
            // SAFETY: the context is current, and is told the length of the slice.
            unsafe {
                gl.compressed_tex_sub_image_3d(target, mip as i32, 0, 0, 0, width, height, depth, internal, blocks)
            };
        }
        Ok(Self { image, name: texture.name, target: texture.target, storage: texture.storage, order })
    }

    /// Binds it to the unit that no draw uses.
    fn bind(&self, gl: &Context) {
        gl.bind_to_spare_unit(self.target, self.name);
    }

    /// The size of a level as OpenGL counts it, with the layers on the last axis that is used.
    pub fn size(&self, mip: u32) -> [i32; 3] {
        let [width, height, depth] = self.image.level_extent(mip);
        match self.image.shape {
            Shape::D1 => [width, self.image.layers, 1],
            Shape::D2 | Shape::Cube => [width, height, self.image.layers],
            Shape::D3 => [width, height, depth],
        }
        .map(|side| side as i32)
    }

    /// The formats of one aspect: the scene's, and the one that OpenGL transfers.
    fn planes(&self, aspect: Aspect) -> Result<[Format; 2]> {
        let planes = self.image.format.plane(aspect).zip(self.storage.carrier.plane(aspect));
        planes.map(<[Format; 2]>::from).ok_or_else(|| Fault::Cannot(format!("copy that of `{}`", self.image.name)))
    }

    /// Turns a level's rows from the scene's order to its own, or back.
    pub fn reorder(&self, mip: u32, aspect: Aspect, texels: Vec<u8>) -> Result<Vec<u8>> {
        Ok(match self.order {
            RowOrder::TopDown => texels,
            RowOrder::BottomUp => flip_rows(&texels, self.planes(aspect)?[0].size(), self.image.level_extent(mip)),
        })
    }

    /// Sets a whole level from texels in the scene's order of rows. Those that `texels` lacks are zero.
    pub fn write(&self, gl: &Context, mip: u32, aspect: Aspect, texels: &[u8]) -> Result<()> {
        let [own, carrier] = self.planes(aspect)?;
        let mut texels = texels.to_vec();
        texels.resize(self.image.level_texels(mip) as usize * own.size(), 0);
        let mut texels = convert(self.reorder(mip, aspect, texels)?, own, carrier);
        if carrier.vk() == vk::Format::X8_D24_UNORM_PACK32 {
            map_words(&mut texels, |word| word << DEPTH_PADDING);
        }
        let Transfer { layout, ty } = formats::transfer(carrier)?;
        let [width, height, depth] = self.size(mip);
        let pixels = PixelUnpackData::Slice(Some(&texels));
        self.bind(gl);
        // SAFETY: the context is current, rows are unpacked without padding, and `texels` holds the whole level.
        unsafe {
            match self.target {
                gl::TEXTURE_1D_ARRAY => {
                    gl.tex_sub_image_2d(self.target, mip as i32, 0, 0, width, height, layout, ty, pixels)
                }
                _ => gl.tex_sub_image_3d(self.target, mip as i32, 0, 0, 0, width, height, depth, layout, ty, pixels),
            }
        }
        Ok(())
    }

    /// A whole level, with its rows in [`Texture::order`].
    pub fn read(&self, gl: &Context, mip: u32, aspect: Aspect) -> Result<Vec<u8>> {
        let [own, mut carrier] = self.planes(aspect)?;
        if gl.api == Api::Es && aspect == Aspect::Color {
            carrier = formats::es_readback(carrier);
        }
        let Transfer { layout, ty } = formats::transfer(carrier)?;
        let mut texels = vec![0; self.image.level_texels(mip) as usize * carrier.size()];
        if gl.api == Api::Desktop && aspect != Aspect::Stencil {
            self.bind(gl);
            // SAFETY: the context is current, rows are packed without padding, and `texels` has room for the level.
            unsafe { gl.get_tex_image(self.target, mip as i32, layout, ty, PixelPackData::Slice(Some(&mut texels))) };
        } else {
            let [width, height, _] = self.image.level_extent(mip).map(|side| side as i32);
            let layer_bytes = texels.len() / self.image.level_layers(mip) as usize;
            for (layer, room) in (0..).zip(texels.chunks_mut(layer_bytes)) {
                self.attach_alone(gl, gl::READ_FRAMEBUFFER, mip, layer)?;
                // SAFETY: as above, with room for one layer.
                unsafe { gl.read_pixels(0, 0, width, height, layout, ty, PixelPackData::Slice(Some(room))) };
            }
        }
        if carrier.vk() == vk::Format::X8_D24_UNORM_PACK32 {
            map_words(&mut texels, |word| word >> DEPTH_PADDING);
        }
        Ok(convert(texels, carrier, own))
    }

    /// The attachment point of its aspects; for colour, the first.
    pub fn attachment(&self) -> u32 {
        match self.image.format.aspects() {
            [Aspect::Color] => gl::COLOR_ATTACHMENT0,
            [Aspect::Depth] => gl::DEPTH_ATTACHMENT,
            [Aspect::Stencil] => gl::STENCIL_ATTACHMENT,
            _ => gl::DEPTH_STENCIL_ATTACHMENT,
        }
    }

    /// Binds a framebuffer that has nothing but one layer of it.
    pub fn attach_alone(&self, gl: &Context, binding: u32, mip: u32, layer: u32) -> Result<()> {
        gl.bind_new_framebuffer(binding)?;
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { gl.framebuffer_texture_layer(binding, self.attachment(), Some(self.name), mip as i32, layer as i32) };
        gl.require_complete(binding, self.image.format)
    }

    /// Copies a level to the same level of a texture that is like it.
    pub fn copy_to(&self, gl: &Context, other: &Texture, mip: u32) {
        let [width, height, depth] = self.size(mip);
        let mip = mip as i32;
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe {
            gl.copy_image_sub_data(
                self.name,
                self.target,
                mip,
                0,
                0,
                0,
                other.name,
                other.target,
                mip,
                0,
                0,
                0,
                width,
                height,
                depth,
            );
        }
    }

    pub fn generate_mips(&self, gl: &Context) {
        self.bind(gl);
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { gl.generate_mipmap(self.target) };
    }

    /// A texture of another target, or of some levels and layers, that shares its texels.
    pub fn view(
        &self,
        gl: &Context,
        target: u32,
        mips: &std::ops::Range<u32>,
        layers: &std::ops::Range<u32>,
    ) -> Result<gl::Texture> {
        let make = if gl.api == Api::Es { gl.more.texture_view_es } else { gl.more.texture_view };
        // SAFETY: the context is current, and takes no pointer. OpenGL ES is chosen only where it has views.
        unsafe {
            let view = gl.create_texture()?;
            make(
                view.0.get(),
                target,
                self.name.0.get(),
                self.storage.internal,
                mips.start,
                mips.len() as u32,
                layers.start,
                layers.len() as u32,
            );
            Ok(view)
        }
    }
}

fn row_order(image: &Image, origin: RowOrigin) -> RowOrder {
    let is_flipped = origin == RowOrigin::Picture && matches!(image.shape, Shape::D2 | Shape::D3);
    if is_flipped { RowOrder::BottomUp } else { RowOrder::TopDown }
}

/// The numbers of samples that the driver has for a format. It would round any other up.
fn sample_counts(gl: &Context, storage: Storage) -> [i32; 16] {
    let mut counts = [0; 16];
    // SAFETY: the context is current, and is told the length of the slice.
    unsafe {
        gl.get_internal_format_i32_slice(gl::TEXTURE_2D_MULTISAMPLE_ARRAY, storage.internal, gl::SAMPLES, &mut counts)
    };
    counts
}

fn convert(texels: Vec<u8>, from: Format, to: Format) -> Vec<u8> {
    if from == to {
        return texels;
    }
    let mut converted = Vec::new();
    from.convert(&texels, to, |value| value, &mut converted);
    converted
}

fn map_words(bytes: &mut [u8], map: impl Fn(u32) -> u32) {
    for word in bytes.as_chunks_mut().0 {
        *word = map(u32::from_le_bytes(*word)).to_le_bytes();
    }
}
