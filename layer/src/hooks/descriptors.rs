//! Layouts, descriptor sets, and the ways to update them.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, Handle};

use super::Allocator;
use crate::ffi::{array, find};
use crate::format::{Descriptor, PushRange, Vk};
use crate::track::Objects;
use crate::track::descriptors::{DescriptorSet, LayoutBinding, PipelineLayout, SetLayout, Template, Update, Written};

hooks! { |device, tracked|
    fn vkCreateDescriptorSetLayout(
        handle: vk::Device,
        info: *const vk::DescriptorSetLayoutCreateInfo<'_>,
        allocator: Allocator,
        layout: *mut vk::DescriptorSetLayout
    ) -> vk::Result => {
        let described = set_layout(&tracked.objects, &*info);
        tracked.objects.set_layouts.insert(*layout, Arc::new(described));
    }
    fn vkDestroyDescriptorSetLayout(handle: vk::Device, layout: vk::DescriptorSetLayout, allocator: Allocator) => {
        tracked.objects.set_layouts.remove(&layout);
    }
    fn vkCreatePipelineLayout(
        handle: vk::Device,
        info: *const vk::PipelineLayoutCreateInfo<'_>,
        allocator: Allocator,
        layout: *mut vk::PipelineLayout
    ) -> vk::Result => {
        let set = |handle| tracked.objects.set_layouts.get(handle).cloned().unwrap_or_default();
        let range = |range: &vk::PushConstantRange| PushRange {
            stages: Vk(range.stage_flags & known_stages()),
            bytes: [range.offset, range.offset.saturating_add(range.size)],
        };
        let sets = array((*info).p_set_layouts, (*info).set_layout_count).iter().map(set).collect();
        let push_ranges =
            array((*info).p_push_constant_ranges, (*info).push_constant_range_count).iter().map(range).collect();
        tracked.objects.pipeline_layouts.insert(*layout, Arc::new(PipelineLayout { sets, push_ranges }));
    }
    fn vkDestroyPipelineLayout(handle: vk::Device, layout: vk::PipelineLayout, allocator: Allocator) => {
        tracked.objects.pipeline_layouts.remove(&layout);
    }

    fn vkAllocateDescriptorSets(
        handle: vk::Device, info: *const vk::DescriptorSetAllocateInfo<'_>, sets: *mut vk::DescriptorSet
    ) -> vk::Result => {
        let objects = &mut tracked.objects;
        let count = (*info).descriptor_set_count;
        for (&set, layout) in array(sets, count).iter().zip(array((*info).p_set_layouts, count)) {
            objects.sets.insert(set, DescriptorSet::new(objects.set_layouts.get(layout).cloned().unwrap_or_default()));
            objects.pools.entry((*info).descriptor_pool).or_default().insert(set);
        }
    }
    fn vkFreeDescriptorSets(
        handle: vk::Device, pool: vk::DescriptorPool, count: u32, sets: *const vk::DescriptorSet
    ) -> vk::Result, first {
        forget_sets(&mut crate::process::lock(&device.tracked).objects, pool, array(sets, count));
    } => {}
    fn vkResetDescriptorPool(
        handle: vk::Device, pool: vk::DescriptorPool, flags: vk::DescriptorPoolResetFlags
    ) -> vk::Result, first {
        empty_pool(&mut crate::process::lock(&device.tracked).objects, pool);
    } => {}
    fn vkDestroyDescriptorPool(handle: vk::Device, pool: vk::DescriptorPool, allocator: Allocator) => {
        empty_pool(&mut tracked.objects, pool);
    }

    fn vkUpdateDescriptorSets(
        handle: vk::Device,
        write_count: u32,
        writes: *const vk::WriteDescriptorSet<'_>,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet<'_>
    ) => {
        let objects = &mut tracked.objects;
        for write in array(writes, write_count) {
            let update = written(objects, write);
            apply(objects, write.dst_set, update);
        }
        for copy in array(copies, copy_count) {
            let Some(source) = objects.sets.get(&copy.src_set) else { continue };
            let values = source.read(copy.src_binding, copy.src_array_element, copy.descriptor_count);
            apply(objects, copy.dst_set, Update { binding: copy.dst_binding, element: copy.dst_array_element, values });
        }
    }
    fn vkCreateDescriptorUpdateTemplate | vkCreateDescriptorUpdateTemplateKHR(
        handle: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo<'_>,
        allocator: Allocator,
        template: *mut vk::DescriptorUpdateTemplate
    ) -> vk::Result => {
        let entries = array((*info).p_descriptor_update_entries, (*info).descriptor_update_entry_count).to_vec();
        tracked
            .objects
            .templates
            .insert(*template, Arc::new(Template { entries, bind_point: (*info).pipeline_bind_point }));
    }
    fn vkDestroyDescriptorUpdateTemplate | vkDestroyDescriptorUpdateTemplateKHR(
        handle: vk::Device, template: vk::DescriptorUpdateTemplate, allocator: Allocator
    ) => {
        tracked.objects.templates.remove(&template);
    }
    fn vkUpdateDescriptorSetWithTemplate | vkUpdateDescriptorSetWithTemplateKHR(
        handle: vk::Device, set: vk::DescriptorSet, template: vk::DescriptorUpdateTemplate, data: *const c_void
    ) => {
        let objects = &mut tracked.objects;
        let Some(template) = objects.templates.get(&template).cloned() else { return };
        for entry in &template.entries {
            let update = templated(objects, entry, data);
            apply(objects, set, update);
        }
    }
}

fn known_stages() -> vk::ShaderStageFlags {
    vk::ShaderStageFlags::ALL_GRAPHICS | vk::ShaderStageFlags::COMPUTE
}

