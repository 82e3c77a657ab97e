//! The `shaderproof` command.

fn main() {}
