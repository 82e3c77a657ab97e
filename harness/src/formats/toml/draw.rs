//! Reads the keys that a pass and its `[[pass.draw]]` tables share, and makes the draws.

use std::rc::Rc;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::attributes::{Attributes, named_streams};
use super::buffer::BufferPlace;
use super::dispatch::Groups;
use super::matrix::{Camera, Matrix};
use super::mesh::{Mesh, Variant};
use super::program::{CompileKeys, Program, ProgramKeys};
use super::state::{BlendKeys, StateKeys};
use super::table::{Raw, Table};
use super::values::{At, List};
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::semantic::Semantic;
use crate::emitter::source::{Span, Spanned};
use crate::formats::budget::heap_bytes;
use crate::scene::{Address, Bind, BindTarget, Draw, FramebufferId, Indirect, Rect};

#[derive(Deserialize, JsonSchema)]
pub(super) struct DrawKeys {
    /// The stream, or constant, for each attribute. Without it they take the streams in order.
    attributes: Option<Attributes>,
    /// How many vertices to draw; all of the mesh by default.
    vertices: Option<At<u32>>,
    /// The first vertex to draw.
    first_vertex: Option<u32>,
    /// Work groups of a compute or mesh program, or rays, in x, y and z; or the buffer that holds them.
    dispatch: Option<Groups>,
    /// Take the numbers of vertices and instances from commands in a buffer.
    indirect: Option<At<IndirectKeys>>,
    /// x, y, width and height, from the top left.
    viewport: Option<List<f32, 4>>,
    /// x, y, width and height, from the top left.
    scissor: Option<List<u32, 4>>,
    /// Sets `g_ViewMatrix` and `g_ProjMatrix`.
    camera: Option<At<Camera>>,
    /// Sets `g_WorldMatrix`.
    transform: Option<At<Matrix>>,
}

/// `VkDrawIndirectCommand`s; `VkDrawIndexedIndirectCommand`s for a mesh that has indices; work groups with `dispatch`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IndirectKeys {
    /// The `[buffer.NAME]` that holds them.
    buffer: At<String>,
    /// The byte at which they start; 0 by default.
    offset: Option<u64>,
    /// How many there are; by default as many as the buffer holds.
    draws: Option<u32>,
    /// Bytes from one to the next; by default the size of one.
    stride: Option<u32>,
    /// A `uint` that says how many of them are drawn.
    count: Option<BufferPlace>,
}

/// What one table says about a draw.
pub(super) struct DrawTable {
    pub span: Span,
    program: ProgramKeys,
    compile: CompileKeys,
    state: StateKeys,
    keys: DrawKeys,
    mesh: Option<Rc<Mesh>>,
    instances: Option<Mesh>,
    binds: Vec<Bind>,
    /// The blending of single outputs, by name.
    pub blends: Vec<(Spanned<String>, BlendKeys)>,
}

impl DrawTable {
    fn has_vertices(&self) -> bool {
        self.mesh.is_some()
            || self.instances.is_some()
            || self.keys.vertices.is_some()
            || self.keys.first_vertex.is_some()
    }
}

