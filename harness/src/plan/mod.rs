//! Turns a scene, its programs' reflections and a device's capabilities into a [`Plan`].
//!
//! Names are resolved and bytes packed here, and every binding, location and offset is
//! read from the reflection. Errors and skips end here, with no Vulkan call.

mod binds;
mod blending;
mod buffers;
mod caps;
mod checks;
mod constants;
mod copies;
mod descriptors;
mod draw;
mod images;
mod indices;
mod members;
mod model;
mod names;
mod needs;
mod registry;
mod samplers;
mod targets;
#[cfg(test)]
mod tests;
mod textures;
mod unset;
mod vertices;

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use vk_sync::AccessType;

pub use caps::{DeviceCaps, DeviceRequest, FloatControl, Property};
pub(crate) use caps::{NEWEST_VULKAN, PORTABILITY_SUBSET, version_text};
pub(crate) use descriptors::serves;
pub use descriptors::{MAX_BINDING, descriptor_type};
pub(crate) use images::{clear_bits, flip_rows};
pub(crate) use members::{Part, Slot, slots};
pub use model::*;
pub(crate) use needs::{component_limits, per_stage_limits};
pub use registry::Feature;
pub(crate) use registry::{FEATURE_GROUPS, FeatureGroup, dependencies};
pub(crate) use targets::{holds, wide_format};
pub(crate) use textures::{describe as describe_image, describe_shape};

use crate::emitter::Program;
use crate::emitter::reflection::Stage;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Aspect, ProgramId, Refusal, Scene, Step};

type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Plan {
    /// Plans `scene`. `programs` holds its compiled programs, and `None` for one that must not compile.
    pub fn new(scene: &Scene, programs: &[Option<Arc<Program>>], caps: &DeviceCaps) -> Result<Self> {
        Self::make(scene, programs, caps).map_err(|refusal| scene.rules.unsupported.apply(refusal))
    }

    fn make(scene: &Scene, programs: &[Option<Arc<Program>>], caps: &DeviceCaps) -> Result<Self> {
        let mut planner = Planner {
            scene,
            programs,
            caps,
            plan: Plan::default(),
            names: HashMap::new(),
            buffers: buffers::Buffers::default(),
            images: scene.images.iter().map(images::Logical::declared).collect(),
            outputs: HashMap::new(),
            placeholder: None,
            tally: needs::Tally::default(),
        };
        scene.requirements.iter().try_for_each(|requirement| planner.require(requirement))?;
        scene.steps.iter().try_for_each(|step| planner.step(step))?;
        planner.plan.allowed_messages = scene.allowed_messages.iter().map(|waiver| waiver.name.clone()).collect();
        Ok(planner.plan)
    }

    /// The bytes that a source takes on the host.
    pub fn size_of(&self, source: Source) -> u64 {
        match source {
            Source::Buffer(buffer) => self.buffers[buffer.0].size,
            Source::Level(Level { image, mip, aspect }) => {
                let image = &self.images[image.0].image;
                image.level_texels(mip) * image.format.plane(aspect).map_or(0, |format| format.size() as u64)
            }
        }
    }

    /// For each pipeline, the first step that uses it.
    pub fn first_uses(&self) -> Vec<Option<&Span>> {
        let mut spans = vec![None; self.pipelines.len()];
        for op in self.ops.iter().rev() {
            match &op.command {
                Command::Draw(draw) => spans[draw.bindings.pipeline] = Some(&op.span),
                Command::Dispatch { bindings, .. } => spans[bindings.pipeline] = Some(&op.span),
                _ => {}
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

pub(crate) fn aspect_flags(aspects: &[Aspect]) -> vk::ImageAspectFlags {
    aspects.iter().fold(vk::ImageAspectFlags::empty(), |flags, aspect| {
        flags
            | match aspect {
                Aspect::Color => vk::ImageAspectFlags::COLOR,
                Aspect::Depth => vk::ImageAspectFlags::DEPTH,
                Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
            }
    })
}

/// A skip, because the device lacks `what`.
fn lacks(span: &Span, what: impl std::fmt::Display) -> Refusal {
    Refusal::Lacking(span.error(format!("the device lacks {what}")))
}

/// The accesses of the op being planned.
type Accesses = Vec<(Object, AccessType)>;

struct Planner<'a> {
    scene: &'a Scene,
    programs: &'a [Option<Arc<Program>>],
    caps: &'a DeviceCaps,
    plan: Plan,
    names: HashMap<ProgramId, Arc<names::Names<'a>>>,
    buffers: buffers::Buffers,
    /// The scene's images, then those made for outputs and defaults.
    images: Vec<images::Logical>,
    /// The targets of each per-output framebuffer that has been drawn to.
    outputs: HashMap<crate::scene::FramebufferId, Vec<targets::Output>>,
    /// The image of every sampler that nothing reads or sets.
    placeholder: Option<images::LogicalId>,
    tally: needs::Tally,
}

impl<'a> Planner<'a> {
    fn step(&mut self, Spanned { value: step, span }: &'a Spanned<Step>) -> Result<()> {
        match step {
            Step::Clear(clear) => self.clear(span, clear),
            Step::Draw(draw) => self.draw(span, draw),
            Step::Dispatch(dispatch) => self.dispatch(span, dispatch),
            Step::Write { buffer, offset, bytes } => self.write(span, *buffer, *offset, bytes),
            Step::Copy { from, to } => self.copy(span, from, to),
            Step::Check(check) => self.check(span, check),
        }?;
        self.require_memory(span)
    }

    /// A compiled program and its names. Its first use asks for what its modules need.
    fn program(&mut self, span: &Span, id: ProgramId) -> Result<(&'a Arc<Program>, Arc<names::Names<'a>>)> {
        let program =
            self.programs[id.0].as_ref().ok_or_else(|| span.error("this uses a program that must not compile"))?;
        if !self.names.contains_key(&id) {
            self.require_for_program(&self.scene.programs[id.0].span, program)?;
            self.names.insert(id, Arc::new(names::Names::new(&program.reflection, self.scene.rules.naming)));
        }
        Ok((program, Arc::clone(&self.names[&id])))
    }

    fn push(&mut self, span: &Span, accesses: Accesses, command: Command) {
        // An image has one layout at a time, so one that an op uses in two ways stays general.
        for (index, (object, access)) in accesses.iter().enumerate() {
            if let Object::Image(image) = object
                && accesses[..index].iter().any(|(other, way)| other == object && way != access)
            {
                self.plan.images[image.0].general = true;
            }
        }
        self.plan.ops.push(Op { span: span.clone(), accesses, command });
    }
}
