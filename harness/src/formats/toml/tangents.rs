//! Gives a mesh the normals and tangents that it lacks, when a draw or a buffer asks for them.

use std::rc::Rc;

use ash::vk::PrimitiveTopology as Topology;

use super::Builder;
use super::mesh::{Mesh, Origin, Variant};
use crate::assets::mesh::{BITANGENT, Geometry, NORMAL, POSITION, TANGENT, UV};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::scene::Stream;

impl Builder<'_> {
    /// The mesh with those of `wanted` that it lacks, if they are normals or tangents and can be made.
    pub(super) fn with_streams(&mut self, mesh: &Rc<Mesh>, wanted: &[&str]) -> Result<Rc<Mesh>, Diagnostic> {
        let has = |name| mesh.stream(name).is_some();
        let can_make = |name| name == NORMAL || ([TANGENT, BITANGENT].contains(&name) && has(UV));
        let has_faces = mesh.topology().is_none_or(|topology| topology == Topology::TRIANGLE_LIST);
        let is_fixed = !matches!(mesh.origin, Origin::Buffers) && !self.budget.is_measuring();
        let is_wanted = wanted.iter().any(|&name| !has(name) && can_make(name));
        if !(has(POSITION) && has_faces && is_fixed && is_wanted) && mesh.stored.get() != Some(Variant::Completed) {
            return Ok(mesh.clone());
        }
        let span = &mesh.columns[0].span;
        let completed = match mesh.completed.get() {
            Some(completed) => completed.clone(),
            None => Rc::new(self.completed(span, mesh)?),
        };
        let is_split = completed.stream(POSITION).map(|it| it.buffer) != mesh.stream(POSITION).map(|it| it.buffer);
        if is_split && mesh.stored.get() == Some(Variant::Plain) {
            let error =
                span.error("making normals or tangents splits vertices of this mesh, and a buffer holds it already");
            return Err(error.help("put first the buffer whose `streams` name those"));
        }
        Ok(mesh.completed.get_or_init(|| completed).clone())
    }

    fn completed(&mut self, span: &Span, mesh: &Mesh) -> Result<Mesh, Diagnostic> {
        let known = [POSITION, NORMAL, UV, TANGENT].into_iter().filter_map(|name| mesh.stream(name));
        let mut geometry = Geometry {
            streams: known.map(|stream| self.values_of(stream)).collect(),
            triangles: self.indices_of(mesh),
            rows: mesh.rows,
            ..Geometry::default()
        };
        let mut completed = mesh.clone();
        if geometry.triangles.iter().any(|&vertex| vertex as usize >= geometry.vertex_count()) {
            return Ok(completed);
        }
        geometry.add_flat_normals();
        geometry.add_tangents();
        geometry.add_bitangents();
        if !geometry.copied_from.is_empty() {
            let streams = completed.columns.iter_mut().map(|columns| &mut columns.value[..]);
            for columns in streams.chain(completed.bottom_up.chunks_mut(1)) {
                self.copy_vertices(span, columns, &geometry.copied_from)?;
            }
            let indices = self.add_indices(span, &geometry.triangles)?;
            completed.indices = Some(indices);
            if let Origin::Model(elements) = &mut completed.origin {
                elements[0].indices = indices;
            }
        }
        for values in geometry.streams.iter().filter(|values| mesh.stream(&values.name).is_none()) {
            completed.columns.push(span.with(vec![self.values_stream(span, values, None)?]));
        }
        Ok(completed)
    }

    /// Gives the columns of a stream a longer buffer, with a copy of each of these vertices.
    fn copy_vertices(&mut self, span: &Span, columns: &mut [Stream], vertices: &[u32]) -> Result<(), Diagnostic> {
        let stride = columns[0].stride as usize;
        let mut bytes = self.scene[columns[0].buffer].data.to_vec();
        for start in vertices.iter().map(|&vertex| vertex as usize * stride) {
            bytes.extend_from_within(start..start + stride);
        }
        let buffer = self.add_buffer(span, &columns[0].name, bytes)?;
        columns.iter_mut().for_each(|column| column.buffer = buffer);
        Ok(())
    }
}
