//! Turns a parsed script into the scene's programs, framebuffers and steps.

use std::collections::HashMap;

use ash::vk::{self, DescriptorType as Type};

use super::Script;
use super::buffer::Storage;
use super::command::{Command, Geometry};
use super::memory::{Memory, Touch};
use super::model::{Binding, Part, Pipeline};
use super::types::DataType;
use crate::emitter::reflection::{self, Location, Packing, PipelineKind, Set};
use crate::emitter::source::Span;
use crate::emitter::{Options, ProgramSource, StageSource};
use crate::formats::script::{DEFAULT_FORMAT, MAX_PUSH_BYTES, Result, colour_probe, invalid};
use crate::scene::{
    Attachment, Bind, BindTarget, BufferView, Check, Clear, Colors, Descriptor, Dispatch, Draw, Framebuffer,
    FramebufferId, ImageRef, Indices, Input, PipelineState, ProgramId, RayTables, SamplerState, Scene, Shaders, Step,
    Stream, SubgroupControl, TextureView, Timed, Value, ValueProbe,
};

/// What the scene has for one pipeline.
struct Built {
    program: ProgramId,
    framebuffer: Option<FramebufferId>,
    clear: ([f64; 4], f32, u32),
}

struct Builder<'a> {
    memory: Memory<'a>,
    pipelines: &'a [Pipeline],
    built: Vec<Built>,
    /// The copy of a ray-tracing program that has each set of tables.
    traced: HashMap<(ProgramId, RayTables), ProgramId>,
}

pub(super) fn scene(mut script: Script) -> Result<Scene> {
    add_default_attachments(&mut script);
    let mut total = 0u64;
    for buffer in &script.buffers.items {
        total = total.saturating_add(buffer.size());
        script.budget.admit(&buffer.span, total)?;
    }
    if script.budget.is_measuring() {
        return Ok(script.scene);
    }
    let mut programs = HashMap::new();
    let mut built = Vec::new();
    for pipeline in &script.pipelines.items {
        let stages = pipeline.stages.iter().map(|it| (it.stage, it.shader, &it.entry_point, it.subgroup));
        let key = format!("{:?}", (stages.collect::<Vec<_>>(), pipeline.optimization));
        let shaders = pipeline.span.with(shaders(&script, pipeline));
        let program = *programs.entry(key).or_insert_with(|| script.scene.add_program(shaders));
        built.push(Built { program, framebuffer: None, clear: ([0.0; 4], 1.0, 0) });
    }
    let memory = Memory::new(script.scene, &script.buffers.items);
    let mut builder = Builder { memory, pipelines: &script.pipelines.items, built, traced: HashMap::new() };
    for (times, commands) in &script.commands {
        for _ in 0..*times {
            commands.iter().try_for_each(|command| builder.run(&command.span, command))?;
        }
    }
    Ok(builder.memory.scene)
}

/// A graphics pipeline with no colour attachment draws to the buffer named `framebuffer`.
fn add_default_attachments(script: &mut Script) {
    let mut pipelines = std::mem::take(&mut script.pipelines.items);
    for pipeline in
        pipelines.iter_mut().filter(|pipeline| pipeline.kind == PipelineKind::Graphics && pipeline.colors.is_empty())
    {
        // Nothing can read one that the script does not declare, so each size may have its own.
        let hidden = format!("framebuffer {:?}", pipeline.size);
        let known = ["framebuffer", &hidden].iter().find_map(|&name| script.buffers.names.get(name).copied());
        let buffer = known.unwrap_or_else(|| {
            let ty = DataType::Texel(DEFAULT_FORMAT);
            script.buffers.add(hidden, Storage::new("framebuffer".into(), pipeline.span.clone(), &ty, Packing::Std430))
        });
        pipeline.colors.insert(Location(0), (buffer, 0));
        script.size_attachments(pipeline);
    }
    // Amber sizes that buffer by compute pipelines too, which matters only if nothing else does.
    if let (Some(&buffer), Some(pipeline)) = (script.buffers.names.get("framebuffer"), pipelines.last())
        && script.buffers.items[buffer].count == 0
    {
        script.buffers.items[buffer].set_extent(pipeline.extent_at(0));
    }
    script.pipelines.items = pipelines;
}

fn shaders(script: &Script, pipeline: &Pipeline) -> Shaders {
    let stages = pipeline.stages.iter().map(|attached| {
        let shader = &script.shaders.items[attached.shader];
        StageSource {
            stage: attached.stage,
            code: shader.code.clone(),
            entry_point: attached.entry_point.clone(),
            spirv_version: shader.version,
        }
    });
    let source = ProgramSource::Stages { name: pipeline.name.clone(), stages: stages.collect() };
    let controls = pipeline.stages.iter().map(|attached| (attached.stage, attached.subgroup));
    Shaders {
        subgroups: controls.filter(|(_, control)| *control != SubgroupControl::default()).collect(),
        ..Shaders::new(source, Options { optimization: pipeline.optimization, ..script.options.clone() })
    }
}

