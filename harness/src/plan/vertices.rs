//! Plans the buffers that a draw's vertices, indices and counts come from.

use ash::vk::{self, BufferUsageFlags as Usage};
use vk_sync::AccessType;

use super::draft::{Accesses, Draft};
use super::{Attribute, BufferIndex, BufferPlan, Feature, IndirectDraws, Object, Result, lacks};
use crate::emitter::reflection::{Location, Scalar};
use crate::emitter::source::Span;
use crate::resolve::{self, wide_format};
use crate::scene::{Address, Draw, MAX_RESOURCE_BYTES, Stream};
use crate::texel::Format;

/// The most [slack](BufferPlan::slack) that one buffer gets.
const MOST_SLACK: u64 = 16 << 20;

/// Attributes, and the buffer and offset of each.
type VertexInput = (Vec<Attribute>, Vec<(BufferIndex, u64)>);

/// The buffer, the type of its indices and the vertex offset.
type Indexing = (BufferIndex, vk::IndexType, i32);

/// Where one attribute reads from.
#[derive(Clone, Copy)]
struct Supply {
    format: Format,
    stride: u32,
    divisor: Option<u32>,
    buffer: BufferIndex,
    offset: u64,
}

/// What an attribute with no data reads in OpenGL.
fn default_value(name: &str) -> [f64; 4] {
    match name {
        "gl_Color" => [1.0; 4],
        "gl_Normal" => [0.0, 0.0, 1.0, 1.0],
        _ => [0.0, 0.0, 0.0, 1.0],
    }
}

/// For each location of a vector of doubles, the format that reads its bits and their offset.
fn double_halves(span: &Span, attribute: &resolve::Attribute, format: Format) -> Result<Vec<(Format, u64)>> {
    let fed = format.channels().len() as u32;
    let halves = (0..attribute.ty.rows).step_by(2).map(|first| {
        // A double that the stream lacks is undefined, in OpenGL too.
        let first = if first < fed { first } else { 0 };
        Some((Format::of(Scalar::U32, 2 * (fed - first).min(2))?, 8 * u64::from(first)))
    });
    let halves = halves.collect::<Option<_>>().filter(|_| Format::of(Scalar::F64, fed) == Some(format));
    halves.ok_or_else(|| {
        span.error(format!("the attribute `{}` is a {}, and its data is {format}", attribute.name, attribute.ty)).into()
    })
}

/// The least and greatest of a draw's indices, which have `size` bytes. `None` if the device may
/// have written them, or there are none.
fn extremes(buffer: &BufferPlan, draw: &Draw, size: usize) -> Option<(u32, u32)> {
    let restart = draw.state.primitive_restart.then_some(u32::MAX >> (32 - 8 * size));
    let indices = buffer.fixed_data()?.chunks(size).skip(draw.first as usize).take(draw.count as usize);
    indices
        .map(|bytes| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte)))
        .filter(|index| Some(*index) != restart)
        .map(|index| (index, index))
        .reduce(|(least, most), (index, _)| (least.min(index), most.max(index)))
}

/// Readies the counts of an indirect draw or dispatch.
pub(super) fn indirect_counts(draft: &mut Draft, accesses: &mut Accesses, at: Address) -> Result<(BufferIndex, u64)> {
    let buffer = draft.buffers.declared(at.buffer, Usage::INDIRECT_BUFFER)?;
    accesses.push((Object::Buffer(buffer), AccessType::IndirectBuffer));
    Ok((buffer, at.offset))
}

/// Plans the input of one draw.
pub(super) struct Vertices<'a, 'v> {
    pub draft: &'v mut Draft<'a>,
    pub accesses: &'v mut Accesses,
    pub span: &'v Span,
    pub draw: &'v Draw,
}

impl Vertices<'_, '_> {
    pub fn indirect(&mut self) -> Result<Option<IndirectDraws>> {
        let Some(indirect) = self.draw.indirect else { return Ok(None) };
        let needs = &mut self.draft.needs;
        if indirect.draws > 1 {
            needs.require_feature(self.span, Feature::MultiDrawIndirect)?;
            needs.within(self.span, "indirect draws", indirect.draws, needs.caps.limits.max_draw_indirect_count)?;
        }
        if indirect.count.is_some() {
            needs.require_extension(self.span, "VK_KHR_draw_indirect_count")?;
        }
        // Only the device knows what the commands hold.
        needs.require_feature(self.span, Feature::DrawIndirectFirstInstance)?;
        needs.enable(Feature::FullDrawIndexUint32);
        Ok(Some(IndirectDraws {
            commands: indirect_counts(self.draft, self.accesses, indirect.commands)?,
            draws: indirect.draws,
            stride: indirect.stride,
            count: indirect.count.map(|count| indirect_counts(self.draft, self.accesses, count)).transpose()?,
        }))
    }

