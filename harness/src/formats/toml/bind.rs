//! Reads a `bind` table. What a value is follows from its form; the planner checks it against the shader.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::buffer::BufferKeys;
use super::matrix::Matrix;
use super::state::set;
use super::table::{Raw, Table, fields_of, typed};
use super::values::{At, Either, List, Numbers, OneOrMore};
use super::words::{Swizzle, Word};
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Binding, Set, Stage};
use crate::emitter::source::Span;
use crate::formats::MAX_WORD_BYTES;
use crate::scene::{Aspect, Bind, BindTarget, Descriptor, ImageRef, Plane, SamplerState, TextureView, Value};
use crate::texel::Format;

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
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SamplerKeys {
    /// The filter within and between mip levels; `nearest` by default.
    filter: Option<Word<vk::Filter>>,
    /// The filter for magnification, where it differs.
    mag_filter: Option<Word<vk::Filter>>,
    /// The filter between mip levels, where it differs.
    mip_filter: Option<Word<vk::Filter>>,
    /// What lies outside 0 to 1: one mode, or one each for u and v (and w); `clamp` by default.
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
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ViewKeys {
    /// Where each channel comes from, such as "rrr1".
    swizzle: Option<Swizzle>,
    /// The first mip level that the shader sees.
    base_mip: Option<u32>,
}

/// A separate sampler.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SeparateSampler {
    sampler: SamplerKeys,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NamedBuffer {
    /// A `[buffer.NAME]` of this scene.
    buffer: At<String>,
    /// Makes it a texel buffer of this format.
    format: Option<Word<Format>>,
}

/// What a table under `bind` stands for.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Texture,
    Sampler,
    NamedBuffer,
    Bytes,
    Matrix,
    Members,
}

impl Form {
    /// A member's value is never a word, so a table with a word in it is a resource.
    fn of(table: &DeTable) -> Self {
        fn has_word(value: &DeValue) -> bool {
            match value {
                DeValue::String(text) => !Numbers::is_meant_by(text),
                DeValue::Array(items) => items.iter().any(|item| has_word(item.get_ref())),
                _ => false,
            }
        }
        let get = |key: &str| table.get(key).map(Raw::get_ref);
        let only = |keys: &[&str]| table.keys().all(|key| keys.contains(&&**key.get_ref()));
        let is_word = |key: &str| get(key).is_some_and(has_word);
        if is_word("buffer") {
            Self::NamedBuffer
        } else if is_word("type") || is_word("file") || (only(&["bytes"]) && !table.is_empty()) {
            Self::Bytes
        } else if only(&["sampler"]) && get("sampler").is_some_and(DeValue::is_table) {
            Self::Sampler
        } else if table.values().any(|value| has_word(value.get_ref()))
            || ["texels", "layers", "faces", "slices"].iter().any(|key| get(key).is_some_and(DeValue::is_array))
            || (get("fill").is_some() && only(&["fill", "size"]))
        {
            Self::Texture
        } else if only(fields_of::<Matrix>())
            || ["perspective", "ortho", "look_at"].iter().any(|key| get(key).is_some())
        {
            Self::Matrix
        } else {
            Self::Members
        }
    }
}

