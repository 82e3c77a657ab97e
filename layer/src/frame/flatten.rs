//! Turns the command buffers of a submit into steps, each with all the state that it uses.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap as Map;

use super::Fault;
use crate::format::{
    Attribute, Binding, Call, Counts, Descriptor, Dispatch, Draw, Indices, Pass, Place, State, Step, Subresources,
    View, Vk,
};
use crate::track::commands::{Bound, BoundSet, Command, CommandBuffers, Inputs};
use crate::track::descriptors::{DescriptorSet, LayoutBinding, Written};
use crate::track::passes::drawn_layers;
use crate::track::pipelines::Pipeline;
use crate::track::{Objects, rect};

pub struct Submit<'a> {
    pub objects: &'a Objects,
    pub command_buffers: &'a CommandBuffers,
    pub queue: vk::Queue,
    pub buffers: &'a [vk::CommandBuffer],
}

pub enum Item {
    Step(Step),
    /// Bytes that have yet to be stored.
    Write(Place, Vec<u8>),
    /// So many bytes that no step can produce.
    QueryResults(Place, u64),
}

/// The buffer that stands for an inline uniform block. It is written before each call that reads one.
pub const INLINE_BLOCKS: usize = usize::MAX;
/// The greatest alignment that a device may ask of a uniform buffer.
const BLOCK_ALIGNMENT: u64 = 256;

struct Flattener<'a> {
    objects: &'a Objects,
    states: &'a mut Vec<State>,
    pipelines: &'a mut Map<usize, Arc<Pipeline>>,
    labels: Vec<Arc<str>>,
    pass: Option<&'a Pass>,
    is_later_draw: bool,
    /// The bytes of [`INLINE_BLOCKS`] that the current call has taken.
    inline_bytes: u64,
    items: Vec<Item>,
}

impl Submit<'_> {
    pub fn flatten(
        &self,
        states: &mut Vec<State>,
        pipelines: &mut Map<usize, Arc<Pipeline>>,
    ) -> Result<Vec<Item>, Fault> {
        let labels = self.objects.queues.get(&self.queue).map(|queue| queue.labels.clone()).unwrap_or_default();
        let mut flattener = Flattener {
            objects: self.objects,
            states,
            pipelines,
            labels,
            pass: None,
            is_later_draw: false,
            inline_bytes: 0,
            items: Vec::new(),
        };
        let mut commands = Vec::new();
        self.command_buffers.each_command(self.buffers, &mut |command| commands.push(command));
        commands.into_iter().try_for_each(|command| flattener.add(command))?;
        Ok(flattener.items)
    }
}

impl<'a> Flattener<'a> {
    fn push(&mut self, step: Step) {
        self.items.push(Item::Step(step));
    }

    fn add(&mut self, command: &'a Command) -> Result<(), Fault> {
        match command {
            Command::Step(Step::BeginPass(pass)) => {
                self.pass = Some(pass);
                self.push(Step::BeginPass(Box::new(Pass { label: self.labels.join(" > "), ..(**pass).clone() })));
            }
            Command::Step(Step::EndPass) => {
                self.pass = None;
                self.push(Step::EndPass);
            }
            Command::Step(step) => self.push(step.clone()),
            Command::Draw { bound, inputs, counts, indices } => self.draw(bound, inputs, *counts, *indices)?,
            Command::Dispatch { groups, indirect: None, .. } if groups.contains(&0) => {}
            Command::Dispatch { bound, groups, indirect } => {
                let call = self.call(bound)?;
                self.push(Step::Dispatch(Box::new(Dispatch { call, groups: *groups, indirect: *indirect })));
            }
            Command::ClearAttachment(attachment, area) => self.clear(attachment, area),
            Command::Update(place, bytes) => self.items.push(Item::Write(*place, bytes.clone())),
            Command::QueryResults(place, size) => self.items.push(Item::QueryResults(*place, *size)),
            Command::Transition { range, from: vk::ImageLayout::UNDEFINED, .. } => self.discard(*range),
            Command::Transition { .. } | Command::MayStore(_) => {}
            Command::LaterDraw => self.is_later_draw = true,
            Command::BeginLabel(label) => self.labels.push(label.clone()),
            Command::EndLabel => drop(self.labels.pop()),
            Command::Execute(_) => return Err(Fault::Unrecordable("nested secondary command buffers")),
            Command::Unrecordable(what) => return Err(Fault::Unrecordable(what)),
        }
        Ok(())
    }

