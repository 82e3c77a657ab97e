//! Makes set layouts, render passes and pipelines from a [`PipelinePlan`].

use std::ffi::CString;
use std::sync::Arc;

use ash::vk;

use super::GpuError;
use super::arena::Arena;
use super::device::Device;
use crate::plan::{Graphics, PassLayout, PipelinePlan, ProgramCode, stage_flag};
use crate::scene::StencilFace;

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
    let create = |module: &shaderproof_emitter::Module| {
        let raw = arena.module(&vk::ShaderModuleCreateInfo::default().code(&module.spirv))?;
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

fn stage_data(plan: &PipelinePlan, module: &shaderproof_emitter::Module) -> StageData {
    let (mut entries, mut constants) = (Vec::new(), Vec::new());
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
    let (raw, point) = match &plan.graphics {
        Some(graphics) => (create_graphics(arena, graphics, &stages, layout)?, vk::PipelineBindPoint::GRAPHICS),
        None => {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout);
            // SAFETY: `info` borrows all that it points to, and its handles are this arena's.
            let created =
                unsafe { arena.device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
            (
                arena.own("vkCreateComputePipelines", only(created), ash::Device::destroy_pipeline)?,
                vk::PipelineBindPoint::COMPUTE,
            )
        }
    };
    arena.device.name(raw, &plan.code.0.reflection.program);
    Ok(Pipeline { raw, point, layout, set_layouts })
}

fn only(created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> Result<vk::Pipeline, vk::Result> {
    created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result)
}

fn create_graphics(
    arena: &mut Arena,
    Graphics { state, conventions, attributes, pass, blends, viewports }: &Graphics,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline, GpuError> {
    let (bindings, attributes): (Vec<_>, Vec<_>) = (0..)
        .zip(attributes)
        .map(|(binding, attribute)| {
            let input_rate =
                if attribute.per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
            let (location, format) = (attribute.location.0, attribute.format.vk());
            (
                vk::VertexInputBindingDescription { binding, stride: attribute.stride, input_rate },
                vk::VertexInputAttributeDescription { location, binding, format, offset: 0 },
            )
        })
        .unzip();
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(state.topology)
        .primitive_restart_enable(state.primitive_restart);

    let mut origin = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
        .domain_origin(vk::TessellationDomainOrigin::LOWER_LEFT);
    let mut tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.patch_control_points);
    if conventions.lower_left_tessellation {
        tessellation = tessellation.push_next(&mut origin);
    }
    let mut clip = vk::PipelineViewportDepthClipControlCreateInfoEXT::default().negative_one_to_one(true);
    let mut viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(*viewports).scissor_count(*viewports);
    if conventions.negative_one_to_one_depth {
        viewport = viewport.push_next(&mut clip);
    }
    let bias = state.depth_bias.unwrap_or_default();
    let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
        .provoking_vertex_mode(vk::ProvokingVertexModeEXT::LAST_VERTEX);
    let mut raster = vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .rasterizer_discard_enable(state.rasterizer_discard)
        .polygon_mode(state.polygon_mode)
        .cull_mode(state.cull_mode)
        .front_face(state.front_face)
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(bias.constant)
        .depth_bias_clamp(bias.clamp)
        .depth_bias_slope_factor(bias.slope)
        .line_width(state.line_width);
    if conventions.last_provoking_vertex {
        raster = raster.push_next(&mut provoking);
    }
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(pass.samples))
        .alpha_to_coverage_enable(state.alpha_to_coverage);
    let [min_bound, max_bound] = state.depth_bounds.unwrap_or([0.0, 1.0]);
    let depth_stencil = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth_test)
        .depth_write_enable(state.depth_write)
        .depth_compare_op(state.depth_compare)
        .depth_bounds_test_enable(state.depth_bounds.is_some())
        .min_depth_bounds(min_bound)
        .max_depth_bounds(max_bound)
        .stencil_test_enable(state.stencil_test)
        .front(stencil(state.front))
        .back(stencil(state.back));
    let blends: Vec<_> = (blends.iter())
        .map(|(blend, mask)| vk::PipelineColorBlendAttachmentState {
            blend_enable: blend.enable.into(),
            src_color_blend_factor: blend.src_color,
            dst_color_blend_factor: blend.dst_color,
            color_blend_op: blend.color_op,
            src_alpha_blend_factor: blend.src_alpha,
            dst_alpha_blend_factor: blend.dst_alpha,
            alpha_blend_op: blend.alpha_op,
            color_write_mask: *mask,
        })
        .collect();
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .logic_op_enable(state.logic_op.is_some())
        .logic_op(state.logic_op.unwrap_or(vk::LogicOp::COPY))
        .attachments(&blends)
        .blend_constants(state.blend_constants);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);

    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        // Layouts play no part in render pass compatibility.
        .render_pass(create_render_pass(arena, pass, |_| vk::ImageLayout::GENERAL)?);
    if state.topology == vk::PrimitiveTopology::PATCH_LIST {
        info = info.tessellation_state(&tessellation);
    }
    // SAFETY: `info` borrows all that it points to, and its handles are this arena's.
    let created = unsafe { arena.device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    arena.own("vkCreateGraphicsPipelines", only(created), ash::Device::destroy_pipeline)
}

fn stencil(face: StencilFace) -> vk::StencilOpState {
    vk::StencilOpState {
        fail_op: face.fail,
        pass_op: face.pass,
        depth_fail_op: face.depth_fail,
        compare_op: face.compare,
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    }
}

/// A pass that loads and stores its attachments, which are in the order of
/// [`DrawCall::attachments`](crate::plan::DrawCall::attachments) and stay in the layout given for their index.
pub(super) fn create_render_pass(
    arena: &mut Arena,
    pass: &PassLayout,
    layout_of: impl Fn(usize) -> vk::ImageLayout,
) -> Result<vk::RenderPass, GpuError> {
    let mut attachments = Vec::new();
    let mut attach = |format: Option<crate::texel::Format>, samples: u32| {
        let Some(format) = format else { return vk::AttachmentReference::default().attachment(vk::ATTACHMENT_UNUSED) };
        let layout = layout_of(attachments.len());
        attachments.push(
            vk::AttachmentDescription::default()
                .format(format.vk())
                .samples(vk::SampleCountFlags::from_raw(samples))
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
                .stencil_load_op(vk::AttachmentLoadOp::LOAD)
                .stencil_store_op(vk::AttachmentStoreOp::STORE)
                .initial_layout(layout)
                .final_layout(layout),
        );
        vk::AttachmentReference { attachment: attachments.len() as u32 - 1, layout }
    };
    let colors: Vec<_> =
        pass.colors.iter().map(|color| attach(color.map(|(format, _)| format), pass.samples)).collect();
    let resolves: Vec<_> = pass
        .colors
        .iter()
        .map(|color| attach(color.and_then(|(format, resolved)| resolved.then_some(format)), 1))
        .collect();
    let depth_stencil = attach(pass.depth_stencil, pass.samples);
    let mut subpass = vk::SubpassDescription::default().color_attachments(&colors);
    if pass.colors.iter().flatten().any(|(_, resolved)| *resolved) {
        subpass = subpass.resolve_attachments(&resolves);
    }
    if pass.depth_stencil.is_some() {
        subpass = subpass.depth_stencil_attachment(&depth_stencil);
    }
    arena.render_pass(&vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&[subpass]))
}
