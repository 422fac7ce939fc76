//! The controls are the page's whole state. A control's id is its key in a link.

use std::str::FromStr;

use wasm_bindgen::JsCast;
use web_sys::{HtmlInputElement, HtmlSelectElement};

use super::shelf::{DIGITS_FILES, PRETRAINED_BRAIN};
use super::{drawing, painting, toward};
use crate::data::Builtin;
use crate::settings::{Arity, DEFAULT_BASELINE, Field, Meaning, Method, Threshold, Visitor};
use crate::web::page::browser::dom::{self, Done};
use crate::words::quoted;

pub(crate) const PAINTED: &str = "painted";
/// The baseline that has been dragged.
pub(crate) const DRAGGED: &str = "point";
/// The baseline that the list `baseline-file` names.
pub(crate) const FROM_FILE: &str = "file";
/// Each of these names the sample, so at most one is filled in.
pub(crate) const SAMPLE: [&str; 4] = ["row", "ids", "point", "drawing"];
/// The controls whose default depends on the data.
pub(crate) const DEPENDENT: [&str; 2] = ["baseline", "versus"];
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

fn chooses_cnn() -> bool {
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
        "baseline" => if is_digits() { toward::CONTRAST } else { OPTIMAL }.into(),
        _ => default_of(id),
    }
}

pub(crate) fn reset(ids: &[&str]) {
    ids.iter().for_each(|id| dom::set_value(id, &default_of(id)));
}

pub(crate) fn is_default(id: &str) -> bool {
    dom::value(id) == default_of(id)
}

/// Names the sample by one of the controls of [`SAMPLE`].
pub(crate) fn name_sample(id: &str, value: &str) {
    SAMPLE.into_iter().for_each(|other| dom::set_value(other, if other == id { value } else { "" }));
}

/// Sets a control to a value from outside, or to its default if it cannot hold that. True if it can.
pub(crate) fn try_set(id: &str, value: &str) -> bool {
    // A table's columns are not known before it is read.
    if matches!(id, "label" | "id") && !value.is_empty() && value != super::request::NO_LABEL {
        drop(dom::set_options(id, [value]));
    }
    dom::set_value(id, value);
    let is_valid = match (id, dom::element(id).dyn_into::<HtmlSelectElement>()) {
        (_, Ok(select)) => select.selected_index() >= 0,
        ("point" | "baseline-point" | "via-point" | "turn", _) => value.is_empty() || pair(id).is_some(),
        ("paint", _) => painting::dots().is_some(),
        ("drawing", _) => drawing::strokes().is_some(),
        ("toward", _) => toward::split(),
        ("threshold", _) => value.is_empty() || Threshold(&mut None, &mut None).set(&[value]).is_ok(),
        ("frame", _) => value.parse::<usize>().is_ok(),
        ("compare", _) => value.is_empty() || super::question::Question::asked().is_some(),
        ("hide", _) => list(id).iter().all(|name| super::embed::parts().contains(name)),
        (_, Err(input)) => {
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

/// Makes the controls agree with each other, and hides or disables those that are left without a meaning.
pub(crate) fn settle() -> Done {
    for (source, baseline, option) in
        [("baseline-file", FROM_FILE, "file-option"), ("baseline-point", DRAGGED, "dragged-option")]
    {
        match (text(source).is_some(), dom::value("baseline") == baseline) {
            (true, _) => dom::set_value("baseline", baseline),
            (false, true) => reset(&["baseline"]),
            (false, false) => {}
        }
        dom::show(option, text(source).is_some())?;
    }
    let has_baseline = Method::read(&dom::value("method")).is_ok_and(|method| method.takes_baseline());
    dom::set_flag("baseline", "disabled", !has_baseline)?;
    if let Some([_, name, default]) = amount() {
        dom::set_text("amount-name", name);
        dom::element("amount").set_attribute("placeholder", default)?;
    }
    toward::show(has_baseline && ["baseline", "versus"].into_iter().any(|id| dom::value(id) == toward::CONTRAST))?;
    for (id, applies) in [
        ("amount-control", has_baseline && amount().is_some()),
        ("order-control", dom::value("method") == "path"),
        ("model-options", text("model").is_some()),
        ("network-options", shapes_network()),
        ("noise-control", draws_points()),
        ("cnn-control", chooses_cnn()),
        ("pretrained-note", pretrained().is_some()),
        ("seed-control", pretrained().is_none()),
        ("expect-control", text("model").is_some()),
        ("paint-tools", is_painted()),
    ] {
        dom::show(id, applies)?;
    }
    show_slider_values();
    Ok(())
}

/// Offers only the options that suit a table, or only those that suit images. Gives the lists whose choice does not.
pub(crate) fn offer_for(has_columns: bool) -> Vec<&'static str> {
    for option in dom::all("[data-for]") {
        let is_unfit = (option.get_attribute("data-for").as_deref() == Some("tables")) != has_columns;
        // Safari shows a hidden option.
        ["hidden", "disabled"].into_iter().for_each(|flag| drop(option.toggle_attribute_with_force(flag, is_unfit)));
    }
    let has_unfit = |id: &&str| !dom::all(&format!("#{id} [data-for][disabled]:checked")).is_empty();
    ["baseline", toward::PARTS[0], "metric"].into_iter().filter(has_unfit).collect()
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
            Arity::Switch => dom::is_on(setting.name).then_some("").into_iter().collect(),
            Arity::One => vec![&typed],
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
