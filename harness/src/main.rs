//! The `shaderproof` command.

fn main() -> std::process::ExitCode {
    shaderproof::cli::main()
}
