//! Paints patterns. They are made on the CPU, so that every driver gets the same.

use std::f64::consts::TAU;

use glam::{DVec3, DVec4};
use schemars::JsonSchema;
use serde::Deserialize;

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
