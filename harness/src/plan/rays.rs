//! Plans acceleration structures, and the shader groups of a ray-tracing pipeline.

use std::collections::HashMap;

use ash::vk::{self, BufferUsageFlags as Usage};
use vk_sync::AccessType;

use super::buffers::Buffers;
use super::needs::Needs;
use super::{BufferIndex, Command, Object, Result};
use crate::emitter::Program;
use crate::emitter::reflection::Stage;
use crate::emitter::source::Span;
use crate::scene::{BottomLevelId, BufferId, Geometry, HitGroup, Instance, Primitives, RayTables, Scene, TopLevelId};
use crate::texel::Format;

/// An index into [`Plan::structures`](super::Plan::structures).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StructureIndex(pub usize);

/// An acceleration structure to make. A bottom level comes before the top levels that hold it.
#[derive(Clone, Debug)]
pub struct StructurePlan {
    /// Its name in validation messages.
    pub name: String,
    pub contents: StructureContents,
}

#[derive(Clone, Debug)]
pub enum StructureContents {
    Geometries(Vec<GeometryPlan>),
    /// Each with the structure of its bottom level.
    Instances(Vec<(StructureIndex, Instance)>),
}

#[derive(Clone, Copy, Debug)]
pub struct GeometryPlan {
    /// Holds the positions, or the boxes.
    pub buffer: BufferIndex,
    /// `None` for boxes.
    pub triangles: Option<Triangles>,
    pub count: u32,
    pub flags: vk::GeometryFlagsKHR,
}

/// How the corners of triangles lie in their buffer.
#[derive(Clone, Copy, Debug)]
pub struct Triangles {
    pub format: Format,
    pub offset: u64,
    pub stride: u64,
    /// The number of positions from `offset` on.
    pub vertices: u32,
    pub indices: Option<(BufferIndex, vk::IndexType)>,
}

impl GeometryPlan {
    fn buffers(&self) -> impl Iterator<Item = BufferIndex> + use<> {
        let indices = self.triangles.and_then(|triangles| triangles.indices);
        [self.buffer].into_iter().chain(indices.map(|(buffer, _)| buffer))
    }
}

/// The state of a ray-tracing pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct RayPipeline {
    /// The records of the generation, miss, hit and callable tables, as indices into the program's modules.
    pub tables: [Vec<ShaderGroup>; 4],
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShaderGroup {
    General(usize),
    Hit(HitGroup),
}

impl RayPipeline {
    /// `tables` name only shaders that the program has.
    pub(super) fn new(tables: &RayTables, program: &Program, depth: u32) -> Self {
        let module = |stage: Stage, index: usize| {
            let first = program.modules.iter().position(|module| module.stage == stage);
            first.unwrap_or(0) + index
        };
        let general = |stage, indices: &[usize]| {
            indices.iter().map(|&index| ShaderGroup::General(module(stage, index))).collect()
        };
        let hit = |group: &HitGroup| {
            ShaderGroup::Hit(HitGroup {
                intersection: group.intersection.map(|index| module(Stage::Intersection, index)),
                any_hit: group.any_hit.map(|index| module(Stage::AnyHit, index)),
                closest_hit: group.closest_hit.map(|index| module(Stage::ClosestHit, index)),
            })
        };
        let tables = [
            general(Stage::RayGeneration, &[tables.generation]),
            general(Stage::Miss, &tables.miss),
            tables.hit.iter().map(hit).collect(),
            general(Stage::Callable, &tables.callable),
        ];
        Self { tables, depth }
    }
}

/// A command that builds a structure, after the buffers that it reads.
pub(super) type Build = (Vec<(Object, AccessType)>, Command);

/// Makes the scene's structures as ops first use them.
pub(super) struct Structures<'a> {
    scene: &'a Scene,
    pub plans: Vec<StructurePlan>,
    bottom_levels: HashMap<BottomLevelId, StructureIndex>,
    top_levels: HashMap<TopLevelId, StructureIndex>,
}

