//! Shader modules and pipelines.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::Allocator;
use super::dynamic::{equations, viewport};
use crate::ffi::{array, find, is_true, string};
use crate::format::{Blend, Stage, State, StencilFace, Vk, module_words};
use crate::track::commands::grown;
use crate::track::dynamic::{FixedFunctions, VertexBinding};
use crate::track::pipelines::{Module, Pipeline};
use crate::track::{Objects, finite, rect};

hooks! { |device, tracked|
    fn vkCreateShaderModule(
        handle: vk::Device,
        info: *const vk::ShaderModuleCreateInfo<'_>,
        allocator: Allocator,
        module: *mut vk::ShaderModule
    ) -> vk::Result => {
        tracked.objects.modules.insert(*module, module_of(&*info));
    }
    fn vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: Allocator) => {
        tracked.objects.modules.remove(&module);
    }
    fn vkCreateGraphicsPipelines(
        handle: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo<'_>,
        allocator: Allocator,
        pipelines: *mut vk::Pipeline
    ) -> vk::Result => {
        for (info, &pipeline) in
            array(infos, count).iter().zip(array(pipelines, count)).filter(|(_, pipeline)| !pipeline.is_null())
        {
            let described = graphics(&mut tracked.objects, info);
            tracked.objects.pipelines.insert(pipeline, Arc::new(described));
        }
    }
    fn vkCreateComputePipelines(
        handle: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo<'_>,
        allocator: Allocator,
        pipelines: *mut vk::Pipeline
    ) -> vk::Result => {
        for (info, &pipeline) in
            array(infos, count).iter().zip(array(pipelines, count)).filter(|(_, pipeline)| !pipeline.is_null())
        {
            let described = programmed(&mut tracked.objects, &[info.stage], info.layout);
            tracked.objects.pipelines.insert(pipeline, Arc::new(described));
        }
    }
    fn vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Allocator) => {
        tracked.objects.pipelines.remove(&pipeline);
    }
}

/// # Safety
/// `info` is valid.
unsafe fn module_of(info: &vk::ShaderModuleCreateInfo<'_>) -> Arc<Module> {
    // SAFETY: the caller's promise. The code is read as bytes, since programs do pass it unaligned.
    let bytes = unsafe { array(info.p_code.cast::<u8>(), info.code_size as u32) };
    Arc::new(Module { words: module_words(bytes), name: Default::default() })
}

/// A pipeline with no fixed-function state.
///
/// # Safety
/// `stages` are valid.
unsafe fn programmed(
    objects: &mut Objects,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Pipeline {
    use vk::PipelineShaderStageCreateFlags as Flags;
    // SAFETY: the caller's promise.
    let stage = |info: &vk::PipelineShaderStageCreateInfo<'_>| unsafe {
        let inline = || find::<vk::ShaderModuleCreateInfo<'_>>(info.p_next).map(|info| module_of(info));
        let module = objects.modules.get(&info.module).cloned().or_else(inline)?;
        let mut constants = Vec::new();
        if let Some(specialization) = info.p_specialization_info.as_ref() {
            let data = array(specialization.p_data.cast::<u8>(), specialization.data_size as u32);
            for entry in array(specialization.p_map_entries, specialization.map_entry_count) {
                constants.push((entry.constant_id, data.get(entry.offset as usize..)?.get(..entry.size)?.to_vec()));
            }
        }
        let size = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'_>>(info.p_next);
        let stage = Stage {
            stage: Vk(info.stage),
            shader: 0,
            entry: string(info.p_name),
            constants,
            subgroup_size: size.map(|size| size.required_subgroup_size),
            full_subgroups: info.flags.contains(Flags::REQUIRE_FULL_SUBGROUPS),
            varying_subgroups: info.flags.contains(Flags::ALLOW_VARYING_SUBGROUP_SIZE),
        };
        Some((stage, module))
    };
    let mut described: Vec<_> = stages.iter().filter_map(stage).collect();
    described.sort_by_key(|(stage, _)| stage.stage);
    Pipeline {
        serial: objects.new_serial(),
        unrecordable: (described.len() != stages.len())
            .then_some("a pipeline whose shader module or constants are invalid"),
        stages: described,
        layout: objects.pipeline_layouts.get(&layout).cloned().unwrap_or_default(),
        ..Pipeline::default()
    }
}

