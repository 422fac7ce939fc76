//! The controls are the page's whole state. A control's id is its key in a link.

use std::str::FromStr;

use wasm_bindgen::JsCast;
use web_sys::{HtmlInputElement, HtmlSelectElement};

use super::shelf::{DIGITS_FILES, PRETRAINED_BRAIN};
use crate::data::Builtin;
use crate::settings::{Arity, DEFAULT_BASELINE, Visitor};
use crate::web::page::browser::dom;
use crate::words::quoted;

pub(crate) const PAINTED: &str = "painted";
/// The baseline that has been dragged.
pub(crate) const DRAGGED: &str = "point";
/// The baseline that the list `baseline-file` names.
pub(crate) const FROM_FILE: &str = "file";
/// Each of these names the sample, so at most one is filled in.
pub(crate) const SAMPLE: [&str; 4] = ["row", "ids", "point", "drawing"];
/// These are about one sample, and end with it.
const OF_SAMPLE: [&str; 4] = ["morph", "guess", "what-if", "retouch"];
/// Each control, with those that are about its value and go back to their defaults when it changes.
const FOLLOWERS: [(&str, &[&str]); 10] = [
    ("no-header", &["label", "id", "ignore", "category", "fix", "immutable", "order"]),
    ("label", &["target", "against", "what-if"]),
    ("id", &["ids", "what-if"]),
    ("ignore", &["what-if"]),
    ("category", &["what-if"]),
    ("baseline", &["amount", "baseline-file"]),
    ("baseline-file", &["baseline-point"]),
    ("method", &["via-point"]),
    ("order", &["via-point"]),
    ("canvas", &["retouch"]),
];
/// The controls whose default depends on the data.
pub(crate) const DEPENDENT: [&str; 2] = ["baseline", "versus"];
pub(crate) const CONTRAST: &str = "contrast";
pub(crate) const OPTIMAL: &str = "optimal";

/// The baselines that take a number, each with what that is and its default.
const AMOUNTS: [[&str; 3]; 4] = [
    ["constant", "Value", "1"],
    ["gaussian", "Noise, in SDs", "1"],
    ["blur", "Pixels", "5"],
    ["expected", "Rows", "32"],
];

pub(crate) fn amount() -> Option<[&'static str; 3]> {
    AMOUNTS.into_iter().find(|[baseline, ..]| *baseline == dom::value("baseline"))
}

pub(crate) fn builtin() -> Option<Builtin> {
    Builtin::named(&dom::value("dataset"))
}

pub(crate) fn is_painted() -> bool {
    dom::value("dataset") == PAINTED
}

pub(crate) fn own_data() -> Option<String> {
    text("dataset").filter(|_| builtin().is_none() && !is_painted())
}

pub(crate) fn chooses_cnn() -> bool {
    builtin() == Some(Builtin::Brain) && text("model").is_none()
}

pub(crate) fn is_digits() -> bool {
    builtin() == Some(Builtin::Digits)
}

/// The path of the page's own model for this data, if that is in use.
pub(crate) fn pretrained() -> Option<&'static str> {
    let of_brain = (chooses_cnn() && dom::value("cnn") == "pretrained").then_some(PRETRAINED_BRAIN);
    of_brain.or((is_digits() && text("model").is_none()).then_some(DIGITS_FILES[0]))
}

pub(crate) fn shapes_network() -> bool {
    text("model").is_none() && !chooses_cnn() && !is_digits()
}

pub(crate) fn draws_points() -> bool {
    builtin().is_some_and(|set| set.points().is_some())
}

pub(crate) fn default_of(id: &str) -> String {
    match id {
        // The sets of two and three features show the paper's picture.
        "baseline" => if draws_points() || is_painted() { OPTIMAL } else { DEFAULT_BASELINE }.into(),
        "versus" if is_digits() => "none".into(),
        _ => dom::default_value(id),
    }
}

/// What a control holds if a link or a lesson leaves it out. That never changes, so they keep their meaning.
pub(crate) fn unnamed_value(id: &str) -> String {
    match id {
        "baseline" => if is_digits() { CONTRAST } else { OPTIMAL }.into(),
        _ => default_of(id),
    }
}

