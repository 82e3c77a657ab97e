//! Joins the primitives of a glTF file into one mesh.

use glam::{Mat3, Mat4, Vec3};
use gltf::json::mesh::{Mode, MorphTarget, Primitive, Semantic};
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index};

use super::document::{Gltf, size};
use super::materials::coordinate_transform;
use super::nodes::Placed;
use crate::assets::mesh::geometry::{COLOR, Geometry, NORMAL, POSITION, TANGENT, UV, Values};
use crate::assets::mesh::selection::Selection;
use crate::assets::{check_unpacked, past_limit};
use crate::emitter::Diagnostic;
use crate::scene::RowOrder;

/// The stream that holds the base colour factor of each vertex's material.
const BASE_COLOR: &str = "base_color";
const MAX_STREAMS: usize = 60;

impl Gltf {
    pub fn geometry(&self, selection: &Selection) -> Result<Geometry, Diagnostic> {
        let mut placed = self.placed(selection)?;
        // The specification has a primitive with no positions passed over.
        placed.retain(|placed| positions(placed.primitive).is_some());
        let streams = self.streams_of(&placed)?;
        let mut geometry = Geometry { streams, rows: Some(RowOrder::TopDown), ..Geometry::default() };
        self.check_size(&geometry, &placed)?;
        for placed in &placed {
            self.append(placed, selection, &mut geometry)?;
        }
        geometry.add_flat_normals();
        if geometry.stream(TANGENT).is_some() {
            geometry.add_tangents();
        }
        Ok(geometry)
    }

    /// An empty stream for each attribute that any primitive has.
    fn streams_of(&self, placed: &[Placed]) -> Result<Vec<Values>, Diagnostic> {
        let mut streams = vec![Values::new(POSITION, 3, Vec::new()), Values::new(NORMAL, 3, Vec::new())];
        for (name, accessor) in placed.iter().flat_map(|placed| attributes(placed.primitive)) {
            let (width, _) = self.layout(accessor)?;
            match streams.iter().position(|stream| stream.name == name) {
                Some(known) => streams[known].width = width.max(streams[known].width),
                None if streams.len() < MAX_STREAMS => streams.push(Values::new(name, width, Vec::new())),
                None => return Err(past_limit(format!("it has more than the limit of {MAX_STREAMS} attributes"))),
            }
        }
        streams.push(Values::new(BASE_COLOR, 4, Vec::new()));
        let first = [POSITION, NORMAL, UV, COLOR, TANGENT];
        streams.sort_by_key(|stream| first.iter().position(|name| *name == stream.name).unwrap_or(first.len()));
        Ok(streams)
    }

    /// Nodes can repeat a mesh, so a small file may hold a vast one.
    fn check_size(&self, geometry: &Geometry, placed: &[Placed]) -> Result<(), Diagnostic> {
        let vertex_bytes = geometry.streams.iter().map(|stream| 4 * stream.width as u64).sum::<u64>();
        let count = |accessor: Option<_>| accessor.map_or(Ok(0), |it| self.get::<Accessor>(it).map(|it| it.count.0));
        let mut bytes = 0u64;
        for Placed { primitive, weights, .. } in placed {
            let vertices = count(positions(primitive))?;
            let indices = count(primitive.indices.or(positions(primitive)))?;
            let morph_bytes = 12 * weights.iter().filter(|weight| **weight != 0.0).count() as u64;
            // A flat normal needs a vertex for each corner.
            let has_normals = primitive.attributes.contains_key(&Checked::Valid(Semantic::Normals));
            let vertices = if has_normals { vertices } else { vertices.max(indices) };
            bytes = bytes.saturating_add(vertices.saturating_mul(vertex_bytes + morph_bytes));
            bytes = bytes.saturating_add(indices.saturating_mul(4));
        }
        check_unpacked(bytes)
    }

    fn append(&self, placed: &Placed, selection: &Selection, geometry: &mut Geometry) -> Result<(), Diagnostic> {
        let Placed { primitive, transform, .. } = *placed;
        let first = geometry.vertex_count();
        let count = positions(primitive).map_or(Ok(0), |accessor| self.get(accessor).map(|it| size(it.count)))?;
        let material = primitive.material.map(|material| self.get(material)).transpose()?;
        for Values { name, width, numbers } in &mut geometry.streams {
            let absent = match material {
                Some(material) if name == BASE_COLOR => material.pbr_metallic_roughness.base_color_factor.0,
                _ if name == BASE_COLOR || name.starts_with(COLOR) => [1.0; 4],
                _ => [0.0; 4],
            };
            numbers.extend(absent[..*width].repeat(count));
            let Some((_, accessor)) = attributes(primitive).find(|(own, _)| own == name) else { continue };
            let values = &mut numbers[first * *width..];
            self.blend(accessor, values, *width, |_, new| new)?;
            for (target, &weight) in primitive.targets.iter().flatten().zip(placed.weights) {
                if let Some(offsets) = morph_of(target, name).filter(|_| weight != 0.0) {
                    self.blend(offsets, values, *width, |old, offset| old + weight * offset)?;
                }
            }
            if transform != Mat4::IDENTITY {
                move_values(name, values, *width, transform);
            }
            let set = name.strip_prefix(UV).filter(|_| !selection.is_local && *width == 2);
            if let Some((material, set)) = material.zip(set) {
                let moved = coordinate_transform(material, set.parse().unwrap_or(0))?;
                values.as_chunks_mut().0.iter_mut().for_each(|uv| *uv = moved.transform_point2((*uv).into()).into());
            }
        }

        let indices = primitive.indices.map_or_else(|| Ok((0..count as u32).collect()), |it| self.indices(it))?;
        if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
            return Err(Diagnostic::new(format!("a primitive with {count} vertices names vertex {index}")));
        }
        let Checked::Valid(mode) = primitive.mode else {
            return Err(Diagnostic::new("a primitive has an unknown mode"));
        };
        let indices: Vec<_> = indices.into_iter().map(|index| first as u32 + index).collect();
        let known = geometry.triangles.len();
        add_elements(mode, &indices, geometry);
        if transform.determinant() < 0.0 {
            geometry.triangles[known..].chunks_exact_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
        Ok(())
    }

