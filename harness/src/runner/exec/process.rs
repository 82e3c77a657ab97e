//! Runs the user's program until it has done its part, and then ends it and all that it started.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use crate::runner::printed::Printed;

const TICK: Duration = Duration::from_millis(4);
/// How long processes get to go when asked, as an X server must to remove its lock, and then when killed.
const ENDINGS: [(Signal, Duration); 2] =
    [(Signal::SIGTERM, Duration::from_millis(300)), (Signal::SIGKILL, Duration::from_secs(2))];

/// How a run of a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// It had done its part, and was ended.
    Done,
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// How a program is watched.
#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    pub timeout: Duration,
    pub interrupt: &'a AtomicBool,
    /// Whether all that it prints also goes to our standard error.
    pub echo: bool,
}

/// Gives how it ended, and the last of what it printed. This process must have no other child meanwhile.
pub(super) fn run(mut command: Command, watch: Watch<'_>, is_done: impl Fn() -> bool) -> io::Result<(End, String)> {
    // A process whose parent has gone then becomes our child, so that a daemon is found too.
    nix::sys::prctl::set_child_subreaper(true)?;
    let (output, output_end) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(output_end.try_clone()?).stderr(output_end).process_group(0);
    let printed = Printed::collect(output, watch.echo)?;
    let mut child = command.spawn()?;
    drop(command);
    let end = wait(&mut child, watch, is_done);
    end_descendants();
    printed.wait_until(Instant::now() + ENDINGS[0].1);
    Ok((end?, printed.text()))
}

fn wait(child: &mut Child, watch: Watch<'_>, is_done: impl Fn() -> bool) -> io::Result<End> {
    let started = Instant::now();
    loop {
        let status = child.try_wait()?;
        match status {
            _ if is_done() => return Ok(End::Done),
            Some(status) => return Ok(End::Exited(status)),
            None if watch.interrupt.load(Ordering::Relaxed) => return Ok(End::Interrupted),
            None if started.elapsed() > watch.timeout => return Ok(End::TimedOut),
            None => thread::sleep(TICK),
        }
    }
}

fn end_descendants() {
    for (signal, patience) in ENDINGS {
        let deadline = Instant::now() + patience;
        let mut told = Vec::new();
        while let Some(alive) = Some(descendants()).filter(|alive| !alive.is_empty() && Instant::now() < deadline) {
            for process in alive {
                if !told.contains(&process) {
                    let _ = kill(process, signal);
                    told.push(process);
                }
                let _ = waitpid(process, Some(WaitPidFlag::WNOHANG));
            }
            thread::sleep(TICK);
        }
    }
}

fn descendants() -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        let Some(parent) = fs::read(entry.path().join("stat")).ok().and_then(|stat| parent_in(&stat)) else { continue };
        children.entry(parent).or_default().push(Pid::from_raw(process));
    }
    let mut found = Vec::new();
    let mut pending = vec![Pid::this()];
    while let Some(parent) = pending.pop() {
        let own = children.remove(&parent).unwrap_or_default();
        found.extend(&own);
        pending.extend(own);
    }
    found
}

/// Reads `PID (NAME) STATE PARENT ...`, where the name may hold anything.
fn parent_in(stat: &[u8]) -> Option<Pid> {
    let stat = String::from_utf8_lossy(stat);
    let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
    parent.parse().ok().map(Pid::from_raw)
}
