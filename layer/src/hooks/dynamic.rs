//! The commands that set dynamic state.

use ash::vk::{self, Bool32};

use crate::ffi::{array, is_true};
use crate::format::{Equation, StencilFace, Vk};
use crate::track::commands::{CommandBuffer, grown};
use crate::track::dynamic::VertexBinding;
use crate::track::{finite, rect};

commands! { |buffer, objects|
    fn vkCmdSetViewport(first: u32, count: u32, viewports: *const vk::Viewport) {
        for (index, given) in (first..).zip(array(viewports, count)) {
            *grown(&mut buffer.dynamic().state.viewports, index) = viewport(given);
        }
    }
    fn vkCmdSetScissor(first: u32, count: u32, scissors: *const vk::Rect2D) {
        for (index, given) in (first..).zip(array(scissors, count)) {
            *grown(&mut buffer.dynamic().state.scissors, index) = rect(given);
        }
    }
    fn vkCmdSetLineWidth(width: f32) {
        buffer.dynamic().state.line_width = finite(width);
    }
    fn vkCmdSetDepthBias(constant: f32, clamp: f32, slope: f32) {
        buffer.dynamic().state.bias = [constant, clamp, slope].map(finite);
    }
    fn vkCmdSetBlendConstants(constants: *const [f32; 4]) {
        buffer.dynamic().state.blend_constants = (*constants).map(finite);
    }
    fn vkCmdSetDepthBounds(least: f32, greatest: f32) {
        buffer.dynamic().state.depth_bounds = [least, greatest].map(finite);
    }
    fn vkCmdSetStencilCompareMask(faces: vk::StencilFaceFlags, mask: u32) {
        stencil(buffer, faces).for_each(|face| face.compare_mask = mask);
    }
    fn vkCmdSetStencilWriteMask(faces: vk::StencilFaceFlags, mask: u32) {
        stencil(buffer, faces).for_each(|face| face.write_mask = mask);
    }
    fn vkCmdSetStencilReference(faces: vk::StencilFaceFlags, reference: u32) {
        stencil(buffer, faces).for_each(|face| face.reference = reference);
    }

    fn vkCmdSetViewportWithCount | vkCmdSetViewportWithCountEXT(count: u32, viewports: *const vk::Viewport) {
        buffer.dynamic().state.viewports = array(viewports, count).iter().map(viewport).collect();
    }
    fn vkCmdSetScissorWithCount | vkCmdSetScissorWithCountEXT(count: u32, scissors: *const vk::Rect2D) {
        buffer.dynamic().state.scissors = array(scissors, count).iter().map(rect).collect();
    }
    fn vkCmdSetCullMode | vkCmdSetCullModeEXT(mode: vk::CullModeFlags) {
        buffer.dynamic().state.cull_mode = Vk(mode);
    }
    fn vkCmdSetFrontFace | vkCmdSetFrontFaceEXT(face: vk::FrontFace) {
        buffer.dynamic().state.front_face = Vk(face);
    }
    fn vkCmdSetPrimitiveTopology | vkCmdSetPrimitiveTopologyEXT(topology: vk::PrimitiveTopology) {
        buffer.dynamic().state.topology = Vk(topology);
    }
    fn vkCmdSetDepthTestEnable | vkCmdSetDepthTestEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_test = is_true(enable);
    }
    fn vkCmdSetDepthWriteEnable | vkCmdSetDepthWriteEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_write = is_true(enable);
    }
    fn vkCmdSetDepthCompareOp | vkCmdSetDepthCompareOpEXT(compare: vk::CompareOp) {
        buffer.dynamic().state.depth_compare = Vk(compare);
    }
    fn vkCmdSetDepthBoundsTestEnable | vkCmdSetDepthBoundsTestEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_bounds_test = is_true(enable);
    }
    fn vkCmdSetStencilTestEnable | vkCmdSetStencilTestEnableEXT(enable: Bool32) {
        buffer.dynamic().state.stencil_test = is_true(enable);
    }
    fn vkCmdSetStencilOp | vkCmdSetStencilOpEXT(
        faces: vk::StencilFaceFlags,
        fail: vk::StencilOp,
        pass: vk::StencilOp,
        depth_fail: vk::StencilOp,
        compare: vk::CompareOp
    ) {
        for face in stencil(buffer, faces) {
            *face = StencilFace {
                fail: Vk(fail),
                pass: Vk(pass),
                depth_fail: Vk(depth_fail),
                compare: Vk(compare),
                ..*face
            };
        }
    }

    fn vkCmdSetRasterizerDiscardEnable | vkCmdSetRasterizerDiscardEnableEXT(enable: Bool32) {
        buffer.dynamic().state.rasterizer_discard = is_true(enable);
    }
    fn vkCmdSetDepthBiasEnable | vkCmdSetDepthBiasEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_bias = is_true(enable);
    }
    fn vkCmdSetPrimitiveRestartEnable | vkCmdSetPrimitiveRestartEnableEXT(enable: Bool32) {
        buffer.dynamic().state.primitive_restart = is_true(enable);
    }
    fn vkCmdSetPatchControlPointsEXT(points: u32) {
        buffer.dynamic().state.patch_control_points = points;
    }
    fn vkCmdSetLogicOpEXT(op: vk::LogicOp) {
        buffer.dynamic().state.logic_op = Vk(op);
    }

    fn vkCmdSetTessellationDomainOriginEXT(origin: vk::TessellationDomainOrigin) {
        buffer.dynamic().state.lower_left_domain = origin == vk::TessellationDomainOrigin::LOWER_LEFT;
    }
    fn vkCmdSetDepthClampEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_clamp = is_true(enable);
    }
    fn vkCmdSetPolygonModeEXT(mode: vk::PolygonMode) {
        buffer.dynamic().state.polygon_mode = Vk(mode);
    }
    fn vkCmdSetRasterizationSamplesEXT(samples: vk::SampleCountFlags) {
        buffer.dynamic().state.samples = samples.as_raw();
    }
    fn vkCmdSetSampleMaskEXT(samples: vk::SampleCountFlags, mask: *const u32) {
        buffer.dynamic().state.masked_samples = mask.as_ref().map_or(0, |mask| !mask);
    }
    fn vkCmdSetAlphaToCoverageEnableEXT(enable: Bool32) {
        buffer.dynamic().state.alpha_to_coverage = is_true(enable);
    }
    fn vkCmdSetAlphaToOneEnableEXT(enable: Bool32) {
        buffer.dynamic().state.alpha_to_one = is_true(enable);
    }
    fn vkCmdSetLogicOpEnableEXT(enable: Bool32) {
        buffer.dynamic().state.logic = is_true(enable);
    }
    fn vkCmdSetColorBlendEnableEXT(first: u32, count: u32, enables: *const Bool32) {
        for (location, &enable) in (first..).zip(array(enables, count)) {
            grown(&mut buffer.dynamic().state.blends, location).enable = is_true(enable);
        }
    }
    fn vkCmdSetColorBlendEquationEXT(first: u32, count: u32, given: *const vk::ColorBlendEquationEXT) {
        for (location, given) in (first..).zip(array(given, count)) {
            let blend = grown(&mut buffer.dynamic().state.blends, location);
            [blend.color, blend.alpha] = equations(given);
        }
    }
    fn vkCmdSetColorWriteMaskEXT(first: u32, count: u32, masks: *const vk::ColorComponentFlags) {
        for (location, &mask) in (first..).zip(array(masks, count)) {
            grown(&mut buffer.dynamic().state.blends, location).write_mask = Vk(mask & vk::ColorComponentFlags::RGBA);
        }
    }
    fn vkCmdSetDepthClipEnableEXT(enable: Bool32) {
        buffer.dynamic().state.depth_clip = Some(is_true(enable));
    }
    fn vkCmdSetProvokingVertexModeEXT(mode: vk::ProvokingVertexModeEXT) {
        buffer.dynamic().state.last_provoking_vertex = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
    }
    fn vkCmdSetLineRasterizationModeEXT(mode: vk::LineRasterizationModeKHR) {
        buffer.dynamic().state.line_mode = Vk(mode);
    }
    fn vkCmdSetLineStippleEnableEXT(enable: Bool32) {
        buffer.dynamic().state.line_stipple = is_true(enable);
    }
    fn vkCmdSetDepthClipNegativeOneToOneEXT(enable: Bool32) {
        buffer.dynamic().state.depth_from_minus_one = is_true(enable);
    }

    fn vkCmdSetLineStippleKHR | vkCmdSetLineStippleEXT(factor: u32, pattern: u16) {
        buffer.dynamic().state.stipple = [factor, pattern.into()];
    }
    fn vkCmdSetColorWriteEnableEXT(count: u32, enables: *const Bool32) {
        buffer.dynamic().unwritten_colors = array(enables, count).iter().map(|&enable| !is_true(enable)).collect();
    }
    fn vkCmdSetVertexInputEXT(
        binding_count: u32,
        bindings: *const vk::VertexInputBindingDescription2EXT<'_>,
        attribute_count: u32,
        attributes: *const vk::VertexInputAttributeDescription2EXT<'_>
    ) {
        let dynamic = buffer.dynamic();
        for binding in array(bindings, binding_count) {
            let divisor = (binding.input_rate == vk::VertexInputRate::INSTANCE).then_some(binding.divisor);
            *grown(&mut dynamic.bindings, binding.binding) = VertexBinding { stride: binding.stride, divisor };
        }
        dynamic.attributes.clear();
        for &vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. } in
            array(attributes, attribute_count)
        {
            dynamic.attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
        }
    }
}

fn stencil(buffer: &mut CommandBuffer, faces: vk::StencilFaceFlags) -> impl Iterator<Item = &mut StencilFace> {
    let all = buffer.dynamic().state.stencil.iter_mut().zip([vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK]);
    all.filter(move |(_, flag)| faces.contains(*flag)).map(|(face, _)| face)
}

pub fn viewport(viewport: &vk::Viewport) -> [f32; 6] {
    [viewport.x, viewport.y, viewport.width, viewport.height, viewport.min_depth, viewport.max_depth].map(finite)
}

/// Those of colour and of alpha.
pub fn equations(given: &vk::ColorBlendEquationEXT) -> [Equation; 2] {
    let equation = |source, destination, op| Equation { source: Vk(source), destination: Vk(destination), op: Vk(op) };
    [
        equation(given.src_color_blend_factor, given.dst_color_blend_factor, given.color_blend_op),
        equation(given.src_alpha_blend_factor, given.dst_alpha_blend_factor, given.alpha_blend_op),
    ]
}
