//! What the whole process shares: the request, the count of frames, and the way back to the command.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::protocol::{Event, Request};

static REQUEST: LazyLock<Option<Request>> = LazyLock::new(Request::inherited);
static FRAME: AtomicU32 = AtomicU32::new(1);

/// The request and the current frame, if that frame is asked for.
pub fn chosen_frame() -> Option<(&'static Request, u32)> {
    let frame = FRAME.load(Ordering::SeqCst);
    REQUEST.as_ref().filter(|request| request.frames.contains(&frame)).map(|request| (request, frame))
}

/// Starts the next frame.
pub fn end_frame() {
    let ended = FRAME.fetch_add(1, Ordering::SeqCst);
    if REQUEST.as_ref().is_some_and(|request| request.frames.iter().max() == Some(&ended)) {
        tell(&Event::Done);
    }
}

pub fn tell(event: &Event) {
    // The command takes silence for a failure, so an event that cannot be written loses nothing.
    if let Some(request) = &*REQUEST {
        let _ = request.tell(event);
    }
}

pub fn fault(text: impl Into<String>) {
    tell(&Event::Fault { text: text.into() });
}

/// Runs `work`, and makes a fault of a panic in it.
pub fn guarded<T>(call: &str, work: impl FnOnce() -> T) -> Option<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    result.inspect_err(|_| fault(format!("the layer failed in {call}"))).ok()
}

/// A panic has been reported already, and the program goes on.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
