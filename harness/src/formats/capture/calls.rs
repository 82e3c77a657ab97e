//! The draws and dispatches of a capture.

use ash::vk::{self, DescriptorType as Ty};
use shaderproof_layer::format::{self, Call, Counts, Pass, Place};

use super::resources::{Builder, address, known};
use super::state;
use crate::emitter::reflection::{Binding, Dimension, Location, Resource, Set, Stage};
use crate::emitter::source::Span;
use crate::scene::{
    Address, Bind, BindTarget, Buffer, BufferId, BufferView, Descriptor, Dispatch, Draw, FramebufferId, Image, ImageId,
    ImageRef, Indices, Indirect, Input, ProgramId, Refusal, SamplerState, Shape, Step, Stream, TextureView, Value,
};
use crate::texel::{Format, Named};

type Result<T> = std::result::Result<T, Refusal>;

/// The greatest alignment that a device may ask of a descriptor's offset.
const ALIGNMENT: u64 = 256;

/// The most elements of an array that are filled. The resolver refuses a longer one.
const MAX_FILLED: u32 = 1 << 16;

/// A buffer that stands for a range which a call may write, and where that range is.
type Borrowed = (BufferId, Place);

fn unsupported(span: &Span, what: &str) -> Refusal {
    Refusal::Unsupported(span.error(format!("shaderproof cannot replay {what}")))
}

