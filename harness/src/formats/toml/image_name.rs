//! Finds the image, or the part of one, that a table names by `texture` or `pass`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::At;
use super::words::Word;
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::scene::{Aspect, ImageId, ImageRef, Plane, Surface};

/// Names an image that the scene has already.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ImageName {
    /// A `[texture.NAME]` of this scene.
    pub texture: Option<At<String>>,
    /// The name of a pass.
    pub pass: Option<At<String>>,
    /// One of that pass's fragment outputs; not needed if it has only one.
    pub output: Option<At<String>>,
    /// That pass's depth or stencil buffer instead.
    pub attachment: Option<Word<Aspect>>,
    /// As the frame before left it. In the first frame an output is zero.
    #[serde(default)]
    pub previous: bool,
    /// One layer, face or slice, from 0; or the first of `layers`.
    pub layer: Option<u32>,
    /// So many layers.
    pub layers: Option<u32>,
    /// One mip level, from 0.
    pub level: Option<u32>,
}

/// Some layers of one level of a texture, to be written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TexturePart {
    /// A `[texture.NAME]` of this scene.
    pub texture: At<String>,
    /// The first layer, face or slice; 0 by default.
    pub layer: Option<u32>,
    /// How many there are; 1 by default. A shader picks one with `gl_Layer`, unless the pass has `multiview`.
    pub layers: Option<u32>,
    /// The mip level; 0 by default.
    pub level: Option<u32>,
}

impl Builder<'_> {
    fn texture_named(&self, name: &At<String>) -> Result<ImageId, Diagnostic> {
        find(&self.textures, &self.span(name), name, "texture").copied()
    }

    pub(super) fn texture_part(&self, part: &At<TexturePart>) -> Result<Surface, Diagnostic> {
        let surface = Surface {
            image: self.texture_named(&part.texture)?,
            mip: part.level.unwrap_or(0),
            layer: part.layer.unwrap_or(0),
            layers: part.layers.unwrap_or(1),
        };
        let image = &self.scene[surface.image];
        let layers = image.level_layers(surface.mip);
        let (fault, help) = if surface.mip >= image.mips {
            (
                format!("has no level {}", surface.mip),
                format!("levels count from 0, and it has `levels = {}`", image.mips),
            )
        } else if surface.layers == 0 || surface.layer.saturating_add(surface.layers) > layers {
            (format!("has no layer {}", surface.layer.max(layers)), format!("layers count from 0, and it has {layers}"))
        } else {
            return Ok(surface);
        };
        Err(self.span(part).error(format!("`{}` {fault}", image.name)).help(help))
    }

    /// The index of a pass that has been read.
    pub(super) fn earlier_pass(&self, name: &At<String>) -> Result<usize, Diagnostic> {
        let span = self.span(name);
        let index = *find(&self.pass_names, &span, name, "earlier pass")?;
        if index >= self.passes_read {
            let error = span.error(format!("there is no earlier pass called `{}`", **name));
            return Err(error.help("`previous = true` reads its output of the frame before"));
        }
        Ok(index)
    }

    /// As [`plane`](Self::plane), for a table that must name an image.
    pub(super) fn required_plane(&self, name: &At<ImageName>) -> Result<Plane, Diagnostic> {
        let span = self.span(name);
        self.plane(&span, name, None)?.ok_or_else(|| span.error("name a `pass` or a `texture`"))
    }

    /// The image that `name` means, if any, or the part that its `layer` and `level` pick.
    /// Without `texture` or `pass` it is one of the pass `default`.
    pub(super) fn plane(
        &self,
        span: &Span,
        name: &ImageName,
        default: Option<usize>,
    ) -> Result<Option<Plane>, Diagnostic> {
        let whole = self.whole_image(span, name, default)?;
        if name.layer.or(name.layers).or(name.level).is_none() {
            return Ok(whole);
        }
        let texture =
            name.texture.as_ref().ok_or_else(|| span.error("`layer` and `level` pick a part of a `texture`"))?;
        let image = self.texture_named(texture)?;
        let mip = name.level.unwrap_or(0);
        let usual = if name.layer.is_some() { 1 } else { self.scene[image].level_layers(mip) };
        let part = ImageRef::Surface(Surface {
            image,
            mip,
            layer: name.layer.unwrap_or(0),
            layers: name.layers.unwrap_or(usual),
        });
        Ok(Some(name.in_its_frame(part).into()))
    }

    /// As [`plane`](Self::plane), with all layers and levels.
    pub(super) fn whole_image(
        &self,
        span: &Span,
        name: &ImageName,
        default: Option<usize>,
    ) -> Result<Option<Plane>, Diagnostic> {
        let is_of_a_pass = name.output.is_some() || name.attachment.is_some();
        let pass = match (&name.texture, &name.pass) {
            (Some(texture), None) if !is_of_a_pass => {
                return Ok(Some(name.in_its_frame(ImageRef::Declared(self.texture_named(texture)?)).into()));
            }
            (Some(_), _) => return Err(span.error("`texture` does not go with `pass`, `output` or `attachment`")),
            (None, Some(pass)) if name.previous => *find(&self.pass_names, &self.span(pass), pass, "pass")?,
            (None, Some(pass)) => self.earlier_pass(pass)?,
            (None, None) => match default {
                Some(pass) => pass,
                None if is_of_a_pass || name.previous => return Err(span.error("say which `pass` is meant")),
                None => return Ok(None),
            },
        };
        let framebuffer = self.passes[pass].framebuffer.ok_or_else(|| {
            span.error("only a pass that draws has outputs").help("name the `texture` or `buffer` that it writes")
        })?;
        let Some(Word(aspect)) = name.attachment else {
            let output = name.output.as_ref().map(|output| self.span(output).with(output.to_string()));
            return Ok(Some(name.in_its_frame(ImageRef::Output { framebuffer, name: output }).into()));
        };
        let has_aspect = |surface: Surface| self.scene[surface.image].format.aspects().contains(&aspect);
        if name.output.is_some() {
            return Err(span.error("give `output` or `attachment`, not both"));
        } else if pass < self.passes_read && !self.scene[framebuffer].depth_stencil.is_some_and(has_aspect) {
            return Err(span
                .error("the pass has no such attachment")
                .help("set `depth` or `stencil` in one of its draws"));
        }
        Ok(Some(Plane { image: name.in_its_frame(ImageRef::DepthStencil(framebuffer)), mip: 0, aspect: Some(aspect) }))
    }
}

impl ImageName {
    fn in_its_frame(&self, image: ImageRef) -> ImageRef {
        if self.previous { ImageRef::Previous(Box::new(image)) } else { image }
    }
}
