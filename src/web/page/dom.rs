//! The page's elements, by their ids. Text always goes in as text.

use wasm_bindgen::{JsCast, JsValue, UnwrapThrowExt};
use web_sys::{
    Blob, BlobPropertyBag, Document, Element, HtmlAnchorElement, HtmlInputElement, HtmlOptionElement,
    HtmlSelectElement, Url, Window,
};

/// A failure here is a fault of the browser or of `index.html`, never of the user.
pub(super) type Done = Result<(), JsValue>;

pub(super) fn window() -> Window {
    web_sys::window().unwrap_throw()
}

pub(super) fn document() -> Document {
    window().document().unwrap_throw()
}

pub(super) fn by_id<T: JsCast>(id: &str) -> T {
    document().get_element_by_id(id).expect_throw(id).unchecked_into()
}

pub(super) fn element(id: &str) -> Element {
    by_id(id)
}

pub(super) fn show(id: &str, is_shown: bool) -> Done {
    element(id).toggle_attribute_with_force("hidden", !is_shown).map(drop)
}

pub(super) fn set_text(id: &str, text: &str) {
    element(id).set_text_content(Some(text));
}

pub(super) fn append(parent: &Element, tag: &str, text: &str) -> Result<Element, JsValue> {
    let child = document().create_element(tag)?;
    child.set_text_content(Some(text));
    parent.append_child(&child)?;
    Ok(child)
}

/// Replaces an element's children by one `tag` for each text.
pub(super) fn set_children(id: &str, tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Done {
    let parent = element(id);
    parent.set_text_content(None);
    texts.into_iter().try_for_each(|text| append(&parent, tag, text.as_ref()).map(drop))
}

pub(super) fn value(id: &str) -> String {
    match element(id).dyn_into::<HtmlSelectElement>() {
        Ok(select) => select.value(),
        Err(input) => input.unchecked_into::<HtmlInputElement>().value(),
    }
}

pub(super) fn set_value(id: &str, value: &str) {
    match element(id).dyn_into::<HtmlSelectElement>() {
        Ok(select) => select.set_value(value),
        Err(input) => input.unchecked_into::<HtmlInputElement>().set_value(value),
    }
}

/// What a control holds when the page has just loaded: a list's first option, or an input's `value` attribute.
pub(super) fn default_value(id: &str) -> String {
    match element(id).dyn_into::<HtmlSelectElement>() {
        Ok(select) => select.item(0).and_then(|option| option.get_attribute("value")).unwrap_or_default(),
        Err(input) => input.get_attribute("value").unwrap_or_default(),
    }
}

/// Keeps a list's first `kept` options, and follows them with these.
pub(super) fn set_options<'a>(id: &str, kept: u32, values: impl IntoIterator<Item = &'a str>) -> Done {
    let select: HtmlSelectElement = by_id(id);
    select.set_length(kept);
    values.into_iter().try_for_each(|value| {
        select.add_with_html_option_element(&HtmlOptionElement::new_with_text_and_value(
            &crate::words::shortened(value, 60),
            value,
        )?)
    })
}

pub(super) fn download(name: &str, bytes: &[u8]) -> Done {
    let options = BlobPropertyBag::new();
    options.set_type("application/octet-stream");
    let blob =
        Blob::new_with_u8_array_sequence_and_options(&js_sys::Array::of1(&js_sys::Uint8Array::from(bytes)), &options)?;
    let link: HtmlAnchorElement = by_id("download-link");
    Url::revoke_object_url(&link.href())?;
    link.set_href(&Url::create_object_url_with_blob(&blob)?);
    link.set_download(name);
    link.click();
    Ok(())
}
