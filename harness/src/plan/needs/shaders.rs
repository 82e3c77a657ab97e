//! Works out what a program's modules need of the device.

use ash::vk;

use super::Need;
use super::Needs;
use super::atomics;
use super::spirv_environment::{
    EXTENSIONS, UNSUPPORTED_CAPABILITIES, companions_of, feature_of, float_control_of, subgroup_operations_of,
};
use crate::emitter::reflection::{Access, Resource, ResourceKind, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::emitter::spirv::{BuiltIn, Capability, ExecutionMode};
use crate::emitter::{BlockRules, Mode, Module, Program};
use crate::plan::registry::LAYER_EXTENSION;
use crate::plan::{Feature, Property, Result, lacks, stage_flag};
use crate::scene::{Refusal, Shaders, Strictness, SubgroupSize};

impl Needs<'_> {
    pub(in crate::plan) fn require_for_program(&mut self, span: &Span, program: &Program) -> Result<()> {
        for module in &program.modules {
            self.require_capabilities(span, module)?;
            self.require_version(span, module)?;
            self.require_spirv_extensions(span, module)?;
            self.require_modes(span, module)?;
            self.require_for_code(span, module)?;
        }
        self.require_varyings(span, program)?;
        program.reflection.resources.iter().try_for_each(|resource| self.require_for_resource(span, resource))
    }

    fn require_for_resource(&mut self, span: &Span, resource: &Resource) -> Result<()> {
        let (is_storage, indexing) = match resource.kind {
            ResourceKind::AccelerationStructure => return self.require_structures(span),
            ResourceKind::UniformBuffer(_) => (false, Feature::ShaderUniformBufferArrayDynamicIndexing),
            ResourceKind::StorageBuffer { .. } => (true, Feature::ShaderStorageBufferArrayDynamicIndexing),
            ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. } => {
                (true, Feature::ShaderStorageImageArrayDynamicIndexing)
            }
            _ => (false, Feature::ShaderSampledImageArrayDynamicIndexing),
        };
        if !resource.array.is_empty() {
            self.enable(indexing);
        }
        for stage in resource.stages.iter().filter(|stage| is_storage && stage.in_opengl() && **stage != Stage::Compute)
        {
            let stores = if *stage == Stage::Fragment {
                Feature::FragmentStoresAndAtomics
            } else {
                Feature::VertexPipelineStoresAndAtomics
            };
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
            6.. => self.enable(Feature::ShaderTerminateInvocation),
            _ => {}
        }
        Ok(())
    }

    fn require_for_stage(&mut self, span: &Span, stage: Stage, feature: Feature) -> Result<()> {
        let lacked = |_| lacks(span, format!("the feature {feature}, which the {stage} shader needs"));
        self.require_feature(span, feature).map_err(lacked)
    }

    fn require_capabilities(&mut self, span: &Span, &Module { stage, ref needs, .. }: &Module) -> Result<()> {
        for &capability in &needs.capabilities {
            if UNSUPPORTED_CAPABILITIES.contains(&capability) {
                // No release of shaderproof could run them on a device that lacks them too.
                match capability {
                    Capability::RayTracingNV => self.require_extension(span, "VK_NV_ray_tracing")?,
                    Capability::MeshShadingNV => self.require_extension(span, "VK_NV_mesh_shader")?,
                    _ => {}
                }
                let message = format!("shaderproof cannot run shaders with the {capability:?} capability");
                return Err(Refusal::Unsupported(span.error(message)));
            }
            if let Some(feature) = feature_of(capability) {
                self.require_for_stage(span, stage, feature)?;
            }
            companions_of(capability).iter().for_each(|feature| self.enable(*feature));
            if let Some(operations) = subgroup_operations_of(capability) {
                self.need(span, Need::SubgroupOperations(operations))?;
                self.need(span, Need::SubgroupStages(stage_flag(stage)))?;
                self.enable(Feature::ShaderSubgroupExtendedTypes);
            }
            match capability {
                Capability::GroupNonUniformQuad if !matches!(stage, Stage::Fragment | Stage::Compute) => {
                    self.need(span, Need::Property(Property::QuadOperationsInAllStages))?
                }
                Capability::MeshShadingEXT if stage == Stage::Task => {
                    self.require_for_stage(span, stage, Feature::TaskShader)?
                }
                Capability::ShaderLayer | Capability::ShaderViewportIndex => {
                    self.require_extension(span, LAYER_EXTENSION)?
                }
                Capability::InterpolationFunction => {
                    self.require_of_subset(span, &[(true, Feature::ShaderSampleRateInterpolationFunctions)])?
                }
                _ => {}
            }
        }
        if needs.built_ins.contains(&BuiltIn::PointSize) && self.rules.strictness != Strictness::Trusting {
            self.enable(Feature::LargePoints);
        }
        Ok(())
    }

    /// What no capability gives away.
    fn require_for_code(&mut self, span: &Span, &Module { stage, ref needs, .. }: &Module) -> Result<()> {
        let for_blocks = match needs.block_rules {
            // A script lays out its own data by std140 or std430, so there another layout is a slip unless it is stated.
            _ if self.rules.strictness == Strictness::Trusting => None,
            BlockRules::Standard => None,
            BlockRules::Std430Uniforms if self.caps.has_feature(Feature::UniformBufferStandardLayout) => {
                Some(Feature::UniformBufferStandardLayout)
            }
            BlockRules::Std430Uniforms | BlockRules::Scalar => Some(Feature::ScalarBlockLayout),
        };
        let for_shared = needs.initializes_shared_memory.then_some(Feature::ShaderZeroInitializeWorkgroupMemory);
        for feature in needs.atomics.iter().filter_map(atomics::feature_of).chain(for_blocks).chain(for_shared) {
            self.require_for_stage(span, stage, feature)?;
        }
        let limits = &self.caps.limits;
        let ranges = [
            ("texel", needs.texel_offsets, limits.min_texel_offset, limits.max_texel_offset),
            ("gather", needs.gather_offsets, limits.min_texel_gather_offset, limits.max_texel_gather_offset),
        ];
        for (what, offsets, least, most) in ranges {
            if let Some(offset) = offsets.into_iter().find(|&it| it < least || it > 0 && it.unsigned_abs() > most) {
                return Err(lacks(span, format!("a {what} offset of {offset}: its range is {least} to {most}")));
            }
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
                    self.enable(Feature::ShaderTerminateInvocation);
                }
            } else {
                self.require_extension(span, extension).map_err(|_| lacks(span, lacked()))?;
            }
        }
        Ok(())
    }

    fn require_modes(&mut self, span: &Span, Module { stage, needs, .. }: &Module) -> Result<()> {
        self.require_features(span, &[(needs.has_mode(ExecutionMode::LocalSizeId), Feature::Maintenance4)])?;
        let of_subset = [
            (needs.has_mode(ExecutionMode::Isolines), Feature::TessellationIsolines),
            (needs.has_mode(ExecutionMode::PointMode), Feature::TessellationPointMode),
        ];
        self.require_of_subset(span, &of_subset)?;
        let limits = &self.caps.limits;
        for &Mode { kind, operand } in &needs.modes {
            if let Some(control) = float_control_of(kind) {
                self.need(span, Need::Property(Property::Float(control, operand)))?;
            }
            let (what, most) = match (kind, stage) {
                (ExecutionMode::OutputVertices, Stage::Geometry) => {
                    ("vertices from a geometry shader", limits.max_geometry_output_vertices)
                }
                (ExecutionMode::OutputVertices, Stage::TessellationControl | Stage::TessellationEvaluation) => {
                    ("control points in a patch", limits.max_tessellation_patch_size)
                }
                (ExecutionMode::OutputVertices, Stage::Mesh) => {
                    ("vertices from a mesh shader", self.caps.meshes.max_mesh_output_vertices)
                }
                (ExecutionMode::OutputPrimitivesEXT, _) => {
                    ("primitives from a mesh shader", self.caps.meshes.max_mesh_output_primitives)
                }
                (ExecutionMode::Invocations, _) => {
                    ("invocations of a geometry shader", limits.max_geometry_shader_invocations)
                }
                _ => continue,
            };
            self.within(span, what, operand, most)?;
        }
        Ok(())
    }

    pub(in crate::plan) fn subgroups(
        &mut self,
        Spanned { value: shaders, span }: &Spanned<Shaders>,
    ) -> Result<Vec<(Stage, vk::PipelineShaderStageCreateFlags, Option<u32>)>> {
        use vk::PipelineShaderStageCreateFlags as Flags;
        let [least, most] = self.caps.subgroup_sizes;
        let mut planned = Vec::new();
        for (stage, control) in &shaders.subgroups {
            self.require_feature(span, Feature::SubgroupSizeControl)?;
            let mut flags = if control.varying_size { Flags::ALLOW_VARYING_SUBGROUP_SIZE } else { Flags::empty() };
            if control.fully_populated {
                self.require_feature(span, Feature::ComputeFullSubgroups)?;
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
