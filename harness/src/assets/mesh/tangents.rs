//! Makes tangents as MikkTSpace does, which is what normal maps are baked for.

use bevy_mikktspace::TangentSpace;
use glam::Vec3;

use super::geometry::{BITANGENT, Geometry, NORMAL, POSITION, TANGENT, UV, Values};
use crate::scene::RowOrder;

impl Geometry {
    /// Adds the tangents that it lacks, if it has normals and texture coordinates.
    pub fn add_tangents(&mut self) {
        if let Some(corners) = self.missing_tangents() {
            self.set_corners(TANGENT, corners);
        }
    }

    /// Adds what a shader would work out from its normals and tangents.
    pub fn add_bitangents(&mut self) {
        if let Some((normals, tangents)) = self.stream(NORMAL).zip(self.stream(TANGENT)) {
            let bitangent = |vertex| {
                let [x, y, z, sign] = tangents.at(vertex);
                (Vec3::from(normals.at(vertex)).cross(Vec3::new(x, y, z)) * sign.signum()).to_array()
            };
            let numbers = (0..self.vertex_count() as u32).flat_map(bitangent).collect();
            self.streams.push(Values::new(BITANGENT, 3, numbers));
        }
    }

    fn missing_tangents(&self) -> Option<Vec<(usize, [f32; 4])>> {
        let positions = self.stream(POSITION)?;
        // MikkTSpace searches the whole mesh for each triangle that has collapsed, and those are never seen.
        let is_whole = |triangle: &usize| {
            let [a, b, c] = [0, 1, 2].map(|corner| positions.at::<3>(self.triangles[3 * triangle + corner]));
            a != b && b != c && c != a && [a, b, c].as_flattened().iter().all(|number| number.is_finite())
        };
        let mut faces = Faces {
            positions,
            normals: self.stream(NORMAL)?,
            uvs: self.stream(UV)?,
            geometry: self,
            triangles: self.triangles_without(TANGENT).into_iter().filter(is_whole).collect(),
            corners: Vec::new(),
        };
        bevy_mikktspace::generate_tangents(&mut faces).ok()?;
        Some(faces.corners)
    }
}

/// Some triangles of a mesh, as MikkTSpace reads them.
struct Faces<'a> {
    geometry: &'a Geometry,
    positions: &'a Values,
    normals: &'a Values,
    uvs: &'a Values,
    triangles: Vec<usize>,
    corners: Vec<(usize, [f32; 4])>,
}

impl Faces<'_> {
    /// MikkTSpace sorts what it reads, so it is given no NaN or infinity.
    fn read<const N: usize>(&self, values: &Values, face: usize, corner: usize) -> [f32; N] {
        let vertex = self.geometry.triangles[3 * self.triangles[face] + corner];
        values.at(vertex).map(|number| if number.is_finite() { number } else { 0.0 })
    }
}

impl bevy_mikktspace::Geometry for Faces<'_> {
    fn num_faces(&self) -> usize {
        self.triangles.len()
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.read(self.positions, face, corner)
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.read(self.normals, face, corner)
    }

    /// A normal map's green points to the top of its picture, so the bitangent must.
    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let [u, v] = self.read(self.uvs, face, corner);
        if self.geometry.rows == Some(RowOrder::TopDown) { [u, 1.0 - v] } else { [u, v] }
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        self.corners.push((3 * self.triangles[face] + corner, space.unwrap_or_default().tangent_encoded()));
    }
}
