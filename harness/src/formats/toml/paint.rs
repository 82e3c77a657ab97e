//! Generates texels: patterns, and mip levels. Both are made on the CPU, so that every driver gets the same.

use std::f64::consts::TAU;

use glam::{DVec3, DVec4};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::texel::{Encoding, Format, linear_to_srgb, srgb_to_linear};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Pattern {
    /// Cells that take the colours in turn, starting at the top left.
    Checker,
    /// The colours from left to right.
    Gradient,
    /// Four colours at the corners: top left, top right, bottom left, bottom right.
    Corners,
    /// The colours from the centre to the middle of each edge.
    Radial,
    /// Rows of bricks. The first colour is the mortar, and the bricks take the others in turn.
    Bricks,
    /// Smooth waves through the colours, which tile.
    Waves,
    /// Red grows to the right, green downwards, and blue with depth.
    Coordinates,
}

impl Pattern {
    /// Its colour at `at`, from (0, 0, 0) at the front top left to (1, 1, 1). `colors` is not empty.
    pub fn color(self, at: DVec3, cells: u32, colors: &[DVec4]) -> DVec4 {
        let nth = |index: usize| colors[index % colors.len()];
        let ramp = |along: f64| {
            let place = along.clamp(0.0, 1.0) * (colors.len() - 1) as f64;
            nth(place as usize).lerp(nth(place as usize + 1), place.fract())
        };
        let cell = at * f64::from(cells);
        match self {
            Self::Checker => nth(cell.floor().element_sum() as usize),
            Self::Gradient => ramp(at.x),
            Self::Corners => nth(0).lerp(nth(1), at.x).lerp(nth(2).lerp(nth(3), at.x), at.y),
            Self::Radial => ramp((at.truncate() * 2.0 - 1.0).length()),
            Self::Bricks => {
                let (row, along) = (cell.y.floor(), (cell.x + cell.y.floor() % 2.0) / 2.0);
                let is_mortar = cell.y.fract() < 0.125 || along.fract() < 0.0625;
                nth(if is_mortar { 0 } else { 1 + (along.floor() + row * 2.0) as usize % (colors.len() - 1).max(1) })
            }
            Self::Waves => {
                let bend = 0.3 * (TAU * (at.y + at.z)).sin() + 0.15 * (TAU * (2.0 * at.y - at.x)).cos();
                ramp(0.5 + 0.5 * (TAU * (cell.x + at.y + bend)).sin())
            }
            Self::Coordinates => at.extend(1.0),
        }
    }
}

/// The indices of all texels, in storage order.
pub(super) fn texel_indices([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

/// Shrinks each layer of a level with a box filter, in linear light.
pub(super) fn next_mip(format: Format, texels: &[u8], from: [u32; 3], to: [u32; 3]) -> Vec<u8> {
    // For each texel along an axis: the source texels under it, and the share of each. An odd size splits some.
    let [columns, rows, slices] = [0, 1, 2].map(|axis| {
        let width = f64::from(from[axis]) / f64::from(to[axis]);
        let shares = |index: u32| {
            let (start, end) = (f64::from(index) * width, f64::from(index + 1) * width);
            (start as usize..(end.ceil() as usize).min(from[axis] as usize))
                .map(|source| (source, (end.min(source as f64 + 1.0) - start.max(source as f64)) / width))
                .collect::<Vec<_>>()
        };
        (0..to[axis]).map(shares).collect::<Vec<_>>()
    });
    let ([width, height, depth], size) = (from.map(|size| size as usize), format.size());
    let layers = texels.chunks(width * height * depth * size);
    let mut smaller = vec![0; layers.len() * slices.len() * rows.len() * columns.len() * size];
    for channel in format.channels() {
        let (is_srgb, is_integer) = (channel.encoding == Encoding::Srgb && channel.letter != 'A', format.is_integer());
        let read = channel.reader(texels.len() / size, |value| if is_srgb { srgb_to_linear(value) } else { value });
        let places =
            layers.clone().flat_map(|layer| texel_indices(to).map(move |at| (layer, at.map(|at| at as usize))));
        for ((layer, [x, y, z]), texel) in places.zip(smaller.chunks_exact_mut(size)) {
            let mut sum = 0.0;
            for (z, z_share) in &slices[z] {
                for (y, y_share) in &rows[y] {
                    for (x, x_share) in &columns[x] {
                        sum += read(&layer[((z * height + y) * width + x) * size..]) * (x_share * y_share * z_share);
                    }
                }
            }
            let mean = if is_integer { sum.round() } else { sum };
            channel.store(channel.bits_of(if is_srgb { linear_to_srgb(mean) } else { mean }), texel);
        }
    }
    smaller
}