impl Builder<'_> {
    /// Reads all that is left of `table`.
    pub(super) fn draw_table(&mut self, mut table: Table, size: [u32; 2]) -> Result<DrawTable, Diagnostic> {
        Ok(DrawTable {
            program: ProgramKeys::take(&mut table)?,
            compile: table.take()?,
            state: table.take()?,
            keys: table.take()?,
            mesh: table.raw("mesh").map(|raw| self.mesh(raw)).transpose()?,
            instances: table.raw("instances").map(|raw| self.instances(raw)).transpose()?,
            binds: self.binds(&mut table, size)?,
            blends: table
                .named("target")?
                .into_iter()
                .map(|(span, name, raw)| self.output_blend(span.with(name), raw))
                .collect::<Result<_, _>>()?,
            span: table.finish()?,
        })
    }

    fn output_blend(&self, output: Spanned<String>, raw: Raw) -> Result<(Spanned<String>, BlendKeys), Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let keys = table.take()?;
        table.finish().map(|_| (output, keys))
    }

    /// `size` is the bytes of one command.
    fn indirect(&self, keys: &At<IndirectKeys>, size: u32) -> Result<Indirect, Diagnostic> {
        let buffer = *find(&self.buffers, &self.span(&keys.buffer), &keys.buffer, "buffer")?;
        let commands = Address { buffer, offset: keys.offset.unwrap_or(0) };
        let stride = keys.stride.unwrap_or(size);
        let after_first = self.scene[buffer].size.saturating_sub(commands.offset).saturating_sub(size.into());
        let draws = keys.draws.unwrap_or(1 + (after_first / u64::from(stride.max(size))) as u32);
        if draws == 0 {
            return Err(self.span(keys).error("this draws no vertex"));
        }
        let count = keys.count.as_ref().map(|count| self.buffer_place(count)).transpose()?;
        Ok(Indirect { commands, draws, stride, count })
    }

    /// The draw that `own` describes. Its `pass` gives the keys that it leaves out, but keeps
    /// those that belong to the pass's shader from a draw with another.
    pub(super) fn draw(
        &mut self,
        own: &DrawTable,
        pass: Option<&DrawTable>,
        framebuffer: FramebufferId,
    ) -> Result<Draw, Diagnostic> {
        let same_shader = pass.filter(|pass| !(own.program.names_a_program() && pass.program.names_a_program()));
        let nearest_first = || [Some(own), pass].into_iter().flatten();
        let options =
            nearest_first().rfold(self.options.clone(), |options, table| self.options(&options, &table.compile));
        let program = self.program(&own.span, &own.program, same_shader.map(|pass| &pass.program), options)?;
        let mut draw = Draw::new(program.id, framebuffer, 0);
        let mesh = nearest_first().find_map(|table| table.mesh.as_deref());
        let sprites = program.sprites.filter(|_| mesh.is_none());
        let topology = sprites.map(|(topology, _)| topology).or(mesh.and_then(Mesh::topology));
        draw.state.topology = topology.unwrap_or(draw.state.topology);
        for table in nearest_first().rev() {
            table.state.apply(&mut draw);
            table.blends.iter().for_each(|(output, keys)| keys.apply(output, &mut draw));
        }

        let counted = nearest_first().find(|table| table.keys.dispatch.is_some() || table.has_vertices());
        match counted.and_then(|table| Some((table, table.keys.dispatch.as_ref()?))) {
            Some((table, _)) if table.has_vertices() => {
                return Err(table.span.error("a draw with `dispatch` reads no vertices or instances"));
            }
            // The commands of one kind of draw mean nothing to the other.
            Some((_, groups)) => {
                let mut alike = nearest_first().filter(|table| !table.has_vertices());
                self.count_groups(&mut draw, groups, alike.find_map(|table| table.keys.indirect.as_ref()))?;
            }
            None => {
                let inherited = same_shader.and_then(|pass| pass.keys.attributes.as_ref());
                let pass = pass.filter(|pass| pass.keys.dispatch.is_none());
                self.feed_vertices(&mut draw, own, pass, &program, own.keys.attributes.as_ref().or(inherited))?;
            }
        }

        draw.viewport = (nearest_first().find_map(|table| table.keys.viewport))
            .map(|List([x, y, width, height])| vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 });
        draw.scissor = (nearest_first().find_map(|table| table.keys.scissor)).map(|List([x, y, width, height])| Rect {
            x,
            y,
            width,
            height,
        });
        let camera = nearest_first().find_map(|table| table.keys.camera.as_ref()).or(self.camera.as_ref());
        let transform = nearest_first().find_map(|table| table.keys.transform.as_ref());
        draw.binds = self.automatic_binds(camera, transform, self.scene.framebuffers[framebuffer.0].size)?;
        draw.binds.extend(same_shader.into_iter().chain([own]).flat_map(|table| table.binds.iter().cloned()));

        let bytes = draw.binds.iter().map(|bind| size_of::<Bind>() + heap_bytes(bind)).sum::<usize>();
        self.spend_on_draw(
            &own.span,
            size_of::<Draw>() + size_of_val(&draw.blends[..]) + bytes + 2 * size_of_val(&draw.vertices.mapped[..]),
        )?;
        Ok(draw)
    }

    /// Gives a draw the work groups of its mesh program.
    fn count_groups(
        &self,
        draw: &mut Draw,
        key: &Groups,
        indirect: Option<&At<IndirectKeys>>,
    ) -> Result<(), Diagnostic> {
        let (groups, place) = self.groups(key)?;
        draw.groups = Some(groups);
        let stride = draw.command_size();
        draw.indirect = match indirect {
            None => place.map(|commands| Indirect { commands, draws: 1, stride, count: None }),
            Some(keys) if place.is_none() && groups == [1; 3] => Some(self.indirect(keys, stride)?),
            Some(_) => {
                return Err(self.span(key).error("the commands of `indirect` settle this: write `dispatch = [1]`"));
            }
        };
        Ok(())
    }

    /// Gives a draw its streams, indices and counts.
    fn feed_vertices(
        &mut self,
        draw: &mut Draw,
        own: &DrawTable,
        pass: Option<&DrawTable>,
        program: &Program,
        attributes: Option<&Attributes>,
    ) -> Result<(), Diagnostic> {
        let nearest_first = || [Some(own), pass].into_iter().flatten();
        let mesh = nearest_first().find_map(|table| table.mesh.as_ref());
        let mesh = mesh.map(|mesh| self.with_streams(mesh, &wanted_streams(mesh, program, attributes))).transpose()?;
        let mesh = mesh.as_deref();
        let sprites = program.sprites;
        let instances = nearest_first().find_map(|table| table.instances.as_ref());
        draw.vertices =
            self.vertices(&[mesh, instances].into_iter().flatten().collect::<Vec<_>>(), &program.streams, attributes)?;
        let elements = mesh.map(|mesh| mesh.elements(draw.state.topology));
        draw.indices = elements.and_then(|(indices, _)| indices);
        draw.instances = instances.map_or(1, |instances| instances.count);
        draw.first = nearest_first().find_map(|table| table.keys.first_vertex).unwrap_or(0);
        let left = elements.map(|(_, count)| count.saturating_sub(draw.first));
        let indirect = nearest_first().find_map(|table| table.keys.indirect.as_ref());
        let command_size = draw.command_size();
        draw.indirect = indirect.map(|keys| self.indirect(keys, command_size)).transpose()?;
        draw.count = match (nearest_first().find_map(|table| table.keys.vertices.as_ref()), left) {
            (count, _) if indirect.is_some() && (count.is_some() || draw.first > 0) => {
                return Err(own.span.error("the commands of `indirect` settle `vertices` and `first_vertex`"));
            }
            (_, left) if indirect.is_some() => left.unwrap_or(1),
            (Some(count), Some(left)) if **count > left => {
                return Err(self.span(count).error(format!("the mesh has only {left} vertices to draw")));
            }
            (Some(count), _) => **count,
            (None, left) => left.or(sprites.map(|(_, count)| count)).ok_or_else(|| {
                (own.span.error("there is nothing to draw"))
                    .help("give a `mesh` such as \"quad\", a number of `vertices`, or `dispatch` for a compute, mesh or ray-tracing program")
            })?,
        };
        if draw.count == 0 || draw.instances == 0 {
            return Err(own.span.error("this draws no vertex"));
        }
        Ok(())
    }

    fn automatic_binds(
        &self,
        camera: Option<&At<Camera>>,
        transform: Option<&At<Matrix>>,
        size: [u32; 2],
    ) -> Result<Vec<Bind>, Diagnostic> {
        let bind = |name: &str, span: Span, matrix: &Matrix| {
            Ok(Bind { optional: true, ..Bind::new(&span, BindTarget::Name(name.into()), matrix.value(&span, size)?) })
        };
        let [world, view, projection] = Semantic::AUTO_UNIFORMS.map(|(_, name)| name);
        let mut binds = Vec::new();
        if let Some(camera) = camera {
            binds.push(bind(view, self.span(camera), &camera.view()));
            binds.push(bind(projection, self.span(camera), &camera.projection()));
        }
        match (transform, camera) {
            (Some(transform), _) => binds.push(bind(world, self.span(transform), transform)),
            (None, Some(camera)) => binds.push(bind(world, self.span(camera), &Matrix::default())),
            (None, None) => {}
        }
        binds.into_iter().collect()
    }
}

/// The streams that a draw asks its mesh for, or may take by an attribute's name or place.
fn wanted_streams<'k>(mesh: &Mesh, program: &Program, attributes: Option<&'k Attributes>) -> Vec<&'k str> {
    let mut wanted: Vec<_> = named_streams(attributes).collect();
    wanted.extend(program.streams.iter().map(|(_, stream)| *stream));
    if mesh.stored.get() != Some(Variant::Plain) {
        wanted.extend(&program.mentioned);
    }
    wanted
}