    fn discard(&mut self, Subresources { image, aspects, levels, layers }: Subresources) {
        let is_volume = self.objects.described(image).is_some_and(|image| image.is_volume());
        let ty = Vk(if is_volume { vk::ImageViewType::TYPE_3D } else { vk::ImageViewType::TYPE_2D_ARRAY });
        self.push(Step::Discard(View {
            image,
            ty,
            aspects: Vk(aspects),
            levels,
            layers,
            format: None,
            swizzle: Default::default(),
        }));
    }

    fn clear(&mut self, attachment: &vk::ClearAttachment, area: &vk::ClearRect) {
        let Some(pass) = self.pass else { return };
        let view = match attachment.aspect_mask {
            vk::ImageAspectFlags::COLOR => {
                pass.colors.get(attachment.color_attachment as usize).and_then(Option::as_ref)
            }
            _ => pass.depth_stencil.as_ref(),
        };
        let Some(view) = view.filter(|view| view.aspects.0.intersects(attachment.aspect_mask)) else { return };
        let view = View { aspects: Vk(view.aspects.0 & attachment.aspect_mask), ..view.clone() };
        let layers = [area.base_array_layer, area.base_array_layer.saturating_add(area.layer_count)];
        for view in drawn_layers(&view, layers, pass.view_mask) {
            self.push(self.objects.clear(view, Some(rect(&area.rect)), attachment.clear_value));
        }
    }

    fn draw(&mut self, bound: &Bound, inputs: &Inputs, counts: Counts, indices: Option<Indices>) -> Result<(), Fault> {
        let is_later_draw = std::mem::take(&mut self.is_later_draw);
        if let Counts::Direct { count: 0, .. }
        | Counts::Direct { instances: 0, .. }
        | Counts::Indirect { draws: 0, .. } = counts
        {
            return Ok(());
        }
        let pass = self.pass.ok_or(Fault::Unrecordable("a draw outside a render pass"))?;
        let call = self.call(bound)?;
        let pipeline = &self.pipelines[&call.program];
        if is_later_draw && pipeline.usage().draw_index {
            return Err(Fault::Unrecordable("a multi-draw whose shader reads gl_DrawID"));
        }
        let fixed = pipeline.fixed.with(&pipeline.dynamic, &inputs.dynamic);
        let fixed = fixed.ok_or(Fault::Unrecordable("dynamic state of a hidden extension"))?;
        let mut attributes: Vec<_> = (fixed.attributes.iter())
            .filter_map(|attribute| {
                let binding = fixed.bindings.get(attribute.binding as usize)?;
                let start = (*inputs.vertex_buffers.get(attribute.binding as usize)?)?;
                Some(Attribute {
                    location: attribute.location,
                    format: Vk(attribute.format),
                    from: Place { offset: start.offset + u64::from(attribute.offset), ..start },
                    stride: binding.stride,
                    divisor: binding.divisor,
                })
            })
            .collect();
        attributes.sort_by_key(|attribute| attribute.location);
        let own = fixed.effective(pass.colors.len());
        let state = self.states.iter().rposition(|state| *state == own).unwrap_or_else(|| {
            self.states.push(own);
            self.states.len() - 1
        });
        self.push(Step::Draw(Box::new(Draw { call, state, counts, attributes, indices })));
        Ok(())
    }

