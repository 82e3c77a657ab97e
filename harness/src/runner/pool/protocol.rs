//! What the runner and a worker say to each other: one JSON value to a line.
//!
//! On Unix the worker's standard input is a socket that carries both directions, so nothing
//! that a driver prints can mix with it.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::gpu::DeviceInfo;
use crate::harness::Config;
use crate::project::Flags;
use crate::runner::Case;
use crate::runner::attempt::Attempt;
use crate::runner::audit::AuditSettings;
use crate::runner::fingerprint::Fingerprint;
use crate::runner::lines::LineWork;

/// What all workers of a pool are told first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub config: Config,
    pub flags: Flags,
    pub out: PathBuf,
    /// Audit each case, instead of running it.
    pub audit: Option<AuditSettings>,
    /// Find each case's lines, instead of running it.
    pub lines: Option<LineWork>,
    /// Search for each case's values, from its draft in `out`, instead of running it.
    pub drafts: bool,
    /// Save the pictures that pass as well, for the window.
    pub keeps_pictures: bool,
    /// The MiB of memory past which a worker is ended.
    pub memory: u64,
}

/// A case to run.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Task {
    /// What the reply calls it.
    pub index: usize,
    pub case: Case,
    /// Whether to replace its saved pictures.
    pub save: bool,
    /// If it still has this fingerprint, it is passed over.
    pub last_pass: Option<Fingerprint>,
}

#[derive(Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "each is sent as soon as it is made")]
pub(super) enum Request {
    /// Start the device. With `overlap`, read and compile the first case meanwhile.
    /// It runs `threads` cases at once, except that on a CPU device `cpu_threads` counts.
    Start {
        settings: Settings,
        overlap: bool,
        threads: usize,
        cpu_threads: usize,
    },
    Run(Box<Task>),
    /// Start the compiler, since an edit will need it.
    WarmUp,
    /// Close the device and exit.
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    /// The device, and how many cases will run at once.
    Ready(DeviceInfo, usize),
    CannotStart(String),
    Done(usize, Box<Attempt>),
    /// An audit has finished one more render, so its time starts again.
    Progress,
    /// It holds more memory than it may.
    TooLarge,
}

/// A message as its line. It fails only for a path that is not UTF-8.
pub(super) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    // Where replies share standard output, a driver may have left a line unfinished.
    let mut bytes = if cfg!(unix) { Vec::new() } else { vec![b'\n'] };
    serde_json::to_writer(&mut bytes, message)?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub(super) type Channel = (Box<dyn Read + Send>, Box<dyn Write + Send>);

/// Gives `command` its standard handles, with `noise` for what it prints, and returns the runner's end.
#[cfg(unix)]
pub(super) fn connect(command: &mut Command, noise: io::PipeWriter) -> io::Result<Channel> {
    use std::os::unix::process::CommandExt;

    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    command.stdin(std::os::fd::OwnedFd::from(theirs)).stdout(noise.try_clone()?).stderr(noise);
    // In a group of its own, a worker does not get the terminal's Ctrl-C and so seem to crash.
    command.process_group(0);
    Ok((Box::new(ours.try_clone()?), Box::new(ours)))
}

/// The worker's end.
#[cfg(unix)]
pub(super) fn worker_end() -> io::Result<Channel> {
    let socket = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?);
    Ok((Box::new(socket.try_clone()?), Box::new(socket)))
}

/// Without sockets, replies share standard output, and the runner passes over any other line.
#[cfg(not(unix))]
pub(super) fn connect(command: &mut Command, noise: io::PipeWriter) -> io::Result<Channel> {
    let (their_input, our_output) = io::pipe()?;
    let (our_input, their_output) = io::pipe()?;
    command.stdin(their_input).stdout(their_output).stderr(noise);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
    Ok((Box::new(our_input), Box::new(our_output)))
}

#[cfg(not(unix))]
pub(super) fn worker_end() -> io::Result<Channel> {
    Ok((Box::new(io::stdin()), Box::new(io::stdout())))
}
