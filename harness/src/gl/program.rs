//! One of a scene's programs, as the driver has built it from the user's text.

use std::collections::HashSet;

use glow::HasContext;

use super::context::Context;
use super::interface::Interface;
use super::link::link;
use crate::emitter::opengl::{Family, Precision, ShaderText, shader_texts};
use crate::emitter::source::Spanned;
use crate::emitter::{ErrorKind, GlLinker};
use crate::scene::{Refusal, Shaders};
use crate::stand_ins;

/// A program's text.
pub(super) struct Source<'a> {
    pub shaders: &'a Spanned<Shaders>,
    texts: Vec<ShaderText>,
}

impl<'a> Source<'a> {
    pub fn read(shaders: &'a Spanned<Shaders>) -> Result<Self, Refusal> {
        Ok(Self { shaders, texts: texts(shaders, Precision::AsWritten)? })
    }

    pub fn is_essl(&self) -> bool {
        self.texts.iter().all(|text| text.family == Family::Es)
    }

    /// `None` for a program that must not link, and does not.
    pub fn build(&self, gl: &Context) -> Result<Option<Program>, Refusal> {
        let Spanned { value: shaders, span } = self.shaders;
        let is_separable = shaders.options.gl_linker == Some(GlLinker::Separable);
        let mut program = match (link(gl, span, &self.texts, is_separable), shaders.must_not_compile) {
            (Ok(_), true) => {
                return Err(span.error("OpenGL links the program, and the script says that it must not").into());
            }
            (Err(Refusal::Invalid(error)), true) if error.kind == ErrorKind::Unlinkable => return Ok(None),
            (linked, _) => linked?,
        };
        // The text as written shows whether OpenGL takes it. What draws is the same at full precision.
        if self.texts.iter().any(|text| text.family == Family::Es) {
            program = link(gl, span, &texts(self.shaders, Precision::High)?, is_separable)?;
        }
        Ok(Some(Program {
            interface: Interface::of(gl, program),
            has_fixed_state: self.texts.iter().any(|text| text.family == Family::Compatibility),
            names_point_size: self.texts.iter().any(|text| text.text.contains("gl_PointSize")),
            assigned: HashSet::new(),
        }))
    }
}

/// With the stand-ins that Vulkan gets for fixed stages, whose colours OpenGL may leave undefined.
fn texts(shaders: &Spanned<Shaders>, precision: Precision) -> Result<Vec<ShaderText>, Refusal> {
    let (source, options) = stand_ins::complete(shaders)?;
    Ok(shader_texts(&source, &options, precision)?)
}

pub(super) struct Program {
    pub interface: Interface,
    /// Whether it is written for the compatibility profile.
    pub has_fixed_state: bool,
    pub names_point_size: bool,
    /// The loose uniforms that its last use set.
    assigned: HashSet<String>,
}

impl Program {
    /// Makes it the current program. Every loose uniform but those `to_assign` has its initial value.
    pub fn start(&mut self, gl: &Context, to_assign: HashSet<String>) {
        let program = self.interface.program;
        if !self.assigned.is_subset(&to_assign) {
            // SAFETY: the context is current, and the program is its own.
            unsafe { gl.link_program(program) };
            self.interface = Interface::of(gl, program);
        }
        self.assigned = to_assign;
        // SAFETY: as above.
        unsafe { gl.use_program(Some(program)) };
    }
}
