//! Tries foreign SPIR-V on SPIRV-Cross in a child process first, since an invalid module can crash it.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::ValueEnum;

use super::args::{Args, Emit};
use crate::emitter::{Code, Diagnostic, ProgramSource};

/// Only a crash is an error here: any other fault shows again in the real translation.
pub(super) fn check(args: &Args, files: &[PathBuf], source: &ProgramSource) -> Result<(), Diagnostic> {
    let ProgramSource::Stages { stages, .. } = source else { return Ok(()) };
    let is_foreign = stages.iter().any(|stage| matches!(stage.code, Code::Binary { .. } | Code::Assembly(_)));
    let targets = args.emit.iter().filter_map(|emit| match emit {
        Emit::Dxil | Emit::Dxbc => Emit::Hlsl.to_possible_value(),
        Emit::Hlsl | Emit::Msl | Emit::Essl | Emit::Bgfx => emit.to_possible_value(),
        _ => None,
    });
    let flags: Vec<_> = targets.map(|target| format!("--emit={}", target.get_name())).collect();
    if args.rehearsal || !is_foreign || flags.is_empty() {
        return Ok(());
    }
    let attempt = || -> io::Result<_> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["compile", "--rehearsal", "--no-cache", "-o"])
            .arg(folder.path())
            .args(&flags)
            .arg("--")
            .args(files);
        command.stdout(Stdio::null()).stderr(Stdio::null()).status()
    };
    match attempt()
        .map_err(|error| Diagnostic::in_file(&files[0], format!("cannot start its translation: {error}")))?
        .code()
    {
        Some(0 | 1) => Ok(()),
        _ => Err(Diagnostic::in_file(&files[0], "SPIRV-Cross crashed on this SPIR-V, which is probably invalid")
            .help("`spirv-val` says what is wrong with a module")),
    }
}
