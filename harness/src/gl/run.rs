//! Takes a resolved scene's ops in order.

use ash::vk;
use glow::{self as gl, HasContext};

use super::call;
use super::context::Context;
use super::draw::draw;
use super::fault::{Fault, Result};
use super::inputs::{Bound, KeptBlocks, Turn};
use super::objects::Objects;
use super::program::Program;
use crate::resolve::{Action, Contents, Inputs, Read, Resolved, Sink};
use crate::scene::Refusal;

struct Run<'a> {
    objects: Objects<'a>,
    /// `None` for one that must not link.
    programs: Vec<Option<Program>>,
    kept: KeptBlocks,
}

pub(super) fn run(
    gl: &Context,
    resolved: &Resolved,
    programs: Vec<Option<Program>>,
    sink: Sink,
) -> Result<(), Refusal> {
    if let Some(address) = resolved.scene.addresses.first() {
        return Err(Fault::Cannot("take the address of a buffer".into()).at(&address.span));
    }
    let mut run = Run { objects: Objects::new(gl, resolved), programs, kept: KeptBlocks::new() };
    for frame in 0..resolved.scene.frames {
        for op in resolved.ops_in(frame) {
            let outcome = run.act(&op.action, Turn { step: op.step, frame }, sink);
            // A refused call comes before whatever it led to.
            gl.take_error().map(Fault::Refused).map_or(outcome, Err).map_err(|fault| fault.at(&op.span))?;
        }
    }
    Ok(())
}

impl<'a> Run<'a> {
    fn act(&mut self, action: &'a Action<'a>, turn: Turn, sink: Sink) -> Result<()> {
        let objects = &mut self.objects;
        let gl = objects.gl;
        match action {
            &Action::Fill(surface, fill) => objects.fill(surface, fill)?,
            &Action::CopyImage { from, to } => objects.copy_image(from, to)?,
            &Action::Blit { from, to, filter } => objects.blit(from, to, filter.unwrap_or(vk::Filter::NEAREST))?,
            Action::Transfer(_) => return Err(Fault::Cannot("copy a region of Vulkan's".into())),
            &Action::GenerateMips(image) => objects.texture(image)?.generate_mips(gl),
            &Action::Write { buffer, offset, bytes } => objects.buffer(buffer)?.write(gl, offset as usize, bytes),
            &Action::Copy { from, to } => objects.copy(from, to)?,
            Action::Draw(given) => {
                self.with_program(&given.inputs, turn, |objects, program| draw(objects, program, given))?
            }
            Action::Dispatch(given) => {
                self.with_program(&given.inputs, turn, |objects, _| call::dispatch(objects, given.given))?
            }
            Action::Read(read) => self.read(read, sink)?,
        }
        Ok(())
    }

    fn with_program(
        &mut self,
        inputs: &'a Inputs<'a>,
        turn: Turn,
        work: impl FnOnce(&mut Objects, &Program) -> Result<()>,
    ) -> Result<()> {
        let program = self.programs[inputs.id.0].as_mut();
        let program = program.ok_or_else(|| Fault::Cannot("run a program that must not link".into()))?;
        let _bound = Bound::new(&mut self.objects, &mut self.kept, program, inputs, turn)?;
        work(&mut self.objects, program)?;
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { self.objects.gl.memory_barrier(gl::ALL_BARRIER_BITS) };
        Ok(())
    }

    fn read(&mut self, read: &Read, sink: Sink) -> Result<()> {
        let sources = read.sources.iter().map(|source| self.objects.read(*source)).collect::<Result<Vec<_>>>()?;
        if let Some(words) = self.objects.gl.take_error() {
            return Err(Fault::Refused(words));
        }
        let contents: Vec<_> = sources.iter().map(|(bytes, order)| Contents { bytes, order: *order }).collect();
        sink(read, &contents);
        Ok(())
    }
}
