//! Turns meshes into vertex and index buffers.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use ash::vk::{self, PrimitiveTopology as Topology};

use super::Builder;
use super::model::{ModelKeys, names_model};
use super::shapes;
use super::table::{Raw, typed};
use crate::assets::mesh::{BITANGENT, COLOR, Geometry, NORMAL, POSITION, TANGENT, UV, Values, is_uv};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Indices, RowOrder, Stream};
use crate::texel::Format;

/// Streams of one length.
#[derive(Clone, Default)]
pub(super) struct Mesh {
    /// One stream for each column of a matrix; otherwise one.
    pub columns: Vec<Spanned<Vec<Stream>>>,
    /// What takes the place of its texture coordinates for a GL program.
    pub bottom_up: Vec<Stream>,
    /// How the v of its own counts a picture's rows, if that is known.
    pub rows: Option<RowOrder>,
    pub indices: Option<Indices>,
    /// Its indices, or else its values.
    pub count: u32,
    pub origin: Origin,
    /// The same with the normals and tangents that it lacks, once a draw has needed those.
    pub completed: OnceCell<Rc<Mesh>>,
    /// Which of the two a buffer has been filled from. Its draws and buffers must then all number their vertices alike.
    pub stored: Cell<Option<Variant>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variant {
    Plain,
    Completed,
}

/// Where a mesh comes from.
#[derive(Clone, Default)]
pub(super) enum Origin {
    /// The scene, which chooses the order of its streams and its topology.
    #[default]
    Written,
    /// In part, buffers that a pass may write.
    Buffers,
    /// A model file, with whichever it has of triangles, lines and points, in that order.
    Model(Vec<Elements>),
}

#[derive(Clone, Copy)]
pub(super) struct Elements {
    topology: Topology,
    pub indices: Indices,
    count: u32,
}

impl Mesh {
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.columns.iter().flat_map(|columns| columns.iter())
    }

    pub fn stream(&self, name: &str) -> Option<&Stream> {
        self.streams().find(|stream| stream.name == name)
    }

    /// What it is drawn as, unless a draw says otherwise.
    pub fn topology(&self) -> Option<Topology> {
        let Origin::Model(elements) = &self.origin else { return None };
        elements.first().map(|elements| elements.topology)
    }

    /// Its indices for a topology, and how many vertices they draw.
    pub fn elements(&self, topology: Topology) -> (Option<Indices>, u32) {
        let all = if let Origin::Model(elements) = &self.origin { &elements[..] } else { &[] };
        let own = all.iter().find(|elements| elements.topology == topology);
        own.map_or((self.indices, self.count), |own| (Some(own.indices), own.count))
    }

    /// The streams that attributes take in order.
    pub fn in_order(&self) -> Vec<Stream> {
        let Origin::Model(_) = self.origin else { return self.streams().cloned().collect() };
        // Renderers disagree on which of colour and tangent comes first, and either would fit the other's attribute.
        let is_clear = self.stream(COLOR).is_none() || self.stream(TANGENT).is_none();
        let order = [POSITION, NORMAL, UV, COLOR, TANGENT, BITANGENT];
        order[..if is_clear { order.len() } else { 3 }].iter().filter_map(|name| self.stream(name).cloned()).collect()
    }
}