    fn call(&mut self, bound: &Bound) -> Result<Call, Fault> {
        let pipeline = bound.pipeline.as_ref().ok_or(Fault::Unrecordable("a draw or dispatch with no pipeline"))?;
        if let Some(what) = pipeline.unrecordable {
            return Err(Fault::Unrecordable(what));
        }
        self.pipelines.entry(pipeline.serial).or_insert_with(|| pipeline.clone());
        self.inline_bytes = 0;
        let mut bindings = Vec::new();
        for &(number, binding) in pipeline.usage().bindings.keys() {
            let (set, offsets) = match bound.sets.get(number as usize) {
                Some(Some(BoundSet::Allocated(handle, offsets))) => (self.objects.sets.get(handle), &offsets[..]),
                Some(Some(BoundSet::Pushed(set))) => (Some(&**set), &[][..]),
                _ => continue,
            };
            let Some((set, layout)) = set.and_then(|set| Some((set, set.layout.0.get(&binding)?))) else { continue };
            let offsets = offsets.get(set.layout.dynamic_offsets(binding)..).filter(|_| layout.is_dynamic());
            let descriptors = match layout.ty {
                vk::DescriptorType::INLINE_UNIFORM_BLOCK => vec![self.inline_block(set, binding, layout.count)],
                _ => self.descriptors(set, binding, layout, offsets.unwrap_or_default())?,
            };
            bindings.push(Binding {
                set: number,
                binding,
                ty: Vk(layout.ty),
                descriptors,
                partially_bound: layout.is_partially_bound,
            });
        }
        let end = pipeline.layout.push_ranges.iter().map(|range| range.bytes[1] as usize / 4).max();
        let push =
            bound.push.iter().copied().take(end.filter(|_| pipeline.usage().push_constants).unwrap_or(0)).collect();
        Ok(Call {
            program: pipeline.serial,
            label: self.labels.join(" > "),
            bindings,
            push,
            push_addresses: Vec::new(),
        })
    }

    fn inline_block(&mut self, set: &DescriptorSet, binding: u32, size: u32) -> Descriptor {
        let byte = |value| if let Written::Byte(byte) = value { byte } else { 0 };
        let from = Place { buffer: INLINE_BLOCKS, offset: self.inline_bytes };
        self.inline_bytes += u64::from(size).next_multiple_of(BLOCK_ALIGNMENT);
        self.items.push(Item::Write(from, set.read(binding, 0, size).into_iter().map(byte).collect()));
        Descriptor::Buffer { from, range: size.into() }
    }

    fn descriptors(
        &self,
        set: &DescriptorSet,
        binding: u32,
        layout: &LayoutBinding,
        offsets: &[u32],
    ) -> Result<Vec<Descriptor>, Fault> {
        let immutable = |element: usize| layout.immutable_samplers.get(element).copied().flatten();
        let mut descriptors = Vec::new();
        if layout.ty == vk::DescriptorType::SAMPLER && !layout.immutable_samplers.is_empty() {
            descriptors.extend(
                layout.immutable_samplers.iter().map(|sampler| sampler.map_or(Descriptor::Unset, Descriptor::Sampler)),
            );
        } else {
            for (&(_, element), value) in set.written.range((binding, 0)..(binding, layout.count)) {
                let Written::Descriptor(mut descriptor) = value.clone() else { continue };
                let is_live = match &mut descriptor {
                    Descriptor::Buffer { from, .. } | Descriptor::TexelBuffer { from, .. } => {
                        from.offset += offsets.get(element as usize).copied().map_or(0, u64::from);
                        self.objects.buffers.contains_key(&from.buffer)
                    }
                    Descriptor::Image { view, sampler } => {
                        *sampler = immutable(element as usize).or(*sampler);
                        self.objects.images.contains_key(&view.image)
                    }
                    Descriptor::Unset => false,
                    Descriptor::Null | Descriptor::Sampler(_) => true,
                };
                if is_live {
                    descriptors.resize(element as usize, Descriptor::Unset);
                    descriptors.push(descriptor);
                }
            }
        }
        for descriptor in &descriptors {
            if let Descriptor::Image { sampler: Some(sampler), .. } | Descriptor::Sampler(sampler) = *descriptor
                && let Err(what) = self.objects.samplers[sampler]
            {
                return Err(Fault::Unrecordable(what));
            }
        }
        Ok(descriptors)
    }
}
