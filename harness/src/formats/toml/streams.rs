//! Meshes that a scene spells out: streams of numbers, of files and of buffers.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::mesh::{Mesh, Origin, floats};
use super::table::{Raw, Table, typed};
use super::values::{Either, Numbers, OrTable};
use super::words::Word;
use super::{Builder, MAX_STREAMS, find};
use crate::assets;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::Span;
use crate::scene::{Indices, Stream};
use crate::texel::Format;

/// A value for each vertex or instance: floats, unless a table names another format.
pub(super) type StreamValues = OrTable<Vec<Numbers>, StreamKeys>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StreamKeys {
    /// The format of each value, such as `rgb32f` or `rgba8`; for indices, `r16ui` or `r32ui`.
    format: Word<Format>,
    /// The values.
    data: Option<Vec<Numbers>>,
    /// A binary file that holds them, little-endian.
    file: Option<String>,
    /// A `[buffer.NAME]` that holds them, which a pass may write.
    buffer: Option<String>,
    /// Bytes before the first value in the file or buffer.
    offset: Option<u32>,
    /// Bytes from one value to the next; by default there is no gap.
    stride: Option<u32>,
    /// How many values there are; by default as many as fit.
    count: Option<u32>,
}

/// The columns of a stream, and how many values they have.
struct Counted {
    columns: Vec<Stream>,
    count: u32,
}

impl StreamKeys {
    /// The offset, stride and number of the values in so many bytes.
    fn layout(&self, span: &Span, length: u64) -> Result<[u32; 3], Diagnostic> {
        let Word(format) = self.format;
        let size = format.size() as u32;
        let offset = self.offset.unwrap_or(0);
        let stride = self.stride.unwrap_or(size);
        if stride < size {
            return Err(span.error(format!("a stride of {stride} is less than the {size} bytes of {format}")));
        }
        let after_first = length.checked_sub(u64::from(offset) + u64::from(size));
        let most = after_first.map_or(0, |bytes| u32::try_from(1 + bytes / u64::from(stride)).unwrap_or(u32::MAX));
        let count = self.count.unwrap_or(most);
        if count == 0 || count > most {
            return Err(
                span.error(format!("its {length} bytes hold {most} such values, and this takes {}", count.max(1)))
            );
        }
        if self.count.or(self.stride).is_none() && u64::from(offset) + u64::from(count) * u64::from(size) != length {
            let error = span.error(format!("its {length} bytes end in the middle of a {format} value"));
            return Err(error.help("check `format` and `offset`, or give a `count`"));
        }
        Ok([offset, stride, count])
    }
}

