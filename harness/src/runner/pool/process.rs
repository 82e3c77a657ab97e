//! The runner's handle on one worker process.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::driver_cache::keep_driver_cache;
use super::protocol::{CASE_MARK, Reply, connect};

/// The hidden command that makes the binary a worker.
pub(crate) const WORKER_COMMAND: &str = "worker";

/// How much of what a driver prints during one case is kept, counted from its end.
const MAX_DRIVER_OUTPUT: usize = 16 << 10;

/// Drivers, the layer and glslang make millions of small allocations. With these settings glibc
/// grows its heaps in large steps and on huge pages, and not by a system call and a fault a page.
const MALLOC_TUNABLES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:";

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
    printed: Arc<Mutex<Vec<u8>>>,
    /// Disconnects once all that it printed has been read.
    silent: Receiver<()>,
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
        let (listening, silent) = mpsc::channel();
        let process = Self { child: command.spawn()?, requests, printed: Arc::default(), silent };

        let printed = Arc::clone(&process.printed);
        thread::Builder::new().spawn(move || {
            collect_output(noise, &printed, echo);
            drop(listening);
        })?;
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
        let _ = self.silent.recv_timeout(deadline.saturating_duration_since(Instant::now()));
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
        let printed = self.printed.lock().map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned());
        (status, printed.unwrap_or_default())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.end();
        }
    }
}

fn collect_output(mut noise: impl Read, printed: &Mutex<Vec<u8>>, echo: bool) {
    let mut buffer = [0; 8192];
    loop {
        let count = match noise.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(count) => count,
        };
        for (index, part) in buffer[..count].split(|&byte| byte == CASE_MARK).enumerate() {
            if echo {
                let _ = io::stderr().write_all(part);
            }
            let Ok(mut printed) = printed.lock() else { return };
            if index > 0 {
                printed.clear();
            }
            printed.extend_from_slice(part);
            let excess = printed.len().saturating_sub(MAX_DRIVER_OUTPUT);
            printed.drain(..excess);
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
