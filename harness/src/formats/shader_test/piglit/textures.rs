//! OpenGL's texture and image units, and the parameters of the textures on them.

use std::collections::BTreeMap;

use ash::vk;

use super::patterns::{Pattern, gl_format};
use super::{comparison, unknown};
use crate::emitter::DepthTextureMode;
use crate::emitter::source::Span;
use crate::formats::budget::Budget;
use crate::formats::script::{Result, Words, unsupported};
use crate::scene::{
    Bind, BindTarget, Descriptor, ImageId, ImageRef, SamplerState, Scene, TextureView, UnitKind, Value,
};

struct Texture {
    image: ImageId,
    span: Span,
    sampler: SamplerState,
    mipmapped: bool,
    base_level: u32,
    max_level: u32,
    red: vk::ComponentSwizzle,
    depth_mode: DepthTextureMode,
}

#[derive(Default)]
pub(super) struct Textures {
    units: BTreeMap<u8, Texture>,
    image_units: BTreeMap<u8, Bind>,
    /// The unit of the last texture made, which `texparameter` applies to.
    active: u8,
}

fn unit_bind(kind: UnitKind, unit: u8, view: TextureView, span: &Span) -> Bind {
    let value = Value::Descriptors(vec![Descriptor::Texture(view)]);
    Bind { optional: true, ..Bind::new(span, BindTarget::Unit(kind, unit.into()), value) }
}

impl Textures {
    pub fn binds(&self, scene: &Scene) -> impl Iterator<Item = Bind> {
        let textures = self.units.iter().map(|(&unit, texture)| {
            let last = texture.max_level.min(scene.images[texture.image.0].mips - 1);
            let base_mip = texture.base_level.min(last);
            // Vulkan's way to sample the base level alone and still tell the two filters apart.
            let base_only =
                SamplerState { mipmap_mode: vk::SamplerMipmapMode::NEAREST, max_lod: 0.25, ..texture.sampler };
            let sampler = if texture.mipmapped { texture.sampler } else { base_only };
            let mut view = TextureView {
                base_mip,
                mips: Some(last - base_mip + 1),
                ..TextureView::new(ImageRef::Declared(texture.image), sampler)
            };
            view.swizzle[0] = texture.red;
            unit_bind(UnitKind::Texture, unit, view, &texture.span)
        });
        textures.chain(self.image_units.values().cloned())
    }

    /// The depth mode of the shadow textures. It is compiled into the program, so they must agree.
    pub fn depth_mode(&self, draw: &Span) -> Result<DepthTextureMode> {
        let mut modes = self.units.values().filter(|it| it.sampler.compare.is_some()).map(|it| it.depth_mode);
        let first = modes.next().unwrap_or_default();
        if modes.all(|mode| mode == first) { Ok(first) } else { unsupported(draw, "several depth modes in one draw") }
    }

    /// piglit turns texturing on for the textures that it makes.
    pub fn enables_fixed_texturing(&self) -> bool {
        !self.units.is_empty()
    }

    /// Takes a unit, and gives the image on it.
    pub fn image(&self, words: &mut Words) -> Result<ImageId> {
        let texture = self.units.get(&words.integer()?);
        texture.map_or_else(|| words.fail("there is no texture on this unit yet"), |texture| Ok(texture.image))
    }

    /// Takes the rest of `texture`.
    pub fn create(&mut self, words: &mut Words, budget: &Budget, scene: &mut Scene) -> Result<()> {
        let mut pattern = Pattern::read(words)?;
        pattern.fill(budget, words)?;
        let Pattern { unit, image, sampler, mipmapped, .. } = pattern;
        let span = words.statement();
        let image = scene.add_image(span.with(image));
        let red = vk::ComponentSwizzle::IDENTITY;
        self.units.insert(
            unit,
            Texture {
                image,
                span,
                sampler,
                mipmapped,
                base_level: 0,
                max_level: u32::MAX,
                red,
                depth_mode: DepthTextureMode::default(),
            },
        );
        self.active = unit;
        Ok(())
    }

    /// Takes the rest of `image texture`.
    pub fn bind_image(&mut self, words: &mut Words, scene: &Scene) -> Result<()> {
        let unit = words.clone().integer()?;
        let image = self.image(words)?;
        if gl_format(words)? != scene.images[image.0].format {
            return unsupported(&words.statement(), "an image unit with another format than its texture's");
        }
        let view =
            TextureView { mips: Some(1), ..TextureView::new(ImageRef::Declared(image), SamplerState::default()) };
        self.image_units.insert(unit, unit_bind(UnitKind::Image, unit, view, &words.statement()));
        Ok(())
    }

    /// Takes the rest of `texparameter`.
    pub fn parameter(&mut self, words: &mut Words) -> Result<()> {
        words.word("a texture target")?;
        let Some(texture) = self.units.get_mut(&self.active) else {
            return unsupported(&words.skip_line(), "parameters of OpenGL's default texture");
        };
        let sampler = &mut texture.sampler;
        match words.word("a parameter")? {
            "compare_func" => {
                let comparison = comparison(words)?;
                sampler.compare = sampler.compare.and(Some(comparison));
            }
            "depth_mode" => {
                use DepthTextureMode::*;
                let modes = [("luminance", Luminance), ("intensity", Intensity), ("alpha", Alpha), ("red", Red)];
                texture.depth_mode = words.choice("depth mode", &modes)?;
            }
            "mag" => sampler.mag_filter = words.named("filter")?,
            "min" => {
                let modes = [
                    "nearest",
                    "linear",
                    "nearest_mipmap_nearest",
                    "linear_mipmap_nearest",
                    "nearest_mipmap_linear",
                    "linear_mipmap_linear",
                ];
                let mode = words.parsed("a filter", |word| modes.iter().position(|&mode| mode == word))? as i32;
                sampler.min_filter = vk::Filter::from_raw(mode % 2);
                sampler.mipmap_mode = vk::SamplerMipmapMode::from_raw(mode / 4);
                texture.mipmapped = mode >= 2;
            }
            "wrap_s" => sampler.address[0] = words.named("wrap mode")?,
            "wrap_t" => sampler.address[1] = words.named("wrap mode")?,
            "wrap_r" => sampler.address[2] = words.named("wrap mode")?,
            "border_color" => sampler.custom_border = Some(words.several(Words::float)?),
            "lod_bias" => sampler.lod_bias = words.float()?,
            "base_level" => texture.base_level = words.integer()?,
            "max_level" => texture.max_level = words.integer()?,
            "swizzle_r" => {
                use vk::ComponentSwizzle as From;
                texture.red = words.choice(
                    "channel",
                    &[("red", From::R), ("green", From::G), ("blue", From::B), ("alpha", From::A)],
                )?;
            }
            _ => return unknown(words),
        }
        Ok(())
    }
}
