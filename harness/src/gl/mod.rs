//! Runs a resolved scene on the machine's own OpenGL, through EGL, which is loaded on request.
//!
//! The driver gets the user's text, and is asked for every location and offset by name. So nothing
//! here reads a number that the emitter assigned, and nothing judges a result.

mod buffer;
mod call;
mod choice;
mod clipping;
mod context;
mod display;
mod draw;
mod fault;
mod fixed;
mod formats;
mod functions;
mod image;
mod inputs;
mod interface;
mod lighting;
mod link;
mod objects;
mod program;
mod run;
mod sampler;
mod state;
mod textures;
mod uniforms;
mod vertices;

use self::context::{Api, Context};
use self::display::Display;
use self::program::Source;
use crate::emitter::Diagnostic;
use crate::executor::{self, Executor};
use crate::gpu::{DeviceInfo, Message, PassTime, SetupError};
use crate::resolve::{Resolved, Sink};
use crate::scene::Refusal;

/// The machine's OpenGL. Running a scene makes a context current on the calling thread, in place of any other.
#[derive(Clone)]
pub(crate) struct OpenGl {
    display: Display,
    /// The renderer, and the version of OpenGL and of its driver.
    pub driver: String,
}

impl OpenGl {
    /// Opens the device that is most like `vulkan`.
    pub fn open(vulkan: &DeviceInfo) -> Result<Self, SetupError> {
        // Trying a device takes a context, and the caller may have one of its own.
        let open = || Display::open(&vulkan.name, vulkan.is_cpu());
        let opened = std::thread::scope(|scope| scope.spawn(open).join());
        let (display, driver) =
            opened.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(SetupError::NoOpenGl)?;
        Ok(Self { display, driver })
    }

    /// An OpenGL ES context if the scene is all ESSL and asks for nothing that ES lacks; else a desktop one.
    fn context(&self, resolved: &Resolved, sources: &[Source]) -> Result<Context, Refusal> {
        if sources.iter().all(Source::is_essl)
            && choice::fits_es(resolved)
            && let Ok(context) = Context::new(&self.display, Api::Es)
            && choice::has_es_extensions(&context)
        {
            return Ok(context);
        }
        Context::new(&self.display, Api::Desktop).map_err(|fault| Diagnostic::new(fault).into())
    }
}

impl Executor for OpenGl {
    fn run(&mut self, resolved: &Resolved, sink: Sink, _: &mut Vec<Message>) -> Result<Vec<PassTime>, executor::Fault> {
        let sources = resolved.scene.programs.iter().map(Source::read).collect::<Result<Vec<_>, _>>()?;
        let gl = self.context(resolved, &sources)?;
        let programs = sources.iter().map(|source| source.build(&gl)).collect::<Result<_, _>>()?;
        run::run(&gl, resolved, programs, sink)?;
        Ok(Vec::new())
    }
}
