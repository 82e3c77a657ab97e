//! The commands that bind, draw and dispatch.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, Handle};

use super::descriptors::{templated, written};
use super::lifetimes::portable;
use crate::ffi::{array, string};
use crate::format::{Counts, Place};
use crate::track::Objects;
use crate::track::commands::{BoundSet, Command, CommandBuffer, grown};
use crate::track::descriptors::{DescriptorSet, Update};

commands! { |buffer, objects|
    fn vkCmdBindPipeline(point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        buffer.bound(point).pipeline = objects.pipelines.get(&pipeline).cloned();
    }
    fn vkCmdBindDescriptorSets(
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        first: u32,
        count: u32,
        sets: *const vk::DescriptorSet,
        offset_count: u32,
        offsets: *const u32
    ) {
        let mut offsets = array(offsets, offset_count);
        for (number, set) in (first..).zip(array(sets, count)) {
            let taken = objects.sets.get(set).map_or(0, |set| set.layout.dynamic_offsets(u32::MAX));
            let own = offsets.split_off(..taken).unwrap_or_default();
            *grown(&mut buffer.bound(point).sets, number) = Some(BoundSet::Allocated(*set, own.into()));
        }
    }
    fn vkCmdPushDescriptorSetKHR(
        point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        set: u32,
        count: u32,
        writes: *const vk::WriteDescriptorSet<'_>
    ) {
        let updates = array(writes, count).iter().map(|write| written(objects, write));
        push_descriptors(buffer, objects, point, (layout, set), updates);
    }
    fn vkCmdPushDescriptorSetWithTemplateKHR(
        template: vk::DescriptorUpdateTemplate, layout: vk::PipelineLayout, set: u32, data: *const c_void
    ) {
        if let Some(template) = objects.templates.get(&template) {
            let updates = template.entries.iter().map(|entry| templated(objects, entry, data));
            push_descriptors(buffer, objects, template.bind_point, (layout, set), updates);
        }
    }
    fn vkCmdPushConstants(
        layout: vk::PipelineLayout, stages: vk::ShaderStageFlags, offset: u32, size: u32, values: *const c_void
    ) {
        let points = [
            (vk::ShaderStageFlags::ALL_GRAPHICS, vk::PipelineBindPoint::GRAPHICS),
            (vk::ShaderStageFlags::COMPUTE, vk::PipelineBindPoint::COMPUTE),
        ];
        for (_, point) in points.into_iter().filter(|(own, _)| stages.intersects(*own)) {
            let push = &mut buffer.bound(point).push;
            for (index, &word) in (offset / 4..).zip(array(values.cast::<u8>(), size).as_chunks().0) {
                *grown(push, index) = Some(u32::from_le_bytes(word));
            }
        }
    }
    fn vkCmdBindIndexBuffer(indices: vk::Buffer, offset: u64, ty: vk::IndexType) {
        buffer.indices = Some((objects.place(indices, offset), ty));
    }
    fn vkCmdBindIndexBuffer2KHR(indices: vk::Buffer, offset: u64, size: u64, ty: vk::IndexType) {
        buffer.indices = Some((objects.place(indices, offset), ty));
    }
    fn vkCmdBindVertexBuffers(first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
        bind_vertices(buffer, objects, first, array(buffers, count), array(offsets, count));
    }
    fn vkCmdBindVertexBuffers2 | vkCmdBindVertexBuffers2EXT(
        first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64, sizes: *const u64, strides: *const u64
    ) {
        bind_vertices(buffer, objects, first, array(buffers, count), array(offsets, count));
        for (binding, &stride) in (first..).zip(array(strides, count)) {
            grown(&mut buffer.dynamic().bindings, binding).stride = stride as u32;
        }
    }

    fn vkCmdDraw(count: u32, instances: u32, first: u32, first_instance: u32) {
        buffer.draw(Counts::Direct { first, count, first_instance, instances }, None);
    }
    fn vkCmdDrawIndexed(count: u32, instances: u32, first: u32, vertex_offset: i32, first_instance: u32) {
        buffer.draw(Counts::Direct { first, count, first_instance, instances }, Some(vertex_offset));
    }
    fn vkCmdDrawMultiEXT(
        draws: u32, infos: *const vk::MultiDrawInfoEXT, instances: u32, first_instance: u32, stride: u32
    ) {
        for index in 0..draws {
            let info = infos.byte_add(index as usize * stride as usize).read();
            buffer.one_of_many(
                index,
                Counts::Direct { first: info.first_vertex, count: info.vertex_count, first_instance, instances },
                None,
            );
        }
    }
    fn vkCmdDrawMultiIndexedEXT(
        draws: u32,
        infos: *const vk::MultiDrawIndexedInfoEXT,
        instances: u32,
        first_instance: u32,
        stride: u32,
        shared_offset: *const i32
    ) {
        for index in 0..draws {
            // With a shared offset, each may end before its own.
            let info = infos.byte_add(index as usize * stride as usize);
            let vertex_offset = if shared_offset.is_null() { (*info).vertex_offset } else { *shared_offset };
            let counts =
                Counts::Direct { first: (*info).first_index, count: (*info).index_count, first_instance, instances };
            buffer.one_of_many(index, counts, Some(vertex_offset));
        }
    }
    fn vkCmdDrawIndirect(commands: vk::Buffer, offset: u64, draws: u32, stride: u32) {
        buffer.draw(indirect(objects.place(commands, offset), draws, stride, None), None);
    }
    fn vkCmdDrawIndexedIndirect(commands: vk::Buffer, offset: u64, draws: u32, stride: u32) {
        buffer.draw(indirect(objects.place(commands, offset), draws, stride, None), Some(0));
    }
    fn vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR(
        commands: vk::Buffer, offset: u64, count: vk::Buffer, count_offset: u64, draws: u32, stride: u32
    ) {
        buffer.draw(
            indirect(objects.place(commands, offset), draws, stride, Some(objects.place(count, count_offset))),
            None,
        );
    }
    fn vkCmdDrawIndexedIndirectCount | vkCmdDrawIndexedIndirectCountKHR(
        commands: vk::Buffer, offset: u64, count: vk::Buffer, count_offset: u64, draws: u32, stride: u32
    ) {
        buffer.draw(
            indirect(objects.place(commands, offset), draws, stride, Some(objects.place(count, count_offset))),
            Some(0),
        );
    }
    fn vkCmdDispatch(x: u32, y: u32, z: u32) {
        buffer.dispatch([x, y, z], None);
    }
    fn vkCmdDispatchIndirect(groups: vk::Buffer, offset: u64) {
        buffer.dispatch([0; 3], Some(objects.place(groups, offset)));
    }
    fn vkCmdDispatchBase | vkCmdDispatchBaseKHR(base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
        if [base_x, base_y, base_z] != [0; 3] {
            buffer.refuse("vkCmdDispatchBase");
        }
        buffer.dispatch([x, y, z], None);
    }

    fn vkCmdExecuteCommands(count: u32, secondaries: *const vk::CommandBuffer) {
        buffer.commands.push(Command::Execute(array(secondaries, count).to_vec()));
    }
    fn vkCmdBeginDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT<'_>) {
        buffer.commands.push(Command::BeginLabel(portable(string((*label).p_label_name)).into()));
    }
    fn vkCmdEndDebugUtilsLabelEXT() {
        buffer.commands.push(Command::EndLabel);
    }

    fn vkCmdBeginConditionalRenderingEXT(info: *const c_void) {
        buffer.refuse("conditional rendering");
    }
    fn vkCmdBeginTransformFeedbackEXT(first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) {
        buffer.refuse("transform feedback");
    }
    fn vkCmdDrawIndirectByteCountEXT(
        instances: u32, first_instance: u32, counter: vk::Buffer, offset: u64, bytes_before: u32, stride: u32
    ) {
        buffer.refuse("transform feedback");
    }
}

