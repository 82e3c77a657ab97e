//! Keeps the making and destroying of instances and devices apart from other threads' Vulkan calls.
//!
//! Vulkan does not ask for this, but layer 1.3.239 finds its state in one table for the whole process, with no
//! lock: every call reads that table, and those four change it.

use std::cell::Cell;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

static TABLE: RwLock<()> = RwLock::new(());

thread_local! {
    /// Held while this thread is within [`shared`], however deeply.
    static READING: Cell<Option<RwLockReadGuard<'static, ()>>> = const { Cell::new(None) };
}

/// Puts this thread back to reading, or to not reading, even after a panic.
struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        set_reading(self.0);
    }
}

/// Gives whether this thread was reading.
fn set_reading(wanted: bool) -> bool {
    let change = |reading: &Cell<Option<_>>| {
        let held = reading.take();
        let was_reading = held.is_some();
        reading.set(wanted.then(|| held.unwrap_or_else(|| TABLE.read().unwrap_or_else(PoisonError::into_inner))));
        was_reading
    };
    // A thread that is ending may have lost its locals already.
    READING.try_with(change).unwrap_or(false)
}

/// Makes `calls` while no instance or device is being made or destroyed.
pub(super) fn shared<T>(calls: impl FnOnce() -> T) -> T {
    let _restore = Restore(set_reading(true));
    calls()
}

/// Makes one `call` while no other thread is within [`shared`].
pub(super) fn exclusive<T>(call: impl FnOnce() -> T) -> T {
    let _restore = Restore(set_reading(false));
    let _writing = TABLE.write().unwrap_or_else(PoisonError::into_inner);
    call()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn nested_calls_exclude_without_deadlock() {
        let is_changing = AtomicBool::new(false);
        let read = || assert!(!is_changing.load(Ordering::SeqCst));
        let change = || {
            assert!(!is_changing.swap(true, Ordering::SeqCst));
            std::thread::yield_now();
            is_changing.store(false, Ordering::SeqCst);
        };
        let nested = || {
            shared(read);
            exclusive(change);
            read();
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..50).for_each(|_| shared(nested)));
            }
        });
    }
}
