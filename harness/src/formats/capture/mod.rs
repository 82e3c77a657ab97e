//! A capture: one frame of a program, as the layer recorded it. It is a folder, and as untrusted as any other case.

mod calls;
mod programs;
mod recording;
mod resources;
mod soundness;
mod state;
mod steps;
mod transfers;

pub(crate) use recording::Recording;
pub(super) use recording::read_description;
#[cfg(feature = "cli")]
pub(crate) use steps::aspect_of;
pub(super) use steps::scene;

/// The largest description of a capture.
pub const MAX_DESCRIPTION_BYTES: u64 = crate::emitter::source::MAX_FILE_BYTES;
/// The most bytes in all the buffers and images of a capture.
pub const MAX_CAPTURE_BYTES: u64 = if cfg!(fuzzing) { 16 << 20 } else { 4 << 30 };
