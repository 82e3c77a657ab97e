//! Changes and swaps what descriptors hold.

use ash::vk;
use vk_sync::AccessType;

use super::blocks::{each, has_all_addresses};
use super::call::{Call, Edited, Obstacle, there};
use super::values::{Attempt, Change};
use crate::audit::coverage::elements::Element;
use crate::audit::subject::Entry;
use crate::emitter::reflection::Scalar;
use crate::plan::{
    Command, DescriptorPlan, ImageIndex, Object, StructureContents, StructureIndex, aspect_flags, clear_bits,
};
use crate::scene::Aspect;
use crate::texel::{Format, Number};

/// Gives a resource, or one element of it, other contents to read. What the pass writes there is lost.
pub(super) fn change(call: &mut Call, entry: &Entry, element: Option<&Element>, change: Change) -> Edited {
    let binding = call.binding(entry)?;
    let count = call.bindings()?.descriptors[binding].len();
    let elements = (0..count).filter(|index| element.is_none_or(|element| element.descriptor as usize == *index));
    each(elements, |index| {
        let old = there(call.bindings()?.descriptors[binding][index])?;
        let new = other_descriptor(call, entry, old, change)?;
        call.bindings()?.descriptors[binding][index] = Some(new);
        attach(call, entry, index, new);
        Ok(())
    })
}

pub(super) fn swap(call: &mut Call, entries: [&Entry; 2]) -> Edited {
    let [a, b] = [call.binding(entries[0])?, call.binding(entries[1])?];
    let pipeline = call.bindings()?.pipeline;
    let layout = &call.plan.pipelines[pipeline].bindings;
    there(((layout[a].ty, layout[a].count) == (layout[b].ty, layout[b].count)).then_some(()))?;
    call.bindings()?.descriptors.swap(a, b);
    let mut pipeline = call.plan.pipelines[pipeline].clone();
    for (entry, binding) in entries.into_iter().zip([a, b]) {
        for (index, held) in call.bindings()?.descriptors[binding].clone().into_iter().enumerate() {
            if let (Some(first), Some(held @ DescriptorPlan::Image(view, _))) =
                (entry.resource.input_attachment_index, held)
            {
                attach(call, entry, index, held);
                let image = &call.plan.images[view.image.0].image;
                let inputs = &mut there(pipeline.graphics_mut())?.pass.inputs;
                *there(inputs.get_mut(first as usize + index))? = Some((image.format, image.samples));
            }
        }
    }
    super::pipelines::use_pipeline(call, pipeline)
}

/// An input attachment is part of the framebuffer too.
fn attach(call: &mut Call, entry: &Entry, element: usize, held: DescriptorPlan) {
    let (Some(first), DescriptorPlan::Image(view, _)) = (entry.resource.input_attachment_index, held) else { return };
    let Command::Draw(draw) = &mut call.op.command else { return };
    let Some(graphics) = call.plan.pipelines[draw.bindings.pipeline].graphics() else { return };
    let from_end = graphics.pass.inputs.iter().skip(first as usize + element).flatten().count();
    if let Some(attachment) = draw.attachments.iter_mut().rev().take(from_end).last() {
        attachment.image = view.image;
        attachment.base_mip = view.base_mip;
        attachment.base_layer = view.base_layer;
        attachment.aspects = aspect_flags(call.plan.images[view.image.0].image.format.aspects());
    }
}

fn other_descriptor(
    call: &mut Call,
    entry: &Entry,
    mut descriptor: DescriptorPlan,
    change: Change,
) -> Edited<DescriptorPlan> {
    match &mut descriptor {
        DescriptorPlan::Buffer { buffer, offset, dynamic_offset, .. } => {
            let start = *offset + u64::from(dynamic_offset.unwrap_or(0));
            if !has_all_addresses(call, *buffer, start, &entry.leaves) {
                return Err(Obstacle::WrittenAddresses);
            }
            *buffer = call.other_buffer(*buffer, 0, |bytes| change.leaves(&entry.leaves, &mut bytes[start as usize..]));
        }
        DescriptorPlan::TexelBuffer(buffer, format) => {
            *buffer = call.other_buffer(*buffer, 0, |bytes| {
                bytes.chunks_mut(format.size()).for_each(|texel| change.texel(*format, 0..4, texel));
            });
        }
        DescriptorPlan::Image(view, _) => view.image = other_image(call, view.image, change),
        DescriptorPlan::Structure(structure) => *structure = other_structure(call, *structure, change),
        DescriptorPlan::Sampler(_) => return Err(Obstacle::NothingThere),
    }
    Ok(descriptor)
}

/// A top level like `old` with its instances moved, or in the end hidden.
fn other_structure(call: &mut Call, old: StructureIndex, change: Change) -> StructureIndex {
    let mut plan = call.plan.structures[old.0].clone();
    if let StructureContents::Instances(instances) = &mut plan.contents {
        for (_, instance) in instances {
            for (row, offset) in instance.transform.iter_mut().skip(3).step_by(4).enumerate() {
                *offset = change.number(Number::Float((*offset).into()), Scalar::F32, row).to_f64() as f32;
            }
            if change.attempt == Attempt::Opposite {
                instance.mask = 0;
            }
        }
    }
    call.plan.structures.push(plan);
    let new = StructureIndex(call.plan.structures.len() - 1);
    call.run_before(Vec::new(), Command::Build(new));
    new
}

/// An image like `old` in one flat colour, made once for the pass.
fn other_image(call: &mut Call, old: ImageIndex, change: Change) -> ImageIndex {
    let new = ImageIndex(*call.substitutes.entry((Object::Image(old), 0)).or_insert(call.plan.images.len()));
    call.use_alike(Object::Image(old), Object::Image(new));
    if new.0 < call.plan.images.len() {
        return new;
    }
    let mut plan = call.plan.images[old.0].clone();
    plan.usage |= vk::ImageUsageFlags::TRANSFER_DST;
    // Blocks cannot be cleared.
    if plan.image.format.is_compressed() {
        plan.image.format = Format::RGBA8;
    }
    let format = plan.image.format;
    call.plan.images.push(plan);
    let has = |aspect| format.aspects().contains(&aspect);
    let command = if has(Aspect::Color) {
        Command::ClearColor { image: new, part: None, value: clear_bits(format, change.color(format)) }
    } else {
        let depth = has(Aspect::Depth).then_some(change.attempt.pick([1.0, 0.25, 0.0, 0.75]));
        let stencil = has(Aspect::Stencil).then_some(change.attempt.pick([0, 1, 2, 3]));
        Command::ClearDepthStencil { image: new, part: None, depth, stencil }
    };
    call.run_before(vec![(Object::Image(new), AccessType::TransferWrite)], command);
    new
}