impl Builder<'_> {
    pub fn dispatch(&mut self, span: &Span, given: &format::Dispatch) -> Result<()> {
        let mut borrowed = Vec::new();
        let binds = self.binds(span, &given.call, &mut borrowed)?;
        let dispatch = Dispatch {
            program: ProgramId(given.call.program),
            binds,
            groups: given.groups,
            indirect: given.indirect.map(address),
        };
        self.call(span, Step::Dispatch(dispatch), borrowed)
    }

    pub fn draw(&mut self, span: &Span, given: &format::Draw, pass: &Pass, framebuffer: FramebufferId) -> Result<()> {
        let recording = self.recording;
        let fixed = &recording.description.states[given.state];
        if pass.attachments().next().is_none() && (fixed.samples > 1 || pass.layers > 1) {
            return Err(unsupported(span, "a pass with several samples or layers and no attachment"));
        }
        if pass.view_mask & pass.view_mask.wrapping_add(1) != 0 {
            return Err(unsupported(span, "a view mask with gaps"));
        }
        let mut draw = Draw::new(ProgramId(given.call.program), framebuffer, 0);
        draw.multiview = pass.view_mask != 0;
        let reflection = recording.reflection(given.call.program);
        let makes_primitives =
            [Stage::Geometry, Stage::TessellationEvaluation].iter().any(|&stage| reflection.stage(stage).is_some());
        state::apply(&mut draw, fixed, pass, makes_primitives);
        match given.counts {
            Counts::Direct { first, count, first_instance, instances } => {
                draw = Draw { first, count, first_instance, instances, ..draw };
            }
            Counts::Indirect { commands, draws, stride, count } => {
                // The stride of a single command is ignored.
                let stride = if draws > 1 { stride } else { size_of::<vk::DrawIndexedIndirectCommand>() as u32 };
                draw.indirect =
                    Some(Indirect { commands: address(commands), draws, stride, count: count.map(address) });
            }
        }
        if let Some(indices) = given.indices {
            self.index(span, &mut draw, indices)?;
        }
        for attribute in &given.attributes {
            let stream = stream(span, attribute)?;
            draw.vertices.mapped.push((span.with(Input::Location(Location(attribute.location))), stream));
        }
        let mut borrowed = Vec::new();
        draw.binds = self.binds(span, &given.call, &mut borrowed)?;
        self.call(span, Step::Draw(Box::new(draw)), borrowed)
    }

    /// A scene's indices start at the start of their buffer.
    fn index(&mut self, span: &Span, draw: &mut Draw, given: format::Indices) -> Result<()> {
        let mut buffer = BufferId(given.from.buffer);
        if draw.indirect.is_none() {
            draw.first = draw.first.saturating_add((given.from.offset / given.size()) as u32);
        } else if given.from.offset > 0 {
            buffer = self.slice(span, given.from, self.scene[buffer].size.saturating_sub(given.from.offset))?;
        }
        draw.indices = Some(Indices { buffer, ty: given.ty.0, vertex_offset: given.vertex_offset });
        Ok(())
    }

    fn call(&mut self, span: &Span, step: Step, borrowed: Vec<Borrowed>) -> Result<()> {
        self.scene.push(span, step)?;
        for (buffer, home) in borrowed {
            self.copy(span, Address { buffer, offset: 0 }, address(home), self.scene[buffer].size)?;
        }
        Ok(())
    }

    fn binds(&mut self, span: &Span, call: &Call, borrowed: &mut Vec<Borrowed>) -> Result<Vec<Bind>> {
        let recording = self.recording;
        let mut binds = Vec::new();
        for (given, stage) in
            recording.description.programs[call.program].stages.iter().zip(recording.stages(call.program))
        {
            for (id, bytes) in &given.constants {
                binds.push(Bind::new(
                    span,
                    BindTarget::Constant(stage.interface.stage, *id),
                    Value::Bytes(bytes.clone()),
                ));
            }
        }
        if !call.push.is_empty() {
            let bytes = call.push.iter().flat_map(|word| word.unwrap_or(0).to_le_bytes()).collect();
            binds.push(Bind::new(span, BindTarget::PushConstants, Value::Bytes(bytes)));
        }
        for pointer in &call.push_addresses {
            binds.push(Bind::new(
                span,
                BindTarget::PushAddress(pointer.at as u32),
                Value::Addresses(vec![Some(address(pointer.to))]),
            ));
        }
        for binding in &call.bindings {
            let mut declared = recording.reflection(call.program).resources.iter();
            let Some(declared) =
                declared.rfind(|own| own.used && (own.set.0, own.binding.0) == (binding.set, binding.binding))
            else {
                continue;
            };
            let mut descriptors = Vec::new();
            for given in &binding.descriptors {
                descriptors.push(self.descriptor(
                    span,
                    given,
                    declared,
                    recording.stores(call, binding).then_some(&mut *borrowed),
                )?);
            }
            // No valid program reads an element that it has not written, so any other will do there.
            let Some(filler) = descriptors.iter().flatten().next().cloned() else { continue };
            let count = declared.count().min(MAX_FILLED);
            descriptors.resize(descriptors.len().max(count as usize), None);
            let descriptors =
                descriptors.into_iter().map(|descriptor| descriptor.unwrap_or_else(|| filler.clone())).collect();
            let ty = match binding.ty.0 {
                Ty::UNIFORM_BUFFER_DYNAMIC | Ty::INLINE_UNIFORM_BLOCK => Ty::UNIFORM_BUFFER,
                Ty::STORAGE_BUFFER_DYNAMIC => Ty::STORAGE_BUFFER,
                ty => ty,
            };
            let target = BindTarget::Slot { set: Set(binding.set), binding: Binding(binding.binding), ty: Some(ty) };
            binds.push(Bind::new(span, target, Value::Descriptors(descriptors)));
        }
        Ok(binds)
    }

    /// What reads as a null descriptor does. Only its size differs.
    fn zeros(&mut self, span: &Span, declared: &Resource) -> Result<Descriptor> {
        const NAME: &str = "null descriptor";
        let size = declared.kind.block().map_or(0, |block| u64::from(block.size)).max(16);
        self.spend(span, size.max(ALIGNMENT))?;
        let buffer = Buffer { size, ..Buffer::new(NAME, Vec::new()) };
        let Some(ty) = declared.kind.image() else {
            return Ok(Descriptor::Buffer(self.scene.add_buffer(span.with(buffer)).into()));
        };
        let plain = if ty.shadow { Some(Format::new(vk::Format::D16_UNORM)) } else { Format::of(ty.sampled, 4) };
        let format = ty.format.as_deref().and_then(Format::from_name).or(plain).unwrap_or(Format::RGBA8);
        let (shape, layers) = match ty.dimension {
            Dimension::Buffer => return Ok(Descriptor::TexelBuffer(self.scene.add_buffer(span.with(buffer)), format)),
            Dimension::D1 => (Shape::D1, 1),
            Dimension::D2 | Dimension::Subpass => (Shape::D2, 1),
            Dimension::D3 => (Shape::D3, 1),
            Dimension::Cube => (Shape::Cube, 6),
        };
        let samples = if ty.multisampled { 4 } else { 1 };
        let image =
            self.scene.add_image(span.with(Image { shape, layers, samples, ..Image::new(NAME, format, [1, 1]) }));
        let sampler = SamplerState { compare: ty.shadow.then_some(vk::CompareOp::NEVER), ..SamplerState::default() };
        Ok(Descriptor::Texture(TextureView::new(ImageRef::Declared(image), sampler)))
    }

    /// `borrowed` is given if the shaders may write through it.
    fn descriptor(
        &mut self,
        span: &Span,
        given: &format::Descriptor,
        declared: &Resource,
        borrowed: Option<&mut Vec<Borrowed>>,
    ) -> Result<Option<Descriptor>> {
        let samplers = &self.recording.description.samplers;
        let sliced = |builder: &mut Self, from: Place, range: u64| {
            let buffer = builder.slice(span, from, range)?;
            borrowed
                .into_iter()
                .filter(|list| !list.contains(&(buffer, from)))
                .for_each(|list| list.push((buffer, from)));
            Ok::<_, Refusal>(buffer)
        };
        Ok(Some(match *given {
            format::Descriptor::Unset => return Ok(None),
            format::Descriptor::Null => self.zeros(span, declared)?,
            format::Descriptor::Buffer { from, range } if from.offset.is_multiple_of(ALIGNMENT) => {
                Descriptor::Buffer(BufferView {
                    offset: from.offset,
                    range: Some(range),
                    ..BufferId(from.buffer).into()
                })
            }
            format::Descriptor::Buffer { from, range } => Descriptor::Buffer(sliced(self, from, range)?.into()),
            format::Descriptor::TexelBuffer { from, range, format } => {
                let is_whole = from.offset == 0 && range == self.scene[BufferId(from.buffer)].size;
                Descriptor::TexelBuffer(
                    if is_whole { BufferId(from.buffer) } else { sliced(self, from, range)? },
                    known(span, format)?,
                )
            }
            format::Descriptor::Image { ref view, sampler } => Descriptor::Texture(TextureView {
                base_mip: view.levels[0],
                mips: Some(view.levels[1] - view.levels[0]),
                base_layer: view.layers[0],
                layers: Some(view.layers[1] - view.layers[0]),
                format: view.format.map(|format| known(span, format)).transpose()?,
                swizzle: view.swizzle.map(|source| source.0),
                ..TextureView::new(
                    ImageRef::Declared(ImageId(view.image)),
                    sampler.map(|index| state::sampler(&samplers[index])).unwrap_or_default(),
                )
            }),
            format::Descriptor::Sampler(index) => Descriptor::Sampler(state::sampler(&samplers[index])),
        }))
    }
}

fn stream(span: &Span, given: &format::Attribute) -> Result<Stream> {
    Ok(Stream {
        name: format!("location {}", given.location),
        buffer: BufferId(given.from.buffer),
        format: known(span, given.format)?,
        offset: given.from.offset as u32,
        stride: given.stride,
        divisor: given.divisor,
    })
}