impl Builder<'_> {
    fn run(&mut self, span: &Span, command: &Command) -> Result<()> {
        let check = |check| Step::Check(Box::new(check));
        let step = match *command {
            Command::Timed(ref name, ref run) => {
                self.run(span, run)?;
                // The copies that ready its buffers come first.
                let end = self.memory.scene.steps.len();
                self.memory.scene.timed.push(Timed { name: name.clone(), steps: end - 1..end });
                return Ok(());
            }
            Command::Trace(pipeline, ref tables, groups) => Step::Dispatch(Dispatch {
                program: self.program_with(self.built[pipeline].program, tables),
                binds: self.binds(pipeline, span)?,
                groups,
                indirect: None,
            }),
            Command::ClearColor(pipeline, color) => {
                self.built[pipeline].clear.0 = color;
                return Ok(());
            }
            Command::ClearDepth(pipeline, depth) => {
                self.built[pipeline].clear.1 = depth;
                return Ok(());
            }
            Command::ClearStencil(pipeline, stencil) => {
                self.built[pipeline].clear.2 = stencil;
                return Ok(());
            }
            Command::Copy { from, to } => return self.memory.copy(from, to, span),
            Command::Alike(a, b, ref metric) => return self.memory.compare(a, b, metric, span),
            Command::Clear(pipeline) => {
                let (color, depth, stencil) = self.built[pipeline].clear;
                let framebuffer = self.framebuffer(pipeline, span)?;
                Step::Clear(Clear { framebuffer, color: Some(color), depth: Some(depth), stencil: Some(stencil) })
            }
            Command::Dispatch(pipeline, groups) => Step::Dispatch(Dispatch {
                program: self.built[pipeline].program,
                binds: self.binds(pipeline, span)?,
                groups,
                indirect: None,
            }),
            Command::Draw(pipeline, ref geometry) => Step::Draw(Box::new(self.draw(pipeline, geometry, span)?)),
            Command::Pixels(buffer, rect, ref colour, ref margins) => {
                let plane = ImageRef::Declared(self.memory.image(buffer, Touch::Read, span)?).into();
                check(colour_probe(plane, rect, colour, margins).of_channels_in(self.memory.format(buffer, span)?))
            }
            Command::Values(buffer, ref probe) => {
                check(Check::Values(ValueProbe { data: self.memory.newest(buffer, span)?, ..(**probe).clone() }))
            }
        };
        Ok(self.memory.scene.push(span, step)?)
    }

    fn program_with(&mut self, program: ProgramId, tables: &RayTables) -> ProgramId {
        let scene = &mut self.memory.scene;
        *self.traced.entry((program, tables.clone())).or_insert_with(|| scene.with_tables(program, tables.clone()))
    }

    /// Readies a pipeline's attachments to be drawn to.
    fn framebuffer(&mut self, index: usize, span: &Span) -> Result<FramebufferId> {
        let pipeline = &self.pipelines[index];
        let declared = self.memory.declared;
        if let Some((buffer, _)) =
            pipeline.attachments().find(|&(it, mip)| declared[it].extent != Some(pipeline.extent_at(mip)))
        {
            return invalid(
                &pipeline.span,
                format!("pipelines that share `{}` must give it one size", declared[buffer].name),
            );
        }
        let mut image = |buffer| self.memory.image(buffer, Touch::Write, span);
        let mut resolves = pipeline.resolves.iter();
        let mut colors = Vec::new();
        for (&location, &(buffer, mip)) in &pipeline.colors {
            let resolve = if declared[buffer].samples > 1 { resolves.next() } else { None };
            colors.push(Attachment {
                location,
                image: image(buffer)?,
                mip,
                resolve: resolve.map(|&it| image(it)).transpose()?,
            });
        }
        if resolves.next().is_some() {
            return invalid(&pipeline.span, "the pipeline has more resolve targets than multisampled attachments");
        }
        let depth_stencil = pipeline.depth_stencil.map(image).transpose()?.map(Into::into);
        Ok(*self.built[index].framebuffer.get_or_insert_with(|| {
            let name = pipeline.name.clone();
            let size = pipeline.size;
            let framebuffer = Framebuffer { name, size, colors: Colors::Located(colors), depth_stencil };
            self.memory.scene.add_framebuffer(pipeline.span.with(framebuffer))
        }))
    }

    fn draw(&mut self, index: usize, geometry: &Geometry, span: &Span) -> Result<Draw> {
        let pipeline = &self.pipelines[index];
        let mut draw = Draw {
            state: PipelineState { topology: geometry.topology, ..pipeline.state.clone() },
            viewport: pipeline.viewport,
            binds: self.binds(index, span)?,
            first: geometry.first,
            first_instance: geometry.first_instance,
            instances: geometry.instances,
            ..Draw::new(self.built[index].program, self.framebuffer(index, span)?, geometry.count)
        };
        if let Some(stream) = &geometry.rectangle {
            draw.vertices.mapped.push((span.with(Input::Location(Location(0))), stream.clone()));
            return Ok(draw);
        }
        for data in &pipeline.vertex_data {
            let stream = Stream {
                name: self.memory.declared[data.buffer].name.clone(),
                buffer: self.memory.buffer(data.buffer, Touch::Read, span)?,
                format: data.format,
                offset: data.offset,
                stride: data.stride,
                divisor: data.per_instance.then_some(1),
            };
            draw.vertices.mapped.push((data.span.with(Input::Location(data.location)), stream));
        }
        if let Some(indices) = pipeline.index_data.filter(|_| geometry.indexed) {
            let ty = match *self.memory.declared[indices].element.fields {
                [(scalar, _)] if !scalar.is_float() && scalar.size() == 1 => vk::IndexType::UINT8_EXT,
                [(scalar, _)] if !scalar.is_float() && scalar.size() == 2 => vk::IndexType::UINT16,
                [(scalar, _)] if !scalar.is_float() && scalar.size() == 4 => vk::IndexType::UINT32,
                _ => return invalid(span, "indices must be integers of 8, 16 or 32 bits"),
            };
            // Amber adds `START_IDX` to each index.
            let vertex_offset = std::mem::take(&mut draw.first) as i32;
            draw.indices = Some(Indices { buffer: self.memory.buffer(indices, Touch::Read, span)?, ty, vertex_offset });
        }
        Ok(draw)
    }

    fn binds(&mut self, index: usize, span: &Span) -> Result<Vec<Bind>> {
        let pipeline = &self.pipelines[index];
        let mut binds = Vec::new();
        for attached in &pipeline.stages {
            binds.extend(attached.constants.iter().map(|(&id, bytes)| {
                Bind::new(&bytes.span, BindTarget::Constant(attached.stage, id), Value::Bytes(bytes.value.clone()))
            }));
        }
        if let Some(push) = &pipeline.push_constants {
            if self.memory.declared[push.value].size() > MAX_PUSH_BYTES {
                return invalid(&push.span, format!("the push constants are past the limit of {MAX_PUSH_BYTES} bytes"));
            }
            let bytes = self.memory.pushed(push.value, span)?;
            binds.push(Bind::new(&push.span, BindTarget::PushConstants, Value::Bytes(bytes)));
        }
        for (&(set, number), binding) in &pipeline.bindings {
            let (ty, descriptors) = match binding.value {
                Binding::Samplers(ref samplers) => {
                    (Type::SAMPLER, samplers.iter().copied().map(Descriptor::Sampler).collect())
                }
                Binding::Structure(id) => (Type::ACCELERATION_STRUCTURE_KHR, vec![Descriptor::Structure(id)]),
                Binding::Buffers { ty, ref parts, base_mip, sampler } => (
                    ty,
                    parts
                        .iter()
                        .map(|&part| self.descriptor(ty, part, base_mip, sampler, span))
                        .collect::<Result<_>>()?,
                ),
            };
            let target = BindTarget::Slot { set: Set(set), binding: reflection::Binding(number), ty: Some(ty) };
            binds.push(Bind::new(&binding.span, target, Value::Descriptors(descriptors)));
        }
        Ok(binds)
    }

    fn descriptor(
        &mut self,
        ty: Type,
        part: Part,
        base_mip: u32,
        sampler: SamplerState,
        span: &Span,
    ) -> Result<Descriptor> {
        let writes =
            [Type::STORAGE_BUFFER, Type::STORAGE_BUFFER_DYNAMIC, Type::STORAGE_TEXEL_BUFFER, Type::STORAGE_IMAGE];
        let touch = if writes.contains(&ty) { Touch::Write } else { Touch::Read };
        let Part { buffer, offset, range, dynamic_offset } = part;
        Ok(match ty {
            Type::STORAGE_IMAGE | Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER => {
                let image = ImageRef::Declared(self.memory.image(buffer, touch, span)?);
                Descriptor::Texture(TextureView { base_mip, ..TextureView::new(image, sampler) })
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                Descriptor::TexelBuffer(self.memory.buffer(buffer, touch, span)?, self.memory.format(buffer, span)?)
            }
            _ => Descriptor::Buffer(BufferView {
                buffer: self.memory.buffer(buffer, touch, span)?,
                offset,
                range,
                dynamic_offset,
            }),
        })
    }
}
