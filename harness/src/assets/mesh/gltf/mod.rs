//! glTF 2.0 and GLB files.
//!
//! The `gltf` crate parses them. Its readers panic on an index or range that is wrong, so each is looked up here.

mod document;
mod images;
mod materials;
mod nodes;
mod primitives;

pub(crate) use document::{Gltf, Opener};
pub(crate) use images::ImageFile;
