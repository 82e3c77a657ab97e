//! Compiles shaders from a Cargo build script. Writes only in `OUT_DIR`.

use std::path::{Path, PathBuf};

use crate::target::embed;
use crate::{Compiler, Diagnostic, Options, ProgramSource};

/// Compiles the files of one program to `OUT_DIR/STEM.rs`, which holds its SPIR-V and its binding
/// constants, and has Cargo build again when one of them or of their includes changes.
///
/// ```no_run
/// // build.rs
/// use shaderproof_emitter::{Compiler, Options, embed_in_build};
///
/// embed_in_build(&Compiler::new(), &["shaders/lit.vert", "shaders/lit.frag"], &Options::default());
/// ```
///
/// Then `mod lit { include!(concat!(env!("OUT_DIR"), "/lit.rs")); }` brings it in. A shader that does
/// not compile fails the build, with its file and line.
pub fn embed_in_build(compiler: &Compiler, files: &[impl AsRef<Path>], options: &Options) {
    if let Err(error) = embed_files(compiler, files, options) {
        tell_cargo("error", &error.to_string());
    }
}

fn embed_files(compiler: &Compiler, files: &[impl AsRef<Path>], options: &Options) -> Result<(), Diagnostic> {
    let program = compiler.compile(&ProgramSource::from_files(files)?, options)?;
    // A new file in an include folder may be found before the one that was.
    let found = program.includes.iter().chain(options.include_dirs.iter().filter(|folder| folder.is_dir()));
    for path in files.iter().map(AsRef::as_ref).chain(found.map(PathBuf::as_path)) {
        tell_cargo("rerun-if-changed", &path.to_string_lossy());
    }
    program.warnings.iter().for_each(|warning| tell_cargo("warning", &warning.to_string()));

    let folder =
        std::env::var_os("OUT_DIR").ok_or_else(|| Diagnostic::new("OUT_DIR is not set: call this from build.rs"))?;
    let stem = files.first().and_then(|file| ProgramSource::stem(file.as_ref())).unwrap_or_default();
    let path = Path::new(&folder).join(format!("{stem}.rs"));
    std::fs::write(&path, embed::rust(&program))
        .map_err(|error| Diagnostic::in_file(&path, format!("cannot write it: {error}")))
}

/// Gives each line its own prefix, so that no text becomes another instruction.
fn tell_cargo(instruction: &str, text: &str) {
    text.lines().for_each(|line| println!("cargo::{instruction}={line}"));
}