fn indirect(commands: Place, draws: u32, stride: u32, count: Option<Place>) -> Counts {
    Counts::Indirect { commands, draws, stride, count }
}

fn bind_vertices(buffer: &mut CommandBuffer, objects: &Objects, first: u32, handles: &[vk::Buffer], offsets: &[u64]) {
    let bound = &mut Arc::make_mut(&mut buffer.inputs).vertex_buffers;
    for (binding, (&handle, &offset)) in (first..).zip(handles.iter().zip(offsets)) {
        *grown(bound, binding) = (!handle.is_null()).then(|| objects.place(handle, offset));
    }
}

/// What is pushed adds to what was pushed before.
fn push_descriptors(
    buffer: &mut CommandBuffer,
    objects: &Objects,
    point: vk::PipelineBindPoint,
    (layout, number): (vk::PipelineLayout, u32),
    updates: impl Iterator<Item = Update>,
) {
    let Some(layout) = objects.pipeline_layouts.get(&layout).and_then(|layout| layout.sets.get(number as usize)) else {
        return;
    };
    let bound = grown(&mut buffer.bound(point).sets, number);
    let mut set = match bound.take() {
        Some(BoundSet::Pushed(set)) => DescriptorSet { layout: layout.clone(), ..Arc::unwrap_or_clone(set) },
        _ => DescriptorSet::new(layout.clone()),
    };
    updates.for_each(|update| set.write(update));
    let stored: Vec<_> = set.storage_images().map(Command::MayStore).collect();
    *bound = Some(BoundSet::Pushed(Arc::new(set)));
    buffer.commands.extend(stored);
}