fn forget_sets(objects: &mut Objects, pool: vk::DescriptorPool, sets: &[vk::DescriptorSet]) {
    for set in sets {
        objects.sets.remove(set);
        objects.pools.entry(pool).or_default().remove(set);
    }
}

fn empty_pool(objects: &mut Objects, pool: vk::DescriptorPool) {
    for set in objects.pools.remove(&pool).into_iter().flatten() {
        objects.sets.remove(&set);
    }
}

fn apply(objects: &mut Objects, set: vk::DescriptorSet, update: Update) {
    let Some(set) = objects.sets.get_mut(&set) else { return };
    if set.layout.0.get(&update.binding).is_some_and(|binding| binding.ty == vk::DescriptorType::STORAGE_IMAGE) {
        for value in &update.values {
            if let Written::Descriptor(Descriptor::Image { view, .. }) = value
                && let Some(image) = objects.images.get_mut(&view.image)
            {
                image.has_unseen_writes = true;
            }
        }
    }
    set.write(update);
}

/// # Safety
/// `info` is valid.
unsafe fn set_layout(objects: &Objects, info: &vk::DescriptorSetLayoutCreateInfo<'_>) -> SetLayout {
    use vk::DescriptorType as Type;
    // SAFETY: the caller's promise. Immutable samplers are read only for the two types that have them.
    unsafe {
        let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next);
        let flags = flags.map_or(&[][..], |flags| array(flags.p_binding_flags, flags.binding_count));
        let bindings = array(info.p_bindings, info.binding_count).iter().enumerate().map(|(index, binding)| {
            let has_samplers = matches!(binding.descriptor_type, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER);
            let samplers = array(binding.p_immutable_samplers, if has_samplers { binding.descriptor_count } else { 0 });
            let layout = LayoutBinding {
                ty: binding.descriptor_type,
                count: binding.descriptor_count,
                stages: binding.stage_flags & known_stages(),
                immutable_samplers: samplers
                    .iter()
                    .map(|sampler| objects.sampler_numbers.get(sampler).copied())
                    .collect(),
                is_partially_bound: flags
                    .get(index)
                    .is_some_and(|flags| flags.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)),
            };
            (binding.binding, layout)
        });
        SetLayout(bindings.collect())
    }
}

/// # Safety
/// `write` is valid.
pub unsafe fn written(objects: &Objects, write: &vk::WriteDescriptorSet<'_>) -> Update {
    // SAFETY: the caller's promise, by which the array that suits the type has a value for each descriptor.
    unsafe {
        let (data, stride): (*const c_void, _) = match Source::of(write.descriptor_type) {
            Source::Image => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
            Source::Buffer => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
            Source::BufferView => (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>()),
            Source::Bytes => {
                let block = find::<vk::WriteDescriptorSetInlineUniformBlock<'_>>(write.p_next);
                (block.map_or(std::ptr::null(), |block| block.p_data), 1)
            }
        };
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding: write.dst_binding,
            dst_array_element: write.dst_array_element,
            descriptor_count: write.descriptor_count,
            descriptor_type: write.descriptor_type,
            offset: 0,
            stride,
        };
        templated(objects, &entry, data)
    }
}

/// What a descriptor is written from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Image,
    Buffer,
    BufferView,
    Bytes,
}

impl Source {
    fn of(ty: vk::DescriptorType) -> Self {
        use vk::DescriptorType as Type;
        match ty {
            Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT => Self::Image,
            Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC => Self::Buffer,
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Self::BufferView,
            _ => Self::Bytes,
        }
    }
}

/// # Safety
/// `data` is null, or holds what `entry` says.
pub unsafe fn templated(objects: &Objects, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Update {
    let source = Source::of(entry.descriptor_type);
    let stride = if source == Source::Bytes { 1 } else { entry.stride };
    // SAFETY: the caller's promise. A template's data need not be aligned.
    let value = |index: usize| unsafe {
        let at = data.byte_add(entry.offset + index * stride);
        Written::Descriptor(match source {
            Source::Bytes => return Written::Byte(*at.cast()),
            Source::Image => {
                image(objects, entry.descriptor_type, at.cast::<vk::DescriptorImageInfo>().read_unaligned())
            }
            Source::Buffer => buffer(objects, at.cast::<vk::DescriptorBufferInfo>().read_unaligned()),
            Source::BufferView => match at.cast::<vk::BufferView>().read_unaligned() {
                view if view.is_null() => Descriptor::Null,
                view => objects.buffer_views.get(&view).cloned().unwrap_or(Descriptor::Unset),
            },
        })
    };
    let count = if data.is_null() { 0 } else { entry.descriptor_count as usize };
    Update { binding: entry.dst_binding, element: entry.dst_array_element, values: (0..count).map(value).collect() }
}

fn image(objects: &Objects, ty: vk::DescriptorType, info: vk::DescriptorImageInfo) -> Descriptor {
    let sampler = objects.sampler_numbers.get(&info.sampler).copied();
    match objects.views.get(&info.image_view) {
        _ if ty == vk::DescriptorType::SAMPLER => sampler.map_or(Descriptor::Unset, Descriptor::Sampler),
        _ if info.image_view.is_null() => Descriptor::Null,
        Some(view) => Descriptor::Image {
            view: view.clone(),
            sampler: sampler.filter(|_| ty == vk::DescriptorType::COMBINED_IMAGE_SAMPLER),
        },
        None => Descriptor::Unset,
    }
}

fn buffer(objects: &Objects, info: vk::DescriptorBufferInfo) -> Descriptor {
    if info.buffer.is_null() {
        return Descriptor::Null;
    }
    let from = objects.place(info.buffer, info.offset);
    Descriptor::Buffer { from, range: objects.size_from(from, info.range) }
}
