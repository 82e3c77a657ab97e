//! Pictures in memory, and in files that lose nothing of them.
//!
//! Formats of up to 16-bit integers are stored as PNG, and the rest as OpenEXR. Either file
//! names the Vulkan format in its metadata, and a golden also what drew it.

mod exr_blocks;
mod exr_file;
mod exr_layers;
mod fault;
mod other_file;
#[cfg(feature = "cli")]
mod png_bands;
mod png_file;
mod read;
mod tags;

use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use exr_blocks::ZipBlocks;
pub use fault::MAX_PICTURE_SIDE;
#[cfg(feature = "cli")]
pub(crate) use png_bands::PngBands;
pub(crate) use png_file::indexed_png;
pub(crate) use read::{Stored, Unread};
#[cfg(feature = "cli")]
pub(crate) use read::{StoredLayer, looks_like_picture};
#[cfg(feature = "cli")]
pub(crate) use tags::FORMAT_KEY;
pub(crate) use tags::{Origin, Provenance};

use self::fault::cannot_encode;
use self::tags::Tags;
use crate::emitter::Diagnostic;
use crate::texel::{Encoding, Format};

/// Whether writing a file favours its size or the time that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    Small,
    Fast,
}

/// An upright picture in the format that it was rendered in.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// The format of its texels, which has one aspect and is not compressed.
    pub format: Format,
    /// Its texels, tightly packed, top row first.
    pub texels: Vec<u8>,
}

impl Picture {
    /// As an opaque window shows it: with an alpha of 1.
    pub(crate) fn opaque(mut self) -> Self {
        let format = self.format;
        let mut encoded = Vec::new();
        format.encode([0.0, 0.0, 0.0, 1.0], &mut encoded);
        let is_all_ones = matches!(format.encoding(), Encoding::Unorm | Encoding::Srgb);
        for texel in self.texels.chunks_exact_mut(format.size()) {
            if is_all_ones {
                texel.iter_mut().zip(&encoded).for_each(|(byte, alpha)| *byte |= alpha);
            } else {
                let [red, green, blue, _] = format.decode(texel);
                encoded.clear();
                format.encode([red, green, blue, 1.0], &mut encoded);
                texel.copy_from_slice(&encoded);
            }
        }
        self
    }

    /// Reads a PNG, OpenEXR, JPEG, TGA, BMP, WebP, PPM or Radiance file, as a viewer would show it.
    ///
    /// A file from [`Picture::write`] gives back what was written. Any other gives four channels, in
    /// `R8G8B8A8_UNORM`, `R16G16B16A16_UNORM`, `R32G32B32A32_SFLOAT` or `R32G32B32A32_UINT`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Stored::read(path)?.choose_layer(None, path)?.into_picture())
    }

    /// Writes it without loss and in one step, as the kind of file that [`Picture::extension`] names.
    pub fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        crate::files::write_durably(path, &self.encode(Effort::Small).map_err(|error| error.about(path))?)
    }

    /// As [`write`](Self::write), with a note of what drew it.
    #[cfg(feature = "cli")]
    pub(crate) fn write_golden(&self, path: &Path, origin: Origin) -> Result<(), Diagnostic> {
        let bytes = self.encode_from(origin.into(), Effort::Small);
        crate::files::write_durably(path, &bytes.map_err(|error| error.about(path))?)
    }

    /// `png` or `exr`: the kind of file that holds its format.
    pub fn extension(&self) -> &'static str {
        if fits_png(self.format) { "png" } else { "exr" }
    }

    /// Whether its file is a PNG that loses nothing at 8 bits a sample.
    pub(crate) fn fits_shallow_png(&self) -> bool {
        fits_png(self.format) && png_file::fits_8_bits(self)
    }

    /// The bytes of its file.
    pub(crate) fn encode(&self, effort: Effort) -> Result<Vec<u8>, Diagnostic> {
        self.encode_from(Provenance::default(), effort)
    }

    /// The same, with a note of what drew it.
    pub(crate) fn encode_from(&self, provenance: Provenance, effort: Effort) -> Result<Vec<u8>, Diagnostic> {
        self.check_length()?;
        let tags = Tags { format: Some(self.format), provenance };
        let bytes = if fits_png(self.format) {
            png_file::encode(self, &tags, effort)
        } else {
            exr_blocks::encode(self, &tags, effort)
        };
        bytes.map_err(cannot_encode)
    }

    /// Refuses a picture that is compressed or empty, or whose texels do not fill it exactly.
    pub(crate) fn check_length(&self) -> Result<(), Diagnostic> {
        let Self { width, height, format, texels } = self;
        if format.is_compressed() {
            return Err(Diagnostic::new(format!("a picture cannot be in {format}, which only a device decodes")));
        }
        let needed = u128::from(*width) * u128::from(*height) * format.size() as u128;
        if needed == 0 || texels.len() as u128 != needed {
            return Err(Diagnostic::new(format!("{} bytes are no {width}x{height} picture in {format}", texels.len())));
        }
        Ok(())
    }

    /// The nearest picture in another format. Values carry over as [`Format::decode`] gives them.
    #[must_use]
    pub fn convert(self, format: Format) -> Self {
        if format == self.format {
            return self;
        }
        let mut texels = Vec::new();
        self.format.convert(&self.texels, format, |value| value, &mut texels);
        Self { format, texels, ..self }
    }

    /// The pixel at `x`, `y` from the top left, as [`Format::decode`] gives it.
    ///
    /// # Panics
    /// If that is outside the picture.
    pub fn pixel(&self, x: u32, y: u32) -> [f64; 4] {
        assert!(x < self.width && y < self.height, "pixel ({x}, {y}) is outside the picture");
        self.format.decode(&self.texels[(y as usize * self.width as usize + x as usize) * self.format.size()..])
    }
}

