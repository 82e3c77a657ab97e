//! Lowers a resolved scene to Vulkan, for a device with given capabilities: a [`Plan`].
//!
//! Bytes are packed here, and every binding, location and offset is read from the reflection.
//! Skips end here, with no Vulkan call.

mod blocks;
mod buffers;
mod calls;
mod caps;
mod descriptors;
mod draft;
mod images;
mod lowering;
mod model;
mod needs;
mod pipelines;
mod rays;
mod registry;
#[cfg(test)]
mod tests;
mod transfers;
mod vertices;

use std::sync::Arc;

use ash::vk;

pub use caps::{DeviceCaps, DeviceRequest, FloatControl, Property};
pub(crate) use caps::{NEWEST_VULKAN, PORTABILITY_SUBSET, version_text};
pub(crate) use images::clear_bits;
pub use model::*;
pub(crate) use needs::{component_limits, per_stage_limits};
pub use rays::{GeometryPlan, RayPipeline, ShaderGroup, StructureContents, StructureIndex, StructurePlan};
pub use registry::Feature;
pub(crate) use registry::{FEATURE_GROUPS, FeatureGroup, LAYER_EXTENSION, dependencies};

use crate::emitter::Program;
use crate::emitter::reflection::Stage;
use crate::emitter::source::Span;
pub(crate) use crate::resolve::aspect_flags;
use crate::resolve::{Resolved, resolve};
use crate::scene::{Refusal, Scene};

type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Plan {
    /// Resolves and lowers `scene`. `programs` holds its compiled programs, and `None` for one that must not compile.
    pub fn new(scene: &Scene, programs: &[Option<Arc<Program>>], caps: &DeviceCaps) -> Result<Self> {
        Self::lower(&resolve(scene, programs)?, caps)
    }

    pub fn lower(resolved: &Resolved, caps: &DeviceCaps) -> Result<Self> {
        lowering::lower(resolved, caps).map_err(|refusal| resolved.scene.rules.unsupported.apply(refusal))
    }

    /// Has each pipeline draw the lines that OpenGL would, if the device can. Multisampled ones are alike already.
    pub fn draw_lines_as_opengl(&mut self, caps: &DeviceCaps) {
        if !caps.has_feature(Feature::BresenhamLines) {
            return;
        }
        self.device.features.insert(Feature::BresenhamLines);
        for pipeline in &mut self.pipelines {
            if let PipelineSetup::Graphics(graphics) = &mut pipeline.setup {
                graphics.bresenham_lines = graphics.pass.samples == 1 && !graphics.state.alpha_to_coverage;
            }
        }
    }

    /// Each op in the order in which they run, after its frame.
    pub fn timeline(&self) -> impl Iterator<Item = (u32, &Op)> {
        let runs = self.ops.chunk_by(|_, next| !matches!(next.command, Command::Frames(_)));
        runs.flat_map(|ops| {
            let frames = if let Command::Frames(frames) = &ops[0].command { frames.clone() } else { 0..1 };
            frames.flat_map(move |frame| ops.iter().map(move |op| (frame, op)))
        })
    }

    /// How many ops of the [timeline](Self::timeline) an image must outlast. Any draw or dispatch may have it bound.
    pub fn ops_needing(&self, image: ImageIndex) -> usize {
        let needs =
            |op: &Op| op.command.bindings().is_some() || op.accesses.iter().any(|(it, _)| *it == Object::Image(image));
        (1..).zip(self.timeline()).filter(|(_, (_, op))| needs(op)).last().map_or(0, |(count, _)| count)
    }

    /// For each pipeline, the first step that uses it.
    pub fn first_uses(&self) -> Vec<Option<&Span>> {
        let mut spans = vec![None; self.pipelines.len()];
        for op in self.ops.iter().rev() {
            if let Some(bindings) = op.command.bindings() {
                spans[bindings.pipeline] = Some(&op.span);
            }
        }
        spans
    }
}

/// Vulkan's flag for a stage.
pub fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessellationControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessellationEvaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Task => vk::ShaderStageFlags::TASK_EXT,
        Stage::Mesh => vk::ShaderStageFlags::MESH_EXT,
        Stage::RayGeneration => vk::ShaderStageFlags::RAYGEN_KHR,
        Stage::Intersection => vk::ShaderStageFlags::INTERSECTION_KHR,
        Stage::AnyHit => vk::ShaderStageFlags::ANY_HIT_KHR,
        Stage::ClosestHit => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
        Stage::Miss => vk::ShaderStageFlags::MISS_KHR,
        Stage::Callable => vk::ShaderStageFlags::CALLABLE_KHR,
    }
}

/// Vulkan's flags for some stages.
pub fn stage_flags(stages: impl IntoIterator<Item = Stage>) -> vk::ShaderStageFlags {
    stages.into_iter().fold(vk::ShaderStageFlags::empty(), |flags, stage| flags | stage_flag(stage))
}

/// A skip, because the device lacks `what`.
fn lacks(span: &Span, what: impl std::fmt::Display) -> Refusal {
    Refusal::Lacking(span.error(format!("the device lacks {what}")))
}
