//! Pictures in memory, and in files that lose nothing of them.
//!
//! Formats of up to 16-bit integers are stored as PNG, and the rest as OpenEXR. Either file
//! names the Vulkan format in its metadata.

mod exr_file;
mod png_file;
mod read;

use std::path::Path;

pub(crate) use png_file::indexed_png;
pub(crate) use read::Stored;

use crate::emitter::Diagnostic;
use crate::scene::MAX_RESOURCE_BYTES;
use crate::texel::{Encoding, Format};

/// The most pixels on a side of a picture file. Decoded, it must also fit in [`MAX_RESOURCE_BYTES`].
pub const MAX_PICTURE_SIDE: u32 = 32_768;

/// The PNG text chunk or OpenEXR attribute that names the format.
pub(crate) const FORMAT_KEY: &str = "shaderproof-format";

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
    /// The format of its texels, which has one aspect.
    pub format: Format,
    /// Its texels, tightly packed, top row first.
    pub texels: Vec<u8>,
}

impl Picture {
    /// Reads a PNG, OpenEXR or JPEG file.
    ///
    /// A file from [`Picture::write`] gives back what was written. Any other gives four channels, in
    /// `R8G8B8A8_UNORM`, `R16G16B16A16_UNORM`, `R32G32B32A32_SFLOAT` or `R32G32B32A32_UINT`.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Stored::read(path).map(Stored::into_picture)
    }

    /// Writes it without loss and in one step, as the kind of file that [`Picture::extension`] names.
    pub fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        crate::files::write_durably(path, &self.encode(Effort::Small).map_err(|error| error.about(path))?)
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
        self.check_length()?;
        let bytes = if fits_png(self.format) { png_file::encode(self, effort) } else { exr_file::encode(self) };
        bytes.map_err(cannot_encode)
    }

    /// Refuses a picture that is empty, or whose texels do not fill it exactly.
    pub(crate) fn check_length(&self) -> Result<(), Diagnostic> {
        let Self { width, height, format, texels } = self;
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
    let is_float = |encoding| matches!(encoding, Encoding::Sfloat | Encoding::Ufloat);
    format.channels().iter().all(|channel| channel.bits <= 16 && !is_float(channel.encoding))
}

/// Why a file cannot be read or written.
type Fault = Box<dyn std::error::Error>;

fn cannot_encode(fault: Fault) -> Diagnostic {
    Diagnostic::new(format!("cannot encode the picture: {fault}"))
}

/// Refuses a size from a file's header before anything is allocated for it.
fn check_size(width: usize, height: usize, texel_bytes: usize) -> Result<(), Fault> {
    if width.max(height) > MAX_PICTURE_SIDE as usize
        || width as u64 * height as u64 * texel_bytes as u64 > MAX_RESOURCE_BYTES
    {
        let limits = format!("{MAX_PICTURE_SIDE} pixels a side or {} MiB", MAX_RESOURCE_BYTES >> 20);
        return Err(format!("{width}x{height} is past the limit of {limits}").into());
    }
    Ok(())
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
}