    /// Also gives the number of values that each per-vertex stream is known to need.
    pub fn indices(&mut self) -> Result<(Option<Indexing>, u64)> {
        let Self { span, draw, .. } = *self;
        let is_direct = draw.indirect.is_none();
        let needed = if is_direct { u64::from(draw.first) + u64::from(draw.count) } else { 1 };
        let Some(indices) = draw.indices else { return Ok((None, needed)) };
        let size = match indices.ty {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => self.draft.needs.require_feature(span, Feature::IndexTypeUint8).map(|()| 1)?,
        };
        let buffer = self.draft.buffers.declared(indices.buffer, Usage::INDEX_BUFFER)?;
        let plan = &self.draft.buffers.plans[buffer.0];
        let held = plan.size / size as u64;
        if needed > held {
            return Err(span.error(format!("the draw needs {needed} indices, and there are {held}")).into());
        }
        self.accesses.push((Object::Buffer(buffer), AccessType::IndexBuffer));
        let mut vertices = 1;
        if let Some((least, most)) = extremes(plan, draw, size).filter(|_| is_direct) {
            if most >= 1 << 24 {
                self.draft.needs.require_feature(span, Feature::FullDrawIndexUint32)?;
            }
            // An index that the offset takes below 0 wraps round to the top.
            let [least, most] = [least, most].map(|index| index.wrapping_add_signed(indices.vertex_offset));
            vertices = u64::from(least.max(most)) + 1;
        }
        Ok((Some((buffer, indices.ty, indices.vertex_offset)), vertices))
    }

    /// The draw reads `vertices` values of each per-vertex stream. `splits_doubles` reads them as pairs of `uint`s.
    pub fn attributes(
        &mut self,
        given: &[resolve::Attribute],
        vertices: u64,
        splits_doubles: bool,
    ) -> Result<VertexInput> {
        let span = self.span;
        let limits = &self.draft.needs.caps.limits;
        let mut attributes = Vec::<Attribute>::new();
        let mut buffers = Vec::new();
        for attribute in given {
            if let Some(stream) = &attribute.stream {
                self.check_length(&stream.span, stream, vertices, attribute.is_used)?;
            }
            // Attributes that share a location by their components share its data.
            if attributes.iter().any(|known| known.location == attribute.location) {
                continue;
            }
            let locations = attribute.location.0.saturating_add(attribute.ty.locations_per_column());
            self.draft.needs.within(span, "vertex attributes", locations, limits.max_vertex_input_attributes)?;
            let Supply { format, stride, divisor, buffer, offset } = match &attribute.stream {
                Some(stream) => self.stream(stream)?,
                None => self.default_supply(attribute),
            };
            let is_split = splits_doubles && attribute.ty.scalar == Scalar::F64;
            let parts = if is_split { double_halves(span, attribute, format)? } else { vec![(format, 0)] };
            for ((format, within), location) in parts.into_iter().zip((attribute.location.0..).map(Location)) {
                self.draft.needs.require_vertex_format(span, format)?;
                self.require_stride(format, stride)?;
                attributes.push(Attribute { location, format, stride, divisor });
                buffers.push((buffer, offset + within));
            }
            self.draft.needs.within(
                span,
                "vertex streams",
                attributes.len() as u32,
                limits.max_vertex_input_bindings,
            )?;
        }
        Ok((attributes, buffers))
    }

    fn stream(&mut self, stream: &Stream) -> Result<Supply> {
        let Stream { format, stride, divisor, buffer, offset, .. } = *stream;
        let buffer = self.draft.buffers.declared(buffer, Usage::VERTEX_BUFFER)?;
        match divisor {
            None | Some(1) => {}
            Some(0) => self.draft.needs.require_feature(self.span, Feature::VertexAttributeInstanceRateZeroDivisor)?,
            Some(_) => self.draft.needs.require_feature(self.span, Feature::VertexAttributeInstanceRateDivisor)?,
        }
        self.leave_slack(buffer, stream);
        let data = self.draft.buffers.plans[buffer.0].fixed_data();
        let value = data.and_then(|data| data.get(offset as usize..)?.get(..format.size()));
        if let Some(value) = value.filter(|_| stride == 0 && self.draft.needs.caps.is_subset()).map(<[u8]>::to_vec) {
            return Ok(self.constant_supply(&stream.name, format, &value));
        }
        self.accesses.push((Object::Buffer(buffer), AccessType::VertexBuffer));
        Ok(Supply { format, stride, divisor, buffer, offset: offset.into() })
    }

