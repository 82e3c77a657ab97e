//! Turns a plan's fixed-function state into a graphics pipeline, and its attachments into a render pass.

use ash::vk;

use super::GpuError;
use super::arena::Arena;
use crate::plan::{Attribute, Graphics, PassLayout};
use crate::scene::{Blend, PipelineState, StencilFace};

pub(super) fn create(
    arena: &mut Arena,
    Graphics { state, conventions, attributes, pass, blends, viewports, bresenham_lines }: &Graphics,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline, GpuError> {
    let divisors: Vec<_> = (0..).zip(attributes).filter_map(vertex_divisor).collect();
    let (bindings, attributes): (Vec<_>, Vec<_>) = (0..).zip(attributes).map(vertex_attribute).unzip();
    let mut vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let mut steps = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default().vertex_binding_divisors(&divisors);
    if !divisors.is_empty() {
        vertex_input = vertex_input.push_next(&mut steps);
    }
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
    let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
        .provoking_vertex_mode(vk::ProvokingVertexModeEXT::LAST_VERTEX);
    let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
        .line_rasterization_mode(vk::LineRasterizationModeEXT::BRESENHAM);
    let mut raster = rasterization(state);
    if *bresenham_lines {
        raster = raster.push_next(&mut lines);
    }
    if conventions.last_provoking_vertex {
        raster = raster.push_next(&mut provoking);
    }
    let mut depth_clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default()
        .depth_clip_enable(state.depth_clip == Some(true));
    if state.depth_clip.is_some() {
        raster = raster.push_next(&mut depth_clip);
    }
    let (factor, pattern) = state.line_stipple.unwrap_or_default();
    let mut lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
        .line_rasterization_mode(state.line_mode)
        .stippled_line_enable(state.line_stipple.is_some())
        .line_stipple_factor(factor)
        .line_stipple_pattern(pattern);
    if state.line_mode != vk::LineRasterizationModeKHR::DEFAULT || state.line_stipple.is_some() {
        raster = raster.push_next(&mut lines);
    }
    // The second word is of samples 32 to 63.
    let sample_mask = [state.sample_mask, !0];
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(pass.samples))
        .sample_shading_enable(state.min_sample_shading.is_some())
        .min_sample_shading(state.min_sample_shading.unwrap_or(0.0))
        .sample_mask(&sample_mask)
        .alpha_to_one_enable(state.alpha_to_one)
        .alpha_to_coverage_enable(state.alpha_to_coverage);
    let depth_stencil = depth_stencil(state);
    let blends: Vec<_> = blends.iter().map(blend_attachment).collect();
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
    arena.own_pipeline("vkCreateGraphicsPipelines", created)
}

fn vertex_attribute(
    (binding, attribute): (u32, &Attribute),
) -> (vk::VertexInputBindingDescription, vk::VertexInputAttributeDescription) {
    let Attribute { location, format, stride, divisor } = *attribute;
    let input_rate = if divisor.is_some() { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
    (
        vk::VertexInputBindingDescription { binding, stride, input_rate },
        vk::VertexInputAttributeDescription { location: location.0, binding, format: format.vk(), offset: 0 },
    )
}

/// Only one that is not 1 need be stated.
fn vertex_divisor((binding, attribute): (u32, &Attribute)) -> Option<vk::VertexInputBindingDivisorDescriptionKHR> {
    let divisor = attribute.divisor.filter(|&divisor| divisor != 1)?;
    Some(vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor })
}

fn rasterization<'a>(state: &PipelineState) -> vk::PipelineRasterizationStateCreateInfo<'a> {
    let bias = state.depth_bias.unwrap_or_default();
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .rasterizer_discard_enable(state.rasterizer_discard)
        .polygon_mode(state.polygon_mode)
        .cull_mode(state.cull_mode)
        .front_face(state.front_face)
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(bias.constant)
        .depth_bias_clamp(bias.clamp)
        .depth_bias_slope_factor(bias.slope)
        .line_width(state.line_width)
}

fn blend_attachment((blend, mask): &(Blend, vk::ColorComponentFlags)) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState {
        blend_enable: blend.enable.into(),
        src_color_blend_factor: blend.src_color,
        dst_color_blend_factor: blend.dst_color,
        color_blend_op: blend.color_op,
        src_alpha_blend_factor: blend.src_alpha,
        dst_alpha_blend_factor: blend.dst_alpha,
        alpha_blend_op: blend.alpha_op,
        color_write_mask: *mask,
    }
}

fn depth_stencil<'a>(state: &PipelineState) -> vk::PipelineDepthStencilStateCreateInfo<'a> {
    let [min_bound, max_bound] = state.depth_bounds.unwrap_or([0.0, 1.0]);
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth_test)
        .depth_write_enable(state.depth_write)
        .depth_compare_op(state.depth_compare)
        .depth_bounds_test_enable(state.depth_bounds.is_some())
        .min_depth_bounds(min_bound)
        .max_depth_bounds(max_bound)
        .stencil_test_enable(state.stencil_test)
        .front(stencil(state.front))
        .back(stencil(state.back))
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
    let inputs: Vec<_> = pass
        .inputs
        .iter()
        .map(|input| attach(input.map(|(format, _)| format), input.map_or(1, |(_, samples)| samples)))
        .collect();
    let mut subpass = vk::SubpassDescription::default().color_attachments(&colors).input_attachments(&inputs);
    if pass.colors.iter().flatten().any(|(_, resolved)| *resolved) {
        subpass = subpass.resolve_attachments(&resolves);
    }
    if pass.depth_stencil.is_some() {
        subpass = subpass.depth_stencil_attachment(&depth_stencil);
    }
    let subpasses = [subpass];
    let mut info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(pass.view_mask.as_slice());
    if pass.view_mask.is_some() {
        info = info.push_next(&mut multiview);
    }
    arena.render_pass(&info)
}
