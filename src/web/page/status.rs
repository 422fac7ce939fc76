//! Shows how the work stands: its progress, its notes and its errors.

use super::dom::{self, Done};
use crate::job::{Note, Progress};
use crate::progress::Forecast;
use crate::words::duration;

/// The words of the command line that messages use, each with the control that does the same here and its name.
pub(super) const CONTROLS: [[&str; 3]; 39] = [
    ["--missing drop", "", "“Missing values: Drop the row”"],
    ["--missing fill", "", "“Fill in”"],
    ["--baseline mean", "", "“Baseline: Mean of the data”"],
    ["--baseline optimal", "", "“Baseline: Optimal”"],
    ["--decimal point or --decimal comma", "", "“Decimal mark”"],
    ["Try more --epochs", "", "Try another seed or a larger network"],
    [" (raise --max-steps or --step-scale)", "", ""],
    ["there is no row", "row", "there is no row"],
    ["there is no pixel", "pixel", "there is no pixel"],
    ["the baseline blur", "baseline", "the baseline blur"],
    ["--baseline-point", "baseline-point", "the dragged baseline"],
    ["--via-point", "via-point", "the path's corner"],
    ["--point", "point", "the dragged sample"],
    ["--baseline", "amount", "“Baseline”"],
    ["--baseline", "baseline", "“Baseline”"],
    ["--label", "", "“Label column”"],
    ["--id", "", "“Id column”"],
    ["--ignore", "", "“Ignore columns”"],
    ["--category", "", "“Category columns”"],
    ["--model", "", "“Open your files”"],
    ["--resize", "", "“Resize images”"],
    ["--pixel-max", "", "“Pixel max”"],
    ["--mean", "", "“Mean to subtract”"],
    ["--std", "", "“Std to divide by”"],
    ["--group", "", "“Groups”"],
    ["--threshold", "threshold", "“Threshold”"],
    ["--target", "target", "“Target class”"],
    ["--against", "against", "“Against class”"],
    ["--order", "order", "“Features first”"],
    ["--fix", "fix", "“Fix features”"],
    ["--gamma", "gamma", "γ"],
    ["--tolerance", "tolerance", "“Tolerance”"],
    ["--steps", "steps", "“Nodes”"],
    ["--count", "count", "“Walks”"],
    ["--metric", "metric", "“Metric”"],
    ["--score logit", "", "“Score: Logit”"],
    ["--method", "method", "“Method”"],
    ["--hidden", "", "“Layers” and “Width”"],
    ["--seed", "", "“Seed”"],
];

pub(super) fn in_page_terms(message: impl Into<String>) -> String {
    CONTROLS.iter().fold(message.into(), |message, [flag, _, name]| message.replace(flag, name))
}

fn set_state(state: &str, is_stale: bool) -> Done {
    dom::element("body").set_attribute("data-state", state)?;
    dom::element("result").set_attribute("aria-busy", if is_stale { "true" } else { "false" })?;
    dom::show("failure", false)
}

/// `is_stale` dims the result, which no longer belongs to the controls.
pub(super) fn busy(status: &str, is_stale: bool) -> Done {
    dom::set_text("status", status);
    dom::set_text("time-left", "");
    dom::element("progress").remove_attribute("value")?;
    set_state("busy", is_stale)
}

pub(super) fn progress(progress: Progress, forecast: &mut Forecast) -> Done {
    let status = format!("{}…", progress.stage);
    // A screen reader would repeat a text that is set again.
    if dom::element("status").text_content().as_ref() != Some(&status) {
        dom::set_text("status", &status);
    }
    let outlook = forecast.see(progress, js_sys::Date::now() / 1e3);
    dom::set_text("time-left", &outlook.map(|(_, left)| format!("about {} left", duration(left))).unwrap_or_default());
    dom::element("progress").set_attribute("value", &(progress.done as f64 / progress.total.max(1) as f64).to_string())
}

pub(super) fn ready() -> Done {
    set_state("ready", false)
}

/// No explanation can be drawn, and the page says why in another place.
pub(super) fn waiting_for_user() -> Done {
    set_state("error", false)
}

/// The last result is hidden, since it does not belong to the controls any more.
pub(super) fn error(message: &str, can_restart: bool) -> Done {
    set_state("error", false)?;
    dom::set_text("error", &in_page_terms(message));
    dom::show("restart", can_restart)?;
    dom::show("result", false)?;
    dom::show("failure", true)
}

pub(super) fn add_notice(text: &str) -> Done {
    dom::append(&dom::element("notices"), "p", &in_page_terms(text)).map(drop)
}

pub(super) fn notes(notes: &[Note]) -> Done {
    let (warnings, plain): (Vec<_>, Vec<_>) = notes.iter().partition(|note| note.is_warning);
    dom::set_children("run-warnings", "p", warnings.iter().map(|note| in_page_terms(&note.text)))?;
    dom::set_text("notes", "");
    plain.into_iter().try_for_each(|Note { text, .. }| {
        dom::append(&dom::element("notes"), if text.contains('\n') { "pre" } else { "p" }, &in_page_terms(text))
            .map(drop)
    })
}
