//! The words around the pictures of one explanation.

use super::explained::Explained;
use super::replay::Replay;
use super::scene::Solid;
use super::terms;
use crate::attribution::{Explanation, Score};
use crate::data::Builtin;
use crate::report::{about_counterfactuals, embedding_checks, measures, probabilities, row_title};
use crate::results::{Map, Results};
use crate::settings::Task;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::controls;
use crate::words::{self, percent};

pub(crate) fn title(results: &Results, explanation: &Explanation) -> String {
    let request = &results.settings.request;
    let is_given = matches!(&request.task, Task::Explain(task) if task.point.is_some());
    if is_given && request.data.name == Builtin::Digits.name() {
        "Your drawing".into()
    } else {
        row_title(results, explanation)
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
            format!("The colour is the prediction, paler where the network is unsure. Drag the sample ●{other}.")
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

pub(crate) fn show(map: &Map, results: &Results, versus: Option<&Results>) -> Done {
    let Some(explanation) = results.explanations.first() else { return Ok(()) };
    let is_a_row = !matches!(&results.settings.request.task, Task::Explain(task) if task.point.is_some());
    dom::element("row").set_attribute("max", &map.last_row.to_string())?;
    dom::element("row")
        .set_attribute("placeholder", &if is_a_row { explanation.row.to_string() } else { String::new() })?;
    dom::show("ids-control", explanation.id.is_some() || !controls::is_default("ids"))?;
    dom::element("ids").set_attribute("placeholder", explanation.id.as_deref().unwrap_or_default())?;
    let named = words::class(&results.classes[results.head().threshold_class()]);
    dom::set_text("threshold-name", &format!("Threshold for {named}"));
    dom::show("threshold-control", results.classes.len() == 2 || !controls::is_default("threshold"))?;
    dom::set_text("row-title", &title(results, explanation));
    dom::set_children("question", "p", results.question())?;
    dom::set_children("versus-question", "p", versus.and_then(Results::question))?;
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
    let verdicts = reading.iter().flat_map(|reading| reading.changes());
    dom::set_children("counterfactual", "p", verdicts)?;
    dom::set_children("counterfactual-note", "p", about_counterfactuals(results))?;
    let measures = numbers.iter().flat_map(|numbers| measures(results, numbers));
    dom::set_children("measures", "li", measures.map(|(name, value)| format!("{name}: {value}")))
}
