//! Opens a picture file of any kind, and settles which format its samples are in.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;

use super::{Fault, Picture, check_size, exr_file, fits_png, png_file};
use crate::emitter::Diagnostic;
use crate::texel::{Format, Named};

/// The samples of a file, before they are taken as any format.
pub(crate) struct Stored {
    pub(super) samples: Samples,
    /// The format that its metadata names. Optimisers strip that.
    pub(super) tag: Option<String>,
}

pub(super) enum Samples {
    /// Four channels of 8 or 16 bits.
    Png(Picture),
    Exr(exr_file::Planes),
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::read_into(path, Vec::new())
    }

    /// Decodes into the memory of `spare`. Fresh pages cost a third as much as decoding a PNG.
    pub fn read_into(path: &Path, spare: Vec<u8>) -> Result<Self, Diagnostic> {
        let attempt = || -> Result<_, Fault> {
            if !path.metadata()?.is_file() {
                return Err("it is not a regular file".into());
            }
            decode(BufReader::with_capacity(1 << 16, File::open(path)?), spare)
        };
        attempt().map_err(|error| Diagnostic::in_file(path, format!("cannot read the picture: {error}")))
    }

    /// The format that the file names, if it names one.
    pub fn format(&self) -> Option<Format> {
        Format::from_name(self.tag.as_deref()?)
    }

    /// Whether it has 8-bit samples.
    pub fn is_shallow_png(&self) -> bool {
        matches!(&self.samples, Samples::Png(picture) if picture.format == Format::RGBA8)
    }

    /// The picture in the format that the file names, or else as plain colour.
    pub fn into_picture(self) -> Picture {
        match self.format() {
            Some(format) => self.take_as(format).unwrap_or_else(|stored| stored.into_plain()),
            None => self.into_plain(),
        }
    }

    /// The picture in `format`, if the samples could have been written from that format.
    pub fn take_as(self, format: Format) -> Result<Picture, Box<Self>> {
        let picture = match self.samples {
            Samples::Png(picture) if png_file::is_verbatim(format) && picture.format == Format::RGBA8 => {
                return Ok(Picture { format, ..picture });
            }
            Samples::Png(ref picture) => fits_png(format).then(|| png_file::unpack(picture, format)).flatten(),
            Samples::Exr(ref planes) => (!fits_png(format)).then(|| planes.unpack(format)).flatten(),
        };
        picture.ok_or_else(|| Box::new(self))
    }

    fn into_plain(self) -> Picture {
        match self.samples {
            Samples::Png(picture) => picture,
            Samples::Exr(planes) => planes.to_plain(),
        }
    }
}

fn decode(mut file: impl BufRead + Seek, spare: Vec<u8>) -> Result<Stored, Fault> {
    match file.fill_buf()? {
        [0x89, b'P', b'N', b'G', ..] => png_file::decode(file, spare),
        [0x76, 0x2f, 0x31, 0x01, ..] => exr_file::decode(file),
        [0xff, 0xd8, 0xff, ..] => {
            let decoder = JpegDecoder::new(file)?;
            let (width, height) = decoder.dimensions();
            check_size(width as usize, height as usize, 4)?;
            let texels = image::DynamicImage::from_decoder(decoder)?.into_rgba8().into_raw();
            Ok(Stored { samples: Samples::Png(Picture { width, height, format: Format::RGBA8, texels }), tag: None })
        }
        start if start.starts_with(b"version https://git-lfs.") => {
            Err("it is a Git LFS pointer; fetch the picture with `git lfs pull`".into())
        }
        [] => Err("the file is empty".into()),
        _ => Err("it is not a PNG, OpenEXR or JPEG file".into()),
    }
}
