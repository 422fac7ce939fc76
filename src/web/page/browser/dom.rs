//! The page's elements, by their ids. Text always goes in as text.

use js_sys::Reflect;
use wasm_bindgen::closure::Closure;
use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};
use web_sys::{
    Blob, BlobPropertyBag, Document, Element, Event, HtmlAnchorElement, HtmlInputElement, HtmlSelectElement, Url,
    Window,
};

use crate::table::Table;

/// A failure here is a fault of the browser or of `index.html`, never of the user.
pub(crate) type Done = Result<(), JsValue>;

pub(crate) fn window() -> Window {
    web_sys::window().unwrap_throw()
}

pub(crate) fn document() -> Document {
    window().document().unwrap_throw()
}

pub(crate) fn by_id<T: JsCast>(id: &str) -> T {
    document().get_element_by_id(id).expect_throw(id).unchecked_into()
}

pub(crate) fn element(id: &str) -> Element {
    by_id(id)
}

/// The list or the input of this id, if the page has one.
pub(crate) fn control(id: &str) -> Option<Element> {
    document().get_element_by_id(id).filter(|found| matches!(found.tag_name().as_str(), "INPUT" | "SELECT"))
}

pub(crate) fn all(selector: &str) -> Vec<Element> {
    let found = document().query_selector_all(selector).expect_throw(selector);
    (0..found.length()).filter_map(|index| found.get(index)).map(JsCast::unchecked_into).collect()
}

pub(crate) fn matches_media(query: &str) -> bool {
    window().match_media(query).ok().flatten().is_some_and(|media| media.matches())
}

pub(crate) fn set_flag(id: &str, attribute: &str, is_set: bool) -> Done {
    element(id).toggle_attribute_with_force(attribute, is_set).map(drop)
}

pub(crate) fn show(id: &str, is_shown: bool) -> Done {
    set_flag(id, "hidden", !is_shown)
}

pub(crate) fn is_shown(id: &str) -> bool {
    !element(id).has_attribute("hidden")
}

pub(crate) fn set_text(id: &str, text: &str) {
    element(id).set_text_content(Some(text));
}

pub(crate) fn append(parent: &Element, tag: &str, text: &str) -> Result<Element, JsValue> {
    let child = document().create_element(tag)?;
    child.set_text_content(Some(text));
    parent.append_child(&child)?;
    Ok(child)
}

