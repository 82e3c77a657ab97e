//! Makes sure of enough stack, whichever thread a caller is on.
//!
//! The parser, glslang and SPIRV-Cross all recurse as deep as a shader nests. At the stated limits
//! that takes more than the 2 MiB of a Rust thread.

/// A thread with this much left is used as it is.
const ENOUGH_BYTES: usize = 7 << 20;

pub(crate) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(ENOUGH_BYTES, 4 * ENOUGH_BYTES, work)
}
