//! Meshes in memory, and the model files that hold them.

mod geometry;
mod gltf;
mod obj;
mod selection;
mod tangents;

use std::path::Path;

pub(crate) use self::geometry::{BITANGENT, COLOR, Geometry, NORMAL, POSITION, TANGENT, UV, Values, is_uv};
pub(crate) use self::gltf::ImageFile;
pub(crate) use self::selection::Selection;

use self::gltf::{Gltf, Opener};
use self::obj::Obj;
use crate::emitter::Diagnostic;
use crate::files::has_extension;

/// The extensions of the files that [`Model::parse`] takes.
pub(crate) const EXTENSIONS: [&str; 3] = ["obj", "gltf", "glb"];

/// A model file, from which meshes are taken.
pub(crate) enum Model {
    Obj(Box<Obj>),
    Gltf(Box<Gltf>),
}

impl Model {
    /// Parses the bytes of the file at `path`. `open` gives those of the files that it refers to.
    pub fn parse(bytes: &[u8], path: &Path, open: Opener) -> Result<Self, Diagnostic> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let model = if has_extension(path, &["obj"]) {
            Obj::parse(bytes, path).map(Box::new).map(Self::Obj)
        } else {
            Gltf::parse(bytes, path, open).map(Box::new).map(Self::Gltf)
        };
        model.map_err(|error| error.about(path))
    }

    /// All that is selected, as one mesh.
    pub fn geometry(&self, selection: &Selection) -> Result<Geometry, Diagnostic> {
        let geometry = match self {
            Self::Obj(obj) => obj.geometry(selection)?,
            Self::Gltf(gltf) => gltf.geometry(selection)?,
        };
        if geometry.vertex_count() == 0 {
            return Err(Diagnostic::new(match selection.part.or(selection.material) {
                Some(_) => "what is selected has no faces, lines or points",
                None => "it has no faces, lines or points",
            }));
        }
        Ok(geometry)
    }
}