pub(crate) fn reset(ids: &[&str]) {
    ids.iter().for_each(|id| dom::set_value(id, &default_of(id)));
}

pub(crate) fn is_default(id: &str) -> bool {
    dom::value(id) == default_of(id)
}

pub(crate) fn reset_followers(id: &str) {
    for &follower in FOLLOWERS.into_iter().filter(|(leader, _)| *leader == id).flat_map(|(_, followers)| followers) {
        reset(&[follower]);
        reset_followers(follower);
    }
    if id == "samples" {
        name_sample("row", "");
    }
}

/// Turns to another sample, which one of the controls of [`SAMPLE`] names.
pub(crate) fn name_sample(id: &str, value: &str) {
    SAMPLE.into_iter().for_each(|other| dom::set_value(other, if other == id { value } else { "" }));
    reset(&OF_SAMPLE);
    // "Why 4 and not 9?" was asked of one image.
    if dom::is_shown("why-controls") {
        reset(&["target", "against"]);
    }
}

/// Sets a control, or resets it if its element refuses the value. True if it does not.
pub(crate) fn hold(id: &str, value: &str) -> bool {
    dom::set_value(id, value);
    let is_valid = match dom::element(id).dyn_into::<HtmlSelectElement>() {
        Ok(select) => select.selected_index() >= 0,
        Err(input) => {
            let (held, input) = (dom::value(id), input.unchecked_into::<HtmlInputElement>());
            let is_same_number = held.parse::<f64>().is_ok_and(|held| Ok(held) == value.parse());
            (held == value || is_same_number) && input.check_validity()
        }
    };
    if !is_valid {
        reset(&[id]);
    }
    is_valid
}

pub(crate) fn show_slider_values() {
    ["noise", "gamma"].into_iter().for_each(|id| dom::set_text(&format!("{id}-value"), &dom::value(id)));
}

/// Sets each setting that `visit` goes through from the control of its name, if there is one and it is filled in.
pub(crate) fn read_into(visit: impl FnOnce(&mut Visitor)) -> Result<(), String> {
    let mut outcomes = Vec::new();
    visit(&mut |setting, value| {
        let Some(typed) = dom::control(setting.name).and_then(|_| text(setting.name)) else { return };
        let parts = |mark: char| typed.split(mark).map(str::trim).filter(|item| !item.is_empty()).collect();
        let items: Vec<&str> = match value.arity() {
            Arity::Switch | Arity::One => vec![&typed],
            Arity::List => parts(','),
            Arity::Repeated => parts(';'),
        };
        if !items.is_empty() {
            let invalid = |need| format!("{} is not a valid {}: {need}", quoted(&typed), setting.name);
            outcomes.push(value.set(&items).map_err(invalid));
        }
    });
    outcomes.into_iter().collect()
}

pub(crate) fn text(id: &str) -> Option<String> {
    Some(dom::value(id).trim().to_owned()).filter(|text| !text.is_empty())
}

pub(crate) fn list(id: &str) -> Vec<String> {
    dom::value(id).split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn parsed<T: FromStr>(id: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{} is not a valid {id}", quoted(text)))
}

pub(crate) fn number<T: FromStr>(id: &str) -> Result<Option<T>, String> {
    text(id).map(|text| parsed(id, &text)).transpose()
}

fn numbers(id: &str) -> Result<Vec<f32>, String> {
    list(id).iter().map(|value| parsed(id, value)).collect()
}

pub(crate) fn pair(id: &str) -> Option<[f32; 2]> {
    <[f32; 2]>::try_from(numbers(id).ok()?).ok().filter(|pair| pair.iter().all(|value| value.is_finite()))
}

pub(crate) fn set_pair(id: &str, [first, second]: [f32; 2]) {
    // Adding zero makes 0 of −0.
    let value = format!("{},{}", first + 0.0, second + 0.0);
    if SAMPLE.contains(&id) { name_sample(id, &value) } else { dom::set_value(id, &value) }
}
