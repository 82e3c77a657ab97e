//! Tries foreign SPIR-V on SPIRV-Cross in a child process first, since an invalid module can crash or hang it.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use wait_timeout::ChildExt;

use super::args::{Args, Emit};
use crate::emitter::{Code, Diagnostic, ProgramSource};

/// Far more than the largest real module takes.
const PATIENCE: Duration = Duration::from_secs(20);

/// Only a crash or a hang is an error here: any other fault shows again in the real translation.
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
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let status = child.wait_timeout(PATIENCE)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(status)
    };
    let fault = |message: String| Diagnostic::in_file(&files[0], message);
    match attempt().map_err(|error| fault(format!("cannot start its translation: {error}")))? {
        Some(status) if matches!(status.code(), Some(0 | 1)) => Ok(()),
        Some(_) => Err(fault("SPIRV-Cross crashed on this SPIR-V, which is probably invalid".into())
            .help("`spirv-val` says what is wrong with a module")),
        None => Err(fault(format!("SPIRV-Cross took more than the limit of {} s on this SPIR-V", PATIENCE.as_secs()))),
    }
}
