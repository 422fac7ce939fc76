//! What runs in the page.

fn main() {
    #[cfg(target_arch = "wasm32")]
    footpoint::web::start_page();
}