impl Builder<'_> {
    pub(super) fn written_mesh(&mut self, raw: Raw, per_instance: bool) -> Result<Mesh, Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let whole = table.span.clone();
        let indices = if per_instance { None } else { table.raw("indices") };
        let mut mesh = Mesh::default();
        for (span, name, raw) in table.into_entries() {
            if mesh.columns.len() == MAX_STREAMS {
                return Err(span.error(format!("the mesh has more than the limit of {MAX_STREAMS} streams")));
            }
            let Counted { mut columns, count } = match typed::<StreamValues>(self.file, raw)? {
                Either::Short(rows) => self.counted_rows(&span, &name, None, &rows)?,
                Either::Long(keys) => self.keyed_stream(&span, &name, &keys, &mut mesh.origin)?,
            };
            if !mesh.columns.is_empty() && count != mesh.count {
                return Err(
                    span.error(format!("`{name}` has {count} values, and the streams before it {}", mesh.count))
                );
            }
            mesh.count = count;
            columns.iter_mut().for_each(|stream| stream.divisor = per_instance.then_some(1));
            mesh.columns.push(span.with(columns));
        }
        if mesh.columns.is_empty() && indices.is_none() {
            let error = whole.error("there is no stream here");
            return Err(error.help("write one as `position = [[0, 0], [1, 0], [0, 1]]`"));
        }
        if let Some(raw) = indices {
            self.written_indices(raw, &mut mesh)?;
        }
        Ok(mesh)
    }

    fn written_indices(&mut self, raw: Raw, mesh: &mut Mesh) -> Result<(), Diagnostic> {
        let span = self.file.span(raw.span());
        let vertices = if mesh.columns.is_empty() { u32::MAX } else { mesh.count };
        let (indices, count) = match typed::<OrTable<Numbers, StreamKeys>>(self.file, raw)? {
            Either::Short(Numbers(numbers)) => {
                let allowed = -1..i128::from(vertices);
                if let Some(bad) = numbers.iter().find(|it| !it.fits(Scalar::I64) || !allowed.contains(&it.to_int())) {
                    return Err(span.error(format!("there is no vertex {bad}: the mesh has {}", mesh.count)));
                }
                let indices: Vec<_> = numbers.iter().map(|index| index.to_int() as u32).collect();
                (self.add_indices(&span, &indices)?, indices.len() as u32)
            }
            Either::Long(keys) => {
                let ty = match keys.format.0.vk() {
                    vk::Format::R32_UINT => vk::IndexType::UINT32,
                    vk::Format::R16_UINT => vk::IndexType::UINT16,
                    vk::Format::R8_UINT => vk::IndexType::UINT8_EXT,
                    _ => return Err(span.error("indices are `r32ui`, `r16ui` or `r8ui`")),
                };
                if keys.buffer.is_some() && keys.offset.or(keys.stride).is_some() {
                    let error = span.error("indices in a buffer start at its start, and have no gaps");
                    return Err(error.help("`first_vertex` passes over some"));
                }
                let Counted { columns, count } = self.keyed_stream(&span, "indices", &keys, &mut mesh.origin)?;
                (Indices { buffer: columns[0].buffer, ty, vertex_offset: 0 }, count * columns.len() as u32)
            }
        };
        mesh.indices = Some(indices);
        mesh.count = count;
        Ok(())
    }

    fn keyed_stream(
        &mut self,
        span: &Span,
        name: &str,
        keys: &StreamKeys,
        origin: &mut Origin,
    ) -> Result<Counted, Diagnostic> {
        let Word(format) = keys.format;
        let size = format.size() as u32;
        match (&keys.data, &keys.file, &keys.buffer) {
            (Some(rows), None, None) if keys.offset.or(keys.stride).or(keys.count).is_none() => {
                self.counted_rows(span, name, Some(format), rows)
            }
            (None, Some(file), None) => {
                let [offset, stride, count] = keys.layout(span, self.read(span, file, assets::length)?)?;
                self.budget.admit(span, u64::from(count) * u64::from(size))?;
                let mut packed = Vec::new();
                if self.budget.is_measuring() {
                    self.budget.spend(span, u64::from(count) * u64::from(size))?;
                } else {
                    let bytes = self.read(span, file, assets::read)?;
                    let values = bytes.get(offset as usize..).unwrap_or_default().chunks(stride as usize);
                    values.take(count as usize).for_each(|value| packed.extend(value.iter().take(size as usize)));
                }
                Ok(Counted { columns: self.packed_stream(span, name, format, 1, packed)?, count })
            }
            (None, None, Some(buffer)) => {
                let buffer = *find(&self.buffers, span, buffer, "buffer")?;
                let [offset, stride, count] = keys.layout(span, self.scene[buffer].size)?;
                let alignment = if format.is_packed() { size } else { size / format.channels().len() as u32 };
                if !offset.is_multiple_of(alignment) || !stride.is_multiple_of(alignment) {
                    return Err(span.error(format!("the offset and stride of {format} are multiples of {alignment}")));
                }
                *origin = Origin::Buffers;
                let stream = Stream { name: name.into(), buffer, format, offset, stride, divisor: None };
                Ok(Counted { columns: vec![stream], count })
            }
            _ => Err(span.error("a stream takes `data` alone, or one of `file` and `buffer`")),
        }
    }

    fn counted_rows(
        &mut self,
        span: &Span,
        name: &str,
        format: Option<Format>,
        rows: &[Numbers],
    ) -> Result<Counted, Diagnostic> {
        Ok(Counted { columns: self.written_stream(span, name, format, rows)?, count: rows.len() as u32 })
    }

    pub(super) fn written_stream(
        &mut self,
        span: &Span,
        name: &str,
        format: Option<Format>,
        rows: &[Numbers],
    ) -> Result<Vec<Stream>, Diagnostic> {
        let width = rows.first().map_or(0, |row| row.0.len());
        let format = format.unwrap_or(floats(if width == 9 { 3 } else { width }));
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
        self.packed_stream(span, name, format, columns as u32, bytes)
    }

    fn packed_stream(
        &mut self,
        span: &Span,
        name: &str,
        format: Format,
        columns: u32,
        bytes: Vec<u8>,
    ) -> Result<Vec<Stream>, Diagnostic> {
        let buffer = self.add_buffer(span, name, bytes)?;
        let size = format.size() as u32;
        let stride = columns * size;
        let column =
            |column| Stream { name: name.into(), buffer, format, offset: column * size, stride, divisor: None };
        Ok((0..columns).map(column).collect())
    }
}
