//! Keeps the last of what another process prints.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

/// A worker prints this byte before each case, so that what follows can be put down to that case.
pub(super) const CASE_MARK: u8 = 0x1e;

/// How much is kept, counted from the end.
const MAX_BYTES: usize = 16 << 10;

/// What has come through a pipe since the last [`CASE_MARK`].
pub(super) struct Printed {
    bytes: Arc<Mutex<Vec<u8>>>,
    /// Disconnects once all has been read.
    silent: Receiver<()>,
}

impl Printed {
    /// Reads `pipe` on a thread of its own. With `echo`, all of it also goes to our standard error.
    pub fn collect(pipe: io::PipeReader, echo: bool) -> io::Result<Self> {
        let (listening, silent) = mpsc::channel();
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let shared = Arc::clone(&bytes);
        thread::Builder::new().spawn(move || {
            read_all(pipe, &shared, echo);
            drop(listening);
        })?;
        Ok(Self { bytes, silent })
    }

    /// Waits until `deadline` at most for the pipe to close.
    pub fn wait_until(&self, deadline: Instant) {
        let _ = self.silent.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }

    pub fn text(&self) -> String {
        self.bytes.lock().map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned()).unwrap_or_default()
    }
}

fn read_all(mut pipe: impl Read, printed: &Mutex<Vec<u8>>, echo: bool) {
    let mut buffer = [0; 8192];
    loop {
        let count = match pipe.read(&mut buffer) {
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
            let excess = printed.len().saturating_sub(MAX_BYTES);
            printed.drain(..excess);
        }
    }
}
