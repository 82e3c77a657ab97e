//! Works out what a program's modules need of the device.

use ash::vk;

use super::spirv_environment::{
    CAPABILITY_FEATURES, CAPABILITY_SUBGROUPS, EXTENSIONS, FLOAT_CONTROLS, LAYER_EXTENSION, UNSUPPORTED_CAPABILITIES,
};
use crate::emitter::reflection::{Access, Resource, ResourceKind, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::emitter::{Module, ModuleNeeds, Program};
use crate::plan::{Planner, Result, lacks, stage_flag};
use crate::scene::{ProgramId, Refusal, Requirement, Strictness, SubgroupSize};

impl Planner<'_> {
    pub(in crate::plan) fn require_for_program(&mut self, span: &Span, program: &Program) -> Result<()> {
        for module in &program.modules {
            self.require_version(span, module)?;
            self.require_capabilities(span, module)?;
            self.require_spirv_extensions(span, module)?;
            self.require_modes(span, module)?;
        }
        self.require_varyings(span, &program.reflection)?;
        program.reflection.resources.iter().try_for_each(|resource| self.require_for_resource(span, resource))
    }

    fn require_for_resource(&mut self, span: &Span, resource: &Resource) -> Result<()> {
        let (is_storage, indexing) = match resource.kind {
            ResourceKind::UniformBuffer(_) => (false, "shaderUniformBufferArrayDynamicIndexing"),
            ResourceKind::StorageBuffer { .. } => (true, "shaderStorageBufferArrayDynamicIndexing"),
            ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. } => {
                (true, "shaderStorageImageArrayDynamicIndexing")
            }
            _ => (false, "shaderSampledImageArrayDynamicIndexing"),
        };
        if !resource.array.is_empty() {
            self.enable(indexing);
        }
        // No capability gives away an atomic exchange of floats, which OpenGL has in core.
        let format = resource.kind.image().and_then(|image| image.format.as_deref());
        if is_storage
            && self.scene.rules.strictness != Strictness::Trusting
            && format.is_some_and(|name| name.eq_ignore_ascii_case("R32_SFLOAT"))
        {
            self.enable("shaderImageFloat32Atomics");
        }
        for stage in resource.stages.iter().filter(|stage| is_storage && **stage != Stage::Compute) {
            let stores =
                if *stage == Stage::Fragment { "fragmentStoresAndAtomics" } else { "vertexPipelineStoresAndAtomics" };
            match resource.used && resource.kind.access() != Access::Read {
                true => self.require_feature(span, stores)?,
                false => self.enable(stores),
            }
        }
        Ok(())
    }

    fn require_version(&mut self, span: &Span, Module { needs, .. }: &Module) -> Result<()> {
        let minor = vk::api_version_minor(self.caps.api_version);
        match needs.version.minor {
            4 if minor < 2 => self.require_extension(span, "VK_KHR_spirv_1_4")?,
            version @ 5.. if minor < u32::from(version) - 3 => return Err(lacks(span, format!("SPIR-V 1.{version}"))),
            // It has this in core, with no extension to give it away.
            6.. => self.enable("shaderTerminateInvocation"),
            _ => {}
        }
        Ok(())
    }

    fn require_capabilities(&mut self, span: &Span, Module { stage, needs, .. }: &Module) -> Result<()> {
        for capability in needs.capabilities.iter().map(String::as_str) {
            if UNSUPPORTED_CAPABILITIES.contains(&capability) {
                let message = format!("shaderproof cannot run shaders with the {capability} capability");
                return Err(Refusal::Unsupported(span.error(message)));
            }
            if let Some((_, features)) = CAPABILITY_FEATURES.iter().find(|(name, _)| *name == capability) {
                features.iter().for_each(|feature| self.enable(feature));
                if !features.iter().any(|feature| self.caps.has_feature(feature)) {
                    return Err(lacks(span, format!("the feature {}, which the {stage} shader needs", features[0])));
                }
            }
            if let Some((_, operations)) = CAPABILITY_SUBGROUPS.iter().find(|(name, _)| *name == capability) {
                self.require(&span.with(Requirement::SubgroupOperations(*operations)))?;
                self.require(&span.with(Requirement::SubgroupStages(stage_flag(*stage))))?;
                self.enable("shaderSubgroupExtendedTypes");
            }
            match capability {
                "GroupNonUniformQuad" if !matches!(stage, Stage::Fragment | Stage::Compute) => {
                    self.require(&span.with(Requirement::Property("quadOperationsInAllStages".into())))?
                }
                "ShaderLayer" | "ShaderViewportIndex" => self.require_extension(span, LAYER_EXTENSION)?,
                "InterpolationFunction" => {
                    self.require_of_subset(span, &[(true, "shaderSampleRateInterpolationFunctions")])?
                }
                _ => {}
            }
        }
        if needs.built_ins.iter().any(|name| name == "PointSize") && self.scene.rules.strictness != Strictness::Trusting
        {
            self.enable("largePoints");
        }
        Ok(())
    }

    fn require_spirv_extensions(&mut self, span: &Span, Module { stage, needs, .. }: &Module) -> Result<()> {
        for name in &needs.extensions {
            let lacked = || format!("{name}, which the {stage} shader needs");
            let Some(&(_, extension, core)) = EXTENSIONS.iter().find(|(known, ..)| known == name) else {
                return Err(Refusal::Unsupported(span.error(format!("shaderproof cannot enable {}", lacked()))));
            };
            if core.is_some_and(|minor| minor <= vk::api_version_minor(self.caps.api_version)) {
                // Alone among those in core, it has a feature and no capability.
                if name == "SPV_KHR_terminate_invocation" {
                    self.enable("shaderTerminateInvocation");
                }
            } else {
                self.require_extension(span, extension).map_err(|_| lacks(span, lacked()))?;
            }
        }
        Ok(())
    }

    fn require_modes(&mut self, span: &Span, Module { stage, needs, .. }: &Module) -> Result<()> {
        let has = |mode: &str| needs.execution_modes.iter().any(|own| own == mode);
        self.require_features(span, &[(has("LocalSizeId"), "maintenance4")])?;
        let of_subset = [(has("Isolines"), "tessellationIsolines"), (has("PointMode"), "tessellationPointMode")];
        self.require_of_subset(span, &of_subset)?;
        let limits = &self.caps.limits;
        for (mode, operand) in &needs.mode_operands {
            let (what, most) = match (mode.as_str(), stage) {
                ("OutputVertices", Stage::Geometry) => {
                    ("vertices from a geometry shader", limits.max_geometry_output_vertices)
                }
                ("OutputVertices", _) => ("control points in a patch", limits.max_tessellation_patch_size),
                ("Invocations", _) => ("invocations of a geometry shader", limits.max_geometry_shader_invocations),
                (mode, _) if FLOAT_CONTROLS.contains(&mode) => {
                    self.require(&span.with(Requirement::Property(format!("shader{mode}Float{operand}"))))?;
                    continue;
                }
                _ => continue,
            };
            self.within(span, what, *operand, most)?;
        }
        Ok(())
    }

    pub(in crate::plan) fn require_workgroup(&self, span: &Span, needs: &ModuleNeeds) -> Result<()> {
        let limits = &self.caps.limits;
        for (size, most) in needs.workgroup_size.iter().zip(limits.max_compute_work_group_size) {
            self.within(span, "invocations along an axis of a workgroup", *size, most)?;
        }
        let invocations = needs.workgroup_size.iter().fold(1, |product, size| size.saturating_mul(product));
        self.within(span, "invocations in a workgroup", invocations, limits.max_compute_work_group_invocations)?;
        self.within(span, "bytes of shared memory", needs.shared_bytes, limits.max_compute_shared_memory_size.into())
    }

    pub(in crate::plan) fn subgroups(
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
