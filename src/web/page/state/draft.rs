//! The lesson that a teacher is making on the page. Its cards hold it, one for each step.

use wasm_bindgen::{JsCast, JsValue};
use web_sys::Element;

use super::controls;
use super::lesson::{FORMAT, LessonStep, Script};
use crate::web::page::browser::dom::{self, Done};

const CARDS: &str = "#draft-steps > li";
const FIELDS: [&str; 6] = ["title", "text", "try", "controls", "show", "view"];

fn fields(card: &Element) -> [Option<Element>; 6] {
    FIELDS.map(|name| card.query_selector(&format!("[name={name}]")).ok().flatten())
}

pub(crate) fn step_of(card: &Element) -> LessonStep {
    let [title, text, exercise, keys, show, view] =
        fields(card).map(|field| field.map(|own| dom::value_of(&own).trim().to_owned()).unwrap_or_default());
    let controls = keys.split(',').filter(|key| !key.is_empty()).map(String::from).collect();
    LessonStep { title, text, exercise, controls, show, view }
}

pub(crate) fn fill(card: &Element, step: &LessonStep) {
    let values = [&step.title, &step.text, &step.exercise, &step.controls.join(","), &step.show, &step.view];
    fields(card).iter().flatten().zip(values).for_each(|(field, value)| dom::set_value_of(field, value));
}

/// Gives the new card.
pub(crate) fn add(step: &LessonStep) -> Result<Element, JsValue> {
    let card: Element = dom::all("#blank-card > li")[0].clone_node_with_deep(true)?.unchecked_into();
    fill(&card, step);
    dom::element("draft-steps").append_child(&card).map(|_| card)
}

pub(crate) fn shift(card: &Element, is_up: bool) -> Done {
    // Its neighbour moves, so that its own button keeps the focus.
    match is_up {
        true => card.previous_element_sibling().map_or(Ok(()), |other| card.after_with_node_1(&other)),
        false => card.next_element_sibling().map_or(Ok(()), |other| card.before_with_node_1(&other)),
    }
}

/// `None` without a step.
pub(crate) fn script() -> Option<Script> {
    let titled = |(index, mut step): (usize, LessonStep)| {
        if step.title.is_empty() {
            step.title = format!("Step {}", index + 1);
        }
        step
    };
    let steps = Vec::from_iter(dom::all(CARDS).iter().map(step_of).enumerate().map(titled));
    let title = controls::text("draft-title").unwrap_or("My lesson".into());
    (!steps.is_empty()).then_some(Script { format: FORMAT, title, view: String::new(), steps })
}
