//! Feeds streams to attributes, at the locations that the reflection says.

use std::collections::BTreeMap;

use ash::vk;
use vk_sync::AccessType;

use super::members::{Slot, slots};
use super::targets::{holds, wide_format};
use super::{Accesses, Attribute, BufferIndex, Feature, Object, Planner, Result, lacks};
use crate::emitter::reflection::{Location, Reflection, Scalar};
use crate::emitter::source::Span;
use crate::scene::{Draw, Input, MAX_RESOURCE_BYTES, Stream, Strictness, UnsetInputs};
use crate::texel::Format;

/// Attributes, and the buffer and offset of each.
type VertexInput = (Vec<Attribute>, Vec<(BufferIndex, u64)>);

/// Where one attribute reads from.
#[derive(Clone, Copy)]
struct Supply {
    format: Format,
    stride: u32,
    per_instance: bool,
    buffer: BufferIndex,
    offset: u64,
}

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
    let spare = streams.get(unfed.len()..).unwrap_or_default();
    let width = |stream: &Stream| stream.format.channels().len() as u32;
    for (slot, &stream) in unfed.into_iter().zip(&streams) {
        let components = width(stream);
        let help = || format!("say which stream feeds it: `attributes = {{ {} = \"...\" }}`", slot.variable.name);
        // Otherwise `aOffset` would take the normals of a cube, and the instances' `offset` go unused.
        if let Some(rival) = spare.iter().find(|spare| spare.per_instance && width(spare) == slot.ty.rows)
            && slot.variable.used
            && !stream.per_instance
            && !feeds.values().all(|(_, fed)| fed.per_instance)
        {
            let (name, first, second) = (&slot.name, &stream.name, &rival.name);
            let message =
                format!("the attribute `{name}` could take the mesh's `{first}` or the instances' `{second}`");
            return Err(span.error(message).help(help()).into());
        }
        if components == slot.ty.rows || (stream.name == "position" && slot.ty.rows > 1) {
            feeds.insert(slot.location, (span, stream));
        } else if slots.iter().any(|later| later.variable.used && !feeds.contains_key(&later.location)) {
            let message = format!(
                "the attribute `{}` is a {}, and the mesh's next stream, `{}`, has {components} components",
                slot.name, slot.ty, stream.name
            );
            return Err(span.error(message).help(help()).into());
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

/// Whether a stream has the type and the components that an attribute reads.
fn check_type(span: &Span, slot: &Slot, stream: &Stream) -> Result<()> {
    let (name, format, first) = (&slot.name, stream.format, slot.variable.component);
    if !holds(format, slot.ty.scalar) {
        let message = format!("the attribute `{name}` is a {}, and the stream `{}` is {format}", slot.ty, stream.name);
        return Err(span.error(message).into());
    }
    if first > 0 && slot.variable.used && first + slot.ty.rows > format.channels().len() as u32 {
        let message = format!(
            "the attribute `{name}` starts at component {first} of its location, and the stream `{}` is {format}",
            stream.name
        );
        return Err(span.error(message).help("one stream feeds all the attributes at a location").into());
    }
    Ok(())
}

impl Planner<'_> {
    /// The draw reads `vertices` values of each per-vertex stream.
    pub(super) fn vertex_input(
        &mut self,
        span: &Span,
        draw: &Draw,
        vertices: u64,
        reflection: &Reflection,
        accesses: &mut Accesses,
    ) -> Result<VertexInput> {
        let slots: Vec<_> = slots(reflection.attributes()).collect();
        let mut feeds = mapped_feeds(draw, reflection, &slots)?;
        feed_in_order(span, draw, &slots, &mut feeds)?;
        let (mut attributes, mut buffers, limits) = (Vec::<Attribute>::new(), Vec::new(), &self.caps.limits);
        for slot in &slots {
            let feed = feeds.get(&slot.location);
            match feed {
                Some((span, stream)) => self.check_stream(span, draw, vertices, slot, stream)?,
                None if slot.variable.used && self.scene.rules.unset == UnsetInputs::Refused => {
                    let (program, name) = (&reflection.program, &slot.name);
                    let error = span
                        .error(format!("the program `{program}` reads the attribute `{name}`, which nothing feeds"));
                    return Err(error
                        .help("give the draw a `mesh` with a stream for it, and name that in `attributes`")
                        .into());
                }
                None => {}
            }
            // Attributes that share a location by their components share its data.
            if attributes.iter().any(|attribute| attribute.location == slot.location) {
                continue;
            }
            let locations = slot.location.0.saturating_add(slot.ty.locations_per_column());
            self.within(span, "vertex attributes", locations, limits.max_vertex_input_attributes)?;
            let Supply { format, stride, per_instance, buffer, offset } = match feed {
                Some((_, stream)) => self.stream(draw, stream, accesses)?,
                None => self.default_supply(draw, slot),
            };
            let is_split = reflection.conventions.split_double_attributes && slot.ty.scalar == Scalar::F64;
            let parts = if is_split { double_halves(span, slot, format)? } else { vec![(format, 0)] };
            for ((format, within), location) in parts.into_iter().zip((slot.location.0..).map(Location)) {
                self.require_vertex_format(span, format)?;
                self.require_stride(span, format, stride)?;
                attributes.push(Attribute { location, format, stride, per_instance });
                buffers.push((buffer, offset + within));
            }
            self.within(span, "vertex streams", attributes.len() as u32, limits.max_vertex_input_bindings)?;
        }
        Ok((attributes, buffers))
    }

    fn stream(&mut self, draw: &Draw, stream: &Stream, accesses: &mut Accesses) -> Result<Supply> {
        let Stream { format, stride, per_instance, buffer, offset, .. } = *stream;
        let buffer = self.buffer(buffer, vk::BufferUsageFlags::VERTEX_BUFFER)?;
        let value =
            self.plan.buffers[buffer.0].fixed_data().and_then(|data| data.get(offset as usize..)?.get(..format.size()));
        if let Some(value) = value.filter(|_| stride == 0 && self.caps.is_subset()).map(<[u8]>::to_vec) {
            return Ok(self.constant_supply(draw, &stream.name, format, &value));
        }
        accesses.push((Object::Buffer(buffer), AccessType::VertexBuffer));
        Ok(Supply { format, stride, per_instance, buffer, offset: offset.into() })
    }

    fn default_supply(&mut self, draw: &Draw, slot: &Slot) -> Supply {
        let format = match slot.ty.scalar {
            scalar @ (Scalar::F64 | Scalar::I64 | Scalar::U64) => Format::of(scalar, slot.ty.rows),
            _ => None,
        };
        let (format, mut bytes) = (format.unwrap_or(wide_format(slot.ty.scalar)), Vec::new());
        format.encode(default_value(&slot.name), &mut bytes);
        self.constant_supply(draw, "unset attribute", format, &bytes)
    }

    /// One value for all vertices. The portability subset has no stride of 0, so there each instance gets a copy.
    fn constant_supply(&mut self, draw: &Draw, name: &str, format: Format, bytes: &[u8]) -> Supply {
        let instances = u64::from(draw.first_instance) + u64::from(draw.instances.max(1));
        let per_instance = self.caps.is_subset() && instances * bytes.len() as u64 <= MAX_RESOURCE_BYTES / 64;
        let (stride, copies) = if per_instance { (bytes.len() as u32, instances as usize) } else { (0, 1) };
        let buffer = self.constant(name, bytes.repeat(copies), vk::BufferUsageFlags::VERTEX_BUFFER);
        Supply { format, stride, per_instance, buffer, offset: 0 }
    }

    fn require_stride(&mut self, span: &Span, format: Format, stride: u32) -> Result<()> {
        self.within(span, "bytes between vertices", stride, self.caps.limits.max_vertex_input_binding_stride)?;
        let alignment = self.caps.stride_alignment;
        if alignment > 0 && (stride == 0 || !stride.is_multiple_of(alignment)) {
            return Err(lacks(
                span,
                format!("a vertex stride of {stride}: it takes only multiples of {alignment}, from {alignment} up"),
            ));
        }
        self.require_of_subset(span, &[(format.size() > stride as usize, Feature::VertexAttributeAccessBeyondStride)])
    }

    fn check_stream(&mut self, span: &Span, draw: &Draw, vertices: u64, slot: &Slot, stream: &Stream) -> Result<()> {
        let is_scene = self.scene.rules.strictness == Strictness::Strict;
        if is_scene {
            check_type(span, slot, stream)?;
        }
        let needed =
            if stream.per_instance { u64::from(draw.first_instance) + u64::from(draw.instances) } else { vertices };
        let last = needed.saturating_sub(1).saturating_mul(stream.stride.into());
        let end = last.saturating_add(u64::from(stream.offset) + stream.format.size() as u64);
        if end <= self.scene.buffers[stream.buffer.0].size {
            return Ok(());
        }
        if is_scene {
            let message = format!("the draw needs {needed} values of the stream `{}`, which has fewer", stream.name);
            return Err(span.error(message).into());
        }
        // Amber's default count runs past interleaved data. Without robustness, an earlier case's data lies there.
        if slot.variable.used && draw.count > 0 && draw.instances > 0 {
            self.require_feature(span, Feature::RobustBufferAccess)?;
        }
        Ok(())
    }
}