/// Replaces an element's children by one `tag` for each text.
pub(crate) fn set_children(id: &str, tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Done {
    let parent = element(id);
    parent.set_text_content(None);
    texts.into_iter().try_for_each(|text| append(&parent, tag, text.as_ref()).map(drop))
}

pub(crate) fn set_attributes(element: &Element, attributes: &[(&str, &str)]) -> Done {
    attributes.iter().try_for_each(|(name, value)| element.set_attribute(name, value))
}

/// Empties an element unless it was last filled for this `content`, and says whether it did. A control that is
/// made anew loses the focus and the pointer.
pub(crate) fn renew(id: &str, content: &str) -> Result<bool, JsValue> {
    let is_new = element(id).get_attribute("data-content").as_deref() != Some(content);
    if is_new {
        set_text(id, "");
        element(id).set_attribute("data-content", content)?;
    }
    Ok(is_new)
}

pub(crate) fn add_option(list: &Element, value: &str, text: &str) -> Result<Element, JsValue> {
    let option = append(list, "option", &crate::words::shortened(text, 60))?;
    option.set_attribute("value", value).map(|()| option)
}

/// The nearest element with this attribute around an event's target, and the attribute's value.
pub(crate) fn source(event: &Event, attribute: &str) -> Option<(Element, String)> {
    let found = event.target()?.dyn_into::<Element>().ok()?.closest(&format!("[{attribute}]")).ok()??;
    found.get_attribute(attribute).map(|value| (found, value))
}

pub(crate) fn set_table(id: &str, table: &Table) -> Done {
    set_text(id, "");
    let line = || append(&element(id), "tr", "");
    let header = line()?;
    for text in &table.header {
        append(&header, if text.is_empty() { "td" } else { "th" }, text)?;
    }
    for row in &table.rows {
        let line = line()?;
        for (column, cell) in row.iter().enumerate() {
            append(&line, if column == 0 { "th" } else { "td" }, &cell.text)?.set_class_name(cell.tone.class());
        }
    }
    Ok(())
}

fn checkbox(id: &str) -> Option<HtmlInputElement> {
    element(id).dyn_into::<HtmlInputElement>().ok().filter(|input| input.type_() == "checkbox")
}

fn switch(is_on: bool) -> String {
    if is_on { "on" } else { "off" }.into()
}

/// A checkbox is `on` or `off`.
pub(crate) fn value(id: &str) -> String {
    checkbox(id).map_or_else(|| value_of(&element(id)), |input| switch(input.checked()))
}

pub(crate) fn value_of(control: &Element) -> String {
    Reflect::get(control, &"value".into()).ok().and_then(|value| value.as_string()).unwrap_or_default()
}

pub(crate) fn set_value_of(control: &Element, value: &str) {
    drop(Reflect::set(control, &"value".into(), &value.into()));
}

pub(crate) fn is_on(id: &str) -> bool {
    value(id) == "on"
}

pub(crate) fn set_value(id: &str, value: &str) {
    match checkbox(id) {
        Some(input) => input.set_checked(value == "on"),
        None => set_value_of(&element(id), value),
    }
}

/// What a control holds when the page has just loaded: a list's first option, or what an input's attributes say.
pub(crate) fn default_value(id: &str) -> String {
    let holder = element(id).dyn_into::<HtmlSelectElement>().map_or_else(Some, |select| select.item(0));
    let written = || holder?.get_attribute("value");
    checkbox(id).map(|input| switch(input.default_checked())).or_else(written).unwrap_or_default()
}

/// The option of a list that has this value.
pub(crate) fn option(id: &str, value: &str) -> Option<Element> {
    all(&format!("#{id} option")).into_iter().find(|option| option.get_attribute("value").as_deref() == Some(value))
}

/// Keeps the options that `index.html` gives a list, and follows them with these. The choice stays if it can.
pub(crate) fn set_options<'a>(id: &str, values: impl IntoIterator<Item = &'a str>) -> Done {
    let (select, chosen) = (by_id::<HtmlSelectElement>(id), value(id));
    all(&format!("#{id} > [data-added]")).iter().for_each(Element::remove);
    for value in values {
        add_option(&select, value, value)?.toggle_attribute("data-added")?;
    }
    select.set_value(&chosen);
    select.set_selected_index(select.selected_index().max(0));
    Ok(())
}

pub(crate) fn blob(parts: &[JsValue]) -> Result<Blob, JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("application/octet-stream");
    Blob::new_with_blob_sequence_and_options(&parts.iter().collect::<js_sys::Array>(), &options)
}

pub(crate) fn download_bytes(name: &str, bytes: &[u8]) -> Done {
    download(name, &blob(&[js_sys::Uint8Array::from(bytes).into()])?)
}

pub(crate) fn download(name: &str, blob: &Blob) -> Done {
    let link: HtmlAnchorElement = by_id("download-link");
    let address = Url::create_object_url_with_blob(blob)?;
    link.set_href(&address);
    link.set_download(name);
    link.click();
    // By then the browser has long taken the bytes.
    after(60_000, move || drop(Url::revoke_object_url(&address)))
}

pub(crate) fn after(milliseconds: i32, act: impl FnOnce() + 'static) -> Done {
    let act = Closure::once_into_js(act);
    window().set_timeout_with_callback_and_timeout_and_arguments_0(act.unchecked_ref(), milliseconds).map(drop)
}
