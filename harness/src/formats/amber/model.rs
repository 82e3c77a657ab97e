//! A pipeline as a script declares it. Shaders and buffers are indices into the script's tables.

use std::collections::BTreeMap;

use ash::vk;

use crate::emitter::Optimization;
use crate::emitter::reflection::{Location, PipelineKind, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{PipelineState, SamplerState, SubgroupControl, TopLevelId};
use crate::texel::Format;

/// A shader in a pipeline.
#[derive(Clone)]
pub(super) struct Attached {
    pub stage: Stage,
    pub shader: usize,
    pub entry_point: String,
    pub subgroup: SubgroupControl,
    pub constants: BTreeMap<u32, Spanned<Vec<u8>>>,
}

impl Attached {
    pub fn new(stage: Stage, shader: usize) -> Self {
        Self {
            stage,
            shader,
            entry_point: "main".into(),
            subgroup: SubgroupControl::default(),
            constants: BTreeMap::new(),
        }
    }
}

/// The shaders of one record of a binding table.
pub(super) type Group = BTreeMap<Stage, usize>;

/// What only a ray-tracing pipeline has.
#[derive(Clone, Default)]
pub(super) struct Rays {
    /// Its own, and those of its libraries.
    pub groups: BTreeMap<String, Group>,
    pub tables: BTreeMap<String, Vec<Group>>,
    pub depth: Option<u32>,
    pub is_library: bool,
}

/// A pipeline.
#[derive(Clone)]
pub(super) struct Pipeline {
    pub name: String,
    pub span: Span,
    pub kind: PipelineKind,
    /// In the order of their stages. Only those of ray tracing are repeated.
    pub stages: Vec<Attached>,
    pub rays: Rays,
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
    /// Adds a shader, in place of any that it cannot stand beside.
    pub fn attach(&mut self, new: Attached) {
        let repeats = self.kind == PipelineKind::RayTracing;
        self.stages.retain(|old| old.stage != new.stage || (repeats && old.shader != new.shader));
        self.stages.push(new);
        self.stages.sort_by_key(|attached| attached.stage);
    }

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
        let constants: usize = self.stages.iter().map(|stage| stage.constants.len()).sum();
        let records = self.rays.groups.len() + self.rays.tables.values().map(Vec::len).sum::<usize>();
        descriptors + constants + records + self.vertex_data.len() + self.colors.len() + self.resolves.len()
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
    Structure(TopLevelId),
    Buffers { ty: vk::DescriptorType, parts: Vec<Part>, base_mip: u32, sampler: SamplerState },
}

impl Binding {
    pub fn len(&self) -> usize {
        match self {
            Self::Samplers(samplers) => samplers.len(),
            Self::Structure(_) => 1,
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
