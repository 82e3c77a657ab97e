//! Runs a [`Plan`](crate::plan::Plan). The only barriers, and the only owner of Vulkan objects.
//!
//! Numbers come from the plan; nothing here works out a binding, location or offset.
//! Unless a `SAFETY` comment says more, handles passed to Vulkan come from one [`arena::Arena`]
//! and its device, and so are alive and used by one thread. Whether the shaders and state
//! of a scene are valid is the validation layer's to say, and a worker's to survive.

mod arena;
#[cfg(test)]
mod barrier_tests;
mod barriers;
mod calls;
mod caps;
mod depth_resolve;
mod descriptors;
mod device;
mod exclusion;
mod execute;
mod features;
mod graphics;
mod inspect;
mod instance;
mod layer_settings;
mod listening;
mod pipeline;
#[cfg(feature = "window")]
mod present;
mod ray_pipeline;
mod record;
mod stopwatch;
mod structures;
mod supplies;
mod transfers;
mod validation;

use ash::vk;

pub use execute::Gpu;
#[cfg(feature = "cli")]
pub use instance::list_devices;
pub use instance::{DeviceInfo, SetupError};
#[cfg(feature = "cli")]
pub(crate) use layer_settings::{LOADER_FILTER, muting_settings, shield_layer};
pub use pipeline::PipelineCache;
#[cfg(feature = "window")]
pub(crate) use present::{Presented, Presenter};
pub use stopwatch::PassTime;
pub use validation::{Message, Validation};

/// Why a plan did not run to its end.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GpuError {
    /// A Vulkan call failed.
    #[error("{0} failed with VK_{1:?}")]
    Call(&'static str, vk::Result),
    /// Memory could not be allocated.
    #[error("no memory for `{0}`: {1}")]
    Allocation(String, String),
    /// The validation layer refused a shader, so the driver was not given it.
    #[error("a shader is not valid SPIR-V for this device")]
    InvalidShader,
    /// The validation layer is older than an extension, and would find false faults.
    #[error("the validation layer does not know {0}; use a newer one, or pass --validation off")]
    LayerTooOld(String),
    /// The device cannot make one of the plan's images.
    #[error("the device lacks {0}")]
    Lacks(String),
    /// Submitted work did not finish in time.
    #[error("the device did not finish in time")]
    TimedOut,
}

/// Names the call that a Vulkan result came from.
fn called(name: &'static str) -> impl Fn(vk::Result) -> GpuError {
    move |result| GpuError::Call(name, result)
}
