//! Works out what a scene needs of the device: what it states, and what its shaders and state imply.

use ash::vk::{self, DescriptorType as Ty};
use shaderproof_emitter::reflection::{Dialect, Reflection, ResourceKind, Stage, StageInterface};
use shaderproof_emitter::source::{Span, Spanned};
use shaderproof_emitter::{Module, Program};

use super::spirv_environment::{
    CAPABILITY_FEATURES, CAPABILITY_SUBGROUPS, CORE_SPIRV_EXTENSIONS, UNSUPPORTED_CAPABILITIES, vulkan_extensions,
};
use super::{DeviceCaps, Graphics, LayoutBinding, Plan, Planner, Result, feature_key, lacks, stage_flag};
use crate::scene::{ProgramId, Refusal, Requirement, SamplerState, Scene, Style, SubgroupSize};

impl Plan {
    /// Skips a scene for a requirement that it states, before any time goes on compiling it.
    pub fn check_requirements(scene: &Scene, caps: &DeviceCaps) -> Result<()> {
        scene.requirements.iter().try_for_each(|requirement| check(requirement, caps))
    }
}

fn check(Spanned { value: requirement, span }: &Spanned<Requirement>, caps: &DeviceCaps) -> Result<()> {
    let (has, what) = match requirement {
        Requirement::Feature(name) if !caps.known_features.contains(&feature_key(name)) => {
            return Err(Refusal::Unsupported(span.error(format!("shaderproof cannot enable the feature {name}"))));
        }
        Requirement::Feature(name) => (caps.has_feature(name), format!("the feature {name}")),
        Requirement::Property(name) => (caps.properties.contains(&feature_key(name)), format!("the property {name}")),
        Requirement::DeviceExtension(name) => (caps.extensions.contains(name), format!("the extension {name}")),
        Requirement::InstanceExtension(name) => {
            (caps.instance_extensions.contains(name), format!("the instance extension {name}"))
        }
        &Requirement::ApiVersion(version) => (
            caps.api_version >= version,
            format!(
                "Vulkan {}.{}.{}",
                vk::api_version_major(version),
                vk::api_version_minor(version),
                vk::api_version_patch(version)
            ),
        ),
        &Requirement::SubgroupOperations(flags) => (
            caps.subgroup_operations.contains(flags),
            format!("the subgroup operations {:?}", flags & !caps.subgroup_operations),
        ),
        &Requirement::SubgroupStages(flags) => (
            caps.subgroup_stages.contains(flags),
            format!("subgroup operations in the stages {:?}", flags & !caps.subgroup_stages),
        ),
    };
    if has { Ok(()) } else { Err(lacks(span, what)) }
}

