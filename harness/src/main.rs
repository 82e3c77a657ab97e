//! The `shaderproof` command.

/// It asks for huge pages, without which a quarter of the time for a large picture goes on page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    shaderproof::cli::main()
}
