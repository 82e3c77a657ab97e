//! Numbers and texels as bytes, and Vulkan's enums by name. Makes no Vulkan call.

mod channel;
mod format;
mod names;
mod number;
mod rows;
mod table;

pub use channel::{Channel, Encoding};
pub use format::{Aspect, Format, linear_to_srgb, srgb_to_linear};
pub use names::Named;
pub use number::Number;
pub(crate) use rows::flip_rows;
pub use table::Compression;
