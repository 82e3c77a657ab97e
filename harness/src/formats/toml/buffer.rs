//! Builds buffers from typed numbers, files and meshes, and finds places in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::interleave::Column;
use super::table::{Raw, Table};
use super::values::{At, Either, Numbers, OneOrMore, OrTable};
use super::words::Word;
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::{Span, read_bytes};
use crate::scene::{Address, Buffer, BufferId, StoredAddress};
use crate::texel::Number;

/// One type, or several that the numbers take in turn.
pub(super) type Types = OneOrMore<Word<Scalar>>;

/// The bytes of a buffer.
#[derive(Deserialize, JsonSchema)]
pub(super) struct BufferKeys {
    /// The type of the numbers in `data`, or several types that they take in turn.
    #[serde(rename = "type")]
    types: Option<Types>,
    /// Numbers, stored one after another with no padding.
    data: Option<Numbers>,
    /// A file of bytes.
    file: Option<String>,
    /// The size in bytes; what follows the data is zero.
    bytes: Option<u64>,
    /// `true` repeats the data up to `bytes` instead.
    #[serde(default)]
    repeat: bool,
    /// The streams of `mesh` that each vertex stores in turn, such as "position", "uv.x" or a list of floats; or only "indices".
    streams: Option<Vec<At<Column>>>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct StoredAddresses {
    /// The device addresses that it starts with, by the byte that each lies at.
    #[serde(default)]
    addresses: BTreeMap<String, At<OrTable<Pointed, AddressKeys>>>,
}

/// The name of a `[buffer.NAME]`, or `false` for null.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected the name of a buffer, or false for null")]
pub(super) enum Pointed {
    Buffer(String),
    Null(bool),
}

/// A device address.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AddressKeys {
    address: Pointed,
    /// Bytes from the start of the buffer.
    offset: Option<u64>,
}

/// A place in a buffer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BufferPlace {
    /// A `[buffer.NAME]` of this scene.
    pub buffer: At<String>,
    /// Bytes from its start.
    pub offset: Option<u64>,
}

/// The type and offset of each number, stored one after another from `start`.
pub(super) fn packed(
    span: &Span,
    types: &Types,
    start: u64,
    numbers: &[Number],
) -> Result<Vec<(Scalar, u64)>, Diagnostic> {
    if types.as_slice().is_empty() {
        return Err(span.error("`type` is empty"));
    }
    let mut end = start;
    let place = |(number, &Word(scalar)): (&Number, &Word<Scalar>)| {
        if !number.fits(scalar) {
            return Err(span.error(format!("its type cannot hold {number}")));
        }
        let offset = end;
        end = end.saturating_add(scalar.size().into());
        Ok((scalar, offset))
    };
    numbers.iter().zip(types.as_slice().iter().cycle()).map(place).collect()
}

