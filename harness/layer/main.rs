//! The Vulkan layer that `shaderproof exec` and `shaderproof capture` load into a program.
//!
//! `cargo install` installs only binaries, so this is one, which `build.rs` has linked as a shared library. It may only
//! forward: code that is compiled for a binary reaches its thread-locals in a way that no library can.

#![cfg_attr(target_os = "linux", no_main)]

use std::ffi::c_void;

#[unsafe(no_mangle)]
unsafe extern "system" fn shaderproof_listener(interface: *mut c_void) -> i32 {
    // SAFETY: the layer's manifest names this to the Vulkan loader, and nothing else calls it.
    unsafe { shaderproof_layer::negotiate_listener(interface) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn shaderproof_recorder(interface: *mut c_void) -> i32 {
    // SAFETY: the layer's manifest names this to the Vulkan loader, and nothing else calls it.
    unsafe { shaderproof_layer::negotiate_recorder(interface) }
}

#[cfg(not(target_os = "linux"))]
fn main() -> std::process::ExitCode {
    eprintln!("shaderproof's Vulkan layer works only on Linux");
    std::process::ExitCode::FAILURE
}
