//! Finds the pictures of a glTF file by name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ash::vk::SamplerAddressMode as Wrap;
use gltf::json::texture::WrappingMode;
use gltf::json::validation::Checked;
use gltf::json::{Image, Index};

use super::document::{Gltf, Linked};
use super::materials::{Role, roles};
use crate::assets::mesh::selection::listed;
use crate::emitter::Diagnostic;

/// Where the file of a picture is.
pub(crate) enum ImageFile {
    Embedded(Vec<u8>),
    Beside(PathBuf),
}

impl Gltf {
    /// The picture of this name, or with none the only one; and how it wraps in u and v.
    pub fn image(&self, name: Option<&str>) -> Result<(ImageFile, [Wrap; 2]), Diagnostic> {
        let names = self.image_names()?;
        let matches = names.iter().filter(|(known, _)| name.is_none_or(|name| name == known));
        let found: BTreeSet<_> = matches.map(|(_, image)| image.value()).collect();
        let Some(&only) = found.first().filter(|_| found.len() == 1) else {
            let message = match name {
                Some(name) if found.is_empty() => format!("it has no picture called `{name}`"),
                Some(name) => format!("{} of its pictures are called `{name}`", found.len()),
                None => format!("it has {} pictures: name one after a `#`", found.len()),
            };
            let mut seen = BTreeSet::new();
            let choices = names.iter().filter(|(known, _)| Some(known.as_str()) != name && seen.insert(known));
            return Err(Diagnostic::new(message).help(listed(choices.map(|(known, _)| known))));
        };
        let image = self.get::<Image>(Index::new(only as u32))?;
        let file = match (image.buffer_view, &image.uri) {
            (Some(view), _) => ImageFile::Embedded(self.view_bytes(view)?.into()),
            (None, Some(uri)) => match self.linked(uri)? {
                Linked::Data(bytes) => ImageFile::Embedded(bytes),
                Linked::File(path) => ImageFile::Beside(path),
            },
            (None, None) => return Err(Diagnostic::new(format!("image {only} has no data"))),
        };
        Ok((file, self.wrap_of(only)?))
    }

    /// That of the first texture with this picture.
    fn wrap_of(&self, image: usize) -> Result<[Wrap; 2], Diagnostic> {
        let texture = self.root.textures.iter().find(|texture| texture.source.value() == image);
        let Some(sampler) = texture.and_then(|texture| texture.sampler) else { return Ok([Wrap::REPEAT; 2]) };
        let sampler = self.get(sampler)?;
        Ok([sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
            Checked::Valid(WrappingMode::ClampToEdge) => Wrap::CLAMP_TO_EDGE,
            Checked::Valid(WrappingMode::MirroredRepeat) => Wrap::MIRRORED_REPEAT,
            Checked::Valid(WrappingMode::Repeat) | Checked::Invalid => Wrap::REPEAT,
        }))
    }

    /// A picture goes by its part in a material, its own name, that of its texture or its file, and its number.
    fn image_names(&self) -> Result<Vec<(String, Index<Image>)>, Diagnostic> {
        let mut names = Vec::new();
        for material in &self.root.materials {
            for Role { name: role, texture, .. } in roles(material) {
                let image = self.get(texture)?.source;
                names.extend(material.name.as_ref().map(|name| (format!("{name}.{role}"), image)));
                names.push((role.into(), image));
            }
        }
        names.extend(self.root.textures.iter().filter_map(|texture| Some((texture.name.clone()?, texture.source))));
        for (number, image) in (0..).zip(&self.root.images) {
            let file = image.uri.as_deref().filter(|uri| !uri.starts_with("data:"));
            let stem = file.and_then(|uri| Path::new(uri).file_stem()?.to_str());
            let own = image.name.as_deref().or(stem).map(String::from);
            names.extend(own.into_iter().chain([number.to_string()]).map(|name| (name, Index::new(number))));
        }
        // A texture whose only picture is that of an extension has no source.
        names.retain(|(_, image)| image.value() < self.root.images.len());
        Ok(names)
    }
}
