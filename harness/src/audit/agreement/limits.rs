//! Holds a program against the device's limits, and against those that every device must reach.

use ash::vk;

use crate::audit::sheet::{Key, Sheet};
use crate::audit::subject::{Side, Subject};
use crate::emitter::reflection::ResourceKind;
use crate::plan::{component_limits, per_stage_limits};
use crate::resolve::{MAX_BINDING, descriptor_type};

/// From the table "Required Limits" of Vulkan 1.0.
fn guaranteed() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_uniform_buffer_range: 16384,
        max_storage_buffer_range: 1 << 27,
        max_push_constants_size: 128,
        max_bound_descriptor_sets: 4,
        max_per_stage_descriptor_samplers: 16,
        max_per_stage_descriptor_uniform_buffers: 12,
        max_per_stage_descriptor_storage_buffers: 4,
        max_per_stage_descriptor_sampled_images: 16,
        max_per_stage_descriptor_storage_images: 4,
        max_vertex_input_attributes: 16,
        max_vertex_output_components: 64,
        max_tessellation_control_per_vertex_input_components: 64,
        max_tessellation_control_per_vertex_output_components: 64,
        max_tessellation_evaluation_input_components: 64,
        max_tessellation_evaluation_output_components: 64,
        max_geometry_input_components: 64,
        max_geometry_output_components: 64,
        max_fragment_input_components: 64,
        max_color_attachments: 4,
        ..Default::default()
    }
}

pub(in crate::audit) fn locations(side: Side, limits: &vk::PhysicalDeviceLimits) -> u32 {
    match side {
        Side::In(stage) => component_limits(stage, limits)[0] / 4,
        Side::Out(stage) => component_limits(stage, limits)[1] / 4,
    }
}

pub(super) fn check(subject: &Subject, device: &vk::PhysicalDeviceLimits, sheet: &mut Sheet) {
    for (index, entry) in subject.claimed.iter().enumerate().filter(|(_, own)| own.resource.binding.0 > MAX_BINDING) {
        let item = sheet.item(Key::Entry(index, None));
        let binding = entry.resource.binding;
        sheet.is_past_limits = true;
        sheet.fault(&[&item], format!("the binding {binding} of `{}` is past the limit of {MAX_BINDING}", item.name));
    }
    let guaranteed = &guaranteed();
    let mut need = |key: Key, needed: u32, what: &str, limit: &dyn Fn(&vk::PhysicalDeviceLimits) -> u32| {
        let item = sheet.item(key);
        let most = limit(device);
        let least = limit(guaranteed);
        let needs = format!("with `{}` the program needs {needed} {what}", item.name);
        if needed > most {
            sheet.is_past_limits = true;
            sheet.fault(&[&item], format!("{needs}, and this device has {most}"));
        } else if needed > least {
            sheet.warn(&[&item], format!("{needs}, and Vulkan guarantees only {least}"));
        }
    };
    let entries = || (0..).map(|index| Key::Entry(index, None)).zip(&subject.claimed);
    for (key, entry) in entries() {
        let size = entry.resource.kind.block().map_or(0, |block| block.size);
        match entry.resource.kind {
            _ if entry.at.is_none() => need(key, size, "bytes of push constants", &|it| it.max_push_constants_size),
            ResourceKind::UniformBuffer(_) => {
                need(key, size, "bytes in a uniform block", &|it| it.max_uniform_buffer_range)
            }
            _ => need(key, size, "bytes in a storage block", &|it| it.max_storage_buffer_range),
        }
    }
    if let Some((key, (set, _))) = entries().filter_map(|(key, entry)| Some((key, entry.at?))).max_by_key(|(_, at)| *at)
    {
        need(key, set.0.saturating_add(1), "descriptor sets", &|it| it.max_bound_descriptor_sets);
    }
    for stage in subject.program.modules.iter().map(|module| module.stage) {
        for (index, (what, types, _)) in per_stage_limits(device).into_iter().enumerate() {
            let counted: std::collections::BTreeMap<_, _> = entries()
                .filter(|(_, entry)| entry.resource.stages.contains(&stage))
                .filter(|(_, entry)| types.contains(&descriptor_type(&entry.resource.kind)))
                .filter_map(|(key, entry)| Some((entry.at?, (entry.resource.count(), key))))
                .collect();
            let total = counted.values().fold(0, |sum, (count, _)| count.saturating_add(sum));
            if let Some((_, key)) = counted.values().max() {
                need(*key, total, what, &|it| per_stage_limits(it)[index].2);
            }
        }
        for side in [Side::In(stage), Side::Out(stage)] {
            let variables = side.variables(subject.claim()).iter().enumerate().filter(|(_, variable)| !variable.patch);
            let ends = variables.map(|(index, own)| (own.location.0.saturating_add(own.ty.locations()), index));
            if let Some((end, index)) = ends.max() {
                need(Key::Port(side, index), end, &format!("{} locations", side.noun()), &|it| locations(side, it));
            }
        }
    }
}
