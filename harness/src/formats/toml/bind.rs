//! Reads a `bind` table. What a value is follows from its form; the planner checks it against the shader.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::buffer::AddressKeys;
use super::matrix::Matrix;
use super::structure::NamedStructure;
use super::table::{Raw, Table, fields_of, typed};
use super::values::{At, Numbers};
use super::view::SamplerKeys;
use super::words::Word;
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Binding, Set, Stage};
use crate::emitter::source::Span;
use crate::formats::MAX_WORD_BYTES;
use crate::scene::{Bind, BindTarget, Descriptor, Value};
use crate::texel::{Format, Number};

/// Numbers that change from frame to frame.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Advancing {
    /// What each frame adds.
    per_frame: Numbers,
    /// The value in the first frame; zero by default.
    from: Option<Numbers>,
}

impl Advancing {
    fn value(self, span: &Span) -> Result<Value, Diagnostic> {
        let Numbers(step) = self.per_frame;
        let from = self.from.map_or_else(|| vec![Number::Int(0); step.len()], |Numbers(from)| from);
        if from.len() != step.len() {
            return Err(span.error(format!("`from` has {} numbers, and `per_frame` {}", from.len(), step.len())));
        }
        Ok(Value::Advancing { from, step })
    }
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
    /// A copy of it as the frame before left it.
    #[serde(default)]
    previous: bool,
}

/// What a table under `bind` stands for.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Texture,
    Sampler,
    NamedBuffer,
    Structure,
    Bytes,
    Matrix,
    Advancing,
    Address,
    Members,
}

impl Form {
    fn is_descriptor(self) -> bool {
        !matches!(self, Self::Matrix | Self::Advancing | Self::Address | Self::Members)
    }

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
        } else if is_word("structure") {
            Self::Structure
        } else if is_word("address") || (only(&["address"]) && get("address").is_some_and(DeValue::is_bool)) {
            Self::Address
        } else if get("per_frame").is_some_and(|step| !step.is_table()) && only(fields_of::<Advancing>()) {
            Self::Advancing
        } else if ["type", "file", "mesh"].into_iter().any(is_word) || (only(&["bytes"]) && !table.is_empty()) {
            Self::Bytes
        } else if only(&["sampler"]) && get("sampler").is_some_and(DeValue::is_table) {
            Self::Sampler
        } else if table.values().any(|value| has_word(value.get_ref()))
            || ["texels", "layers", "faces", "slices"].iter().any(|key| get(key).is_some_and(DeValue::is_array))
            || (get("fill").is_some() && only(&["fill", "size", "layers", "faces", "slices", "levels"]))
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
            (Some(Form::Advancing), _) => typed::<Advancing>(self.file, raw)?.value(span)?,
            (Some(Form::Address), _) => {
                Value::Addresses(vec![self.address(span, &typed::<AddressKeys>(self.file, raw)?)?])
            }
            (Some(Form::Bytes), _) if path == "push_constants" || path.starts_with("constant:") => {
                let buffer = self.buffer(span, path, Table::new(self.file, raw)?)?;
                self.spend_on_draw(span, buffer.size as usize)?;
                let mut bytes = buffer.data.to_vec();
                bytes.resize(buffer.size as usize, 0);
                Value::Bytes(bytes)
            }
            (Some(form), _) => Value::Descriptors(vec![self.descriptor(path, form, raw)?]),
            (None, DeValue::Array(items)) if items.iter().any(|item| item.get_ref().is_table()) => {
                let forms = items.iter().map(|item| form(item).filter(|form| form.is_descriptor()));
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
                let NamedBuffer { buffer, format, previous } = typed(self.file, raw)?;
                let buffer = *find(&self.buffers, &self.span(&buffer), &buffer, "buffer")?;
                let buffer = if previous { self.previous_buffer(&span, buffer)? } else { buffer };
                format.map_or(Descriptor::Buffer(buffer.into()), |Word(format)| Descriptor::TexelBuffer(buffer, format))
            }
            Form::Structure => {
                let NamedStructure { structure } = typed(self.file, raw)?;
                Descriptor::Structure(*find(&self.structures, &self.span(&structure), &structure, "structure")?)
            }
            Form::Bytes => Descriptor::Buffer(self.inline_buffer(&span, path, raw)?.into()),
            _ => Descriptor::Texture(self.texture_view(path, Table::new(self.file, raw)?)?),
        })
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
