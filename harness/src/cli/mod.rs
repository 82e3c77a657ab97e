//! The command line: parses arguments, calls the library, prints, and picks the exit code.
//!
//! Each command is a module with an `Args` struct and a `run(args) -> Result<Exit, Stop>`.

mod audit;
mod bless;
#[cfg(target_os = "linux")]
mod capture;
mod compare;
mod compile;
mod doctor;
#[cfg(target_os = "linux")]
mod exec;
mod expectation_flags;
mod init;
mod line_coverage;
mod misuse;
#[cfg(target_os = "linux")]
mod program_flags;
mod report;
mod run;
mod scratch;
mod session;
mod shader_flags;
mod sign;
mod tolerance_flags;
#[cfg(feature = "window")]
mod view;
mod watch;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::emitter::Diagnostic;
use crate::runner::pool::{WORKER_COMMAND, serve};

/// Proves that shaders and the Vulkan code that feeds them agree.
#[derive(Parser)]
#[command(name = "shaderproof", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenes and scripts, and compare their pictures with the goldens
    Run(run::Args),
    /// Run your own Vulkan program, audit its bindings, and compare its frames with the goldens
    #[cfg(target_os = "linux")]
    Exec(exec::Args),
    /// Save one frame of your own Vulkan program as a case that runs without it
    #[cfg(target_os = "linux")]
    Capture(capture::Args),
    /// Accept the pictures of the last run as goldens, and draw the goldens that are missing
    Bless(bless::Args),
    /// Show a scene in a window and draw it again at each save, or step through the last run's failures
    #[cfg(feature = "window")]
    View(view::Args),
    /// Compare two pictures, two folders of them, or two captures
    Compare(compare::Args),
    /// Merge the results of shards, and fail if one is missing or repeated
    Report(report::Args),
    /// List the devices, and say what is missing and how to install it
    Doctor(doctor::Args),
    /// Prove that every binding and output is wired right, or name the one that is not
    Audit(audit::Args),
    /// Turn shaders into SPIR-V, a reflection, or another target
    Compile(compile::Args),
    /// Write or verify the checksum of DXIL and DXBC containers; this is not validation
    Sign(sign::Args),
    /// Start a project, or write scenes for shaders
    Init(init::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = WORKER_COMMAND, hide = true)]
    Worker,
}

const EXIT_CODES: &str = "Exit codes:
  0  something was checked, and all of it held
  1  a case failed, a shader did not compile, or the audit found a fault
  2  wrong usage
  3  the machine cannot do it: no loader, device or validation layer
  4  nothing was checked: no case matched, or all were skipped";

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Exit {
    /// Something was checked, and all of it held.
    Passed = 0,
    /// A case failed, a shader did not compile, or the audit found a fault.
    Failed = 1,
    /// Wrong usage.
    Usage = 2,
    /// The machine cannot do it.
    Setup = 3,
    /// No case matched, or all were skipped.
    NothingChecked = 4,
    /// The user stopped it.
    Interrupted = 130,
}

impl Exit {
    /// Ends the command this way, with `message` on standard error as an error.
    pub fn because(self, message: impl Display) -> Stop {
        self.with(Diagnostic::new(message.to_string()))
    }

    /// Ends the command this way, with `diagnostic` on standard error.
    pub fn with(self, diagnostic: Diagnostic) -> Stop {
        Stop { exit: self, diagnostic }
    }
}

/// Ends a command early. A bare [`Diagnostic`] becomes [`Exit::Failed`].
#[derive(Debug)]
pub struct Stop {
    exit: Exit,
    diagnostic: Diagnostic,
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Exit::Failed.with(diagnostic)
    }
}

/// Writes to standard output. A reader that has left is no error, and so changes no exit code.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Stop> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes.as_ref()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Exit::Failed.because(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn complain(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let withdraw_verdict = || misuse::withdraw_verdict(&Cli::command(), std::env::args_os().skip(1));
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            withdraw_verdict();
        }
        error.exit()
    });
    let result = match cli.command {
        Command::Audit(args) => audit::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Sign(args) => sign::run(args),
        Command::Run(args) => run::run(args),
        #[cfg(target_os = "linux")]
        Command::Exec(args) => exec::run(args),
        #[cfg(target_os = "linux")]
        Command::Capture(args) => capture::run(args),
        Command::Bless(args) => bless::run(args),
        #[cfg(feature = "window")]
        Command::View(args) => view::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Report(args) => report::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Worker => serve().map(|()| Exit::Passed).map_err(|error| Exit::Setup.because(error)),
        Command::Init(args) => init::run(args),
        Command::Completions { shell } => completions(shell),
    };
    let exit = result.unwrap_or_else(|stop| {
        complain(stop.diagnostic);
        stop.exit
    });
    if exit == Exit::Usage {
        withdraw_verdict();
    }
    ExitCode::from(exit as u8)
}

fn completions(shell: clap_complete::Shell) -> Result<Exit, Stop> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "shaderproof", &mut script);
    print(script).map(|()| Exit::Passed)
}
