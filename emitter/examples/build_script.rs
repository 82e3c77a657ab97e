//! A `build.rs` that compiles a program and tracks its includes.
//!
//! With `shaderproof-emitter` in `[build-dependencies]`, the crate then has the SPIR-V and its
//! binding constants through `mod lit { include!(concat!(env!("OUT_DIR"), "/lit.rs")); }`.

use shaderproof_emitter::{Compiler, Options, embed_in_build};

fn main() {
    let options = Options { include_dirs: vec!["shaders/common".into()], ..Options::default() };
    embed_in_build(&Compiler::new(), &["shaders/lit.vert", "shaders/lit.frag"], &options);
}
