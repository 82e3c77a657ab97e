//! Works out what fixed-function state and samplers need of the device.

use ash::vk::{self, BlendFactor, BlendOp, PrimitiveTopology as Topology};

use super::Need;
use super::Needs;
use crate::emitter::reflection::{Reflection, Stage};
use crate::emitter::source::Span;
use crate::plan::{Feature, Graphics, Property, Result, lacks};
use crate::scene::SamplerState;

/// The advanced blend operations that every device with the extension has.
fn is_common(op: BlendOp) -> bool {
    (BlendOp::MULTIPLY_EXT..=BlendOp::EXCLUSION_EXT).contains(&op)
        || (BlendOp::HSL_HUE_EXT..=BlendOp::HSL_LUMINOSITY_EXT).contains(&op)
}

impl Needs<'_> {
    pub(in crate::plan) fn require_for_state(&mut self, span: &Span, graphics: &Graphics) -> Result<()> {
        let Graphics { state, conventions, viewports, .. } = graphics;
        let is_list = matches!(
            state.topology,
            Topology::POINT_LIST
                | Topology::LINE_LIST
                | Topology::TRIANGLE_LIST
                | Topology::LINE_LIST_WITH_ADJACENCY
                | Topology::TRIANGLE_LIST_WITH_ADJACENCY
        );
        let has_adjacency =
            (Topology::LINE_LIST_WITH_ADJACENCY..=Topology::TRIANGLE_STRIP_WITH_ADJACENCY).contains(&state.topology);
        let is_patches = state.topology == Topology::PATCH_LIST;
        let features = [
            (conventions.negative_one_to_one_depth, Feature::DepthClipControl),
            (conventions.last_provoking_vertex, Feature::ProvokingVertexLast),
            (*viewports > 1, Feature::MultiViewport),
            (state.depth_clamp, Feature::DepthClamp),
            (state.depth_clip.is_some(), Feature::DepthClipEnable),
            (state.alpha_to_one, Feature::AlphaToOne),
            (state.min_sample_shading.is_some(), Feature::SampleRateShading),
            (state.depth_bounds.is_some(), Feature::DepthBounds),
            (state.depth_bias.is_some_and(|bias| bias.clamp != 0.0), Feature::DepthBiasClamp),
            (state.polygon_mode != vk::PolygonMode::FILL, Feature::FillModeNonSolid),
            (state.line_width != 1.0, Feature::WideLines),
            (state.logic_op.is_some(), Feature::LogicOp),
            (has_adjacency, Feature::GeometryShader),
            (state.primitive_restart && is_list, Feature::PrimitiveTopologyListRestart),
            (state.primitive_restart && is_patches, Feature::PrimitiveTopologyPatchListRestart),
        ];
        self.require_features(span, &features)?;
        let [plain, stippled] = match state.line_mode {
            vk::LineRasterizationModeKHR::BRESENHAM => [Feature::BresenhamLines, Feature::StippledBresenhamLines],
            vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH => [Feature::SmoothLines, Feature::StippledSmoothLines],
            _ => [Feature::RectangularLines, Feature::StippledRectangularLines],
        };
        let has_mode = state.line_mode != vk::LineRasterizationModeKHR::DEFAULT;
        self.require_features(span, &[(has_mode, plain), (state.line_stipple.is_some(), stippled)])?;
        let tests_both_faces = state.stencil_test && state.cull_mode == vk::CullModeFlags::NONE;
        let of_subset = [
            (state.topology == Topology::TRIANGLE_FAN, Feature::TriangleFans),
            (state.polygon_mode == vk::PolygonMode::POINT && !state.rasterizer_discard, Feature::PointPolygons),
            (tests_both_faces && state.front.reference != state.back.reference, Feature::SeparateStencilMaskRef),
        ];
        self.require_of_subset(span, &of_subset)?;
        let limits = &self.caps.limits;
        if is_patches {
            let most = limits.max_tessellation_patch_size;
            self.within(span, "control points in a patch", state.patch_control_points, most)?;
        }
        // A device would clamp the width without a word.
        self.within(span, "pixels across a line", state.line_width, limits.line_width_range[1].max(1.0))?;
        self.require_for_blends(span, graphics)
    }

    fn require_for_blends(&mut self, span: &Span, Graphics { blends, .. }: &Graphics) -> Result<()> {
        let blending = || blends.iter().map(|(blend, _)| blend).filter(|blend| blend.enable);
        let has_second_source = blending().any(|blend| blend.reads_second_source());
        let differ = blends.windows(2).any(|pair| pair[0] != pair[1]);
        self.require_features(
            span,
            &[(differ, Feature::IndependentBlend), (has_second_source, Feature::DualSrcBlend)],
        )?;
        if has_second_source {
            let written = blends.iter().rposition(|(_, mask)| !mask.is_empty()).map_or(0, |last| last as u32 + 1);
            let most = self.caps.limits.max_fragment_dual_src_attachments;
            self.within(span, "targets with dual-source blending", written, most)?;
        }
        let takes_constant_alpha = (blending().flat_map(|blend| [blend.src_color, blend.dst_color]))
            .any(|factor| matches!(factor, BlendFactor::CONSTANT_ALPHA | BlendFactor::ONE_MINUS_CONSTANT_ALPHA));
        self.require_of_subset(span, &[(takes_constant_alpha, Feature::ConstantAlphaColorBlendFactors)])?;

        for op in blending().map(|blend| blend.color_op).filter(|op| *op > BlendOp::MAX) {
            self.require_extension(span, "VK_EXT_blend_operation_advanced")?;
            // Without it, primitives that overlap give an undefined colour.
            self.require_feature(span, Feature::AdvancedBlendCoherentOperations)?;
            let most = self.caps.advanced_blend_targets;
            self.within(span, "targets with advanced blending", blends.len() as u32, most)?;
            if !is_common(op) {
                self.need(span, Need::Property(Property::AdvancedBlendAllOperations))?;
            }
        }
        Ok(())
    }

    pub(in crate::plan) fn require_multiview(
        &mut self,
        span: &Span,
        views: u32,
        reflection: &Reflection,
    ) -> Result<()> {
        let has = |stage| reflection.stage(stage).is_some();
        let features = [
            (true, Feature::Multiview),
            (has(Stage::Geometry), Feature::MultiviewGeometryShader),
            (has(Stage::TessellationEvaluation), Feature::MultiviewTessellationShader),
            (has(Stage::Mesh), Feature::MultiviewMeshShader),
        ];
        self.require_features(span, &features)?;
        if has(Stage::Mesh) {
            self.within(span, "views of a mesh shader", views, self.caps.meshes.max_mesh_multiview_view_count)?;
        }
        self.within(span, "views", views, self.caps.most_views.min(u32::BITS))
    }

    pub(in crate::plan) fn require_for_viewport(&self, span: &Span, viewport: &vk::Viewport) -> Result<()> {
        let limits = &self.caps.limits;
        let vk::Viewport { x, y, width, height, .. } = *viewport;
        for (size, most) in [width, height.abs()].into_iter().zip(limits.max_viewport_dimensions) {
            self.within(span, "pixels along a viewport", size, most as f32)?;
        }
        let [least, most] = limits.viewport_bounds_range;
        match [x, y, x + width, y + height].into_iter().find(|edge| *edge < least || *edge > most) {
            Some(edge) => Err(lacks(span, format!("viewports that reach {edge}: its range is {least} to {most}"))),
            None => Ok(()),
        }
    }

    pub(in crate::plan) fn require_for_sampler(&mut self, span: &Span, state: &SamplerState) -> Result<()> {
        let features = [
            (state.anisotropy.is_some(), Feature::SamplerAnisotropy),
            (state.non_seamless, Feature::NonSeamlessCubeMap),
            (state.custom_border.is_some(), Feature::CustomBorderColors),
            (state.custom_border.is_some(), Feature::CustomBorderColorWithoutFormat),
        ];
        self.require_features(span, &features)?;
        let of_subset = [
            (state.lod_bias != 0.0, Feature::SamplerMipLodBias),
            (state.compare.is_some(), Feature::MutableComparisonSamplers),
        ];
        self.require_of_subset(span, &of_subset)?;
        if state.reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE {
            self.require_extension(span, "VK_EXT_sampler_filter_minmax")?;
        }
        if state.address.contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE) {
            self.require_extension(span, "VK_KHR_sampler_mirror_clamp_to_edge")?;
        }
        let limits = &self.caps.limits;
        self.within(span, "anisotropic samples", state.anisotropy.unwrap_or(0.0), limits.max_sampler_anisotropy)?;
        self.within(span, "levels of LOD bias", state.lod_bias.abs(), limits.max_sampler_lod_bias)
    }
}