impl Builder<'_> {
    /// Reads the `bind` key of a pass or draw of the given size.
    pub(super) fn binds(&mut self, table: &mut Table, size: [u32; 2]) -> Result<Vec<Bind>, Diagnostic> {
        let mut binds = Vec::new();
        for (span, name, raw) in table.named("bind")? {
            self.bind(&span, &name, raw, size, &mut binds)?;
        }
        Ok(binds)
    }

    fn bind(
        &mut self,
        span: &Span,
        path: &str,
        raw: Raw,
        size: [u32; 2],
        binds: &mut Vec<Bind>,
    ) -> Result<(), Diagnostic> {
        if path.len() > MAX_WORD_BYTES {
            return Err(span.error(format!("this path is longer than the limit of {MAX_WORD_BYTES} bytes")));
        }
        self.spend_on_draw(span, path.len())?;
        let form = |raw: &Raw| raw.get_ref().as_table().map(Form::of);
        let value = match (form(&raw), raw.get_ref()) {
            (Some(Form::Members), _) => {
                let members = Table::new(self.file, raw)?.into_entries();
                return (members.into_iter())
                    .try_for_each(|(span, name, raw)| self.bind(&span, &format!("{path}.{name}"), raw, size, binds));
            }
            (Some(Form::Matrix), _) => typed::<Matrix>(self.file, raw)?.value(span, size)?,
            (Some(Form::Bytes), _) if path == "push_constants" || path.starts_with("constant:") => {
                let buffer = self.buffer(span, path, &typed(self.file, raw)?)?;
                self.spend_on_draw(span, buffer.size as usize)?;
                let mut bytes = buffer.data.to_vec();
                bytes.resize(buffer.size as usize, 0);
                Value::Bytes(bytes)
            }
            (Some(form), _) => Value::Descriptors(vec![self.descriptor(path, form, raw)?]),
            (None, DeValue::Array(items)) if items.iter().any(|item| item.get_ref().is_table()) => {
                let forms =
                    items.iter().map(|item| form(item).filter(|form| !matches!(form, Form::Matrix | Form::Members)));
                let items = items.iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item.clone()));
                let Some(forms) = forms.collect::<Option<Vec<_>>>() else {
                    return { items }.try_for_each(|(path, item)| {
                        self.bind(&self.file.span(item.span()), &path, item, size, binds)
                    });
                };
                let descriptors = items.zip(forms).map(|((path, item), form)| self.descriptor(&path, form, item));
                Value::Descriptors(descriptors.collect::<Result<_, _>>()?)
            }
            (None, DeValue::String(text)) if !Numbers::is_meant_by(text) => {
                return Err(span.error(format!("`{path}` takes numbers or a table")).help(format!(
                    "write {{ image = {text:?} }} for a file, or `pass`, `texture` or `buffer` for a name in the scene"
                )));
            }
            (None, _) => Value::Numbers(typed::<Numbers>(self.file, raw)?.0),
        };
        numbered_or_named(span, path, value, binds)
    }

    fn descriptor(&mut self, path: &str, form: Form, raw: Raw) -> Result<Descriptor, Diagnostic> {
        let span = self.file.span(raw.span());
        Ok(match form {
            Form::Sampler => Descriptor::Sampler(self.sampler(&typed::<SeparateSampler>(self.file, raw)?.sampler)?),
            Form::NamedBuffer => {
                let NamedBuffer { buffer, format } = typed(self.file, raw)?;
                let buffer = *find(&self.buffers, &self.span(&buffer), &buffer, "buffer")?;
                format.map_or(Descriptor::Buffer(buffer.into()), |Word(format)| Descriptor::TexelBuffer(buffer, format))
            }
            Form::Bytes => {
                let buffer = self.buffer(&span, path, &typed::<BufferKeys>(self.file, raw)?)?;
                Descriptor::Buffer(self.scene.add_buffer(span.with(buffer)).into())
            }
            Form::Texture | Form::Matrix | Form::Members => self.texture_view(path, Table::new(self.file, raw)?)?,
        })
    }

    fn texture_view(&mut self, path: &str, mut table: Table) -> Result<Descriptor, Diagnostic> {
        let (picture, image, name, sampler) = (table.take()?, table.take()?, table.take::<ImageName>()?, table.take()?);
        let ViewKeys { swizzle, base_mip } = table.take()?;
        let span = table.finish()?;
        if name.attachment == Some(Word(Aspect::Stencil)) {
            return Err(span.error("a stencil buffer cannot be sampled"));
        }
        let image = match (self.image(path, &span, &picture, &image)?, self.plane(&span, &name, None)?) {
            (Some(image), None) => ImageRef::Declared(image),
            (None, Some(plane)) => plane.image,
            _ => {
                return Err(span.error("a texture needs exactly one source").help(
                    "give one of `image`, `pattern`, `fill`, `texels`, `layers`, `faces`, `slices`, `texture` and `pass`",
                ));
            }
        };
        let mut view = TextureView::new(image, self.sampler(&sampler)?);
        view.swizzle = swizzle.map_or(view.swizzle, |Swizzle(sources)| sources);
        view.base_mip = base_mip.unwrap_or(0);
        Ok(Descriptor::Texture(view))
    }

    /// The image that `name` means, if any. Without `texture` or `pass` it is one of the pass `default`.
    pub(super) fn plane(
        &self,
        span: &Span,
        name: &ImageName,
        default: Option<usize>,
    ) -> Result<Option<Plane>, Diagnostic> {
        let picks_part = name.output.is_some() || name.attachment.is_some();
        let pass = match (&name.texture, &name.pass) {
            (Some(texture), None) if !picks_part => {
                let image = *find(&self.textures, &self.span(texture), texture, "texture")?;
                return Ok(Some(ImageRef::Declared(image).into()));
            }
            (Some(_), _) => return Err(span.error("`texture` does not go with `pass`, `output` or `attachment`")),
            (None, Some(pass)) => *find(&self.pass_names, &self.span(pass), pass, "earlier pass")?,
            (None, None) => match default {
                Some(pass) => pass,
                None if picks_part => return Err(span.error("say which `pass` is meant")),
                None => return Ok(None),
            },
        };
        let framebuffer = self.passes[pass].framebuffer.ok_or_else(|| {
            span.error("a compute pass has no outputs").help("name the `texture` or `buffer` that it writes")
        })?;
        let Some(Word(aspect)) = name.attachment else {
            let name = name.output.as_ref().map(|output| self.span(output).with(output.to_string()));
            return Ok(Some(ImageRef::Output { framebuffer, name }.into()));
        };
        match self.scene[framebuffer].depth_stencil.map(|surface| surface.image) {
            _ if name.output.is_some() => Err(span.error("give `output` or `attachment`, not both")),
            Some(image) if self.scene.images[image.0].format.aspects().contains(&aspect) => {
                Ok(Some(Plane { image: ImageRef::Declared(image), mip: 0, aspect: Some(aspect) }))
            }
            _ => {
                Err(span.error("the pass has no such attachment").help("set `depth` or `stencil` in one of its draws"))
            }
        }
    }

    fn sampler(&self, keys: &SamplerKeys) -> Result<SamplerState, Diagnostic> {
        let mut state = SamplerState::default();
        set(&mut state.min_filter, keys.filter);
        set(&mut state.mag_filter, keys.mag_filter.or(keys.filter));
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

/// Adds the bind for a name, or for one of the forms that serve SPIR-V without names:
/// `SET:BINDING`, `constant:ID` and `push_constants`.
fn numbered_or_named(span: &Span, path: &str, value: Value, binds: &mut Vec<Bind>) -> Result<(), Diagnostic> {
    let number = |digits: &str| {
        let error = || span.error(format!("`{path}` is not a name, \"SET:BINDING\" or \"constant:ID\""));
        digits.parse::<u32>().map_err(|_| error())
    };
    let target = match (path.split_once(':'), &value) {
        (Some(("constant", id)), _) => {
            let id = number(id)?;
            let for_stage = |stage| Bind::new(span, BindTarget::Constant(stage, id), value.clone());
            binds.extend(Stage::ALL.map(for_stage));
            return Ok(());
        }
        (Some((set, binding)), _) => {
            BindTarget::Slot { set: Set(number(set)?), binding: Binding(number(binding)?), ty: None }
        }
        (None, Value::Bytes(_)) => BindTarget::PushConstants,
        (None, _) => BindTarget::Name(path.into()),
    };
    binds.push(Bind::new(span, target, value));
    Ok(())
}