impl<'a> Structures<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self { scene, plans: Vec::new(), bottom_levels: HashMap::new(), top_levels: HashMap::new() }
    }

    /// A top level, and the builds that bring it up to date.
    pub fn top_level(
        &mut self,
        needs: &mut Needs,
        buffers: &mut Buffers,
        id: TopLevelId,
    ) -> Result<(StructureIndex, Vec<Build>)> {
        let top = &self.scene[id];
        let known = self.plans.len();
        let index = match self.top_levels.get(&id) {
            Some(index) => *index,
            None => {
                needs.require_for_top_level(&top.span, top.instances.len())?;
                let mut instances = Vec::new();
                for instance in &top.instances {
                    instances.push((self.bottom_level(needs, buffers, instance.bottom_level)?, instance.value));
                }
                self.add(&top.name, StructureContents::Instances(instances))
            }
        };
        self.top_levels.insert(id, index);

        let mut bottoms: Vec<_> = top.instances.iter().map(|it| self.bottom_levels[&it.bottom_level].0).collect();
        bottoms.sort_unstable();
        bottoms.dedup();
        let mut builds = Vec::new();
        for bottom in bottoms {
            let StructureContents::Geometries(geometries) = &self.plans[bottom].contents else { continue };
            let inputs = || geometries.iter().flat_map(GeometryPlan::buffers);
            if bottom >= known || inputs().any(|buffer| buffers.plans[buffer.0].fixed_data().is_none()) {
                let reads = inputs().map(|buffer| (Object::Buffer(buffer), AccessType::AnyShaderReadOther));
                builds.push((reads.collect(), Command::Build(StructureIndex(bottom))));
            }
        }
        if index.0 >= known || !builds.is_empty() {
            builds.push((Vec::new(), Command::Build(index)));
        }
        Ok((index, builds))
    }

    fn bottom_level(&mut self, needs: &mut Needs, buffers: &mut Buffers, id: BottomLevelId) -> Result<StructureIndex> {
        if let Some(index) = self.bottom_levels.get(&id) {
            return Ok(*index);
        }
        let bottom = &self.scene[id];
        needs.require_for_bottom_level(&bottom.span, &bottom.geometries)?;
        let geometries = bottom.geometries.iter().map(|geometry| plan_geometry(needs, buffers, &bottom.span, geometry));
        let index = self.add(&bottom.name, StructureContents::Geometries(geometries.collect::<Result<_>>()?));
        self.bottom_levels.insert(id, index);
        Ok(index)
    }

    fn add(&mut self, name: &str, contents: StructureContents) -> StructureIndex {
        self.plans.push(StructurePlan { name: name.into(), contents });
        StructureIndex(self.plans.len() - 1)
    }
}

fn input(buffers: &mut Buffers, id: BufferId) -> Result<BufferIndex> {
    buffers.declared(id, Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR | Usage::SHADER_DEVICE_ADDRESS)
}

fn plan_geometry(needs: &Needs, buffers: &mut Buffers, span: &Span, geometry: &Geometry) -> Result<GeometryPlan> {
    let Geometry { count, flags, .. } = *geometry;
    let (positions, indices) = match &geometry.primitives {
        Primitives::Boxes(boxes) => {
            return Ok(GeometryPlan { buffer: input(buffers, *boxes)?, triangles: None, count, flags });
        }
        Primitives::Triangles { positions, indices } => (positions, indices),
    };
    // A build ignores w, and few devices list the format that has it.
    let format = match positions.format.vk() {
        vk::Format::R32G32B32A32_SFLOAT => Format::new(vk::Format::R32G32B32_SFLOAT),
        _ => positions.format,
    };
    needs.require_position_format(span, format)?;
    let first = indices.map_or(0, |indices| u64::from(indices.vertex_offset.unsigned_abs()));
    let stride = u64::from(positions.stride);
    let triangles = Triangles {
        format,
        offset: u64::from(positions.offset) + first * stride,
        stride,
        vertices: u32::try_from(positions.values_in(buffers.size_of(positions.buffer)) - first).unwrap_or(u32::MAX),
        indices: indices
            .map(|indices| input(buffers, indices.buffer).map(|buffer| (buffer, indices.ty)))
            .transpose()?,
    };
    Ok(GeometryPlan { buffer: input(buffers, positions.buffer)?, triangles: Some(triangles), count, flags })
}
