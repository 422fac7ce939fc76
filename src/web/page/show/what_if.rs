//! "What if?": a slider or a list for each of the row's values, and what the model then says.

use web_sys::Element;

use super::explained::Explained;
use super::headline::chance;
use crate::attribution::Score;
use crate::data::{Choices, Column};
use crate::results::{Map, Results};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::changes;
use crate::words::{self, counted, shortened};

/// Of a wider table, those with the largest attributions are offered.
const MOST_COLUMNS: usize = 60;

/// `original` is the row as it is, and `shown` the same with the changes.
pub(crate) fn show(map: &Map, original: &Results, shown: &Results) -> Done {
    let (schema, changes, sample) = (original.schema(), changes::all(), &original.explanations[0].sample);
    let numbers = Explained::of(original).map(|own| own.numbers);
    let size = |column: &Column| {
        let parts = numbers.iter().flat_map(|own| [&own.attributions, &own.opposing]).filter(|own| !own.is_empty());
        parts.map(|values| column.sum(values).abs()).fold(0.0, f32::max)
    };
    let columns = schema.columns().into_iter().zip(&map.choices);
    let mut columns = Vec::from_iter(columns.filter_map(|(own, choices)| Some((own, choices, own.describe(sample)?))));
    columns.sort_by(|a, b| size(&b.0).total_cmp(&size(&a.0)));
    let mut offered = 0;
    columns.retain(|(column, ..)| {
        offered += 1;
        offered <= MOST_COLUMNS || changes.get(column.name()).is_some()
    });
    let content = Vec::from_iter(
        columns
            .iter()
            .map(|(column, choices, own)| (column.name(), choices, own, original.explanations[0].mark_of(*column))),
    );
    if dom::renew("values", &format!("{content:?}"))? {
        content.iter().try_for_each(|(name, choices, own, mark)| add_line(name, choices, own, mark))?;
    }
    for ((name, _, own, _), line) in content.iter().zip(dom::all("#values > div")) {
        let value = changes.get(name).unwrap_or(own);
        let part = |selector| line.query_selector(selector).ok().flatten();
        line.toggle_attribute_with_force("data-changed", changes.get(name).is_some())?;
        part("output").iter().for_each(|output| output.set_text_content(Some(value)));
        part("[data-column]").iter().for_each(|control| dom::set_value_of(control, value));
    }
    let left_out = offered - columns.len();
    let others =
        (left_out > 0).then(|| format!("{} matter less, and are not shown.", counted(left_out, "more column")));
    dom::set_text("values-note", &others.unwrap_or_default());
    dom::set_flag("undo-changes", "disabled", changes.is_empty())?;
    show_outcome(original, shown, !changes.is_empty())
}

fn add_line(name: &str, choices: &Choices, own: &str, mark: &str) -> Done {
    let line = dom::append(&dom::element("values"), "div", "")?;
    let marked = format!("{name}{mark}");
    dom::append(&line, "span", &marked)?.set_attribute("title", &marked)?;
    let undo = dom::append(&line, "button", &format!("was {}", shortened(own, 12)))?;
    dom::set_attributes(&undo, &[("data-undo", name), ("aria-label", &format!("Set {name} back to {own}"))])?;
    let control = match choices {
        Choices::List(values) => {
            let list = dom::append(&line, "select", "")?;
            let values =
                values.iter().map(String::as_str).chain(values.iter().all(|value| value != own).then_some(own));
            values.into_iter().try_for_each(|value| dom::add_option(&list, value, value).map(drop))?;
            list
        }
        &Choices::Range { low, high, exponent } => {
            dom::append(&line, "output", "")?;
            add_slider(&line, [low, high, own.parse().unwrap_or(low)].map(f64::from), exponent)?
        }
    };
    dom::set_attributes(&control, &[("data-column", name), ("aria-label", name)])
}

/// With a mark at the row's own value.
fn add_slider(line: &Element, [low, high, own]: [f64; 3], exponent: i32) -> Result<Element, wasm_bindgen::JsValue> {
    let step = 10_f64.powi(exponent);
    let ends = [low.min(own), high.max(own)].map(|end| (end / step).round());
    let track = dom::append(line, "span", "")?;
    let place = ((own / step - ends[0]) / (ends[1] - ends[0])).clamp(0.0, 1.0);
    dom::set_attributes(&track, &[("class", "track"), ("style", &format!("--own: {place}"))])?;
    let ([min, max], slider) = (ends.map(|end| format!("{end}e{exponent}")), dom::append(&track, "input", "")?);
    dom::set_attributes(
        &slider,
        &[("type", "range"), ("min", &min), ("max", &max), ("step", &format!("1e{exponent}"))],
    )?;
    Ok(slider)
}

/// The probability of the class that the row has as it is, which stays the same class however the row is changed.
fn show_outcome(original: &Results, shown: &Results, is_changed: bool) -> Done {
    let class = original.explanations[0].predicted.unwrap_or(0);
    let [before, now] = [original, shown].map(|results| {
        let probability = results.explanations[0].probabilities.get(class).copied();
        let quantity = Explained::of(results).map(|own| Score::Output.written(own.numbers.score));
        (probability, probability.map(chance).or(quantity).unwrap_or("unknown".into()))
    });
    let name = match before.0 {
        Some(_) => format!("Probability of {}", shortened(&words::class(&original.classes[class]), 24)),
        None => "Prediction".into(),
    };
    dom::set_text("outcome-name", &name);
    dom::set_text("outcome-now", &now.1);
    dom::set_text("outcome-before", &if is_changed { format!("was {}", before.1) } else { String::new() });
    dom::show("outcome-bar", before.0.is_some())?;
    let [before, now] = [before.0, now.0].map(Option::unwrap_or_default);
    let color = crate::plot::colors::class(class);
    let style = format!("--own: {before}; --now: {now}; --class: rgb({} {} {})", color.0, color.1, color.2);
    dom::element("outcome-bar").set_attribute("style", &style)
}

/// Each of the row's counterfactuals, with a button that applies it if the values are on show.
pub(crate) fn show_counterfactuals(original: Option<Explained>, can_apply: bool) -> Done {
    dom::set_text("counterfactual", "");
    let Some((own, reading)) = original.and_then(|own| Some((own, own.numbers.reading.as_ref()?))) else {
        return Ok(());
    };
    if !changes::all().is_empty() {
        dom::append(&dom::element("counterfactual"), "h3", "For the real row, without your changes")?;
    }
    let first =
        (reading.counterfactual.is_some() || reading.withheld.is_some()).then_some(own.numbers.counterfactual.as_ref());
    let points = first.into_iter().chain(own.numbers.alternatives.iter().map(Some));
    for (sentence, other) in reading.changes().zip(points) {
        let line = dom::append(&dom::element("counterfactual"), "p", sentence)?;
        if let Some(other) = other.filter(|_| can_apply) {
            let changes = changes::between(&own.results.schema(), &own.explanation.sample, &other.point);
            dom::append(&line, "button", "Try it")?.set_attribute("data-changes", &changes.to_string())?;
        }
    }
    Ok(())
}