impl Builder<'_> {
    /// A mesh by name or path, or written in place.
    pub(super) fn mesh(&mut self, raw: Raw) -> Result<Rc<Mesh>, Diagnostic> {
        let span = self.file.span(raw.span());
        let Some(name) = raw.get_ref().as_str() else {
            if raw.get_ref().get("file").is_some_and(|file| file.get_ref().is_str()) {
                return self.model_mesh(&span, typed(self.file, raw)?);
            }
            return self.written_mesh(raw, false).map(Rc::new);
        };
        if let Some(mesh) = self.meshes.get(name) {
            return Ok(mesh.clone());
        }
        if names_model(name) {
            return self.model_mesh(&span, ModelKeys::of_file(name));
        }
        let geometry = shapes::built_in(name).ok_or_else(|| {
            let known = self.meshes.keys().map(String::as_str).chain(shapes::BUILT_IN);
            span.error(format!("`{name}` is no mesh, and no .obj, .gltf or .glb file")).suggest(name, known)
        })?;
        let mesh = Rc::new(self.geometry_mesh(&span, geometry, |_| None)?);
        self.meshes.insert(name.to_owned(), mesh.clone());
        Ok(mesh)
    }

    /// The `instances` key: a count, or streams with a value for each instance.
    pub(super) fn instances(&mut self, raw: Raw) -> Result<Mesh, Diagnostic> {
        if raw.get_ref().is_table() {
            return self.written_mesh(raw, true);
        }
        Ok(Mesh { count: typed(self.file, raw)?, ..Mesh::default() })
    }

    /// `format_of` gives the format of each stream that is not to hold floats.
    pub(super) fn geometry_mesh(
        &mut self,
        span: &Span,
        geometry: Geometry,
        format_of: impl Fn(&str) -> Option<Format>,
    ) -> Result<Mesh, Diagnostic> {
        let mut mesh = Mesh { rows: geometry.rows, ..Mesh::default() };
        for values in geometry.streams {
            let format = format_of(&values.name);
            mesh.columns.push(span.with(vec![self.values_stream(span, &values, format)?]));
        }
        let kinds = [
            (Topology::TRIANGLE_LIST, geometry.triangles),
            (Topology::LINE_LIST, geometry.lines),
            (Topology::POINT_LIST, geometry.points),
        ];
        let mut elements = Vec::new();
        for (topology, indices) in kinds.into_iter().filter(|(_, indices)| !indices.is_empty()) {
            elements.push(Elements {
                topology,
                indices: self.add_indices(span, &indices)?,
                count: indices.len() as u32,
            });
        }
        let first = elements.first().ok_or_else(|| span.error("the mesh has no whole face, line or point"))?;
        mesh.indices = Some(first.indices);
        mesh.count = first.count;
        if geometry.rows.is_some() {
            mesh.origin = Origin::Model(elements);
        }
        Ok(mesh)
    }

    /// Gives a mesh texture coordinates for each dialect, so that a picture stands upright on it in both.
    pub(super) fn keep_upright(&mut self, span: &Span, mesh: &mut Mesh) -> Result<(), Diagnostic> {
        let streams = mesh.columns.iter_mut().flat_map(|columns| &mut columns.value);
        for stream in streams.filter(|stream| is_uv(&stream.name)) {
            let mut flipped =
                self.values_stream(span, &self.values_of(stream).with_v_flipped(), Some(stream.format))?;
            if mesh.rows == Some(RowOrder::BottomUp) {
                std::mem::swap(stream, &mut flipped);
            }
            mesh.bottom_up.push(flipped);
        }
        mesh.rows = Some(RowOrder::TopDown);
        Ok(())
    }

    /// What a stream with a buffer of its own holds.
    pub(super) fn values_of(&self, stream: &Stream) -> Values {
        let width = stream.format.channels().len();
        let values = self.scene[stream.buffer].data.chunks_exact(stream.stride as usize);
        let numbers = if stream.format == floats(width) {
            values
                .flat_map(|value| value.as_chunks().0[..width].iter().map(|bytes| f32::from_le_bytes(*bytes)))
                .collect()
        } else {
            values.flat_map(|value| stream.format.decode(value).into_iter().take(width).map(|it| it as f32)).collect()
        };
        Values::new(&stream.name, width, numbers)
    }

    /// The vertices that a mesh draws, as its index buffer starts.
    pub(super) fn indices_of(&self, mesh: &Mesh) -> Vec<u32> {
        let Some(Indices { buffer, ty, .. }) = mesh.indices else { return (0..mesh.count).collect() };
        let size = match ty {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        };
        let indices = self.scene[buffer].data.chunks_exact(size).take(mesh.count as usize);
        indices.map(|bytes| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u32::from(byte))).collect()
    }

    pub(super) fn add_indices(&mut self, span: &Span, indices: &[u32]) -> Result<Indices, Diagnostic> {
        let bytes = indices.iter().map(|index| index.to_le_bytes()).collect::<Vec<_>>().into_flattened();
        Ok(Indices { buffer: self.add_buffer(span, "indices", bytes)?, ty: vk::IndexType::UINT32, vertex_offset: 0 })
    }

    pub(super) fn values_stream(
        &mut self,
        span: &Span,
        values: &Values,
        format: Option<Format>,
    ) -> Result<Stream, Diagnostic> {
        let Values { name, width, numbers } = values;
        let own = floats(*width);
        let format = format.unwrap_or(own);
        let mut bytes = numbers.iter().map(|number| number.to_le_bytes()).collect::<Vec<_>>().into_flattened();
        if format != own {
            if let Some(misfit) = bytes.chunks_exact(own.size()).find_map(|value| format.misfit(own.decode(value))) {
                return Err(span.error(format!("`{name}` has {misfit}, which {format} cannot hold")));
            }
            own.convert(&std::mem::take(&mut bytes), format, |value| value, &mut bytes);
        }
        let buffer = self.add_buffer(span, name, bytes)?;
        Ok(Stream { name: name.clone(), buffer, format, offset: 0, stride: format.size() as u32, divisor: None })
    }
}

/// The format of so many floats, or of the nearest number that has one.
pub(super) fn floats(components: usize) -> Format {
    use vk::Format as F;
    let formats = [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT];
    Format::new(formats[components.clamp(1, 4) - 1])
}
