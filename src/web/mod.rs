//! The browser: a worker that runs jobs, and a page that holds the state, the controls and the canvases.

mod messages;
mod page;
mod worker;

pub use page::start as start_page;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{Event, EventTarget};
pub use worker::{start_starter, start_worker};

/// Handles an event for as long as its target lives.
fn listen<E: JsCast>(target: &EventTarget, event: &str, mut handle: impl FnMut(E) + 'static) {
    let listener = Closure::<dyn FnMut(Event)>::new(move |event: Event| handle(event.unchecked_into()));
    // This fails only for a listener that is no function.
    let _ = target.add_event_listener_with_callback(event, listener.into_js_value().unchecked_ref());
}
