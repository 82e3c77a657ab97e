//! Hands HLSL to the user's DXC or FXC, for Direct3D's own binaries.

use std::io;
use std::time::Duration;

use super::{Target, container};
use crate::compiler::profile;
use crate::compiler::tool::Tool;
use crate::reflection::Stage;
use crate::{Compiler, Diagnostic};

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
    tool: Tool,
}

impl ExternalCompiler {
    /// `words` are the program and its first arguments. It runs in a temporary folder, for which
    /// `{dir}` stands, and is given file names relative to it.
    pub fn new(kind: ExternalKind, words: &[impl AsRef<str>]) -> Result<Self, Diagnostic> {
        Ok(Self { kind, tool: Tool::new(words)? })
    }

    /// Gives up on a stage after this long, not after [`EXTERNAL_TIMEOUT`](super::EXTERNAL_TIMEOUT).
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.tool.timeout = timeout;
        self
    }

    /// Compiles HLSL that starts at `main`, or takes the result from `compiler`'s cache.
    /// Also says whether the command ran.
    pub fn compile(&self, compiler: &Compiler, stage: Stage, hlsl: &str) -> Result<(Vec<u8>, bool), Diagnostic> {
        if !stage.in_opengl() {
            return Err(Target::Hlsl.cannot_express(format_args!("a {stage} stage")));
        }
        let prefix = profile(stage);
        let flags = match self.kind {
            ExternalKind::Dxc => format!("-T {prefix}_6_0 -E main -Fo shader.bin shader.hlsl"),
            ExternalKind::Fxc if hlsl.contains(", space0)") => {
                format!("/nologo /T {prefix}_5_1 /E main /Fo shader.bin shader.hlsl")
            }
            ExternalKind::Fxc => format!("/nologo /T {prefix}_5_0 /E main /Fo shader.bin shader.hlsl"),
        };
        compiler.cached_bytes(&(self.tool.identity, &flags, hlsl), || {
            self.run(&flags, hlsl).map_err(|error| {
                Diagnostic::new(format!("{} failed on the {stage} stage: {error}", self.tool.program.display()))
                    .help("any lines that it names are those of `--emit hlsl`")
            })
        })
    }

    fn run(&self, flags: &str, hlsl: &str) -> io::Result<Vec<u8>> {
        let flags: Vec<String> = flags.split(' ').map(Into::into).collect();
        let finished = self.tool.run(&[("shader.hlsl".into(), hlsl.into())], &flags)?;
        if !finished.status.success() {
            return Err(io::Error::other(format!("{}\n{}", finished.status, finished.log.trim_end())));
        }
        let output = finished.read("shader.bin").map_err(|_| io::Error::other("it wrote no output"))?;
        container::verify(&output).map_err(|error| io::Error::other(format!("in its output, {}", error.message)))?;
        Ok(output)
    }
}
