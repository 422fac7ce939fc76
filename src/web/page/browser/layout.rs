//! Keeps a figure where it is while the user works on it, and brings one into view.

use super::dom::{self, Done};

const MARGIN: f64 = 8.0;

/// Keeps the parts marked `data-steady` from shrinking, which would move what is beneath them.
pub(crate) fn hold_still() -> Done {
    dom::all("[data-steady]").iter().try_for_each(|part| {
        part.set_attribute("style", &format!("min-height: {}px", part.get_bounding_client_rect().height()))
    })
}

pub(crate) fn let_go() -> Done {
    dom::all("[data-steady]").iter().try_for_each(|part| part.remove_attribute("style"))
}

/// Scrolls as little as shows the end of `last`, but keeps the start of `first` in sight, beneath `cover` if that stays
/// on the screen. Unlike `scrollIntoView`, it never scrolls a frame's host.
pub(crate) fn reveal(first: &str, last: &str, cover: Option<&str>) -> Done {
    let (frame, window) = (|id| dom::element(id).get_bounding_client_rect(), dom::window());
    let beyond = frame(last).bottom() + MARGIN - window.inner_height()?.as_f64().unwrap_or_default();
    let room = frame(first).top() - MARGIN - cover.map_or(0.0, |id| frame(id).height());
    window.scroll_by_with_x_and_y(0.0, beyond.max(0.0).min(room));
    Ok(())
}
