//! Texture files with their own levels, layers and faces: KTX 1, KTX 2 and DDS.

mod dds;
mod ktx1;
mod ktx2;
mod layout;

use std::path::Path;

pub(crate) use self::ktx1::gl_internal_format;
use crate::emitter::Diagnostic;
use crate::scene::Image;

/// The extensions of the files that [`parse`] takes.
pub(crate) const EXTENSIONS: [&str; 3] = ["ktx", "ktx2", "dds"];

/// The image in the bytes of the file at `path`, with every level that it has, top row first.
pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Image, Diagnostic> {
    let image = match bytes {
        _ if bytes.starts_with(&ktx1::MAGIC) => ktx1::parse(bytes),
        _ if bytes.starts_with(&::ktx2::MAGIC) => ktx2::parse(bytes),
        [b'D', b'D', b'S', b' ', ..] => dds::parse(bytes),
        [] => Err(Diagnostic::new("the file is empty")),
        _ => Err(Diagnostic::new("it is not a KTX or DDS file")),
    };
    image.map_err(|error| error.about(path))
}
