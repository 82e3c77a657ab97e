//! `shaderproof sign`: writes or verifies the checksum of Direct3D shader containers.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{Exit, Stop, complain, print};
use crate::emitter::Diagnostic;
use crate::emitter::source::read_bytes;
use crate::emitter::target::container::{self, Signature};
use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// DXIL or DXBC containers, which are signed in place
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only check each checksum
    #[arg(long, alias = "check")]
    verify: bool,
}

pub fn run(args: Args) -> Result<Exit, Stop> {
    let mut exit = Exit::Passed;
    for path in &args.files {
        match one(path, args.verify) {
            Ok(done) => print(format!("{}: {done}\n", path.display()))?,
            Err(error) => {
                complain(error.about(path));
                exit = Exit::Failed;
            }
        }
    }
    print("A checksum is not validation: the shaders themselves were not checked.\n")?;
    Ok(exit)
}

fn one(path: &Path, only_verify: bool) -> Result<&'static str, Diagnostic> {
    let unreadable = |error| Diagnostic::new(format!("cannot read it: {error}"));
    let mut bytes = read_bytes(path).map_err(unreadable)?;
    let fault = match container::verify(&bytes)? {
        Signature::Correct => return Ok("the checksum is correct"),
        Signature::Unsigned => "it is unsigned",
        Signature::Marker => "it has a bypass or preview marker in place of a checksum",
        Signature::Wrong => "its checksum does not match its contents",
    };
    if only_verify {
        return Err(Diagnostic::new(fault).help("`shaderproof sign` without --verify writes the checksum"));
    }
    container::sign(&mut bytes)?;
    // Only the checksum is written, so the file keeps its contents, links and permissions.
    let write = || -> io::Result<()> {
        let mut file = File::options().write(true).open(path)?;
        file.seek(SeekFrom::Start(container::CHECKSUM.start as u64))?;
        file.write_all(&bytes[container::CHECKSUM])
    };
    write().map_err(|error| files::cannot_write(path, &error))?;
    Ok("signed")
}
