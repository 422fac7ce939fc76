//! Shows how the work stands: its progress, its notes and its errors.

use web_sys::Element;

use super::terms;
use crate::message::Note;
use crate::progress::{Forecast, Progress};
use crate::web::page::browser::dom::{self, Done};
use crate::words::duration;

pub(crate) const START_AGAIN: Option<&str> = Some("Start again");

fn set_state(state: &str, is_stale: bool) -> Done {
    dom::element("body").set_attribute("data-state", state)?;
    dom::element("result").set_attribute("aria-busy", if is_stale { "true" } else { "false" })?;
    dom::set_flag("result", "data-stale", false)?;
    dom::set_flag("failure", "data-asks", false)?;
    if state != "busy" {
        ["status", "time-left"].into_iter().for_each(|id| dom::set_text(id, ""));
    }
    dom::show("failure", false)
}

/// `is_stale` dims the result, which no longer belongs to the controls.
pub(crate) fn busy(status: &str, is_stale: bool) -> Done {
    dom::set_text("status", status);
    dom::set_text("time-left", "");
    dom::element("progress").remove_attribute("value")?;
    set_state("busy", is_stale)
}

/// Puts the progress and its Stop button beside a comparison's button, or else over the top of the page.
pub(crate) fn place_progress(beside: Option<&str>) -> Done {
    let (working, row) = (dom::element("working"), beside.and_then(|id| dom::element(id).closest("#questions").ok()?));
    match (row, working.closest("#questions")?) {
        (Some(row), None) => row.append_with_node_1(&working),
        (None, Some(_)) => dom::element("messages").before_with_node_1(&working),
        _ => Ok(()),
    }
}

pub(crate) fn set_progress(bar: &Element, progress: Progress) -> Done {
    bar.set_attribute("value", &(progress.done as f64 / progress.total.max(1) as f64).to_string())
}

pub(crate) fn progress(progress: Progress, forecast: &mut Forecast) -> Done {
    let status = format!("{}…", progress.stage);
    // A screen reader would repeat a text that is set again.
    if dom::element("status").text_content().as_ref() != Some(&status) {
        dom::set_text("status", &status);
    }
    let outlook = forecast.see(progress, js_sys::Date::now() / 1e3);
    dom::set_text("time-left", &outlook.map(|(_, left)| format!("about {} left", duration(left))).unwrap_or_default());
    set_progress(&dom::element("progress"), progress)
}

pub(crate) fn ready() -> Done {
    set_state("ready", false)
}

/// No explanation can be drawn, and the page says why in another place.
pub(crate) fn waiting_for_user() -> Done {
    set_state("error", false)
}

/// The last result fades, since it does not belong to the controls any more, but its own controls stay in reach.
/// `way_out` is the text of a button that tries again.
pub(crate) fn error(message: &str, way_out: Option<&str>) -> Done {
    set_state("error", false)?;
    dom::set_text("error", message);
    dom::set_text("restart", way_out.unwrap_or_default());
    dom::show("restart", way_out.is_some())?;
    dom::set_flag("result", "data-stale", true)?;
    dom::show("stale-note", dom::is_shown("result") && dom::is_shown("explanation"))?;
    dom::show("failure", true)
}

/// As an error, for when nothing is wrong and something is still missing.
pub(crate) fn ask(question: &str, way_out: Option<&str>) -> Done {
    error(question, way_out).and_then(|()| dom::set_flag("failure", "data-asks", true))
}

/// Clears what was said of earlier actions.
pub(crate) fn clear_messages() {
    ["notices", "copied", "share-contents", "share-failure"].into_iter().for_each(|id| dom::set_text(id, ""));
    dom::all("#saves > .bad").iter().for_each(Element::remove);
}

pub(crate) fn add_notice(text: &str) -> Done {
    dom::append(&dom::element("notices"), "p", text).map(drop)
}

pub(crate) fn notes(notes: &[Note]) -> Done {
    let (warnings, plain): (Vec<_>, Vec<_>) = notes.iter().partition(|note| note.is_warning);
    dom::set_children("run-warnings", "p", warnings.into_iter().map(|note| terms::worded(&note.message)))?;
    dom::set_text("notes", "");
    dom::show("log", !plain.is_empty())?;
    plain.into_iter().map(|note| terms::worded(&note.message)).try_for_each(|text| {
        let is_table = text.contains('\n');
        let note = dom::append(&dom::element("notes"), if is_table { "pre" } else { "p" }, &text)?;
        // A table scrolls sideways, also by keyboard.
        if is_table { note.set_attribute("tabindex", "0") } else { Ok(()) }
    })
}

pub(crate) fn is_busy() -> bool {
    dom::element("body").get_attribute("data-state").is_some_and(|state| state == "busy")
}
