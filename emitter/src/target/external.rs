//! Hands HLSL to the user's DXC or FXC. The only code in this crate that starts a process.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::container;
use crate::reflection::Stage;
use crate::source::ErrorKind;
use crate::source::read_bytes;
use crate::{Compiler, Diagnostic};

/// How long DXC or FXC may take over one stage.
pub const EXTERNAL_TIMEOUT: Duration = Duration::from_secs(300);

/// In a command, stands for the folder that holds the input and gets the output.
const FOLDER_MARK: &str = "{dir}";

/// The executables are thin: these libraries, beside them or in `../lib`, do the compiling.
const LIBRARIES: [&str; 6] =
    ["dxcompiler.dll", "dxil.dll", "d3dcompiler_47.dll", "libdxcompiler.so", "libdxil.so", "libdxcompiler.dylib"];

/// Which of Microsoft's compilers a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExternalKind {
    /// DXC: DXIL, for shader model 6.0.
    Dxc,
    /// FXC: DXBC, for shader model 5.0, or 5.1 if the HLSL has register spaces.
    Fxc,
}

/// A command that runs DXC or FXC: natively, under Wine or in a container.
pub struct ExternalCompiler {
    kind: ExternalKind,
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Of the command's words, and of every file that they name.
    identity: [u8; 32],
    timeout: Duration,
}

impl ExternalCompiler {
    /// `words` are the program and its first arguments. It runs in a temporary folder, for which
    /// `{dir}` stands, and is given file names relative to it.
    pub fn new(kind: ExternalKind, words: &[impl AsRef<str>]) -> Result<Self, Diagnostic> {
        let (first, rest) = words.split_first().ok_or_else(|| Diagnostic::new("the compiler command is empty"))?;
        let first = first.as_ref();
        let unreadable = |error: io::Error| {
            Diagnostic::new(format!("cannot read the files of `{first}`: {error}")).of_kind(ErrorKind::MissingTool)
        };
        let program = which::which(first).map_err(|_| {
            Diagnostic::new(format!("cannot find the program `{first}`")).of_kind(ErrorKind::MissingTool)
        })?;
        let program = std::path::absolute(program).map_err(unreadable)?;
        let mut identity = blake3::Hasher::new();
        hash_executable(&program, &mut identity).map_err(unreadable)?;
        let mut arguments = Vec::new();
        for word in rest.iter().map(AsRef::as_ref) {
            identity.update(word.as_bytes()).update(&[0]);
            if Path::new(word).is_file() {
                hash_executable(Path::new(word), &mut identity).map_err(unreadable)?;
                arguments.push(std::path::absolute(word).map_err(unreadable)?.into());
            } else {
                arguments.push(word.into());
            }
        }
        Ok(Self { kind, program, arguments, identity: identity.finalize().into(), timeout: EXTERNAL_TIMEOUT })
    }

    /// Gives up on a stage after this long, not after [`EXTERNAL_TIMEOUT`].
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Compiles HLSL that starts at `main`, or takes the result from `compiler`'s cache.
    /// Also says whether the command ran.
    pub fn compile(&self, compiler: &Compiler, stage: Stage, hlsl: &str) -> Result<(Vec<u8>, bool), Diagnostic> {
        let prefix = match stage {
            Stage::Vertex => "vs",
            Stage::TessellationControl => "hs",
            Stage::TessellationEvaluation => "ds",
            Stage::Geometry => "gs",
            Stage::Fragment => "ps",
            Stage::Compute => "cs",
            Stage::Task
            | Stage::Mesh
            | Stage::RayGeneration
            | Stage::Intersection
            | Stage::AnyHit
            | Stage::ClosestHit
            | Stage::Miss
            | Stage::Callable => {
                return Err(super::Target::Hlsl.cannot_express(format_args!("a {stage} stage")));
            }
        };
        let flags = match self.kind {
            ExternalKind::Dxc => format!("-T {prefix}_6_0 -E main -Fo shader.bin shader.hlsl"),
            ExternalKind::Fxc if hlsl.contains(", space0)") => {
                format!("/nologo /T {prefix}_5_1 /E main /Fo shader.bin shader.hlsl")
            }
            ExternalKind::Fxc => format!("/nologo /T {prefix}_5_0 /E main /Fo shader.bin shader.hlsl"),
        };
        compiler.cached_bytes(&(self.identity, &flags, hlsl), || {
            self.run(&flags, hlsl).map_err(|error| {
                Diagnostic::new(format!("{} failed on the {stage} stage: {error}", self.program.display()))
                    .help("any lines that it names are those of `--emit hlsl`")
            })
        })
    }

    fn run(&self, flags: &str, hlsl: &str) -> io::Result<Vec<u8>> {
        let folder = tempfile::Builder::new().prefix("shaderproof").tempdir()?;
        let folder = folder.path();
        fs::write(folder.join("shader.hlsl"), hlsl)?;
        // A file, not a pipe: Wine's server outlives the command and would hold a pipe open.
        let log = File::create(folder.join("log"))?;
        let arguments = self.arguments.iter().map(|word| match word.to_str() {
            Some(word) => word.replace(FOLDER_MARK, &folder.to_string_lossy()).into(),
            None => word.clone(),
        });
        let mut child = (Command::new(&self.program).args(arguments).args(flags.split(' ')))
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let Some(status) = child.wait_timeout(self.timeout)? else {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other(format!("it did not finish in {:?}", self.timeout)));
        };
        if !status.success() {
            let log = read_bytes(&folder.join("log"))?;
            return Err(io::Error::other(format!("{status}\n{}", String::from_utf8_lossy(&log).trim_end())));
        }
        let output = read_bytes(&folder.join("shader.bin")).map_err(|_| io::Error::other("it wrote no output"))?;
        container::verify(&output).map_err(|error| io::Error::other(format!("in its output, {}", error.message)))?;
        Ok(output)
    }
}

fn hash_executable(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    let path = path.canonicalize()?;
    hasher.update_reader(File::open(&path)?)?;
    for library in LIBRARIES {
        for beside in [path.with_file_name(library), path.with_file_name("..").join("lib").join(library)] {
            if beside.is_file() {
                hasher.update_reader(File::open(beside)?)?;
            }
        }
    }
    Ok(())
}
