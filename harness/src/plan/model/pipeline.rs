//! The pipelines that a plan makes.

use std::sync::Arc;

use ash::vk;

use crate::emitter::Program;
use crate::emitter::reflection::{Binding, Conventions, Location, Set, Stage};
use crate::plan::RayPipeline;
use crate::scene::{Blend, PipelineState};
use crate::texel::Format;

/// A compiled program, equal to any other with the same modules.
#[derive(Clone, Debug)]
pub struct ProgramCode(pub Arc<Program>);

impl PartialEq for ProgramCode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.modules == other.0.modules
    }
}

/// A pipeline to make.
#[derive(Clone, Debug, PartialEq)]
pub struct PipelinePlan {
    /// Its shaders.
    pub code: ProgramCode,
    /// Its descriptor set layouts, by set and binding.
    pub bindings: Vec<LayoutBinding>,
    /// The stages and size of its one push-constant range.
    pub push_range: Option<(vk::ShaderStageFlags, u32)>,
    /// Specialization constants: stage, id and bytes.
    pub constants: Vec<(Stage, u32, Vec<u8>)>,
    /// Subgroup size control: stage, flags and required size.
    pub subgroups: Vec<(Stage, vk::PipelineShaderStageCreateFlags, Option<u32>)>,
    /// Its kind, with the state that belongs to that.
    pub setup: PipelineSetup,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PipelineSetup {
    Graphics(Box<Graphics>),
    Compute,
    RayTracing(RayPipeline),
}

impl PipelinePlan {
    pub fn graphics(&self) -> Option<&Graphics> {
        if let PipelineSetup::Graphics(graphics) = &self.setup { Some(graphics) } else { None }
    }

    pub fn graphics_mut(&mut self) -> Option<&mut Graphics> {
        if let PipelineSetup::Graphics(graphics) = &mut self.setup { Some(graphics) } else { None }
    }
}

/// One `VkDescriptorSetLayoutBinding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct LayoutBinding {
    pub set: Set,
    pub binding: Binding,
    pub ty: vk::DescriptorType,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
}

/// The state of a graphics pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Graphics {
    /// Fixed-function state, with the front face as Vulkan counts it.
    pub state: PipelineState,
    /// State that the program relies on.
    pub conventions: Conventions,
    /// Vertex attributes. Each has the vertex binding of its own index.
    pub attributes: Vec<Attribute>,
    /// The attachments' formats.
    pub pass: PassLayout,
    /// Blending and write mask, by location.
    pub blends: Vec<(Blend, vk::ColorComponentFlags)>,
    /// How many viewports and scissors it has. A shader that picks one may pick any.
    pub viewports: u32,
    /// Lines follow OpenGL's rule, and not the device's own.
    pub bresenham_lines: bool,
}

/// One vertex attribute and its binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Attribute {
    pub location: Location,
    pub format: Format,
    pub stride: u32,
    /// As [`Stream::divisor`](crate::scene::Stream::divisor).
    pub divisor: Option<u32>,
}

/// What makes two render passes compatible.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PassLayout {
    /// By location: the format, and whether it is resolved.
    pub colors: Vec<Option<(Format, bool)>>,
    /// The depth and stencil format.
    pub depth_stencil: Option<Format>,
    /// By `input_attachment_index`: the format and the samples.
    pub inputs: Vec<Option<(Format, u32)>>,
    /// Samples to a pixel.
    pub samples: u32,
    /// A bit for each view, with multiview.
    pub view_mask: Option<u32>,
}
