//! Holds a pipeline's descriptors and varyings against the device's limits.

use std::collections::HashMap;

use ash::vk::{self, DescriptorType as Ty};

use super::Needs;
use crate::emitter::reflection::{Dialect, Stage, StageInterface, Type, Variable};
use crate::emitter::source::Span;
use crate::emitter::spirv::{BuiltIn, ExecutionMode};
use crate::emitter::{Module, Program};
use crate::plan::{Feature, LayoutBinding, Result, stage_flag};

const SAMPLERS: &[Ty] = &[Ty::SAMPLER, Ty::COMBINED_IMAGE_SAMPLER];
const UNIFORM_BLOCKS: &[Ty] = &[Ty::UNIFORM_BUFFER, Ty::UNIFORM_BUFFER_DYNAMIC];
const STORAGE_BLOCKS: &[Ty] = &[Ty::STORAGE_BUFFER, Ty::STORAGE_BUFFER_DYNAMIC];
const TEXTURES: &[Ty] = &[Ty::SAMPLED_IMAGE, Ty::COMBINED_IMAGE_SAMPLER, Ty::UNIFORM_TEXEL_BUFFER];
const STORAGE_IMAGES: &[Ty] = &[Ty::STORAGE_IMAGE, Ty::STORAGE_TEXEL_BUFFER];

/// A limit on descriptors: what it counts, of which types, and its value.
type Limit = (&'static str, &'static [Ty], u32);

/// The limits on the descriptors of one stage.
pub(crate) fn per_stage_limits(limits: &vk::PhysicalDeviceLimits) -> [Limit; 5] {
    [
        ("samplers in a stage", SAMPLERS, limits.max_per_stage_descriptor_samplers),
        ("uniform blocks in a stage", UNIFORM_BLOCKS, limits.max_per_stage_descriptor_uniform_buffers),
        ("storage blocks in a stage", STORAGE_BLOCKS, limits.max_per_stage_descriptor_storage_buffers),
        ("textures in a stage", TEXTURES, limits.max_per_stage_descriptor_sampled_images),
        ("storage images in a stage", STORAGE_IMAGES, limits.max_per_stage_descriptor_storage_images),
    ]
}

fn per_pipeline_limits(limits: &vk::PhysicalDeviceLimits) -> [Limit; 7] {
    [
        ("samplers in a pipeline", SAMPLERS, limits.max_descriptor_set_samplers),
        ("uniform blocks in a pipeline", UNIFORM_BLOCKS, limits.max_descriptor_set_uniform_buffers),
        ("storage blocks in a pipeline", STORAGE_BLOCKS, limits.max_descriptor_set_storage_buffers),
        ("textures in a pipeline", TEXTURES, limits.max_descriptor_set_sampled_images),
        ("storage images in a pipeline", STORAGE_IMAGES, limits.max_descriptor_set_storage_images),
        ("dynamic uniform blocks", &[Ty::UNIFORM_BUFFER_DYNAMIC], limits.max_descriptor_set_uniform_buffers_dynamic),
        ("dynamic storage blocks", &[Ty::STORAGE_BUFFER_DYNAMIC], limits.max_descriptor_set_storage_buffers_dynamic),
    ]
}

/// The most components in the per-vertex inputs, and outputs, of a stage.
pub(crate) fn component_limits(stage: Stage, limits: &vk::PhysicalDeviceLimits) -> [u32; 2] {
    match stage {
        Stage::Vertex => [limits.max_vertex_input_attributes.saturating_mul(4), limits.max_vertex_output_components],
        Stage::TessellationControl => [
            limits.max_tessellation_control_per_vertex_input_components,
            limits.max_tessellation_control_per_vertex_output_components,
        ],
        Stage::TessellationEvaluation => {
            [limits.max_tessellation_evaluation_input_components, limits.max_tessellation_evaluation_output_components]
        }
        Stage::Geometry => [limits.max_geometry_input_components, limits.max_geometry_output_components],
        Stage::Fragment => [limits.max_fragment_input_components, limits.max_color_attachments.saturating_mul(4)],
        // The least `maxMeshOutputComponents` of any device.
        Stage::Mesh => [0, 128],
        Stage::Compute | Stage::Task => [0, 0],
        Stage::RayGeneration
        | Stage::Intersection
        | Stage::AnyHit
        | Stage::ClosestHit
        | Stage::Miss
        | Stage::Callable => [0, 0],
    }
}

fn components(variables: &[Variable]) -> u32 {
    let ends = variables.iter().map(|variable| variable.location.0.saturating_add(variable.ty.locations()));
    ends.max().unwrap_or(0).saturating_mul(4)
}

/// The 32-bit components of a type, with no padding.
fn packed_components(ty: &Type) -> u32 {
    match ty {
        Type::Numeric(numeric) => numeric.components() * numeric.scalar.size().div_ceil(4),
        Type::Array { element, length, .. } => packed_components(element).saturating_mul(length.unwrap_or(1)),
        Type::Struct { members, .. } => members.iter().map(|it| packed_components(&it.ty)).fold(0, u32::saturating_add),
    }
}