impl Builder<'_> {
    /// Gives a buffer its place in the scene, so that others may point to it before it is filled.
    pub(super) fn declare_buffer(&mut self, span: &Span, name: &str) -> BufferId {
        self.scene.add_buffer(span.with(Buffer::new(name, Vec::new())))
    }

    pub(super) fn inline_buffer(&mut self, span: &Span, name: &str, raw: Raw) -> Result<BufferId, Diagnostic> {
        let id = self.declare_buffer(span, name);
        self.fill_buffer(id, Table::new(self.file, raw)?)?;
        Ok(id)
    }

    /// Gives a declared buffer the contents that the rest of `table` describes.
    pub(super) fn fill_buffer(&mut self, id: BufferId, mut table: Table) -> Result<(), Diagnostic> {
        let StoredAddresses { addresses } = table.take()?;
        for (offset, pointer) in &addresses {
            let span = self.span(pointer);
            let offset = offset.parse().ok().filter(|offset: &u64| offset.is_multiple_of(8));
            let offset =
                offset.ok_or_else(|| span.error("a key of `addresses` is a byte offset, and a multiple of 8"))?;
            let to = match &**pointer {
                Either::Short(address) => {
                    self.address(&span, &AddressKeys { address: address.clone(), offset: None })?
                }
                Either::Long(keys) => self.address(&span, keys)?,
            };
            self.scene.addresses.push(span.with(StoredAddress { at: Address { buffer: id, offset }, to }));
        }
        let declared = self.scene[id].clone();
        self.scene[id].value = self.buffer(&declared.span, &declared.name, table)?;
        Ok(())
    }

    /// The twin of a buffer, which each frame ends by copying it to.
    pub(super) fn previous_buffer(&mut self, span: &Span, id: BufferId) -> Result<BufferId, Diagnostic> {
        if let Some(twin) = self.previous_buffers.get(&id) {
            return Ok(*twin);
        }
        let buffer = &self.scene[id].value;
        self.budget.spend(span, buffer.size)?;
        let twin =
            self.scene.add_buffer(span.with(Buffer { name: format!("previous {}", buffer.name), ..buffer.clone() }));
        let mut addresses: Vec<_> =
            self.scene.addresses.iter().filter(|stored| stored.at.buffer == id).cloned().collect();
        addresses.iter_mut().for_each(|stored| stored.value.at.buffer = twin);
        self.scene.addresses.extend(addresses);
        self.previous_buffers.insert(id, twin);
        Ok(twin)
    }

    pub(super) fn buffer_place(&self, BufferPlace { buffer, offset }: &BufferPlace) -> Result<Address, Diagnostic> {
        Ok(Address { buffer: *find(&self.buffers, &self.span(buffer), buffer, "buffer")?, offset: offset.unwrap_or(0) })
    }

    /// `None` is null.
    pub(super) fn address(&self, span: &Span, keys: &AddressKeys) -> Result<Option<Address>, Diagnostic> {
        match (&keys.address, keys.offset) {
            (Pointed::Buffer(name), offset) => {
                Ok(Some(Address { buffer: *find(&self.buffers, span, name, "buffer")?, offset: offset.unwrap_or(0) }))
            }
            (Pointed::Null(false), None) => Ok(None),
            (Pointed::Null(_), _) => Err(span.error("an address is the name of a buffer, or `false` alone for null")),
        }
    }

    /// The bytes that all of `table` describes.
    pub(super) fn buffer(&mut self, span: &Span, name: &str, mut table: Table) -> Result<Buffer, Diagnostic> {
        let keys: BufferKeys = table.take()?;
        let mesh = table.raw("mesh");
        table.finish()?;
        let has_other_data = keys.types.is_some() || keys.data.is_some() || keys.file.is_some();
        let is_counted = keys.file.is_some() || mesh.is_some();
        let mut data = match (&keys.types, &keys.data, &keys.file) {
            _ if mesh.is_some() || keys.streams.is_some() => {
                let both = mesh.zip(keys.streams.as_ref()).filter(|_| !has_other_data);
                let (mesh, streams) =
                    both.ok_or_else(|| span.error("`mesh` and `streams` go together, with no other data"))?;
                let mesh = self.mesh(mesh)?;
                self.interleaved(span, &mesh, streams)?
            }
            (None, None, None) => Vec::new(),
            (Some(types), Some(Numbers(numbers)), None) => {
                let mut bytes = Vec::new();
                for (number, (scalar, offset)) in numbers.iter().zip(packed(span, types, 0, numbers)?) {
                    number.write(scalar, &mut bytes, offset as usize);
                }
                bytes
            }
            (None, None, Some(path)) => {
                let read = |path: &_| read_bytes(path).map_err(|error| crate::files::cannot_read(path, &error));
                self.read_counted(span, path, read)?.unwrap_or_else(|| vec![0])
            }
            _ => return Err(span.error("a buffer takes `type` and `data` together, or `file`, or only `bytes`")),
        };
        let size = keys.bytes.unwrap_or(data.len() as u64);
        if size == 0 || size < data.len() as u64 {
            return Err(span
                .error(format!("a buffer of {size} bytes is too small"))
                .help("give `data`, or more `bytes`"));
        }
        self.budget.spend(span, if is_counted { size - data.len() as u64 } else { size })?;
        if keys.repeat && !data.is_empty() && !self.budget.is_measuring() {
            data = data.repeat((size as usize).div_ceil(data.len()));
            data.truncate(size as usize);
        }
        Ok(Buffer { name: name.into(), size, data: Arc::new(data) })
    }

    pub(super) fn add_buffer(&mut self, span: &Span, name: &str, bytes: Vec<u8>) -> Result<BufferId, Diagnostic> {
        self.budget.spend(span, bytes.len() as u64)?;
        Ok(self.scene.add_buffer(span.with(Buffer::new(name, bytes))))
    }
}