fn fits_png(format: Format) -> bool {
    format.channels().iter().all(|channel| channel.bits <= 16 && !channel.encoding.is_float())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::texel::Named;

    #[test]
    fn every_format_comes_back_bit_for_bit() {
        let folder = tempfile::tempdir().unwrap();
        let mut noise = blake3::Hasher::new().finalize_xof();
        for format in Format::all().filter(|format| format.aspects().len() == 1) {
            let mut texels = vec![0; 16 * 9 * format.size()];
            for texel in texels.chunks_exact_mut(format.size()) {
                for channel in format.channels() {
                    let mut bits = [0; 8];
                    noise.fill(&mut bits);
                    channel.store(u64::from_le_bytes(bits), texel);
                }
            }
            let picture = Picture { width: 16, height: 9, format, texels };
            let path = folder.path().join("picture").with_extension(picture.extension());
            picture.write(&path).unwrap();
            assert!(Picture::read(&path).unwrap() == picture, "{format}");
        }
    }

    #[test]
    fn a_golden_keeps_its_origin_and_is_the_same_each_time() {
        for format in ["R8_UNORM", "R32_SFLOAT"].map(|name| Format::from_name(name).unwrap()) {
            let picture = Picture { width: 1, height: 1, format, texels: vec![1; format.size()] };
            let origin = Origin::new("Radeon™ 780M", "radv 24.1");
            let files = [(); 16].map(|()| picture.encode_from(origin.clone().into(), Effort::Small).unwrap());
            assert!(files.iter().all(|file| *file == files[0]), "{format}");
            assert_eq!(Stored::from_bytes(&files[0], Path::new("a")).unwrap().origin(), Some(&origin));
        }
    }

    #[test]
    fn a_jpeg_is_turned_as_its_exif_says_and_refused_if_cut_short() {
        let left_white = image::GrayImage::from_fn(32, 16, |x, _| [if x < 16 { 255 } else { 0 }].into());
        let mut plain = Vec::new();
        left_white.write_to(&mut std::io::Cursor::new(&mut plain), image::ImageFormat::Jpeg).unwrap();
        // Orientation 6, a quarter turn clockwise; then what looks like the end of a thumbnail.
        let exif = b"\xff\xe1\0\x24Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0\xff\xd9";
        let turned = [&plain[..2], exif, &plain[2..]].concat();
        let read = |bytes: &[u8]| Stored::from_bytes(bytes, Path::new("a.jpg")).map(Stored::into_picture);

        let picture = read(&[&turned[..], b"trailing bytes"].concat()).unwrap();
        assert_eq!([picture.width, picture.height], [16, 32]);
        assert!(picture.pixel(8, 4)[0] > 0.9 && picture.pixel(8, 28)[0] < 0.1);
        assert!(read(&turned[..turned.len() - 6]).unwrap_err().message.contains("cut short"));
    }
}
