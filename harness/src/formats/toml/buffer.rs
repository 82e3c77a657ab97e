//! Builds buffers from typed numbers and files.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::values::{Numbers, OneOrMore};
use super::words::Word;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::{Span, read_bytes};
use crate::scene::{Buffer, BufferId};
use crate::texel::Number;

/// One type, or several that the numbers take in turn.
pub(super) type Types = OneOrMore<Word<Scalar>>;

/// The bytes of a buffer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
    pub(super) fn buffer(&mut self, span: &Span, name: &str, keys: &BufferKeys) -> Result<Buffer, Diagnostic> {
        let data = match (&keys.types, &keys.data, &keys.file) {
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
        self.budget.spend(span, if keys.file.is_some() { size - data.len() as u64 } else { size })?;
        Ok(Buffer { name: name.into(), size, data: Arc::new(data) })
    }

    pub(super) fn add_buffer(&mut self, span: &Span, name: &str, bytes: Vec<u8>) -> Result<BufferId, Diagnostic> {
        self.budget.spend(span, bytes.len() as u64)?;
        Ok(self.scene.add_buffer(span.with(Buffer::new(name, bytes))))
    }
}
