//! Acceleration structures, and the binding tables of a ray-tracing program.

use ash::vk;

use super::{BottomLevelId, BufferId, Indices, ProgramId, Scene, Stream};
use crate::emitter::reflection::Stage;
use crate::emitter::source::Spanned;

/// The greatest custom index, and hit group, of an instance.
pub const MAX_INSTANCE_NUMBER: u32 = (1 << 24) - 1;

/// A bottom-level acceleration structure. It is built again whenever a step may have written its buffers.
#[derive(Clone, Debug)]
pub struct BottomLevel {
    /// Its name in messages.
    pub name: String,
    /// Either all triangles or all boxes.
    pub geometries: Vec<Geometry>,
}

/// Primitives that share a `gl_GeometryIndexEXT`.
#[derive(Clone, Debug)]
pub struct Geometry {
    /// Where they are.
    pub primitives: Primitives,
    /// How many there are.
    pub count: u32,
    /// Whether they are opaque.
    pub flags: vk::GeometryFlagsKHR,
}

/// What rays can hit.
#[derive(Clone, Debug)]
pub enum Primitives {
    /// A list of triangles.
    Triangles {
        /// Their corners.
        positions: Stream,
        /// Three for each, if they share corners.
        indices: Option<Indices>,
    },
    /// Bounds for an intersection shader: six floats each, the least corner first.
    Boxes(BufferId),
}

/// A top-level acceleration structure, which is what a shader is given.
#[derive(Clone, Debug)]
pub struct TopLevel {
    /// Its name in messages.
    pub name: String,
    /// In the order of `gl_InstanceID`.
    pub instances: Vec<Spanned<Instance>>,
}

/// A bottom level, placed in the world.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    /// What it shows.
    pub bottom_level: BottomLevelId,
    /// The upper three rows of its matrix, row by row.
    pub transform: [f32; 12],
    /// `gl_InstanceCustomIndexEXT`.
    pub custom_index: u32,
    /// A ray sees it if their masks share a bit.
    pub mask: u8,
    /// Its first record in [`RayTables::hit`].
    pub hit_group: u32,
    /// What it overrides of opacity and culling.
    pub flags: vk::GeometryInstanceFlagsKHR,
}

impl From<BottomLevelId> for Instance {
    /// At the origin, and seen by every ray.
    fn from(bottom_level: BottomLevelId) -> Self {
        Self {
            bottom_level,
            transform: [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
            custom_index: 0,
            mask: u8::MAX,
            hit_group: 0,
            flags: vk::GeometryInstanceFlagsKHR::empty(),
        }
    }
}

/// The shader binding tables of a ray-tracing program. Each number counts among the program's
/// shaders of that stage, in the order of its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RayTables {
    /// The shader that a dispatch starts.
    pub generation: usize,
    /// By `missIndex`.
    pub miss: Vec<usize>,
    /// By the sum of an instance's hit group and a ray's offset.
    pub hit: Vec<HitGroup>,
    /// By `sbtRecordIndex`.
    pub callable: Vec<usize>,
    /// How deep rays may nest. `None` is as deep as the device allows.
    pub depth: Option<u32>,
}

/// The shaders that run when a ray meets a primitive. With an intersection shader it is for boxes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct HitGroup {
    pub intersection: Option<usize>,
    pub any_hit: Option<usize>,
    pub closest_hit: Option<usize>,
}

impl HitGroup {
    /// Its shader of a stage. `None` for a stage that no hit group has.
    pub fn shader_mut(&mut self, stage: Stage) -> Option<&mut Option<usize>> {
        match stage {
            Stage::Intersection => Some(&mut self.intersection),
            Stage::AnyHit => Some(&mut self.any_hit),
            Stage::ClosestHit => Some(&mut self.closest_hit),
            _ => None,
        }
    }
}

impl RayTables {
    /// The tables that list these shaders in order. Hit group N has the Nth shader of each stage.
    pub fn in_order(stages: &[Stage]) -> Self {
        let count = |stage| stages.iter().filter(|own| **own == stage).count();
        let counts = [Stage::Intersection, Stage::AnyHit, Stage::ClosestHit].map(count);
        let group = |index| {
            let [intersection, any_hit, closest_hit] = counts.map(|count| (index < count).then_some(index));
            HitGroup { intersection, any_hit, closest_hit }
        };
        Self {
            generation: 0,
            miss: (0..count(Stage::Miss)).collect(),
            hit: (0..counts.into_iter().max().unwrap_or(0)).map(group).collect(),
            callable: (0..count(Stage::Callable)).collect(),
            depth: None,
        }
    }

    /// The stage and number of each shader that they list.
    pub fn shaders(&self) -> impl Iterator<Item = (Stage, usize)> {
        let hits = self.hit.iter().flat_map(|group| {
            let stages = [Stage::Intersection, Stage::AnyHit, Stage::ClosestHit];
            let numbers = [group.intersection, group.any_hit, group.closest_hit];
            stages.into_iter().zip(numbers).filter_map(|(stage, number)| Some((stage, number?)))
        });
        let misses = self.miss.iter().map(|&number| (Stage::Miss, number));
        let callables = self.callable.iter().map(|&number| (Stage::Callable, number));
        [(Stage::RayGeneration, self.generation)].into_iter().chain(misses).chain(hits).chain(callables)
    }
}

impl Scene {
    /// A ray-tracing program with these tables: the one given, or a copy if that has others already.
    pub(crate) fn with_tables(&mut self, program: ProgramId, tables: RayTables) -> ProgramId {
        let is_free = self[program].rays.as_ref().is_none_or(|own| *own == tables);
        let id = if is_free { program } else { self.add_program(self[program].clone()) };
        self[id].value.rays = Some(tables);
        id
    }
}
