//! Reads the textures, buffers, meshes and structures that a scene names, and gives the checks of their goldens.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::expect::ToleranceKey;
use super::table::{Raw, Table};
use super::texture::ImageKeys;
use super::values::At;
use super::{Builder, file_safe};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{BufferId, Check, ImageRef, Plane, Tolerance};
use crate::texel::Format;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GoldenKeys {
    /// Compare it with a golden of its name after the last pass.
    #[serde(default)]
    golden: bool,
    /// How far it may be from that golden.
    tolerance: Option<At<ToleranceKey>>,
}

/// The tables of `[texture.NAME]`, `[buffer.NAME]`, `[mesh.NAME]` and `[[structure.NAME]]`, each after its name.
pub(super) struct Resources<'t> {
    textures: Vec<(Span, String, Raw<'t>)>,
    buffers: Vec<(Span, String, Raw<'t>)>,
    meshes: Vec<(Span, String, Raw<'t>)>,
    structures: Vec<(Span, String, Raw<'t>)>,
}

impl<'t> Resources<'t> {
    pub fn take(root: &mut Table<'t>) -> Result<Self, Diagnostic> {
        Ok(Self {
            textures: root.named("texture")?,
            buffers: root.named("buffer")?,
            meshes: root.named("mesh")?,
            structures: root.named("structure")?,
        })
    }
}

impl Builder<'_> {
    pub(super) fn read_resources(&mut self, resources: Resources) -> Result<(), Diagnostic> {
        for (span, name, raw) in resources.textures {
            self.named_texture(&span, name, raw)?;
        }
        let mut buffers = Vec::new();
        for (span, name, raw) in resources.buffers {
            let id = self.declare_buffer(&span, &name);
            self.buffers.insert(name, id);
            buffers.push((id, Table::new(self.file, raw)?));
        }
        // A mesh may take its streams from a buffer, and a buffer its contents from a mesh.
        let (of_meshes, plain): (Vec<_>, Vec<_>) = buffers.into_iter().partition(|(_, table)| table.has("mesh"));
        plain.into_iter().try_for_each(|(id, table)| self.named_buffer(id, table))?;
        for (_, name, raw) in resources.meshes {
            let mesh = self.mesh(raw)?;
            self.meshes.insert(name, mesh);
        }
        of_meshes.into_iter().try_for_each(|(id, table)| self.named_buffer(id, table))?;
        self.read_structures(resources.structures)
    }

    fn named_texture(&mut self, span: &Span, name: String, raw: Raw) -> Result<(), Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let picture = table.take()?;
        let keys: ImageKeys = table.take()?;
        let GoldenKeys { golden, tolerance } = table.take()?;
        table.finish()?;
        let image =
            self.image(&name, span, &picture, &keys)?.ok_or_else(|| span.error("give a picture or a `size`"))?;
        self.textures.insert(name, image);
        self.scene.mipmapped.extend(keys.mips.then_some(image));
        if golden {
            let tolerance = self.tolerance(tolerance.as_ref(), Some(self.scene[image].format))?;
            self.texture_goldens.insert(image, span.with(tolerance));
        }
        Ok(())
    }

    fn named_buffer(&mut self, id: BufferId, mut table: Table) -> Result<(), Diagnostic> {
        let GoldenKeys { golden, tolerance } = table.take()?;
        self.fill_buffer(id, table)?;
        if golden {
            let Spanned { value: buffer, span } = &self.scene[id];
            file_safe(span, &buffer.name)?;
            // The scene's tolerance is that of its pictures.
            let tolerance = tolerance.map(|key| self.tolerance(Some(&key), Some(Format::new(vk::Format::R32_SFLOAT))));
            let check = Check::BufferGolden(buffer.name.clone(), id, tolerance.transpose()?.unwrap_or_default());
            self.buffer_goldens.push(span.with(check));
        }
        Ok(())
    }

    /// The checks that follow the last pass. Each level of a texture has a golden, unless it is made from the first.
    pub(super) fn resource_goldens(&self) -> Result<Vec<Spanned<Check>>, Diagnostic> {
        let mut checks = Vec::new();
        for (&id, Spanned { value: tolerance, span }) in &self.texture_goldens {
            let image = &self.scene[id];
            file_safe(&image.span, &image.name)?;
            let mut written = self.passes.iter().flat_map(|pass| &pass.written);
            let follows = self.scene.mipmapped.contains(&id) && !written.any(|part| part.image == id && part.mip > 0);
            for mip in 0..if follows { 1 } else { image.mips } {
                let name = if mip == 0 { image.name.clone() } else { format!("{}.level-{mip}", image.name) };
                // A count of pixels is meant for the first level, and could let a small one pass whole.
                let tolerance = Tolerance { pixels: tolerance.pixels.checked_shr(2 * mip).unwrap_or(0), ..*tolerance };
                checks.push(span.with(Check::Golden(name, Plane { mip, ..ImageRef::Declared(id).into() }, tolerance)));
            }
        }
        checks.extend(self.buffer_goldens.iter().cloned());
        Ok(checks)
    }
}
