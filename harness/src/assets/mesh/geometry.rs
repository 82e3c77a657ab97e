//! Vertices, and the faces, lines and points between them.

use std::collections::HashMap;

use glam::Vec3;

use crate::scene::RowOrder;

pub(crate) const POSITION: &str = "position";
pub(crate) const NORMAL: &str = "normal";
pub(crate) const UV: &str = "uv";
pub(crate) const COLOR: &str = "color";
pub(crate) const TANGENT: &str = "tangent";
pub(crate) const BITANGENT: &str = "bitangent";

/// Whether a stream of a model holds texture coordinates: `uv`, `uv1` and so on.
pub(crate) fn is_uv(name: &str) -> bool {
    name.strip_prefix(UV).is_some_and(|set| set.bytes().all(|digit| digit.is_ascii_digit()))
}

/// A value for each vertex.
#[derive(Clone, Debug)]
pub(crate) struct Values {
    pub name: String,
    /// Numbers to a value, from 1 to 4.
    pub width: usize,
    pub numbers: Vec<f32>,
}

impl Values {
    pub fn new(name: impl Into<String>, width: usize, numbers: Vec<f32>) -> Self {
        Self { name: name.into(), width, numbers }
    }

    /// The first `N` numbers of a vertex's value; zero where it has fewer.
    pub fn at<const N: usize>(&self, vertex: u32) -> [f32; N] {
        let value = &self.numbers[vertex as usize * self.width..][..self.width];
        std::array::from_fn(|at| value.get(at).copied().unwrap_or(0.0))
    }

    /// The same texture coordinates, counted from the other edge of a picture.
    pub fn with_v_flipped(&self) -> Self {
        let mut flipped = self.clone();
        flipped.numbers.chunks_exact_mut(self.width).filter_map(|uv| uv.get_mut(1)).for_each(|v| *v = 1.0 - *v);
        flipped
    }
}

/// A mesh. Front faces wind counter-clockwise.
#[derive(Clone, Debug, Default)]
pub(crate) struct Geometry {
    /// All have one length.
    pub streams: Vec<Values>,
    /// Three vertices to a face.
    pub triangles: Vec<u32>,
    /// Two to a line.
    pub lines: Vec<u32>,
    pub points: Vec<u32>,
    /// How its v counts a picture's rows, if its kind of file says.
    pub rows: Option<RowOrder>,
    /// For each vertex that has been split off, in order, the one that it was part of.
    pub copied_from: Vec<u32>,
}

impl Geometry {
    pub fn vertex_count(&self) -> usize {
        self.streams.first().map_or(0, |stream| stream.numbers.len() / stream.width)
    }

    pub fn stream(&self, name: &str) -> Option<&Values> {
        self.streams.iter().find(|stream| stream.name == name)
    }

    /// The triangles, by number, of which a vertex has no value of a stream, or zero.
    pub(super) fn triangles_without(&self, name: &str) -> Vec<usize> {
        let stream = self.stream(name);
        let is_unset = |&vertex: &u32| stream.is_none_or(|stream| stream.at::<3>(vertex) == [0.0; 3]);
        let triangles = self.triangles.chunks_exact(3).enumerate();
        triangles.filter(|(_, vertices)| vertices.iter().any(is_unset)).map(|(triangle, _)| triangle).collect()
    }

    /// Gives each vertex that has no normal that of its face.
    pub fn add_flat_normals(&mut self) {
        let Some(positions) = self.stream(POSITION) else { return };
        let normals = self.stream(NORMAL);
        let mut corners = Vec::new();
        for triangle in self.triangles_without(NORMAL) {
            let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(positions.at(self.triangles[3 * triangle + corner])));
            let flat = (b - a).cross(c - a).normalize_or(Vec3::Z).to_array();
            let lacks = |&corner: &usize| normals.is_none_or(|it| it.at::<3>(self.triangles[corner]) == [0.0; 3]);
            corners.extend((3 * triangle..3 * triangle + 3).filter(lacks).map(|corner| (corner, flat)));
        }
        self.set_corners(NORMAL, corners);
    }

    /// Sets a stream at corners of triangles. A vertex whose corners disagree is split, and keeps its number for the first.
    pub(super) fn set_corners<const N: usize>(&mut self, name: &str, corners: Vec<(usize, [f32; N])>) {
        let count = self.vertex_count();
        let place = self.streams.iter().position(|stream| stream.name == name).unwrap_or_else(|| {
            self.streams.push(Values::new(name, N, vec![0.0; count * N]));
            self.streams.len() - 1
        });
        let mut is_set = vec![false; count];
        let mut copies = HashMap::new();
        for (corner, value) in corners {
            let mut vertex = self.triangles[corner];
            if std::mem::replace(&mut is_set[vertex as usize], true) && self.streams[place].at(vertex) != value {
                vertex = *copies.entry((vertex, value.map(f32::to_bits))).or_insert_with(|| self.copy_vertex(vertex));
                self.triangles[corner] = vertex;
            }
            let Values { width, numbers, .. } = &mut self.streams[place];
            numbers[vertex as usize * *width..][..*width].iter_mut().zip(value).for_each(|(old, new)| *old = new);
        }
    }

    fn copy_vertex(&mut self, vertex: u32) -> u32 {
        let copy = self.vertex_count() as u32;
        for Values { width, numbers, .. } in &mut self.streams {
            let start = vertex as usize * *width;
            numbers.extend_from_within(start..start + *width);
        }
        self.copied_from.push(vertex);
        copy
    }
}
