//! The small Web Worker that draws the page's first picture.

fn main() {
    #[cfg(target_arch = "wasm32")]
    footpoint::web::start_starter();
}
