//! What the sliders, the lists and the buttons of "What if?" do.

use web_sys::Event;

use super::page::{Gesture, Page};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::layout;
use crate::web::page::state::changes;

impl Page {
    /// For each move of a slider, and each choice in a list.
    pub(super) fn slide(&mut self, event: Event) -> Done {
        let Some((control, name)) = dom::source(&event, "data-column") else { return Ok(()) };
        let own = self.held.original().and_then(|results| {
            let schema = results.schema();
            schema.columns().iter().find(|column| column.name() == name)?.describe(&results.explanations[0].sample)
        });
        let value = dom::value_of(&control);
        changes::set(&name, Some(value.as_str()).filter(|_| own.as_ref() != Some(&value)));
        self.gesture = Some(Gesture::Slide);
        self.advance()
    }

    pub(super) fn end_slide(&mut self, _: Event) -> Done {
        self.gesture.take_if(|own| matches!(own, Gesture::Slide)).map_or(Ok(()), |_| self.changed())
    }

    /// For a button that takes one change back, or that sets them all.
    pub(super) fn press_change(&mut self, event: Event) -> Done {
        if let Some((_, name)) = dom::source(&event, "data-undo") {
            changes::set(&name, None);
        } else if let Some((_, all)) = dom::source(&event, "data-changes") {
            dom::set_value(changes::CONTROL, &all);
            layout::reveal("what-if-panel", "outcome", None)?;
        } else {
            return Ok(());
        }
        self.changed()
    }
}
