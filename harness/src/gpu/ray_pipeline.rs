//! Makes a ray-tracing pipeline and its shader binding tables.

use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType};

use super::arena::Arena;
use super::{GpuError, called};
use crate::plan::{RayPipeline, ShaderGroup};

/// The generation, miss, hit and callable tables.
pub(super) type Tables = [vk::StridedDeviceAddressRegionKHR; 4];

pub(super) fn create(
    arena: &mut Arena,
    plan: &RayPipeline,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
) -> Result<(vk::Pipeline, Tables), GpuError> {
    let groups: Vec<_> = plan.tables.iter().flatten().map(group_info).collect();
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(plan.depth)
        .layout(layout);
    // SAFETY: the planner asked for the extension. `info` borrows all that it points to, and its handles are this arena's.
    let created = unsafe {
        arena.device.rays().create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None)
    };
    let pipeline = arena.own_pipeline("vkCreateRayTracingPipelinesKHR", created)?;

    let size = arena.device.handles.size as usize;
    // SAFETY: the pipeline has this many groups, each with a handle of this size.
    let handles = unsafe {
        arena.device.rays().get_ray_tracing_shader_group_handles(pipeline, 0, groups.len() as u32, groups.len() * size)
    };
    let handles = handles.map_err(called("vkGetRayTracingShaderGroupHandlesKHR"))?;
    let mut handles = handles.chunks(size);
    let mut tables = Tables::default();
    for (table, records) in tables.iter_mut().zip(&plan.tables) {
        *table = upload(arena, handles.by_ref().take(records.len()))?;
    }
    Ok((pipeline, tables))
}

/// An empty table gets one null handle, which runs no shader.
fn upload<'h>(
    arena: &mut Arena,
    handles: impl Iterator<Item = &'h [u8]>,
) -> Result<vk::StridedDeviceAddressRegionKHR, GpuError> {
    let layout = arena.device.handles;
    let stride = layout.size.next_multiple_of(layout.alignment.max(1)) as usize;
    let mut bytes = Vec::new();
    for handle in handles {
        bytes.extend(handle);
        bytes.resize(bytes.len().next_multiple_of(stride), 0);
    }
    bytes.resize(bytes.len().max(stride), 0);
    let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR;
    let device_address = arena.aligned_data("shader binding table", &bytes, usage, layout.table_alignment.into())?;
    Ok(vk::StridedDeviceAddressRegionKHR { device_address, stride: stride as u64, size: bytes.len() as u64 })
}

fn group_info(group: &ShaderGroup) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let number = |module: Option<usize>| module.map_or(vk::SHADER_UNUSED_KHR, |index| index as u32);
    let (ty, general, hit) = match *group {
        ShaderGroup::General(module) => (GroupType::GENERAL, Some(module), Default::default()),
        ShaderGroup::Hit(hit) if hit.intersection.is_some() => (GroupType::PROCEDURAL_HIT_GROUP, None, hit),
        ShaderGroup::Hit(hit) => (GroupType::TRIANGLES_HIT_GROUP, None, hit),
    };
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(ty)
        .general_shader(number(general))
        .intersection_shader(number(hit.intersection))
        .any_hit_shader(number(hit.any_hit))
        .closest_hit_shader(number(hit.closest_hit))
}
