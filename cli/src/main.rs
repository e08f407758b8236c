//! The `zeroparser` command.

/// It keeps the pages of freed batches, where the system's allocator hands them back and faults them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    zeroparser_cli::main()
}
