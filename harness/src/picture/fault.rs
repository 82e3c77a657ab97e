//! What the readers and writers of each kind of file report, and the sizes that they refuse.

use crate::emitter::Diagnostic;
use crate::emitter::source::ErrorKind;
use crate::scene::MAX_RESOURCE_BYTES;

/// The most pixels on a side of a picture file. Decoded, it must also fit in [`MAX_RESOURCE_BYTES`].
pub const MAX_PICTURE_SIDE: u32 = 32_768;

/// Why a file cannot be read or written.
pub(super) struct Fault {
    pub kind: ErrorKind,
    pub reason: String,
}

impl Fault {
    pub fn limit(reason: String) -> Self {
        Self { kind: ErrorKind::Limit, reason }
    }
}

impl<E: std::fmt::Display> From<E> for Fault {
    fn from(reason: E) -> Self {
        Self { kind: ErrorKind::default(), reason: reason.to_string() }
    }
}

pub(super) fn cannot_encode(fault: Fault) -> Diagnostic {
    Diagnostic::new(format!("cannot encode the picture: {}", fault.reason))
}

/// Refuses a size from a file's header before anything is allocated for it.
pub(super) fn check_size(width: usize, height: usize, texel_bytes: usize) -> Result<(), Fault> {
    if width.max(height) > MAX_PICTURE_SIDE as usize
        || width as u64 * height as u64 * texel_bytes as u64 > MAX_RESOURCE_BYTES
    {
        let limits = format!("{MAX_PICTURE_SIDE} pixels a side or {} MiB", MAX_RESOURCE_BYTES >> 20);
        return Err(Fault::limit(format!("{width}x{height} is past the limit of {limits}")));
    }
    Ok(())
}
