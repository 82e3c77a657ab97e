//! Turns meshes into vertex and index buffers, and maps their streams to attributes.

use std::collections::BTreeMap;
use std::rc::Rc;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::shapes::{self, Triangles};
use super::table::{Raw, Table, typed};
use super::values::{At, Either, Numbers, OrList, OrTable};
use super::words::Word;
use super::{Builder, MAX_STREAMS};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Location, Scalar};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Indices, Input, Stream, Vertices};
use crate::texel::Format;

/// A value for each vertex or instance: floats, unless a table names another format.
pub(super) type StreamValues = OrTable<Vec<Numbers>, FormattedStream>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FormattedStream {
    /// The format in the vertex buffer, such as `r32ui` or `rgba8`.
    format: Word<Format>,
    /// The values.
    data: Vec<Numbers>,
}

/// For each attribute, by name or location: the name of a stream, or a constant.
pub(super) type Attributes = BTreeMap<String, At<OrList<String, Numbers>>>;

/// Streams of one length.
#[derive(Default)]
pub(super) struct Mesh {
    /// One stream for each column of a matrix; otherwise one.
    streams: Vec<Spanned<Vec<Stream>>>,
    pub indices: Option<Indices>,
    /// Its indices, or else its values.
    pub count: u32,
}

impl Mesh {
    /// Its streams; of a matrix, the first column.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.streams.iter().map(|columns| &columns[0])
    }
}

