//! Words the settings that a message names as the page's own controls, by their labels.

use crate::message::{Mention, Message};
use crate::web::page::browser::dom;

/// The element that shows a setting: the control of its name, unless `index.html` marks another with `data-setting`.
fn control(setting: &str) -> Option<web_sys::Element> {
    let is_marked = |element: &web_sys::Element| element.get_attribute("data-setting").as_deref() == Some(setting);
    dom::all("[data-setting]").into_iter().find(is_marked).or_else(|| dom::control(setting))
}

/// What a list calls one of its values, without the question after a colon.
pub(crate) fn choice(list: &str, value: &str) -> Option<String> {
    Some(dom::option(list, value)?.text_content()?.split(':').next()?.to_owned())
}

/// The same for a baseline's or a method's name, which may have a number after a colon, or be a file's.
pub(crate) fn name_in(list: &str, typed: &str) -> String {
    choice(list, typed.split(':').next().unwrap_or(typed)).unwrap_or(typed.into())
}

fn term(mention: &Mention) -> Option<String> {
    let control = control(&mention.setting)?;
    let label = || {
        let parts = control.closest("label").ok()??.child_nodes();
        (0..parts.length()).filter_map(|index| parts.get(index)?.text_content()).find(|text| !text.trim().is_empty())
    };
    let name = control.get_attribute("data-term").or_else(|| Some(format!("“{}”", label()?.trim())))?;
    let Some(value) = &mention.value else { return Some(name) };
    // A list can offer only what it has.
    let value =
        if control.tag_name() == "SELECT" { choice(&control.id(), value.split(':').next()?)? } else { value.clone() };
    Some(format!("“{}: {value}”", name.trim_matches(['“', '”'])))
}

/// Opens the folds that hold the controls which a message names.
pub(crate) fn unfold(message: &Message) -> dom::Done {
    let folds = message.mentions().filter_map(|mention| control(&mention.setting)?.closest("details").ok()?);
    folds.into_iter().try_for_each(|fold| fold.set_attribute("open", ""))
}

/// Without the remedies that the page has no control for.
pub(crate) fn worded(message: &Message) -> String {
    message.worded(&term)
}