impl Planner<'_> {
    pub(super) fn require(&mut self, requirement: &Spanned<Requirement>) -> Result<()> {
        check(requirement, self.caps)?;
        match &requirement.value {
            Requirement::Feature(name) => self.enable(name),
            Requirement::DeviceExtension(name) => drop(self.plan.device.extensions.insert(name.clone())),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn require_feature(&mut self, span: &Span, name: &str) -> Result<()> {
        self.require(&span.with(Requirement::Feature(name.into())))
    }

    /// Enables a feature if the device has it, for a need that cannot be shown for certain.
    fn enable(&mut self, name: &str) {
        self.plan.device.features.extend(self.caps.features.get(&feature_key(name)).cloned());
    }

    /// Skips the scene if it needs more of something than the device's limit.
    pub(super) fn within(&self, span: &Span, what: &str, needed: u32, most: u32) -> Result<()> {
        if needed <= most { Ok(()) } else { Err(lacks(span, format!("room for {needed} {what}: its limit is {most}"))) }
    }

    /// OpenGL packs varyings tightly, and Vulkan gives each whole locations, so a GL program may not fit.
    fn require_varyings(&self, span: &Span, reflection: &Reflection) -> Result<()> {
        let limits = &self.caps.limits;
        let stages = reflection.stages.iter().filter(|_| reflection.dialect == Dialect::Gl);
        for StageInterface { stage, inputs, outputs, .. } in stages {
            let (most_in, most_out) = match stage {
                Stage::Vertex => (u32::MAX, limits.max_vertex_output_components),
                Stage::TessellationControl => (
                    limits.max_tessellation_control_per_vertex_input_components,
                    limits.max_tessellation_control_per_vertex_output_components,
                ),
                Stage::TessellationEvaluation => (
                    limits.max_tessellation_evaluation_input_components,
                    limits.max_tessellation_evaluation_output_components,
                ),
                Stage::Geometry => (limits.max_geometry_input_components, limits.max_geometry_output_components),
                Stage::Fragment | Stage::Compute => (limits.max_fragment_input_components, u32::MAX),
            };
            for (side, variables, most) in [("input", inputs, most_in), ("output", outputs, most_out)] {
                let locations = variables.iter().map(|found| found.location.0 + found.ty.locations()).max();
                // Built-ins count too: the position, and the levels and coordinates of tessellation.
                let built_ins = match stage {
                    Stage::Fragment | Stage::Compute => 0,
                    Stage::Vertex | Stage::Geometry => 4,
                    Stage::TessellationControl | Stage::TessellationEvaluation => 10,
                };
                let needed = 4 * locations.unwrap_or(0) + built_ins;
                self.within(span, &format!("{stage} {side} components"), needed, most)?;
            }
        }
        Ok(())
    }

    pub(super) fn require_for_program(&mut self, span: &Span, program: &Program) -> Result<()> {
        program.modules.iter().try_for_each(|module| self.require_for_module(span, module))?;
        self.require_varyings(span, &program.reflection)?;
        for resource in &program.reflection.resources {
            let (is_storage, indexing) = match resource.kind {
                ResourceKind::UniformBuffer(_) => (false, "shaderUniformBufferArrayDynamicIndexing"),
                ResourceKind::StorageBuffer { .. } => (true, "shaderStorageBufferArrayDynamicIndexing"),
                ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. } => {
                    (true, "shaderStorageImageArrayDynamicIndexing")
                }
                _ => (false, "shaderSampledImageArrayDynamicIndexing"),
            };
            // No capability gives away an atomic exchange of floats, which OpenGL has in core.
            let format = resource.kind.image().and_then(|image| image.format.as_deref());
            if is_storage
                && self.scene.style != Style::VulkanScript
                && format.is_some_and(|name| name.eq_ignore_ascii_case("R32_SFLOAT"))
            {
                self.enable("shaderImageFloat32Atomics");
            }
            if !resource.array.is_empty() {
                self.enable(indexing);
            }
            for stage in resource.stages.iter().filter(|stage| is_storage && **stage != Stage::Compute) {
                self.enable(if *stage == Stage::Fragment {
                    "fragmentStoresAndAtomics"
                } else {
                    "vertexPipelineStoresAndAtomics"
                });
            }
        }
        Ok(())
    }

    fn require_for_module(&mut self, span: &Span, Module { stage, needs, .. }: &Module) -> Result<()> {
        let minor = vk::api_version_minor(self.caps.api_version);
        match needs.version.minor {
            4 if minor < 2 => self.require(&span.with(Requirement::DeviceExtension("VK_KHR_spirv_1_4".into())))?,
            version @ 5.. if minor < u32::from(version) - 3 => return Err(lacks(span, format!("SPIR-V 1.{version}"))),
            _ => {}
        }
        for capability in &needs.capabilities {
            if UNSUPPORTED_CAPABILITIES.contains(&capability.as_str()) {
                return Err(Refusal::Unsupported(
                    span.error(format!("shaderproof cannot run shaders with the {capability} capability")),
                ));
            }
            if let Some((_, features)) = CAPABILITY_FEATURES.iter().find(|(name, _)| name == capability) {
                features.iter().for_each(|feature| self.enable(feature));
                if !features.iter().any(|feature| self.caps.has_feature(feature)) {
                    return Err(lacks(span, format!("the feature {}, which the {stage} shader needs", features[0])));
                }
            }
            if let Some((_, operations)) = CAPABILITY_SUBGROUPS.iter().find(|(name, _)| name == capability) {
                self.require(&span.with(Requirement::SubgroupOperations(*operations)))?;
                self.require(&span.with(Requirement::SubgroupStages(stage_flag(*stage))))?;
                self.enable("shaderSubgroupExtendedTypes");
            }
        }
        for extension in &needs.extensions {
            if CORE_SPIRV_EXTENSIONS.iter().all(|(name, since)| name != extension || minor < *since) {
                let offered = vulkan_extensions(extension).into_iter().find(|name| self.caps.extensions.contains(name));
                let offered =
                    offered.ok_or_else(|| lacks(span, format!("{extension}, which the {stage} shader needs")))?;
                self.plan.device.extensions.insert(offered);
            }
        }
        if needs.built_ins.iter().any(|name| name == "PointSize") && self.scene.style != Style::VulkanScript {
            self.enable("largePoints");
        }
        if needs.execution_modes.iter().any(|name| name == "LocalSizeId") {
            self.require_feature(span, "maintenance4")?;
        }
        // SPIR-V 1.6 has these in core, with no extension to give them away.
        if needs.version.minor >= 6 {
            self.enable("shaderTerminateInvocation");
        }
        Ok(())
    }

    pub(super) fn require_for_state(
        &mut self,
        span: &Span,
        Graphics { state, conventions, blends, viewports, .. }: &Graphics,
    ) -> Result<()> {
        use vk::PrimitiveTopology as Topology;
        let blending = || blends.iter().map(|(blend, _)| blend).filter(|blend| blend.enable);
        let mut factors =
            blending().flat_map(|blend| [blend.src_color, blend.dst_color, blend.src_alpha, blend.dst_alpha]);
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
        for (needed, feature) in [
            (conventions.negative_one_to_one_depth, "depthClipControl"),
            (conventions.last_provoking_vertex, "provokingVertexLast"),
            (blends.windows(2).any(|pair| pair[0] != pair[1]), "independentBlend"),
            (factors.any(|factor| factor >= vk::BlendFactor::SRC1_COLOR), "dualSrcBlend"),
            (*viewports > 1, "multiViewport"),
            (state.depth_clamp, "depthClamp"),
            (state.depth_bounds.is_some(), "depthBounds"),
            (state.depth_bias.is_some_and(|bias| bias.clamp != 0.0), "depthBiasClamp"),
            (state.polygon_mode != vk::PolygonMode::FILL, "fillModeNonSolid"),
            (state.line_width != 1.0, "wideLines"),
            (state.logic_op.is_some(), "logicOp"),
            (has_adjacency, "geometryShader"),
            (state.primitive_restart && is_list, "primitiveTopologyListRestart"),
            (state.primitive_restart && state.topology == Topology::PATCH_LIST, "primitiveTopologyPatchListRestart"),
            (
                state.topology == Topology::TRIANGLE_FAN && self.caps.extensions.contains("VK_KHR_portability_subset"),
                "triangleFans",
            ),
        ] {
            if needed {
                self.require_feature(span, feature)?;
            }
        }
        if blending().any(|blend| blend.color_op > vk::BlendOp::MAX) {
            self.require(&span.with(Requirement::DeviceExtension("VK_EXT_blend_operation_advanced".into())))?;
        }
        if state.topology == Topology::PATCH_LIST {
            self.within(
                span,
                "control points in a patch",
                state.patch_control_points,
                self.caps.limits.max_tessellation_patch_size,
            )?;
        }
        Ok(())
    }

    /// Returns the sampler, once the device is known to have what it uses.
    pub(super) fn require_for_sampler(&mut self, span: &Span, state: SamplerState) -> Result<SamplerState> {
        if let Some(anisotropy) = state.anisotropy {
            self.require_feature(span, "samplerAnisotropy")?;
            self.within(
                span,
                "anisotropic samples",
                anisotropy as u32,
                self.caps.limits.max_sampler_anisotropy as u32,
            )?;
        }
        if state.custom_border.is_some() {
            self.require_feature(span, "customBorderColors")?;
            self.require_feature(span, "customBorderColorWithoutFormat")?;
        }
        if state.address.contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE) {
            self.require(&span.with(Requirement::DeviceExtension("VK_KHR_sampler_mirror_clamp_to_edge".into())))?;
        }
        Ok(state)
    }

    pub(super) fn require_for_layout(&self, span: &Span, bindings: &[LayoutBinding]) -> Result<()> {
        let limits = &self.caps.limits;
        self.within(
            span,
            "descriptor sets",
            bindings.last().map_or(0, |last| last.set.0.saturating_add(1)),
            limits.max_bound_descriptor_sets,
        )?;
        for (what, types, most) in per_stage_limits(limits) {
            for stage in Stage::ALL {
                let counted = bindings
                    .iter()
                    .filter(|binding| types.contains(&binding.ty) && binding.stages.contains(stage_flag(stage)));
                self.within(span, what, counted.fold(0, |sum, binding| binding.count.saturating_add(sum)), most)?;
            }
        }
        Ok(())
    }

    pub(super) fn subgroups(
        &mut self,
        id: ProgramId,
    ) -> Result<Vec<(Stage, vk::PipelineShaderStageCreateFlags, Option<u32>)>> {
        use vk::PipelineShaderStageCreateFlags as Flags;
        let (Spanned { value: shaders, span }, [least, most]) = (&self.scene.programs[id.0], self.caps.subgroup_sizes);
        let mut planned = Vec::new();
        for (stage, control) in &shaders.subgroups {
            self.require_feature(span, "subgroupSizeControl")?;
            let mut flags = if control.varying_size { Flags::ALLOW_VARYING_SUBGROUP_SIZE } else { Flags::empty() };
            if control.fully_populated {
                self.require_feature(span, "computeFullSubgroups")?;
                flags |= Flags::REQUIRE_FULL_SUBGROUPS;
            }
            let size = control.required_size.map(|size| match size {
                SubgroupSize::Min => least,
                SubgroupSize::Max => most,
                SubgroupSize::Exactly(size) => size,
            });
            if let Some(size) = size.filter(|size| {
                !(least..=most).contains(size) || !self.caps.sized_subgroup_stages.contains(stage_flag(*stage))
            }) {
                return Err(lacks(span, format!("a required subgroup size of {size} in the {stage} stage")));
            }
            planned.push((*stage, flags, size));
        }
        Ok(planned)
    }
}

/// Each limit on the descriptors of one stage: what it counts, of which types, and its value.
pub fn per_stage_limits(limits: &vk::PhysicalDeviceLimits) -> [(&'static str, &'static [Ty], u32); 5] {
    [
        ("samplers in a stage", &[Ty::SAMPLER, Ty::COMBINED_IMAGE_SAMPLER], limits.max_per_stage_descriptor_samplers),
        (
            "uniform blocks in a stage",
            &[Ty::UNIFORM_BUFFER, Ty::UNIFORM_BUFFER_DYNAMIC],
            limits.max_per_stage_descriptor_uniform_buffers,
        ),
        (
            "storage blocks in a stage",
            &[Ty::STORAGE_BUFFER, Ty::STORAGE_BUFFER_DYNAMIC],
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        (
            "textures in a stage",
            &[Ty::SAMPLED_IMAGE, Ty::COMBINED_IMAGE_SAMPLER, Ty::UNIFORM_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "storage images in a stage",
            &[Ty::STORAGE_IMAGE, Ty::STORAGE_TEXEL_BUFFER],
            limits.max_per_stage_descriptor_storage_images,
        ),
    ]
}