    /// Layer 1.3.239 takes a draw to read a whole stride of any stream for each vertex, even past the buffer's end.
    /// It would see hazards with the buffer that lies next in memory.
    fn leave_slack(&mut self, buffer: BufferIndex, stream: &Stream) {
        let plan = &mut self.draft.buffers.plans[buffer.0];
        if self.draw.indices.is_none() {
            let vertices = u64::from(self.draw.first) + u64::from(self.draw.count);
            let end = vertices.saturating_mul(stream.stride.into()).saturating_add(stream.offset.into());
            plan.slack = plan.slack.max(end.saturating_sub(plan.size).min(MOST_SLACK));
        }
    }

    fn default_supply(&mut self, attribute: &resolve::Attribute) -> Supply {
        let format = match attribute.ty.scalar {
            scalar @ (Scalar::F64 | Scalar::I64 | Scalar::U64) => Format::of(scalar, attribute.ty.rows),
            _ => None,
        };
        let format = format.unwrap_or(wide_format(attribute.ty.scalar));
        let mut bytes = Vec::new();
        format.encode(default_value(&attribute.name), &mut bytes);
        self.constant_supply("unset attribute", format, &bytes)
    }

    /// One value for all vertices. The portability subset has no stride of 0, so there each instance gets a copy.
    fn constant_supply(&mut self, name: &str, format: Format, bytes: &[u8]) -> Supply {
        let instances = u64::from(self.draw.first_instance) + u64::from(self.draw.instances.max(1));
        let can_copy = self.draw.indirect.is_none() && instances * bytes.len() as u64 <= MAX_RESOURCE_BYTES / 64;
        let per_instance = self.draft.needs.caps.is_subset() && can_copy;
        let (stride, copies) = if per_instance { (bytes.len() as u32, instances as usize) } else { (0, 1) };
        let buffer = self.draft.buffers.constant(name, bytes.repeat(copies), Usage::VERTEX_BUFFER);
        Supply { format, stride, divisor: per_instance.then_some(1), buffer, offset: 0 }
    }

    fn require_stride(&mut self, format: Format, stride: u32) -> Result<()> {
        let span = self.span;
        let needs = &mut self.draft.needs;
        needs.within(span, "bytes between vertices", stride, needs.caps.limits.max_vertex_input_binding_stride)?;
        let alignment = needs.caps.stride_alignment;
        if alignment > 0 && (stride == 0 || !stride.is_multiple_of(alignment)) {
            let what =
                format!("a vertex stride of {stride}: it takes only multiples of {alignment}, from {alignment} up");
            return Err(lacks(span, what));
        }
        needs.require_of_subset(span, &[(format.size() > stride as usize, Feature::VertexAttributeAccessBeyondStride)])
    }

    fn check_length(&mut self, span: &Span, stream: &Stream, vertices: u64, is_used: bool) -> Result<()> {
        let draw = self.draw;
        let needed = match stream.divisor {
            None => vertices,
            Some(_) if draw.indirect.is_some() => 1,
            Some(0) => u64::from(draw.first_instance) + 1,
            Some(divisor) => u64::from(draw.first_instance) + u64::from(draw.instances.div_ceil(divisor)),
        };
        let last = needed.saturating_sub(1).saturating_mul(stream.stride.into());
        let end = last.saturating_add(u64::from(stream.offset) + stream.format.size() as u64);
        let is_short = end > self.draft.buffers.size_of(stream.buffer);
        if is_short && self.draft.needs.is_strict() {
            let message = format!("the draw needs {needed} values of the stream `{}`, which has fewer", stream.name);
            return Err(span.error(message).into());
        }
        // Amber's default count runs past interleaved data, and an indirect one may run past any.
        // Without robustness, an earlier case's data lies there.
        if is_used && (draw.indirect.is_some() || (is_short && draw.count > 0 && draw.instances > 0)) {
            self.draft.needs.require_feature(span, Feature::RobustBufferAccess)?;
        }
        Ok(())
    }
}
