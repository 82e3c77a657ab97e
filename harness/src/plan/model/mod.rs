//! A [`Plan`]: a scene as Vulkan objects and commands, with every byte packed.

mod commands;
mod pipeline;
mod resources;

pub use commands::*;
pub use pipeline::*;
pub use resources::*;

use super::{DeviceRequest, StructurePlan};
use crate::emitter::source::Spanned;
use crate::texel::Format;

/// Everything that the executor needs, as plain data.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What to enable on the device.
    pub device: DeviceRequest,
    /// The buffers to make.
    pub buffers: Vec<BufferPlan>,
    /// The images to make.
    pub images: Vec<ImagePlan>,
    /// The acceleration structures to make.
    pub structures: Vec<StructurePlan>,
    /// The pipelines to make.
    pub pipelines: Vec<PipelinePlan>,
    /// The commands to run, in order.
    pub ops: Vec<Op>,
    /// The name of each timer.
    pub timers: Vec<String>,
    /// Validation message ids that do not fail the scene.
    pub allowed_messages: Vec<String>,
    /// What the device must be shown to handle before the plan's verdict can be trusted.
    pub unlisted: Vec<Spanned<Unlisted>>,
}

/// A use of a format that the device does not list, and that may work all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    /// Fetching from an image.
    Texture(Format),
    /// Fetching from a buffer.
    TexelBuffer(Format),
    /// A storage image with this many samples.
    Samples(Format, u32),
}

impl std::fmt::Display for Unlisted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Texture(format) => write!(f, "{format} textures"),
            Self::TexelBuffer(format) => write!(f, "{format} texel buffers"),
            Self::Samples(format, samples) => write!(f, "{format} storage images with {samples} samples"),
        }
    }
}
