//! Names a scene's outputs and checks, and matches its binds with the reflection.
//!
//! It knows no API and no device: it borrows Vulkan's enums as the scene does, packs no bytes, and
//! finds the same faults whichever executor follows.

mod attachments;
mod attributes;
mod binds;
mod blending;
mod buffers;
mod checks;
mod feeds;
mod images;
mod layout;
mod members;
mod model;
mod names;
mod outputs;
mod pointers;
mod programs;
mod rays;
mod recorded;
mod regions;
mod serving;
mod textures;
mod timeline;
mod unset;

use std::sync::Arc;

pub use feeds::{MAX_BINDING, descriptor_type, serves, without_dynamic};
pub use layout::{BufferLayout, Leaf};
pub use members::{ArrayLevel, Part, Slot, slots};
pub use model::*;
pub use pointers::uses_addresses;
pub use programs::specialized;
pub use rays::BOX_BYTES;
pub use regions::aspect_flags;
pub use serving::Serving;
pub use textures::{adapt, default_image, describe as describe_image, describe_shape, filters, holds, wide_format};
pub use timeline::{image_bytes, level_bytes};
pub use unset::Supplied;

use self::buffers::Buffers;
use self::images::Images;
use self::programs::Programs;
use crate::emitter::Program;
use crate::emitter::reflection::{PipelineKind, Stage};
use crate::emitter::source::Span;
use crate::scene::{self, Bind, Data, ProgramId, Refusal, Scene, Step, Strictness};

type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Resolves a scene whose handles are sound. `programs` holds its compiled programs, and `None` for one
/// that must not compile.
pub fn resolve<'a>(scene: &'a Scene, programs: &[Option<Arc<Program>>]) -> Result<Resolved<'a>> {
    resolve_steps(scene, programs).map_err(|refusal| scene.rules.unsupported.apply(refusal))
}

fn resolve_steps<'a>(scene: &'a Scene, programs: &[Option<Arc<Program>>]) -> Result<Resolved<'a>> {
    rays::check_structures(scene)?;
    for (shaders, program) in scene.programs.iter().zip(programs) {
        let layouts = shaders.recorded.as_deref().zip(program.as_deref());
        if let Some(change) =
            layouts.and_then(|(recorded, program)| recorded::first_change(recorded, &program.reflection))
        {
            let error =
                shaders.span.error(format!("the shader's layout is no longer the one that was captured: {change}"));
            return Err(error.help("rebuild the program, and capture the frame again").into());
        }
    }
    let mut named = Programs::new(scene, programs);
    // A case of a matrix was held to this as it was compiled, since its siblings need a compiler.
    if scene.rules.strictness == Strictness::Strict && scene.siblings.is_none() {
        Serving::survey(scene, &mut named)?.require()?;
    }
    let mut resolver =
        Resolver { scene, programs: named, images: Images::new(scene, programs)?, buffers: Buffers::new(scene)? };
    for (index, step) in scene.steps.iter().enumerate() {
        resolver.images.timeline.step = index;
        resolver.step(&step.span, step)?;
    }
    Ok(resolver.images.finish())
}

/// Takes the steps in order.
struct Resolver<'a, 'p> {
    scene: &'a Scene,
    programs: Programs<'p>,
    images: Images<'a>,
    buffers: Buffers<'a>,
}

