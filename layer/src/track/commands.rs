//! Command buffers, as the lists of what they will do. A draw keeps the state that was bound when it was recorded.

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap as Map;

use super::Unrecordable;
use super::descriptors::DescriptorSet;
use super::dynamic::FixedFunctions;
use super::passes::OpenPass;
use super::pipelines::Pipeline;
use crate::format::{Counts, Indices, Place, Step, Subresources};

/// How deep secondary command buffers are followed. Vulkan 1.3 allows one level.
const MAX_NESTING: u32 = 4;

pub enum Command {
    /// One that needs nothing more at the submit.
    Step(Step),
    Draw {
        bound: Arc<Bound>,
        inputs: Arc<Inputs>,
        counts: Counts,
        indices: Option<Indices>,
    },
    Dispatch {
        bound: Arc<Bound>,
        groups: [u32; 3],
        indirect: Option<Place>,
    },
    ClearAttachment(vk::ClearAttachment, vk::ClearRect),
    Update(Place, Vec<u8>),
    /// Writes so many bytes of query results.
    QueryResults(Place, u64),
    Transition {
        range: Subresources,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    },
    /// Pushes a descriptor through which a shader may store to this image.
    MayStore(usize),
    /// The next draw is not the first of its `vkCmdDrawMultiEXT`.
    LaterDraw,
    Execute(Vec<vk::CommandBuffer>),
    BeginLabel(Arc<str>),
    EndLabel,
    Unrecordable(Unrecordable),
}

/// What is bound to one bind point.
#[derive(Clone, Default)]
pub struct Bound {
    pub pipeline: Option<Arc<Pipeline>>,
    pub sets: Vec<Option<BoundSet>>,
    /// As [`Call::push`](crate::format::Call::push).
    pub push: Vec<Option<u32>>,
}

#[derive(Clone)]
pub enum BoundSet {
    /// With its dynamic offsets. It is read at the submit, since it may be updated after it is bound.
    Allocated(vk::DescriptorSet, Arc<[u32]>),
    Pushed(Arc<DescriptorSet>),
}

/// What only draws use.
#[derive(Clone, Default)]
pub struct Inputs {
    pub dynamic: Arc<FixedFunctions>,
    pub vertex_buffers: Vec<Option<Place>>,
}

#[derive(Default)]
pub struct CommandBuffer {
    pub pool: vk::CommandPool,
    pub commands: Vec<Command>,
    pub graphics: Arc<Bound>,
    pub compute: Arc<Bound>,
    pub inputs: Arc<Inputs>,
    pub indices: Option<(Place, vk::IndexType)>,
    pub pass: Option<OpenPass>,
}

impl CommandBuffer {
    pub fn reset(&mut self) {
        self.commands.clear();
        *self = Self { pool: self.pool, commands: std::mem::take(&mut self.commands), ..Self::default() };
    }

    pub fn push(&mut self, step: Step) {
        self.commands.push(Command::Step(step));
    }

    pub fn refuse(&mut self, what: Unrecordable) {
        self.commands.push(Command::Unrecordable(what));
    }

    pub fn bound(&mut self, point: vk::PipelineBindPoint) -> &mut Bound {
        Arc::make_mut(if point == vk::PipelineBindPoint::COMPUTE { &mut self.compute } else { &mut self.graphics })
    }

    pub fn dynamic(&mut self) -> &mut FixedFunctions {
        Arc::make_mut(&mut Arc::make_mut(&mut self.inputs).dynamic)
    }

    /// `vertex_offset` makes it an indexed draw.
    pub fn draw(&mut self, counts: Counts, vertex_offset: Option<i32>) {
        let indices = match (vertex_offset, self.indices) {
            (None, _) => None,
            (Some(_), None) => return self.refuse("an indexed draw with no index buffer"),
            (Some(vertex_offset), Some((from, ty))) => Some(Indices { from, ty: crate::format::Vk(ty), vertex_offset }),
        };
        self.commands.push(Command::Draw {
            bound: self.graphics.clone(),
            inputs: self.inputs.clone(),
            counts,
            indices,
        });
    }

    /// The draw with this index in a multi-draw.
    pub fn one_of_many(&mut self, index: u32, counts: Counts, vertex_offset: Option<i32>) {
        if index > 0 {
            self.commands.push(Command::LaterDraw);
        }
        self.draw(counts, vertex_offset);
    }

    pub fn dispatch(&mut self, groups: [u32; 3], indirect: Option<Place>) {
        self.commands.push(Command::Dispatch { bound: self.compute.clone(), groups, indirect });
    }
}

/// The item at `index`, which a shorter list grows to have.
pub fn grown<T: Default>(items: &mut Vec<T>, index: u32) -> &mut T {
    /// Far beyond any device's limit of sets, bindings, viewports or attachments.
    const LIMIT: usize = 1 << 16;
    let index = (index as usize).min(LIMIT);
    if items.len() <= index {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}

#[derive(Default)]
pub struct CommandBuffers(pub Map<vk::CommandBuffer, CommandBuffer>);

impl CommandBuffers {
    /// Visits the commands of `submitted` in order, with those of secondary command buffers in their places.
    pub fn each_command<'a>(&'a self, submitted: &[vk::CommandBuffer], visit: &mut impl FnMut(&'a Command)) {
        self.walk(submitted, MAX_NESTING, visit);
    }

    fn walk<'a>(&'a self, buffers: &[vk::CommandBuffer], depth: u32, visit: &mut impl FnMut(&'a Command)) {
        for command in buffers.iter().filter_map(|handle| self.0.get(handle)).flat_map(|buffer| &buffer.commands) {
            match command {
                Command::Execute(secondaries) if depth > 0 => self.walk(secondaries, depth - 1, visit),
                _ => visit(command),
            }
        }
    }
}
