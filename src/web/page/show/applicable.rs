//! Which controls apply, and what they are called. All of it is set anew after each change, so none of it can be left over.

use crate::data::Builtin;
use crate::results::Results;
use crate::settings::{Meaning, Method, Task};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::answers::Answers;
use crate::web::page::state::controls::{self, CONTRAST, is_default, text};
use crate::web::page::state::shelf::Shelf;
use crate::web::page::state::toward;
use crate::words;

/// Whether the data is a table, as far as is known.
fn has_columns(held: &Answers) -> bool {
    held.columns().map_or(!controls::builtin().is_some_and(Builtin::is_images), |own| own.kind.has_columns)
}

pub(crate) fn show(shelf: &Shelf, held: &Answers) -> Done {
    let method = Method::read(&dom::value("method")).unwrap_or(Method::IntegratedGradients);
    let (has_baseline, has_model, is_table) = (method.takes_baseline(), text("model").is_some(), has_columns(held));
    let in_use = [Some("baseline"), (!is_table).then_some("versus")].into_iter().flatten().map(dom::value);
    let uses = |names: &[&str]| has_baseline && in_use.clone().any(|name| names.contains(&name.as_str()));
    let searches = uses(&["optimal", "nearest", "random-boundary", controls::DRAGGED]) || dom::value("play") == "walk";
    let has_images = shelf.has_own_images();
    // A failed run has no classes of its own.
    let map = held.map.as_deref().filter(|_| held.map_request.is_some());
    let results = map.and_then(|map| map.results.as_ref());
    dom::set_flag("baseline", "disabled", !has_baseline)?;
    if let Some([_, name, default]) = controls::amount() {
        dom::set_text("amount-name", name);
        dom::element("amount").set_attribute("placeholder", default)?;
    }
    toward::show(uses(&[CONTRAST]))?;
    for (id, applies) in [
        ("file-option", text("baseline-file").is_some()),
        ("dragged-option", text("baseline-point").is_some()),
        ("model-control", shelf.offers_models()),
        ("row-control", map.is_none_or(|map| map.last_row > 0)),
        ("reading", controls::own_data().is_some()),
        ("data-options", !has_images),
        ("image-options", has_images),
        ("amount-control", has_baseline && controls::amount().is_some()),
        ("order-control", method.is_path()),
        ("model-options", has_model),
        ("network", !has_model && !controls::is_digits() || searches),
        ("network-options", controls::shapes_network()),
        ("search-options", searches),
        ("noise-control", controls::draws_points()),
        ("cnn-control", controls::chooses_cnn()),
        ("pretrained-note", controls::pretrained().is_some()),
        ("seed-control", controls::pretrained().is_none()),
        ("paint-tools", controls::is_painted() && is_default("view")),
        ("label-control", controls::own_data().is_some() && held.columns().is_some_and(|own| !own.names.is_empty())),
    ] {
        dom::show(id, applies)?;
    }
    for option in dom::all("[data-for]") {
        let is_unfit = (option.get_attribute("data-for").as_deref() == Some("tables")) != is_table;
        // Safari shows a hidden option.
        ["hidden", "disabled"].into_iter().for_each(|flag| drop(option.toggle_attribute_with_force(flag, is_unfit)));
    }
    let first = results.and_then(|results| results.explanations.first());
    // What is filled in stays in sight, so that it can be taken back.
    for (id, applies) in [
        ("ids", first.is_some_and(|one| one.id.is_some()) && map.is_some_and(|map| map.last_row > 0)),
        ("threshold", results.is_none_or(|results| results.classes.len() == 2)),
        ("steps", method == Method::IntegratedGradients || method.is_path()),
        ("fix", is_table),
        ("immutable", is_table),
    ] {
        dom::show(&format!("{id}-control"), applies || !is_default(id))?;
    }
    let is_quantity = results.is_some_and(|own| !own.head().has_probabilities());
    let example = if is_quantity { "a value of the output" } else { "0.5, or class=0.15" };
    dom::element("threshold").set_attribute("placeholder", example)?;
    let of_class = results
        .filter(|_| !is_quantity)
        .map(|own| format!(" for {}", words::class(&own.classes[own.head().threshold_class()])));
    dom::set_text("threshold-name", &format!("Threshold{}", of_class.unwrap_or_default()));
    let row = first.filter(|_| !results.is_some_and(is_of_point));
    dom::element("row").set_attribute("placeholder", &row.map(|one| one.row.to_string()).unwrap_or_default())?;
    dom::element("ids").set_attribute("placeholder", row.and_then(|one| one.id.as_deref()).unwrap_or_default())?;
    controls::show_slider_values();
    Ok(())
}

/// Whether the results are of a point that was dragged, drawn or changed, and not of a row.
pub(crate) fn is_of_point(results: &Results) -> bool {
    matches!(&results.settings.request.task, Task::Explain(task) if task.point.is_some())
}