impl<'a> Resolver<'a, '_> {
    fn step(&mut self, span: &Span, step: &'a Step) -> Result<()> {
        let action = match step {
            Step::Clear(clear) => return attachments::clear(&mut self.images, span, clear),
            Step::Check(check) => return checks::resolve(&mut self.images, &self.buffers, span, check),
            Step::Draw(draw) => Action::Draw(Box::new(self.draw(span, draw)?)),
            Step::Dispatch(dispatch) => Action::Dispatch(Box::new(self.dispatch(span, dispatch)?)),
            &Step::Write { buffer, offset, ref bytes } => {
                self.buffers.require(span, scene::Address { buffer, offset }, bytes.len() as u64, "writes")?;
                Action::Write { buffer, offset, bytes }
            }
            Step::Copy { from, to } => self.copy(span, from, to)?,
            Step::Blit { from, to, filter } => {
                let from = self.images.surface(span, from)?;
                self.images.timeline.blit(span, from, *to, *filter)?
            }
            Step::Transfer(transfer) => {
                regions::check(&self.images.timeline, &self.buffers, span, transfer)?;
                if let [_, scene::End::Buffer(buffer)] = transfer.ends() {
                    self.buffers.pointers.note_write(buffer);
                }
                Action::Transfer(*transfer)
            }
            &Step::Fill { surface, color, depth, stencil } => {
                return self.images.timeline.fill(span, surface, Fill { color, depth, stencil });
            }
            Step::GenerateMips(image) => Action::GenerateMips(self.images.timeline.checked(*image)?),
        };
        self.images.timeline.push(span, action);
        Ok(())
    }

    fn copy(&mut self, span: &Span, from: &Data, to: &Data) -> Result<Action<'a>> {
        let from = self.images.source(span, from)?;
        let to = self.images.source(span, to)?;
        let size = self.images.timeline.size_of(from);
        let needed = self.images.timeline.size_of(to);
        match to {
            Source::Buffer(buffer) => self.buffers.pointers.note_write(buffer),
            Source::Level { .. } if size < needed => {
                let message = format!("the image takes {needed} bytes, and what is copied to it has {size}");
                return Err(span.error(message).into());
            }
            Source::Level { .. } => {}
        }
        Ok(Action::Copy { from, to })
    }

    fn dispatch(&mut self, span: &Span, given: &'a scene::Dispatch) -> Result<Dispatch<'a>> {
        let program = self.programs.compiled(span, given.program)?;
        let rays = match program.modules.first().map(|module| module.stage.pipeline()) {
            Some(PipelineKind::Compute) => None,
            Some(PipelineKind::RayTracing) => {
                let traces = given.indirect.is_some() || given.groups != [0; 3];
                Some(rays::tables(span, &self.scene[given.program], program, traces)?)
            }
            Some(PipelineKind::Graphics) | None => {
                let name = &program.reflection.program;
                return Err(span
                    .error(format!("`{name}` is not a compute program, so it cannot be dispatched"))
                    .into());
            }
        };
        if let Some(groups) = given.indirect {
            self.buffers.require_counts(span, groups, 12)?;
        }
        let inputs = self.inputs(span, given.program, &given.binds)?;
        if let Some(tables) = rays.as_ref().filter(|_| self.scene.rules.strictness == Strictness::Strict) {
            rays::check_bound_structures(self.scene, &inputs, tables)?;
        }
        Ok(Dispatch { given, inputs, rays })
    }

    fn draw(&mut self, span: &Span, given: &'a scene::Draw) -> Result<Draw<'a>> {
        let reflection = &self.programs.compiled(span, given.program)?.reflection;
        let first = if given.groups.is_some() { Stage::Mesh } else { Stage::Vertex };
        if reflection.stage(first).is_none() {
            let error = span.error(format!("this draw needs a {first} stage, which `{}` lacks", reflection.program));
            let help = "a mesh, compute or ray-tracing program takes `dispatch`, and no other does";
            return Err(error.help(help).into());
        }
        let is_tessellated =
            [Stage::TessellationControl, Stage::TessellationEvaluation].map(|stage| reflection.stage(stage).is_some());
        if is_tessellated != [given.state.topology == ash::vk::PrimitiveTopology::PATCH_LIST; 2] {
            return Err(span.error("a patch list and the two tessellation stages go together").into());
        }
        if let Some(indirect) = given.indirect {
            self.buffers.require_commands(span, indirect, given.command_size())?;
        }
        let mut attachments = attachments::resolve(&mut self.images, span, given, reflection)?;
        let attributes = attributes::resolve(span, given, reflection, self.scene.rules)?;
        blending::resolve(&self.images, span, given, reflection, &mut attachments.colors)?;
        let inputs = self.inputs(span, given.program, &given.binds)?;
        let draw = Draw { given, inputs, attachments, attributes };
        attachments::check_layers(&self.images.timeline, span, &draw)?;
        attachments::check_reads(&self.images.timeline, &draw)?;
        Ok(draw)
    }

    fn inputs(&mut self, span: &Span, id: ProgramId, binds: &'a [Bind]) -> Result<Inputs<'a>> {
        let (names, given) = self.programs.bind(span, id, binds)?;
        let inputs = feeds::resolve(&mut self.images, span, id, &names, given)?;
        self.buffers.note_inputs(span, &names, &inputs)?;
        Ok(inputs)
    }
}