/// Whether a stage takes as input only the first components of a vector that the one before it outputs.
fn reads_shorter_vector(writer: &StageInterface, reader: &StageInterface) -> bool {
    let place = |variable: &Variable| (variable.location, variable.component, variable.patch);
    let is_shorter = |input: &Variable, output: &Variable| match (&input.ty, &output.ty) {
        (Type::Numeric(read), Type::Numeric(written)) => !written.is_matrix() && read.rows < written.rows,
        _ => false,
    };
    let outputs: HashMap<_, _> = writer.outputs.iter().map(|output| (place(output), output)).collect();
    reader.inputs.iter().any(|input| outputs.get(&place(input)).is_some_and(|output| is_shorter(input, output)))
}

impl Needs<'_> {
    /// OpenGL packs varyings tightly, and Vulkan gives each whole locations, so even a small GL program may not fit.
    pub(super) fn require_varyings(&mut self, span: &Span, program: &Program) -> Result<()> {
        let reflection = &program.reflection;
        if reflection.stages.windows(2).any(|pair| reads_shorter_vector(&pair[0], &pair[1])) {
            self.require_feature(span, Feature::Maintenance4)?;
        }
        for (module, interface) in program.modules.iter().zip(&reflection.stages) {
            self.require_total_output(span, module, interface)?;
        }
        for StageInterface { stage, inputs, outputs, .. } in &reflection.stages {
            let [most_in, most_out] = component_limits(*stage, &self.caps.limits);
            // Built-ins count too: the position, and the levels and coordinates of tessellation.
            // A Vulkan program need not declare them, and the layer judges it by those that it does.
            let built_ins = match stage {
                _ if reflection.dialect == Dialect::Vulkan => 0,
                Stage::Fragment | Stage::Compute | Stage::Task | Stage::Mesh => 0,
                Stage::RayGeneration
                | Stage::Intersection
                | Stage::AnyHit
                | Stage::ClosestHit
                | Stage::Miss
                | Stage::Callable => 0,
                Stage::Vertex | Stage::Geometry => 4,
                Stage::TessellationControl | Stage::TessellationEvaluation => 10,
            };
            // Attributes and fragment outputs are counted as they are fed and attached.
            if *stage != Stage::Vertex {
                let needed = components(inputs).saturating_add(built_ins);
                self.within(span, format_args!("{stage} input components"), needed, most_in)?;
            }
            if *stage != Stage::Fragment {
                let needed = components(outputs).saturating_add(built_ins);
                self.within(span, format_args!("{stage} output components"), needed, most_out)?;
            }
        }
        Ok(())
    }

    fn require_total_output(&self, span: &Span, module: &Module, interface: &StageInterface) -> Result<()> {
        let Some(vertices) = module.needs.mode_operand(ExecutionMode::OutputVertices) else { return Ok(()) };
        let total = |of_patch: bool| {
            let outputs = interface.outputs.iter().filter(|output| output.patch == of_patch);
            outputs.map(|output| packed_components(&output.ty)).fold(0, u32::saturating_add)
        };
        let position = if module.needs.built_ins.contains(&BuiltIn::Position) { 4 } else { 0 };
        let of_vertices = total(false).saturating_add(position).saturating_mul(vertices);
        let limits = &self.caps.limits;
        match module.stage {
            Stage::Geometry => {
                let most = limits.max_geometry_total_output_components;
                self.within(span, "output components in all the vertices of a geometry shader", of_vertices, most)
            }
            Stage::TessellationControl => {
                let most = limits.max_tessellation_control_per_patch_output_components;
                self.within(span, "per-patch output components", total(true), most)?;
                let most = limits.max_tessellation_control_total_output_components;
                self.within(span, "output components in a patch", of_vertices.saturating_add(total(true)), most)
            }
            _ => Ok(()),
        }
    }

    /// `bindings` are in order, and the pipeline has `colors` colour attachments.
    pub(in crate::plan) fn require_for_layout(
        &self,
        span: &Span,
        bindings: &[LayoutBinding],
        colors: u32,
    ) -> Result<()> {
        let limits = &self.caps.limits;
        let count = |types: &[Ty], stages: vk::ShaderStageFlags| {
            let counted = bindings.iter().filter(|own| types.contains(&own.ty) && own.stages.intersects(stages));
            counted.fold(0, |sum, binding| binding.count.saturating_add(sum))
        };
        let sets = bindings.last().map_or(0, |last| last.set.0.saturating_add(1));
        self.within(span, "descriptor sets", sets, limits.max_bound_descriptor_sets)?;
        for stage in Stage::ALL {
            let mut resources = if stage == Stage::Fragment { colors } else { 0 };
            for (what, types, most) in per_stage_limits(limits) {
                let needed = count(types, stage_flag(stage));
                self.within(span, what, needed, most)?;
                resources = resources.saturating_add(if types == SAMPLERS { 0 } else { needed });
            }
            self.within(span, "resources in a stage", resources, limits.max_per_stage_resources)?;
        }
        for (what, types, most) in per_pipeline_limits(limits) {
            self.within(span, what, count(types, vk::ShaderStageFlags::ALL), most)?;
        }
        Ok(())
    }
}