/// # Safety
/// `info` is valid.
unsafe fn graphics(objects: &mut Objects, info: &vk::GraphicsPipelineCreateInfo<'_>) -> Pipeline {
    use vk::DynamicState as Dynamic;
    // SAFETY: the caller's promise. Vulkan ignores several of these pointers in some cases, and they may then
    // dangle. Each is followed only where it is not ignored.
    unsafe {
        let stages = array(info.p_stages, info.stage_count);
        let dynamic = info
            .p_dynamic_state
            .as_ref()
            .map_or(&[][..], |info| array(info.p_dynamic_states, info.dynamic_state_count));
        let mut fixed = FixedFunctions::default();
        let state = &mut fixed.state;
        state.samples = 1;
        if let Some(assembly) = info.p_input_assembly_state.as_ref() {
            state.topology = Vk(assembly.topology);
            state.primitive_restart = is_true(assembly.primitive_restart_enable);
        }
        if stages.iter().any(|stage| stage.stage == vk::ShaderStageFlags::TESSELLATION_CONTROL)
            && let Some(tessellation) = info.p_tessellation_state.as_ref()
        {
            state.patch_control_points = tessellation.patch_control_points;
            let origin = find::<vk::PipelineTessellationDomainOriginStateCreateInfo<'_>>(tessellation.p_next);
            state.lower_left_domain =
                origin.is_some_and(|origin| origin.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
        }
        if let Some(rasterization) = info.p_rasterization_state.as_ref() {
            read_rasterization(state, rasterization);
        }
        if !state.rasterizer_discard || dynamic.contains(&Dynamic::RASTERIZER_DISCARD_ENABLE) {
            let [has_colors, has_depth_stencil] = attachments(objects, info);
            if let Some(viewports) = info.p_viewport_state.as_ref() {
                read_viewports(state, viewports, dynamic);
            }
            if let Some(multisample) = info.p_multisample_state.as_ref() {
                read_multisample(state, multisample, dynamic);
            }
            if has_depth_stencil && let Some(tests) = info.p_depth_stencil_state.as_ref() {
                read_tests(state, tests);
            }
            if has_colors && let Some(blending) = info.p_color_blend_state.as_ref() {
                read_blending(&mut fixed, blending, dynamic);
            }
        }
        if !dynamic.contains(&Dynamic::VERTEX_INPUT_EXT)
            && let Some(input) = info.p_vertex_input_state.as_ref()
        {
            read_vertex_input(&mut fixed, input);
        }
        Pipeline { fixed, dynamic: dynamic.to_vec(), ..programmed(objects, stages, info.layout) }
    }
}

/// Whether the pipeline draws to colour attachments, and to depth or stencil.
///
/// # Safety
/// `info` is valid.
unsafe fn attachments(objects: &Objects, info: &vk::GraphicsPipelineCreateInfo<'_>) -> [bool; 2] {
    if let Some(render_pass) = objects.render_passes.get(&info.render_pass) {
        let subpass = render_pass.subpasses.get(info.subpass as usize);
        return subpass.map_or([false; 2], |subpass| {
            [subpass.colors.iter().any(Option::is_some), subpass.depth_stencil.is_some()]
        });
    }
    // SAFETY: the caller's promise.
    unsafe { find::<vk::PipelineRenderingCreateInfo<'_>>(info.p_next) }.map_or([false; 2], |rendering| {
        let formats = [rendering.depth_attachment_format, rendering.stencil_attachment_format];
        [rendering.color_attachment_count > 0, formats != [vk::Format::UNDEFINED; 2]]
    })
}

/// # Safety
/// `info` is valid.
unsafe fn read_rasterization(state: &mut State, info: &vk::PipelineRasterizationStateCreateInfo<'_>) {
    state.depth_clamp = is_true(info.depth_clamp_enable);
    state.rasterizer_discard = is_true(info.rasterizer_discard_enable);
    state.polygon_mode = Vk(info.polygon_mode);
    state.cull_mode = Vk(info.cull_mode);
    state.front_face = Vk(info.front_face);
    state.depth_bias = is_true(info.depth_bias_enable);
    state.bias = [info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor].map(finite);
    state.line_width = finite(info.line_width);
    // SAFETY: the caller's promise.
    unsafe {
        let clip = find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'_>>(info.p_next);
        state.depth_clip = clip.map(|clip| is_true(clip.depth_clip_enable));
        let provoking = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'_>>(info.p_next);
        state.last_provoking_vertex =
            provoking.is_some_and(|info| info.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
        if let Some(lines) = find::<vk::PipelineRasterizationLineStateCreateInfoKHR<'_>>(info.p_next) {
            state.line_mode = Vk(lines.line_rasterization_mode);
            state.line_stipple = is_true(lines.stippled_line_enable);
            state.stipple = [lines.line_stipple_factor, lines.line_stipple_pattern.into()];
        }
    }
}

/// # Safety
/// `info` is valid in a pipeline with this `dynamic` state.
unsafe fn read_viewports(
    state: &mut State,
    info: &vk::PipelineViewportStateCreateInfo<'_>,
    dynamic: &[vk::DynamicState],
) {
    let is_static = |parts: [vk::DynamicState; 2]| !parts.iter().any(|part| dynamic.contains(part));
    state.viewports = vec![[0.0; 6]; info.viewport_count as usize];
    state.scissors = vec![[0; 4]; info.scissor_count as usize];
    // SAFETY: the caller's promise.
    unsafe {
        if is_static([vk::DynamicState::VIEWPORT, vk::DynamicState::VIEWPORT_WITH_COUNT]) {
            state.viewports = array(info.p_viewports, info.viewport_count).iter().map(viewport).collect();
        }
        if is_static([vk::DynamicState::SCISSOR, vk::DynamicState::SCISSOR_WITH_COUNT]) {
            state.scissors = array(info.p_scissors, info.scissor_count).iter().map(rect).collect();
        }
        let control = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT<'_>>(info.p_next);
        state.depth_from_minus_one = control.is_some_and(|control| is_true(control.negative_one_to_one));
    }
}

