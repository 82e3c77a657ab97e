//! Numbers and texels as bytes, and Vulkan's enums by name. Makes no Vulkan call.

mod blocks;
mod channel;
mod format;
mod mips;
mod names;
mod number;
mod rows;
mod table;

pub(crate) use blocks::{decode_blocks, decoded_format, flip_blocks};
pub use channel::{Channel, Encoding};
pub use format::{Aspect, Format, linear_to_srgb, srgb_to_linear};
pub(crate) use mips::next_mip;
pub use names::Named;
pub use number::Number;
pub(crate) use rows::flip_rows;
pub use table::Compression;
