//! Shows the state of the work and its results.

use super::canvas;
use super::dom::{self, Done};
use crate::attribution::{Attribution, Explanation};
use crate::job::{Map, Note, Progress, Results, Task};
use crate::plot::{Bars, HeatMaps, Layers, MapFigure};
use crate::report::{embedding_checks, measures, probabilities, row_title};

/// `busy`, `ready` or `error`.
pub(super) fn set_state(state: &str) -> Done {
    dom::element("body").set_attribute("data-state", state)?;
    dom::element("result").set_attribute("aria-busy", if state == "busy" { "true" } else { "false" })?;
    dom::show("error", state == "error")
}

pub(super) fn start(status: &str) -> Done {
    dom::set_text("status", status);
    dom::element("progress").remove_attribute("value")?;
    set_state("busy")
}

pub(super) fn progress(progress: Progress) -> Done {
    dom::set_text("status", &format!("{}…", progress.stage));
    dom::element("progress").set_attribute("value", &(progress.done as f64 / progress.total as f64).to_string())
}

pub(super) fn notes(notes: &[Note]) -> Done {
    dom::set_children("run-warnings", "p", notes.iter().filter(|note| note.is_warning).map(|note| &note.text))?;
    dom::set_text("notes", "");
    let mut plain = notes.iter().filter(|note| !note.is_warning);
    plain.try_for_each(|note| {
        dom::append(&dom::element("notes"), if note.text.contains('\n') { "pre" } else { "p" }, &note.text).map(drop)
    })
}

/// The command line's flags, which messages name, with the controls that do the same here.
const CONTROLS: [(&str, &str); 20] = [
    ("--missing drop", "“Missing values: Drop the row”"),
    ("--missing fill", "“Fill in”"),
    ("--baseline mean", "“Baseline: Mean of the data”"),
    ("--decimal point or --decimal comma", "“Decimal mark”"),
    ("--baseline", "“Baseline”"),
    ("--label", "“Label column”"),
    ("--id", "“Id column”"),
    ("--ignore", "“Ignore columns”"),
    ("--category", "“Category columns”"),
    ("--model", "“Open your files”"),
    ("--resize", "“Resize images”"),
    ("--pixel-max", "“Pixel max”"),
    ("--mean", "“Mean to subtract”"),
    ("--std", "“Std to divide by”"),
    ("--group", "“Groups”"),
    ("--threshold", "“Threshold”"),
    ("--target", "“Target class”"),
    ("--against", "“Against class”"),
    ("--order", "“Features first”"),
    ("--fix", "“Fix features”"),
];

fn in_page_terms(message: &str) -> String {
    CONTROLS.iter().fold(message.to_owned(), |message, (flag, control)| message.replace(flag, control))
}

/// The last result is hidden, since it does not belong to the controls any more.
pub(super) fn error(message: &str) -> Done {
    dom::set_text("error", &in_page_terms(message));
    dom::show("result", false)?;
    set_state("error")
}

pub(super) const PATH_LAYER: Layers = Layers { background: false, path: true };

pub(super) fn result(map: &Map, has_new_background: bool) -> Done {
    let Some((results, explanation)) =
        map.results.as_ref().and_then(|results| Some((results, results.explanations.first()?)))
    else {
        return Ok(());
    };
    let is_table = results.shape.len() == 1;
    dom::show("result", true)?;
    let has_map = map.embedding.is_some() || (is_table && results.features.len() > 1);
    dom::show("map-panel", has_map)?;
    dom::element("result").toggle_attribute_with_force("data-wide", !has_map)?;
    dom::set_text(
        "map-caption",
        &format!(
            "{} {}Click a point to explain it{}.",
            map.slice.as_deref().unwrap_or("The colour is the model's prediction, paler where it is unsure."),
            map.embedding.as_ref().map(|checks| embedding_checks(checks) + " ").unwrap_or_default(),
            if map.slice.is_none() { ", or drag the sample" } else { "" }
        ),
    );
    dom::element("row").set_attribute("max", &map.last_row.to_string())?;
    let is_a_row = !matches!(&results.settings.request.task, Task::Explain(task) if task.point.is_some());
    dom::element("row")
        .set_attribute("placeholder", &if is_a_row { explanation.row.to_string() } else { String::new() })?;
    dom::set_text("row-title", &row_title(results, explanation));
    dom::set_children("warnings", "p", &explanation.warnings)?;

    let numbers = explanation.attribution();
    let reading = numbers.and_then(|numbers| numbers.reading.as_ref());
    let summary = reading.map(|reading| reading.summary.clone()).or(explanation
        .outcome
        .split()
        .err()
        .map(|reason| format!("No explanation. {}", in_page_terms(reason))));
    dom::set_children("summary", "p", summary.into_iter().chain(probabilities(results, explanation)))?;
    dom::set_children("sentences", "li", reading.iter().flat_map(|reading| &reading.features))?;
    dom::set_children(
        "counterfactual",
        "p",
        reading
            .iter()
            .flat_map(|reading| reading.counterfactual.iter().chain(&reading.withheld))
            .map(|text| in_page_terms(text)),
    )?;
    dom::set_children(
        "measures",
        "li",
        numbers.iter().flat_map(|numbers| measures(results, numbers)).map(|(name, value)| format!("{name}: {value}")),
    )?;

    let nearest = numbers.and_then(|numbers| numbers.nearest.as_deref());
    dom::show("bars", numbers.is_some())?;
    dom::show("nearest", nearest.is_some())?;
    if has_map {
        draw_map(map, has_new_background)?;
    }
    [("bars", numbers), ("nearest-bars", nearest)].into_iter().try_for_each(|(id, numbers)| {
        numbers.map_or(Ok(()), |numbers| draw_attribution(id, results, explanation, numbers))
    })
}

fn draw_map(map: &Map, has_new_background: bool) -> Done {
    if has_new_background {
        canvas::draw("map", &MapFigure(map, Layers { background: true, path: false }))?;
    }
    let figure = MapFigure(map, PATH_LAYER);
    canvas::draw("map-path", &figure)?;
    let (x, y) = map.path.map_or((0.0, 0.0), |path| figure.place(canvas::width("map"), path.sample));
    dom::element("handle").set_attribute("style", &format!("left: {x}px; top: {y}px"))?;
    dom::show("handle", map.slice.is_none())
}

fn draw_attribution(id: &str, results: &Results, explanation: &Explanation, numbers: &Attribution) -> Done {
    match results.shape.len() {
        1 => canvas::draw(id, &Bars::new(results, numbers)),
        _ => {
            canvas::draw(id, &HeatMaps::of_explanation(&results.shape, &explanation.sample, numbers, &results.method()))
        }
    }
}
