//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::emitter::Diagnostic;

/// Replaces `path` in one step, making its folders first. A failure leaves the old file as it was.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let attempt = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(folder)?;
        // Made here, the file gets the usual permissions instead of a temporary file's.
        let mut file =
            tempfile::Builder::new().prefix(".shaderproof-").make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    attempt().map_err(|error| Diagnostic::in_file(path, format!("cannot write it: {error}")))
}
