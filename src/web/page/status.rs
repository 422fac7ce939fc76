//! Shows how the work stands: its progress, its notes and its errors.

use super::dom::{self, Done};
use crate::job::{Note, Progress};
use crate::progress::Forecast;
use crate::words::duration;

/// The words of the command line that messages use, each with the control that does the same here and its name.
pub(super) const CONTROLS: &[[&str; 3]] = &[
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
    ["--toward", "toward", "“Reference”"],
    ["--no-header", "", "“No header”"],
    ["--missing-codes", "", "“Missing-value codes”"],
    ["--exif-orientation", "", "“Turn upright by EXIF”"],
    ["--output", "", "“Model output”"],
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
    ["--method", "method", "“Method”"],
    ["--hidden", "", "“Layers” and “Width”"],
    ["--seed", "", "“Seed”"],
];

/// The flags whose values are the options of a list, each with that list and its name.
const LISTS: [[&str; 3]; 7] = [
    ["--baseline", "baseline", "Baseline"],
    ["--toward", "toward-kind", "Reference"],
    ["--missing", "missing", "Missing values"],
    ["--decimal", "decimal", "Decimal mark"],
    ["--metric", "metric", "Metric"],
    ["--score", "score", "Score"],
    ["--method", "method", "Method"],
];

pub(super) fn in_page_terms(message: impl Into<String>) -> String {
    let mut message = message.into();
    for [flag, id, name] in LISTS {
        if !message.contains(flag) {
            continue;
        }
        // From the end, so that `gradient-input` is met before `gradient`.
        for option in dom::all(&format!("#{id} > :not([value=''])")).iter().rev() {
            let (value, text) = (option.get_attribute("value"), option.text_content());
            let typed = format!("{flag} {}", value.unwrap_or_default());
            message = message.replace(&typed, &format!("“{name}: {}”", text.unwrap_or_default()));
        }
    }
    CONTROLS.iter().fold(message, |message, [flag, _, name]| message.replace(flag, name))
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
