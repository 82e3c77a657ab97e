//! Reads a pass that runs no shader: a `copy` or a `blit`.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::buffer::BufferPlace;
use super::image_name::TexturePart;
use super::table::{Raw, Table, typed};
use super::values::At;
use super::words::Word;
use crate::emitter::Diagnostic;
use crate::scene::{Data, ImageRef, Step, Surface};

#[derive(Deserialize, JsonSchema)]
pub(super) struct BlitKeys {
    /// How a `blit` scales; `nearest` by default.
    filter: Option<Word<vk::Filter>>,
}

impl Builder<'_> {
    pub(super) fn transfer_pass(&mut self, mut table: Table) -> Result<(), Diagnostic> {
        let copy = table.raw("copy");
        let blit = table.raw("blit");
        let into = table.raw("into");
        let span = table.finish()?;
        let into =
            into.ok_or_else(|| span.error("there is no `into` here").help("write into = { texture = \"NAME\" }"))?;
        let (from, filter) = match (copy, blit) {
            (Some(copy), None) if names_a_buffer(&copy) => (self.whole_buffer(copy)?, None),
            (Some(copy), None) => (Data::Image(self.required_plane(&typed(self.file, copy)?)?), None),
            (None, Some(blit)) => self.blit_source(blit)?,
            _ => return Err(span.error("give `copy` or `blit`, not both")),
        };
        let step = match from {
            from if filter.is_none() && names_a_buffer(&into) => Step::Copy { from, to: self.whole_buffer(into)? },
            Data::Buffer(_) => {
                let to = self.destination(into, |this, part| this.scene[part.image].level_layers(part.mip))?;
                Step::Copy { from, to: Data::Image(ImageRef::Surface(to).into()) }
            }
            Data::Image(from) => {
                let to = self.destination(into, |this, _| this.layers_of(&from.image))?;
                Step::Blit { from, to, filter }
            }
        };
        self.current_pass().steps.push(span.with(step));
        Ok(())
    }

    fn blit_source(&self, raw: Raw) -> Result<(Data, Option<vk::Filter>), Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let BlitKeys { filter } = table.take()?;
        let name = table.take()?;
        let span = table.finish()?;
        let plane = self.plane(&span, &name, None)?.ok_or_else(|| span.error("name a `pass` or a `texture`"))?;
        Ok((Data::Image(plane), Some(filter.map_or(vk::Filter::NEAREST, |Word(filter)| filter))))
    }

    fn whole_buffer(&self, raw: Raw) -> Result<Data, Diagnostic> {
        let place: At<BufferPlace> = typed(self.file, raw)?;
        let address = self.buffer_place(&place)?;
        if address.offset > 0 {
            return Err(self.span(&place).error("a `copy` goes from the start of one buffer to the start of another"));
        }
        Ok(Data::Buffer(address.buffer))
    }

    /// The part of a texture that is written. Unless it says how many layers it has, `usual` does.
    fn destination(&mut self, raw: Raw, usual: impl FnOnce(&Self, Surface) -> u32) -> Result<Surface, Diagnostic> {
        let part: At<TexturePart> = typed(self.file, raw)?;
        let first = self.texture_part(&part)?;
        let surface = Surface { layers: part.layers.unwrap_or_else(|| usual(self, first)), ..first };
        self.current_pass().written.push(surface);
        Ok(surface)
    }

    /// The layers of a texture or of a part of one. A pass's own target has one.
    fn layers_of(&self, image: &ImageRef) -> u32 {
        match image {
            ImageRef::Declared(image) => self.scene[*image].level_layers(0),
            ImageRef::Surface(surface) => surface.layers,
            ImageRef::Previous(image) => self.layers_of(image),
            _ => 1,
        }
    }
}

fn names_a_buffer(raw: &Raw) -> bool {
    raw.get_ref().get("buffer").is_some()
}
