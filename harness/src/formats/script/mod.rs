//! What the script formats share: words, the layout of listed numbers, and common phrases.

mod element;
mod phrases;
mod words;

pub(super) use element::Element;
pub(super) use phrases::{
    Corners, PASSTHROUGH, colour_probe, hex_module, margins, position_stream, requirement, topology, value_margins,
};
pub(super) use words::{Literals, Words, amber_data};

use shaderproof_emitter::source::Span;

use crate::scene::{MAX_RESOURCE_BYTES, Margin, Refusal};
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

/// Fails the script.
pub(super) fn invalid<T>(span: &Span, message: impl Into<String>) -> Result<T> {
    Err(span.error(message).into())
}

/// Skips the script.
pub(super) fn unsupported<T>(span: &Span, what: impl std::fmt::Display) -> Result<T> {
    Err(Refusal::Unsupported(span.error(format!("shaderproof does not support {what}"))))
}

/// Refuses a script whose data would be too large, before any of it is made.
pub(super) fn check_size(span: &Span, bytes: u64) -> Result<()> {
    if bytes > MAX_RESOURCE_BYTES {
        return invalid(
            span,
            format!("the script's data is larger than the limit of {} MiB", MAX_RESOURCE_BYTES >> 20),
        );
    }
    Ok(())
}

/// Refuses a draw with more than [`MAX_SCRIPT_BINDINGS`].
pub(super) fn check_bindings(span: &Span, count: usize) -> Result<()> {
    if count > MAX_SCRIPT_BINDINGS {
        return invalid(span, format!("there are more bindings than the limit of {MAX_SCRIPT_BINDINGS}"));
    }
    Ok(())
}