/// # Safety
/// `info` is valid in a pipeline with this `dynamic` state.
unsafe fn read_multisample(
    state: &mut State,
    info: &vk::PipelineMultisampleStateCreateInfo<'_>,
    dynamic: &[vk::DynamicState],
) {
    state.samples = info.rasterization_samples.as_raw();
    state.min_sample_shading = is_true(info.sample_shading_enable).then(|| finite(info.min_sample_shading));
    state.alpha_to_coverage = is_true(info.alpha_to_coverage_enable);
    state.alpha_to_one = is_true(info.alpha_to_one_enable);
    if !dynamic.contains(&vk::DynamicState::SAMPLE_MASK_EXT) {
        // SAFETY: the caller's promise.
        state.masked_samples = unsafe { info.p_sample_mask.as_ref() }.map_or(0, |mask| !mask);
    }
}

fn read_tests(state: &mut State, info: &vk::PipelineDepthStencilStateCreateInfo<'_>) {
    state.depth_test = is_true(info.depth_test_enable);
    state.depth_write = is_true(info.depth_write_enable);
    state.depth_compare = Vk(info.depth_compare_op);
    state.depth_bounds_test = is_true(info.depth_bounds_test_enable);
    state.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds].map(finite);
    state.stencil_test = is_true(info.stencil_test_enable);
    state.stencil = [info.front, info.back].map(|face| StencilFace {
        fail: Vk(face.fail_op),
        pass: Vk(face.pass_op),
        depth_fail: Vk(face.depth_fail_op),
        compare: Vk(face.compare_op),
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    });
}

/// # Safety
/// `info` is valid in a pipeline with this `dynamic` state.
unsafe fn read_blending(
    fixed: &mut FixedFunctions,
    info: &vk::PipelineColorBlendStateCreateInfo<'_>,
    dynamic: &[vk::DynamicState],
) {
    use vk::DynamicState as Dynamic;
    fixed.state.logic = is_true(info.logic_op_enable);
    fixed.state.logic_op = Vk(info.logic_op);
    fixed.state.blend_constants = info.blend_constants.map(finite);
    let parts = [Dynamic::COLOR_BLEND_ENABLE_EXT, Dynamic::COLOR_BLEND_EQUATION_EXT, Dynamic::COLOR_WRITE_MASK_EXT];
    let count = if parts.iter().all(|part| dynamic.contains(part)) { 0 } else { info.attachment_count };
    // SAFETY: the caller's promise.
    for blend in unsafe { array(info.p_attachments, count) } {
        let [color, alpha] = equations(&vk::ColorBlendEquationEXT {
            src_color_blend_factor: blend.src_color_blend_factor,
            dst_color_blend_factor: blend.dst_color_blend_factor,
            color_blend_op: blend.color_blend_op,
            src_alpha_blend_factor: blend.src_alpha_blend_factor,
            dst_alpha_blend_factor: blend.dst_alpha_blend_factor,
            alpha_blend_op: blend.alpha_blend_op,
        });
        let write_mask = Vk(blend.color_write_mask & vk::ColorComponentFlags::RGBA);
        fixed.state.blends.push(Blend { write_mask, enable: is_true(blend.blend_enable), color, alpha });
    }
    // SAFETY: the caller's promise.
    unsafe {
        if !dynamic.contains(&Dynamic::COLOR_WRITE_ENABLE_EXT)
            && let Some(writes) = find::<vk::PipelineColorWriteCreateInfoEXT<'_>>(info.p_next)
        {
            fixed.unwritten_colors =
                array(writes.p_color_write_enables, writes.attachment_count).iter().map(|&on| !is_true(on)).collect();
        }
    }
}

/// # Safety
/// `info` is valid.
unsafe fn read_vertex_input(fixed: &mut FixedFunctions, info: &vk::PipelineVertexInputStateCreateInfo<'_>) {
    // SAFETY: the caller's promise.
    unsafe {
        fixed.attributes =
            array(info.p_vertex_attribute_descriptions, info.vertex_attribute_description_count).to_vec();
        for binding in array(info.p_vertex_binding_descriptions, info.vertex_binding_description_count) {
            let divisor = (binding.input_rate == vk::VertexInputRate::INSTANCE).then_some(1);
            *grown(&mut fixed.bindings, binding.binding) = VertexBinding { stride: binding.stride, divisor };
        }
        if let Some(info) = find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_>>(info.p_next) {
            for given in array(info.p_vertex_binding_divisors, info.vertex_binding_divisor_count) {
                grown(&mut fixed.bindings, given.binding).divisor = Some(given.divisor);
            }
        }
    }
}
