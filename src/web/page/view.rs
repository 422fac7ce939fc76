//! Shows the state of the work and its results.

use super::canvas;
use super::dom::{self, Done};
use crate::attribution::{Attribution, Explanation};
use crate::job::{Map, Note, Progress, Results};
use crate::plot::{Bars, HeatMaps, MapFigure};
use crate::report::{measures, probabilities, row_title};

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

pub(super) fn clear_notes() {
    dom::set_text("notes", "");
    dom::set_text("run-warnings", "");
}

pub(super) fn note(note: &Note) -> Done {
    dom::append(
        &dom::element(if note.is_warning { "run-warnings" } else { "notes" }),
        if note.text.contains('\n') { "pre" } else { "p" },
        &note.text,
    )
    .map(drop)
}

/// The last result is hidden, since it does not belong to the controls any more.
pub(super) fn error(message: &str) -> Done {
    dom::set_text("error", message);
    dom::show("result", false)?;
    set_state("error")
}

pub(super) fn result(map: &Map) -> Done {
    let Some((results, explanation)) =
        map.results.as_ref().and_then(|results| Some((results, results.explanations.first()?)))
    else {
        return Ok(());
    };
    let is_table = results.shape.len() == 1;
    dom::show("result", true)?;
    dom::show("map-panel", is_table && results.features.len() > 1)?;
    dom::element("result").toggle_attribute_with_force("data-wide", !is_table || results.features.len() == 1)?;
    dom::set_text(
        "map-caption",
        &format!(
            "{} Click a point to explain it.",
            map.slice.as_deref().unwrap_or("The colour is the model's prediction, paler where it is unsure.")
        ),
    );
    dom::element("row").set_attribute("max", &map.last_row.to_string())?;
    dom::element("row").set_attribute("placeholder", &explanation.row.to_string())?;
    dom::set_text("row-title", &row_title(results, explanation));
    dom::set_children("warnings", "p", &explanation.warnings)?;

    let numbers = explanation.attribution();
    let reading = numbers.and_then(|numbers| numbers.reading.as_ref());
    let summary = reading.map(|reading| reading.summary.clone()).or(explanation
        .outcome
        .split()
        .err()
        .map(|reason| format!("No explanation. {reason}")));
    dom::set_children("summary", "p", summary.into_iter().chain(probabilities(results, explanation)))?;
    dom::set_children("sentences", "li", reading.iter().flat_map(|reading| &reading.features))?;
    dom::set_children(
        "counterfactual",
        "p",
        reading.iter().flat_map(|reading| reading.counterfactual.iter().chain(&reading.withheld)),
    )?;
    dom::set_children(
        "measures",
        "li",
        numbers.iter().flat_map(|numbers| measures(results, numbers)).map(|(name, value)| format!("{name}: {value}")),
    )?;

    let nearest = numbers.and_then(|numbers| numbers.nearest.as_deref());
    dom::show("bars", numbers.is_some())?;
    dom::show("nearest", nearest.is_some())?;
    if is_table {
        canvas::draw("map", &MapFigure(map))?;
    }
    [("bars", numbers), ("nearest-bars", nearest)].into_iter().try_for_each(|(id, numbers)| {
        numbers.map_or(Ok(()), |numbers| draw_attribution(id, results, explanation, numbers))
    })
}

fn draw_attribution(id: &str, results: &Results, explanation: &Explanation, numbers: &Attribution) -> Done {
    match results.shape.len() {
        1 => canvas::draw(id, &Bars::new(results, numbers)),
        _ => canvas::draw(id, &HeatMaps::of_explanation(&results.shape, &explanation.sample, numbers)),
    }
}
