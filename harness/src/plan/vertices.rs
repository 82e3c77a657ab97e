//! Feeds streams to attributes, at the locations that the reflection says.

use std::collections::BTreeMap;

use ash::vk;
use shaderproof_emitter::reflection::{Location, Reflection, Scalar};
use shaderproof_emitter::source::Span;
use vk_sync::AccessType;

use super::members::{Slot, slots};
use super::targets::{holds, wide_format};
use super::{Accesses, Attribute, BufferIndex, Object, Planner, Result, lacks};
use crate::scene::{Draw, Input, Stream, Style};
use crate::texel::Format;

/// Attributes, and the buffer and offset of each.
type VertexInput = (Vec<Attribute>, Vec<(BufferIndex, u64)>);
type Feeds<'a> = BTreeMap<Location, (&'a Span, &'a Stream)>;

/// What an attribute with no data reads in OpenGL.
fn default_value(name: &str) -> [f64; 4] {
    match name {
        "gl_Color" => [1.0; 4],
        "gl_Normal" => [0.0, 0.0, 1.0, 1.0],
        _ => [0.0, 0.0, 0.0, 1.0],
    }
}

fn mapped_feeds<'a>(draw: &'a Draw, reflection: &Reflection, slots: &[Slot]) -> Result<Feeds<'a>> {
    let mut feeds = Feeds::new();
    for (input, stream) in &draw.vertices.mapped {
        let location = match &input.value {
            Input::Location(location) => Some(*location),
            Input::Name { name, column, optional } => {
                let found = slots
                    .iter()
                    .find(|slot| (slot.name == *name || slot.variable.name == *name) && slot.column == *column)
                    // piglit also counts the elements of an array as columns.
                    .or_else(|| slots.iter().filter(|slot| slot.variable.name == *name).nth(*column as usize));
                if found.is_none() && !optional {
                    let message = format!("the program `{}` has no attribute `{name}`", reflection.program);
                    let column = if *column > 0 { format!(" with a column {column}") } else { String::new() };
                    return Err(input
                        .span
                        .error(message + &column)
                        .suggest(name, slots.iter().map(|slot| &slot.name))
                        .into());
                }
                found.map(|slot| slot.location)
            }
        };
        feeds.extend(location.map(|location| (location, (&input.span, stream))));
    }
    Ok(feeds)
}

/// Gives the remaining streams to the remaining attributes, where their components fit.
fn feed_in_order<'a>(span: &'a Span, draw: &'a Draw, slots: &[Slot], feeds: &mut Feeds<'a>) -> Result<()> {
    let taken = |stream: &&Stream| feeds.values().any(|(_, fed)| fed.name == stream.name);
    let streams: Vec<_> = draw.vertices.in_order.iter().filter(|stream| !taken(stream)).collect();
    let unfed: Vec<_> = slots.iter().filter(|slot| !feeds.contains_key(&slot.location)).collect();
    for (slot, stream) in unfed.into_iter().zip(streams) {
        let components = stream.format.channels().len() as u32;
        if components == slot.ty.rows || (stream.name == "position" && slot.ty.rows > 1) {
            feeds.insert(slot.location, (span, stream));
        } else if slots.iter().any(|later| later.variable.used && !feeds.contains_key(&later.location)) {
            let message = format!(
                "the attribute `{}` is a {}, and the mesh's next stream, `{}`, has {components} components",
                slot.name, slot.ty, stream.name
            );
            return Err(span
                .error(message)
                .help(format!("say which stream feeds it: `attributes = {{ {} = \"...\" }}`", slot.variable.name))
                .into());
        }
    }
    Ok(())
}

/// For each location of a vector of doubles, the format that reads its bits and their offset.
fn double_halves(span: &Span, slot: &Slot, format: Format) -> Result<Vec<(Format, u64)>> {
    let fed = format.channels().len() as u32;
    let halves = (0..slot.ty.rows).step_by(2).map(|first| {
        // A double that the stream lacks is undefined, in OpenGL too.
        let first = if first < fed { first } else { 0 };
        Some((Format::of(Scalar::U32, 2 * (fed - first).min(2))?, 8 * u64::from(first)))
    });
    let halves = halves.collect::<Option<_>>().filter(|_| Format::of(Scalar::F64, fed) == Some(format));
    halves.ok_or_else(|| {
        span.error(format!("the attribute `{}` is a {}, and its data is {format}", slot.name, slot.ty)).into()
    })
}

