//! What the script formats share: words, the layout of listed numbers, and common phrases.

mod element;
mod phrases;
mod words;

pub(super) use element::Element;
pub(super) use phrases::{
    Corners, PASSTHROUGH, colour_probe, hex_module, margins, position_stream, requirement, topology, value_margins,
};
pub use words::MAX_WORD_BYTES;
pub(super) use words::{Literals, Words, amber_data};

use super::budget::heap_bytes;
use crate::emitter::source::Span;
use crate::scene::{Margin, Refusal, Step};
use crate::texel::Format;

pub(super) type Result<T> = std::result::Result<T, Refusal>;

/// The width and height of a script's framebuffer, unless it says otherwise.
pub(super) const DEFAULT_SIZE: [u32; 2] = [250, 250];

/// The format of a Vulkan script's framebuffer, unless it says otherwise.
pub(super) const DEFAULT_FORMAT: Format = Format::new(ash::vk::Format::B8G8R8A8_UNORM);
/// Amber's tolerance for each channel of a pixel.
pub(super) const AMBER_PIXEL_MARGIN: Margin = Margin::absolute(0.002);

/// The most bytes of push constants that a script may set.
pub const MAX_PUSH_BYTES: u64 = 4096;
/// The most buffers, samplers and vertex streams that one draw of a script may have.
pub const MAX_SCRIPT_BINDINGS: usize = 1024;
/// The most uniforms, textures, buffers and streams that the draws of a sectioned script may carry between them.
pub const MAX_CARRIED_VALUES: usize = 200_000;

/// Fails the script.
pub(super) fn invalid<T>(span: &Span, message: impl Into<String>) -> Result<T> {
    Err(span.error(message).into())
}

/// Skips the script.
pub(super) fn unsupported<T>(span: &Span, what: impl std::fmt::Display) -> Result<T> {
    Err(Refusal::Unsupported(span.error(format!("shaderproof does not support {what}"))))
}

/// Counts what draws and dispatches carry against [`MAX_CARRIED_VALUES`]. A large value counts as several.
#[derive(Default)]
pub(super) struct Carried(usize);

impl Carried {
    pub fn add(&mut self, span: &Span, values: usize) -> Result<()> {
        self.0 = self.0.saturating_add(values);
        if self.0 > MAX_CARRIED_VALUES {
            let message = format!("the draws carry more than the limit of {MAX_CARRIED_VALUES} values between them");
            return invalid(span, message);
        }
        Ok(())
    }

    pub fn add_step(&mut self, span: &Span, step: &Step) -> Result<()> {
        let (binds, streams) = match step {
            Step::Draw(draw) => (&draw.binds, &draw.vertices.mapped[..]),
            Step::Dispatch(dispatch) => (&dispatch.binds, &[][..]),
            _ => return Ok(()),
        };
        let sizes = binds.iter().map(heap_bytes).chain(streams.iter().map(|(_, stream)| 2 * stream.name.len()));
        self.add(span, sizes.map(|bytes| 1 + bytes / 128).sum())
    }
}

/// Refuses a draw with more than [`MAX_SCRIPT_BINDINGS`].
pub(super) fn check_bindings(span: &Span, count: usize) -> Result<()> {
    if count > MAX_SCRIPT_BINDINGS {
        return invalid(span, format!("there are more bindings than the limit of {MAX_SCRIPT_BINDINGS}"));
    }
    Ok(())
}
