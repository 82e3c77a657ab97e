//! Reads the files that renderers ship: models, and textures with levels, layers and faces.
//!
//! Knows nothing of scenes' keys. It opens a file only by a path that its caller has admitted.

pub(crate) mod mesh;
pub(crate) mod texture;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::emitter::Diagnostic;
use crate::emitter::source::ErrorKind;
use crate::files::cannot_read;
use crate::scene::MAX_RESOURCE_BYTES;

/// The largest model, texture or file of vertices.
pub(crate) const MAX_ASSET_BYTES: u64 = 512 << 20;

/// The most that one file may unpack to. The fuzzer would take the making of a whole gigabyte for a hang.
const MAX_UNPACKED_BYTES: u64 = if cfg!(fuzzing) { 1 << 20 } else { MAX_RESOURCE_BYTES };

/// The length of a regular file of at most [`MAX_ASSET_BYTES`].
pub(crate) fn length(path: &Path) -> Result<u64, Diagnostic> {
    let metadata = path.metadata().map_err(|error| cannot_read(path, &error))?;
    if !metadata.is_file() {
        return Err(Diagnostic::in_file(path, "cannot read it: it is not a regular file"));
    }
    if metadata.len() > MAX_ASSET_BYTES {
        return Err(past_limit(format!("it is larger than the limit of {} MiB", MAX_ASSET_BYTES >> 20)).about(path));
    }
    Ok(metadata.len())
}

/// The bytes of such a file.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::with_capacity(length(path)? as usize);
    let outcome = File::open(path).and_then(|file| file.take(MAX_ASSET_BYTES).read_to_end(&mut bytes));
    outcome.map_err(|error| cannot_read(path, &error))?;
    if bytes.starts_with(b"version https://git-lfs.") {
        return Err(Diagnostic::in_file(path, "it is a Git LFS pointer").help("fetch the file with `git lfs pull`"));
    }
    Ok(bytes)
}

/// Refuses a size that a file states, before anything is allocated for it.
fn check_unpacked(bytes: u64) -> Result<(), Diagnostic> {
    if bytes > MAX_UNPACKED_BYTES {
        return Err(past_limit(format!("it unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)));
    }
    Ok(())
}

fn past_limit(message: String) -> Diagnostic {
    Diagnostic::new(message).of_kind(ErrorKind::Limit)
}

fn unsupported(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(message).of_kind(ErrorKind::Unsupported)
}
