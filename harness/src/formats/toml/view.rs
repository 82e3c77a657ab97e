//! Reads a texture under `bind`: its image, the layers and levels that the shader sees, and its sampler.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::DeValue;

use super::Builder;
use super::image_name::ImageName;
use super::state::set;
use super::table::{Table, typed};
use super::texture::ImageKeys;
use super::values::{At, Either, List, OneOrMore};
use super::words::{Swizzle, Word};
use crate::emitter::Diagnostic;
use crate::scene::{Aspect, ImageRef, SamplerState, Shape, TextureView};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SamplerKeys {
    /// The filter within and between mip levels; `nearest` by default.
    filter: Option<Word<vk::Filter>>,
    /// The filter for magnification, where it differs.
    mag_filter: Option<Word<vk::Filter>>,
    /// The filter between mip levels, where it differs.
    mip_filter: Option<Word<vk::Filter>>,
    /// What lies outside 0 to 1: one mode, or one each for u and v (and w). By default `clamp`, or what a glTF file says.
    wrap: Option<At<OneOrMore<Word<vk::SamplerAddressMode>>>>,
    /// The colour of `wrap = "border"`.
    border: Option<Word<vk::BorderColor>>,
    /// The comparison of a shadow sampler.
    compare: Option<Word<vk::CompareOp>>,
    /// The greatest anisotropy.
    anisotropy: Option<f32>,
    /// Added to the level of detail.
    lod_bias: Option<f32>,
    /// The least and greatest level of detail.
    lod_range: Option<List<f32, 2>>,
    /// Whether a linear filter takes the `average` of its texels, or their `min` or `max`.
    reduction: Option<Word<vk::SamplerReductionMode>>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ViewKeys {
    /// Where each channel comes from, such as "rrr1".
    swizzle: Option<Swizzle>,
    /// The first mip level that the shader sees, with all that follow.
    base_mip: Option<u32>,
    /// So many levels, from `level` on.
    levels: Option<u32>,
    /// Read a copy whose further levels are made from the first, on the device.
    #[serde(default)]
    mips: bool,
}

impl Builder<'_> {
    pub(super) fn texture_view(&mut self, path: &str, mut table: Table) -> Result<TextureView, Diagnostic> {
        // The rounds of `each`, and the passes that share a draw, read these keys again and need only one image.
        let identity = table.identity();
        let stacked = self.stacked(&mut table)?;
        // `layers`, `levels` and `mips` describe a new image, and view one that exists.
        let exists = stacked.is_some() || table.has("texture") || table.has("pass");
        let new_image: Option<ImageKeys> = (!exists).then(|| table.take()).transpose()?;
        let name: ImageName = table.take()?;
        let keys: ViewKeys = table.take()?;
        let new_image = new_image.map_or_else(|| table.take(), Ok)?;
        let picture = table.take()?;
        let sampler: SamplerKeys = table.take()?;
        let span = table.finish()?;
        if name.attachment == Some(Word(Aspect::Stencil)) {
            return Err(span.error("a stencil buffer cannot be sampled"));
        }

        let made = match self.inline_images.get(&identity) {
            Some(known) => *known,
            None => self.image(path, &span, &picture, &new_image)?,
        };
        self.inline_images.insert(identity, made);
        let named = self.whole_image(&span, &name, None)?.map(|plane| plane.image);
        let image = match (made.map(ImageRef::Declared), named, stacked) {
            (Some(image), None, None) | (None, Some(image), None) | (None, None, Some(image)) => image,
            _ => {
                return Err(span.error("a texture needs exactly one source").help(
                    "give one of `image`, `pattern`, `fill`, `texels`, `layers`, `faces`, `slices`, `texture` and `pass`",
                ));
            }
        };
        if name.level.and(keys.base_mip).is_some() {
            return Err(span.error("give `level` or `base_mip`, not both"));
        }
        let mut state = self.sampler(&sampler)?;
        if let ImageRef::Declared(id) = &image
            && let Some(wrap) = self.wraps.get(id).filter(|_| sampler.wrap.is_none())
        {
            state.address[..2].copy_from_slice(wrap);
        }
        let image = if keys.mips { ImageRef::Mipmapped(Box::new(image)) } else { image };
        let mut view = TextureView::new(image, state);
        view.swizzle = keys.swizzle.map_or(view.swizzle, |Swizzle(sources)| sources);
        view.base_mip = name.level.or(keys.base_mip).unwrap_or(0);
        view.mips = keys.levels.or(name.level.map(|_| 1));
        view.base_layer = name.layer.unwrap_or(0);
        view.layers = name.layers.or(name.layer.map(|_| 1));
        Ok(view)
    }

    /// Takes a list of `layers`, `faces` or `slices` that names outputs of passes, or textures.
    fn stacked(&self, table: &mut Table) -> Result<Option<ImageRef>, Diagnostic> {
        let is_name = |item: &DeValue| item.get("pass").or(item.get("texture")).is_some();
        let has_names =
            |list: &DeValue| list.as_array().is_some_and(|items| items.iter().any(|item| is_name(item.get_ref())));
        for (key, shape) in [("layers", Shape::D2), ("faces", Shape::Cube), ("slices", Shape::D3)] {
            if table.peek(key).is_some_and(has_names)
                && let Some(raw) = table.raw(key)
            {
                let names: Vec<At<ImageName>> = typed(self.file, raw)?;
                let sources = names.iter().map(|name| Ok(self.required_plane(name)?.image));
                return Ok(Some(ImageRef::Stacked(shape, sources.collect::<Result<_, Diagnostic>>()?)));
            }
        }
        Ok(None)
    }

    pub(super) fn sampler(&self, keys: &SamplerKeys) -> Result<SamplerState, Diagnostic> {
        let mut state = SamplerState::default();
        set(&mut state.min_filter, keys.filter);
        set(&mut state.mag_filter, keys.mag_filter.or(keys.filter));
        set(&mut state.reduction, keys.reduction);
        set(&mut state.border, keys.border);
        if keys.mip_filter.or(keys.filter) == Some(Word(vk::Filter::LINEAR)) {
            state.mipmap_mode = vk::SamplerMipmapMode::LINEAR;
        }
        match keys.wrap.as_ref().map(|wrap| (wrap, &**wrap)) {
            None => {}
            Some((_, Either::Short(Word(mode)))) => state.address = [*mode; 3],
            Some((_, Either::Long(modes))) if (2..=3).contains(&modes.len()) => {
                state.address.iter_mut().zip(modes).for_each(|(axis, Word(mode))| *axis = *mode);
            }
            Some((wrap, _)) => return Err(self.span(wrap).error("give one mode, or a list of two or three")),
        }
        [state.min_lod, state.max_lod] = keys.lod_range.map_or([state.min_lod, state.max_lod], |List(range)| range);
        state.lod_bias = keys.lod_bias.unwrap_or(0.0);
        state.anisotropy = keys.anisotropy;
        state.compare = keys.compare.map(|Word(op)| op);
        Ok(state)
    }
}
