//! What runs in the Web Worker.

fn main() {
    #[cfg(target_arch = "wasm32")]
    footpoint::web::start_worker();
}
