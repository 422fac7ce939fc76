//! The page inside another: the parts that it hides, its theme, its height, and when it starts.

use js_sys::{Array, Object, Reflect};
use wasm_bindgen::closure::Closure;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{IntersectionObserver, IntersectionObserverEntry, ResizeObserver};

use crate::web::page::browser::dom::{self, Done};

pub(crate) fn is_framed() -> bool {
    dom::window().parent().ok().flatten().is_some_and(|parent| parent != dom::window())
}

/// The names of the parts that a link can hide.
pub(crate) fn parts() -> Vec<String> {
    dom::all("#parts input").iter().filter_map(|input| input.get_attribute("value")).collect()
}

pub(crate) fn apply_theme_and_hiding(hidden: &[String]) -> Done {
    for part in dom::all("[data-part]") {
        let is_left_out = part.get_attribute("data-part").is_some_and(|name| hidden.contains(&name));
        part.toggle_attribute_with_force("data-left-out", is_left_out)?;
    }
    dom::all("html").iter().try_for_each(|root| root.set_attribute("data-theme", &dom::value("theme")))
}

/// A page of its own starts at once. A frame waits until it is scrolled into view.
pub(crate) fn when_seen(start: fn()) -> Done {
    if !is_framed() {
        start();
        return Ok(());
    }
    let notice = move |entries: Array, observer: IntersectionObserver| {
        if entries.iter().any(|entry| IntersectionObserverEntry::from(entry).is_intersecting()) {
            observer.disconnect();
            start();
        }
    };
    let notice = Closure::<dyn FnMut(_, _)>::new(notice).into_js_value();
    IntersectionObserver::new(notice.unchecked_ref())?.observe(&dom::element("body"));
    Ok(())
}

/// Calls back when the page's width changes, and tells a host of every new height.
pub(crate) fn watch_size(on_new_width: fn()) -> Done {
    let mut last_width = dom::element("body").client_width();
    let notice = move || -> Done {
        let body = dom::element("body");
        if std::mem::replace(&mut last_width, body.client_width()) != last_width {
            // Drawing changes the height, which an observer must not do while it is called.
            dom::window().request_animation_frame(Closure::once_into_js(on_new_width).unchecked_ref())?;
        }
        let message = Object::new();
        Reflect::set(&message, &"footpointHeight".into(), &body.get_bounding_client_rect().height().ceil().into())?;
        let host = dom::window().parent()?.filter(|_| is_framed());
        host.map_or(Ok(()), |host| host.post_message(&message, "*"))
    };
    let notice: JsValue = Closure::<dyn FnMut() -> Done>::new(notice).into_js_value();
    ResizeObserver::new(notice.unchecked_ref())?.observe(&dom::element("body"));
    Ok(())
}
