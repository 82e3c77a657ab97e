//! The built-in meshes, and OBJ files. Front faces wind counter-clockwise, with y up.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use glam::{Vec2, Vec3};

use crate::emitter::Diagnostic;
use crate::emitter::source::SourceFile;

pub(super) const BUILT_IN: [&str; 6] = ["quad", "triangle", "plane", "cube", "sphere", "torus"];

/// Indexed triangles, with their streams in the order in which attributes take them.
pub(super) struct Triangles {
    /// The name, the components to a vertex and the values of each stream.
    pub streams: Vec<(&'static str, u32, Vec<f32>)>,
    pub indices: Vec<u32>,
}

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

    fn solid(self) -> Triangles {
        let streams = [("position", 3, self.positions), ("normal", 3, self.normals), ("uv", 2, self.uvs)];
        Triangles {
            streams: streams.into_iter().filter(|stream| !stream.2.is_empty()).collect(),
            indices: self.indices,
        }
    }

    /// Shaders for flat shapes want `uv` second.
    fn flat(self) -> Triangles {
        let mut triangles = self.solid();
        triangles.streams.swap(1, 2);
        triangles
    }
}

pub(super) fn quad() -> Triangles {
    Surface::default().square(Vec3::X, Vec3::Y, 0.0).flat()
}

pub(super) fn built_in(name: &str) -> Option<Triangles> {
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

/// Reads the faces of every object in an OBJ file. Materials are not read.
pub(super) fn read_obj(path: &Path) -> Result<Triangles, Diagnostic> {
    let file = SourceFile::read(path)?;
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..tobj::GPU_LOAD_OPTIONS };
    let mut unread = file.text().as_bytes();
    let (models, _) = tobj::load_obj_buf(&mut unread, &options, |_| Ok(Default::default())).map_err(|error| {
        use tobj::LoadError::{FaceNormalOutOfBounds, FaceTexCoordOutOfBounds, FaceVertexOutOfBounds};
        let message = format!("cannot read this OBJ file: {error}");
        match error {
            // These are found at the end of an object, not on their line.
            FaceVertexOutOfBounds | FaceNormalOutOfBounds | FaceTexCoordOutOfBounds => {
                Diagnostic::in_file(path, message)
            }
            _ => file.line(file.line_of((file.text().len() - unread.len()).saturating_sub(1))).error(message),
        }
    })?;
    let (mut surface, mut colors) = (Surface::default(), Vec::new());
    for tobj::Model { mesh, .. } in models {
        let first = surface.positions.len() as u32 / 3;
        surface.indices.extend(mesh.indices.iter().map(|index| first + index));
        surface.positions.extend(mesh.positions);
        surface.normals.extend(mesh.normals);
        surface.uvs.extend(mesh.texcoords);
        colors.extend(mesh.vertex_color);
    }
    let count = surface.positions.len() / 3;
    let mut triangles = surface.solid();
    triangles.streams.extend((!colors.is_empty()).then_some(("color", 3, colors)));
    if let Some((name, ..)) =
        triangles.streams.iter().find(|(_, width, values)| values.len() != count * *width as usize)
    {
        return Err(Diagnostic::in_file(path, format!("only some of its vertices have a {name}")));
    }
    if triangles.indices.is_empty() {
        return Err(Diagnostic::in_file(path, "it has no faces"));
    }
    Ok(triangles)
}
