//! The built-in meshes. Front faces wind counter-clockwise, with y up.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use crate::assets::mesh::{Geometry, NORMAL, POSITION, UV, Values};

pub(super) const BUILT_IN: [&str; 6] = ["quad", "triangle", "plane", "cube", "sphere", "torus"];

#[derive(Default)]
struct Surface {
    positions: Vec<f32>,
    normals: Vec<f32>,
    uvs: Vec<f32>,
    indices: Vec<u32>,
}

impl Surface {
    /// Adds a grid of cells, given the position and normal at each uv.
    fn grid(mut self, [columns, rows]: [u32; 2], at: impl Fn(Vec2) -> (Vec3, Vec3)) -> Self {
        let first = self.uvs.len() as u32 / 2;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let uv = Vec2::new(column as f32 / columns as f32, row as f32 / rows as f32);
            let (position, normal) = at(uv);
            self.positions.extend(position.to_array());
            self.normals.extend(normal.to_array());
            self.uvs.extend(uv.to_array());
            if row < rows && column < columns {
                let (low, high) = (first + row * (columns + 1) + column, first + (row + 1) * (columns + 1) + column);
                self.indices.extend([low, low + 1, high + 1, low, high + 1, high]);
            }
        }
        self
    }

    /// Adds a square of side 2 whose centre is `distance` along its normal.
    fn square(self, right: Vec3, up: Vec3, distance: f32) -> Self {
        let normal = right.cross(up);
        self.grid([1, 1], |uv| (right * (uv.x * 2.0 - 1.0) + up * (uv.y * 2.0 - 1.0) + normal * distance, normal))
    }

    /// Its streams are in the order in which attributes take them.
    fn solid(self) -> Geometry {
        let streams = vec![
            Values::new(POSITION, 3, self.positions),
            Values::new(NORMAL, 3, self.normals),
            Values::new(UV, 2, self.uvs),
        ];
        Geometry { streams, triangles: self.indices, ..Geometry::default() }
    }

    /// Shaders for flat shapes want `uv` second.
    fn flat(self) -> Geometry {
        let mut geometry = self.solid();
        geometry.streams.swap(1, 2);
        geometry
    }
}

pub(super) fn quad() -> Geometry {
    Surface::default().square(Vec3::X, Vec3::Y, 0.0).flat()
}

pub(super) fn built_in(name: &str) -> Option<Geometry> {
    let surface = Surface::default();
    let around = |u: f32| Vec3::new((TAU * u).sin(), 0.0, (TAU * u).cos());
    Some(match name {
        "quad" => quad(),
        "triangle" => Surface {
            positions: vec![-1.0, -1.0, 0.0, 1.0, -1.0, 0.0, 0.0, 1.0, 0.0],
            normals: [0.0, 0.0, 1.0].repeat(3),
            uvs: vec![0.0, 0.0, 1.0, 0.0, 0.5, 1.0],
            indices: vec![0, 1, 2],
        }
        .flat(),
        "plane" => surface.square(Vec3::X, -Vec3::Z, 0.0).solid(),
        "cube" => {
            let (x, y, z) = (Vec3::X, Vec3::Y, Vec3::Z);
            let faces = [(-z, y), (z, y), (x, -z), (x, z), (x, y), (-x, y)];
            faces.into_iter().fold(surface, |cube, (right, up)| cube.square(right, up, 1.0)).solid()
        }
        "sphere" => surface
            .grid([48, 24], |uv| {
                let normal = around(uv.x) * (PI * uv.y).sin() - Vec3::Y * (PI * uv.y).cos();
                (normal, normal)
            })
            .solid(),
        "torus" => surface
            .grid([48, 24], |uv| {
                let normal = around(uv.x) * (TAU * uv.y).cos() + Vec3::Y * (TAU * uv.y).sin();
                (around(uv.x) * 0.7 + normal * 0.3, normal)
            })
            .solid(),
        _ => return None,
    })
}
