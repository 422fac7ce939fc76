//! The command line.

/// The system's allocator hands large buffers back to the kernel after every batch, and locks when threads trade small ones.
#[cfg(not(target_arch = "wasm32"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[cfg(not(target_arch = "wasm32"))]
fn main() -> std::process::ExitCode {
    footpoint::cli::main()
}

#[cfg(target_arch = "wasm32")]
fn main() {}
