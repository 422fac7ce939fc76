//! The command line.

#[cfg(not(target_arch = "wasm32"))]
fn main() -> std::process::ExitCode {
    footpoint::cli::main()
}

#[cfg(target_arch = "wasm32")]
fn main() {}
