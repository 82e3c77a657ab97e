//! Reads the files that textures name, and brings their texels to a texture's format.

use std::path::Path;
use std::sync::Arc;

use ash::vk;

use super::Builder;
use super::model::split_part;
use crate::assets::mesh::{ImageFile, Model};
use crate::assets::{self, texture};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::files::has_extension;
use crate::picture::{Picture, Stored};
use crate::scene::Image;
use crate::texel::{Encoding, Format};

/// The kinds of file of which a `#` names a part.
const WITH_PARTS: [&str; 3] = ["exr", "gltf", "glb"];

/// What a file holds. It has no levels while the scene is only being measured.
pub(super) struct FileImage {
    pub image: Image,
    /// Whether it was saved for a device, so that its bits matter more than what its format says of them.
    is_for_device: bool,
    /// In u and v, if a model says so.
    pub wrap: Option<[vk::SamplerAddressMode; 2]>,
}

impl FileImage {
    fn of_picture(Picture { width, height, format, texels }: Picture) -> Self {
        let image = Image { levels: vec![Arc::new(texels)], ..Image::new("", format, [width, height]) };
        Self { image, is_for_device: false, wrap: None }
    }

    fn measured(size: [u32; 2]) -> Self {
        Self { image: Image::new("", Format::RGBA8, size), is_for_device: false, wrap: None }
    }

    /// The format of a texture that states one. Blocks stay as they are, and are only called sRGB or linear.
    pub fn format_for(&self, span: &Span, stated: Format) -> Result<Format, Diagnostic> {
        let own = self.image.format;
        if !own.is_compressed() {
            return Ok(stated);
        }
        // Vulkan lists each sRGB format of blocks just after its linear one.
        let step = match (stated.vk(), own.encoding()) {
            (vk::Format::R8G8B8A8_SRGB, Encoding::Unorm) => Some(1),
            (vk::Format::R8G8B8A8_UNORM, Encoding::Srgb) => Some(-1),
            (vk::Format::R8G8B8A8_SRGB | vk::Format::R8G8B8A8_UNORM, _) => Some(0),
            _ => None,
        };
        let twin = step.and_then(|step| Format::from_vk(vk::Format::from_raw(own.vk().as_raw() + step)));
        twin.filter(|twin| twin.encoding() == stated.encoding()).ok_or_else(|| {
            span.error(format!("the file is {own}, which cannot become {stated}"))
                .help("leave `format` out; `srgb` and `rgba8` only say how colour blocks are encoded")
        })
    }

    /// The texels of a level in `format`.
    pub fn level(&self, mip: u32, format: Format) -> Arc<Vec<u8>> {
        let own = self.image.format;
        let texels = &self.image.levels[mip as usize];
        let layout = |format: Format| format.channels().iter().map(|it| (it.letter, it.shift, it.bits));
        let keeps_bits = |format: Format| match format.encoding() {
            Encoding::Unorm | Encoding::Srgb => true,
            encoding => encoding == Encoding::Uint && self.is_for_device,
        };
        if own == format || (layout(own).eq(layout(format)) && keeps_bits(own) && keeps_bits(format)) {
            return texels.clone();
        }
        // An integer texture takes the numbers that the file stores.
        let is_stored = format.is_integer() && own.encoding() == Encoding::Unorm;
        let most = own.channels().first().map_or(1.0, |first| f64::from(first.bits).exp2() - 1.0);
        let mut converted = Vec::new();
        own.convert(texels, format, |value| if is_stored { (value * most).round() } else { value }, &mut converted);
        Arc::new(converted)
    }
}

impl Builder<'_> {
    /// The picture or texture file that `text` names, or the part of it after a `#`.
    pub(super) fn file_image(&mut self, span: &Span, text: &str) -> Result<FileImage, Diagnostic> {
        let (name, part) = split_part(text, &WITH_PARTS);
        let path = self.path(span, name)?;
        if !has_extension(&path, &["gltf", "glb"]) {
            self.read(span, name, |_| Ok(()))?;
            return self.image_at(span, &path, part);
        }
        let model = self.model(span, name)?;
        let Some(Model::Gltf(gltf)) = model.as_deref() else { return Ok(FileImage::measured([1, 1])) };
        let (file, wrap) = self.read(span, name, |path| gltf.image(part).map_err(|error| error.about(path)))?;
        let image = match file {
            ImageFile::Beside(path) => {
                self.admit_linked(&path).map_err(|error| error.note(span, "the scene names its model here"))?;
                self.image_at(span, &path, None)?
            }
            ImageFile::Embedded(bytes) => {
                let picture = self.read(span, name, |path| Stored::from_bytes(&bytes, path))?.into_picture();
                self.budget.spend(span, picture.texels.len() as u64)?;
                FileImage::of_picture(picture)
            }
        };
        Ok(FileImage { wrap: Some(wrap), ..image })
    }

    /// Reads a file that has been admitted.
    fn image_at(&self, span: &Span, path: &Path, layer: Option<&str>) -> Result<FileImage, Diagnostic> {
        let named = |error: Diagnostic| error.note(span, "the scene names it here");
        if has_extension(path, &texture::EXTENSIONS) {
            self.budget.spend_on_asset(span, path)?;
            if self.budget.is_measuring() {
                return Ok(FileImage::measured([1, 1]));
            }
            let image = assets::read(path).and_then(|bytes| texture::parse(&bytes, path)).map_err(named)?;
            return Ok(FileImage { image, is_for_device: true, wrap: None });
        }
        if let Some(size) = self.budget.spend_on_picture(span, path)? {
            return Ok(FileImage::measured(size));
        }
        let picture = Stored::read(path).and_then(|file| file.choose_layer(layer, path)).map_err(named)?.into_picture();
        // Its header was counted at four bytes a pixel.
        let counted = 4 * u64::from(picture.width) * u64::from(picture.height);
        self.budget.spend(span, (picture.texels.len() as u64).saturating_sub(counted))?;
        Ok(FileImage::of_picture(picture))
    }
}