    /// Mixes the numbers of an accessor into `values`, which have `width` each.
    fn blend(
        &self,
        accessor: Index<Accessor>,
        values: &mut [f32],
        width: usize,
        mix: impl Fn(f32, f32) -> f32,
    ) -> Result<(), Diagnostic> {
        let count = size(self.get(accessor)?.count);
        if count != values.len() / width {
            let message = format!("accessor {accessor} has {count} values for {} vertices", values.len() / width);
            return Err(Diagnostic::new(message));
        }
        let (own_width, _) = self.layout(accessor)?;
        for (value, own) in values.chunks_exact_mut(width).zip(self.floats(accessor)?.chunks_exact(own_width)) {
            value.iter_mut().zip(own).for_each(|(old, new)| *old = mix(*old, *new));
        }
        Ok(())
    }
}

fn positions(primitive: &Primitive) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Checked::Valid(Semantic::Positions)).copied()
}

/// Each attribute by the name of its stream. The first of several sets has no number.
fn attributes(primitive: &Primitive) -> impl Iterator<Item = (String, Index<Accessor>)> {
    let numbered = |name: &str, set: &u32| if *set == 0 { name.into() } else { format!("{name}{set}") };
    primitive.attributes.iter().filter_map(move |(semantic, &accessor)| {
        let name = match semantic {
            Checked::Valid(Semantic::Positions) => POSITION.into(),
            Checked::Valid(Semantic::Normals) => NORMAL.into(),
            Checked::Valid(Semantic::Tangents) => TANGENT.into(),
            Checked::Valid(Semantic::TexCoords(set)) => numbered(UV, set),
            Checked::Valid(Semantic::Colors(set)) => numbered(COLOR, set),
            Checked::Valid(Semantic::Joints(set)) => numbered("joints", set),
            Checked::Valid(Semantic::Weights(set)) => numbered("weights", set),
            Checked::Valid(Semantic::Extras(name)) => format!("_{name}"),
            Checked::Invalid => return None,
        };
        Some((name, accessor))
    })
}

fn morph_of(target: &MorphTarget, stream: &str) -> Option<Index<Accessor>> {
    match stream {
        POSITION => target.positions,
        NORMAL => target.normals,
        TANGENT => target.tangents,
        _ => None,
    }
}

/// Moves the values of a stream that are points or directions.
fn move_values(stream: &str, values: &mut [f32], width: usize, transform: Mat4) {
    let linear = Mat3::from_mat4(transform);
    let handedness = linear.determinant().signum();
    // The inverse transpose, up to a scale. It exists even for a node that is scaled flat.
    let Mat3 { x_axis: x, y_axis: y, z_axis: z } = linear;
    let for_normals = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * handedness;
    let moved: &dyn Fn(Vec3) -> Vec3 = match stream {
        POSITION => &|point| transform.transform_point3(point),
        NORMAL => &|normal| (for_normals * normal).normalize_or_zero(),
        TANGENT if width >= 3 => &|tangent| (linear * tangent).normalize_or_zero(),
        _ => return,
    };
    for value in values.chunks_exact_mut(width) {
        moved(Vec3::from_slice(value)).write_to_slice(value);
        if let (TANGENT, Some(sign)) = (stream, value.get_mut(3)) {
            *sign *= handedness;
        }
    }
}

fn add_elements(mode: Mode, indices: &[u32], geometry: &mut Geometry) {
    let Geometry { triangles, lines, points, .. } = geometry;
    match mode {
        Mode::Points => points.extend(indices),
        Mode::Lines => lines.extend(indices.chunks_exact(2).flatten()),
        Mode::LineStrip => lines.extend(indices.windows(2).flatten()),
        Mode::LineLoop => lines.extend(indices.windows(2).flatten().chain(indices.last()).chain(indices.first())),
        Mode::Triangles => triangles.extend(indices.chunks_exact(3).flatten()),
        Mode::TriangleStrip => {
            let strip = indices.windows(3).enumerate();
            triangles.extend(strip.flat_map(|(at, three)| [three[0], three[1 + at % 2], three[2 - at % 2]]));
        }
        Mode::TriangleFan => triangles.extend(indices.windows(2).skip(1).flat_map(|two| [two[0], two[1], indices[0]])),
    }
}
