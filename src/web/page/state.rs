//! The controls are the page's state. Those that need no file of the user's are mirrored in the URL's fragment.

use std::str::FromStr;

use serde::de::{DeserializeOwned, IntoDeserializer};
use wasm_bindgen::JsValue;
use web_sys::{HtmlInputElement, HtmlSelectElement};

use super::dom::{self, Done};
use crate::attribution::Method;
use crate::data::{Builtin, ReadOptions};
use crate::job::{ExplainTask, MapTask, Request, Task};
use crate::notation;
use crate::words::quoted;

/// The keys of the fragment, each of which is the id of its control.
pub(super) const LINKED: [&str; 14] = [
    "dataset",
    "seed",
    "baseline",
    "amount",
    "method",
    "order",
    "view",
    "row",
    "metric",
    "score",
    "target",
    "against",
    "threshold",
    "fix",
];
/// The controls that say how to read the user's data and feed the user's model.
pub(super) const FOR_DATA: [&str; 8] =
    ["label", "id", "ignore", "category", "missing", "decimal", "resize", "pixel-max"];
pub(super) const FOR_MODEL: [&str; 4] = ["model", "mean", "std", "group"];
/// The controls that name a row, class or feature, and so mean nothing for other data.
pub(super) const TIED_TO_DATA: [&str; 5] = ["row", "target", "against", "fix", "order"];
/// The baselines that take a number, each with what that is and its default.
const AMOUNTS: [[&str; 3]; 4] = [
    ["constant", "Value", "1"],
    ["gaussian", "Noise, in SDs", "1"],
    ["blur", "Pixels", "5"],
    ["expected", "Rows", "32"],
];

fn amount() -> Option<[&'static str; 3]> {
    AMOUNTS.into_iter().find(|[baseline, ..]| *baseline == dom::value("baseline"))
}

/// Hides or disables the controls that the others leave without a meaning.
pub(super) fn show_what_applies() -> Done {
    let has_baseline = Method::named(&dom::value("method")).is_ok_and(|method| method.takes_baseline());
    dom::element("baseline").toggle_attribute_with_force("disabled", !has_baseline)?;
    dom::show("amount-control", has_baseline && amount().is_some())?;
    if let Some([_, name, default]) = amount() {
        dom::set_text("amount-name", name);
        dom::element("amount").set_attribute("placeholder", default)?;
    }
    dom::show("order-control", dom::value("method") == "path")?;
    dom::show("data-options", uses_own_data())?;
    dom::show("model-options", !dom::value("model").is_empty())?;
    dom::show("save-model", dom::value("model").is_empty())
}

pub(super) fn reset(ids: &[&str]) {
    ids.iter().for_each(|id| dom::set_value(id, &dom::default_value(id)));
}

pub(super) fn uses_own_data() -> bool {
    Builtin::named(&dom::value("dataset")).is_none()
}

/// Sets the controls from the fragment, and returns a notice for each value that is not valid.
pub(super) fn read_fragment() -> Result<Vec<String>, JsValue> {
    reset(&LINKED);
    let (fragment, mut notices) = (dom::window().location().hash()?, Vec::new());
    for (key, value) in
        form_urlencoded::parse(fragment.trim_start_matches('#').as_bytes()).filter(|(key, _)| LINKED.contains(&&**key))
    {
        dom::set_value(&key, &value);
        let is_valid = match wasm_bindgen::JsCast::dyn_into::<HtmlSelectElement>(dom::element(&key)) {
            Ok(select) => select.selected_index() >= 0,
            Err(_) => dom::value(&key) == value && dom::by_id::<HtmlInputElement>(&key).check_validity(),
        };
        if !is_valid {
            reset(&[&key]);
            notices.push(format!("The link's {key} {} is not available, so the default is used.", quoted(&value)));
        }
    }
    Ok(notices)
}

/// A link cannot carry the user's files, so while one is in use the fragment is empty.
pub(super) fn write_fragment() -> Done {
    let is_linkable = !uses_own_data() && dom::value("model").is_empty();
    let changed = LINKED
        .into_iter()
        .map(|key| (key, dom::value(key)))
        .filter(|(key, value)| is_linkable && *value != dom::default_value(key));
    let fragment = form_urlencoded::Serializer::new(String::new()).extend_pairs(changed).finish();
    // Browsers limit how often the address may be set, and a drag comes here at every frame.
    if dom::window().location().hash()?.trim_start_matches('#') == fragment {
        return Ok(());
    }
    dom::window().history()?.replace_state_with_url(&JsValue::NULL, "", Some(&format!("#{fragment}")))
}

/// The request that the controls describe, or what is wrong with one of them.
pub(super) fn request(task: impl FnOnce(ExplainTask) -> Task) -> Result<Request, String> {
    let explain = ExplainTask {
        rows: number("row")?.map(|row| vec![row..=row]),
        baseline: amount().map_or(dom::value("baseline"), |[name, _, default]| {
            format!("{name}:{}", text("amount").unwrap_or(default.into()))
        }),
        method: dom::value("method"),
        order: if dom::value("method") == "path" { list("order") } else { Vec::new() },
        metric: choice("metric"),
        score: choice("score").unwrap_or_default(),
        target: text("target"),
        against: text("against"),
        fixed: list("fix"),
        ..ExplainTask::default()
    };
    let mut request = Request::new(&dom::value("dataset"), task(explain));
    (request.seed, request.threshold) = (number::<u32>("seed")?.unwrap_or(0).into(), number("threshold")?);
    if uses_own_data() {
        request.data.options = ReadOptions {
            label: text("label"),
            id: text("id"),
            ignore: list("ignore"),
            categories: list("category"),
            missing: choice("missing").unwrap_or_default(),
            decimal: choice("decimal"),
            resize: text("resize").map(|size| notation::size(&size)).transpose()?,
            pixel_max: number("pixel-max")?,
        };
    }
    request.model.file = text("model");
    if request.model.file.is_some() {
        let numbers = |id: &str| list(id).iter().map(|value| parsed(id, value)).collect::<Result<_, _>>();
        (request.model.mean, request.model.std) = (numbers("mean")?, numbers("std")?);
        request.model.groups = dom::value("group")
            .split(';')
            .map(str::trim)
            .filter(|group| !group.is_empty())
            .map(notation::group)
            .collect::<Result<_, _>>()?;
    }
    Ok(request)
}

pub(super) fn map_task(explain: ExplainTask) -> Task {
    Task::Map(MapTask { view: choice("view").unwrap_or_default(), explain, picks_row: true, ..MapTask::default() })
}

fn text(id: &str) -> Option<String> {
    Some(dom::value(id).trim().to_owned()).filter(|text| !text.is_empty())
}

fn list(id: &str) -> Vec<String> {
    dom::value(id).split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn parsed<T: FromStr>(id: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{} is not a valid {id}", quoted(text)))
}

fn number<T: FromStr>(id: &str) -> Result<Option<T>, String> {
    text(id).map(|text| parsed(id, &text)).transpose()
}

/// A list's value as the variant of the same name.
fn choice<T: DeserializeOwned>(id: &str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(text(id)?)).ok()
}
