//! Shows where two pictures differ.

use serde::{Deserialize, Serialize};

use super::grade::Grader;
use crate::emitter::Diagnostic;
use crate::picture::{Picture, indexed_png};
use crate::scene::Tolerance;

/// Up to this many wrong pixels get a mark each.
const MAX_SINGLE_MARKS: usize = 64;
/// More share a mark in each cell of a grid with this many to a side.
const GRID: usize = 8;
const GREYS: u8 = 64;

/// A place in a picture to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// A wrong pixel, from the top left.
    pub at: [u32; 2],
    /// How many wrong pixels in its part of the picture it stands for.
    pub pixels: u64,
    /// Whether a probe failed there, and not the golden.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_probe: bool,
}

pub(crate) struct Diff {
    /// The golden dimmed, with pixels past the margin in red and other changed ones in blue.
    pub png: Vec<u8>,
    /// Of the red pixels.
    pub marks: Vec<Mark>,
}

impl Diff {
    pub fn of(golden: &Picture, actual: &Picture, tolerance: Tolerance) -> Result<Self, Diagnostic> {
        const WITHIN: u8 = GREYS;
        const BEYOND: u8 = GREYS + 1;
        let greys = (0..GREYS).map(|level| [16 + level; 3]);
        let palette: Vec<_> = greys.chain([[60, 130, 255], [255, 40, 40]]).collect();
        let mut indices = vec![0; golden.width as usize * golden.height as usize];
        Grader::new(golden, tolerance).each_difference(actual, |at, grade| {
            indices[at] = if grade.is_beyond { BEYOND } else { WITHIN };
        });
        let marks = marks(&indices, golden.width as usize, BEYOND);
        dim_the_rest(golden, &mut indices);
        Ok(Self { png: indexed_png(actual.width, actual.height, &palette, &indices)?, marks })
    }
}

/// Gives each pixel whose index is 0 the grey of the golden.
fn dim_the_rest(golden: &Picture, indices: &mut [u8]) {
    let count = indices.len();
    let shares = golden.format.channels().iter().filter(|channel| channel.letter != 'A').map(|channel| {
        let weight = f64::from(GREYS - 1) * if channel.letter == 'G' { 0.5 } else { 0.25 };
        channel.reader(count, move |value| (value.clamp(0.0, 1.0) * weight) as u8)
    });
    let shares: Vec<_> = shares.collect();
    let pixels = indices.iter_mut().zip(golden.texels.chunks_exact(golden.format.size()));
    for (index, texel) in pixels.filter(|(index, _)| **index == 0) {
        *index = shares.iter().map(|share| share(texel)).sum();
    }
}

/// The places of the pixels whose index is `wrong`.
fn marks(indices: &[u8], width: usize, wrong: u8) -> Vec<Mark> {
    let mark = |at: usize, pixels: usize| Mark {
        at: [at % width, at / width].map(|place| place as u32),
        pixels: pixels as u64,
        is_probe: false,
    };
    let singles: Vec<_> = memchr::memchr_iter(wrong, indices).take(MAX_SINGLE_MARKS + 1).collect();
    if singles.len() <= MAX_SINGLE_MARKS {
        return singles.into_iter().map(|at| mark(at, 1)).collect();
    }
    let cell_width = width.div_ceil(GRID);
    let cell_height = (indices.len() / width).div_ceil(GRID);
    let mut cells = [None::<Mark>; GRID * GRID];
    for (y, row) in indices.chunks(width).enumerate() {
        for (column, part) in row.chunks(cell_width).enumerate() {
            if let Some(first) = memchr::memchr(wrong, part) {
                let cell = cells[y / cell_height * GRID + column]
                    .get_or_insert(mark(y * width + column * cell_width + first, 0));
                cell.pixels += memchr::memchr_iter(wrong, part).count() as u64;
            }
        }
    }
    cells.into_iter().flatten().collect()
}
