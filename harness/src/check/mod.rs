//! Judges plain buffers: probes and golden comparison. Makes no Vulkan call.

pub(crate) mod buffer;
pub(crate) mod calls;
pub mod golden;
pub(crate) mod probe;
pub(crate) mod twin_buffers;
pub(crate) mod uniforms;
pub(crate) mod vacuous;
