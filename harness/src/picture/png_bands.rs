//! Reads a large PNG a few rows at a time. Fresh memory for all of it would cost as much as decoding it.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use png::{BitDepth, Transformations};

use super::Picture;
use super::fault::check_size;
use super::png_file::{tags_of, widen_to_rgba};
use crate::texel::Format;

/// A smaller picture is read whole.
const LEAST_PIXELS: u64 = 2048 * 2048;
const BAND_BYTES: usize = 1 << 20;

/// The bands of a picture, from the top. One that is `None` says that the file must be read whole to be judged.
pub(crate) struct PngBands {
    reader: png::Reader<BufReader<File>>,
    width: u32,
    rows_left: u32,
}

impl PngBands {
    /// `None` unless the file is one large picture of at most 8 bits a sample, with its rows in order.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path.is_file().then_some(path)?).ok()?;
        let mut decoder = png::Decoder::new(BufReader::with_capacity(1 << 16, file));
        decoder.set_transformations(Transformations::EXPAND);
        decoder.set_ignore_iccp_chunk(true);
        let header = decoder.read_header_info().ok()?;
        let (width, height) = header.size();
        let is_plain = header.bit_depth != BitDepth::Sixteen && !header.interlaced;
        if !is_plain || u64::from(width) * u64::from(height) < LEAST_PIXELS {
            return None;
        }
        check_size(width as usize, height as usize, Format::RGBA8.size()).ok()?;
        let reader = decoder.read_info().ok()?;
        reader.info().animation_control.is_none().then_some(Self { reader, width, rows_left: height })
    }

    /// The width, and the rows that have not been read.
    pub fn size(&self) -> [u32; 2] {
        [self.width, self.rows_left]
    }

    fn read(&mut self, height: u32) -> Option<Picture> {
        let width = self.width as usize;
        let (color, _) = self.reader.output_color_type();
        let mut texels = vec![0; width * height as usize * Format::RGBA8.size()];
        for row in texels.chunks_exact_mut(width * color.samples()).take(height as usize) {
            self.reader.read_row(row).ok()??;
        }
        widen_to_rgba(&mut texels, width, color, false);
        // A tag may follow the pixels.
        if self.rows_left == 0 {
            self.reader.finish().ok()?;
        }
        let is_color = tags_of(self.reader.info()).format.is_none_or(|format| format == Format::RGBA8);
        is_color.then_some(Picture { width: self.width, height, format: Format::RGBA8, texels })
    }
}

impl Iterator for PngBands {
    type Item = Option<Picture>;

    fn next(&mut self) -> Option<Self::Item> {
        let most = BAND_BYTES / (self.width as usize * Format::RGBA8.size());
        let height = self.rows_left.min(most as u32);
        self.rows_left -= height;
        (height > 0).then(|| self.read(height))
    }
}
