//! The buttons under "Make a lesson".

use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Event, HtmlElement};

use super::page::Page;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::fragment::{Fragment, INHERIT};
use crate::web::page::state::lesson::{Lesson, LessonStep};
use crate::web::page::state::shelf::Role;
use crate::web::page::state::{address, draft};

const FILE: &str = "my-lesson.json";

fn json() -> Option<String> {
    serde_json::to_string_pretty(&draft::script()?).ok()
}

impl Page {
    pub(super) fn show_draft(&self) -> Done {
        let is_empty = dom::element("draft-steps").child_element_count() == 0;
        dom::show("draft-tools", !is_empty)?;
        dom::show("edit-lesson", is_empty && self.lesson.is_some())
    }

    pub(super) fn add_step(&mut self) -> Done {
        let card = draft::add(&LessonStep { view: address::whole(&self.shelf).to_string(), ..LessonStep::default() })?;
        card.query_selector("input")?.map_or(Ok(()), |title| title.unchecked_into::<HtmlElement>().focus())?;
        self.show_draft()
    }

    /// Makes the open lesson the draft.
    pub(super) fn edit_lesson(&mut self) -> Done {
        let Some(lesson) = &self.lesson else { return Ok(()) };
        dom::set_value("draft-title", &lesson.script.title);
        for step in &lesson.script.steps {
            draft::add(&LessonStep { view: lesson.view_of(step).with(INHERIT, "off").to_string(), ..step.clone() })?;
        }
        self.saved_draft = json();
        self.show_draft()
    }

    pub(super) fn press_card(&mut self, event: Event) -> Done {
        let Some((button, action)) = dom::source(&event, "data-action") else { return Ok(()) };
        let Some(card) = button.closest("li")? else { return Ok(()) };
        let step = draft::step_of(&card);
        match action.as_str() {
            "show" => return self.go_to(Fragment::parse(&step.view)),
            "replace" => draft::fill(&card, &LessonStep { view: address::whole(&self.shelf).to_string(), ..step }),
            "remove" => card.remove(),
            way => draft::shift(&card, way == "up")?,
        }
        self.show_draft()
    }

    /// Puts the draft among the opened files.
    fn shelve_draft(&mut self) -> Result<Lesson, JsValue> {
        let (script, text) = draft::script().zip(json()).ok_or("The lesson has no step yet.")?;
        let file = web_sys::File::new_with_str_sequence(&js_sys::Array::of1(&text.into()), FILE)?;
        self.shelf.open(FILE, Role::Lesson, vec![UserFile { path: FILE.into(), file }])?;
        Ok(Lesson::new(FILE, script))
    }

    pub(super) fn try_draft(&mut self) -> Done {
        let lesson = self.shelve_draft()?;
        self.start_lesson(lesson)
    }

    pub(super) fn save_draft(&mut self) -> Done {
        self.saved_draft = json();
        dom::download_bytes(FILE, json().unwrap_or_default().as_bytes())
    }

    pub(super) fn save_draft_with_page(&mut self) -> Done {
        self.saved_draft = json();
        self.try_draft()?;
        dom::set_flag("share", "open", true).and_then(|()| self.save_single_file())
    }

    /// Has the browser ask before a draft is lost.
    pub(super) fn guard_draft(&mut self, event: Event) -> Done {
        if json().is_some_and(|text| Some(text) != self.saved_draft) {
            event.prevent_default();
        }
        Ok(())
    }
}
