//! Programs with defined behaviour, which mix versions, awkward names, shapes of uniform and varyings.
//!
//! Each column of a picture shows one value that has come through a uniform, an attribute or a varying.

mod dice;
mod language;
mod program;
mod types;
mod uniforms;

use std::io;
use std::path::Path;

/// Writes a scene and its shaders for each seed.
pub fn write(folder: &Path, seeds: impl IntoIterator<Item = u64>) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for seed in seeds {
        for (extension, text) in program::generate(seed) {
            std::fs::write(folder.join(format!("{seed}.{extension}")), text)?;
        }
    }
    Ok(())
}
