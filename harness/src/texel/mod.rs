//! Numbers and texels as bytes, and Vulkan's enums by name. Makes no Vulkan call.

mod format;
mod names;
mod number;

pub use format::{Aspect, Channel, Encoding, Format, linear_to_srgb, srgb_to_linear};
pub use names::Named;
pub use number::Number;
