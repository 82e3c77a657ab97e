//! Makes modules, layouts and pipelines from a [`PipelinePlan`], and keeps them.

use std::ffi::CString;
use std::sync::Arc;

use ash::vk;

use super::arena::Arena;
use super::device::Device;
use super::ray_pipeline::{self, Tables};
use super::{GpuError, graphics};
use crate::plan::{PipelinePlan, PipelineSetup, ProgramCode, stage_flag};

/// The word of a module that bounds its ids.
const ID_BOUND: usize = 3;

/// Pipelines that outlive one run of a plan. Keep one to run many variations of a scene quickly.
#[derive(Default)]
pub struct PipelineCache {
    arena: Option<Arena>,
    modules: Vec<(ProgramCode, Vec<vk::ShaderModule>)>,
    pipelines: Vec<(PipelinePlan, Pipeline)>,
}

#[derive(Clone)]
pub(super) struct Pipeline {
    pub(super) raw: vk::Pipeline,
    pub(super) point: vk::PipelineBindPoint,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layouts: Vec<vk::DescriptorSetLayout>,
    /// Those of a ray-tracing pipeline.
    pub(super) tables: Option<Tables>,
}

impl PipelineCache {
    /// Finds or makes a pipeline. `shaders_valid` is asked once its modules are made.
    pub(super) fn get(
        &mut self,
        device: &Arc<Device>,
        plan: &PipelinePlan,
        shaders_valid: impl FnOnce() -> bool,
    ) -> Result<Pipeline, GpuError> {
        if self.arena.as_ref().is_some_and(|arena| !Arc::ptr_eq(&arena.device, device)) {
            *self = Self::default();
        }
        if let Some((_, pipeline)) = self.pipelines.iter().find(|(known, _)| known == plan) {
            return Ok(pipeline.clone());
        }
        let arena = self.arena.get_or_insert_with(|| Arena::new(device));
        let modules = match self.modules.iter().find(|(code, _)| *code == plan.code) {
            Some((_, modules)) => modules.clone(),
            None => {
                let modules = create_modules(arena, &plan.code)?;
                if !shaders_valid() {
                    return Err(GpuError::InvalidShader);
                }
                self.modules.push((plan.code.clone(), modules.clone()));
                modules
            }
        };
        let pipeline = create_pipeline(arena, plan, &modules)?;
        self.pipelines.push((plan.clone(), pipeline.clone()));
        Ok(pipeline)
    }
}

fn create_modules(arena: &mut Arena, ProgramCode(program): &ProgramCode) -> Result<Vec<vk::ShaderModule>, GpuError> {
    let create = |module: &crate::emitter::Module| {
        let mut code = crate::emitter::spirv::without_new_languages(&module.spirv);
        // NVIDIA's shader cache does not know of that extension, and would give back code that clamps depth.
        // An id that nothing uses makes this another module.
        if arena.device.has_unrestricted_depth {
            code.to_mut()[ID_BOUND] += 1;
        }
        let raw = arena.module(&vk::ShaderModuleCreateInfo::default().code(&code))?;
        arena.device.name(raw, &format!("{}.{}", program.reflection.program, module.stage.extension()));
        Ok(raw)
    };
    program.modules.iter().map(create).collect()
}

fn create_layout(
    arena: &mut Arena,
    plan: &PipelinePlan,
) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>), GpuError> {
    let mut set_layouts = Vec::new();
    for set in 0..plan.bindings.last().map_or(0, |last| last.set.0 + 1) {
        let bindings: Vec<_> = (plan.bindings.iter().filter(|binding| binding.set.0 == set))
            .map(|binding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.binding.0)
                    .descriptor_type(binding.ty)
                    .descriptor_count(binding.count)
                    .stage_flags(binding.stages)
            })
            .collect();
        set_layouts.push(arena.set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings))?);
    }
    let range = plan.push_range.map(|(stage_flags, size)| vk::PushConstantRange { stage_flags, offset: 0, size });
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(range.as_slice());
    Ok((arena.pipeline_layout(&info)?, set_layouts))
}

/// What the create info of one stage points to.
struct StageData {
    stage: vk::ShaderStageFlags,
    entry_point: CString,
    entries: Vec<vk::SpecializationMapEntry>,
    constants: Vec<u8>,
    flags: vk::PipelineShaderStageCreateFlags,
    subgroup_size: Option<u32>,
}

fn stage_data(plan: &PipelinePlan, module: &crate::emitter::Module) -> StageData {
    let mut entries = Vec::new();
    let mut constants = Vec::new();
    for (_, constant_id, bytes) in plan.constants.iter().filter(|(stage, ..)| *stage == module.stage) {
        entries.push(vk::SpecializationMapEntry {
            constant_id: *constant_id,
            offset: constants.len() as u32,
            size: bytes.len(),
        });
        constants.extend(bytes);
    }
    let subgroup = plan.subgroups.iter().find(|(stage, ..)| *stage == module.stage);
    StageData {
        stage: stage_flag(module.stage),
        entry_point: CString::new(module.entry_point.as_str()).unwrap_or_default(),
        entries,
        constants,
        flags: subgroup.map(|(_, flags, _)| *flags).unwrap_or_default(),
        subgroup_size: subgroup.and_then(|(.., size)| *size),
    }
}

fn create_pipeline(arena: &mut Arena, plan: &PipelinePlan, modules: &[vk::ShaderModule]) -> Result<Pipeline, GpuError> {
    let (layout, set_layouts) = create_layout(arena, plan)?;
    let data: Vec<_> = plan.code.0.modules.iter().map(|module| stage_data(plan, module)).collect();
    let mut chained: Vec<_> = (data.iter())
        .map(|data| {
            let size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            let constants = vk::SpecializationInfo::default().map_entries(&data.entries).data(&data.constants);
            (constants, data.subgroup_size.map(|required| size.required_subgroup_size(required)))
        })
        .collect();
    let mut stages = Vec::new();
    for ((data, module), (constants, size)) in data.iter().zip(modules).zip(&mut chained) {
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .flags(data.flags)
            .stage(data.stage)
            .module(*module)
            .name(&data.entry_point);
        if !data.entries.is_empty() {
            stage = stage.specialization_info(constants);
        }
        stages.push(match size {
            Some(size) => stage.push_next(size),
            None => stage,
        });
    }
    let mut tables = None;
    let (raw, point) = match &plan.setup {
        PipelineSetup::RayTracing(rays) => {
            let (raw, made) = ray_pipeline::create(arena, rays, &stages, layout)?;
            tables = Some(made);
            (raw, vk::PipelineBindPoint::RAY_TRACING_KHR)
        }
        PipelineSetup::Graphics(graphics) => {
            // Vulkan allows no fragment stage where nothing is rasterised.
            stages.retain(|stage| !graphics.state.rasterizer_discard || stage.stage != vk::ShaderStageFlags::FRAGMENT);
            (graphics::create(arena, graphics, &stages, layout)?, vk::PipelineBindPoint::GRAPHICS)
        }
        PipelineSetup::Compute => {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout);
            // SAFETY: `info` borrows all that it points to, and its handles are this arena's.
            let created =
                unsafe { arena.device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
            (arena.own_pipeline("vkCreateComputePipelines", created)?, vk::PipelineBindPoint::COMPUTE)
        }
    };
    arena.device.name(raw, &plan.code.0.reflection.program);
    Ok(Pipeline { raw, point, layout, set_layouts, tables })
}
