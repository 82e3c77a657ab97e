//! Counts the bulk data of a case, so that one past the limit is refused before that data is made.

use std::cell::Cell;
use std::path::Path;

use crate::emitter::Diagnostic;
use crate::emitter::source::{MAX_FILE_BYTES, Span};
use crate::picture::MAX_PICTURE_SIDE;
use crate::scene::{Bind, BindTarget, Image, MAX_RESOURCE_BYTES, Value};

/// The fuzzer would take the making of a whole gigabyte for a hang.
const LIMIT: u64 = if cfg!(fuzzing) { 1 << 20 } else { MAX_RESOURCE_BYTES };

/// What a case may make before the rest of it is measured.
const UNMEASURED_BYTES: u64 = 16 << 20;

/// The bytes that a parser has made, or has put off making.
pub(super) struct Budget {
    spent: Cell<u64>,
    /// Past this, a parser only counts.
    made: u64,
}

impl Budget {
    /// Runs `parse`, and runs it again in full if it put data off and met no limit.
    pub fn around<T, E: ToString>(parse: impl Fn(&Self) -> Result<T, E>) -> Result<T, E> {
        let trial = Self { spent: Cell::new(0), made: UNMEASURED_BYTES };
        match parse(&trial) {
            result if !trial.is_measuring() => return result,
            Err(error) if error.to_string().contains(" the limit of ") => return Err(error),
            _ => {}
        }
        parse(&Self { spent: Cell::new(0), made: LIMIT })
    }

    /// Whether the result will be thrown away, so that bulk data should be left out.
    pub fn is_measuring(&self) -> bool {
        self.spent.get() > self.made
    }

    /// Counts bytes that are about to be made.
    pub fn spend(&self, span: &Span, bytes: u64) -> Result<(), Diagnostic> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        self.admit(span, 0)
    }

    /// Counts the first level of an image. If its texels are to be `painted`, it must fit a picture file too.
    pub fn spend_on_image(&self, span: &Span, image: &Image, painted: bool) -> Result<(), Diagnostic> {
        self.spend(span, image.format.bytes_in(image.extent).saturating_mul(image.layers.into()))?;
        if painted && image.extent.into_iter().chain([image.layers]).any(|side| side > MAX_PICTURE_SIDE) {
            return Err(span.error(format!("a side of the texture is past the limit of {MAX_PICTURE_SIDE} texels")));
        }
        Ok(())
    }

    /// Counts a file that is about to be read. Its reader refuses one that is missing or too large.
    pub fn spend_on_file(&self, span: &Span, path: &Path) -> Result<(), Diagnostic> {
        let bytes = path.metadata().map_or(0, |metadata| metadata.len());
        self.spend(span, if bytes > MAX_FILE_BYTES { 0 } else { bytes })
    }

    /// The same for a model or texture, which may be larger.
    pub fn spend_on_asset(&self, span: &Span, path: &Path) -> Result<(), Diagnostic> {
        self.spend(span, crate::assets::length(path).unwrap_or(0))
    }

    /// Counts a picture that is about to be decoded, by its header. Gives its size if it is to be left out.
    pub fn spend_on_picture(&self, span: &Span, path: &Path) -> Result<Option<[u32; 2]>, Diagnostic> {
        let reader = path.is_file().then(|| image::ImageReader::open(path).ok()?.with_guessed_format().ok());
        let size = reader.flatten().and_then(|reader| reader.into_dimensions().ok()).map(<[u32; 2]>::from);
        self.spend(span, size.map_or(0, |[width, height]| (4 * u64::from(width)).saturating_mul(height.into())))?;
        Ok(size.filter(|_| self.is_measuring()))
    }

    /// Checks that there is room for bytes that will be made only once the case has been read.
    pub fn admit(&self, span: &Span, bytes: u64) -> Result<(), Diagnostic> {
        if self.spent.get().saturating_add(bytes) > LIMIT {
            let limit = LIMIT >> 20;
            return Err(span.error(format!("the case's data is larger than the limit of {limit} MiB")));
        }
        Ok(())
    }
}

/// What a copy of a bind takes beyond its own size.
pub(super) fn heap_bytes(bind: &Bind) -> usize {
    let name = if let BindTarget::Name(name) = &bind.target { name.len() } else { 0 };
    name + match &bind.value {
        Value::Numbers(numbers) => size_of_val(&numbers[..]),
        Value::Descriptors(descriptors) => size_of_val(&descriptors[..]),
        Value::Advancing { from, step } => size_of_val(&from[..]) + size_of_val(&step[..]),
        Value::Addresses(addresses) => size_of_val(&addresses[..]),
        Value::Bytes(bytes) => bytes.len(),
        Value::Matrix { .. } | Value::Moving(_) => 256,
    }
}