impl Builder<'_> {
    /// A mesh by name or path, or written in place.
    pub(super) fn mesh(&mut self, raw: Raw) -> Result<Rc<Mesh>, Diagnostic> {
        let span = self.file.span(raw.span());
        let Some(name) = raw.get_ref().as_str() else { return self.inline_mesh(raw, false).map(Rc::new) };
        if let Some(mesh) = self.meshes.get(name) {
            return Ok(mesh.clone());
        }
        let triangles = match shapes::built_in(name) {
            Some(triangles) => triangles,
            None if name.to_ascii_lowercase().ends_with(".obj") => {
                self.read_counted(&span, name, shapes::read_obj)?.unwrap_or_else(shapes::quad)
            }
            None => {
                let known = self.meshes.keys().map(String::as_str).chain(shapes::BUILT_IN);
                return Err(span.error(format!("`{name}` is no mesh and no .obj file")).suggest(name, known));
            }
        };
        let mesh = Rc::new(self.triangle_mesh(&span, triangles)?);
        self.meshes.insert(name.to_owned(), mesh.clone());
        Ok(mesh)
    }

    /// The `instances` key: a count, or streams with a value for each instance.
    pub(super) fn instances(&mut self, raw: Raw) -> Result<Mesh, Diagnostic> {
        if raw.get_ref().is_table() {
            return self.inline_mesh(raw, true);
        }
        Ok(Mesh { count: typed(self.file, raw)?, ..Mesh::default() })
    }

    fn triangle_mesh(&mut self, span: &Span, Triangles { streams, indices }: Triangles) -> Result<Mesh, Diagnostic> {
        let mut mesh = Mesh::default();
        for (name, components, values) in streams {
            let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            mesh.streams.push(self.stream(span, name, floats(components), 1, bytes)?);
        }
        self.index(span, &mut mesh, &indices)?;
        Ok(mesh)
    }

    fn inline_mesh(&mut self, raw: Raw, per_instance: bool) -> Result<Mesh, Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let whole = table.span.clone();
        let indices = if per_instance { None } else { table.raw("indices") };
        let mut mesh = Mesh::default();
        for (span, name, raw) in table.into_entries() {
            let (format, rows) = match typed::<StreamValues>(self.file, raw)? {
                Either::Short(rows) => (None, rows),
                Either::Long(FormattedStream { format, data }) => (Some(format.0), data),
            };
            if !mesh.streams.is_empty() && rows.len() != mesh.count as usize {
                let message = format!("`{name}` has {} values, and the streams before it {}", rows.len(), mesh.count);
                return Err(span.error(message));
            }
            if mesh.streams.len() == MAX_STREAMS {
                return Err(span.error(format!("the mesh has more than the limit of {MAX_STREAMS} streams")));
            }
            mesh.count = rows.len() as u32;
            let mut columns = self.written_stream(&span, &name, format, &rows)?;
            columns.value.iter_mut().for_each(|stream| stream.per_instance = per_instance);
            mesh.streams.push(columns);
        }
        if mesh.streams.is_empty() {
            return Err(whole
                .error("there is no stream here")
                .help("write one as `position = [[0, 0], [1, 0], [0, 1]]`"));
        }
        if let Some(raw) = indices {
            let span = self.file.span(raw.span());
            let Numbers(numbers) = typed(self.file, raw)?;
            let allowed = -1..i128::from(mesh.count);
            if let Some(bad) = numbers.iter().find(|it| !it.fits(Scalar::I64) || !allowed.contains(&it.to_int())) {
                return Err(span.error(format!("there is no vertex {bad}: the mesh has {}", mesh.count)));
            }
            self.index(&span, &mut mesh, &numbers.iter().map(|index| index.to_int() as u32).collect::<Vec<_>>())?;
        }
        Ok(mesh)
    }

    fn index(&mut self, span: &Span, mesh: &mut Mesh, indices: &[u32]) -> Result<(), Diagnostic> {
        let buffer =
            self.add_buffer(span, "indices", indices.iter().flat_map(|index| index.to_le_bytes()).collect())?;
        mesh.indices = Some(Indices { buffer, ty: vk::IndexType::UINT32, vertex_offset: 0 });
        mesh.count = indices.len() as u32;
        Ok(())
    }

    fn written_stream(
        &mut self,
        span: &Span,
        name: &str,
        format: Option<Format>,
        rows: &[Numbers],
    ) -> Result<Spanned<Vec<Stream>>, Diagnostic> {
        let width = rows.first().map_or(0, |row| row.0.len());
        let format = format.unwrap_or(floats(if width == 9 { 3 } else { width as u32 }));
        let channels = format.channels().len();
        let columns = width / channels;
        if rows.iter().any(|row| row.0.len() != width) || !width.is_multiple_of(channels) || !(1..=4).contains(&columns)
        {
            return Err(span
                .error(format!("the values of `{name}` are not all one {format} vector or matrix"))
                .help("write a list with one entry for each vertex, such as [[0, 0], [1, 0], [0, 1]]"));
        }
        let mut bytes = Vec::new();
        for column in rows.iter().flat_map(|row| row.0.chunks(channels)) {
            let mut value = [0.0; 4];
            value.iter_mut().zip(column).for_each(|(component, number)| *component = number.to_f64());
            if let Some(misfit) = format.misfit(value) {
                return Err(span.error(format!("{format} cannot hold {misfit}")));
            }
            format.encode(value, &mut bytes);
        }
        self.stream(span, name, format, columns as u32, bytes)
    }

    fn stream(
        &mut self,
        span: &Span,
        name: &str,
        format: Format,
        columns: u32,
        bytes: Vec<u8>,
    ) -> Result<Spanned<Vec<Stream>>, Diagnostic> {
        let (buffer, size) = (self.add_buffer(span, name, bytes)?, format.size() as u32);
        let column = |column| Stream {
            name: name.into(),
            buffer,
            format,
            offset: column * size,
            stride: columns * size,
            per_instance: false,
        };
        Ok(span.with((0..columns).map(column).collect()))
    }

    /// Feeds attributes from the streams that `attributes` names, then by semantic, then from those
    /// of their own name, and with neither of the first two the rest in order.
    pub(super) fn vertices(
        &mut self,
        meshes: &[&Mesh],
        semantics: &[(String, &str)],
        attributes: Option<&Attributes>,
    ) -> Result<Vertices, Diagnostic> {
        let streams = || meshes.iter().flat_map(|mesh| &mesh.streams);
        for (at, columns) in streams().enumerate() {
            let name = &columns[0].name;
            if streams().take(at).any(|earlier| earlier[0].name == *name) {
                return Err(columns.span.error(format!("the mesh has a stream called `{name}` too")));
            }
        }
        let mut vertices = Vertices::default();
        let mut feed = |span: &Span, attribute: &str, columns: &[Stream], optional| {
            for (column, stream) in (0..).zip(columns) {
                let input = match attribute.parse::<u16>() {
                    Ok(location) => Input::Location(Location(u32::from(location) + column)),
                    Err(_) => Input::Name { name: attribute.into(), column, optional },
                };
                vertices.mapped.push((span.with(input), stream.clone()));
            }
        };
        streams().for_each(|columns| feed(&columns.span, &columns[0].name, columns, true));
        for (attribute, stream) in semantics {
            let named = streams().filter(|columns| columns[0].name == *stream);
            named.for_each(|columns| feed(&columns.span, attribute, columns, true));
        }
        for (attribute, source) in attributes.into_iter().flatten() {
            let span = self.span(source);
            match &**source {
                Either::Short(name) => {
                    let columns = streams().find(|columns| columns[0].name == *name).ok_or_else(|| {
                        let names = streams().map(|columns| &columns[0].name);
                        span.error(format!("the mesh has no stream `{name}`")).suggest(name, names)
                    })?;
                    feed(&span, attribute, columns, false);
                }
                Either::Long(constant) => {
                    let mut columns = self.written_stream(&span, attribute, None, std::slice::from_ref(constant))?;
                    columns.value.iter_mut().for_each(|stream| stream.stride = 0);
                    feed(&span, attribute, &columns, false);
                }
            }
        }
        if attributes.is_none() && semantics.is_empty() {
            vertices.in_order = streams().flat_map(|columns| columns.iter().cloned()).collect();
        }
        Ok(vertices)
    }
}

/// The format of so many floats, or of the nearest number that has one.
fn floats(components: u32) -> Format {
    use vk::Format as F;
    let formats = [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT];
    Format::new(formats[components.clamp(1, 4) as usize - 1])
}
