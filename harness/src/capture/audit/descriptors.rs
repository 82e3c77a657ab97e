//! The descriptors and push constants of one call.

use ash::vk::{self, ImageViewType as ViewType};
use shaderproof_layer::format::{self, Descriptor, View};

use super::Subject;
use crate::emitter::reflection::{Access, Block, Dimension, ImageType, Numeric, Resource, ResourceKind};
use crate::emitter::spirv::MembersUsed;
use crate::formats::capture::aspect_of;
use crate::resolve::{Part, holds, serves};
use crate::texel::{Format, Named};

/// The first byte of a leaf's first element, and the end of its last component.
fn extent(leaf: &Part) -> [u64; 2] {
    let fields = leaf.fields(usize::MAX);
    [leaf.offset, fields.iter().map(|(scalar, offset)| offset + u64::from(scalar.size())).max().unwrap_or(leaf.offset)]
}

/// The leaves that the code reads, each at the last element that it picks by constants, or else at the first.
fn used_leaves<'a>(block: &'a Block, used: &MembersUsed, outer_arrays: usize) -> Vec<Part<'a>> {
    let leaves = Part::all_leaves(block).into_iter().filter(|leaf| used.contains(&leaf.position.route));
    let furthest = |leaf: Part<'a>| {
        let picks = used
            .indices(&leaf.position.route)
            .filter_map(|indices| indices.get(outer_arrays..)?.get(..leaf.arrays.len()));
        let is_within = |indices: &&[u32]| {
            indices.iter().zip(&leaf.arrays).all(|(&index, array)| array.length.is_none_or(|length| index < length))
        };
        let mut position = leaf.position.clone();
        position.indices = picks.filter(is_within).max().map_or(position.indices, <[u32]>::to_vec);
        Part::at(block, &position)
    };
    leaves.map(furthest).collect()
}

fn member_name(instance: Option<&String>, leaf: &Part) -> String {
    instance
        .filter(|name| !name.is_empty())
        .map_or_else(|| leaf.path.clone(), |instance| format!("{instance}.{}", leaf.path))
}

