//! A pipeline as a script declares it. Shaders and buffers are indices into the script's tables.

use std::collections::BTreeMap;

use ash::vk;

use crate::emitter::Optimization;
use crate::emitter::reflection::{Location, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{PipelineState, SamplerState, SubgroupControl};
use crate::texel::Format;

/// A shader in a pipeline.
#[derive(Clone)]
pub(super) struct Attached {
    pub shader: usize,
    pub entry_point: String,
    pub subgroup: SubgroupControl,
    pub constants: BTreeMap<u32, Spanned<Vec<u8>>>,
}

/// A pipeline.
#[derive(Clone)]
pub(super) struct Pipeline {
    pub name: String,
    pub span: Span,
    pub is_compute: bool,
    pub stages: BTreeMap<Stage, Attached>,
    pub optimization: Optimization,
    pub size: [u32; 2],
    pub state: PipelineState,
    pub viewport: Option<vk::Viewport>,
    /// The buffer and level at each location.
    pub colors: BTreeMap<Location, (usize, u32)>,
    pub resolves: Vec<usize>,
    pub depth_stencil: Option<usize>,
    pub push_constants: Option<Spanned<usize>>,
    /// By set and binding.
    pub bindings: BTreeMap<(u32, u32), Spanned<Binding>>,
    pub vertex_data: Vec<Spanned<VertexData>>,
    pub index_data: Option<usize>,
}

impl Pipeline {
    /// Each buffer that it renders into, with the level.
    pub fn attachments(&self) -> impl Iterator<Item = (usize, u32)> {
        let others = self.resolves.iter().chain(&self.depth_stencil).map(|&buffer| (buffer, 0));
        self.colors.values().copied().chain(others)
    }

    /// The extent of an image whose level `mip` is as large as the framebuffer.
    pub fn extent_at(&self, mip: u32) -> [u32; 3] {
        let [width, height] = self.size.map(|size| size.saturating_mul(1 << mip));
        [width, height, 1]
    }

    /// How much a draw with it has to carry.
    pub fn binding_count(&self) -> usize {
        let descriptors: usize = self.bindings.values().map(|binding| binding.len()).sum();
        let constants: usize = self.stages.values().map(|stage| stage.constants.len()).sum();
        descriptors + constants + self.vertex_data.len() + self.colors.len() + self.resolves.len()
    }
}

/// One buffer of a binding.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub buffer: usize,
    pub offset: u64,
    pub range: Option<u64>,
    pub dynamic_offset: Option<u32>,
}

/// What one set and binding holds.
#[derive(Clone)]
pub(super) enum Binding {
    Samplers(Vec<SamplerState>),
    Buffers { ty: vk::DescriptorType, parts: Vec<Part>, base_mip: u32, sampler: SamplerState },
}

impl Binding {
    pub fn len(&self) -> usize {
        match self {
            Self::Samplers(samplers) => samplers.len(),
            Self::Buffers { parts, .. } => parts.len(),
        }
    }
}

#[derive(Clone)]
pub(super) struct VertexData {
    pub buffer: usize,
    pub location: Location,
    pub format: Format,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}
