//! A frame in memory, with rectangles and text. Whatever falls outside it is left out.

use std::ops::Range;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

/// Red, green, blue and alpha.
pub(super) type Color = [u8; 4];

pub(super) struct Canvas {
    pub pixels: Vec<Color>,
    pub width: usize,
    pub height: usize,
    font: RasterHeight,
}

impl Canvas {
    /// `density` is the screen's pixels to a logical one.
    pub fn new([width, height]: [u32; 2], density: f64, color: Color) -> Self {
        let (width, height) = (width as usize, height as usize);
        let font = if density >= 1.5 { RasterHeight::Size32 } else { RasterHeight::Size20 };
        // Whole rows are copied much faster than single pixels in a build without optimisation.
        Self { pixels: vec![color; width].repeat(height), width, height, font }
    }

    /// The width and height of a character.
    pub fn cell(&self) -> [usize; 2] {
        [get_raster_width(FontWeight::Regular, self.font), self.font.val()]
    }

    pub fn fill(&mut self, columns: Range<usize>, rows: Range<usize>, color: Color) {
        let columns = columns.start.min(self.width)..columns.end.min(self.width);
        let line = vec![color; columns.len()];
        for row in self.pixels.chunks_exact_mut(self.width).take(rows.end).skip(rows.start) {
            row[columns.clone()].copy_from_slice(&line);
        }
    }

    /// Writes one line from its top left, and gives the column after it.
    pub fn text(&mut self, [mut left, top]: [usize; 2], text: &str, color: Color) -> usize {
        let glyph = |character| get_raster(character, FontWeight::Regular, self.font);
        for glyph in text.chars().filter_map(|character| glyph(character).or_else(|| glyph('?'))) {
            if left >= self.width {
                break;
            }
            for (row, coverages) in self.pixels.chunks_exact_mut(self.width).skip(top).zip(glyph.raster()) {
                for (pixel, &coverage) in row[left..].iter_mut().zip(*coverages).filter(|(_, coverage)| **coverage > 0)
                {
                    for channel in 0..3 {
                        let under = i32::from(pixel[channel]);
                        let over = i32::from(color[channel]);
                        pixel[channel] = (under + (over - under) * i32::from(coverage) / 255) as u8;
                    }
                }
            }
            left += glyph.width();
        }
        left
    }
}
