//! Opens a picture file of any kind, and settles which format its samples are in.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use image::ImageFormat;

use super::exr_layers::{self, Content, Layer};
use super::fault::Fault;
use super::tags::{Origin, Tags};
use super::{Picture, fits_png, other_file, png_file};
use crate::emitter::Diagnostic;
use crate::files;
use crate::scene::MAX_RESOURCE_BYTES;
use crate::texel::Format;

/// The kinds of file that are read, as messages list them.
const KINDS: &str = "PNG, OpenEXR, JPEG, TGA, BMP, WebP, PPM or Radiance";

/// The samples of a file, before they are taken as any format.
pub(crate) struct Stored {
    samples: Samples,
    tags: Tags,
    /// What the file has beyond the samples.
    unread: Option<Unread>,
}

enum Samples {
    /// Four channels of 8 or 16 bits, or of floats.
    Plain(Picture),
    /// At least one.
    Exr(Vec<Layer>),
}

/// Further pictures in a file, of which only the first is read.
#[derive(Clone, Copy)]
pub(crate) enum Unread {
    Frames,
    Levels,
}

/// One of the pictures that a file holds side by side.
#[cfg(feature = "cli")]
pub(crate) struct StoredLayer {
    /// Empty for a file's only or main colour.
    pub name: String,
    pub is_color: bool,
    /// `None` if its samples are just what it shows, from the origin.
    pub windows: Option<exr_layers::Windows>,
    /// All of its samples, whether or not they are shown.
    pub file: Stored,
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
            decode(BufReader::with_capacity(1 << 16, File::open(path)?), path, spare)
        };
        attempt().map_err(|fault| cannot_read(path, &fault))
    }

    /// Decodes bytes that came from the file at `path`.
    pub fn from_bytes(bytes: &[u8], path: &Path) -> Result<Self, Diagnostic> {
        decode(std::io::Cursor::new(bytes), path, Vec::new()).map_err(|fault| cannot_read(path, &fault))
    }

    /// The format that the file names, if it names one.
    pub fn format(&self) -> Option<Format> {
        self.tags.format
    }

    /// What drew it, if the file says.
    pub fn origin(&self) -> Option<&Origin> {
        self.tags.provenance.origin.as_ref()
    }

    /// Whether it says that a Rust test drew it.
    #[cfg(feature = "cli")]
    pub fn is_of_test(&self) -> bool {
        self.tags.provenance.is_of_test
    }

    pub fn unread(&self) -> Option<Unread> {
        self.unread
    }

    /// Whether it has 8-bit samples.
    pub fn is_shallow_png(&self) -> bool {
        matches!(&self.samples, Samples::Plain(picture) if picture.format == Format::RGBA8)
    }

    /// Keeps the layer of this name, or else the one that is plainly the file's picture.
    pub fn choose_layer(mut self, name: Option<&str>, path: &Path) -> Result<Self, Diagnostic> {
        let error = |message: String| Diagnostic::in_file(path, message);
        let Samples::Exr(layers) = &mut self.samples else {
            return name.map_or(Ok(self), |name| Err(error(format!("it has no layers, so none is called `{name}`"))));
        };
        let chosen = match name {
            Some(name) => layers.iter().position(|layer| layer.name == name).ok_or_else(|| {
                error(format!("it has no layer `{name}`")).suggest(name, layers.iter().map(|layer| &layer.name))
            })?,
            None => {
                let first = main_layer(layers);
                let content = layers[first].content;
                let rivals = layers.iter().filter(|layer| layer.content == content);
                let names: Vec<_> = rivals.map(|layer| layer.name.as_str()).collect();
                if names.len() > 1 && content != Content::MainColor {
                    let file = path.file_name().unwrap_or_default().display();
                    return Err(error(format!("any of its layers could be the picture: {}", names.join(", ")))
                        .help(format!("name one, as in \"{file}#{}\"", names[0])));
                }
                first
            }
        };
        *layers = vec![layers.swap_remove(chosen)];
        Ok(self)
    }

    /// Everything that it holds, in order of name.
    #[cfg(feature = "cli")]
    pub fn into_layers(self) -> Vec<StoredLayer> {
        let Samples::Exr(mut layers) = self.samples else {
            return vec![StoredLayer { name: String::new(), is_color: true, windows: None, file: self }];
        };
        layers.sort_by(|a, b| a.name.cmp(&b.name));
        let separate = |layer: Layer| StoredLayer {
            name: layer.name.clone(),
            is_color: layer.content != Content::Data,
            windows: Some(layer.windows).filter(|windows| !windows.is_plain()),
            file: Self {
                samples: Samples::Exr(vec![Layer { windows: layer.windows.of_data(), ..layer }]),
                tags: self.tags.clone(),
                unread: None,
            },
        };
        layers.into_iter().map(separate).collect()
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
            Samples::Plain(picture) if png_file::is_verbatim(format) && picture.format == Format::RGBA8 => {
                return Ok(Picture { format, ..picture });
            }
            Samples::Plain(ref picture) if fits_png(format) && fits_png(picture.format) => {
                png_file::unpack(picture, format)
            }
            Samples::Exr(ref layers) if !fits_png(format) => {
                let Layer { planes, windows, .. } = &layers[main_layer(layers)];
                planes.unpack(format).map(|samples| windows.show(samples))
            }
            Samples::Plain(_) | Samples::Exr(_) => None,
        };
        picture.ok_or_else(|| Box::new(self))
    }

    fn into_plain(self) -> Picture {
        match self.samples {
            Samples::Plain(picture) => picture,
            Samples::Exr(layers) => {
                let Layer { planes, windows, .. } = &layers[main_layer(&layers)];
                windows.show(planes.to_plain())
            }
        }
    }
}

