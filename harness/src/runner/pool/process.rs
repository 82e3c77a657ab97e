//! The runner's handle on one worker process.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use super::driver_cache::keep_driver_cache;
use super::protocol::{Reply, connect};
use crate::runner::printed::Printed;

/// The hidden command that makes the binary a worker.
pub(crate) const WORKER_COMMAND: &str = "worker";

/// Drivers, the layer and glslang make millions of small allocations. With these settings glibc
/// grows its heaps in large steps and on huge pages, and each thread keeps more of what it frees.
const MALLOC_TUNABLES: &str =
    "glibc.malloc.tcache_count=1024:glibc.malloc.mxfast=0:glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:";

/// How long a killed worker may take to go. One that is stuck in the kernel is left behind.
const DEATH: Duration = Duration::from_secs(2);

/// What comes from a worker.
pub(super) enum WorkerEvent {
    Replied(Reply),
    /// A reply that cannot be read, for this reason.
    Unreadable(String),
    /// It has closed its end.
    Closed,
}

impl WorkerEvent {
    /// `None` for a line that is no reply: where replies share standard output, a driver may have printed it.
    fn of_line(line: &[u8]) -> Option<Self> {
        match serde_json::from_slice(line) {
            Ok(reply) => Some(Self::Replied(reply)),
            Err(error) => (cfg!(unix) || line.starts_with(b"{\"")).then(|| Self::Unreadable(error.to_string())),
        }
    }
}

/// A worker process, which is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    requests: Box<dyn Write + Send>,
    printed: Printed,
}

impl Process {
    /// With `echo`, all that it prints also goes to our standard error.
    pub fn spawn(
        number: u64,
        events: Sender<(u64, WorkerEvent)>,
        echo: bool,
        cache: Option<&Path>,
    ) -> io::Result<Self> {
        let (noise, noise_end) = io::pipe()?;
        let mut command = Command::new(env::current_exe()?);
        // Of two values glibc takes the later, which is the user's.
        let mut tunables = OsString::from(MALLOC_TUNABLES);
        tunables.push(env::var_os("GLIBC_TUNABLES").unwrap_or_default());
        command.env("GLIBC_TUNABLES", tunables);
        // Our own allocator would hold every outgrown buffer for a second, and so double a large case's peak.
        command.env("MIMALLOC_PURGE_DELAY", "0");
        crate::gpu::shield_layer(&mut command);
        if let Some(cache) = cache {
            keep_driver_cache(&mut command, cache);
        }
        let (replies, requests) = connect(command.arg(WORKER_COMMAND), noise_end)?;
        let printed = Printed::collect(noise, echo)?;
        let process = Self { child: command.spawn()?, requests, printed };
        thread::Builder::new().spawn(move || {
            let lines = BufReader::new(replies).split(b'\n').map_while(Result::ok);
            for event in lines.filter_map(|line| WorkerEvent::of_line(&line)).chain([WorkerEvent::Closed]) {
                let _ = events.send((number, event));
            }
        })?;
        Ok(process)
    }

    /// A worker that cannot be reached has died, and that event is on its way.
    pub fn send(&mut self, line: &[u8]) {
        let _ = self.requests.write_all(line);
    }

    /// Waits until `deadline` at most for it to exit.
    pub fn wait_until(&mut self, deadline: Instant) {
        self.printed.wait_until(deadline);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(200));
        }
    }

    /// Kills it. Gives how it ended, and what it printed since its last case began.
    pub fn end(&mut self) -> (String, String) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
        self.wait_until(Instant::now() + DEATH);
        let status = self.child.try_wait().ok().flatten().map_or("no exit status".into(), |status| status.to_string());
        (status, self.printed.text())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.end();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_cannot_be_read_is_an_event() {
        assert!(matches!(WorkerEvent::of_line(br#""TooLarge""#), Some(WorkerEvent::Replied(Reply::TooLarge))));
        assert!(matches!(WorkerEvent::of_line(br#"{"Done":[0,null]}"#), Some(WorkerEvent::Unreadable(_))));
    }
}
