//! Takes meshes from model files, each of which is read once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::mesh::Mesh;
use super::words::Word;
use super::{Builder, shapes};
use crate::assets::mesh::{EXTENSIONS, Model, Selection};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::texel::Format;
use crate::{assets, files};

/// What has been read so far.
#[derive(Default)]
pub(super) struct Models {
    files: BTreeMap<PathBuf, Rc<Model>>,
    /// Each after the path of its file, and its keys.
    meshes: Vec<(PathBuf, ModelKeys, Rc<Mesh>)>,
}

/// A mesh from a model file.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelKeys {
    /// An OBJ, glTF or GLB file. `#NAME` after it takes only that node, mesh, object or group.
    file: String,
    /// Take only what has this material.
    material: Option<String>,
    /// `false` leaves each mesh of a glTF file in its own space, and its texture coordinates as they are stored.
    transformed: Option<bool>,
    /// `false` gives texture coordinates as the file has them, for a shader that flips v itself.
    upright: Option<bool>,
    /// The format of each stream that is not to hold floats, such as `joints = "rgba16ui"`.
    #[serde(default)]
    formats: BTreeMap<String, Word<Format>>,
}

impl ModelKeys {
    pub fn of_file(name: &str) -> Self {
        Self { file: name.into(), ..Self::default() }
    }
}

/// A path, and the name that follows it after a `#`, if it has one of these extensions.
pub(super) fn split_part<'t>(text: &'t str, extensions: &[&str]) -> (&'t str, Option<&'t str>) {
    let mut cuts = text.match_indices('#').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    cuts.find(|(path, _)| files::has_extension(Path::new(path), extensions)).unwrap_or((text, None))
}

pub(super) fn names_model(text: &str) -> bool {
    files::has_extension(Path::new(split_part(text, &EXTENSIONS).0), &EXTENSIONS)
}

impl Builder<'_> {
    pub(super) fn model_mesh(&mut self, span: &Span, keys: ModelKeys) -> Result<Rc<Mesh>, Diagnostic> {
        let path = span.file().folder().join(&keys.file);
        if let Some((.., mesh)) = self.models.meshes.iter().find(|known| known.0 == path && known.1 == keys) {
            return Ok(mesh.clone());
        }
        let mesh = Rc::new(self.selected_mesh(span, &keys)?);
        self.models.meshes.push((path, keys, mesh.clone()));
        Ok(mesh)
    }

    fn selected_mesh(&mut self, span: &Span, keys: &ModelKeys) -> Result<Mesh, Diagnostic> {
        if !names_model(&keys.file) {
            return Err(span.error(format!("`{}` is no .obj, .gltf or .glb file", keys.file)).help(
                "for a file of vertices, write each stream as position = { file = \"...\", format = \"rgb32f\" }",
            ));
        }
        let (name, part) = split_part(&keys.file, &EXTENSIONS);
        let Some(model) = self.model(span, name)? else { return self.geometry_mesh(span, shapes::quad(), |_| None) };
        let selection =
            Selection { part, material: keys.material.as_deref(), is_local: keys.transformed == Some(false) };
        let geometry = self.read(span, name, |path| model.geometry(&selection).map_err(|error| error.about(path)))?;
        if let Some(unknown) = keys.formats.keys().find(|name| geometry.stream(name).is_none()) {
            let names = geometry.streams.iter().map(|stream| &stream.name);
            return Err(span.error(format!("the mesh has no stream `{unknown}`")).suggest(unknown, names));
        }
        let mut mesh = self.geometry_mesh(span, geometry, |name| keys.formats.get(name).map(|Word(format)| *format))?;
        if keys.upright != Some(false) {
            self.keep_upright(span, &mut mesh)?;
        }
        Ok(mesh)
    }

    /// The model in a file that the scene names at `span`. `None` if it is only being measured.
    pub(super) fn model(&mut self, span: &Span, name: &str) -> Result<Option<Rc<Model>>, Diagnostic> {
        let path = self.path(span, name)?;
        if let Some(model) = self.models.files.get(&path) {
            return Ok(Some(model.clone()));
        }
        let Some(bytes) = self.read_asset(span, name)? else { return Ok(None) };
        let mut open = |linked: &Path| {
            self.admit_linked(linked)?;
            self.budget.spend_on_asset(span, linked)?;
            assets::read(linked)
        };
        let model = Model::parse(&bytes, &path, &mut open).map_err(|error| error.note(span, "the scene names it here"));
        Ok(Some(self.models.files.entry(path).or_insert(Rc::new(model?)).clone()))
    }

    /// The bytes of a large file that the scene names at `span`. `None` if it is only being measured.
    pub(super) fn read_asset(&mut self, span: &Span, name: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        self.budget.spend_on_asset(span, &self.path(span, name)?)?;
        (!self.budget.is_measuring()).then(|| self.read(span, name, assets::read)).transpose()
    }

    /// Makes an input of a file that a model refers to, if it may be read.
    pub(super) fn admit_linked(&mut self, path: &Path) -> Result<(), Diagnostic> {
        self.options.confinement.iter().try_for_each(|confinement| confinement.admit(path))?;
        self.scene.files.push(path.into());
        Ok(())
    }
}
