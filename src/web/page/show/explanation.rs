//! The words around the pictures of one explanation.

use super::applicable::is_of_point;
use super::explained::Explained;
use super::replay::Replay;
use super::scene::Solid;
use super::{headline, terms};
use crate::attribution::{Explanation, Score};
use crate::data::Builtin;
use crate::report::{about_counterfactuals, embedding_checks, measures, probabilities, row_title};
use crate::results::{Map, Results};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::answers::Answers;
use crate::web::page::state::controls;
use crate::words::{self, percent};

pub(crate) fn title(results: &Results, explanation: &Explanation) -> String {
    match is_of_point(results) {
        true if results.settings.request.data.name == Builtin::Digits.name() => "Your drawing".into(),
        true if results.features.len() > 3 && results.kind().has_columns => "The changed row".into(),
        _ => row_title(results, explanation),
    }
}

/// The score at the point of the path that the slider `morph` names.
pub(crate) fn show_morph(own: Option<Explained>) -> Done {
    let point = own.and_then(|own| Some((own, own.morphed()?)));
    dom::show("morph-control", point.is_some())?;
    let Some((Explained { results, numbers, .. }, point)) = point else { return Ok(()) };
    let words =
        format!("{}: {}", results.quantity(numbers.target, numbers.against), results.score.written(point.score));
    dom::set_text("morph-words", &format!("The {words}"));
    dom::element("morph").set_attribute("aria-valuetext", &words)?;
    dom::show("morph-meter", results.score == Score::Probability)?;
    dom::element("morph-meter").set_attribute("value", &point.score.to_string())
}

pub(crate) fn caption(map: &Map) -> String {
    let checks = map.embedding.as_ref().map(|checks| embedding_checks(checks) + " ").unwrap_or_default();
    match (Replay::of(map), &map.slice) {
        (Some(Replay::Walk(_)), _) => "One walk of Informed Baseline Search, from a row to the boundary.".into(),
        (Some(Replay::Training(_)), _) => "The network's predictions while it learns.".into(),
        _ if Solid::of(map).is_some() => "Drag to turn the data, and click a point to explain it.".into(),
        (_, Some(slice)) => format!("{slice} {checks}Click a point to explain it."),
        _ if controls::is_painted() => "Paint on the map. The network learns your dots when you let go.".into(),
        _ => {
            let other = if map.path.is_some_and(|path| path.baseline.is_some()) { " or its baseline ◇" } else { "" };
            format!("The colour is the prediction, fainter where the network is unsure. Drag the sample ●{other}.")
        }
    }
}

/// "From the baseline “Zero”: 12.0% of the attribution is negative."
fn heading(results: &Results) -> String {
    let name = results.baseline_name().map(|name| terms::name_in("baseline", name));
    let outcome = results.explanations.first().map(|explanation| match explanation.attribution() {
        Some(numbers) => format!("{} of the attribution is negative", percent(numbers.negative_share)),
        None => terms::worded(&explanation.reason().unwrap_or_default()),
    });
    format!("From the baseline “{}”: {}", name.unwrap_or_default(), outcome.unwrap_or_default())
}

fn warnings(explanation: &Explanation) -> impl Iterator<Item = String> {
    explanation.doubts().map(|(_, message)| terms::worded(&message))
}

/// The other rows with this row's id, as buttons.
fn show_rows_of_id(map: &Map, shown: usize) -> Done {
    const MOST_ROWS: usize = 30;
    let all = &map.rows_of_id;
    dom::set_text("rows-of-id", &format!("This id has {}:", words::counted(all.len(), "row")));
    let first = all.partition_point(|&row| row < shown).saturating_sub(MOST_ROWS / 2);
    for row in &all[first.min(all.len().saturating_sub(MOST_ROWS))..][..all.len().min(MOST_ROWS)] {
        let button = dom::append(&dom::element("rows-of-id"), "button", &row.to_string())?;
        dom::set_attributes(
            &button,
            &[("data-row", &row.to_string()), ("aria-current", &(*row == shown).to_string())],
        )?;
    }
    dom::show("rows-of-id", all.len() > 1)
}

pub(crate) fn show(map: &Map, held: &Answers) -> Done {
    let (Some(original), Some(results), versus) = (held.original(), held.shown(), held.versus()) else { return Ok(()) };
    let (Some(row), Some(explanation)) = (original.explanations.first(), results.explanations.first()) else {
        return Ok(());
    };
    let changed = if held.changed.is_some() { ", with your changes" } else { "" };
    dom::set_text("row-title", &(title(original, row) + changed));
    dom::set_text("headline", &headline::of(results));
    show_rows_of_id(map, row.row)?;
    let question = |results: &Results| results.baseline().map(|baseline| baseline.question().1);
    dom::set_children("question", "p", question(results))?;
    dom::set_children("versus-question", "p", versus.and_then(question))?;
    let versus_warnings = versus.iter().flat_map(|versus| &versus.explanations).flat_map(warnings);
    dom::set_children("warnings", "p", warnings(explanation))?;
    dom::set_children("versus-warnings", "p", versus_warnings)?;
    dom::set_text("bars-heading", &heading(results));
    dom::set_children("versus-heading", "h3", versus.map(heading))?;
    let numbers = explanation.attribution();
    let reading = numbers.and_then(|numbers| numbers.reading.as_ref());
    let refusal = explanation.reason().map(|reason| format!("No explanation. {}", terms::worded(&reason)));
    let summary = reading.map(|reading| reading.summary.clone()).or(refusal);
    dom::set_children(
        "summary",
        "p",
        summary.into_iter().chain(probabilities(results, explanation).filter(|_| !dom::is_shown("desk"))),
    )?;
    dom::set_children(
        "sentences",
        "li",
        reading.iter().flat_map(|reading| reading.features.iter().chain(&reading.opposing)),
    )?;
    dom::set_children("counterfactual-note", "p", about_counterfactuals(original))?;
    let measures = numbers.iter().flat_map(|numbers| measures(results, numbers));
    dom::set_children("measures", "li", measures.map(|(name, value)| format!("{name}: {value}")))
}
