//! Links the Vulkan layer as a shared library, and gives the command on Windows the stack that it has elsewhere.

use std::env;

/// Windows starts a process with 1 MiB, and a shader within the limits of nesting takes more to compile.
const STACK_BYTES: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|name| name == "linux") {
        let link = |argument: &str| println!("cargo::rustc-link-arg-bin=shaderproof-layer={argument}");
        link("-shared");
        // The loader unloads a layer with each instance, and the count of frames must outlive that.
        link("-Wl,-z,nodelete");
        for symbol in ["shaderproof_listener", "shaderproof_recorder"] {
            link(&format!("-Wl,-u,{symbol},--export-dynamic-symbol={symbol}"));
        }
    }
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        println!("cargo::rustc-link-arg-bins={}{STACK_BYTES}", if is_msvc { "/STACK:" } else { "-Wl,--stack," });
    }
}
