//! Words the settings that a message names as the page's own controls, by their labels.

use crate::message::{Mention, Note};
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
    if let Some(term) = control.get_attribute("data-term") {
        return Some(term);
    }
    let label = control.closest("label").ok()??.child_nodes();
    let mut texts = (0..label.length()).filter_map(|index| label.get(index)?.text_content());
    let name = texts.find(|text| !text.trim().is_empty())?;
    let Some(value) = &mention.value else { return Some(format!("“{}”", name.trim())) };
    // The quotes around a value are for a shell.
    let value = choice(&control.id(), value).unwrap_or(value.trim_matches(['\'', '"']).into());
    Some(format!("“{}: {value}”", name.trim()))
}

pub(crate) fn reword(text: &str, mentions: &[Mention]) -> String {
    Mention::reword(text, mentions, &|mention| {
        term(mention).unwrap_or(format!("the command line's {}", mention.flag()))
    })
}

pub(crate) fn of_note(note: &Note) -> String {
    reword(&note.text, &note.mentions)
}