impl Subject<'_> {
    pub(super) fn descriptors(&mut self) {
        let recording = self.recording;
        let program = &recording.description.programs[self.call.program];
        for (given, stage) in program.stages.iter().zip(recording.stages(self.call.program)) {
            for (resource, members) in
                stage.resources.iter().zip(&stage.resource_members).filter(|(resource, _)| resource.used)
            {
                self.layout(program, given.stage.0, resource);
                self.bound(resource, members);
            }
        }
    }

    fn layout(&mut self, program: &format::Program, stage: vk::ShaderStageFlags, resource: &Resource) {
        let name = resource.label();
        let place = format!("set {}, binding {}", resource.set, resource.binding);
        match program.bindings.iter().find(|own| (own.set, own.binding) == (resource.set.0, resource.binding.0)) {
            None => self.fault(format!("`{name}` is at {place}, which the pipeline layout lacks")),
            Some(own) if !suits(own.ty.0, resource) => {
                self.fault(format!(
                    "`{name}` is a {}, and the pipeline layout has a {} at {place}",
                    resource.kind.noun(),
                    own.ty
                ));
            }
            Some(own) if !own.stages.0.contains(stage) => {
                self.fault(format!(
                    "the {stage:?} stage uses `{name}`, which the pipeline layout gives only to {}",
                    own.stages
                ));
            }
            Some(own) if own.count < resource.count() => {
                self.fault(format!(
                    "`{name}` has {} elements, and the pipeline layout has {}",
                    resource.count(),
                    own.count
                ));
            }
            Some(_) => {}
        }
    }

    fn bound(&mut self, resource: &Resource, members: &MembersUsed) {
        let place = format!("set {}, binding {}", resource.set, resource.binding);
        let Some(binding) =
            self.call.bindings.iter().find(|own| (own.set, own.binding) == (resource.set.0, resource.binding.0))
        else {
            return self.fault(format!("no descriptor set that is bound has `{}`, at {place}", resource.label()));
        };
        if !suits(binding.ty.0, resource) {
            return self.fault(format!(
                "`{}` is a {}, and is given a {}",
                resource.label(),
                resource.kind.noun(),
                binding.ty
            ));
        }
        let name = |element| if resource.name.is_empty() { resource.label() } else { resource.element_name(element) };
        let is_unset =
            |element: &u32| matches!(binding.descriptors.get(*element as usize), None | Some(Descriptor::Unset));
        if let Some(element) = (0..resource.count()).find(is_unset).filter(|_| !binding.partially_bound) {
            self.fault(format!(
                "nothing was written to the descriptor of `{}`, or what was has been destroyed",
                name(element)
            ));
        }
        let count = if resource.count() == 0 { usize::MAX } else { resource.count() as usize };
        for (element, descriptor) in (0..).zip(&binding.descriptors).take(count) {
            match (descriptor, resource.kind.block(), resource.kind.image()) {
                (&Descriptor::Buffer { from, range }, Some(block), _) => {
                    let held =
                        range.min(self.recording.description.buffers[from.buffer].size.saturating_sub(from.offset));
                    if held < u64::from(block.size) {
                        let of_element = (resource.array.len() == 1).then(|| members.of_element(element));
                        self.short_range(resource, &name(element), block, of_element.as_ref().unwrap_or(members), held);
                    }
                }
                (Descriptor::TexelBuffer { format, .. }, _, Some(declared)) => {
                    self.texel_format(&name(element), declared, Format::from_vk(format.0))
                }
                (Descriptor::Image { view, sampler }, _, Some(declared)) => {
                    self.image(resource, &name(element), declared, view, *sampler)
                }
                _ => {}
            }
        }
    }

    /// An array that is indexed at run time may be given less than it declares, as skinning often is.
    fn short_range(&mut self, resource: &Resource, name: &str, block: &Block, members: &MembersUsed, range: u64) {
        let used = used_leaves(block, members, resource.array.len());
        let is_cut = |leaf: &&Part| extent(leaf)[1] > range && leaf.arrays.iter().all(|array| array.length.is_some());
        if let Some(leaf) = used.iter().find(is_cut) {
            let [start, end] = extent(leaf);
            let member = member_name(resource.instance.as_ref(), leaf);
            self.fault(format!(
                "`{name}` is given a range of {range} bytes, and the shader reads `{member}` at bytes {start} to {end}"
            ));
        } else if let Some(leaf) = Part::all_leaves(block).iter().find(is_cut) {
            let member = member_name(resource.instance.as_ref(), leaf);
            self.doubt(format!(
                "`{name}` is given a range of {range} bytes, which ends before its unread member `{member}`"
            ));
        }
    }

    fn texel_format(&mut self, name: &str, declared: &ImageType, format: Option<Format>) {
        let Some(format) = format else { return };
        match declared.format.as_deref().and_then(Format::from_name) {
            _ if !holds(format, declared.sampled) => {
                self.fault(format!(
                    "`{name}` reads {} texels, and its view is {format}",
                    Numeric::vector(declared.sampled, 1)
                ));
            }
            Some(stated) if stated != format => {
                self.fault(format!("`{name}` is declared as {stated}, and its view is {format}"))
            }
            _ => {}
        }
    }

    fn image(&mut self, resource: &Resource, name: &str, declared: &ImageType, view: &View, sampler: Option<usize>) {
        let description = &self.recording.description;
        let image = &description.images[view.image];
        let image_name = self.recording.image_name(view.image);
        let wanted = view_type(declared);
        if wanted != view.ty.0 && declared.dimension != Dimension::Subpass {
            self.fault(format!("`{name}` needs a view of {wanted:?}, and that of `{image_name}` is of {}", view.ty));
        }
        if declared.multisampled != (image.samples > 1) {
            let not = if declared.multisampled { "" } else { "not " };
            self.fault(format!(
                "`{name}` is {not}multisampled, and `{image_name}` has {} samples to a texel",
                image.samples
            ));
        }
        let format = Format::from_vk(view.format.unwrap_or(image.format).0);
        self.texel_format(name, declared, format.and_then(|format| format.plane(aspect_of(view.aspects.0))));
        if let Some(sampler) = sampler.filter(|_| matches!(resource.kind, ResourceKind::CombinedImageSampler(_))) {
            match (declared.shadow, description.samplers[sampler].compare) {
                (true, None) => self.fault(format!("`{name}` is a shadow sampler, and its sampler does not compare")),
                (false, Some(_)) => self.doubt(format!("`{name}` is no shadow sampler, and its sampler compares")),
                _ => {}
            }
        }
        // What a shader may write, it may write before it reads. The code need not read every element of an array.
        if let Some(image) = self.texels.undefined(view.into()).filter(|_| resource.kind.access() == Access::Read) {
            let report = if resource.array.is_empty() { Self::fault } else { Self::doubt };
            report(self, format!("`{name}` reads {image}"));
        }
    }

    pub(super) fn push_constants(&mut self) {
        let recording = self.recording;
        let program = &recording.description.programs[self.call.program];
        for (given, stage) in program.stages.iter().zip(recording.stages(self.call.program)) {
            for (push, members) in stage.push_constants.iter().zip(&stage.push_constant_members) {
                for leaf in used_leaves(&push.block, members, 0) {
                    let [start, end] = extent(&leaf);
                    let name = format!(
                        "the push constant `{}`, at bytes {start} to {end},",
                        member_name(push.instance.as_ref(), &leaf)
                    );
                    let covers = |range: &format::PushRange| {
                        range.stages.0.contains(given.stage.0)
                            && u64::from(range.bytes[0]) <= start
                            && end <= u64::from(range.bytes[1])
                    };
                    let is_written =
                        |&(_, offset): &(_, u64)| self.call.push.get(offset as usize / 4).is_some_and(Option::is_some);
                    if !program.push_ranges.iter().any(covers) {
                        self.fault(format!(
                            "{name} is in no range that the pipeline layout gives to the {} stage",
                            given.stage
                        ));
                    } else if !leaf.fields(usize::MAX).iter().all(is_written) {
                        self.fault(format!("{name} is read and was never written"));
                    }
                }
            }
        }
    }
}

fn suits(ty: vk::DescriptorType, resource: &Resource) -> bool {
    serves(
        if ty == vk::DescriptorType::INLINE_UNIFORM_BLOCK { vk::DescriptorType::UNIFORM_BUFFER } else { ty },
        resource,
    )
}

fn view_type(declared: &ImageType) -> ViewType {
    match (declared.dimension, declared.arrayed) {
        (Dimension::D1 | Dimension::Buffer, false) => ViewType::TYPE_1D,
        (Dimension::D1 | Dimension::Buffer, true) => ViewType::TYPE_1D_ARRAY,
        (Dimension::D2 | Dimension::Subpass, false) => ViewType::TYPE_2D,
        (Dimension::D2 | Dimension::Subpass, true) => ViewType::TYPE_2D_ARRAY,
        (Dimension::D3, _) => ViewType::TYPE_3D,
        (Dimension::Cube, false) => ViewType::CUBE,
        (Dimension::Cube, true) => ViewType::CUBE_ARRAY,
    }
}