impl Planner<'_> {
    pub(super) fn vertex_input(
        &mut self,
        span: &Span,
        draw: &Draw,
        reflection: &Reflection,
        accesses: &mut Accesses,
    ) -> Result<VertexInput> {
        let slots: Vec<_> = slots(reflection.attributes()).collect();
        let mut feeds = mapped_feeds(draw, reflection, &slots)?;
        feed_in_order(span, draw, &slots, &mut feeds)?;
        let (mut attributes, mut buffers) = (Vec::<Attribute>::new(), Vec::new());
        for slot in &slots {
            // Attributes that share a location by their components share its data.
            if attributes.iter().any(|attribute| attribute.location == slot.location) {
                continue;
            }
            let limits = &self.caps.limits;
            self.within(
                span,
                "vertex attributes",
                slot.location.0.saturating_add(slot.ty.locations_per_column()),
                limits.max_vertex_input_attributes,
            )?;
            let (format, stride, per_instance, buffer) = match feeds.get(&slot.location) {
                Some((span, stream)) => {
                    if self.scene.style == Style::Scene {
                        self.check_stream(span, draw, slot, stream)?;
                    }
                    self.within(span, "bytes between vertices", stream.stride, limits.max_vertex_input_binding_stride)?;
                    let buffer = self.buffer(stream.buffer, vk::BufferUsageFlags::VERTEX_BUFFER)?;
                    accesses.push((Object::Buffer(buffer), AccessType::VertexBuffer));
                    (stream.format, stream.stride, stream.per_instance, (buffer, stream.offset.into()))
                }
                None if slot.variable.used && self.scene.style == Style::Scene => {
                    let message = format!(
                        "the program `{}` reads the attribute `{}`, which nothing feeds",
                        reflection.program, slot.name
                    );
                    return Err(span
                        .error(message)
                        .help("give the draw a `mesh` with a stream for it, and name that in `attributes`")
                        .into());
                }
                None => {
                    let format = match slot.ty.scalar {
                        scalar @ (Scalar::F64 | Scalar::I64 | Scalar::U64) => Format::of(scalar, slot.ty.rows),
                        _ => None,
                    };
                    let (format, mut bytes) = (format.unwrap_or(wide_format(slot.ty.scalar)), Vec::new());
                    format.encode(default_value(&slot.name), &mut bytes);
                    (
                        format,
                        0,
                        false,
                        (self.constant("unset attribute", bytes, vk::BufferUsageFlags::VERTEX_BUFFER), 0),
                    )
                }
            };
            let is_split = reflection.conventions.split_double_attributes && slot.ty.scalar == Scalar::F64;
            let parts = if is_split { double_halves(span, slot, format)? } else { vec![(format, 0)] };
            for ((format, offset), location) in parts.into_iter().zip((slot.location.0..).map(Location)) {
                if !self.caps.format(format).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
                    return Err(lacks(span, format!("{format} vertex attributes")));
                }
                attributes.push(Attribute { location, format, stride, per_instance });
                buffers.push((buffer.0, buffer.1 + offset));
            }
            self.within(span, "vertex streams", attributes.len() as u32, limits.max_vertex_input_bindings)?;
        }
        Ok((attributes, buffers))
    }

    fn check_stream(&self, span: &Span, draw: &Draw, slot: &Slot, stream: &Stream) -> Result<()> {
        if !holds(stream.format, slot.ty.scalar) {
            let message = format!(
                "the attribute `{}` is a {}, and the stream `{}` is {}",
                slot.name, slot.ty, stream.name, stream.format
            );
            return Err(span.error(message).into());
        }
        let needed = match (stream.per_instance, draw.indices) {
            (true, _) => u64::from(draw.first_instance) + u64::from(draw.instances),
            (false, None) => u64::from(draw.first) + u64::from(draw.count),
            (false, Some(_)) => 1,
        };
        let end = u64::from(stream.offset)
            + needed.saturating_sub(1) * u64::from(stream.stride)
            + stream.format.size() as u64;
        if end > self.scene.buffers[stream.buffer.0].size {
            return Err(span
                .error(format!("the draw needs {needed} values of the stream `{}`, which has fewer", stream.name))
                .into());
        }
        Ok(())
    }
}