fn main_layer(layers: &[Layer]) -> usize {
    (0..layers.len()).min_by_key(|&at| layers[at].content).unwrap_or(0)
}

fn cannot_read(path: &Path, fault: &Fault) -> Diagnostic {
    Diagnostic::in_file(path, format!("cannot read the picture: {}", fault.reason)).of_kind(fault.kind)
}

fn decode(mut file: impl BufRead + Seek, path: &Path, spare: Vec<u8>) -> Result<Stored, Fault> {
    match kind_of(file.fill_buf()?, path)? {
        ImageFormat::Png => {
            let png_file::PngFile { picture, tags, is_animated } = png_file::decode(file, spare)?;
            Ok(Stored { samples: Samples::Plain(picture), tags, unread: is_animated.then_some(Unread::Frames) })
        }
        ImageFormat::OpenExr => {
            let exr_layers::ExrFile { layers, tags, has_levels } = exr_layers::decode(file)?;
            Ok(Stored { samples: Samples::Exr(layers), tags, unread: has_levels.then_some(Unread::Levels) })
        }
        kind => {
            let mut bytes = Vec::new();
            file.take(MAX_RESOURCE_BYTES).read_to_end(&mut bytes)?;
            let samples = Samples::Plain(other_file::decode(&bytes, kind)?);
            let unread = other_file::is_animated(&bytes, kind).then_some(Unread::Frames);
            Ok(Stored { samples, tags: Tags::default(), unread })
        }
    }
}

/// The kind of a file that begins with `start`, if it is one that is read.
fn kind_of(start: &[u8], path: &Path) -> Result<ImageFormat, Fault> {
    use ImageFormat::{Bmp, Hdr, Jpeg, OpenExr, Png, Pnm, Tga, WebP};
    match image::guess_format(start) {
        Ok(kind @ (Png | OpenExr | Jpeg | Bmp | WebP | Pnm | Hdr)) => Ok(kind),
        _ if start.is_empty() => Err("the file is empty".into()),
        _ if start.starts_with(b"version https://git-lfs.") => {
            Err("it is a Git LFS pointer; fetch the picture with `git lfs pull`".into())
        }
        _ if start.starts_with(b"#?RGBE") => Ok(Hdr),
        // A TGA file has no signature.
        _ if files::has_extension(path, &["tga"]) => Ok(Tga),
        _ => Err(format!("it is not a {KINDS} file").into()),
    }
}

/// Whether a file is a picture of any kind, even one that is not read: by its name, or else by its first bytes.
#[cfg(feature = "cli")]
pub(crate) fn looks_like_picture(path: &Path) -> bool {
    const OTHER_EXTENSIONS: [&str; 16] = [
        "ktx", "ktx2", "astc", "basis", "pvr", "jxl", "jp2", "heic", "heif", "pfm", "psd", "dpx", "pcx", "sgi", "svg",
        "tx",
    ];
    if ImageFormat::from_path(path).is_ok() || files::has_extension(path, &OTHER_EXTENSIONS) {
        return true;
    }
    let mut start = Vec::new();
    let is_read = path.is_file() && File::open(path).and_then(|file| file.take(16).read_to_end(&mut start)).is_ok();
    // These signatures are so short that other files begin with them.
    let is_doubtful = |kind| matches!(kind, ImageFormat::Bmp | ImageFormat::Pnm | ImageFormat::Ico);
    is_read && image::guess_format(&start).is_ok_and(|kind| !is_doubtful(kind))
}
