//! The Vulkan layer with which shaderproof records a program's frames, and the format of a capture.
//!
//! It records, and judges nothing. It is a part of the `shaderproof` command, with no stable interface of its own.
//!
//! The library holds two layers, which stand on either side of the validation layer:
//!
//! ```text
//! program -> listener -> validation -> recorder -> driver
//! ```
//!
//! In the recorder, `hooks` turn calls into the plain data of `track`, all the time. In a chosen frame, `frame` turns
//! each submit into steps, and reads what they need from the device before the submit runs.

mod ffi;
pub mod format;
mod frame;
mod hooks;
mod listener;
mod loader;
mod process;
pub mod protocol;
mod track;

pub use hooks::negotiate as negotiate_recorder;
pub use listener::negotiate as negotiate_listener;
