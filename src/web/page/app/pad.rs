//! Drawing on the pad, with a pointer or with the keyboard.

use web_sys::{KeyboardEvent, PointerEvent};

use super::gestures::{arrow, place_on};
use super::page::{Gesture, Page, Pen};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::{classes, status};
use crate::web::page::state::drawing::{self, SIDE};

/// The pad's units for each pixel that an arrow key moves a handle by.
const KEY_SCALE: f64 = 0.5;

impl Default for Pen {
    fn default() -> Self {
        Self { at: [32.0, 12.0], is_down: false }
    }
}

impl Page {
    pub(super) fn press_pad(&mut self, event: PointerEvent) -> Done {
        if event.button() != 0 || !event.is_primary() {
            return Ok(());
        }
        self.gesture = Some(Gesture::Draw);
        dom::element("pad").set_pointer_capture(event.pointer_id()).and_then(|()| self.draw_to(&event, true))
    }

    pub(super) fn draw_to(&mut self, event: &PointerEvent, is_new_stroke: bool) -> Done {
        let ((x, y), width) = (place_on("pad", event), dom::element("pad").get_bounding_client_rect().width());
        drawing::add([x, y].map(|pixels| pixels * SIDE / width), is_new_stroke);
        classes::show_drawing().and_then(|()| self.advance())
    }

    pub(super) fn press_pad_key(&mut self, event: KeyboardEvent) -> Done {
        let (Pen { at, is_down }, is_switch) = (&mut self.pen, matches!(event.key().as_str(), "Enter" | " "));
        match arrow(&event) {
            Some((across, down)) => {
                *at = [at[0] + KEY_SCALE * across, at[1] + KEY_SCALE * down].map(|own| own.clamp(2.0, SIDE - 2.0))
            }
            None if is_switch => *is_down = !*is_down,
            None => return Ok(()),
        }
        event.prevent_default();
        ["cx", "cy"]
            .into_iter()
            .zip(*at)
            .try_for_each(|(name, at)| dom::element("pen").set_attribute(name, &at.to_string()))?;
        dom::set_flag("pen", "data-down", *is_down)?;
        if !*is_down {
            return Ok(());
        }
        drawing::add(*at, is_switch);
        status::clear_messages();
        self.update(is_switch)
    }

    /// Takes back the last stroke, or all of them.
    pub(super) fn erase(&mut self, all: bool) -> Done {
        drawing::erase(all);
        self.pen.is_down = false;
        dom::set_flag("pen", "data-down", false).and_then(|()| self.changed())
    }
}
